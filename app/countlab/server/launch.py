"""Start the server, and stop it cleanly."""

import asyncio
import gc
import multiprocessing
import signal
import sys
import threading
import webbrowser
from functools import partial

from bokeh.server.tornado import BokehTornado
from tornado.httpserver import HTTPServer
from tornado.ioloop import IOLoop

from countlab import jobs
from countlab.rooms.extension import with_rooms
from countlab.server import compat, logs
from countlab.server.application import Routes, make_application
from countlab.server.processes import Sockets, listen, on_stop_signal, supervise
from countlab.server.settings import Settings, flag, is_loopback
from countlab.server.site import Site
from countlab.ui.live.inbox import allowance

CROWD = 10  # open tabs in one process
MAX_BODY_BYTES = 2**16  # only the login form is posted; uploads travel over the websocket


def serve(settings: Settings, routes: Routes | None = None) -> None:
    """Serve `routes`, by default countlab's pages, until SIGINT or SIGTERM."""
    on_stop_signal(lambda *_: sys.exit(0))  # until the event loop takes over
    shares = listen(settings)
    site = Site(settings)
    if routes is None:
        from countlab import pages

        routes = pages.routes(extension=with_rooms(site.store))
        pages.warm_up()
        jobs.preload_in_workers("countlab.server.preload")
    logs.set_up(settings)
    compat.skip_busy_count()
    application = make_application(routes, site)
    jobs.pool.lanes = jobs.default_lanes(settings.job_places, settings.job_seconds)
    jobs.pool.is_crowded = lambda: len(site.tabs) > CROWD
    allowance.megabytes = settings.upload_megabytes
    # What exists now lives for ever. Sparing it keeps collections short and forked memory shared.
    gc.collect()
    gc.freeze()

    def answer(sockets: Sockets) -> None:
        asyncio.run(_answer(application, site, sockets))

    announce = partial(_announce, settings, port=shares[0][0].getsockname()[1])
    if settings.procs == 1:
        announce()
        answer(shares[0])
    else:
        supervise(answer, shares, announce)


def _announce(settings: Settings, port: int) -> None:
    everywhere = settings.address in ("", "0.0.0.0", "::")
    host = "localhost" if everywhere else settings.address
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}{settings.root}/"
    print(f"countlab is at {url} (Ctrl-C stops it)", flush=True)
    if everywhere:
        print("From elsewhere, put this machine's name or address for localhost.", flush=True)
    if settings.login:
        print(f"Visitors must log in ({flag(settings.login)}).", flush=True)
    elif settings.behind_proxy or not is_loopback(settings.address):
        print("Login is off, so anybody who can reach this server may use it.", flush=True)
    if is_loopback(host) and not settings.no_browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


async def _answer(application: BokehTornado, site: Site, sockets: Sockets) -> None:
    """The life of one server process."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    on_stop_signal(lambda *_: loop.call_soon_threadsafe(stop.set))
    if supervisor := multiprocessing.parent_process():
        loop.add_reader(supervisor.sentinel, stop.set)
    application.initialize(IOLoop.current())
    application.start()
    proxied = site.settings.behind_proxy
    server = HTTPServer(application, xheaders=proxied, max_body_size=MAX_BODY_BYTES)
    server.add_sockets(sockets)
    chores = [asyncio.create_task(each) for each in (jobs.pool.warm_up(), site.try_store())]
    if site.logins:
        chores.append(asyncio.create_task(site.logins.watch()))
    try:
        await stop.wait()
    finally:
        on_stop_signal(signal.SIG_IGN)  # a second one would find the loop closed
        server.stop()
        for chore in chores:
            chore.cancel()
        for tab in list(site.tabs):
            tab.hang_up(1001, "The server is stopping.")
        await compat.stop(application)
        jobs.pool.close()
        await site.store.close()
