import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from countlab.jobs.lane import Lane


def test_visitors_take_turns_however_many_jobs_they_queue():
    order = []

    async def job(lane, owner):
        await lane.enter(owner)
        await asyncio.sleep(0)
        order.append(owner)
        lane.leave(owner)

    async def scenario():
        lane = Lane(1, seconds=1)
        await asyncio.gather(*(job(lane, owner) for owner in "aaaabbc"))

    asyncio.run(scenario())
    assert "".join(order) == "abcabaa"


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 3), st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 12))))
def test_no_place_is_lost_or_given_twice_whenever_jobs_are_cancelled(places, plan):
    running, seen = [], []

    async def job(lane, owner):
        await lane.enter(owner)
        running.append(owner)
        seen.append(list(running))
        try:
            await asyncio.sleep(0)
        finally:
            running.remove(owner)
            lane.leave(owner)

    async def scenario():
        lane = Lane(places, seconds=1)
        tasks = [asyncio.create_task(job(lane, owner)) for owner, _ in plan]
        for tick in range(8):
            for task, (_, cancel_at) in zip(tasks, plan, strict=True):
                if cancel_at == tick:
                    task.cancel()
            await asyncio.sleep(0)
        await asyncio.wait_for(asyncio.gather(*tasks, return_exceptions=True), 5)
        for owner in range(places):
            await asyncio.wait_for(lane.enter(owner), 5)

    asyncio.run(scenario())
    assert all(len(set(owners)) == len(owners) <= places for owners in seen)
