"""Many bracketed roots at once, with less overhead per step than SciPy's element-wise solver."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from stats_core.types import Floats, Indices

_PATIENT_STEPS = 6
"""After this many, some steps bisect, so that no search creeps."""
_GAIN = 0.7
"""Newton's step gives way to bisection if it leaves more than this of the least miss so far."""
_PAIR, _FAN = np.arange(2.0)[:, None], np.arange(4.0)[:, None]
_FEW = 400
"""For so few problems, a call costs more than a few points for each."""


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
    found = np.array(np.broadcast_arrays(*bracket), float)
    goal = np.ones_like(found[0])
    if width is not None:
        goal = np.maximum(width, 4 * np.spacing(np.abs(bracket.high)))
    which = np.flatnonzero(bracket.high - bracket.low > goal)
    (low, high, at_low, at_high), goal = found[:, which], goal[which]
    last, at_last = high, at_high
    with np.errstate(all="ignore"):
        slope = (at_last - at_low) / (last - low)
        if guess is not None:
            last, at_last, slope = guess[0][which], np.zeros(which.size), guess[1][which]
        x = last - at_last / slope
    gaining = np.zeros(which.size, dtype=bool)
    for step in count():
        if not which.size:
            break
        trusted = (x >= low) & (x <= high) & (slope < np.inf)
        if step >= _PATIENT_STEPS and step % 3 != 2:
            trusted &= gaining
        x = np.where(trusted, x, 0.5 * (low + high))
        # Keeping clear of the ends lets a converged step close the bracket from the other side.
        margin = 1.0 if width is None else 0.5 * goal
        x = np.minimum(np.maximum(np.rint(x) if width is None else x, low + margin), high - margin)
        value = function(x, which)
        below = value < 0
        low, at_low = np.where(below, x, low), np.where(below, value, at_low)
        high, at_high = np.where(below, high, x), np.where(below, at_high, value)
        gaining = 4 * np.abs(value) < np.abs(at_last)
        with np.errstate(all="ignore"):
            if step or guess is None:
                slope = (value - at_last) / (x - last)
            x, last, at_last = x - value / slope, x, value
        if not (wide := high - low > goal).all():
            found[:, which] = low, high, at_low, at_high
            state = which, low, high, at_low, at_high, goal, x, last, at_last, slope, gaining
            which, low, high, at_low, at_high, goal, x, last, at_last, slope, gaining = (
                part[wide] for part in state
            )
    return Bracket(*found)


@np.errstate(all="ignore")
def first_reaching(
    function: Callable[[Floats, Indices], Floats],
    first: Floats,
    last: Floats,
    guess: Floats,
    width: Floats | None = None,
) -> Floats:
    """Where each rising function reaches zero: -inf if it has at `first`, inf if not by `last`.

    Without a `width` that is a whole number. `function(x, which)` gets points that lie a `width`
    apart, shaped (points, problems), for the problems `which`. A pair ends the search if it
    straddles the root, and otherwise gives Newton's step. So a good guess costs one call.
    """
    whole = width is None
    if whole and first.size <= _FEW and (near := _near(function, first, last, guess)) is not None:
        return near
    gap = np.ones_like(first) if width is None else np.maximum(width, 4 * np.spacing(abs(last)))
    result = np.empty_like(first)
    which: Indices = np.arange(first.size)
    # The lower point of a pair stays from `low` to `high`.
    low, high, root = first, np.maximum(last - gap, first), guess
    nearest = np.full_like(first, np.inf)
    for step in count():
        x = root - 0.5 * gap
        x = np.fmin(np.fmax(np.rint(x) if whole else x, low), high)
        before, after = function(x + gap * _PAIR, which)
        root = x + gap * before / np.minimum(before - after, -0.0)
        left = ~(before < 0)
        right = (after < 0) > left
        found = x + gap if whole else np.fmin(np.fmax(root, x), x + gap)
        # A root beyond the last place for a pair is beyond the range, or on an earlier pair's end.
        found = np.where(left, np.where(x > first, x, -np.inf), found)
        result[which] = np.where(right & (x + 1.5 * gap > last), np.inf, found)
        going = np.flatnonzero((left & (x > low)) | (right & (x < high)))
        if not going.size:
            break
        low = np.where(right, np.minimum(x + gap, high), low)
        high = np.where(left, np.maximum(x - gap, low), high)
        miss, patient = np.maximum(before, -after), step < _PATIENT_STEPS or step % 3 > 0
        root = np.where((miss < _GAIN * nearest) & patient, root, 0.5 * (low + high + gap))
        state = low, high, root, gap, first, last, np.fmin(miss, nearest)
        low, high, root, gap, first, last, nearest = (part[going] for part in state)
        which = which[going]
    return result


def _near(
    function: Callable[[Floats, Indices], Floats], first: Floats, last: Floats, guess: Floats
) -> Floats | None:
    """`first_reaching` from the whole numbers around each guess, if they hold every root."""
    start = np.fmax(np.fmin(np.floor(guess) - 1, last - _FAN[-1]), first)
    below = (function(start + _FAN, np.arange(first.size)) < 0).sum(axis=0)
    found, before, beyond = start + below, below == 0, below == len(_FAN)
    if np.where(before, start > first, beyond & (found <= last)).any():
        return None
    found[before], found[beyond] = -np.inf, np.inf
    return np.asarray(found)
