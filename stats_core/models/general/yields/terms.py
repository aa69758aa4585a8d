"""A description as arrays, in the simplest form that has the same likelihood ratios."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from stats_core.errors import InputError
from stats_core.models.description import (
    Description,
    Factor,
    Gaussian,
    Linear,
    Parameter,
    Process,
)
from stats_core.models.general.yields.interpolation import Curve, Curves, constant_slope
from stats_core.types import Bools, Floats


@dataclass(frozen=True, eq=False)
class Terms:
    """ln(yield) = ln(rate) + slopes @ features + ln(curves), for each process that is left.

    A parameter's feature is its logarithm if it is `linear`, and otherwise the parameter itself.
    """

    channels: int
    channel: NDArray[np.intp]
    signal: Bools
    rate: Floats
    slopes: Floats
    """Shaped (terms, parameters)."""
    curves: tuple[tuple[int, Curve], ...]
    """Each asymmetric factor, with the term that it multiplies."""
    parameters: tuple[Parameter, ...]
    linear: Bools

    def reach(self) -> Bools:
        """Whether each parameter affects each channel, shaped (channels, parameters)."""
        reach = np.zeros((self.channels, len(self.parameters)), dtype=bool)
        np.logical_or.at(reach, self.channel, self.slopes != 0)
        column = {parameter.name: index for index, parameter in enumerate(self.parameters)}
        for term, curve in self.curves:
            reach[self.channel[term], column[curve.parameter]] = True
        return reach


def simplify(description: Description) -> Terms:
    """Fold in fixed parameters, drop what has no effect, and merge what acts as one."""
    fixed = {p.name: p.low for p in description.parameters if p.fixed}
    rates: dict[tuple[int, bool, frozenset[tuple[Factor, int]]], float] = {}
    factors: list[list[Factor]] = []
    for index, channel in enumerate(description.channels):
        for process in channel.processes:
            rate = _process_yield(process, fixed)
            acting = [f for f in process.factors if f.parameter not in fixed and _acts(f)]
            key = (index, process.signal, frozenset(Counter(acting).items()))
            if rate > 0:
                if key not in rates:
                    factors.append(acting)
                rates[key] = rates.get(key, 0.0) + rate

    linear = {f.parameter for acting in factors for f in acting if isinstance(f, Linear)}
    shifting = {f.parameter for acting in factors for f in acting if not isinstance(f, Linear)}
    used = linear | shifting
    parameters = tuple(
        _checked(parameter, parameter.name in linear, parameter.name in shifting)
        for parameter in description.parameters
        if parameter.name in used
    )
    column = {parameter.name: index for index, parameter in enumerate(parameters)}
    slopes = np.zeros((len(rates), len(parameters)))
    curves = []
    for term, acting in enumerate(factors):
        for factor in acting:
            if isinstance(factor, Linear):
                slopes[term, column[factor.parameter]] += 1
            elif (slope := constant_slope(factor)) is not None:
                slopes[term, column[factor.parameter]] += slope
            else:
                curves.append((term, factor))
    _check_possible(description, {(index, signal) for index, signal, _ in rates})
    terms = Terms(
        channels=len(description.channels),
        channel=np.array([key[0] for key in rates], dtype=np.intp),
        signal=np.array([key[1] for key in rates], dtype=bool),
        rate=np.array(list(rates.values())),
        slopes=slopes,
        curves=tuple(curves),
        parameters=parameters,
        linear=np.array([parameter.name in linear for parameter in parameters], dtype=bool),
    )
    return _merge_log_normals(terms)


def nominal_yields(description: Description) -> tuple[tuple[float, ...], ...]:
    """For each channel, the events expected of each process at mu = 1 and nominal parameters."""
    values = {parameter.name: parameter.nominal for parameter in description.parameters}
    return tuple(
        tuple(_process_yield(process, values) for process in channel.processes)
        for channel in description.channels
    )


def _process_yield(process: Process, values: dict[str, float]) -> float:
    """The rate times those factors whose parameter is in `values`."""
    result = float(process.rate)
    for factor in process.factors:
        if (value := values.get(factor.parameter)) is None:
            continue
        if isinstance(factor, Linear):
            result *= value
        elif value != 0:
            exponent = Curves([factor]).log(np.array([[value]])).item()
            result *= math.exp(min(exponent, 700))
    if not 0 <= result < 1e100:
        raise InputError(
            "rate",
            f"The factors of {process.name!r} give it {result:g} expected events. "
            "Check the values and bounds of their parameters.",
        )
    return result


def _check_possible(description: Description, present: set[tuple[int, bool]]) -> None:
    if not any(signal for _, signal in present):
        raise InputError(
            "s", "No channel expects any signal. Give a signal process a rate above zero."
        )
    for index, channel in enumerate(description.channels):
        if channel.observed and not {(index, True), (index, False)} & present:
            raise InputError(
                "rate",
                f"Channel {channel.name!r} has {channel.observed:g} events, but no process that "
                "could have made them. Give a process a rate above zero, or drop the channel.",
            )


def _acts(factor: Factor) -> bool:
    return isinstance(factor, Linear) or constant_slope(factor) != 0


def _checked(parameter: Parameter, linear: bool, shifting: bool) -> Parameter:
    """The parameter with the bounds that its use implies."""
    name = parameter.name
    if shifting and (linear or not isinstance(parameter.constraint, Gaussian)):
        raise InputError(
            "parameters",
            f"{name!r} has a log-normal factor, so it needs a Gaussian constraint and cannot "
            "also multiply a rate directly. Use two parameters with different names.",
        )
    if linear and parameter.high <= 0:
        raise InputError(
            "bounds",
            f"{name!r} multiplies a rate, so it must be allowed above 0, "
            f"but its upper bound is {parameter.high:g}.",
        )
    return replace(parameter, low=max(parameter.low, 0.0)) if linear else parameter


def _merge_log_normals(terms: Terms) -> Terms:
    """Replace many symmetric log-normals on few processes by as many as act independently.

    Unit Gaussians are unchanged by a rotation, so this is exact. Each channel's own parameters
    are rotated apart from the rest, to stay its own.
    """
    curved = {curve.parameter for _, curve in terms.curves}
    plain = ~terms.linear & np.array(
        [
            p == Parameter(p.name, initial=p.initial) and p.name not in curved
            for p in terms.parameters
        ],
        dtype=bool,
    )
    reach = terms.reach()
    owner = np.where(reach.sum(axis=0) == 1, reach.argmax(axis=0), -1)
    slopes = terms.slopes.copy()
    keep = np.ones(len(terms.parameters), dtype=bool)
    for group in np.unique(owner[plain]):
        columns = np.flatnonzero(plain & (owner == group))
        rows = np.flatnonzero(slopes[:, columns].any(axis=1))
        left, sizes, _ = np.linalg.svd(slopes[np.ix_(rows, columns)], full_matrices=False)
        rank = int(np.sum(sizes > 1e-12 * sizes.max(initial=0)))
        if rank < len(columns):
            slopes[np.ix_(rows, columns[:rank])] = left[:, :rank] * sizes[:rank]
            keep[columns[rank:]] = False
    return replace(
        terms,
        slopes=slopes[:, keep],
        parameters=tuple(p for p, kept in zip(terms.parameters, keep, strict=True) if kept),
        linear=terms.linear[keep],
    )


def measured(parameter: Parameter) -> float:
    """The auxiliary measurement of a parameter. A free one has none, which is stored as 0."""
    return 0.0 if parameter.constraint is None else parameter.constraint.observed
