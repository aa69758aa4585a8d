"""What every store can do."""

from typing import Protocol


class StoreError(Exception):
    """The store did not answer. What was asked of it may or may not have been done."""


class Store(Protocol):
    """Short-lived text that every server process sees.

    A key holds either one text or a table of them, and is gone `seconds` after it was written.
    Each call is atomic, and raises `StoreError` within a few seconds if the store is down.
    """

    async def get(self, *keys: str) -> list[str | None]:
        """Return the text of each key, or None where there is none."""

    async def put(self, key: str, text: str, seconds: float, *, if_new: bool = False) -> bool:
        """Write a text, with `if_new` only where there is none. Return whether it was written."""

    async def delete(self, *keys: str) -> None:
        """Remove texts and tables."""

    async def count(self, key: str, seconds: float) -> int:
        """Add one to a number that starts at 0, and return it. It lasts from its first count."""

    async def table(self, key: str) -> dict[str, str]:
        """Return a table as {name: text}."""

    async def enter(self, key: str, name: str, text: str, seconds: float) -> None:
        """Write one row of a table."""

    async def enrol(self, key: str, name: str, seconds: float, *, most: int) -> int | None:
        """Return the number of `name` in a table that numbers its rows from 1.

        A new name gets the next number, or None if the table already has `most` rows.
        """

    async def close(self) -> None:
        """Drop this process's connections."""
