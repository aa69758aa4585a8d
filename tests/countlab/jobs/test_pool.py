import asyncio
import importlib
import math
import os
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from countlab import jobs
from countlab.jobs import scheduler
from countlab.jobs.lane import Lane
from countlab.jobs.scheduler import Pool
from stats_core.errors import TooLargeError, count


@pytest.fixture
def samples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    return importlib.import_module("sample_jobs")


@pytest.fixture
def play():
    """Run `scenario(pool)` on a pool of its own."""

    def play(scenario, lanes=None):
        async def main():
            pool = Pool(lanes or jobs.default_lanes())
            try:
                return await asyncio.wait_for(scenario(pool), 60)
            finally:
                pool.close()

        return asyncio.run(main())

    return play


@pytest.fixture
def gated(samples, tmp_path):
    """Makes jobs that run until they are released."""

    class Gated:
        def __init__(self, name):
            self.log, self.gate = tmp_path / f"{name}.log", tmp_path / f"{name}.gate"
            self.log.touch()
            self.call = partial(samples.wait_for, self.log, self.gate)
            self.release = self.gate.touch

        def starts(self):
            return [int(pid) for pid in self.log.read_text().split()]

    return Gated


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def test_run_passes_arguments_to_another_process_from_one_event_loop_after_another():
    assert asyncio.run(jobs.run(int, "ff", base=16)) == 255
    assert asyncio.run(jobs.run(os.getpid)) != os.getpid()
    jobs.pool.close()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness")
def test_a_job_gets_a_very_low_priority_only_beside_a_crowd(play, gated):
    usual, lowest = (min(os.nice(0) + step, 19) for step in (10, 15))

    async def scenario(pool):
        job = gated("a")
        task = asyncio.create_task(pool.run(job.call, "a"))
        await until(job.starts)
        process = psutil.Process(job.starts()[0])
        assert process.nice() == usual
        pool.is_crowded = lambda: True
        await until(lambda: process.nice() == lowest)
        job.release()
        await task
        pool.is_crowded = lambda: False
        assert await pool.run(partial(os.nice, 0), "a") == usual

    play(scenario)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness")
def test_light_jobs_pass_heavy_ones_and_get_the_processor_first(play, gated):
    async def scenario(pool):
        niceness = partial(os.nice, 0)
        on_trial = await pool.run(niceness, "student")
        heavy = gated("a")
        task = asyncio.create_task(pool.run(heavy.call, "heavy"))
        await until(heavy.starts)
        assert await pool.run(niceness, "student") < on_trial  # with the only other place taken
        assert psutil.Process(heavy.starts()[0]).nice() == on_trial
        heavy.release()
        await task

    play(scenario, [Lane(1, 60, express=True), Lane(1, 60)])


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no niceness")
def test_a_light_function_that_takes_long_gives_way_without_starting_again(play, gated):
    async def scenario(pool):
        light, long = gated("light"), gated("long")
        light.release()
        await pool.run(light.call, "a")
        task = asyncio.create_task(pool.run(long.call, "a"))
        await until(long.starts)
        assert long.starts() != light.starts()
        lowest = psutil.Process(light.starts()[0]).nice()
        await until(lambda: psutil.Process(long.starts()[0]).nice() == lowest)
        long.release()
        await task
        assert len(long.starts()) == 1

    play(scenario, [Lane(1, 0.1, express=True), Lane(1, 60)])


def test_an_input_error_comes_back_intact(play):
    with pytest.raises(TooLargeError, match=r"^n must be at most 1e\+12") as caught:
        play(lambda pool: pool.run(partial(count, "n", 1e13, ""), "a"))
    assert caught.value.field == "n"


def test_progress_arrives_while_the_job_runs(play, gated):
    job, fractions = gated("a"), []

    def on_progress(fraction):
        fractions.append(fraction)
        job.release()

    assert play(lambda pool: pool.run(job.call, "a", on_progress)) == ["done"]
    assert fractions == [0.5]


def test_a_short_job_does_not_wait_for_long_ones(play, gated):
    async def scenario(pool):
        long = [gated(name) for name in "abc"]
        tasks = [asyncio.create_task(pool.run(job.call, job)) for job in long]
        await until(long[-1].starts)
        assert await pool.run(partial(math.factorial, 5), "student") == 120
        assert not any(task.done() for task in tasks)
        for job in long:
            job.release()
        assert await asyncio.gather(*tasks) == [["done"]] * 3
        # The first found the long lane free and never stopped; the others had to queue for it.
        assert [len(job.starts()) for job in long] == [1, 2, 2]

    play(scenario, [Lane(1, 0.5), Lane(1, 60)])


def test_a_burst_of_long_jobs_leaves_room_for_short_ones(play, gated):
    async def scenario(pool):
        job = gated("a")
        tasks = [asyncio.create_task(pool.run(job.call, student)) for student in range(60)]
        await until(job.starts)
        assert await pool.run(partial(math.factorial, 5), "other") == 120
        assert len(job.starts()) == 1
        job.release()
        await asyncio.gather(*tasks)

    play(scenario, [Lane(2, 60), Lane(1, 120)])


