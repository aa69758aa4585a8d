"""Reads yield tables: one region in each row, or in each column as papers print them."""

import re
from collections import Counter
from functools import partial

from stats_core.errors import InputError, choice, shown
from stats_core.io.analysis import Analysis, ColumnReading, check_size, listed, located
from stats_core.io.background import EXACTLY_KNOWN, Constraint, one_channel, readings
from stats_core.io.base import ROLES, File, Options, Reader
from stats_core.io.notes import SignalNote
from stats_core.io.quantities import Marks, infer_marks
from stats_core.io.table.cells import MAX_REGIONS, grids
from stats_core.io.table.columns import assign
from stats_core.io.table.locate import EXAMPLE, FoundTable, find_table, is_numeric
from stats_core.io.table.roles import LABELS, Use, summary
from stats_core.io.table.rows import (
    ROWS_ARE,
    UNNAMED,
    RowsAre,
    are_nested,
    may_repeat,
    names,
    signal_points,
    stacked,
    without_sums,
    without_total,
)
from stats_core.io.table.yields import Region, TableRow
from stats_core.models.general import Channel, Description, to_description

_CHECK = re.compile(r"[CV]R|[Cc]ontrol|[Vv]alidation")
_NAMED = 5
"""The most columns that a refusal lists."""


def read_points(file: File) -> dict[str, Reader]:
    (table, uses), options = _found(file), file.options
    with located(table.where):
        _require_explained(uses)
    notes = [f"Read from {shown(table.grid.sheet)}."] if table.grid.sheet else []
    notes += summary(uses)
    if (rows_are := options.get("rows_are")) is not None:
        choice("rows_are", rows_are, ROWS_ARE)
    points = _points(uses, _marks(table, uses), rows_are, notes)
    check_size("regions", max(map(len, points.values())), MAX_REGIONS)
    return {
        name: Reader(partial(_analysis, rows, uses, notes, options))
        for name, rows in points.items()
    }


def preview_table(file: File) -> tuple[ColumnReading, ...]:
    """The role of each column, also of a table that would be refused for want of one."""
    return tuple(use.reading() for use in _found(file)[1])


def _found(file: File) -> tuple[FoundTable, list[Use]]:
    table = find_table(grids(file))
    return table, assign(table.columns, file.options.get("columns") or {}, _marks(table))


def _analysis(rows: list[Region], uses: list[Use], notes: list[str], options: Options) -> Analysis:
    first = "the region" if rows[0].name == UNNAMED else shown(rows[0].name)
    notes = [*notes, SignalNote(f"So {first} has {rows[0]}.")]
    are_runs = len(rows) > 1 and any(use.role == "run" for use in uses)
    if is_stacked := are_runs and not any(row.s or row.b or len(row.control) < 2 for row in rows):
        rows = [*rows, stacked(rows)]
        notes.append(f"The runs are also stacked, which gives {rows[-1]}.")
    parts = tuple(_describe(row, options.get("constraint"), notes) for row in rows)
    if in_events := rows[0].s is None:
        notes.append(SignalNote("There is no signal column, so limits are in events."))
    if not in_events and (checks := [row.name for row in rows if _CHECK.match(row.name)]):
        notes.append(
            f"Combining counts {listed(checks)} like any signal region. In a table, no row "
            "constrains another's background."
        )
    if not in_events and len({(row.n, str(row)) for row in rows}) < len(rows):
        notes.append("Some rows have the same numbers. They are taken as separate regions.")
    return Analysis(
        "table",
        parts,
        tuple(dict.fromkeys(notes)),
        in_events,
        columns=tuple(use.reading() for use in uses),
        errors=tuple(sum(row.b.error) / 2 if row.b and row.b.error else 0.0 for row in rows),
        stacked=is_stacked,
        repeats=not (options.get("rows_are") or is_stacked)
        and (may_repeat(rows) or are_nested(rows, uses)),
    )


