"""Numbers that are given once, or for each bin."""

from typing import Any, TypeAlias

import numpy as np

from stats_core.errors import InputError

Values: TypeAlias = float | tuple[float, ...]
"""One number, or one for each bin."""


def as_values(field: str, given: Any, meaning: str) -> Values:
    """Finite numbers from a number, a sequence or an array, in a form that can be hashed."""
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0)
    if isinstance(given, bool) or array.ndim > 1 or not (array.size and np.isfinite(array).all()):
        raise InputError(
            field,
            f"{field} must be a finite number, or one for each bin, got {given!r:.80}. {meaning}",
        )
    return tuple(array.tolist()) if array.ndim else given if type(given) is int else array.item()
