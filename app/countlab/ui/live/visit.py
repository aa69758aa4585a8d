"""One visitor's conversation with a page. assets/live.js is the other end.

The browser has one request under way at a time, and gathers what changes meanwhile into the next.
So a drag builds no backlog, and every reply shows the latest state.
"""

import re
import reprlib
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode

import stats_core as sc
from countlab.ui.blocks import Fold
from countlab.ui.controls import Button, Presets, Upload
from countlab.ui.live.downloads import qr_code
from countlab.ui.live.handouts import Handouts
from countlab.ui.live.screen import LiveScreen
from countlab.ui.page import Page
from countlab.ui.reactive import Function, Results, UnavailableError, explained
from countlab.ui.screen import Screen
from countlab.ui.state import (
    MAX_PRIVATE_TEXT,
    MAX_URL_TEXT,
    State,
    as_a_whole,
    as_labelled,
    assign,
    parse,
    typed_form,
)
from countlab.ui.uploads import file_names, files_in, packed, received
from stats_core.progress import time_left

MAX_LINK_NOTES = 8
_COMMAND_OPTION = re.compile(r" \(--[^)]*\)|, as in --[\w -]+")
_MEND_FIRST = "The results are not for what you entered. Mend the entry, or undo it."

_NO_ROOM = (
    "That did not arrive: the server already holds as many uploads as it may (--upload-megabytes). "
    "Close your other tabs that hold files, try again later, or use the command line."
)


