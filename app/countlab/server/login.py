"""Logins by password, and through Panel's OAuth handlers, with pages that need no other host."""

import json
import secrets
from fnmatch import fnmatchcase
from hmac import compare_digest
from pathlib import Path
from typing import Any

from panel.auth import AUTH_PROVIDERS, BasicAuthProvider, OAuthProvider
from panel.config import config
from tornado.web import RequestHandler

import stats_core as sc
from countlab.server.compat import tell_oauth_the_prefix
from countlab.server.settings import Settings
from countlab.server.templating import finish_with
from stats_core.errors import choice

# These two are not OAuth redirects: they take the visitor's own password.
_PROVIDERS = sorted(set(AUTH_PROVIDERS) - {"pam", "password"})


class _PasswordForm(RequestHandler):
    """Posts to its own address, so each tab keeps the link that it came by."""

    def get(self) -> None:
        finish_with(self, "login.html")

    def post(self) -> None:
        site = self.settings["site"]
        name = self.get_body_argument("username", "")
        if not site.login.accepts(name, self.get_body_argument("password", "")):
            finish_with(self, "login.html", refused=True)
            return
        flags: dict[str, Any] = {"path": config.cookie_path, "httponly": True, "samesite": "Lax"}
        secure = self.request.protocol == "https"
        self.set_signed_cookie("user", name, config.oauth_expiry, secure=secure, **flags)
        self.redirect(self.get_query_argument("next", f"{site.root}/"))


class _Logout(RequestHandler):
    def get(self) -> None:
        for name in ("user", "id_token", "access_token", "refresh_token", "oauth_expiry"):
            self.clear_cookie(name, path=config.cookie_path)
        finish_with(self, "notice.html", heading="You are logged out", link=("Log in again", "./"))


class _OAuthFailure(RequestHandler):
    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1]
        reason = getattr(error, "reason", None) or "The server's log says why."
        page = {"heading": "The login failed", "message": reason, "link": ("Try again", "./")}
        finish_with(self, "notice.html", **page)


class _PasswordProvider(BasicAuthProvider):
    login_handler = _PasswordForm
    logout_handler = _Logout


class _OAuthProvider(OAuthProvider):
    logout_handler = _Logout

    @property
    def login_handler(self) -> type:
        return type("OAuthLogin", (_OAuthFailure, super().login_handler), {})


class Login:
    """The configured way to log in. `provider` is None when login is off."""

    def __init__(self, settings: Settings) -> None:
        self._passwords = settings.password or _read_users(settings.users_file)
        self.cookie_secret = settings.cookie_secret or secrets.token_urlsafe(32)
        self._patterns = [pattern.lower() for pattern in settings.oauth_users] or ["*"]
        self.provider: BasicAuthProvider | None = None
        if not (self._passwords or settings.oauth_provider):
            return
        options: dict[str, object] = {
            "cookie_secret": self.cookie_secret,
            "cookie_path": settings.root or "/",
        }
        if settings.oauth_provider:
            options |= {
                "oauth_provider": choice("oauth_provider", settings.oauth_provider, _PROVIDERS),
                "oauth_key": settings.oauth_key,
                "oauth_secret": settings.oauth_secret,
                "oauth_redirect_uri": settings.oauth_redirect_uri or None,
                "oauth_extra_params": dict(item.split("=", 1) for item in settings.oauth_option),
            }
        for name, value in options.items():
            setattr(config, name, value)
        tell_oauth_the_prefix(settings.root)
        kind: Any = _OAuthProvider if settings.oauth_provider else _PasswordProvider
        self.provider = kind()

    def accepts(self, name: str, password: str) -> bool:
        known = self._passwords
        expected = known if isinstance(known, str) else known.get(name, "")
        return bool(name and expected) and compare_digest(password.encode(), expected.encode())

    def admits(self, user: str) -> bool:
        """A provider such as GitHub vouches for anybody, so it takes a list to keep them out."""
        return any(fnmatchcase(user.lower(), pattern) for pattern in self._patterns)


def _read_users(path: str) -> dict[str, str]:
    if not path:
        return {}
    try:
        users = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise sc.InputError("users_file", f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        users = None
    if not (
        isinstance(users, dict)
        and users
        and all(isinstance(password, str) and password for password in users.values())
    ):
        raise sc.InputError(
            "users_file", f'{path} must be JSON such as {{"ada": "her password", "bo": "his"}}.'
        )
    return users
