"""What the numbers of a column show it to be, whatever its heading."""

import math
import re
from functools import cache

import numpy as np

from stats_core.errors import MAX_COUNT, InputError
from stats_core.io.quantities import Marks, last_digit, parse_error, parse_quantity
from stats_core.io.table.locate import TableColumn, is_blank
from stats_core.types import Floats

_UNPRINTED = 0.02
"""The share of a total by which its printed parts may miss it, beyond their rounding."""
_MOST_ROUNDING = 0.1
"""Of a total. Parts that are printed more roughly than this would match too much."""
_POISSON_EXCESS = 1.9
"""The most by which an end of a count's 68% interval lies further out than its root."""


def printed(column: TableColumn, marks: Marks) -> Floats:
    """Its values, and how far rounding may have moved each, shaped (2, rows)."""
    rounded = cache(lambda text: _rounded(text, marks))
    return np.array([rounded(cell.text) for cell in column.cells]).T


def summing(total: Floats, others: list[Floats]) -> slice:
    """The longest run of two or more columns that adds up to `total` in every row."""
    running = np.cumsum([np.zeros_like(total), *others], axis=0)
    starts, stops = np.triu_indices(len(running), 2)
    for row, (whole, rounding) in enumerate(total.T):
        sums, slack = (running[stops, :, row] - running[starts, :, row]).T
        allowed = np.minimum(rounding + slack, _MOST_ROUNDING * whole) + _UNPRINTED * whole
        matches = np.abs(sums - whole) <= allowed
        starts, stops = starts[matches], stops[matches]
        if not starts.size:
            return slice(0)
    longest = (stops - starts).argmax()
    return slice(starts[longest], stops[longest])


def _rounded(text: str, marks: Marks) -> tuple[float, float]:
    """A printed value, and how far rounding may have moved it."""
    if is_blank(text) or text.lower().startswith("negl"):
        return 0.0, 0.0
    bound = re.match(r"\$?\s*[<≤]", text)
    try:
        value = parse_quantity("", text[bound.end() if bound else 0 :], marks).value
    except InputError:
        return 10 * MAX_COUNT, 0.0  # so that it is part of no sum
    return (value / 2, value / 2) if bound else (value, last_digit(text, marks) / 2)


def is_root(error: TableColumn, count: TableColumn, marks: Marks) -> bool:
    """Whether each error is the root of its count, or an end of that count's Poisson interval."""
    try:
        for size, events in zip(error.cells, count.cells, strict=True):
            n = parse_quantity("", events.text, marks).value
            up, down = parse_error("", size.text.lstrip("-−") or "0", n, marks)
            is_interval = error.meaning.side or up != down
            slack = _POISSON_EXCESS if is_interval else last_digit(size.text, marks) / 2 + 0.01 * up
            if abs(up - math.sqrt(abs(n))) > slack:
                return False
    except InputError:
        return False
    return True
