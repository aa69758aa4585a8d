"""What a chart can hold.

Each layer reduces itself to one of a few marks, so a renderer has only those to draw.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from countlab.plots.palette import INK
from stats_core.types import Floats

Mark: TypeAlias = Literal["path", "fill", "points", "arrows", "image", "text", "rule"]
Dash: TypeAlias = Literal["solid", "dashed", "dotted", "dashdot"]
Shape: TypeAlias = Literal["circle", "cross", "square", "triangle", "diamond"]

DASHES: dict[Dash, tuple[int, ...]] = {
    "solid": (),
    "dashed": (6, 4),
    "dotted": (2, 3),
    "dashdot": (7, 3, 2, 3),
}


def _aligned(*values: ArrayLike) -> tuple[Floats, ...]:
    arrays = tuple(np.array(value, float, copy=None, ndmin=1) for value in values)
    alike = all(array.shape == arrays[0].shape for array in arrays)
    return arrays if alike else np.broadcast_arrays(*arrays)


def _pieces(*corners: ArrayLike) -> Floats:
    """Join many short paths, given corner by corner, into one that NaN breaks."""
    paths = np.full((np.broadcast(*corners).size, len(corners) + 1), np.nan)
    for index, corner in enumerate(corners):
        paths[:, index] = corner
    return paths.ravel()


@dataclass(frozen=True, eq=False)
class Layer:
    """One thing drawn in one style. With a `label` and any data, it has a legend entry."""

    _: KW_ONLY
    colour: str = INK
    label: str = ""
    alpha: float = 1.0
    width: float = 2.0
    dash: Dash = "solid"
    twin: bool = False
    """Whether its x is on the second scale of the axis."""

    data: ClassVar[tuple[str, ...]] = ()
    """The fields that hold numbers. Every other field is style."""
    mark: ClassVar[Mark] = "path"

    def outline(self) -> tuple[Floats, Floats]:
        """Return the x and y of the mark's vertices."""
        numbers = self.numbers()
        return numbers["x"], numbers["y"]

    def numbers(self) -> dict[str, Any]:
        """Return the layer's data as columns of equal length."""
        return dict(zip(self.data, _aligned(*(getattr(self, n) for n in self.data)), strict=True))

    def style(self) -> tuple[Any, ...]:
        """Return what must stay the same for a live plot to be reused."""
        free = (*self.data, "label")
        return self.mark, *(getattr(self, f.name) for f in fields(self) if f.name not in free)


@dataclass(frozen=True, eq=False)
class Line(Layer):
    """A curve. NaN breaks it."""

    x: ArrayLike
    y: ArrayLike
    data = ("x", "y")


@dataclass(frozen=True, eq=False)
class Steps(Layer):
    """The outline of a histogram, with one more edge than heights."""

    edges: ArrayLike
    y: ArrayLike
    data = ("edges", "y")

    def numbers(self) -> dict[str, Any]:
        edges = np.asarray(self.edges, float)
        return {"x": edges[:-1], "x_end": edges[1:], "y": np.asarray(self.y, float)}

    def outline(self) -> tuple[Floats, Floats]:
        edges, y = np.asarray(self.edges, float), np.asarray(self.y, float)
        return np.repeat(edges, 2)[1:-1], np.repeat(y, 2)


@dataclass(frozen=True, eq=False)
class Band(Layer):
    """The area between two curves. With `steps`, `x` holds bin edges. NaN leaves a gap."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    steps: bool = False
    hatched: bool = False
    alpha: float = 0.3
    data = ("x", "low", "high")
    mark = "fill"

    def numbers(self) -> dict[str, Any]:
        x = np.asarray(self.x, float)
        across = {"x": x[:-1], "x_end": x[1:]} if self.steps else {"x": x}
        _, low, high = _aligned(across["x"], self.low, self.high)
        return {**across, "low": low, "high": high}

    def outline(self) -> tuple[Floats, Floats]:
        numbers = self.numbers()
        x, low, high = np.asarray(self.x, float), numbers["low"], numbers["high"]
        if self.steps:
            x, low, high = np.repeat(x, 2)[1:-1], np.repeat(low, 2), np.repeat(high, 2)
        known = np.flatnonzero(~np.isnan(x) & ~np.isnan(low) & ~np.isnan(high))
        runs = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)
        gap = [np.nan]
        return (
            np.concatenate([part for i in runs for part in (x[i], x[i[::-1]], gap)]),
            np.concatenate([part for i in runs for part in (high[i], low[i[::-1]], gap)]),
        )


@dataclass(frozen=True, eq=False)
class Stems(Layer):
    """Upright lines from zero, for discrete outcomes."""

    x: ArrayLike
    y: ArrayLike
    data = ("x", "y")

    def outline(self) -> tuple[Floats, Floats]:
        x, y = _aligned(self.x, self.y)
        return _pieces(x, x), _pieces(0, y)


@dataclass(frozen=True, eq=False)
class Points(Layer):
    """Markers, `size` pixels across."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    shape: Shape = "circle"
    size: float = 6
    hollow: bool = False
    width: float = 1.3
    data = ("x", "y")
    mark = "points"


