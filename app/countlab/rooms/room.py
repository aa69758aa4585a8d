"""A room as the store holds it, and the bounds on rooms."""

import hashlib
import hmac
import json
import re
import secrets
import time
from dataclasses import dataclass
from typing import Self

import stats_core as sc
from countlab.pages import all_pages
from countlab.pages._shared.lesson import Lesson
from countlab.pages.ensemble import MAX_NAME, MAX_STUDENTS
from countlab.store import Store

MAX_ROOMS = 100
MAX_STARTS_AN_HOUR = 30
"""From one address, so that nobody takes every room."""
IDLE_SECONDS = 3600
LIFE_SECONDS = 12 * 3600

CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # without vowels, no code is a word or has an O or an I
CODE_LENGTH = 6
CODE_PATTERN = f"[{CODE_LETTERS}]{{{CODE_LENGTH}}}"

POLLS = {page.path: page.prediction for page in all_pages() if isinstance(page, Lesson)}


class RoomError(sc.InputError):
    """What was asked of a room cannot be done."""

    def __init__(self, message: str) -> None:
        super().__init__("room", message)


class NoRoomError(RoomError):
    """The room has ended, or never was."""

    def __init__(self, why: str = "It may be mistyped, or the room has ended.") -> None:
        super().__init__(f"No room has this code. {why}")


