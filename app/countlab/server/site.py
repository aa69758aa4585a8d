"""What the handlers of one server process share."""

import hashlib
import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import stats_core as sc
from countlab.server.login.accounts import SharedPassword, UsersFile
from countlab.server.login.oauth import OAuthUsers
from countlab.server.login.sessions import Accounts, Logins
from countlab.server.origins import Origins
from countlab.server.settings import Settings
from countlab.store import StoreError, open_store

log = logging.getLogger(__name__)


class Site:
    """`logins` is None when login is off."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.root = settings.root
        self.origins = Origins(settings)
        self.store = open_store(settings.store or _file_of_secret(settings.cookie_secret))
        accounts = _accounts(settings)
        self.logins = Logins(accounts, self.store, settings.cookie_secret) if accounts else None
        self.tabs: set[Any] = set()

    def is_full(self) -> bool:
        return len(self.tabs) >= self.settings.max_tabs

    async def try_store(self) -> None:
        """Only warn, because a store that is started along with the server may come later."""
        try:
            await self.store.get("anything")
        except StoreError as error:
            log.warning("Rooms and logins must wait, because the store does not answer: %s", error)


def _accounts(settings: Settings) -> Accounts | None:
    if settings.oauth_provider:
        return OAuthUsers(settings)
    if settings.users_file:
        return UsersFile(settings.users_file)
    return SharedPassword(settings.password) if settings.password else None


def _file_of_secret(secret: str) -> str:
    """Servers of one machine that have the same cookie secret share a store, across restarts."""
    if not secret:
        return ""
    name = hashlib.scrypt(secret.encode(), salt=b"countlab store", n=2**14, r=8, p=1, dklen=12)
    folder = Path(tempfile.gettempdir(), f"countlab-{name.hex()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if sys.platform != "win32" and folder.lstat().st_uid != os.getuid():
        raise sc.InputError("store", f"{folder} belongs to another user. Give a --store.")
    folder.chmod(0o700)
    return str(folder / "store.sqlite")
