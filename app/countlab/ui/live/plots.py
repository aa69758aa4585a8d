"""Keeps a browser's plots up to date. assets/plots.js is the other end.

Making a plot's models takes 40 ms, and a class opens the same plots sixty times. So an empty plot
is serialised once per process, and each visitor gets that and then only its changing properties.
"""

import base64
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from bokeh.document import Document
from cachetools import LRUCache, cached

from countlab.plots.chart import Chart
from countlab.plots.render.bokeh import empty_plot, plot_style, plot_values

_THEMED = re.compile(r"(color|line_width|font_size|^size)$")


class _Blank(NamedTuple):
    document: Any
    ids: dict[str, str]
    themed: list[tuple[str, str, str]]
    """What the dark theme and presenter mode change, as (model's id, attribute, its kind)."""


class LivePlot:
    """What one visitor has been sent of the figure called `name`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._blank: _Blank | None = None
        self._sent: dict[tuple[str, str], Any] = {}
        self._names: object = None

    def update(self, chart: Chart, *, stacked: bool = False) -> dict[str, Any]:
        """Return the Bokeh patch that shows `chart`, and a new document if its style changed."""
        update: dict[str, Any] = {}
        blank = _blank(self._name, chart, stacked)
        if blank is not self._blank:
            self._blank, self._sent = blank, {}
            update = {"document": blank.document, "themed": blank.themed}
        names = [layer.label for layer in chart.layers], _named(chart), blank
        if names != self._names:
            self._names, update["names"] = names, _names(chart)
        events = []
        buffers: dict[str, str] = {}
        for name, attribute, value in plot_values(chart):
            arrays: dict[str, str] = {}
            encoded = _encoded(value, arrays)
            if self._sent.get((name, attribute), ...) != encoded:
                self._sent[name, attribute] = encoded
                change = {"kind": "ModelChanged", "model": {"id": blank.ids[name]}}
                events.append({**change, "attr": attribute, "new": encoded})
                buffers |= arrays
        return {**update, "events": events, "buffers": buffers}


def _names(chart: Chart) -> dict[str, Any]:
    """Return what the browser needs to read values out, and to hide a series."""
    pairs = zip(chart.layers, chart.layout.series(), strict=True)
    layers = [[type(layer).__name__, name, layer.colour, layer.twin] for layer, name in pairs]
    return {"layers": layers, **_named(chart)}


def _named(chart: Chart) -> dict[str, Any]:
    """Return the names along each axis, and the ends of any two scales along x."""
    x, y = chart.x, chart.y
    return {
        "categories": {"x": list(x.categories), "y": list(y.categories)},
        "counts": {"x": x.counts, "y": y.counts},
        "twin": [x.ends, x.twin.ends] if x.twin else None,
    }


def _encoded(value: Any, buffers: dict[str, str]) -> Any:
    """Return `value` in Bokeh's format, and put its arrays in `buffers`.

    Bokeh's own `Serializer` takes three times as long, and names equal arrays differently.
    """
    if isinstance(value, dict):
        entries = [[key, _encoded(item, buffers)] for key, item in value.items()]
        return {"type": "map", "entries": entries}
    if isinstance(value, list):
        return [_encoded(item, buffers) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    content = base64.b64encode(value.tobytes()).decode()
    buffers[key := str(hash(content))] = content
    layout = {"shape": value.shape, "dtype": f"float{8 * value.itemsize}", "order": sys.byteorder}
    return {"type": "ndarray", "array": {"type": "bytes", "data": {"id": key}}, **layout}


@cached(LRUCache(maxsize=256), key=lambda name, chart, stacked: (name, stacked, plot_style(chart)))
def _blank(name: str, chart: Chart, stacked: bool) -> _Blank:
    document = Document()
    document.config.notifications = None
    document.add_root(empty_plot(name, chart, stacked=stacked))
    serialised = document.to_json(deferred=False)
    return _Blank(
        serialised,
        {model.name: model.id for model in document.models if model.name},
        [
            (model["id"], attribute, kind[0])
            for model in _models_in(serialised)
            for attribute in model["attributes"]
            if (kind := _THEMED.search(attribute))
        ],
    )


def _models_in(part: Any) -> Iterator[dict[str, Any]]:
    """Yield each serialised model. Asking the models what was set takes as long as serialising."""
    if isinstance(part, dict):
        if "id" in part and "attributes" in part:
            yield part
        part = list(part.values())
    if isinstance(part, list):
        for each in part:
            yield from _models_in(each)
