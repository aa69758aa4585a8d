"""What the server answers to a page request, a websocket and a health check."""

import logging
from http import HTTPStatus
from typing import Any, cast

from bokeh.server.contexts import ApplicationContext
from bokeh.server.views.auth_request_handler import AuthRequestHandler
from bokeh.util.token import generate_jwt_token, generate_session_id
from tornado.web import RequestHandler, authenticated

from countlab.server.compat import PageCache, SessionSocket
from countlab.server.site import Site
from countlab.server.templating import finish_with

log = logging.getLogger(__name__)

TOKEN_SECONDS = 24 * 3600  # a browser may load a background tab long before it lets it connect

_FULL = "This server has as many open tabs as it admits (--max-tabs). Try again in a minute."
_FAULT = "The server failed while building it. Its log says why: please report that."


class _Handler(RequestHandler):
    @property
    def site(self) -> Site:
        return cast(Site, self.settings["site"])

    def notice(self, status: int, heading: str, message: str, *link: str) -> None:
        """Answer with an explanation, and perhaps a link's text and address."""
        self.set_status(status)
        finish_with(self, "notice.html", heading=heading, message=message, link=link)


class NotFound(_Handler):
    def prepare(self) -> None:
        home = "Go to the first page", f"{self.site.root}/"
        self.notice(404, "No such page", "Check the address for a typing mistake.", *home)


class UnknownHost(_Handler):
    def prepare(self) -> None:
        self.notice(403, "Unknown address", str(self.site.origins.refuse_host(self.request.host)))


class Health(RequestHandler):
    def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.write({"status": "ok"})

    head = get


class PageHtml(AuthRequestHandler, _Handler):
    """A page's session is built later, by whichever process gets its websocket."""

    def initialize(self, context: ApplicationContext, cache: PageCache) -> None:
        self._context, self._cache = context, cache

    @authenticated
    async def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        path = f"{self.site.root}{self._context.url}"
        if self.request.path != path:  # relative links rely on the canonical trailing slash
            self.redirect(f"{path}?{self.request.query}".removesuffix("?"))
        elif not self.site.login.admits(self.current_user):
            message = f"{self.current_user} is not among this server's users (--oauth-users)."
            self.notice(403, "No access", message, "Log out", f"{self.site.root}/logout")
        elif self.site.is_full():
            self.notice(503, "The server is full", _FULL)
        else:
            # It holds nothing of the query, which the page sends once it is connected.
            token = generate_jwt_token(generate_session_id(), expiration=TOKEN_SECONDS)
            self.write(await self._cache.html(self._context, token))

    head = get

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        if status_code == HTTPStatus.INTERNAL_SERVER_ERROR:
            self.notice(status_code, "This page could not start", _FAULT)
        else:
            super().write_error(status_code, **kwargs)


class Socket(SessionSocket, _Handler):
    """A tab's websocket. A page reloads when it is lost, so its session can end with it."""

    async def prepare(self) -> None:
        await super().prepare()  # type: ignore[no-untyped-call]
        if self.get_status() != HTTPStatus.OK:
            return
        if not self.site.login.admits(self.current_user):
            self.send_error(403)
        elif self.site.is_full():
            self.send_error(503)

    def check_origin(self, origin: str) -> bool:
        if refusal := self.site.origins.refuse_origin(origin, self.request.host):
            log.warning("%s", refusal)
        return refusal is None

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)  # an update is several small frames, which must not wait for ACKs
        self.site.tabs.add(self)
        super().open(*args, **kwargs)  # type: ignore[no-untyped-call]

    def on_close(self) -> None:
        self.site.tabs.discard(self)
        super().on_close()


class Probe(AuthRequestHandler, _Handler):
    """Tells a page why its websocket was refused. Only a POST carries the page's origin."""

    def post(self) -> None:
        self.write({"message": self._why_refused()})

    def _why_refused(self) -> str:
        origin = self.request.headers.get("Origin", "")
        if refusal := self.site.origins.refuse_origin(origin, self.request.host):
            return refusal
        if not self.current_user:
            return "You are no longer logged in. Reload the page to log in again."
        if self.site.is_full():
            return _FULL
        return (
            "The page loaded, but its websocket did not get through. A proxy in front of "
            "countlab must use HTTP/1.1 and pass on the Upgrade and Connection headers."
        )
