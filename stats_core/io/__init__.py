"""Combine datacards, pyhf workspaces and yield tables.

`read` gives an experiment. `load` gives an `Analysis`, which also keeps the file's names, its
single regions and notes on how it was read. `write` and `to_text` go the other way.
"""

from stats_core.io.analysis import MAX_BYTES, Analysis
from stats_core.io.base import Options
from stats_core.io.formats import load, read, to_text, write

__all__ = ["MAX_BYTES", "Analysis", "Options", "load", "read", "to_text", "write"]
