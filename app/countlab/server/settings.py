"""The server's settings. Each field is also a flag and an environment variable."""

import ipaddress
import re
import sys
from dataclasses import dataclass, field
from typing import Any

import stats_core as sc
from countlab.jobs.scheduler import MAX_SECONDS
from stats_core.errors import positive, whole

MIN_COOKIE_SECRET = 32
_LOGINS = "password", "users_file", "oauth_provider"


def _setting(default: Any, help: str, metavar: str = "", *, secret: bool = False) -> Any:
    return field(default=default, repr=not secret, metadata={"help": help, "metavar": metavar})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable(name: str) -> str:
    return f"COUNTLAB_{name.upper()}"


def is_for_login(name: str) -> bool:
    return name.startswith(("password", "users_file", "oauth_", "cookie_secret"))


def is_loopback(host: str) -> bool:
    """Whether `host` can only ever name the machine that it is used on."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


@dataclass(frozen=True)
class Settings:
    address: str = _setting("127.0.0.1", "where to listen; 0.0.0.0 admits other machines", "A")
    port: int = _setting(5006, "the port; 0 picks a free one", "N")
    procs: int = _setting(1, "server processes, at most one per core", "N")
    no_browser: bool = _setting(False, "do not open a browser")
    prefix: str = _setting("", "serve under a path, such as /countlab", "PATH")
    allow_origin: tuple[str, ...] = _setting(
        (), "public addresses of this server, if a proxy hides them", "HOST[:PORT]"
    )
    behind_proxy: bool = _setting(False, "trust the X-Forwarded-Proto and -For headers")
    max_tabs: int = _setting(500, "open tabs that one process admits", "N")
    upload_megabytes: int = _setting(200, "the uploads that one process holds, in all", "MB")
    job_places: int = _setting(1, "long jobs that one process runs at a time", "N")
    job_seconds: float = _setting(
        float(MAX_SECONDS), "the most CPU time that one job may take", "S"
    )
    store: str = _setting(
        "", "where rooms and logins are kept: a file, or redis://HOST", "ADDRESS", secret=True
    )
    password: str = _setting("", "log in with any name and this password", "TEXT", secret=True)
    users_file: str = _setting("", 'log in against a JSON file {"name": "password"}', "FILE")
    oauth_provider: str = _setting("", "log in through github, gitlab, google, generic...", "NAME")
    oauth_key: str = _setting("", "the OAuth client's id", "ID")
    oauth_secret: str = _setting("", "the OAuth client's secret", "TEXT", secret=True)
    oauth_users: tuple[str, ...] = _setting((), "who may enter: ada, *@example.org or *", "NAME")
    oauth_redirect_uri: str = _setting("", "this server's address, as the provider has it", "URL")
    oauth_option: tuple[str, ...] = _setting((), "the provider's own options", "KEY=VALUE")
    cookie_secret: str = _setting("", "lets logins outlive a restart", "TEXT", secret=True)

    def __post_init__(self) -> None:
        whole("port", self.port, "0 picks a free port.", high=65535)
        whole("procs", self.procs, "Use one for each core.", low=1, high=256)
        whole("max_tabs", self.max_tabs, "It is the number of open tabs.", low=1)
        whole("upload_megabytes", self.upload_megabytes, "It bounds the uploads' total.", low=1)
        whole("job_places", self.job_places, "It is the number of long jobs at a time.", low=1)
        positive("job_seconds", self.job_seconds, "It is the time limit of one job.")
        if self.procs > 1 and sys.platform == "win32":
            raise sc.InputError("procs", "Windows runs one server process. Use Docker for more.")
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", self.root, flags=re.ASCII):
            raise sc.InputError(
                "prefix", f"prefix must be a plain path such as /countlab, got {self.prefix!r}."
            )
        self._check_login()

    @property
    def root(self) -> str:
        """The prefix with a leading slash and no trailing one; empty if there is none."""
        return f"/{self.prefix.strip('/')}".rstrip("/")

    @property
    def login(self) -> str:
        """The name of the setting that turns login on; empty if it is off."""
        return next((name for name in _LOGINS if getattr(self, name)), "")

    def _check_login(self) -> None:
        chosen = [flag(name) for name in _LOGINS if getattr(self, name)]
        if len(chosen) > 1:
            raise sc.InputError(
                "password", f"Choose one way to log in, not {' and '.join(chosen)}."
            )
        if self.password != self.password.strip():
            raise sc.InputError("password", "The password must not begin or end with a space.")
        needed = ("oauth_provider", "oauth_key", "oauth_secret", "oauth_users")
        missing = [flag(name) for name in needed if not getattr(self, name)]
        if missing and (len(missing) < len(needed) or self.oauth_redirect_uri or self.oauth_option):
            raise sc.InputError(
                "oauth_provider", f"An OAuth login also needs {', '.join(missing)}."
            )
        if not all("=" in option for option in self.oauth_option):
            raise sc.InputError("oauth_option", "Write each --oauth-option as KEY=VALUE.")
        if 0 < len(self.cookie_secret) < MIN_COOKIE_SECRET:
            raise sc.InputError(
                "cookie_secret",
                f"The cookie secret needs {MIN_COOKIE_SECRET} characters or more. "
                "`openssl rand -hex 32` prints a good one.",
            )
