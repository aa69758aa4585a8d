import asyncio
import io
import json
import logging
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from countlab.cli import main
from countlab.server.login.accounts import SharedPassword, UsersFile
from countlab.server.login.sessions import Logins
from countlab.server.logs import Redacting
from countlab.server.settings import Settings
from countlab.store import open_store
from stats_core.errors import InputError

PASSWORD = "correct hor$e"
# Made by the C library's crypt, with the prefix that htpasswd -B writes.
BCRYPT = "sesame", "$2y$05$abcdefghijklmnopqrstuuKcS.CYWVYVaLiiCKrrc0A5s3mGesJ9O"


@pytest.fixture(scope="module")
def server(start, tmp_path_factory):
    users = tmp_path_factory.mktemp("users") / "users.json"
    users.write_text(json.dumps({"ada": PASSWORD}), encoding="utf-8-sig")
    with start("--prefix=lab", "--procs=2", f"--users-file={users}") as server:
        server.set_users = lambda **more: users.write_text(json.dumps({"ada": PASSWORD, **more}))
        yield server


def log_in(visitor, server, name="ada", password=PASSWORD):
    return visitor.log_in(server.url + "login", name, password)


def fill_in(page, password=PASSWORD):
    page.get_by_label("Name").fill("ada")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def is_in(visitor, server):
    return visitor.get(server.url).url == server.url


@pytest.mark.parametrize("path", ["", "other"])
def test_no_page_or_websocket_is_reachable_without_logging_in(server, visitor, path):
    url = server.url + path
    assert urlsplit(visitor.get(url).url).path == "/lab/login"
    for name, password in [("ada", "wrong"), ("cy", PASSWORD), ("", PASSWORD), ("ada", "")]:
        assert "do not match" in log_in(visitor, server, name, password).text
    assert urlsplit(visitor.get(url).url).path == "/lab/login"
    assert visitor.socket_status(url, "any") == 403
    assert "A wrong password for 'ada' came from 127.0.0.1" in server.log.read_text()
    assert "'cy'" not in server.log.read_text()


def test_a_guesser_must_wait_while_a_neighbour_gets_in(server, visitor):
    visitor.get(server.url)
    statuses = [log_in(visitor, server, "ada", f"guess {n}").status_code for n in range(6)]
    assert statuses == [200] * 5 + [429]
    assert "Wait a minute" in log_in(visitor, server).text
    visitor.cookies.clear()
    visitor.get(server.url)
    assert log_in(visitor, server).url == server.url


def test_another_site_can_neither_log_a_visitor_in_nor_out(server, visitor):
    form = {"username": "ada", "password": PASSWORD}
    with type(visitor)() as other:
        theirs = re.search(r'name="_xsrf" value="(\w+)"', other.get(server.url).text)[1]
    for token in None, theirs, "é":  # the first without a cookie, and the others with one
        assert visitor.post(server.url + "login", {**form, "_xsrf": token}).status_code == 403
        assert not is_in(visitor, server)
    log_in(visitor, server)
    assert "<button autofocus>Log out" in visitor.get(server.url + "logout").text
    for origin in "http://other.example", "null":
        assert visitor.post(server.url + "logout", headers={"Origin": origin}).status_code == 403
    assert is_in(visitor, server)


def test_logging_out_ends_the_login_on_every_process_and_no_other_login(server, visitor):
    async def scenario(neighbour):
        token, kept = visitor.token(server.url), visitor.cookies.copy()
        sockets = {}
        while len(sockets) < 2:  # one on each process
            socket, facts = await visitor.connect(server.url, token)
            if sockets.setdefault(facts["pid"], socket) is not socket:
                socket.close()
                await socket.read_message()
        assert "logged out" in visitor.post(server.url + "logout").text
        for socket in sockets.values():
            assert await asyncio.wait_for(socket.read_message(), 30) is None
            assert socket.close_code == 4401
            socket.close()
        visitor.cookies = kept
        assert not is_in(visitor, server)
        assert "Stay logged in" not in visitor.get(server.url + "logout").text
        assert visitor.socket_status(server.url, token) == 403
        assert is_in(neighbour, server)

    with type(visitor)() as neighbour:
        log_in(visitor, server)
        log_in(neighbour, server)
        asyncio.run(scenario(neighbour))


@pytest.mark.parametrize("edit", [{"bo": "another"}, {}], ids=str)
def test_a_changed_password_or_a_removed_user_ends_logins(server, visitor, edit):
    async def scenario():
        socket, _ = await visitor.connect(server.url)
        server.set_users(**edit)
        assert await asyncio.wait_for(socket.read_message(), 30) is None
        socket.close()

    server.set_users(bo=BCRYPT[1])
    assert log_in(visitor, server, "bo", BCRYPT[0]).url == server.url
    asyncio.run(scenario())
    assert not is_in(visitor, server)
    server.set_users()


