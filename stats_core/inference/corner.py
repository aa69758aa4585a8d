"""Where a fitted background can give way no further, and a p-value can come back.

A loosely measured background makes room for a growing signal until it meets a bound. The ensemble
there has nothing to absorb a shortfall of events, so its statistic grows. The p-value rises to a
narrow peak, which can lie far above the place where it first fell below alpha.
"""

from typing import NamedTuple

import numpy as np

from stats_core.methods.base import Question
from stats_core.types import Floats

_STEP, _FARTHEST = 0.05, 12
"""In units of the scale of mu, which a deep deficit makes small."""
_YIELDING = 0.3
"""A background gives way if it loses this many events for each that the signal gains."""
_ROUNDED = 0.1
"""If more than this part of its fall comes after the corner, it only levels off."""
_LAST_PART = 0.3
"""The share of the way to a corner over which the slope is measured again."""
_HOPELESS = 50
"""No p-value comes back from a statistic this large."""


class Corner(NamedTuple):
    mu: float
    width: float


def first_corner(question: Question, above: float, scale: float) -> Corner | None:
    """The first such peak `above` a limit, in a curve that elsewhere falls over this `scale`."""
    if question.statistic.marginal or question.ensemble != "fitted":
        return None

    def yields(mu: float) -> Floats:
        return np.vstack(question.model.yields(question.nuisance(np.array([mu]))))

    # A peak as wide as the scale is found like any other part of the curve.
    noise, step = np.sqrt(question.data.n[0] + 1), _STEP * scale
    if not (sharp := yields(0)[0] * scale > noise).any():
        return None
    signal, background = yields(above)
    slopes = (background - yields(above + step)[1]) / step
    if not len(bins := np.flatnonzero(sharp & (signal > 0) & (slopes > _YIELDING * signal))):
        return None
    first = bins[np.argmin(background[bins] / slopes[bins])]
    start, slope = background[first], slopes[first]
    least = yields(above + np.clip(start / slope, step, _FARTHEST * scale))[1, first]
    if least >= start:
        return None
    mu = above + (start - least) / slope
    left = yields(mu)[1, first] - least
    if left > _ROUNDED * (start - least) or question.q(np.array([mu])).item() > _HOPELESS:
        return None
    # The fall is not quite straight, so its last part is measured anew.
    before = _LAST_PART * (mu - above)
    high, lower = (yields(mu - x)[1, first] for x in (before, before / 2))
    if high > lower > least:
        slope = (high - lower) / (before / 2)
        mu, left = mu - before, high - least
    return Corner(float(mu + max(left, 0) / slope), float(noise[first] / signal[first]))
