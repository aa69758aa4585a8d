"""Numbers and backgrounds as people type them: "1 234,5", "20%", "9.1 +2.2 -1.8"."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from stats_core.errors import InputError, shown
from stats_core.io.latex import plain
from stats_core.report.numbers import RAISED, significant
from stats_core.types import Size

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
AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}", re.ASCII)
"""A number whose mark may stand before decimals, or before thousands."""
PLUS_MINUS = re.compile(r"±|\+ ?/ ?-|\+-|\\pm")
_DECORATION = re.compile(
    r"[(_]?(?<![a-z])(?:stat|syst?)\b\.?\)?|(?<=[\d% ])\([a-z][a-z .+]*\)|(?:events?|evts?)$", re.I
)
_SIGN = re.compile(r"(?<![eE])(?<!×10\^)([±+-])")
_CONCISE = re.compile(r"(?P<value>[^()]*\d)(?P<gap> ?)\((?P<error>[\d.,]+)\)")
_POWER = re.compile(
    r"(?:\((?P<all>.*)\)|(?P<one>[\d.,]+)) ?(?:×10\^|(?<=\))[eE])(?P<power>[+-]?\d{1,2})"
)
_TIMES_TEN = re.compile(r"(?:([\d.,]+) ?×)?10\^([+-]?\d{1,3})")
_LOWERED = {raised: level for level, raised in RAISED.items()}


class Uncertainty(NamedTuple):
    """An uncertainty: how far a value may lie above and below. Both are 0 or more."""

    up: float
    down: float

    @classmethod
    def total(cls, parts: Iterable["Uncertainty"]) -> "Uncertainty":
        """Independent parts, added in quadrature on each side."""
        ups, downs = zip(*parts, strict=True)
        return cls(math.hypot(*ups), math.hypot(*downs))

    def over(self, unit: float) -> Size:
        """In units of `unit`, and as one number if it is symmetric."""
        return self.up / unit if self.up == self.down else (self.up / unit, self.down / unit)

    def __str__(self) -> str:
        up, down = significant(self.up, 4), significant(self.down, 4)
        return f"± {up}" if self.up == self.down else f"+{up} -{down}"


class Quantity(NamedTuple):
    """A value and its absolute uncertainty, which is None if none was given."""

    value: float
    error: Uncertainty | None = None

    def __str__(self) -> str:
        return f"{significant(self.value, 6)} {self.error or ''}".strip()


def parse_number(field: str, text: str, marks: Marks = POINT) -> float:
    """Read a finite number that may have a decimal comma, grouped thousands or × 10^3."""
    digits = _tidy(text)
    if "^" in digits and (power := _TIMES_TEN.fullmatch(digits)):
        digits = f"{parse_number(field, power[1] or '1', marks):.15f}e{power[2]}"
    if either := AMBIGUOUS.fullmatch(digits):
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


def parse_share(field: str, text: str, marks: Marks = POINT) -> float:
    """Read a number that may be a percentage or a ratio: "0.2", "20%" or "1/5"."""
    digits = _tidy(text)
    above, _, below = digits.partition("/")
    if below and (divisor := parse_number(field, below, marks)):
        return parse_number(field, above, marks) / divisor
    value = parse_number(field, digits.removesuffix("%"), marks)
    return float(f"{value / 100:.15g}") if digits.endswith("%") else value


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


def parse_error(field: str, text: str, of: float, marks: Marks = POINT) -> Uncertainty:
    """Read an uncertainty on the value `of`: "2.2", "20%" or "+2.2 -1.8".

    Several parts, "± 2 (stat) +10% -8% (syst)", add in quadrature.
    """
    first, *rest = _SIGN.split(_tidy(text))
    if first.strip(" ^_(") or not rest:
        rest = ["±", first, *rest]
    sizes: dict[str, list[float]] = {"±": [], "+": [], "-": []}
    for sign, term in zip(rest[::2], rest[1::2], strict=True):
        size = term.strip(" ^_()/;").removesuffix(",")
        if not size and rest[-2] == "-" and rest[-1].strip():
            raise InputError(field, f"The uncertainty in {field} must be 0 or more.")
        if not size and text.strip():
            raise InputError(field, f"The uncertainty in {field} has no number after its {sign}.")
        is_relative = size.endswith("%")
        sizes[sign].append(
            of * parse_fraction(field, size, marks) if is_relative else _size(field, size, marks)
        )
    if len(sizes["+"]) != len(sizes["-"]):
        raise InputError(
            field,
            f"The uncertainty in {field}, {shown(text.strip())}, has only one side. "
            "Write both, as +2.2 -1.8, or one size of 0 or more, as ± 2.2.",
        )
    return Uncertainty(math.hypot(*sizes["±"], *sizes["+"]), math.hypot(*sizes["±"], *sizes["-"]))


def parse_relative(field: str, text: str, marks: Marks = POINT) -> Size:
    """Read a relative uncertainty that may be asymmetric: "0.2", "20%" or "+20% -15%"."""
    for part in _SIGN.split(_tidy(text))[::2]:
        if size := part.strip(" ^_()/;,"):
            parse_fraction(field, size, marks)  # refuses a percentage without its sign
    return parse_error(field, text, 1, marks).over(1)


def parse_quantity(field: str, text: str, marks: Marks = POINT) -> Quantity:
    """Read "9.1", "9.1 ± 2.2", "9.1 +- 20%", "9.1 +2.2 -1.8", "9.1(22)" or "(9 ± 2) × 10^3"."""
    text = _tidy(text)
    if scaled := _POWER.fullmatch(text):
        value, error = parse_quantity(field, scaled["all"] or scaled["one"] or "", marks)
        scale = 10.0 ** int(scaled["power"])
        return Quantity(value * scale, error and Uncertainty(error.up * scale, error.down * scale))
    if concise := _CONCISE.fullmatch(text):
        return _concise(field, concise, marks)
    if not (sign := _SIGN.search(text, 1)):
        return Quantity(parse_number(field, text, marks))
    value = parse_number(field, text[: sign.start()].rstrip(" ^_("), marks)
    return Quantity(value, parse_error(field, text[sign.start() :], abs(value), marks))


def last_digit(text: str, marks: Marks = POINT) -> float:
    """The size of one unit in the last digit of a value as printed: 0.1 for "9.1 ± 2"."""
    digits = re.match(r"[^\d.,]*([\d.,]*)", _tidy(text))
    assert digits
    try:
        ones, zeros = (re.sub(r"\d", "1", digits[1])[:-1] + last for last in "10")
        return parse_number("", ones, marks) - parse_number("", zeros, marks)
    except InputError:
        return 0.0


def _concise(field: str, match: re.Match[str], marks: Marks) -> Quantity:
    """9.1(22) counts in the value's last digits, and 9.1(2.2) does not."""
    value, size = (parse_number(field, match[part], marks) for part in ("value", "error"))
    unit = float(f"{last_digit(match['value'], marks):.1g}") if match["error"].isdigit() else 1
    if unit != 1 and match["gap"]:
        raise InputError(
            field,
            f"{field} is {shown(match[0])}, whose uncertainty could be {size:g} or "
            f"{size * unit:g}. Write it after ±.",
        )
    size = float(f"{size * unit:.12g}")
    return Quantity(value, Uncertainty(size, size))


