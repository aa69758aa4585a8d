"""An axis of a chart: its label, scale and range."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from countlab.plots.render.tex import as_text
from stats_core.types import Floats

MARGIN = 0.04
"""The room left beyond the data, as a fraction of their range."""
_LONGEST_NAME, _KEPT = 45, 6


def literal(text: str) -> str:
    """Return `text` as a label in which no dollar sign starts maths."""
    return text.replace("$", r"\$")


def cut(name: str, room: int = _LONGEST_NAME) -> str:
    """Return a user's name as a label. Names may differ at either end, so its middle may go."""
    half = (room - 1) // 2
    return literal(name if len(name) <= room else f"{name[:half]}…{name[-half:]}")


def _cut_apart(names: Sequence[str]) -> list[str]:
    """Return each name `cut`. Those that would then look alike keep the part that differs."""
    alike = defaultdict(set)
    for name in names:
        alike[cut(name)].add(name)
    labels = {}
    for label, group in alike.items():
        start, end = (_shared([name[::way] for name in group]) for way in (1, -1))
        for name in group:
            own = cut(name[start : len(name) - end], _LONGEST_NAME - _KEPT - 2)
            labels[name] = f"{literal(name[:_KEPT])}…{own}…" if len(group) > 1 else label
    return [labels[name] for name in names]


def _shared(names: Sequence[str]) -> int:
    """Return how many letters all the names begin with."""
    return len([*takewhile(lambda letters: len({*letters}) == 1, zip(*names, strict=False))])


def with_gaps(values: Floats | Sequence[float | None]) -> Floats:
    """Return `values` with NaN, which breaks a curve, for those that are missing or infinite."""
    array = np.array(values, dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def downwards(size: int) -> Floats:
    """Return the places of the names on an `Axis.rows`, in their order."""
    return np.arange(size, 0.0, -1)


def log_ticks(low: float, high: float) -> dict[float, str]:
    """Each power of ten from `low` to `high`, and three times each where there is room.

    Under two decades, Bokeh would space its own ticks linearly.
    """
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    steps = (1, 3) if len(powers) <= 4 else (1,)
    places = [
        float(f"{step}e{power}") for power in powers[:: len(powers) // 8 + 1] for step in steps
    ]
    return {place: f"{place:g}" for place in places if 0.999 * low <= place <= 1.001 * high}


@dataclass(frozen=True)
class Axis:
    """`label` may hold $TeX$. An end left as None fits the data. `ticks` names fixed places."""

    label: str = ""
    low: float | None = None
    high: float | None = None
    log: bool = False
    ticks: Mapping[float, str] | None = None
    categories: Sequence[str] = ()
    """The full names of the places 1, 2, ..., where the axis counts things such as channels."""
    counts: str = ""
    """What those things are, for an axis that needs no label."""
    twin: "Axis | None" = None
    """A second scale along the top, for the layers that ask for it. Both need their ends set."""
    bare: bool = False
    """Whether its ticks go without text, because a panel below has it."""

    @classmethod
    def columns(cls, names: Sequence[str], counts: str = "Channel") -> "Axis":
        """Return an x axis with users' `names` at 1, 2, ... Renderers show as many as fit."""
        ticks: dict[float, str] = dict(enumerate(_cut_apart(names), 1))
        return cls("", 0.5, len(names) + 0.5, ticks=ticks, categories=tuple(names), counts=counts)

    @classmethod
    def rows(cls, names: Sequence[str], counts: str = "Parameter") -> "Axis":
        """Return a y axis with `names` from the top `downwards`. The figure grows to hold all."""
        return cls.columns(names[::-1], counts)

    @property
    def name(self) -> str:
        """The quantity as plain text, for a column or a dimension."""
        return as_text(self.label) or self.counts

    def spaced(self, most: int) -> dict[float, str]:
        """Return ticks that leave room for `most` names, and always the last: it may be a total."""
        low, high = self.ends
        kept: dict[float, str] = {}
        last = math.inf
        for at, text in sorted((self.ticks or {}).items(), reverse=True):
            if not self.categories or last - at >= (high - low) / most:
                kept[last := at] = text
        return dict(reversed(kept.items()))

    def from_twin(self, values: Floats) -> Floats:
        """Return the places of values on the second scale."""
        assert self.twin is not None
        (start, end), (low, high) = self.twin.ends, self.ends
        return low + (values - start) * (high - low) / (end - start)

    def twin_ticks(self) -> dict[float, str]:
        """Return up to five round values of the second scale, by their places."""
        assert self.twin is not None
        low, high = self.twin.ends
        power = 10 ** math.floor(math.log10((high - low) / 5))
        step = next(k * power for k in (1, 2, 5, 10) if high - low < 5 * k * power)
        values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        texts = (f"{value:.3g}".replace("-", "−") for value in values)
        return dict(zip(self.from_twin(values).tolist(), texts, strict=True))

    def scaled(self, values: Floats) -> Floats:
        """Return `values` in the units in which the axis is even."""
        if not self.log:
            return values
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0))

    def unscaled(self, values: Floats) -> Floats:
        return 10 ** np.clip(values, -307, 307) if self.log else values

    def edges(self, centres: Floats) -> Floats:
        """Return the edges of cells around `centres`."""
        at = self.scaled(centres)
        if at.size < 2:
            return self.unscaled(np.concatenate([at - 0.5, at + 0.5]))
        padded = np.pad(at, 1, mode="reflect", reflect_type="odd")
        return self.unscaled((padded[:-1] + padded[1:]) / 2)

    def fitted(self, values: Floats, margin: float = MARGIN) -> "Axis":
        """Return the axis with both ends set, and apart."""
        at = self.scaled(values)
        at = at[np.isfinite(at)] if np.isfinite(at).any() else np.array([0.0, 1.0])
        given = self.scaled(np.array([self.low, self.high], float))
        fixed = np.isfinite(given)
        ends = np.where(fixed, given, [at.min(), at.max()])
        if ends[1] > ends[0]:
            # Stems and bars stand on the axis, with no gap under them.
            loose = ~fixed & (self.log | (ends != 0) | [False, True])
            ends += loose * [-margin, margin] * (ends[1] - ends[0])
        else:
            anchor = ends[1] if fixed[1] and not fixed[0] else ends[0]
            reach = 1.0 if self.log else abs(anchor) / 10 or 1.0
            ends = anchor + reach * np.array([-1 * (not fixed[0]), fixed[0] or not fixed[1]])
        low, high = self.unscaled(ends)
        return replace(self, low=float(low), high=float(high))

    @property
    def ends(self) -> tuple[float, float]:
        """The range of a fitted axis."""
        assert self.low is not None
        assert self.high is not None
        return self.low, self.high

    def drawable(self, values: Floats) -> Floats:
        """Bring infinities, and zeros on a log axis, to finite places far out of sight."""
        low, high = self.ends
        if self.log:
            return np.clip(values, max(low * 1e-6, 1e-307), min(high * 1e6, 1e307))
        reach = 100 * (high - low)
        return np.minimum(np.maximum(values, low - reach), high + reach)
