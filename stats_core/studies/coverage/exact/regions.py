"""The outcomes that a test rejects, as spans of the auxiliary value in rows of equal n.

The true background plays no part here, so one search serves a whole curve.
"""

import numpy as np

from stats_core.numerics.roots import Bracket, narrow
from stats_core.studies.coverage.exact.outcomes import OutcomeRows, Spans
from stats_core.studies.coverage.exact.verdicts import OutcomeTest
from stats_core.types import Bools, Floats, Indices

_PRECISION = 1e-3
"""Of a continuous edge, in widths of the auxiliary value. Interpolation then squares it."""
_PILOT_NODES = 24
_OWN_LAW_NODES = np.geomspace(0.01, 1, 9)
_BESIDE_EDGE = np.array([[-0.05], [0.05]])
"""In sigmas. Most exact edges lie this close to the asymptotic one."""
_NEAR_ZERO = 0.1
"""In sigmas. A smooth margin that stays further from zero hides no pair of edges."""
_SLIGHT, _SLIGHTER = 1e-4, 1e-6
"""A gap that holds less probability than this is not searched for a pair of edges. The second is
for searches that cost little: on a lattice, or with a frozen background."""


def rejected(test: OutcomeTest, rows: OutcomeRows, spans: Spans) -> Spans:
    """The parts of `spans` that `test` rejects."""
    if not spans.row.size:
        return spans
    search = _EdgeSearch(test, rows, spans)
    if not test.is_monotone:
        search.look_for_islands()
    search.close_in()
    while test.model.discrete and search.check_neighbours():
        search.close_in()
    return search.result()


