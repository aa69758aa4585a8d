"""A figure, defined once for the dashboard, notebooks and print.

    chart = Chart([Line(mu, cls, label="Observed")], x=Axis(r"$\\mu$"), y=Axis("CL$_s$", log=True))
    chart.save("scan.pdf")
    chart.holoviews()

A chart is plain data, because a page makes several for each move of a slider. The plotting
libraries take a second to import, so each is loaded only when it is asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import stats_core as sc
from countlab.plots.axis import Axis
from countlab.plots.drawing import Drawing
from countlab.plots.layers import Layer, Line
from countlab.plots.render.tex import as_text
from stats_core.io.saving import save

if TYPE_CHECKING:
    import holoviews as hv
    import panel as pn

__all__ = ["IMAGE_FORMATS", "Axis", "Chart", "Line", "image_format"]

IMAGE_FORMATS = ("svg", "pdf", "png", "html")


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """Layers on two axes, drawn in order.

    Attributes
    ----------
    layers
        What is drawn, from the back to the front.
    x, y
        The axes.
    title
        It heads the figure outside the dashboard.
    lower
        A small panel underneath, such as a ratio. It takes this chart's x axis and legend.
    """

    layers: Sequence[Layer]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    title: str = ""
    lower: "Chart | None" = None

    @cached_property
    def layout(self) -> Drawing:
        return Drawing.of(self.layers, self.x, self.y)

    @property
    def panels(self) -> list["Chart"]:
        """The chart as plain ones, from the top down."""
        if self.lower is None:
            return [self]
        x = self.layout.x
        return [replace(self, x=replace(x, bare=True), lower=None), replace(self.lower, x=x)]

    @property
    def _drawings(self) -> list[Drawing]:
        return [panel.layout for panel in self.panels]

    def holoviews(self) -> "hv.Overlay | hv.Layout":
        """Return the chart as HoloViews elements, with named dimensions, styled for Bokeh."""
        from countlab.plots.render.holoviews import composed

        return composed(self._drawings, self.title)

    def image(self, kind: str) -> bytes:
        """Return the chart in publication style, as "svg", "pdf" or "png", or as a web page."""
        if kind == "html":
            from countlab.plots.render.holoviews import web_page

            return web_page(self._drawings, self.title)
        from countlab.plots.render.matplotlib import image

        return image(self._drawings, self.title, kind)

    def save(self, path: str | Path) -> None:
        """Write the chart as an image or an interactive page, as the file's suffix says."""
        save(path, self.image(image_format(path)))

    def __panel__(self) -> "pn.pane.HoloViews":
        """Let a chart stand wherever Panel takes a component."""
        import panel as pn

        # Charts share names of dimensions, but not their ranges.
        return pn.pane.HoloViews(self.holoviews(), linked_axes=False, sizing_mode="stretch_width")

    def __repr__(self) -> str:
        names = ", ".join(as_text(layer.label) for layer in self.layout.legend())
        return f"<Chart {as_text(self.title)!r}: {self.y.name} against {self.x.name} ({names})>"

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return self.image("png"), {"width": 640}


def image_format(path: str | Path) -> str:
    """Return the format that `path` asks for."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in IMAGE_FORMATS:
        raise sc.InputError(
            "plot", f"A plot's file must end in .svg, .pdf, .png or .html, got '{path}'."
        )
    return kind
