"""One question asked of many files or experiments, here or on any executor."""

import inspect
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, Unpack

from stats_core import io
from stats_core.errors import InputError
from stats_core.models.base import Experiment
from stats_core.progress import stages
from stats_core.types import Progress

Task = TypeVar("Task")
Answer = TypeVar("Answer")

_REPORT_SECONDS = 0.5
_FAILURES_NAMED = 5


class BatchError(InputError):
    """Some files of a batch failed.

    `results` has an entry for each file, in order, which is None if it failed.
    `failures` has the error of each file that failed, by its path.
    """

    def __init__(self, results: list[Any], failures: dict[str, Exception]) -> None:
        named = [f"{path}: {reason(error)}" for path, error in failures.items()]
        summary = (
            f"{len(failures)} of {len(results)} files failed. "
            "This error's .failures has them all, and its .results has the other answers."
        )
        super().__init__("paths", "\n".join([*named[:_FAILURES_NAMED], summary]))
        self.results, self.failures = results, failures
        self.args = (results, failures)  # what unpickling calls this with


def map_files(
    function: Callable[[Experiment], Answer],
    paths: Iterable[str | os.PathLike[str]],
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[io.Options],
) -> list[Answer]:
    """`function(read(path))` for each path, in order.

    Every file is read here first, so a bad one is refused before any work starts, and workers
    need no shared file system. For other processes, `function` must pickle. If it fails for some
    files, or a worker dies, the rest go on, and a `BatchError` then holds all that finished.

    Parameters
    ----------
    function
        Takes an experiment, as `upper_limit` does.
    paths
        The files.
    executor
        Shares the files out: any `concurrent.futures` executor, or Dask's.
    progress
        Called with the fraction of the work that is done.
    **options
        As for `read`.
    """
    if isinstance(paths, str | os.PathLike):
        raise InputError("paths", f"paths must be a list of files. Write [{os.fspath(paths)!r}].")
    names = [os.fspath(path) for path in paths]
    experiments = [io.read(name, **options) for name in names]
    results: list[Any] = [None] * len(names)
    errors = {}
    with closing(outcomes(function, experiments, executor, progress, len(names))) as finished:
        for index, outcome in finished:
            if isinstance(outcome, Exception):
                errors[index] = outcome
            else:
                results[index] = outcome
    if errors:
        failures = {names[index]: errors[index] for index in sorted(errors)}
        raise BatchError(results, failures) from errors[min(errors)]
    return results


def outcomes(
    function: Callable[[Task], Answer],
    tasks: Iterable[Task],
    executor: Executor | None,
    progress: Progress | None,
    total: int,
) -> Generator[tuple[int, Answer | Exception], None, None]:
    """Each task's index with its answer, or with its error, as soon as that is known.

    There are at most `total` tasks, which may be made one by one while the work goes on.
    """
    if executor is not None:
        yield from _on_executor(function, tasks, executor, progress, total)
        return
    takes_progress = "progress" in inspect.signature(function).parameters
    for index, (task, report) in enumerate(
        zip(tasks, stages(progress, *[1] * total), strict=False)
    ):
        extra = {"progress": report} if takes_progress else {}
        yield index, _outcome(partial(function, task, **extra))
        report(1)


def reason(error: Exception) -> str:
    """Why there is no answer, on one line."""
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    if isinstance(error, CancelledError):
        return "The executor cancelled it, as Dask does when it loses its scheduler."
    text = " ".join(str(error).splitlines())
    worded = isinstance(error, InputError | BrokenExecutor)
    return text if worded else f"{type(error).__name__}: {text}"


def _on_executor(
    function: Callable[[Task], Answer],
    tasks: Iterable[Task],
    executor: Executor,
    progress: Progress | None,
    total: int,
) -> Generator[tuple[int, Answer | Exception], None, None]:
    pending: dict[Future[Answer], int] = {}
    done: SimpleQueue[Future[Answer]] = SimpleQueue()
    try:
        for index, task in enumerate(tasks):
            try:
                future = executor.submit(function, task)
            except Exception as error:  # it broke after it took the earlier ones
                yield index, error
            else:
                pending[future] = index
                future.add_done_callback(done.put)
            while not done.empty():
                future = done.get()
                yield pending.pop(future), _outcome(future.result)
        while pending:
            with suppress(Empty):
                future = done.get(timeout=_REPORT_SECONDS)
                yield pending.pop(future), _outcome(future.result)
            if progress is not None:
                progress(1 - len(pending) / total)
    finally:
        for future in pending:
            future.cancel()


def _outcome(call: Callable[[], Answer]) -> Answer | Exception:
    try:
        return call()
    except Exception as error:
        return error
