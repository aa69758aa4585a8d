"""Reads yield tables: one region in each row, or in each column as papers print them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import isclose
from reprlib import repr as shown
from typing import Any, NamedTuple

from stats_core.errors import InputError, positive
from stats_core.io.analysis import Analysis, check_size, located
from stats_core.io.background import Constraint, one_channel, parse_fields, readings
from stats_core.io.quantities import (
    Marks,
    infer_marks,
)
from stats_core.io.table.cells import MAX_REGIONS, CellGrid
from stats_core.io.table.locate import Row, find_table, rows_of
from stats_core.models.general import Channel, Description, to_description

_TOTAL = re.compile(r"(grand )?(totals?|sum|all|combined)\W*", re.IGNORECASE)
_BLANK = ("", "-", "–", "—")


def read_table(grids: Iterable[CellGrid], constraint: Constraint | None = None) -> Analysis:
    table = find_table(grids)
    notes = [f"Read from the sheet {table.grid.sheet!r}."] if table.grid.sheet else []
    rows = rows_of(table, notes)
    numbers = (cell.text for row in rows for field, cell in row.items() if field != "region")
    # A count of "1.520" is more likely 1520 than a fraction, so it never takes the default.
    marks = infer_marks(numbers, table.grid.marks if _has_plain_counts(rows) else {})

    regions: dict[str, _Region] = {}
    for index, row in enumerate(rows, 1):
        label = " ".join(row["region"].text.split()) if "region" in row else ""
        name = unicodedata.normalize("NFC", label) or f"row {index}"
        if name in regions:
            raise InputError(
                "region", f"{row['n'].where}: Two regions are named {shown(name)}. Rename one."
            )
        with _located(row, name):
            regions[name] = _Region(name, row, _keywords(row, marks))
    kept = _without_total(list(regions.values()), notes)
    check_size("regions", len(kept), MAX_REGIONS)
    parts = tuple(region.describe(constraint, notes) for region in kept)
    if in_events := "s" not in rows[0]:
        notes.append("There is no signal column, so limits are in events.")
    return Analysis("table", parts, tuple(dict.fromkeys(notes)), in_events)


class _Region(NamedTuple):
    name: str
    row: Row
    keywords: dict[str, Any]
    """Those of `one_channel`."""

    def describe(self, constraint: Constraint | None, notes: list[str]) -> Description:
        notes += readings(self.keywords, constraint)
        if not self.keywords.keys() & {"sigma_b", "sigma_rel", "tau"}:
            notes.append("A background with no uncertainty is taken as exactly known.")
        # A control region has no signal, which a one-channel model alone would refuse.
        s = self.keywords.get("s", 1.0)
        keywords: dict[str, Any] = self.keywords | {"s": s or 1.0, "constraint": constraint}
        with _located(self.row, self.name):
            experiment = one_channel(**keywords)
        # With the region's name in them, rows share no parameter.
        own = to_description(experiment).renamed(lambda name: f"{name[0]}[{self.name}]")
        [channel] = own.channels
        processes = tuple(each for each in channel.processes if s or not each.signal)
        channels = (Channel(self.name, channel.observed, processes),)
        return Description(channels, own.parameters).select(self.name)


def _keywords(row: Row, marks: Marks) -> dict[str, Any]:
    texts = {field: cell.text for field, cell in row.items() if cell.text not in _BLANK}
    required = row.keys() & ({"n", "s"} if "m" in texts else {"n", "s", "b"})
    texts |= {field: row[field].text for field in required}
    texts.pop("region", None)
    if parts := [texts.pop(part).lstrip("±") for part in ("stat", "syst") if part in texts]:
        if "sigma_b" in texts:
            raise InputError("b", "The uncertainty of b is given twice. Keep one.")
        texts["sigma_b"] = "±".join(parts)
    found = parse_fields(texts, marks)
    if "alpha" in found:
        found.setdefault("tau", 1 / positive("alpha", found.pop("alpha"), "It is 1 / tau."))
    background = found.keys() & {"b", "sigma_b", "sigma_rel", "m", "tau"}
    if background == {"b"} and row.keys() & {"sigma_b", "sigma_rel", "stat", "syst"}:
        raise InputError("sigma_b", "The uncertainty is empty. Write 0 if b is known.")
    # Tables often show b = m / tau, rounded, beside the two.
    if background == {"b", "m", "tau"} and isclose(
        found["b"] * found["tau"], found["m"], rel_tol=0.05
    ):
        del found["b"]
    return found


@contextmanager
def _located(row: Row, name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        with located(f"{row.get(error.field, row['n']).where}, region {shown(name)}"):
            raise


def _has_plain_counts(rows: list[Row]) -> bool:
    return not any(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", row["n"].text) for row in rows)


def _without_total(regions: list[_Region], notes: list[str]) -> list[_Region]:
    """Combining a row of totals with the rows that it sums would count each event twice."""
    kept = [region for region in regions if not _TOTAL.fullmatch(region.name)]
    if not kept:
        return regions
    for total in (region for region in regions if _TOTAL.fullmatch(region.name)):
        if not isclose(total.keywords["n"], sum(region.keywords["n"] for region in kept)):
            raise InputError(
                "region",
                f"{total.row['n'].where}: {shown(total.name)} is not the sum of the other rows. "
                "Remove it, or rename it if it is a region.",
            )
        notes.append(f"{shown(total.name)} is the sum of the other rows, so it is left out.")
    return kept
