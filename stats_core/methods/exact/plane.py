"""The plane of outcomes (n, aux), cut into rows of equal n.

A profile statistic's score never falls along a row. So a tail holds one end of each row, from a
threshold onwards, and its probability is a single sum over rows.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from stats_core.models.base import Data
from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson
from stats_core.numerics.roots import first_reaching
from stats_core.statistics.profile import ProfileStatistic
from stats_core.types import Floats, Indices

_PAIR_WIDTH = 4e-5
"""In units of `aux_detail`. Interpolating across it leaves an error of about its square."""
_SKETCH = np.linspace(0, 1, 12)
"""Where the rows and columns of a small grid lie, as parts of their ranges."""
_REMEMBERED = 48

Which = Indices | slice
EVERY = slice(None)


@dataclass(frozen=True)
class Plane:
    """A batch of planes, each with its own tested mu, ensemble and rows."""

    model: OneChannel
    statistic: ProfileStatistic
    mu: Floats
    mean: Floats
    """Of n, in the ensemble."""
    b: Floats
    n: Floats
    """The rows, shaped (batch, rows)."""
    depth: Floats | float
    """Auxiliary values whose tail is below exp(-depth) are left out."""
    stride: int = 1
    """The counts that each row stands for."""

    def score(self, mu: Floats, n: Floats, aux: Floats) -> Floats:
        return self.statistic.score(self.model, Data(n[..., None], aux[..., None]), mu)

    @cached_property
    def log_rows(self) -> Floats:
        return np.asarray(poisson.log_pmf(self.n, self.mean[:, None]) + np.log(self.stride))

    @cached_property
    def window(self) -> tuple[Floats, Floats]:
        return self.model.aux_window(self.b, self.depth)

    def spread_nodes(self, count: int) -> Floats:
        """Auxiliary values across the window, shaped (batch, at most count)."""
        first, last = self.window
        if self.model.discrete:
            count = min(count, int((last - first).max()) + 2)
            last = np.maximum(last, first + count - 1)
        nodes = first[:, None] + (last - first)[:, None] * (np.arange(count) / (count - 1))
        return np.rint(nodes) if self.model.discrete else nodes

    def scores_at(self, nodes: Floats) -> Floats:
        """Shaped (batch, rows, nodes)."""
        return self.score(self.mu[:, None, None], self.n[:, :, None], nodes[:, None, :])

    def thresholds(
        self, boundary: Floats, which: Which = EVERY, guess: Floats | None = None
    ) -> Floats:
        """In each row, the first aux whose score reaches `boundary`: infinite if all or none do."""
        n, b = self.n[which], self.b[which]
        first, last = self.window
        parts = self.mu[which], boundary, first[which], last[which], self.model.aux_detail(b)
        mu, target, first, last, width = np.repeat(parts, n.shape[1], axis=1)
        counts = n.ravel()
        if guess is None:
            guess = self._sketch(boundary, which)

        def excess(aux: Floats, cells: Indices) -> Floats:
            return np.asarray(self.score(mu[cells], counts[cells], aux) - target[cells])

        gap = None if self.model.discrete else _PAIR_WIDTH * width
        found: Floats = first_reaching(excess, first, last, guess.ravel(), gap)
        return found.reshape(n.shape)

    @np.errstate(all="ignore")
    def _sketch(self, boundary: Floats, which: Which) -> Floats:
        """Rough thresholds, by straight lines between the scores of a small grid."""
        n, (first, last) = self.n[which], (end[which, None] for end in self.window)
        rows = n[:, :1] + (n[:, -1:] - n[:, :1]) * _SKETCH
        aux = first + (last - first) * _SKETCH
        excess = self.score(self.mu[which, None, None], rows[:, None, :], aux[:, :, None])
        excess = excess - boundary[:, None, None]
        parts = excess[:, :-1] / np.minimum(excess[:, :-1] - excess[:, 1:], -0.0)
        passed = np.fmin(np.fmax(parts, 0.0), 1.0).sum(axis=1) * _SKETCH[1]
        return np.asarray(first + (last - first) * (passed @ _blend(n.shape[1])))

    def log_terms(self, thresholds: Floats, side: int, which: Which = EVERY) -> Floats:
        """ln of each row's probability from its threshold up (side 1), or below it (side -1)."""
        tails = self.model.aux_log_tail(thresholds, self.b[which, None], upper=side > 0)
        return self.log_rows[which] + tails


@lru_cache(maxsize=16)
def _blend(rows: int) -> Floats:
    """The weights that interpolate from the sketch's rows to these many."""
    distance = _SKETCH[:, None] - np.arange(rows) / max(rows - 1, 1)
    return np.asarray(np.maximum(1 - np.abs(distance) / _SKETCH[1], 0.0))


class Boundaries:
    """The thresholds last found. A search asks for ever closer planes, so each starts the next."""

    def __init__(self) -> None:
        self._places = np.empty((0, 3))
        self._curves: list[tuple[Floats, Floats]] = []

    def thresholds(self, plane: Plane, boundary: Floats) -> Floats:
        if boundary.size > _REMEMBERED:
            return plane.thresholds(boundary)
        places = np.array([plane.mu * plane.model.s, plane.mean, boundary]).T
        found = plane.thresholds(boundary, guess=self._guess(plane, places))
        self._places = np.concatenate([places, self._places])[:_REMEMBERED]
        self._curves = [*zip(plane.n, found, strict=True), *self._curves][:_REMEMBERED]
        return found

    @np.errstate(invalid="ignore")
    def _guess(self, plane: Plane, places: Floats) -> Floats | None:
        if not self._curves:
            return None
        nearest = np.abs(places[:, None] - self._places).sum(axis=-1).argmin(axis=1)
        pairs = zip(plane.n, nearest.tolist(), strict=True)
        guess: Floats = np.array([np.interp(n, *self._curves[index]) for n, index in pairs])
        return guess - 0.5 * plane.model.discrete  # a root lies below its whole threshold
