"""Profile likelihood ratios and their large-sample laws.

Equation numbers refer to Cowan, Cranmer, Gross and Vitells, arXiv:1007.1727.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from stats_core.models.base import Data, Fit, Model, Refits, able
from stats_core.statistics.base import Statistic, Use
from stats_core.types import Floats

_LEAST_SCORE = 1e-100
"""Stands for the Asimov score at mu = 0, by which the large-sample laws divide."""
_LEAST_SLOPED = 0.1
"""Nearer to zero, the slope of a square root is lost in the tolerance of the fits."""


class ProfileStatistic(Statistic):
    """-2 ln[L(mu) / L(reference)], with the nuisance parameters fitted in both.

    Each is a function of a *score* that is smooth and never falls as the auxiliary measurement
    asks for more background. Exact sums rely on that. The defaults describe a one-sided
    statistic, whose score is its signed square root.
    """

    sides: ClassVar[tuple[int, ...]] = (1,)
    """The signs of the score in whose directions q grows."""
    signed: ClassVar[bool] = False
    non_negative: ClassVar[bool]
    """Whether the reference fit holds mu at zero or above."""

    def reference(self, model: Model, data: Data) -> Fit:
        return model.fit_free(data, non_negative=self.non_negative)

    def score(self, model: Model, data: Data, mu: Floats, reference: Fit | None = None) -> Floats:
        """`reference` spares a fit when the same data are tested at many mu."""
        reference = reference or self.reference(model, data)
        return self._score_of(model, data, model.fit(data, mu), reference)

    def _score_of(self, model: Model, data: Data, fit: Fit, reference: Fit) -> Floats:
        deviance = model.deviance(data, fit, reference)
        if self.signed:
            return deviance
        return np.copysign(np.sqrt(np.maximum(deviance, 0.0)), fit.mu - reference.mu)

    def score_and_slope(self, model: Model, data: Data, mu: float, nudge: Fit) -> Floats:
        """The score and its derivative in mu, shaped (2, batch).

        The likelihood is stationary in the nuisance parameters, so the slope needs no new fit:
        they need only move about as a fit would. `nudge` is such a move, with its small step in mu.
        """
        reference, tested = self.reference(model, data), np.full(len(data.n), mu)
        refitting = able(model, Refits) if tested.size > 1 else None
        fit = refitting.refit(data, tested, reference) if refitting else model.fit(data, tested)
        score = self._score_of(model, data, fit, reference)
        nudged = Fit(tested + nudge.mu, fit.nuisance + nudge.nuisance * (fit.nuisance != 0))
        moved = self._score_of(model, data, nudged, reference)
        with np.errstate(invalid="ignore"):
            slope = np.nan_to_num((moved - score) / nudge.mu, posinf=0, neginf=0)
        return np.array([score, slope * (self.signed or np.abs(score) > _LEAST_SLOPED)])

    def value(self, score: Floats) -> Floats:
        return np.maximum(self.sides[0] * score, 0.0) ** 2

    def reach(self, q: Floats) -> Floats:
        """How far the score must go towards a side for the statistic to be q or more."""
        return np.where(q > 0, np.sqrt(np.abs(q)), -np.inf)

    def __call__(self, model: Model, data: Data, mu: Floats) -> Floats:
        return self.given(model, data, mu, self.reference(model, data))

    def given(self, model: Model, data: Data, mu: Floats, reference: Fit) -> Floats:
        """The statistic. A mu on the side of the best one that gives zero needs no fit."""
        size, refitting = len(data.n), able(model, Refits)
        if self.signed or len(data.aux) != size or refitting is None:
            return self.value(self.score(model, data, mu, reference))
        side = np.sign(mu - reference.mu)
        mu, q = np.broadcast_to(mu, side.shape), np.zeros(side.shape)
        if not len(rows := np.flatnonzero(np.isin(side, self.sides))):
            return q
        if size == 1:
            q[rows] = self.value(self.score(model, data, mu[rows], reference))
        else:
            part = Data(data.n[rows], data.aux[rows], data.thorough)
            best = Fit(reference.mu[rows], reference.nuisance[rows])
            q[rows] = model.deviance(part, refitting.refit(part, mu[rows], best), best).clip(0)
        return q

    def normal_law(self, separation: Floats) -> tuple[Floats, Floats]:
        """The large-sample mean and width of `standardise(q)` where the Asimov score is given."""
        return self.sides[0] * separation, np.ones(separation.shape)

    def standardise(self, q: Floats, sensitivity: Callable[[], Floats]) -> Floats:
        """The function of q that is normal in large samples.

        `sensitivity()` gives the score of background-only Asimov data.
        """
        return np.sqrt(np.maximum(q, 0.0))


class Qmu(ProfileStatistic):
    """q_mu (eq. 14): zero if the best mu is above the tested one. The best mu may be negative."""

    name, uses, non_negative = "qmu", ("exclusion",), False


class QTilde(ProfileStatistic):
    """q_mu with the best mu held at zero or above (eq. 16): the default of pyhf and Combine."""

    name, non_negative = "qtilde", True
    uses: ClassVar[tuple[Use, ...]] = ("exclusion",)

    def standardise(self, q: Floats, sensitivity: Callable[[], Floats]) -> Floats:
        root, width = super().standardise(q, sensitivity), np.maximum(sensitivity(), _LEAST_SCORE)
        return np.where(root <= width, root, (q + width**2) / (2 * width))  # eq. 65


class TTilde(QTilde):
    """The two-sided ratio with the best mu at zero or above (eq. 11): Feldman and Cousins's."""

    name, uses, sides = "ttilde", ("interval",), (1, -1)

    def value(self, score: Floats) -> Floats:
        return score**2

    def root(self, standardised: Floats, sensitivity: Floats) -> Floats:
        """sqrt(q), given `standardise(q)`."""
        width = np.maximum(sensitivity, _LEAST_SCORE)
        beyond = np.sqrt(np.abs(width * (2 * standardised - width)))
        return np.where(standardised <= width, standardised, beyond)


