"""What a tab sends, put together and checked before its visit sees it.

A long request, such as an upload, comes in parts: `{"part": text, "left": characters to come}`.
All the tabs of a process share one allowance of memory for their files.
"""

import json
import logging
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from countlab.ui.state import MAX_PRIVATE_TEXT, SMALL_BYTES
from stats_core.io import MAX_BYTES

MAX_REQUEST = 4 * MAX_BYTES // 3 + MAX_PRIVATE_TEXT  # the largest file, in base64, and some text

_log = logging.getLogger(__name__)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_text, value))


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(v, str | int | float) for v in value.values())


_SHAPES: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(["query", "share", "job"], _is_text),
    **dict.fromkeys(["press", "download"], _is_pair),
    **dict.fromkeys(["set", "folds"], _is_table),
    "unsent": lambda value: _is_table(value) and all(isinstance(v, int) for v in value.values()),
    "part": lambda value: _is_text(value) and value.isascii() and bool(value),
    "left": lambda value: isinstance(value, int) and 0 <= value <= MAX_REQUEST,
}


def _decoded(text: Any) -> dict[str, Any]:
    request = json.loads(text)
    if not isinstance(request, dict):
        raise ValueError("it is not an object")
    for key, fits in _SHAPES.items():
        if key in request and not fits(request[key]):
            raise ValueError(f"its {key} has the wrong form")
    return request


class Allowance:
    """The bytes that tabs hold. Small requests always pass, so a full server still works."""

    def __init__(self) -> None:
        self.megabytes = 200
        self.held: WeakKeyDictionary[Inbox, int] = WeakKeyDictionary()

    def admits(self, size: int) -> bool:
        return size <= SMALL_BYTES or sum(self.held.values()) + size <= self.megabytes * 10**6


allowance = Allowance()


class Inbox:
    def __init__(self, visit: Any, send: Callable[[dict[str, Any]], None]) -> None:
        self._visit = visit
        self._send = send
        self._parts = bytearray()
        self._closed = False

    def receive(self, text: Any) -> None:
        """Pass a request on, or else answer it here."""
        if self._closed:  # while the request waited for its turn
            return
        try:
            request = self._assembled(text)
        except (ValueError, TypeError, RecursionError) as error:
            self._parts.clear()
            _log.warning("A tab sent a malformed message: %.200s", error)
            self._send(
                {"answered": True, "failure": "The server could not read this page's request."}
            )
        else:
            if request is None:
                self._send({"next": True})
            else:
                self._visit.receive(request)
        allowance.held[self] = len(self._parts) + self._visit.held_bytes()

    def close(self) -> None:
        self._closed = True
        self._visit.close()
        self._parts.clear()
        allowance.held.pop(self, None)

    def _assembled(self, text: Any) -> dict[str, Any] | None:
        """Return the request that `text` is or completes, or None if more is to come."""
        request = _decoded(text)
        left = request.get("left", 0)
        if not allowance.admits(len(text) + left + (SMALL_BYTES if self._parts else 0)):
            self._parts.clear()
            return {"no_room": True}
        if "part" not in request:
            self._parts.clear()
            return request
        self._parts += request["part"].encode()
        if len(self._parts) > MAX_REQUEST:
            raise ValueError("it is too long")
        if left:
            return None
        whole, self._parts = self._parts.decode(), bytearray()
        return _decoded(whole)
