"""What an experimenter would conclude from each of many outcomes, refitting for every one.

Signals are in events, so models here have s = 1.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stats_core import errors
from stats_core.inference import checks, tails
from stats_core.inference.limits import RULES, Rule, checked_min_power
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import OBSERVED, Distribution, Quantile, Question, Target, log_margin
from stats_core.methods.exact import Exact
from stats_core.methods.exact.counts import CountDistribution, count_quantile
from stats_core.models.base import Data, Experiment, Model
from stats_core.models.single.base import OneChannel
from stats_core.models.single.known import Known
from stats_core.numerics import poisson
from stats_core.numerics.crossing import TOOTH, MarginCurve, highest_crossings
from stats_core.report.numbers import in_full
from stats_core.statistics.marginal import QmPrime
from stats_core.statistics.profile import Q0, QTilde
from stats_core.studies.coverage.procedures import Procedure
from stats_core.types import Bools, Floats, Indices, Progress

SMALLEST_SIGNAL = 1e-5
"""A limit below this many events counts as empty."""

_CEILING = 10 * errors.MAX_COUNT
_FORMULA_TERMS, _PRIOR_TERMS, _SUMS_IN_A_QUANTILE, _SUM_DEPTH = 5, 100, 4, 24
"""Rough costs, which only size batches and refuse requests that are too large."""
_SHARING = 4
"""A table of one prior's counts pays if it serves more outcomes than this."""
_HOPELESS = -4.0
"""A likelihood ratio's tail is at most a few times exp(-q / 2), and never exp(4) times."""


