"""Limits by toys: where a noisy, perhaps saw-toothed, curve last reaches zero, and how surely.

A curve is ln(p / alpha) against mu. A few toys find the crossing roughly, and more are spent
only near it. Within a stage every mu is tested on the same toys, so that noise makes no teeth.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stats_core.methods.base import Question
from stats_core.methods.toys import Toys
from stats_core.methods.toys.importance import Pool, position, toy_cost
from stats_core.methods.toys.method import mixed_pool
from stats_core.methods.toys.run import Run
from stats_core.methods.toys.tally import Table, Tail, Tally
from stats_core.models.single.base import OneChannel
from stats_core.numerics import ties
from stats_core.numerics.crossing import Curve
from stats_core.types import Progress

LIMIT_PRECISION = 0.01
"""The relative error aimed for when the number of toys is not given."""

_SURE = 3.0
"""A point this many errors from zero is on a known side, and is not tested again."""
_UNSURE = 0.5
"""An error this large comes from a handful of toys or none, and is itself unreliable."""
_QUANTILE_SHIFTS = (-3.5, -2, 2, 3.5)
"""The errors by which a quantile's level is moved, to see what its noise could do."""
_TOOTH = 0.8
_STEEPEST = 2.0
"""How much faster a curve may fall along a tooth than on average, if all data are counts."""
_TOOTHED_CHANNELS = 4
_MOST_POINTS = 60


class Margin(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True)
class ToyTest:
    """ln(p / alpha) for the observed data or, given a `level`, a background-only quantile."""

    question: Question
    toys: Toys
    alpha: float
    cls: bool
    level: float | None = None

    def pool(self, mu: float) -> Pool:
        centred, level = self.level is None, self.level or 0.5
        return mixed_pool(self.question, mu, self.toys.rng, centred=centred, level=level)

    def margin(self, pool: Pool, mu: float, size: int, progress: Progress | None) -> Margin:
        sums: Tally | Table = Table()
        if self.level is None:
            at = position(self.question, self.question.data, np.array([mu])).item()
            sums = Tally(2, at, upper=True)
        Run(pool, (0.0, mu), mu, (self.toys.rng, size), sums).extend(
            size, self.toys.executor, progress
        )
        if isinstance(sums, Tally):
            tail, slope = sums.tail(), 0.0
        else:
            assert self.level is not None
            at = sums.quantile(0, self.level)
            tail, before = sums.tail(at), sums.tail(ties.beyond(np.array(at)).item())
            # Noise moves the quantile, and matters as far as the margin depends on the level.
            # Counts make that a staircase, and a step several errors away may yet be the true one.
            shifts = max(tail.error(1, 0), before.error(1, 0), 1e-6) * np.array(_QUANTILE_SHIFTS)
            moved = [sums.tail(sums.quantile(0, level)) for level in self.level * np.exp(shifts)]
            slope = max(
                (np.array([*map(self._value, moved)]) - self._value(tail)) / shifts, key=abs
            )
        error = tail.error(-self.cls - slope, 1) if np.isfinite(tail.log_p).all() else math.inf
        return Margin(self._value(tail), min(error, _UNSURE))

    def _value(self, tail: Tail) -> float:
        background, signal = tail.log_p.tolist()
        log_p = signal - background * self.cls if background > -math.inf else signal
        return min(max(log_p - math.log(self.alpha), -10), -math.log(self.alpha))


