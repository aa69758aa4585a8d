"""Where signal points lie: the numbers in their names, and the axes to draw them on."""

import re
from collections.abc import Sequence

import numpy as np

from stats_core.types import Floats

NUMBER = re.compile(r"(\d+(?:[.p]\d+)?)")
"""As in file names, where 300p5 is 300.5."""
_WIDE = 30
"""The least ratio of its ends at which an axis may be logarithmic."""


def coordinates_in(names: Sequence[str]) -> dict[str, Floats]:
    """The numbers that vary among names that are otherwise the same, by the word before each."""
    parts = [NUMBER.split(name) for name in names]
    if len({tuple(each[::2]) for each in parts}) != 1:
        return {}
    found: dict[str, Floats] = {}
    for index in range(1, len(parts[0]), 2):
        values = np.array([float(each[index].replace("p", ".")) for each in parts])
        # A word may end in a digit of its own, as in "m1 = 100".
        word = re.search(r"([^\W\d_][^\W_]*)[\W_]*$", "".join(parts[0][:index]))
        if np.ptp(values) > 0:
            name = word[1] if word and word[1] not in found else f"coordinate {len(found) + 1}"
            found[name] = values
    return found


def axes_of(coordinates: dict[str, Floats]) -> dict[str, Floats]:
    """The coordinates that do not follow linearly from earlier ones, as a mass splitting does."""
    kept: dict[str, Floats] = {}
    for name, values in coordinates.items():
        if values.size and np.ptp(values) > 0:
            scaled = [(each - each.mean()) / np.ptp(each) for each in (*kept.values(), values)]
            if np.linalg.matrix_rank(scaled, tol=1e-9) > len(kept):
                kept[name] = values
    return kept


def _is_logarithmic(values: Floats) -> bool:
    """Whether they span decades, and leave smaller gaps on a logarithmic axis than a linear one."""
    places = np.unique(values)
    if len(places) < 3 or not 0 < _WIDE * places[0] <= places[-1]:
        return False
    linear, logarithmic = (np.diff(x).max() / np.ptp(x) for x in (places, np.log(places)))
    return bool(logarithmic < linear)


class Scale:
    """The axis along which to interpolate between some values of a coordinate."""

    def __init__(self, values: Floats) -> None:
        self.log = _is_logarithmic(values)

    def along(self, values: Floats) -> Floats:
        return np.log(values) if self.log else values

    def back(self, places: Floats) -> Floats:
        return np.exp(places) if self.log else places
