"""What rooms add to every page."""

from functools import cache, partial
from importlib.resources import files

import jinja2
from markupsafe import Markup

from countlab.pages import ensemble
from countlab.rooms.room import POLLS
from countlab.rooms.stage import RoomVisit
from countlab.store import Store
from countlab.ui import Fold, Page
from countlab.ui.live.shell import Extension, Parts, templates

_ASSETS = files("countlab.rooms") / "assets"
_SCRIPTS = ("room.js", "follow.js", "activities.js")

_templates = templates.overlay(
    loader=jinja2.ChoiceLoader(
        [
            jinja2.PackageLoader("countlab.rooms", "assets"),
            jinja2.PackageLoader("countlab.ui.live", "assets"),
        ]
    )
)


def with_rooms(store: Store) -> Extension:
    return Extension(visit=partial(RoomVisit, store), parts=_parts)


@cache
def _parts(page: Page) -> Parts:
    # These hold results, which are worked out only while the presenter has them open.
    folds = [id for block, id in page.ids.items() if isinstance(block, Fold) and block.functions()]
    facts = {
        "settings": {"path": page.path, "liveFolds": folds},
        "poll": POLLS.get(page.path),
        "longest_name": page is ensemble.PAGE and ensemble.MAX_NAME,
    }
    return Parts(
        tool=Markup(_templates.get_template("room_tool.html").render()),
        top=Markup(_templates.get_template("room.html").render(facts)),
        script=Markup("\n".join(map(_read, _SCRIPTS))),
        style=Markup(_read("room.css")),
    )


def _read(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
