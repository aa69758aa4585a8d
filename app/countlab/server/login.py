"""Panel's password and OAuth logins, with pages that need no other host."""

import json
import secrets
from fnmatch import fnmatchcase
from pathlib import Path

from panel.auth import AUTH_PROVIDERS, BasicAuthProvider, BasicLoginHandler, OAuthProvider
from panel.config import config

from countlab.server.settings import Settings
from countlab.server.templating import TEMPLATES
from stats_core.errors import InputError, choice

# These two are not OAuth redirects: they take the visitor's own password.
_PROVIDERS = sorted(set(AUTH_PROVIDERS) - {"pam", "password"})


class _PasswordForm(BasicLoginHandler):
    """Panel's form, but a mistyped password does not lose the link that the visitor followed."""

    _login_template = TEMPLATES.get_template("login.html")

    def prepare(self) -> None:
        if "error" in self.request.arguments and (link := self.get_cookie("next_url")):
            self.request.arguments.setdefault("next", [link.encode()])


class _PasswordProvider(BasicAuthProvider):
    login_handler = _PasswordForm


class Login:
    """The configured way to log in. `provider` is None when login is off."""

    def __init__(self, settings: Settings) -> None:
        self.passwords = settings.password or _read_users(settings.users_file)
        self.cookie_secret = settings.cookie_secret or secrets.token_urlsafe(32)
        self._patterns = [pattern.lower() for pattern in settings.oauth_users] or ["*"]
        self.provider: BasicAuthProvider | None = None
        if not (self.passwords or settings.oauth_provider):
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
        kind = OAuthProvider if settings.oauth_provider else _PasswordProvider
        self.provider = kind()
        # Panel would load these files without the loader that their common layout needs.
        self.provider._logout_template = TEMPLATES.get_template("logout.html")
        self.provider._error_template = TEMPLATES.get_template("login_failed.html")

    def admits(self, user: str) -> bool:
        """A provider such as GitHub vouches for anybody, so it takes a list to keep them out."""
        return any(fnmatchcase(user.lower(), pattern) for pattern in self._patterns)


def _read_users(path: str) -> dict[str, str]:
    if not path:
        return {}
    try:
        users = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError("users_file", f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:
        users = None
    if not (
        isinstance(users, dict)
        and users
        and all(isinstance(password, str) and password for password in users.values())
    ):
        raise InputError(
            "users_file", f'{path} must be JSON such as {{"ada": "her password", "bo": "his"}}.'
        )
    return users
