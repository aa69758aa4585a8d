"""What all results share: they are frozen, print well, and turn into JSON."""

import html
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from textwrap import indent
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from stats_core.methods.base import Limit, Method
from stats_core.models.base import Experiment
from stats_core.report.numbers import Bound, with_error, without_noise
from stats_core.report.tables import LimitBand, Rows, printable

Strengths: TypeAlias = dict[str, float | LimitBand | None]
Probabilities: TypeAlias = dict[str, float | Bound]

_MOST_ROWS = 24
_LONGEST_VALUE = 160


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Its arrays are read-only too, so that it is safe to cache and share."""

    derived: ClassVar[tuple[str, ...]] = ()
    """Properties that belong in `to_dict` beside the fields."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def title(self) -> str:
        return type(self).__name__

    def rows(self) -> list[tuple[str, str]]:
        """Labels and formatted values, for a reader."""
        return [(name, _brief(getattr(self, name))) for name in self._names()]

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values. Infinity becomes None, and the note says why."""
        return {name: plain(getattr(self, name)) for name in self._names()}

    def _names(self) -> list[str]:
        return [*(each.name for each in fields(self) if each.repr), *self.derived]

    def _table(self) -> Rows:
        return Rows([], self.rows())

    def _short_table(self) -> Rows:
        table = self._table()
        if len(rows := list(table.rows)) <= _MOST_ROWS:
            return table
        half = _MOST_ROWS // 2
        gap = ["…", f"{len(rows) - 2 * half:,} more rows: print the result to see all"]
        gap += [""] * (len(rows[0]) - len(gap))
        return Rows(table.header, [*rows[:half], gap, *rows[-half:]])

    def __str__(self) -> str:
        return f"{self.title()}\n{indent(self._table().text(), '  ')}"

    def __repr__(self) -> str:
        """What a notebook or a prompt shows: at most a screenful."""
        return f"{self.title()}\n{indent(self._short_table().text(), '  ')}"

    def _repr_html_(self) -> str:
        cells = self._short_table().html(html.escape, lambda _: ' style="text-align:left"')
        return f"<table><caption>{html.escape(self.title())}</caption>{cells}</table>"


@dataclass(frozen=True, repr=False, kw_only=True)
class ExperimentResult(Result):
    """A result that remembers its experiment."""

    experiment: Experiment
    note: str = ""
    """What the reader must know to read the numbers, if anything."""
    unguarded: Self | None = field(default=None, repr=False)

    blind: ClassVar[bool] = False
    """Whether it has expected results only."""

    @property
    def lhc(self) -> Self:
        """The result without the statistics-only guard, which is the LHC's convention."""
        return self.unguarded or self

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.experiment.inputs

    @property
    def name_of_mu(self) -> str:
        """What mu measures: "mu", or the physical quantity with its unit."""
        return printable(unit.of_mu) if (unit := self.experiment.unit) else "mu"

    def _names(self) -> list[str]:
        return ["inputs" if name == "experiment" else name for name in super()._names()]

    def _table(self) -> Rows:
        note = [("note", self.note)] if self.note else []
        reading = [("reading", printable(sentence)) for sentence in self.experiment.reading]
        return Rows([], [*self.rows(), ("input", self._input()), *reading, *note])

    def _input(self) -> str:
        """The experiment on one line. When blind, n is a stand-in that would look like a leak."""
        given = without_noise(repr(self.experiment))
        if "channels" in self.inputs and (self.blind or len(given) > _LONGEST_VALUE):
            bins, parameters = (len(self.inputs[key]) for key in ("channels", "parameters"))
            return f"general(bins: {bins:,}; nuisance parameters: {parameters:,})"
        return _brief(re.sub(r", n=[^,)]*", "", given) if self.blind else given)


@dataclass(frozen=True, repr=False, kw_only=True)
class Finding(ExperimentResult):
    """A limit, a test or an interval. Many of one kind make a table, with a row for each."""

    def subject(self, unit: str) -> str:
        """What was found. A limit is "on mu" or "in events"."""
        raise NotImplementedError

    def settings(self) -> list[str]:
        """How it was found, apart from the method."""
        return []

    def title(self, unit: str = "on mu", *, with_method: bool = True) -> str:
        how = "; ".join(filter(None, [*self.settings(), self.method_label * with_method]))
        return self.subject(
            f"on {self.name_of_mu}" if unit == "on mu" else unit
        ) + f" ({how})" * bool(how)

    def table_title(self, unit: str) -> str:
        """The title of a table of such results, whose rows name their own methods."""
        return self.title(unit, with_method=False)

    @property
    def seen(self) -> Limit | None:
        """The observed upper limit with its error, if the result has one."""
        return None

    @property
    def own_note(self) -> str:
        """The note without its sentence on the guard, which a table gives once for all rows."""
        return self.note

    @property
    def method_label(self) -> str:
        return method.label if (method := getattr(self, "method", None)) else ""

    def strengths(self) -> Strengths:
        """Its values of mu, by the names of their fields."""
        return {}

    @property
    def physical(self) -> Strengths:
        """Those values as the physical quantity. For a half-life, an upper limit is a lower one."""
        if (unit := self.experiment.unit) is None:
            return {}
        swapped = {"lower": "upper", "upper": "lower"} if unit.is_inverse else {}
        order = reversed if unit.is_inverse else iter
        return {
            swapped.get(name, name): LimitBand(*map(unit.value, order(mu)))
            if isinstance(mu, LimitBand)
            else unit.value(mu)
            for name, mu in self.strengths().items()
        }

    def to_dict(self) -> dict[str, Any]:
        if (unit := self.experiment.unit) is None:
            return super().to_dict()
        return super().to_dict() | {"physical": plain(unit._asdict() | self.physical)}

    def _table(self) -> Rows:
        table, unit = super()._table(), self.experiment.unit
        if unit is None or not unit.is_inverse:
            return table
        side, lhc = "> " * ("best" not in self.physical), self.lhc.physical

        def amount(value: float | LimitBand | None) -> str:
            if isinstance(value, LimitBand):
                pair = value.low_68, value.high_68
                ends = (with_error(math.inf if each is None else each) for each in pair)
                span = f", with a 68% range of {' to '.join(ends)}"
                return amount(value.median) + span * (value.low_68 != value.high_68)
            text = f"{side}{with_error(value)} {printable(unit.unit)}"
            return "infinite (no signal)" if value == math.inf else text

        rows = []
        for name, value in self.physical.items():
            own, other = amount(value), amount(lhc[name])
            rows.append((f"{unit.quantity}, {name}", own + f" (LHC: {other})" * (own != other)))
        return Rows([], [*rows, *table.rows])

    def tails(self) -> Probabilities:
        """Its p-values and significance, by the names of their fields."""
        return {}

    def replaced(self) -> list[str]:
        """The names of its parts that are statistics-only ones."""
        return []


def plain(value: Any) -> Any:
    """`value` in terms of what strict JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Result):
        return value.to_dict()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif is_dataclass(value) and not isinstance(value, Method):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.describe() if isinstance(value, Method) else value


def _brief(value: Any) -> str:
    """Any value, on one short line."""
    if isinstance(value, np.ndarray) and value.size:
        span = " to ".join(with_error(float(each)) for each in (value.min(), value.max()))
        return f"{' × '.join(map(str, value.shape))} values, from {span}"
    if isinstance(value, float):
        return with_error(value)
    text, *more = str(value).split("\n")
    return text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE or bool(more))
