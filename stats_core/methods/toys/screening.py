"""Toys whose fits are dear: draw many, and fit only those that could lie on either side of a tail.

A toy's *rough* statistic is the likelihood ratio with all parameters frozen at their fits to an
outcome on the tail's edge. It needs no fit, and near that edge it is the statistic to first order.
From it each toy gets a chance m of lying in the tail, and a probability pi of being fitted. A toy
then counts as m if it is not fitted, and as m + (inside - m) / pi if it is. That is the difference
estimator of two-phase sampling, which has no bias however poor m is.

The same toys serve every mu near their own. Their weights are interpolated between three
ensembles, and each fitted toy's score moves along its own slope.
"""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.methods.base import OBSERVED, Question
from stats_core.methods.toys.importance import ensemble, toy_cost
from stats_core.methods.toys.profile_pool import ProfilePool
from stats_core.methods.toys.run import in_order
from stats_core.methods.toys.tally import Tail
from stats_core.models.base import Data, Fit
from stats_core.numerics import ties
from stats_core.numerics.logs import log_sum
from stats_core.statistics.profile import ProfileStatistic, QTilde, TTilde
from stats_core.types import Bools, Floats, Progress

FIRST_FITS = 50
"""For each source. With fewer the error cannot be told."""
MOST_FITS = 30_000
"""For each source. More toys are streamed, so that memory stays bounded."""

_DEAR = 200
"""The `toy_cost` from which screening saves time."""
_FAR = math.log(1e-6)
"""In a smaller tail, weights vary so fast that every toy must be fitted."""
_DRAW_COST, _DRAWS_PER_FIT = 1.5, 4
"""The cost of drawing and weighting one number, and the draws for a fit if both cost the same."""
_MOST_DRAWS = 100_000
_DRAW_BATCH, _DRAW_SIZES = 2**19, (16, 4096)
_FIT_BATCH, _FIT_SIZES = 2**22, (64, 2048)
_SCOUTS, _SCOUT_WIDTH = 16, 0.5
"""The first fits for each source, and how widely they are spread, in sigmas of the rough value."""
_EDGE_TOYS, _LEVEL_TOYS, _RIDGE = 16, 4000, 1e-3
_EDGE_WIDTH, _LEAST_SCATTER, _ROUGH_RANGE = 0.4, 0.03, 12
"""In those sigmas: the toys that describe an edge, its least blur, and the furthest toy."""
_ANYWHERE, _LIGHTEST, _HEAVIEST = 0.02, 0.01, 10
"""The doubt about a toy far from the edge, as a part of the mean doubt; and the range of the factor
by which its weight adds to the interest in it."""
_NODE_STEP, _SLOPE_STEP, _SLOPE_ROUNDING = 0.4, 1e-5, 1e-6
"""In units of the scale of mu."""
_LOWEST_LOG = -700.0


def is_worth_screening(question: Question) -> bool:
    return isinstance(question.statistic, ProfileStatistic) and toy_cost(question) >= _DEAR


