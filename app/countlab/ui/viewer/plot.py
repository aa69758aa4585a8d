"""A figure as a HoloViews plot that follows its chart."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import holoviews as hv
import panel as pn

from countlab.plots.chart import Chart
from countlab.plots.layers import Rule
from countlab.plots.render.holoviews import HEIGHT, LOWER, height_of
from countlab.ui.blocks import Figure

_HEIGHT = 260
"""In pixels, for a figure whose own height follows the dashboard's window."""
_ROOM_FOR_LABELS = 60


class Plot:
    """`move(name, value)` is called when a tap on the plot moves a marker."""

    def __init__(self, figure: Figure, move: Callable[[str, float], None]) -> None:
        self._figure, self._move = figure, move
        self._height = _ROOM_FOR_LABELS + (
            figure.height if isinstance(figure.height, int) else _HEIGHT
        )
        self._form: object = None
        self._ends: object = None
        self._pipe = hv.streams.Pipe()
        self._single = pn.pane.HoloViews(
            height=self._height, sizing_mode="stretch_width", linked_axes=False
        )
        self.pane = pn.Column(self._single, sizing_mode="stretch_width", margin=0)

    def show(self, chart: Chart) -> None:
        """Send only new numbers where the form of the plot stays, which keeps its tools' state."""
        if chart.lower:
            # Bokeh's own grid of plots collapses if it is added to a page that is already drawn.
            panels = zip(replace(chart, title="").holoviews(), (HEIGHT, LOWER), strict=True)
            self.pane[:] = [
                pn.pane.HoloViews(panel, height=height, sizing_mode="stretch_width")
                for panel, height in panels
            ]
            return
        if self._single not in self.pane:
            self.pane[:] = [self._single]
        self._single.height = height = height_of(chart.layout, self._height)
        overlay = chart.holoviews().opts(
            title="", height=height, show_legend=self._figure.legend, backend="bokeh"
        )
        form = (
            [(type(element), element.label) for element in overlay],
            [layer.style() for layer in chart.layers],
            [(axis.label, axis.log, axis.ticks, axis.twin) for axis in (chart.x, chart.y)],
        )
        before, self._ends = self._ends, (chart.layout.x.ends, chart.layout.y.ends)
        if form == self._form:
            # HoloViews keeps its ranges, and so a zoom, unless a frame that it holds is framewise.
            first = next(iter(overlay))
            first.opts(framewise=self._ends != before, backend="bokeh")
            self._pipe.send(overlay)
            first.opts(framewise=False, backend="bokeh")
            return
        self._form, self._pipe = form, hv.streams.Pipe(data=overlay)
        markers = [layer for layer in chart.layers if isinstance(layer, Rule) and layer.drags]
        streams = [self._pipe, *map(self._taps_for, markers[:1])]
        self._single.object = hv.DynamicMap(lambda data, **_: data, streams=streams)

    def _taps_for(self, marker: Rule) -> hv.streams.Tap:
        def tapped(**place: Any) -> None:
            if (value := place["y" if marker.x is None else "x"]) is not None:
                self._move(marker.drags, float(f"{value:.3g}"))

        taps = hv.streams.Tap()
        taps.add_subscriber(tapped)
        return taps