class Q0(ProfileStatistic):
    """q_0 (eq. 12), for discovery: zero unless the best mu is positive."""

    name, uses, non_negative = "q0", ("discovery",), False
    sides, tests_background = (-1,), True

    def reference(self, model: Model, data: Data) -> Fit:
        """A maximum at positive mu counts even if one at negative mu is higher, as in toys."""
        if data.n.shape[-1] == 1:  # the free fit to one count is perfect, so it has one maximum
            return super().reference(model, data)
        bounded = model.fit_free(data, non_negative=True)
        if (excess := bounded.mu > 0).all():
            return bounded
        free = super().reference(model, data)
        deficit = ~excess & (free.mu < 0)
        nuisance = np.where(deficit[:, None], free.nuisance, bounded.nuisance)
        return Fit(np.where(deficit, free.mu, bounded.mu), nuisance)

    def score(self, model: Model, data: Data, mu: Floats, reference: Fit | None = None) -> Floats:
        return super().score(model, data, np.zeros(1), reference) + np.zeros_like(mu)

    def __call__(self, model: Model, data: Data, mu: Floats) -> Floats:
        # Every deficit gives zero, so the harder fit at negative mu is not needed.
        return self.given(model, data, np.zeros_like(mu), model.fit_free(data, non_negative=True))


class Qp(ProfileStatistic):
    """q_p = -2 ln[L(mu) / L(0)], the ratio of profile likelihoods used at the Tevatron."""

    name, uses, signed = "qp", ("discovery", "exclusion"), True

    def reference(self, model: Model, data: Data) -> Fit:
        return model.fit(data, np.zeros(1))

    def value(self, score: Floats) -> Floats:
        return score

    def reach(self, q: Floats) -> Floats:
        return q

    def standardise(self, q: Floats, sensitivity: Callable[[], Floats]) -> Floats:
        return q

    def normal_law(self, separation: Floats) -> tuple[Floats, Floats]:
        return separation, 2 * np.sqrt(np.maximum(np.abs(separation), 1e-200))  # eqs. 73, 74


def signed_significance(model: Model, data: Data) -> Floats:
    """sqrt(q_0), continued to negative values for a deficit (Li and Ma's significance)."""
    return -Q0().score(model, data, np.zeros(1))
