"""A visitor who makes a browser's requests but draws nothing, so that sixty are cheap."""

import asyncio
import gzip
import html
import json
import re
import time
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

PATIENCE_SECONDS = 120


async def _fetch(url):
    response = await AsyncHTTPClient(max_clients=400).fetch(
        url,
        headers={"Accept-Encoding": "gzip"},
        decompress_response=False,
        request_timeout=PATIENCE_SECONDS,
    )
    return response.body


class LightTab:
    """Speaks Bokeh's protocol, and within it that of countlab/ui/live/assets/live.js."""

    @classmethod
    async def open(cls, url, *, content=True):
        """Load the page and its scripts with an empty cache, and wait for its first content."""
        tab = cls()
        page = gzip.decompress(await _fetch(url)).decode()
        scripts = re.findall(r'<script[^>]* src="([^"]+)"', page)
        await asyncio.gather(*(_fetch(urljoin(url, html.unescape(src))) for src in scripts))
        parts = urlsplit(url)
        tab._socket = await websocket_connect(
            f"ws://{parts.netloc}{parts.path.rstrip('/')}/ws",
            subprotocols=["bokeh", re.search(r'"token":\s*"([^"]+)"', page)[1]],
        )
        tab._socket.protocol.set_nodelay(True)
        await tab._read()
        await tab._write("PULL-DOC-REQ", {})
        tab._model = json.loads(await tab._read())["doc"]["roots"][0]["id"]
        await tab._event("document_ready", [])
        tab._answers, tab.idle = asyncio.Queue(), asyncio.Event()
        tab._listener = asyncio.create_task(tab._listen())
        tab.errors = []
        if content:
            await tab.ask({"query": parts.query})
        return tab

    async def ask(self, request):
        """Send a request, and return its answer. `idle` is set once its jobs are done too."""
        await self._event(
            "data_event", [["model", {"id": self._model}], ["data", json.dumps(request)]]
        )
        return await asyncio.wait_for(self._answers.get(), PATIENCE_SECONDS)

    def close(self):
        self._listener.cancel()
        self._socket.close()

    async def _listen(self):
        while True:
            for event in json.loads(await self._read()).get("events", []):
                reply = json.loads(dict(event["msg_data"]["values"]["entries"])["data"])
                self.errors += [*reply["errors"], *reply["refused"].values(), *reply["notes"]]
                (self.idle.set if reply["progress"] is None else self.idle.clear)()
                if reply.get("answered"):
                    self._answers.put_nowait(reply)

    async def _event(self, name, entries):
        data = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        event = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": data}
        await self._write("PATCH-DOC", {"events": [event]})

    async def _write(self, kind, content):
        for part in ({"msgid": "0", "msgtype": kind}, {}, content):
            await self._socket.write_message(json.dumps(part))

    async def _read(self):
        _header, _metadata, content = [await self._socket.read_message() for _ in range(3)]
        return content


async def room_socket(url, message, **headers):
    """Open a room's socket, as countlab/rooms/assets/room.js does, and return its first answer."""
    address = urljoin(url, "room/ws").replace("http", "ws", 1)
    socket = await websocket_connect(HTTPRequest(address, headers=headers))
    socket.protocol.set_nodelay(True)
    await socket.write_message(json.dumps(message))
    return socket, json.loads(await socket.read_message())


class Follower:
    """A student on the first page, who notes when each frame of the room arrives."""

    @classmethod
    async def open(cls, url, code):
        follower = cls()
        follower.frames = []
        door = await AsyncHTTPClient().fetch(
            urljoin(url, f"join/{code}"), follow_redirects=False, raise_error=False
        )
        ticket = door.headers["Set-Cookie"].partition(";")[0]
        follower._tab = await LightTab.open(url, content=False)
        follower._socket, _ = await room_socket(url, {"code": code, "student": True}, Cookie=ticket)
        await follower._socket.write_message(json.dumps({"follow": "/"}))
        follower._listener = asyncio.create_task(follower._listen())
        return follower

    def close(self):
        self._listener.cancel()
        self._socket.close()
        self._tab.close()

    async def _listen(self):
        while message := await self._socket.read_message():
            if isinstance(message, bytes):
                self.frames.append((time.monotonic(), _shown(message), len(message)))
                await self._socket.write_message('{"drawn": true}')


@lru_cache(maxsize=64)
def _shown(frame):
    """Return a frame's query, and whether its limits are there. Equal frames are read once."""
    reply = json.loads(gzip.decompress(frame))
    return reply["query"], reply["progress"] is None
