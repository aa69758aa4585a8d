"""A page's blocks as Panel components, and how a visit's replies change them."""

import asyncio
import base64
import io
from collections.abc import Callable, Iterable, Mapping
from functools import partial, singledispatchmethod
from typing import Any

import panel as pn
from markupsafe import Markup, escape

from countlab.plots.render.tex import as_text
from countlab.ui.blocks import Block, Card, Figure, Fold, Grid, Table, Tabs, Text
from countlab.ui.controls import (
    Button,
    Choice,
    Choices,
    Control,
    Download,
    Group,
    Presets,
    Report,
    Upload,
)
from countlab.ui.page import Page, evaluate
from countlab.ui.state import State, options
from countlab.ui.tables import as_csv
from countlab.ui.text import label
from countlab.ui.uploads import as_sent
from countlab.ui.viewer.plot import Plot
from countlab.ui.viewer.prose import Prose
from countlab.ui.viewer.widgets import WIDE, Chooser, end_slider, widget_for
from stats_core.report.numbers import as_typed

_STACK: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0}
_NARROWEST_COLUMN = "23rem"
_CONTROLS_WIDTH = 280


def strength(faded: bool) -> dict[str, str]:
    """The style of a result, which fades while it is out of date."""
    return {"opacity": "0.4" if faded else "1"}


