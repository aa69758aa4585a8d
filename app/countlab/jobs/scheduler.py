"""The bounded, fair pool of worker processes."""

import asyncio
import pickle
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from countlab.jobs.costs import Costs
from countlab.jobs.errors import BusyError, JobError
from countlab.jobs.lane import Lane
from countlab.jobs.worker import Worker
from stats_core.types import Progress

EXPRESS_SECONDS = 0.5
QUICK_SECONDS = 2
MEDIUM_SECONDS = 30
MAX_SECONDS = 300
PATIENCE = 10
"""The limit on a job is one of CPU time. On the clock, it may take this many times as long."""
MAX_JOBS = 400
MAX_JOBS_PER_OWNER = 8
CACHE_BYTES = 32 * 2**20
POLL_SECONDS = 0.1
NICENESS = {"light": 5, "heavy": 10}
CROWDED_NICENESS = {"light": 7, "heavy": 15}
"""These put a class's plots first. Beside other busy programs they would starve a job."""

_MEND = "Ask for less, or run it from the command line or Python, which have no such limit."


def default_lanes(places: int = 1, seconds: float = MAX_SECONDS) -> list[Lane]:
    """Lanes for light, quick, medium and long jobs, where no job may take over `seconds`."""
    shorter = [
        *(Lane(1, EXPRESS_SECONDS, express=True) for _ in range(2 * places)),
        Lane(2 * places, QUICK_SECONDS),
        Lane(places, MEDIUM_SECONDS),
    ]
    return [*(lane for lane in shorter if lane.seconds < seconds), Lane(places, seconds)]


@dataclass
class _Job:
    call: Callable[..., Any]
    owner: Hashable
    fraction: float = 0.0
    listeners: int = 0
    task: asyncio.Task[Any] = field(init=False)

    @property
    def kind(self) -> str:
        function = getattr(self.call, "func", self.call)
        return f"{function.__module__}.{getattr(function, '__qualname__', '')}"


