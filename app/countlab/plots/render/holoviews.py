"""Charts as HoloViews overlays, to explore and compose in a notebook or to save as a web page."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import numpy as np
from bokeh.embed import file_html
from bokeh.models import FixedTicker, LinearAxis
from bokeh.palettes import interp_palette
from bokeh.resources import INLINE

from countlab.plots.axis import Axis
from countlab.plots.drawing import Drawing, Placed
from countlab.plots.layers import (
    Band,
    Bars,
    ErrorBars,
    HeatMap,
    Labels,
    Layer,
    Points,
    Rule,
    Segments,
    Stems,
    Steps,
)
from countlab.plots.palette import COLOUR_MAPS
from countlab.plots.render.tex import as_text, without_maths
from stats_core.types import Floats

HEIGHT, LOWER = 420, 220
_ROW, _AROUND_ROWS, _SHARED_BORDER = 20, 240, 90
_MOST_NAMES, _SIDE_BY_SIDE = 40, 60
_LEGEND_SPACING = 12
_OUTLINE_FILL = 0.06
"""The opacity inside a histogram that is drawn as an outline."""


def composed(panels: Sequence[Drawing], title: str) -> hv.Overlay | hv.Layout:
    """Return an overlay, or for several panels a column of them."""
    main, *lower = panels
    if not lower:
        return _overlay(main, title)
    shared: dict[str, Any] = {"backend": "bokeh", "hooks": [_line_up]}
    top = _overlay(main, title).opts(xaxis="bare", legend_position="top", legend_cols=4, **shared)
    rest = [_overlay(each, "").opts(height=LOWER, show_legend=False, **shared) for each in lower]
    column: hv.Layout = hv.Layout([top, *rest]).cols(1)
    column.opts(backend="bokeh", sizing_mode="stretch_width")
    return column


def height_of(drawing: Drawing, plain: int = HEIGHT) -> int:
    """Return the pixels that a panel needs, which are `plain` unless its rows have names."""
    rows = len(drawing.y.categories)
    return _AROUND_ROWS + _ROW * rows if rows else plain


def _line_up(plot: Any, _: Any) -> None:
    plot.state.min_border_left = _SHARED_BORDER


def _add_twin(x: Axis, plot: Any, _: Any) -> None:
    if x.twin and not any(isinstance(each, LinearAxis) for each in plot.state.above):
        ticks: Any = x.twin_ticks()
        ticker: Any = FixedTicker(ticks=list(ticks))
        line = LinearAxis(ticker=ticker, major_label_overrides=ticks)
        line.axis_label = without_maths(x.twin.label)
        plot.state.add_layout(line, "above")


def _overlay(drawing: Drawing, title: str) -> hv.Overlay:
    """Return one element for each layer that draws something, with the axes as dimensions."""
    prepare_notebook()
    options: dict[str, Any] = {"title": without_maths(title), "responsive": True}
    options |= {"height": height_of(drawing), "hooks": [partial(_add_twin, drawing.x)]}
    # A wheel or a finger scrolls the page until its tool is chosen.
    options |= {"active_tools": [], "legend_position": "bottom", "legend_cols": 3}
    options["legend_opts"] = {"click_policy": "hide", "border_line_color": None, "margin": 0}
    options["legend_opts"]["spacing"] = _LEGEND_SPACING
    for name, axis in (("x", drawing.x), ("y", drawing.y)):
        options[f"{name}label"] = without_maths(axis.label)
        options[f"{name}lim"] = axis.ends
        options[f"log{name}"] = axis.log
        if axis.ticks is not None:
            ticks = axis.spaced(_MOST_NAMES) if name == "x" else axis.ticks
            options[f"{name}ticks"] = [(at, without_maths(text)) for at, text in ticks.items()]
    if drawing.x.categories and sum(len(text) for _, text in options["xticks"]) > _SIDE_BY_SIDE:
        options["xrotation"] = 90
    elements = [
        _element(mark, drawing).relabel(without_maths(name)).opts(backend="bokeh", **_style(mark))
        for mark, name in zip(drawing.marks, drawing.series(), strict=True)
        if mark.is_drawn
    ]
    result: hv.Overlay = hv.Overlay(elements)
    result.opts(backend="bokeh", **options)
    return result


def web_page(panels: Sequence[Drawing], title: str) -> bytes:
    """Return the overlay as one HTML file that holds its own scripts, and so works offline."""
    figure = hv.render(composed(panels, title), backend="bokeh")
    figure.toolbar.logo = None
    return file_html(figure, INLINE, as_text(title) or "countlab").encode()


@cache
def prepare_notebook() -> None:
    """Outside a notebook this only chooses the backend. In one it also loads Bokeh's scripts."""
    hv.extension("bokeh", logo=False, inline=True)


