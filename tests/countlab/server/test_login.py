import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from bokeh.util.token import generate_jwt_token
from playwright.sync_api import expect

from countlab.server.login import Login
from countlab.server.logs import Redacting
from countlab.server.settings import Settings
from stats_core.errors import InputError

PASSWORD = "correct horse"
CLIENT_SECRET = "client-secret-1234"


@pytest.fixture(scope="module")
def server(start):
    with start("--prefix=lab", COUNTLAB_PASSWORD=PASSWORD) as server:
        yield server


@pytest.mark.parametrize("path", ["", "other"])
def test_no_page_or_websocket_is_reachable_without_logging_in(server, visitor, path):
    url = server.url + path
    assert urlsplit(visitor.get(url).url).path == "/lab/login"
    visitor.post(server.url + "login", {"username": "ada", "password": "wrong"})
    assert urlsplit(visitor.get(url).url).path == "/lab/login"
    assert visitor.socket_status(url, generate_jwt_token("mine")) == 403


def test_logging_out_closes_the_door_again(server, visitor):
    visitor.post(server.url + "login", {"username": "ada", "password": PASSWORD})
    token = visitor.token(server.url)
    assert visitor.socket_status(server.url, token) == 101
    assert "logged out" in visitor.get(server.url + "logout").text
    assert visitor.socket_status(server.url, token) == 403


@pytest.mark.parametrize("target", ["//other.example", "///other.example", "http://other.example"])
def test_a_login_link_cannot_lead_to_another_site(server, visitor, target):
    assert not visitor.get(server.url + "login", params={"next": target}).ok


def test_the_login_works_offline_and_leads_back_to_the_link(server, page):
    page.goto(server.url + "other?s=3")
    for password in ("wrong", PASSWORD):
        page.get_by_label("Name").fill("ada")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        if password == "wrong":
            expect(page.get_by_role("alert")).to_contain_text("do not match")
    expect(page.locator("pre")).to_contain_text("pid", timeout=30_000)
    assert page.url == server.url + "other?s=3"
    assert page.elsewhere == []
    assert PASSWORD not in server.log.read_text()


def test_a_file_gives_each_user_their_own_password(start, visitor, tmp_path):
    users = tmp_path / "users.json"
    users.write_text(json.dumps({"ada": "one", "bo": "two"}), encoding="utf-8-sig")
    with start(f"--users-file={users}") as server:
        for name, password, welcome in [("ada", "two", 0), ("cy", "one", 0), ("ada", "one", 1)]:
            answer = visitor.post(server.url + "login", {"username": name, "password": password})
            assert (answer.url == server.url) == welcome


@pytest.mark.parametrize("content", [None, "ada: hunter2", "{}", '["hunter2"]', '{"ada": ""}'])
def test_a_bad_users_file_stops_the_start_without_being_quoted(tmp_path, content):
    users = tmp_path / "users.json"
    if content is not None:
        users.write_text(content)
    with pytest.raises(InputError, match=r"users\.json") as caught:
        Login(Settings(users_file=str(users)))
    assert "hunter2" not in str(caught.value)


class Provider(BaseHTTPRequestHandler):
    """An OAuth provider at which `server.user` is logged in, and which knows no other code."""

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        if self.path.startswith("/authorize"):
            back = urlencode({"code": self.server.code, "state": query["state"]})
            self.answer(302, {}, Location=f"{query['redirect_uri']}?{back}")
        else:
            self.answer(200, {"email": self.server.user})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if (form["code"], form["client_secret"]) == ("good-code", CLIENT_SECRET):
            self.answer(200, {"access_token": "token"})
        else:
            self.answer(400, {"error": "bad_code", "echo": form["client_secret"]})

    def answer(self, status, body, **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with HTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever).start()
        yield provider
        provider.shutdown()


def test_oauth_admits_only_listed_users_and_logs_no_secret(start, provider, visitor):
    site = f"http://127.0.0.1:{provider.server_port}"
    with start(
        "--prefix=lab",
        "--oauth-provider=generic",
        "--oauth-key=countlab",
        "--oauth-users=*@lab.example",
        f"--oauth-option=AUTHORIZE_URL={site}/authorize,TOKEN_URL={site}/token,USER_URL={site}/me",
        COUNTLAB_OAUTH_SECRET=CLIENT_SECRET,
    ) as server:
        url = server.url + "other?s=3"
        assert visitor.socket_status(url, generate_jwt_token("mine")) == 403

        provider.user, provider.code = "ada@lab.example", "stale-code"
        assert "The login failed" in visitor.get(url).text

        provider.user, provider.code = "eve@other.example", "good-code"
        assert visitor.get(url).status_code == 403
        assert visitor.socket_status(url, generate_jwt_token("mine")) == 403

        visitor.get(server.url + "logout")
        provider.user = "Ada@lab.example"
        assert visitor.get(url).url == url
        assert visitor.socket_status(url) == 101
    log = server.log.read_text()
    assert "bad_code" in log
    assert CLIENT_SECRET not in log
    assert "stale-code" not in log


def test_a_secret_is_hidden_in_a_traceback_too():
    error = ValueError(PASSWORD)
    record = logging.makeLogRecord({"msg": "GET /?code=abc", "exc_info": (ValueError, error, None)})
    text = Redacting(Settings(password=PASSWORD)).format(record)
    assert text.endswith("GET /?[hidden]\nValueError: [hidden]")
