"""Distributions from seeded pseudo-experiments."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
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
from stats_core.methods.toys.crossing import LIMIT_PRECISION, Plan, ToySearch
from stats_core.methods.toys.importance import Plain, ToyPool, position, toy_cost
from stats_core.methods.toys.marginal_pool import plain_floor
from stats_core.methods.toys.run import Run, Streamed
from stats_core.methods.toys.screening import FIRST_FITS, MOST_FITS, Screened, is_worth_screening
from stats_core.methods.toys.supply import mixed_pool, supply
from stats_core.methods.toys.tally import ErrorFloor, Tail, TailTable
from stats_core.models.general.bayes.tempering import LEAST_MASS
from stats_core.numerics import ties
from stats_core.numerics.crossing import MarginCurve
from stats_core.progress import OpenEnded
from stats_core.types import Floats, Progress, Seed

MAX_TOYS = 10**10
P_VALUE_PRECISION = 0.02
"""The relative error aimed for at p = 0.02 and above. Below that, Z keeps the same precision."""

# Budgets in the units of `toy_cost`, and the range of toys from each source that they may buy.
_FIRST_WORK, _FIRST_TOYS = 400_000, (200, 10_000)
_MOST_WORK, _MOST_TOYS = 20_000_000, (300, 1_000_000)
_SPARE, _MOST_GROWTH = 1.2, 30
_SECONDS_FOR_A_COST = (3e-7, 6e-7)
"""For one toy from each of three sources: streamed, and screened, which brings many more draws."""
_LONG_ANYWAY = 5
"""In seconds. The cap on the work is then a few times the usual time, so a trial tells little."""
_TABLES_KEPT = 16


def to_seed(rng: Seed) -> int:
    """A seed to record, so that the same settings always give the same toys."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**53))
    return errors.whole("rng", rng, "It is a seed, or a numpy Generator.")


