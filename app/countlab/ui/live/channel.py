"""A tab's line to its visit, through Panel's websocket."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

import panel as pn
import param
from bokeh.document import Document
from panel.custom import JSComponent
from panel.io.state import set_curdoc

from countlab.ui.live.inbox import Inbox

_NO_SESSION = Document()
_TURN = asyncio.Lock()
_SECONDS_BETWEEN_TURNS = 0.001


class Channel(JSComponent):
    """Carries a tab's requests and replies. It is the only component that a visitor costs."""

    signed_in = param.Boolean()

    _esm = "export function render({model}) { countlab.connect(model) }"

    def __init__(self, make_visit: Callable[[Callable[[dict[str, Any]], None]], Any]) -> None:
        context = pn.state.curdoc and pn.state.curdoc.session_context
        signed_in = bool(getattr(context, "logout_url", None))
        super().__init__(margin=0, signed_in=signed_in)  # type: ignore[no-untyped-call]
        self.visit = make_visit(self._send)
        self.inbox = Inbox(self.visit, self._send)

    def _send(self, reply: dict[str, Any]) -> None:
        # From outside its document, Panel leaves the writing to Bokeh. Its own shortcut can strand
        # a message that closely follows another.
        with set_curdoc(_NO_SESSION):
            self._send_msg(json.dumps(reply))  # one string skips Bokeh's value-by-value encoding

    # A coroutine runs on the event loop, where jobs are awaited. Since Bokeh 3.10 a plain
    # function would run in a thread.
    async def _handle_msg(self, data: Any) -> None:  # type: ignore[override]
        # A reply needs several rounds of the event loop to leave, and so does a job to start. If
        # each round also worked out other visitors' requests, everybody would wait for all of them.
        async with _TURN:
            self.inbox.receive(data)
            await asyncio.sleep(_SECONDS_BETWEEN_TURNS)
