"""A chart made ready for a renderer: both axes fitted, and each layer as vertices."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from countlab.plots.axis import MARGIN, Axis
from countlab.plots.layers import Layer
from countlab.plots.palette import INK, MUTED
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
        marks = [m._replace(x=x.from_twin(m.x)) if m.layer.twin else m for m in marks]
        marks = [
            Placed(m.layer, x.edges(m.x), y.edges(m.y)) if m.layer.mark == "image" else m
            for m in marks
        ]
        margin = 0 if any(layer.mark == "image" for layer in layers) else MARGIN
        x = x.fitted(np.concatenate([[], *(mark.x for mark in marks)]), margin)
        y = y.fitted(np.concatenate([[], *(mark.y for mark in marks)]), margin)
        return cls(x, y, [Placed(m.layer, x.drawable(m.x), y.drawable(m.y)) for m in marks])

    def series(self) -> list[str]:
        """Return the label that each layer goes by, which may be none.

        A layer without one, such as the bars on some points, takes that of the only labelled layer
        of its colour.
        """
        labels = defaultdict(set)
        for layer, _, _ in self.marks:
            if layer.label and layer.mark != "rule" and layer.colour not in (INK, MUTED):
                labels[layer.colour].add(layer.label)
        sole = {colour: found.pop() for colour, found in labels.items() if len(found) == 1}
        return [layer.label or sole.get(layer.colour, "") for layer, _, _ in self.marks]

    def legend(self) -> list[Layer]:
        """Return the first layer with each label, leaving out those that draw nothing."""
        entries: dict[str, Layer] = {}
        for mark in self.marks:
            if mark.layer.label and mark.layer.mark != "image" and mark.is_drawn:
                entries.setdefault(mark.layer.label, mark.layer)
        return list(entries.values())
