"""The interface between the methods and the inference that is written once for all of them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Data, Experiment, Fit, Model, Prior
from stats_core.models.single.known import Known
from stats_core.models.single.priors import BackgroundPrior
from stats_core.report.numbers import in_full
from stats_core.statistics.base import Statistic
from stats_core.statistics.marginal import Qm
from stats_core.statistics.profile import ProfileStatistic, Qp
from stats_core.types import Floats, Progress

Ensemble = Literal["fitted", "nominal"]
ENSEMBLES = ("fitted", "nominal")


@dataclass(frozen=True)
class Question:
    """Which statistic of which experiment, and where its ensembles put the nuisance parameters."""

    experiment: Experiment
    statistic: Statistic
    ensemble: Ensemble = "fitted"

    @property
    def model(self) -> Model:
        return self.experiment.model

    @property
    def data(self) -> Data:
        return self.experiment.data

    @cached_property
    def prior(self) -> Prior:
        return self.model.prior(self.data)

    @cached_property
    def null_fit(self) -> Fit:
        return self.model.fit(self.data, np.zeros(1))

    @cached_property
    def ordered_by_count(self) -> bool:
        """Whether q only ever falls with n. If so n orders outcomes, even where q rounds off."""
        if isinstance(self.statistic, Qp):
            return isinstance(self.model, Known)
        if not (self.statistic.marginal and isinstance(self.prior, BackgroundPrior)):
            return False
        return self.prior.log_concave or not isinstance(self.statistic, Qm)

    @cached_property
    def _reference(self) -> Fit | None:
        if isinstance(self.statistic, ProfileStatistic) and not self.statistic.tests_background:
            return self.statistic.reference(self.model, self.data)
        return None

    def q(self, mu: Floats) -> Floats:
        """The observed statistic at each tested mu."""
        if isinstance(self.statistic, ProfileStatistic) and self._reference is not None:
            score = self.statistic.score(self.model, self.data, mu, self._reference)
            return self.statistic.value(score)
        return self.statistic(self.model, self.data, mu)

    def nuisance(self, true_mu: Floats) -> Floats:
        """The nuisance parameters of the ensemble at each true mu, shaped (batch, parameters)."""
        if self.ensemble == "fitted" and true_mu.any():
            return self.model.fit(self.data, true_mu).nuisance
        fixed = (
            self.null_fit.nuisance if self.ensemble == "fitted" else self.model.nominal(self.data)
        )
        return fixed + np.zeros((true_mu.size, 1))

    @property
    def has_whole_counts(self) -> bool:
        return bool(np.all(self.data.n == np.rint(self.data.n)))

    def require_whole_counts(self) -> None:
        if not self.has_whole_counts:
            fractional = self.data.n[self.data.n != np.rint(self.data.n)][0]
            raise InputError(
                "n",
                f"n must be a whole number, got {in_full(fractional)}. "
                "Only the asymptotic method accepts fractional (Asimov) counts.",
            )


def none_seen_bound(toys: int) -> float:
    """The 95% upper bound on the probability of a tail in which none of the toys fell."""
    return -math.expm1(math.log(0.05) / toys)


class Quantile(NamedTuple):
    at: Floats
    """The highest position whose upper tail reaches the level."""
    beyond: Floats
    """The next position up, whose upper tail does not."""


class Distribution(ABC):
    """How a question's statistic is distributed, for any tested and true signal strengths.

    Every argument is an array of one length, so that one call serves many points. A *position*
    stands for a value of the statistic; only the distribution that made it can read it.
    """

    resolution = 0.0
    """The 95% bound on a probability that came out as zero."""

    def __init__(self, question: Question) -> None:
        self.question = question

    @abstractmethod
    def observed(self, mu: Floats) -> Floats:
        """The position of the observed data."""

    @abstractmethod
    def log_tail(self, mu: Floats, true_mu: Floats, at: Floats, *, upper: bool = True) -> Floats:
        """ln P(q >= at) if `upper`, else ln P(q <= at). Ties are included."""

    @abstractmethod
    def quantile(self, mu: Floats, true_mu: Floats, level: Floats) -> Quantile:
        """Where the upper tail reaches `level`."""

    def locate(self, mu: Floats, q: Floats) -> Floats:
        """The position of a given value of the statistic."""
        return q

    def relative_error(self, mu: float, true_mu: float, at: float, *, upper: bool = True) -> float:
        """The standard error that sampling leaves on `log_tail`."""
        return 0.0

    @property
    def toothed(self) -> bool:
        """Whether tails jump as mu varies. If so, it provides `log_union`."""
        return False

    def log_union(
        self, mu: Floats, true_mu: Floats, at: Floats, other_mu: Floats, other_at: Floats
    ) -> Floats:
        """ln P(an outcome lies in either upper tail), which bounds the teeth between two mu."""
        raise NotImplementedError


@runtime_checkable
class Method(Protocol):
    """Settings for one way of finding distributions."""

    name: ClassVar[str]

    def distribution(self, question: Question, progress: Progress | None = None) -> Distribution:
        """Raises `InputError` if the method cannot answer the question."""

    def describe(self) -> dict[str, Any]:
        """The name and settings as plain JSON values."""
