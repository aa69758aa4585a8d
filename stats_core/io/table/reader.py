"""Reads yield tables: one region in each row, or in each column as papers print them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from reprlib import repr as shown

from stats_core.errors import InputError, count, positive
from stats_core.io.analysis import Analysis, check_size, located
from stats_core.io.background import Constraint, one_channel, reading
from stats_core.io.quantities import (
    Marks,
    infer_marks,
    parse_error,
    parse_fraction,
    parse_number,
    parse_quantity,
)
from stats_core.io.table.cells import MAX_REGIONS, Grid
from stats_core.io.table.locate import Row, find_table, rows_of
from stats_core.models.general import Channel, Description, to_description

_TOTAL = re.compile(r"(grand )?(totals?|sum|all|combined)\W*", re.IGNORECASE)
_BLANK = ("", "-", "–", "—")


def read_table(grids: Iterable[Grid], constraint: Constraint | None = None) -> Analysis:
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
        regions[name] = _Region(name, row, marks)
    kept = _without_total(list(regions.values()), notes)
    check_size("regions", len(kept), MAX_REGIONS)
    parts = tuple(region.describe(constraint, notes) for region in kept)
    if in_events := "s" not in rows[0]:
        notes.append("There is no signal column, so limits are in events.")
    return Analysis("table", parts, tuple(dict.fromkeys(notes)), in_events)


@dataclass(frozen=True)
class _Region:
    name: str
    row: Row
    marks: Marks

    @property
    def observed(self) -> float:
        return self._required("n", parse_number)

    def describe(self, constraint: Constraint | None, notes: list[str]) -> Description:
        n, s, sigma_s = self.observed, 1.0, 0.0
        if "s" in self.row:
            s, sigma_s = self._signal()
        background = self._background()
        if errors := background.keys() & {"sigma_b", "sigma_rel"}:
            notes.append(reading(min(errors), constraint))
        elif "tau" not in background:
            notes.append("A background with no uncertainty is taken as exactly known.")
        with self._located("n"):
            # A control region has no signal, which a one-channel model alone would refuse.
            experiment = one_channel(
                s=s or 1.0, n=n, constraint=constraint, sigma_s_rel=sigma_s, **background
            )
        return _named(to_description(experiment), self.name, has_signal=s > 0)

    def _signal(self) -> tuple[float, float]:
        """The signal and its relative uncertainty."""
        s, errors = self._with_errors("s", "sigma_s")
        relative = self._optional("sigma_s_rel", parse_fraction)
        sizes = [error / s for error in errors if s] + ([] if relative is None else [relative])
        if len(sizes) > 1:
            with self._located("s"):
                raise InputError("s", "The signal's uncertainty is given twice. Keep one.")
        return s, sum(sizes)

    def _background(self) -> dict[str, float]:
        found = {
            "m": self._optional("m", parse_number),
            "tau": self._optional("tau", parse_number),
            "sigma_rel": self._optional("sigma_rel", parse_fraction),
        }
        if found["tau"] is None and (alpha := self._optional("alpha", parse_number)) is not None:
            with self._located("alpha"):
                found["tau"] = 1 / positive("alpha", alpha, "It is 1 / tau.")
        errors: list[float] = []
        if "b" in self.row and (found["m"] is None or self.row["b"].text not in _BLANK):
            b, errors = self._with_errors("b", "sigma_b")
            parts = [self._optional(key, partial(parse_error, of=b)) for key in ("stat", "syst")]
            if given := [part for part in parts if part is not None]:
                errors.append(math.hypot(*given))
            found |= {"b": b, "sigma_b": errors[0] if errors else None}
        fields = {key: value for key, value in found.items() if value is not None}
        with self._located("n"):
            if len(errors) > 1:
                raise InputError("b", "The background's uncertainty is given twice. Keep one.")
            if set(fields) == {"b"} and set(self.row) & {"sigma_b", "sigma_rel", "stat", "syst"}:
                raise InputError("sigma_b", "The uncertainty is empty. Write 0 if b is known.")
        # Tables often show b = m / tau, rounded, beside the two.
        if set(fields) == {"b", "m", "tau"} and math.isclose(
            fields["b"] * fields["tau"], fields["m"], rel_tol=0.05
        ):
            del fields["b"]
        return fields

    def _with_errors(self, field: str, error_field: str) -> tuple[float, list[float]]:
        """A yield, and its uncertainty from after ± and from a column of its own."""
        with self._located(field):
            quantity = parse_quantity(field, self.row[field].text, self.marks)
            value = count(field, quantity.value, "It is an expected number of events.")
        errors = [quantity.error, self._optional(error_field, partial(parse_error, of=value))]
        return value, [error for error in errors if error is not None]

    def _required(self, field: str, parse: Callable[..., float]) -> float:
        with self._located(field):
            return parse(field, self.row[field].text, marks=self.marks)

    def _optional(self, field: str, parse: Callable[..., float]) -> float | None:
        if field not in self.row or self.row[field].text in _BLANK:
            return None
        return self._required(field, parse)

    def _located(self, field: str) -> AbstractContextManager[None]:
        return located(f"{self.row[field].where}, region {shown(self.name)}")


def _has_plain_counts(rows: list[Row]) -> bool:
    return not any(re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", row["n"].text) for row in rows)


def _without_total(regions: list[_Region], notes: list[str]) -> list[_Region]:
    """Combining a row of totals with the rows that it sums would count each event twice."""
    kept = [region for region in regions if not _TOTAL.fullmatch(region.name)]
    if not kept:
        return regions
    for total in (region for region in regions if _TOTAL.fullmatch(region.name)):
        if not math.isclose(total.observed, sum(region.observed for region in kept)):
            raise InputError(
                "region",
                f"{total.row['n'].where}: {shown(total.name)} is not the sum of the other rows. "
                "Remove it, or rename it if it is a region.",
            )
        notes.append(f"{shown(total.name)} is the sum of the other rows, so it is left out.")
    return kept


def _named(description: Description, name: str, *, has_signal: bool) -> Description:
    """Give a one-channel description the region's name, so that rows share no parameter."""
    [channel] = description.channels
    new = {parameter.name: f"{parameter.name[0]}[{name}]" for parameter in description.parameters}
    processes = tuple(
        replace(
            process,
            factors=tuple(replace(f, parameter=new[f.parameter]) for f in process.factors),
        )
        for process in channel.processes
        if has_signal or not process.signal
    )
    parameters = tuple(replace(p, name=new[p.name]) for p in description.parameters)
    return Description((Channel(name, channel.observed, processes),), parameters).select(name)
