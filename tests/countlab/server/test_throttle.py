import asyncio
import time

import pytest

from countlab.server import throttle
from countlab.server.throttle import Throttle, ThrottledError
from countlab.store import open_store

ROUTER = "192.0.2.7"


async def right():
    return True


async def wrong():
    return False


@pytest.fixture
def play(tmp_path):
    async def main(scenario):
        store = open_store(str(tmp_path / "store"))
        try:
            await asyncio.wait_for(scenario(Throttle(store, "password").attempt), 60)
        finally:
            await store.close()

    return lambda scenario: asyncio.run(main(scenario))


@pytest.mark.parametrize("browser", ["eve's", ""])
def test_a_guesser_is_refused_and_classmates_of_any_name_are_not(play, browser):
    async def scenario(attempt):
        for _ in range(5):
            assert not await attempt(wrong, ROUTER, browser, "student")
        with pytest.raises(ThrottledError):
            await attempt(right, ROUTER, browser, "student")
        classmates = [attempt(right, ROUTER, f"phone {n}", "student") for n in range(100)]
        assert all(await asyncio.gather(*classmates))

    play(scenario)


def test_right_passwords_sent_all_at_once_are_no_mistakes(play):
    async def scenario(attempt):
        assert all(await asyncio.gather(*(attempt(right, ROUTER, "", "ada") for _ in range(30))))

    play(scenario)


@pytest.mark.parametrize("address", [ROUTER, "2001:db8::{}"])
def test_a_script_that_changes_its_name_gets_one_guess_for_each_pause(play, monkeypatch, address):
    monkeypatch.setattr(throttle, "PAUSE_SECONDS", 0.02)

    async def scenario(attempt):
        started = time.monotonic()
        await asyncio.gather(*(attempt(wrong, address.format(n), "", str(n)) for n in range(31)))
        assert time.monotonic() - started > 0.19  # twenty are free, and ten pauses precede the last

    play(scenario)


def test_browsers_and_other_addresses_do_not_queue_behind_a_script(play, monkeypatch):
    monkeypatch.setattr(throttle, "PAUSE_SECONDS", 3600)

    async def scenario(attempt):
        await asyncio.gather(*(attempt(wrong, ROUTER, "", str(n)) for n in range(21)))
        stuck = asyncio.create_task(attempt(right, ROUTER, "", "next"))
        assert await attempt(right, ROUTER, "a phone", "ada")
        assert await attempt(right, "192.0.2.8", "", "bo")
        assert stuck.cancel()

    play(scenario)
