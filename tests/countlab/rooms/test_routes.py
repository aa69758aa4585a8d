"""The doors of a room are guarded as a page's are."""

import asyncio

import pytest
import requests
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect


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


def test_rooms_need_a_login_and_this_servers_own_page(serving):
    with serving("--password", "a long password") as url, requests.Session() as visitor:
        visitor.trust_env = False
        login = visitor.get(f"{url}/join/<b>ZZ")
        assert "Log in" in login.text
        with pytest.raises(HTTPClientError, match="403"):
            first_answer(url)

        unknown = visitor.post(login.url, {"username": "ada", "password": "a long password"})
        assert unknown.status_code == 404
        assert "No room has this code" in unknown.text
        assert 'value="&lt;b&gt;ZZ"' in unknown.text
        cookie = "; ".join(f"{each.name}={each.value}" for each in visitor.cookies)
        assert "started" in first_answer(url, Cookie=cookie, Origin=url)
        guess = '{"code": "BBBBBB", "student": "a"}'
        assert "No room has this code" in first_answer(url, guess, Cookie=cookie)
        with pytest.raises(HTTPClientError, match="403"):
            first_answer(url, Cookie=cookie, Origin="http://elsewhere.test")
