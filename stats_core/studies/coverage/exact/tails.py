"""The exact profile margins of fixed outcomes, as a search for their limits moves the signal.

It sums what `methods.exact` sums, with less work. Both ensembles of CL_s share one boundary, which
starts from where it was at the last signal, and only rows near the outcome's own count take part.
"""

from typing import NamedTuple

import numpy as np

from stats_core.models.base import Data
from stats_core.numerics import poisson, ties
from stats_core.numerics.roots import first_reaching
from stats_core.statistics.profile import QTilde
from stats_core.studies.coverage.exact.verdicts import OutcomeTest
from stats_core.types import Floats, Indices

_DEPTH = 14.0
"""A tail's likeliest part lies at the outcome or at the mean. What is exp(_DEPTH) times rarer than
that is left out."""
_MOST_COUNTS = 400
"""Beyond this, `methods.exact` is quicker, since it skips rows."""
_ROWS_AT_ONCE = 8000
"""About as many as stay in a processor's cache."""
_BRACKET = 4e-3
"""In widths of the auxiliary value. Interpolating across it leaves an error below its square."""
_STATISTIC = QTilde()


class Tails(NamedTuple):
    """Some outcomes, each at one signal."""

    signal: Floats
    cut: Floats
    """The least score in the tail."""
    thresholds: Floats
    """Where the tail starts in each row, shaped (outcomes, rows)."""
    b: Floats
    """The background of the ensemble with signal."""
    p: Floats
    """p_mu, and then what it is divided by: CL_b or 1. Shaped (outcomes, 2)."""


class TailSums:
    def __init__(self, test: OutcomeTest, n: Floats, aux: Floats) -> None:
        assert test.target is not None
        self.test, self.model, self.cls = test, test.model.measuring(np.inf), test.target.cls
        self.n, self.aux = n, aux
        self.null = self.model.best_background(n, aux, np.zeros(()))
        first = poisson.window(np.minimum(n, self.null), _DEPTH)[0]
        last = poisson.window(n + 1, _DEPTH)[1]
        self.rows = first[:, None] + np.arange((last - first).max(initial=0) + 1)
        self._null_rows = _pmf(self.rows, self.null)
        # At first, guess that one more event is made up for by one more of background.
        made_up = self.model.measured_background(aux)[:, None] + self.rows - n[:, None]
        self._last = self.model.aux_mean(np.maximum(made_up, 0.1 * self.null[:, None] + 1e-30))

    @staticmethod
    def serves(test: OutcomeTest, n: Floats) -> bool:
        is_limit = test.target is not None and not test.is_floor
        return test.sums_plane and is_limit and (test.model.discrete or n.max() < _MOST_COUNTS)

    def margin(self, which: Indices, signal: Floats) -> Floats:
        """As `OutcomeTest.margin`, for the outcomes numbered `which`."""
        q = _STATISTIC.value(self.score(self.n[which], self.aux[which], signal))
        margin, doubtful = self.test.bound(q)
        if (odd := doubtful & (self.aux[which] < self.model.own_law_below)).any():
            margin[odd] = self.test.margin(self.n[which[odd]], self.aux[which[odd]], signal[odd])
        if (doubtful := doubtful & ~odd).any():
            margin[doubtful] = self.margin_of(self.at(which[doubtful], signal[doubtful]))
        return margin

    def margin_of(self, tails: Tails) -> Floats:
        p_mu, divisor = np.log(np.maximum(tails.p.T, 1e-300))
        return np.asarray(np.minimum(p_mu - divisor, 0.0) - np.log(self.test.alpha))

    def score(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        return _STATISTIC.score(self.model, Data(n[..., None], aux[..., None]), signal)

    def cut(self, which: Indices, signal: Floats) -> Floats:
        q = _STATISTIC.value(self.score(self.n[which], self.aux[which], signal))
        return _STATISTIC.reach(ties.lowest_tie(q))

    def at(self, which: Indices, signal: Floats) -> Tails:
        step = max(_ROWS_AT_ONCE // self.rows.shape[1], 1)
        parts = (
            self._at(which[k : k + step], signal[k : k + step]) for k in range(0, which.size, step)
        )
        return Tails(*map(np.concatenate, zip(*parts, strict=True)))

    def _at(self, which: Indices, signal: Floats) -> Tails:
        model, n, aux, rows = self.model, self.n[which], self.aux[which], self.rows[which]
        b, null, cut = (
            model.best_background(n, aux, signal),
            self.null[which],
            self.cut(which, signal),
        )
        measured = model.measured_background(aux)
        low = model.aux_window(np.minimum(b, measured), _DEPTH)[0]
        high = model.aux_window(
            np.maximum(null, model.measured_background(aux + model.discrete)), _DEPTH
        )[1]
        thresholds = self._thresholds(which, signal, cut, low, high)
        p = np.ones((2, which.size))
        p[0] = np.vecdot(_pmf(rows, signal + b), self._beyond(thresholds, b, low, high))
        if self.cls:
            p[1] = np.vecdot(self._null_rows[which], self._beyond(thresholds, null, low, high))
        if model.discrete:
            thresholds = thresholds.clip(low[:, None], high[:, None] + 1)
        return Tails(signal, cut, thresholds, b, p.T)

    def _thresholds(
        self, which: Indices, signal: Floats, cut: Floats, low: Floats, high: Floats
    ) -> Floats:
        """In each row, the first auxiliary value whose score reaches the `cut`."""
        model, n = self.model, self.rows[which].ravel()
        parts = signal, cut, low, high, _BRACKET * model.aux_width(self.null[which])
        signal, cut, low, high, width = np.repeat(parts, self.rows.shape[1], axis=1)

        def excess(aux: Floats, cells: Indices) -> Floats:
            return np.asarray(self.score(n[cells], aux, signal[cells]) - cut[cells])

        guess = self._last[which].ravel() - 0.5 * model.discrete
        found = first_reaching(excess, low, high, guess, None if model.discrete else width)
        self._last[which] = found = found.reshape(which.size, -1)
        return found

    def _beyond(self, thresholds: Floats, b: Floats, low: Floats, high: Floats) -> Floats:
        """P(aux >= each threshold)."""
        if not self.model.discrete:
            return np.exp(self.model.aux_log_tail(thresholds, b[:, None], upper=True))
        size = int((high - low).max()) + 1
        tails = np.zeros((len(b), size + 1))
        chances = _pmf(low[:, None] + np.arange(size), self.model.aux_mean(b))
        np.cumsum(chances[:, ::-1], axis=1, out=tails[:, -2::-1])
        places = (thresholds - low[:, None]).clip(0, size).astype(np.intp)
        return np.take_along_axis(tails, places, axis=1)


def _pmf(counts: Floats, mean: Floats) -> Floats:
    """Poisson probabilities along rows of consecutive counts, each from the one before."""
    ratios = mean[:, None] / np.maximum(counts, 1)
    ratios[:, 0] = np.exp(poisson.log_pmf(counts[:, 0], mean))
    return np.cumprod(ratios, axis=1, out=ratios)
