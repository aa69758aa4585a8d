"""Finds the table in a file's cells: which way it runs, and where its headings end."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from stats_core.errors import InputError, shown
from stats_core.io.analysis import listed
from stats_core.io.quantities import POINT, parse_quantity
from stats_core.io.separated import is_comment
from stats_core.io.table.cells import Cell, CellGrid
from stats_core.io.table.headings import Heading, read_heading

EXAMPLE = "A table needs a header like: region,n,s,b,sigma_b"

_MAX_TITLE_ROWS = 50
_BLANK = re.compile(r"[-:–—−= ]*")
_UNIT = re.compile(r"[(\[]?(events?|counts?|%|[-:–—= ]*)[)\]]?", re.IGNORECASE)
_DIGITS_AND_SIGNS = re.compile(r"(?=.*\d)(?:[\W\d_]|(?<=\d)[eE](?=[-+\d])|\\pm)+")
_ROUGHLY = re.compile(r"(ca|about|approx\w*|up to)\W*\d", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3,}")


@dataclass(frozen=True, eq=False)
class TableColumn:
    number: int
    """From 1."""
    heading: str
    cells: list[Cell]

    @property
    def name(self) -> str:
        return shown(self.heading) if self.heading else f"number {self.number}"

    @cached_property
    def meaning(self) -> Heading:
        return read_heading(self.heading)

    @cached_property
    def texts(self) -> list[str]:
        """Those that are not blank."""
        return [cell.text for cell in self.cells if not is_blank(cell.text)]


class FoundTable(NamedTuple):
    grid: CellGrid
    where: str
    """Of the header."""
    columns: list[TableColumn]


class _Candidate(NamedTuple):
    grid: CellGrid
    header: list[Cell]
    body: list[list[Cell]]

    @property
    def is_complete(self) -> bool:
        return _names_both(self.header)

    @property
    def ragged(self) -> list[Cell] | None:
        wrong = (row for row in self.body if len(row) != len(self.header))
        return next(wrong, None) if self.grid.aligned else None

    def merit(self) -> tuple[int, bool, int]:
        # A split at spaces that leaves commas in a heading has probably missed the separator.
        texts = [cell.text for cell in self.header if not (self.grid.aligned and "," in cell.text)]
        known = sum(read_heading(text).is_clear for text in texts)
        numbers = sum(is_numeric(cell.text) for row in self.body[:20] for cell in row)
        return known, not self.ragged, numbers


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(text))


def is_numeric(text: str) -> bool:
    """Whether a cell is meant as a number, even if it cannot be read as one."""
    if _DIGITS_AND_SIGNS.fullmatch(text[:200]) or _ROUGHLY.match(text):
        return True
    try:
        return bool(re.match(r"\W*\d", text) and parse_quantity("", text, {**POINT, ",": False}))
    except InputError:
        return False


def find_table(grids: Iterable[CellGrid]) -> FoundTable:
    """The first split of a text that names n and a background, or the one sheet that does.

    Failing that, it is the likeliest table, whose columns the user can then explain.
    """
    found, others = [], []
    for grid in grids:
        for candidate in _candidates(grid):
            if candidate.is_complete and not candidate.ragged:
                if not grid.sheet:
                    return _table(candidate)
                found.append(candidate)
                break
            others.append(candidate)
    if len(found) > 1:
        sheets = listed([each.grid.sheet for each in found])
        raise InputError("sheet", f"The sheets {sheets} each hold a table. Choose or keep one.")
    best = max(found or others, key=_Candidate.merit, default=None)
    if best is None or max(best.merit()[::2]) <= 0:
        raise InputError("file", f"This is not a datacard, a workspace or a yield table. {EXAMPLE}")
    if row := best.ragged:
        message = f"There are {len(row)} cells for {len(best.header)} headings"
        raise InputError("file", f"{row[0].where}: {message}. Separate them with commas or tabs.")
    return _table(best)


def _names_both(header: list[Cell]) -> bool:
    meanings = [read_heading(cell.text) for cell in header]
    subjects = {each.subject or "b" * ("total" in each.facets) for each in meanings}
    return "n" in subjects and bool(subjects & {"b", "m"})


def _candidates(grid: CellGrid) -> Iterator[_Candidate]:
    yield from _headed(grid, grid.rows)
    rows = [row for row in grid.rows if len(row) > 1 and not is_comment(row[0].text)]
    if grid.aligned:
        # Only the line of regions' names may lack its first cell, and only titles precede it.
        width = len(rows[-1]) if rows else 0
        while rows and len(rows[0]) not in (width, width - 1) and not is_numeric(rows[0][-1].text):
            del rows[0]
        if rows and len(rows[0]) == width - 1 and not is_numeric(rows[0][-1].text):
            rows[0] = [Cell(rows[0][0].where, ""), *rows[0]]
        if len({len(row) for row in rows}) > 1:
            return
    width = max(map(len, rows), default=0)
    full = [row + [Cell(row[0].where, "")] * (width - len(row)) for row in rows]
    yield from _headed(grid, [list(column) for column in zip(*full, strict=True)])


def _headed(grid: CellGrid, rows: list[list[Cell]]) -> Iterator[_Candidate]:
    """The ways to end the headings at the first row of numbers, likeliest first."""
    rows = [row for row in rows if not all(is_blank(cell.text) for cell in row)]
    top = rows[:_MAX_TITLE_ROWS]
    named = next((index for index, row in enumerate(top) if _names_both(row)), None)
    after = 0 if named is None else named + 1
    numbers = (i for i in range(after, len(top)) if _holds_numbers(top[i], 1 if after else 2))
    first = next(numbers, len(top))
    if named is not None:  # the last such row, for a title may name them too
        named = max(index for index in range(named, first) if _names_both(top[index]))
        first = named + 1
        while first < len(top) and _continues_heading(top[first]):
            first += 1
    body = [row for row in rows[first:] if not is_comment(row[0].text)]
    while body and _is_caption(body[-1]):
        body.pop()
    if named is not None:
        yield _Candidate(grid, _merged(top[named:first]), body)
    elif first:
        yield _Candidate(grid, top[first - 1], body)
        if first > 1 and _names_both(header := _merged(top[first - 2 : first])):
            yield _Candidate(grid, header, body)
    elif body:
        yield _Candidate(grid, [Cell(cell.where, "") for cell in body[0]], body)


def _is_caption(row: list[Cell]) -> bool:
    return not any(cell.text for cell in row[1:]) and len(_WORD.findall(row[0].text)) > 2


def _holds_numbers(row: list[Cell], least: int) -> bool:
    numbers = sum(is_numeric(cell.text) for cell in row)
    return numbers >= least and not is_comment(row[0].text)


def _continues_heading(row: list[Cell]) -> bool:
    if all(_UNIT.fullmatch(cell.text) for cell in row):
        return True
    return not row[0].text and not _holds_numbers(row, 1)


def _merged(rows: list[list[Cell]]) -> list[Cell]:
    where = rows[0][0].where
    stacks = zip_longest(*rows, fillvalue=Cell(where, ""))
    return [Cell(where, " ".join(cell.text for cell in stack).strip()) for stack in stacks]


def _table(candidate: _Candidate) -> FoundTable:
    grid, header, body = candidate
    if not body:
        raise InputError("file", f"{header[0].where}: No row follows the header. {EXAMPLE}")
    for row in body:
        if any(cell.text for cell in row[len(header) :]):
            raise InputError(
                "file",
                f"{row[-1].where}: {shown(row[-1].text)} is under no heading. If the file has "
                "decimal commas, separate its columns with semicolons or tabs.",
            )
    full = [row + [Cell(row[-1].where, "")] * (len(header) - len(row)) for row in body]
    columns = [
        TableColumn(index + 1, " ".join(heading.text.split()), [row[index] for row in full])
        for index, heading in enumerate(header)
    ]
    return FoundTable(grid, header[0].where, columns)
