"""Statistics for a marginalised background. Each takes its prior from the first outcome's aux."""

import numpy as np

from stats_core.models.base import Data, Model, prior_of
from stats_core.numerics import poisson
from stats_core.statistics.base import Statistic
from stats_core.types import Floats


class QmPrime(Statistic):
    """q'_m = -2 ln[P(n | mu, b) / P(n | 0, b)], with b at the prior mean."""

    name, uses, marginal = "qm_prime", ("discovery", "exclusion"), True

    def __call__(self, model: Model, data: Data, mu: Floats) -> Floats:
        signal, background = prior_of(model, data).mean_yields()
        added = mu[..., None] * signal
        terms = poisson.half_deviance(data.n, added + background, background, added)
        return np.asarray(2 * np.where(added > 0, terms, 0.0).sum(axis=-1))


class Qm(Statistic):
    """q_m = -2 ln[P(n | mu) / P(n | 0)], with both probabilities averaged over the prior."""

    name, uses, marginal = "qm", ("discovery", "exclusion"), True

    def __call__(self, model: Model, data: Data, mu: Floats) -> Floats:
        prior = prior_of(model, data)
        return 2 * (prior.log_marginal(data.n, np.zeros(1)) - prior.log_marginal(data.n, mu))
