"""Outcomes that reach a signal's tail by other ways than the data did.

Toys usually get there as the data do, so one source serves. But where the signal's ensemble has a
background at its bound, a plain shortfall of events gets there too, and may hold most of the tail.
Toys that lack a source for it give p-values and errors that are both too small.
"""

from functools import cached_property

import numpy as np

from stats_core.methods.toys.importance import moved
from stats_core.models.base import Data, Fit, Model
from stats_core.statistics.profile import ProfileStatistic
from stats_core.types import Bools, Floats

APART = 2
"""Toys about one point do not serve another that is further away than this, in sigmas squared."""

_PULLS = np.array([0, 1 / 3, 2 / 3])
"""The shares of the data's pulls from which ways are sought."""
_LIKELY, _RARER = 0.5, 8
"""A way is likely if its statistic reaches this share of the data's. In a far tail it still counts
unless it falls this far short."""
_STEPS = 4


class OtherWays:
    """Each is about as far from the `signal`'s ensemble as the `outcome` is."""

    def __init__(
        self, model: Model, statistic: ProfileStatistic, signal: Fit, outcome: Data
    ) -> None:
        self.model, self.statistic, self.signal = model, statistic, signal
        self.best = statistic.reference(model, outcome)
        self.q = statistic.given(model, outcome, signal.mu, self.best).item()

    def rare(self) -> list[Fit]:
        """Those that pull the nuisance parameters less than the outcome does."""
        if not self._is_apart.any():
            return []
        ways, reached = self._starts, self.statistic(self.model, self._expected, self.signal.mu)
        rows = np.flatnonzero(self._is_apart & (reached > self.q - _RARER))
        return [Fit(ways.mu[[i]], ways.nuisance[[i]]) for i in rows]

    def likely(self) -> list[Data]:
        """Those that stay apart when moved to where the tail's edge is densest."""
        if not self._is_apart.any():
            return []
        _, edges = self._denser(self._expected)
        if not self._stay_apart(edges).any():
            return []
        _, edges = self._denser(edges)
        rows = np.flatnonzero(self._stay_apart(edges) & (self._denser(edges)[0] > _LIKELY * self.q))
        return [Data(edges.n[[i]], edges.aux[[i]]) for i in rows]

    @cached_property
    def _starts(self) -> Fit:
        model, signal, best = self.model, self.signal, self.best
        nuisance = signal.nuisance + _PULLS[:, None] * (best.nuisance - signal.nuisance)
        ways = Fit(np.full(_PULLS.size, max(best.mu.item(), 0.0)), nuisance)
        for _ in range(_STEPS):
            squared = model.deviance(model.asimov(ways.mu, nuisance), signal, ways).clip(1e-6)
            mu = signal.mu + (ways.mu - signal.mu) * np.sqrt(self.q / squared)
            ways = Fit(mu.clip(0), nuisance)
        return ways

    @cached_property
    def _expected(self) -> Data:
        return self.model.asimov(self._starts.mu, self._starts.nuisance)

    @cached_property
    def _is_apart(self) -> Bools:
        if not APART < self.q < np.inf:
            return np.zeros(_PULLS.size, dtype=bool)
        return self.model.deviance(self._expected, self.best, self._starts) > APART

    def _stay_apart(self, edges: Data) -> Bools:
        """The edges lie at a squared distance q from the ensemble, which gives that from `best`."""
        return self.model.deviance(edges, self.best, self.signal) + self.q > APART

    def _denser(self, data: Data) -> tuple[Floats, Data]:
        """The statistic of each outcome, and the likeliest one on the tangent to the tail's edge.

        This is a step of Hasofer and Lind's search for a design point.
        """
        model, signal = self.model, self.signal
        best, held = self.statistic.reference(model, data), model.fit(data, signal.mu)
        usual, old, new = (model.asimov(each.mu, each.nuisance) for each in (signal, held, best))
        times = np.sqrt(self.q / model.deviance(new, held, best).clip(1e-6))
        return model.deviance(data, held, best), moved(model, usual, old, new, times[:, None])
