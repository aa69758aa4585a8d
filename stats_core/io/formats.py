"""The list of formats, and reading and writing in whichever of them applies."""

import os
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from stats_core.errors import InputError, choice, shown
from stats_core.io.additions import with_signal
from stats_core.io.analysis import Analysis, ColumnReading, listed, located, nearest
from stats_core.io.background import CONSTRAINTS
from stats_core.io.base import File, Format, Options, Reader, Written, contents
from stats_core.io.covariance import looks_like_matrix, with_matrix
from stats_core.io.datacard import FORMAT as DATACARD
from stats_core.io.notes import ResultNote
from stats_core.io.opening import Source, opened
from stats_core.io.saving import save_together
from stats_core.io.table import FORMAT as TABLE
from stats_core.io.table.reader import preview_table
from stats_core.io.workspace import FORMAT as WORKSPACE
from stats_core.models.base import Experiment
from stats_core.models.general import Description, to_description

FORMATS = (WORKSPACE, DATACARD, TABLE)
"""The first that recognises a file's contents reads it. A table is whatever is left."""

_TABLE_ENDINGS = (".csv", ".tsv", ".dat", ".xlsx", ".yaml", ".tex")
_ONLY_FOR = {"patch": WORKSPACE, "covariance": TABLE}
"""Options that change the model, so that no other format may ignore them."""
_A_MATRIX = (
    "This looks like a covariance matrix. Give it together with its table (--covariance), whose "
    "rows are otherwise taken as independent."
)


def read(source: Source, **options: Unpack[Options]) -> Experiment:
    """Read a Combine datacard, a pyhf workspace or a yield table, with all its bins combined.

    Parameters
    ----------
    source
        A path, the bytes of a file, or its text if that is JSON or has several lines. It may be
        .gz, or a tar or zip archive. Files uploaded together go in a dict of bytes by name.
    **options
        Choices that the file leaves open: `patch`, `point`, `mass`, `covariance` and the other
        fields of `stats_core.io.Options`.
    """
    analysis = load(source, **options)
    reading = (note for note in analysis.notes if analysis.columns or isinstance(note, ResultNote))
    return replace(analysis.experiment, reading=tuple(reading))


def load(source: Source, **options: Unpack[Options]) -> Analysis:
    """Like `read`, but keep what the file says: its names, its regions and how it was read.

    Parameters
    ----------
    source, **options
        As for `read`.
    """
    readers = points(source, **options)
    if len(readers) > 1:
        with _place(source):
            raise InputError(
                "point",
                f"There are several signal points. Choose one (--point): {listed(list(readers))}.",
            )
    [reader] = readers.values()
    return reader()


def points(source: Source, **options: Unpack[Options]) -> dict[str, Reader]:
    """For each signal point by name, a function that loads it. The files are read only once.

    Most files have one point, whose name is empty.

    Parameters
    ----------
    source, **options
        As for `read`.
    """
    for key in options:
        choice("option", key, Options.__annotations__)
    if (constraint := options.get("constraint")) is not None:
        choice("constraint", constraint, CONSTRAINTS)
    with _place(source):
        file = opened(source, options, _is_model)
        format = _format_of(file)
        for option, owner in _ONLY_FOR.items():
            if options.get(option) is not None and format is not owner:
                raise InputError(
                    option, f"{option} is for a {owner.name}. This is a {format.name}."
                )
        try:
            readers = format.points(file)
        except InputError as error:
            # Any other fault lies in a table whose headings were understood.
            if format is TABLE and error.field in ("file", "columns") and looks_like_matrix(file):
                raise InputError("covariance", _A_MATRIX) from None
            raise
        if (wanted := options.get("point")) is not None:
            readers = {wanted: readers[_point(wanted, list(readers))]}
    return {
        name: Reader(partial(_completed, source, file, name, each), each.coordinates)
        for name, each in readers.items()
    }


