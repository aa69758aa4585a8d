"""The frame around every page, served as a Panel template."""

import asyncio
import json
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import panel as pn
import param
from bokeh.document import Document
from markupsafe import Markup
from panel.custom import JSComponent
from panel.io.state import set_curdoc

from countlab.plots import palette
from countlab.plots.render.tex import as_text
from countlab.ui.live.inbox import Inbox
from countlab.ui.live.visit import Visit
from countlab.ui.page import Page
from countlab.ui.state import MAX_PRIVATE_TEXT, options
from countlab.ui.text import label
from stats_core.report.numbers import as_typed

_ASSETS = files("countlab.ui.live") / "assets"
_SCRIPTS = (
    "compat.js",
    "maths.js",
    "plots.js",
    "explore.js",
    "readout.js",
    "phone.js",
    "embed.js",
    "controls.js",
    "choices.js",
    "shell.js",
    "vault.js",
    "memory.js",
    "live.js",
    "uploads.js",
)
_STYLES = ("shell.css", "controls.css", "content.css", "plots.css", "views.css")
_NO_SESSION = Document()
_TURN = asyncio.Lock()
_BETWEEN_TURNS = 0.001

templates = jinja2.Environment(
    loader=jinja2.PackageLoader("countlab.ui.live", "assets"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    label=label,
    as_text=as_text,
    as_typed=as_typed,
    options=options,
    kind=lambda block: type(block).__name__,
)


class Parts(NamedTuple):
    """Further pieces of a page: a button in its header, and what stands above its content."""

    tool: Markup = Markup()
    top: Markup = Markup()
    script: Markup = Markup()
    style: Markup = Markup()


class Extension(NamedTuple):
    """What a server adds to every page. `visit` makes what a tab talks to, as `Visit` does."""

    visit: Callable[[Page, Callable[[dict[str, Any]], None]], Any] = Visit
    parts: Callable[[Page], Parts] = lambda page: Parts()


PLAIN = Extension()


class Channel(JSComponent):
    """Carries a tab's requests and replies. It is the only component that a visitor costs."""

    signed_in = param.Boolean()

    _esm = "export function render({model}) { countlab.connect(model) }"

    def __init__(self, page: Page, extension: Extension = PLAIN) -> None:
        context = pn.state.curdoc and pn.state.curdoc.session_context
        signed_in = bool(getattr(context, "logout_url", None))
        super().__init__(margin=0, signed_in=signed_in)  # type: ignore[no-untyped-call]
        self.visit = extension.visit(page, self._send)
        self.inbox = Inbox(self.visit, self._send)

    def _send(self, reply: dict[str, Any]) -> None:
        # From outside its document, Panel leaves the writing to Bokeh. Its own shortcut can strand
        # a message that closely follows another.
        with set_curdoc(_NO_SESSION):
            self._send_msg(json.dumps(reply))  # one string skips Bokeh's value-by-value encoding

    # A coroutine runs on the event loop, where jobs are awaited. Since Bokeh 3.10 a plain
    # function would run in a thread.
    async def _handle_msg(self, data: Any) -> None:  # type: ignore[override]
        # A reply needs several rounds of the event loop to leave, and so does a job to start. If
        # each round also worked out other visitors' requests, everybody would wait for all of them.
        async with _TURN:
            self.inbox.receive(data)
            await asyncio.sleep(_BETWEEN_TURNS)


def open_page(
    page: Page, pages: Sequence[Page], *, one_route: bool = False, extension: Extension = PLAIN
) -> pn.Template:
    """Return `page` for a new visitor. With `one_route`, links name their page in the query."""
    channel = Channel(page, extension)
    if document := pn.state.curdoc:
        # A lost session cannot be resumed after a restart, so the page reloads from its URL.
        document.config.update(reconnect_session=False, notify_connection_status=False)
        document.on_session_destroyed(lambda context: channel.inbox.close())
    template = pn.Template(templates.get_template("document.html"), items={"channel": channel})
    template.location = False
    template.add_variable("shell", _shell(page, tuple(pages), one_route, extension.parts(page)))
    return template


@cache
def _shell(page: Page, pages: tuple[Page, ...], one_route: bool, added: Parts) -> dict[str, Any]:
    """Return the parts of a page's HTML that are the same for every visitor."""
    settings = {
        "onDark": palette.ON_DARK,
        "page": page.path.strip("/") if one_route else None,
        "public": page.public,
        "bounds": {
            name: getattr(found, "bounds", None) or (None, None)
            for name, found in page.parameters.items()
        },
        "maxText": MAX_PRIVATE_TEXT,
    }
    return {
        "page": page,
        "settings": settings,
        "body": Markup(
            templates.get_template("body.html").render(page=page, pages=pages, added=added)
        ),
        "failure_script": _joined(["failure.js"]),
        "script": _joined(_SCRIPTS) + added.script,
        "embed_style": _joined(["embed.css"]),
        "style": _joined(_STYLES) + added.style,
    }


def _joined(names: Sequence[str]) -> Markup:
    """Assets go inline, so that `panel serve` needs no static route."""
    return Markup("\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names))
