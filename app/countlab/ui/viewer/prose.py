"""A page's HTML in a Panel pane, which has neither the dashboard's scripts nor its frame."""

import html
import re
from functools import lru_cache
from importlib.resources import files

import panel as pn
from latex2mathml.converter import convert

_MATHS = re.compile(r'<span class="maths( display)?" data-tex="([^"]*)">[^<]*</span>')
_STYLE = "\n".join(
    (files("countlab.ui") / name).read_text(encoding="utf-8")
    for name in ("live/assets/content.css", "live/assets/plots.css", "viewer/prose.css")
)


@lru_cache(maxsize=1024)
def _mathml(tex: str, display: bool) -> str:
    """Browsers draw MathML themselves, so it needs no script and no network."""
    return convert(html.unescape(tex), display="block" if display else "inline")


def typeset(markup: str) -> str:
    return _MATHS.sub(lambda found: _mathml(found[2], bool(found[1])), markup)


class Prose:
    """A pane for trusted HTML, which takes no room while it is empty."""

    def __init__(self, markup: str = "", style: str = "") -> None:
        self._style = style
        self.pane = pn.pane.HTML(
            disable_math=True, margin=(4, 10), sizing_mode="stretch_width", stylesheets=[_STYLE]
        )
        self.show(markup)

    def show(self, markup: str) -> None:
        text = f'<div class="text {self._style}">{typeset(markup)}</div>'
        self.pane.param.update(object=text, visible=bool(markup))
