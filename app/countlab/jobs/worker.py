"""One low-priority process that runs one job at a time, and can be stopped in the middle."""

import asyncio
import ctypes
import inspect
import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from countlab.jobs.errors import JobError
from countlab.jobs.lane import Lane

CLOCK_SECONDS = 0.5
MAX_BYTES = 2**30
GRACE_SECONDS = 0.5
MAX_TEMPORARY_PATH = 71  # a socket's path may have 103 bytes, of which multiprocessing adds 32
SHORT_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")

# A fork of the server would inherit its threads, sockets and sessions. A fork server has none,
# and imports the statistics once for all workers.
if sys.platform == "win32":
    _context = multiprocessing.get_context("spawn")
else:
    _context = multiprocessing.get_context("forkserver")


def preload_in_workers(*modules: str) -> None:
    """Name what to import besides the statistics. Call it before the first job."""
    if sys.platform != "win32":
        _context.set_forkserver_preload(["countlab.jobs.preload", *modules])


preload_in_workers()


def shorten_temporary_folder() -> None:
    """Leave room for the fork server's socket, whose path a batch system's TMPDIR may not."""
    folder = tempfile.gettempdir()
    if sys.platform == "win32" or len(os.fsencode(folder)) <= MAX_TEMPORARY_PATH:
        return
    writable = [short for short in SHORT_FOLDERS if os.access(short, os.W_OK | os.X_OK)]
    if not writable:
        raise JobError(
            "TMPDIR",
            f"The path of the temporary folder is too long to hold a socket: {folder}. "
            f"Set TMPDIR to one of at most {MAX_TEMPORARY_PATH} characters.",
        )
    tempfile.tempdir = writable[0]


class _Status(ctypes.Structure):
    """Memory that the server and a worker share."""

    _fields_ = (
        ("fraction", ctypes.c_double),
        ("cpu_before", ctypes.c_double),
        ("cpu_now", ctypes.c_double),
        ("cpu_allowed", ctypes.c_double),
        ("cancelled", ctypes.c_bool),
    )


class Worker:
    """The server's handle on a worker process."""

    def __init__(self) -> None:
        shorten_temporary_folder()
        self._status = _context.RawValue(_Status)
        self._executor = ProcessPoolExecutor(1, _context, _set_up, (self._status,))
        self._process: BaseProcess | None = None
        self._broken = False
        self.lane: Lane | None = None
        """The express lane that it serves, or None once it has run a job that was not light."""
        self.niceness = 0

    @property
    def usable(self) -> bool:
        # The sentinel is quiet for a moment after the executor has read the exit code from it.
        if self._broken or self._process is None:
            return False
        return not wait([self._process.sentinel], timeout=0)

    @property
    def fraction(self) -> float:
        """How much of its job the worker last reported done."""
        return float(self._status.fraction)

    @property
    def cpu_seconds(self) -> float:
        """What its job has taken. Unlike the time on the clock, a busy machine cannot raise it."""
        return float(self._status.cpu_now - self._status.cpu_before)

    def yield_by(self, niceness: int) -> None:
        """Lower its priority to so far below the server's. Only root could raise it again."""
        if niceness > self.niceness and self._process and self._process.pid:
            self.niceness = niceness
            if sys.platform != "win32":
                with suppress(OSError):  # it has just died
                    os.setpriority(os.PRIO_PROCESS, self._process.pid, os.nice(0) + niceness)

    async def launch(self) -> None:
        """Start the process. The first launch blocks on imports, so it happens in a thread."""
        pid = await asyncio.to_thread(lambda: self._executor.submit(os.getpid).result())
        (self._process,) = (child for child in _context.active_children() if child.pid == pid)

    def begin(self, call: Callable[..., Any], allowed: float) -> asyncio.Future[Any]:
        self._status.cpu_allowed = allowed
        self._status.fraction, self._status.cancelled = 0.0, False
        self._status.cpu_before = self._status.cpu_now
        outcome = asyncio.wrap_future(self._executor.submit(_perform, call))
        outcome.add_done_callback(self._note_end)
        return outcome

    def _note_end(self, outcome: asyncio.Future[Any]) -> None:
        # Taking the error here also spares asyncio's warning about a job that was abandoned.
        if not outcome.cancelled() and isinstance(outcome.exception(), BrokenExecutor):
            self._broken = True

    async def stop(self, outcome: asyncio.Future[Any]) -> None:
        """End the job: at its next progress report, which keeps the process warm, or by force."""
        self._status.cancelled = True
        try:
            await asyncio.wait([outcome], timeout=GRACE_SECONDS)
        finally:
            if outcome.cancel():
                self.kill()

    def kill(self) -> None:
        if self._process is not None:
            self._process.terminate()
            self._process = None
        self._executor.shutdown(wait=False, cancel_futures=True)


# The rest runs in the worker process.

_status: _Status


def _set_up(status: _Status) -> None:
    global _status
    _status = status
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    threading.Thread(target=_keep_watch, daemon=True).start()
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))


def time_limit() -> float:
    """The CPU seconds that the running job may take. Outside a worker there is no limit."""
    return float(_status.cpu_allowed) if "_status" in globals() else math.inf


def _keep_watch() -> None:
    """Tell the server what the job has cost, and end when the server does."""
    server = multiprocessing.parent_process()
    assert server is not None
    while not wait([server.sentinel], CLOCK_SECONDS):
        _status.cpu_now = time.process_time()
    os._exit(0)


def _report(fraction: float) -> None:
    if _status.cancelled:
        raise CancelledError
    _status.fraction = fraction


def _perform(call: Callable[..., Any]) -> Any:
    try:
        reports = "progress" in inspect.signature(call).parameters
    except ValueError:  # some built-in functions have no signature
        reports = False
    _status.cpu_before = _status.cpu_now = time.process_time()
    try:
        return call(progress=_report) if reports else call()
    finally:
        _status.cpu_now = time.process_time()