class Layout:
    """The components of one view. They make their requests through `ask`, as a browser would."""

    def __init__(self, page: Page, state: State, ask: Callable[[dict[str, Any]], None]) -> None:
        self._page, self._state, self._ask = page, state, ask
        self._elements: dict[str, Any] = {}
        self._prose: dict[str, Prose] = {}
        self._plots: dict[str, Plot] = {}
        self._slider_ends: dict[str, Callable[[float], None]] = {}
        self._downloads: list[Any] = []
        self._choosers: dict[str, Chooser] = {}
        self.by_name: dict[str, pn.Column] = {}
        """The figures and tables."""

    def stack(self, blocks: Iterable[Block], **settings: Any) -> pn.Column:
        return pn.Column(*map(self._placed, blocks), **{**_STACK, **settings})

    def controls(self) -> pn.Column:
        """The sidebar, and a field for each setting that the dashboard's own scripts would set."""
        column = self.stack(self._page.sidebar, sizing_mode=None, width=_CONTROLS_WIDTH)
        blocks = self._page.ids
        placed = {getattr(block, key, "") for block in blocks for key in ("name", "name_to")}
        others = [name for name in self._page.private if name not in placed]
        column.extend(widget_for(Control(name), self._state, self._enter) for name in others)
        return column

    def update(self, reply: Mapping[str, Any]) -> None:
        for download in self._downloads:  # its numbers would be those of the last good entry
            download.disabled = bool(reply.get("refused"))
        for element, stale in reply.get("stale", {}).items():
            self._elements[element].styles = strength(stale)
        for element, shown in reply.get("shown", {}).items():
            self._elements[element].visible = shown
        for element, markup in reply.get("html", {}).items():
            self._prose[element].show(markup)
        for element, high in reply.get("ends", {}).items():
            self._slider_ends[element](high)
        for element, choices in reply.get("choices", {}).items():
            self._choosers[element].offer(Choices(**choices))
        for element, opened in reply.get("opened", {}).items():
            self._elements[element].collapsed = not opened
        if file := reply.get("file"):
            content, name = io.BytesIO(base64.b64decode(file["data"])), file["name"]
            saver = self._elements[file["element"]]
            saver.param.update(file=content, filename=name, label=f"Save {name}", visible=True)
        for element, chart in reply.get("charts", {}).items():
            self._plots[element].show(chart)

    def _enter(self, name: str, value: Any) -> None:
        self._ask({"set": {name: as_typed(value)}})

    def _placed(self, block: Block) -> Any:
        element = self._page.ids[block]
        component = self._build(block, element)
        if block.when is not None:
            component = pn.Column(component, visible=False, **_STACK)
            self._elements[f"{element}-when"] = component
        return component

    def _live(self, element: str, prose: Prose) -> Any:
        self._prose[element], self._elements[element] = prose, prose.pane
        return prose.pane

    def _with_why(self, element: str, component: Any) -> Any:
        """Add the place where a block says why it has no result, if the page's blocks do."""
        if not self._page.essential:
            return component
        return pn.Column(component, self._live(f"{element}-why", Prose(style="warning")), **_STACK)

    def _titled(self, title: str, *components: Any) -> pn.Column:
        heading = Prose(title and Markup("<h2>{}</h2>").format(label(title)))
        return pn.Column(heading.pane, *components, **_STACK)

    def _button(self, text: str, element: str, value: str = "") -> Any:
        def press(_: object) -> None:
            self._ask({"press": [element, value]})

        return pn.widgets.Button(label=as_text(text), on_click=press, margin=(3, 0, 3, 10))

    @singledispatchmethod
    def _build(self, block: Block, element: str) -> Any:
        return self.stack(block.children)

    @_build.register
    def _text(self, block: Text, element: str) -> Any:
        fixed = "" if callable(block.content) else escape(block.content)
        return self._with_why(element, self._live(element, Prose(fixed, block.style)))

    @_build.register
    def _figure(self, block: Figure, element: str) -> Any:
        plot = self._plots[element] = Plot(block, self._enter)
        self._elements[f"{element}-plot"] = plot.pane
        shown = self._with_why(element, plot.pane)
        self.by_name[block.name] = self._titled(block.title, shown, self.stack(block.children))
        return self.by_name[block.name]

    @_build.register
    def _table(self, block: Table, element: str) -> Any:
        rows = self._with_why(element, self._live(f"{element}-rows", Prose()))

        async def csv() -> io.BytesIO:
            values = {name: getattr(self._state, name) for name in self._page.parameters}
            inputs = self._page.inputs(block, self._state)
            found = await asyncio.to_thread(evaluate, self._page, block.rows, **values)
            return io.BytesIO(as_csv(found, inputs))

        download = pn.widgets.FileDownload(callback=csv, filename=f"{block.name}.csv", label="CSV")
        self._downloads.append(download)
        below = self.stack(block.children)
        self.by_name[block.name] = self._titled(block.title, rows, below, download)
        return self.by_name[block.name]

    @_build.register
    def _grid(self, block: Grid, element: str) -> Any:
        width = f"min(100%, max({_NARROWEST_COLUMN}, {99 / block.columns:g}%))"
        columns = f"repeat(auto-fit, minmax({width}, 1fr))"
        style = f":host {{ display: grid !important; grid-template-columns: {columns}; }}"
        return self.stack(block.children, stylesheets=[style])

    @_build.register
    def _card(self, block: Card, element: str) -> Any:
        return self._titled(block.title, self.stack(block.children))

    @_build.register
    def _group(self, block: Group, element: str) -> Any:
        inside = self.stack(block.children)
        return _folded(block.title, inside) if block.folded else self._titled(block.title, inside)

    @_build.register
    def _fold(self, block: Fold, element: str) -> Any:
        card = self._elements[element] = _folded(block.title, self.stack(block.children))
        card.param.watch(lambda event: self._ask({"folds": {element: not event.new}}), "collapsed")
        return card

    @_build.register
    def _tabs(self, block: Tabs, element: str) -> Any:
        titles, values = zip(*options(self._state.param[block.name]).values(), strict=True)
        panes = [self.stack(block.panes[value].children) for value in values]
        tabs = pn.Tabs(*zip(map(as_text, titles), panes, strict=True), dynamic=True, **_STACK)

        def follow(*_: object) -> None:
            tabs.active = values.index(getattr(self._state, block.name))

        follow()
        self._state.param.watch(follow, block.name)
        tabs.param.watch(lambda event: self._enter(block.name, values[event.new]), "active")
        return tabs

    @_build.register
    def _control(self, block: Control, element: str) -> Any:
        widget = widget_for(block, self._state, self._enter)
        self._slider_ends[element] = partial(end_slider, widget, block)
        return widget

    @_build.register
    def _choice(self, block: Choice, element: str) -> Any:
        self._choosers[element] = Chooser(block, self._state, self._enter)
        return self._choosers[element].widget

    @_build.register
    def _download(self, block: Download | Report, element: str) -> Any:
        """The file takes a while to make, and a second button then saves it."""
        saver = self._elements[element] = pn.widgets.FileDownload(visible=False)

        def press(_: object) -> None:
            saver.visible = False
            self._ask({"download": [element, ""]})

        return pn.Row(pn.widgets.Button(label=as_text(block.label), on_click=press), saver)

    @_build.register
    def _presets(self, block: Presets, element: str) -> Any:
        return pn.FlexBox(*(self._button(title, element, title) for title in block.scenarios))

    @_build.register
    def _action(self, block: Button, element: str) -> Any:
        return self._button(block.label, element)

    @_build.register
    def _upload(self, block: Upload, element: str) -> Any:
        chooser = pn.widgets.FileInput(multiple=True, **WIDE)
        chooser.param.watch(partial(self._take_file, block, chooser), ["value", "filename"])
        return self._titled(block.label, chooser)

    def _take_file(self, block: Upload, chooser: Any, *_: object) -> None:
        if chooser.value and len(chooser.value) == len(chooser.filename or ()):
            content, names = as_sent(dict(zip(chooser.filename, chooser.value, strict=True)))
            self._ask({"set": {block.name: content, block.name_to: names}})


def _folded(title: str, inside: pn.Column) -> Any:
    return pn.Card(inside, title=as_text(title), collapsed=True, **WIDE)
