"""Distributions from seeded pseudo-experiments."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from stats_core import errors
from stats_core.errors import InputError
from stats_core.methods.base import (
    OBSERVED,
    Distribution,
    Limit,
    Method,
    Quantile,
    Question,
    Target,
    none_seen_bound,
)
from stats_core.methods.toys.crossing import (
    LIMIT_PRECISION,
    ToyTest,
    find_crossing,
    mixed_pool,
    planned_toys,
)
from stats_core.methods.toys.importance import Plain, ToyPool, position, toy_cost
from stats_core.methods.toys.marginal_pool import plain_floor
from stats_core.methods.toys.run import Run
from stats_core.methods.toys.tally import Tail, TailTable, Tally
from stats_core.models.general.bayes.tempering import LEAST_MASS
from stats_core.numerics import ties
from stats_core.numerics.crossing import MarginCurve
from stats_core.progress import OpenEnded, stages
from stats_core.types import Floats, Progress, Seed

MAX_TOYS = 10**10
P_VALUE_PRECISION = 0.02
"""The relative error aimed for at p = 0.02 and above. Below that, Z keeps the same precision."""

# Budgets in the units of `toy_cost`, and the range of toys from each source that they may buy.
_FIRST_WORK, _FIRST_TOYS = 400_000, (200, 10_000)
_MOST_WORK, _MOST_TOYS = 20_000_000, (1000, 1_000_000)
_SPARE, _MOST_GROWTH = 1.2, 30
_SECONDS_FOR_A_COST = 3e-7
"""For one toy from each of a pool's three sources."""
_TABLES_KEPT = 16


