"""One tab's conversation with its room. assets/room.js is the other end."""

import json
import logging
from collections.abc import Callable
from typing import Any

from countlab.rooms.relay import Audience, Relay, Seat
from countlab.rooms.room import NoRoomError, Room, RoomError, as_code
from countlab.store import StoreError
from countlab.ui.live.downloads import qr_code

NO_TICKET = "To join, scan the QR code, or press Room and type the code. That needs cookies."
STORE_DOWN = "The server's store does not answer, so rooms must wait. Try again in a minute."

log = logging.getLogger(__name__)


class Member:
    """Answers the messages of a tab at `address`, through `send`.

    `tickets(code)` gives what the tab's browser got at that room's door, if anything.
    """

    def __init__(
        self,
        relay: Relay,
        address: str,
        tickets: Callable[[str], str | None],
        send: Callable[[str | bytes], None],
    ) -> None:
        self._relay, self._address, self._tickets = relay, address, tickets
        self._seat = Seat(send, student=None)
        self._audience: Audience | None = None
        self._closed = False
        self.turned_away = False

    async def receive(self, text: str | bytes) -> None:
        if self.turned_away:
            return
        try:
            message = json.loads(text)
        except (ValueError, RecursionError):
            message = None
        try:
            if self._audience is None:
                await self._enter(message)
            elif self._seat.student is None:
                await self._present(self._audience.room, message)
            else:
                await self._attend(self._audience, self._seat.student, message)
        except NoRoomError as error:
            self.turned_away = True
            self._send(ended=True, refused=error.message)
        except RoomError as error:
            self.turned_away = self._audience is None
            self._send(refused=error.message, outside=self.turned_away)
        except StoreError:
            self._send(refused=STORE_DOWN, retry=self._audience is None)

    def close(self) -> None:
        self._closed = True
        if self._audience:
            self._audience.seats.discard(self._seat)

    async def _enter(self, message: Any) -> None:
        store = self._relay.store
        match message:
            case {"start": True}:
                room, secret = await Room.start(store, self._address)
                self._send(started={"code": room.code, "secret": secret})
                return
            case {"code": str(code), "secret": str(secret), "link": str(link)} if link.isascii():
                room = await Room.find(store, code)
                room.check(secret)
                self._send(qr=qr_code(f"{link}?key={room.door_key}"))
            case {"code": str(code), "student": True}:
                if not (ticket := self._tickets(as_code(code))):
                    raise RoomError(NO_TICKET)
                room = await Room.find(store, code)
                if not (student := room.holder(ticket)):
                    raise NoRoomError
                await room.admit(student)
                self._seat.student = student
            case _:
                raise _unknown()
        if not self._closed:
            self._audience = self._relay.seat(room, self._seat)

    async def _present(self, room: Room, message: Any) -> None:
        await Room.find(room.store, room.code)  # once it has ended, its place is another's
        match message:
            case {"ask": str(page)}:
                await room.ask(page)
            case {"reveal": str(page)}:
                await room.reveal(page)
            case {"round": True}:
                await room.new_round()
            case {"end": True}:
                await room.end()
            case _:
                raise _unknown()

    async def _attend(self, audience: Audience, student: str, message: Any) -> None:
        seat = self._seat
        match message:
            case {"drawn": True}:
                seat.drawing = False
                audience.serve(seat)
            case {"follow": str() | None as page}:
                seat.follows, seat.drawn, seat.drawing = page, None, False
                self._send(follows=page)  # frames before this one were for an earlier screen
                audience.serve(seat)
            case {"vote": str(answer), "page": str(page)}:
                await audience.room.vote(student, page, answer)
            case {"run": str(name)}:
                await audience.room.run(student, name)
            case _:
                raise _unknown()

    def _send(self, **message: object) -> None:
        self._seat.send(json.dumps(message))


def _unknown() -> RoomError:
    log.warning("A room was sent a message that its sender may not send.")
    return RoomError("The room did not accept that message. Only its presenter can steer it.")
