"""Scripts and pages, compressed once. Doing it for each visitor makes an arrival far costlier."""

import gzip
import zlib
from functools import lru_cache
from pathlib import Path
from typing import Any

from bokeh.settings import settings
from panel.io.resources import DIST_DIR
from tornado.httputil import HTTPServerRequest
from tornado.routing import PathMatches, Rule
from tornado.web import StaticFileHandler


def accepts_gzip(request: HTTPServerRequest) -> bool:
    return "gzip" in request.headers.get("Accept-Encoding", "")


class Stencil:
    """A text with one `gap` near its end. What comes before the gap is compressed once."""

    def __init__(self, text: str, gap: str) -> None:
        self._head, self._tail = text.split(gap)
        self._compressor = zlib.compressobj(wbits=16 + zlib.MAX_WBITS)  # with gzip's header
        self._compressed_head = self._compressor.compress(self._head.encode())
        self._compressed_head += self._compressor.flush(zlib.Z_SYNC_FLUSH)

    def plain(self, filling: str) -> str:
        return self._head + filling + self._tail

    def gzipped(self, filling: str) -> bytes:
        rest = self._compressor.copy()
        return self._compressed_head + rest.compress((filling + self._tail).encode()) + rest.flush()


@lru_cache(maxsize=128)
def _compressed(path: str) -> bytes:
    return gzip.compress(Path(path).read_bytes(), compresslevel=6, mtime=0)


class _CompressedFile(StaticFileHandler):
    @classmethod
    def get_content(cls, abspath: str, start: int | None = None, end: int | None = None) -> Any:
        return _compressed(abspath)[start:end]

    def get_content_size(self) -> int:
        assert self.absolute_path is not None
        return len(_compressed(self.absolute_path))

    def set_extra_headers(self, path: str) -> None:
        self.set_header("Content-Encoding", "gzip")


class _AcceptsGzip(PathMatches):
    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        return super().match(request) if accepts_gzip(request) else None


def script_rules(root: str) -> list[Rule]:
    """Return the routes of Bokeh's and Panel's scripts. Bokeh serves whatever these pass over."""
    folders = {"js": settings.bokehjs_path() / "js", "extensions/panel": DIST_DIR}
    return [
        Rule(_AcceptsGzip(rf"{root}/static/{route}/(.*\.js)"), _CompressedFile, {"path": str(path)})
        for route, path in folders.items()
    ]
