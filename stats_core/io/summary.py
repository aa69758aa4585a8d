"""What an analysis holds, in the terms that a reader checks it by."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.io.analysis import Analysis
from stats_core.models.base import Data, Described, Experiment, able
from stats_core.models.general import (
    Description,
    Gaussian,
    General,
    LogNormal,
    LogShape,
    NormSys,
    Parameter,
    Poisson,
    Process,
    Shift,
    SoftBox,
    SplitGaussian,
    nominal_yields,
    to_description,
)
from stats_core.models.general.controls import safe_controls
from stats_core.report.numbers import significant
from stats_core.types import Bools, Floats

_BLIND_ROUNDS = 30


class Yields(NamedTuple):
    n: float
    s: float
    b: float


class Stack(NamedTuple):
    """Arrays with one entry for each bin."""

    channels: list[str]
    n: Floats
    """NaN where there is no observation, or it is hidden."""
    interval: Floats
    """Garwood's 68% interval on each count, shaped (2, bins)."""
    signal: Floats | None
    """None if the file gives no signal."""
    backgrounds: dict[str, Floats]
    """By process, the largest first."""


class ParameterSummary(NamedTuple):
    parameter: str
    constraint: str
    effect: str
    """The change in the yields that it multiplies, for one standard deviation."""
    processes: str
    channels: int


def channel_yields(description: Description) -> dict[str, Yields]:
    """The count, and the nominal signal and background, of each bin."""
    signal, backgrounds = _stacked([description])
    background = sum(backgrounds.values(), np.zeros_like(signal))
    columns = np.array([description.counts, signal, background]).T.tolist()
    return dict(zip(description.bin_names, (Yields(*row) for row in columns), strict=True))


def region_yields(region: Description, name: str) -> Yields:
    """The totals of one channel."""
    return Yields(*np.sum(list(channel_yields(region.select(name)).values()), axis=0).tolist())


def _stacked(parts: Sequence[Description]) -> tuple[Floats, dict[str, Floats]]:
    """The signal, and each background by name, in all the bins."""
    signal = np.zeros(sum(len(part.counts) for part in parts))
    backgrounds: defaultdict[str, Floats] = defaultdict(lambda: np.zeros_like(signal))
    bins = slice(0, 0)
    for part in parts:
        for channel, yields in zip(part.channels, nominal_yields(part), strict=True):
            bins = slice(bins.stop, bins.stop + channel.size)
            for process, events in zip(channel.processes, yields, strict=True):
                (signal if process.signal else backgrounds[process.name])[bins] += events
    return signal, backgrounds


def stack(analysis: Analysis) -> Stack:
    """The nominal yield of each process beside the observed counts."""
    signal, backgrounds = _stacked(analysis.parts)
    n = np.concatenate([part.counts for part in analysis.parts])
    n[~_bins_of(analysis.parts, analysis.observed_channels)] = np.nan
    return Stack(
        [name for part in analysis.parts for name in part.bin_names],
        n,
        count_interval(n),
        None if analysis.in_events else signal,
        dict(sorted(backgrounds.items(), key=lambda item: -item[1].sum())),
    )


def count_interval(n: Floats) -> Floats:
    """Garwood's central 68% interval on each count, shaped (2, counts)."""
    tail = special.ndtr(-1)
    low = np.where(n == 0, 0.0, special.gammaincinv(n, tail))
    return np.array([low, special.gammainccinv(n + 1, tail)])


def parameter_summaries(description: Description) -> list[ParameterSummary]:
    processes: defaultdict[str, dict[str, None]] = defaultdict(dict)
    channels: defaultdict[str, set[str]] = defaultdict(set)
    changes: defaultdict[str, set[float]] = defaultdict(set)
    additive: set[str] = set()
    sides: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    for channel in description.channels:
        for process in channel.processes:
            for name in (name for each in process.modifiers for name in each.names):
                processes[name][process.name] = None
                channels[name].add(channel.name)
            for name, change in _changes(process):
                changes[name].add(change)
            for each in process.modifiers:
                if isinstance(each, LogNormal | NormSys):
                    sides[each.parameter].append((each.down or 1 / each.up, each.up))
            additive.update(name for shift in process.shifts for name in shift.names)
    summaries = []
    for parameter in description.parameters:
        name = parameter.name
        kind, effect = _constraint_and_effect(parameter, changes[name], additive=name in additive)
        if effect and name not in additive:
            effect = _both_sides(sides[name]) or effect
        on = shorten(", ".join(processes[name]), 60, placeholder=" …")
        summaries.append(ParameterSummary(name, kind, effect, on, len(channels[name])))
    return summaries


def _both_sides(factors: list[tuple[float, float]]) -> str:
    """The changes at -1 and +1 sigma, as in "-10% / +40%". Nothing if one number says both."""
    if all(math.isclose(down * up, 1) or math.isclose(down + up, 2) for down, up in factors):
        return ""
    spans = (
        dict.fromkeys(
            f"{'+' * (x > 1)}{significant(100 * (x - 1))}%" for x in (min(side), max(side))
        )
        for side in zip(*factors, strict=True)
    )
    return " / ".join(" to ".join(span) for span in spans)


