"""Yield tables, as people type, save, paste and download them.

`cells` splits a file, `locate` finds its table, `headings` and `columns` give each column a role,
`yields` reads the numbers, `rows` says how rows relate, and `reader` makes the model.
"""

from collections.abc import Callable, Iterable
from reprlib import repr as shown

from stats_core.errors import InputError
from stats_core.io.analysis import Analysis, ColumnReading, check_size, listed
from stats_core.io.base import File, Format
from stats_core.io.table.cells import CellGrid, text_grids, workbook_grids
from stats_core.io.table.reader import preview_table, read_points

MAX_TABLE_BYTES = 5_000_000


def grids(file: File) -> Iterable[CellGrid]:
    """Each way to split a text into cells, or each sheet, or the one that `sheet` names."""
    check_size("bytes, if it is a table", len(file.data), MAX_TABLE_BYTES)
    found = workbook_grids(file.data) if file.is_workbook else text_grids(file.text)
    if (name := file.options.get("sheet")) is None:
        return found
    sheets = list(found)
    chosen = [grid for grid in sheets if grid.sheet in (name, "")]
    if not chosen:
        names = listed([grid.sheet for grid in sheets])
        raise InputError("sheet", f"There is no sheet {shown(name)}, only {names}.")
    return chosen


def columns_of(file: File) -> tuple[ColumnReading, ...]:
    """The role of each column, also of a table that would be refused for want of one."""
    return preview_table(grids(file), file.options)


def points(file: File) -> dict[str, Callable[[], Analysis]]:
    """How to load each signal point. Most tables have one, which has no name."""
    return read_points(grids(file), file.options)


def _read(file: File) -> Analysis:
    if len(found := points(file)) > 1:
        raise InputError("point", f"There are several signal points: {listed(list(found))}.")
    return found.popitem()[1]()


FORMAT = Format("table", lambda file: True, _read, points=points)
