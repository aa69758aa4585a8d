"""Every use of what Panel and Bokeh do not promise to keep, each with its reason.

ui/live/assets/compat.js is the same for BokehJS. Look at both before raising a version's cap.
"""

import asyncio
from collections import defaultdict
from typing import Any

import panel
from bokeh.server.contexts import ApplicationContext
from bokeh.server.tornado import BokehTornado
from bokeh.util.token import generate_jwt_token, generate_session_id
from packaging.version import Version
from panel.io.resources import LOCAL_DIST, Resources
from panel.io.server import WSHandler, server_html_page_for_session
from panel.io.state import set_curdoc, state
from panel.util.parameters import edit_readonly
from tornado.httputil import HTTPServerRequest, RequestStartLine

from countlab.server.static import Stencil

_TOKEN_PLACEHOLDER = "COUNTLAB-SESSION-TOKEN"
_SERVER_FAULT = 1011  # a websocket's close code, from RFC 6455


class PageCache:
    """The HTML of each page, rendered once. That saves a third of the cost of a visitor's arrival.

    Panel builds a whole session to answer a page request, and a websocket that reaches another
    process builds it again. Yet the HTML differs only in its token.
    """

    def __init__(self, application: BokehTornado) -> None:
        self._application = application
        self._html: dict[ApplicationContext, Stencil] = {}
        self._locks: dict[ApplicationContext, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def html(self, context: ApplicationContext) -> Stencil:
        """Return the page with a gap for its token."""
        async with self._locks[context]:
            if context not in self._html:
                self._html[context] = Stencil(await self._render(context), _TOKEN_PLACEHOLDER)
        return self._html[context]

    async def _render(self, context: ApplicationContext) -> str:
        session_id = generate_session_id()
        line = RequestStartLine("GET", f"{self._application.prefix}{context.url}", "HTTP/1.0")
        session = await context.create_session_if_needed(
            session_id, HTTPServerRequest(start_line=line), generate_jwt_token(session_id)
        )
        session.request_expiration()
        document = session.document
        with set_curdoc(document):
            return server_html_page_for_session(
                session,
                resources=Resources.from_bokeh(self._application.resources()),
                title=document.title,
                token=_TOKEN_PLACEHOLDER,
                template=document.template,
                template_variables=document.template_variables,
            )


def use_local_styles() -> None:
    """Panel points stylesheets at its CDN in any session whose HTML it has not rendered."""
    assert state.curdoc is not None
    state.curdoc.template_variables["dist_url"] = LOCAL_DIST


def skip_busy_count() -> None:
    """Panel counts messages in and out for `pn.state.busy`. That takes 1 ms, and is never read."""
    for name in "_add_busy_event", "_remove_busy_event":
        setattr(state, name, lambda event_id: None)


class SessionSocket(WSHandler):
    """A websocket whose session ends with it. Bokeh would keep that for a reconnection.

    Bokeh builds the session after `open` has returned. If that fails it leaves the socket open,
    and if the socket closes meanwhile it keeps the session for ever.
    """

    _closed = False

    @staticmethod
    def arguments(context: ApplicationContext, route: str) -> dict[str, Any]:
        return {"application_context": context, "bokeh_websocket_path": route}

    async def _async_open(self, token: str) -> None:
        try:
            await super()._async_open(token)
        except Exception:
            self.close(_SERVER_FAULT)
            raise
        if self._closed:
            self.on_close()

    async def on_message(self, message: str | bytes) -> None:
        if not self._closed:  # a client need not heed the server's goodbye
            await super().on_message(message)

    def on_close(self) -> None:
        self._closed = True
        if self.connection is not None:
            session = self.connection.session
            super().on_close()
            self.connection = None
            session.request_expiration()


def tell_oauth_the_prefix(prefix: str) -> None:
    """Before 1.11, Panel builds its callback address from this. Later it would add it twice."""
    if Version(panel.__version__) < Version("1.11"):
        with edit_readonly(state):
            state.base_url = f"{prefix}/"


async def stop(application: BokehTornado) -> None:
    """From Bokeh 3.10, `stop` refuses to run on the event loop."""
    if hasattr(application, "stop_async"):
        await application.stop_async()
    else:
        application.stop()
