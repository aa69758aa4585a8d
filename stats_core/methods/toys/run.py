"""Running toys in batches, here or on an executor, with the same result either way."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from stats_core.methods.toys.importance import ToyPool, batch_size, ensemble, position
from stats_core.methods.toys.tally import Tail, TailTable, Tally
from stats_core.models.base import Fit
from stats_core.progress import in_turn
from stats_core.statistics.profile import QTilde
from stats_core.types import Floats, Progress

_Toys = tuple[Floats, Floats]
"""Positions, and the logarithms of their weights."""
_Result = TypeVar("_Result")
_IN_FLIGHT = 64
"""Batches handed to an executor at a time, which bounds the results waiting in memory."""


def _batch(
    pool: ToyPool, hypotheses: tuple[Fit, ...], mu: float, seed: list[int], size: int
) -> _Toys:
    """Each batch has its own random stream, so where and when it runs does not matter."""
    data, log_weights = pool.draw(hypotheses, size, np.random.default_rng(seed))
    return position(pool.question, data, np.array([mu])), log_weights


@dataclass
class Run:
    """The toys of one pool, tested at one mu and weighted for each of `true_mus`."""

    pool: ToyPool
    true_mus: tuple[float, ...]
    mu: float
    seed: tuple[int, ...]
    executor: Executor | None
    size: int = 0

    def extend(self, sums: Tally | TailTable, size: int, progress: Progress) -> None:
        """Add toys to `sums` until each source has given `size`."""
        pool, step = self.pool, batch_size(self.pool.question)
        at = tuple(pool.ensembles.get(mu) or ensemble(pool.question, mu) for mu in self.true_mus)
        starts = range(self.size, size, step)
        jobs = (
            partial(_batch, pool, at, self.mu, [*self.seed, start], min(step, size - start))
            for start in starts
        )
        executor = self.executor if len(starts) > 1 else None
        for done, result in enumerate(in_order(jobs, executor), 1):
            sums.add(*result)
            progress(done / len(starts))
        self.size = size


class Streamed:
    """Toys that are all evaluated as they are drawn. Each mu is tested on the same ones."""

    def __init__(self, run: Run, reach: float = 0.0, *, upper: bool = True) -> None:
        self.run, self.upper = run, upper
        self.pool, self.mu, self.reach = run.pool, run.mu, min(reach, run.pool.reach, run.mu)
        self._sums: list[tuple[Run, Any]] = []
        """Those at the last mu, which may be added to."""

    def missing(self, mu: float, size: int) -> int:
        """The toys from each source that are still to be evaluated."""
        return size - sum(run.size for run, _ in self._sums[:1] if run.mu == mu)

    def tail(self, mu: float, size: int, progress: Progress) -> Tail:
        """From the observed outcome, with `size` toys from each source."""
        if self.missing(mu, size) == size:
            question, run = self.pool.question, self._at(mu)
            at = position(question, question.data, np.array([mu])).item()
            self._sums = [(run, Tally(len(run.true_mus), at, upper=self.upper))]
        tally: Tally = self._extended(size, progress)[0]
        return tally.tail()

    def tables(self, mu: float, size: int, progress: Progress) -> tuple[TailTable, ...]:
        """Of the statistic, and of the one that ranks the outcomes."""
        if self.missing(mu, size) == size:
            self._sums = [(self._at(mu), TailTable())]
            if "interval" in self.pool.question.statistic.uses:
                pool = copy(self.pool)  # only a deficit lowers an interval's upper end
                pool.question = replace(pool.question, statistic=QTilde())
                self._sums.append((replace(self._at(mu), pool=pool), TailTable()))
        tables = self._extended(size, progress)
        return tables[0], tables[-1]

    def _extended(self, size: int, progress: Progress) -> list[Any]:
        for (run, sums), report in in_turn(self._sums, progress):
            run.extend(sums, size, report)
        return [sums for _, sums in self._sums]

    def _at(self, mu: float) -> Run:
        return replace(self.run, true_mus=self.run.true_mus if mu == self.mu else (0.0, mu), mu=mu)


def in_order(jobs: Iterator[Callable[[], _Result]], executor: Executor | None) -> Iterator[_Result]:
    """The results of jobs, of which a bounded number is with the executor at a time."""
    waiting: deque[Future[_Result]] = deque()
    try:
        for job in jobs:
            if executor is not None:
                try:
                    waiting.append(executor.submit(job))
                except RuntimeError:  # bands are lazy, and may be asked for after a shutdown
                    executor = None
            while waiting and (executor is None or len(waiting) >= _IN_FLIGHT):
                yield waiting.popleft().result()
            if executor is None:
                yield job()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
