"""Many bracketed roots at once, with less overhead per step than SciPy's element-wise solver."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stats_core.types import Floats

Indices = NDArray[np.intp]


def ranks(lengths: Indices) -> Indices:
    """0, 1, ..., length - 1 for each length in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


class Bracket(NamedTuple):
    """Intervals over which a function passes from below zero to zero or above."""

    low: Floats
    high: Floats
    at_low: Floats
    at_high: Floats

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "Bracket":
        """A bracket whose ends are known to have the right signs, but were not evaluated."""
        return cls(low, high, np.full_like(low, -np.inf), np.full_like(high, np.inf))

    def interpolate(self) -> Floats:
        return self.low + (self.high - self.low) * self.at_low / (self.at_low - self.at_high)


def narrow(
    function: Callable[[Floats, Indices], Floats],
    bracket: Bracket,
    width: Floats | None = None,
    *,
    guess: tuple[Floats, Floats] | None = None,
) -> Bracket:
    """Shrink each bracket to `width`, or to neighbouring integers if there is none.

    `function(x, which)` evaluates the problems numbered `which`. It may jump or be flat: secant
    steps give way to bisection when they stall. `guess` holds a root and the slope there.
    """
    low, high, at_low, at_high = (np.array(part) for part in bracket)
    goal = np.ones_like(low) if width is None else np.maximum(width, 4 * np.spacing(np.abs(high)))
    which = np.flatnonzero(high - low > goal)
    last, at_last = high[which], at_high[which]
    with np.errstate(all="ignore"):
        slope = (at_last - at_low[which]) / (last - low[which])
    if guess is not None:
        last, at_last, slope = guess[0][which], np.zeros(which.size), guess[1][which]
    gaining = np.zeros(which.size, dtype=bool)
    for step in count():
        if not which.size:
            break
        left, right = low[which], high[which]
        with np.errstate(all="ignore"):
            x = last - at_last / slope
        patient = gaining | (step < 6 or step % 3 == 2)
        trusted = (x >= left) & (x <= right) & (slope < np.inf) & patient
        x = np.where(trusted, x, 0.5 * (left + right))
        # Keeping clear of the ends lets a converged step close the bracket from the other side.
        margin = 1.0 if width is None else 0.5 * goal[which]
        x = np.minimum(
            np.maximum(np.rint(x) if width is None else x, left + margin), right - margin
        )
        value = function(x, which)
        if step or guess is None:
            with np.errstate(all="ignore"):
                slope = (value - at_last) / (x - last)
        below = value < 0
        for end, at_end, moved in ((low, at_low, below), (high, at_high, ~below)):
            end[which[moved]], at_end[which[moved]] = x[moved], value[moved]
        wide = high[which] - low[which] > goal[which]
        gaining = (4 * np.abs(value) < np.abs(at_last))[wide]
        which, last, at_last, slope = which[wide], x[wide], value[wide], slope[wide]
    return Bracket(low, high, at_low, at_high)
