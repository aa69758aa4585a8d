"""Rows of cells from text with a separator, for every reader of tables."""

import csv
import io
import re
from collections.abc import Iterator
from typing import TypeAlias

from stats_core.errors import InputError
from stats_core.io.quantities import POINT, Marks

Row: TypeAlias = tuple[str, list[str]]
"""Where it is, and its cells."""

_COMMENT = re.compile(r"#(?!\d|N/A|[A-ZÄÖÜ¡]{3,7}(/0)?[!?]$|NV$)")


def is_comment(first_cell: str) -> bool:
    """A row that starts with a number such as #1, or with a spreadsheet's error, is no comment."""
    return bool(_COMMENT.match(first_cell))


def marks_for(separator: str | None) -> Marks:
    """Semicolons come from places where a point may group thousands."""
    return {} if separator == ";" else POINT


def split_rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        yield from ((f"line {reader.line_num}", row) for row in reader)
    except csv.Error as error:
        raise InputError("file", f"line {reader.line_num}: {error}.") from None


def trimmed(cells: list[str]) -> list[str]:
    """Without spaces around each cell, and without empty cells at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
