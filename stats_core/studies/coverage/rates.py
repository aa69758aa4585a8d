"""Coverage and false-discovery rate as functions of the true background and signal."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.typing import ArrayLike

from stats_core.inference.checks import one_channel
from stats_core.inference.limits import MIN_POWER, Rule
from stats_core.models.base import Experiment
from stats_core.report.numbers import with_error
from stats_core.studies.coverage.exact.sums import rejection_probability
from stats_core.studies.coverage.exact.verdicts import discovery_tests, limit_tests
from stats_core.studies.coverage.procedures import (
    LimitStudy,
    Procedure,
    ProcedureStudy,
    checked_procedure,
    truths,
)
from stats_core.types import Floats, Progress


@dataclass(frozen=True, repr=False, kw_only=True)
class Coverage(LimitStudy):
    """`b`, `mu` and `coverage` have one shape."""

    b: Floats
    mu: Floats
    coverage: Floats

    derived: ClassVar[tuple[str, ...]] = ("worst",)

    @property
    def worst(self) -> float:
        return float(self.coverage.min())

    def subject(self) -> str:
        return f"Coverage of the {self.limit_name}"

    def rows(self) -> list[tuple[str, str]]:
        def describe(at: int) -> str:
            where = f"b = {self.b.flat[at]:.4g}, mu = {self.mu.flat[at]:.4g}"
            return f"{self.coverage.flat[at]:.4f} at {where}"

        if self.coverage.size == 1:
            return [("coverage", describe(0))]
        return [
            (f"lowest of {self.coverage.size:,}", describe(int(self.coverage.argmin()))),
            ("highest", describe(int(self.coverage.argmax()))),
        ]


@dataclass(frozen=True, repr=False, kw_only=True)
class FalseDiscoveryRate(ProcedureStudy):
    """`b` and `rate` have one shape."""

    alpha: float
    b: Floats
    rate: Floats

    derived: ClassVar[tuple[str, ...]] = ("worst",)

    @property
    def worst(self) -> float:
        return float(self.rate.max())

    def subject(self) -> str:
        return f"Chance of p0 < {self.alpha:.3g} without signal"

    def rows(self) -> list[tuple[str, str]]:
        def describe(at: int) -> str:
            rate = float(self.rate.flat[at])
            return (
                f"{with_error(rate)} ({rate / self.alpha:.3g} × alpha) at b = {self.b.flat[at]:.4g}"
            )

        if self.rate.size == 1:
            return [("rate", describe(0))]
        return [
            (f"highest of {self.rate.size:,}", describe(int(self.rate.argmax()))),
            ("lowest", describe(int(self.rate.argmin()))),
        ]


def coverage(
    experiment: Experiment,
    b: ArrayLike | None = None,
    mu: ArrayLike = 1.0,
    procedure: Procedure | None = None,
    rule: Rule = "cls",
    cl: float = 0.95,
    *,
    min_power: float = MIN_POWER,
    progress: Progress | None = None,
) -> Coverage:
    """The probability that `upper_limit` reports a limit at or above the true mu.

    `b` and `mu` are the truth, and broadcast; b is the nominal one unless given. The experiment
    supplies s and the constraint. Without a `procedure` the limit is the one that `upper_limit`
    reports without a method. "profile" and "asymptotic" use qtilde, and "marginal" qm_prime.
    """
    model, procedure = one_channel(experiment)[0], checked_procedure(procedure)
    true_b, true_mu = truths(experiment, b, mu)
    tests = limit_tests(model, procedure, rule, cl, min_power)
    missed = rejection_probability(tests, true_b.ravel(), model.s * true_mu.ravel(), progress)
    return Coverage(
        experiment=experiment,
        procedure=procedure,
        rule=rule,
        cl=float(cl),
        min_power=float(min_power),
        b=true_b,
        mu=true_mu,
        coverage=(1 - missed.unguarded).reshape(true_b.shape),
    ).guarded(procedure, coverage=(1 - missed.final).reshape(true_b.shape))


def false_discovery_rate(
    experiment: Experiment,
    b: ArrayLike | None = None,
    procedure: Procedure | None = None,
    alpha: float = 0.05,
    *,
    progress: Progress | None = None,
) -> FalseDiscoveryRate:
    """The probability that `significance` reports p0 < alpha when there is no signal.

    Without a `procedure`, p0 is the one that `significance` reports without a method. "profile"
    and "asymptotic" use q0, and "marginal" qm_prime.
    """
    procedure = checked_procedure(procedure)
    true_b, zeros = truths(experiment, b, 0.0)
    tests = discovery_tests(one_channel(experiment)[0], procedure, alpha)
    rate = rejection_probability(tests, true_b.ravel(), zeros.ravel(), progress)
    return FalseDiscoveryRate(
        experiment=experiment,
        procedure=procedure,
        alpha=tests[0].alpha,
        b=true_b,
        rate=rate.unguarded.reshape(true_b.shape),
    ).guarded(procedure, rate=rate.final.reshape(true_b.shape))
