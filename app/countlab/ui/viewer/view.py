"""One page as a Panel component: a second kind of client for the page's `Visit`."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import panel as pn
from markupsafe import Markup

from countlab.plots.chart import Chart
from countlab.plots.render.holoviews import prepare_notebook
from countlab.ui.blocks import Figure
from countlab.ui.live.visit import Visit
from countlab.ui.page import Page
from countlab.ui.screen import Screen
from countlab.ui.state import assign, parse, typed_form
from countlab.ui.viewer.layout import Layout, strength
from countlab.ui.viewer.prose import Prose
from countlab.ui.viewer.threads import in_thread
from stats_core.errors import choice

_IN_VIEW = {"position": "sticky", "bottom": "0"}


class PageView(pn.viewable.Viewer):
    """A page with Panel widgets and HoloViews plots. `countlab.view` makes one.

    Attributes
    ----------
    state
        The page's parameters, as a `param.Parameterized`. Set them, or watch them.
    controls, content
        The two halves of the page, to arrange in a layout of your own. `view[name]` is one figure
        or table.
    charts
        The latest `Chart` of each figure that has been shown, by name.
    """

    def __init__(self, page: Page, values: Mapping[str, Any]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        prepare_notebook()
        self._page = page
        self._visit = Visit(page, self._show, screen=Screen, run=in_thread)
        self.state = self._visit.state
        self.charts: dict[str, Chart] = {}
        assign(self.state, _checked(page, values))

        self._layout = Layout(page, self.state, self._follow_widget)
        self._problems = Prose(style="error")
        self._progress = pn.indicators.Progress(sizing_mode="stretch_width", align="center")
        self._stop = pn.widgets.Button(on_click=self._stop_or_resume)
        self._status = pn.Row(self._progress, self._stop, visible=False, styles=_IN_VIEW)
        self._results = self._layout.stack(page.content)
        self.controls = self._layout.controls()
        self.content = pn.Column(
            self._problems.pane, self._results, self._status, sizing_mode="stretch_width"
        )
        self._is_receiving = self._is_cancelled = False
        self._unused: list[str] = []
        self._rested: asyncio.Event | None = None
        self.state.param.watch(self._follow_state, list(page.parameters))

        if _is_served():
            pn.state.on_session_destroyed(lambda context: self._visit.close())
            self._ask({})
        else:  # whole when it is first shown, saved or read; a notebook's own loop is busy now
            with ThreadPoolExecutor(1) as thread:
                thread.submit(self._ask, {}).result()

    def __panel__(self) -> pn.Row:
        return pn.Row(self.controls, self.content, sizing_mode="stretch_width")

    def __getitem__(self, name: str) -> pn.Column:
        return self._layout.by_name[choice("name", name, self._layout.by_name)]

    def __repr__(self) -> str:
        return f"<countlab view of {self._page.title}: see .state, .charts, .controls and .content>"

    def _follow_state(self, *events: Any) -> None:
        if not self._is_receiving:
            self._unused = [each.name for each in events if each.name in self.state.withheld()]
        self._ask({})

    def _follow_widget(self, request: dict[str, Any]) -> None:
        self._unused = []
        self._ask(request)

    def _ask(self, request: dict[str, Any]) -> None:
        """Hand a request to the visit, on an event loop. Without one, wait for every result."""
        if _is_on_a_loop():
            if not self._is_receiving:  # else it is the visit's own change, to which it will reply
                self._receive(request)
        elif _is_served():
            pn.state.execute(partial(self._settle, request))
        else:
            asyncio.run(self._settle(request, wait=True))

    async def _settle(self, request: dict[str, Any], wait: bool = False) -> None:
        self._rested = asyncio.Event()
        self._receive(request)
        if wait:
            await self._rested.wait()

    def _receive(self, request: dict[str, Any]) -> None:
        self._is_receiving = True
        try:
            self._visit.receive(request)
        finally:
            self._is_receiving = False

    def _stop_or_resume(self, _: object) -> None:
        self._ask({"job": "retry" if self._is_cancelled else "cancel"})

    def _show(self, reply: Mapping[str, Any]) -> None:
        progress, self._is_cancelled = reply.get("progress"), reply.get("cancelled", False)
        if progress is None and self._rested:
            self._rested.set()
        for block, element in self._page.ids.items():
            if isinstance(block, Figure) and element in reply.get("charts", ()):
                self.charts[block.name] = reply["charts"][element]
        refused = reply.get("refused", {}).values()
        problems = [*refused, *(why for _, why in reply.get("errors", ())), *reply.get("notes", ())]
        problems += [f"{name} is not used with these settings." for name in self._unused]
        problems += [reply["failure"]] if "failure" in reply else []
        problems += filter(None, (reply.get("toast"), reply.get("waiting")))
        with pn.io.hold():
            self._layout.update(reply)
            self._problems.show(Markup("<br>").join(problems))
            self._results.styles = strength(bool(refused))
            self._status.visible = progress is not None or self._is_cancelled
            self._progress.value = round(100 * (progress or 0))
            self._stop.label = "Run again" if self._is_cancelled else "Cancel"


def _is_on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _is_served() -> bool:
    return bool(pn.state.curdoc and pn.state.curdoc.session_context)


def _checked(page: Page, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values as a link would give them, with those that they imply. Files stay bytes."""
    for name in values:
        choice("setting", name, page.parameters)
    files = {name: value for name, value in values.items() if isinstance(value, bytes)}
    typed = {name: typed_form(value) for name, value in values.items() if name not in files}
    return files | {
        name: parse(page.parameters[name], text, longest=page.longest[name])
        for name, text in page.state.completed(typed).items()
    }
