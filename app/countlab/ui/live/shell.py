"""The frame around every page, served as a Panel template."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import panel as pn
from markupsafe import Markup

from countlab.plots import palette
from countlab.plots.render.tex import as_text
from countlab.ui.live.channel import Channel
from countlab.ui.live.visit import Visit
from countlab.ui.page import Page
from countlab.ui.state import MAX_PRIVATE_TEXT, options
from countlab.ui.text import label
from stats_core.report.numbers import as_typed

_ASSETS = files("countlab.ui.live") / "assets"
_SCRIPTS = (
    "compat.js",
    "maths.js",
    "names.js",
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


def open_page(
    page: Page, pages: Sequence[Page], *, one_route: bool = False, extension: Extension = PLAIN
) -> pn.Template:
    """Return `page` for a new visitor. With `one_route`, links name their page in the query."""
    channel = Channel(partial(extension.visit, page))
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
