"""Both stores keep the same promises."""

import asyncio
import subprocess
import sys

import pytest

import stats_core as sc
from countlab.store import StoreError, open_store


@pytest.fixture(params=["file", "valkey"])
def address(request, tmp_path):
    if request.param == "file":
        return str(tmp_path / "store")
    return request.getfixturevalue("valkey").url


def using(address, test):
    async def run():
        store = open_store(address)
        try:
            return await test(store)
        finally:
            await store.close()

    return asyncio.run(run())


def test_texts_and_tables_come_back_as_written(address):
    async def test(store):
        assert await store.get() == []
        assert await store.put("a", "007", 60, if_new=True)
        assert not await store.put("a", "other", 60, if_new=True)
        assert await store.put("μ", "'; --\0✓", 60)
        await store.put("empty", "", 60)
        assert await store.get("a", "none", "μ", "empty") == ["007", None, "'; --\0✓", ""]
        for name, text in ("x", "1"), ("y", "2"), ("x", "3"):
            await store.enter("t", name, text, 60)
        assert await store.table("t") == {"x": "3", "y": "2"}
        assert [await store.enrol("e", name, 60, most=2) for name in "abacb"] == [1, 2, 1, None, 2]
        assert await store.table("e") == {"a": "1", "b": "2"}
        await store.delete("a", "t")
        assert (await store.get("a"), await store.table("t")) == ([None], {})

    using(address, test)


def test_everything_expires_and_counting_does_not_put_that_off(address):
    async def test(store):
        await store.put("a", "1", 0.2)
        await store.enter("t", "x", "1", 0.2)
        await store.enrol("e", "x", 0.2, most=1)
        await store.count("n", 0.2)
        await store.count("n", 0.2)
        await store.count("kept", 60)
        await store.count("kept", 0.01)
        await asyncio.sleep(0.25)
        assert (await store.get("a", "n"), await store.table("t")) == ([None, None], {})
        assert await store.put("a", "2", 60, if_new=True)
        assert await store.enrol("e", "y", 60, most=1) == 1
        assert (await store.count("n", 60), await store.count("kept", 60)) == (1, 3)

    using(address, test)


RIVAL = """
import asyncio, sys
from countlab.store import open_store
async def main(store):
    for turn in range(100):
        print(await store.count("n", 60))
        print(await store.enrol("e", f"{sys.argv[2]}{turn}", 60, most=999))
asyncio.run(main(open_store(sys.argv[1])))
"""


def test_two_processes_never_get_the_same_number(address):
    open_store(address)
    rivals = [
        subprocess.Popen([sys.executable, "-c", RIVAL, address, name], stdout=subprocess.PIPE)
        for name in "ab"
    ]
    numbers = [int(word) for rival in rivals for word in rival.communicate()[0].split()]
    assert sorted(numbers[::2]) == sorted(numbers[1::2]) == list(range(1, 201))


def test_a_server_that_is_down_is_an_error_until_it_is_back(valkey):
    async def test(store):
        await store.put("a", "1", 60)
        valkey.stop()
        with pytest.raises(StoreError):
            await store.get("a")
        valkey.start()
        assert await store.get("a") == [None]

    using(valkey.url.replace("redis", "valkey"), test)


@pytest.mark.parametrize("address", ["http://host", "redis://:secret@host:port", "/no/such/file"])
def test_a_bad_address_is_refused_without_its_password(address):
    with pytest.raises(sc.InputError, match="store") as refusal:
        open_store(address)
    assert "secret" not in str(refusal.value)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
def test_a_store_that_others_could_read_is_made_private_and_another_file_is_left_alone(tmp_path):
    store, notes = tmp_path / "store", tmp_path / "notes"
    notes.write_text("This is not a database, and it was named by a slip.")
    store.touch()
    for file in store, notes:
        file.chmod(0o666)

    async def test(opened):
        await opened.put("a", "1", 60)
        modes = {file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()}
        assert modes == {"notes": 0o666, "store": 0o600, "store-wal": 0o600, "store-shm": 0o600}

    with pytest.raises(sc.InputError, match="not a database"):
        open_store(str(notes))
    using(str(store), test)
