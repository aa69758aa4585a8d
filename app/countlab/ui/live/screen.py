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
        plot = self._plots.setdefault(element, LivePlot(f"{figure.name} {element}"))
        self._changes["plots"][f"{element}-canvas"] = plot.update(chart)
        scale = "".join(layer.label for layer in chart.layers if layer.mark == "image")
        for part, text in (("x", chart.x.label), ("y", chart.y.label), ("z", scale)):
            self._put("html", f"{element}-{part}", label(text))
        if figure.legend:
            self._put("html", f"{element}-legend", legend(chart.layout.legend()))
