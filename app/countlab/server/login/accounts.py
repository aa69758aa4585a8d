"""Names and their passwords, which may be stored as hashes."""

import json
import re
from hmac import compare_digest
from pathlib import Path

from pwdlib import PasswordHash
from pwdlib.exceptions import PwdlibError
from pwdlib.hashers.argon2 import Argon2Hasher
from pwdlib.hashers.bcrypt import BcryptHasher

import stats_core as sc
from countlab.store import StoreError

HASHES = PasswordHash([Argon2Hasher(), BcryptHasher()])
_EXAMPLE = 'Write it as {"ada": "her password", "bo": "his"}.'

# How the hashes of crypt, htpasswd, LDAP, Django and Werkzeug begin.
_LIKE_A_HASH = re.compile(
    r"\$(\d[a-z]?|y|apr1|argon2\w+|scrypt|pbkdf2[\w-]*)\$|\{S?SHA\d*\}|(pbkdf2|scrypt)[:_].*\$"
)
_WHOLE_HASH = re.compile(r"\$argon2\w+(\$[^$]+){3}\$[\w+/]{22,}|\$2[aby]\$\d\d\$[\w./]{53}")


def _usable(stored: str, whose: str) -> str:
    if stored != stored.strip():  # the login form strips what is typed, so nothing would match
        raise sc.InputError("password", f"{whose} must not begin or end with a space.")
    # Taken for a plain password, a hash would let in whoever had read it.
    if _LIKE_A_HASH.match(stored) and not _WHOLE_HASH.fullmatch(stored):
        raise sc.InputError(
            "password",
            f"{whose} looks like a hash, but is not a whole Argon2 or bcrypt one. "
            "`countlab hash-password` makes one.",
        )
    return stored


def matches(password: str, stored: str) -> bool:
    if not _WHOLE_HASH.fullmatch(stored):
        return compare_digest(password.encode(), stored.encode())
    try:
        return HASHES.verify(password, stored)
    except (PwdlibError, ValueError):  # bcrypt takes at most 72 bytes
        return False


class SharedPassword:
    """Any name will do."""

    def __init__(self, stored: str) -> None:
        self._stored = _usable(stored, "The password")

    def credential(self, name: str) -> str | None:
        return self._stored

    def accepts(self, name: str, password: str) -> bool:
        return matches(password, self._stored)


class UsersFile:
    """A JSON file of names and passwords. An edit takes effect at once.

    While an edit leaves it broken, it is a store that is down: no login can be checked.
    """

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self._version = self._stat()
        self._users = self._read()
        if not self._users:
            raise sc.InputError("users_file", f"{path} lists nobody. {_EXAMPLE}")

    def credential(self, name: str) -> str | None:
        if (version := self._stat()) != self._version:
            try:
                self._users, self._version = self._read(), version
            except sc.InputError as error:
                raise StoreError(error.message) from None
        return self._users.get(name)

    def accepts(self, name: str, password: str) -> bool:
        stored = self.credential(name)
        # An unknown name takes as long to refuse as a known one.
        right = matches(password, stored or next(iter(self._users.values()), ""))
        return right and stored is not None

    def _stat(self) -> object:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size

    def _read(self) -> dict[str, str]:
        try:
            users = json.loads(self._path.read_bytes())
        except OSError as error:
            message = f"Cannot read {self._path}: {error.strerror}."
            raise sc.InputError("users_file", message) from None
        except ValueError as error:
            where = f", at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
            message = f"{self._path} is not valid JSON{where}. {_EXAMPLE}"
            raise sc.InputError("users_file", message) from None
        if not isinstance(users, dict):
            raise sc.InputError("users_file", f"{self._path} has no names. {_EXAMPLE}")
        for name, stored in users.items():
            if not (isinstance(stored, str) and stored):
                message = f"In {self._path}, {name} needs a password in quotes."
                raise sc.InputError("users_file", message)
        return {name: _usable(stored, f"The password of {name}") for name, stored in users.items()}
