"""Bayesian upper limits, with a flat prior on mu >= 0 and the nuisance parameters marginalised."""

import math
from dataclasses import dataclass

import numpy as np

from stats_core.inference import tails
from stats_core.inference.limit_search import OBSERVED, Limit, Target, first_guesses
from stats_core.methods.base import Question
from stats_core.methods.toys import to_seed
from stats_core.models.base import Experiment
from stats_core.models.general import General
from stats_core.models.general.bayes.posterior import upper_quantile
from stats_core.models.single.base import OneChannel
from stats_core.numerics.crossing import PRECISION, highest_crossings
from stats_core.numerics.roots import Indices
from stats_core.report.numbers import percent, with_error
from stats_core.results import Result
from stats_core.types import Floats, Progress, Seed


@dataclass(frozen=True, repr=False, kw_only=True)
class BayesianLimit(Result):
    cl: float
    observed: float
    error: float

    def title(self) -> str:
        return f"{percent(self.cl)} Bayesian upper limit on mu (flat prior)"

    def rows(self) -> list[tuple[str, str]]:
        events = with_error(self.observed * tails.total_signal(self.experiment))
        return [("observed", f"{with_error(self.observed, self.error)}  ({events} events)")]


def bayesian_limit(
    experiment: Experiment, cl: float = 0.95, *, rng: Seed = 0, progress: Progress | None = None
) -> BayesianLimit:
    """The mu below which the posterior holds the probability `cl`.

    With several nuisance parameters the integral is by Monte Carlo, and `rng` is its seed.
    """
    question, alpha = tails.ask(experiment, "qm", "fitted", None), tails.alpha_of(cl)
    model, generator = experiment.model, np.random.default_rng(to_seed(rng))
    if isinstance(model, General):
        value, error = Limit(
            *upper_quantile(model, experiment.data, 1 - alpha, generator, progress)
        )
    else:
        assert isinstance(model, OneChannel)
        value, error = _one_channel(question, model, alpha)
    return BayesianLimit(experiment=experiment, cl=float(cl), observed=value or 0.0, error=error)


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