class Visit:
    """Answers the requests of one tab, through `send`. A Panel view gives a `screen` and `run`."""

    def __init__(
        self,
        page: Page,
        send: Callable[[dict[str, Any]], None],
        *,
        screen: type[Screen] = LiveScreen,
        run: Function | None = None,
    ) -> None:
        self._page = page
        self._send = send
        self._blocks = {element: block for block, element in page.ids.items()}
        self._state = page.state()
        self._results = Results(self._state, page.results, self._reply, run, page.is_essential)
        self._screen = screen(page, self._state, self._results)
        self._refused: dict[str, str] = {}
        self._notes: list[str] = []
        self._known: dict[str, Any] = {}
        self._files: list[str | bytes] = []
        self._handouts = Handouts(page, self._state, self._results, send, self._reply, run)

    @property
    def state(self) -> State:
        return self._state

    def receive(self, request: Mapping[str, Any]) -> None:
        """Act on a request, and reply.

        `query` is the URL's, `set` has typed values by name, `press` is a button's id with its
        value, and `folds` says which are open. `unsent` names a field whose file or text the
        browser could not send, with its size. `undo` takes back what was refused.
        """
        reply: dict[str, Any] = {"answered": True}
        try:
            self._act(request, reply)
        except Exception as error:
            reply["failure"] = explained(error).message
        self._reply(reply)  # the browser sends nothing more until it hears back

    def held_bytes(self) -> int:
        return sum(map(sys.getsizeof, self._files))

    def close(self) -> None:
        self._results.cancel()
        self._handouts.cancel()

    def _act(self, request: Mapping[str, Any], reply: dict[str, Any]) -> None:
        typed = request.get("set", {})
        if "no_room" in request:  # from the inbox, in place of the request
            self._notes, self._known, reply["dropped"] = [_NO_ROOM], {}, True
            return
        if "query" in request:
            self._follow_link(request["query"], restored=typed)
            return
        if typed or "press" in request:
            self._notes = []
        if "press" in request:
            self._press(*request["press"])
        self._update_refusals(request, typed)
        if self._refused and request.keys() & {"download", "share"}:
            reply["toast"] = _MEND_FIRST
            return
        for element, is_open in request.get("folds", {}).items():
            if isinstance(self._blocks.get(element), Fold):
                folds = self._screen.open_folds
                (folds.add if is_open else folds.discard)(element)
        if "download" in request:
            element, kind = request["download"]
            self._handouts.ask(self._blocks.get(element), kind)
        if "share" in request:
            link = self._link(request["share"])
            reply["share"] = {"link": link, "qr": qr_code(link)}
        if request.get("job") == "cancel":
            self.close()
        elif request.get("job") == "retry":
            self._results.retry()

    def _update_refusals(self, request: Mapping[str, Any], typed: Mapping[str, Any]) -> None:
        """Enter what was typed. A refusal lasts while its field shows the entry."""
        ended = [*typed, *(self._page.uploads if typed else ())]
        self._refused = {name: why for name, why in self._refused.items() if name not in ended}
        self._refused |= self._enter(typed)
        for name, size in request.get("unsent", {}).items():
            if name in self._page.parameters:
                self._refused[name] = self._why_unsent(name, int(size))
        # The entry in a withheld field is not used, and its error must not show it.
        for name in list(self._refused):
            if "undo" in request or name in self._state.withheld():
                del self._refused[name]
                self._known.pop(name, None)  # so that the field is rewritten

    def _why_unsent(self, name: str, size: int) -> str:
        upload = self._page.uploads.get(name)
        kind, most = ("A file", upload.max_bytes) if upload else ("The text", MAX_PRIVATE_TEXT)
        if size <= most:
            return "The file could not be read."
        return f"{kind} may have at most {most:,} bytes, and this has {size:,}."

    def _follow_link(self, query: str, restored: Mapping[str, Any]) -> None:
        """Start from a URL, and from what the browser kept of an earlier visit to it."""
        given = dict(parse_qsl(query[: 10 * MAX_URL_TEXT], keep_blank_values=True))
        linked = {name: given[name] for name in self._page.public if name in given}
        completed = self._state.completed(linked)
        with as_a_whole(self._state):
            refused = self._enter({**completed, **restored})
        refused = {name: why for name, why in refused.items() if name not in self._state.withheld()}
        notes = [f"{why} Its usual value is used instead." for why in refused.values()]
        notes += [
            f"This page has no setting {reprlib.repr(name)}, so it was left out."
            for name in given
            if name not in self._page.public
        ]
        notes += [
            f"{name} is not used with these settings."
            for name in self._state.withheld()
            if name in linked and name in completed
        ]
        self._notes = [f"In the link: {note}" for note in notes[:MAX_LINK_NOTES]]

    def _enter(self, typed: Mapping[str, Any]) -> dict[str, str]:
        """Set each good value, and return what is wrong with the others."""
        refused = {}
        uploads = {upload.name_to: upload for upload in self._page.uploads.values()}
        for name, parameter in self._page.parameters.items():
            upload = uploads.get(name)
            if name in self._page.uploads or not typed.keys() & {name, upload and upload.name}:
                continue
            try:
                value = parse(parameter, str(typed.get(name, "")), longest=self._page.longest[name])
                if upload:
                    self._known.pop(name, None)  # the browser learns which files are held
                    self._take_files(upload, value, typed.get(upload.name))
                else:
                    setattr(self._state, name, value)
            except ValueError as error:
                refused[upload.name if upload else name] = str(error)
            else:
                # Echo what was understood, unless it may be megabytes that the browser has.
                if name in self._known:
                    self._known[name] = ... if name in self._page.public else value
        return refused

    def _take_files(self, upload: Upload, names: str, content: object) -> None:
        """Names that come without any content are those of the files to keep."""
        held = files_in(getattr(self._state, upload.name), getattr(self._state, upload.name_to))
        if content is None:
            files = {name: held[name] for name in file_names(names) if name in held}
        else:
            files = self._state.gathered(held, received(upload.name, str(content), names))
        if (size := sum(map(len, files.values()))) > upload.max_bytes:
            raise sc.InputError(upload.name, self._why_unsent(upload.name, size))
        data, names = packed(files)
        self._state.param.update({upload.name: data, upload.name_to: names})

    def _press(self, element: str, value: str) -> None:
        block = self._blocks.get(element)
        if isinstance(block, Button):
            self._results.forget(block.action)
            try:
                assign(self._state, self._results.call(block.action).value)
            except (UnavailableError, ValueError) as error:
                self._notes = [str(error) or "That cannot be done with these inputs."]
        else:
            values = self._page.defaults
            assign(
                self._state, block.values(value, values) if isinstance(block, Presets) else values
            )
            self._known = {}  # so that every field is rewritten, even one with a bad entry
            self._refused = {}

    def _reply(self, reply: Mapping[str, Any] | None = None) -> None:
        reply = reply or {}
        if (files := self._state.large_values()) != self._files:
            self._files = files
            self._screen.forget()  # or results that are out of sight would keep the old ones
        try:
            changes = self._screen.changes(
                outdated=bool(self._refused), also=self._handouts.advance
            )
            self._send({**reply, **changes, **self._values(), **self._status()})
        except Exception as error:
            self._send({"answered": "answered" in reply, "failure": explained(error).message})

    def _values(self) -> dict[str, Any]:
        values = {name: getattr(self._state, name) for name in self._page.parameters}
        files = self._page.uploads
        changed = {
            name: None if name in files else typed_form(value)  # None: the file is gone
            for name, value in values.items()
            if self._known.get(name, ...) != value and not (name in files and value)
        }
        self._known = values
        current = [
            [element, title]
            for element, block in self._blocks.items()
            if isinstance(block, Presets)
            for title in block.scenarios
            if all(values[n] == v for n, v in block.values(title, self._page.defaults).items())
        ]
        return {
            "values": changed,
            "query": urlencode(self._unusual()),
            "withheld": {name: typed_form(values[name]) for name in self._state.withheld()},
            "presets": current,
        }

    def _public(self) -> dict[str, Any]:
        names = [name for name in self._page.public if name not in self._state.withheld()]
        return {name: getattr(self._state, name) for name in names}

    def _unusual(self) -> dict[str, str]:
        """Return the values that a URL must hold: those that are not the default."""
        return {
            name: typed_form(value)
            for name, value in self._public().items()
            if value != self._page.parameters[name].default
        }

    def _link(self, address: str) -> str:
        """Return the link for others."""
        personal = self._state.personal
        query = urlencode({name: v for name, v in self._unusual().items() if name not in personal})
        return address + ("&" if "?" in address else "?") + query if query else address

    def _worded(self, field: str, message: str) -> str:
        """Name settings as the page does. A message on a visitor's file speaks of its own names."""
        settings = {name: self._page.parameters[name] for name in self._page.public}
        message = _COMMAND_OPTION.sub("", message)
        return as_labelled(message, settings) if field in settings else message

    def _status(self) -> dict[str, Any]:
        waiting = self._results.used
        slowest = max(
            (outcome for outcome in waiting if outcome.task and outcome.fraction),
            key=lambda each: (time.monotonic() - each.started) * (1 / each.fraction - 1),
            default=None,
        )
        errors = [outcome.error for outcome in waiting if outcome.error and outcome.essential]
        # A mean over all jobs would fall back each time that one of them ends.
        followed = [slowest] if slowest else [outcome for outcome in waiting if outcome.task]
        fractions = [outcome.fraction for outcome in followed] + self._handouts.fractions
        return {
            "refused": {name: self._worded(name, why) for name, why in self._refused.items()},
            "errors": list(
                dict.fromkeys((e.field, self._worded(e.field, e.message)) for e in errors)
            ),
            "notes": self._notes,
            "progress": sum(fractions) / len(fractions) if fractions else None,
            "left": time_left(time.monotonic() - slowest.started, slowest.fraction)
            if slowest
            else "",
            "waiting": self._handouts.waiting,
            "cancelled": any(outcome.cancelled for outcome in waiting),
        }
