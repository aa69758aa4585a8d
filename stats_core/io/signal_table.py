"""A table of signal points: a row for each, with its coordinates and its events in each bin."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from stats_core.errors import MAX_COUNT, InputError, count, shown
from stats_core.io.analysis import check_size, listed, located, nearest
from stats_core.io.base import File
from stats_core.io.delimited import NUMBER, check_width, rows_of
from stats_core.io.quantities import parse_error, parse_fraction, parse_number
from stats_core.io.separated import Row
from stats_core.io.table.headings import read_heading
from stats_core.io.table.rows import TOTAL_OF_SIGNALS, total_note
from stats_core.models.single.base import checked_fraction
from stats_core.report.numbers import name_and_unit
from stats_core.types import Floats

MAX_POINTS = 200_000
_SAMPLED = 12
"""The headings that are looked up to tell a table of signals from others."""

_NAME = re.compile(r"name|point|model|label|id", re.IGNORECASE)
_ERROR = re.compile(r"sigma.(s.)?rel|(signal.)?(error|uncertainty)", re.IGNORECASE)
_REMARKS = re.compile(r"(remark|comment|note)s?", re.IGNORECASE)
_UNUSED = re.compile(f"{_REMARKS.pattern}|{TOTAL_OF_SIGNALS.pattern}", re.IGNORECASE)
_IS_ERROR = re.compile(r"(.*[\W_])?(err(or)?|unc\w*)\W*([\[(].*)?", re.IGNORECASE)
_DOUBT = re.compile(r"^sigma.s$|(?<![a-z])(rel|err|unc)|%", re.IGNORECASE)
"""What makes a heading that starts like a cross section's look like an error's."""
_THEORY = re.compile(r"(xsec|cross.?section|sigma|σ|theory)(?![a-z]).*", re.IGNORECASE)


class SignalTable(NamedTuple):
    names: list[str]
    coordinates: dict[str, Floats]
    bins: list[str]
    events: Floats
    """Shaped (points, bins)."""
    theory: dict[str, Floats]
    """The cross section of each point, under its heading, if a column holds that."""
    errors: Floats
    """The relative error of each point's signal, or 0."""
    notes: tuple[str, ...]


def names_bins_of(file: File, others: Collection[bytes]) -> bool:
    """Whether it lists points, under headings of which most are names in one of the `others`."""
    rows = [cells for _, cells in rows_of(file)]
    first = next((row for row in rows if 2 * len([*filter(NUMBER.fullmatch, row)]) >= len(row)), [])
    header = next((row for row in rows if len(row) == len(first)), first)
    if header is first or not (NUMBER.fullmatch(first[0]) or _NAME.fullmatch(header[0])):
        return False
    headings = [each for each in header[1:] if not _THEORY.fullmatch(each)]
    names = [re.escape(re.sub(r"\[\d+\]$", "", each).encode()) for each in headings[:_SAMPLED]]
    words = [re.compile(rb"(?i)(?<![\w.])" + each + rb"(?![\w.])") for each in names]
    return bool(words) and any(
        2 * sum(bool(word.search(data)) for word in words) >= len(words) for data in others
    )


def read_signal_table(file: File, bins: Sequence[str]) -> SignalTable:
    """Columns headed by the name of one of the `bins` hold events. Coordinates come before them."""
    rows, known = rows_of(file), {name.casefold(): name for name in bins} | {x: x for x in bins}

    def as_bin(heading: str) -> str | None:
        return known.get(heading) or known.get(heading.casefold())

    start = next((k for k, (_, cells) in enumerate(rows) if any(map(as_bin, cells))), None)
    if start is None or start + 1 == len(rows):
        raise InputError(
            "signals",
            f"It needs a header that names bins such as {listed(list(bins))}, "
            "and then a row for each signal point.",
        )
    (where, headings), *body = rows[start:]
    check_size("signal points", len(body), MAX_POINTS)
    headings = [as_bin(heading) or heading for heading in headings]
    used = [heading for heading in headings if as_bin(heading)]
    body, totals = _without_totals(body, headings, used)
    with located(where):
        _check_headings(headings, headings.index(used[0]), bins)
    named, uncertain, ignored = (
        [k for k, heading in enumerate(headings) if kind.fullmatch(heading) and not as_bin(heading)]
        for kind in (_NAME, _ERROR, _UNUSED)
    )
    for place, cells in body:
        cells += [""] * (ignored[-1:] == [len(cells)])  # a last remark may be left out
        check_width(place, cells, headings)

    numeric = [k for k in range(len(headings)) if k not in named + uncertain + ignored]
    columns = dict(
        zip((headings[k] for k in numeric), _numbers(body, numeric, headings).T, strict=True)
    )
    events = np.column_stack([columns.pop(heading) for heading in used])
    for row, column in np.argwhere((events < 0) | (events > MAX_COUNT))[:1]:
        with located(body[row][0]):
            count(used[column], events[row, column], "It is a number of events.")
    theory = {name: columns.pop(name) for name in list(columns) if _THEORY.fullmatch(name)}
    if len(theory) > 1:
        raise InputError("signals", f"{listed(list(theory))} are all cross sections. Keep one.")
    shown_columns = named or [headings.index(name) for name in columns]
    parts = [(f"{name} ", f" {unit}" * bool(unit)) for name, unit in map(name_and_unit, headings)]
    names = [
        ", ".join(cells[k] if named else cells[k].join(parts[k]) for k in shown_columns)
        or f"point {number}"
        for number, (_, cells) in enumerate(body, 1)
    ]
    lines: dict[str, str] = {}
    for name, (place, _) in zip(names, body, strict=True):
        if lines.setdefault(name, place) != place:
            raise InputError("signals", f"{lines[name]} and {place} are both {shown(name)}.")
    errors = np.sqrt(
        sum((_fractions(body, k, headings[k]) ** 2 for k in uncertain), 0 * events[:, 0])
    )
    return SignalTable(names, columns, used, events, theory, errors, tuple(map(total_note, totals)))


