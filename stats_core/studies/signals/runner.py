"""Shares the work of a grid out, and keeps what is finished, so that a run can be resumed."""

import hashlib
import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.methods import auto
from stats_core.methods.base import Method
from stats_core.studies.batch import outcomes
from stats_core.types import Progress

_HEADER = b'{"countlab": "finished signal points", "version": 1}\n'


class Runner:
    """The `resume` file has a line of JSON for each answer, under a digest of what was asked."""

    def __init__(
        self,
        cl: float,
        method: Method | None,
        executor: Executor | None,
        resume: str | os.PathLike[str] | None,
    ) -> None:
        checks.alpha_of(cl)
        self._cl, self._method, self._executor = cl, auto.checked(method), executor
        self._path = Path(resume) if resume else None
        self._finished = _finished_in(self._path) if self._path else {}

    def answers(
        self,
        ask: Callable[..., list[Any]],
        tasks: Iterable[Any],
        total: int,
        progress: Progress | None,
    ) -> Generator[tuple[int, list[Any] | Exception], None, None]:
        """Each task's index, with `ask(task, cl, method)` or its error. A task may be an error."""
        sent: list[tuple[int, str]] = []
        known: list[tuple[int, list[Any] | Exception]] = []

        def new() -> Iterator[Any]:
            """Each is made while the workers are at the ones before."""
            for index, task in enumerate(tasks):
                key = self._digest(ask, task) if self._path else ""
                if isinstance(task, Exception) or key in self._finished:
                    known.append((index, self._finished.get(key, task)))
                else:
                    sent.append((index, key))
                    yield task

        def report(fraction: float) -> None:
            if progress:
                progress(fraction if self._executor else min(fraction + len(known) / total, 1))

        work, told = partial(ask, cl=self._cl, method=self._method), 0
        with closing(outcomes(work, new(), self._executor, report, total)) as finished:
            for number, outcome in finished:
                index, key = sent[number]
                if self._path and not isinstance(outcome, Exception):
                    with self._path.open("a", encoding="utf-8") as file:
                        file.write(f"\n{json.dumps([key, outcome])}")
                ready, told = known[told:], len(known)
                yield from [*ready, (index, outcome)]
        yield from known[told:]

    def _digest(self, ask: Callable[..., Any], task: Any) -> str:
        from importlib.metadata import version  # slow to import

        asked = [version("countlab"), ask.__name__, self._cl, self._method.describe(), task]
        return hashlib.sha256(repr(asked).encode()).hexdigest()


def _finished_in(path: Path) -> dict[str, list[Any]]:
    finished = {}
    with path.open("a+b") as file:
        file.seek(0)
        if (start := file.read(len(_HEADER))) and start != _HEADER:
            raise InputError("resume", f"{path} holds something else. Choose another name.")
        for line in file:
            with suppress(ValueError, TypeError):  # a line that the interruption cut short
                key, answer = json.loads(line)
                finished[key] = list(answer)
        file.write(b"" if start else _HEADER)
    return finished
