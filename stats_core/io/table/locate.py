"""Finds a yield table in a grid of cells, and the field that each column holds."""

import re
from collections.abc import Iterable
from itertools import zip_longest
from reprlib import repr as shown
from typing import NamedTuple, TypeAlias

from stats_core.errors import InputError
from stats_core.io.analysis import listed, located
from stats_core.io.quantities import PLUS_MINUS
from stats_core.io.table.cells import Cell, CellGrid
from stats_core.io.table.headings import BENCHMARK, UNCERTAINTY, UNRELATED, field_of

Row: TypeAlias = dict[str, Cell]
"""The cells of one region, by field."""

_MAX_TITLE_ROWS = 50
_UNIT = re.compile(r"[(\[]?(|events?|counts?|%|[-:–—= ]+)[)\]]?", re.IGNORECASE)
_COMMENT = re.compile(r"#(?!\d)")
_NUMERIC = re.compile(r"[-+±\s]*+[.,]?\d[-+±%/.,\d\se]*+", re.IGNORECASE)
_CONSTRAINING = {"sigma_b", "sigma_rel", "stat", "syst", "m", "tau", "alpha"}
_EXAMPLE = "A table needs a header like: region,n,s,b,sigma_b"


class FoundTable(NamedTuple):
    grid: CellGrid
    header: list[Cell]
    body: list[list[Cell]]


def find_table(grids: Iterable[CellGrid]) -> FoundTable:
    """The first way to split text that shows a header, or the one sheet that has one."""
    tables = []
    misses = [(1, "This is not a datacard, a workspace or a yield table.")]
    for grid in grids:
        table = _table(grid, grid.rows, misses) or _table(grid, _transposed(grid.rows), misses)
        if table and not grid.sheet:
            return table
        if table:
            tables.append(table)
    if len(tables) > 1:
        sheets = listed([table.grid.sheet for table in tables])
        raise InputError("sheet", f"The sheets {sheets} each hold a table. Choose or keep one.")
    if not tables:
        raise InputError("file", f"{max(misses, key=lambda miss: miss[0])[1]} {_EXAMPLE}")
    return tables[0]


def rows_of(table: FoundTable, notes: list[str]) -> list[Row]:
    headings, body = [cell.text for cell in table.header], table.body
    if body and all(_UNIT.fullmatch(cell.text) for cell in body[0]):
        units = (cell.text for cell in body[0])
        headings = [" ".join(pair).strip() for pair in zip_longest(headings, units, fillvalue="")]
    body = [row for row in body if not all(_UNIT.fullmatch(cell.text) for cell in row)]
    if not body:
        raise InputError("file", f"{table.header[0].where}: No row follows the header.")
    for row in body:
        if len(row) > len(headings):
            raise InputError(
                "file",
                f"{row[-1].where}: {shown(row[-1].text)} is under no heading. If the file has "
                "decimal commas, separate its columns with semicolons or tabs.",
            )
        row += [Cell(row[-1].where, "")] * (len(headings) - len(row))
    with located(table.header[0].where):
        columns = _columns(headings, body, notes)
    return [
        {field: _with_unit(field, headings[index], row[index]) for field, index in columns.items()}
        for row in body
    ]


def _table(
    grid: CellGrid, rows: list[list[Cell]], misses: list[tuple[int, str]]
) -> FoundTable | None:
    for index, header in enumerate(rows[:_MAX_TITLE_ROWS]):
        fields = {field_of(cell.text) for cell in header} - {None}
        if "n" not in fields or not fields & {"b", "m"}:
            missing = "background (b, or m and tau)" if "n" in fields else "observed events (n)"
            misses.append((len(fields), f"{header[0].where}: No column holds the {missing}."))
            continue
        body = [row for row in rows[index + 1 :] if not _COMMENT.match(row[0].text)]
        ragged = [row for row in body if grid.aligned and len(row) != len(header)]
        if not ragged:
            return FoundTable(grid, header, body)
        message = f"There are {len(ragged[0])} cells for {len(header)} headings."
        misses.append((len(header) + 1, f"{ragged[0][0].where}: {message}"))
    return None


def _transposed(rows: list[list[Cell]]) -> list[list[Cell]]:
    width = max(map(len, rows), default=0)
    full = [row + [Cell(row[0].where, "")] * (width - len(row)) for row in rows]
    return [list(column) for column in zip(*full, strict=True)]


def _columns(headings: list[str], body: list[list[Cell]], notes: list[str]) -> dict[str, int]:
    fields = [field_of(heading) for heading in headings]
    columns: dict[str, int] = {}
    words, unused = [], []
    for index, (heading, field) in enumerate(zip(headings, fields, strict=True)):
        texts = [row[index].text for row in body if row[index].text]
        if field == "sigma":
            field = _owner(heading, fields, index)
        if field in columns and field != "region":
            raise InputError(
                field, f"{shown(headings[columns[field]])} and {shown(heading)} both give {field}."
            )
        if field and field not in columns:
            columns[field] = index
        elif texts and all(map(_NUMERIC.fullmatch, texts)):
            if UNCERTAINTY.search(heading):
                raise InputError(
                    "file",
                    f"The column {shown(heading)} looks like an uncertainty, but of what? "
                    "Name it sigma_b, sigma_rel, stat, syst or sigma_s, or remove it.",
                )
            unused.append(index)
        elif texts:
            words.append(index)
    if "region" not in columns and words:
        columns["region"] = words.pop(0)
    benchmarks = [index for index in sorted(unused + words) if BENCHMARK.fullmatch(headings[index])]
    if "s" not in columns and len(benchmarks) == 1:
        columns["s"] = benchmarks[0]
        notes.append(f"{shown(headings[columns['s']])} is read as the signal, in events.")
    names = {
        index: headings[index] or f"number {index + 1}"
        for index in sorted({*unused, *words} - {*columns.values()})
    }
    for index in (each for each in unused if not UNRELATED.search(headings[each])):
        if _may_be_the_uncertainty(index, fields, columns, body):
            raise InputError(
                "sigma_b",
                f"The column {shown(names[index])} follows the background, and may be its "
                "uncertainty. If so, name it sigma_b. If not, move it before the background.",
            )
    if names:
        notes.append(f"These columns are not used: {listed(list(names.values()))}.")
    return columns


def _may_be_the_uncertainty(
    index: int, fields: list[str | None], columns: dict[str, int], body: list[list[Cell]]
) -> bool:
    """Whether leaving out a column of numbers could turn an uncertain b into a known one."""
    if columns.keys() & _CONSTRAINING or [*filter(None, fields[:index])][-1:] != ["b"]:
        return False
    return not any(PLUS_MINUS.search(row[columns["b"]].text) for row in body)


def _owner(heading: str, fields: list[str | None], index: int) -> str:
    """A bare "uncertainty" is the background's, unless it follows the signal."""
    if fields[index - 1 : index] != ["s"]:
        return "sigma_b"
    if fields.count("sigma") > 1 or {"sigma_b", "sigma_rel"} & set(fields):
        return "sigma_s"
    raise InputError(
        "file", f"{shown(heading)} follows the signal. Name it sigma_b or sigma_s, as you mean."
    )


def _with_unit(field: str, heading: str, cell: Cell) -> Cell:
    if field != "region" and re.search("%|percent", heading, re.I) and cell.text[-1:].isdigit():
        return Cell(cell.where, f"{cell.text}%")
    return cell
