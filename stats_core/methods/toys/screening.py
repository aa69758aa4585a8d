"""Toys whose fits are dear: draw many, and fit only those that could lie on either side of a tail.

Each toy's `rough` statistic tells `two_phase` which toys to fit, and what to expect of the others.

The same toys serve every mu near their own. Their weights are interpolated between three
ensembles, and each fitted toy's score moves along its own slope.
"""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np
from scipy import special

from stats_core.methods.base import OBSERVED, Question
from stats_core.methods.toys.importance import toy_cost
from stats_core.methods.toys.profile_pool import ProfilePool
from stats_core.methods.toys.rough import RoughStatistic
from stats_core.methods.toys.run import in_order
from stats_core.methods.toys.tally import Tail
from stats_core.methods.toys.two_phase import Edge, ScreenedTable, shares_for
from stats_core.models.base import Data, Fit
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
_NODE_STEP, _SLOPE_STEP, _SLOPE_ROUNDING = 0.4, 1e-5, 1e-6
"""In units of the scale of mu: how far apart the ensembles are, the step that gives a slope,
and the error of that slope."""
_FURTHEST_NODE, _LEAST_SHRINKING = 0.7, 0.2
"""Ensembles more sigmas away than this are brought nearer, but at most by this factor."""
_KINK = 0.04
"""An ensemble this many sigmas off the line between its neighbours meets a bound between them."""
_HELD_BACK = 3
"""How much worse the interpolation is where `ProfilePool.beside` holds an ensemble back."""
_STEEPEST = 10
"""The most by which the logarithm of a smooth weight differs between the outer ensembles."""
_LOWEST_LOG = -700.0
_ROUGH, _NEARER, _LOT, _SHARE, _SCORE, _SLOPE, _LOG_WEIGHTS = range(7)
"""The rows that hold what is known of each toy. It is fitted if its random lot is below its share.
Until then it has no score. There is a row of weights for each ensemble."""


def is_worth_screening(question: Question) -> bool:
    return isinstance(question.statistic, ProfileStatistic) and toy_cost(question) >= _DEAR


