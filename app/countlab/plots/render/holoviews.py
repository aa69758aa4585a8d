"""Charts as HoloViews overlays, to explore and compose in a notebook."""

import re
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
from bokeh.palettes import interp_palette

from countlab.plots.drawing import Drawing, Placed
from countlab.plots.layers import DASHES, HeatMap, Labels, Points, Rule
from countlab.plots.palette import COLOUR_MAPS
from countlab.plots.render.tex import MATHS, as_text


def overlay(drawing: Drawing, title: str) -> hv.Overlay:
    x, y, marks = drawing
    options: dict[str, Any] = {"title": as_text(title), "width": 680, "height": 420}
    for name, axis in (("x", x), ("y", y)):
        options[f"{name}label"] = re.sub(MATHS, r"$$\1$$", axis.label)
        options[f"{name}lim"] = axis.ends
        options[f"log{name}"] = axis.log
        if axis.ticks is not None:
            options[f"{name}ticks"] = list(axis.ticks.items())
    result: hv.Overlay = hv.Overlay([_element(mark) for mark in marks if mark.is_drawn])
    result.opts(backend="bokeh", **options)
    return result


def _element(mark: Placed) -> Any:
    layer, x, y = mark
    element: Any
    style: dict[str, Any] = {"color": layer.colour, "alpha": layer.alpha, "line_width": layer.width}
    style["line_dash"] = list(DASHES[layer.dash]) or "solid"
    if isinstance(layer, Rule):
        element = hv.HLine(y[0]) if layer.x is None else hv.VLine(x[0])
    elif isinstance(layer, HeatMap):
        element = hv.QuadMesh((x, y, np.asarray(layer.z, float)))
        colours = list(interp_palette(COLOUR_MAPS[layer.colours], 256))
        style = {"cmap": colours, "clim": (layer.low, layer.high), "colorbar": True}
    elif isinstance(layer, Labels):
        element = hv.Labels((x, y, list(layer.texts)))
        style = {"text_color": layer.colour, "text_align": layer.align, "text_baseline": "bottom"}
    elif isinstance(layer, Points):
        element = hv.Scatter((x, y))
        style.update(size=layer.size, marker="x" if layer.shape == "cross" else layer.shape)
        style["fill_alpha"] = 0 if layer.hollow else layer.alpha
    elif layer.mark == "fill":
        element = hv.Polygons([{"x": x[:-1], "y": y[:-1]}])
        style.update(line_alpha=0, show_legend=True)
    else:
        element = hv.Curve((x, y))
    return element.relabel(as_text(layer.label)).opts(backend="bokeh", **style)
