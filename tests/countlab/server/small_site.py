"""The real server with one small page, which starts far sooner than the dashboard."""

import argparse
import asyncio
import itertools
import json
import os
import random
import time
from pathlib import Path

from countlab import jobs
from countlab.cli.serve import add_arguments, read_settings


def mark_and_wait(path):
    Path(path).write_text(str(os.getpid()))
    time.sleep(60)


def page():
    import panel as pn

    arguments = {name: values[0].decode() for name, values in pn.state.session_args.items()}

    async def work():
        await jobs.run(mark_and_wait, arguments["job"])

    if "job" in arguments:
        pn.state.execute(work)
    context = pn.state.curdoc.session_context.server_context
    facts = {"pid": os.getpid(), "others": len(context.sessions)}
    return pn.pane.Str(repr(facts), tags=[json.dumps(facts)])


def live():
    """A page with the dashboard's own frame and scripts."""
    from countlab import ui
    from countlab.ui.live.shell import open_page

    page = ui.Page(
        path="/live",
        title="Live",
        question="",
        group="Tools",
        order=1,
        state=ui.State,
        results={"worker": ui.Background(os.getpid)},
        controls=[],
        content=[ui.Text(lambda worker: f"Process {worker} answered.")],
    )
    return open_page(page, [page])


def chatty():
    """Answers each request, then sends four more replies a few turns of the event loop apart."""
    template = live()
    (channel, _), *_ = template._render_items.values()
    send, numbers, rng = channel.visit._send, itertools.count(), random.Random(0)

    async def chatter():
        for _ in range(4):
            for _ in range(rng.randrange(6)):
                await asyncio.sleep(0)
            send({"toast": str(next(numbers))})

    def receive(request):
        send({"answered": True})
        channel.visit._downloads.add(asyncio.create_task(chatter()))

    channel.visit.receive = receive
    return template


def broken():
    raise RuntimeError("broken on purpose")


# The first build gives the page's HTML, and the later ones answer its websockets.
_builds = itertools.chain([live], itertools.repeat(broken))
ROUTES = {
    "/": page,
    "/other": page,
    "/live": live,
    "/chatty": chatty,
    "/broken": broken,
    "/breaks": lambda: next(_builds)(),
}

if __name__ == "__main__":
    from countlab.server.launch import serve

    parser = argparse.ArgumentParser()
    add_arguments(parser)
    serve(read_settings(parser.parse_args(), os.environ), ROUTES)
