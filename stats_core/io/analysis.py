"""What a file was understood to hold, and the limits and error locations common to readers."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from stats_core.errors import InputError, TooLargeError
from stats_core.io.notes import ControlNote, without
from stats_core.models.base import Experiment
from stats_core.models.general import Description, to_experiment
from stats_core.models.general.adjust import Names, adjusted
from stats_core.models.general.controls import (
    control_channels,
    has_signal,
    marked,
    region,
    safe_controls,
)

MAX_BYTES = 50_000_000
MAX_PROCESSES = 50_000
"""Summed over channels: the columns of a datacard."""
MAX_FACTORS = 5_000_000
"""Effects of one parameter on one process: in each bin, if they differ by bin."""
_MOST_COMPARED = 5_000


class ColumnReading(NamedTuple):
    """How a table's column was read. Its `role` is empty if the user must say what it is."""

    number: int
    heading: str
    role: str
    why: str
    said: bool
    """Whether the user gave the role."""
    cells: tuple[str, ...]
    """The first few."""


@dataclass(frozen=True)
class Analysis:
    """The contents of a datacard, workspace or yield table, with the file's own names."""

    format: str
    parts: tuple[Description, ...] = field(repr=False)
    """Pieces that share no parameter: one for each row of a table, or else just one."""
    notes: tuple[str, ...] = ()
    """Sentences for the user on each choice that reading involved."""
    in_events: bool = False
    """The file gives no signal, so it is set to 1 and limits on mu are limits in events."""
    columns: tuple[ColumnReading, ...] = ()
    """Of a table."""
    errors: tuple[float, ...] = ()
    """For each row of a table, the size of its background's error, or the mean of two sizes."""
    stacked: bool = False
    """The rows are runs, and the last part, which stacks them, stands for the whole."""
    repeats: bool = False
    """Rows repeat a count and background, so that they may hold the same events."""
    has_data: bool = True
    """Without an observation, the counts are the background, and only expected results exist."""
    unblinded: tuple[str, ...] = ()
    """The channels that keep their real counts all the same, in a blind analysis."""
    point: str = ""
    """The name of the signal point whose patch was applied."""
    coordinates: dict[str, float | str] = field(default_factory=dict, hash=False)
    """Where that point lies, as its patch set says."""

    @property
    def description(self) -> Description:
        """All channels together."""
        if self.stacked:
            return self.parts[-1]
        if self.in_events and len(self.parts) > 1:
            raise InputError(
                "s",
                "The table has no signal column, so its rows cannot be combined: that needs "
                "the signal's share in each. Add a column s, or test the rows one by one.",
            )
        if len(self.parts) == 1:
            return self.parts[0]
        whole = Description(
            tuple(channel for part in self.parts for channel in part.channels),
            tuple(parameter for part in self.parts for parameter in part.parameters),
        )
        if self.repeats:
            raise InputError(
                "rows_are",
                "Rows repeat a count and its background, or lie inside each other, so combining "
                "them may count events twice. Test them one by one (--rows), give regions and "
                "signal points a column each, or say that they are separate (--rows-are regions).",
            )
        return whole

    @property
    def experiment(self) -> Experiment:
        """All channels together."""
        return self.experiment_of(self.description)

    @property
    def observed_channels(self) -> set[str]:
        """The channels whose counts are real."""
        names = {channel.name for part in self.parts for channel in part.channels}
        return names if self.has_data else names.intersection(self.unblinded)

    @cached_property
    def controls(self) -> tuple[str, ...]:
        """The channels that are taken as control regions, with or without a trace of signal."""
        parts = (part for part in self.parts if any(map(has_signal, part.channels)))
        return tuple(name for part in parts for name in control_channels(part))

    @cached_property
    def safe_controls(self) -> tuple[str, ...]:
        """The control regions that keep their counts when it is blinded.

        For one of several signal points they must be named or marked as such, since any other
        channel may hold the signal of another point.
        """
        linked = (part for part in self.parts if len(part.channels) > 1)
        found = (safe_controls(part, only_named=bool(self.point)) for part in linked)
        return tuple(name for names in found for name in names)

    @cached_property
    def evident_controls(self) -> tuple[str, ...]:
        """The control regions, less those that merely lack signal, as a signal region may."""
        channels = (each for part in self.parts for each in part.channels)
        safe, traces = set(self.safe_controls), set(self.controls)
        return tuple(
            each.name
            for each in channels
            if each.name in safe or (each.name in traces and has_signal(each))
        )

    @property
    def regions(self) -> dict[str, Description]:
        """Each bin with a signal, or histogram of a datacard, and the controls that share with it.

        `experiment_of` makes one ready to test.
        """
        regions = {}
        for whole in self.parts:
            # Combine morphs a histogram as a whole, so its bins cannot be taken apart.
            part = whole if self.format == "datacard" else whole.by_bin()
            taken = [each for each in whole.channels if each.name in self.controls]
            bins = {name for each in taken for name in (each.name, *each.bin_names)}
            controls = {c.name for c in part.channels if c.name in bins or not has_signal(c)}
            for channel in part.channels:
                if channel.name not in controls:
                    regions[channel.name] = region(part, channel.name, controls)
        return regions

    def experiment_of(self, description: Description) -> Experiment:
        """The experiment of a part of the analysis, such as one of its `regions`."""
        return replace(to_experiment(description), has_data=self.has_data)

    def adjusted(
        self, *, off: Names = (), freeze: Names = (), signal_scale: float = 1.0
    ) -> "Analysis":
        """With the changes that `adjust` makes to an experiment."""
        if off and self.stacked:
            raise InputError("off", "Stacked runs cannot be switched off. Delete their rows.")
        kept = adjusted(self.parts, off, freeze, signal_scale)
        errors = tuple(error for index, error in enumerate(self.errors) if index in kept)
        return replace(self, parts=tuple(kept.values()), errors=errors)

    def with_controls(self, names: Iterable[str] | None) -> "Analysis":
        """With these control regions, or those that it finds, and a note if any holds signal."""
        found = self if names is None else replace(self, parts=marked(self.parts, names))
        channels = (each for part in found.parts for each in part.channels)
        traces = [
            each.name for each in channels if each.name in found.controls and has_signal(each)
        ]
        note = ControlNote(
            f"Control regions, though they hold some signal: {listed(traces)}. They give the "
            "marginal prior and have no limit of their own. Choose others with --controls."
        )
        return replace(found, notes=(*without(ControlNote, found.notes), *[note] * bool(traces)))


