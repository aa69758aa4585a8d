"""Exact distributions of profile statistics, where n and the auxiliary measurement both vary.

P(score >= cut) = sum over n of Poisson(n | mu s + b) P(aux >= threshold(n) | b), where b is that
of the ensemble, and threshold(n) is the first auxiliary value at which row n reaches the cut.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from stats_core.errors import TooLargeError
from stats_core.methods.base import Quantile, Question
from stats_core.methods.exact import bins
from stats_core.methods.exact.plane import EVERY, Boundaries, Plane, Which
from stats_core.methods.exact.quantiles import score_quantile
from stats_core.methods.exact.summed import Summed
from stats_core.models.base import Data
from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson, ties
from stats_core.numerics.logs import log_sum
from stats_core.statistics.profile import ProfileStatistic
from stats_core.types import Bools, Floats, Indices

MAX_ROWS = 300_000
"""The most terms in one sum, which counts of about 4e8 reach."""

_MARGIN = 15.0
"""Outcomes are left out only if exp(_MARGIN) times rarer than the tail that is summed."""
_FIRST_DEPTH = 24.0
"""A first sum leaves out what is rarer than exp(-_FIRST_DEPTH). A far tail is summed again."""
_FLOAT_DEPTH = 750.0
"""exp(-_FLOAT_DEPTH) is below the smallest float."""
_ROWS_AT_ONCE = 8000
_SURVEY_ROWS, _WORTH_A_SURVEY, _SURVEY_STALLS = 64, 512, 0.7
"""A survey tries so many rows of a range wider than this, until it leaves this part of it."""
_THIN_ABOVE, _STRIDE = 200, 0.2
"""Of more rows than this only some are summed, this part of a term's width apart. For a smooth
term, the error of such a trapezoid sum falls exponentially with the stride."""
_SMOOTH = 1e-8

Cut = tuple[Floats, Floats]
"""Tested mu, and the least value of side * score that lies in the tail."""
Solve = Callable[[Plane, Indices], tuple[Floats, Bools]]


class JointDistribution(Summed):
    """A position is the value q itself."""

    def __init__(self, question: Question, model: OneChannel, statistic: ProfileStatistic) -> None:
        super().__init__(question)
        self.model, self.statistic = model, statistic
        self._boundaries = Boundaries()

    def observed(self, mu: Floats) -> Floats:
        self.question.require_whole_counts()
        return self.question.q(mu)

    def log_tail(self, mu: Floats, true_mu: Floats, at: Floats, *, upper: bool = True) -> Floats:
        if upper:
            return self._log_upper(true_mu, (mu, at))
        cut = mu, -self.statistic.reach(ties.highest_tie(at))
        return self._log_side(true_mu, -self.statistic.sides[0], [cut])

    @cached_property
    def toothed(self) -> bool:
        if len(self.statistic.sides) > 1:
            return True
        return self.model.has_point_masses(self.question.nuisance(np.zeros(1)))

    def log_bound(
        self, mu: Floats, true_mu: Floats, at: Floats, other_mu: Floats, other_at: Floats
    ) -> Floats:
        return self._log_upper(true_mu, (mu, at), (other_mu, other_at))

    def quantile(self, mu: Floats, true_mu: Floats, level: Floats) -> Quantile:
        side = self.statistic.sides[0]
        depth = _MARGIN - 1 - np.log(np.minimum(level, 1 - level))

        def solve(plane: Plane, which: Indices) -> tuple[Floats, Bools]:
            ends = np.array(score_quantile(plane, side, level[which]))
            if plane.stride == 1:
                return ends, np.ones(which.size, dtype=bool)
            return ends, _is_smooth(self._log_terms(plane, side, [(plane.mu, ends[0])]))

        low, high = self._over_planes(solve, mu, true_mu, depth)
        value = self.statistic.value
        return Quantile(value(side * low), ties.beyond(value(side * high)))

    def survival(self, mu: float) -> bins.Survival:
        tested, depth = np.array([mu]), np.array([bins.DEPTH])
        pairs = (self.planes(tested, true_mu, depth) for true_mu in (0 * tested, tested))
        return bins.of_planes([plane for ((_, plane),) in pairs])

    def typical_outcome(self, mu: Floats, at: Floats) -> Data:
        """With few control events no outcome is near the expected data, so take a real one."""
        if not self.model.discrete or at.item() <= 0:
            return self.question.data
        ((_, plane),), side = self.planes(mu, mu, np.array([_MARGIN])), self.statistic.sides[0]
        edges = plane.thresholds(side * self.statistic.reach(ties.lowest_tie(at)))[0]
        m = np.clip(edges - (side < 0), *plane.window)
        row = np.abs(self.statistic(self.model, Data(plane.n.T, m[:, None]), mu) - at).argmin()
        return Data(plane.n[:, row, None], m[None, row, None])

    def planes(
        self,
        mu: Floats,
        true_mu: Floats,
        depth: Floats,
        which: Which = EVERY,
        *,
        thin: bool = False,
    ) -> Iterator[tuple[slice, Plane]]:
        """The planes of the ensembles, a few at a time so that memory stays bounded."""
        # Fit before choosing: a question may hold one outcome for each point.
        b = self.question.nuisance(true_mu)[which, 0]
        mu, true_mu, depth = mu[which], true_mu[which], depth[which]
        mean = true_mu * self.model.s + b
        first, last = poisson.window(mean, depth)
        rows, stride = _row_count(first, last), 1
        if thin and rows > _THIN_ABOVE and not self.model.discrete:
            # A term changes over the width of n, or of the measured background if that is less.
            step = self.model.measured_background(self.model.aux_mean(b) + self.model.aux_width(b))
            stride = max(int(_STRIDE * np.minimum(np.sqrt(mean), step - b).min()), 1)
        size = max(_ROWS_AT_ONCE * stride // rows, 1)
        for start in range(0, mu.size, size):
            part = slice(start, start + size)
            n = first[part, None] + np.arange(0, _row_count(first[part], last[part]), stride)
            ensemble = mu[part], mean[part], b[part], n, depth[part], stride
            yield part, Plane(self.model, self.statistic, *ensemble)

    def _over_planes(self, solve: Solve, mu: Floats, true_mu: Floats, depth: Floats) -> Floats:
        """`solve` for every point: with thinned rows, and again with all if that was not sound."""
        result, pending = None, np.arange(mu.size)
        for thin in (True, False):
            unsound = []
            for part, plane in self.planes(mu, true_mu, depth, pending, thin=thin):
                values, sound = solve(plane, pending[part])
                result = np.empty((len(values), mu.size)) if result is None else result
                result[:, pending[part]] = values
                unsound.append(pending[part][~sound])
            if not (pending := np.concatenate(unsound)).size:
                break
        assert result is not None
        return result

    def _log_upper(self, true_mu: Floats, *tails: tuple[Floats, Floats]) -> Floats:
        cuts = [(mu, self.statistic.reach(ties.lowest_tie(at))) for mu, at in tails]
        sides = [self._log_side(true_mu, side, cuts) for side in self.statistic.sides]
        total = np.minimum(np.logaddexp.reduce(sides), 0.0)
        return np.where(cuts[0][1] > -np.inf, total, 0.0)

    def _log_side(self, true_mu: Floats, side: int, cuts: list[Cut]) -> Floats:
        """ln P(any of the cuts holds), or without signal all. A small tail is summed again."""

        def solve(plane: Plane, which: Indices) -> tuple[Floats, Bools]:
            terms = self._log_terms(plane, side, [(mu[which], cut[which]) for mu, cut in cuts])
            sums = log_sum(terms)
            far = sums < _MARGIN - _FIRST_DEPTH
            sound = far | (plane.stride == 1 or _is_smooth(terms))
            if far.any():
                far_cuts = [(mu[which[far]], cut[which[far]]) for mu, cut in cuts]
                plane = replace(plane, mu=plane.mu[far], mean=plane.mean[far], b=plane.b[far])
                sums[far] = self._log_far_side(plane, side, far_cuts, sums[far])
            return sums[None], sound

        depth = np.full_like(true_mu, _FIRST_DEPTH)
        return np.asarray(np.minimum(self._over_planes(solve, cuts[0][0], true_mu, depth)[0], 0.0))

    def _log_far_side(self, plane: Plane, side: int, cuts: list[Cut], estimate: Floats) -> Floats:
        depth = np.where(estimate > -np.inf, _MARGIN + 1 - estimate, self._deepest(plane))
        first, last = poisson.window(plane.mean, depth)
        plane = replace(plane, depth=depth, stride=1)
        # Survey a wide range of rows coarsely, and close in on those that matter.
        while (width := (last - first).max()) > _WORTH_A_SURVEY:
            n = np.rint(np.linspace(first, last, _SURVEY_ROWS, axis=-1))
            terms = self._log_terms(replace(plane, n=n), side, cuts)
            matters = terms > terms.max(axis=1, keepdims=True) - 2 * _MARGIN
            stride = np.ceil((last - first) / (_SURVEY_ROWS - 1))
            first = np.maximum(np.where(matters, n, last[:, None]).min(axis=1) - stride, first)
            last = np.minimum(np.where(matters, n, first[:, None]).max(axis=1) + stride, last)
            if (last - first).max() > _SURVEY_STALLS * width:
                break
        # Terms that matter over a vast range change slowly, so some rows can stand for the rest.
        rows = int((last - first).max()) + 1
        step = 1 + rows // MAX_ROWS
        n = first[:, None] + np.arange(0, rows, step)
        return log_sum(self._log_terms(replace(plane, n=n, stride=step), side, cuts))

    def _deepest(self, plane: Plane) -> Floats:
        """Far enough to hold the observed outcome, and any tail that a float can."""
        n, aux = self.question.data.n[0], self.question.data.aux[0]
        measured = self.model.measured_background(aux)
        distance = poisson.half_deviance(n, plane.mean, n, plane.mean - n)
        distance += self.model.aux_half_deviance(aux, plane.b, measured)
        return np.maximum(np.where(distance < np.inf, distance, 0.0) + 3 * _MARGIN, _FLOAT_DEPTH)

    def _log_terms(self, plane: Plane, side: int, cuts: list[Cut]) -> Floats:
        if len(cuts) == 1:
            return plane.log_terms(self._boundaries.thresholds(plane, side * cuts[0][1]), side)
        mu, cut = map(np.concatenate, zip(*cuts, strict=True))
        parts = plane.mean, plane.b, plane.n, np.broadcast_to(plane.depth, plane.b.shape)
        mean, b, n, depth = (np.concatenate([part] * len(cuts)) for part in parts)
        # All the cuts in one search, whose cost is mostly that of its calls.
        every = replace(plane, mu=mu, mean=mean, b=b, n=n, depth=depth)
        found = side * self._boundaries.thresholds(every, side * cut)
        each, has_signal = found.reshape(-1, *plane.n.shape), (plane.mean > plane.b)[:, None]
        return plane.log_terms(
            side * np.where(has_signal, each.min(axis=0), each.max(axis=0)), side
        )


def _is_smooth(terms: Floats) -> Bools:
    """Whether odd and even rows sum alike. If so, the rows that were skipped would too."""
    odd, even = (np.exp(terms[:, start::2]).sum(axis=1) for start in (0, 1))
    return np.asarray(np.abs(odd - even) <= _SMOOTH * (odd + even))


def _row_count(first: Floats, last: Floats) -> int:
    rows = int((last - first).max()) + 1
    if rows > MAX_ROWS:
        raise TooLargeError(
            "method",
            f"An exact sum at counts near {last.max():.2g} needs {rows:,} terms; the limit is "
            f"{MAX_ROWS:,}. Use the asymptotic method or toys.",
        )
    return rows
