"""Arithmetic on logarithms, which keeps far tails and large counts accurate."""

import numpy as np

from stats_core.types import Floats


def log_sum(terms: Floats) -> Floats:
    """ln sum exp over the last axis. SciPy's costs more than a whole exact p-value."""
    top = np.maximum(terms.max(axis=-1, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        total: Floats = np.log(np.exp(terms - top).sum(axis=-1)) + top[..., 0]
    return total


def log_ratio(first: Floats, second: Floats, difference: Floats) -> Floats:
    """ln(first / second), accurate whether they are nearly equal or far apart.

    The caller supplies first - second, which it can often form without cancellation.
    """
    return np.copysign(np.log1p(np.abs(difference) / np.minimum(first, second)), difference)


@np.errstate(invalid="ignore")
def log_conditional(log_part: Floats, log_whole: Floats) -> Floats:
    """ln(part / whole), at most 0. An impossible whole excludes nothing, so it gives 0."""
    return np.fmin(log_part - log_whole, 0.0)


def effective_size(log_terms: Floats) -> float:
    """How many equal terms would make a sum as precise as this one (Kish)."""
    return float(np.exp(2 * log_sum(log_terms) - log_sum(2 * log_terms)))
