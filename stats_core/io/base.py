"""What each format's package provides, as its `FORMAT`, and what it is given to read."""

import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypedDict

from stats_core.errors import InputError
from stats_core.io.analysis import Analysis
from stats_core.io.background import Constraint
from stats_core.models.general import Description

_FENCE = re.compile(r"^```.*", re.MULTILINE)
_BINARY = {
    b"\xd0\xcf\x11\xe0": "an old .xls workbook, or one with a password. Save it as xlsx or CSV",
    b"root\x00": "a ROOT file. Give the text datacard or the JSON workspace that it came from",
    b"\x1f\x8b": "compressed. Unpack it first",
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


@dataclass(frozen=True)
class File:
    data: bytes
    options: Options

    @cached_property
    def text(self) -> str:
        from bs4.dammit import UnicodeDammit  # slow to import, and only files need it

        for signature, advice in _BINARY.items():
            if self.data.startswith(signature):
                raise InputError("file", f"The file is {advice}.")
        # Excel on Windows saves CSV, and so "±", in its own code page.
        found = UnicodeDammit(self.data or b" ", user_encodings=["utf-8", "windows-1252"])
        text = _FENCE.sub("", io.StringIO(found.unicode_markup, newline=None).read())
        if not text.strip():
            raise InputError("file", "The file is empty.")
        return text

    @property
    def is_workbook(self) -> bool:
        return self.data.startswith(b"PK\x03\x04")


class Format(NamedTuple):
    name: str
    recognises: Callable[[File], object]
    read: Callable[[File], Analysis]
    write: Callable[[Description], str] | None = None
