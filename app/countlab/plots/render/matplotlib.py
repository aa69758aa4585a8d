"""Charts in publication style: a full frame, inward ticks and a frameless legend."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from countlab.plots.axis import Axis
from countlab.plots.drawing import Drawing, Placed
from countlab.plots.layers import DASHES, Band, Bars, HeatMap, Labels, Layer, Points, Rule
from countlab.plots.palette import COLOUR_MAPS

POINTS_PER_PIXEL = 0.75

_WIDTH, _HEIGHT, _LOWER, _LINE, _LETTER = 6.4, 4.4, 1.2, 0.22, 0.065
"""In inches: a plain figure, a lower panel, a line of the legend or a named row, and a letter."""
_SIDE_BY_SIDE = 70
"""The letters that fit under a plot."""
_MOST_NAMES = 36
_DOTS_PER_INCH, _MOST_DOTS = 300, 20_000

_MARKERS = {"circle": "o", "cross": "x", "square": "s", "triangle": "^", "diamond": "D"}
_STYLE: Any = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 13,
    "mathtext.fontset": "stix",
    "axes.titlesize": 13,
    "axes.titlelocation": "left",
    "xaxis.labellocation": "right",
    "yaxis.labellocation": "top",
    "legend.fontsize": 11,
    "legend.frameon": False,
    "figure.subplot.top": 0.6,  # before the layout: a title above the edge would wrap at each word
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def image(panels: Sequence[Drawing], title: str, kind: str) -> bytes:
    file = io.BytesIO()
    with mpl.rc_context(_STYLE):
        figure = _figure(panels, title)
        dots = min(_DOTS_PER_INCH, _MOST_DOTS / figure.get_figheight())
        figure.savefig(file, format=kind, dpi=dots)
    return file.getvalue()


def _figure(panels: Sequence[Drawing], title: str) -> Figure:
    main, entries = panels[0], panels[0].legend()
    columns = 3 if max((len(layer.label) for layer in entries), default=0) < 24 else 2
    width, height = _WIDTH, _HEIGHT
    if rows := len(main.y.categories):
        width += _LETTER * _longest(main.y) / 2
        height = 1.7 + 0.7 * bool(main.x.twin) + _LINE * rows * (1.4 if main.x.categories else 1)
    height += _LINE * -(-len(entries) // columns) + _LOWER * (len(panels) - 1)
    height += _LETTER * _longest(main.x) * _is_crowded(main.x)
    figure = Figure(figsize=(width, height), layout="constrained")
    shares = [_HEIGHT - 1, _LOWER][: len(panels)]
    frames = figure.subplots(len(panels), squeeze=False, height_ratios=shares)[:, 0]
    handles, *_ = [_panel(axes, drawing) for axes, drawing in zip(frames, panels, strict=True)]
    frames[0].set_title(title, wrap=True, pad=9)
    figure.align_ylabels()
    if entries:  # outside the frame, where it can hide no data
        labels = [layer.label for layer in entries]
        shown = [handles[layer] for layer in entries]
        figure.legend(shown, labels, loc="outside lower center", ncols=columns)
    return figure


def _panel(axes: Axes, drawing: Drawing) -> dict[Layer, Any]:
    """Draw a panel, and return what stands for each layer in the legend."""
    x, y, marks = drawing
    handles = {mark.layer: _draw(axes, mark, order) for order, mark in enumerate(marks)}
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.minorticks_on()
    axes.tick_params(which="both", direction="in", top=x.twin is None, right=True)
    axes.tick_params(which="major", length=6)
    for line, axis, ticks in ((axes.xaxis, x, x.spaced(_MOST_NAMES)), (axes.yaxis, y, y.ticks)):
        line.set_label_text("" if axis.bare else axis.label)
        if axis.ticks is not None and ticks is not None:
            line.set_ticks(list(ticks), list(ticks.values()))
            line.set_ticks([], minor=True)
        if axis.categories:
            line.set_tick_params(labelsize=10, length=0)
    axes.tick_params(axis="x", labelbottom=not x.bare, labelrotation=90 * _is_crowded(x))
    axes.set(xlim=x.ends, ylim=y.ends)
    if x.twin:
        top, ticks = axes.twiny(), x.twin_ticks()
        top.set_xticks(list(ticks), list(ticks.values()))
        top.set(xlim=x.ends, xlabel=x.twin.label)
        top.tick_params(direction="in", length=6)
    return handles


def _longest(axis: Axis) -> int:
    return max(map(len, (axis.ticks or {}).values()), default=0)


def _is_crowded(x: Axis) -> bool:
    """Whether its names must be turned to fit."""
    low, high = x.ends
    room = np.diff(list(x.spaced(_MOST_NAMES))).min(initial=high - low) / (high - low)
    return bool(x.categories and _longest(x) + 1 > room * _SIDE_BY_SIDE)


def _draw(axes: Axes, mark: Placed, order: int) -> Any:
    """Draw a layer, and return what stands for it in the legend."""
    layer, x, y = mark
    paint: dict[str, Any] = {"color": layer.colour, "alpha": layer.alpha, "zorder": 1 + order / 1e3}
    width = layer.width * POINTS_PER_PIXEL
    dashes = [length * POINTS_PER_PIXEL / width for length in DASHES[layer.dash]]
    stroke = {**paint, "linewidth": width, "linestyle": (0, dashes) if dashes else "-"}
    if isinstance(layer, Rule):
        return axes.axhline(y[0], **stroke) if layer.x is None else axes.axvline(x[0], **stroke)
    if isinstance(layer, HeatMap):
        return _draw_cells(axes, layer, mark)
    if isinstance(layer, Points):
        face = "none" if layer.hollow else layer.colour
        size = layer.size * POINTS_PER_PIXEL
        return axes.plot(x, y, _MARKERS[layer.shape], ms=size, mfc=face, mew=width, **paint)[0]
    if isinstance(layer, Labels):
        words = {"ha": layer.align, "va": "bottom", "fontsize": 10, "parse_math": False, **paint}
        words |= {"va": "center", "fontsize": 8} if layer.inside else {}
        for text, *place in zip(layer.texts, x, y, strict=True):
            lift = (0, 0 if layer.inside else 3)
            label = axes.annotate(text, tuple(place), lift, textcoords="offset points", **words)
            label.set_in_layout(not layer.inside)
        return axes.plot([], [], linestyle="")[0]
    if layer.mark == "arrows":
        arrow = {**stroke, "arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
        for start, end, _ in np.column_stack([x, y]).reshape(-1, 3, 2):
            axes.annotate("", tuple(end), tuple(start), arrowprops=arrow)
        return axes.plot([], [], **stroke)[0]
    if layer.mark == "fill" or isinstance(layer, Bars):
        pieces = np.split(np.column_stack([x, y]), np.flatnonzero(np.isnan(x)) + 1)
        paint["linewidth"] = 0
        if layer.mark != "fill":
            paint |= {"facecolor": "none", "edgecolor": paint.pop("color"), "linewidth": width}
        elif isinstance(layer, Band) and layer.hatched:
            paint |= {"facecolor": "none", "edgecolor": paint.pop("color"), "hatch": "/////"}
        areas = PolyCollection([piece[:-1] for piece in pieces], **paint)
        return axes.add_collection(areas, autolim=False)
    return axes.plot(x, y, solid_capstyle="butt", **stroke)[0]


def _draw_cells(axes: Axes, layer: HeatMap, mark: Placed) -> None:
    z = np.asarray(layer.z, float)
    if z.size:
        colours = LinearSegmentedColormap.from_list(layer.colours, COLOUR_MAPS[layer.colours])
        mesh = axes.pcolormesh(mark.x, mark.y, z, cmap=colours, vmin=layer.low, vmax=layer.high)
        mesh.set(alpha=layer.alpha, rasterized=True, zorder=0)
        axes.figure.colorbar(mesh, label=layer.label, pad=0.02)
