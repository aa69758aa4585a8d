"""The plane of outcomes (n, aux), cut into rows of equal n.

A profile statistic's score never falls along a row. So a tail holds one end of each row, from a
threshold onwards, and its probability is a single sum over rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stats_core.models.base import Data
from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson
from stats_core.numerics.roots import Bracket, Indices, narrow
from stats_core.statistics.profile import ProfileStatistic
from stats_core.types import Floats

_TABLE_CELLS = 2500
"""About as many scores as cost one call's overhead."""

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
    least_nodes: int = 3
    """In each row's table of scores. More pay off if thresholds are sought many times."""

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

    @cached_property
    def nodes(self) -> Floats:
        return self.spread_nodes(max(_TABLE_CELLS // self.n.size, self.least_nodes))

    @cached_property
    def table(self) -> Floats:
        return self.scores_at(self.nodes)

    def thresholds(self, boundary: Floats, which: Which = EVERY) -> Floats:
        """In each row, the first aux whose score reaches `boundary`: infinite if all or none do."""
        table, nodes = self.table[which], self.nodes[which]
        reached = table >= boundary[:, None, None]
        below = np.where(reached[..., -1], reached.argmax(axis=-1), nodes.shape[1])
        result = np.where(below == 0, -np.inf, np.inf)
        plane, row = np.nonzero((below > 0) & (below < nodes.shape[1]))
        mu, n, target = self.mu[which][plane], self.n[which][plane, row], boundary[plane]
        cell = below[plane, row]
        bracket = Bracket(
            nodes[plane, cell - 1],
            nodes[plane, cell],
            table[plane, row, cell - 1] - target,
            table[plane, row, cell] - target,
        )

        def excess(aux: Floats, cells: Indices) -> Floats:
            return self.score(mu[cells], n[cells], aux) - target[cells]

        if self.model.discrete:
            result[plane, row] = narrow(excess, bracket).high
        else:
            # Interpolating across the last bracket leaves an error of about its width squared.
            width = 2e-4 * self.model.aux_width(self.b[which])[plane]
            result[plane, row] = narrow(excess, bracket, width).interpolate()
        return result

    def log_terms(self, thresholds: Floats, side: int, which: Which = EVERY) -> Floats:
        """ln of each row's probability from its threshold up (side 1), or below it (side -1)."""
        tails = self.model.aux_log_tail(thresholds, self.b[which, None], upper=side > 0)
        return self.log_rows[which] + tails
