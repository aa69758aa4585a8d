"""Start the server, and stop it cleanly."""

import asyncio
import gc
import multiprocessing
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop

from countlab import jobs
from countlab.server import logs
from countlab.server.application import Dashboard
from countlab.server.processes import STOP_SIGNALS, Sockets, listen, supervise
from countlab.server.settings import Settings, is_loopback

MAX_BODY_BYTES = 2**16  # only the login form is posted; uploads travel over the websocket


def serve(settings: Settings, routes: Mapping[str, Callable[..., Any]] | None = None) -> None:
    """Serve `routes`, by default countlab's pages, until SIGINT or SIGTERM."""
    for number in STOP_SIGNALS:  # until the event loop takes them over
        signal.signal(number, lambda *_: sys.exit(0))
    shares = listen(settings)
    if routes is None:
        from countlab import pages

        routes = pages.routes()
        pages.warm_up()
        jobs.preload_in_workers("countlab.server.preload")
    logs.set_up(settings)
    dashboard = Dashboard(routes, settings)
    jobs.pool.lanes = jobs.default_lanes(settings.job_places, settings.job_seconds)
    # What exists now lives for ever. Sparing it keeps collections short and forked memory shared.
    gc.collect()
    gc.freeze()

    announce = partial(_announce, settings, port=shares[0][0].getsockname()[1])
    if settings.procs == 1:
        announce()
        asyncio.run(_answer(dashboard, settings, shares[0]))
    else:
        supervise(lambda share: asyncio.run(_answer(dashboard, settings, share)), shares, announce)


def _announce(settings: Settings, port: int) -> None:
    everywhere = settings.address in ("", "0.0.0.0", "::")
    host = "localhost" if everywhere else settings.address
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}{settings.root}/"
    print(f"countlab is at {url} (Ctrl-C stops it)", flush=True)
    if everywhere:
        print("From elsewhere, put this machine's name or address for localhost.", flush=True)
    if is_loopback(host) and not settings.no_browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


async def _answer(dashboard: Dashboard, settings: Settings, sockets: Sockets) -> None:
    """The life of one server process."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    if supervisor := multiprocessing.parent_process():
        loop.add_reader(supervisor.sentinel, stop.set)
    dashboard.initialize(IOLoop.current())
    dashboard.start()
    server = HTTPServer(dashboard, xheaders=settings.behind_proxy, max_body_size=MAX_BODY_BYTES)
    server.add_sockets(sockets)
    warming = asyncio.create_task(jobs.pool.warm_up())
    try:
        await stop.wait()
    finally:
        server.stop()
        warming.cancel()
        jobs.pool.close()
        await dashboard.close()
