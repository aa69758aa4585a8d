"""Rows of cells from text of any kind, and from xlsx workbooks."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from stats_core.errors import InputError, shown
from stats_core.io.analysis import check_size, gist, listed
from stats_core.io.base import File
from stats_core.io.quantities import PLUS_MINUS, POINT, Marks
from stats_core.io.separated import Row, marks_for, split_rows, trimmed
from stats_core.io.table import hepdata
from stats_core.io.table.pasted import pasted_rows
from stats_core.io.table.tabular import is_tabular, tabulars

MAX_TABLE_BYTES = 5_000_000
MAX_REGIONS = 1_000
MAX_COLUMNS = 250
MAX_SHEETS = 20
MAX_UNPACKED_BYTES = 5_000_000
MAX_CELLS = 2_000_000
"""Of a workbook, with the empty cells and rows that lie between full ones."""

_OTHER_ROWS = 1_000
"""Room for titles, headings, totals and comments."""
_EMPTY_ROW = re.compile(rb"<row\b[^<>]*+(?:(?<=/)>|>(?:\s*+<c\b[^<>]*+(?<=/)>)*+\s*+</row>)")


class Cell(NamedTuple):
    where: str
    text: str


@dataclass(frozen=True)
class CellGrid:
    """The rows that hold something, with their cells stripped."""

    rows: list[list[Cell]]
    marks: Marks
    """What "1.234" and "1,234" mean if no other number tells."""
    sheet: str = ""
    aligned: bool = False
    """Split at spaces, so an empty cell leaves no trace and every row must be full."""


def grids(file: File) -> Iterable[CellGrid]:
    """Each way to split a text into cells, or each sheet, or the one that `sheet` names."""
    check_size("bytes, if it is a table", len(file.data), MAX_TABLE_BYTES)
    found = workbook_grids(file.data) if file.is_workbook else _text_grids(file.text)
    if (name := file.options.get("sheet")) is None:
        return found
    sheets = list(found)
    chosen = [grid for grid in sheets if grid.sheet in (name, "")]
    if not chosen:
        names = listed([grid.sheet for grid in sheets])
        raise InputError("sheet", f"There is no sheet {shown(name)}, only {names}.")
    return chosen


def _text_grids(text: str) -> Iterator[CellGrid]:
    """The text split at each separator that it might use."""
    check_size("lines", text.count("\n"), 100 * MAX_REGIONS)
    if hepdata.is_yaml(text):
        yield CellGrid(_collect(hepdata.yaml_rows(text)), POINT)
        return
    if hepdata.is_csv(text):
        yield CellGrid(_collect(hepdata.csv_rows(text)), POINT)
        return
    if is_tabular(text):
        found = list(islice(tabulars(text), MAX_SHEETS + 1))
        check_size("tabulars", len(found), MAX_SHEETS)
        for number, lines in enumerate(found, 1):
            yield CellGrid(_collect(lines), POINT, f"tabular {number}" * (len(found) > 1))
        return
    for separator in "\t;,|":
        if separator in text:
            yield CellGrid(_collect(split_rows(text, separator)), marks_for(separator))
    for lines in (_aligned(text, r"\s{2,}"), pasted_rows(text), _aligned(text, r"\s+")):
        yield CellGrid(_collect(lines), POINT, aligned=True)


def workbook_grids(data: bytes) -> list[CellGrid]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            book = openpyxl.load_workbook(_without_empty_rows(data), read_only=True, data_only=True)
            check_size("sheets", len(book.worksheets), MAX_SHEETS)
            return list(_sheets(book))
    except InputError:
        raise
    except Exception as error:  # openpyxl documents no set of errors for a damaged file
        raise InputError(
            "file",
            f"The archive is not a readable xlsx workbook ({gist(error)}). Save it as xlsx or CSV.",
        ) from None


def _without_empty_rows(data: bytes) -> io.BytesIO:
    """Formatting a column leaves rows of empty cells, each of which openpyxl would pad and keep."""
    import zipfile

    with (
        zipfile.ZipFile(io.BytesIO(data)) as source,
        zipfile.ZipFile(lean := io.BytesIO(), "w") as target,
    ):
        # Reading a member stops at its declared size, so the sum bounds the work.
        unpacked = sum(item.file_size for item in source.infolist())
        check_size("bytes once unpacked", unpacked, MAX_UNPACKED_BYTES)
        for item in source.infolist():
            with source.open(item) as member:
                target.writestr(item.filename, _EMPTY_ROW.sub(b"", member.read(item.file_size)))
    return lean


def _collect(rows: Iterable[Row]) -> list[list[Cell]]:
    kept: list[list[Cell]] = []
    for where, row in rows:
        if texts := trimmed(row):
            check_size("columns", len(texts), MAX_COLUMNS)
            kept.append([Cell(where, text) for text in texts])
            check_size("regions", len(kept) - _OTHER_ROWS, MAX_REGIONS)
    return kept


def _aligned(text: str, gap: str) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(text), 1):
        if not line.isspace():
            joined = "±".join(part.strip() for part in PLUS_MINUS.split(line))
            yield f"line {number}", re.split(gap, re.sub(r"^#\s+", "#", joined))


def _sheets(book: Any) -> Iterator[CellGrid]:
    cells = 0

    def rows(sheet: Any) -> Iterator[Row]:
        nonlocal cells
        sheet.reset_dimensions()  # some programs declare a wrong size, which would hide cells
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells += len(row) or 1
            check_size("cells, empty ones included", cells, MAX_CELLS)
            if row:
                yield f"sheet {sheet.title!r}, row {number}", [_text(cell) for cell in row]

    return (CellGrid(_collect(rows(sheet)), POINT, sheet.title) for sheet in book.worksheets)


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if cell.data_type == "n" and "%" in cell.number_format:
        is_scaled = "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format)  # else it is only printed
        return f"{cell.value * (100 if is_scaled else 1):.15g}%"
    return str(cell.value)
