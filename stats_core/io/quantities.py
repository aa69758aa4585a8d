"""Numbers and backgrounds as people type them: "1 234,5", "20%", "9.1 ± 2.2"."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from reprlib import repr as shown
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from stats_core.errors import InputError

Marks: TypeAlias = Mapping[str, bool]
"""Whether "." and "," are decimal marks. "1,234" is ambiguous unless "," is listed."""

POINT: Marks = MappingProxyType({".": True})

_MAX_LENGTH = 200
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(
    r"[+-]?[1-9]\d{0,2}(?P<group>[., '])\d{3}(?:(?P=group)\d{3})*"
    r"(?:(?!(?P=group))(?P<decimal>[.,])\d*)?",
    re.ASCII,
)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}", re.ASCII)
PLUS_MINUS = re.compile(r"±|\+/?-|\\pm")
_DECORATION = re.compile(r"\$|\\(?=%)|\(?\b(?:stat|syst?)\b\.?\)?|(?:events?|evts?)$", re.I)


class Quantity(NamedTuple):
    """A value and its absolute uncertainty, which is None if none was given."""

    value: float
    error: float | None = None


def parse_number(field: str, text: str, marks: Marks = POINT) -> float:
    """Read a finite number that may have a decimal comma or grouped thousands."""
    digits = _tidy(text)
    if either := _EITHER.fullmatch(digits):
        mark = either["mark"]
        if mark not in marks:
            raise InputError(
                field,
                f"{field} is {digits}, where '{mark}' could mark decimals or thousands. "
                f"Write {digits.replace(mark, '')} or {digits.replace(mark, '.')}0.",
            )
        digits = digits if marks[mark] else digits.replace(mark, "")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped["group"], "")
    if _PLAIN.fullmatch(digits) and math.isfinite(value := float(digits.replace(",", "."))):
        return value
    raise InputError(field, f"{field} must be a finite number, got {shown(text.strip())}.")


def parse_fraction(field: str, text: str, marks: Marks = POINT) -> float:
    """Read a relative uncertainty, "0.2" or "20%", as 0.2."""
    digits = _tidy(text)
    percent = digits.endswith("%")
    value = _size(field, digits.removesuffix("%"), marks)
    if not percent and value > 2:
        raise InputError(
            field,
            f"{field} is a fraction, so {value:.15g} would mean {100 * value:.15g}%. "
            f"Write {value:.15g}% or {100 * value:.15g}%, whichever you mean.",
        )
    return value / 100 if percent else value


def parse_error(field: str, text: str, of: float, marks: Marks = POINT) -> float:
    """Read an uncertainty on the value `of`, "2.2" or "20%", as an absolute one.

    Several parts, "± 2 (stat) ± 10% (syst)", add in quadrature.
    """
    parts = [_tidy(part) for part in PLUS_MINUS.split(_tidy(text))]
    if len(parts) > 1 and not parts[0]:
        del parts[0]
    return math.hypot(
        *(
            of * parse_fraction(field, part, marks)
            if part.endswith("%")
            else _size(field, part, marks)
            for part in parts
        )
    )


def parse_quantity(field: str, text: str, marks: Marks = POINT) -> Quantity:
    """Read "9.1", "9.1 ± 2.2", "9.1 +/- 2.2" or "9.1 +- 20%"."""
    digits, *rest = PLUS_MINUS.split(_tidy(text), maxsplit=1)
    if re.search(r"\d\W*\+[\d. ,]+\W*-", digits):
        raise InputError(
            field,
            f"{field} has an asymmetric uncertainty, {shown(text.strip())}. "
            "Give one value after ±, or use a datacard with lnN down/up.",
        )
    value = parse_number(field, digits, marks)
    if not rest:
        return Quantity(value)
    return Quantity(value, parse_error(field, rest[0], abs(value), marks))


def infer_marks(cells: Iterable[str], default: Marks) -> Marks:
    """Decide what "1,234" and "1.234" mean from the unambiguous numbers beside them."""
    decimals = set()
    for cell in cells:
        for part in PLUS_MINUS.split(_tidy(cell)):
            digits = _tidy(part.replace("%", ""))
            if _EITHER.fullmatch(digits):
                continue
            if grouped := _GROUPED.fullmatch(digits):
                decimals.add(grouped["decimal"] or {".": ",", ",": "."}.get(grouped["group"]))
            elif _PLAIN.fullmatch(digits):
                decimals.update(set(digits) & set(".,"))
    decimals.discard(None)
    if len(decimals) == 1:
        return {mark: mark in decimals for mark in ".,"}
    return {} if decimals else default


def _size(field: str, text: str, marks: Marks) -> float:
    value = parse_number(field, text, marks)
    if value < 0:
        raise InputError(field, f"The uncertainty in {field} must be 0 or more, got {value:g}.")
    return value


def _tidy(text: str) -> str:
    if len(text := text.strip()) > _MAX_LENGTH:
        return f"{text[:_MAX_LENGTH]}…"
    # NFKC would turn 10² into 102, so superscripts are left as they are, and refused.
    text = "".join(
        char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char)
        for char in text
    )
    text = text.replace("−", "-").replace("’", "'")
    return _DECORATION.sub("", text).strip()
