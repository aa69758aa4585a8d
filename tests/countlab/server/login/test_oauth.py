"""OAuth against oidc-provider, a real OpenID provider that npm installs, on loopback."""

import base64
import os
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from tornado.web import create_signed_value

from countlab.server.login.oauth import OAuthUsers
from countlab.server.settings import Settings
from stats_core.errors import InputError

CLIENT_SECRET = "client-secret-1234"


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    """Gives the provider's address, and the port at which it expects countlab."""
    if not (shutil.which("npm") or os.environ.get("CI")):
        pytest.skip("needs npm")
    folder = tmp_path_factory.mktemp("provider")
    install = ["npm", "install", "--silent", "--prefer-offline", "--no-audit", "--ignore-scripts"]
    subprocess.run([*install, "--prefix", folder, "oidc-provider@8.8.1"], check=True)
    script = shutil.copy(Path(__file__).with_name("provider.mjs"), folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["node", script, f"http://127.0.0.1:{port}/lab"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as node:
        try:
            yield next(line for line in node.stdout if "Listening" in line).split()[-1], port
        finally:
            node.terminate()


def consent(visitor, page, user):
    """Fill in the provider's forms, from `page` on, and return where they lead."""
    while "/interaction/" in page.url:
        prompt = re.search(r'name="prompt" value="(\w+)"', page.text)[1]
        page = visitor.post(page.url, {"prompt": prompt, "login": user, "password": "any"})
    return page


def unwrapped(text, layers=3):
    """The text, and whatever base64 hides in it, as in Tornado's signed cookies and in JWTs."""
    yield text
    for word in re.findall(r"[\w+/-]{8,}", text, flags=re.ASCII) if layers else ():
        with suppress(ValueError):
            decoded = base64.urlsafe_b64decode(word + "==").decode(errors="replace")
            yield from unwrapped(decoded, layers - 1)


def test_a_token_in_a_signed_cookie_would_be_noticed():
    cookie = create_signed_value("secret", "access_token", "a-token-of-the-provider").decode()
    assert "a-token-of-the-provider" in unwrapped(cookie)


@pytest.mark.parametrize("kind", ["generic", "auth_code"])
def test_a_listed_user_gets_in_and_out_and_no_token_or_secret_is_kept(
    start, provider, visitor, kind
):
    site, port = provider
    with start(
        f"--port={port}",
        "--prefix=lab",
        f"--oauth-provider={kind}",
        f"--oauth-key={kind}",
        "--oauth-users=*@lab.example",
        f"--oauth-option=AUTHORIZE_URL={site}/auth,TOKEN_URL={site}/token,USER_URL={site}/me",
        "--oauth-option=scope=openid email",
        COUNTLAB_OAUTH_SECRET=CLIENT_SECRET,
    ) as server:
        answers = []
        visitor.hooks["response"].append(lambda answer, **_: answers.append(answer))
        link, other_link = server.url + "other?s=3", server.url + "?s=4"
        assert visitor.socket_status(link, "any") == 403

        page = visitor.get(link)
        asked = parse_qs(urlsplit(page.history[-1].url).query)
        assert asked["scope"] == ["openid email"]
        assert CLIENT_SECRET not in page.history[-1].url
        stale = visitor.get(server.url, params={"code": "stale-code", "state": asked["state"]})
        assert "The login failed" in stale.text
        assert "The login failed" in visitor.get(server.url + "?code=x&state=forged").text

        refused = consent(visitor, visitor.get(link), "eve@other.example")
        assert refused.status_code == 403
        assert "--oauth-users" in refused.text
        assert visitor.socket_status(link, "any") == 403

        visitor.cookies.clear()
        assert "not verified" in consent(visitor, visitor.get(link), "unverified@lab.example").text
        assert visitor.socket_status(link, "any") == 403

        visitor.cookies.clear()
        first_tab, second_tab = visitor.get(link), visitor.get(other_link)
        done = consent(visitor, first_tab, "Ada@lab.example")
        assert done.url == link
        assert consent(visitor, second_tab, "Ada@lab.example").url == other_link
        assert visitor.socket_status(link) == 101
        ours = [cookie.name for cookie in visitor.cookies if not cookie.name.startswith("_")]
        assert ours == ["countlab_login"]  # the provider's own begin with "_"

        token, kept = visitor.token(link), visitor.cookies.copy()
        visitor.post(server.url + "logout")
        visitor.cookies = kept
        assert visitor.socket_status(link, token) == 403
    tokens = visitor.get(f"{site}/issued").json()
    assert len(tokens) >= 8  # an access token and an ID token for each of four logins
    cookies = [
        value
        for answer in answers
        if answer.url.startswith(server.url.rstrip("/"))
        for value in answer.raw.headers.getlist("Set-Cookie")
    ]
    names = {re.sub(r"_[0-9a-f]{16}$", "", cookie.partition("=")[0]) for cookie in cookies}
    assert {"countlab_login", "countlab_oauth"} <= names
    readable = " ".join(text for cookie in cookies for text in unwrapped(cookie))
    log = server.log.read_text()
    for part in {part for token in tokens for part in token.split(".")}:
        assert part not in readable + log
    assert "lab.example" not in readable  # nor what a token says
    assert "invalid_grant" in log
    assert CLIENT_SECRET not in log
    assert "stale-code" not in log


@pytest.mark.parametrize(
    ("provider", "options", "missing"),
    [
        ("generic", (), "AUTHORIZE_URL"),
        ("generic", ("AUTHORIZE_URL=https://a.test/in", "TOKEN_URL=a.test/token"), "TOKEN_URL"),
        ("auth_code", ("AUTHORIZE_URL=",), "AUTHORIZE_URL"),
        ("auth0", (), "subdomain"),
        ("okta", (), "url"),
    ],
)
def test_a_provider_without_its_addresses_does_not_start(provider, options, missing):
    client = {"oauth_key": "k", "oauth_secret": "s", "oauth_users": ("*",)}
    with pytest.raises(InputError, match=f"needs --oauth-option {missing}="):
        OAuthUsers(Settings(oauth_provider=provider, oauth_option=options, **client))