def _without_totals(
    body: list[Row], headings: list[str], bins: Collection[str]
) -> tuple[list[Row], list[str]]:
    """The rows that are points, and the names of the rows and columns that are only sums."""
    others = [k for k, heading in enumerate(headings) if heading not in bins]
    labels = [k for k in others if not _REMARKS.fullmatch(headings[k])]
    totals, points = [headings[k] for k in others if TOTAL_OF_SIGNALS.fullmatch(headings[k])], []
    for where, cells in body:
        named = [
            cells[k] for k in labels if k < len(cells) and TOTAL_OF_SIGNALS.fullmatch(cells[k])
        ]
        totals += named
        if not named:
            points.append((where, cells))
    return points or body, list(dict.fromkeys(totals)) if points else []


def read_curve(file: File) -> tuple[str, Floats]:
    """A theory curve's heading, and its columns: a coordinate, a value and perhaps its error."""
    rows = rows_of(file)
    start = next((k for k, (_, cells) in enumerate(rows) if _has_number(cells)), len(rows))
    body, titles = rows[start:], rows[start - 1][1] if start else []
    headings = titles if body and len(titles) >= len(body[0][1]) else []
    headings = headings or ["Coordinate", "Cross section", "Error"]
    width = len(body[0][1]) if body else 0
    used = [k for k, heading in enumerate(headings[:width]) if not _REMARKS.fullmatch(heading)]
    if len(used) not in (2, 3) or width > len(headings):
        raise InputError("theory", "It needs rows of a coordinate, a value and perhaps its error.")
    for where, cells in (row for row in body if not used[-1] < len(row[1]) <= len(headings)):
        check_width(where, cells, headings[:width])
    x, value, *error = _in_order(used, headings)
    at, values = _numbers(body, [x, value], headings).T
    if (values <= 0).any() or len(set(at)) < len(at):
        raise InputError("theory", "It needs one value above 0 for each coordinate.")
    errors = [_errors(body, each, headings[each], values) for each in error]
    return headings[value], np.array([at, values, *errors])[:, at.argsort()]


def _has_number(cells: list[str]) -> bool:
    """Whether a row is past the titles and headings, even if it has a slip in one cell."""
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) >= max(len(cells), 2)


def _in_order(columns: list[int], headings: Sequence[str]) -> list[int]:
    """Those of the coordinate, the value and its error: by their headings, or else as they come."""
    errors = [k for k in columns if _IS_ERROR.fullmatch(headings[k])] or columns[2:]
    others = [k for k in columns if k not in errors]
    if len(others) != 2:
        raise InputError("theory", "It needs a column of coordinates, and one of values.")
    return sorted(others, key=lambda k: bool(_THEORY.fullmatch(headings[k]))) + errors


def _errors(body: list[Row], column: int, heading: str, values: Floats) -> list[float]:
    """Sizes in the values' unit. The heading or a cell may say that it is relative."""
    facets, sizes = read_heading(heading).facets, []
    for (where, cells), value in zip(body, values, strict=True):
        text = cells[column].lstrip("-−") + "%" * ("percent" in facets and "%" not in cells[column])
        with located(where):
            error = parse_error(heading, text, 1 if "relative" in facets else value)
        sizes.append(max(error) * (value if "relative" in facets else 1))
    return sizes


def _check_headings(headings: list[str], first: int, bins: Collection[str]) -> None:
    """A misspelt bin must not pass for a coordinate."""
    given, bins = set(headings), set(bins)
    absent = sorted(bins - given)
    for index, heading in enumerate(headings):
        if headings.index(heading) != index:
            raise InputError("signals", f"Two columns are headed {shown(heading)}.")
        if heading in bins:
            continue
        if _THEORY.fullmatch(heading) and not _ERROR.fullmatch(heading) and _DOUBT.search(heading):
            raise InputError(
                "signals",
                "Head the signal's relative error sigma_s_rel, or a cross section xsec. "
                f"{heading[:60]} could be either.",
            )
        near = get_close_matches(heading[:100], absent, 1, 0.75 if len(heading) > 3 else 0.65)
        understood = any(kind.fullmatch(heading) for kind in (_NAME, _ERROR, _UNUSED, _THEORY))
        if near or (index > first and not understood):
            others = f"The nearest are {nearest(heading, absent)}. " * bool(absent)
            advice = f"Is it {near[0]!r}?" if near else f"{others}Coordinates go before the bins."
            raise InputError("signals", f"There is no bin {shown(heading)}. {advice}")


def _fractions(body: list[Row], column: int, heading: str) -> Floats:
    places = {cells[column]: where for where, cells in reversed(body)}
    values = {}
    for text, where in places.items():
        with located(where):
            values[text] = checked_fraction(heading, parse_fraction(heading, text))
    return np.array([values[cells[column]] for _, cells in body])


def _numbers(body: list[Row], chosen: list[int], headings: Sequence[str]) -> Floats:
    texts = [[cells[k] for k in chosen] for _, cells in body]
    try:
        if np.isfinite(values := np.array(texts, dtype=float)).all():
            return values
    except ValueError:
        pass  # decimal commas, or a slip whose place is found below
    parsed = []
    for (where, _), row in zip(body, texts, strict=True):
        with located(where):
            if "" in row:
                empty = shown(headings[chosen[row.index("")]])
                raise InputError("signals", f"{empty} is empty. For no events, write 0.")
            pairs = zip(chosen, row, strict=True)
            parsed.append([parse_number(headings[k], text) for k, text in pairs])
    return np.array(parsed)
