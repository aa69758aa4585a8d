"""The real server with one small page, which starts far sooner than the dashboard."""

import argparse
import asyncio
import itertools
import json
import os
import random
import time
from pathlib import Path

import param

from countlab import ui
from countlab.cli.serve import add_arguments, read_settings


class Inputs(ui.State):
    mark = param.String("")


def work(mark):
    """Return the worker's id. Given a file to mark, write it there and take a minute."""
    if mark:
        Path(mark).write_text(str(os.getpid()))
        time.sleep(60)
    return os.getpid()


def visit_of(template):
    (channel, _), *_ = template._render_items.values()
    return channel.visit


def page():
    import panel as pn

    if mark := pn.state.session_args.get("job"):
        visit = visit_of(live())

        async def begin():
            visit.receive({"set": {"mark": mark[0].decode()}})

        pn.state.execute(begin)
    context = pn.state.curdoc.session_context.server_context
    facts = {"pid": os.getpid(), "others": len(context.sessions)}
    return pn.pane.Str(repr(facts), tags=[json.dumps(facts)])


def live():
    """A page with the dashboard's own frame and scripts."""
    from countlab.ui.live.shell import open_page

    page = ui.Page(
        path="/live",
        title="Live",
        question="",
        group="Tools",
        order=1,
        state=Inputs,
        results={"worker": ui.Background(work)},
        controls=[],
        content=[ui.Text(lambda worker: f"Process {worker} answered.")],
    )
    return open_page(page, [page])


def chatty():
    """Answers each request, then sends four more replies a few turns of the event loop apart."""
    template = live()
    visit = visit_of(template)
    send, numbers, rng, tasks = visit._send, itertools.count(), random.Random(0), set()

    async def chatter():
        for _ in range(4):
            for _ in range(rng.randrange(6)):
                await asyncio.sleep(0)
            send({"toast": str(next(numbers))})

    def receive(request):
        send({"answered": True})
        tasks.add(asyncio.create_task(chatter()))

    visit.receive = receive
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