class Pool:
    """Runs jobs in worker processes.

    Nobody knows in advance how long a job takes, so each starts in the first ordinary lane and
    moves on when it outlasts that lane's time. If the next lane is full it is stopped, and starts
    afresh when its turn comes. So a short job never waits for a long one to end.

    Nor does it wait while sixty long ones each try that lane: until a function is known to be
    quick, all its calls share a single place there. Once it is known to be light, it starts in an
    express lane, so that a class's small jobs keep their pace beside one visitor's large one.
    """

    def __init__(self, lanes: Sequence[Lane]) -> None:
        self.lanes = lanes
        self.is_crowded: Callable[[], bool] = lambda: False
        """Whether so many visitors are here that jobs must leave the processor to their pages."""
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._callers: list[Hashable] = []
        self._quick_kinds: set[str] = set()
        self._costs = Costs()
        self._shared: dict[bytes, _Job] = {}
        # Results are kept pickled: their size is known, and no visitor can alter another's.
        self._cache: LRUCache[bytes, bytes] = LRUCache(CACHE_BYTES, getsizeof=len)

    async def run(
        self,
        call: Callable[..., Any],
        owner: Hashable,
        on_progress: Progress | None = None,
        share: bool = False,
    ) -> Any:
        key = pickle.dumps(call) if share else None
        if key is not None and key in self._cache:
            return pickle.loads(self._cache[key])
        self._check_room(owner)
        job = (key and self._shared.get(key)) or self._submit(call, owner, key)
        self._callers.append(owner)
        job.listeners += 1
        try:
            reported = 0.0
            while not (await asyncio.wait([job.task], timeout=POLL_SECONDS))[0]:
                if on_progress and job.fraction > reported:
                    on_progress(reported := job.fraction)
            result = job.task.result()
            return pickle.loads(result) if share else result
        finally:
            self._callers.remove(owner)
            job.listeners -= 1
            if not job.listeners:
                job.task.cancel()
                self._shared.pop(key or b"", None)

    async def warm_up(self) -> None:
        """Start a worker now, so that the first job does not wait for imports."""
        self._idle.append(await self._take_worker(None))

    def close(self) -> None:
        """End every worker at once."""
        for worker in self._workers:
            worker.kill()
        self._workers.clear()
        self._idle.clear()

    def _check_room(self, owner: Hashable) -> None:
        if self._callers.count(owner) >= MAX_JOBS_PER_OWNER:
            raise BusyError(
                "job",
                f"This tab already has {MAX_JOBS_PER_OWNER} calculations under way. "
                "Wait for one, or cancel it.",
            )
        if len(self._callers) >= MAX_JOBS:
            raise BusyError("job", "The server's queue is full. Try again in a minute.")

    def _submit(self, call: Callable[..., Any], owner: Hashable, key: bytes | None) -> _Job:
        job = _Job(call, owner)
        if key is None:
            job.task = asyncio.create_task(self._execute(job))
        else:
            job.task = asyncio.create_task(self._execute_and_keep(job, key))
            self._shared[key] = job
        return job

    async def _execute_and_keep(self, job: _Job, key: bytes) -> bytes:
        result = pickle.dumps(await self._execute(job))
        if len(result) <= self._cache.maxsize:
            self._cache[key] = result
        return result

    async def _execute(self, job: _Job) -> Any:
        ahead = [lane for lane in self.lanes if not lane.express]
        express = [lane for lane in self.lanes if lane.express]
        if express and self._costs.is_light(job.kind):
            # A visitor's own worker has cached their last move, which is worth a short wait.
            own = express[hash(job.owner) % len(express)]
            ahead.insert(0, min(express, key=lambda lane: lane.load + 1.5 * (lane is not own)))
        try:
            while ahead:
                outcome = await self._attempt(job, ahead)
                if outcome is not None:
                    return outcome.result()
        except (MemoryError, BrokenExecutor) as error:
            raise JobError(
                "job", f"The calculation was stopped, most likely for lack of memory. {_MEND}"
            ) from error
        raise JobError(
            "job",
            f"The calculation passed this server's limit of {self.lanes[-1].seconds:g} s. {_MEND}",
        )

    async def _attempt(self, job: _Job, ahead: list[Lane]) -> asyncio.Future[Any] | None:
        """Run the job from its start, using up lanes while they have room. None if unfinished."""
        lane = ahead.pop(0)
        quick = next(each for each in self.lanes if not each.express)
        on_trial = ahead and lane is quick and job.kind not in self._quick_kinds
        holder = job.kind if on_trial else job.owner
        await lane.enter(holder)
        worker = outcome = None
        try:
            worker = await self._take_worker(lane if lane.express else None)
            outcome = worker.begin(job.call, self.lanes[-1].seconds)
            started = time.monotonic()
            while not (await asyncio.wait([outcome], timeout=POLL_SECONDS))[0]:
                job.fraction = max(job.fraction, worker.fraction)
                worker.yield_by(self._niceness(worker.lane))
                waited = time.monotonic() - started
                if (waited if ahead else max(worker.cpu_seconds, waited / PATIENCE)) > lane.seconds:
                    worker.lane = None
                    (self._costs.forget if lane.express else self._quick_kinds.discard)(job.kind)
                    if not (ahead and ahead[0].has_place_for(job.owner)):
                        return None
                    await ahead[0].enter(job.owner)
                    lane.leave(holder)
                    lane, holder = ahead.pop(0), job.owner
            if lane is quick:
                self._quick_kinds.add(job.kind)
            self._costs.note(job.kind, worker.cpu_seconds)
            return outcome
        finally:
            try:
                if worker is not None:
                    await self._release(worker, outcome)
            finally:
                lane.leave(holder)

    def _niceness(self, express: Lane | None) -> int:
        levels = CROWDED_NICENESS if self.is_crowded() else NICENESS
        return levels["light" if express else "heavy"]

    async def _take_worker(self, express: Lane | None) -> Worker:
        niceness = self._niceness(express)
        for worker in self._resting(express):
            self._idle.remove(worker)
            if worker.usable and worker.niceness <= niceness:
                break
            self._discard(worker)
        else:
            worker = await self._launch()
        worker.lane = express
        worker.yield_by(niceness)
        return worker

    async def _launch(self) -> Worker:
        worker = Worker()
        self._workers.add(worker)
        try:
            await worker.launch()
        except BaseException:
            self._discard(worker)
            raise
        return worker

    def _resting(self, express: Lane | None) -> list[Worker]:
        return [worker for worker in self._idle if worker.lane is express]

    async def _release(self, worker: Worker, outcome: asyncio.Future[Any] | None) -> None:
        if outcome is not None and not outcome.done():
            await worker.stop(outcome)
        # Spare workers would hold memory after a burst of work is over.
        if not worker.usable or self._resting(worker.lane):
            self._discard(worker)
        else:
            self._idle.append(worker)

    def _discard(self, worker: Worker) -> None:
        worker.kill()
        self._workers.discard(worker)
