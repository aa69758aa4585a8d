"""What the server answers to a page request, a websocket and a health check."""

from bokeh.server.contexts import ApplicationContext
from bokeh.util.token import generate_jwt_token, generate_session_id
from tornado.web import HTTPError, RequestHandler

from countlab.server.compat import PageCache, SessionSocket
from countlab.server.guards import STORE_DOWN, Guarded, GuardedSocket
from countlab.server.static import accepts_gzip
from countlab.store import StoreError

TOKEN_SECONDS = 24 * 3600  # a browser may load a background tab long before it lets it connect

_FULL = "This server has as many open tabs as it admits (--max-tabs). Try again in a minute."


class NotFound(Guarded):
    def prepare(self) -> None:
        home, advice = f"{self.site.root}/", "Check the address for a typing mistake."
        if not self.request.path.startswith(home):
            advice = f"This server's pages are under {home}. A proxy must not strip that path."
        self.notice(404, "No such page", advice, "Go to the first page", home)


class UnknownHost(Guarded):
    def prepare(self) -> None:
        self.notice(403, "Unknown address", str(self.site.origins.refuse_host(self.request.host)))


class Health(RequestHandler):
    def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.write({"status": "ok"})

    head = get


class PageHtml(Guarded):
    """A page's session is built later, by whichever process gets its websocket."""

    def initialize(self, context: ApplicationContext, cache: PageCache) -> None:
        self._context, self._cache = context, cache

    async def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        path, query = f"{self.site.root}{self._context.url}", self.request.query
        if self._is_oauth_callback():
            self.redirect(f"{self.site.root}/login?{query}")
        elif self.request.path != path:  # relative links rely on the canonical trailing slash
            self.redirect(f"{path}?{query}".removesuffix("?"))
        elif not await self.logged_in():
            self.ask_to_log_in()
        elif self.site.is_full():
            self.notice(503, "The server is full", _FULL)
        else:
            # It holds nothing of the query, which the page sends once it is connected.
            token = generate_jwt_token(generate_session_id(), expiration=TOKEN_SECONDS)
            html = await self._cache.html(self._context)
            if accepts_gzip(self.request):
                self.set_header("Content-Encoding", "gzip")
                self.write(html.gzipped(token))
            else:
                self.write(html.plain(token))

    head = get

    def _is_oauth_callback(self) -> bool:
        names = self.request.query_arguments.keys()
        return bool(
            self.site.settings.oauth_provider and "state" in names and names & {"code", "error"}
        )


class Socket(GuardedSocket, SessionSocket):
    """A tab's websocket. A page reloads when it is lost, so its session can end with it."""

    async def prepare(self) -> None:
        await super().prepare()
        if self.site.is_full():
            raise HTTPError(503)

    def open(self, *args: str, **kwargs: str) -> None:
        self.site.tabs.add(self)
        super().open(*args, **kwargs)

    def on_close(self) -> None:
        self.site.tabs.discard(self)
        super().on_close()


class Probe(Guarded):
    """Tells a page why its websocket was refused. Only a POST carries the page's origin."""

    async def post(self) -> None:
        try:
            self.write({"message": await self._why_refused()})
        except StoreError:
            self.write({"message": STORE_DOWN})

    async def _why_refused(self) -> str:
        origin = self.request.headers.get("Origin", "")
        if refusal := self.site.origins.refuse_origin(origin, self.request.host):
            return refusal
        if not await self.logged_in():
            return "You are no longer logged in. Reload the page to log in again."
        if self.site.is_full():
            return _FULL
        return (
            "The page loaded, but its websocket did not get through. A proxy in front of "
            "countlab must use HTTP/1.1 and pass on the Upgrade and Connection headers."
        )
