"""Large-sample formulas, with the separation of the hypotheses taken from Asimov data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import special

from stats_core.errors import InputError
from stats_core.methods.base import (
    OBSERVED,
    Distribution,
    Limit,
    Method,
    Quantile,
    Question,
    Target,
)
from stats_core.methods.score_curve import ScoreCurve
from stats_core.models.base import Data, Fit
from stats_core.numerics import poisson
from stats_core.numerics.crossing import MarginCurve
from stats_core.progress import OpenEnded
from stats_core.statistics.profile import ProfileStatistic, Qp, TTilde
from stats_core.types import Floats, Progress

_MANY_PARAMETERS = 30
"""From here on a fit costs more than a whole search on interpolated scores."""
_CONFIRMED = 1e-4
"""A bound on a limit's relative error. Where the scores are smooth it is 1,000 times too high."""
_FIRST = np.array([1.2, 3, 8])
"""Where the Asimov data are fitted first, in statistical errors."""
_ROUNDS = 8
_FARTHEST = 10
"""How many times higher than any mu before a fit is made."""


@dataclass(frozen=True)
class Asymptotic(Method):
    """The formulas of Cowan, Cranmer, Gross and Vitells. Fast, but wrong at low counts."""

    name, approximate = "asymptotic", True

    def distribution(self, question: Question, progress: Progress | None = None) -> Distribution:
        if not isinstance(question.statistic, ProfileStatistic):
            raise InputError(
                "method",
                f"{question.statistic.name} has no asymptotic law. Use the exact method or toys, "
                "or a profile statistic such as qp.",
            )
        return _Normal(question, question.statistic)


class _Normal(Distribution):
    """A position is the function of q that is normally distributed."""

    def __init__(self, question: Question, statistic: ProfileStatistic) -> None:
        super().__init__(question)
        self.statistic = statistic
        self._sensitivities: dict[float, float] = {}

    @cached_property
    def _background_only(self) -> tuple[Data, Fit]:
        """The Asimov data without signal, and the point that fits them best: their own."""
        truth = Fit(np.zeros(1), self.question.nuisance(np.zeros(1)))
        return self.question.model.asimov(truth.mu, truth.nuisance), truth

    def _sensitivity(self, mu: Floats) -> Floats:
        """The score of background-only Asimov data. Each mu is asked for several times."""
        data, truth = self._background_only
        if len(data.n) > 1:  # a batch of outcomes, each with its own Asimov data
            return self.statistic.score(self.question.model, data, mu, truth)
        tested = mu.tolist()
        if new := list(set(tested) - self._sensitivities.keys()):
            scores = self.statistic.score(self.question.model, data, np.array(new), truth)
            self._sensitivities.update(zip(new, scores.tolist(), strict=True))
        return np.array([self._sensitivities[each] for each in tested])

    def _law(self, mu: Floats, true_mu: Floats) -> tuple[Floats, Floats]:
        model, is_qp = self.question.model, isinstance(self.statistic, Qp)
        separation = np.zeros(mu.shape)
        null = true_mu == 0
        if null.any() and not self.statistic.tests_background:
            separation[null] = self._sensitivity(mu[null])
        # A signed root is centred on zero when the hypothesis that it tests is true.
        other = ~null & (is_qp or self.statistic.tests_background or mu != true_mu)
        if other.any():
            truth = Fit(true_mu[other], self.question.nuisance(true_mu[other]))
            data = model.asimov(truth.mu, truth.nuisance)
            separation[other] = self.statistic.score(
                model, data, mu[other], None if is_qp else truth
            )
        if is_qp and np.isinf(separation).any():
            raise InputError(
                "method", "qp has no asymptotic law without background. Use the exact method."
            )
        return self.statistic.normal_law(separation.clip(-1e100, 1e100))

    def observed(self, mu: Floats) -> Floats:
        return self.locate(mu, self._q_with_asimov(mu) if self._pairs else self.question.q(mu))

    @cached_property
    def _pairs(self) -> bool:
        """Whether to fit observed and Asimov data in one batch: a small fit is mostly overhead."""
        question = self.question
        if question.channel or self.statistic.name != "qtilde" or len(question.data.n) > 1:
            return False
        return bool(question.data.aux.shape[1] < _MANY_PARAMETERS)

    def _q_with_asimov(self, mu: Floats) -> Floats:
        def paired(first: Floats, second: Floats) -> Floats:
            return np.concatenate([first, second] * mu.size)

        seen, best, (asimov, truth) = (
            self.question.data,
            self.question.reference,
            self._background_only,
        )
        assert best is not None
        data = Data(paired(seen.n, asimov.n), paired(seen.aux, asimov.aux), thorough=True)
        references = Fit(paired(best.mu, truth.mu), paired(best.nuisance, truth.nuisance))
        scores = self.statistic.score(self.question.model, data, mu.repeat(2), references)
        self._sensitivities.update(zip(mu.tolist(), scores[1::2].tolist(), strict=True))
        return self.statistic.value(scores[::2])

    def locate(self, mu: Floats, q: Floats) -> Floats:
        return self.statistic.standardise(q, lambda: self._sensitivity(mu))

    def log_tail(self, mu: Floats, true_mu: Floats, at: Floats, *, upper: bool = True) -> Floats:
        mean, width = self._law(mu, true_mu)
        z = (at - mean) / width
        log_tail = special.log_ndtr(-z if upper else z)
        if not isinstance(self.statistic, TTilde):
            return log_tail
        # The side of excesses knows nothing of the boundary at mu = 0 (eq. 44).
        root = self.statistic.root(at, self._sensitivity(mu))
        return np.minimum(np.logaddexp(log_tail, special.log_ndtr(-root - mean)), 0.0)

    def quantile(self, mu: Floats, true_mu: Floats, level: Floats) -> Quantile:
        mean, width = self._law(mu, true_mu)
        at = mean - width * special.ndtri(level)
        return Quantile(at, at)

    def crossings(
        self,
        targets: Sequence[Target],
        curves: Sequence[MarginCurve],
        alpha: float,
        progress: Progress | None = None,
    ) -> list[Limit]:
        one_sided = self.statistic.uses == ("exclusion",)
        precise = all(curve.slack <= MarginCurve.slack for curve in curves)
        if one_sided and precise and self.question.data.aux.shape[1] >= _MANY_PARAMETERS:
            sketch = _Sketch(self.question, self.statistic)
            if limits := sketch.refined(targets, curves, alpha, progress):
                return limits
        return super().crossings(targets, curves, alpha, progress)


