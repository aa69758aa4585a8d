"""The outcomes that the true points can give, in rows of equal n and tested signal."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson
from stats_core.types import Floats, Indices


class Spans(NamedTuple):
    """Auxiliary values from `low` to `high`, both included, in the rows numbered `row`."""

    row: Indices
    low: Floats
    high: Floats


@dataclass(frozen=True)
class OutcomeRows:
    """Sorted by n, and then by signal."""

    model: OneChannel
    n: Floats
    signal: Floats
    weight: Floats
    """The most probability that any true point gives the row."""
    low: Floats
    high: Floats
    """Auxiliary values outside this window are too rare to matter."""
    least_b: float
    most_b: float

    def whole(self, row: Indices) -> Spans:
        return Spans(row, self.low[row], self.high[row])

    def inside(self, spans: Spans) -> Spans:
        """The parts of `spans` that lie within their rows' windows."""
        low = np.maximum(spans.low, self.low[spans.row])
        high = np.minimum(spans.high, self.high[spans.row])
        return Spans(spans.row[low <= high], low[low <= high], high[low <= high])

    def aux_width(self, aux: Floats) -> Floats:
        """The standard deviation of auxiliary values about `aux`, and never zero.

        A control region that saw nothing is as wide as one that saw one event.
        """
        return self.model.aux_width(self.model.measured_background(aux + 1))

    def chance(self, n: Floats, low: Floats, high: Floats, signal: Floats) -> Floats:
        """About the most probability that these outcomes have when the signal is true."""
        mean = signal + np.clip(n - signal, self.least_b, self.most_b)
        return np.exp(poisson.log_pmf(n, mean)) * self.aux_chance(low, high)

    def aux_chance(self, low: Floats, high: Floats) -> Floats:
        """About the most probability that any true b gives to this range of auxiliary values."""
        above = self.model.aux_log_tail(low, np.array(self.most_b), upper=True)
        below = self.model.aux_log_tail(
            high + self.model.discrete, np.array(self.least_b), upper=False
        )
        # Far out, a tail falls by a factor e within half a standard deviation.
        share = 2 * (high - low + self.model.discrete) / self.aux_width(low)
        return np.asarray(np.exp(np.minimum(above, below)) * np.minimum(share, 1))
