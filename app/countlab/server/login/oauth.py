"""The settings of an OAuth provider, checked and handed to Panel."""

import os
import secrets
from fnmatch import fnmatchcase

from panel.auth import AUTH_PROVIDERS
from panel.config import config

import stats_core as sc
from countlab.server.compat import tell_oauth_the_prefix
from countlab.server.settings import Settings
from stats_core.errors import choice

# These two are not OAuth redirects: they take the visitor's own password.
_PROVIDERS = sorted(set(AUTH_PROVIDERS) - {"pam", "password"})
_URLS = ("AUTHORIZE_URL", "TOKEN_URL")
# Without its option, Panel would send Auth0's or Okta's secret to a placeholder's host.
_NEEDED = {"generic": _URLS, "auth_code": _URLS, "auth0": ("subdomain",), "okta": ("url",)}


class OAuthUsers:
    """A provider such as GitHub vouches for anybody, so it takes a list to keep them out."""

    def __init__(self, settings: Settings) -> None:
        provider = choice("oauth_provider", settings.oauth_provider, _PROVIDERS)
        self.handler: type = AUTH_PROVIDERS[provider]
        self._client = f"{provider} {settings.oauth_key}"
        self._patterns = [pattern.lower() for pattern in settings.oauth_users]
        for name in ("oauth_provider", "oauth_key", "oauth_secret", "oauth_redirect_uri"):
            setattr(config, name, getattr(settings, name) or None)
        config.oauth_extra_params = _options(settings)  # type: ignore[misc]
        # Panel signs its token cookies with this, before our handler drops them.
        config.cookie_secret = secrets.token_urlsafe()  # type: ignore[misc]
        tell_oauth_the_prefix(settings.root)

    def credential(self, name: str) -> str | None:
        listed = any(fnmatchcase(name.lower(), pattern) for pattern in self._patterns)
        return self._client if listed else None


def _options(settings: Settings) -> dict[str, str | list[str]]:
    given = dict(item.split("=", 1) for item in settings.oauth_option)
    for key in _NEEDED.get(settings.oauth_provider, ()):
        value = given.get(key) or os.environ.get(f"PANEL_OAUTH_{key}", "")
        start = ("https://", "http://") if key in _URLS else ""
        if not (value and value.startswith(start)):
            raise sc.InputError(
                "oauth_option",
                f"The {settings.oauth_provider} provider needs --oauth-option "
                f"{key}={'https://' if start else ''}...",
            )
    return {key: value.split() if key == "scope" else value for key, value in given.items()}
