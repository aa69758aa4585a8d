"""Many on/off experiments with one truth: their statistics and limits, beside the exact laws."""

from dataclasses import dataclass

import numpy as np

from stats_core import errors
from stats_core.inference.limits import Rule
from stats_core.models.base import Data
from stats_core.models.constructors import on_off
from stats_core.numerics import poisson
from stats_core.progress import stages
from stats_core.results import Result
from stats_core.statistics.profile import Q0
from stats_core.studies.coverage.procedures import Procedure
from stats_core.studies.coverage.rates import coverage
from stats_core.studies.coverage.repeats import Repeats, repeat_experiment
from stats_core.types import Floats, Progress

MAX_MEAN = 1_000
_BINS = 14
_BEYOND_EACH_END = 2e-3
_DEPTH = 30.0
"""Counts less likely than about exp(-this) are left out of the exact sum."""


@dataclass(frozen=True, eq=False, repr=False)
class OnOffEnsemble(Result):
    """`limits` and `coverage` are by procedure: "marginal" and "profile"."""

    s: float
    n: Floats
    m: Floats
    q: Floats
    """Each experiment's discovery statistic q_0."""
    edges: Floats
    """Of the bins of q. The first and the last bin also hold what lies beyond them."""
    probabilities: Floats
    """Of each bin, summed over every outcome (n, m)."""
    limits: dict[Procedure, Repeats]
    coverage: dict[Procedure, float]

    def title(self) -> str:
        return f"{self.n.size:,} on/off experiments with a true signal of {self.s:g} events"

    def rows(self) -> list[tuple[str, str]]:
        return [
            (name, f"{run.fraction:.3f} covered, of {self.coverage[name]:.3f} in the long run")
            for name, run in self.limits.items()
        ]

    def histogram(self, shown: int) -> Floats:
        """How many of the first `shown` experiments fall in each bin."""
        return _binned(self.q[:shown], self.edges)


def on_off_ensemble(
    *,
    s: float,
    b: float,
    tau: float,
    rule: Rule = "cls",
    cl: float = 0.95,
    size: int = 100,
    rng: int = 0,
    progress: Progress | None = None,
) -> OnOffEnsemble:
    """Draw n ~ Poisson(s + b) and m ~ Poisson(tau b), and set both limits for each pair.

    Parameters
    ----------
    s, b
        The true signal and background, in events.
    tau
        The control region's exposure divided by the signal region's.
    rule, cl
        The kind of limit, as for `upper_limit`.
    size, rng
        The number of experiments, and the seed that draws them.
    progress
        Called with the fraction of the work that is done.
    """
    experiment = on_off(s=s, tau=tau, n=0, m=0, continuous=False)
    b = errors.positive("b", b, "It is the true background, in events.")
    if (largest := max(s + b, tau * b)) > MAX_MEAN:
        raise errors.TooLargeError(
            "b", f"s + b and tau b must be at most {MAX_MEAN:,} events, got {largest:,.0f}."
        )
    procedures: tuple[Procedure, ...] = ("marginal", "profile")
    limits = {
        name: repeat_experiment(experiment, b, 1, name, rule, cl, size=size, rng=rng, progress=part)
        for name, part in zip(procedures, stages(progress, 1, 1), strict=True)
    }

    def statistic(n: Floats, m: Floats) -> Floats:
        return Q0()(experiment.model, Data(n[:, None], m[:, None]), np.zeros(1))

    (every_n, p_n), (every_m, p_m) = _outcomes(s + b), _outcomes(tau * b)
    every_q = statistic(np.repeat(every_n, every_m.size), np.tile(every_m, every_n.size))
    weights = np.outer(p_n, p_m).ravel()
    tails = [_BEYOND_EACH_END, 1 - _BEYOND_EACH_END]
    low, high = np.quantile(every_q, tails, weights=weights, method="inverted_cdf")
    edges = np.linspace(max(low - 0.01, 0), high + 0.01, _BINS + 1)
    n, m = limits["profile"].n, np.rint(tau * limits["profile"].measured_b)
    return OnOffEnsemble(
        s=float(s),
        n=n,
        m=m,
        q=statistic(n, m),
        edges=edges,
        probabilities=_binned(every_q, edges, weights),
        limits=limits,
        coverage={name: coverage(experiment, b, 1, name, rule, cl).worst for name in procedures},
    )


def _outcomes(mean: float) -> tuple[Floats, Floats]:
    """The counts that matter, and their probabilities."""
    low, high = poisson.window(np.array(mean, float), _DEPTH)
    counts = np.arange(float(low), float(high) + 1)
    return counts, np.exp(poisson.log_pmf(counts, np.array(mean, float)))


def _binned(q: Floats, edges: Floats, weights: Floats | None = None) -> Floats:
    return np.histogram(np.clip(q, edges[0], edges[-1]), edges, weights=weights)[0].astype(float)