@dataclass(frozen=True)
class OutcomeTest:
    """One test. Its *margin* for an outcome is ln(p / alpha), negative if the outcome rejects."""

    model: OneChannel
    procedure: Procedure
    alpha: float
    target: Target | None
    """Which limit the test belongs to, or None for a test of discovery."""
    frozen: bool = False
    """Whether the test is statistics-only: it takes each outcome's measured b as known."""
    _quantiles: dict[Model, dict[complex, float]] = field(
        default_factory=dict, init=False, compare=False
    )

    @cached_property
    def asymptotic(self) -> "OutcomeTest":
        return replace(self, procedure="asymptotic")

    @property
    def is_floor(self) -> bool:
        """Whether it tests the outcome's expected limit, which is the floor of PCL."""
        return self.target is not None and self.target.level != OBSERVED

    @property
    def sums_plane(self) -> bool:
        """Whether each p-value is a sum over both n and the auxiliary measurement."""
        return self.procedure == "profile" and not (self.frozen or self.model.known)

    @property
    def is_monotone(self) -> bool:
        """Whether the verdict is sure to change at most once along the auxiliary value."""
        return self.frozen and not self.is_floor

    @property
    def toothed(self) -> bool:
        """Whether p can climb back above alpha as the tested signal grows."""
        return self.sums_plane and self.model.discrete and self.target is not None

    def margin(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        if self.frozen:
            known = OutcomeTest(Known(1.0), self.procedure, self.alpha, self.target)
            return known.margin(n, self.model.measured_background(aux), signal)
        if (laws := np.unique(own := self._law(aux))).size > 1:
            margin = np.empty_like(n)
            for part in own == laws[:, None]:
                margin[part] = self.margin(n[part], aux[part], signal[part])
            return margin
        if not self.sums_plane:
            return self._margin(n, aux, signal)
        margin, doubtful = self.bound(self._positions(self._distribution(n, aux), signal))
        if doubtful.any():
            margin[doubtful] = self._margin(n[doubtful], aux[doubtful], signal[doubtful])
        return margin

    def _law(self, aux: Floats) -> Floats:
        """Outcomes for which this is equal are tested together."""
        if self.sums_plane:
            return np.minimum(aux, self.model.own_law_below)
        shared = self.procedure == "marginal" and self.model.discrete and not self.is_floor
        return aux if shared and aux.size > _SHARING * np.unique(aux).size else aux[:0]

    def bound(self, q: Floats) -> tuple[Floats, Bools]:
        """A rough margin from the statistic alone, and where the verdict needs an exact sum.

        Sums are dearest in the far tails, where it is never in doubt. At q = 0, p is 1.
        """
        margin = -0.5 * np.minimum(q, 1e6) - math.log(self.alpha)
        return margin, (margin > _HOPELESS) & (q > 0)

    def in_sigmas(self, margin: Floats) -> Floats:
        """sqrt(-2 ln alpha) - sqrt(-2 ln p): the margin on a scale close to linear in the data."""
        depth = -2 * math.log(self.alpha)
        return 2 * margin / (math.sqrt(depth) + np.sqrt(np.maximum(depth - 2 * margin, 0.0)))

    def from_sigmas(self, z: Floats) -> Floats:
        return z * (math.sqrt(-2 * math.log(self.alpha)) - z / 2)

    def terms(self, n: Floats) -> Floats | float:
        """The cost of one margin, in terms of an exact sum."""
        if not self.sums_plane:
            terms = _FORMULA_TERMS if self.procedure == "asymptotic" else _PRIOR_TERMS
            return terms * (1 + self.is_floor)
        first, last = poisson.window(n + 1, _SUM_DEPTH)
        return (last - first) * (_SUMS_IN_A_QUANTILE if self.is_floor else 1)

    def tooth(self, n: Floats, aux: Floats, signal: Floats, margin: Floats) -> Floats:
        """The limit of each outcome that rejects `signal` but passes a higher one, or else -1."""
        limits, near = np.full_like(n, -1), np.flatnonzero(margin > -TOOTH)
        if self.toothed and near.size:
            scales = 3 * self.errors(n[near], aux[near])
            curves = [
                MarginCurve([], scale, at, _CEILING, values={at: known})
                for scale, at, known in np.stack([scales, signal[near], margin[near]], 1).tolist()
            ]
            limits[near] = self._search(n[near], aux[near], curves, empty=-1.0)
        return limits

    def limits(self, n: Floats, aux: Floats, progress: Progress | None = None) -> Floats:
        """Each outcome's upper limit in events, and 0 for an empty interval."""
        excess = np.maximum(n - self.model.measured_background(aux), 0.0)
        curves = [
            MarginCurve(
                [centre + error * k for k in (0.5, 1.5, 3)], error, SMALLEST_SIGNAL, _CEILING
            )
            for centre, error in zip(excess.tolist(), self.errors(n, aux).tolist(), strict=True)
        ]
        return self._search(n, aux, curves, progress, empty=0.0)

    def errors(self, n: Floats, aux: Floats) -> Floats:
        """Roughly the error on the signal, as a power of two, so that searches share points."""
        measured = self.model.measured_background(aux)
        step = self.model.measured_background(aux + self.model.aux_width(measured)) - measured
        return np.asarray(2 ** np.rint(0.5 * np.log2(n + 1 + np.minimum(step, n + 1) ** 2)))

    def _search(
        self,
        n: Floats,
        aux: Floats,
        curves: list[MarginCurve],
        progress: Progress | None = None,
        *,
        empty: float,
    ) -> Floats:
        def at(which: Indices, signal: Floats) -> Floats:
            return self.margin(n[which], aux[which], signal)

        def between(which: Indices, left: Floats, right: Floats) -> Floats:
            return self._margin(n[which], aux[which], left, right)

        found = highest_crossings(curves, at, between if self.toothed else None, progress)
        return np.array([empty if each is None else each for each in found])

    def _margin(self, n: Floats, aux: Floats, signal: Floats, end: Floats | None = None) -> Floats:
        """The margin at `signal`, or with `end` a bound on it between the two."""
        distribution = self._distribution(n, aux)
        at = self._positions(distribution, signal)
        if self.target is None:
            return log_margin(tails.discovery_tail(distribution, signal, at), self.alpha)
        other = () if end is None else (end, self._positions(distribution, end))
        return distribution.margin(self.alpha, self.target.cls, signal, at, *other)

    def _distribution(self, n: Floats, aux: Floats) -> Distribution:
        outcomes = Experiment(
            self.model.measuring(aux.min(initial=np.inf)), Data(n[:, None], aux[:, None])
        )
        # Over a known background the exact profile test is the marginal one: both order by n.
        if self.procedure != "asymptotic" and not self.sums_plane:
            return _OwnPriors(Question(outcomes, QmPrime()), self.model)
        question = Question(outcomes, Q0() if self.target is None else QTilde())
        return (Exact() if self.sums_plane else Asymptotic()).distribution(question)

    def _positions(self, distribution: Distribution, signal: Floats) -> Floats:
        if self.target is None or not self.is_floor:
            return distribution.observed(signal)
        level, null = np.full_like(signal, self.target.level), np.zeros_like(signal)
        if not self.sums_plane:
            return distribution.quantile(signal, null, level).at
        # Outcomes with the same fit share a quantile. A complex number sorts as a pair.
        question = distribution.question
        known = self._quantiles.setdefault(question.model, {})
        pairs = question.null_fit.nuisance[:, 0] + 1j * signal
        keys, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        if (new := first[[key not in known for key in keys.tolist()]]).size:
            fresh = self._distribution(question.data.n[new, 0], question.data.aux[new, 0])
            found = fresh.quantile(signal[new], null[new], level[new]).at
            known.update(zip(pairs[new].tolist(), found.tolist(), strict=True))
        return np.array([known[key] for key in keys.tolist()])[inverse]


class _OwnPriors(CountDistribution):
    """The marginal law of n for each outcome, under the prior of its own auxiliary value."""

    def __init__(self, question: Question, model: OneChannel) -> None:
        super().__init__(question, model)
        aux = question.data.aux
        self.prior = model.prior_at(aux.item(0) if aux.size > 1 and not np.ptp(aux) else aux)

    def observed(self, mu: Floats) -> Floats:
        return self.question.data.n[:, 0]

    def quantile(self, mu: Floats, true_mu: Floats, level: Floats) -> Quantile:
        aux = self.question.data.aux

        def log_tail(n: Floats, which: Indices) -> Floats:
            return self.model.prior_at(aux[which]).log_tail(n, true_mu[which], upper=False)

        widest = self.model.prior_at(float(aux.max()))
        last = poisson.window(true_mu + widest.largest(), 40)[1]
        mean = true_mu + self.model.measured_background(aux[:, 0])
        n = count_quantile(log_tail, level, (mean, 0.0), last)
        return Quantile(n, n - 1)


def limit_tests(
    model: OneChannel, procedure: Procedure, rule: Rule, cl: float, min_power: float
) -> list[OutcomeTest]:
    """The tests that must all reject a signal for `rule` to exclude it."""
    targets = [Target(OBSERVED, errors.choice("rule", rule, RULES) == "cls")]
    floor = Target(checked_min_power(min_power), cls=False)
    if rule == "pcl":
        targets.append(floor)
    return tests_for(model, procedure, checks.alpha_of(cl), targets)


def discovery_tests(model: OneChannel, procedure: Procedure, alpha: float) -> list[OutcomeTest]:
    """The tests that must all reject background alone for a discovery to be claimed."""
    meaning = "A discovery is claimed if p0 < alpha: 0.00135 is 3 sigma, and 2.87e-7 is 5 sigma."
    alpha = errors.probability("alpha", alpha, meaning)
    if not 1e-9 <= alpha < 0.5:
        raise errors.InputError(
            "alpha", f"alpha must be from 1e-9 to below 0.5, got {in_full(alpha)}. {meaning}"
        )
    return tests_for(model, procedure, alpha, [None])


def tests_for(
    model: OneChannel, procedure: Procedure, alpha: float, targets: Sequence[Target | None]
) -> list[OutcomeTest]:
    """The default is the exact profile test, followed by its statistics-only guard."""
    named = "profile" if procedure == "default" else procedure
    tests = [OutcomeTest(replace(model, s=1.0), named, alpha, target) for target in targets]
    if procedure == "default" and not model.known:
        tests += [replace(test, frozen=True) for test in tests]
    return tests