def find_crossing(
    test: ToyTest, curve: Curve, progress: Progress | None
) -> tuple[float | None, float]:
    """The highest x where the test of mu = |x| passes, and its error, as in `Curve.crossing`."""
    if test.level is None:
        test.question.require_whole_counts()
    model, channels = test.question.model, test.question.data.n.size
    lattice = isinstance(model, OneChannel) and model.discrete
    search = _Search(curve, toothed=channels <= _TOOTHED_CHANNELS, lattice=lattice)
    cost, wanted = toy_cost(test.question), test.toys.size
    size = min(wanted or 500, 500 if cost < 2000 else 150)
    most = wanted or min(max(40_000_000 // cost, 1000), 400_000)
    x, done = curve.first[1], 0.0

    def report(part: float) -> None:
        if progress is not None:
            progress(done + (1 - done) * 0.1 * part)

    pools: dict[float, Pool] = {}

    def stage(size: int) -> Callable[[float], Margin]:
        pools.clear()

        def margin(x: float) -> Margin:
            nonlocal done
            near = (
                pool
                for anchor, pool in pools.items()
                if abs(anchor - x) < min(0.6 * curve.scale, pool.reach, abs(anchor))
            )
            pool = next(near, None) or pools.setdefault(x, test.pool(abs(x)))
            result = test.margin(pool, abs(x), size, report)
            done += (1 - done) * 0.1
            return result

        return margin

    while True:
        found, error = search.settle(stage(size), x)
        if search.surely_fails():
            return None, 0.0
        # A limit near zero is as sure as it needs to be when its error is small beside the scale.
        x = curve.floor if found is None else min(found, curve.ceiling)
        shortfall = error / (LIMIT_PRECISION * max(abs(x), curve.scale / 2))
        # Cheap toys are worth a better answer than was promised.
        needed = max(size * 1.3 * shortfall**2 * (shortfall > 1), min(200_000 // cost, 20_000))
        if size >= most or (wanted is None and needed <= size):
            # What the pool leaves uncertain moves the whole curve, which falls by 2 in a scale.
            floor = pools[min(pools, key=lambda anchor: abs(anchor - x))].floor
            shifts = np.append(floor.relative[1 - test.cls :].clip(max=1) / 2, floor.sigmas)
            return found, math.hypot(error, *(shifts * curve.scale))
        size = min(math.ceil(wanted or needed), 50 * size, most)


class _Search:
    def __init__(self, curve: Curve, *, toothed: bool, lattice: bool) -> None:
        self.curve, self.toothed = curve, toothed
        self.steepest = _STEEPEST if lattice else 1.0
        self.points: dict[float, Margin] = {}
        self.stale: set[float] = set()

    def settle(self, margin: Callable[[float], Margin], start: float) -> tuple[float | None, float]:
        """The crossing and its error, to the precision of this `margin`."""
        self.points = {
            x: m
            for x, m in self.points.items()
            if m.error < min(abs(m.value) / _SURE, 0.7 * _UNSURE)
        }
        self.stale = set(self.points)
        x: float | None = min(max(start, self.curve.floor), self.curve.ceiling)
        for _ in range(_MOST_POINTS):
            if x is None:
                break
            self.points[x] = margin(x)
            self.stale.discard(x)
            x = self._next()
        found = self._crossing(0)
        if found == math.inf:
            return found, 0.0
        bounds = self.curve.floor, self.curve.ceiling
        low, middle, high = (np.clip(self._crossing(k) or bounds[0], *bounds) for k in (-2, 0, 2))
        step = self._bracket()
        jump = (step[1] - step[0]) / 3 if step and self._jumps(*step) else 0.0
        return found, float(max((high - middle) / 2, (middle - low) / 2, jump))

    def surely_fails(self) -> bool:
        """Whether the curve is below zero from its floor upwards, whatever more toys would say."""
        return min(self.points) <= self.curve.floor and all(
            margin.error < _UNSURE and self._raised(x, _SURE) < 0
            for x, margin in self.points.items()
        )

    def _bracket(self, errors: float = 0) -> tuple[float, float] | None:
        """The highest step over which the curve, raised by this many errors, falls below zero."""
        xs = sorted(self.points)
        passing = [index for index, x in enumerate(xs) if self._raised(x, errors) >= 0]
        return (
            (xs[passing[-1]], xs[passing[-1] + 1])
            if passing and passing[-1] + 1 < len(xs)
            else None
        )

    def _raised(self, x: float, errors: float) -> float:
        return self.points[x].value + errors * self.points[x].error

    def _crossing(self, errors: float) -> float | None:
        if (step := self._bracket(errors)) is None:
            return math.inf if self._raised(max(self.points), errors) >= 0 else None
        above, below = (self._raised(x, errors) for x in step)
        return step[0] + (step[1] - step[0]) * above / (above - below)

    def _jumps(self, left: float, right: float) -> bool:
        """Whether neither end is near enough to zero to interpolate from."""
        return all(abs(self.points[x].value) > 1.5 * self.points[x].error for x in (left, right))

    def _next(self) -> float | None:
        curve, xs = self.curve, sorted(self.points)
        lowest, highest = self.points[xs[0]], self.points[xs[-1]]
        slope, span = 2 / curve.scale, xs[-1] - xs[0]
        if (fall := lowest.value - highest.value) > 3 * (lowest.error + highest.error):
            slope = min(max(fall / span, slope / 4), 2 * slope)
        if highest.value > -_SURE * highest.error and xs[-1] < curve.ceiling:
            stride = (highest.value + (_SURE + 1) * highest.error) / slope
            return min(xs[-1] + max(stride, span, 0.05 * curve.scale), curve.ceiling)
        if xs[0] > curve.floor and all(self._raised(x, -_SURE) <= 0 for x in xs):
            stride = max(
                ((_SURE + 1) * lowest.error - lowest.value) / slope, span / 2, 0.05 * curve.scale
            )
            room = xs[0] - curve.floor
            return curve.floor + (max(room - stride, room / 5) if room > 0.03 * curve.scale else 0)
        noise = min(self.points.values(), key=lambda margin: abs(margin.value)).error
        fine = max(0.5 * noise / slope, 1e-4 * curve.scale)
        if (step := self._bracket()) and self._jumps(*step):
            left, right = step
            root = self._crossing(0) or 0.0
            steep = self.points[left].value - self.points[right].value > 3 * slope * (right - left)
            if steep and (doubted := self.stale & {left, right}):  # fewer toys may have misled
                return min(doubted)
            if right - left > fine:
                guard = (right - left) * (0.5 if steep else 0.05)
                return min(max(root, left + guard), right - guard)
        if not self.toothed:
            return None
        if highest.value > -_TOOTH and xs[-1] < curve.ceiling:
            return min(
                xs[-1] + max((highest.value + 1.3 * _TOOTH) / slope, span / 4), curve.ceiling
            )
        # Between its jumps the curve falls smoothly, which bounds the teeth that a step can hide.
        for left, right in reversed(list(pairwise(x for x in xs if not step or x >= step[1]))):
            climb = self.steepest * slope * (right - left)
            if right - left > 4 * fine and self._raised(right, 1) + climb > 0:
                return (left + right) / 2
        return None
