"""The outcomes that are rejected at many signals, from a table of their limits.

An outcome rejects every signal above its limit. So where a curve has many signals, finding each
outcome's limit once is several times quicker than searching the rows again for each.
"""

from collections.abc import Sequence

import numpy as np

from stats_core.numerics import poisson
from stats_core.numerics.roots import Bracket, Indices, narrow, ranks
from stats_core.studies.coverage.exact.outcomes import OutcomeRows, Spans
from stats_core.studies.coverage.exact.verdicts import OutcomeTest
from stats_core.types import Floats

_FIRST_NODES = 7
_TOLERANCE = 4e-6
"""A cell is halved while interpolating across it could misplace this much probability."""
_RARE = 1e-7
"""An outcome less likely than this is not searched for a higher crossing."""
_GRID_POINTS = 200
_HALF_A_TOOTH, _TOOTH_SHARE = 0.4, 0.1
"""In a cell more events wide than the first, a floor's tooth may misplace the second's share."""


class LimitTable:
    """Limits at nodes of the auxiliary value, for the consecutive `row`s of some values of n."""

    def __init__(self, tests: Sequence[OutcomeTest], rows: OutcomeRows, row: Indices) -> None:
        self.tests, self.rows, self.row, self.model = tests, rows, row, rows.model
        self.signals = np.unique(rows.signal)
        self.grid = self.signals
        if not self.model.discrete:  # limits are interpolated, which needs short steps
            self.grid = np.union1d(
                self.signals, np.linspace(self.signals[0], self.signals[-1], _GRID_POINTS)
            )
        counts, starts = np.unique(rows.n[row], return_index=True)
        low = np.minimum.reduceat(rows.low[row], starts)
        high = np.maximum.reduceat(rows.high[row], starts)
        if self.model.discrete:
            lengths = (high - low + 1).astype(np.intp)
            self.n = np.repeat(counts, lengths)
            self.aux = np.repeat(low, lengths) + ranks(lengths)
        else:
            self.n = np.repeat(counts, _FIRST_NODES)
            self.aux = np.linspace(low, high, _FIRST_NODES, axis=-1).ravel()
        self.limits = self._limits(self.n, self.aux)
        if not self.model.discrete:
            self._refine()

    def _limits(self, n: Floats, aux: Floats) -> Floats:
        """Shaped (tests, outcomes). On a lattice they only lie between the right two signals."""
        limits = np.empty((len(self.tests), n.size))
        passing = np.full_like(n, -1)
        for index, test in enumerate(self.tests):
            limits[index] = self._limit(test, n, aux, passing)
            passing = np.searchsorted(self.grid, limits[index], side="right") - 1.0
            passing -= not self.model.discrete
        return limits

    def _limit(self, test: OutcomeTest, n: Floats, aux: Floats, passing: Floats) -> Floats:
        """The limit where it lies above the grid point numbered `passing`, and else -1."""
        grid = self.grid

        def search(by: OutcomeTest, guess: tuple[Floats, Floats] | None = None) -> Bracket:
            def shortfall(index: Floats, which: Indices) -> Floats:
                margin = by.margin(n[which], aux[which], grid[index.astype(np.intp)])
                return -by.in_sigmas(margin) - np.where(margin == 0, 1e-300, 0.0)

            start = Bracket.between(np.maximum(passing, -1), np.full_like(n, grid.size))
            return narrow(shortfall, start, guess=guess)

        pilot = search(test.asymptotic).high
        step = np.gradient(grid)[np.minimum(pilot, grid.size - 1).astype(np.intp)]
        found = search(test, (pilot, step / test.errors(n, aux)))
        low, high = found.low.astype(np.intp), found.high.astype(np.intp)
        limit = np.where(high == grid.size, 2 * grid[-1] + 1, -1.0)
        inside = (found.at_low > -np.inf) & (high < grid.size)
        limit[inside] = Bracket(
            grid[low[inside]], grid[high[inside]], found.at_low[inside], found.at_high[inside]
        ).interpolate()
        if test.toothed:
            at = grid[np.minimum(high, grid.size - 1)]
            near = np.flatnonzero((high < grid.size) & (self._chance(n, aux, aux, at) > _RARE))
            margin = test.from_sigmas(-found.at_high[near])
            limit[near] = np.maximum(limit[near], test.tooth(n[near], aux[near], at[near], margin))
        return limit

    def _chance(self, n: Floats, low: Floats, high: Floats, signal: Floats) -> Floats:
        """About the most probability that these outcomes have when the signal is true."""
        mean = signal + np.clip(n - signal, self.rows.least_b, self.rows.most_b)
        return np.exp(poisson.log_pmf(n, mean)) * self.rows.aux_chance(low, high)

    def _refine(self) -> None:
        left = np.flatnonzero(np.diff(self.n) == 0)
        while left.size:
            n, low, high = self.n[left], self.aux[left], self.aux[left + 1]
            middle = self._limits(n, 0.5 * (low + high))
            both = np.stack([self.limits[:, left], middle, self.limits[:, left + 1]])
            three = both.max(axis=1)
            least, most = three.min(axis=0), three.max(axis=0)
            first, after = np.searchsorted(self.signals, [least, most], side="right")
            bend = np.abs(three[1] - 0.5 * (three[0] + three[2]))
            misplaced = np.where(after > first, bend / (most - least + 1e-4), 0.0)
            if len(self.tests) > 1:
                # The floor is a saw with a tooth for each event, which three points may straddle.
                events = self.model.measured_background(high) - self.model.measured_background(low)
                is_floor = (both[:, 1] > both[:, 0]).any(axis=0)
                misplaced[is_floor & (events > _HALF_A_TOOTH)] = _TOOTH_SHARE
            likeliest = np.clip(n - self.model.measured_background(low), least, most)
            chance = self._chance(n, low, high, np.clip(likeliest, *self.signals[[0, -1]]))
            self.n = np.insert(self.n, left + 1, n)
            self.aux = np.insert(self.aux, left + 1, 0.5 * (low + high))
            self.limits = np.insert(self.limits, left + 1, middle, axis=1)
            moved = (left + np.arange(left.size))[misplaced * chance > _TOLERANCE]
            left = np.stack([moved, moved + 1], axis=-1).ravel()

    def rejected(self) -> Spans:
        # A node that rejects nothing at each end of a row opens and closes every span.
        starts = np.flatnonzero(np.diff(self.n, prepend=-1))
        at = np.concatenate([np.append(starts[1:], self.n.size), starts])
        n = np.insert(self.n, at, np.tile(self.n[starts], 2))
        aux = np.insert(self.aux, at, np.repeat([np.inf, -np.inf], starts.size))
        limit = np.insert(self.limits.max(axis=0), at, np.inf)

        rejects_from = np.searchsorted(self.signals, limit, side="right")
        crossed = np.abs(np.diff(rejects_from))
        left = np.repeat(np.arange(crossed.size), crossed)
        signal = self.signals[
            np.minimum(rejects_from[left], rejects_from[left + 1]) + ranks(crossed)
        ]
        opens = limit[left] > limit[left + 1]
        edge = np.where(opens, aux[left + 1], aux[left])
        inner = np.isfinite(aux[left]) & np.isfinite(aux[left + 1])
        edge[~inner] = np.where(opens[~inner], -np.inf, np.inf)
        if not self.model.discrete:
            cell, level = left[inner], signal[inner]
            edge[inner] = Bracket(
                aux[cell], aux[cell + 1], limit[cell] - level, limit[cell + 1] - level
            ).interpolate()

        # Complex numbers sort as pairs. Within a row, edges open and close spans in turn.
        keys, wanted = (
            self.rows.n[self.row] + 1j * self.rows.signal[self.row],
            n[left] + 1j * signal,
        )
        row = np.minimum(np.searchsorted(keys, wanted), keys.size - 1)
        kept = np.flatnonzero(keys[row] == wanted)
        order = kept[np.argsort(row[kept], kind="stable")]
        return Spans(self.row[row[order[::2]]], edge[order[::2]], edge[order[1::2]])
