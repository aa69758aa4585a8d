"""The events of each process, with the errors that those of the parameters give them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stats_core.models.description import Description
from stats_core.models.general.estimates import Spread
from stats_core.models.general.yields.kernel import Kernel, exact_yields
from stats_core.models.general.yields.tabulate import layout_of, tabulate
from stats_core.numerics.sparse import Matrix
from stats_core.types import Floats

_STEP = 1e-4
"""Of the central differences, in standard deviations."""
_CANCELLED = 1e-3
"""A sum is determined if its terms cancel to this share, along a direction that is not."""
_CHUNK_ELEMENTS = 1_000_000


class Events(NamedTuple):
    """Expected numbers of events, and their errors."""

    value: Floats
    error: Floats


class Propagation:
    """A cell is one process in one bin. `terms` says which each is."""

    def __init__(self, description: Description, spread: Spread) -> None:
        self.terms = tabulate(layout_of(description), description.parameters, merge=False)
        self._kernel, self._spread = Kernel(self.terms, rounded=False), spread
        parameters = description.parameters
        self._floating = np.array([*(not each.fixed for each in parameters), True])
        self._x = np.array([*(each.nominal for each in parameters), 0.0])
        self._x[self._floating] = spread.values
        low, high = np.array([*((p.low, p.high) for p in parameters), (-np.inf, np.inf)]).T
        low[:-1] = np.where(self.terms.linear, low[:-1].clip(0), low[:-1])
        self._bounds = low[:, None], high[:, None]

    def cells(self, mu: float | None = None) -> Floats:
        """The events in each cell, at the given mu or else at that of the spread."""
        x = self._x if mu is None else np.append(self._x[:-1], mu)
        return exact_yields(self._kernel, x[:, None])[:, 0]

    def sums(self, groups: Matrix) -> Events:
        """The sums of the cells in each row of `groups`, with errors by linear propagation."""
        covariance, flat = self._spread.covariance, self._spread.flat
        cells = self.cells()
        variance = np.zeros_like(values := groups @ cells)
        for slopes in self._slopes(_root(covariance)):
            variance += ((groups @ slopes) ** 2).sum(axis=1)
        typical = np.maximum(np.abs(self._spread.values), 1)[:, None]
        for slopes in self._slopes(flat / np.abs(flat / typical).max(axis=0)):
            noise = _CANCELLED * (groups @ (np.abs(slopes) + _STEP * np.abs(cells)[:, None]))
            variance[(np.abs(groups @ slopes) > noise).any(axis=1)] = np.inf
        return Events(values, np.sqrt(variance))

    def _slopes(self, directions: Floats) -> Iterator[Floats]:
        """The change in each cell along each of these columns, a few at a time."""
        size = max(_CHUNK_ELEMENTS // (self._kernel.cells + self._kernel.columns), 1)
        for first in range(0, directions.shape[1], size):
            chosen = directions[:, first : first + size]
            step = np.zeros((len(self._x), chosen.shape[1]))
            step[self._floating] = _STEP * chosen
            # From a bound, the difference is taken just inside it.
            low, high = self._bounds
            x = self._x[:, None].clip(low + np.abs(step), high - np.abs(step))
            above, below = (exact_yields(self._kernel, x + side * step) for side in (1, -1))
            yield (above - below) / (2 * _STEP)


def _root(covariance: Floats) -> Floats:
    """Independent moves of one standard deviation each, which add up to the covariance."""
    errors = np.sqrt(np.diag(covariance))
    if np.count_nonzero(covariance) == np.count_nonzero(errors):
        return np.diag(errors)[:, errors > 0]
    scale = np.where(errors > 0, errors, 1.0)
    sizes, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return np.asarray(errors[:, None] * vectors * np.sqrt(sizes.clip(0)))
