"""A screen whose charts are sent to the browser as changes to live Bokeh plots."""

from countlab.plots.chart import Chart
from countlab.ui.blocks import Figure
from countlab.ui.live.plots import LivePlot
from countlab.ui.page import Page
from countlab.ui.reactive import Results
from countlab.ui.screen import Screen
from countlab.ui.state import State
from countlab.ui.text import label, legend


class LiveScreen(Screen):
    def __init__(self, page: Page, state: State, results: Results) -> None:
        super().__init__(page, state, results)
        self._plots: dict[str, LivePlot] = {}

    def _plot(self, figure: Figure, element: str, chart: Chart) -> None:
        lower = f"{element}-lower"
        for part, panel in zip((element, lower), chart.panels, strict=False):
            plot = self._plots.setdefault(part, LivePlot(f"{figure.name} {part}"))
            self._changes["plots"][f"{part}-canvas"] = plot.update(panel, stacked=bool(chart.lower))
            self._put("html", f"{part}-y", label(panel.y.label))
        if lower in self._plots:
            self._put("shown", lower, bool(chart.lower))
        scale = "".join(layer.label for layer in chart.layers if layer.mark == "image")
        top = chart.x.twin.label if chart.x.twin else ""
        for part, text in (("x", chart.x.label), ("top", top), ("z", scale)):
            self._put("html", f"{element}-{part}", label(text))
        if figure.legend:
            self._put("html", f"{element}-legend", legend(chart.layout.legend()))
