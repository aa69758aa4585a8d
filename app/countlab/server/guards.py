"""The checks that every page and websocket makes of a visitor."""

import logging
import secrets
from http import HTTPStatus
from types import TracebackType
from typing import Any, cast
from urllib.parse import urlencode

from tornado.web import HTTPError, RequestHandler
from tornado.websocket import WebSocketHandler

from countlab.server.login.sessions import LOGIN_SECONDS, UNCHECKED, Login
from countlab.server.site import Site
from countlab.server.templating import finish_with
from countlab.server.throttle import WINDOW_SECONDS
from countlab.store import StoreError

log = logging.getLogger(__name__)

LOGIN_COOKIE = "countlab_login"
BROWSER_COOKIE = "countlab_browser"
SIGNED_OUT = 4401  # a websocket's close code, which the page knows too

STORE_DOWN = "The server cannot read its list of logins, and its log says why. Try again later."
_FAULT = "The server failed while building it. Its log says why: please report that."


class Guarded(RequestHandler):
    """A handler that can ask who is there, and that explains its failures."""

    login: Login | None = None

    @property
    def site(self) -> Site:
        return cast(Site, self.settings["site"])

    async def logged_in(self) -> bool:
        """Whether the visitor may enter. With login off, everybody may."""
        if self.site.logins is None:
            return True
        self.login = await self.site.logins.find(self.get_cookie(LOGIN_COOKIE, ""))
        return self.login is not None

    def remember(self, name: str, value: str | bytes, seconds: int) -> None:
        """Set a cookie that no script can read, and that no other site's request carries."""
        flags: dict[str, Any] = {"httponly": True, "samesite": "Lax", "max_age": seconds}
        secure = self.request.protocol == "https"
        self.set_cookie(name, value, path=self.site.root or "/", secure=secure, **flags)

    def forget(self, name: str) -> None:
        self.clear_cookie(name, path=self.site.root or "/")

    @property
    def browser(self) -> str:
        """What `mark_browser` gave this browser earlier, or else nothing."""
        mark = self.get_cookie(BROWSER_COOKIE, "")
        return mark if mark.isascii() and mark.isalnum() else ""

    def mark_browser(self) -> str:
        """Tell this browser apart from the others behind its router."""
        mark = self.browser or secrets.token_hex(16)
        self.remember(BROWSER_COOKIE, mark, LOGIN_SECONDS)
        return mark

    def ask_to_wait(self, guesses: str) -> str:
        """Mark the answer as throttled, and return what to tell the visitor."""
        self.set_status(HTTPStatus.TOO_MANY_REQUESTS)
        self.set_header("Retry-After", WINDOW_SECONDS)
        return f"There have been too many wrong {guesses}. Wait a minute, then try again."

    def ask_to_log_in(self) -> None:
        self.redirect(f"{self.site.root}/login?{urlencode({'next': self.request.uri})}")

    def notice(self, status: int, heading: str, message: str, *link: str) -> None:
        """Answer with an explanation, and perhaps a link's text and address."""
        self.set_status(status)
        finish_with(self, "notice.html", heading=heading, message=message, link=link)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        if isinstance(kwargs.get("exc_info", [None, None])[1], StoreError):
            self.notice(HTTPStatus.SERVICE_UNAVAILABLE, "Logins cannot be checked", STORE_DOWN)
        elif status_code == HTTPStatus.INTERNAL_SERVER_ERROR:
            self.notice(status_code, "This page could not start", _FAULT)
        else:
            super().write_error(status_code, **kwargs)

    def log_exception(
        self,
        typ: type[BaseException] | None,
        value: BaseException | None,
        tb: TracebackType | None,
    ) -> None:
        if isinstance(value, StoreError):
            log.error(UNCHECKED, value)
        else:
            super().log_exception(typ, value, tb)


class GuardedSocket(Guarded, WebSocketHandler):
    """A websocket for this server's own pages, which ends when its login does.

    A subclass's `prepare`, `open` and `on_close` must call these. `on_close` may run twice.
    """

    async def prepare(self) -> None:
        if not await self.logged_in():
            raise HTTPError(HTTPStatus.FORBIDDEN)
        if pending := super().prepare():
            await pending

    def check_origin(self, origin: str) -> bool:
        if refusal := self.site.origins.refuse_origin(origin, self.request.host):
            log.warning("%s", refusal)
        return refusal is None

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)  # an update is several small frames, which must not wait for ACKs
        if self.site.logins and self.login:
            self.site.logins.watched[self._sign_out] = self.login
        super().open(*args, **kwargs)

    def on_close(self) -> None:
        if self.site.logins:
            self.site.logins.watched.pop(self._sign_out, None)
        super().on_close()

    def hang_up(self, code: int, reason: str) -> None:
        self.close(code, reason)
        self.on_close()  # without waiting for the browser to agree

    def _sign_out(self) -> None:
        self.hang_up(SIGNED_OUT, "The login has ended.")
