"""Coverage and false-discovery rate as functions of the true background and signal."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference.checks import alpha_of, ask, is_exact, one_channel, strengths
from stats_core.inference.limits import MIN_POWER, RULES, Rule, checked_min_power
from stats_core.io.summary import blinded
from stats_core.methods.toys import to_seed
from stats_core.models.base import Experiment
from stats_core.progress import stages
from stats_core.report.numbers import with_error
from stats_core.studies.coverage.exact.sums import rejection_probability
from stats_core.studies.coverage.exact.verdicts import discovery_tests, limit_tests
from stats_core.studies.coverage.procedures import (
    MAX_COVERAGE_POINTS,
    PROCEDURES,
    LimitStudy,
    Procedure,
    ProcedureStudy,
    checked_procedure,
    truths,
)
from stats_core.studies.coverage.sampled import Test, covered_share
from stats_core.types import Floats, Progress, Seed

_TOYS, _MOST_TOYS = 1000, 10_000_000


@dataclass(frozen=True, repr=False, kw_only=True)
class Coverage(LimitStudy):
    """How often a limit lies at or above the truth.

    Attributes
    ----------
    b, mu, coverage
        The true background in events, the true signal strength, and the coverage there. They
        have one shape.
    toys
        The number of pseudo-experiments at each point, or None if the coverage is an exact sum.
    """

    b: Floats
    mu: Floats
    coverage: Floats
    toys: int | None = None

    derived: ClassVar[tuple[str, ...]] = ("error", "worst")

    @property
    def error(self) -> Floats:
        """The sampling error of each coverage. With no miss it is that of one."""
        if self.toys is None:
            return np.zeros_like(self.coverage)
        return np.sqrt(np.maximum(self.coverage * (1 - self.coverage), 1 / self.toys) / self.toys)

    def title(self) -> str:
        if self.toys is None:
            return super().title()
        how = PROCEDURES[self.procedure].replace("exact", "toys")
        return f"{self.subject()} ({how}; {self.toys:,} pseudo-experiments)"

    @property
    def worst(self) -> float:
        return float(self.coverage.min())

    def subject(self) -> str:
        return f"Coverage of the {self.limit_name}"

    def rows(self) -> list[tuple[str, str]]:
        def describe(at: int) -> str:
            where = f"b = {self.b.flat[at]:.4g}, mu = {self.mu.flat[at]:.4g}"
            value, error = self.coverage.flat[at], self.error.flat[at]
            return f"{with_error(value, error) if error else f'{value:.4f}'} at {where}"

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
    toys: int | None = None,
    rng: Seed = 0,
    progress: Progress | None = None,
) -> Coverage:
    """The probability that `upper_limit` reports a limit at or above the true mu.

    For one channel with an uncertain background it is an exact sum over all outcomes. For any
    other model it is the share of pseudo-experiments in which the true mu is not excluded.

    Parameters
    ----------
    experiment
        Supplies the signal and the constraints. Its signal regions' counts are not used.
    b
        The true background of one channel, in events. By default it is the nominal one.
    mu
        The true signal strength. It broadcasts against `b`.
    procedure
        By default, the limit that `upper_limit` reports without a method. "profile" and
        "asymptotic" use qtilde, and "marginal" qm_prime.
    rule, cl, min_power
        As for `upper_limit`.
    toys
        The number of pseudo-experiments. If no exact sum is possible it is 1,000 by default.
    rng
        Their seed.
    progress
        Called with the fraction of the work that is done.
    """
    procedure = checked_procedure(procedure)
    if toys is not None or not is_exact(experiment):
        rule, alpha = errors.choice("rule", rule, RULES), alpha_of(cl)
        test = Test(1.0, procedure, rule, alpha, checked_min_power(min_power))
        return _sampled(experiment, b, mu, test, _TOYS if toys is None else toys, rng, progress)
    model = one_channel(experiment)[0]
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


def _sampled(
    experiment: Experiment,
    b: ArrayLike | None,
    mu: ArrayLike,
    test: Test,
    toys: int,
    rng: Seed,
    progress: Progress | None,
) -> Coverage:
    if b is not None:
        raise InputError(
            "b", "Pseudo-experiments are drawn at the nominal backgrounds, so leave b out."
        )
    toys = errors.whole("toys", toys, "It counts pseudo-experiments.", low=1, high=_MOST_TOYS)
    truth = blinded(ask(experiment, "qtilde", "nominal", None).experiment)
    seed = to_seed(rng)
    true_mu = strengths(truth, mu, MAX_COVERAGE_POINTS, zero=True)
    shares = [
        covered_share(truth, replace(test, mu=each), toys, seed, report)
        for each, report in zip(true_mu.flat, stages(progress, *[1] * true_mu.size), strict=True)
    ]
    background = truth.model.yields(truth.model.nominal(truth.data))[1].sum()
    return Coverage(
        experiment=truth,
        procedure=test.procedure,
        rule=test.rule,
        cl=1 - test.alpha,
        min_power=test.min_power,
        b=np.full_like(true_mu, background),
        mu=true_mu,
        coverage=np.reshape(shares, true_mu.shape),
        toys=toys,
    )


def false_discovery_rate(
    experiment: Experiment,
    b: ArrayLike | None = None,
    procedure: Procedure | None = None,
    alpha: float = 0.05,
    *,
    progress: Progress | None = None,
) -> FalseDiscoveryRate:
    """The probability that `significance` reports p0 < alpha when there is no signal.

    Parameters
    ----------
    experiment
        One channel. It supplies s and the constraint; its n is not used.
    b
        The true backgrounds, in events. By default it is the nominal one.
    procedure
        By default, the p0 that `significance` reports without a method. "profile" and "asymptotic"
        use q0, and "marginal" qm_prime.
    alpha
        The p-value below which a discovery is claimed.
    progress
        Called with the fraction of the work that is done.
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
