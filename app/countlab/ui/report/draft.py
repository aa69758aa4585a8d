"""What some of a page's blocks show with every tab and fold open, in the order of reading."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

from markupsafe import Markup

from countlab.plots.chart import Chart
from countlab.ui.blocks import Block, Card, Figure, Grid, Table, Tabs, Text
from countlab.ui.page import Page
from countlab.ui.reactive import Function, Results, UnavailableError
from countlab.ui.state import options
from countlab.ui.text import label
from stats_core.report.tables import Rows


class Picture(NamedTuple):
    chart: Chart
    title: str


Part: TypeAlias = Markup | Rows | Picture

_UNFINISHED = "This was not calculated."


class Draft:
    """One reading of the results. If it `waits`, it ends at the first that is still under way."""

    def __init__(self, page: Page, results: Results, *, waits: bool) -> None:
        self._page, self._results, self._waits = page, results, waits
        self._told: set[str] = set()

    def parts(self, blocks: Iterable[Block]) -> list[Part] | None:
        """Return nothing while a job is under way. So only one block's jobs run at a time."""
        wanted = list(self._results.used)
        try:
            return list(self._walk(blocks))
        except UnavailableError:
            return None
        finally:
            if not self._waits:  # the jobs that it would have started are dropped
                self._results.used = wanted

    def _walk(self, blocks: Iterable[Block]) -> Iterator[Part]:
        for block in blocks:
            if block.when is None or self._value(block.when)[0]:
                yield from self._parts_of(block)

    def _parts_of(self, block: Block) -> Iterator[Part]:
        if isinstance(block, Tabs):
            for title, value in options(self._page.parameters[block.name]).values():
                if inside := list(self._walk(block.panes[value].children)):
                    yield from (Markup("<h2>{}</h2>").format(label(title)), *inside)
        elif isinstance(block, Card | Figure | Table):
            around, self._told = self._told, set()
            if inside := [*self._content(block), *self._walk(block.children)]:
                yield Markup('<section class="card"><h3>{}</h3>').format(label(block.title))
                yield from (*inside, Markup("</section>"))
            self._told = around
        elif isinstance(block, Grid):
            if inside := list(self._walk(block.children)):
                yield Markup('<div class="columns-{}">').format(block.columns)
                yield from (*inside, Markup("</div>"))
        else:
            yield from self._content(block)
            yield from self._walk(block.children)

    def _content(self, block: Block) -> Iterator[Part]:
        reasons: tuple[str, ...] = ()
        if isinstance(block, Figure):
            chart, reasons = self._value(block.chart)
            yield from [Picture(chart, block.title)] if chart else []
        elif isinstance(block, Table):
            rows, reasons = self._value(block.rows)
            yield from [rows] if rows else []
        elif isinstance(block, Text):
            text = block.content
            text, reasons = self._value(text) if callable(text) else (text, ())
            yield from [_passage(text, block.style)] if text else []
        for why in reasons:
            if why not in self._told:
                self._told.add(why)
                yield _passage(why, "warning")

    def _value(self, function: Function) -> tuple[Any, tuple[str, ...]]:
        """Return the function's value, if it has one, and why anything is missing."""
        try:
            outcome = self._results.call(function)
            found = outcome.value, outcome.reasons
        except UnavailableError as missing:
            found = None, missing.reasons or (_UNFINISHED,)
        if self._waits and any(each.task for each in self._results.used):
            raise UnavailableError
        return found


def _passage(text: str, style: str) -> Markup:
    return Markup('<div class="text {}">{}</div>').format(style, text)
