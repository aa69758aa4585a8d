"""Reads the signal points of a patch set, a set of files, or a table of points by bins."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from stats_core.errors import InputError
from stats_core.io import Analysis, Options, load, points
from stats_core.io.additions import with_signal, without_signal
from stats_core.io.analysis import listed, located
from stats_core.io.archives import unpacked
from stats_core.io.base import File, Given, contents
from stats_core.io.files import Files, read_bytes
from stats_core.io.gathering import kinds
from stats_core.io.notes import SignalNote, without
from stats_core.io.opening import Source
from stats_core.io.signal_table import read_curve, read_signal_table
from stats_core.io.workspace.patches import looks_like_patch
from stats_core.report.numbers import as_typed
from stats_core.studies.signals.coordinates import NUMBER, Scale, coordinates_in
from stats_core.studies.signals.grid import Events, SignalGrid, Theory, with_signal_error

_ARCHIVE = re.compile(r".*\.(tar|tar\.gz|tgz|zip)", re.IGNORECASE)
_MODELS, _TABLES = (".txt", ".json", ".card", ".datacard", ".dc"), (".csv", ".tsv", ".dat", ".xlsx")


def read_signals(
    source: Source | Sequence[Source],
    *,
    signals: Given | None = None,
    masses: Sequence[float] = (),
    theory: Given | None = None,
    **options: Unpack[Options],
) -> SignalGrid:
    """Many signal points over the same observed counts.

    Parameters
    ----------
    source
        What `read` takes, with a patch set or other points; or a list of files, one for each point.
        An archive may hold such files, or a table of signals and one called theory.csv.
    signals
        A table with a row for each point: its coordinates, then its events under each bin's name.
        These replace any signal that `source` has.
    masses
        The values of a datacard's $MASS.
    theory
        A table of the coordinate, the cross section that mu = 1 stands for, and perhaps its error.
    **options
        As for `read`.
    """
    sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    if not sources or (len(sources) > 1 and (signals is not None or len(masses))):
        raise InputError("file", "Give one file, or one for each point and no signals or masses.")
    first, members = sources[0], _members(sources[0]) if len(sources) == 1 else {}
    own_signals, own_theory = _companions(members)
    signals = own_signals if signals is None else signals
    theory = own_theory if theory is None else theory
    tables = [name for name in members if name in (signals, theory)]
    source = {k: data for k, data in members.items() if k not in tables} if tables else first
    if signals is not None:
        grid = _from_table(load(source, **options), _file(signals, members if tables else first))
    elif len(masses):
        loaders = [partial(load, source, **options | {"mass": mass}) for mass in masses]
        names = [f"mass {as_typed(mass)}" for mass in masses]
        grid = SignalGrid(names, {"mass": np.array(masses, dtype=float)}, loaders)
    elif len(sources) > 1:
        names = [os.fspath(x) if _is_path(x) else f"file {k}" for k, x in enumerate(sources, 1)]
        loaders = [partial(load, each, **options) for each in sources]
        grid = SignalGrid(names, coordinates_in(names), loaders)
    else:
        grid = _from_one(source, members, options)
    varying = {name: values for name, values in grid.coordinates.items() if np.ptp(values) > 0}
    grid = replace(grid, coordinates=varying)
    return (
        grid if theory is None else _with_theory(grid, _file(theory, members if tables else first))
    )


def _is_path(source: Any) -> bool:
    return not isinstance(source, Mapping) and contents(source) is None


def _members(source: Any) -> dict[str, bytes]:
    """The files of an upload or an archive. A lone file has none."""
    if _is_path(source):
        if not _ARCHIVE.fullmatch(name := os.fspath(source)):
            return {}
        with located(name):
            members = unpacked({name: read_bytes(name)})
    else:
        members = unpacked(source if isinstance(source, Mapping) else {"": contents(source) or b""})
    return members if len(members) > 1 else {}


def _companions(members: dict[str, bytes]) -> tuple[str | None, str | None]:
    """The one member that is a table of signals, and the one that is a theory curve."""
    found = kinds(members, [name for name in members if name.lower().endswith((*_TABLES, ".txt"))])

    def only(wanted: str) -> str | None:
        names = [name for name, kind in found.items() if kind == wanted]
        return names[0] if len(names) == 1 else None

    return only("signals"), only("theory")


def _from_one(source: Any, members: dict[str, bytes], options: Options) -> SignalGrid:
    try:
        found = points(source, **options)
    except InputError as error:
        if error.field != "member" or options.get("member") or not (names := _series(members)):
            raise
        shared = {name: members[name] for name in members.keys() - names}
        loaders = [
            partial(load, shared | {name: members[name]}, **options | {"member": name})
            for name in names
        ]
        return SignalGrid(names, coordinates_in(names), loaders)
    stated = [each.coordinates for each in found.values()]
    coordinates = {
        name: np.array([each[name] for each in stated])
        for name in stated[0]
        if all(isinstance(each.get(name), float) for each in stated)
    }
    return SignalGrid(list(found), coordinates or coordinates_in(list(found)), list(found.values()))


def _series(members: dict[str, bytes]) -> list[str]:
    """The members whose names differ only by numbers, in order, if one such set stands out."""
    if any(map(looks_like_patch, members.values())):  # workspaces with points of their own
        return []
    for endings in (_MODELS, _TABLES):
        sets = defaultdict(list)
        for name in (name for name in members if name.lower().endswith(endings)):
            sets[tuple(NUMBER.split(name)[::2])].append(name)
        if several := [names for names in sets.values() if len(names) > 1]:
            numbers = coordinates_in(several[0]) if len(several) == 1 else {}
            return [several[0][k] for k in np.lexsort([*numbers.values()][::-1])] if numbers else []
    return []


def _file(given: Given, source: Any) -> File:
    """The one file that an option names, which for an upload is one of its own."""
    if isinstance(source, Mapping):
        beside = File(b"", {}, files=Files(source))
    else:
        beside = File(b"", {}, home=Path(source).parent if _is_path(source) else Path())
    if len(files := beside.given(given)) != 1:
        raise InputError("file", f"One file is needed, got {listed(list(files))}.")
    return files.popitem()[1]


def _from_table(analysis: Analysis, file: File) -> SignalGrid:
    background = replace(without_signal(analysis), repeats=analysis.repeats)
    every = background.description.bin_names
    with located(file.name or "signals"):
        table = read_signal_table(file, every)
    notes = background.notes + table.notes
    if empty := [name for name in every if name not in table.bins]:
        notes += (f"The signals have no column, and so no events, for {listed(empty)}.",)
    events = Events(replace(background, notes=notes), table.bins, table.events, table.errors)
    loaders = [partial(_point, events, index) for index in range(len(table.names))]
    theories = [Theory(label, values, 0 * values) for label, values in table.theory.items()]
    theory = next(iter(theories), None)
    return SignalGrid(table.names, table.coordinates, loaders, theory, events, notes)


def _point(events: Events, index: int) -> Analysis:
    signal = dict(zip(events.bins, events.table[index].tolist(), strict=True))
    point = with_signal(events.background, signal)
    model = with_signal_error(point.description, float(events.errors[index]))
    return replace(point, parts=(model,), notes=without(SignalNote, point.notes))


def _with_theory(grid: SignalGrid, file: File) -> SignalGrid:
    """The curve, interpolated in its logarithm along the grid's first coordinate."""
    with located(file.name or "theory"):
        label, (x, values, *errors) = read_curve(file)
        if not grid.coordinates:
            raise InputError("theory", "The signal points have no coordinate, such as a mass.")
        name, at = next(iter(grid.coordinates.items()))
        if at.min() < x[0] or at.max() > x[-1]:
            raise InputError("theory", f"It must cover {name} from {at.min():g} to {at.max():g}.")
    at, x = map(Scale(x).along, (at, x))
    curve = np.exp(np.interp(at, x, np.log(values)))
    relative = np.interp(at, x, abs(errors[0]) / values) if errors else 0.0
    return replace(grid, theory=Theory(label, curve, curve * relative))