class _EdgeSearch:
    """Margins at points along each span, sorted. An edge lies wherever their sign changes."""

    def __init__(self, test: OutcomeTest, rows: OutcomeRows, spans: Spans) -> None:
        self.test, self.model, self.rows, self.spans = test, test.model, rows, spans
        self.n, self.signal = rows.n[spans.row], rows.signal[spans.row]
        self.weight = rows.weight[spans.row]
        self.span: Indices = np.empty(0, dtype=np.intp)
        self.aux, self.margin = np.empty((2, 0))
        self.checked: Bools = np.empty(0, dtype=bool)
        each = np.arange(spans.row.size)
        near, aux = (each[:0], self.aux) if test.is_monotone else self._near_edges()
        self._visit(
            np.concatenate([each, each, near]), np.concatenate([spans.low, spans.high, aux])
        )
        if test.sums_plane and spans.low.min() < self.model.own_law_below:
            # There the verdict may turn back, which the asymptotic test does not foresee.
            nodes = self.model.own_law_below * _OWN_LAW_NODES
            span, node = np.nonzero((spans.low[:, None] < nodes) & (nodes < spans.high[:, None]))
            self._visit(span, nodes[node])

    def _near_edges(self) -> tuple[Indices, Floats]:
        """Two points about each edge of the asymptotic test, which is cheap and never far off."""
        low, high, pilot = self.spans.low, self.spans.high, self.test.asymptotic
        nodes = np.linspace(low, high, _PILOT_NODES, axis=-1)
        span = np.repeat(np.arange(low.size), _PILOT_NODES)
        margins = pilot.margin(self.n[span], nodes.ravel(), self.signal[span])
        z = self.test.in_sigmas(margins).reshape(nodes.shape)
        span, cell = np.nonzero(np.diff(z < 0))
        slope = np.diff(z)[span, cell] / np.diff(nodes)[span, cell]
        aux = nodes[span, cell] + (_BESIDE_EDGE - z[span, cell]) / slope
        if self.model.discrete:  # round outwards, so that the two points differ
            aux = np.rint(aux + 0.3 * np.sign(aux - aux[::-1]))
        return np.tile(span, 2), np.clip(aux, low[span], high[span]).ravel()

    def _evaluate(self, span: Indices, aux: Floats) -> Floats:
        return self.test.margin(self.n[span], aux, self.signal[span])

    def _visit(self, span: Indices, aux: Floats) -> bool:
        """Evaluate those points that are new, and say whether there were any."""
        points = np.setdiff1d(span + 1j * aux, self.span + 1j * self.aux)
        if points.size:
            span, aux = points.real.astype(np.intp), points.imag.copy()
            self._record(span, aux, self._evaluate(span, aux))
        return bool(points.size)

    def _record(self, span: Indices, aux: Floats, margin: Floats) -> None:
        span, aux = np.append(self.span, span), np.append(self.aux, aux)
        order = np.unique(span + 1j * aux, return_index=True)[1]
        self.span, self.aux = span[order], aux[order]
        self.checked = np.append(self.checked, margin >= 0)[order]
        self.margin = np.append(self.margin, margin)[order]

    def _edges(self) -> Indices:
        """The points whose next neighbour has the other verdict."""
        return np.flatnonzero(np.diff(self.margin < 0) & (np.diff(self.span) == 0))

    def look_for_islands(self) -> None:
        """Halve each gap in which the margin is small enough to change sign twice."""
        while True:
            left = np.flatnonzero(np.diff(self.span) == 0)
            span, low, high = self.span[left], self.aux[left], self.aux[left + 1]
            b = self.model.measured_background(low)
            events = self.model.measured_background(high) - b
            z = self.test.in_sigmas(self.margin)
            nearest = np.minimum(np.abs(z[left]), np.abs(z[left + 1]))
            is_edge = (z[left] < 0) != (z[left + 1] < 0)
            if self.test.is_floor and self.test.procedure != "asymptotic":
                # The floor is a saw: it jumps whenever the expected count gains one event,
                # by at most 1 / sqrt(b / 2) sigmas. A gap with an edge may hide more of them
                # until it is a quarter of a tooth wide.
                tooth = np.minimum(events + 0.3 * self.test.toothed, 1) / np.sqrt(b / 2 + 0.5)
                doubtful = (nearest < tooth) & (events > np.where(is_edge, 0.25, 1e-3))
            else:
                doubtful = (
                    (nearest < _NEAR_ZERO) & ~is_edge & (events > np.sqrt(self.n[span] + b + 1))
                )
            chance = self.weight[span] * self.rows.aux_chance(low, high)
            doubtful &= chance > (_SLIGHTER if self.model.discrete or self.test.frozen else _SLIGHT)
            middle = 0.5 * (low + high)[doubtful]
            if not self._visit(span[doubtful], np.floor(middle) if self.model.discrete else middle):
                return

    def close_in(self) -> None:
        """Bring the points on either side of each edge together."""
        left = self._edges()
        span, z = self.span[left], self.test.in_sigmas(self.margin)
        # Walking from the rejected end, the margin rises through zero as `narrow` expects.
        rising = z[left] < 0
        sign, start, end = np.where(rising, 1.0, -1.0), left + ~rising, left + rising
        seen = {"low": self.margin[start], "high": self.margin[end]}

        def excess(x: Floats, which: Indices) -> Floats:
            margin = self._evaluate(span[which], sign[which] * x)
            seen["low"][which[margin < 0]] = margin[margin < 0]
            seen["high"][which[margin >= 0]] = margin[margin >= 0]
            return self.test.in_sigmas(margin)

        bracket = Bracket(sign * self.aux[start], sign * self.aux[end], z[start], z[end])
        width = None if self.model.discrete else _PRECISION * self.rows.aux_width(self.aux[left])
        found = narrow(excess, bracket, width)
        aux = np.concatenate([sign * found.low, sign * found.high]) + 0.0
        self._record(np.tile(span, 2), aux, np.concatenate([seen["low"], seen["high"]]))

    def check_neighbours(self) -> bool:
        """On a lattice an edge may be ragged. Look one count further, and say if anything moved."""
        if not self.test.sums_plane:
            return False
        before = self._boundaries()
        left = self._edges()
        span = np.tile(self.span[left], 2)
        aux = np.concatenate([self.aux[left] - 1, self.aux[left + 1] + 1])
        self._visit(span, np.clip(aux, self.spans.low[span], self.spans.high[span]))
        new = np.flatnonzero(~self.checked)
        span = self.span[new]
        above = self.test.tooth(self.n[span], self.aux[new], self.signal[span], self.margin[new])
        self.margin[new[above > 0]] = 0.0
        self.checked[:] = True
        return not np.array_equal(before, self._boundaries())

    def _boundaries(self) -> Floats:
        left = self._edges()
        return np.stack([self.span[left], self.aux[left], self.aux[left + 1]])

    def result(self) -> Spans:
        low, high = self.aux.copy(), self.aux.copy()
        if not self.model.discrete:
            left, z = self._edges(), self.test.in_sigmas(self.margin)
            edge = Bracket(self.aux[left], self.aux[left + 1], z[left], z[left + 1]).interpolate()
            high[left], low[left + 1] = edge, edge
        rejects = self.margin < 0
        joined = rejects[:-1] & rejects[1:] & (np.diff(self.span) == 0)
        first, last = rejects & ~np.append(False, joined), rejects & ~np.append(joined, False)
        return Spans(self.spans.row[self.span[first]], low[first], high[last])
