"""Limits by toys: how many to spend, and on which mu, to find a crossing to 1%.

A few toys find the crossing roughly, and more are spent only near it. Within a stage every mu is
tested on the same toys, so that noise makes no teeth.
"""

import math
from concurrent.futures import Executor
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from stats_core.methods.base import OBSERVED, Limit, Question, Target
from stats_core.methods.toys.importance import ToyPool, position, toy_cost
from stats_core.methods.toys.marginal_pool import MarginalPool
from stats_core.methods.toys.profile_pool import ProfilePool
from stats_core.methods.toys.run import Run
from stats_core.methods.toys.tally import Tail, TailTable, Tally
from stats_core.numerics import ties
from stats_core.numerics.crossing import MarginCurve
from stats_core.numerics.noisy_crossing import FALL, UNSURE, Margin, NoisySearch
from stats_core.progress import OpenEnded
from stats_core.statistics.profile import QTilde
from stats_core.types import Progress

LIMIT_PRECISION = 0.01
"""The relative error aimed for when the number of toys is not given."""

# Toys from each source for one mu, and budgets for them in the units of `toy_cost`.
_FIRST_TOYS, _FIRST_DEAR_TOYS, _DEAR = 500, 150, 2000
_FREE_WORK, _MOST_FREE_TOYS = 200_000, 20_000
_MOST_WORK, _MOST_TOYS = 40_000_000, (1000, 400_000)
_SPARE, _MOST_GROWTH = 1.3, 50
"""A stage has this many times the toys that it should need, within this factor of the last."""
_FIRST_POINTS, _POINTS, _USUAL_TOYS = 6, 4, 5000
"""What a search usually takes, from which its progress is judged."""
_POOL_REACH = 0.6
"""How far from its own mu a pool is used, in units of the curve's scale."""
_QUANTILE_SHIFTS = (-3.5, -2, 2, 3.5)
"""The errors by which a quantile's level is moved, to see what its noise could do."""
_LOWEST_MARGIN = -10
_TOOTHED_CHANNELS = 4
"""With more, no single outcome is likely enough to make a tooth."""


def mixed_pool(
    question: Question, mu: float, seed: int, level: float, *, excess: bool = False
) -> ToyPool:
    """A pool for background alone and for signals near `mu`, that reaches the outcome at `level`.

    Its tails are those of a deficit, or the background's tail of an `excess`.
    """
    if question.statistic.marginal:
        return MarginalPool(question, mu, seed, level, excess=excess)
    return ProfilePool(question, mu, level)


@dataclass(frozen=True)
class ToyTest:
    """The margin ln(p / alpha) of one target, with its sampling error."""

    question: Question
    target: Target
    alpha: float
    seed: int
    executor: Executor | None

    def margin(self, pool: ToyPool, mu: float, size: int, progress: Progress) -> Margin:
        run = Run(pool, (0.0, mu), mu, (self.seed, size), self.executor)
        if (level := self.target.level) == OBSERVED:
            at = position(self.question, self.question.data, np.array([mu])).item()
            run.extend(tally := Tally(2, at, upper=True), size, progress)
            tail, slope = tally.tail(), 0.0
        else:
            run.extend(table := TailTable(), size, progress)
            ranks = table if "interval" not in self.question.statistic.uses else _by_deficit(run)
            at = ranks.quantile(0, level)
            tail, before = table.tail(at), ranks.tail(ties.beyond(np.array(at)).item())
            # Noise moves the quantile, and matters as far as the margin depends on the level.
            # Counts make that a staircase, and a step several errors away may yet be the true one.
            shifts = max(tail.error(1, 0), before.error(1, 0), 1e-6) * np.array(_QUANTILE_SHIFTS)
            moved = [self._value(table.tail(ranks.quantile(0, x))) for x in level * np.exp(shifts)]
            slope = max((np.array(moved) - self._value(tail)) / shifts, key=abs)
        error = tail.error(-self.target.cls - slope, 1) if np.isfinite(tail.log_p).all() else UNSURE
        return Margin(self._value(tail), min(error, UNSURE))

    def _value(self, tail: Tail) -> float:
        background, signal = tail.log_p.tolist()
        log_p = signal - background * self.target.cls if background > -math.inf else signal
        return max(min(log_p, 0.0) - math.log(self.alpha), _LOWEST_MARGIN)


def _sizes(cost: int, wanted: int | None) -> tuple[int, int]:
    """The toys from each source for one mu: at first, and at most."""
    first = min(wanted or _FIRST_TOYS, _FIRST_TOYS if cost < _DEAR else _FIRST_DEAR_TOYS)
    return first, wanted or int(np.clip(_MOST_WORK // cost, *_MOST_TOYS))


def planned_toys(cost: int, wanted: int | None) -> tuple[int, int]:
    """The toys from each source that a search usually takes: in its first stage, and after it."""
    first, most = _sizes(cost, wanted)
    return _FIRST_POINTS * first, _POINTS * (wanted or min(most, _USUAL_TOYS)) * (most > first)


def _by_deficit(run: Run) -> TailTable:
    """The same toys, ranked one-sidedly: only a deficit lowers an interval's upper end."""
    pool = copy(run.pool)
    pool.question = replace(pool.question, statistic=QTilde())
    replace(run, pool=pool, size=0).extend(ranks := TailTable(), run.size, lambda _: None)
    return ranks


def find_crossing(
    test: ToyTest, curve: MarginCurve, progress: Progress, wanted: int | None
) -> Limit:
    """The highest x where the test of mu = |x| passes, from the `wanted` toys or from enough."""
    question, level = test.question, test.target.level
    if level == OBSERVED:
        question.require_whole_counts()
    lattice = question.channel is not None and question.channel.discrete
    search = NoisySearch(curve, toothed=question.data.n.size <= _TOOTHED_CHANNELS, lattice=lattice)
    cost = toy_cost(question)
    size, most = _sizes(cost, wanted)
    x, reports, to_come = curve.first[1], OpenEnded(progress), sum(planned_toys(cost, wanted))
    pools: dict[float, ToyPool] = {}

    def margin(x: float) -> Margin:
        nonlocal to_come
        to_come = max(to_come - size, size)
        near = (
            pool
            for anchor, pool in pools.items()
            if abs(anchor - x) < min(_POOL_REACH * curve.scale, pool.reach, abs(anchor))
        )
        pool = next(near, None) or pools.setdefault(
            x, mixed_pool(question, abs(x), test.seed, level)
        )
        return test.margin(pool, abs(x), size, reports.stage(size / (size + to_come)))

    while True:
        pools.clear()
        found, error = search.settle(margin, x)
        if search.surely_fails():
            return Limit(None, 0.0)
        # A limit near zero is as sure as it needs to be when its error is small beside the scale.
        x = curve.floor if found is None else min(found, curve.ceiling)
        shortfall = error / (LIMIT_PRECISION * max(abs(x), curve.scale / 2))
        # Cheap toys are worth a better answer than was promised.
        free = min(_FREE_WORK // cost, _MOST_FREE_TOYS)
        needed = max(size * _SPARE * shortfall**2 * (shortfall > 1), free)
        if size >= most or (wanted is None and needed <= size):
            # What the pool leaves uncertain moves the whole curve.
            floor = pools[min(pools, key=lambda anchor: abs(anchor - x))].floor
            tails = floor.relative[1 - test.target.cls :].clip(max=1)
            shifts = np.append(tails / FALL, floor.sigmas) * curve.scale
            return Limit(found, math.hypot(error, *shifts))
        size = min(math.ceil(wanted or needed), _MOST_GROWTH * size, most)
        to_come = _POINTS * size
