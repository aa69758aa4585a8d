"""One visitor's downloads, from the press of a button until the file is sent."""

import asyncio
import base64
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from countlab import jobs
from countlab.ui.blocks import Block, Card, Figure, Table
from countlab.ui.controls import Download, Report
from countlab.ui.live.downloads import download
from countlab.ui.page import Page
from countlab.ui.reactive import Function, Results, UnavailableError, explained
from countlab.ui.report.document import document
from countlab.ui.report.draft import Draft
from countlab.ui.state import State

Reply = dict[str, Any]

_NO_RESULT = "There is no result for these inputs yet. Wait for it, or mend the entry."
_WAITS = "The report comes when every tab is calculated. Press again to take it as it stands."


class Handouts:
    """Files go to `send`, and `on_change` is called as one advances or ends."""

    def __init__(
        self,
        page: Page,
        state: State,
        results: Results,
        send: Callable[[Reply], None],
        on_change: Callable[[], None],
        run: Function | None,
    ) -> None:
        self._page, self._state, self._results = page, state, results
        self._send, self._on_change, self._run = send, on_change, run
        self._tasks: dict[asyncio.Task[Reply], float] = {}
        self._report: Report | None = None
        self._presses = 0

    @property
    def fractions(self) -> list[float]:
        """How far each file has come."""
        return [fraction for task, fraction in self._tasks.items() if not task.cancelling()]

    def ask(self, block: Block | None, kind: str) -> None:
        if isinstance(block, Figure | Table):
            inputs = self._page.inputs(block, self._state)
            self._start(partial(download, block, kind, self._results, inputs))
        elif isinstance(block, Download):
            self._start(lambda: self._file(block, self._results.bound(block.function)))
        elif isinstance(block, Report):
            self._presses = self._presses + 1 if self._report is block else 1
            self._report = block

    def advance(self) -> None:
        """Ask for the results that a report waits for, and write it once it has them all."""
        if (report := self._report) is None:
            return
        parts = Draft(self._page, self._results, waits=self._presses == 1).parts(report.of)
        if parts is not None:
            self._report = None
            inputs = self._page.inputs(Card("", *report.of), self._state)
            write = partial(document, report.name, f"{self._page.title} report", parts, inputs)
            self._start(partial(self._file, report, write))

    @property
    def waiting(self) -> str:
        """What the visitor is told while a report waits."""
        return _WAITS if self._report else ""

    def cancel(self) -> None:
        self._report = None
        for task in self._tasks:
            task.cancel()

    def _start(self, make: Callable[[], Coroutine[Any, Any, Reply]]) -> None:
        async def reply() -> Reply:
            try:
                return await make()
            except UnavailableError as missing:
                return {"toast": next(iter(missing.reasons), _NO_RESULT)}
            except Exception as error:
                return {"toast": explained(error).message}

        task = asyncio.create_task(reply())
        self._tasks[task] = 0.0
        task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[Reply]) -> None:
        del self._tasks[task]
        if not task.cancelled():
            self._send(task.result())
            self._on_change()

    async def _file(self, block: Block, call: Function) -> Reply:
        task = asyncio.current_task()

        def advance(fraction: float) -> None:
            if task in self._tasks:
                self._tasks[task] = fraction
                self._on_change()

        name, content = await (self._run or jobs.run)(call, on_progress=advance, share=False)
        data = base64.b64encode(content).decode()
        return {"file": {"name": name, "data": data, "element": self._page.ids[block]}}
