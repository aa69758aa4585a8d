"""Limits by toys: how many to spend, and on which mu, to find a crossing to 1%.

A few toys find the crossing roughly, and more are spent only near it. Within a stage every mu is
tested on the same toys, so that noise makes no teeth.
"""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from stats_core.methods.base import OBSERVED, Limit, Question, Target
from stats_core.methods.toys.importance import toy_cost
from stats_core.methods.toys.marginal_pool import log_discount
from stats_core.methods.toys.run import Streamed
from stats_core.methods.toys.screening import FIRST_FITS, MOST_FITS, Screened, is_worth_screening
from stats_core.methods.toys.supply import supply
from stats_core.methods.toys.tally import Tail
from stats_core.numerics import ties
from stats_core.numerics.crossing import MarginCurve
from stats_core.numerics.noisy_crossing import FALL, UNSURE, Margin, NoisySearch
from stats_core.progress import OpenEnded, stages
from stats_core.types import Progress

LIMIT_PRECISION = 0.01
"""The relative error aimed for when the number of toys is not given."""

# Toys from each source for one mu, and budgets for them in the units of `toy_cost`.
_FIRST_TOYS, _FIRST_DEAR_TOYS, _DEAR = 500, 150, 2000
_FREE_WORK, _MOST_FREE_TOYS = 200_000, 20_000
_MOST_WORK, _MOST_TOYS = 40_000_000, (150, 400_000)
"""The work is shared by all the crossings of one answer, such as the five of a band."""
_SPARE = 1.25
"""A stage has this many times the toys that it should need."""
_GROWTH, _SCREENED_GROWTH = 50, 4
"""The most by which a stage exceeds the last. Screened toys are kept, so small steps are free."""
_GLANCE = 8
"""A new mu first gets this many times fewer toys than its stage."""
_FIRST_POINTS, _POINTS, _USUAL_TOYS, _USUAL_FITS = 6, 4, 5000, 400
"""What a search usually takes, from which its progress is judged."""
_IN_BULK = 0.5
"""What a toy costs among many, beside one of the first few."""
_KEPT_WITHIN, _TRUSTED_WITHIN, _MOST_MOVES = 0.15, 0.3, 2
"""How near to a crossing screened toys must be, in units of the curve's scale: the first ones
to be added to, and any to give the answer. They are moved at most this often for that alone."""
_LOCAL_SCALE = 0.5
"""Without CL_s, screened toys take the scale to be at most this part of their mu."""
_TRUSTED_PER_ERROR = 8
"""Interpolation can move a margin by a few percent over the scale, so finer ones are nearer."""
_QUANTILE_SHIFTS = (-3.5, -2, 2, 3.5)
"""The errors by which a quantile's level is moved, to see what its noise could do."""
_LOWEST_MARGIN = -10
_TOOTHED_CHANNELS = 4
"""With more, no single outcome is likely enough to make a tooth."""


