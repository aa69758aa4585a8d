"""The outcomes that are rejected at many signals, from a table of their limits.

An outcome rejects every signal above its limit. So where a curve has many signals, finding each
outcome's limit once is several times quicker than searching the rows again for each.
"""

from collections.abc import Sequence

import numpy as np

from stats_core.numerics.roots import Bracket, ranks
from stats_core.studies.coverage.exact.outcome_limits import limits_on_grid, smooth_limits
from stats_core.studies.coverage.exact.outcomes import OutcomeRows, Spans
from stats_core.studies.coverage.exact.verdicts import OutcomeTest
from stats_core.types import Floats, Indices

_FIRST_NODES = 7
_TOLERANCE = 4e-6
"""A cell is halved while interpolating across it could misplace this much probability."""
_GRID_POINTS = 200
_HALF_A_TOOTH, _TOOTH_SHARE = 0.4, 0.1
"""In a cell more events wide than the first, a floor's tooth may misplace the second's share."""
_KINK_SHARE = 0.02
"""A cubic may meet a kink's middle by chance, so this share of any bend stays in doubt."""
_PIECES = 32
"""The straight lines that stand for one cubic."""


class LimitTable:
    """Limits at nodes of the auxiliary value, for the consecutive `row`s of some values of n."""

    def __init__(self, tests: Sequence[OutcomeTest], rows: OutcomeRows, row: Indices) -> None:
        self.tests, self.rows, self.row, self.model = tests, rows, row, rows.model
        self.signals = np.unique(rows.signal)
        self.grid = self.signals
        self.smooth = not self.model.discrete and len(tests) == 1
        """Whether limits lie on cubics between the nodes. The floor of PCL is a saw."""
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
        if self.smooth:
            self._follow_cubics()

    def _limits(self, n: Floats, aux: Floats, guess: Floats | None = None) -> Floats:
        """Shaped (tests, outcomes). On a lattice they only lie between the right two signals."""
        if self.smooth:
            return smooth_limits(self.tests[0], n, aux, guess)[None]
        limits = np.empty((len(self.tests), n.size))
        passing = np.full_like(n, -1)
        for index, test in enumerate(self.tests):
            limits[index] = limits_on_grid(test, self.rows, n, aux, self.grid, passing)
            passing = np.searchsorted(self.grid, limits[index], side="right") - 1.0
            passing -= not self.model.discrete
        return limits

    def _between(self, left: Indices, aux: Floats) -> Floats:
        """The limit within the cell that starts at each node, kept between those of its ends."""
        limits = self.limits.max(axis=0)
        if not self.smooth:
            return np.asarray(0.5 * (limits[left] + limits[left + 1]))
        first, after = (
            np.searchsorted(self.n, self.n[left], side=each) for each in ("left", "right")
        )
        nodes = np.clip(left - 1, first, after - 4) + np.arange(4)[:, None]
        x, y = self.aux[nodes], limits[nodes]
        for order in range(1, 4):  # Neville's scheme
            y = ((aux - x[:-order]) * y[1:] - (aux - x[order:]) * y[:-1]) / (x[order:] - x[:-order])
        ends = limits[[left, left + 1]]
        return np.asarray(y[0].clip(ends.min(axis=0), ends.max(axis=0)))

    def _refine(self) -> None:
        left = np.flatnonzero(np.diff(self.n) == 0)
        while left.size:
            n, low, high = self.n[left], self.aux[left], self.aux[left + 1]
            foreseen = self._between(left, 0.5 * (low + high))
            middle = self._limits(n, 0.5 * (low + high), foreseen)
            both = np.stack([self.limits[:, left], middle, self.limits[:, left + 1]])
            three = both.max(axis=1)
            least, most = three.min(axis=0), three.max(axis=0)
            curved = np.abs(three[1] - 0.5 * (three[0] + three[2]))
            bend = np.maximum(np.abs(three[1] - foreseen), _KINK_SHARE * curved)
            bend = np.where(least == 0, most, bend)  # the interval becomes empty somewhere in it
            first, after = np.searchsorted(self.signals, [least - bend, most + bend], side="right")
            misplaced = np.where(after > first, np.minimum(bend / (most - least + 1e-4), 1), 0.0)
            if len(self.tests) > 1:
                # The floor is a saw with a tooth for each event, which three points may straddle.
                events = self.model.measured_background(high) - self.model.measured_background(low)
                is_floor = (both[:, 1] > both[:, 0]).any(axis=0)
                misplaced[is_floor & (events > _HALF_A_TOOTH)] = _TOOTH_SHARE
            likeliest = np.clip(n - self.model.measured_background(low), least, most)
            chance = self.rows.chance(n, low, high, np.clip(likeliest, *self.signals[[0, -1]]))
            self._insert(left, 0.5 * (low + high), middle)
            moved = (left + np.arange(left.size))[misplaced * chance > _TOLERANCE]
            left = np.stack([moved, moved + 1], axis=-1).ravel()

    def _follow_cubics(self) -> None:
        """Add nodes on the cubics, so that straight lines between nodes will do."""
        above = np.searchsorted(self.signals, self.limits[0], side="right")
        cells = np.flatnonzero((np.diff(self.n) == 0) & (np.diff(above) != 0))
        left, parts = cells.repeat(_PIECES - 1), np.tile(np.arange(1, _PIECES), cells.size)
        aux = self.aux[left] + (self.aux[left + 1] - self.aux[left]) * parts / _PIECES
        self._insert(left, aux, self._between(left, aux)[None])

    def _insert(self, left: Indices, aux: Floats, limits: Floats) -> None:
        self.n = np.insert(self.n, left + 1, self.n[left])
        self.aux = np.insert(self.aux, left + 1, aux)
        self.limits = np.insert(self.limits, left + 1, limits, axis=1)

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
