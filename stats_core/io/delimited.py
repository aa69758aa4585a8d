"""Rows of a plain table of numbers, such as a matrix, which may be far wider than a yield table."""

import re
from collections.abc import Iterable, Sized

from stats_core.errors import InputError
from stats_core.io.analysis import check_size, located
from stats_core.io.base import File
from stats_core.io.quantities import AMBIGUOUS, Marks, infer_marks, parse_number
from stats_core.io.separated import Row, is_comment, marks_for, split_rows, trimmed
from stats_core.io.table import hepdata
from stats_core.io.table.cells import workbook_grids

NUMBER = re.compile(r"[-+−]?[\d.,]+(?:[eE][-+−]?\d+)?")

_MAX_LINES = 1_000_000
_MAX_CELLS = 6_000_000


def rows_of(file: File) -> list[Row]:
    """The filled rows of a workbook, of HEPData's YAML or CSV, or of text."""
    if file.is_workbook:
        if len(grids := [grid for grid in workbook_grids(file.data) if grid.rows]) != 1:
            raise InputError("file", "The workbook must have only one sheet.")
        return _filled((row[0].where, [cell.text for cell in row]) for row in grids[0].rows)
    if hepdata.is_yaml(text := file.text):
        return _filled(hepdata.yaml_rows(text))
    if hepdata.is_csv(text):
        return _filled(hepdata.csv_rows(text))
    is_array = re.search(r"(?m)^\s*+\[\[", text)  # as numpy prints one
    return delimited_rows(text.translate(str.maketrans("[]", "  ")) if is_array else text)


def delimited_rows(text: str) -> list[Row]:
    """The filled rows, split at the separator that the last of them has."""
    check_size("lines", text.count("\n"), _MAX_LINES)
    lines = text.split("\n")
    last = next((line for line in reversed(lines) if line.strip() and not is_comment(line)), "")
    if separator := next((each for each in "\t;," if each in last), None):
        check_size("cells", text.count(separator), _MAX_CELLS)
        rows = _filled(split_rows(text, separator))
    else:
        words = (re.sub(r"^#\s+", "#", line).split(maxsplit=_MAX_CELLS) for line in lines)
        rows = _filled((f"line {number}", cells) for number, cells in enumerate(words, 1))
    return _unambiguous(rows, marks_for(separator))


def check_width(where: str, cells: Sized, headings: Sized) -> None:
    if len(cells) != len(headings):
        raise InputError(
            "file", f"{where}: There are {len(cells)} cells for {len(headings)} headings."
        )


def _filled(rows: Iterable[Row]) -> list[Row]:
    """The rows without empty ones and comments, and without spaces and empty cells at the end."""
    kept, size, heading = list[Row](), 0, ("", list[str]())
    for where, row in rows:
        check_size("cells", size := size + len(row), _MAX_CELLS)
        if (cells := trimmed(row)) and not is_comment(cells[0]):
            kept.append((where, cells))
        elif cells and not kept:
            heading = where, [cells[0].lstrip("# "), *cells[1:]]
    # numpy and gnuplot write the headings as a comment.
    first = kept[0][1] if kept else [""]
    is_headed = len(heading[1]) == len(first) > 1 and all(map(NUMBER.fullmatch, first))
    return [heading] * (is_headed and not any(map(NUMBER.fullmatch, heading[1]))) + kept


def _unambiguous(rows: list[Row], default: Marks) -> list[Row]:
    """With each "1.250" and "1,250" written out, as the file's other numbers say it is meant."""
    if default and not any(re.search(r"\d,\d", " ".join(cells)) for _, cells in rows):
        return rows
    numbers = {cell for _, cells in rows for cell in cells if cell[:1].isdigit() or cell[:1] == "-"}
    marks = infer_marks(numbers, default)
    for where, cells in rows:
        with located(where):
            cells[:] = [
                f"{parse_number('A value', cell, marks):.4f}" if AMBIGUOUS.fullmatch(cell) else cell
                for cell in cells
            ]
    return rows
