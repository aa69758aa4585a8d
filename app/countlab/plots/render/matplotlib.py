"""Charts in publication style: a full frame, inward ticks and a frameless legend."""

import io
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from countlab.plots.drawing import Drawing, Placed
from countlab.plots.layers import DASHES, HeatMap, Labels, Points, Rule
from countlab.plots.palette import COLOUR_MAPS

POINTS_PER_PIXEL = 0.75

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
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


def image(drawing: Drawing, title: str, kind: str) -> bytes:
    file = io.BytesIO()
    with mpl.rc_context(_STYLE):
        _figure(drawing, title).savefig(file, format=kind, dpi=300)
    return file.getvalue()


def _figure(drawing: Drawing, title: str) -> Figure:
    x, y, marks = drawing
    entries = drawing.legend()
    columns = 3 if max((len(layer.label) for layer in entries), default=0) < 22 else 2
    figure = Figure(figsize=(6.4, 4.4 + 0.22 * -(-len(entries) // columns)), layout="constrained")
    axes = figure.add_subplot()
    handles = {mark.layer: _draw(axes, mark, order) for order, mark in enumerate(marks)}
    axes.set(xscale="log" if x.log else "linear", yscale="log" if y.log else "linear")
    axes.minorticks_on()
    for line, axis in ((axes.xaxis, x), (axes.yaxis, y)):
        line.set_label_text(axis.label)
        if axis.ticks is not None:
            line.set_ticks(list(axis.ticks), list(axis.ticks.values()))
            line.set_ticks([], minor=True)
    axes.set(xlim=x.ends, ylim=y.ends)
    axes.set_title(title, wrap=True)
    axes.tick_params(which="both", direction="in", top=True, right=True)
    axes.tick_params(which="major", length=6)
    if entries:  # outside the frame, where it can hide no data
        labels = [layer.label for layer in entries]
        shown = [handles[layer] for layer in entries]
        figure.legend(shown, labels, loc="outside lower center", ncols=columns)
    return figure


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
        for text, *place in zip(layer.texts, x, y, strict=True):
            axes.annotate(text, tuple(place), (0, 3), textcoords="offset points", **words)
        return axes.plot([], [], linestyle="")[0]
    if layer.mark == "arrows":
        arrow = {**stroke, "arrowstyle": "->", "shrinkA": 0, "shrinkB": 0}
        for start, end, _ in np.column_stack([x, y]).reshape(-1, 3, 2):
            axes.annotate("", tuple(end), tuple(start), arrowprops=arrow)
        return axes.plot([], [], **stroke)[0]
    if layer.mark == "fill":
        pieces = np.split(np.column_stack([x, y]), np.flatnonzero(np.isnan(x)) + 1)
        sides = [side for piece in pieces for side in piece[:-1].T]
        return axes.fill(*sides, linewidth=0, **paint)[0]
    return axes.plot(x, y, solid_capstyle="butt", **stroke)[0]


def _draw_cells(axes: Axes, layer: HeatMap, mark: Placed) -> None:
    z = np.asarray(layer.z, float)
    if z.size:
        colours = LinearSegmentedColormap.from_list(layer.colours, COLOUR_MAPS[layer.colours])
        mesh = axes.pcolormesh(mark.x, mark.y, z, cmap=colours, vmin=layer.low, vmax=layer.high)
        mesh.set(alpha=layer.alpha, rasterized=True, zorder=0)
        axes.figure.colorbar(mesh, label=layer.label, pad=0.02)
