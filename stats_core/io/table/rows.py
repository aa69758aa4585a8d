"""What a table's rows are to each other: separate regions, sums of others, or signal points."""

import re
import unicodedata
from collections.abc import Hashable
from typing import Literal, TypeAlias, get_args

import numpy as np

from stats_core.errors import InputError, shown
from stats_core.io.background import stacked_control
from stats_core.io.table.locate import is_numeric
from stats_core.io.table.roles import LABELS, Use
from stats_core.io.table.yields import Region
from stats_core.types import Floats

RowsAre: TypeAlias = Literal["regions", "points"]
ROWS_ARE: tuple[RowsAre, ...] = get_args(RowsAre)

UNNAMED = "region"
"""The one region of a table whose rows are signal points."""

_FEW = 4
"""Up to this count, two regions may well have the same count and background."""
_TOTAL = re.compile(r"\b(grand )?(totals?|sum|all|combined)\b", re.IGNORECASE)
TOTAL_OF_SIGNALS = re.compile(
    r"(grand )?(totals?|sum)(( of)?( all)? signals?)?[:.]?", re.IGNORECASE
)
"""What a spreadsheet calls its sums. A signal may really be called "all" or "combined"."""


def names(labels: list[Use], size: int) -> list[str]:
    """A name for each row, from as few of the columns as tell the rows apart."""
    ranked = sorted(labels, key=lambda use: (not use.said, use.column.meaning.subject != use.role))
    found = [""] * size
    for use in ranked:
        longer = [f"{name}, {_label(use, row)}".strip(", ") for row, name in enumerate(found)]
        if len(set(longer)) > len(set(found)) or not any(found):
            found = longer
    return [name or f"row {row}" for row, name in enumerate(found, 1)]


def _label(use: Use, row: int) -> str:
    text = unicodedata.normalize("NFC", " ".join(use.column.cells[row].text.split()))
    is_bare = use.role != "region" and is_numeric(text)
    return f"{use.column.heading} {text}".strip() if is_bare else text


def without_sums(rows: list[Region], notes: list[str]) -> list[Region]:
    """Combining a sum with the rows that it sums would count each event twice.

    A sum is that of all the other rows, or of two or more next to it. Rows without a signal are
    never combined, so there only the first kind is looked for.
    """
    kept = list(rows)
    table = np.array([_summable(row) for row in rows])
    for is_whole in (False, True):
        index = 0
        while index < len(kept) and (is_whole or rows[0].s):
            if _is_sum(table, index, is_whole=is_whole):
                which = "the other rows" if is_whole else "the rows next to it"
                notes.append(
                    f"{shown(kept.pop(index).name)} is the sum of {which}, so it is left out."
                )
                table = np.delete(table, index, axis=0)
            else:
                index += 1
    for row in kept:
        others = [other for other in kept if other is not row] if _TOTAL.search(row.name) else []
        if others and row.n == sum(other.n for other in others):
            notes.append(f"{shown(row.name)} is the sum of the other rows, so it is left out.")
            return others
        if others and _TOTAL.fullmatch(row.name.rstrip(":.")):
            raise InputError(
                "region",
                f"{row.where}: {shown(row.name)} is not the sum of the other rows. "
                "Remove it, or rename it if it is a region.",
            )
    return kept


def _summable(row: Region) -> list[list[float]]:
    """n, s and b, and how far rounding may have moved each."""
    values = [row.n, row.s.value if row.s else 0.0, row.background]
    return [values, [0.0, *(digit / 2 for digit in row.rounding)]]


def _is_sum(table: Floats, index: int, *, is_whole: bool) -> bool:
    if is_whole:
        sums = (table.sum(axis=0) - table[index])[None][: len(table) > 2]
    else:
        runs = table[:index][::-1], table[index + 1 :]
        sums = np.concatenate([np.cumsum(run, axis=0)[1:] for run in runs])
    value, rounding = table[index]
    slack = np.minimum(sums[:, 1] + rounding, 0.05 * value) + np.array([1e-9, 0.005, 0.005]) * value
    if is_whole and value[0] > _FEW:
        slack[:, 1] = np.inf  # so many events and their background do not add up by chance
    return bool(value[2] > 0 and (np.abs(sums[:, 0] - value) <= slack).all(axis=1).any())


