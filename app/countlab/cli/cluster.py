"""`--scheduler`: a Dask cluster, whose failures each come as one sentence."""

import logging
import pkgutil
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import stats_core as sc
from countlab.cli.output import print_notes
from stats_core.studies.batch import reason

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.2


class Cluster(Executor):
    """Dask's own executor never answers what it is given while it has lost its scheduler."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = _connect(address)
        self._dask = self._client.get_executor(pure=False)
        self._waiting: set[Future[Any]] = set()
        self._closed = threading.Event()
        self._lost = False
        try:
            self._check_installation()
        except BaseException:
            self.shutdown()
            raise
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        answer: Future[Result] = Future()
        self._waiting.add(answer)
        answer.add_done_callback(self._waiting.discard)
        if not self._is_lost():
            task = self._dask.submit(partial(fn, *args, **kwargs))
            task.add_done_callback(partial(self._pass_on, answer))
            answer.add_done_callback(lambda _: answer.cancelled() and task.cancel())
        return answer

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._closed.set()
        with suppress(OSError):
            self._client.close(timeout=1 if self._is_lost() else _CONNECT_SECONDS)

    def _check_installation(self) -> None:
        """The scheduler unpickles each task too, so it needs countlab as the workers do."""
        client = self._client
        for who, run in {"The scheduler": client.run_on_scheduler, "A worker": client.run}.items():
            try:
                found = run(pkgutil.resolve_name, "countlab.cli.answers:__name__")
            except ImportError as error:
                raise sc.InputError(
                    "scheduler",
                    f"{who} of the Dask cluster at {self._address!r} cannot import countlab "
                    f"({error}). Install it on the scheduler and on every worker.",
                ) from None
        if not found:
            print_notes([f"The Dask cluster at {self._address!r} has no workers yet. Waiting."])

    def _is_lost(self) -> bool:
        self._lost |= bool(self._client.status != "running")
        return self._lost

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            for answer in self._waiting.copy() if self._is_lost() else ():
                with suppress(InvalidStateError):
                    answer.set_exception(self._loss())

    def _pass_on(self, answer: Future[Result], task: Future[Result]) -> None:
        with suppress(InvalidStateError):  # it was cancelled, or given up for lost
            try:
                result = task.result()
            except sc.InputError as error:
                answer.set_exception(error)
            except Exception as error:
                failure = BrokenExecutor(f"The Dask cluster failed. {reason(error)}")
                answer.set_exception(self._loss() if task.cancelled() else failure)
            else:
                answer.set_result(result)

    def _loss(self) -> BrokenExecutor:
        return BrokenExecutor(f"The Dask scheduler at {self._address!r} has stopped answering.")


def _connect(address: str) -> Any:
    try:
        import distributed
    except ModuleNotFoundError:
        raise sc.InputError(
            "scheduler", "--scheduler needs Dask: install countlab with its extra, countlab[dask]."
        ) from None
    # Dask logs tracebacks of the failures that are reported here.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    connect: Any = distributed.Client
    try:
        return connect(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise sc.InputError(
            "scheduler", f"No Dask scheduler answers at {address!r}: {error}."
        ) from None
