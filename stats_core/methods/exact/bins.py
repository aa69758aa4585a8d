"""Exact distributions as probabilities to draw: whole outcomes where they are few, else bins."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stats_core.methods.base import Question
from stats_core.methods.exact.plane import Plane
from stats_core.models.single.priors import BackgroundPrior
from stats_core.numerics import poisson, ties
from stats_core.types import Floats

BINS = 50
MAX_OUTCOMES = 250
LEFT_OUT = 1e-4
"""The probability that may lie beyond each end of the range."""

DEPTH, _COUNT_DEPTH = 13.0, 8
"""Outcomes rarer than exp(-depth) are not drawn: in the plane, and beyond the prior's range."""

_MAX_ROWS, _MAX_COLUMNS = 160, 600
"""The largest lattice of which every outcome is scored."""
_NODES = 40
"""Otherwise, the auxiliary values in each row between which scores are interpolated."""
_TABULATED_COUNTS = 1500
"""Up to here one convolution is quicker than a tail for each count."""
_END_MARGIN = 1e-6
_NEGLIGIBLE = 1e-3 * LEFT_OUT


class Survival(NamedTuple):
    """P(q >= each point) under background only and under mu, shaped (2, points).

    Bins' points are their edges. Outcomes' points are their values, and then infinity.
    """

    points: Floats
    tails: Floats
    outcomes: bool


def even_edges(low: float, high: float) -> Floats:
    """Edges whose last bin holds `high` itself, where n = 0 often puts a point mass."""
    margin = _END_MARGIN * (high - low) if high > low else 0.5
    return np.linspace(low, high + margin, BINS + 1)


def of_counts(
    question: Question, prior: BackgroundPrior, signal: float, value: Callable[[Floats], Floats]
) -> Survival:
    """Where only n varies. `value` gives the statistic of each count.

    P(n | signal) is the convolution of Poisson(signal) with the background's own distribution.
    """
    b, log_weights = prior.shared_nodes(0)
    ends = np.interp([LEFT_OUT, 1 - LEFT_OUT], np.cumsum(np.exp(log_weights)), b)
    firsts, lasts = poisson.window(ends + np.array([0, signal]), _COUNT_DEPTH)
    first, last = float(firsts[0]), float(lasts[1])
    tabulated = last <= _TABULATED_COUNTS
    if tabulated:
        n = np.arange(last + 1)
        background = prior.counts(last)[: n.size]
        both = np.convolve(background, np.exp(poisson.log_pmf(n, np.array(signal))))[: n.size]
        below = np.cumsum([np.append(0, background), np.append(0, both)], axis=1)
        first = max(int(np.searchsorted(below[0], LEFT_OUT)) - 1, 0)
        last = min(int(np.searchsorted(below[1], 1 - LEFT_OUT)) - 1, last)
    stride = 1 if last - first < MAX_OUTCOMES else np.ceil((last - first) / BINS)
    # One edge parts the point mass of a one-sided statistic from the other outcomes.
    rising = question.statistic.tests_background
    zero = np.floor(prior.mean) + 1 if rising else np.ceil(signal + prior.mean)
    n = np.arange(first - (first - zero) % stride, last + stride + 1, stride)
    if tabulated:
        below = below[:, np.clip(n, 0, below.shape[1] - 1).astype(np.intp)]
    else:
        signals = np.repeat([0, signal], n.size)
        below = np.exp(prior.log_tail(np.tile(n - 1, 2), signals, upper=False)).reshape(2, -1)
    q = value(n[:-1] if stride == 1 else np.maximum(n - 0.5, 0))
    if stride > 1 and not question.ordered_by_count:
        q[n == zero] = 0.0
    if rising:
        tails = 1 - below
    else:
        q, tails = q[::-1], below[:, ::-1]
    return Survival(np.append(q, np.inf) if stride == 1 else q, tails, outcomes=stride == 1)


def of_planes(planes: Sequence[Plane]) -> Survival:
    """Where the auxiliary value varies too, given the plane of each hypothesis."""
    statistic, grids = planes[0].statistic, [_Grid(plane) for plane in planes]
    low, high = np.transpose([grid.range() for grid in grids])
    edges = even_edges(low.min() if statistic.signed else 0.0, high.max())
    # The point mass at zero is no part of the first bin.
    cuts = statistic.reach(ties.lowest_tie(edges) if statistic.signed else ties.highest_tie(edges))
    return Survival(edges, np.array([grid.tails(cuts) for grid in grids]), outcomes=False)


class _Grid:
    """One ensemble's scores on a grid: every outcome, if the lattice is small enough."""

    def __init__(self, plane: Plane) -> None:
        stride = -(-plane.n.size // _MAX_ROWS)
        self.plane = plane = replace(plane, n=plane.n[:, ::stride], stride=stride)
        self.rows = np.exp(plane.log_rows[0])
        first, last = plane.window
        self.complete = plane.model.discrete and stride == 1 and (last - first)[0] < _MAX_COLUMNS
        nodes = plane.spread_nodes(_MAX_COLUMNS + 1 if self.complete else _NODES)
        self.nodes, self.scores = nodes[0], plane.scores_at(nodes)[0]
        columns = -np.diff(self._aux_tail(self.nodes, 1), append=0)
        self.weights = (self.rows[:, None] * columns).ravel()
        self.side = plane.statistic.sides[0]

    def _aux_tail(self, aux: Floats, side: int) -> Floats:
        return np.exp(self.plane.model.aux_log_tail(aux, self.plane.b, upper=side > 0))

    def range(self) -> tuple[float, float]:
        q = self.plane.statistic.value(self.scores.ravel())
        matters = self.weights > _NEGLIGIBLE / np.sqrt(q.size)
        order = np.flatnonzero(matters)[q[matters].argsort()]
        below = self.weights[order].cumsum()
        low, high = q[order[below.searchsorted(below[-1] * np.array([LEFT_OUT, 1 - LEFT_OUT]))]]
        return float(ties.lowest_tie(low)), float(high)

    def tails(self, cuts: Floats) -> Floats:
        """P(side * score >= each cut), for rising cuts."""
        if self.complete:
            passed = np.searchsorted(cuts, self.side * self.scores.ravel(), side="right")
            masses = np.bincount(passed, self.weights, cuts.size + 1)
            return np.cumsum(masses[::-1], dtype=np.float64)[-2::-1]
        boundaries = self.side * cuts
        aux = np.array([np.interp(boundaries, row, self.nodes) for row in self.scores])
        aux = np.ceil(aux) if self.plane.model.discrete else aux
        return np.asarray(self.rows @ self._aux_tail(aux, self.side))