@dataclass(frozen=True)
class Room:
    """Its fields never change. What does is in the store, under `key(part)`."""

    store: Store
    code: str
    lock: str
    """The hash of the presenter's secret."""
    place: int
    """Which of the `MAX_ROOMS` it is."""
    ends: float

    @classmethod
    async def start(cls, store: Store, address: str) -> tuple[Self, str]:
        """Return a new room for a visitor at `address`, and its presenter's secret."""
        if await store.count(f"room starts {address}", 3600) > MAX_STARTS_AN_HOUR:
            raise RoomError(
                f"Your network has started {MAX_STARTS_AN_HOUR} rooms within an hour. "
                "Go on with one of them, or try again later."
            )
        secret, place = secrets.token_urlsafe(16), await _take_place(store)
        while True:
            code = "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))
            room = cls(store, code, _hashed(secret), place, time.time() + LIFE_SECONDS)
            if await store.put(room.key(), room._record(), IDLE_SECONDS, if_new=True):
                await room.new_round()
                return room, secret

    @classmethod
    async def find(cls, store: Store, typed: str) -> Self:
        """Return the room with this code, in any case and with any spaces or dashes."""
        code = as_code(typed)
        if not re.fullmatch(CODE_PATTERN, code):
            raise NoRoomError(f"A code has {CODE_LENGTH} letters, with no digit and no vowel.")
        (record,) = await store.get(f"room {code} ")
        if not record:
            raise NoRoomError
        return cls(store, code, *json.loads(record))

    def key(self, part: str = "") -> str:
        return f"room {self.code} {part}"

    @property
    def seconds_left(self) -> float:
        return self.ends - time.time()

    def check(self, secret: str) -> None:
        """Refuse anybody but the presenter, in words that do not confirm a guessed code."""
        if not secrets.compare_digest(_hashed(secret), self.lock):
            raise NoRoomError

    @property
    def door_key(self) -> str:
        """What the QR code holds besides the code. It is too long to guess."""
        return self._signed("door")

    def ticket(self, person: str | None) -> str:
        """Return a student's proof of entry. A known `person` always gets the same one."""
        student = secrets.token_hex(8) if person is None else self._signed(f"person {person}")
        return f"{student}.{self._signed(f'student {student}')}"

    def holder(self, ticket: str) -> str | None:
        """Return the student whose ticket this is, or None if the room did not give it out."""
        student, _, signature = ticket.partition(".")
        genuine = signature.isascii() and secrets.compare_digest(
            signature, self._signed(f"student {student}")
        )
        return student if genuine else None

    async def renew(self) -> None:
        """Put off the room's end, since its presenter is still here."""
        seconds = min(IDLE_SECONDS, self.seconds_left)
        await self.store.put(self.key(), self._record(), seconds)
        await self.store.put(_place_key(self.place), "taken", seconds)

    async def end(self) -> None:
        parts = ["", "stage", "scene", "shown", "students", "here", "round", "runs", "names"]
        parts += [f"{part} {page}" for page in POLLS for part in ("votes", "poll")]
        await self.store.delete(_place_key(self.place), *map(self.key, parts))
        await self.touch()

    async def touch(self) -> None:
        """Tell every process to look at the room again."""
        await self.store.put(self.key("changed"), secrets.token_hex(8), IDLE_SECONDS)

    async def give_stage(self, tab: str) -> None:
        """Let the class follow this one of the presenter's tabs."""
        await self._put("stage", tab)

    async def show(self, page: str, scene: str) -> None:
        await self.store.put(self.key("scene"), scene, IDLE_SECONDS)
        await self.store.put(self.key("shown"), f"{page} {secrets.token_hex(8)}", IDLE_SECONDS)

    async def page(self) -> str:
        """Return the path of the page that the presenter is on."""
        (shown,) = await self.store.get(self.key("shown"))
        return (shown or "/").split()[0]

    async def admit(self, student: str) -> None:
        if not await self._enrol("students", student):
            raise RoomError(f"This room is full: it has had {MAX_STUDENTS} students.")

    async def vote(self, student: str, page: str, answer: str) -> None:
        if page not in POLLS or answer not in POLLS[page].answers.values():
            raise RoomError("That is not an answer to this page's question.")
        if await self.store.get(self.key(f"poll {page}")) != ["open"]:
            raise RoomError("The poll is closed.")
        await self.store.enter(self.key(f"votes {page}"), student, answer, self.seconds_left)
        await self.touch()

    async def ask(self, page: str) -> None:
        """Open a page's poll, without the votes of an earlier one."""
        if page in POLLS:
            await self.store.delete(self.key(f"votes {page}"))
            await self._put(f"poll {page}", "open")

    async def reveal(self, page: str) -> None:
        if page in POLLS:
            await self._put(f"poll {page}", "revealed")

    async def run(self, student: str, name: str) -> None:
        """Give a student the next of this round's experiments, unless they have one."""
        number = await self._enrol("runs", student)
        name = "".join(filter(str.isprintable, " ".join(name.split())))[:MAX_NAME]
        await self.store.enter(self.key("names"), str(number), name, self.seconds_left)
        await self.touch()

    async def new_round(self) -> None:
        """Forget who has run an experiment, and choose the seed of fresh ones."""
        await self.store.delete(self.key("runs"), self.key("names"))
        await self._put("round", str(secrets.randbelow(10**9)))

    async def _put(self, part: str, text: str) -> None:
        await self.store.put(self.key(part), text, self.seconds_left)
        await self.touch()

    async def _enrol(self, part: str, student: str) -> int | None:
        return await self.store.enrol(self.key(part), student, self.seconds_left, most=MAX_STUDENTS)

    def _signed(self, text: str) -> str:
        return hmac.digest(self.lock.encode(), text.encode(errors="replace"), "sha256")[:8].hex()

    def _record(self) -> str:
        return json.dumps([self.lock, self.place, self.ends])


def as_code(typed: str) -> str:
    return re.sub(r"[\s-]", "", typed).upper()


async def _take_place(store: Store) -> int:
    for place, taken in enumerate(await store.get(*map(_place_key, range(MAX_ROOMS)))):
        if not taken and await store.put(_place_key(place), "taken", IDLE_SECONDS, if_new=True):
            return place
    raise RoomError(f"This server has {MAX_ROOMS} rooms, which is its limit. Try again later.")


def _place_key(place: int) -> str:
    return f"room place {place}"


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
