"""What the members of a room are told of it, besides the scene."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from countlab.pages import ensemble
from countlab.rooms.room import POLLS, Room


@dataclass(frozen=True)
class Status:
    for_all: dict[str, Any]
    for_presenter: dict[str, Any] = field(default_factory=dict)
    votes: dict[str, str] = field(default_factory=dict)
    """Each student's answer to the question of the presenter's page."""
    runs: dict[str, str] = field(default_factory=dict)
    """The number of each student's experiment."""

    @classmethod
    async def read(cls, room: Room, page: str | None, too_large: bool) -> "Status":
        store, key = room.store, room.key
        parts = "", "stage", "round", f"poll {page}"
        record, stage, seed, poll = await store.get(*map(key, parts))
        if not record:
            return cls({"ended": True})
        votes = await store.table(key(f"votes {page}"))
        entries = [entry.split() for entry in (await store.table(key("here"))).values()]
        here = sum(int(students) for students, ends in entries if float(ends) > time.time())
        for_all: dict[str, Any] = {"page": page, "tooLarge": too_large, "poll": poll}
        for_presenter: dict[str, Any] = {"stage": stage, "here": here, "answered": len(votes)}
        if poll == "revealed" and page:
            for_all["tally"] = Counter(votes.values())
            for_all["right"], for_all["because"] = POLLS[page].right, POLLS[page].reason
        runs = {}
        if page == ensemble.PAGE.path:
            runs, names = await store.table(key("runs")), await store.table(key("names"))
            listed = [names.get(str(number), "") for number in range(1, len(runs) + 1)]
            for_presenter["ensemble"] = ensemble.class_settings(listed, int(seed or 0))
        return cls(for_all, for_presenter, votes, runs)

    def message(self, student: str | None) -> dict[str, Any]:
        """Return the status for one student, or with None for the presenter."""
        if student is None:
            return self.for_all | self.for_presenter
        return self.for_all | {"vote": self.votes.get(student), "run": self.runs.get(student)}
