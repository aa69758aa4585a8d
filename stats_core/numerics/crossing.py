"""The highest point at which each of several falling, perhaps saw-toothed, curves reaches zero.

A curve is ln(p / alpha) against mu. All curves share each batch of evaluations.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from stats_core.progress import OpenEnded
from stats_core.types import Floats, Indices, Progress

PRECISION = 1e-6
"""The relative width to which a crossing is located."""

TOOTH = 1.5
"""No tooth climbs back to zero from this far below it."""

_LEAST_REACH, _OUTWARDS = 0.3, (0.5, 2)
"""A search widens by these multiples of its span so far, taken as at least this much of a scale."""
_TOOTH_PROBES = (0.15, 0.5)
"""Where a step that may hide a tooth is split. Teeth that reach zero lie early in it."""
_JUMP = 20
"""A fall this many times steeper than the scale implies is a jump, and cannot be interpolated."""
_COARSE = 0.1
"""A search with this much slack ends after one round, however it is aimed."""
_GAIN = 0.45
"""A round that leaves more of the bracket than this has met a kink, so the next one bisects."""
_BENT = 2
"""A curved root is believed within this many times the doubt on the straight one."""
_CORRECTION_ERROR = (0.15, 0.2)
"""The error on a parabola's root and on a cubic's, as a part of what each has corrected."""
_OF_ENOUGH = 0.2
"""No straddle reaches less than this part of the bracket that would end the search."""
_CHORD_STEPS = 5
_DYING, _TO_COME = 0.6, 2
"""A curve levels off if a tripling of x brings this share of the fall that the last one did. It
then falls by less than this many times as much again."""

Evaluate = Callable[[Indices, Floats], Floats]
Envelope = Callable[[Indices, Floats, Floats], Floats]


@dataclass
class MarginCurve:
    """One search. It tries `first`, then widens by itself as far as `floor` and `ceiling`."""

    first: Sequence[float]
    scale: float
    """Roughly the distance over which the curve falls by one or two."""
    floor: float
    ceiling: float
    slack: float = 1e-3
    """A smooth curve is interpolated once it falls by less than this across the bracket."""
    otherwise: float | None = None
    """A crossing below the floor, which stands if this curve never reaches zero."""
    far: float = math.inf
    """From here on, a curve that is levelling off does not steepen again."""
    values: dict[float, float] = field(default_factory=dict)
    cleared: set[tuple[float, float]] = field(default_factory=set)
    """Steps known to hide no tooth that reaches zero."""
    width: float = math.inf
    """Of the bracket that was last refined."""

    def _split(self) -> tuple[list[float], int]:
        """The points so far, and how many lie up to the highest that reaches zero."""
        points = sorted(self.values)
        passing = len(points)
        while passing and self.values[points[passing - 1]] < 0:
            passing -= 1
        return points, passing

    def _is_wide(self, left: float, right: float) -> bool:
        return right - left > PRECISION * max(abs(left), abs(right), 1e-3 * self.scale)

    def crossing(self) -> float | None:
        """None if the curve never reaches zero, and infinity if it never falls below."""
        points, passing = self._split()
        if passing in (0, len(points)):
            return math.inf if passing else None
        left, right = points[passing - 1 : passing + 1]
        return left + (right - left) * self.values[left] / (self.values[left] - self.values[right])

    def _stays_above(self, points: list[float]) -> bool:
        if points[-1] < max(self.far, 9 * points[0]):
            return False
        heights = [self.values[x] for x in points]
        first, middle, last = np.interp(points[-1] / np.array([9, 3, 1]), points, heights)
        return bool(abs(middle - last) < min(_DYING * (first - middle), last / _TO_COME))

    def suspects(self) -> list[tuple[float, float]]:
        """The steps above the crossing that might still hide a tooth."""
        points, passing = self._split()
        return [
            step
            for step in pairwise(points[passing:])
            if step not in self.cleared
            and max(self.values[step[0]], self.values[step[1]]) > -TOOTH
            and self._is_wide(*step)
        ]

    def next_points(self, *, toothed: bool) -> list[float]:
        if not self.values:
            return [min(max(x, self.floor), self.ceiling) for x in self.first]
        points, passing = self._split()
        reach = max(_LEAST_REACH * self.scale, points[-1] - points[0])
        new: list[float] = []
        if self.values[points[-1]] >= (-TOOTH if toothed else 0) and not self._stays_above(points):
            new += [min(points[-1] + reach * step, self.ceiling) for step in _OUTWARDS]
        if not passing:
            room = points[0] - self.floor
            new.append(self.floor + max(room - reach, room / 3))
            new.append(self.floor + max(room - 4 * reach, 0))
        elif passing < len(points):
            new += self._refine(points, passing, toothed=toothed)
        if toothed:
            new += [a + (b - a) * part for a, b in self.suspects() for part in _TOOTH_PROBES]
        return [x for x in new if x not in self.values]

    def _refine(self, points: list[float], passing: int, *, toothed: bool) -> list[float]:
        left, right = points[passing - 1 : passing + 1]
        width, fall = right - left, self.values[left] - self.values[right]
        if not self._is_wide(left, right) or (fall < self.slack and not toothed):
            return []
        if fall * self.scale > _JUMP * width:
            return [left + width * part / 5 for part in range(1, 5)]
        # Straddle the interpolated root by about its error, which grows with the fall.
        part, doubt = self.values[left] / fall, min(0.2, max(0.06 * fall, 1e-4))
        parts = [part - doubt, part + doubt, 0.5]
        gaining, self.width = width < _GAIN * self.width, width
        near = points[max(passing - 3, 0) : passing + 3] if gaining and self.slack < _COARSE else []
        roots = self._curved_roots(left, right, near)
        if len(roots) > 1 and abs(roots[-1] - part) < _BENT * doubt and 0 < roots[-1] < 1:
            # The neighbours bear a smooth curve out, so a far narrower straddle will do.
            doubt = abs(roots[-1] - roots[-2]) * _CORRECTION_ERROR[len(roots) - 2]
            enough = PRECISION * abs(left) / width if toothed else self.slack / fall
            doubt = max(doubt, _OF_ENOUGH * enough)
            parts = [roots[-1] - doubt, roots[-1] + doubt]
            parts += [0.5] * (min(parts) <= 0 or max(parts) >= 1)
        return [left + width * part for part in parts if 0 < part < 1]

    def _curved_roots(self, left: float, right: float, near: list[float]) -> list[float]:
        """Where a line, a parabola and a cubic through the nearest points meet zero.

        Each is a fraction of the bracket, from Newton's divided differences.
        """
        width, middle = right - left, (left + right) / 2
        others = sorted(set(near) - {left, right}, key=lambda x: abs(x - middle))[:2]
        nodes = [(x - left) / width for x in (left, right, *others)]
        terms = [self.values[x] for x in (left, right, *others)]
        for order in range(1, len(nodes)):
            for i in range(len(nodes) - 1, order - 1, -1):
                terms[i] = (terms[i] - terms[i - 1]) / (nodes[i] - nodes[i - order])
        roots = [-terms[0] / terms[1]]
        for degree in range(2, len(nodes)):
            root = roots[-1]
            for _ in range(_CHORD_STEPS):
                value = 0.0
                for node, term in zip(nodes[degree::-1], terms[degree::-1], strict=True):
                    value = term + (root - node) * value
                root -= value / terms[1]
            roots.append(root)
        return roots


def highest_crossings(
    curves: Sequence[MarginCurve],
    evaluate: Evaluate,
    envelope: Envelope | None = None,
    progress: Progress | None = None,
) -> list[float | None]:
    """Locate each curve's highest crossing.

    `evaluate(which, x)` gives the curves numbered `which` at `x`. For curves with teeth,
    `envelope(which, left, right)` bounds them from above between two evaluated points.
    """
    reports = OpenEnded(progress)
    while True:
        wanted = [
            (index, x)
            for index, curve in enumerate(curves)
            for x in set(curve.next_points(toothed=envelope is not None))
        ]
        if not wanted:
            break
        values = evaluate(*map(np.array, zip(*wanted, strict=True)))
        for (index, x), value in zip(wanted, values.tolist(), strict=True):
            curves[index].values[x] = value
        if envelope is not None:
            _clear_steps(curves, envelope)
        reports.stage(0.25)(1)
    return [curve.crossing() for curve in curves]


def _clear_steps(curves: Sequence[MarginCurve], envelope: Envelope) -> None:
    steps = [(index, *step) for index, curve in enumerate(curves) for step in curve.suspects()]
    if steps:
        bounds = envelope(*map(np.array, zip(*steps, strict=True)))
        for (index, left, right), bound in zip(steps, bounds, strict=True):
            if bound < 0:
                curves[index].cleared.add((left, right))
