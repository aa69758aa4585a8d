"""The tail probabilities that tests, limits and scans are built from."""

import numpy as np

from stats_core.methods.base import Distribution
from stats_core.methods.toys.marginal_pool import log_discount
from stats_core.numerics.logs import log_conditional
from stats_core.types import Floats


def exclusion_tails(distribution: Distribution, mu: Floats, at: Floats) -> Floats:
    """ln p_mu and ln CL_b, shaped (2, batch)."""
    true_mu = np.concatenate([mu, np.zeros(mu.size)])
    logs = distribution.log_tail(np.concatenate([mu, mu]), true_mu, np.concatenate([at, at]))
    return np.array([logs[: mu.size] + _log_discounts(distribution, mu), logs[mu.size :]])


def with_ratio(logs: Floats) -> Floats:
    """ln p_mu and ln CL_b, along the first axis, and after them ln CL_s."""
    return np.array([logs[0], logs[1], log_conditional(logs[0], logs[1])])


def discovery_tail(distribution: Distribution, mu: Floats, at: Floats) -> Floats:
    """ln p_0: the background-only tail on the side of an excess."""
    upper = distribution.question.statistic.tests_background
    return distribution.log_tail(mu, np.zeros_like(mu), at, upper=upper)


def power_at(distribution: Distribution, mu: Floats, alpha: float) -> Floats:
    """P(p < alpha) under the alternative: background only, or for q0 the signal mu."""
    tested, alternative = mu, np.zeros_like(mu)
    if distribution.question.statistic.tests_background:
        tested, alternative = alternative, tested
    size = alpha / np.exp(_log_discounts(distribution, tested)).clip(alpha)
    critical = distribution.quantile(mu, tested, size).beyond
    return np.exp(distribution.log_tail(mu, alternative, critical))


def _log_discounts(distribution: Distribution, mu: Floats) -> Floats:
    if not (distribution.question.statistic.marginal and distribution.question.data.n.size > 1):
        return np.zeros(mu.size)
    return np.array([log_discount(distribution.question, each) for each in mu.tolist()])
