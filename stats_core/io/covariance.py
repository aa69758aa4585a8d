"""Reads a covariance or correlation matrix, and gives it to the backgrounds of a yield table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stats_core.errors import InputError, shown
from stats_core.io.additions import without_signal
from stats_core.io.analysis import Analysis, check_size, listed, located
from stats_core.io.base import File
from stats_core.io.delimited import NUMBER, rows_of
from stats_core.io.notes import BackgroundNote, without
from stats_core.io.quantities import parse_number
from stats_core.io.separated import Row
from stats_core.io.summary import channel_yields
from stats_core.models.general import MAX_PARAMETERS, Description, Process
from stats_core.models.general.correlated import with_covariance
from stats_core.types import Floats

_ERROR_TOLERANCE = 0.06
"""How far a table's error may be from the matrix's: the rounding of two digits."""


class Matrix(NamedTuple):
    values: Floats
    labels: list[str]
    """Those of its rows, if it has any."""


def with_matrix(analysis: Analysis, files: dict[str, File]) -> Analysis:
    """The table, with the matrix in the place of its rows' own uncertainties on b."""
    if len(files) != 1:
        raise InputError("covariance", f"covariance must be one file, got {listed(list(files))}.")
    analysis = without_signal(analysis) if analysis.in_events else analysis
    description, [file] = _without_errors(analysis), files.values()
    names, errors = list(description.bin_names), np.array(analysis.errors, dtype=float)
    with located(file.name or "covariance"):
        matrix, note = _in_order(read_matrix(file), names)
        variances = matrix.diagonal()
        is_correlation = np.allclose(variances, 1) or np.allclose(variances, 100)
        if is_correlation and errors.any():
            description = with_covariance(description, matrix / variances[0], errors)
        elif np.allclose(variances, 1):
            raise InputError("sigma_b", "These are correlations, so the table needs sigma_b.")
        else:
            description = with_covariance(description, matrix)
            _check_errors(names, errors, np.sqrt(variances))
    kind = "correlation" if is_correlation and errors.any() else "covariance"
    note = f"The backgrounds are Gaussian, with the {kind} matrix given. {note}"
    notes = (*without(BackgroundNote, analysis.notes), note)
    return replace(analysis, parts=(description,), notes=notes)


def looks_like_matrix(file: File) -> bool:
    with suppress(InputError):
        values = read_matrix(file).values
        return len(values) > 1 and np.allclose(values, values.T, rtol=0.05, atol=0.01)
    return False


def read_matrix(file: File) -> Matrix:
    """A square or a triangle, perhaps with labels, or one row for each pair of bins."""
    rows = rows_of(file)
    start = next((k for k, (_, cells) in enumerate(rows) if _has_values(cells)), len(rows))
    heading, body = rows[start - 1][1] if start else [], rows[start:]
    if not body:
        raise InputError("covariance", "There is no row of numbers.")
    for where, cells in (row for row in body if not NUMBER.fullmatch(row[1][-1])):
        raise InputError("covariance", f"{where}: It must end in a number, not {shown(cells[-1])}.")
    widths = {len(cells) for _, cells in body}
    if widths in ({3}, {7}) and len({cells[0] for _, cells in body}) < len(body) > 3:
        with suppress(_NotPairsError):
            return _from_pairs(body)
    return _from_rows(body, heading)


class _NotPairsError(Exception):
    """The rows are as wide as pairs are, but their first columns name different things."""


