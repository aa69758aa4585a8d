"""The HTML of each page, rendered once.

Panel builds a whole session to answer a page request. With several processes or replicas the
websocket often reaches another one, which builds it again. A page's HTML holds only scripts and a
token, so it is kept, and a session is built once, for a browser that really connects.
"""

import asyncio
from collections import defaultdict

from bokeh.resources import Resources as BokehResources
from bokeh.server.contexts import ApplicationContext
from bokeh.util.token import generate_jwt_token, generate_session_id
from panel.io.resources import LOCAL_DIST, Resources
from panel.io.server import server_html_page_for_session
from panel.io.state import set_curdoc, state
from tornado.httputil import HTTPServerRequest, RequestStartLine

TOKEN_PLACEHOLDER = "COUNTLAB-SESSION-TOKEN"


def use_local_styles(_: object) -> None:
    """Panel points stylesheets at its CDN in any session whose HTML it has not rendered."""
    assert state.curdoc is not None
    state.curdoc.template_variables["dist_url"] = LOCAL_DIST


class Shells:
    def __init__(self, root: str, resources: BokehResources) -> None:
        self._root = root
        self._resources = resources
        self._html: dict[ApplicationContext, str] = {}
        self._locks: dict[ApplicationContext, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, context: ApplicationContext) -> str:
        async with self._locks[context]:
            if context not in self._html:
                self._html[context] = await self._render(context)
        return self._html[context]

    async def _render(self, context: ApplicationContext) -> str:
        session_id = generate_session_id()
        line = RequestStartLine("GET", f"{self._root}{context.url}", "HTTP/1.0")
        session = await context.create_session_if_needed(
            session_id, HTTPServerRequest(start_line=line), generate_jwt_token(session_id)
        )
        session.request_expiration()
        document = session.document
        with set_curdoc(document):
            return server_html_page_for_session(
                session,
                resources=Resources.from_bokeh(self._resources),
                title=document.title,
                token=TOKEN_PLACEHOLDER,
                template=document.template,
                template_variables=document.template_variables,
            )