def _element(mark: Placed, drawing: Drawing) -> Any:
    layer, numbers = mark.layer, mark.layer.numbers()
    x, y = drawing.x.name or "x", drawing.y.name or "y"
    y += " (vertical)" * (x == y)
    low, high = f"{y}, from", f"{y}, to"

    def heights(*columns: str) -> list[Floats]:
        return [_finite(numbers[column], drawing.y) for column in columns]

    def named(element: Any) -> Any:
        """Give each place on an axis of channels its name, for the hover to show."""
        if not (names := drawing.x.categories or drawing.y.categories):
            return element
        places = numbers["y" if isinstance(layer, Points) and drawing.y.categories else "x"]
        column = [names[round(place) - 1] for place in places]
        return element.add_dimension("Name", len(element.vdims), column, vdim=True)

    match layer:
        case Rule(x=None, drags="") if layer.label:  # an HLine has no place in a legend
            return hv.Curve((drawing.x.ends, [mark.y[0]] * 2), x, y)
        case Rule(x=None):
            return hv.HLine(mark.y[0], kdims=[x, y])
        case Rule():
            return hv.VLine(mark.x[0], kdims=[x, y])
        case HeatMap():
            z = as_text(layer.label) or "z"
            return hv.QuadMesh((mark.x, mark.y, np.asarray(layer.z, float)), [x, y], z)
        case Labels():
            return hv.Labels((mark.x, mark.y, list(layer.texts)), [x, y], "text")
        case Points():
            return named(hv.Scatter((mark.x, mark.y), x, y))
        case Steps():
            return hv.Histogram((np.asarray(layer.edges, float), *heights("y")), kdims=x, vdims=y)
        case Band(steps=True) if not numbers["low"].any():
            return hv.Histogram((np.asarray(layer.x, float), *heights("high")), kdims=x, vdims=y)
        case Band(steps=True):
            corners = numbers["x"], *heights("low"), numbers["x_end"], *heights("high")
            return hv.Rectangles(corners, [x, y, f"{x}, to", high])
        case Band():
            return hv.Area((numbers["x"], *heights("low", "high")), x, [low, high])
        case Bars(sideways=True):
            corners = mark.x[::5], mark.y[::5], mark.x[2::5], mark.y[2::5]
            return named(hv.Rectangles(corners, [x, y, f"{x}, to", high]))
        case Bars():
            left, right = (numbers["x"] + side * numbers["span"] / 2 for side in (-1, 1))
            corners = left, *heights("base"), right, *heights("y")
            return named(hv.Rectangles(corners, [x, y, f"{x}, to", high]))
        case Stems() if not drawing.y.log:
            return hv.Spikes((numbers["x"], numbers["y"]), x, y)
        case Stems() | ErrorBars() | Segments():
            ends = mark.x[::3], mark.y[::3], mark.x[1::3], mark.y[1::3]
            return hv.Segments(ends, [x, y, f"{x}, to", high])
    return hv.Curve((mark.x, mark.y), x, y)


def _finite(values: Floats, axis: Axis) -> Floats:
    """Return `values`, with those that the axis cannot place moved far out of sight."""
    return np.where(np.isfinite(axis.scaled(values)), values, axis.drawable(values))


def _style(mark: Placed) -> dict[str, Any]:
    layer = mark.layer
    if isinstance(layer, Labels):
        text = {"text_color": layer.colour, "text_align": layer.align, "text_baseline": "bottom"}
        return text | ({"text_baseline": "middle", "text_font_size": "9px"} if layer.inside else {})
    if isinstance(layer, Rule):
        return _stroke(layer)
    style: dict[str, Any] = {"tools": ["hover"], "show_legend": True}
    if isinstance(layer, HeatMap):
        colours = list(interp_palette(COLOUR_MAPS[layer.colours], 256))
        scale = {"clim": (layer.low, layer.high), "clabel": without_maths(layer.label)}
        return style | scale | {"cmap": colours, "colorbar": True, "show_legend": False}
    if isinstance(layer, Band) and layer.hatched:
        return style | {"fill_color": layer.colour, "fill_alpha": layer.alpha / 3, "line_alpha": 0}
    if layer.mark == "fill":
        return style | {"fill_color": layer.colour, "fill_alpha": layer.alpha, "line_alpha": 0}
    style |= _stroke(layer)
    if isinstance(layer, Points):
        style.update(size=layer.size, marker="x" if layer.shape == "cross" else layer.shape)
        style.update(fill_color=layer.colour, fill_alpha=0 if layer.hollow else layer.alpha)
    elif isinstance(layer, Bars):
        style.update(fill_alpha=0)
    elif isinstance(layer, Steps):
        style.update(fill_color=layer.colour, fill_alpha=_OUTLINE_FILL, line_width=layer.width / 2)
    return style


def _stroke(layer: Layer) -> dict[str, Any]:
    line = {"color": layer.colour, "alpha": layer.alpha, "width": layer.width, "dash": layer.dash}
    return {f"line_{name}": value for name, value in line.items()}
