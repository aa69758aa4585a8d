"""What a visitor can set on the Analysis page. A file's contents never enter the URL."""

import re
from collections.abc import Collection, Mapping
from importlib.resources import files
from typing import ClassVar

import param

from countlab.pages._shared.background import CONSTRAINTS
from countlab.pages._shared.method import rule_selector, selector
from countlab.ui import State
from countlab.ui.state import SWITCH
from stats_core.io import gathered

OWN = "own"
_TEXTS = {
    file.name.partition(".")[0]: file.read_text(encoding="utf-8")
    for file in (files(__package__) / "examples").iterdir()
}
EXAMPLES = {name: text for name, text in _TEXTS.items() if "-" not in name}
"""An example's signal points and theory are in files such as scan-signals.csv."""
_POINTS = ("signals", "theory")
_HEAD = 10_000
"""The characters of a text in which its headings lie."""
_NAMES = ("point", "controls", "off", "freeze")
"""The choices among a file's own names. A link holds them only for an example."""
_OF_THE_FILE = ("columns", "signal", "member")
PRIVATE = ("text", *_POINTS, *_OF_THE_FILE, "sheet", "measurement", "mass")
_FRESH = {**dict.fromkeys((*_NAMES, *_OF_THE_FILE), ""), "signal_scale": 1}
"""What another file starts from."""


def _words(text: str) -> str:
    return re.sub(r"[\d.]+", "", text[:_HEAD])


class AnalysisState(State):
    example: param.Selector[str] = param.Selector(
        objects={
            "Table: three regions": "table",
            "Table: limits in events": "events",
            "Datacard: a rare search": "datacard",
            "Workspace: a mass peak": "workspace",
            "Workspace: with shapes": "shapes",
            "Grid: a mass scan": "scan",
            "Grid: a plane of two masses": "plane",
            "Table: gamma-ray runs": "runs",
            "Your own": OWN,
        },
        label="Start from an example",
    )
    content = param.Bytes(None, allow_None=True)
    filename = param.String()
    text = param.String(
        EXAMPLES["table"],
        label="Or paste, or edit",
        doc="Files stay in the server's memory, for this tab only.",
    )
    signals = param.String(
        label="Table of signal points",
        doc="A row for each: its masses, and then its events under the name of each region.",
    )
    theory = param.String(
        label="Theory curve", doc="Rows of the mass, the cross section at μ = 1, and its error."
    )
    use: param.Selector[str] = param.Selector(
        objects={"Safest": "auto", "All combined": "combined", "The best one": "best"},
        label="Regions to use for each point",
    )
    constraint: param.Selector[str] = param.Selector(
        objects={"Usual for its column": "auto", **CONSTRAINTS},
        label="Shape of the background's error",
    )
    columns = param.String(doc='The roles that the visitor gave, as "5=sigma_b,6=ignore".')
    rows_are: param.Selector[str] = param.Selector(
        objects={
            "As they appear": "auto",
            "Separate regions": "regions",
            "Signal points": "points",
        },
        label="A table's rows are",
    )
    row = param.Integer(1, bounds=(1, None), label="Row to show in detail")
    cl = param.Number(0.95, bounds=(0.5, 0.9999), label="Confidence level")
    rule = rule_selector()
    tested: param.Selector[str] = param.Selector(
        objects={"Near the limit": "limit", "μ = 1": "nominal"}, label="Signal in the distributions"
    )
    sheet = param.String(label="Sheet of a workbook", doc="If several hold a table.")
    measurement = param.String(label="Measurement of a workspace", doc="If not the first.")
    method = selector()
    point = param.String(label="Signal point")
    blind = param.Boolean(False, label="Blind: hide the signal regions")
    controls = param.String(
        label="Control regions",
        doc="They give the marginal prior, have no limit of their own, and are not blinded.",
    )
    off = param.String(label="Channels off")
    freeze = param.String(label="Frozen parameters", doc="Each is held at its nominal value.")
    signal_scale = param.Number(
        1, bounds=(1e-9, 1e9), softbounds=(0.1, 10), label="Signal multiplied by"
    )
    mass = param.String(
        label="Mass of a datacard",
        doc="What stands for MASS in its shapes lines. Give several, as 120 125 130, to scan them.",
    )
    signal = param.String(
        label="Signal, if the file has none", doc="Events by bin, as SR[0]=3; CR=0.1,0.2"
    )
    member = param.String(label="The one file to read")
    default_bounds = param.Boolean(False, label="Keep pyhf's or Combine's default ranges")

    tab: param.Selector[str] = param.Selector(
        objects={
            "Result": "result",
            "Fit": "fit",
            "Marginal against profile": "marginal",
            "Signals": "signals",
        },
        label="Part of the analysis",
    )

    private: ClassVar[tuple[str, ...]] = PRIVATE
    """The page adds those of its tabs."""
    kept = wipes = ("blind",)
    gathered = staticmethod(gathered)
    _words = _words(EXAMPLES["table"])

    def withheld(self) -> Collection[str]:
        return _NAMES if self.example == OWN else ()

    @classmethod
    def completed(cls, link: Mapping[str, str]) -> Mapping[str, str]:
        """In doubt, stay blind."""
        return {**link, "blind": "1"} if SWITCH.get(link.get("blind", "0").lower(), True) else link

    def shareable(self) -> bool:
        """Only a built-in example, just as it comes."""
        own = (getattr(self, name) not in ("", *_TEXTS.values()) for name in self.private)
        return self.content is None and self.text in EXAMPLES.values() and not any(own)

    @param.depends("example", watch=True)
    def _show_example(self) -> None:
        if self.example != OWN:
            points = {name: _TEXTS.get(f"{self.example}-{name}", "") for name in _POINTS}
            points["use"] = "combined" if self.example == "scan" else "auto"
            self.param.update(
                text=EXAMPLES[self.example], content=None, filename="", row=1, **_FRESH, **points
            )
        elif self.text in EXAMPLES.values():
            self.text = ""

    def _start_afresh(self) -> None:
        """Another file has come. Signal points that the visitor typed may be meant for it."""
        left = [name for name in _POINTS if getattr(self, name) in _TEXTS.values()]
        is_example = self.text == EXAMPLES.get(self.example)
        self.param.update(**_FRESH, **dict.fromkeys(() if is_example else left, ""))
        if left and not is_example:  # the example's regions were known to be separate
            self.use = "auto"

    @param.depends("content", watch=True)
    def _use_upload(self) -> None:
        if self.content is not None:
            self.param.update(example=OWN, text="", row=1)
            self._start_afresh()

    @param.depends("text", watch=True)
    def _use_text(self) -> None:
        # The roles outlast a change of numbers or a new row, but not of headings.
        words = _words(self.text)
        if not (self._words and words.startswith(self._words)):
            self._start_afresh()
        self._words = words
        if self.text.strip() and self.text != EXAMPLES.get(self.example):
            known = (name for name, text in EXAMPLES.items() if text == self.text)
            self.param.update(example=next(known, OWN), content=None, filename="")
