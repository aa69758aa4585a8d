"""Running toys in batches, here or on an executor, with the same result either way."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass

import numpy as np

from stats_core.methods.toys.importance import ToyPool, batch_size, ensemble, position
from stats_core.methods.toys.tally import TailTable, Tally
from stats_core.models.base import Fit
from stats_core.types import Floats, Progress

_IN_FLIGHT = 64
"""Batches handed to an executor at a time, which bounds the results waiting in memory."""


@dataclass(frozen=True)
class _Batches:
    pool: ToyPool
    hypotheses: tuple[Fit, ...]
    mu: float
    seed: tuple[int, ...]

    def __call__(self, start: int, size: int) -> tuple[Floats, Floats]:
        """Each batch has its own random stream, so where and when it runs does not matter."""
        rng = np.random.default_rng([*self.seed, start])
        data, log_weights = self.pool.draw(self.hypotheses, size, rng)
        return position(self.pool.question, data, np.array([self.mu])), log_weights


class Run:
    """The toys of one pool, tested at one mu and summed into `sums`."""

    def __init__(
        self,
        pool: ToyPool,
        true_mus: tuple[float, ...],
        mu: float,
        seed: tuple[int, ...],
        sums: Tally | TailTable,
    ) -> None:
        hypotheses = tuple(
            pool.ensembles.get(each) or ensemble(pool.question, each) for each in true_mus
        )
        self._batches = _Batches(pool, hypotheses, mu, seed)
        self.sums = sums
        self.size = 0

    def extend(self, size: int, executor: Executor | None, progress: Progress) -> None:
        """Carry on until each source has given `size` toys."""
        step = batch_size(self._batches.pool.question)
        starts = range(self.size, size, step)
        batches = ((start, min(step, size - start)) for start in starts)
        results = _in_order(self._batches, batches, executor if len(starts) > 1 else None)
        for done, result in enumerate(results, 1):
            self.sums.add(*result)
            progress(done / len(starts))
        self.size = size


def _in_order(
    job: _Batches, batches: Iterator[tuple[int, int]], executor: Executor | None
) -> Iterator[tuple[Floats, Floats]]:
    waiting: deque[Future[tuple[Floats, Floats]]] = deque()
    try:
        for batch in batches:
            if executor is not None:
                try:
                    waiting.append(executor.submit(job, *batch))
                except RuntimeError:  # bands are lazy, and may be asked for after a shutdown
                    executor = None
            while waiting and (executor is None or len(waiting) >= _IN_FLIGHT):
                yield waiting.popleft().result()
            if executor is None:
                yield job(*batch)
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()
