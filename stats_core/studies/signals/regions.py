"""The single regions of every signal point, each as a model with one signal event.

A limit in events does not depend on the size of the signal, so points share these models.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stats_core.errors import InputError
from stats_core.io.additions import with_signal
from stats_core.io.summary import channel_yields
from stats_core.models.general import Description, Process
from stats_core.progress import stages
from stats_core.studies.signals.grid import Events, SignalGrid
from stats_core.types import Floats, Indices, Progress

_DIGITS = 12
"""Signals that differ by less than this, once scaled to one event, share a model."""


class Region(NamedTuple):
    name: str
    model: Description
    """With its control regions."""
    error: float = 0.0
    """A relative error on the signal that `model` is still to be given."""


class PointRegions(NamedTuple):
    """Arrays are shaped (points, regions). Where there are no events, the others mean nothing."""

    regions: list[Region]
    events: Floats
    own: Indices
    """Which of the `regions` stands for each."""
    bare: Indices
    """The same, without any uncertainty on the signal."""
    failures: dict[int, Exception]
    """The points that could not be read."""


def regions_of(grid: SignalGrid, progress: Progress | None = None) -> PointRegions:
    found = _of_table(grid.events) if grid.events else _of_points(grid, progress)
    if not (found.events > 0).any():
        raise next(iter(found.failures.values()), InputError("signals", "No point has any signal."))
    return found


def _of_table(events: Events) -> PointRegions:
    background = replace(events.background, parts=(events.background.description.by_bin(),))
    # The average signal says which bins are control regions that hold a trace of it.
    average = dict(zip(events.bins, events.table.mean(axis=0).tolist(), strict=True))
    models = with_signal(background, average).regions
    plain = [Region(name, _one_event(name, model)[2]) for name, model in models.items()]
    errors, which = np.unique([0, *events.errors], return_inverse=True)
    bare = np.tile(np.arange(len(plain)), (len(events.table), 1))
    return PointRegions(
        [each._replace(error=error) for error in errors.tolist() for each in plain],
        events.table[:, [events.bins.index(name) for name in models]],
        bare + len(plain) * which[1:, None],
        bare,
        {},
    )


def _of_points(grid: SignalGrid, progress: Progress | None) -> PointRegions:
    numbers: dict[Region, int] = {}
    rows: list[list[tuple[float, int, int]]] = [[] for _ in grid.names]
    failures: dict[int, Exception] = {}
    for index, report in enumerate(stages(progress, *[1] * len(rows))):
        try:
            for name, model in grid.loaders[index]().regions.items():
                events, *models = _one_event(name, model)
                own, bare = (numbers.setdefault(Region(name, m), len(numbers)) for m in models)
                rows[index].append((events, own, bare))
        except InputError as error:
            rows[index], failures[index] = [], error
        report(1)
    width = max(1, *map(len, rows))
    table, owns, bares = np.array([row + [(0, 0, 0)] * (width - len(row)) for row in rows]).T
    return PointRegions(list(numbers), table.T, owns.T.astype(int), bares.T.astype(int), failures)


def _one_event(name: str, model: Description) -> tuple[float, Description, Description]:
    """A region's signal events, and its model for one of them: with its uncertainty and without."""
    (channel,) = (alone := model.select(name)).channels
    signal = np.array([each.s for each in channel_yields(alone).values()])
    if (events := float(signal.sum())) <= 0:
        return 0.0, model, model

    def rates(values: Floats) -> float | tuple[float, ...]:
        rounded = values.round(_DIGITS).tolist()
        return tuple(rounded) if isinstance(channel.observed, tuple) else rounded[0]

    def with_only(signals: list[Process]) -> Description:
        backgrounds = (each for each in channel.processes if not each.signal)
        changed = replace(channel, processes=(*signals, *backgrounds))
        channels = tuple(changed if each.name == name else each for each in model.channels)
        return replace(model, channels=channels).select(*(each.name for each in channels))

    bare = with_only([Process("signal", rates(signal / events), signal=True)])
    scaled = [each.scaled(1 / events) for each in channel.processes if each.signal]
    if not any(each.modifiers for each in scaled):
        return events, bare, bare
    own = [replace(p, name=f"signal {k}", rate=rates(p.rates)) for k, p in enumerate(scaled)]
    return events, with_only(own), bare
