"""The answers of `significance`, `test`, `limit` and `interval`, as text, rows or JSON."""

import argparse
from collections.abc import Sequence
from typing import Any

import stats_core as sc
from countlab.cli import output
from countlab.cli.answers import Answer
from countlab.cli.inputs import Item
from stats_core.report.numbers import sampling_note
from stats_core.report.tables import Cell, LimitBand, count, printable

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
    pairs, first = list(zip(items, answers, strict=True)), answers[0]
    if args.format == "json":
        output.print_records([_record(*pair) for pair in pairs], single)
    elif single and args.format is None:
        print(first.result, *map(printable, items[0].notes), sep="\n")
        for addition in filter(None, (first.comparison, first.statement)):
            print(f"\n{addition}")
    else:
        several = len(args.files) > 1
        rows = [_row(*pair, args.format) for pair in pairs]
        if guarded := any(found.replaced() for each in answers for found in each.findings):
            rows = [row | _lhc(*pair, args.format) for row, pair in zip(rows, pairs, strict=True)]
        rows = _with_points(rows, items, coordinates=args.format == "csv")
        idle = {
            "file": (by_region or "point" in items[0].labels) and not several,
            "n": args.blind,
            "s": all(item.in_events for item in items),
        }
        rows = [{name: cell for name, cell in row.items() if not idle.get(name)} for row in rows]
        title = first.result.table_title("in events" if by_region else "on mu")
        observed = [seen for each in answers if (seen := each.result.seen)]
        notes = _notes(pairs, several) + [_GUARD_NOTE] * guarded
        if (unit := items[0].experiment.unit) and unit.is_inverse:
            notes.append(f"An upper limit on mu is a lower limit on the {unit.quantity}, 1 / mu.")
        notes += sampling_note(observed, " on the observed limits")
        output.print_table(rows, args.format, title, notes)


def _with_points(
    rows: list[dict[str, Cell]], items: Sequence[Item], *, coordinates: bool
) -> list[dict[str, Cell]]:
    """The rows with the same columns for their signal points, after the file's."""
    if not any("point" in row for row in rows):
        return rows
    names = [name for item in items for name in item.coordinates if name not in rows[0]]
    blank = dict.fromkeys(["file", "point", *(names if coordinates else ())], "")
    return [
        {name: item.coordinates.get(name, "") for name in blank} | row
        for row, item in zip(rows, items, strict=True)
    ]


def _record(item: Item, answer: Answer) -> dict[str, Any]:
    record = item.record(answer.result)
    if item.yields:
        record |= _in_events(answer.result)
        if "lhc" in record:
            record["lhc"] |= _in_events(answer.result.lhc)
    if answer.significance:
        found = answer.significance.to_dict()
        record |= {"p0": found["p0"], "z": found["z"], "significance": found}
    if answer.comparison:
        record["comparison"] = answer.comparison.to_dict()
    if answer.statement:
        record["statement"] = answer.statement
    return record


def _in_events(result: sc.Finding) -> dict[str, Cell]:
    signal = result.experiment.signal

    def events(mu: float | None) -> float | None:
        return mu and mu * signal

    return {
        f"{name}_events": LimitBand(*map(events, mu)) if isinstance(mu, LimitBand) else events(mu)
        for name, mu in result.strengths().items()
    }


def _notes(pairs: Sequence[tuple[Item, Answer]], several: bool) -> list[str]:
    """The readers' notes and then the results', but for the guard's, which a table gives once."""
    files: dict[str, dict[str, None]] = {}
    for item, _ in pairs:
        for note in item.notes:
            files.setdefault(note, {})[item.labels.get("file", "")] = None
    every = {item.labels.get("file", "") for item, _ in pairs}
    return [
        f"{', '.join(names)}: {note}" if several and names.keys() != every else note
        for note, names in files.items()
    ] + [
        f"{item.name}: {note}" if item.name else note
        for item, answer in pairs
        for found in answer.findings
        if (note := found.own_note)
    ]


def _row(item: Item, answer: Answer, format: str | None) -> dict[str, Cell]:
    row: dict[str, Cell] = dict(item.labels)
    if item.yields:
        row |= {"n": count(item.yields.n), "s": item.yields.s, "b": item.yields.b}
    row |= _numbers(item, answer.findings)
    if (unit := item.experiment.unit) and (item.yields or unit.is_inverse):
        stem = f"{unit.quantity}, " * unit.is_inverse
        for name, value in answer.result.physical.items():
            row[f"{stem}{name} [{unit.unit or unit.quantity}]"] = _beside(value, format)
    if method := answer.result.method_label:
        row["method"] = method
    return row


def _numbers(item: Item, findings: Sequence[sc.Finding]) -> dict[str, Cell]:
    row: dict[str, Cell] = {}
    for found in findings:
        row |= {**(_in_events(found) if item.yields else found.strengths()), **found.tails()}
    return row


def _lhc(item: Item, answer: Answer, format: str | None) -> dict[str, Cell]:
    """The columns that go beside guarded results."""
    replaced = [name for found in answer.findings for name in found.replaced()]
    row: dict[str, Cell] = {"statistics_only": " ".join(replaced) or "none"}
    for name, cell in _numbers(item, [found.lhc for found in answer.findings]).items():
        if not name.startswith("best") and (format == "csv" or name not in ("p0", "cl_b")):
            row[f"lhc_{name}"] = _beside(cell, format)
    return row


def _beside(cell: Cell, format: str | None) -> Cell:
    """Plain text has room for one band, and only for the median of any other."""
    return cell.median if isinstance(cell, LimitBand) and not format else cell
