"""Rows of a plain table of numbers, such as a matrix, which may be far wider than a yield table."""

import csv
from collections.abc import Iterable
from typing import TypeAlias

from stats_core.errors import InputError
from stats_core.io.analysis import check_size

Row: TypeAlias = tuple[str, list[str]]
"""Where it is, and its cells."""

_MAX_LINES = 1_000_000


def delimited_rows(text: str) -> list[Row]:
    """The filled rows, split at the separator that the last of them has."""
    check_size("lines", text.count("\n"), _MAX_LINES)
    last = text.rstrip().rpartition("\n")[2]
    separator, lines = next((each for each in "\t;," if each in last), None), text.split("\n")
    try:
        cells = csv.reader(lines, delimiter=separator) if separator else map(str.split, lines)
        return filled((f"line {number}", row) for number, row in enumerate(cells, 1))
    except csv.Error as error:
        raise InputError("file", f"It is not a table: {error}.") from None


def filled(rows: Iterable[Row]) -> list[Row]:
    """The rows without empty ones and comments, and without spaces and empty cells at the end."""
    kept = []
    for where, row in rows:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("#"):
            kept.append((where, cells))
    return kept
