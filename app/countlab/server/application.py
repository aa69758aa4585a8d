"""The Tornado application: Bokeh's, with this server's routes in front of its own."""

import re
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from bokeh.application.handlers import FunctionHandler
from bokeh.document import Document
from bokeh.server.auth_provider import NullAuth
from bokeh.server.tornado import BokehTornado
from panel.io.application import Application
from panel.io.state import set_curdoc
from tornado.httputil import HTTPServerRequest
from tornado.routing import Matcher, Rule

from countlab.server import compat, handlers
from countlab.server.login.handlers import login_rules
from countlab.server.rooms import room_rules
from countlab.server.site import Site
from countlab.server.static import script_rules

PING_SECONDS = 30  # a sleeping laptop never says goodbye; two of these free its session
SWEEP_MILLISECONDS = 2000
MAX_MESSAGE_BYTES = 8 * 2**20  # uploads come in parts of an eighth of that

Routes = Mapping[str, Callable[[], Any]]
"""Each page's path, and the function that builds it."""

_LOCAL_PATH = re.compile(rb"/($|[^/\\\s])")


class _SignOutLink(NullAuth):
    """Tells pages to offer it. The logins themselves are checked in guards.py."""

    logout_url = "/logout"


class _When(Matcher):
    def __init__(self, condition: Callable[[HTTPServerRequest], object]) -> None:
        self._condition = condition

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        return {} if self._condition(request) else None


def _leads_elsewhere(request: HTTPServerRequest) -> bool:
    """Whether this is a link to the login that would go on to another site."""
    return not all(map(_LOCAL_PATH.match, request.query_arguments.get("next", [])))


def _panel_application(build: Callable[[], Any]) -> Application:
    """Bokeh's handler lets a fault through to ours. Panel's would serve an empty page instead."""

    def fill(document: Document) -> None:
        with set_curdoc(document):
            compat.use_local_styles()
            build().server_doc(document, title="countlab", location=False)

    return Application(FunctionHandler(fill))


def make_application(routes: Routes, site: Site) -> BokehTornado:
    application = BokehTornado(
        {path: _panel_application(build) for path, build in routes.items()},
        prefix=site.root,
        use_index=False,
        auth_provider=_SignOutLink() if site.logins else NullAuth(),
        cookie_secret=site.settings.cookie_secret or secrets.token_urlsafe(32),
        compress_response=True,
        session_token_expiration=handlers.TOKEN_SECONDS,
        check_unused_sessions_milliseconds=SWEEP_MILLISECONDS,
        keep_alive_milliseconds=0,
        websocket_ping_interval=PING_SECONDS,
        websocket_max_message_size_bytes=MAX_MESSAGE_BYTES,
        site=site,
    )
    root, cache = re.escape(site.root), compat.PageCache(application)
    rules: list[Any] = [
        Rule(_When(lambda request: site.origins.refuse_host(request.host)), handlers.UnknownHost),
        Rule(_When(_leads_elsewhere), handlers.NotFound),
        (f"(?:{root})?/health", handlers.Health),  # some checks do not know the prefix
        (f"{root}/probe", handlers.Probe),
        *script_rules(root),
        *room_rules(root, site),
        *login_rules(root, site),
    ]
    for path, context in application.applications.items():
        page = root + re.escape(path.rstrip("/"))
        rules.append((f"{page}/?", handlers.PageHtml, {"context": context, "cache": cache}))
        rules.append((f"{page}/ws", handlers.Socket, handlers.Socket.arguments(context, page)))
    # Bokeh's other routes would let other sites embed a page.
    rules.append((f"(?!{root}/static/).*", handlers.NotFound))
    application.add_handlers(".*", rules)
    return application
