"""Exact distributions where only n varies: a marginalised background, or a known one.

A tail is P(N <= n) = integral of Poisson(N <= n | mu s + b) prior(b) db, which the prior supplies.
This module finds which counts a tail of q holds.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from stats_core.methods.base import Quantile, Question
from stats_core.methods.exact import bins
from stats_core.methods.exact.summed import Summed
from stats_core.models.base import Data
from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson, ties
from stats_core.numerics.roots import Bracket, narrow
from stats_core.statistics.profile import TTilde
from stats_core.types import Floats, Indices

_DEPTH = 40
"""Counts rarer than exp(-_DEPTH) practically never occur."""
_LARGEST_COUNT = 2.0**50
"""Floats still hold half-integers here."""
_LARGEST_Q = 1e15
_PROBE = 1e-3
"""The relative step in n that shows whether qm is falling, above the error of its integrals."""
_PARTNER_REACH = 30
"""How many times higher than a count its partner beyond the valley of qm may lie."""
_LEAST_GAP = 1e-16
"""Between the logarithms of two tails, which keeps their difference above zero."""
_LEAST_VARIANCE = 0.1


class CountDistribution(Summed):
    """A position is a count n. Half-way between two counts is a value that neither ties with.

    An upper tail is {N <= left} together with {N >= right}. Usually one of them is empty. But
    ttilde, and qm for a log-normal prior, fall with n and then rise again.
    """

    positions_are_counts = True

    def __init__(self, question: Question, model: OneChannel) -> None:
        super().__init__(question)
        self.model, self.prior = model, model.prior(question.data)
        statistic = question.statistic
        self._turns_back = isinstance(statistic, TTilde) or (
            statistic.marginal and not question.ordered_by_count
        )
        self._null_quantiles: dict[float, float] = {}

    def observed(self, mu: Floats) -> Floats:
        self.question.require_whole_counts()
        return np.full_like(mu, self.question.data.n.item())

    def q(self, mu: Floats, n: Floats) -> Floats:
        return self.question.statistic(self.model, Data(n[:, None], self.question.data.aux), mu)

    def survival(self, mu: float) -> bins.Survival:
        value = partial(self.q, np.array([mu]))
        return bins.of_counts(self.question, self.prior, mu * self.model.s, value)

    def last_count(self, mu: Floats) -> Floats:
        """A count that is practically never exceeded."""
        return poisson.window(mu * self.model.s + self.prior.largest(), _DEPTH)[1]

    def locate(self, mu: Floats, q: Floats) -> Floats:
        rising = self.question.statistic.tests_background
        lowest, highest = ties.lowest_tie(q), ties.highest_tie(q)

        def overshoot(n: Floats, which: Indices) -> Floats:
            return (self.q(mu[which], n) - lowest[which]) * (1 if rising else -1)

        mean = mu * self.model.s + self.prior.mean
        bracket = Bracket.between(np.full_like(mu, -1), np.full_like(mu, _LARGEST_COUNT))
        past = narrow(overshoot, bracket, guess=(mean, 1 / np.sqrt(mean))).high
        edge = past if rising else np.maximum(past - 1, 0)
        tied = (self.q(mu, edge) <= highest) & (rising or past > 0)
        return np.where(tied, edge, past - 0.5)

    def log_tail(self, mu: Floats, true_mu: Floats, at: Floats, *, upper: bool = True) -> Floats:
        signal = true_mu * self.model.s
        if upper:
            return self._log_outside(*self._upper_tail(mu, at), signal)
        if not self._turns_back:
            rising = self.question.statistic.tests_background
            return self.prior.log_tail(
                (np.floor if rising else np.ceil)(at), signal, upper=not rising
            )
        left, right = self._upper_tail(mu, at)
        # Whatever is not in the upper tail, and the outcome itself.
        first = self.prior.log_tail(left + (left != at), signal, upper=True)
        after = self.prior.log_tail(right + (right == at), signal, upper=True)
        return first + np.log1p(-np.exp(np.minimum(after - first, -_LEAST_GAP)))

    @property
    def toothed(self) -> bool:
        return self._turns_back and not self.question.statistic.marginal

    def log_bound(
        self, mu: Floats, true_mu: Floats, at: Floats, other_mu: Floats, other_at: Floats
    ) -> Floats:
        (left, right), (other_left, other_right) = map(
            self._upper_tail, (mu, other_mu), (at, other_at)
        )
        signal, widens = true_mu * self.model.s, np.where(true_mu > 0, 1, -1)
        left = widens * np.maximum(widens * left, widens * other_left)
        right = widens * np.minimum(widens * right, widens * other_right)
        return self._log_outside(left, right, signal)

    def _log_outside(self, left: Floats, right: Floats, signal: Floats) -> Floats:
        total = np.full_like(signal, -np.inf)
        for edge, upper, is_used in ((left, False, left >= 0), (right, True, right < np.inf)):
            if is_used.any():
                total = np.logaddexp(total, self.prior.log_tail(edge, signal, upper=upper))
        return np.minimum(total, 0.0)

    def _upper_tail(self, mu: Floats, at: Floats) -> tuple[Floats, Floats]:
        left, right = np.floor(at), np.full_like(at, np.inf)
        if self.question.ordered_by_count:
            return left, right
        if self.question.statistic.tests_background:
            left, right = np.full_like(at, -1), np.ceil(at)
        q = self.q(mu, np.maximum(np.rint(at), 0))
        if self._turns_back:
            left, right = self._both_sides(mu, at, q)
        if not self.question.statistic.marginal:  # every outcome reaches q = 0
            left = np.where(
                (ties.lowest_tie(q) <= 0) & (at == np.rint(at)) & (at >= 0), np.inf, left
            )
        return left, right

    def _both_sides(self, mu: Floats, at: Floats, q: Floats) -> tuple[Floats, Floats]:
        """Find the outcome on the far side of the valley that is as extreme as `at`."""
        cut = ties.lowest_tie(q)
        if self.question.statistic.marginal:
            falling = self.q(mu, at + np.ceil(_PROBE * (at + 2))) <= ties.highest_tie(q)
            # qm rises towards zero, so a positive value has no partner.
            end = np.where(
                q >= 0, at + 1, np.maximum(self.last_count(mu), _PARTNER_REACH * (at + 1))
            )
            end = np.where(falling, end, at)
        else:
            mean = mu * self.model.s + self.prior.mean
            falling = at < mean
            end = poisson.window(mean, np.minimum(q, _LARGEST_Q) / 2 + 1)[1] + 2
            end = np.where(falling, end, np.ceil(mean))

        def past(n: Floats, which: Indices) -> Floats:
            is_past = (self.q(mu[which], n) >= cut[which]) == falling[which]
            return np.where(is_past, np.inf, -np.inf)

        partner = narrow(past, Bracket.between(np.where(falling, at, -1), end)).high
        right = np.where(partner < end, partner, np.inf)
        return np.where(falling, at, partner - 1), np.where(falling, right, at)

    def quantile(self, mu: Floats, true_mu: Floats, level: Floats) -> Quantile:
        rising = self.question.statistic.tests_background
        if true_mu.any():
            n = self._count_at(true_mu, level, rising)
        else:  # the same at every mu of a search
            if new := list(set(level.tolist()) - self._null_quantiles.keys()):
                counts = self._count_at(np.zeros(len(new)), np.array(new), rising)
                self._null_quantiles.update(zip(new, counts.tolist(), strict=True))
            n = np.array([self._null_quantiles[each] for each in level.tolist()])
        if not self.question.statistic.marginal and not self.question.ordered_by_count:
            # Step out of the point mass at q = 0, which holds every count past the mean.
            mean = (0 if rising else mu * self.model.s) + self.prior.mean
            edge = np.maximum(n, np.floor(mean)) if rising else np.minimum(n, np.ceil(mean))
            return Quantile(n, edge + (1 if rising else -1))
        return Quantile(n, n - 1)

    def _count_at(self, true_mu: Floats, level: Floats, from_above: bool) -> Floats:
        signal = true_mu * self.model.s

        def log_tail(n: Floats, which: Indices) -> Floats:
            return self.prior.log_tail(n, signal[which], upper=from_above)

        guess = signal + self.prior.mean, self.prior.width
        return count_quantile(log_tail, level, guess, self.last_count(true_mu), from_above)


def count_quantile(
    log_tail: Callable[[Floats, Indices], Floats],
    level: Floats,
    guess: tuple[Floats, float],
    last: Floats,
    from_above: bool = False,
) -> Floats:
    """The first count, from 0 up or from `last` down, at which each tail reaches its `level`.

    `guess` holds the counts' means, and the width that their background adds.
    """
    target, sign = special.ndtri(ties.reached(level)), -1 if from_above else 1

    def excess(n: Floats, which: Indices) -> Floats:
        return sign * (special.ndtri_exp(log_tail(n, which)) - target[which])

    mean, width = guess[0], np.sqrt(guess[0] + guess[1] ** 2 + _LEAST_VARIANCE)
    bracket = Bracket.between(np.full_like(level, -1), last + 1)
    found = narrow(excess, bracket, guess=(mean + sign * target * width, 1 / width))
    return found.low if from_above else found.high