class _Sketch(_Normal):
    """Scores interpolated between a few fits, which serve all the limits of a band at once."""

    def __init__(self, question: Question, statistic: ProfileStatistic) -> None:
        super().__init__(question, statistic)
        assert question.reference is not None
        self._seen = ScoreCurve(question.model, question.data, question.reference)
        self._asimov = ScoreCurve(question.model, *self._background_only)

    def _sensitivity(self, mu: Floats) -> Floats:
        return self._asimov(mu)

    def observed(self, mu: Floats) -> Floats:
        return self.locate(mu, self.statistic.value(self._seen(mu)))

    def refined(
        self,
        targets: Sequence[Target],
        curves: Sequence[MarginCurve],
        alpha: float,
        progress: Progress | None,
    ) -> list[Limit] | None:
        """Fit where the sketch has its limits, until that confirms them. None if it does not."""
        seen = np.array([each.level == OBSERVED for each in targets])
        # The same first fits for every target, so that a model can remember them for the band.
        asimov, truth = self._background_only
        error = poisson.signal_error(self.question.model.yields(truth.nuisance)[0], asimov.n)
        self._asimov.add(error * _FIRST)
        self._seen.add(np.array([mu for each in compress(curves, seen) for mu in each.first[1::2]]))
        reports, unsure = OpenEnded(progress), np.ones(len(targets), dtype=bool)
        mu, misjudged = (
            np.array([max(each.first) for each in curves]),
            np.full(len(targets), np.nan),
        )
        for _ in range(_ROUNDS):
            if not (self._asimov.rises and self._seen.rises):
                return None
            fresh = [replace(each, values={}, cleared=set()) for each in curves]
            limits = Distribution.crossings(self, targets, fresh, alpha)
            if np.isinf(found := np.array([each.value or np.inf for each in limits])).any():
                return None
            # Each limit has moved from its last fit, along a slope that may be off.
            moves = np.abs(np.log(found / mu))
            unsure &= ~(moves * (moves + misjudged) < _CONFIRMED)
            if not unsure.any():
                return limits
            mu[unsure] = np.minimum(found, _FARTHEST * mu.max())[unsure]
            misjudged[unsure] = self._asimov.add(mu[unsure])
            misjudged[unsure & seen] += self._seen.add(mu[unsure & seen])
            reports.stage(0.4)(1)
        return None
