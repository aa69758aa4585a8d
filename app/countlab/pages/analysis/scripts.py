"""The lines with which the Python of every figure on the Analysis page begins."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from countlab.pages._shared.scripts import call
from countlab.pages.analysis.changes import Changes
from countlab.pages.analysis.source import Source
from countlab.pages.analysis.work import Loaded, Subject
from countlab.ui import file_names


class Given(NamedTuple):
    """The lines that define the visitor's files or texts, and the names that they go by."""

    lines: list[str]
    source: str
    tables: list[str]

    def read_signals(self, keywords: Mapping[str, object]) -> str:
        values = {name: value for name, value in keywords.items() if name not in self.tables}
        tables = (f"{name}={name}" for name in self.tables)
        return call("sc.read_signals", self.source, *tables, **values)


def given(
    blind: bool, content: bytes | None, filename: str, text: str, signals: str, theory: str
) -> Given:
    if content is not None and len(names := file_names(filename)) > 1:
        source = "files"
        lines = ["from pathlib import Path"]
        lines.append(f"files = {{name: Path(name).read_bytes() for name in {names}}}")
    elif content is not None:
        source, lines = repr(filename), []
    elif blind:
        source = repr("analysis.txt")
        lines = ["# The text holds the counts, so it is not copied here. Save it as analysis.txt."]
    else:
        source, lines = "text", _quoted("text", text)
    tables = {
        name: each for name, each in {"signals": signals, "theory": theory}.items() if each.strip()
    }
    lines += [line for table in tables.items() for line in _quoted(*table)]
    return Given(lines, source, list(tables))


def _quoted(name: str, text: str) -> list[str]:
    quoted = (f"    {line + chr(10)!r}" for line in text.removesuffix("\n").split("\n"))
    return [f"{name} = (", *quoted, ")"]


def opening(given: Given, source: Source, loaded: Loaded, changes: Changes) -> str:
    """The lines that leave the visitor's files or text in `analysis`, as the controls change it."""
    load = call("sc.load", given.source, **source.options)
    if loaded.points:
        grid = given.read_signals({**source.points, **source.options})
        load = f"{grid}.load({loaded.analysis.point!r})"
    return "\n".join([*given.lines, f"analysis = {load}", *changes.within(loaded.analysis).lines()])


def plain_setup(opening: str, subject: Subject) -> str:
    """The lines that leave `analysis` as the page has it, and `experiment` without a unit."""
    if subject.region is None:
        return f"{opening}\nexperiment = analysis.experiment"
    return f"{opening}\nexperiment = analysis.experiment_of(analysis.regions[{subject.region!r}])"


def setup(plain_setup: str, subject: Subject, unit: dict[str, Any]) -> str:
    if not subject.experiment.unit:
        return plain_setup
    return f"{plain_setup}\nexperiment = {call('sc.in_units', 'experiment', **unit)}"
