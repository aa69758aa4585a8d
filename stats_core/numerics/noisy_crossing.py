"""Where a noisy, perhaps saw-toothed, curve last reaches zero, and how surely."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stats_core.numerics.crossing import MarginCurve

UNSURE = 0.5
"""An error this large comes from a handful of toys or none, and is itself unreliable."""
FALL = 2.0
"""How far a curve is expected to fall over its scale."""

_SURE = 3.0
"""A point this many errors from zero is on a known side, and is not tested again."""
_SPAN = 2.0
"""The error on a crossing comes from moving the curve up and down by up to this many of its own."""
_NEAR = 1.5
"""A point within this many errors of zero is near enough to interpolate from."""
_TOOTH = 0.8
"""No tooth climbs back to zero from this far below it."""
_STEEPEST = 2.0
"""How much faster a curve may fall along a tooth than on average, if outcomes can tie."""
_JUMP = 3.0
"""A step over which it falls this many times faster than on average holds a jump."""
_SEAM = 4.0
"""Two sets of toys differ by at most this many errors."""
_LEAST_STRIDE, _AT_FLOOR, _FINEST, _CLOSE = 0.05, 0.03, 1e-4, 0.1
"""Distances, in units of the curve's scale."""
_THINNEST = (0.007, 0.015)
"""No tooth is sought that is thinner than both these parts: of x, and of the curve's scale."""
_MOST_POINTS = 60


class Margin(NamedTuple):
    value: float
    error: float
    sketchy: bool = False
    """Whether it took a short cut, so that a rare surprise could lie beyond its error."""
    sample: float = 0.0
    """Names the toys behind it. Noise makes no jump between two points that share them."""

    @property
    def is_sure(self) -> bool:
        """Whether more toys would leave it on the same side of zero."""
        return self.error < min(abs(self.value) / _SURE, 0.7 * UNSURE)


