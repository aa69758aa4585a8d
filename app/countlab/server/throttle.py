"""Slows the guessing of passwords and room codes, without locking out the guesser's neighbours.

Only the guesser is ever refused. Since a script can pose as ever new guessers, the attempts of an
address also take turns, and once it has made many mistakes each further one delays the next turn.
"""

import asyncio
import hashlib
import ipaddress
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable

from countlab.store import Store

WINDOW_SECONDS = 60
MISTAKES_PER_GUESSER = 5
FREE_MISTAKES = 20  # for each address
PAUSE_SECONDS = 0.5
MAX_WAITING = 400  # a whole class may press the button at once


class ThrottledError(Exception):
    """The guess was not looked at."""


def network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv4Address) or parsed.ipv4_mapped:
        return address
    return str(ipaddress.ip_network((int(parsed), 64), strict=False))


class Throttle:
    """Counts the wrong guesses at one `kind` of secret."""

    def __init__(self, store: Store, kind: str) -> None:
        self._store, self._kind = store, kind
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._waiting: Counter[str] = Counter()

    async def attempt(
        self, check: Callable[[], Awaitable[bool]], address: str, browser: str, name: str
    ) -> bool:
        """Return `check()` when its turn has come.

        `browser` is from the form's cookie. Clients without one have a queue of their own, and
        are told apart by `name`.
        """
        queue = f"{self._kind} {network(address)} {bool(browser)}"
        who = browser or f"{queue} {name}"
        guesser = f"guesser:{self._kind}:{hashlib.sha256(who.encode()).hexdigest()}"
        (mistakes,) = await self._store.get(guesser)
        if int(mistakes or 0) > MISTAKES_PER_GUESSER or self._waiting[queue] >= MAX_WAITING:
            raise ThrottledError
        self._waiting[queue] += 1
        await self._turns[queue].acquire()
        pause = 0.0
        try:
            if await self._store.count(guesser, WINDOW_SECONDS) > MISTAKES_PER_GUESSER:
                raise ThrottledError
            if right := await check():
                await self._store.delete(guesser)
            elif await self._store.count(f"mistakes:{queue}", WINDOW_SECONDS) > FREE_MISTAKES:
                pause = PAUSE_SECONDS
            return right
        finally:
            asyncio.get_running_loop().call_later(pause, self._pass_turn, queue)

    def _pass_turn(self, queue: str) -> None:
        self._turns[queue].release()
        self._waiting[queue] -= 1
        if not self._waiting[queue]:
            del self._waiting[queue], self._turns[queue]
