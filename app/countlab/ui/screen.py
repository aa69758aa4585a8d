"""What a page shows to one visitor, and the least that must change to bring it up to date."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from markupsafe import escape

from countlab.plots.chart import Chart
from countlab.ui.blocks import About, Block, Card, Figure, Fold, Table, Tabs, Text
from countlab.ui.controls import Choice, Control
from countlab.ui.page import Page
from countlab.ui.reactive import Function, Outcome, Results, UnavailableError
from countlab.ui.state import State
from countlab.ui.tables import table


class Screen:
    def __init__(self, page: Page, state: State, results: Results) -> None:
        self.open_folds: set[str] = set()
        self._outdated = False
        self._told: set[str] = set()
        """The failures that the card at hand already tells."""
        self._wiped: set[str] = set()
        self._wiped_at = self._wiping_values(state)
        self._subjects: dict[Block, object] = {}
        self._page = page
        self._state = state
        self._results = results
        self._drawn: dict[str, Outcome] = {}
        self._sent: dict[tuple[str, str], Any] = {}
        self._changes: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    def changes(self, *, outdated: bool, also: Callable[[], None] = lambda: None) -> dict[str, Any]:
        """Work out what is on screen. Return {kind of change: {element's id: its new value}}.

        Every result is `outdated` while a field holds something that the state does not.
        The jobs that `also` asks for are kept, like those of the screen.
        """
        self._outdated, self._told = outdated, set()
        if (values := self._wiping_values(self._state)) != self._wiped_at:
            self._wiped_at = values
            self._wipe(self._page.ids)
        self._results.begin()
        try:
            self._visit([*self._page.sidebar, *self._page.content])
            also()
        finally:
            self._results.drop_unused()
        changes, self._changes = self._changes, defaultdict(dict)
        return dict(changes)

    def forget(self) -> None:
        """Let go of every result, with the inputs that it holds."""
        self._results.clear()
        self._drawn.clear()

    @staticmethod
    def _wiping_values(state: State) -> list[Any]:
        return [getattr(state, name) for name in state.wipes]

    def _wipe(self, blocks: Iterable[Block]) -> None:
        """Empty or hide what was drawn in them, also in closed tabs, until it is drawn anew."""
        elements = {self._page.ids[block] for block in blocks}
        for kind, part in [each for each in self._sent if each[1].partition("-")[0] in elements]:
            self._drawn.pop(part, None)
            if kind == "html" and ("stale", part) in self._sent:
                self._put("html", part, "")
            elif kind == "stale" and ("html", part) not in self._sent:
                self._wiped.add(part)
                self._put("shown", part, False)

    def _put(self, kind: str, element: str, value: Any) -> None:
        if self._sent.get((kind, element)) != value:
            self._sent[kind, element] = self._changes[kind][element] = value

    def _visit(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            element = self._page.ids[block]
            if block.when is None or self._holds(block.when, element):
                around = self._told
                if isinstance(block, Card | Figure | Table):
                    self._told = set()
                if self._page.shows(block, self._state.embed):
                    self._draw(block, element)
                self._visit(self._open_children(block, element))
                self._told = around

    def _holds(self, condition: Function, element: str) -> bool:
        with suppress(UnavailableError):  # it stays as it was until the answer comes
            self._put("shown", f"{element}-when", bool(self._results.call(condition).value))
        return bool(self._sent.get(("shown", f"{element}-when")))

    def _open_children(self, block: Block, element: str) -> Iterable[Block]:
        if isinstance(block, Tabs):
            return [block.panes[getattr(self._state, block.name)]]
        return () if isinstance(block, Fold) and element not in self.open_folds else block.children

    def _draw(self, block: Block, element: str) -> None:
        if isinstance(block, About) and block.when:
            self._follow(block, block.when)
        elif isinstance(block, Text) and callable(block.content):
            self._show_html(element, element, block.content, escape)
        elif isinstance(block, Table):
            self._show_html(element, f"{element}-rows", block.rows, table)
        elif isinstance(block, Figure):
            draw = partial(self._plot, block, element)
            self._show(element, f"{element}-plot", block.chart, draw)
        elif isinstance(block, Choice):
            with suppress(UnavailableError):
                self._put("choices", element, self._results.call(block.choices).value._asdict())
        elif isinstance(block, Fold) and block.opens:
            self._open(block.opens, element)
        elif isinstance(block, Control) and block.up_to:
            with suppress(UnavailableError):
                self._put("ends", element, self._results.call(block.up_to).value)

    def _follow(self, block: Block, naming: Function) -> None:
        with suppress(UnavailableError):
            subject = self._results.call(naming).value
            if subject != self._subjects.get(block, subject):
                self._wipe(block.walk())
            self._subjects[block] = subject

    def _open(self, condition: Function, element: str) -> None:
        """Follow a change of the condition. In between, the visitor opens and closes the fold."""
        with suppress(UnavailableError):
            holds = bool(self._results.call(condition).value)
            if holds != self._sent.get(("opened", element), False):
                self._put("opened", element, holds)
                (self.open_folds.add if holds else self.open_folds.discard)(element)

    def _show_html(self, element: str, part: str, function: Function, render: Function) -> None:
        self._show(element, part, function, lambda x: self._put("html", part, render(x or "")))

    def _show(
        self, element: str, part: str, function: Function, draw: Callable[[Any], None]
    ) -> None:
        """Draw the function's value in the element's `part`, if it is new.

        Without one the last stays, marked stale, unless the block can say why it has none.
        """
        try:
            outcome = self._results.call(function)
        except UnavailableError as missing:
            ready, reasons = False, missing.reasons
        else:
            if self._drawn.get(part) is not outcome:
                self._drawn[part] = outcome
                self._wiped.discard(part)
                try:
                    draw(outcome.value)
                except Exception as error:
                    outcome.fail(error)
                    self._results.used.append(outcome)
            ready, reasons = outcome.ready, outcome.reasons
        self._put("stale", part, self._outdated or not (ready or reasons))
        if self._page.essential or self._state.wipes:
            self._put("shown", part, ready or not (reasons or part in self._wiped))
        if self._page.essential:
            untold = [why for why in dict.fromkeys(reasons) if why not in self._told]
            self._told.update(untold)
            self._put("html", f"{element}-why", escape(" ".join(untold)))

    def _plot(self, figure: Figure, element: str, chart: Chart) -> None:
        self._changes["charts"][element] = chart
