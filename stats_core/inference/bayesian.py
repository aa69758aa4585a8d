"""Bayesian upper limits, with a flat prior on mu >= 0 and the nuisance parameters marginalised."""

import math
from dataclasses import dataclass

import numpy as np

from stats_core.inference import checks
from stats_core.inference.limit_search import first_guesses, unbounded
from stats_core.methods.base import OBSERVED, Limit, Question, Target
from stats_core.methods.toys import to_seed
from stats_core.models.base import Experiment, HasPosterior, PosteriorQuantile, able
from stats_core.models.single.base import OneChannel
from stats_core.numerics.crossing import PRECISION, highest_crossings
from stats_core.report.numbers import percent, with_error
from stats_core.results import Finding, Strengths
from stats_core.types import Floats, Indices, Progress, Seed

_GRID_POINTS = 1001
_NEGLIGIBLE = 1e-5
"""The grid reaches until the likelihood is this much of its peak, times alpha."""


@dataclass(frozen=True, repr=False, kw_only=True)
class BayesianLimit(Finding):
    """An upper limit from the posterior of mu.

    Attributes
    ----------
    cl
        The posterior probability that mu lies below the limit.
    observed, error
        The limit, and the error that Monte Carlo or numerical integration leaves on it.
    r_hat
        The convergence check of the chains, if there were any. It is at most 1.05.
    """

    cl: float
    observed: float
    error: float
    r_hat: float | None = None

    @property
    def seen(self) -> Limit:
        return Limit(self.observed, self.error)

    def subject(self, unit: str) -> str:
        return f"{percent(self.cl)} Bayesian upper limit {unit}"

    def settings(self) -> list[str]:
        return ["flat prior"]

    def strengths(self) -> Strengths:
        return {"observed": self.observed}

    def rows(self) -> list[tuple[str, str]]:
        events = with_error(self.observed * self.experiment.signal)
        chains = [("chains", f"converged (R-hat {self.r_hat:.3f})")] if self.r_hat else []
        return [
            ("observed", f"{with_error(self.observed, self.error)}  ({events} events)"),
            *chains,
        ]


def bayesian_limit(
    experiment: Experiment, cl: float = 0.95, *, rng: Seed = 0, progress: Progress | None = None
) -> BayesianLimit:
    """The mu below which the posterior holds the probability `cl`.

    With several nuisance parameters the integral is by Monte Carlo. Chains that do not converge
    give an error, never a limit.

    Parameters
    ----------
    experiment
        Any experiment with a signal and an observation.
    cl
        The posterior probability below the limit.
    rng
        The seed of the Monte Carlo, or a numpy Generator.
    progress
        Is called with the fraction of the work that is done.
    """
    question, alpha = (
        checks.ask(experiment, "qm", "fitted", None, observed=True),
        checks.alpha_of(cl),
    )
    model, generator = experiment.model, np.random.default_rng(to_seed(rng))
    if own := able(model, HasPosterior):
        found = own.posterior_quantile(question.data, 1 - alpha, generator, progress)
    else:
        channel = question.channel
        limit = _one_channel(question, channel, alpha) if channel else _by_grid(question, alpha)
        found = PosteriorQuantile(limit.value or 0.0, limit.error)
    return BayesianLimit(
        experiment=experiment, cl=float(cl), observed=found.mu, error=found.error, r_hat=found.r_hat
    )


def _one_channel(question: Question, model: OneChannel, alpha: float) -> Limit:
    """The integral of the Poisson likelihood from mu upwards is P(N <= n | mu) / s."""
    prior, n = model.prior(question.data), question.data.n.item()

    def log_above(mu: Floats) -> Floats:
        return prior.log_tail(np.full_like(mu, n), mu * model.s, upper=False)

    target = log_above(np.zeros(1)).item() + math.log(alpha)

    def margin(which: Indices, mu: Floats) -> Floats:
        return log_above(mu) - target

    curves = first_guesses(question, [Target(OBSERVED, True)], alpha, rough=True)
    (limit,) = highest_crossings(curves, margin)
    return Limit(limit, PRECISION * (limit or 0.0))


def _by_grid(question: Question, alpha: float) -> Limit:
    """The trapezoid rule over the marginal likelihood. Halving its points gives the error."""
    (curve,) = first_guesses(question, [Target(OBSERVED, True)], alpha, rough=True)
    centre, reach = curve.first[0], curve.scale
    while (reach := 2 * reach) < curve.ceiling:
        mu = np.linspace(max(centre - reach, 0), centre + reach, _GRID_POINTS)
        log_density = question.prior.log_marginal(question.data.n, mu)
        density = np.exp(log_density - log_density.max())
        if max(density[-1], density[0] * (mu[0] > 0)) < _NEGLIGIBLE * alpha:
            fine, coarse = (_quantile(mu[::k], density[::k], 1 - alpha) for k in (1, 2))
            return Limit(fine, abs(fine - coarse))
    raise unbounded()


def _quantile(x: Floats, density: Floats, level: float) -> float:
    mass = np.cumsum(density) - (density + density[0]) / 2
    return float(np.interp(level * mass[-1], mass, x))
