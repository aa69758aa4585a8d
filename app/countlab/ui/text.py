"""HTML for pages. Only `Markup` is trusted: every other string is shown as it is."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from countlab.plots.layers import DASHES, Band, Bars, Layer, Points, Stems
from countlab.plots.palette import themed
from countlab.plots.render.tex import MATHS, spelled
from stats_core.report.numbers import Bound, Measured, as_typed, number

_SYMBOLS = {"circle": "●○", "cross": "✕✕", "square": "■□", "triangle": "▲△", "diamond": "◆◇"}


def _maths(tex: str, display: bool = False) -> Markup:
    """The browser typesets `data-tex`. The text is for screen readers, searching and copying."""
    kind = "maths display" if display else "maths"
    # A placeholder's braces must outlast the spelling, which drops TeX's.
    text = "".join(
        part if index % 2 else spelled(part) for index, part in enumerate(_PLACEHOLDER.split(tex))
    )
    return Markup('<span class="{}" data-tex="{}">{}</span>').format(kind, tex, text)


_PLACEHOLDER = re.compile(r"(\{\{\w+\}\})")

_markdown = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, double_inline=True)
for _rule in ("math_inline", "math_inline_double", "math_block"):
    _markdown.add_render_rule(
        _rule, lambda _, tokens, i, *rest: _maths(tokens[i].content, tokens[i].markup == "$$")
    )


@lru_cache(maxsize=2048)
def _rendered(template: str) -> str:
    html: str = _markdown.render(template).strip()
    one_paragraph = html.startswith("<p>") and html.endswith("</p>") and html.count("<p>") == 1
    if not one_paragraph:
        return html
    return " " * template.startswith(" ") + html[3:-4] + " " * template.endswith(" ")


def md(template: str, /, **values: object) -> Markup:
    """Render Markdown with $maths$, then put each escaped value in place of its `{{name}}`.

    The template is trusted, so nothing that a visitor wrote belongs in it.
    """

    def fill(match: re.Match[str]) -> str:
        name = match[0][2:-2]
        return shown(values[name]) if name in values else match[0]

    return Markup(_PLACEHOLDER.sub(fill, _rendered(template)))


@lru_cache(maxsize=2048, typed=True)
def label(text: str) -> Markup:
    """Render a label: plain text in which only $maths$ is special."""
    if isinstance(text, Markup):
        return text
    return Markup("").join(
        _maths(part) if index % 2 else part.replace(r"\$", "$")
        for index, part in enumerate(MATHS.split(text))
    )


def shown(value: object) -> Markup:
    """Return any value as HTML."""
    if isinstance(value, Measured):
        return escape(str(value))
    return escape(number(value) if isinstance(value, float | Bound | None) else value)


def tint(text: object, colour: str) -> Markup:
    """Return text coloured like a curve, but dark or light enough to read."""
    return Markup('<span class="tint" style="--tint:{}">{}</span>').format(
        themed(colour), shown(text)
    )


def copyable(text: str) -> Markup:
    """Return a passage with a button that copies it."""
    return Markup(
        '<div class="copyable"><p>{}</p><button type="button" data-copy>Copy</button></div>'
    ).format(text)


def link(text: str, path: str, /, **state: Any) -> Markup:
    """Return a link to another page. It is relative, so that it holds under any URL prefix."""
    query = urlencode({name: as_typed(value) for name, value in state.items()})
    target = f".{path}?{query}" if query else f".{path}"
    return Markup('<a href="{0}" data-route="{0}">{1}</a>').format(target, text)


def setter(text: str, name: str, value: object) -> Markup:
    """Return a button, for use in a sentence, that enters a value for the parameter `name`."""
    button = Markup('<button class="inline" data-enter="{}" value="{}">{}</button>')
    return button.format(name, as_typed(value), text)


def legend(layers: Iterable[Layer]) -> Markup:
    """Return a key to `layers`, whose entries hide them. As HTML it wraps and covers no data."""
    entry = (
        '<li><button data-series="{}" aria-pressed="true">'
        '<svg viewBox="0 0 22 12" style="color:{}" aria-hidden="true">{}</svg>'
        "<span>{}</span></button></li>"
    )
    entries = "".join(
        entry.format(
            escape(layer.label), escape(themed(layer.colour)), _swatch(layer), label(layer.label)
        )
        for layer in layers
    )
    return Markup(f'<ul class="legend">{entries}</ul>' if entries else "")


def _swatch(layer: Layer) -> str:
    if isinstance(layer, Band) and layer.hatched:
        return '<path d="M0 12L7 0M5 12L12 0M10 12L17 0M15 12L22 0" style="stroke-width:1"/>'
    if isinstance(layer, Bars) and layer.hollow:
        return '<path d="M1 1H21V11H1Z" fill="none"/>'
    if layer.mark == "fill":
        return f'<rect width="22" height="12" rx="2" opacity="{layer.alpha:g}"/>'
    if isinstance(layer, Points):
        return f'<text x="11" y="10">{_SYMBOLS[layer.shape][layer.hollow]}</text>'
    dashes = " ".join(map(str, DASHES[layer.dash]))
    course = "M5 12V5M11 12V0M17 12V4" if isinstance(layer, Stems) else "M0 6H22"
    return f'<path d="{course}" stroke-dasharray="{dashes}"/>'