@dataclass(frozen=True, eq=False)
class ErrorBars(Layer):
    """Upright intervals. If `sideways`, they lie flat at the heights `x`."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    sideways: bool = False
    width: float = 1.3
    data = ("x", "low", "high")

    def outline(self) -> tuple[Floats, Floats]:
        x, low, high = _aligned(self.x, self.low, self.high)
        across, along = _pieces(x, x), _pieces(low, high)
        return (along, across) if self.sideways else (across, along)


@dataclass(frozen=True, eq=False)
class Bars(Layer):
    """Bars from `base` to `y`, each `span` wide in the units of x.

    If `sideways`, they lie flat at the heights `x`. To stack bars, give each the last `y` as base.
    """

    x: ArrayLike
    y: ArrayLike
    span: ArrayLike = 0.8
    base: ArrayLike = 0.0
    _: KW_ONLY
    sideways: bool = False
    hollow: bool = False
    data = ("x", "y", "span", "base")

    @property
    def mark(self) -> Mark:  # type: ignore[override]
        return "path" if self.hollow else "fill"

    def outline(self) -> tuple[Floats, Floats]:
        x, y, span, base = _aligned(self.x, self.y, self.span, self.base)
        left, right = x - span / 2, x + span / 2
        across, along = _pieces(left, left, right, right), _pieces(base, y, y, base)
        return (along, across) if self.sideways else (across, along)


@dataclass(frozen=True, eq=False)
class Segments(Layer):
    """Straight lines, or arrows, from (x0, y0) to (x1, y1)."""

    x0: ArrayLike
    y0: ArrayLike
    x1: ArrayLike
    y1: ArrayLike
    arrows: bool = False
    data = ("x0", "y0", "x1", "y1")

    @property
    def mark(self) -> Mark:  # type: ignore[override]
        return "arrows" if self.arrows else "path"

    def outline(self) -> tuple[Floats, Floats]:
        x0, y0, x1, y1 = _aligned(self.x0, self.y0, self.x1, self.y1)
        return _pieces(x0, x1), _pieces(y0, y1)


@dataclass(frozen=True, eq=False)
class HeatMap(Layer):
    """Cells coloured by `z[row, column]`, centred on rising `y[row]` and `x[column]`."""

    x: ArrayLike
    y: ArrayLike
    z: ArrayLike
    low: float
    high: float
    """The values at the two ends of the colour scale."""
    _: KW_ONLY
    colours: str = "diverging"
    data = ("x", "y", "z", "low", "high")
    mark = "image"

    def numbers(self) -> dict[str, Any]:
        x, y = np.meshgrid(*self.outline())
        return {"x": x.ravel(), "y": y.ravel(), "z": np.asarray(self.z, float).ravel()}

    def outline(self) -> tuple[Floats, Floats]:
        return np.asarray(self.x, float), np.asarray(self.y, float)


@dataclass(frozen=True, eq=False)
class Labels(Layer):
    """Plain text standing just above points, or `inside` the cells that are centred on them."""

    x: ArrayLike
    y: ArrayLike
    texts: Sequence[str]
    _: KW_ONLY
    align: Literal["left", "center", "right"] = "center"
    inside: bool = False
    data = ("x", "y", "texts")
    mark = "text"

    def numbers(self) -> dict[str, Any]:
        x, y = _aligned(self.x, self.y)
        return {"x": x, "y": y, "text": list(self.texts)}


@dataclass(frozen=True, eq=False)
class Rule(Layer):
    """A line across the chart at `x` or at `y`. On a page, dragging it sets parameter `drags`."""

    _: KW_ONLY
    x: float | None = None
    y: float | None = None
    drags: str = ""
    width: float = 1.5
    data = ("x", "y")
    mark = "rule"

    def numbers(self) -> dict[str, Any]:
        places = {"x": self.x, "y": self.y}
        return {name: np.array([at], float) for name, at in places.items() if at is not None}

    def outline(self) -> tuple[Floats, Floats]:
        return np.array([self.x], float), np.array([self.y], float)
