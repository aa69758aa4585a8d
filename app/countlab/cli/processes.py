"""`--jobs`: local processes that fail one at a time, and never outlive the command."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

Result = TypeVar("Result")

# A fork server would need a socket, whose path a long TMPDIR makes too long.
_context = multiprocessing.get_context("spawn")


class Processes(Executor):
    """Each process is a pool of its own, since one death breaks a whole `ProcessPoolExecutor`."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._pools: dict[int, ProcessPoolExecutor] = {}
        """By the thread that feeds each."""
        self._lifeline, self._held_end = _context.Pipe(duplex=False)

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self._threads.submit(self._run, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """End the processes at once, whatever they are doing."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._held_end.close()
        self._threads.shutdown()
        for pool in self._pools.values():
            pool.shutdown()
        self._lifeline.close()

    def _run(self, call: Callable[[], Result]) -> Result:
        thread = threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = ProcessPoolExecutor(1, _context, _set_up, (self._lifeline,))
        try:
            return self._pools[thread].submit(call).result()
        except BrokenExecutor:
            self._pools.pop(thread).shutdown()
            raise BrokenExecutor(
                "A worker process ended early, perhaps for lack of memory. Try fewer --jobs."
            ) from None


def _set_up(lifeline: Connection) -> None:
    """Run in each worker. The lifeline closes when the command ends, even if it is killed."""

    def end_with_command() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command answers Ctrl-C for all
    threading.Thread(target=end_with_command, daemon=True).start()
