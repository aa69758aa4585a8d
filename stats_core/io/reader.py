"""Tells a file's format from its contents, and hands it to that format's reader."""

import io
import os
import re
from pathlib import Path
from reprlib import repr as shown
from typing import TypeAlias, TypedDict, Unpack

from stats_core.errors import InputError, choice
from stats_core.io.analysis import MAX_BYTES, Analysis, check_size, listed, located
from stats_core.io.background import CONSTRAINTS, Constraint
from stats_core.io.datacard.reader import read_datacard
from stats_core.io.table.cells import Grid, text_grids, workbook_grids
from stats_core.io.table.reader import read_table
from stats_core.io.workspace.reader import read_workspace
from stats_core.models.base import Experiment

Source: TypeAlias = str | os.PathLike[str] | bytes

_DATACARD = re.compile(
    r"^[^\S\n]*+(?:[ijk]max\s++[\d*]|process(?:[^\S\n]++-?\d++)++[^\S\n]*+$)", re.MULTILINE
)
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
    sheet: str | None
    """Which sheet of a workbook to read, if several hold a table."""
    measurement: str | None
    """Which measurement of a workspace to use. The default is the first."""


def read(source: Source, **options: Unpack[Options]) -> Experiment:
    """Read a Combine counting datacard, a pyhf workspace or a yield table, with rows combined.

    `source` is a path, the bytes of a file, or its text if that has more than one line.
    `load` gives the same file's names, notes and single regions.
    """
    return load(source, **options).experiment


def load(source: Source, **options: Unpack[Options]) -> Analysis:
    """Like `read`, but keep what the file says: its names, its regions and how it was read."""
    for key in options:
        choice("option", key, Options.__annotations__)
    if (constraint := options.get("constraint")) is not None:
        choice("constraint", constraint, CONSTRAINTS)
    if isinstance(source, bytes):
        return _parse(source, options)
    if isinstance(source, str) and re.search("[\r\n]", source):
        return _parse(source.encode(errors="replace"), options)
    with located(os.fspath(source)):
        try:
            with Path(source).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError("file", f"Cannot be read: {error.strerror}.") from None
        return _parse(data, options)


def _parse(data: bytes, options: Options) -> Analysis:
    check_size("bytes", len(data), MAX_BYTES)
    if data.startswith(b"PK\x03\x04"):
        sheets = _chosen(workbook_grids(data), options.get("sheet"))
        return read_table(sheets, options.get("constraint"))
    for signature, advice in _BINARY.items():
        if data.startswith(signature):
            raise InputError("file", f"The file is {advice}.")
    text = _FENCE.sub("", _decode(data))
    if not text.strip():
        raise InputError("file", "The file is empty.")
    if re.match(r"\s*+(\{|\[\s*+[{\]]|//)", text):
        return read_workspace(text, options.get("measurement"))
    if _DATACARD.search(text):
        return read_datacard(text)
    return read_table(text_grids(text), options.get("constraint"))


def _decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit  # slow to import, and only files need it

    # Excel on Windows saves CSV, and so "±", in its own code page.
    found = UnicodeDammit(data or b" ", user_encodings=["utf-8", "windows-1252"])
    return io.StringIO(found.unicode_markup, newline=None).read()


def _chosen(sheets: list[Grid], name: str | None) -> list[Grid]:
    chosen = [grid for grid in sheets if name in (None, grid.sheet)]
    if name is not None and not chosen:
        names = listed([grid.sheet for grid in sheets])
        raise InputError("sheet", f"There is no sheet {shown(name)}, only {names}.")
    return chosen
