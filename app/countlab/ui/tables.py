"""Rows of values, as a table on the page and as LaTeX, CSV or JSON to download."""

import json
import math
import re
from html import unescape
from typing import Any

import numpy as np
from markupsafe import Markup

from countlab.plots.chart import Chart
from countlab.plots.layers import Layer
from countlab.plots.render.tex import as_text
from countlab.ui.text import shown
from stats_core.report.latex import Tex, as_tex
from stats_core.report.numbers import Bound
from stats_core.report.tables import Rows

_WORDY = 30
"""A cell with more characters than this is set as prose."""
_MATHS = re.compile(r'<span class="maths[^"]*" data-tex="([^"]*)">.*?</span>', re.DOTALL)
_TAG = re.compile(r"<[^>]*>")


def table(rows: Rows, style: str = "") -> Markup:
    """Return `rows` as HTML, in which each row's first cell heads it."""
    frame = Markup('<div class="scroller" tabindex="0"><table class="{}">{}</table></div>')
    return frame.format(style, Markup(rows.html(shown, _attributes)))


def _attributes(cell: Any) -> str:
    wordy = isinstance(cell, str) and len(cell) > _WORDY and len(_plain(cell)) > _WORDY
    return ' class="wordy"' * wordy


def chart_rows(chart: Chart) -> Rows:
    """Return every layer's numbers, one point to a row, under the names of the chart's axes."""
    series = [
        (as_text(name) or panel.y.name, _quantities(panel, layer))
        for panel in chart.panels
        for name, layer in zip(panel.layout.series(), panel.layers, strict=True)
    ]
    names = list(dict.fromkeys(name for _, columns in series for name in columns))
    rows = []
    for title, columns in series:
        for values in zip(*columns.values(), strict=True):
            point = dict(zip(columns, values, strict=True))
            rows.append([title, *(point.get(name) for name in names)])
    return Rows(["series", *names], rows)


def _quantities(chart: Chart, layer: Layer) -> dict[str, Any]:
    """Return what a layer shows, without what only says how it is drawn."""
    numbers, across, along = layer.numbers(), (layer.twin and chart.x.twin) or chart.x, chart.y
    if getattr(layer, "sideways", False):
        across, along = along, across
    x, y = across.name or "x", along.name or "y"
    y += " (vertical)" * (x == y)
    if np.any(numbers.get("base", 0)):  # a floating bar is a range
        numbers |= {"low": numbers["base"], "high": numbers.pop("y")}
    if "x_end" in numbers and "low" in numbers and not numbers["low"].any():  # a filled histogram
        numbers = {"x": numbers["x"], "x_end": numbers["x_end"], "y": numbers["high"]}
    if across.categories and "x_end" in numbers:
        numbers["x"] = (numbers["x"] + numbers.pop("x_end")) / 2
    for axis, keys in ((across, {"x", "x0", "x1"}), (along, {"y", "y0", "y1"})):
        if places := dict(enumerate(axis.categories, 1)):
            numbers |= {k: [places.get(at) for at in numbers[k].round()] for k in keys & {*numbers}}
    names = {"x": x, "x0": x, "x_end": f"{x}, to", "x1": f"{x}, to", "y": y, "y0": y}
    names |= {"y1": f"{y}, to", "low": f"{y}, low", "high": f"{y}, high", "text": "label"}
    names["z"] = as_text(layer.label) or "value"
    return {names[key]: column for key, column in numbers.items() if key in names}


def _plain(value: Any) -> Any:
    if isinstance(value, Markup):
        return value.striptags()
    if isinstance(value, Bound):
        return str(value)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _as_plain(rows: Rows) -> Rows:
    rows = rows.flat()
    header, *body = ([_plain(cell) for cell in line] for line in (rows.header, *rows.rows))
    return Rows(header, body)


def _typeset(value: Any) -> Any:
    """Return a cell for LaTeX. Of HTML, the text and the maths are kept."""
    if not isinstance(value, Markup):
        return value.item() if isinstance(value, np.generic) else value
    parts = (unescape(_TAG.sub("", part)) for part in _MATHS.split(str(value).replace("<br>", " ")))
    return Tex("".join(f"${part}$" if i % 2 else as_tex(part) for i, part in enumerate(parts)))


def as_latex(rows: Rows, inputs: dict[str, Any]) -> bytes:
    """Tabulars that fit a page, under a comment that lists the inputs."""
    header, *body = ([_typeset(cell) for cell in line] for line in (rows.header, *rows.rows))
    comments = [f"{name} = {value}" for name, value in inputs.items()]
    return f"{Rows(header, body).latex(*comments, fit_page=True)}\n".encode()


def as_csv(rows: Rows, inputs: dict[str, Any]) -> bytes:
    """Each row ends with the inputs, so that it stays meaningful once pasted among others."""
    header = [*rows.header, *(f"input: {name}" for name in inputs)]
    rows = Rows(header, [[*row, *inputs.values()] for row in rows.rows])
    return _as_plain(rows).csv().encode("utf-8-sig")  # the mark makes Excel read Greek letters


def as_json(rows: Rows, inputs: dict[str, Any]) -> bytes:
    plain = _as_plain(rows)
    content = {"inputs": inputs, "columns": plain.header, "rows": plain.rows}
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
