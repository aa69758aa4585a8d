"""The two routes of rooms: the page that takes a code, and a member's websocket."""

import secrets
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from tornado.web import HTTPError
from tornado.websocket import WebSocketClosedError

from countlab.rooms.member import STORE_DOWN, Member
from countlab.rooms.relay import Relay
from countlab.rooms.room import CODE_PATTERN, NoRoomError, Room
from countlab.server.guards import Guarded, GuardedSocket
from countlab.server.login.accounts import SharedPassword
from countlab.server.site import Site
from countlab.server.templating import finish_with
from countlab.server.throttle import Throttle, ThrottledError, network
from countlab.store import StoreError

MAX_MESSAGE_BYTES = 4096
MAX_OFFERS = 3
TICKET_COOKIE = "countlab_room_"  # and the room's code


def room_rules(root: str, site: Site) -> list[Any]:
    shared = {"relay": Relay(site.store), "sockets": set()}
    door = {"throttle": Throttle(site.store, "code")}
    return [
        (f"{root}/(?i:join)(?:/([^/]*))?", Join, door),
        (f"{root}/((?i:{CODE_PATTERN}))", Join, door),  # no page's name is without a vowel
        (f"{root}/room/ws", RoomSocket, shared),
    ]


class Join(Guarded):
    """The only door to a room: it takes a code, gives a ticket, and leads to the room's page."""

    def initialize(self, throttle: Throttle) -> None:
        self._throttle = throttle

    async def get(self, code: str | None) -> None:
        self.set_header("Cache-Control", "no-store")
        code, refusal = code or self.get_query_argument("code", ""), ""
        if not await self.logged_in():
            self.ask_to_log_in()
            return
        try:
            if code:
                await self._let_in(await self._find(code))
                return
        except NoRoomError as error:
            self.set_status(HTTPStatus.NOT_FOUND)
            refusal = error.message
        except ThrottledError:
            refusal = self.ask_to_wait("codes")
        except StoreError:
            self.set_status(HTTPStatus.SERVICE_UNAVAILABLE)
            refusal = STORE_DOWN
        self.mark_browser()
        facts = {"code": code[:12], "refusal": refusal, "joined": await self._joined()}
        finish_with(self, "join.html", root=self.site.root, **facts)

    async def _joined(self) -> list[str]:
        """The codes of the rooms that this browser is in."""
        codes = []
        for name in [name for name in self.cookies if name.startswith(TICKET_COOKIE)][-MAX_OFFERS:]:
            with suppress(NoRoomError, StoreError):
                room = await Room.find(self.site.store, name.removeprefix(TICKET_COOKIE))
                codes += [room.code] * self._has_ticket(room)
        return codes

    async def _find(self, code: str) -> Room:
        """A typed code may be a guess, and takes its turn. The QR code and a ticket never wait."""
        key, exists = self.get_query_argument("key", "").encode(), False
        with suppress(NoRoomError):
            room, exists = await Room.find(self.site.store, code), True
            if self._has_ticket(room) or secrets.compare_digest(key, room.door_key.encode()):
                return room

        async def is_right() -> bool:
            return exists

        await self._throttle.attempt(is_right, str(self.request.remote_ip), self.browser, code)
        return await Room.find(self.site.store, code)

    def _has_ticket(self, room: Room) -> bool:
        return bool(room.holder(self.get_cookie(TICKET_COOKIE + room.code, "")))

    async def _let_in(self, room: Room) -> None:
        # With a shared password a name proves nothing, and a class may all type the same one.
        logins, person = self.site.logins, None
        if logins and self.login and not isinstance(logins.accounts, SharedPassword):
            person = self.login.name
        if person or not self._has_ticket(room):
            self.remember(TICKET_COOKIE + room.code, room.ticket(person), int(room.seconds_left))
        self.redirect(f"{self.site.root}{await room.page()}?room={room.code}")


class RoomSocket(GuardedSocket):
    """A frame goes out here in a twentieth of the time that it would take through Bokeh."""

    max_message_size = MAX_MESSAGE_BYTES

    def initialize(self, relay: Relay, sockets: set["RoomSocket"]) -> None:
        self._member = Member(
            relay,
            network(str(self.request.remote_ip)),
            lambda code: self.get_cookie(TICKET_COOKIE + code),
            self._send,
        )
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
