"""Where a profile likelihood crosses a threshold on each side of its best value."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from stats_core.numerics.roots import Bracket, narrow
from stats_core.types import Floats, Progress

Profile: TypeAlias = Callable[[Floats, bool], Floats]
"""The rise of -2 ln L at some values. With False it may be a cheap estimate that is too high."""

_TWO_SIGMA = 4.0
_DRAWN_TO = 4.5
"""The rise in -2 ln L up to which a curve is followed: a little beyond two standard deviations."""
_POINTS = 14
"""On each side of a curve."""
_FARTHEST = 1e5
"""A curve that is still low this many errors out is taken never to rise."""
_ROUGH, _PRECISION = 0.03, 1e-6
"""The relative errors on the first guess at an end of the interval, and on the end itself."""
_CONFIRMED = 0.9999
"""The share of the threshold that the careful profile must have where the cheap one crosses."""


class Errors(NamedTuple):
    """How far an interval reaches below and above the best value. Neither is negative."""

    down: float
    up: float


class Curve(NamedTuple):
    """The rise of -2 ln L above its least value, against mu."""

    mu: Floats
    rise: Floats

    def leaps_at(self, lower: float, threshold: float) -> bool:
        """Whether the interval's `lower` end is a leap to infinity, and no crossing."""
        below = self.mu < lower
        return bool(below.any() and self.rise[~below][0] < 0.99 * threshold)


class _Side(NamedTuple):
    error: float
    away: Floats
    rise: Floats


def interval(
    profile: Profile, best: float, scale: float, floor: float, threshold: float, progress: Progress
) -> tuple[Errors, Curve]:
    """The outermost crossings above `floor`, and the curve. `scale` is a guess at one error."""
    down = _side(lambda away, care: profile(best - away, care), scale, best - floor, threshold)
    progress(0.5)
    up = _side(lambda away, care: profile(best + away, care), scale, math.inf, threshold)
    progress(1.0)
    mu = np.concatenate([best - down.away[:0:-1], best + up.away])
    return Errors(down.error, up.error), Curve(mu, np.concatenate([down.rise[:0:-1], up.rise]))


def _side(rise: Profile, scale: float, room: float, threshold: float) -> _Side:
    """Follow a curve at most `room` from its minimum, and find where it last crosses."""
    if not room:
        return _Side(0.0, np.zeros(1), np.zeros(1))
    level = math.sqrt(threshold)

    def crossing(away: Floats, rises: Floats, precision: float, care: bool) -> Bracket:
        # The root of a parabola is straight, so a secant step nearly hits it.
        bracket = Bracket(*away[:, None], *np.sqrt(rises[:, None]) - level)
        return narrow(lambda x, _: np.sqrt(rise(x, care)) - level, bracket, precision * away[1:])

    reach, farthest = 1.1 * scale * level, min(room, _FARTHEST * scale)
    for care in (False, True):  # the second time, only if another maximum has taken over
        while (top := rise(np.array([reach := min(reach, farthest)]), care).item()) < threshold:
            if reach == farthest:
                break
            reach *= 2
        else:
            near = crossing(np.array([0, reach]), np.array([0, top]), _ROUGH, care).high.item()
            reach = min(1.1 * near * math.sqrt(max(_DRAWN_TO / threshold, 1.2)), farthest)
        away = np.linspace(0, reach, _POINTS + 1)
        rises = np.append(0.0, rise(away[1:], True))
        if rises[-1] >= threshold or reach == farthest:
            break
    if threshold <= rises[-1] < _TWO_SIGMA and reach < farthest:
        # Beside a bound, or at low counts, a curve is nearer to a straight line than to a parabola.
        further = np.linspace(reach, min(reach * _DRAWN_TO / rises[-1], farthest), 4)[1:]
        away, rises = np.append(away, further), np.append(rises, rise(further, True))
    if (last := np.flatnonzero(rises < threshold)[-1]) == len(rises) - 1:
        return _Side(room, away, rises)
    for care in (False, True):
        end = crossing(away[last : last + 2], rises[last : last + 2], _PRECISION, care)
        at_end, beyond = rise(np.append(end.low, end.high), True)
        if beyond >= _CONFIRMED * threshold:
            break
    return _Side(
        end.low.item(), np.insert(away, last + 1, end.low), np.insert(rises, last + 1, at_end)
    )