class Plan(NamedTuple):
    """The toys from each source that a search takes."""

    first: int
    """For each mu of its first stage."""
    most: int
    usual: int
    """In all."""
    screened: bool

    @property
    def points(self) -> int:
        """How many times a later stage evaluates its toys."""
        return 1 if self.screened else _POINTS

    @classmethod
    def of(cls, question: Question, wanted: int | None) -> "Plan":
        cost = toy_cost(question)
        if (
            screened := is_worth_screening(question)
            and FIRST_FITS <= (wanted or FIRST_FITS) <= MOST_FITS
        ):
            first, most, points, usual = FIRST_FITS, MOST_FITS, 1, _USUAL_FITS
            early = first
        else:
            first = _FIRST_TOYS if cost < _DEAR else _FIRST_DEAR_TOYS
            most, points, usual, early = _MOST_TOYS[1], _POINTS, _USUAL_TOYS, _FIRST_POINTS * first
        if wanted and wanted <= first:
            return cls(wanted, wanted, early * wanted // first, screened)
        usual = wanted or min(usual, max(_MOST_WORK // (points * cost), _MOST_TOYS[0]))
        return cls(first, wanted or most, early + points * usual, screened)


class ToySearch:
    """The crossings of one answer, from the `wanted` toys or from enough."""

    def __init__(
        self,
        question: Question,
        alpha: float,
        wanted: int | None,
        seed: int,
        executor: Executor | None,
    ) -> None:
        self.question, self.alpha, self.wanted = question, alpha, wanted
        self.seed, self.executor = seed, executor
        self.plan, self.cost = Plan.of(question, wanted), toy_cost(question)
        self.spent = 0
        """Toys from each source."""

    def crossings(
        self, targets: Sequence[Target], curves: Sequence[MarginCurve], progress: Progress | None
    ) -> list[Limit]:
        """One at a time. Each may take an even share of the work that is left."""
        found: list[Limit] = []
        reports = stages(progress, *(1 + 2 * each.level for each in targets))  # excesses cost more
        for target, curve, report in zip(targets, curves, reports, strict=True):
            share = (_MOST_WORK // self.cost - self.spent) // (len(targets) - len(found))
            found.append(self._crossing(target, curve, OpenEnded(report), self.spent + share))
            report(1)
        return found

    def seconds(self, curve: MarginCurve) -> float:
        """The time for an observed CL_s limit, from that of its first toys and from their error."""
        start, target, size = time.thread_time(), Target(OBSERVED, cls=True), self.plan.first
        toys = self._supply(target, mu := curve.first[1], curve.scale, size)
        drawn = time.thread_time()
        error = self._margin(toys, target, mu, size, lambda _: None).error * curve.scale / FALL
        needed = self.wanted or size * _SPARE * _shortfall(error, mu, curve) ** 2
        spent = min(needed, self.plan.most, self.wanted or _MOST_WORK // self.cost)
        return drawn - start + (time.thread_time() - drawn) * (1 + _IN_BULK * spent / size)

    def _crossing(
        self, target: Target, curve: MarginCurve, reports: OpenEnded, budget: int
    ) -> Limit:
        """The highest x where the test of mu = |x| passes."""
        question, plan = self.question, self.plan
        if target.level == OBSERVED:
            question.require_whole_counts()
        channel = question.channel
        lattice = channel is not None and channel.has_point_masses(question.nuisance(np.zeros(1)))
        toothed = question.data.n.size <= _TOOTHED_CHANNELS
        stepped = toothed and "interval" in question.statistic.uses
        search = NoisySearch(curve, toothed=toothed, lattice=lattice, stepped=stepped)
        x, size, to_come, moves = curve.first[1], plan.first, float(plan.usual), 0
        supplies: list[Streamed | Screened] = []

        def nearest(x: float) -> Streamed | Screened | None:
            near = (each for each in supplies if abs(each.mu - abs(x)) <= each.reach)
            return min(near, key=lambda each: abs(each.mu - abs(x)), default=None)

        def margin(x: float, firm: bool) -> Margin:
            nonlocal to_come
            if (toys := nearest(x)) is None or (firm and _stretch(toys, x) > _KEPT_WITHIN):
                supplies.append(toys := self._supply(target, abs(x), curve.scale, size))
            # A few toys may show on which side of zero the curve lies.
            glance = max(size // _GLANCE, plan.first)
            glancing = not firm and 2 * glance < size and toys.missing(abs(x), glance) > 0
            for part in (glance, size) if glancing else (size,):
                self.spent += (work := toys.missing(abs(x), part))
                to_come = max(to_come - work, size * plan.points / 4)
                report = reports.stage(work / (work + to_come))
                if (found := self._margin(toys, target, abs(x), part, report)).is_sure:
                    break
            sketchy = part < size or _stretch(toys, x) > _KEPT_WITHIN
            return found._replace(sketchy=sketchy, sample=toys.mu)

        while True:
            found, error = search.settle(margin, x)
            if search.surely_fails():
                return Limit(None, 0.0)
            x = curve.floor if found is None else min(found, curve.ceiling)
            last = min(supplies, key=lambda each: abs(each.mu - abs(x)))
            distance = _stretch(last, x)
            shortfall = _shortfall(error, x, curve)
            if plan.screened and size == plan.first and search.ends_on_jump:
                shortfall = max(shortfall, 2)  # so few fits may have taken one outcome for another
            larger = self._next_size(size, shortfall, budget)
            # On a steep curve the crossing is sharper than the noise suggests.
            noise = min(search.noise, 2 * FALL * error / curve.scale)
            near = min(_TRUSTED_WITHIN, _TRUSTED_PER_ERROR * noise)
            is_placed = distance <= near or not error or moves == _MOST_MOVES
            if larger == size and is_placed:
                # What the pool leaves uncertain moves the whole curve.
                floor = last.pool.floor
                tails = floor.relative[1 - target.cls :].clip(max=1)
                shifts = np.append(tails / FALL, floor.sigmas) * curve.scale
                return Limit(found, math.hypot(error, *shifts))
            moves += larger == size
            near = min(near, _KEPT_WITHIN) if size == plan.first else near
            serves_others = isinstance(last, Screened) and last.roughness > 0
            supplies[:] = [last] * (serves_others and distance <= near)
            size, to_come = larger, (plan.points + 1 / 4) * larger - size * len(supplies)

    def _next_size(self, size: int, shortfall: float, budget: int) -> int:
        """The toys for the next stage, given the error over its aim. `size` if there is none."""
        most = self.plan.most
        needed: float = most
        if self.wanted is None:
            # Cheap toys are worth a better answer than was promised.
            free = min(_FREE_WORK // self.cost, _MOST_FREE_TOYS) * self.plan.points // _POINTS
            needed = max(size * _SPARE * shortfall**2 * (shortfall > 1), free)
            affordable = max((budget - self.spent) // self.plan.points, _MOST_TOYS[0])
            most = min(most, affordable) if affordable > _SPARE * size else size
        growth = _SCREENED_GROWTH if self.plan.screened else _GROWTH
        return max(min(math.ceil(needed), growth * size, most), size)

    def _supply(self, target: Target, mu: float, scale: float, size: int) -> Streamed | Screened:
        is_plain = target == Target(OBSERVED, cls=False)
        if self.plan.screened and not target.cls:
            # Such a limit can lie far below the scale, where a score grows as the root of mu.
            scale = min(scale, _LOCAL_SCALE * mu)
        return supply(
            self.question,
            mu,
            target.level,
            (self.seed, size),
            self.executor,
            scale=scale,
            wanted=slice(is_plain, 2),
            screen=self.plan.screened,
        )

    def _margin(
        self, toys: Streamed | Screened, target: Target, mu: float, size: int, progress: Progress
    ) -> Margin:
        """ln(p / alpha), with its sampling error."""
        discount = log_discount(self.question, mu)

        def value(tail: Tail) -> float:
            background, signal = tail.log_p.tolist()
            log_p = signal - background * target.cls if background > -math.inf else signal
            return float(max(min(log_p + discount, 0.0) - math.log(self.alpha), _LOWEST_MARGIN))

        if (level := target.level) == OBSERVED:
            tail = toys.tail(mu, size, progress)
            error = tail.error(-target.cls, 1)
        else:
            table, ranks = toys.tables(mu, size, progress)
            at = ranks.quantile(0, level)
            tail = table.tail(at)
            edges = (
                tail if ranks is table else ranks.tail(at),
                ranks.tail(ties.beyond(np.array(at)).item()),
            )
            noise = max(*(each.error(1, 0) for each in edges), 1e-6)
            # Noise moves the quantile, and matters as far as the margin depends on the level.
            # Counts make that a staircase, and a step several errors away may yet be the true one.
            shifts = noise * np.array(_QUANTILE_SHIFTS)
            levels = level * np.exp(np.minimum(shifts, -_LOWEST_MARGIN))
            moved = [value(table.tail(ranks.quantile(0, x))) for x in levels]
            slope = max((np.array(moved) - value(tail)) / shifts, key=abs)
            if ranks is table:
                error = tail.error(-target.cls - slope, 1)
            else:  # taken as independent, though the two errors partly cancel
                error = math.hypot(tail.error(-target.cls, 1), slope * edges[0].error(1, 0))
        return Margin(value(tail), min(error, UNSURE) if np.isfinite(tail.log_p).all() else UNSURE)


def _stretch(toys: Streamed | Screened, x: float) -> float:
    """How far screened toys are interpolated to serve `x`, in units of the curve's scale."""
    if not (isinstance(toys, Screened) and toys.roughness):
        return 0.0
    return abs(toys.mu - abs(x)) / toys.scale * toys.roughness


def _shortfall(error: float, x: float, curve: MarginCurve) -> float:
    """The error over its aim. Near zero, it need only be small beside the curve's scale."""
    return error / (LIMIT_PRECISION * max(abs(x), curve.scale / 2))
