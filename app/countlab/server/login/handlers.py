"""The pages that begin and end a login."""

import asyncio
import base64
import hashlib
import json
import logging
import secrets
from http import HTTPStatus
from typing import Any

from tornado.web import HTTPError

from countlab.server.guards import LOGIN_COOKIE, Guarded
from countlab.server.login.accounts import SharedPassword, UsersFile
from countlab.server.login.oauth import OAuthUsers
from countlab.server.login.sessions import LOGIN_SECONDS, Logins
from countlab.server.site import Site
from countlab.server.templating import finish_with
from countlab.server.throttle import Throttle, ThrottledError
from countlab.store import StoreError

MAX_NAME = 200
OAUTH_SECONDS = 3600  # how long a visitor may spend at the provider

_STALE_FORM = "This form had expired, or the browser blocks this site's cookies. Try again."
_WRONG_PAIR = "That name and password do not match. Capitals matter in both."
_WRONG_PASSWORD = "That is not the password. Try again."

log = logging.getLogger(__name__)


class _LoginPage(Guarded):
    def initialize(self, logins: Logins) -> None:
        self.logins = logins
        self.set_header("Cache-Control", "no-store")

    async def log_in(self, name: str) -> None:
        # Tabs that log in one after another share a login, so that logging out ends them all.
        login = await self.logins.find(token := self.get_cookie(LOGIN_COOKIE, ""))
        if login and login.name == name:
            return
        if login:
            await self.logins.end(token)
        self.remember(LOGIN_COOKIE, await self.logins.begin(name), LOGIN_SECONDS)


class PasswordForm(_LoginPage):
    """Posts to its own address, so each tab keeps the link that it came by."""

    _hashing = asyncio.Semaphore(2)  # each Argon2 check takes 64 MB

    def initialize(self, logins: Logins, throttle: Throttle) -> None:  # type: ignore[override]
        super().initialize(logins)
        self._throttle = throttle

    def get(self) -> None:
        self._show()

    async def post(self) -> None:
        name = self.get_body_argument("username", "")[:MAX_NAME]
        token = self.get_body_argument("_xsrf", "").encode()
        if not (self.browser and secrets.compare_digest(token, _token(self.browser).encode())):
            self.set_status(HTTPStatus.FORBIDDEN)  # another site may have sent it
            self._show(problem=_STALE_FORM)
            return
        guesser = str(self.request.remote_ip), self.browser, name
        try:
            if name and await self._throttle.attempt(lambda: self._is_right(name), *guesser):
                await self.log_in(name)
                self.redirect(self.get_query_argument("next", f"{self.site.root}/"))
                return
            problem = _WRONG_PASSWORD if name and self._is_shared else _WRONG_PAIR
        except ThrottledError:
            problem = self.ask_to_wait("passwords")
        self._show(problem=problem, name=name)

    async def _is_right(self, name: str) -> bool:
        accounts, password = self.logins.accounts, self.get_body_argument("password", "")
        assert isinstance(accounts, SharedPassword | UsersFile)
        async with self._hashing:
            right = await asyncio.to_thread(accounts.accepts, name, password)
        if not right:  # an unknown name may be a password in the wrong field
            who = repr(name) if accounts.credential(name) else "an unknown name"
            whose = "" if self._is_shared else f" for {who}"
            log.warning("A wrong password%s came from %s.", whose, self.request.remote_ip)
        return right

    def _show(self, **values: str) -> None:
        xsrf = _token(self.mark_browser())
        finish_with(self, "login.html", xsrf=xsrf, shared=self._is_shared, **values)

    @property
    def _is_shared(self) -> bool:
        return isinstance(self.logins.accounts, SharedPassword)


def _token(browser: str) -> str:
    """What only a form that was served to this browser holds."""
    return hashlib.sha256(f"form {browser}".encode()).hexdigest()


