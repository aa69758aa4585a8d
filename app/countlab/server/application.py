"""The Tornado application: Bokeh's, with this server's routes and guards."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import panel
from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.server.auth_provider import NullAuth
from bokeh.server.tornado import BokehTornado
from bokeh.server.views.session_handler import SessionHandler
from packaging.version import Version
from panel.io.application import Application
from panel.io.server import get_static_routes
from panel.io.state import set_curdoc, state
from panel.util.parameters import edit_readonly
from tornado.httputil import HTTPServerRequest
from tornado.web import StaticFileHandler

from countlab.server.handlers import TOKEN_SECONDS, Health, Notice, Page, Probe, Socket
from countlab.server.login import Login
from countlab.server.origins import Origins
from countlab.server.settings import Settings
from countlab.server.shells import Shells, use_local_styles
from countlab.server.static import precompressed

PING_SECONDS = 30  # a sleeping laptop never says goodbye; two of these free its session
SWEEP_MILLISECONDS = 2000

_LOCAL_PATH = re.compile(rb"/($|[^/\\\s])")


def _application(build: Callable[[], Any]) -> Application:
    """Bokeh's handler lets a fault through to ours. Panel's would serve an empty page instead."""

    def fill(document: Document) -> None:
        with set_curdoc(document):
            build().server_doc(document, title="countlab", location=False)

    return Application(FunctionHandler(fill))


class Dashboard(BokehTornado):
    """Serves `routes`, a mapping from each page's path to the function that builds it."""

    def __init__(self, routes: Mapping[str, Callable[..., Any]], settings: Settings) -> None:
        self.login = Login(settings)
        self.origins = Origins(settings)
        self.tabs: set[Socket] = set()
        self._max_tabs = settings.max_tabs
        self._not_found = {
            "status": 404,
            "heading": "No such page",
            "message": "Check the address for a typing mistake.",
            "link": ("Go to the first page", f"{settings.root}/"),
        }
        super().__init__(
            {path: _application(build) for path, build in routes.items()},
            prefix=settings.root,
            use_index=False,
            extra_patterns=[("/health", Health), ("/probe", Probe), *get_static_routes({})],
            default_handler_class=Notice,
            default_handler_args=self._not_found,
            auth_provider=self.login.provider or NullAuth(),
            cookie_secret=self.login.cookie_secret,
            compress_response=True,
            session_token_expiration=TOKEN_SECONDS,
            check_unused_sessions_milliseconds=SWEEP_MILLISECONDS,
            keep_alive_milliseconds=0,
            websocket_ping_interval=PING_SECONDS,
        )
        self.shells = Shells(self.prefix, self.resources())
        for path, context in self.applications.items():
            route = re.escape(f"{self.prefix}{path}".rstrip("/"))
            socket = {"application_context": context, "bokeh_websocket_path": f"{route}/ws"}
            self.add_handlers(
                ".*", [(f"{route}/?", Page, {"context": context}), (f"{route}/ws", Socket, socket)]
            )
        self.add_handlers(".*", [("/health", Health)])  # for checks that do not know the prefix
        state.on_session_created(use_local_styles)
        # Where Panel's login handlers look for these.
        state._server_config[self] = {"basic_auth": self.login.passwords}
        if Version(panel.__version__) < Version("1.11"):  # later ones read the prefix themselves
            with edit_readonly(state):
                state.base_url = f"{self.prefix}/"

    def is_full(self) -> bool:
        return len(self.tabs) >= self._max_tabs

    async def close(self) -> None:
        """Hang up on every tab, and end its session."""
        for tab in list(self.tabs):
            tab.close(1001, "The server is stopping.")
            tab.on_close()  # without waiting for the browser to agree
        if hasattr(self, "stop_async"):  # from Bokeh 3.10, whose stop() must not run on the loop
            await self.stop_async()
        else:
            self.stop()

    def get_handler_delegate(
        self,
        request: HTTPServerRequest,
        target_class: Any,
        target_kwargs: dict[str, Any] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Every request passes here once it is routed."""
        delegate = super().get_handler_delegate
        if refusal := self.origins.refuse_host(request.host):
            notice = {"status": 403, "heading": "Unknown address", "message": refusal}
            return delegate(request, Notice, notice)
        # Bokeh's routes for embedding in other sites, and a login that would lead off this one.
        if issubclass(target_class, SessionHandler) or not all(
            map(_LOCAL_PATH.match, request.query_arguments.get("next", []))
        ):
            return delegate(request, Notice, self._not_found)
        if issubclass(target_class, StaticFileHandler):
            target_class = precompressed(target_class)
        return delegate(request, target_class, target_kwargs, *args, **kwargs)