def preview(source: Source, **options: Unpack[Options]) -> tuple[ColumnReading, ...]:
    """The role of each column of a table, also if it would be refused. Other formats have none.

    Parameters
    ----------
    source, **options
        As for `read`.
    """
    file = opened(source, options, _is_model)
    return preview_table(file) if _format_of(file) is TABLE else ()


def _place(source: Source) -> AbstractContextManager[None]:
    is_path = isinstance(source, str | os.PathLike) and contents(source) is None
    return located(str(source)) if is_path else nullcontext()


def _format_of(file: File) -> Format:
    return next(each for each in FORMATS if each.recognises(file))


def _is_model(file: File) -> bool:
    with suppress(InputError):
        return _format_of(file) is not TABLE
    return False


def _point(wanted: str, names: list[str]) -> str:
    if names == [""]:
        raise InputError(
            "point", "There are no signal points. A workspace needs the patch set (--patch)."
        )
    if wanted not in names:
        near = nearest(wanted, names)
        raise InputError("point", f"There is no point {shown(wanted)}. The nearest are {near}.")
    return wanted


def _completed(source: Source, file: File, point: str, reader: Reader) -> Analysis:
    with _place(source), located(file.name) if file.files.members else nullcontext():
        analysis, options = replace(reader(), point=point), file.options
        if (matrix := options.get("covariance")) is not None:
            analysis = with_matrix(analysis, file.given(matrix))
        if (signal := options.get("signal")) is not None:
            analysis = with_signal(analysis, signal)
        if unused := _unused_tables(file):
            note = ResultNote(f"Not used: {listed(unused)}.")
            analysis = replace(analysis, notes=(note, *analysis.notes))
        controls = options.get("controls")
        analysis = analysis.with_controls([controls] if isinstance(controls, str) else controls)
    if options.get("default_bounds"):
        parts = tuple(part.with_suggested_bounds() for part in analysis.parts)
        analysis = replace(analysis, parts=parts)
    return analysis


def _unused_tables(file: File) -> list[str]:
    """Tables that came with the file. One may be a matrix or a signal that was meant for it."""
    matrix = file.options.get("covariance")
    used = {file.name, isinstance(matrix, str) and file.files.member(matrix)}
    tables = [name for name in file.files.members if name.lower().endswith(_TABLE_ENDINGS)]
    if tables and _format_of(file) is DATACARD and ".csv" in file.text:  # they may be its shapes
        tables = [name for name in tables if not name.endswith(".csv")]
    return [name for name in tables if name not in used]


def write(
    experiment: Experiment | Description, path: str | os.PathLike[str], format: str | None = None
) -> None:
    """Save a pyhf workspace if `path` ends in .json, and otherwise a Combine datacard.

    A datacard's histograms go into a new ROOT file beside it. If the format cannot hold the
    model, an `InputError` says why. Then, and if the write fails with an `OSError`, `path` is
    left as it was.

    Parameters
    ----------
    experiment
        An experiment, or the description of one.
    path
        The file to write.
    format
        "datacard" or "workspace", if the path's ending should not decide.
    """
    default = "workspace" if Path(path).suffix.lower() == ".json" else "datacard"
    text, beside = _written(experiment, format or default)
    save_together(path, text.encode(), beside)


def to_text(experiment: Experiment | Description, format: str) -> str:
    """The text that `write` saves. A datacard that needs a file of histograms is refused.

    Parameters
    ----------
    experiment, format
        As for `write`.
    """
    text, beside = _written(experiment, format)
    if beside:
        raise InputError(
            "format", f"This {format} needs histograms in a file beside it. Write it to a file."
        )
    return text


def _written(experiment: Experiment | Description, format: str) -> Written:
    description = to_description(experiment) if isinstance(experiment, Experiment) else experiment
    writers = {each.name: each.write for each in FORMATS if each.write}
    return writers[choice("format", format, writers)](description)
