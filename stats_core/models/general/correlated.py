"""Backgrounds with a covariance matrix: the simplified likelihood of CMS-NOTE-2017-001."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike

from stats_core.errors import InputError, TooLargeError, count
from stats_core.models.base import Experiment
from stats_core.models.description import (
    MAX_PARAMETERS,
    Channel,
    Correlation,
    Description,
    Parameter,
    Process,
    Shift,
)
from stats_core.models.general.convert import to_experiment
from stats_core.report.numbers import in_full
from stats_core.types import Floats

_COARSEST, _FINEST = 0.005, 1e-7
"""The rounding that a correlation may have had: two decimals, or single precision."""
_SMALLEST_EIGENVALUE = 1e-9
_SAMPLED = 500
"""Elements from which the number of printed digits is told."""


def correlated(*, s: ArrayLike, b: ArrayLike, covariance: ArrayLike, n: ArrayLike) -> Experiment:
    """Counts with means mu s + b + theta, where theta is measured as Normal(0, covariance).

    Parameters
    ----------
    s, b
        The expected signal at mu = 1, and the expected background, in each bin.
    covariance
        That of the backgrounds, in events squared. It must be symmetric and positive definite,
        to within the rounding of its digits.
    n
        The events seen in each bin.
    """
    counts = _counts("n", n, "It is the number of events seen.")
    signals = _counts("s", s, "It is the expected signal.", len(counts))
    backgrounds = _counts("b", b, "It is the expected background.", len(counts))
    channels = [
        Channel(f"bin{index}", seen, (Process("signal", x, signal=True), Process("background", y)))
        for index, (seen, x, y) in enumerate(zip(counts, signals, backgrounds, strict=True), 1)
    ]
    return to_experiment(with_covariance(Description(tuple(channels)), covariance))


def with_covariance(
    description: Description, covariance: ArrayLike, errors: Floats | None = None
) -> Description:
    """Let the last process of each channel move. With `errors`, the matrix holds correlations."""
    names = [channel.name for channel in description.channels]
    sigmas, correlation = _split(_matrix(covariance, len(names)), names)
    sigmas = sigmas if errors is None else sigmas * errors
    moving = np.flatnonzero(sigmas)
    channels, labels = list(description.channels), tuple(f"b[{names[i]}]" for i in moving)
    for index, label in zip(moving, labels, strict=True):
        *others, last = channels[index].processes
        moved = Process(last.name, last.rate, shifts=(Shift(label, float(sigmas[index])),))
        channels[index] = Channel(names[index], channels[index].observed, (*others, moved))
    matrix = correlation[np.ix_(moving, moving)].tolist()
    links = (Correlation(labels, matrix),) if moving.size > 1 else ()
    return Description(tuple(channels), (*description.parameters, *map(Parameter, labels)), links)


def _counts(field: str, values: ArrayLike, meaning: str, size: int | None = None) -> list[float]:
    array = np.asarray(values, dtype=object)
    if array.ndim != 1 or array.size != (size or array.size or 1):
        wanted = f"{size} numbers, as n is" if size else "numbers, one for each bin"
        raise InputError(field, f"{field} must be a list of {wanted}, got {values!r:.60}.")
    if array.size > MAX_PARAMETERS:
        raise TooLargeError(field, f"{field} may have {MAX_PARAMETERS} bins, got {array.size}.")
    return [count(f"{field}[{index}]", value, meaning) for index, value in enumerate(array)]


def _matrix(given: ArrayLike, size: int) -> Floats:
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError):
        matrix = np.full((size, size), np.nan)
    if matrix.shape != (size, size):
        found = " by ".join(map(str, matrix.shape)) or "one number"
        raise InputError("covariance", f"The covariance must be {size} by {size}, got {found}.")
    if not np.isfinite(matrix).all():
        raise InputError(
            "covariance", "The covariance must be rows of finite numbers, all as long."
        )
    return matrix


def _split(matrix: Floats, names: Sequence[str]) -> tuple[Floats, Floats]:
    """The errors, and the correlation matrix without the faults that rounding left in it."""
    variances = matrix.diagonal()
    if (faulty := (variances <= 0) & matrix.any(axis=1)).any():
        index = int(faulty.argmax())
        raise InputError(
            "covariance",
            f"The variance of {names[index]!r} must be positive, got {in_full(variances[index])}.",
        )
    sigmas = np.sqrt(variances)
    scales = np.outer(*[np.where(sigmas, sigmas, 1)] * 2)
    correlation = matrix / scales
    np.fill_diagonal(correlation, 1)
    rounding = np.clip(2 * _rounding(matrix) / scales, _FINEST, _COARSEST)
    if (excess := abs(correlation - correlation.T) - 2 * rounding).max() > 0:
        i, j = divmod(int(excess.argmax()), len(names))
        raise InputError(
            "covariance",
            f"The covariance is not symmetric: it is {in_full(matrix[i, j])} for {names[i]!r} and "
            f"{names[j]!r}, but {in_full(matrix[j, i])} the other way round.",
        )
    correlation = (correlation + correlation.T) / 2
    values, vectors = np.linalg.eigh(correlation)
    # Independent errors move an eigenvalue by up to twice their norm along a row (Wigner).
    if values[0] < -2 * np.linalg.norm(rounding, axis=1).max():
        worst = " and ".join(repr(names[i]) for i in np.argsort(-abs(vectors[:, 0]))[:2])
        raise InputError(
            "covariance",
            f"The covariance is not positive definite: its correlations have an eigenvalue of "
            f"{values[0]:.3g}, which rounding cannot explain. Check the entries of {worst}.",
        )
    if values[0] < _SMALLEST_EIGENVALUE:
        correlation = (vectors * np.maximum(values, _SMALLEST_EIGENVALUE)) @ vectors.T
        correlation /= np.sqrt(np.outer(correlation.diagonal(), correlation.diagonal()))
    return sigmas, correlation


def _rounding(matrix: Floats) -> Floats:
    """Half the last printed digit of each element, whether digits or decimals were fixed."""
    sample = matrix.ravel()[:: 1 + matrix.size // _SAMPLED].tolist()
    printed = [Decimal(repr(value)).normalize().as_tuple() for value in sample]
    digits = max(len(each.digits) for each in printed)
    last_place = min(int(each.exponent) for each in printed)
    return np.asarray(np.maximum(abs(matrix) * 10.0 ** (1 - digits), 10.0**last_place) / 2)
