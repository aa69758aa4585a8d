"""The numbers of one row, once each column has its role."""

import math
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from stats_core.errors import InputError, count, positive, shown
from stats_core.io.analysis import located
from stats_core.io.quantities import (
    Marks,
    Quantity,
    Uncertainty,
    last_digit,
    parse_error,
    parse_quantity,
    parse_relative,
)
from stats_core.io.table.locate import is_blank
from stats_core.io.table.roles import Use

_agree = partial(math.isclose, rel_tol=0.05)
"""Whether two printed numbers are one, but for rounding."""


class Region(NamedTuple):
    """One region, for one signal."""

    name: str
    where: str
    n: float
    s: Quantity | None
    b: Quantity | None
    control: dict[str, float]
    """m and tau, as far as they are given."""
    is_relative: bool = False
    """The background's uncertainty was given as sigma_rel."""
    rounding: tuple[float, float] = (0.0, 0.0)
    """The last printed digits of s and b."""

    @property
    def background(self) -> float:
        return self.b.value if self.b else self.control.get("m", 0) / self.control.get("tau", 1)

    def keywords(self) -> dict[str, Any]:
        """Those of `one_channel`. A region without signal gets one, which the caller drops."""
        s, found = self.s or Quantity(1), dict[str, Any](self.control, n=self.n)
        found["s"] = s.value or 1
        if s.error and s.value:
            found["sigma_s_rel"] = s.error.over(s.value)
        if self.b:
            found["b"] = self.b.value
        if self.b and self.b.error:
            is_relative = self.is_relative and self.b.value
            name, unit = ("sigma_rel", self.b.value) if is_relative else ("sigma_b", 1)
            found[name] = self.b.error.over(unit)
        return found

    def __str__(self) -> str:
        """Without n, which a blind analysis must not show."""
        fields = {"s": self.s, "b": self.b}
        fields |= {key: Quantity(value) for key, value in self.control.items()}
        return ", ".join(f"{key} = {value}" for key, value in fields.items() if value)


