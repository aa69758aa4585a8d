"""An experiment that has not yet run: how it scales with exposure, and its median results."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.inference import tails
from stats_core.inference.checks import one_channel
from stats_core.inference.guard import guards_for, weakened
from stats_core.inference.hypotests import z_of
from stats_core.inference.limit_search import find_limits
from stats_core.io.summary import blinded
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.asymptotic_validity import irregularity
from stats_core.methods.base import Question, Target
from stats_core.methods.exact import Exact
from stats_core.models.base import Experiment
from stats_core.models.general import General
from stats_core.models.general.adjust import at_exposure
from stats_core.models.general.convert import as_general
from stats_core.models.single.base import OneChannel
from stats_core.models.single.known import Known
from stats_core.numerics.roots import Bracket, narrow
from stats_core.statistics.profile import Q0, QTilde, signed_significance
from stats_core.studies.coverage.exact.sums import rejection_probability
from stats_core.studies.coverage.exact.verdicts import tests_for

Uncertainty = Literal["shrinks", "fixed"]
UNCERTAINTIES: dict[Uncertainty, str] = {
    "shrinks": "the background's relative uncertainty shrinks as 1/sqrt(exposure)",
    "fixed": "the background's relative uncertainty stays fixed",
}

MAX_EXACT_EVENTS = 100_000
"""Exact medians are summed up to this many expected events."""
MAX_REFITTED_EVENTS = 100
"""Beyond this many, the fitted b varies too little between outcomes to move the median."""

_HIGHEST_REFITTED_Z = 25.0
"""Beyond this, the z of the median q0 is used as it is."""
_Z_PRECISION = 1e-3
_ONE, _HALF = np.ones(1), np.full(1, 0.5)


class Projection(ABC):
    """The median results of an experiment, from its Asimov data."""

    b: float
    """The true background, in events."""

    @property
    @abstractmethod
    def s(self) -> float:
        """The signal events at mu = 1."""

    @property
    def events(self) -> float:
        return self.s + self.b

    @abstractmethod
    def at_exposure(self, exposure: float) -> Self:
        """With this many times the signal and the background."""

    @abstractmethod
    def _asimov(self, mu: float) -> Experiment: ...

    def z_asimov(self) -> float:
        typical = self._asimov(1)
        return max(signed_significance(typical.model, typical.data).item(), 0.0)

    def exact_medians(self, cl: float, limit: float) -> tuple[float | None, float | None]:
        """The default method's Z and limit, where they can be summed. `limit` is the Asimov one."""
        return None, None

    def z_ceiling(self) -> float | None:
        return None

    @property
    def misleads(self) -> bool:
        """Whether the Asimov values are rough, with no exact ones to put beside them."""
        return False

    def median_limit(self, cl: float, *, exact: bool) -> float:
        """The median CL_s limit on mu without signal: the middle of the pre-fit band.

        The exact one is guarded, as the default method's is. The other is asymptotic.
        """
        question = Question(self._asimov(0), QTilde(), "nominal")
        targets, guards = [Target(0.5, cls=True)], guards_for(question, None, blind=True)
        found = find_limits(question, Exact() if exact else Asymptotic(), targets, 1 - cl)
        return weakened(guards if exact else (), targets, found, 1 - cl)[0].value or 0.0


@dataclass(frozen=True)
class GeneralPlan(Projection):
    """Any model that lists its channels, with the counts that its backgrounds lead to expect."""

    model: General
    b: float
    uncertainty: Uncertainty

    @classmethod
    def of(cls, experiment: Experiment, uncertainty: Uncertainty) -> "GeneralPlan":
        model = as_general(blinded(experiment))
        expected = model.asimov(np.zeros(1), model.nominal(model.observed)).n[0]
        model = General(model.description.with_counts(expected))
        return cls(model, expected.sum(), errors.choice("uncertainty", uncertainty, UNCERTAINTIES))

    @property
    def s(self) -> float:
        return Experiment(self.model, self.model.observed).signal

    def at_exposure(self, exposure: float) -> Self:
        shrinks = self.uncertainty == "shrinks"
        model = General(at_exposure(self.model.description, exposure, shrinks=shrinks))
        return replace(self, model=model, b=self.b * exposure)

    def _asimov(self, mu: float) -> Experiment:
        truth = self.model.nominal(self.model.observed)
        return Experiment(self.model, self.model.asimov(np.array([mu]), truth))

    @property
    def misleads(self) -> bool:
        question = Question(self._asimov(0), QTilde(), "nominal")
        return not irregularity(question, blind=True).is_negligible


