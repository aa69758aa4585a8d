"""The list of formats, and reading and writing in whichever of them applies."""

import os
import re
from pathlib import Path
from typing import TypeAlias, Unpack

from stats_core.errors import InputError, choice
from stats_core.io.analysis import MAX_BYTES, Analysis, ColumnReading, check_size, located
from stats_core.io.background import CONSTRAINTS
from stats_core.io.base import File, Options
from stats_core.io.datacard import FORMAT as DATACARD
from stats_core.io.saving import save
from stats_core.io.table import FORMAT as TABLE
from stats_core.io.table import columns_of
from stats_core.io.workspace import FORMAT as WORKSPACE
from stats_core.models.base import Experiment
from stats_core.models.general import Description, to_description

Source: TypeAlias = str | os.PathLike[str] | bytes

FORMATS = (WORKSPACE, DATACARD, TABLE)
"""The first that recognises a file's contents reads it. A table is whatever is left."""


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


def preview(data: bytes, **options: Unpack[Options]) -> tuple[ColumnReading, ...]:
    """The role of each column of a table, also if it would be refused. Other formats have none.

    Parameters
    ----------
    data
        The bytes of a file.
    **options
        As for `read`.
    """
    file = File(data, options)
    is_table = next(each for each in FORMATS if each.recognises(file)) is TABLE
    return columns_of(file) if is_table else ()


def _parse(data: bytes, options: Options) -> Analysis:
    check_size("bytes", len(data), MAX_BYTES)
    file = File(data, options)
    return next(each for each in FORMATS if each.recognises(file)).read(file)


def write(
    experiment: Experiment | Description, path: str | os.PathLike[str], format: str | None = None
) -> None:
    """Save a pyhf workspace if `path` ends in .json, and otherwise a Combine datacard.

    If the format cannot hold the model, an `InputError` says why. Then, and if the write fails
    with an `OSError`, `path` is left as it was.
    """
    default = "workspace" if Path(path).suffix.lower() == ".json" else "datacard"
    save(path, to_text(experiment, format or default).encode())


def to_text(experiment: Experiment | Description, format: str) -> str:
    """The text that `write` saves."""
    description = to_description(experiment) if isinstance(experiment, Experiment) else experiment
    writers = {each.name: each.write for each in FORMATS if each.write}
    return writers[choice("format", format, writers)](description)
