"""The Analysis page's controls."""

from collections.abc import Mapping

from countlab.pages.analysis import physical, signals, source, work
from countlab.pages.analysis.tab import Tab
from countlab.ui import Block, Choice, Choices, Control, Group, Upload, When
from stats_core.io import MAX_BYTES


def _text_may_show(blind: bool, text: str) -> bool:
    return not (blind and text.strip())


def _control_choices(loaded: work.Loaded, blind: bool) -> Choices:
    """A ticked channel is not blinded once the list is changed, so no hidden one is ticked."""
    return Choices(loaded.channels, loaded.safe_controls if blind else loaded.controls)


_WHAT_IF = Group(
    "Change the analysis",
    Control("signal_scale", log=True, when=lambda loaded: not loaded.analysis.in_events),
    When(
        lambda loaded: len(loaded.channels) > 1,
        Choice("off", lambda loaded: Choices(loaded.channels), several=True),
    ),
    When(
        lambda loaded: loaded.floating,
        Choice("freeze", lambda loaded: Choices(loaded.floating), several=True),
    ),
    When(
        lambda loaded: len(loaded.channels) > 1 and loaded.analysis.format != "table",
        Choice("controls", _control_choices, several=True),
    ),
)


def _own_controls(name: str, of: Tab) -> Block:
    return Group("", *of.controls, when=lambda tab: tab == name)


def controls(tabs: Mapping[str, Tab]) -> list[Block | str]:
    return [
        "example",
        Upload(
            "content",
            label="Or upload your files",
            name_to="filename",
            max_bytes=MAX_BYTES,
            hint="A patch, ROOT file, matrix or signal table is added. Others start afresh.",
        ),
        When(
            lambda content: content is not None,
            Choice("member", lambda models: Choices(["", *models]), when=lambda models: models[1:]),
        ),
        Control("text", rows=6, placeholder="region,n,s,b,sigma_b", when=_text_may_show),
        When(source.has_source, signals.INPUTS),
        When(
            source.has_source,
            Control(
                "constraint",
                when=lambda loaded=None: not loaded or loaded.analysis.format == "table",
            ),
            Control("row", slider=False, when=lambda reading: not reading.combined),
        ),
        "method",
        "blind",
        When(source.has_source, When(work.identity, physical.CONTROLS, _WHAT_IF)),
        *(_own_controls(name, tab) for name, tab in tabs.items() if tab.controls),
        Group("More", Control("cl", slider=False), "rule", folded=True),
        Group(
            "How the files are read",
            *("mass", "signal", "measurement", "default_bounds"),
            *("rows_are", "sheet"),
            folded=True,
        ),
    ]