@dataclass(frozen=True)
class TableRow:
    uses: list[Use]
    index: int
    name: str
    marks: Marks

    def yields(self, signals: list[Use]) -> Region:
        """`signals` are the columns that add up to its signal."""
        (counted,), backgrounds = self._having("n"), self._having("b")
        n = self._read(counted).value
        control = {
            use.role: self._read(use).value
            for use in self._having("m", "tau", "alpha")
            if not self._is_blank(use)
        }
        with self._located(counted):
            if "alpha" in control:
                tau = 1 / positive("alpha", control.pop("alpha"), "It is 1 / tau.")
                if not _agree(control.setdefault("tau", tau), tau):
                    raise InputError("alpha", "alpha is not 1 / tau. Correct one of them.")
            if "tau" in control:
                tau = positive("tau", control["tau"], "It is the control region's exposure.")
                count("m / tau", control.get("m", 0) / tau, "It is the expected background.")
        if "m" in control:
            backgrounds = [use for use in backgrounds if not self._is_blank(use)]
        b = self._sum(backgrounds)
        # Tables often show b = m / tau, rounded, beside the two.
        if b and len(control) == 2 and _agree(b.value * control["tau"], control["m"]):
            b = None
        errors = [use for use in self._errors(*backgrounds) if not self._is_blank(use)]
        if b and not (b.error or control) and self._errors(*backgrounds):
            with self._located(counted):
                raise InputError("sigma_b", "The uncertainty is empty. Write 0 if b is known.")
        s_digit, b_digit = (
            sum(last_digit(self._text(use), self.marks) for use in each)
            for each in (signals, backgrounds)
        )
        is_relative = {use.role for use in errors} == {"sigma_rel"}
        where = counted.column.cells[self.index].where
        return Region(
            self.name, where, n, self._sum(signals), b, control, is_relative, (s_digit, b_digit)
        )

    def _having(self, *roles: str) -> list[Use]:
        return [use for use in self.uses if use.role in roles]

    def _errors(self, *owners: Use) -> list[Use]:
        return [use for use in self.uses if use.owner in owners and use.role != "ignore"]

    def _sum(self, uses: list[Use]) -> Quantity | None:
        parts = [self._quantity(use) for use in uses if len(uses) == 1 or not self._is_blank(use)]
        errors = [part.error for part in parts if part.error]
        total = sum(part.value for part in parts)
        return Quantity(total, Uncertainty.total(errors) if errors else None) if uses else None

    def _quantity(self, use: Use) -> Quantity:
        """A yield with its uncertainty, which is given whole, or in parts, or both ways alike."""
        if use.role == "s" and self._is_blank(use) and self._text(use):
            return Quantity(0)  # a dash
        value, inline = self._read(use)
        with self._located(use):
            count(use.role, value, "It is an expected number of events.")
        wholes, parts, slack = list[Uncertainty](), list[Uncertainty](), 0.0
        if inline:  # a column that the user has named adds to it
            (parts if any(each.said for each in self._errors(use)) else wholes).append(inline)
        for error, is_part, digit in self._sizes(use, value):
            (parts if is_part else wholes).append(error)
            slack += digit / 2
        wholes += [Uncertainty.total(parts)] if parts else []
        for other in wholes[1:]:
            if max(map(abs, (other.up - wholes[0].up, other.down - wholes[0].down))) > min(
                slack + 0.03 * other.up, 0.2 * other.up
            ):
                with self._located(use):
                    raise InputError(
                        use.role,
                        f"The uncertainty of {use.role} is given twice, as {wholes[0]} and as "
                        f"{other}. Keep one, or say that the columns are sigma_{use.role} to add "
                        "them in quadrature.",
                    )
        return Quantity(value, wholes[0] if wholes else None)

    def _sizes(self, owner: Use, value: float) -> list[tuple[Uncertainty, bool, float]]:
        """Each uncertainty in a column or a pair, whether it is a part, and its last digit."""
        sides: dict[str, list[Use]] = {"up": [], "down": [], "": []}
        for use in self._errors(owner):
            if not self._is_blank(use):
                sides[side if (side := use.role.split("_")[-1]) in sides else ""].append(use)
        if len(sides["up"]) != len(sides["down"]):
            lone = max(sides["up"], sides["down"], key=len)[-1]
            with self._located(lone):
                raise InputError(
                    "columns", f"{lone.column.name} is one side of an uncertainty. Give the other."
                )
        pairs = [(use, use) for use in sides[""]] + list(
            zip(sides["up"], sides["down"], strict=True)
        )
        return [
            (
                Uncertainty(self._size(up, value).up, self._size(down, value).down),
                any(each.said for each in self._errors(owner)) or bool(up.column.meaning.part),
                last_digit(self._text(up), self.marks),
            )
            for up, down in pairs
        ]

    def _size(self, use: Use, value: float) -> Uncertainty:
        text, facets = self._text(use), use.column.meaning.facets
        if use.role.endswith(("up", "down")):
            text = text.lstrip("+" if use.role.endswith("up") else "+-−–")
        if "percent" in facets and "%" not in text:
            text = re.sub(r"(\d[\d.,]*(?:[eE][-+]?\d+)?)", r"\1%", text)
        with self._located(use):
            if use.role.endswith("rel") or ("relative" in facets and not use.said):
                parse_relative(use.role, text, self.marks)
                up, down = parse_error(use.role, text, 1, self.marks)
                return Uncertainty(value * up, value * down)
            return parse_error(use.role, text, value, self.marks)

    def _read(self, use: Use) -> Quantity:
        with self._located(use):
            return parse_quantity(use.role, self._text(use), self.marks)

    def _text(self, use: Use) -> str:
        return use.column.cells[self.index].text

    def _is_blank(self, use: Use) -> bool:
        return is_blank(self._text(use))

    def _located(self, use: Use) -> AbstractContextManager[None]:
        return located(f"{use.column.cells[self.index].where}, region {shown(self.name)}")
