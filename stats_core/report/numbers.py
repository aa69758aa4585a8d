"""Every way in which a number becomes text.

| For | Use |
|---|---|
| a page | `number`; with an error, `limit_text` or `concise` |
| a terminal | `with_error` |
| a sentence | `significant`, `plus_minus`, `sigmas`, `percent`, `level`; then `typeset` |
| a cell of a table | `Measured` with an error, `Decimals` for a fixed place |
| LaTeX | `tex`, `tex_with_sides` |
| a value that must read back unchanged | `as_typed`; in a message, `in_full` |
"""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple, Self

EVIDENCE = 3.0
DISCOVERY = 5.0
RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_VISIBLE_ERROR = 1e-3
"""A relative sampling error that shows in the last digit of a table."""

_PLAIN_POWERS = range(-4, 10)
_MOST_DIGITS = 10
_MOST_DECIMALS = 7
_MILLIONS = 1e7
"""From here on, a round number is typed with its power of ten."""
_LONG_DECIMAL = re.compile(r"(?<![\w.])(?=[\d.]{16})\d+\.\d+(?:e[-+]\d+)?")


class Bound(NamedTuple):
    """A value that is only known to lie on one side: "<" or ">"."""

    side: str
    value: float

    def __str__(self) -> str:
        return f"{self.side} {self.value}"


class Measured(NamedTuple):
    """A value with its error. It shows two digits of the error, and as many of the value."""

    value: float
    error: float

    def parts(self) -> list[str]:
        """The rounded value, and its error unless it has none."""
        if not 0 < self.error < math.inf:
            return [number(self.value), *["∞"] * bool(self.error)]
        place = max(place_of(self.error, 2), place_of(self.value or self.error, _MOST_DIGITS))
        value, error = at_place(self.value, place), at_place(self.error, place)
        return [f"{0:.{max(-place, 0)}f}" if value == "0" and "e" not in error else value, error]

    def __str__(self) -> str:
        return " ± ".join(self.parts())


class Decimals(float):
    """A value that is shown to a fixed number of decimals, and saved in full."""

    __slots__ = ("places",)
    places: int

    def __new__(cls, value: float, places: int = 2) -> Self:
        made = super().__new__(cls, value)
        made.places = places
        return made

    def rounded(self) -> str:
        if self.places > _MOST_DECIMALS and math.isfinite(self):
            return at_place(self, -self.places)
        return f"{self:z.{self.places}f}".replace("inf", "∞")


def bounded(side: str, value: float, is_bound: bool) -> Bound | float:
    return Bound(side, value) if is_bound else value


def number(value: float | Bound | None, digits: int = 3) -> str:
    """At least `digits` significant digits, and every digit of a whole part below ten million."""
    if isinstance(value, Bound):
        return f"{value.side} {number(value.value, digits)}"
    if isinstance(value, Decimals):
        return value.rounded()
    if value is None or math.isnan(value):
        return "none"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    power = int(exponent)
    return f"{value:.{max(digits - 1 - power, 0)}f}" if -4 <= power < 7 else f"{mantissa}e{power}"


def limit_text(value: float | None, error: float = 0.0) -> str:
    """A limit, with its sampling error if that shows in the third digit."""
    if value is None:
        return "empty"
    if error <= 5e-4 * value:
        return number(value)
    place = place_of(error, 1)
    return f"{at_place(value, place)} ± {at_place(error, place)}"


def sampling_note(limits: Iterable[tuple[float | None, float]], of: str = "") -> list[str]:
    """A table has no room for each limit's error, but its last digits must not be believed."""
    worst = max((error / value for value, error in limits if value), default=0.0)
    return [f"Sampling leaves errors of up to {worst:.1%}{of}."] * (worst > _VISIBLE_ERROR)


def concise(value: float, error: float) -> str:
    """A number with its error in the last digits: 0.126(3) is 0.126 ± 0.003."""
    if not (error and value and math.isfinite(error)):
        return number(value)
    # Three significant digits, as far as the error then takes up one or two of them.
    power, error_power = (math.floor(math.log10(each)) for each in (value, error))
    last = max(min(power - 2, error_power), error_power - 1)
    exponent = power if power < -4 else 0
    digits = f"{value / 10**exponent:.{max(exponent - last, 0)}f}({error / 10**last:.0f})"
    return f"{digits}e{exponent}" if exponent else digits


def with_error(value: float | Bound | None, error: float = 0.0) -> str:
    """Four significant digits or the whole part, and the error if it shows at that precision."""
    if isinstance(value, Bound):
        return f"{value.side} {with_error(value.value)}"
    if value is None:
        return "empty"
    if isinstance(value, Decimals):
        return value.rounded()
    is_whole = not value or 1000 <= abs(value) < _MILLIONS
    text = f"{value:z.0f}" if is_whole else f"{value:#.4g}".rstrip(".")
    return f"{text} ± {error:.2g}" if error > 5e-5 * abs(value) else text


