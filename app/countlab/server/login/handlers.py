"""The pages that begin and end a login."""

import base64
import hashlib
import json
import secrets
from functools import partial
from http import HTTPStatus
from typing import Any

from tornado.web import HTTPError

from countlab.server.guards import LOGIN_COOKIE, Guarded
from countlab.server.login.accounts import SharedPassword, UsersFile
from countlab.server.login.oauth import OAuthUsers
from countlab.server.login.sessions import LOGIN_SECONDS, Logins
from countlab.server.login.throttle import WINDOW_SECONDS, ThrottledError
from countlab.server.templating import finish_with
from countlab.store import StoreError

MAX_NAME = 200
BROWSER_COOKIE = "countlab_browser"
OAUTH_SECONDS = 3600  # how long a visitor may spend at the provider


class _LoginPage(Guarded):
    def initialize(self, logins: Logins) -> None:
        self.logins = logins
        self.set_header("Cache-Control", "no-store")

    def remember(self, name: str, value: str | bytes, seconds: int) -> None:
        flags: dict[str, Any] = {"httponly": True, "samesite": "Lax", "max_age": seconds}
        secure = self.request.protocol == "https"
        self.set_cookie(name, value, path=self.site.root or "/", secure=secure, **flags)

    def forget(self, name: str) -> None:
        self.clear_cookie(name, path=self.site.root or "/")

    async def log_in(self, name: str) -> None:
        # Tabs that log in one after another share a login, so that signing out ends them all.
        login = await self.logins.find(token := self.get_cookie(LOGIN_COOKIE, ""))
        if login and login.name == name:
            return
        if login:
            await self.logins.end(token)
        self.remember(LOGIN_COOKIE, await self.logins.begin(name), LOGIN_SECONDS)


class PasswordForm(_LoginPage):
    """Posts to its own address, so each tab keeps the link that it came by."""

    def get(self) -> None:
        if not self.get_cookie(BROWSER_COOKIE):
            self.remember(BROWSER_COOKIE, secrets.token_urlsafe(16), LOGIN_SECONDS)
        finish_with(self, "login.html")

    async def post(self) -> None:
        accounts = self.logins.accounts
        assert isinstance(accounts, SharedPassword | UsersFile)
        name = self.get_body_argument("username", "")[:MAX_NAME]
        check = partial(accounts.accepts, name, self.get_body_argument("password", ""))
        guesser = str(self.request.remote_ip), self.get_cookie(BROWSER_COOKIE, ""), name
        try:
            right = bool(name) and await self.site.throttle.attempt(check, *guesser)
            if right:
                await self.log_in(name)
                self.redirect(self.get_query_argument("next", f"{self.site.root}/"))
                return
            problem = "That name and password do not match. Try again."
        except ThrottledError:
            self.set_status(HTTPStatus.TOO_MANY_REQUESTS)
            self.set_header("Retry-After", WINDOW_SECONDS)
            problem = "There have been too many wrong passwords. Wait a minute, then try again."
        finish_with(self, "login.html", problem=problem, name=name)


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
    async def get(self) -> None:
        try:
            await self.logins.end(self.get_cookie(LOGIN_COOKIE, ""))
        except StoreError:
            message = "The server could not reach its list of logins, so yours has not ended."
            self.notice(503, "You are still logged in", message, "Try again", "logout")
        else:
            self.forget(LOGIN_COOKIE)
            self.notice(200, "You are logged out", "", "Log in again", "./")


def login_rules(root: str, logins: Logins) -> list[Any]:
    entrance: type = PasswordForm
    if isinstance(logins.accounts, OAuthUsers):
        entrance = type("OAuthLogin", (OAuthLogin, logins.accounts.handler), {})
    given = {"logins": logins}
    return [(f"{root}/login", entrance, given), (f"{root}/logout", Logout, given)]
