"""A chart made ready for a renderer: both axes fitted, and each layer as vertices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from countlab.plots.axis import MARGIN, Axis
from countlab.plots.layers import Layer
from stats_core.types import Floats


class Placed(NamedTuple):
    """A layer with the vertices to draw: for a heat map, the edges of its cells."""

    layer: Layer
    x: Floats
    y: Floats

    @property
    def is_drawn(self) -> bool:
        return not (np.isnan(self.x).all() and np.isnan(self.y).all())


class Drawing(NamedTuple):
    x: Axis
    y: Axis
    marks: list[Placed]

    @classmethod
    def of(cls, layers: Sequence[Layer], x: Axis, y: Axis) -> "Drawing":
        marks = [Placed(layer, *layer.outline()) for layer in layers]
        marks = [
            Placed(m.layer, x.edges(m.x), y.edges(m.y)) if m.layer.mark == "image" else m
            for m in marks
        ]
        margin = 0 if any(layer.mark == "image" for layer in layers) else MARGIN
        x = x.fitted(np.concatenate([[], *(mark.x for mark in marks)]), margin)
        y = y.fitted(np.concatenate([[], *(mark.y for mark in marks)]), margin)
        return cls(x, y, [Placed(m.layer, x.drawable(m.x), y.drawable(m.y)) for m in marks])

    def legend(self) -> list[Layer]:
        """Return the first layer with each label, leaving out those that draw nothing."""
        entries: dict[str, Layer] = {}
        for mark in self.marks:
            if mark.layer.label and mark.layer.mark != "image" and mark.is_drawn:
                entries.setdefault(mark.layer.label, mark.layer)
        return list(entries.values())