class located:
    """Start the message of any input error with its place, which a function may find only then."""

    def __init__(self, where: str | Callable[[], str]) -> None:
        self._where = where

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            where = self._where if isinstance(self._where, str) else self._where()
            raise type(error)(error.field, f"{where}: {error.message}") from None


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError("file", f"A file may have at most {limit:,} {what}; this one has more.")


def gist(error: Exception) -> str:
    """The start of a library's message, which may go on to quote the whole file."""
    return str(error).partition("\n")[0][:200]


def listed(names: list[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(repr(name[:60]) for name in names[:5]) + more


def change_note(off: Names = (), freeze: Names = (), signal_scale: float = 1.0) -> str:
    """What `adjust` does with these arguments, for the notes of a result."""
    said = [
        f"{verb} {listed([names] if isinstance(names, str) else list(names))}"
        for verb, names in (("switching off", off), ("freezing", freeze))
        if names
    ]
    said += [f"multiplying the signal by {signal_scale:g}"] * (signal_scale != 1)
    return f"Changed by {'; '.join(said)}." if said else ""


def nearest(wanted: str, names: Iterable[str]) -> str:
    """The names most like one that does not exist: first by their numbers, and then by spelling."""

    def numbers(name: str) -> list[float]:
        return [float(each.replace("p", ".")) for each in re.findall(r"\d+(?:[.p]\d+)?", name)]

    def likeness(name: str) -> tuple[bool, float]:
        own = numbers(name[:200])
        return bool(asked) and own[-len(asked) :] == asked, SequenceMatcher(
            None, text, name[:200]
        ).ratio()

    asked = numbers(text := str(wanted)[:200])
    return listed(sorted(islice(names, _MOST_COMPARED), key=likeness, reverse=True)[:3])


def as_counted(events: float) -> float:
    """A count without the noise that scaling a histogram, or single precision, leaves in it."""
    noise = min(1e-6 * max(events, 1), 1e-3)
    return float(round(events)) if abs(events - round(events)) <= noise else events
