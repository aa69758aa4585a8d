"""The logins that are in force. The store lists them, so one that ends does so everywhere.

A cookie holds only a random token, and the store only its hash.
"""

import asyncio
import hashlib
import hmac
import json
import logging
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from countlab.store import Store, StoreError

LOGIN_SECONDS = 24 * 3600
WATCH_SECONDS = 0.5
UNCHECKED = "Logins cannot be checked, so no new page opens: %s"

log = logging.getLogger(__name__)


class Accounts(Protocol):
    def credential(self, name: str) -> str | None:
        """Return what a login rests on, or None if `name` may not enter. A change ends it."""


class Login(NamedTuple):
    token: str
    name: str
    seal: str
    """Ties the login to its credential. Without the token, it tells nothing of that."""
    ends: float


def _key(token: str) -> str:
    return f"login:{hashlib.sha256(token.encode()).hexdigest()}"


class Logins:
    """Each coroutine but `watch` raises `StoreError` if the store is down."""

    def __init__(self, accounts: Accounts, store: Store, secret: str = "") -> None:
        self.accounts = accounts
        self.watched: dict[Callable[[], None], Login] = {}
        """What to call when a login ends, for each open websocket."""
        self._store = store
        self._secret = secret

    async def begin(self, name: str) -> str:
        """Return the token of a new login."""
        token = secrets.token_urlsafe(32)
        record = [name, self._seal(token, name), time.time() + LOGIN_SECONDS]
        await self._store.put(_key(token), json.dumps(record), LOGIN_SECONDS)
        return token

    async def find(self, token: str) -> Login | None:
        (record,) = await self._store.get(_key(token)) if token else [None]
        login = Login(token, *json.loads(record)) if record else None
        return login if login and self._holds(login) else None

    async def end(self, token: str) -> None:
        self._hang_up(lambda login: login.token == token)
        await self._store.delete(_key(token))

    async def watch(self) -> None:
        """Hang up on ended logins, for ever. While the store is down, open tabs carry on."""
        was_down = False
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                self._hang_up(lambda login: not self._holds(login))
                await self._hang_up_unlisted()
                was_down = False
            except StoreError as error:
                if not was_down:
                    log.error(UNCHECKED, error)
                was_down = True

    async def _hang_up_unlisted(self) -> None:
        if tokens := list({login.token for login in self.watched.values()}):
            records = await self._store.get(*map(_key, tokens))
            gone = {token for token, record in zip(tokens, records, strict=True) if not record}
            self._hang_up(lambda login: login.token in gone)

    def _hang_up(self, ended: Callable[[Login], bool]) -> None:
        for hang_up in [each for each, login in self.watched.items() if ended(login)]:
            del self.watched[hang_up]
            hang_up()

    def _holds(self, login: Login) -> bool:
        seal = self._seal(login.token, login.name)
        return bool(seal) and seal == login.seal and time.time() < login.ends

    def _seal(self, token: str, name: str) -> str:
        if (credential := self.accounts.credential(name)) is None:
            return ""
        return hmac.digest(
            token.encode(), json.dumps([credential, self._secret]).encode(), "sha256"
        ).hex()