def test_cancelling_ends_only_that_job_and_keeps_the_worker(play, gated):
    async def scenario(pool):
        mine, theirs = gated("mine"), gated("theirs")
        first = asyncio.create_task(pool.run(mine.call, "me"))
        second = asyncio.create_task(pool.run(theirs.call, "them"))
        await until(lambda: mine.starts() and theirs.starts())
        first.cancel()
        with pytest.raises(asyncio.CancelledError):
            await first
        assert [await pool.run(os.getpid, "me")] == mine.starts()
        theirs.release()
        assert await second == ["done"]

    play(scenario, [Lane(2, 60)])


def test_a_job_that_never_reports_is_killed_when_its_task_is_cancelled(play, samples, gated):
    async def scenario(pool):
        job = gated("a")
        task = asyncio.create_task(pool.run(partial(samples.never_report, job.log), "a"))
        await until(job.starts)
        task.cancel()
        await until(lambda: not psutil.pid_exists(job.starts()[0]))
        assert await pool.run(partial(abs, -1), "a") == 1

    play(scenario)


def test_the_time_limit_is_enforced_and_explained(play, gated):
    with pytest.raises(jobs.JobError, match=r"limit of 0\.2 s.*command line"):
        play(lambda pool: pool.run(gated("a").call, "a"), jobs.default_lanes(seconds=0.2))


def test_a_job_is_not_charged_for_time_in_which_it_had_no_processor(play, samples, monkeypatch):
    monkeypatch.setattr(scheduler, "PATIENCE", 1000)

    async def scenario(pool):
        assert await pool.run(partial(time.sleep, 0.5), "a") is None
        with pytest.raises(jobs.JobError, match=r"limit of 0\.2 s"):
            await pool.run(samples.spin, "a")

    play(scenario, jobs.default_lanes(seconds=0.2))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the bound")
def test_the_memory_limit_is_enforced(play, samples):
    async def scenario(pool):
        assert await pool.run(partial(samples.take_memory, 2**29), "a") == 2**29
        with pytest.raises(jobs.JobError, match="memory"):
            await pool.run(partial(samples.take_memory, 2**31), "a")

    play(scenario)


def test_the_pool_outlives_workers_that_die_at_work_or_at_rest(play):
    async def scenario(pool):
        with pytest.raises(jobs.JobError):
            await pool.run(partial(os._exit, 1), "a")
        resting = await pool.run(os.getpid, "a")
        psutil.Process(resting).kill()
        await until(lambda: not psutil.pid_exists(resting))
        await asyncio.sleep(0.2)
        assert await pool.run(os.getpid, "a") != resting

    play(scenario)


def test_a_worker_that_died_at_work_is_not_reused_while_its_sentinel_is_quiet(play, monkeypatch):
    monkeypatch.setattr("countlab.jobs.worker.wait", lambda sentinels, timeout: [])

    async def scenario(pool):
        with pytest.raises(jobs.JobError):
            await pool.run(partial(os._exit, 1), "a")
        assert await pool.run(partial(abs, -3), "a") == 3

    play(scenario)


def test_work_is_bounded_for_each_visitor_and_in_total(play, gated, monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_JOBS", scheduler.MAX_JOBS_PER_OWNER + 1)

    async def scenario(pool):
        job = gated("a")
        owners = ["greedy"] * scheduler.MAX_JOBS_PER_OWNER
        tasks = [asyncio.create_task(pool.run(job.call, owner)) for owner in owners]
        await asyncio.sleep(0)
        with pytest.raises(jobs.BusyError, match="This tab already has"):
            await pool.run(job.call, "greedy")
        tasks.append(asyncio.create_task(pool.run(job.call, "second")))
        await asyncio.sleep(0)
        with pytest.raises(jobs.BusyError, match="queue is full"):
            await pool.run(job.call, "third")
        job.release()
        await asyncio.gather(*tasks)

    play(scenario)


def test_a_class_pays_once_for_a_shared_job_even_if_its_first_visitor_leaves(play, gated):
    async def scenario(pool):
        job = gated("a")
        first, *others = [
            asyncio.create_task(pool.run(job.call, student, share=True)) for student in range(60)
        ]
        await until(job.starts)
        first.cancel()
        await asyncio.wait([first])
        job.release()
        results = await asyncio.gather(*others)
        results[0].append("scribble")
        assert results[1:] == [["done"]] * 58
        assert await pool.run(job.call, "latecomer", share=True) == ["done"]
        assert len(job.starts()) == 1
        await pool.run(job.call, "private")
        await pool.run(job.call, "private")
        assert len(job.starts()) == 3

    play(scenario)


def test_the_shared_cache_is_bounded(play, monkeypatch):
    monkeypatch.setattr(scheduler, "CACHE_BYTES", 1500)

    async def scenario(pool):
        def draw(size):
            return pool.run(partial(os.urandom, size), "a", share=True)

        first = await draw(1000)
        assert await draw(2000) != await draw(2000)
        assert await draw(1000) == first
        await draw(1001)
        assert await draw(1000) != first

    play(scenario)
