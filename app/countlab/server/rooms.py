"""The two routes of rooms: the page that takes a code, and a member's websocket."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

from tornado.web import HTTPError
from tornado.websocket import WebSocketClosedError

from countlab.rooms.member import STORE_DOWN, Member
from countlab.rooms.relay import Relay
from countlab.rooms.room import Room, RoomError
from countlab.server.guards import Guarded, GuardedSocket
from countlab.server.site import Site
from countlab.server.templating import finish_with
from countlab.store import StoreError

MAX_MESSAGE_BYTES = 4096


def room_rules(root: str, site: Site) -> list[Any]:
    shared = {"relay": Relay(site.store), "sockets": set()}
    return [(f"{root}/(?i:join)(?:/([^/]*))?", Join), (f"{root}/room/ws", RoomSocket, shared)]


class Join(Guarded):
    """Leads from a code to the page that the room is on."""

    async def get(self, code: str | None) -> None:
        self.set_header("Cache-Control", "no-store")
        code, refusal = code or self.get_query_argument("code", ""), ""
        if not await self.logged_in():
            self.ask_to_log_in()
            return
        try:
            if code:
                room = await Room.find(self.site.store, code)
                self.redirect(f"{self.site.root}{await room.page()}?room={room.code}")
                return
        except RoomError as error:
            self.set_status(HTTPStatus.NOT_FOUND)
            refusal = error.message
        except StoreError:
            self.set_status(HTTPStatus.SERVICE_UNAVAILABLE)
            refusal = STORE_DOWN
        finish_with(self, "join.html", root=self.site.root, code=code[:12], refusal=refusal)


class RoomSocket(GuardedSocket):
    """A frame goes out here in a twentieth of the time that it would take through Bokeh."""

    max_message_size = MAX_MESSAGE_BYTES

    def initialize(self, relay: Relay, sockets: set["RoomSocket"]) -> None:
        self._member = Member(relay, self.request.remote_ip or "", self._send)
        self._sockets = sockets

    async def prepare(self) -> None:
        await super().prepare()
        # A tab's two sockets may reach different processes, so this leaves some slack.
        if len(self._sockets) >= 2 * self.site.settings.max_tabs:
            raise HTTPError(HTTPStatus.SERVICE_UNAVAILABLE)

    def open(self, *args: str, **kwargs: str) -> None:
        self._sockets.add(self)
        super().open(*args, **kwargs)

    async def on_message(self, message: str | bytes) -> None:
        await self._member.receive(message)
        if self._member.turned_away:
            self.close()

    def on_close(self) -> None:
        self._sockets.discard(self)
        self._member.close()
        super().on_close()

    def _send(self, message: str | bytes) -> None:
        with suppress(WebSocketClosedError):
            written = self.write_message(message, binary=isinstance(message, bytes))
            # A phone may vanish at any moment, which is nothing to log.
            written.add_done_callback(lambda future: future.cancelled() or future.exception())
