"""Rows of values, as a table on the page and as CSV or JSON to download."""

import json
import math
from typing import Any

import numpy as np
from markupsafe import Markup

from countlab.plots.chart import Chart
from countlab.plots.layers import Layer
from countlab.plots.render.tex import as_text
from countlab.ui.text import shown
from stats_core.report.numbers import Bound
from stats_core.report.tables import Rows

_WORDY = 30
"""A cell with more characters than this is set as prose."""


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
        (as_text(name) or chart.y.name, _quantities(chart, layer))
        for name, layer in zip(chart.layout.series(), chart.layers, strict=True)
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
    numbers, x, y = layer.numbers(), chart.x.name or "x", chart.y.name or "y"
    if np.any(numbers.get("base", 0)):  # a floating bar is a range
        numbers |= {"low": numbers["base"], "high": numbers.pop("y")}
    if "x_end" in numbers and "low" in numbers and not numbers["low"].any():  # a filled histogram
        numbers = {"x": numbers["x"], "x_end": numbers["x_end"], "y": numbers["high"]}
    if places := dict(enumerate(chart.x.categories or (), 1)):
        numbers |= {
            key: [places.get(round(at)) for at in numbers[key]]
            for key in numbers.keys() & {"x", "x0", "x1"}
        }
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
    header, *body = ([_plain(cell) for cell in line] for line in (rows.header, *rows.rows))
    return Rows(header, body)


def as_csv(rows: Rows, inputs: dict[str, Any]) -> bytes:
    """Each row ends with the inputs, so that it stays meaningful once pasted among others."""
    header = [*rows.header, *(f"input: {name}" for name in inputs)]
    rows = Rows(header, [[*row, *inputs.values()] for row in rows.rows])
    return _as_plain(rows).csv().encode("utf-8-sig")  # the mark makes Excel read Greek letters


def as_json(rows: Rows, inputs: dict[str, Any]) -> bytes:
    plain = _as_plain(rows)
    content = {"inputs": inputs, "columns": plain.header, "rows": plain.rows}
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
