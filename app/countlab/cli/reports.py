"""The answers of `significance`, `test`, `limit` and `interval`, as text, rows or JSON."""

import argparse
from collections.abc import Sequence
from typing import Any

import stats_core as sc
from countlab.cli.answers import Answer
from countlab.cli.inputs import Item
from countlab.export import tables
from countlab.export.tables import Band, Cell
from stats_core.report.numbers import bounded
from stats_core.results import Result, method_name

_GUARD_NOTE = (
    "Each result is the weaker of the profile and the statistics-only answer. One column names "
    "those that are statistics-only, and the lhc columns have the profile answer alone."
)


def print_answers(
    args: argparse.Namespace,
    items: Sequence[Item],
    answers: Sequence[Answer],
    *,
    single: bool,
    by_region: bool,
) -> None:
    pairs = list(zip(items, answers, strict=True))
    if args.format == "json":
        records = [_record(*pair) for pair in pairs]
        tables.print_json(records[0] if single else records)
    elif single and args.format is None:
        print(answers[0].result, *map(tables.printable, items[0].notes), sep="\n")
        if answers[0].comparison:
            print(f"\n{answers[0].comparison}\n\n{answers[0].statement}")
    else:
        several = len(args.files) > 1
        rows = [_row(*pair) for pair in pairs]
        if guarded := any(each.replaced for each in answers):
            rows = [row | _lhc(*pair, args.format) for row, pair in zip(rows, pairs, strict=True)]
        idle = {
            "file": by_region and not several,
            "s": all(item.in_events for item in items),
        }
        rows = [{name: cell for name, cell in row.items() if not idle.get(name)} for row in rows]
        notes = [
            f"{item.labels['file']}: {note}" if several else note
            for item in items
            for note in item.notes
        ]
        notes += [
            f"{item.name}: {note}" if item.name else note
            for item, each in pairs
            for note in each.notes
        ]
        notes += [_GUARD_NOTE] * guarded + _sampling_note(answers)
        tables.print_table(rows, args.format, _title(answers[0].result, by_region), notes)


def _record(item: Item, answer: Answer) -> dict[str, Any]:
    record = item.record(answer.result)
    if item.yields and not isinstance(answer.result, sc.Significance | sc.HypothesisTest):
        record |= _in_events(answer)
        if "lhc" in record:
            record["lhc"] |= _in_events(answer.lhc)
    if answer.significance:
        found = answer.significance.to_dict()
        record |= {"p0": found["p0"], "z": found["z"], "significance": found}
    if answer.comparison:
        record |= {"comparison": answer.comparison.to_dict(), "statement": answer.statement}
    return record


def _in_events(answer: Answer) -> dict[str, Any]:
    cells = answer.limits(in_events=True).items()
    return {name: list(cell.limits) if isinstance(cell, Band) else cell for name, cell in cells}


def _title(result: Result, by_region: bool) -> str:
    """The result's title without its method, which may differ from row to row."""
    title = result.title()
    if method := getattr(result, "method", None):
        title = title.replace(f"; {method_name(method)})", ")")
        title = title.replace(f" ({method_name(method)})", "")
    if isinstance(result, sc.ExpectedLimits):
        title += f", with {result.expected_kind} expected limits"
    return title.replace("on mu", "in events") if by_region else title


def _sampling_note(answers: Sequence[Answer]) -> list[str]:
    """A table has no room for each limit's error, but its last digits must not be believed."""
    errors = [
        result.error / limit
        for result in (each.result for each in answers)
        if isinstance(result, sc.UpperLimit | sc.BayesianLimit) and (limit := result.observed)
    ]
    worst = max(errors, default=0.0)
    return [f"Sampling leaves errors of up to {worst:.1%} on the observed limits."] * (worst > 1e-3)


def _row(item: Item, answer: Answer) -> dict[str, Cell]:
    row: dict[str, Cell] = dict(item.labels)
    result = answer.result
    if item.yields:
        blind = type(result) is sc.ExpectedLimits
        row |= {} if blind else {"n": tables.count(item.yields.n)}
        row |= {"s": item.yields.s, "b": item.yields.b}
    row |= _numbers(item, answer)
    if method := getattr(result, "method", None):
        row["method"] = method_name(method)
    return row


def _numbers(item: Item, answer: Answer) -> dict[str, Cell]:
    row = answer.limits(in_events=item.yields is not None)
    for test in (answer.result, answer.significance):
        if isinstance(test, sc.Significance):
            row["p0"] = bounded("<", test.p0, test.is_bound)
            row["z"] = bounded(">", test.z, test.is_bound)
        elif isinstance(test, sc.HypothesisTest):
            row["p_mu"] = bounded("<", test.p_mu, test.is_bound)
            row["cl_b"] = bounded("<", test.cl_b, test.cl_b_is_bound)
            row["cls"] = bounded("<", test.cls, test.is_bound)
    return row


def _lhc(item: Item, answer: Answer, format: str | None) -> dict[str, Cell]:
    """The columns that go beside guarded results. Plain text has room only for a band's median."""
    row: dict[str, Cell] = {"statistics_only": " ".join(answer.replaced) or "none"}
    for name, cell in _numbers(item, answer.lhc).items():
        if not name.startswith("best") and (format == "csv" or name not in ("p0", "cl_b")):
            row[f"lhc_{name}"] = cell.limits[2] if isinstance(cell, Band) and not format else cell
    return row
