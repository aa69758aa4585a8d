"""What a visitor can set on the Analysis page. A file's contents never enter the URL."""

import re
from importlib.resources import files
from typing import NamedTuple, cast

import param

import stats_core as sc
from countlab.pages._shared.background import CONSTRAINTS
from countlab.ui import State
from stats_core.io import Options

OWN = "own"
EXAMPLES = {
    name.partition(".")[0]: (files(__package__) / "examples" / name).read_text(encoding="utf-8")
    for name in ("table.csv", "events.csv", "datacard.txt", "workspace.json")
}
_HEAD = 10_000
"""The characters of a text in which its headings lie."""
PRIVATE = ("text", "columns", "sheet", "measurement")


class AnalysisState(State):
    example: param.Selector[str] = param.Selector(
        objects={
            "Table: three regions": "table",
            "Table: limits in events": "events",
            "Datacard: a rare search": "datacard",
            "Workspace: a mass peak": "workspace",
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
    rule: param.Selector[str] = param.Selector(
        objects={"CLs": "cls", "PCL": "pcl", "Plain": "plain"}, label="Rule"
    )
    tested: param.Selector[str] = param.Selector(
        objects={"Near the limit": "limit", "μ = 1": "nominal"}, label="Signal in the distributions"
    )
    sheet = param.String(label="Sheet of a workbook", doc="If several hold a table.")
    measurement = param.String(label="Measurement of a workspace", doc="If not the first.")

    _words = ""

    def shareable(self) -> bool:
        """Only a built-in example, just as it comes."""
        typed = self.sheet or self.measurement or self.columns
        return self.content is None and self.text in EXAMPLES.values() and not typed

    @param.depends("example", watch=True)
    def _show_example(self) -> None:
        if self.example != OWN:
            self.param.update(
                text=EXAMPLES[self.example], content=None, filename="", row=1, columns=""
            )
        elif self.text in EXAMPLES.values():
            self.text = ""

    @param.depends("content", watch=True)
    def _use_upload(self) -> None:
        if self.content is not None:
            self.param.update(example=OWN, text="", row=1, columns="")

    @param.depends("text", watch=True)
    def _use_text(self) -> None:
        # The roles outlast a change of numbers or a new row, but not of headings.
        words = re.sub(r"[\d.]+", "", self.text[:_HEAD])
        if not (self._words and words.startswith(self._words)):
            self.columns = ""
        self._words = words
        if self.text.strip() and self.text != EXAMPLES.get(self.example):
            known = (name for name, text in EXAMPLES.items() if text == self.text)
            self.param.update(example=next(known, OWN), content=None, filename="")


class Source(NamedTuple):
    data: bytes
    """Never a str, which `load` could take for a path on the server."""
    options: Options


def has_source(content: bytes | None, text: str) -> bool:
    return content is not None or bool(text.strip())


def source(
    content: bytes | None,
    text: str,
    constraint: str,
    columns: str,
    rows_are: str,
    sheet: str,
    measurement: str,
) -> Source:
    if not has_source(content, text):
        raise sc.InputError("text", "Choose a file, paste one here, or start from an example.")
    roles = {int(number): role for number, role in re.findall(r"(\d{1,3})=(\w+)", columns)}
    menus = {"constraint": constraint, "rows_are": rows_are}
    chosen = {name: value for name, value in menus.items() if value != "auto"}
    typed = {"columns": roles, "sheet": sheet.strip(), "measurement": measurement.strip()}
    options = cast(Options, chosen | {name: value for name, value in typed.items() if value})
    return Source(text.encode(errors="replace") if content is None else content, options)
