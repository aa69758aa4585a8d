"""What the server answers to a page request, a websocket and a health check."""

import logging
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from bokeh.server.contexts import ApplicationContext
from bokeh.server.views.auth_request_handler import AuthRequestHandler
from bokeh.util.token import generate_jwt_token, generate_session_id
from panel.io.server import WSHandler
from tornado.web import RequestHandler, authenticated

from countlab import jobs
from countlab.server.shells import TOKEN_PLACEHOLDER
from countlab.server.templating import TEMPLATES

if TYPE_CHECKING:
    from countlab.server.application import Dashboard

log = logging.getLogger(__name__)

TOKEN_SECONDS = 24 * 3600  # a browser may load a background tab long before it lets it connect

_FULL = "This server has as many open tabs as it admits (--max-tabs). Try again in a minute."
_FAULT = "The server failed while building it. Its log says why: please report that."


def _notice(
    handler: RequestHandler,
    status: int,
    heading: str,
    message: str,
    link: tuple[str, str] | None = None,
) -> None:
    handler.set_status(status)
    page = TEMPLATES.get_template("notice.html")
    handler.finish(page.render(heading=heading, message=message, link=link))


class Notice(RequestHandler):
    """Answers every method with one fixed explanation."""

    def initialize(self, **notice: Any) -> None:
        self._notice = notice

    def prepare(self) -> None:
        _notice(self, **self._notice)


class Health(RequestHandler):
    def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.write({"status": "ok"})

    head = get


class Page(AuthRequestHandler):
    """A page's HTML. Its session is built later, by whichever process gets the websocket."""

    application: "Dashboard"

    def initialize(self, context: ApplicationContext) -> None:
        self._context = context

    @authenticated
    async def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        root = self.application.prefix
        path = f"{root}{self._context.url}"
        if self.request.path != path:  # relative links rely on the canonical trailing slash
            self.redirect(f"{path}?{self.request.query}".removesuffix("?"))
        elif not self.application.login.admits(self.current_user):
            message = f"{self.current_user} is not among this server's users (--oauth-users)."
            _notice(self, 403, "No access", message, ("Log out", f"{root}/logout"))
        elif self.application.is_full():
            _notice(self, 503, "The server is full", _FULL)
        else:
            shell = await self.application.shells.get(self._context)
            self.write(shell.replace(TOKEN_PLACEHOLDER, self._token()))

    head = get

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        if status_code == HTTPStatus.INTERNAL_SERVER_ERROR:
            _notice(self, status_code, "This page could not start", _FAULT)
        else:
            super().write_error(status_code, **kwargs)

    def _token(self) -> str:
        # Through bokeh-absolute-url, a link could make the page load its scripts from elsewhere.
        arguments = {
            name: values
            for name, values in self.request.query_arguments.items()
            if not name.startswith("bokeh-")
        }
        return generate_jwt_token(
            generate_session_id(),
            expiration=TOKEN_SECONDS,
            extra_payload={"arguments": arguments},
        )


class Socket(WSHandler):
    """A tab's websocket. A page reloads when it is lost, so its session can end with it."""

    application: "Dashboard"

    async def prepare(self) -> None:
        await super().prepare()  # type: ignore[no-untyped-call]
        if self._finished:
            return
        if not self.application.login.admits(self.current_user):
            self.send_error(403)
        elif self.application.is_full():
            self.send_error(503)

    def check_origin(self, origin: str) -> bool:
        refusal = self.application.origins.refuse_origin(origin, self.request.host)
        if refusal:
            log.warning("%s", refusal)
        return refusal is None

    def open(self, *args: str, **kwargs: str) -> None:
        self.set_nodelay(True)  # an update is several small frames, which must not wait for ACKs
        self.application.tabs.add(self)
        super().open(*args, **kwargs)  # type: ignore[no-untyped-call]

    async def _async_open(self, token: str) -> None:
        try:
            await super()._async_open(token)
        except Exception:
            self.close(1011)  # or the page would wait for ever
            raise
        if self not in self.application.tabs:  # closed while its session was being built
            self.on_close()

    def on_close(self) -> None:
        self.application.tabs.discard(self)
        if self.connection is not None:
            session = self.connection.session
            super().on_close()
            self.connection = None
            session.request_expiration()
            jobs.cancel(session.id)


class Probe(AuthRequestHandler):
    """Tells a page why its websocket was refused. Only a POST carries the page's origin."""

    application: "Dashboard"

    def post(self) -> None:
        self.write({"message": self._why_refused()})

    def _why_refused(self) -> str:
        origin = self.request.headers.get("Origin", "")
        if refusal := self.application.origins.refuse_origin(origin, self.request.host):
            return refusal
        if not self.current_user:
            return "You are no longer logged in. Reload the page to log in again."
        if self.application.is_full():
            return _FULL
        return (
            "The page loaded, but its websocket did not get through. A proxy in front of "
            "countlab must use HTTP/1.1 and pass on the Upgrade and Connection headers."
        )