class NoisySearch:
    def __init__(self, curve: MarginCurve, *, toothed: bool, lattice: bool, stepped: bool) -> None:
        """A `stepped` curve is nearly level between its jumps, so no chord tells its slope."""
        self.curve, self.toothed, self.stepped = curve, toothed, stepped
        self.steepest = _STEEPEST if lattice else 1.0
        self.points: dict[float, Margin] = {}

    def settle(
        self, margin: Callable[[float, bool], Margin], start: float
    ) -> tuple[float | None, float]:
        """The crossing and its error, to the precision of this `margin`.

        That is given a point, and whether it must take no short cut there.
        """
        unsure = [x for x, each in self.points.items() if not each.is_sure and each.error < UNSURE]
        self.points = {  # what is kept comes from a less precise stage
            x: each._replace(sketchy=True) for x, each in self.points.items() if each.is_sure
        }
        if self.stepped and unsure:  # a step may just reach zero, far above the crossing
            self.points[max(unsure)] = margin(max(unsure), False)
        elif unsure and any(x < max(unsure) and each.value < 0 for x, each in self.points.items()):
            self.points[max(unsure)] = margin(max(unsure), True)  # the curve may have come back
        x: float | None = min(max(start, self.curve.floor), self.curve.ceiling)
        for _ in range(_MOST_POINTS):
            if x is None:
                break
            self.points[x] = margin(x, x in self.points)
            x = self._next()
        found = self._crossing(0)
        if found == math.inf:
            return found, 0.0
        # Where the curve lies level near zero, one error moves the crossing as far as three do.
        # At a jump, it may take three to move it at all.
        spans = np.arange(1, 1 + (_SURE if self.stepped or self.ends_on_jump else _SPAN))
        moves = [abs(self._end(side * k) - self._end(0)) / k for k in spans for side in (-1, 1)]
        step = self._bracket()
        jump = (step[1] - step[0]) / 3 if step and self._jumps(step) else 0.0
        if step and (noise := max(self.points[x].error for x in step)) >= UNSURE:
            jump = max(jump, noise * self.curve.scale / FALL)  # the fall may be noise alone
        return found, float(max(*moves, jump, self._seam(step) if step else 0.0))

    def _seam(self, step: tuple[float, float]) -> float:
        """The error from a fall that may be only the difference between two sets of toys."""
        left, right = (self.points[x] for x in step)
        if left.sample == right.sample or not self._is_steep(*step, self._slope()):
            return 0.0
        gap = min(left.value - right.value, _SEAM * math.hypot(left.error, right.error))
        return gap / 2 / self._slope()

    def _slope(self) -> float:
        """How fast the curve falls on average."""
        low, high, usual = min(self.points), max(self.points), FALL / self.curve.scale
        lowest, highest = self.points[low], self.points[high]
        if (fall := lowest.value - highest.value) > _SURE * (lowest.error + highest.error):
            return min(max(fall / (high - low), usual / 4), 2 * usual)
        return usual

    @property
    def noise(self) -> float:
        """The error of the curve where it is nearest to zero."""
        return min(self.points.values(), key=lambda margin: abs(margin.value)).error

    @property
    def ends_on_jump(self) -> bool:
        """If so, the crossing's error is small only if the jump is real."""
        return (step := self._bracket()) is not None and self._is_steep(
            *step, FALL / self.curve.scale
        )

    def surely_fails(self) -> bool:
        """Whether the curve is below zero from its floor upwards, whatever more toys would say."""
        return min(self.points) <= self.curve.floor and all(
            margin.error < UNSURE and self._raised(x, _SURE) < 0
            for x, margin in self.points.items()
        )

    def _bracket(self, errors: float = 0) -> tuple[float, float] | None:
        """The highest step over which the curve, raised by this many errors, falls below zero."""
        steps = pairwise([*sorted(self.points), math.inf])
        passing = [step for step in steps if self._raised(step[0], errors) >= 0]
        return passing[-1] if passing and passing[-1][1] < math.inf else None

    def _raised(self, x: float, errors: float) -> float:
        return self.points[x].value + errors * self.points[x].error

    def _crossing(self, errors: float) -> float | None:
        if (step := self._bracket(errors)) is None:
            return math.inf if self._raised(max(self.points), errors) >= 0 else None
        above, below = (self._raised(x, errors) for x in step)
        return step[0] + (step[1] - step[0]) * above / (above - below)

    def _end(self, errors: float) -> float:
        curve = self.curve
        if (found := self._crossing(errors)) is None:
            return curve.otherwise or curve.floor
        return min(max(found, curve.floor), curve.ceiling)

    def _jumps(self, step: tuple[float, float], errors: float = 0) -> bool:
        if errors:  # a rough point, moved by its own wide error, is near zero only by chance
            return all(abs(self._raised(x, errors)) > _NEAR / 2 * self.noise for x in step)
        return all(abs(self.points[x].value) > _NEAR * self.points[x].error for x in step)

    def _next(self) -> float | None:
        """First reach both sides of zero, then close in, and then look for teeth above."""
        xs, slope = sorted(self.points), self._slope()
        fine = max(0.5 * self.noise / slope, _FINEST * self.curve.scale)
        found = [self._widen(xs, slope), self._doubted(slope), self._narrow(slope, fine)]
        found += [self._tooth(xs, slope, fine)]
        found += [self._narrow(slope, fine, k) for k in (-_SURE, _SURE) if self.stepped]
        return next((x for x in found if x is not None), None)

    def _widen(self, xs: list[float], slope: float) -> float | None:
        curve, span, least = self.curve, xs[-1] - xs[0], _LEAST_STRIDE * self.curve.scale
        if self._raised(xs[-1], _SURE) > 0 and xs[-1] < curve.ceiling:
            stride = max(self._raised(xs[-1], _SURE + 1) / slope, span, least)
            return min(xs[-1] + stride, curve.ceiling)
        if (room := xs[0] - curve.floor) > 0 and all(self._raised(x, -_SURE) <= 0 for x in xs):
            stride = max(-self._raised(xs[0], -_SURE - 1) / slope, span / 2, least)
            return curve.floor + max(room - stride, room / 5) * (room > _AT_FLOOR * curve.scale)
        return None

    def _is_steep(self, left: float, right: float, slope: float) -> bool:
        return self.points[left].value - self.points[right].value > _JUMP * slope * (right - left)

    def _doubted(self, slope: float) -> float | None:
        """An end of the bracket whose short cut may have made a false jump, or moved a tooth."""
        if not (step := self._bracket()):
            return None
        is_close = self.toothed and step[1] - step[0] < _CLOSE * self.curve.scale
        if not (is_close or self._is_steep(*step, slope)):
            return None
        return next((x for x in step if self.points[x].sketchy), None)

    def _narrow(self, slope: float, fine: float, errors: float = 0) -> float | None:
        if not ((step := self._bracket(errors)) and self._jumps(step, errors)):
            return None
        left, right = step
        # Bisect a jump, and else interpolate.
        clear = (right - left) * (0.5 if self._is_steep(left, right, slope) else 0.05)
        root = min(max(self._crossing(errors) or 0.0, left + clear), right - clear)
        return root if right - left > fine else None

    def _tooth(self, xs: list[float], slope: float, fine: float) -> float | None:
        if not self.toothed:
            return None
        if (last := self.points[xs[-1]].value) > -_TOOTH and xs[-1] < self.curve.ceiling:
            stride = max((last + 1.3 * _TOOTH) / slope, (xs[-1] - xs[0]) / 4)
            return min(xs[-1] + stride, self.curve.ceiling)
        # Between its jumps the curve falls smoothly, which bounds the teeth that a step can hide.
        # One that lies within the crossing's error does not matter.
        within = self._crossing(_SPAN) or -math.inf
        for left, right in reversed(list(pairwise(xs))):
            width = right - max(left, within)
            climb = self.steepest * slope * width
            # A step rises instead, from its left end to a fall.
            end = max(self._raised(x, 1) for x in (right, left if self.stepped else right))
            thinnest = min(_THINNEST[0] * abs(right), _THINNEST[1] * self.curve.scale)
            if width > max(3 * fine, thinnest) and end + climb > 0:
                return right - width / 2
        return None
