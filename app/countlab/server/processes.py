"""Listening sockets, and the server processes that share them."""

import errno
import logging
import multiprocessing
import signal
import socket
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from tornado.netutil import bind_sockets

import stats_core as sc
from countlab.server.settings import Settings

log = logging.getLogger(__name__)

STOP_SECONDS = 3
BACKLOG = 1024  # a class of sixty opens six connections each at once

Sockets = list[socket.socket]


def on_stop_signal(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, handler)


def listen(settings: Settings) -> list[Sockets]:
    """The sockets of each process, all on one port."""
    try:
        sockets = bind_sockets(settings.port, settings.address, backlog=BACKLOG)
    except OSError as error:
        mend = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--address"
        raise sc.InputError(
            mend,
            f"Cannot listen on {settings.address}, port {settings.port}: {error.strerror}. "
            f"Choose another {mend}.",
        ) from None
    if settings.procs == 1 or sys.platform != "linux":
        return [sockets] * settings.procs
    # On one socket the quickest process takes most of a class; given one each, Linux deals
    # connections out evenly. The plain bind above has shown that no other server has the port.
    port = sockets[0].getsockname()[1]
    for exclusive in sockets:
        exclusive.close()
    return [
        bind_sockets(port, settings.address, backlog=BACKLOG, reuse_port=True)
        for _ in range(settings.procs)
    ]


def supervise(
    serve: Callable[[Sockets], None], shares: list[Sockets], on_started: Callable[[], None]
) -> None:
    """Run `serve` in a forked process for each share, replacing any that dies, until a signal."""

    def start(sockets: Sockets) -> BaseProcess:
        process = multiprocessing.get_context("fork").Process(target=serve, args=(sockets,))
        process.start()
        return process

    processes: list[BaseProcess] = []
    try:
        processes.extend(start(sockets) for sockets in shares)
        on_started()
        while True:
            wait([process.sentinel for process in processes])
            time.sleep(1)  # a process that dies at once must not make this loop spin
            for index, process in enumerate(processes):
                if not process.is_alive():
                    log.error("A server process ended (%s); starting another.", process.exitcode)
                    processes[index] = start(shares[index])
    finally:
        on_stop_signal(signal.SIG_IGN)
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for process in processes:
            process.join(max(0, deadline - time.monotonic()))
            process.kill()
