"""A fixed number of running places, shared fairly between visitors."""

import asyncio
from collections.abc import Hashable


class Lane:
    """Places for jobs that have run for under `seconds`. A visitor holds at most one of them.

    Waiting visitors take turns, however many jobs each has queued. An `express` lane is only for
    functions that have been light so far, and its jobs get the processor before all others.
    """

    def __init__(self, places: int, seconds: float, *, express: bool = False) -> None:
        self.express = express
        self.places = places
        self.seconds = seconds
        self._holders: set[Hashable] = set()
        self._waiting: list[tuple[Hashable, asyncio.Future[None]]] = []

    @property
    def load(self) -> int:
        """Its jobs, running and waiting."""
        return len(self._holders) + len(self._waiting)

    def has_place_for(self, owner: Hashable) -> bool:
        return len(self._holders) < self.places and owner not in self._holders

    async def enter(self, owner: Hashable) -> None:
        """Take a place, waiting for the owner's turn if there is none."""
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((owner, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # admitted and cancelled in the same instant
                self.leave(owner)
            raise

    def leave(self, owner: Hashable) -> None:
        self._holders.remove(owner)
        self._waiting.sort(key=lambda entry: entry[0] == owner)  # their other jobs go last
        self._admit()

    def _admit(self) -> None:
        for owner, turn in self._waiting:
            if not turn.done() and self.has_place_for(owner):
                self._holders.add(owner)
                turn.set_result(None)
        self._waiting = [entry for entry in self._waiting if not entry[1].done()]