def _nodes(pool: ProfilePool, step: float) -> tuple[float, list[Fit]]:
    """A step in mu of at most `step`, and the ensembles that far to each side of the pool's."""
    model, signal = pool.question.model, pool.ensembles[pool.mu]
    nodes = [pool.beside(pool.mu + side * step) for side in (-1, 1)]
    centre = model.asimov(signal.mu, signal.nuisance)
    squared = max(model.deviance(centre, node, signal).item() for node in nodes)
    between = Fit(signal.mu, (nodes[0].nuisance + nodes[1].nuisance) / 2)
    if pool.is_bounded and model.deviance(centre, between, signal).item() > _KINK**2:
        step *= _LEAST_SHRINKING
    elif squared > _FURTHEST_NODE**2:
        step *= max(_NODE_STEP / math.sqrt(squared), _LEAST_SHRINKING)
    else:
        return step, nodes
    return step, [pool.beside(pool.mu + side * step) for side in (-1, 1)]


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
        if pool.own_edge and 0 < pool.mu - pool.own_edge.mu < min(scale, pool.mu):
            scale = 0.0  # the signal's ensemble changes too fast with mu to be interpolated
        statistic, self.mu, self.scale = question.statistic, pool.mu, scale
        assert isinstance(statistic, ProfileStatistic)
        self.statistic, self.sign = statistic, 1 if upper else -1
        null, signal = pool.ensembles[0.0], pool.ensembles[self.mu]
        usual = min(_NODE_STEP * scale, self.mu / 2)
        self.step, beside = _nodes(pool, usual) if usual else (0.0, [])
        self.reach, self.hypotheses = 2 * self.step, (null, signal, *beside)
        self.roughness = usual and usual / self.step * (_HELD_BACK if pool.own_edge else 1)
        """How many times faster than usual its interpolation goes astray. 0 if there is none."""
        # q0 is one side of the two-sided statistic at mu = 0, which needs no fit below zero.
        scoring, tested = (TTilde(), 0.0) if statistic.tests_background else (statistic, self.mu)
        nudge = Fit(np.full(1, _SLOPE_STEP * scale), 0 * null.nuisance)
        if beside:
            low, high = self.hypotheses[2:]
            nudge = Fit(nudge.mu, (high.nuisance - low.nuisance) * nudge.mu / (2 * self.step))
        self._score = partial(scoring.score_and_slope, model, mu=tested, nudge=nudge)
        self._rough = RoughStatistic(pool, scoring, tested)
        width = question.data.n.size + question.data.aux.size
        self._batch = int(np.clip(_DRAW_BATCH // width, *_DRAW_SIZES))
        self._draws = max(_DRAWS_PER_FIT * math.sqrt(toy_cost(question) / _DRAW_COST / width), 1)
        self._batches: list[tuple[list[int], int]] = []
        self._rows = np.empty((_LOG_WEIGHTS + len(self.hypotheses), 0))
        self.size = 0
        self._observed = self._score(question.data)[:, 0] if pool.level == OBSERVED else None
        self._draw(FIRST_FITS)

    @property
    def is_sound(self) -> bool:
        """Whether the rough values can be trusted, and the tails are large enough for screening."""
        if not self._rough.is_finite:
            return False
        if self.pool.level != OBSERVED:
            return True
        logs = self._rows[_LOG_WEIGHTS:][self.wanted]
        side = self._rough.turn if len(self.statistic.sides) > 1 else self._sides(self.statistic)[0]
        inside = np.where(side * self._rows[_ROUGH] >= 0, logs, -np.inf)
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
        null, middle, *beside = self._rows[_LOG_WEIGHTS:]
        signal = np.exp(middle)
        if mu != self.mu:
            part, (low, high) = (mu - self.mu) / self.step, beside
            bend = high + low - 2 * middle
            # A weight that falls to zero, as where a fit meets a bound, has no smooth logarithm.
            kinked = np.flatnonzero(np.abs(bend) + np.abs(high - low) / _STEEPEST > 1)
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
        return float(self._rows[_ROUGH, self._order[np.count_nonzero(mass[:-1] < self.pool.level)]])

    def _table(
        self, mu: float, statistic: ProfileStatistic, at: float | None
    ) -> tuple[ScreenedTable, Floats]:
        """For the edge `at` a position, or else at the quantile; and each toy's depth in it."""
        rough, nearer, _, shares, scores, slopes = self._rows[:_LOG_WEIGHTS]
        weights, fitted = self._weights(mu), ~np.isnan(scores)
        scores, centre = scores[fitted] + slopes[fitted] * (mu - self.mu), self._centre(weights)
        reach = None if at is None else at if statistic.signed else math.sqrt(max(at, 0))
        depths = np.empty((len(statistic.sides), rough.size))
        for depth, side in zip(depths, self._sides(statistic), strict=True):
            for index, unit in enumerate(self._rough.units):
                own, guess = nearer == index, Edge(side * (unit if statistic.signed else 1))
                known = rough[fitted & own], side * scores[own[fitted]]
                edge = guess.refitted(*known, reach, 0.0 if index else centre)
                if reach is None:
                    reach = edge.reach_at(self.pool.level, rough[own], weights[0, own], centre)
                depth[own] = edge.calibrated(*known, reach).depth(rough[own], reach)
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
            depths = (self._rows[_ROUGH] - self._centre(weights)) / _SCOUT_WIDTH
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
        new = [self._rows]
        wanted = min(math.ceil(size * self._draws), _MOST_DRAWS)
        for start in range(sum(size for _, size in self._batches), wanted, self._batch):
            self._batches.append(batch := ([*self.seed, start], min(self._batch, wanted - start)))
            rng = np.random.default_rng(batch[0])
            data, logs = self.pool.draw(self.hypotheses, batch[1], rng)
            lots = rng.random(len(data.n))
            unfitted = np.broadcast_to([[0.0], [np.nan], [np.nan]], (3, lots.size))
            new.append(np.vstack([self._rough(data), lots, unfitted, logs.clip(_LOWEST_LOG)]))
        self._rows = np.hstack(new)
        self._order = np.argsort(-self._rows[_ROUGH])

    def _chosen(self, weights: Floats, depths: Floats, size: int) -> Bools:
        """Raise each toy's probability of being fitted, and say which have now to be."""
        lots, shares, scores = self._rows[[_LOT, _SHARE, _SCORE]]
        shares = np.maximum(
            shares, shares_for(size * self.pool.sources, weights[self.wanted], depths)
        )
        self._rows[_SHARE] = shares
        return np.asarray((lots < shares) & np.isnan(scores))

    def _fit(self, chosen: Bools, progress: Progress) -> None:
        step = int(np.clip(_FIT_BATCH // toy_cost(self.pool.question), *_FIT_SIZES))
        rows, done = np.flatnonzero(chosen), 0
        jobs = (partial(self._score, data) for data in self._redrawn(chosen, step))
        for result in in_order(jobs, self.executor if rows.size > step else None):
            self._rows[_SCORE:_LOG_WEIGHTS, rows[done : done + result.shape[1]]] = result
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
                        yield Data(part[:, : data.n.shape[1]], part[:, data.n.shape[1] :])
                    parts = []