def test_while_the_users_file_is_broken_open_tabs_go_on_and_no_page_opens(
    server, visitor, eventually
):
    async def scenario():
        socket, _ = await visitor.connect(server.url)
        server.set_users(bo=1234)
        eventually(lambda: "bo needs a password" in server.log.read_text())
        assert visitor.get(server.url).status_code == log_in(visitor, server).status_code == 503
        await asyncio.sleep(0.1)
        assert socket.close_code is None
        socket.close()
        await socket.read_message()

    log_in(visitor, server)
    try:
        asyncio.run(scenario())
    finally:
        server.set_users()
    assert is_in(visitor, server)


@pytest.mark.parametrize("target", ["//other.example", "///other.example", "http://other.example"])
def test_a_login_link_cannot_lead_to_another_site(server, visitor, target):
    assert not visitor.get(server.url + "login", params={"next": target}).ok


def test_a_login_outlives_a_restart_unless_the_password_or_secret_has_changed(tmp_path):
    async def scenario():
        store = open_store(str(tmp_path / "store"))
        token = await Logins(SharedPassword("one"), store, "secret").begin("ada")
        restarts = [("one", "secret"), ("two", "secret"), ("one", "other")]
        found = [await Logins(SharedPassword(p), store, s).find(token) for p, s in restarts]
        await store.close()
        return token, [login and login.name for login in found]

    token, names = asyncio.run(scenario())
    assert names == ["ada", None, None]
    assert not any(token.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_while_the_store_is_down_open_tabs_go_on_and_nobody_else_gets_in(start, visitor, valkey):
    async def scenario(server):
        token = visitor.token(server.url)
        async with visitor.tab(server.url):
            valkey.stop()
            answers = [visitor.get(server.url), log_in(visitor, server)]
            answers.append(visitor.post(server.url + "logout"))
            assert visitor.socket_status(server.url, token) == 503
            valkey.start()
        assert [answer.status_code for answer in answers] == [503] * 3
        assert "still logged in" in answers[-1].text

    with start(COUNTLAB_PASSWORD=PASSWORD, COUNTLAB_STORE=valkey.url) as server:
        log_in(visitor, server, "anybody")
        asyncio.run(scenario(server))
        assert not is_in(visitor, server)  # the store came back empty
        assert "not the password" in log_in(visitor, server, password="wrong").text
        assert log_in(visitor, server).url == server.url
    assert "Traceback" not in server.log.read_text()


def test_the_command_makes_a_hash_that_the_users_file_takes(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("sys.stdin", io.StringIO("pässword\n"))
    assert main(["hash-password"]) == 0
    stored = capsys.readouterr().out.strip()
    (tmp_path / "users").write_text(json.dumps({"ada": stored, "bo": BCRYPT[1]}))
    users = UsersFile(tmp_path / "users")
    assert users.accepts("ada", "pässword")
    assert not users.accepts("ada", stored)
    assert not users.accepts("bo", "long" * 50)


@pytest.mark.parametrize(
    "content",
    [
        None,
        "ada: hunter2",
        "{}",
        '["hunter2"]',
        '{"ada": ""}',
        '{"ada": "$apr1$hunter2$x"}',
        '{"ada": "$argon2id$v=19$m=65536,t=3,p=4$hunter2hunter2hunter2hu"}',
    ],
)
def test_a_bad_users_file_is_refused_without_being_quoted(tmp_path, content):
    users = tmp_path / "users.json"
    if content is not None:
        users.write_text(content)
    with pytest.raises(InputError, match=r"users\.json|ada looks like a hash") as caught:
        UsersFile(str(users))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("stored", ["hunter2 ", " ", f" {BCRYPT[1]}"])
def test_a_password_that_nobody_could_type_is_refused(tmp_path, stored):
    (tmp_path / "users").write_text(json.dumps({"ada": stored}))
    with pytest.raises(InputError, match="of ada must not begin or end with a space"):
        UsersFile(tmp_path / "users")
    with pytest.raises(InputError, match="must not begin or end with a space"):
        SharedPassword(stored)


def test_a_secret_is_hidden_in_a_traceback_too():
    error = ValueError(f"{PASSWORD} sesame")
    record = logging.makeLogRecord({"msg": "GET /?code=abc", "exc_info": (ValueError, error, None)})
    text = Redacting(Settings(password=PASSWORD, store="redis://:sesame@store")).format(record)
    assert text.endswith("GET /?[hidden]\nValueError: [hidden] [hidden]")


def test_each_tab_keeps_its_link_and_logging_out_of_one_ends_the_others(server, page):
    other = page.context.new_page()
    page.goto(server.url + "live?present=1")
    other.goto(server.url.removesuffix("/"))
    fill_in(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    fill_in(page)
    fill_in(other)
    expect(other.locator("pre")).to_contain_text("pid", timeout=30_000)
    assert (page.url, other.url) == (server.url + "live?present=1", server.url)

    page.wait_for_selector("html:not(.loading)", state="attached")
    other.goto(server.url + "live")
    other.get_by_role("link", name="Log out").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Log in", timeout=30_000)
    assert page.evaluate("sessionStorage.length") == 0
    assert page.elsewhere == []
    assert PASSWORD not in server.log.read_text()
    assert "Traceback" not in server.log.read_text()
