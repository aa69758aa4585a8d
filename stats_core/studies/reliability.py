"""How far each method can be trusted for one experiment, over the backgrounds it may have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from stats_core.errors import TooLargeError
from stats_core.inference.checks import one_channel
from stats_core.inference.limits import ExpectedLimits, check_is_limit
from stats_core.progress import stages
from stats_core.report.numbers import EVIDENCE
from stats_core.results import ExperimentResult
from stats_core.studies.coverage.procedures import Procedure, each_procedure
from stats_core.studies.coverage.rates import coverage, false_discovery_rate
from stats_core.studies.limit_curves import reach_of
from stats_core.types import Progress

MAX_BACKGROUND = 100
"""Every outcome is refitted, which past this takes many seconds."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Reliability(ExperimentResult):
    """The worst cases on a grid of true backgrounds and signals, whose ends are `b` and `mu`.

    Attributes
    ----------
    coverage
        The lowest coverage of each procedure.
    false_evidence
        Each procedure's highest chance of p0 < `alpha` without signal.
    alpha
        The p-value of a 3 sigma excess.
    """

    cl: float
    b: tuple[float, float]
    mu: tuple[float, float]
    alpha: float
    coverage: Mapping[Procedure, float]
    false_evidence: Mapping[Procedure, float]

    def title(self) -> str:
        return (
            f"Worst cases for b from {self.b[0]:.3g} to {self.b[1]:.3g} "
            f"and mu from {self.mu[0]:.3g} to {self.mu[1]:.3g}"
        )

    def rows(self) -> list[tuple[str, str]]:
        return [
            (name, f"coverage {covered:.4f}, false evidence {self.false_evidence[name]:.3g}")
            for name, covered in self.coverage.items()
        ]


def reliability(limit: ExpectedLimits, *, progress: Progress | None = None) -> Reliability:
    """Each procedure's lowest coverage, and highest chance of a false 3 sigma excess.

    The true b runs over the central 95% of its prior, and mu over the limit's band.

    Parameters
    ----------
    limit
        A result of `upper_limit` or `expected_limits`, for one channel.
    progress
        Called with the fraction of the work that is done.
    """
    check_is_limit(limit)
    experiment = limit.experiment
    prior = one_channel(experiment)[0].prior(experiment.data)
    low, high = np.quantile(prior.draw(20_000, np.random.default_rng(0)), [0.025, 0.975]).tolist()
    if high > MAX_BACKGROUND:
        raise TooLargeError(
            "experiment",
            f"This summary is for backgrounds of up to {MAX_BACKGROUND} events, and this one may "
            f"be {high:,.0f}.",
        )
    limit.compute_expected()
    top = reach_of(limit, limit.expected)
    # At few events coverage is a saw, whose teeth lie just above the possible limits.
    bottom, top = limit.expected[0] or top / 10, 1.05 * top
    b, mu = np.unique(np.linspace(low, high, 9)), np.linspace(bottom, top, 8)
    alpha = float(special.ndtr(-EVIDENCE))
    how: dict[str, Any] = {"rule": limit.rule, "cl": limit.cl, "min_power": limit.min_power}
    first, second = stages(progress, 5, 1)
    covered = each_procedure(coverage, experiment, b[:, None], mu, progress=first, **how)
    false = each_procedure(false_discovery_rate, experiment, b, alpha=alpha, progress=second)
    return Reliability(
        experiment=experiment,
        cl=limit.cl,
        b=(low, high),
        mu=(bottom, top),
        alpha=alpha,
        coverage={each.procedure: each.worst for each in covered},
        false_evidence={each.procedure: each.worst for each in false},
    )