class _Edge(NamedTuple):
    """A line that predicts side * score from the rough value, and the scatter about it."""

    slope: float
    intercept: float
    scatter: float

    def refitted(
        self, rough: Floats, scores: Floats, reach: float | None, centre: float
    ) -> "_Edge":
        """Fitted where it meets `reach`, or if there is none around the rough value `centre`.

        It keeps its slope where the toys tell none, as when one outcome holds them all.
        """
        finite = np.isfinite(scores)
        rough, scores, edge = rough[finite], scores[finite], self
        for _ in range(3 * (rough.size > 1)):
            distances = np.abs(rough - centre)
            width = max(np.sort(distances)[:_EDGE_TOYS][-1], _EDGE_WIDTH)
            weights = np.exp(-0.5 * (distances / width) ** 2)
            weights /= weights.sum()
            x, y = rough - weights @ rough, scores - weights @ scores
            slope = float((weights @ (x * y) + _RIDGE * self.slope) / (weights @ x**2 + _RIDGE))
            # Each fitted number hides a part of the scatter.
            variance = weights @ (y - slope * x) ** 2 * (1 + 4 * weights @ weights)
            scatter = max(math.sqrt(variance), _LEAST_SCATTER * abs(slope), 1e-12)
            edge = _Edge(slope, float(weights @ (scores - slope * rough)), scatter)
            if reach is None or not slope:
                break
            centre = float(np.clip((reach - edge.intercept) / slope, rough.min(), rough.max()))
        return edge

    def reach_at(self, level: float, rough: Floats, weights: Floats, centre: float) -> float:
        """The reach whose tail is expected to hold `level`, by Newton's method from `centre`."""
        some = slice(None, None, 1 + rough.size // _LEVEL_TOYS)
        rough, weights = rough[some], weights[some] / weights[some].sum()
        reach = self.intercept + self.slope * centre
        for _ in range(3 * math.isfinite(self.scatter)):
            depth = self.depth(rough, reach)
            density = weights @ np.exp(-0.5 * depth**2) / math.sqrt(2 * math.pi)
            excess = weights @ special.ndtr(depth) - level
            reach += self.scatter * float(np.clip(excess / max(density, 1e-30), -1, 1))
        return reach

    def depth(self, rough: Floats, reach: float) -> Floats:
        """How far inside the tail each toy is expected to lie, in units of the scatter."""
        return (self.intercept + self.slope * rough - reach) / self.scatter


class ScreenedTable(NamedTuple):
    """The tails from positions near one edge."""

    weights: Floats
    """Of every toy, shaped (hypotheses, toys). Each row adds up to 1."""
    chances: Floats
    fitted: Bools
    shares: Floats
    """The probability that each fitted toy had of being fitted."""
    positions: Floats
    slack: float
    """By which positions that tie may differ."""

    def tail(self, at: float) -> Tail:
        inside = self.positions >= ties.lowest_tie(np.array(at)) - self.slack
        counts = self.chances.copy()
        counts[self.fitted] += (inside - counts[self.fitted]) / self.shares
        p = self.weights @ counts
        found = p > 0
        p = np.where(found, p, 1.0)[:, None]
        influence = self.weights * (counts - p) * (found[:, None] / p)
        return Tail(np.where(found, np.log(p[:, 0]).clip(max=0), -np.inf), influence @ influence.T)

    def quantile(self, hypothesis: int, level: float) -> float:
        """The highest position whose upper tail reaches `level`."""
        weights = self.weights[hypothesis]
        each, order = weights[self.fitted] / self.shares, np.argsort(-self.positions)
        mass = weights @ self.chances - each @ self.chances[self.fitted] + each[order].cumsum()
        return float(self.positions[order[np.count_nonzero(mass[:-1] < level)]])


class Screened:
    """The toys of one pool, for the tail of the outcome at one level."""

    def __init__(
        self,
        pool: ProfilePool,
        seed: tuple[int, ...],
        executor: Executor | None,
        *,
        scale: float = 0.0,
        upper: bool = True,
        wanted: slice = slice(2),
    ) -> None:
        """Given the `scale` of mu, they also serve the mu nearby.

        `wanted` are the hypotheses whose tails matter, of background alone and the signal.
        """
        self.pool, self.seed, self.executor, self.wanted = pool, seed, executor, wanted
        question, model = pool.question, pool.question.model
        statistic, self.mu, self.scale = question.statistic, pool.mu, scale
        assert isinstance(statistic, ProfileStatistic)
        self.statistic, self.sign = statistic, 1 if upper else -1
        self.step = min(_NODE_STEP * scale, self.mu / 2)
        self.reach = 2 * self.step
        null, signal = pool.ensembles[0.0], pool.ensembles[self.mu]
        beside = (self.mu - self.step, self.mu + self.step) if self.step else ()
        self.hypotheses = null, signal, *(ensemble(question, mu) for mu in beside)
        # q0 is one side of the two-sided statistic at mu = 0, which needs no fit below zero.
        scoring, tested = (TTilde(), 0.0) if statistic.tests_background else (statistic, self.mu)
        nudge = Fit(np.full(1, _SLOPE_STEP * scale), 0 * null.nuisance)
        if beside:
            low, high = self.hypotheses[2:]
            nudge = Fit(nudge.mu, (high.nuisance - low.nuisance) * nudge.mu / (2 * self.step))
        self._score = partial(scoring.score_and_slope, model, mu=tested, nudge=nudge)
        typical = pool.typical()
        self._frozen = model.fit(typical, np.array([tested])), scoring.reference(model, typical)
        self._edge_value = model.deviance(typical, *self._frozen).item()
        # The rough value is turned so that it grows with the score.
        self._turn = 1.0 if scoring.signed else np.copysign(1, tested - self._frozen[1].mu.item())
        width = question.data.n.size + question.data.aux.size
        self._batch = int(np.clip(_DRAW_BATCH // width, *_DRAW_SIZES))
        self._draws = max(_DRAWS_PER_FIT * math.sqrt(toy_cost(question) / _DRAW_COST / width), 1)
        self._batches: list[tuple[list[int], int]] = []
        self._rows = np.empty((len(self.hypotheses) + 5, 0))
        self.size, self._unit = 0, 0.0
        self._observed = self._score(question.data)[:, 0] if pool.level == OBSERVED else None
        self._draw(FIRST_FITS)

    @property
    def is_near(self) -> bool:
        """Whether the tails are large enough for screening."""
        if self.pool.level != OBSERVED:
            return True
        logs = self._rows[5:7][self.wanted]
        side = self._turn if len(self.statistic.sides) > 1 else self._sides(self.statistic)[0]
        inside = np.where(side * self._rows[0] >= 0, logs, -np.inf)
        return bool((log_sum(inside) - log_sum(logs) > _FAR).all())

    def missing(self, mu: float, size: int) -> int:
        """The toys from each source that are still to be fitted."""
        return max(size - self.size, 0)

    def tail(self, mu: float, size: int, progress: Progress) -> Tail:
        """From the observed outcome, with about `size` toys fitted for each source."""
        self._extend(mu, size, progress)
        at = self._observed_position(mu)
        return self._table(mu, self.statistic, at)[0].tail(at)

    def tables(self, mu: float, size: int, progress: Progress) -> tuple[ScreenedTable, ...]:
        """Near the pool's quantile: of the statistic, and of the one that ranks the outcomes."""
        self._extend(mu, size, progress)
        return self._near_quantile(mu)[:2]

    def _near_quantile(self, mu: float) -> tuple[ScreenedTable, ScreenedTable, Floats]:
        two_sided = len(self.statistic.sides) > 1
        ranks, depths = self._table(mu, QTilde() if two_sided else self.statistic, None)
        if not two_sided:
            return ranks, ranks, depths
        table, depths = self._table(mu, self.statistic, ranks.quantile(0, self.pool.level))
        return table, ranks, depths

    def _observed_position(self, mu: float) -> float:
        assert self._observed is not None
        return self.sign * self.statistic.value(self._observed @ [1, mu - self.mu]).item()

    def _sides(self, statistic: ProfileStatistic) -> list[int]:
        return [self.sign * side for side in statistic.sides]

    def _weights(self, mu: float) -> Floats:
        null, middle, *beside = self._rows[5:]
        signal = np.exp(middle)
        if mu != self.mu:
            part, (low, high) = (mu - self.mu) / self.step, beside
            bend = high + low - 2 * middle
            # A weight that falls to zero, as where a fit meets a bound, has no smooth logarithm.
            kinked = np.flatnonzero(np.abs(bend) + np.abs(high - low) / 10 > 1)
            exponent = middle + part * (high - low + part * bend) / 2
            exponent[kinked] = np.logaddexp(
                middle[kinked] + math.log(max(1 - abs(part), 1e-300)),
                (high if part > 0 else low)[kinked] + math.log(abs(part)),
            )
            signal = np.exp(exponent)
        weights = np.array([np.exp(null), signal])
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _centre(self, weights: Floats) -> float:
        """The rough value at the edge, as far as that can be told without fits."""
        if self.pool.level == OBSERVED:
            return 0.0
        mass = weights[0, self._order].cumsum()
        return float(self._rows[0, self._order[np.count_nonzero(mass[:-1] < self.pool.level)]])

    def _table(
        self, mu: float, statistic: ProfileStatistic, at: float | None
    ) -> tuple[ScreenedTable, Floats]:
        """For the edge `at` a position, or else at the quantile; and each toy's depth in it."""
        rough, _, shares, scores, slopes = self._rows[:5]
        weights, fitted = self._weights(mu), ~np.isnan(scores)
        scores, centre = scores[fitted] + slopes[fitted] * (mu - self.mu), self._centre(weights)
        reach = None if at is None else at if statistic.signed else math.sqrt(max(at, 0))
        depths = []
        for side in self._sides(statistic):
            guess = _Edge(side * (self._unit if statistic.signed else 1), 0.0, math.inf)
            edge = guess.refitted(rough[fitted], side * scores, reach, centre)
            start = reach
            if start is None:
                start = edge.reach_at(self.pool.level, rough, weights[0], centre)
            depths.append(edge.depth(rough, start))
        chances = special.ndtr(depths).sum(axis=0).clip(max=1)
        positions = self.sign * statistic.value(scores)
        slack = _SLOPE_ROUNDING * abs(mu - self.mu) / (self.scale or 1)
        table = ScreenedTable(weights, chances, fitted, shares[fitted], positions, slack)
        return table, np.abs(depths).min(axis=0)

    def _extend(self, mu: float, size: int, progress: Progress) -> None:
        if size <= self.size:
            return
        if not self.size:
            weights = self._weights(mu)
            depths = (self._rows[0] - self._centre(weights)) / _SCOUT_WIDTH
            self._fit(self._chosen(weights, depths, _SCOUTS), lambda _: None)
        self._draw(size)
        if self.pool.level == OBSERVED:
            table, depths = self._table(mu, self.statistic, self._observed_position(mu))
        else:
            table, _, depths = self._near_quantile(mu)
        self._fit(self._chosen(table.weights, depths, size), progress)
        self.size = size

    def _draw(self, size: int) -> None:
        """Add toys until there are enough to choose `size` fits from, for each source."""
        model, new = self.pool.question.model, [self._rows]
        wanted = min(math.ceil(size * self._draws), _MOST_DRAWS)
        for start in range(sum(size for _, size in self._batches), wanted, self._batch):
            self._batches.append(batch := ([*self.seed, start], min(self._batch, wanted - start)))
            rng = np.random.default_rng(batch[0])
            data, logs = self.pool.draw(self.hypotheses, batch[1], rng)
            rough = self._turn * (model.deviance(data, *self._frozen) - self._edge_value)
            if not self._unit:
                by_source = np.nan_to_num(rough).clip(-1e100, 1e100).reshape(self.pool.sources, -1)
                self._unit = np.diff(np.quantile(by_source, [0.16, 0.84], axis=1).T).mean() / 2 or 1
            rough = np.nan_to_num(rough / self._unit).clip(-_ROUGH_RANGE, _ROUGH_RANGE)
            unfitted = np.broadcast_to([[0.0], [np.nan], [np.nan]], (3, rough.size))
            new.append(np.vstack([rough, rng.random(rough.size), unfitted, logs.clip(_LOWEST_LOG)]))
        self._rows = np.hstack(new)
        self._order = np.argsort(-self._rows[0])

    def _chosen(self, weights: Floats, depths: Floats, size: int) -> Bools:
        """Raise each toy's probability of being fitted, and say which have now to be."""
        _, lots, shares, scores, _ = self._rows[:5]
        # Neyman's allocation would follow sqrt(m (1 - m)). These wider wings allow for surprises.
        doubt = 1 / np.cosh(depths.clip(-100, 100))
        weights = weights[self.wanted]
        usual = (weights @ doubt / doubt.sum()).clip(1e-300)
        heaviness = (weights / usual[:, None]).mean(axis=0).clip(_LIGHTEST, _HEAVIEST)
        interest = (doubt + _ANYWHERE * doubt.mean()) * heaviness
        factor, total = 1 / interest.sum(), min(size * self.pool.sources, shares.size)
        for _ in range(8):
            factor *= total / np.clip(factor * interest, 0, 1).sum()
        np.clip(factor * interest, shares, 1, out=shares)
        return np.asarray((lots < shares) & np.isnan(scores))

    def _fit(self, chosen: Bools, progress: Progress) -> None:
        step = int(np.clip(_FIT_BATCH // toy_cost(self.pool.question), *_FIT_SIZES))
        rows, done = np.flatnonzero(chosen), 0
        jobs = (partial(self._score, data) for data in self._redrawn(chosen, step))
        for result in in_order(jobs, self.executor if rows.size > step else None):
            self._rows[3:5, rows[done : done + result.shape[1]]] = result
            done += result.shape[1]
            progress(done / rows.size)

    def _redrawn(self, chosen: Bools, step: int) -> Iterator[Data]:
        """The chosen toys, about `step` at a time. Their seeds take less memory than they would."""
        start, left, parts = 0, np.count_nonzero(chosen), []
        for seed, size in self._batches:
            rows = np.flatnonzero(chosen[start : (start := start + size * self.pool.sources)])
            if rows.size:
                data = self.pool.sample(size, np.random.default_rng(seed))
                parts.append(np.hstack([data.n[rows], data.aux[rows]]))
                left -= rows.size
                if (waiting := sum(map(len, parts))) >= step or not left:
                    for part in np.array_split(np.vstack(parts), max(waiting // step, 1)):
                        yield Data(*np.split(part, [data.n.shape[1]], axis=1))
                    parts = []
