"""Repeat the experiment, and set a limit each time."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stats_core import errors
from stats_core.inference.checks import one_channel, signal_strength
from stats_core.inference.limits import MIN_POWER, Rule
from stats_core.models.base import Experiment
from stats_core.progress import stages
from stats_core.studies.coverage.exact.verdicts import SMALLEST_SIGNAL, OutcomeTest, limit_tests
from stats_core.studies.coverage.procedures import (
    PROCEDURES,
    LimitStudy,
    Procedure,
    checked_procedure,
    truths,
)
from stats_core.types import Bools, Floats, Progress

MAX_REPEATS = 10_000
MAX_EVENTS = 100_000
_AT_ONCE = 200


@dataclass(frozen=True, repr=False, kw_only=True)
class Repeats(LimitStudy):
    """Simulated experiments, each with its limit. `covered` says which hold the truth.

    Attributes
    ----------
    b, mu
        The truth.
    n
        Each experiment's count.
    measured_b
        What its auxiliary measurement alone says of b: m / tau, or b_meas held at 0 or above.
    limits
        Its limit on mu. An empty interval is 0.
    """

    b: float
    mu: float
    rng: int
    n: Floats
    measured_b: Floats
    limits: Floats

    derived: ClassVar[tuple[str, ...]] = ("covered", "fraction")

    @property
    def covered(self) -> Bools:
        return (self.limits >= self.mu) & (self.limits > 0)

    @property
    def fraction(self) -> float:
        return float(self.covered.mean())

    def title(self) -> str:
        limits = f"The {self.limit_name} of {self.n.size:,} experiments"
        return f"{limits} ({PROCEDURES[self.procedure]}; seed {self.rng})"

    def rows(self) -> list[tuple[str, str]]:
        error = math.sqrt(self.fraction * (1 - self.fraction) / self.n.size)
        share = f"{self.fraction:.3f} ± {error:.3f}" if error else f"{self.fraction:g}"
        return [
            ("truth", f"b = {self.b:g}, mu = {self.mu:g}"),
            ("covered", f"{self.covered.sum():,} ({share})"),
            ("empty", f"{np.count_nonzero(self.limits == 0):,}"),
        ]


def repeat_experiment(
    experiment: Experiment,
    b: float | None = None,
    mu: float = 1.0,
    procedure: Procedure | None = None,
    rule: Rule = "cls",
    cl: float = 0.95,
    *,
    size: int = 100,
    rng: int = 0,
    min_power: float = MIN_POWER,
    progress: Progress | None = None,
) -> Repeats:
    """Draw `size` outcomes at the true b and mu, and find the upper limit for each.

    One seed and size give the same outcomes under every procedure and rule.

    Parameters
    ----------
    experiment
        One channel. It supplies s and the constraint; its n is not used.
    b, mu
        The true background, by default the nominal one, and the true signal strength.
    procedure, rule, cl, min_power
        As for `coverage`.
    size, rng
        The number of experiments, and their seed.
    progress
        Called with the fraction of the work that is done.
    """
    model, nominal = one_channel(experiment)
    procedure = checked_procedure(procedure)
    mu = signal_strength("mu", mu, experiment, zero=True)
    b = errors.count("b", nominal if b is None else b, "It is the true background, in events.")
    truths(experiment, b, mu)
    if (events := b + mu * model.s) > MAX_EVENTS:
        raise errors.TooLargeError(
            "b", f"b + mu s must be at most {MAX_EVENTS:,} events, got {events:,.0f}."
        )
    size = errors.whole("size", size, "It is the number of experiments.", low=1, high=MAX_REPEATS)
    rng = errors.whole("rng", rng, "It is the seed of the random numbers.")
    tests = limit_tests(model, procedure, rule, cl, min_power)

    data = model.sample(mu, np.array([b]), size, np.random.default_rng(rng))
    outcomes, inverse = np.unique(data.n[:, 0] + 1j * data.aux[:, 0], return_inverse=True)
    parts = np.array_split(outcomes, -(-outcomes.size // _AT_ONCE))
    named = [test for test in tests if not test.frozen]
    reports = iter(stages(progress, *[1] * (len(parts) * len(named))))
    limits = guarded = np.concatenate(
        [
            np.max([test.limits(part.real, part.imag, next(reports)) for test in named], axis=0)
            for part in parts
        ]
    )
    for guard in tests[len(named) :]:
        guarded = _raised(guarded, guard, outcomes.real, outcomes.imag)
    return Repeats(
        experiment=experiment,
        procedure=procedure,
        rule=rule,
        cl=float(cl),
        min_power=float(min_power),
        b=b,
        mu=mu,
        rng=rng,
        n=data.n[:, 0],
        measured_b=model.measured_background(data.aux[:, 0]),
        limits=limits[inverse] / model.s,
    ).guarded(procedure, limits=guarded[inverse] / model.s)


def _raised(limits: Floats, guard: OutcomeTest, n: Floats, aux: Floats) -> Floats:
    """Each limit, or the guard's where that is higher. Only those are searched for."""
    higher = guard.margin(n, aux, np.maximum(limits, SMALLEST_SIGNAL)) >= 0
    raised = limits.copy()
    raised[higher] = np.maximum(limits[higher], guard.limits(n[higher], aux[higher]))
    return raised
