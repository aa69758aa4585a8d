"""What an analysis holds, in the terms that a reader checks it by."""

import math
from collections import defaultdict
from textwrap import shorten
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.io.analysis import Analysis
from stats_core.models.base import Data, Experiment
from stats_core.models.general import (
    Description,
    Gaussian,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    nominal_yields,
)
from stats_core.report.numbers import significant
from stats_core.types import Floats


class Yields(NamedTuple):
    n: float
    s: float
    b: float


class Stack(NamedTuple):
    """Arrays with one entry for each channel."""

    channels: list[str]
    n: Floats
    interval: Floats
    """Garwood's 68% interval on each count, shaped (2, channels)."""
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
    found = {}
    for channel, yields in zip(description.channels, nominal_yields(description), strict=True):
        pairs = list(zip(channel.processes, yields, strict=True))
        signal = sum(events for process, events in pairs if process.signal)
        background = sum(events for process, events in pairs if not process.signal)
        found[channel.name] = Yields(channel.counts.item(), float(signal), float(background))
    return found


def stack(analysis: Analysis) -> Stack:
    """The nominal yield of each process beside the observed counts."""
    rows = [
        pair
        for part in analysis.parts
        for pair in zip(part.channels, nominal_yields(part), strict=True)
    ]
    signal = np.zeros(len(rows))
    backgrounds: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(rows)))
    for index, (channel, yields) in enumerate(rows):
        for process, events in zip(channel.processes, yields, strict=True):
            (signal if process.signal else backgrounds[process.name])[index] += events
    n, tail = np.array([channel.observed for channel, _ in rows]), special.ndtr(-1)
    low = np.where(n > 0, special.gammaincinv(n, tail), 0.0)
    return Stack(
        [channel.name for channel, _ in rows],
        n,
        np.array([low, special.gammainccinv(n + 1, tail)]),
        None if analysis.in_events else signal,
        dict(sorted(backgrounds.items(), key=lambda item: -item[1].sum())),
    )


def parameter_summaries(description: Description) -> list[ParameterSummary]:
    processes: defaultdict[str, dict[str, None]] = defaultdict(dict)
    channels: defaultdict[str, set[str]] = defaultdict(set)
    shifts: defaultdict[str, set[float]] = defaultdict(set)
    for channel in description.channels:
        for process in channel.processes:
            for factor in process.factors:
                processes[factor.parameter][process.name] = None
                channels[factor.parameter].add(channel.name)
                if isinstance(factor, LogNormal | NormSys):
                    shifts[factor.parameter].add(
                        max(abs(factor.up - 1), abs((factor.down or 1) - 1))
                    )
    return [
        ParameterSummary(
            parameter.name,
            *_constraint_and_effect(parameter, shifts[parameter.name]),
            shorten(", ".join(processes[parameter.name]), 60, placeholder=" …"),
            len(channels[parameter.name]),
        )
        for parameter in description.parameters
    ]


def _constraint_and_effect(parameter: Parameter, shifts: set[float]) -> tuple[str, str]:
    if parameter.fixed:
        return f"fixed at {parameter.low:g}", ""
    match parameter.constraint:
        case None:
            name, sizes = "free", set()
        case Poisson(observed):
            name = f"Poisson, {observed:.4g} events"
            sizes = {observed**-0.5} if observed else set()
        case Gaussian() if shifts:
            name, sizes = "log-normal", shifts
        case Gaussian(observed, sigma):
            name, sizes = "Gaussian", {sigma / observed} if observed > 0 else set()
    if (parameter.low, parameter.high) != (-math.inf, math.inf):
        name += f", in [{parameter.low:g}, {parameter.high:g}]"
    ends = (min(sizes), max(sizes)) if sizes else ()
    return name, " to ".join(dict.fromkeys(f"{significant(100 * size)}%" for size in ends))


def blinded(experiment: Experiment) -> Experiment:
    """The experiment with the nominal background in place of each count that may hold signal."""
    model, data = experiment.model, experiment.data
    signal, background = model.yields(model.nominal(data))
    return Experiment(model, Data(np.where(signal > 0, background.round(9), data.n), data.aux))
