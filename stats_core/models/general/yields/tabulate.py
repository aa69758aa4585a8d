"""From the processes of a description to `Terms`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import TypeAlias

import numpy as np

from stats_core.models.description import Description, Parameter, Process
from stats_core.models.description.factors import LogNormal, LogShape, NormSys, Shift
from stats_core.models.description.features import Feature
from stats_core.models.general.yields.terms import TABLES, Table, Terms, tidied
from stats_core.numerics.sparse import Entries, runs
from stats_core.types import Floats

Layout: TypeAlias = list[tuple[int, list[Process]]]
"""For each channel, its number of bins and some of its processes."""

_IDLE_AT_ZERO = frozenset({LogNormal, LogShape, NormSys, Shift})


def layout_of(description: Description, *, signal: bool | None = None) -> Layout:
    """Every process, or only those that are, or are not, `signal`."""
    return [
        (channel.size, [each for each in channel.processes if signal in (None, each.signal)])
        for channel in description.channels
    ]


def parameters_of(layout: Layout) -> set[str]:
    """The names of those that its processes use."""
    return set[str]().union(*(each.parameter_names for _, own in layout for each in own))


def tabulate(
    layout: Layout, parameters: tuple[Parameter, ...], *, merge: bool, at_zero: Collection[str] = ()
) -> Terms:
    """Every process in order, or with `merge` those that vary alike as one sample.

    Modifiers that do nothing while their parameter is `at_zero` are left out.
    """
    fixed = {p.name: p.low for p in parameters if p.fixed}
    column: dict[Feature, int] = {}
    single: dict[Table, list[tuple[int, int, float]]] = defaultdict(list)
    listed: dict[Table, list[tuple[int, int, Floats]]] = defaultdict(list)
    samples: list[tuple[int, Process, Floats]] = []
    bins = cells = 0
    for size, processes in layout:
        for process, rates in _merged(processes) if merge else _each(processes):
            for modifier in process.modifiers:
                if at_zero and type(modifier) in _IDLE_AT_ZERO and modifier.parameter in at_zero:
                    continue
                for stage, feature, weight, index in modifier.parts(fixed):
                    number = column.setdefault(feature, len(column))
                    if index is not None:
                        single[stage].append((cells + index, number, weight))
                    elif stage == "factor" and isinstance(weight, float | int):
                        single["sample factor"].append((len(samples), number, weight))
                    else:
                        each = weight if np.ndim(weight) else np.full(len(rates), weight)
                        if stage == "shift" and process.normalised and rates.sum():
                            # Otherwise it could take the whole template to zero, and back.
                            each = each - rates * (each.sum() / rates.sum())
                        listed[stage].append((cells, number, each))
            samples.append((bins, process, rates))
            cells += len(rates)
        bins += size
    sizes = np.array([len(rates) for _, _, rates in samples], dtype=np.intp)
    terms = Terms(
        bins=bins,
        bin=runs(np.array([first for first, _, _ in samples], dtype=np.intp), sizes),
        sample=np.arange(len(samples)).repeat(sizes),
        rate=np.concatenate([np.empty(0), *(rates for _, _, rates in samples)]),
        signal=np.array([p.signal for _, p, _ in samples], dtype=bool).repeat(sizes),
        clipped=np.array([p.clipped for _, p, _ in samples], dtype=bool).repeat(sizes),
        total=np.array([rates.sum() if p.normalised else np.nan for _, p, rates in samples]),
        weights={name: _table(single[name], listed[name]) for name in TABLES},
        features=tuple(column),
        parameters=parameters,
    )
    return tidied(terms)


def _each(processes: Sequence[Process]) -> list[tuple[Process, Floats]]:
    return [(process, process.rates) for process in processes]


def _merged(processes: Sequence[Process]) -> list[tuple[Process, Floats]]:
    alike: dict[object, tuple[Process, Floats]] = {}
    for index, (process, rates) in enumerate(_each(processes)):
        key: object = index
        if not (process.shifts or process.clipped or process.normalised):
            key = process.signal, frozenset(Counter(process.factors).items())
        alike[key] = process, rates + alike.get(key, (process, 0.0))[1]
    return list(alike.values())


def _table(single: list[tuple[int, int, float]], listed: list[tuple[int, int, Floats]]) -> Entries:
    rows, columns, values = np.array(single, dtype=float).reshape(-1, 3).T
    table = Entries(rows.astype(np.intp), columns.astype(np.intp), values)
    if not listed:
        return table
    first, numbers, weights = zip(*listed, strict=True)
    sizes = np.array([len(each) for each in weights])
    each = Entries(runs(np.array(first), sizes), np.repeat(numbers, sizes), np.concatenate(weights))
    return Entries.joined(table, each)
