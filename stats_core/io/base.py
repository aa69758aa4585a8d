"""What each format's package provides, as its `FORMAT`, and what it is given to read."""

import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeAlias, TypedDict

from stats_core.errors import InputError
from stats_core.io.analysis import Analysis, located
from stats_core.io.archives import unpacked
from stats_core.io.background import Constraint
from stats_core.io.files import Files, read_bytes
from stats_core.models.general import Description

Given: TypeAlias = str | os.PathLike[str] | bytes
"""A path, the bytes of a file, or its text if that has more than one line."""

ROLES = {
    "region": "name of the region",
    "point": "name of the signal point",
    "run": "name of the run",
    "n": "events observed",
    "s": "signal",
    "b": "background",
    "sigma_b": "error on b",
    "sigma_b_up": "upper error on b",
    "sigma_b_down": "lower error on b",
    "sigma_rel": "relative error on b",
    "sigma_s": "error on s",
    "sigma_s_up": "upper error on s",
    "sigma_s_down": "lower error on s",
    "sigma_s_rel": "relative error on s",
    "m": "control count",
    "tau": "control / signal exposure",
    "alpha": "signal / control exposure",
    "ignore": "not used",
}
"""What a column of a table can hold."""

_FENCE = re.compile(r"^```.*", re.MULTILINE)
_BINARY = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as xlsx or CSV",
    b"root\x00": "a ROOT file. Give the text datacard that names its histograms",
}


class Options(TypedDict, total=False):
    """Choices that a file leaves open. Each is used only by the format that it belongs to."""

    constraint: Constraint | None
    """How a table's sigma_b or sigma_rel is read."""
    columns: Mapping[str | int, str] | None
    """What some columns of a table hold, by heading or by number from 1: {"JES": "sigma_b"}."""
    rows_are: Literal["regions", "points"] | None
    """What a table's rows are, if they only look like sums or repeats, or if they do not."""
    sheet: str | None
    """Which sheet of a workbook, or which tabular, to read, if several hold a table."""
    measurement: str | None
    """Which measurement of a workspace to use. The default is the first."""
    patch: Given | None
    """A JSON patch or a patch set, which adds a signal to a workspace."""
    point: str | None
    """Which signal point of a patch set to use."""
    signal: Mapping[str, float | Sequence[float]] | None
    """For a background-only model, the signal's events by the name of a bin or a channel."""
    mass: float | str | None
    """What $MASS stands for in a datacard."""
    folder: str | os.PathLike[str] | None
    """Where a datacard's histograms are, if not beside it."""
    covariance: Given | None
    """The covariance or correlation matrix of a table's backgrounds."""
    member: str | None
    """Which file of an archive to read, if several could be."""
    controls: Sequence[str] | None
    """The channels to take as control regions. By default their share of the signal decides."""
    default_bounds: bool | None
    """Whether to keep parameters in the ranges that pyhf or Combine gives them by default."""


@dataclass(frozen=True)
class File:
    data: bytes
    options: Options
    name: str = ""
    files: Files = field(default_factory=Files)
    """What its own text may name."""
    home: Path | None = None
    """Where else an option's path may lead. An upload has no such place."""

    def given(self, source: Given) -> dict[str, "File"]:
        """The files that an option names: itself, or its members if it is an archive."""
        if (data := contents(source)) is not None:
            name = ""
        elif self.home is None or self.files.member(name := os.fsdecode(source)):
            data = Files(self.files.members).read(name := os.fsdecode(source))
        else:
            with located(name):
                beside = not Path(name).exists() and (self.home / name).exists()
                data = read_bytes(self.home / name if beside else name)
        return {key: File(each, {}, key) for key, each in unpacked({name: data}).items()}

    @cached_property
    def text(self) -> str:
        from bs4.dammit import UnicodeDammit  # slow to import, and only files need it

        for signature, advice in _BINARY.items():
            if self.data.startswith(signature):
                raise InputError("file", f"The file is {advice}.")
        # Excel on Windows saves CSV, and so "±", in its own code page.
        found = UnicodeDammit(self.data or b" ", user_encodings=["utf-8", "windows-1252"])
        text = io.StringIO(found.unicode_markup, newline=None).read()
        text = _FENCE.sub("", text) if "```" in text else text
        if not text.strip():
            raise InputError("file", "The file is empty.")
        return text

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith(b"PK\x03\x04")


@dataclass(frozen=True)
class Reader:
    """Loads one signal point, whose coordinates are known beforehand."""

    load: Callable[[], Analysis]
    coordinates: dict[str, float | str] = field(default_factory=dict)

    def __call__(self) -> Analysis:
        return self.load()


class Written(NamedTuple):
    text: str
    beside: Mapping[str, bytes] = MappingProxyType({})
    """The files that the text names."""


class Format(NamedTuple):
    name: str
    recognises: Callable[[File], object]
    points: Callable[[File], dict[str, Reader]]
    """How to read each signal point, by name. Most files have one, which has no name."""
    write: Callable[[Description], Written] | None = None


def contents(source: Given) -> bytes | None:
    """The bytes of a source that is no path."""
    if isinstance(source, str) and re.search(r'[\r\n]|^[\s[]*+\{\s*+"', source):
        return source.encode(errors="replace")
    return source if isinstance(source, bytes) else None
