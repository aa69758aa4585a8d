"""A page's HTML for where the dashboard's scripts are not: a notebook, or a saved report."""

import html
import re
from functools import lru_cache
from importlib.resources import files

from latex2mathml.converter import convert

_STYLES = "live/assets/content.css", "live/assets/plots.css", "viewer/prose.css"
_MATHS = re.compile(r'<span class="maths( display)?" data-tex="([^"]*)">[^<]*</span>')


@lru_cache(maxsize=1024)
def _mathml(tex: str, display: bool) -> str:
    """Browsers draw MathML themselves, so it needs no script and no network."""
    return convert(html.unescape(tex), display="block" if display else "inline")


def typeset(markup: str) -> str:
    return _MATHS.sub(lambda found: _mathml(found[2], bool(found[1])), markup)


def style(*more: str) -> str:
    """Return the CSS that such HTML needs, and that of `more` files of this package."""
    sheets = (files("countlab.ui") / name for name in (*_STYLES, *more))
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