def _marks(table: FoundTable, uses: list[Use] | None = None) -> Marks:
    """What points and commas mean, from every number, or from those of the `uses` that count."""
    columns = table.columns
    if uses:
        columns = [use.column for use in uses if use.role not in (*LABELS, "ignore")]
    counts = [use.column for use in uses or () if use.role == "n"]
    # A count of "1.520" is more likely 1520 than a fraction, so it never takes the default.
    is_plain = not any(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", t) for c in counts for t in c.texts)
    numbers = {text for column in columns for text in column.texts if is_numeric(text)}
    return infer_marks(numbers, table.grid.marks if is_plain else {})


def _require_explained(uses: list[Use]) -> None:
    unexplained = [use for use in uses if not use.role]
    for missing, roles in {
        "observed events (n)": {"n"},
        "background (b, or m and tau)": {"b", "m"},
    }.items():
        if not unexplained and not roles & {use.role for use in uses}:
            raise InputError("columns", f"No column holds the {missing}. {EXAMPLE}")
    if not unexplained:
        return
    unknown = [use.column for use in unexplained if not use.why]
    column, doubt = (unknown or [unexplained[0].column])[0], unexplained[0].why
    if unknown:
        more = f" and {len(unknown) - _NAMED} more" if len(unknown) > _NAMED else ""
        named = ", ".join(each.name for each in unknown[:_NAMED]) + more
        doubt = f"the columns {named} hold" if len(unknown) > 1 else f"the column {named} holds"
        doubt = f"It is not clear what {doubt}"
    is_plain = re.fullmatch(r"[\w .+-]{1,30}", column.heading) and not column.heading.isdigit()
    key = column.heading if is_plain else column.number
    raise InputError(
        "columns",
        f"{doubt}. Rename it, or choose its role: {', '.join(ROLES)}. On the command line that is "
        f'--column "{key}=ROLE", and in Python columns={{{key!r}: "ROLE"}}.',
    )


def _points(
    uses: list[Use], marks: Marks, rows_are: RowsAre | None, notes: list[str]
) -> dict[str, list[Region]]:
    """The regions of each signal point."""
    labels = [use for use in uses if use.role in LABELS]
    size = len(uses[0].column.cells)
    rows = [TableRow(uses, index, name, marks) for index, name in enumerate(names(labels, size))]
    signals = [use for use in uses if use.role == "s"]
    if len(signals) > 1 and not signals[0].said:
        check_size("regions, summed over signal points", size * len(signals), 10 * MAX_REGIONS)
        points = {use.column.heading: [row.yields([use]) for row in rows] for use in signals}
    else:
        regions = [row.yields(signals) for row in rows]
        points = signal_points(regions, uses, rows_are) or {"": regions}
        if not rows_are:
            points = without_total(points, notes)
    if len(points) > 1:
        notes.append("The same counts serve several signal points, which are tested one by one.")
    if rows_are != "regions":
        points = {point: without_sums(regions, notes) for point, regions in points.items()}
    for regions in points.values():
        name, uses_of_name = Counter(row.name for row in regions).most_common(1)[0]
        if uses_of_name > 1:
            where = [row.where for row in regions if row.name == name][1]
            raise InputError("region", f"{where}: Two regions are named {shown(name)}. Rename one.")
    return points


def _describe(row: Region, constraint: Constraint | None, notes: list[str]) -> Description:
    """A description with the region's name in it, so that rows share no parameter."""
    keywords = row.keywords()
    with located(f"{row.where}, region {shown(row.name)}"):
        description = to_description(one_channel(**keywords, constraint=constraint))
    notes += readings(keywords, constraint)
    if not row.control and not (row.b and row.b.error):
        notes.append(EXACTLY_KNOWN)
    [channel] = (own := description.renamed(lambda name: f"{name[0]}[{row.name}]")).channels
    is_control = row.s is not None and row.s.value == 0
    processes = tuple(each for each in channel.processes if not (each.signal and is_control))
    return own.with_channels([Channel(row.name, channel.observed, processes)])
