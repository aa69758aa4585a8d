"""Yield tables, as text or as spreadsheets."""

from reprlib import repr as shown

from stats_core.errors import InputError
from stats_core.io.analysis import Analysis, listed
from stats_core.io.base import File, Format
from stats_core.io.table.cells import CellGrid, text_grids, workbook_grids
from stats_core.io.table.reader import read_table


def _read(file: File) -> Analysis:
    sheet, constraint = file.options.get("sheet"), file.options.get("constraint")
    grids = _chosen(workbook_grids(file.data), sheet) if file.is_workbook else text_grids(file.text)
    return read_table(grids, constraint)


def _chosen(sheets: list[CellGrid], name: str | None) -> list[CellGrid]:
    chosen = [grid for grid in sheets if name in (None, grid.sheet)]
    if name is not None and not chosen:
        names = listed([grid.sheet for grid in sheets])
        raise InputError("sheet", f"There is no sheet {shown(name)}, only {names}.")
    return chosen


FORMAT = Format("table", lambda file: True, _read)
