"""Running toys in batches, here or on an executor, with the same result either way."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import partial

import numpy as np

from stats_core.methods.toys.importance import ToyPool, batch_size, ensemble, position
from stats_core.methods.toys.tally import TailTable, Tally
from stats_core.models.base import Fit
from stats_core.types import Floats, Progress

_Toys = tuple[Floats, Floats]
"""Positions, and the logarithms of their weights."""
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
        for done, result in enumerate(_in_order(jobs, executor), 1):
            sums.add(*result)
            progress(done / len(starts))
        self.size = size


def _in_order(jobs: Iterator[Callable[[], _Toys]], executor: Executor | None) -> Iterator[_Toys]:
    waiting: deque[Future[_Toys]] = deque()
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
