"""What a file was understood to hold, and the limits and error locations common to readers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stats_core.errors import InputError, TooLargeError
from stats_core.models.base import Experiment
from stats_core.models.general import Channel, Description, to_experiment

MAX_BYTES = 50_000_000
MAX_PROCESSES = 50_000
"""Summed over channels: the columns of a datacard."""
MAX_FACTORS = 5_000_000
"""Effects of one parameter on one process: in each bin, if they differ by bin."""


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
    parts: tuple[Description, ...]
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
                "Rows repeat a count and its background, so combining them may count events twice. "
                "Give regions and signal points a column each, or say that the rows are separate "
                "regions (--rows-are regions).",
            )
        return whole

    @property
    def experiment(self) -> Experiment:
        """All channels together."""
        return replace(to_experiment(self.description), has_data=self.has_data)

    @property
    def regions(self) -> dict[str, Description]:
        """Each bin with a signal, or histogram of a datacard, and the controls that share with it.

        `to_experiment` makes one ready to test.
        """
        regions = {}
        for whole in self.parts:
            # Combine morphs a histogram as a whole, so its bins cannot be taken apart.
            part = whole if self.format == "datacard" else whole.by_bin()
            controls = {c.name: c.parameter_names for c in part.channels if not _has_signal(c)}
            for channel in filter(_has_signal, part.channels):
                used = channel.parameter_names
                linked = (name for name, parameters in controls.items() if parameters & used)
                regions[channel.name] = part.select(channel.name, *linked)
        return regions


def _has_signal(channel: Channel) -> bool:
    return any(process.signal and process.rates.any() for process in channel.processes)


@contextmanager
def located(where: str) -> Iterator[None]:
    """Start the message of any input error with the place that it came from."""
    try:
        yield
    except InputError as error:
        raise type(error)(error.field, f"{where}: {error.message}") from None


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError("file", f"A file may have at most {limit:,} {what}; this one has more.")


def listed(names: list[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(repr(name[:60]) for name in names[:5]) + more
