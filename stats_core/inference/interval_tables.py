"""The rule by which Feldman and Cousins's tables never let an upper end rise with the background.

The reference is section IV B of their paper, arXiv:physics/9711021. Take n events and a mean
above n. The outcomes that are at least as extreme as n are those up to n, and those from some
count K upwards. As the mean grows, K steps up and the p-value drops, so each K makes a tooth. A
larger background lifts the next tooth to alpha, and the upper end jumps out to it. It then falls,
until the tooth after that arrives, a little lower.
"""

import math

import numpy as np

from stats_core.numerics import poisson
from stats_core.numerics.roots import Bracket, narrow
from stats_core.types import Floats, Indices

_PRECISION = 1e-8


def next_peak(observed: float, background: float, alpha: float) -> float:
    """The upper end, in signal events, just after its next jump as the background grows.

    The tables give this or the upper end at the background itself, whichever is higher.
    """
    n, best = np.array([[observed], [max(observed, background)]], dtype=float)

    def margin(k: Floats, mean: Floats) -> Floats:
        tails = poisson.log_tail(n, mean, upper=False), poisson.log_tail(k, mean, upper=True)
        return np.asarray(np.logaddexp(*tails) - math.log(alpha))

    def tip(k: Floats) -> Floats:
        """The mean at which k and n are equally extreme."""
        return np.asarray(k * np.exp(-poisson.half_deviance(n, k, best, k - best) / (k - n)))

    # The first tooth that falls short, and the mean at which its tip will reach alpha.
    counts = Bracket.between(np.floor(best), poisson.window(best + 1, -8 * math.log(alpha / 2))[1])
    k = narrow(lambda k, _: -margin(k, tip(k)), counts).high
    mean = narrow(lambda x, _: margin(k, x), Bracket.between(tip(k), k), _PRECISION * k**0.5).high
    q = 2 * poisson.half_deviance(k, mean, k, mean - k)

    def beyond_tip(signal: Floats, _: Indices) -> Floats:
        return 2 * poisson.half_deviance(n, mean, mean - signal, signal) - q

    return narrow(beyond_tip, Bracket.between(np.zeros(1), mean - best), _PRECISION * q).high.item()
