"""Rows of values, as a table on the page and as CSV or JSON to download."""

import html
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from markupsafe import Markup

from countlab.export.csv import csv_text
from countlab.plots.chart import Chart
from countlab.plots.render.tex import as_text
from countlab.ui.text import shown


@dataclass(frozen=True)
class Rows:
    """A table's contents. Cells are numbers, None, plain text or `Markup`."""

    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]


def table(rows: Rows, style: str = "") -> Markup:
    """Return `rows` as HTML, in which each row's first cell heads it."""
    header = "".join(
        f'<th scope="col">{shown(cell)}</th>' if cell else "<td></td>" for cell in rows.header
    )
    body = "".join(
        f'<tr><th scope="row">{shown(first)}</th>{"".join(map(_cell, rest))}</tr>'
        for first, *rest in rows.rows
    )
    return Markup(
        f'<div class="scroller" tabindex="0"><table class="{html.escape(style)}">'
        f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _cell(value: Any) -> str:
    wordy = isinstance(value, str) and len(value) > 30 and len(_plain(value)) > 30
    return f'<td class="wordy">{shown(value)}</td>' if wordy else f"<td>{shown(value)}</td>"


def chart_rows(chart: Chart) -> Rows:
    """Return every layer's numbers, one point to a row."""
    series = [
        (as_text(layer.label) or f"{type(layer).__name__.lower()} {index}", layer.numbers())
        for index, layer in enumerate(chart.layers, 1)
    ]
    names = list(dict.fromkeys(name for _, columns in series for name in columns))
    axes = {"x": as_text(chart.x.label), "y": as_text(chart.y.label)}
    header = [f"{name}: {axes[name]}" if axes.get(name) else name for name in names]
    rows = []
    for title, columns in series:
        for values in zip(*columns.values(), strict=True):
            point = dict(zip(columns, values, strict=True))
            rows.append([title, *(point.get(name) for name in names)])
    return Rows(["series", *header], rows)


def _plain(value: Any) -> Any:
    if isinstance(value, Markup):
        return value.striptags()
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def as_csv(rows: Rows) -> bytes:
    text = csv_text([_plain(cell) for cell in line] for line in (rows.header, *rows.rows))
    return text.encode("utf-8-sig")  # the mark makes Excel read Greek letters


def as_json(rows: Rows, inputs: dict[str, Any]) -> bytes:
    content = {
        "inputs": inputs,
        "columns": [_plain(cell) for cell in rows.header],
        "rows": [[_plain(cell) for cell in row] for row in rows.rows],
    }
    return json.dumps(content, ensure_ascii=False, allow_nan=False).encode()
