"""Carries each room from the store to its members on this process."""

import asyncio
import gzip
import json
import logging
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from countlab.rooms.room import Room
from countlab.rooms.scene import Scene
from countlab.rooms.status import Status
from countlab.store import Store, StoreError

POLL_SECONDS = 0.025
STATUS_SECONDS = 0.2
"""A class that votes at once changes the status hundreds of times, and five a second will do."""
HEARTBEAT_SECONDS = 3
RETRY_SECONDS = 1

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Seat:
    """One tab in a room, and what it has been sent."""

    send: Callable[[str | bytes], None]
    student: str | None
    """None for the presenter."""
    follows: str | None = None
    """The page that it has open, while it follows."""
    drawn: Scene | None = None
    drawing: bool = False
    """A tab gets one frame at a time, so a slow phone skips moves and delays nobody."""
    told: dict[str, Any] | None = None

    def tell(self, message: dict[str, Any]) -> None:
        if message != self.told:
            self.told = message
            self.send(json.dumps(message))


class Audience:
    """The seats that one room has on this process."""

    def __init__(self, room: Room) -> None:
        self.room = room
        self.seats: set[Seat] = set()
        self._name = secrets.token_hex(8)
        self._scene: Scene | None = None
        self._frames: dict[Scene | None, bytes] = {}
        self._status: Status | None = None
        self._shown: str | None = None
        self._changed: str | None = None
        self._read_at = -float("inf")
        self._counted = 0

    def serve(self, seat: Seat) -> None:
        """Send a seat what it lacks. Those that have drawn the same scene share one frame."""
        scene = self._scene
        if self._status:
            seat.tell(self._status.message(seat.student))
        if not (scene and scene.status and scene.page == seat.follows):
            return
        if seat.drawing or seat.drawn is scene:
            return
        if seat.drawn not in self._frames:
            text = json.dumps(scene.reply(since=seat.drawn), separators=(",", ":"))
            self._frames[seat.drawn] = gzip.compress(text.encode(), compresslevel=3)
        seat.send(self._frames[seat.drawn])
        seat.drawn, seat.drawing = scene, True

    async def update(self, shown: str | None, changed: str | None) -> None:
        """Catch up with the store, given the marks of its scene and of its status."""
        new_scene, waited = shown != self._shown, time.monotonic() - self._read_at
        outline = self._outline()
        if new_scene:
            (text,) = await self.room.store.get(self.room.key("scene"))
            self._scene, self._frames = Scene.from_text(text) if text else None, {}
            self._shown = shown
        students = len({seat.student for seat in self.seats} - {None})
        news = changed != self._changed or students != self._counted or not self.seats
        is_due = waited > (STATUS_SECONDS if news else HEARTBEAT_SECONDS)
        if is_due or outline != self._outline():
            await self._count(students)
            self._status = await Status.read(self.room, *self._outline())
            self._changed, self._read_at = changed, time.monotonic()
        elif not new_scene:
            return
        for seat in list(self.seats):
            self.serve(seat)

    @property
    def is_over(self) -> bool:
        return not (self.seats or self._counted)

    def lose_store(self) -> None:
        self._status, self._read_at = None, -float("inf")
        for seat in list(self.seats):
            seat.tell({"down": True})

    def _outline(self) -> tuple[str | None, bool]:
        """Return the presenter's page, and whether its scene was too large."""
        return (self._scene.page, not self._scene.status) if self._scene else (None, False)

    async def _count(self, students: int) -> None:
        """Say how many students are here. The entry of a process that dies goes out of date."""
        if students or self._counted:
            lifetime = 4 * HEARTBEAT_SECONDS
            entry = f"{students} {time.time() + lifetime}"
            await self.room.store.enter(self.room.key("here"), self._name, entry, lifetime)
        if students != self._counted:
            await self.room.touch()
            self._counted = students


class Relay:
    """Asks the store about all its rooms at once, for as long as any has a seat here.

    Polling costs one small request, and leaves nothing to mend after the store has been away.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self._audiences: dict[str, Audience] = {}
        self._polling: asyncio.Task[None] | None = None

    def seat(self, room: Room, seat: Seat) -> Audience:
        audience = self._audiences.setdefault(room.code, Audience(room))
        audience.seats.add(seat)
        audience.serve(seat)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        return audience

    async def _poll(self) -> None:
        was_down = False
        while audiences := list(self._audiences.values()):
            keys = [each.room.key(part) for each in audiences for part in ("shown", "changed")]
            try:
                marks = await self.store.get(*keys)
                for audience, shown, changed in zip(
                    audiences, marks[::2], marks[1::2], strict=True
                ):
                    await audience.update(shown, changed)
                was_down = False
            except StoreError as error:
                if not was_down:
                    log.warning("Rooms wait, because the store does not answer: %s", error)
                was_down = True
                for audience in audiences:
                    audience.lose_store()
            self._audiences = {
                code: each for code, each in self._audiences.items() if not each.is_over
            }
            await asyncio.sleep(RETRY_SECONDS if was_down else POLL_SECONDS)
