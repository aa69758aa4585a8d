"""What a column can hold, and the record of what each was taken to hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from stats_core.errors import InputError, choice
from stats_core.io.analysis import ColumnReading, listed
from stats_core.io.base import ROLES
from stats_core.io.table.locate import TableColumn

LABELS = ("region", "run", "point")
_CELLS_SHOWN = 5

Said: TypeAlias = Mapping[str | int, str]
"""The user's role for some columns, each named by its heading or by its number from 1."""


@dataclass(eq=False)
class Use:
    """The role of one column. It is empty while nothing explains the column."""

    column: TableColumn
    role: str = ""
    why: str = ""
    """The reason, where the heading alone does not give it, or the doubt if there is no role."""
    said: bool = False
    owner: "Use | None" = None
    """The column whose uncertainty this one is."""

    def settle(self, role: str, why: str = "") -> None:
        self.role, self.why = role, why

    def reading(self) -> ColumnReading:
        cells = tuple(cell.text for cell in self.column.cells[:_CELLS_SHOWN])
        return ColumnReading(
            self.column.number, self.column.heading, self.role, self.why, self.said, cells
        )


def as_said(columns: list[TableColumn], said: Said) -> list[Use]:
    if not isinstance(said, Mapping):
        raise InputError("columns", 'columns must map headings to roles, as {"JES": "sigma_b"}.')
    uses = [Use(column) for column in columns]
    for key, role in said.items():
        wanted = " ".join(str(key).split())
        matches = (
            [use for use in uses if use.column.heading == wanted and not isinstance(key, int)]
            or [use for use in uses if str(use.column.number) == wanted]
            or [use for use in uses if use.column.heading.casefold() == wanted.casefold()]
        )
        if len(matches) != 1:
            problem = "Several columns are headed" if matches else "No column is headed"
            raise InputError(
                "columns",
                f"{problem} {wanted[:60]!r}. Give one of {listed([c.heading for c in columns])}, "
                f"or a number from 1 to {len(columns)}.",
            )
        matches[0].settle(choice("columns", role, ROLES), "as you said")
        matches[0].said = True
    return uses


def summary(uses: list[Use]) -> list[str]:
    """Sentences that name every column: first those that are used, then the rest by reason."""
    used = [f"{use.column.name} as {ROLES[use.role]}" for use in uses if use.role != "ignore"]
    unused: dict[str, list[str]] = {}
    for use in uses:
        if use.role == "ignore" and set(use.column.texts) - {"±"}:
            unused.setdefault(use.why, []).append(use.column.heading or use.column.name)
    reasons = "; ".join(f"{listed(names)} ({why})" for why, names in unused.items())
    return [f"Read {', '.join(used)}.", *([f"These are not used: {reasons}."] if unused else [])]
