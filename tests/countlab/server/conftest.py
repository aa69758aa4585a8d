import asyncio
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest
import requests
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

SMALL_SITE = [Path(__file__).with_name("small_site.py")]


class Visitor(requests.Session):
    """Speaks to a server as a browser does, without the cost of one."""

    def __init__(self):
        super().__init__()
        self.trust_env = False

    def log_in(self, url, name, password, **options):
        """Fetch the form at `url`, and send it back filled in."""
        xsrf = re.search(r'name="_xsrf" value="(\w+)"', self.get(url).text)[1]
        return self.post(url, {"username": name, "password": password, "_xsrf": xsrf}, **options)

    def token(self, url):
        return re.search(r'"token":\s*"([^"]+)"', self.get(url).text)[1]

    async def connect(self, url, token=None, **headers):
        """Open the page's websocket. Return it, and the facts that small_site.py's page states."""
        token = token or self.token(url)
        cookies = "; ".join(f"{cookie.name}={cookie.value}" for cookie in self.cookies)
        headers = {"Origin": re.match(r"http://[^/]+", url)[0], "Cookie": cookies, **headers}
        path, _, query = url.removeprefix("http").partition("?")
        address = f"ws{path.rstrip('/')}/ws?{query}"
        socket = await websocket_connect(
            HTTPRequest(address, headers=headers), subprotocols=["bokeh", token]
        )
        for part in ('{"msgid": "1", "msgtype": "PULL-DOC-REQ"}', "{}", "{}"):
            assert await socket.read_message()  # the three parts of the server's greeting
            await socket.write_message(part)
        *_, reply = [await socket.read_message() for _ in range(3)]
        return socket, json.loads(json.loads(reply)["doc"]["roots"][0]["attributes"]["tags"][0])

    @asynccontextmanager
    async def tab(self, url, token=None, **headers):
        socket, facts = await self.connect(url, token, **headers)
        try:
            yield facts
        finally:
            socket.close()
            while await socket.read_message() is not None:
                pass

    def facts(self, url, token=None, **headers):
        async def visit():
            async with self.tab(url, token, **headers) as facts:
                return facts

        with ThreadPoolExecutor(1) as thread:  # Playwright may hold this thread's event loop
            return thread.submit(asyncio.run, visit()).result()

    def socket_status(self, url, token=None, **headers):
        try:
            self.facts(url, token, **headers)
        except HTTPClientError as error:
            return error.code
        return 101


@pytest.fixture
def visitor():
    with Visitor() as visitor:
        yield visitor


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """A context manager that runs a server, and gives its process with `.url` and `.log`."""

    @contextmanager
    def start(*flags, program=SMALL_SITE, **variables):
        log = tmp_path_factory.mktemp("server") / "log"
        command = [sys.executable, *program, "--no-browser", "--port=0", *flags]
        with log.open("w") as file:
            server = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=file, text=True, env=os.environ | variables
            )
        with server:
            try:
                announced = re.search(r"http://\S+", server.stdout.readline())
                assert announced, log.read_text()
                server.url, server.log = announced[0], log
                yield server
            finally:
                server.terminate()

    return start


@pytest.fixture(scope="session")
def eventually():
    def eventually(condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.05)

    return eventually


@pytest.fixture
def page(browser):
    """A Chromium tab, with `.elsewhere`: the requests that it tried to make to other hosts."""
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.elsewhere = []
        page.route(
            re.compile(r"^https?://(?!127\.0\.0\.1:)"),
            lambda route: (page.elsewhere.append(route.request.url), route.abort()),
        )
        yield page