@dataclass(frozen=True)
class Plan(Projection):
    """One channel, its true background, and how its constraint scales with exposure."""

    model: OneChannel
    b: float
    uncertainty: Uncertainty

    @classmethod
    def of(cls, experiment: Experiment, uncertainty: Uncertainty) -> "Plan":
        return cls(
            *one_channel(experiment), errors.choice("uncertainty", uncertainty, UNCERTAINTIES)
        )

    @property
    def s(self) -> float:
        return self.model.s

    def with_signal(self, s: float) -> "Plan":
        return replace(self, model=replace(self.model, s=s))

    def at_exposure(self, exposure: float) -> Self:
        model = self.model.at_exposure(exposure, shrinks=self.uncertainty == "shrinks")
        return replace(self, model=model, b=self.b * exposure)

    def _asimov(self, mu: float) -> Experiment:
        return Experiment(self.model, self.model.asimov(np.array([mu]), np.array([[self.b]])))

    def exact_medians(self, cl: float, limit: float) -> tuple[float | None, float | None]:
        sums_limit = self.b + limit * self.s <= MAX_EXACT_EVENTS
        return (
            self.z_exact() if self.events <= MAX_EXACT_EVENTS else None,
            self.median_limit(cl, exact=True) if sums_limit else None,
        )

    def z_exact(self) -> float:
        """The median of the significances that the default method would report."""
        z = self._z_of_median_q()
        if not self._refits or z > _HIGHEST_REFITTED_Z:
            return z
        if self.surplus(_Z_PRECISION) < 0:
            return 0.0
        bracket = Bracket.between(np.array([_Z_PRECISION]), np.array([z + 3]))
        found = narrow(
            lambda at, _: np.array([-self.surplus(at.item())]),
            bracket,
            np.array([_Z_PRECISION]),
            guess=(np.array([z]), _ONE),
        )
        return (found.low + found.high).item() / 2

    def surplus(self, z: float) -> float:
        """About `z_exact() - z`, with the same sign, for much less work."""
        if not self._refits:
            return self._z_of_median_q() - z
        tests = tests_for(self.model, "default", float(special.ndtr(-z)), [None])
        b, signal = np.array([[self.b], [self.model.s]])
        power = rejection_probability(tests, b, signal, about=0.5).final.item()
        return float(np.clip(special.ndtri(power), -5, 5))

    @property
    def _refits(self) -> bool:
        return self.events <= MAX_REFITTED_EVENTS and not self.model.known

    def _z_of_median_q(self) -> float:
        """The significance that is reported for a typical outcome with the median q0."""
        typical = self._asimov(1)
        truth = Exact().distribution(Question(typical, Q0(), "nominal"))
        median = truth.quantile(_ONE, _ONE, _HALF).at
        typical = Experiment(self.model, truth.typical_outcome(_ONE, median))
        analysis = Exact().distribution(Question(typical, Q0()))
        z = z_of(tails.discovery_tail(analysis, _ONE, median).item())
        if self.model.known:
            return z
        return min(z, replace(self, model=Known(self.model.s))._z_of_median_q())

    def z_ceiling(self) -> float:
        """The Asimov significance at unlimited exposure, where only the constraint is in doubt."""
        if self.uncertainty == "shrinks" or self.model.known:
            return math.inf
        b, everything = np.array([self.b]), np.array([self.events])
        half = self.model.aux_half_deviance(self.model.aux_mean(b), everything, b).item()
        return math.sqrt(max(2 * half, 0.0))
