"""The doors of a room are guarded as a page's are."""

import asyncio
import json
import re

import pytest
import requests
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from countlab.rooms.room import Room
from countlab.store import open_store


def first_answer(url, message='{"start": true}', **headers):
    async def ask():
        request = HTTPRequest(f"ws{url.removeprefix('http')}/room/ws", headers=headers)
        socket = await websocket_connect(request)
        await socket.write_message(message)
        answer = await socket.read_message()
        if "started" in answer:
            socket.close()
        assert await asyncio.wait_for(socket.read_message(), 60) is None  # a refusal hangs up
        socket.close()
        return answer

    return asyncio.run(ask())


@pytest.fixture(scope="module")
def site(serving, tmp_path_factory):
    """A server at which each person has a password, and a room on it."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "users").write_text(json.dumps(dict.fromkeys(["ada", "bo"], "sesame")))

    async def start():
        store = open_store(str(folder / "store"))
        room, _ = await Room.start(store, "here")
        await store.close()
        return room

    with serving(f"--users-file={folder}/users", f"--store={folder}/store") as url:
        yield url, asyncio.run(start())


class Browser(requests.Session):
    def __init__(self, url, name):
        super().__init__()
        self.url, self.trust_env = url, False
        xsrf = re.search(r'name="_xsrf" value="(\w+)"', self.get(f"{url}/login").text)[1]
        form = {"username": name, "password": "sesame", "_xsrf": xsrf}
        self.post(f"{url}/login", form, allow_redirects=False)

    def join(self, code, **query):
        return self.get(f"{self.url}/join/{code}", params=query, allow_redirects=False)


def test_rooms_need_a_login_and_this_servers_own_page(site):
    url, _ = site
    with pytest.raises(HTTPClientError, match="403"):
        first_answer(url)
    with Browser(url, "nobody") as stranger, Browser(url, "ada") as ada:
        assert stranger.join("BBBBBB").headers["Location"].startswith("/login?")
        unknown = ada.join("<b>ZZ")
        assert unknown.status_code == 404
        assert "A code has 6 letters" in unknown.text
        assert 'value="&lt;b&gt;ZZ"' in unknown.text
        cookie = "; ".join(f"{each.name}={each.value}" for each in ada.cookies)
    assert "started" in first_answer(url, Cookie=cookie, Origin=url)
    assert "To join" in first_answer(url, '{"code": "BBBBBB", "student": true}', Cookie=cookie)
    with pytest.raises(HTTPClientError, match="403"):
        first_answer(url, Cookie=cookie, Origin="http://elsewhere.test")


def test_a_guesser_of_codes_must_wait_but_not_a_neighbour_or_the_qr_code(site):
    url, room = site
    with Browser(url, "ada") as guesser, Browser(url, "bo") as neighbour:
        assert [guesser.join(letter * 6).status_code for letter in "BCDFG"] == [404] * 5
        assert guesser.join(room.code).status_code == 429
        assert guesser.join(room.code, key="wrông").status_code == 429
        assert neighbour.join(room.code.lower()).headers["Location"] == f"/?room={room.code}"
        assert guesser.join(room.code, key=room.door_key).status_code == 302
        assert guesser.join(room.code).status_code == 302  # with the ticket from that
        assert f"Return to room {room.code}" in neighbour.join("BBBBBB").text
        assert neighbour.get(f"{url}/{room.code.lower()}").url == f"{url}/?room={room.code}"


def test_a_person_with_a_login_is_one_student_on_any_number_of_browsers(site):
    url, room = site
    students = []
    for name in "ada", "ada", "bo":
        with Browser(url, name) as browser:
            assert "HttpOnly" in browser.join(room.code).headers["Set-Cookie"]
            students.append(room.holder(browser.cookies[f"countlab_room_{room.code}"]))
    assert students[0] == students[1] != students[2]
