"""`countlab marginal`: the parameters that make the marginal and the profile limit differ."""

import argparse
from dataclasses import replace
from typing import Any, NamedTuple

import stats_core as sc
from countlab.cli import executors, inputs, options, output, plot_option
from countlab.cli.failures import Failures
from stats_core.io.analysis import located
from stats_core.progress import stages
from stats_core.report.numbers import Measured, with_error
from stats_core.report.tables import Cell
from stats_core.types import Progress

_LISTED = 15
_MEANING = (
    "A parameter's shift is how far the limit moves when it alone is marginalised. Both limits "
    "use the Bayesian rule, so the profile one is not the CLs limit."
)


class _Found(NamedTuple):
    item: inputs.Item
    comparison: sc.MarginalAgainstProfile
    cls: sc.ExpectedLimits | None
    """The frequentist limit, if a method was named for it."""

    def record(self) -> dict[str, Any]:
        return self.item.record(self.comparison) | ({"cls": self.cls.to_dict()} if self.cls else {})

    def notes(self) -> list[str]:
        notes = [self.comparison.summary(), self.comparison.note]
        if self.cls:
            kind, value = (
                "expected " * self.cls.blind,
                with_error(*self.cls.seen or self.cls.median),
            )
            notes.append(f"The {kind}CLs limit on mu is {value} ({self.cls.method_label}).")
        return list(filter(None, notes))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    group = parser.add_argument_group("the question")
    options.add_level(group)
    group.add_argument("--blind", action="store_true", help="use the expected counts as data")
    executors.add_method_arguments(
        group, "add the CLs limit by this method; the two that are compared need none"
    )
    group = output.add_arguments(parser)
    group.add_argument(
        "--all", action="store_true", help="list every parameter, with its best fit and posterior"
    )
    plot_option.add_argument(group)
    group.add_argument(
        "--parameter",
        metavar="NAME",
        help="with --plot, draw the two curves of this parameter, or of mu, and not the ranking",
    )


def run(args: argparse.Namespace) -> int:
    failures, results = Failures(), []
    method = executors.method(args) if args.method or args.toys is not None else None
    items = inputs.items(args, blind=args.blind, attempt=failures.skipping)
    if args.plot:
        plot_option.check_path(args.plot)
    if args.plot and len(items) > 1:
        raise sc.InputError("plot", "--plot draws one analysis. Give one file, or one --point.")
    if args.parameter and not args.plot:
        raise sc.InputError("parameter", "--parameter says what to draw, so add --plot FILE.")
    for item in items:
        with (
            failures.skipping(),
            located(item.name or "the counts"),
            executors.progress_bar() as progress,
        ):
            results.append(_compared(item, args, method, progress))
    if results and args.format == "json":
        output.print_records([each.record() for each in results], inputs.is_one(args, items))
    elif results:
        _print(results, args)
    if results and args.plot:
        _draw(results[0].comparison, args)
    return failures.status


def _compared(
    item: inputs.Item, args: argparse.Namespace, method: sc.Method | None, progress: Progress
) -> _Found:
    experiment, cls = item.experiment, None
    if args.blind:
        experiment = replace(sc.blinded(experiment), has_data=False)
    chains, search = stages(progress, 1, method is not None)
    comparison = sc.marginal_against_profile(experiment, args.cl, rng=args.seed, progress=chains)
    if method:
        limit = sc.upper_limit if experiment.has_data else sc.expected_limits
        cls = limit(experiment, cl=args.cl, method=method, progress=search)
    return _Found(item, comparison, cls)


def _print(results: list[_Found], args: argparse.Namespace) -> None:
    rows, notes = list[dict[str, Cell]](), list[str]()
    for found in results:
        name = found.item.name * (len(results) > 1)
        account: list[dict[str, Cell]] = [
            {"parameter": label, "shift_percent": Measured(100 * shift, 100 * error)}
            for label, shift, error in found.comparison.account(_LISTED)
        ]
        own = (args.all and found.comparison.records()) or account
        rows += [({"analysis": name} if name else {}) | row for row in own]
        notes += [f"{name}: {note}" if name else note for note in found.notes()]
        notes += found.item.notes
    output.print_table(rows, args.format, results[0].comparison.title(), [*notes, _MEANING])


def _draw(found: sc.MarginalAgainstProfile, args: argparse.Namespace) -> None:
    from countlab.plots.marginal import densities_chart, ranking_chart

    name = args.parameter
    if name is None:
        ranking_chart(found).save(args.plot)
    else:
        is_mu = name == "mu" and name not in found.parameters
        densities_chart(found, None if is_mu else name).save(args.plot)
