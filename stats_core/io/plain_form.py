"""Restates a description, with the same likelihood, in the plain form that both writers need."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from stats_core.errors import InputError
from stats_core.models.general import (
    Channel,
    Description,
    Factor,
    Formula,
    Gaussian,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Parameter,
    Poisson,
    Pooled,
    Process,
    Shift,
    SplitGaussian,
    nominal_yields,
)
from stats_core.types import Floats

MAX_KAPPA = 2.0
"""Up to here, a symmetric normsys and lnN differ by less than 1e-5 of the rate."""
SHAPE_RANGE = 4.0
"""How far Combine lets the parameter of a shape go."""

Key = TypeVar("Key", bound=Hashable)
Modifier = TypeVar("Modifier", Factor, Shift)


def refusal(target: str, reason: str, advice: str = "") -> InputError:
    return InputError("format", f"A {target} cannot hold this model exactly: {reason}.{advice}")


def plain_form(
    description: Description, target: str, stays_whole: Callable[[Channel], bool] = lambda _: False
) -> Description:
    """One channel for each bin, independent parameters, and the fixed ones folded into rates."""
    channels = []
    for channel in description.channels:
        if stays_whole(channel):
            channels.append(channel)
        else:
            processes = tuple(_unmorphed(each, target) for each in channel.processes)
            channels += replace(channel, processes=processes).by_bin()
    description = _folded(_decorrelated(replace(description, channels=tuple(channels)), target))
    return description.with_channels(description.channels)  # without the folded parameters


def check_never_empty(process: Process, target: str) -> None:
    """shape and histosys interpolate alike, but only Combine holds each process above zero."""
    sizes = [
        np.abs(each.sides).max(axis=0) for each in process.shifts if isinstance(each.parameter, str)
    ]
    if (process.rates < SHAPE_RANGE * np.sqrt(sum(size**2 for size in sizes))).any():
        raise refusal(
            target,
            f"{process.name!r} can go below zero within {SHAPE_RANGE:g} standard deviations, "
            "where Combine stops it and pyhf does not",
        )


def _unmorphed(process: Process, target: str) -> Process:
    """Without Combine's clipping and normalising, where those change nothing."""
    for each in process.modifiers:
        if isinstance(each, LogShape | Pooled) and each.names:
            kind = "a shapeN" if isinstance(each, LogShape) else "from autoMCStats"
            raise refusal(target, f"{each.names[0]!r} is {kind}, which only Combine has")
    if process.clipped:
        check_never_empty(process, target)
    if process.normalised and not keeps_integral(process):
        raise refusal(target, f"{process.name!r} is normalised after its shifts")
    return replace(process, clipped=False, normalised=False)


def keeps_integral(process: Process) -> bool:
    """Whether the shifts of the whole histogram leave its total as it is."""
    changes = [
        each.sides.mean(axis=1) for each in process.shifts if isinstance(each.parameter, str)
    ]
    return bool((np.abs(changes) <= 1e-9 * np.abs(process.rates).mean()).all())


def kinds(description: Description, target: str) -> dict[str, str]:
    """How each parameter acts: "exponent", "uniform", "gaussian", "poisson" or "free"."""
    roles: defaultdict[str, set[str]] = defaultdict(set)
    for process in (process for channel in description.channels for process in channel.processes):
        factors = [f for f in process.factors if not (is_formula(f) or isinstance(f, LogShape))]
        for modifiers in (process.shifts, factors):
            if len({each.parameter for each in modifiers}) < len(modifiers):
                raise refusal(target, f"one parameter acts twice on {process.name!r}")
        for each in process.modifiers:
            role = "formula" if is_formula(each) else "linear" if type(each) is Linear else "pull"
            for name in each.names:
                roles[name].add(role)
    return {p.name: _kind(p, roles[p.name], target) for p in description.parameters}


def is_formula(modifier: object) -> bool:
    return isinstance(modifier, Formula) or (isinstance(modifier, Linear) and modifier.power != 1)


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
    names = identifiers(
        {key: key[0] for row in keys for key in row}, prefix="process", reserved=["data_obs"]
    )
    return [[names[key] for key in row] for row in keys]


def _kind(parameter: Parameter, roles: set[str], target: str) -> str:
    match parameter.constraint:
        case Gaussian(_, 1.0) if "pull" in roles and "linear" not in roles:
            return "exponent"
        case None if roles == {"pull"} and (parameter.low, parameter.high) == (-1, 1):
            return "uniform"
        case Gaussian() | SplitGaussian() if "pull" not in roles:
            return "gaussian"
        case Poisson() if roles == {"linear"}:
            return "poisson"
        case None if "pull" not in roles:
            return "free"
    raise refusal(target, f"it has no counterpart of the constraint on {parameter.name!r}")


def _folded(description: Description) -> Description:
    fixed = {each.name: each.low for each in description.parameters if each.fixed}

    def is_constant(each: Factor | Shift) -> bool:
        # Away from zero, these two also change what the other modifiers do.
        moved = isinstance(each, LogShape | Pooled) and any(map(fixed.get, each.names))
        return bool(each.names) and fixed.keys() >= set(each.names) and not moved

    def constant(modifiers: tuple[Modifier, ...], wanted: bool = True) -> tuple[Modifier, ...]:
        return tuple(each for each in modifiers if is_constant(each) == wanted)

    def values(part: Callable[[Process], Process]) -> Iterator[Floats | float]:
        parameters = tuple(each for each in description.parameters if each.fixed)
        alone = replace(description.with_processes(part), parameters=parameters)
        return chain.from_iterable(nominal_yields(alone))

    scales = values(lambda p: Process(p.name, np.ones_like(p.rate).tolist(), constant(p.factors)))
    rates = values(lambda p: Process(p.name, p.rate, shifts=constant(p.shifts)))

    def folded(process: Process) -> Process:
        scale = next(scales)
        shifts = tuple(each.scaled(scale) for each in constant(process.shifts, False))
        factors = constant(process.factors, False)
        return replace(
            process, rate=np.multiply(scale, next(rates)).tolist(), factors=factors, shifts=shifts
        )

    return description.with_processes(folded)


def _decorrelated(description: Description, target: str) -> Description:
    """Put the principal components of correlated, linear shifts in their place."""
    declared, mixtures = {each.name: each for each in description.parameters}, {}
    for index, correlation in enumerate(description.correlations, 1):
        variances, vectors = np.linalg.eigh(correlation.matrix)
        names = [f"covariance{index}[{k}]" for k in range(len(variances))]
        for name, row in zip(
            correlation.parameters, vectors * np.sqrt(variances.clip(0)), strict=True
        ):
            mixtures[name] = dict(zip(names, row.tolist(), strict=True))
        declared |= {name: Parameter(name) for name in names}

    def mixed(process: Process) -> Process:
        shifts = [each for each in process.shifts if each.parameter not in mixtures]
        for each in process.modifiers:
            for name in mixtures.keys() & each.names:
                if not (
                    type(each) is Shift and each.down is None and declared[name] == Parameter(name)
                ):
                    raise refusal(target, f"{name!r} is correlated with other parameters")
                parts = mixtures[name].items()
                shifts += [replace(each.scaled(share), parameter=key) for key, share in parts]
        return replace(process, shifts=tuple(shifts))

    independent = Description(description.channels, tuple(declared.values()))
    return independent.with_processes(mixed)
