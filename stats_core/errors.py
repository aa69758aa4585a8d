"""The errors that users can cause, and the checks that raise them."""

import math
import reprlib
from collections.abc import Collection
from typing import Any, TypeVar

from stats_core.report.numbers import in_full

MAX_COUNT = 1e12
MAX_SIGNAL = 1e52
"""At mu = 1. It may be events for each cm², so only mu times it is a count."""

Choice = TypeVar("Choice", bound=str)

_QUOTER = reprlib.Repr()
_QUOTER.maxstring = 80  # the names of real files and parameters pass the usual 30
shown = _QUOTER.repr
"""A user's text or value in a message: quoted, and cut short if it is very long."""


class InputError(ValueError):
    """Bad input. The message names the field, its value and the mend."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def __str__(self) -> str:
        return self.message


class TooLargeError(InputError):
    """Valid input that is past a stated limit of size."""


def number(field: str, value: Any, meaning: str, *, low: float = -math.inf) -> float:
    """Return `value` as a finite float of at least `low`. `meaning` tells the user what it is."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise InputError(field, f"{field} must be a finite number, got {value!r}. {meaning}")
    if result < low:
        raise InputError(field, f"{field} must be {in_full(low)} or more, {_got(result, meaning)}")
    return result


def positive(field: str, value: Any, meaning: str) -> float:
    """Return `value` as a finite float above zero."""
    result = number(field, value, meaning)
    if result <= 0:
        raise InputError(field, f"{field} must be positive, {_got(result, meaning)}")
    return result


def too_many(events: float) -> bool:
    """Whether a count is past the limit by more than the rounding of a product such as tau b."""
    return events > MAX_COUNT * (1 + 1e-15)


def count(field: str, value: Any, meaning: str) -> float:
    """Return `value` as a number of events, which may be fractional."""
    result = number(field, value, meaning, low=0)
    if too_many(result):
        raise TooLargeError(
            field,
            f"{field} must be at most {MAX_COUNT:g}, got {in_full(result)}. "
            "Beyond that, use a Gaussian approximation: it is exact for any purpose.",
        )
    return result


def whole(field: str, value: Any, meaning: str, *, low: int = 0, high: float = math.inf) -> int:
    """Return `value` as an integer from `low` to `high`."""
    result = number(field, value, meaning, low=low)
    if not result.is_integer():
        raise InputError(field, f"{field} must be a whole number, {_got(result, meaning)}")
    if result > high:
        raise TooLargeError(
            field, f"{field} must be at most {in_full(high)}, {_got(result, meaning)}"
        )
    return value if isinstance(value, int) else int(result)


def between(field: str, value: Any, meaning: str, low: float, high: float) -> float:
    """Return `value` as a float from `low` to `high`."""
    result = number(field, value, meaning)
    if not low <= result <= high:
        span = f"from {in_full(low)} to {in_full(high)}"
        raise InputError(field, f"{field} must be {span}, {_got(result, meaning)}")
    return result


def probability(field: str, value: Any, meaning: str) -> float:
    """Return `value` as a float strictly between 0 and 1."""
    result = number(field, value, meaning)
    if not 0 < result < 1:
        mend = f"For {result:.15g}%, write {result / 100:.15g}." if 1 < result < 100 else meaning
        raise InputError(field, f"{field} must lie between 0 and 1, {_got(result, mend)}")
    return result


def choice(field: str, value: Choice, options: Collection[str]) -> Choice:
    """Return `value` if it is one of `options`."""
    if not isinstance(value, str) or value not in options:
        raise InputError(field, f"{field} must be one of {', '.join(options)}; got {value!r}.")
    return value


def _got(value: float, meaning: str) -> str:
    return f"got {in_full(value)}. {meaning}"