def to_seed(rng: Seed) -> int:
    """A seed to record, so that the same settings always give the same toys."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**53))
    return errors.whole("rng", rng, "It is a seed, or a numpy Generator.")


@dataclass(frozen=True, init=False)
class Toys(Method):
    """`size` pseudo-experiments for each hypothesis. `rng` is a seed or a Generator.

    Without a size there are as many as give a limit to 1%, or a p-value to 2%, and they are
    reweighted to reach far tails. An `executor` shares out the work, and never changes the result.
    """

    size: int | None
    rng: int
    executor: Executor | None = field(compare=False, repr=False)
    name, sampled = "toys", True

    def __init__(
        self, size: int | None = None, rng: Seed = None, *, executor: Executor | None = None
    ) -> None:
        if size is not None:
            meaning = "It is the number of toys for each hypothesis."
            size = errors.whole("size", size, meaning, low=1, high=MAX_TOYS)
        if not isinstance(executor, Executor | None):
            raise InputError(
                "executor",
                f"executor must be a concurrent.futures.Executor, got {executor!r:.60}. "
                "For Dask, pass client.get_executor().",
            )
        object.__setattr__(self, "size", size)
        object.__setattr__(self, "rng", to_seed(rng))
        object.__setattr__(self, "executor", executor)

    def __reduce__(self) -> tuple[Any, ...]:
        """An executor cannot leave its process, and results must."""
        return Toys, (self.size, self.rng)

    def distribution(self, question: Question, progress: Progress | None = None) -> Distribution:
        return _Sampled(question, self, progress)

    def seconds(self, question: Question) -> float:
        cost = toy_cost(question)
        return _SECONDS_FOR_A_COST * cost * sum(planned_toys(cost, self.size))

    def limited_to(self, toys: int) -> Method:
        return Toys(self.size or toys, self.rng, executor=self.executor)

    @property
    def precision(self) -> float:
        return math.inf if self.size else LIMIT_PRECISION

    @property
    def label(self) -> str:
        return f"{self.size:,} toys, seed {self.rng}" if self.size else f"toys, seed {self.rng}"

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "size": self.size, "rng": self.rng}


class _Sampled(Distribution):
    """Toys of a given size are simply counted. Otherwise they are pooled and weighted."""

    def __init__(self, question: Question, toys: Toys, progress: Progress | None) -> None:
        super().__init__(question)
        self.toys, self._reports = toys, OpenEnded(progress)
        self._observed: dict[float, float] = {}
        self._tables: dict[tuple[float, ...], TailTable] = {}
        self._tails: dict[tuple[float, ...], Tail] = {}

    def observed(self, mu: Floats) -> Floats:
        self.question.require_whole_counts()
        at = position(self.question, self.question.data, mu)
        self._observed.update(zip(mu.tolist(), at.tolist(), strict=True))
        return at

    def log_tail(self, mu: Floats, true_mu: Floats, at: Floats, *, upper: bool = True) -> Floats:
        points = list(zip(mu.tolist(), true_mu.tolist(), at.tolist(), strict=True))
        found = [self._tail(*point, upper=upper) for point in points]
        return np.array([tail.log_p[index] for tail, index in found])

    def relative_error(self, mu: float, true_mu: float, at: float, *, upper: bool = True) -> float:
        tail, index = self._tail(mu, true_mu, at, upper=upper)
        return tail.error(*np.eye(len(tail.log_p))[index])

    def quantile(self, mu: Floats, true_mu: Floats, level: Floats) -> Quantile:
        at = np.empty_like(mu)
        for row, (tested, true) in enumerate(zip(mu.tolist(), true_mu.tolist(), strict=True)):
            hypotheses = self._hypotheses(tested, true)
            at[row] = self._table(tested, hypotheses).quantile(hypotheses.index(true), level[row])
        return Quantile(at, ties.beyond(at))

    def crossings(
        self,
        targets: Sequence[Target],
        curves: Sequence[MarginCurve],
        alpha: float,
        progress: Progress | None = None,
    ) -> list[Limit]:
        """One at a time, each spending its toys near its own crossing."""
        toys, reports = self.toys, stages(progress, *[1] * len(targets))
        tests = (ToyTest(self.question, each, alpha, toys.rng, toys.executor) for each in targets)
        return list(map(partial(find_crossing, wanted=toys.size), tests, curves, reports))

    def _hypotheses(self, mu: float, true_mu: float) -> tuple[float, ...]:
        return (true_mu,) if self.toys.size else (0.0, true_mu or mu)

    def _tail(self, mu: float, true_mu: float, at: float, *, upper: bool) -> tuple[Tail, int]:
        hypotheses = self._hypotheses(mu, true_mu)
        key = (mu, *hypotheses, at, upper)
        if key not in self._tails:
            if at == self._observed.get(mu) and (mu, *hypotheses) not in self._tables:
                self._fill(tally := Tally(len(hypotheses), at, upper=upper), mu, hypotheses)
                self._tails[key] = tally.tail().widened(tally.floor)
                if self._impossible(mu):
                    self.resolution = 0.0
            else:
                table = self._table(mu, hypotheses)
                self._tails[key] = table.tail(at, upper=upper).widened(table.floor)
        return self._tails[key], hypotheses.index(true_mu)

    def _table(self, mu: float, hypotheses: tuple[float, ...]) -> TailTable:
        if (key := (mu, *hypotheses)) not in self._tables:
            if len(self._tables) >= _TABLES_KEPT:
                del self._tables[next(iter(self._tables))]
            self._fill(table := TailTable(), mu, hypotheses)
            self._tables[key] = table
        return self._tables[key]

    def _fill(self, sums: Tally | TailTable, mu: float, hypotheses: tuple[float, ...]) -> None:
        question, toys, excess = self.question, self.toys, not sums.upper
        if toys.size:
            pool: ToyPool = Plain(question, hypotheses[0])
            pool.floor = plain_floor(question, mu, hypotheses[0], excess=excess)
        else:
            level = OBSERVED if mu in self._observed else 0.5
            pool = mixed_pool(question, hypotheses[1], toys.rng, level, excess=excess)
        run = Run(pool, hypotheses, mu, (toys.rng, hypotheses[0] > 0), toys.executor)
        cost, given_up = toy_cost(question), np.isinf(pool.floor.relative).any()
        size = toys.size or int(np.clip(_FIRST_WORK // cost, *_FIRST_TOYS))
        most = int(np.clip(_MOST_WORK // cost, *_MOST_TOYS))
        while size > run.size:
            # A long run may follow a first look. Given a size, the other hypothesis follows.
            share = 0.5 if toys.size else 0.9 if run.size else max(size / most, 0.05)
            run.extend(sums, size, self._reports.stage(share))
            # Tables make whole curves, so they stop at the first size. Single tails may go on.
            if isinstance(sums, Tally) and not (toys.size or given_up):
                shortfall = self._shortfall(sums, mu)
                growth = min(_SPARE * shortfall**2, _MOST_GROWTH) if shortfall > 1 else 1
                size = min(math.ceil(size * growth), max(most, size))
        self.resolution = LEAST_MASS if given_up else none_seen_bound(size)
        sums.floor = pool.floor

    def _shortfall(self, tally: Tally, mu: float) -> float:
        """The largest error that the user will see, over the error that is aimed for."""
        tail = tally.tail()
        discovery = self.question.statistic.tests_background or not tally.upper
        used = slice(1 if discovery else 2)
        if np.isinf(tail.log_p[used]).any():
            return 0.0 if self._impossible(mu) else math.inf
        goal = P_VALUE_PRECISION * np.maximum(1, -tail.log_p / 4) ** 0.5
        return float((np.sqrt(np.diag(tail.covariance).clip(0)) / goal)[used].max())

    def _impossible(self, mu: float) -> bool:
        """Whether background alone cannot give the observed data, so that p is truly 0."""
        return math.isinf(self.question.q(np.array([mu])).item())
