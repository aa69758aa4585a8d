"""Charts as Bokeh plots, in two parts: empty models for a style, and the values that fill them."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import bokeh.models
import numpy as np
from bokeh.palettes import interp_palette

from countlab.plots.axis import Axis, log_ticks
from countlab.plots.chart import Chart
from countlab.plots.drawing import Placed
from countlab.plots.layers import DASHES, Band, HeatMap, Labels, Layer, Points, Rule
from countlab.plots.palette import COLOUR_MAPS, GRID, MUTED
from countlab.plots.render.tex import without_maths
from stats_core.types import Floats

models: Any = bokeh.models  # Bokeh's type stubs lack half of its models

GRIP_WIDTH = 22
"""The width in pixels of the pale band that shows a rule to be draggable."""

UNEVEN_PIXELS = 200
"""Pixels along the side of a heat map whose cells differ in width."""

_MOST_NAMES = 80
_SHARED_BORDER = 58
"""Pixels for the y axes of panels whose frames must line up."""

_FONT = "system-ui, sans-serif"
_TICK_TEXT = {
    "major_label_text_color": MUTED,
    "major_label_text_font": _FONT,
    "major_label_text_font_size": "12px",
}


def plot_values(chart: Chart) -> Iterator[tuple[str, str, Any]]:
    """Yield everything that may change in a plot, as (model's name, attribute, value)."""
    x, y, marks = chart.layout
    for name, axis in _axes(chart).items():
        yield name, "start", axis.low
        yield name, "end", axis.high
        if axis.ticks is not None:
            yield from _ticks(name, axis.spaced(_MOST_NAMES) if name == "x" else axis.ticks)
    if x.twin:
        yield from _ticks("top", x.twin_ticks())
    for index, mark in enumerate(marks):
        name, layer = f"layer {index}", mark.layer
        if isinstance(layer, Rule):
            place = float(mark.y[0] if layer.x is None else mark.x[0])
            for model in (name, f"{name} grip") if layer.drags else (name,):
                yield model, "dimension", "width" if layer.x is None else "height"
                yield model, "location", None if np.isnan(place) else place
        elif isinstance(layer, HeatMap):
            yield f"{name} colours", "low", float(layer.low)
            yield f"{name} colours", "high", float(layer.high)
            yield name, "data", _pixels(layer, mark, x, y)
        else:
            yield name, "data", _columns(layer, _compact(mark.x, x), _compact(mark.y, y))


def _axes(chart: Chart) -> dict[str, Axis]:
    axes = {"x": chart.layout.x, "y": chart.layout.y}
    for name, axis in axes.items():
        low, high = axis.ends
        if axis.log and axis.ticks is None and 10 <= high / low < 100:
            axes[name] = replace(axis, ticks=log_ticks(low, high))
    return axes


def _ticks(name: str, ticks: Mapping[float, str]) -> Iterator[tuple[str, str, Any]]:
    texts = {float(at): without_maths(text) for at, text in ticks.items()}
    yield f"{name} ticker", "ticks", list(texts)
    yield f"{name} axis", "major_label_overrides", texts


def _compact(values: Floats, axis: Axis) -> Any:
    """Halve the bytes to send, where single precision still resolves a pixel."""
    low, high = axis.ends
    size = max(abs(low), abs(high))
    enough = high - low > 1e-3 * size and (low if axis.log else size) > 1e-30 and size < 1e30
    return values.astype(np.float32) if enough else values


def _columns(layer: Layer, x: Floats, y: Floats) -> dict[str, Any]:
    if layer.mark == "arrows":
        return {"x_start": x[::3], "y_start": y[::3], "x_end": x[1::3], "y_end": y[1::3]}
    if isinstance(layer, Labels):
        return {"x": x, "y": y, "text": list(layer.texts)}
    return {"x": x, "y": y}


def _pixels(layer: HeatMap, mark: Placed, x: Axis, y: Axis) -> dict[str, Any]:
    z = np.asarray(layer.z, np.float32)
    if not z.size:
        return {"image": [], "x": [], "y": [], "dw": [], "dh": []}
    return {
        "image": [z[np.ix_(_even_cells(mark.y, y), _even_cells(mark.x, x))]],
        "x": [mark.x[0]],
        "y": [mark.y[0]],
        "dw": [mark.x[-1] - mark.x[0]],
        "dh": [mark.y[-1] - mark.y[0]],
    }


def _even_cells(edges: Floats, axis: Axis) -> Any:
    """Return the cell under each pixel of an image, whose pixels are all one size."""
    at = axis.scaled(edges)
    widths = np.diff(at)
    count = widths.size if np.allclose(widths, widths[0]) else UNEVEN_PIXELS
    return np.searchsorted(at, at[0] + (np.arange(count) + 0.5) * (at[-1] - at[0]) / count) - 1


def plot_style(chart: Chart) -> Hashable:
    """Return a key that is equal for charts that one empty plot can show."""
    scales = tuple(
        (axis.log, axis.ticks is None, not axis.categories, axis.bare, axis.twin is None)
        for axis in _axes(chart).values()
    )
    bars = tuple(layer.label for layer in chart.layers if layer.mark == "image")
    return scales, bars, tuple(layer.style() for layer in chart.layers)


def empty_plot(name: str, chart: Chart, *, stacked: bool = False) -> Any:
    """Return the models of `chart`, under the names that `plot_values` gives.

    It is `stacked` if it is one of several panels.
    """
    plot = models.Plot(
        name=name,
        sizing_mode="stretch_both",
        toolbar_location=None,
        background_fill_color=None,
        border_fill_color=None,
        outline_line_color=None,
        min_border=0,
        min_border_top=8,
        min_border_right=12,
        min_border_left=_SHARED_BORDER if stacked else 38,
    )
    for side, axis in _axes(chart).items():
        _add_axis(plot, side, axis)
    if chart.x.twin:
        plot.add_layout(_axis_line("top", Axis(ticks={})), "above")
    for index, layer in enumerate(chart.layers):
        _add_layer(plot, f"layer {index}", layer)
    return plot


def _axis_line(name: str, axis: Axis) -> Any:
    line = (models.LogAxis if axis.log else models.LinearAxis)(name=f"{name} axis")
    line.update(axis_line_color=MUTED, major_tick_line_color=MUTED, minor_tick_line_color=MUTED)
    line.update(major_tick_in=5, major_tick_out=0, minor_tick_in=2, minor_tick_out=0, **_TICK_TEXT)
    if axis.ticks is not None:
        line.ticker = models.FixedTicker(name=f"{name} ticker")
    elif name == "y":
        line.ticker.desired_num_ticks = 4
    if axis.categories:
        gap = 5 if name == "x" else 0  # Firefox measures lines so tall that rows would lose names
        line.update(major_tick_in=0, major_label_policy=models.NoOverlap(min_distance=gap))
    if axis.bare:
        line.update(major_label_text_font_size="0px", major_label_text_alpha=0)
    return line


def _add_axis(plot: Any, name: str, axis: Axis) -> None:
    line = _axis_line(name, axis)
    if axis.log:
        line.formatter.min_exponent = 3
        setattr(plot, f"{name}_scale", models.LogScale())
    setattr(plot, f"{name}_range", models.Range1d(start=1, end=10, name=name))
    plot.add_layout(line, "below" if name == "x" else "left")
    if name == "y":
        plot.add_layout(models.Grid(axis=line, dimension=1, grid_line_color=GRID))


def _add_layer(plot: Any, name: str, layer: Layer) -> None:
    stroke: dict[str, Any] = {
        "line_color": layer.colour,
        "line_alpha": layer.alpha,
        "line_width": layer.width,
        "line_dash": list(DASHES[layer.dash]),
    }
    if isinstance(layer, Rule):
        plot.add_layout(models.Span(name=name, tags=[layer.drags], **stroke))
        if layer.drags:
            grip = {**stroke, "line_width": GRIP_WIDTH, "line_alpha": 0.06, "line_dash": []}
            plot.add_layout(models.Span(name=f"{name} grip", tags=[layer.drags], **grip))
        return
    source = models.ColumnDataSource(name=name)
    if layer.mark == "arrows":
        head = models.VeeHead(
            size=7, fill_color=layer.colour, fill_alpha=layer.alpha, line_color=None
        )
        plot.add_layout(models.Arrow(name=f"{name} mark", source=source, end=head, **stroke))
        return
    glyph = _glyph(plot, name, layer, stroke)
    # Without these Bokeh keeps, and updates, copies of the glyph for selections that we never make.
    unused: dict[str, Any] = dict.fromkeys(["selection_glyph", "nonselection_glyph", "muted_glyph"])
    plot.renderers.append(
        models.GlyphRenderer(name=f"{name} mark", data_source=source, glyph=glyph, **unused)
    )


def _glyph(plot: Any, name: str, layer: Layer, stroke: dict[str, Any]) -> Any:
    if isinstance(layer, HeatMap):
        palette = interp_palette(COLOUR_MAPS[layer.colours], 256)
        colours = models.LinearColorMapper(
            name=f"{name} colours", palette=palette, low=0, high=1, nan_color="#00000000"
        )
        bar = models.ColorBar(color_mapper=colours, width=12, background_fill_color=None)
        bar.update(major_tick_line_color=None, padding=6, **_TICK_TEXT)
        plot.add_layout(bar, "right")
        return models.Image(color_mapper=colours, global_alpha=layer.alpha)
    if isinstance(layer, Points):
        return models.Scatter(
            marker="x" if layer.shape == "cross" else layer.shape,
            size=layer.size,
            fill_color=None if layer.hollow else layer.colour,
            fill_alpha=layer.alpha,
            **stroke,
        )
    if isinstance(layer, Labels):
        return models.Text(
            text_color=layer.colour,
            text_font={"value": _FONT},
            text_font_size="10px" if layer.inside else "12px",
            text_align=layer.align,
            text_baseline="middle" if layer.inside else "bottom",
            y_offset=0 if layer.inside else -4,
        )
    if isinstance(layer, Band) and layer.hatched:
        return models.Patch(
            line_color=None,
            fill_color=None,
            hatch_pattern="/",
            hatch_scale=8,
            hatch_weight=0.5,
            hatch_color=layer.colour,
            hatch_alpha=layer.alpha,
        )
    if layer.mark == "fill":
        return models.Patch(fill_color=layer.colour, fill_alpha=layer.alpha, line_color=None)
    return models.Line(line_join="round", **stroke)