def _has_values(cells: list[str]) -> bool:
    """Whether a row is past the titles and headings."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    return cells[-1] in numbers or len(numbers) > len(cells) / 2


def _numbers(where: str, cells: Sequence[str]) -> list[float]:
    """An empty cell is NaN: the other triangle has its value."""
    with suppress(ValueError):
        if np.isfinite(values := list(map(float, cells))).all():
            return values
    with located(where):
        return [parse_number("covariance", cell) if cell else np.nan for cell in cells]


def _from_rows(body: list[Row], heading: list[str]) -> Matrix:
    if not heading and len(body) > 1 and _is_heading(body[0][1], len(body) - 1):
        heading, body = body[0][1], body[1:]
    size, width = len(body), max(len(cells) for _, cells in body)
    check_size("rows in a matrix", size, MAX_PARAMETERS)
    labels = [cells[0] for _, cells in body] if width > size else []
    if width < size or (labels and not (heading or _are_labels(labels))):
        raise InputError("covariance", f"It is not square: {size} rows, and {width} columns.")
    values = np.full((size, size), np.nan)
    for row, (where, cells) in zip(values, body, strict=True):
        numbers = _numbers(where, cells[width - size :])
        row[: len(numbers)] = numbers
    columns = heading[-size:] if len(heading) >= size else []
    if labels and set(columns) == set(labels) and len(set(labels)) == size:
        values = values[:, [columns.index(label) for label in labels]]
    return _whole(values, labels or columns)


def _is_heading(cells: list[str], size: int) -> bool:
    """Whether a first row of numbers only counts the bins."""
    counts = cells[-size:] in ([str(k + start) for k in range(size)] for start in (0, 1))
    return counts and (len(cells) == size or not NUMBER.fullmatch(cells[0]))


def _are_labels(cells: list[str]) -> bool:
    return _is_heading(cells, len(cells)) or not all(map(NUMBER.fullmatch, cells))


def _from_pairs(body: list[Row]) -> Matrix:
    """HEPData may give each of the two bins as its centre and its edges."""
    pairs = [(cells[0], cells[len(cells) // 2]) for _, cells in body]
    labels = list(dict.fromkeys(first for first, _ in pairs))
    if set(labels) != {second for _, second in pairs}:
        raise _NotPairsError
    check_size("rows in a matrix", len(labels), MAX_PARAMETERS)
    with suppress(ValueError):
        labels.sort(key=float)
    index = {label: k for k, label in enumerate(labels)}
    values = np.full((len(labels),) * 2, np.nan)
    for (first, second), (where, cells) in zip(pairs, body, strict=True):
        if not np.isnan(values[at := (index[first], index[second])]):
            raise InputError("covariance", f"{where}: This pair of bins is given twice.")
        [values[at]] = _numbers(where, cells[-1:])
    return _whole(values, labels)


def _whole(values: Floats, labels: list[str]) -> Matrix:
    values = np.where(np.isnan(values), values.T, values)
    for row, column in np.argwhere(np.isnan(values))[:1] + 1:
        raise InputError("covariance", f"There is no value for row {row} and column {column}.")
    return Matrix(values, labels)


def _in_order(matrix: Matrix, names: list[str]) -> tuple[Floats, str]:
    values, labels = matrix
    if len(values) != len(names):
        raise InputError(
            "covariance", f"The matrix has {len(values)} rows, but the table has {len(names)} bins."
        )
    if set(labels) == set(names):
        order = [labels.index(name) for name in names]
        return values[np.ix_(order, order)], "Its rows are matched to the bins by name."
    moved = [a for a, b in zip(labels, names, strict=False) if a != b and a in names]
    if moved and not all(map(NUMBER.fullmatch, labels)):
        missing = listed([name for name in names if name not in labels])
        raise InputError("covariance", f"Its rows are in another order, and none is {missing}.")
    return values, "Its rows are taken in the order of the table's."


def _without_errors(analysis: Analysis) -> Description:
    description = replace(analysis, repeats=False).description
    yields = channel_yields(description)
    channels = []
    for channel in description.channels:
        signals = (process for process in channel.processes if process.signal)
        background = Process("background", yields[channel.name].b)
        channels.append(replace(channel, processes=(*signals, background)))
    return description.with_channels(channels)


def _check_errors(names: list[str], stated: Floats, implied: Floats) -> None:
    for name, error, sigma in zip(names, stated, implied, strict=False):
        if error and abs(error - sigma) > _ERROR_TOLERANCE * max(error, sigma, 1):
            raise InputError(
                "covariance",
                f"It gives {shown(name)} an error of {sigma:.3g}, but the table says {error:.3g}. "
                "Check the order of the bins, or remove the table's uncertainty.",
            )
