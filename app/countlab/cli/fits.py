"""`countlab fit`: the best fit with its parameters, and their impacts and its goodness if asked."""

import argparse
from typing import Any, NamedTuple

import stats_core as sc
from countlab.cli import executors, inputs, output
from countlab.cli.failures import Failures
from stats_core.io.analysis import located
from stats_core.report.tables import Cell


class _Report(NamedTuple):
    item: inputs.Item
    fit: sc.FitResult
    impacts: sc.Impacts | None
    goodness: sc.GoodnessOfFit | None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    inputs.add_adjustments(parser)
    group = parser.add_argument_group("the question")
    strength = group.add_mutually_exclusive_group()
    strength.add_argument("--mu", type=float, help="hold mu here; 0 is the background-only fit")
    strength.add_argument("--negative", action="store_true", help="let the best mu be below zero")
    group.add_argument(
        "--impacts", action="store_true", help="rank the parameters by how far each moves mu"
    )
    group.add_argument("--goodness", action="store_true", help="add the goodness of fit")
    group.add_argument(
        "--method",
        choices=["toys", "asymptotic"],
        help="of the goodness of fit (default: toys where counts are low)",
    )
    group.add_argument("--seed", type=int, default=0, help="seed of any toys (default 0)")
    output.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.impacts and args.mu is not None:
        raise sc.InputError("mu", "Impacts are shifts of the best mu, so drop --mu.")
    failures, reports = Failures(), []
    items = inputs.items(args, attempt=failures.skipping)
    for item in items:
        with failures.skipping(), located(item.name or "the fit"):
            reports.append(_report(args, item))
    if reports and args.format == "json":
        records = [_record(report) for report in reports]
        output.print_json(records[0] if len(items) == 1 >= len(args.files) else records)
    elif reports:
        _print(reports, args.format)
    return failures.status


def _report(args: argparse.Namespace, item: inputs.Item) -> _Report:
    experiment, goodness = item.experiment, None
    fit = sc.fit(experiment, args.mu, non_negative=not args.negative)
    if args.goodness:
        methods = {"toys": sc.Toys(rng=args.seed), "asymptotic": sc.Asymptotic()}
        method = methods.get(args.method, sc.Auto(args.seed))
        with executors.progress_bar() as progress:
            goodness = sc.goodness_of_fit(experiment, args.mu, method, progress=progress)
    return _Report(item, fit, sc.impacts(experiment) if args.impacts else None, goodness)


def _record(report: _Report) -> dict[str, Any]:
    record = report.item.record(report.fit)
    if report.impacts is not None:
        record["impacts"] = report.impacts.to_dict()["impacts"]
    if report.goodness:
        record["goodness_of_fit"] = report.goodness.to_dict()
    return record


def _print(reports: list[_Report], format: str | None) -> None:
    rows, notes = list[dict[str, Cell]](), list[str]()
    for report in reports:
        name = report.item.name * (len(reports) > 1)
        rows += [({"fit": name} if name else {}) | row for row in _rows(report)]
        own = [report.fit.note]
        if goodness := report.goodness:
            own.insert(0, f"{goodness.title()}: {'; '.join(map(' = '.join, goodness.rows()))}.")
        notes += [f"{name}: {note}" if name else note for note in own if note]
        notes += report.item.notes
    output.print_table(rows, format, reports[0].fit.title(), notes)


def _rows(report: _Report) -> list[dict[str, Cell]]:
    """mu, and then the parameters: by their impacts, if those were asked for."""
    fit, impacts = report.fit, {each.name: each for each in report.impacts or ()}
    rows: list[dict[str, Cell]] = [
        {"parameter": "mu", "value": fit.mu, "error": fit.mu_error, "pull": ""}
    ]
    for name in dict.fromkeys([*impacts, *fit.parameters]):
        each = fit.parameters[name]
        pull = "" if each.pull is None else each.pull
        rows.append({"parameter": name, "value": each.value, "error": each.error, "pull": pull})
    if report.impacts is not None:
        for row, name in zip(rows, ["", *impacts, *[""] * len(rows)], strict=False):
            up, down = impacts[name][1:3] if name else ("", "")
            row |= {"impact_up": up, "impact_down": down}
    return rows
