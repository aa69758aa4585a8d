"""What all results share: they are frozen, remember their inputs, and print well."""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from stats_core.methods.base import Method
from stats_core.methods.toys import Toys
from stats_core.models.base import Experiment

_LONGEST_INPUT = 160


@dataclass(frozen=True, repr=False, kw_only=True)
class Result:
    experiment: Experiment
    note: str = ""
    """What the reader must know to read the numbers, if anything."""

    derived: ClassVar[tuple[str, ...]] = ()
    """Properties that belong in `to_dict` beside the fields."""

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.experiment.inputs

    def title(self) -> str:
        raise NotImplementedError

    def rows(self) -> list[tuple[str, str]]:
        """Labels and formatted values, for a table."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The fields as strict JSON values. Infinity becomes None, and the note says why."""
        names = ["inputs", *(each.name for each in fields(self) if each.repr), *self.derived]
        return {name: plain(getattr(self, name)) for name in names if name != "experiment"}

    def _all_rows(self) -> list[tuple[str, str]]:
        inputs = repr(self.experiment)
        inputs = inputs if len(inputs) <= _LONGEST_INPUT else inputs[:_LONGEST_INPUT] + "…"
        return [*self.rows(), ("input", inputs), *([("note", self.note)] if self.note else [])]

    def __repr__(self) -> str:
        rows = self._all_rows()
        width = max(len(label) for label, _ in rows)
        return "\n".join([self.title(), *(f"  {label:<{width}}  {text}" for label, text in rows)])

    def _repr_html_(self) -> str:
        cells = "".join(
            f'<tr><th>{html.escape(label)}</th><td style="text-align:left">{html.escape(text)}'
            "</td></tr>"
            for label, text in self._all_rows()
        )
        return f"<table><caption>{html.escape(self.title())}</caption>{cells}</table>"


def plain(value: Any) -> Any:
    """`value` in terms of what strict JSON can hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return value.describe() if isinstance(value, Method) else value


def method_name(method: Method) -> str:
    if isinstance(method, Toys):
        number = f"{method.size:,} " if method.size else ""
        return f"{number}toys, seed {method.rng}"
    return method.name
