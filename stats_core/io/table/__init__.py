"""Yield tables, as people type, save, paste and download them.

`cells` splits a file, `locate` finds its table, `headings` and `columns` give each column a role,
`yields` reads the numbers, `rows` says how rows relate, and `reader` makes the model.
"""

from stats_core.io.base import Format
from stats_core.io.table.reader import read_points

FORMAT = Format("table", lambda file: True, read_points)