def tex(value: float | Bound | Measured) -> str:
    """`number`, for LaTeX's maths mode."""
    text = r" \pm ".join(value.parts()) if isinstance(value, Measured) else number(value)
    return re.sub(r"e(-?\d+)", r" \\times 10^{\1}", text).replace("∞", r"\infty")


def tex_with_sides(value: float, up: float, down: float) -> str:
    """A value with its reach above and below, all at one decimal place and one power of ten."""
    mantissa, _, power = number(value).partition("e")
    scale, decimals = 10.0 ** int(power or 0), len(mantissa.partition(".")[2])
    rise, fall = (f"{each / scale:.{decimals}f}".replace("inf", r"\infty") for each in (up, down))
    text = f"{{{mantissa}}}^{{+{rise}}}_{{-{fall}}}"
    return rf"({text}) \times 10^{{{power}}}" if power else text


def raised(text: str) -> str:
    """The text with its whole powers raised: cm^2 and s^{-1} become cm² and s⁻¹."""
    return re.sub(r"\^(?:\{(-?\d+)\}|(-?\d+))", lambda x: (x[1] or x[2]).translate(RAISED), text)


def typeset(text: str) -> str:
    """The text with its powers of ten as a journal prints them: 8.6e25 becomes 8.6 × 10²⁵."""
    return re.sub(r"(?<=\d)e(-?\d+)\b", lambda found: f" × 10{found[1].translate(RAISED)}", text)


def as_typed(value: object) -> str:
    """A value as a user would type it, with nothing lost."""
    if isinstance(value, bool):
        return str(int(value))
    if not isinstance(value, float):
        return str(value)
    is_round = abs(value) >= _MILLIONS and float(f"{value:g}") == value
    return f"{value:g}" if is_round else str(value).removesuffix(".0")


def name_and_unit(label: str) -> tuple[str, str]:
    """The parts of a heading such as "mass [GeV]"."""
    found = re.fullmatch(r"(.+?)\s*[\[(]([^][()]+)[])]", label)
    return (found[1], found[2]) if found else (label, "")


def in_full(value: float) -> str:
    """A number for a message: short, but never rounded to look like the bound that it breaks."""
    short = f"{value:g}"
    return short if float(short) == value else as_typed(float(value))


def without_noise(text: str) -> str:
    """The text with its long decimals rounded: 14.999999999999996 becomes 15.0."""
    return _LONG_DECIMAL.sub(lambda found: repr(float(f"{float(found[0]):.12g}")), text)


def percent(fraction: float) -> str:
    """A fraction that the user chose, in full: 0.99865 must not become 100%."""
    return f"{100 * fraction:.10g}%"


def level(cl: float) -> str:
    return f"{percent(cl)} CL"


def place_of(value: float, digits: int) -> int:
    """The power of ten of the last of `digits` significant digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2]) - digits + 1


def at_place(value: float, place: int) -> str:
    """`value` rounded to a multiple of 10 ** place."""
    rounded = round(value, -place) + 0.0
    if not rounded:
        return "0"
    power = math.floor(math.log10(abs(rounded)) + 1e-12)
    if power in _PLAIN_POWERS:
        return f"{rounded:.{max(-place, 0)}f}"
    return f"{rounded / 10.0**power:.{max(power - place, 0)}f}e{power}"


def significant(value: float, digits: int = 3) -> str:
    """`value` to at most `digits` significant digits, but with every digit of its whole part."""
    if not abs(value) < 10**_MOST_DIGITS:
        return number(value, digits)
    place = min(place_of(value, digits), 0)
    return at_place(value, _without_padding(place, 0, value))


def plus_minus(value: float, error: float) -> str:
    """Two digits of the error and as many of the value, or one if both were given that roughly."""
    place = place_of(error, 2)
    place = _without_padding(place, place + 1, value, error)
    return f"{at_place(value, place)} ± {at_place(error, place)}"


def sigmas(z: float, decimals: int) -> str:
    """A significance, with more decimals if rounding would carry it up to evidence or discovery."""
    while z < round(z, decimals) in (EVIDENCE, DISCOVERY):
        decimals += 1
    return f"{z:.{decimals}f}" if z < math.inf else "∞"


def _without_padding(place: int, coarsest: int, *values: float) -> int:
    while place < coarsest and all(math.isclose(round(x, -place - 1), x) for x in values):
        place += 1
    return place
