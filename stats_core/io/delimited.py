"""Rows of a plain table of numbers, such as a matrix, which may be far wider than a yield table."""

import re
from collections.abc import Iterable, Sized

from stats_core.errors import InputError
from stats_core.io.analysis import check_size
from stats_core.io.base import File
from stats_core.io.separated import Row, split_rows, trimmed
from stats_core.io.table import hepdata
from stats_core.io.table.cells import workbook_grids

_MAX_LINES = 1_000_000
_MAX_CELLS = 6_000_000


def rows_of(file: File) -> list[Row]:
    """The filled rows of a workbook, of HEPData's YAML or CSV, or of text."""
    if file.is_workbook:
        if len(grids := [grid for grid in workbook_grids(file.data) if grid.rows]) != 1:
            raise InputError("file", "The workbook must have only one sheet.")
        return filled((row[0].where, [cell.text for cell in row]) for row in grids[0].rows)
    if hepdata.is_yaml(text := file.text):
        return filled(hepdata.yaml_rows(text))
    if hepdata.is_csv(text):
        return filled(hepdata.csv_rows(text))
    is_array = re.search(r"(?m)^\s*+\[\[", text)  # as numpy prints one
    return delimited_rows(text.translate(str.maketrans("[]", "  ")) if is_array else text)


def delimited_rows(text: str) -> list[Row]:
    """The filled rows, split at the separator that the last of them has."""
    check_size("lines", text.count("\n"), _MAX_LINES)
    last = text.rstrip().rpartition("\n")[2]
    if separator := next((each for each in "\t;," if each in last), None):
        check_size("cells", text.count(separator), _MAX_CELLS)
        return filled(split_rows(text, separator))
    lines = enumerate(text.split("\n"), 1)
    return filled((f"line {number}", line.split(maxsplit=_MAX_CELLS)) for number, line in lines)


def check_width(where: str, cells: Sized, headings: Sized) -> None:
    if len(cells) != len(headings):
        raise InputError(
            "file", f"{where}: There are {len(cells)} cells for {len(headings)} headings."
        )


def filled(rows: Iterable[Row]) -> list[Row]:
    """The rows without empty ones and comments, and without spaces and empty cells at the end."""
    kept, size = [], 0
    for where, row in rows:
        check_size("cells", size := size + len(row), _MAX_CELLS)
        if (cells := trimmed(row)) and not cells[0].startswith("#"):
            kept.append((where, cells))
    return kept
