"""A visit that can be a room's stage, or rest while its tab follows one."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from countlab.rooms.room import POLLS, Room, RoomError
from countlab.rooms.scene import Scene
from countlab.store import Store, StoreError
from countlab.ui import Page
from countlab.ui.live.screen import LiveScreen
from countlab.ui.live.visit import Visit
from countlab.ui.state import assign, typed_form

MAX_SCENE_BYTES = 2 * 2**20
RENEW_SECONDS = 60
RETRY_SECONDS = 1
PAUSE_SECONDS = 0.04
"""Between two scenes. A drag makes more of them than a class's network could carry."""
_MAX_NAME = 64


class _ShownVisit(Visit):
    """A visit that others may watch."""

    def redraw(self) -> None:
        """Let the next reply hold the whole screen. No result is worked out again."""
        if self._page.path in POLLS:
            assign(self._state, {"guess": "none"})  # its verdict would tell the class the answer
        folds = self._screen.open_folds
        self._screen = LiveScreen(self._page, self._state, self._results)
        self._screen.open_folds = folds

    def add_to(self, scene: Scene, reply: Mapping[str, Any], figure: str) -> None:
        """Others get the values that Share would give them, and no upload or pasted text."""
        state = self._state
        values = {
            name: "" if name in state.withheld() else typed_form(getattr(state, name))
            for name in self._page.public
            if name not in state.personal
        }
        query = self._link("").removeprefix("?")
        folds = sorted(self._screen.open_folds)
        unseen: dict[str, Any] = {"notes": [], "refused": {}, "withheld": {}}
        scene.add(reply, values, query=query, folds=folds, figure=figure, **unseen)


class RoomVisit:
    """Stands between a tab and its `Visit`, which a follower does without until it explores.

    A request may also have `rest`, which ends the visit, or `stage`, which is a room's code, its
    presenter's secret and a name for this tab. The room then sees all that this visit shows, and
    goes to the request's `figure`.
    """

    def __init__(self, store: Store, page: Page, send: Callable[[dict[str, Any]], None]) -> None:
        self._store, self._page, self._send = store, page, send
        self._visit: _ShownVisit | None = None
        self._scene = Scene(page.path)
        self._figure = ""
        self._changed = asyncio.Event()
        self._showing: asyncio.Task[None] | None = None

    def receive(self, request: Mapping[str, Any]) -> None:
        if "rest" in request:
            self.close()
            self._visit = None
        elif self._visit is None and "job" not in request:
            self._visit = _ShownVisit(self._page, self._reply)
        if self._visit is None:
            self._send({"answered": True})
            return
        match request:
            case {"stage": [str(code), str(secret), str(tab)]}:
                self._stop_showing()
                self._showing = asyncio.create_task(self._show(code, secret, tab[:_MAX_NAME]))
                self._scene = Scene(self._page.path)
                self._figure = str(request.get("figure", ""))[:_MAX_NAME]
                self._visit.redraw()
        self._visit.receive(request)

    def held_bytes(self) -> int:
        return self._visit.held_bytes() if self._visit else 0

    def close(self) -> None:
        self._stop_showing()
        if self._visit:
            self._visit.close()

    def _stop_showing(self) -> None:
        if self._showing:
            self._showing.cancel()
        self._showing = None

    def _reply(self, reply: dict[str, Any]) -> None:
        self._send(reply)
        if self._visit and self._showing and not self._showing.done() and "values" in reply:
            self._visit.add_to(self._scene, reply, self._figure)
            self._changed.set()

    async def _show(self, code: str, secret: str, tab: str) -> None:
        """Keep the room's scene up to date, until the room ends or another tab takes the stage."""
        room, renewed = None, -float("inf")
        with suppress(RoomError):  # the tab hears of it on the room's own socket
            while self._showing is asyncio.current_task():  # a store's client may lose a cancel
                try:
                    room = room or await self._take_stage(code, secret, tab)
                    record, on_stage = await self._store.get(room.key(), room.key("stage"))
                    if not record or on_stage != tab:
                        return
                    if time.monotonic() > renewed + RENEW_SECONDS:
                        await room.renew()
                        renewed = time.monotonic()
                    self._changed.clear()
                    await room.show(self._page.path, self._bounded_scene())
                except StoreError:
                    await asyncio.sleep(RETRY_SECONDS)
                    continue
                await asyncio.sleep(PAUSE_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(RENEW_SECONDS):
                        await self._changed.wait()

    async def _take_stage(self, code: str, secret: str, tab: str) -> Room:
        room = await Room.find(self._store, code)
        room.check(secret)
        await room.give_stage(tab)
        return room

    def _bounded_scene(self) -> str:
        """Return the scene, or an empty one if it is too large to send to a class."""
        text = self._scene.as_text()
        return text if len(text) <= MAX_SCENE_BYTES else Scene(self._page.path).as_text()