@dataclass(frozen=True, init=False)
class Toys(Method):
    """Distributions from seeded pseudo-experiments.

    Parameters
    ----------
    size
        The number for each hypothesis. Without a size there are as many as give a limit to 1%, or
        a p-value to 2%, and they are reweighted to reach far tails.
    rng
        A seed, or a numpy Generator.
    executor
        A `concurrent.futures.Executor` to share out the work. It never changes the result.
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

    def seconds(self, question: Question, search: Callable[[], MarginCurve] | None = None) -> float:
        plan = Plan.of(question, self.size)
        usual = _SECONDS_FOR_A_COST[plan.screened] * toy_cost(question) * plan.usual
        if search is None or not plan.screened or usual > _LONG_ANYWAY:
            return usual
        return ToySearch(question, 0.05, self.size, self.rng, None).seconds(search())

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

    def ratio_error(self, mu: float, at: float) -> float:
        if self.toys.size:
            return super().ratio_error(mu, at)
        return self._tail(mu, mu, at, upper=True)[0].error(-1, 1)  # the same toys give both tails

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
        toys = self.toys
        search = ToySearch(self.question, alpha, toys.size, toys.rng, toys.executor)
        return search.crossings(targets, curves, progress)

    def _hypotheses(self, mu: float, true_mu: float) -> tuple[float, ...]:
        return (true_mu,) if self.toys.size else (0.0, true_mu or mu)

    def _tail(self, mu: float, true_mu: float, at: float, *, upper: bool) -> tuple[Tail, int]:
        hypotheses, statistic = self._hypotheses(mu, true_mu), self.question.statistic
        key = (mu, *hypotheses, at, upper)
        if key not in self._tails:
            if upper and at <= 0 and not statistic.signed:  # every outcome reaches q = 0
                tail = Tail(np.zeros(len(hypotheses)), np.zeros((len(hypotheses),) * 2))
            elif (
                at == self._observed.get(mu)
                and hypotheses[-1] in (0, mu)
                and (mu, *hypotheses) not in self._tables
            ):
                tail = self._observed_tail(mu, hypotheses, upper=upper)
            else:
                table = self._table(mu, hypotheses)
                tail = table.tail(at, upper=upper).widened(table.floor)
            self._tails[key] = tail
        return self._tails[key], hypotheses.index(true_mu)

    def _table(self, mu: float, hypotheses: tuple[float, ...]) -> TailTable:
        """Tables make whole curves, so they do not go beyond a first size."""
        if (key := (mu, *hypotheses)) not in self._tables:
            if len(self._tables) >= _TABLES_KEPT:
                del self._tables[next(iter(self._tables))]
            run, size = self._run(mu, hypotheses, excess=False), self._first_size()
            run.extend(table := TailTable(), size, self._reports.stage(0.5))
            table.floor = self._resolved(run.pool, size)
            self._tables[key] = table
        return self._tables[key]

    def _run(self, mu: float, hypotheses: tuple[float, ...], *, excess: bool) -> Run:
        question, toys = self.question, self.toys
        if toys.size:
            pool: ToyPool = Plain(question, hypotheses[0])
            pool.floor = plain_floor(question, mu, hypotheses[0], excess=excess)
        else:
            level = OBSERVED if mu in self._observed else 0.5
            pool = mixed_pool(question, hypotheses[1], toys.rng, level, excess=excess)
        return Run(pool, hypotheses, mu, (toys.rng, hypotheses[0] > 0), toys.executor)

    def _first_size(self) -> int:
        return self.toys.size or int(np.clip(_FIRST_WORK // toy_cost(self.question), *_FIRST_TOYS))

    def _resolved(self, pool: ToyPool, size: int) -> ErrorFloor:
        """Note what this many toys can resolve, and give the errors that no number removes."""
        given_up = np.isinf(pool.floor.relative).any()
        self.resolution = LEAST_MASS if given_up else none_seen_bound(size)
        return pool.floor

    def _observed_tail(self, mu: float, hypotheses: tuple[float, ...], *, upper: bool) -> Tail:
        question, toys, size = self.question, self.toys, self._first_size()
        wanted = slice(1 if question.statistic.tests_background or not upper else 2)
        most = toys.size or int(np.clip(_MOST_WORK // toy_cost(question), *_MOST_TOYS))
        drawn: Streamed | Screened
        if toys.size:
            drawn = Streamed(self._run(mu, hypotheses, excess=not upper), upper=upper)
        else:
            seed, screen = (toys.rng, 0), is_worth_screening(question)
            drawn = supply(
                question, mu, OBSERVED, seed, toys.executor, wanted, screen=screen, upper=upper
            )
        if isinstance(drawn, Screened):
            size, most = 2 * FIRST_FITS, min(most, MOST_FITS)
        # A long run may follow a first look. Given a size, the other hypothesis follows.
        share = 0.5 if toys.size else max(size / most, 0.05)
        while True:
            tail = drawn.tail(mu, size, self._reports.stage(share))
            shortfall = self._shortfall(tail, mu, wanted)
            if size >= most or shortfall <= 1 or np.isinf(drawn.pool.floor.relative).any():
                break
            size = min(math.ceil(size * min(_SPARE * shortfall**2, _MOST_GROWTH)), most)
            share = 0.9
        floor = self._resolved(drawn.pool, size)
        if self._impossible(mu):
            self.resolution = 0.0
        return tail.widened(floor)

    def _shortfall(self, tail: Tail, mu: float, wanted: slice) -> float:
        """The largest error that the user will see, over the error that is aimed for."""
        if np.isinf(tail.log_p[wanted]).any():
            return 0.0 if self._impossible(mu) else math.inf
        goal = P_VALUE_PRECISION * np.maximum(1, -tail.log_p / 4) ** 0.5
        return float((np.sqrt(np.diag(tail.covariance).clip(0)) / goal)[wanted].max())

    def _impossible(self, mu: float) -> bool:
        """Whether background alone cannot give the observed data, so that p is truly 0."""
        return math.isinf(self.question.q(np.array([mu])).item())
