"""Combine datacards, pyhf workspaces and yield tables.

`read` gives an experiment. `load` gives an `Analysis`, which also keeps the file's names, its
single regions and notes on how it was read. `write` and `to_text` go the other way.
"""

from stats_core.io.analysis import MAX_BYTES, Analysis, ColumnReading
from stats_core.io.base import Options
from stats_core.io.formats import load, points, preview, read, to_text, write
from stats_core.io.table.roles import ROLES

__all__ = [
    "MAX_BYTES",
    "ROLES",
    "Analysis",
    "ColumnReading",
    "Options",
    "load",
    "points",
    "preview",
    "read",
    "to_text",
    "write",
]
