"""The signal points of a patch set, a set of files, or a table of points by bins."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from stats_core.errors import InputError
from stats_core.io import Analysis, Options, load, points
from stats_core.io.additions import with_signal, without_signal
from stats_core.io.analysis import listed, located
from stats_core.io.base import File, Given, contents
from stats_core.io.files import Files
from stats_core.io.opening import Source
from stats_core.io.signal_table import read_curve, read_signal_table
from stats_core.report.numbers import as_typed
from stats_core.types import Floats

_NUMBER = re.compile(r"(\d+(?:[.p]\d+)?)")
"""As in file names, where 300p5 is 300.5."""


class Theory(NamedTuple):
    """What mu = 1 stands for at each point, such as a cross section."""

    label: str
    values: Floats
    errors: Floats


class Events(NamedTuple):
    """Signals that are nothing but events in the bins of one background."""

    background: Analysis
    bins: list[str]
    table: Floats
    """Shaped (points, bins)."""


@dataclass(frozen=True, eq=False, repr=False)
class SignalGrid:
    """Signal points. Each is loaded only when it is needed."""

    names: Sequence[str]
    coordinates: dict[str, Floats]
    """Those that vary, with a value for each point."""
    loaders: Sequence[Callable[[], Analysis]]
    theory: Theory | None = None
    events: Events | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"SignalGrid({len(self.names):,} points in {', '.join(self.coordinates) or 'a list'})"
        )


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
    if signals is not None:
        grid = _from_table(load(sources[0], **options), signals, sources[0])
    elif len(masses):
        loaders = [partial(load, sources[0], **options | {"mass": mass}) for mass in masses]
        names = [f"mass {as_typed(mass)}" for mass in masses]
        grid = SignalGrid(names, {"mass": np.array(masses, dtype=float)}, loaders)
    else:
        grid = _from_files(sources, options)
    varying = {name: values for name, values in grid.coordinates.items() if np.ptp(values) > 0}
    grid = replace(grid, coordinates=varying)
    return grid if theory is None else _with_theory(grid, theory, sources[0])


def coordinates_in(names: Sequence[str]) -> dict[str, Floats]:
    """The numbers that vary among names that are otherwise the same, by the word before each."""
    parts = [_NUMBER.split(name) for name in names]
    if len({tuple(each[::2]) for each in parts}) != 1:
        return {}
    found: dict[str, Floats] = {}
    for index in range(1, len(parts[0]), 2):
        values = np.array([float(each[index].replace("p", ".")) for each in parts])
        # A word may end in a digit of its own, as in "m1 = 100".
        word = re.search(r"([^\W\d_][^\W_]*)[\W_]*$", "".join(parts[0][:index]))
        if np.ptp(values) > 0:
            name = word[1] if word and word[1] not in found else f"coordinate {len(found) + 1}"
            found[name] = values
    return found


def _from_files(sources: Sequence[Source], options: Options) -> SignalGrid:
    if len(sources) > 1:
        names = [
            os.fspath(each)
            if isinstance(each, str | os.PathLike) and "\n" not in str(each)
            else f"file {k}"
            for k, each in enumerate(sources, 1)
        ]
        loaders = [partial(load, each, **options) for each in sources]
        return SignalGrid(names, coordinates_in(names), loaders)
    found = points(sources[0], **options)
    if list(found) == [""]:
        raise InputError(
            "signals",
            "There is only one signal. Give a patch set (--patch), a table of signal points "
            "(--signals), masses (--masses), or one file for each point.",
        )
    stated = [each.coordinates for each in found.values()]
    coordinates = {
        name: np.array([each[name] for each in stated])
        for name in stated[0]
        if all(isinstance(each.get(name), float) for each in stated)
    }
    return SignalGrid(list(found), coordinates or coordinates_in(list(found)), list(found.values()))


def _file(given: Given, source: Source) -> File:
    """The one file that an option names, which for an upload is one of its own."""
    files = _beside(source).given(given)
    if len(files) != 1:
        raise InputError("file", f"One file is needed, got {listed(list(files))}.")
    return files.popitem()[1]


def _beside(source: Source) -> File:
    if isinstance(source, Mapping):
        return File(b"", {}, files=Files(source))
    return File(
        b"", {}, home=Path() if contents(source) is not None else Path(os.fsdecode(source)).parent
    )


def _from_table(analysis: Analysis, signals: Given, source: Source) -> SignalGrid:
    background, file = without_signal(analysis), _file(signals, source)
    every = background.description.bin_names
    with located(file.name or "signals"):
        table = read_signal_table(file, every)
    notes = background.notes
    if empty := [name for name in every if name not in table.bins]:
        notes += (f"The signals have no column, and so no events, for {listed(empty)}.",)
    loaders = [partial(_with_events, background, table.bins, row) for row in table.events]
    theories = [Theory(label, values, 0 * values) for label, values in table.theory.items()]
    events = Events(background, table.bins, table.events)
    return SignalGrid(
        table.names, table.coordinates, loaders, next(iter(theories), None), events, notes
    )


def _with_events(background: Analysis, bins: list[str], events: Floats) -> Analysis:
    return with_signal(background, dict(zip(bins, events.tolist(), strict=True)))


def _with_theory(grid: SignalGrid, theory: Given, source: Source) -> SignalGrid:
    """The curve, interpolated in its logarithm along the grid's first coordinate."""
    file = _file(theory, source)
    with located(file.name or "theory"):
        label, (x, values, *errors) = read_curve(file)
        if not grid.coordinates:
            raise InputError("theory", "The signal points have no coordinate, such as a mass.")
        name, at = next(iter(grid.coordinates.items()))
        if at.min() < x[0] or at.max() > x[-1]:
            raise InputError("theory", f"It must cover {name} from {at.min():g} to {at.max():g}.")
    curve = np.exp(np.interp(at, x, np.log(values)))
    relative = np.interp(at, x, abs(errors[0]) / values) if errors else 0.0
    return replace(grid, theory=Theory(label, curve, curve * relative))
