"""A store in an SQLite file, which the processes of one machine share."""

import atexit
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import stats_core as sc
from countlab.store.base import StoreError

LOCK_SECONDS = 1

# A text is a table's row with an empty name.
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS entries (key, name, ends, text, PRIMARY KEY (key, name));
    CREATE INDEX IF NOT EXISTS by_end ON entries (ends);
"""


class EmbeddedStore:
    """A `Store` at `path`, or in a private folder that goes when the program ends.

    A call takes well under a millisecond, so it is made on the event loop.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._lasting = path is not None
        self._connection: sqlite3.Connection | None = None
        self._pid = 0
        try:
            self._path = path or _private_folder() / "store.sqlite"
            self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path)) as connection:
                connection.executescript(_SCHEMA)
                # Only now is it known to be a database, and not a file that was named by a slip.
                for suffix in "", "-wal", "-shm":
                    with suppress(FileNotFoundError):
                        Path(f"{self._path.resolve()}{suffix}").chmod(0o600)
        except (OSError, sqlite3.Error) as error:
            raise sc.InputError(
                "store", f"Cannot keep the store in {path or 'a temporary folder'}: {error}."
            ) from None

    async def get(self, *keys: str) -> list[str | None]:
        with self._transaction() as database:
            return [_read(database, key) for key in keys]

    async def put(self, key: str, text: str, seconds: float, *, if_new: bool = False) -> bool:
        with self._transaction(writes=True) as database:
            if if_new and _read(database, key) is not None:
                return False
            _write(database, key, "", text, seconds)
            return True

    async def delete(self, *keys: str) -> None:
        with self._transaction(writes=True) as database:
            database.executemany("DELETE FROM entries WHERE key = ?", [(key,) for key in keys])

    async def count(self, key: str, seconds: float) -> int:
        with self._transaction(writes=True) as database:
            number = int(_read(database, key) or 0) + 1
            if number == 1:
                _write(database, key, "", "1", seconds)
            else:
                database.execute("UPDATE entries SET text = ? WHERE key = ?", (str(number), key))
            return number

    async def table(self, key: str) -> dict[str, str]:
        with self._transaction() as database:
            query = "SELECT name, text FROM entries WHERE key = ? AND ends > ?"
            return dict(database.execute(query, (key, time.time())))

    async def enter(self, key: str, name: str, text: str, seconds: float) -> None:
        with self._transaction(writes=True) as database:
            _write(database, key, name, text, seconds)

    async def enrol(self, key: str, name: str, seconds: float, *, most: int) -> int | None:
        with self._transaction(writes=True) as database:
            if known := _read(database, key, name):
                return int(known)
            query = "SELECT count(*) FROM entries WHERE key = ?"
            rows: int = database.execute(query, (key,)).fetchone()[0]
            if rows >= most:
                return None
            _write(database, key, name, str(rows + 1), seconds)
            return rows + 1

    async def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with self._connect() as database:
                if writes:
                    database.execute("BEGIN IMMEDIATE")
                    database.execute("DELETE FROM entries WHERE ends <= ?", (time.time(),))
                yield database
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None or self._pid != os.getpid():  # none may cross a fork
            connection = sqlite3.connect(self._path, timeout=LOCK_SECONDS, isolation_level=None)
            connection.execute(f"PRAGMA synchronous = {'NORMAL' if self._lasting else 'OFF'}")
            self._connection, self._pid = connection, os.getpid()
        return self._connection


def _read(database: sqlite3.Connection, key: str, name: str = "") -> str | None:
    query = "SELECT text FROM entries WHERE key = ? AND name = ? AND ends > ?"
    row = database.execute(query, (key, name, time.time())).fetchone()
    return None if row is None else str(row[0])


def _write(database: sqlite3.Connection, key: str, name: str, text: str, seconds: float) -> None:
    ends = time.time() + seconds
    database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?)", (key, name, ends, text))
    if name:  # a table ends as a whole
        database.execute("UPDATE entries SET ends = ? WHERE key = ?", (ends, key))


def _private_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="countlab-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