def infer_marks(cells: Iterable[str], default: Marks) -> Marks:
    """Decide what "1,234" and "1.234" mean from the unambiguous numbers beside them."""
    decimals = set()
    for cell in cells:
        for part in re.split(r"[-+±()^_/%]", _tidy(cell)):
            digits = part.strip().removesuffix(",")
            if AMBIGUOUS.fullmatch(digits):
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
    if text.replace(".", "", 1).isdecimal() and text.isascii():
        return text
    text = re.sub("[×x*·] ?10([⁰¹²³⁴-⁹⁻]+)", lambda m: f"×10^{m[1].translate(_LOWERED)}", text)
    # NFKC would turn 10² into 102, so superscripts are left as they are, and refused.
    text = "".join(
        char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char)
        for char in plain(text)
    )
    text = re.sub(r"[×x*·] ?10\^", "×10^", text)
    text = PLUS_MINUS.sub("±", re.sub("[−–‐‒]", "-", text).replace("’", "'"))
    return _DECORATION.sub("", text).strip()


def parse_signal(entries: Iterable[str]) -> dict[str, list[float]]:
    """Events by the name of a bin or a channel, from entries such as "SR[0]=3" or "SR=3,1.5"."""
    found = {}
    for entry in entries:
        name, _, events = entry.rpartition("=")
        if not name:
            raise InputError("signal", f'signal must be like "SR[0]=3.5", got {entry!r:.60}.')
        if name.strip() in found:
            raise InputError("signal", f"The signal in {shown(name.strip())} is given twice.")
        found[name.strip()] = [parse_number("signal", each) for each in events.split(",")]
    return found
