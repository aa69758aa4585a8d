"""All that a presenter's screen shows, gathered from the replies that drew it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_BY_ELEMENT = ("html", "shown", "stale", "ends", "choices", "opened")
"""The parts of a reply that name only what has changed."""
_STATUS = ("errors", "progress", "left", "cancelled", "presets")
_BUFFER = re.compile(r'"data": \{"id": "([^"]+)"')


@dataclass(eq=False)
class Scene:
    page: str
    status: dict[str, Any] = field(default_factory=dict)
    elements: dict[str, dict[str, Any]] = field(default_factory=dict)
    blanks: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each plot as it is without data."""
    names: dict[str, Any] = field(default_factory=dict)
    """What each plot calls its series."""
    patches: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """For each plot, the last event that set each property, with that event's arrays."""

    def add(self, reply: Mapping[str, Any], values: dict[str, str], **status: Any) -> None:
        """Take in a visit's reply, with the `values` and `status` that others may see."""
        for kind in _BY_ELEMENT:
            self.elements.setdefault(kind, {}).update(reply.get(kind, {}))
        self.elements["values"] = values
        self.status = {name: reply[name] for name in _STATUS} | status
        for plot, update in reply.get("plots", {}).items():
            if "document" in update:
                self.blanks[plot] = {key: update[key] for key in ("document", "themed")}
                self.patches[plot] = {}
            if "names" in update:
                self.names[plot] = update["names"]
            for event in update["events"]:
                used = _BUFFER.findall(json.dumps(event))
                buffers = {name: update["buffers"][name] for name in used}
                self.patches[plot][f"{event['model']['id']} {event['attr']}"] = [event, buffers]

    def reply(self, since: "Scene | None") -> dict[str, Any]:
        """Return the one reply that brings a screen from `since`, or from nothing, to this."""
        old = since or Scene(self.page)
        plots = {}
        for plot, patches in self.patches.items():
            kept = old.blanks.get(plot) == self.blanks[plot]
            changed = _changed(patches, old.patches[plot] if kept else {}).values()
            renamed = old.names.get(plot) != self.names[plot]
            if changed or renamed or not kept:
                plots[plot] = {
                    **({} if kept else self.blanks[plot]),
                    **({"names": self.names[plot]} if renamed else {}),
                    "events": [event for event, _ in changed],
                    "buffers": {name: data for _, used in changed for name, data in used.items()},
                }
        elements = {
            kind: _changed(parts, old.elements.get(kind, {}))
            for kind, parts in self.elements.items()
        }
        return {**self.status, **elements, "plots": plots}

    def as_text(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> "Scene":
        return cls(**json.loads(text))


def _changed(new: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
    return {name: part for name, part in new.items() if old.get(name, ...) != part}