class OAuthLogin(_LoginPage):
    """Goes in front of one of Panel's handlers, and takes from it only the visitor's name."""

    _state = ""
    _unverified_email = None

    async def get_authenticated_user(self, *args: Any, **kwargs: Any) -> Any:
        user = await super().get_authenticated_user(*args, **kwargs)  # type: ignore[misc]
        if user is not None:
            if user == self._unverified_email:  # anybody may type any address into a profile
                message = f"The provider has not verified {user}. Confirm that address there."
                raise HTTPError(HTTPStatus.FORBIDDEN, "%s", message)
            if self.logins.accounts.credential(str(user)) is None:
                message = f"{user} is not among this server's users (--oauth-users)."
                raise HTTPError(HTTPStatus.FORBIDDEN, "%s", message)
            await self.log_in(str(user))
        return user

    def set_secure_cookie(self, name: str, value: Any, *args: Any, **kwargs: Any) -> None:
        """Panel would keep the provider's tokens in cookies. Here they are only looked at."""
        if name == "id_token":  # a JSON web token, or its payload alone
            payload = value.split(".")[1] if "." in value else value
            claims = json.loads(base64.urlsafe_b64decode(f"{payload}=="))
            if claims.get("email_verified") in (False, "false"):
                self._unverified_email = claims.get("email")

    # Panel keeps one pending login for each browser. These keep one for each tab.

    def set_state_cookie(self, state: str) -> None:
        self._state = state
        self.set_code_cookie("none")

    def set_code_cookie(self, code: str) -> None:
        self.remember(self._pending, self.create_signed_value(self._pending, code), OAUTH_SECONDS)

    def get_state_cookie(self) -> str:
        self._state = self.get_query_argument("state", "")
        if not self.get_code_cookie():
            return ""
        self.forget(self._pending)
        return self._state

    def get_code_cookie(self) -> str:
        return (self.get_signed_cookie(self._pending) or b"").decode()

    @property
    def _pending(self) -> str:
        return f"countlab_oauth_{hashlib.sha256(self._state.encode()).hexdigest()[:16]}"

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1]
        if isinstance(error, StoreError):
            super().write_error(status_code, **kwargs)
            return
        reason = getattr(error, "reason", None) or "The server's log says why."
        if status_code == HTTPStatus.FORBIDDEN and error.args:
            reason = error.args[0]
        self.notice(status_code, "The login failed", reason, "Try again", "./")


class Logout(_LoginPage):
    """A link only asks. Ending a login takes a POST from one of this server's own pages."""

    async def get(self) -> None:
        if await self.logged_in():
            finish_with(self, "logout.html", heading="Log out?")
        else:
            self._say_goodbye()

    async def post(self) -> None:
        origin = self.request.headers.get("Origin")  # every browser sends it with a POST
        if origin and (refusal := self.site.origins.refuse_origin(origin, self.request.host)):
            self.notice(HTTPStatus.FORBIDDEN, "You are still logged in", refusal)
            return
        try:
            await self.logins.end(self.get_cookie(LOGIN_COOKIE, ""))
        except StoreError:
            message = "The server could not reach its list of logins, so yours has not ended."
            self.set_status(HTTPStatus.SERVICE_UNAVAILABLE)
            finish_with(self, "logout.html", heading="You are still logged in", problem=message)
        else:
            self.forget(LOGIN_COOKIE)
            self._say_goodbye()

    def _say_goodbye(self) -> None:
        self.notice(HTTPStatus.OK, "You are logged out", "", "Log in again", "./")


def login_rules(root: str, site: Site) -> list[Any]:
    if (logins := site.logins) is None:
        return []
    given = {"logins": logins}
    entrance: tuple[type, dict[str, Any]]
    if isinstance(logins.accounts, OAuthUsers):
        entrance = type("OAuthLogin", (OAuthLogin, logins.accounts.handler), {}), given
    else:
        entrance = PasswordForm, {**given, "throttle": Throttle(site.store, "password")}
    return [(f"{root}/login", *entrance), (f"{root}/logout", Logout, given)]
