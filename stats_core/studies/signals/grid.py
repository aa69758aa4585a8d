"""Signal points over one set of observed counts, and their coordinates."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from stats_core.errors import InputError, shown
from stats_core.io import Analysis
from stats_core.io.additions import without_signal
from stats_core.io.analysis import change_note, nearest
from stats_core.io.summary import blinded_analysis
from stats_core.models.constructors import log_normal_factor
from stats_core.models.general import Description, Parameter
from stats_core.models.general.adjust import matches
from stats_core.studies.signals.coordinates import axes_of
from stats_core.types import Floats

_SIGNAL_ERROR = "(signal)"


class Theory(NamedTuple):
    """What mu = 1 stands for at each point, such as a cross section."""

    label: str
    values: Floats
    errors: Floats


class Events(NamedTuple):
    """Signals that are events in the bins of one background, perhaps with a relative error."""

    background: Analysis
    bins: list[str]
    table: Floats
    """Shaped (points, bins)."""
    errors: Floats


@dataclass(frozen=True, eq=False, repr=False)
class SignalGrid:
    """Signal points. Each is loaded only when it is needed.

    Attributes
    ----------
    names
        The name of each point.
    coordinates
        Those that vary, such as masses, with a value for each point.
    loaders
        For each point, a function that returns it as `load` would.
    theory
        What mu = 1 stands for at each point, if that was given.
    events
        The signals as one table, if they came as one.
    notes
        Sentences on the choices that reading involved.
    """

    names: Sequence[str]
    coordinates: dict[str, Floats]
    loaders: Sequence[Callable[[], Analysis]]
    theory: Theory | None = None
    events: Events | None = None
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return (
            f"SignalGrid({len(self.names):,} points in {', '.join(self.coordinates) or 'a list'})"
        )

    def load(self, name: str) -> Analysis:
        """One point. Its `.experiment` can be fitted and tested like any other.

        Parameters
        ----------
        name
            One of `.names`.
        """
        if name not in self.names:
            near = nearest(name, self.names)
            raise InputError("point", f"There is no point {shown(name)}. The nearest are {near}.")
        return replace(self.loaders[self.names.index(name)](), point=name)

    @property
    def axes(self) -> dict[str, Floats]:
        """The coordinates to draw against: without any that follows linearly from earlier ones."""
        return axes_of(self.coordinates)

    @cached_property
    def first(self) -> Analysis:
        """The first point that can be read. How it was read stands for all."""
        for load in self.loaders:
            with suppress(InputError):
                return load()
        return self.loaders[0]()

    @property
    def may_overlap(self) -> bool:
        """Whether the regions are rows of a table, and no correlation says how they are related."""
        if self.first.format != "table":
            return False
        channels = without_signal(self.first).description.channels
        names = [name for each in channels for name in each.parameter_names]
        return len(channels) > 1 and len(set(names)) == len(names)

    def adjusted(self, **changes: Any) -> "SignalGrid":
        """The grid with the same changes made to every point.

        Parameters
        ----------
        **changes
            `off`, `freeze` and `signal_scale`, as for `adjust`.
        """
        scale, theory = changes.get("signal_scale", 1), self.theory
        if not (note := change_note(**changes)):
            return self
        patterns = np.ravel(changes.get("freeze", [])).tolist()
        for pattern in patterns:  # points differ in their parameters, but one must have it
            if not any(_freezes(load(), pattern) for load in self.loaders):
                self.first.adjusted(freeze=pattern)
        return replace(
            self,
            loaders=[partial(_adjusted, load, changes) for load in self.loaders],
            theory=theory and Theory(theory.label, scale * theory.values, scale * theory.errors),
            events=None,
            notes=(*(self.notes or self.first.notes), note),
        )

    def blinded(self) -> "SignalGrid":
        """The grid without the counts of any channel that may hold some point's signal."""
        if events := self.events:
            events = events._replace(background=_blinded(partial(replace, events.background)))
        return replace(
            self, loaders=[partial(_blinded, each) for each in self.loaders], events=events
        )


def check_grid(grid: object) -> None:
    if not isinstance(grid, SignalGrid):
        raise InputError("grid", f"grid must come from read_signals, got {grid!r:.60}.")


def _blinded(load: Callable[[], Analysis]) -> Analysis:
    return blinded_analysis(replace(load(), point="one of many"))


def _adjusted(load: Callable[[], Analysis], changes: dict[str, Any]) -> Analysis:
    analysis, patterns = load(), np.ravel(changes.get("freeze", [])).tolist()
    own = [pattern for pattern in patterns if _freezes(analysis, pattern)]
    others = {name: value for name, value in changes.items() if name != "freeze"}
    return analysis.adjusted(freeze=own, **others)


def _freezes(analysis: Analysis, pattern: str) -> bool:
    names = [each.name for part in analysis.parts for each in part.parameters if not each.fixed]
    return bool(matches(pattern, names))


def with_signal_error(description: Description, error: float) -> Description:
    """The model with a log-normal error of this relative size on its whole signal."""
    if not error:
        return description
    factor = log_normal_factor(_SIGNAL_ERROR, error)
    return description.with_signal_factors({Parameter(_SIGNAL_ERROR): factor})