def signal_points(
    rows: list[Region], uses: list[Use], rows_are: RowsAre | None
) -> dict[str, list[Region]] | None:
    """The regions of each signal point, if rows repeat a count and background for other signals."""
    labels = [use for use in uses if use.role in LABELS]
    groups = [group for group in _groups(rows) if not _are_totals(labels, group)]
    said = [use for use in labels if use.said and use.role == "point"]
    varying = said or [use for use in labels if any(_varies(use, group) for group in groups)]
    if len(groups) > 1:
        varying = [use for use in varying if use.role == "point"] or varying
    fixed = [use for use in labels if use not in varying]
    points = names(varying, len(rows))
    regions = names(fixed, len(rows)) if fixed else [UNNAMED] * len(rows)
    if len(groups) == 1:
        is_scan = len({row.s for row in rows}) > 1 or any(use.role == "point" for use in varying)
    else:  # regions with few events can agree by chance, but then their names differ
        is_scan = bool(fixed and varying) and len(set(regions)) == len(groups) < len(rows)
    if rows_are == "regions" or not rows[0].s or not (is_scan or said or rows_are):
        return None
    found: dict[str, list[Region]] = {}
    for row, point, region in zip(rows, points, regions, strict=True):
        found.setdefault(point, []).append(row._replace(name=region))
    return found


def _are_totals(labels: list[Use], group: list[int]) -> bool:
    """A total of signal points may also sum their counts, which does not make it a region."""
    return any(
        use.role == "point" and all(TOTAL_OF_SIGNALS.fullmatch(_label(use, row)) for row in group)
        for use in labels
    )


def without_total(points: dict[str, list[Region]], notes: list[str]) -> dict[str, list[Region]]:
    """Signal points are alternatives, so their sum is no further point."""
    totals = [name for name in points if TOTAL_OF_SIGNALS.fullmatch(name)]
    if len(totals) == len(points):
        return points
    notes += map(total_note, totals)
    return {name: regions for name, regions in points.items() if name not in totals}


def total_note(name: str) -> str:
    return f"{shown(name)} is taken as a sum of the signals, so it is left out."


def may_repeat(rows: list[Region]) -> bool:
    """Whether rows may hold the same events, though nothing sorts them into signal points."""
    groups = _groups(rows)
    # Twins, such as ee and μμ, have the same signal too.
    repeated = [group for group in groups if len({rows[index].s for index in group}) > 1]
    return len(repeated) == len(groups) or any(rows[group[0]].n > _FEW for group in repeated)


def are_nested(rows: list[Region], uses: list[Use]) -> bool:
    """Whether the rows are thresholds or a cut flow, each of which holds the events of the next."""
    headings = " ".join(use.column.heading for use in uses if use.role in LABELS)
    thresholds = sum(bool(re.search("[>≥<≤]", row.name)) for row in rows)
    is_named_so = thresholds == len(rows) or re.search(r"\bcuts?\b|cut.?flow", headings, re.I)
    has_ranges = any(re.search(r"\d\W*(-|–|to|<.*<)\W*\d", row.name) for row in rows)
    wordings = {re.sub(r"[\d.]+", "", row.name) for row in rows}
    is_split = len(wordings) > 1 and thresholds == len(rows)  # as "< 200" and "> 200" are
    steps = np.diff([(row.n, row.background) for row in rows], axis=0)
    falls = len(rows) > 1 and ((steps <= 0).all() or (thresholds and (steps >= 0).all()))
    return bool(is_named_so and falls and not has_ranges and not is_split)


def _groups(rows: list[Region]) -> list[list[int]]:
    """The numbers of the rows that share each count and background."""
    groups: dict[Hashable, list[int]] = {}
    for index, row in enumerate(rows):
        groups.setdefault((row.n, row.b, row.background), []).append(index)
    return list(groups.values())


def _varies(label: Use, group: list[int]) -> bool:
    return len({label.column.cells[index].text for index in group}) > 1


def stacked(runs: list[Region]) -> Region:
    """Runs on one source as one on/off measurement, with alpha averaged over the control events."""
    control = stacked_control(*([run.control[key] for run in runs] for key in ("m", "tau")))
    return Region("stacked", runs[-1].where, sum(run.n for run in runs), None, None, control)
