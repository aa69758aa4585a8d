"""The interface between the methods and the inference that is written once for all of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Data, Experiment, Fit, Model, Prior, able, prior_of
from stats_core.models.single.base import OneChannel, is_known
from stats_core.numerics.crossing import PRECISION, MarginCurve, highest_crossings
from stats_core.numerics.logs import log_conditional
from stats_core.report.numbers import in_full
from stats_core.statistics.base import Statistic
from stats_core.statistics.marginal import Qm
from stats_core.statistics.profile import ProfileStatistic, Qp
from stats_core.types import Bools, Floats, Indices, Progress

Ensemble = Literal["fitted", "nominal"]
ENSEMBLES = ("fitted", "nominal")

OBSERVED = 0.0
"""The level that stands for the observed data, rather than a background-only quantile."""

_LOWEST_LOG = -1e6
"""Stands for the logarithm of zero, from which a search could not interpolate."""
_DRIFT, _WIDE_STEP = 0.02, 0.03
"""Within a step of this relative width or more, an outcome may join a quantile's tail and leave
again. The bound on ln p allows this much for that."""


@dataclass(frozen=True)
class Question:
    """Which statistic of which experiment, and where its ensembles put the nuisance parameters."""

    experiment: Experiment
    statistic: Statistic
    ensemble: Ensemble = "fitted"
    _known_q: dict[float, float] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @property
    def model(self) -> Model:
        return self.experiment.model

    @property
    def data(self) -> Data:
        return self.experiment.data

    @property
    def channel(self) -> OneChannel | None:
        """The model, if its outcomes can be summed exactly."""
        return able(self.model, OneChannel)

    @cached_property
    def prior(self) -> Prior:
        return prior_of(self.model, self.data)

    @cached_property
    def null_fit(self) -> Fit:
        return self.model.fit(self.data, np.zeros(1))

    @cached_property
    def ordered_by_count(self) -> bool:
        """Whether q only ever falls with n. If so n orders outcomes, even where q rounds off."""
        if isinstance(self.statistic, Qp):
            return is_known(self.model)
        if not (self.statistic.marginal and self.channel):
            return False
        return self.channel.prior(self.data).log_concave or not isinstance(self.statistic, Qm)

    @cached_property
    def reference(self) -> Fit | None:
        """The fit to the observed data with which every tested mu is compared, if there is one."""
        if isinstance(self.statistic, ProfileStatistic) and not self.statistic.tests_background:
            return self.statistic.reference(self.model, self.data)
        return None

    def q(self, mu: Floats) -> Floats:
        """The observed statistic at each tested mu. A test asks for its one value repeatedly."""
        if mu.size > 1 or len(self.data.n) > 1:
            return self._q(mu)
        if (key := mu.item()) not in self._known_q:
            self._known_q[key] = self._q(mu).item()
        return np.full(mu.shape, self._known_q[key])

    def _q(self, mu: Floats) -> Floats:
        if isinstance(self.statistic, ProfileStatistic) and self.reference is not None:
            return self.statistic.given(self.model, self.data, mu, self.reference)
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
        return not np.count_nonzero(self.data.n % 1)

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


class Target(NamedTuple):
    """One limit to find: for the outcome at this level, and by CL_s or by p_mu."""

    level: float
    cls: bool


class Limit(NamedTuple):
    value: float | None
    error: float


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
    positions_are_counts = False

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

    def ratio_error(self, mu: float, at: float) -> float:
        """The standard error that sampling leaves on ln CL_s."""
        return math.hypot(*(self.relative_error(mu, true_mu, at) for true_mu in (mu, 0.0)))

    @property
    def toothed(self) -> bool:
        """Whether tails jump as mu varies. If so, it provides `log_bound`."""
        return False

    def log_bound(
        self, mu: Floats, true_mu: Floats, at: Floats, other_mu: Floats, other_at: Floats
    ) -> Floats:
        """What bounds the teeth between two mu: ln P(an outcome lies in either upper tail).

        Under background alone, by which CL_s divides, it is ln P(an outcome lies in both).
        """
        raise NotImplementedError

    def positions(self, mu: Floats, level: Floats) -> Floats:
        """The position of each outcome: the observed one, or a background-only quantile."""
        at, expected = np.empty_like(mu), level != OBSERVED
        if (size := np.count_nonzero(expected)) < mu.size:
            at[~expected] = self.observed(mu[~expected])
        if size:
            at[expected] = self.quantile(mu[expected], np.zeros(size), level[expected]).at
        return at

    def margin(self, alpha: float, cls: Bools | bool, mu: Floats, *rest: Floats) -> Floats:
        """ln(p / alpha), where p is CL_s if `cls`, or else p_mu. It is negative if mu is excluded.

        `rest` is the position at `mu`. With another mu and its position as well, the result is the
        envelope: a bound on the margin between the two.
        """
        tail = self.log_tail if len(rest) == 1 else self.log_bound
        any_cls, null = np.count_nonzero(cls), np.zeros(mu.shape)
        if any_cls and np.ndim(cls):  # points of both kinds, in one call
            pairs = [(mu, mu), (mu, null), *((each, each) for each in rest)]
            logs = tail(*[np.concatenate([first, second[cls]]) for first, second in pairs])
            log_p = logs[: mu.size]
            log_p[cls] = log_conditional(log_p[cls], logs[mu.size :])
        else:  # as a question with an outcome for each point needs
            log_p = tail(mu, mu, *rest)
            if any_cls:
                log_p = log_conditional(log_p, tail(mu, null, *rest))
        return log_margin(log_p, alpha)

    def crossings(
        self,
        targets: Sequence[Target],
        curves: Sequence[MarginCurve],
        alpha: float,
        progress: Progress | None = None,
    ) -> list[Limit]:
        """For each target, the highest x on its curve at which mu = |x| is not excluded."""
        levels, cls = map(np.array, zip(*targets, strict=True))
        seen: dict[tuple[int, float], float] = {}

        def margin(which: Indices, x: Floats) -> Floats:
            mu = np.abs(x)
            at = self.positions(mu, levels[which])
            if self.toothed:
                seen.update(zip(zip(which, mu, strict=True), at, strict=True))
            return self.margin(alpha, cls[which], mu, at)

        def envelope(which: Indices, *step: Floats) -> Floats:
            left, right = (
                (mu, np.array([seen[key] for key in zip(which, mu, strict=True)]))
                for mu in np.abs(step)
            )
            if "interval" in self.question.statistic.uses:  # p may rise towards either end
                both_ways = np.hstack([[*left, *right], [*right, *left]])
                bounds = self.margin(alpha, np.tile(cls[which], 2), *both_ways)
                return np.asarray(bounds.reshape(2, -1).max(axis=0))
            drifts = (1 - left[0] / right[0] > _WIDE_STEP) & (levels[which] != OBSERVED)
            return np.asarray(self.margin(alpha, cls[which], *left, *right) + _DRIFT * drifts)

        found = highest_crossings(curves, margin, envelope if self.toothed else None, progress)
        return [Limit(x, PRECISION * abs(x) if x and x < math.inf else 0.0) for x in found]


def log_margin(log_p: Floats, alpha: float) -> Floats:
    return np.maximum(log_p, _LOWEST_LOG) - math.log(alpha)


class Method(ABC):
    """Settings for one way of finding distributions."""

    name: ClassVar[str]
    exact: ClassVar[bool] = False
    sampled: ClassVar[bool] = False
    """Whether its answers have sampling errors, and so take long."""
    approximate: ClassVar[bool] = False
    """Whether it relies on large counts."""
    guarded: ClassVar[bool] = False
    """Whether it gives the default answer, which no uncertainty strengthens."""

    @abstractmethod
    def distribution(self, question: Question, progress: Progress | None = None) -> Distribution:
        """Raises `InputError` if the method cannot answer the question."""

    def chosen_for(self, question: Question, *, blind: bool = False) -> "Method":
        """The method that does the work. A `blind` question does not test the observed counts."""
        return self

    def seconds(self, question: Question, search: Callable[[], MarginCurve] | None = None) -> float:
        """Roughly the time that sampling for one limit takes on one core.

        That is judged by the model's size, unless a brief trial may be made of its `search`.
        """
        return 0.0

    def limited_to(self, toys: int) -> "Method":
        """The method with this many toys, if it would otherwise choose their number itself."""
        return self

    @property
    def precision(self) -> float:
        """The relative error on a limit at which it stops work, if it works towards one."""
        return math.inf

    @property
    def label(self) -> str:
        return self.name

    def describe(self) -> dict[str, Any]:
        """The name and settings as plain JSON values."""
        return {"name": self.name}