def _changes(process: Process) -> Iterator[tuple[str, float]]:
    """By what fraction one standard deviation of a parameter moves the process's events."""
    rates = np.abs(process.rates)
    for each in process.modifiers:
        if isinstance(each, LogNormal | NormSys):
            yield each.parameter, max(abs(each.up - 1), abs((each.down or 1) - 1))
        elif isinstance(each, LogShape | Shift):
            sides = each.sides if isinstance(each, Shift) else (each.sides - 1) * rates
            events = np.abs(sides).max(axis=0)
            if not isinstance(each.parameter, str):
                triples = zip(each.parameter, events, rates, strict=True)
                yield from ((name, moved / rate) for name, moved, rate in triples if name and rate)
            elif rates.any():
                yield each.parameter, events.sum() / rates.sum()


def _constraint_and_effect(
    parameter: Parameter, changes: set[float], *, additive: bool
) -> tuple[str, str]:
    if parameter.fixed:
        return f"fixed at {parameter.low:g}", ""
    name, sizes = "free", changes
    match parameter.constraint:
        case Poisson(observed):
            name = f"Poisson, {observed:.4g} events"
            sizes = {observed**-0.5} if observed else set()
        case Gaussian() if changes:
            name = "Gaussian" if additive else "log-normal"
        case Gaussian(observed, sigma):
            name, sizes = "Gaussian", {sigma / observed} if observed > 0 else set()
        case SoftBox(steepness):
            name = f"double Fermi-Dirac, of steepness {steepness:g}"
        case SplitGaussian(observed, up, down):
            name = f"Gaussian, {observed:g} +{up:g} -{down:g}"
    if (parameter.low, parameter.high) != (-math.inf, math.inf):
        name += f", in [{parameter.low:g}, {parameter.high:g}]"
    ends = (min(sizes), max(sizes)) if sizes else ()
    return name, " to ".join(dict.fromkeys(f"{significant(100 * size)}%" for size in ends))


def blinded(experiment: Experiment) -> Experiment:
    """The experiment with the nominal background in place of each count of a signal region.

    Free normalisations are fitted to the control regions, which keep their counts.

    Parameters
    ----------
    experiment
        Any experiment.
    """
    model, data = experiment.model, experiment.data
    description = to_description(experiment) if able(model, Described) else None
    if description and _has_free(description):
        return _with_fitted_background(experiment, description, safe_controls(description))
    signal, background = model.yields(model.nominal(data))
    hidden = signal > 0
    if description and len(description.counts) == len(hidden):
        hidden |= ~_bins_of([description], safe_controls(description))
    return _with_counts(experiment, hidden, background)


def blinded_analysis(analysis: Analysis) -> Analysis:
    """The analysis as `blinded` leaves an experiment, and without the cells of its table.

    Parameters
    ----------
    analysis
        What `load` gave.
    """
    if not analysis.has_data:
        return analysis
    parts = []
    seen = set(analysis.safe_controls)
    for part in analysis.parts:
        counts = np.where(_bins_of([part], seen), part.counts, _background(part).clip(0))
        if _has_free(part):
            whole = Experiment(model := General(part), model.observed)
            [counts] = _with_fitted_background(whole, part, seen).data.n
        parts.append(part.with_counts(counts))
    columns = tuple(each._replace(cells=()) for each in analysis.columns)
    return replace(
        analysis,
        parts=tuple(parts),
        columns=columns,
        has_data=False,
        unblinded=analysis.safe_controls,
    )


def _has_free(description: Description) -> bool:
    return any(not (each.constraint or each.fixed) for each in description.parameters)


def _bins_of(parts: Sequence[Description], names: Collection[str]) -> Bools:
    channels = [channel for part in parts for channel in part.channels]
    return np.repeat([each.name in names for each in channels], [each.size for each in channels])


def _background(description: Description) -> Floats:
    signal, backgrounds = _stacked([description])
    return sum(backgrounds.values(), 0 * signal)


def _with_counts(experiment: Experiment, hidden: Bools, background: Floats) -> Experiment:
    counts = np.where(hidden, background.clip(0).round(9), experiment.data.n)
    return Experiment(experiment.model, Data(counts, experiment.data.aux), unit=experiment.unit)


def _with_fitted_background(
    experiment: Experiment, description: Description, seen: Collection[str]
) -> Experiment:
    """It starts from what the file expects, since a fit to all the counts has seen them."""
    model, hidden = experiment.model, ~_bins_of([description], seen)
    background = _background(description)
    for _ in range(_BLIND_ROUNDS):
        trial, last = _with_counts(experiment, hidden, background).data, background
        if np.allclose(background := model.yields(model.nominal(trial))[1], last, rtol=1e-6):
            break
    return _with_counts(experiment, hidden, background)
