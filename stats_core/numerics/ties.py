"""When two values of a statistic, or two probabilities, count as equal.

Counts are discrete, so ties carry real probability, and rounding must not decide them.
"""

import numpy as np

from stats_core.types import Floats

STATISTIC_TOLERANCE = 1e-11
PROBABILITY_TOLERANCE = 1e-9
ANSWER_TOLERANCE = 1e-5
"""Answers that differ by less than this fraction differ only in how they were summed."""


def _margin(q: Floats) -> Floats:
    return np.asarray(STATISTIC_TOLERANCE * np.minimum(np.maximum(np.abs(q), 1.0), 1e300))


def lowest_tie(q: Floats) -> Floats:
    """The lowest value that equals `q`: an upper tail starts here."""
    return q - _margin(q)


def highest_tie(q: Floats) -> Floats:
    """The highest value that equals `q`: a lower tail ends here."""
    return q + _margin(q)


def beyond(q: Floats) -> Floats:
    """A value whose upper tail holds everything above `q`, but not its ties."""
    return q + 2 * _margin(q)


def reached(level: Floats) -> Floats:
    """The lowest cumulative probability that counts as reaching `level`."""
    return level * (1 - PROBABILITY_TOLERANCE)


def exceeds(value: float | None, other: float | None) -> bool:
    """Whether a limit or a p-value is truly above another. An empty limit counts as zero."""
    return (value or 0.0) > (other or 0.0) * (1 + ANSWER_TOLERANCE)
