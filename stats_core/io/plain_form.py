"""Restates a description, with the same likelihood, in the plain form that both writers need."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TypeVar

from stats_core.errors import InputError
from stats_core.models.general import (
    Description,
    Factor,
    Gaussian,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
    nominal_yields,
)

MAX_KAPPA = 2.0
"""Up to here, a symmetric normsys and lnN differ by less than 1e-5 of the rate."""

Key = TypeVar("Key", bound=Hashable)


def refusal(target: str, reason: str, advice: str = "") -> InputError:
    return InputError("format", f"A {target} cannot hold this model exactly: {reason}.{advice}")


def plain_form(description: Description) -> Description:
    """Fold fixed parameters into the rates, and drop the parameters that nothing uses."""
    fixed = tuple(parameter for parameter in description.parameters if parameter.fixed)
    names = {parameter.name for parameter in fixed}

    def keeping(process: Process, *, is_fixed: bool, rate: float) -> Process:
        factors = tuple(f for f in process.factors if (f.parameter in names) == is_fixed)
        return replace(process, rate=rate, factors=factors)

    constant = tuple(
        replace(
            c, processes=tuple(keeping(p, is_fixed=True, rate=p.rates.item()) for p in c.processes)
        )
        for c in description.channels
    )
    yields, channels = nominal_yields(Description(constant, fixed)), []
    for channel, rates in zip(description.channels, yields, strict=True):
        pairs = zip(channel.processes, rates, strict=True)
        processes = tuple(keeping(p, is_fixed=False, rate=float(rate)) for p, rate in pairs)
        channels.append(replace(channel, processes=processes))
    return Description(tuple(channels), description.parameters).select(*(c.name for c in channels))


def kinds(description: Description, target: str) -> dict[str, str]:
    """How each parameter acts: "exponent", "gaussian", "poisson" or "free"."""
    linear: dict[str, set[bool]] = {}
    for channel in description.channels:
        for process in channel.processes:
            if len({factor.parameter for factor in process.factors}) < len(process.factors):
                raise refusal(target, f"one parameter acts twice on {process.name!r}")
            for factor in process.factors:
                linear.setdefault(factor.parameter, set()).add(isinstance(factor, Linear))
    return {p.name: _kind(p, linear[p.name], target) for p in description.parameters}


def is_interchangeable(factor: Factor) -> bool:
    """Whether lnN and normsys, which interpolate differently, both hold this factor."""
    return (
        isinstance(factor, LogNormal | NormSys)
        and (factor.down is None or math.isclose(factor.up * factor.down, 1, rel_tol=1e-9))
        and 1 / MAX_KAPPA <= factor.up <= MAX_KAPPA
    )


def identifiers(
    names: dict[Key, str], *, prefix: str, reserved: Iterable[str] = ()
) -> dict[Key, str]:
    """Distinct names of ASCII letters, digits and underscores, which any tool accepts."""
    taken, result = set(reserved), {}
    for key, name in names.items():
        stem = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        candidate = stem = stem if stem[:1].isalpha() else f"{prefix}{stem}"
        copies = 1
        while candidate in taken:
            copies += 1
            candidate = f"{stem}_{copies}"
        taken.add(candidate)
        result[key] = candidate
    return result


def process_names(description: Description) -> list[list[str]]:
    """A name for each process of each channel, never shared by a signal and a background."""
    keys = []
    for channel in description.channels:
        seen: Counter[tuple[str, bool]] = Counter()
        row = []
        for process in channel.processes:
            seen[process.name, process.signal] += 1
            row.append((process.name, process.signal, seen[process.name, process.signal]))
        keys.append(row)
    names = identifiers({key: key[0] for row in keys for key in row}, prefix="process")
    return [[names[key] for key in row] for row in keys]


def _kind(parameter: Parameter, linear: set[bool], target: str) -> str:
    match parameter.constraint:
        case Gaussian(_, 1.0) if linear == {False}:
            return "exponent"
        case Gaussian() if linear == {True}:
            return "gaussian"
        case Poisson() if linear == {True}:
            return "poisson"
        case None if linear == {True}:
            return "free"
    raise refusal(target, f"it has no counterpart of the constraint on {parameter.name!r}")
