"""What options, or a file's own gaps, add to an analysis after it is read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError, count, shown
from stats_core.io.analysis import Analysis, listed, nearest
from stats_core.io.notes import SignalNote, without
from stats_core.io.summary import channel_yields
from stats_core.models.general import Channel, Description, Process
from stats_core.types import Floats


def without_data(analysis: Analysis) -> Analysis:
    """The analysis with its background in the place of the counts that it lacks."""
    description = analysis.description
    backgrounds = np.array([max(each.b, 0) for each in channel_yields(description).values()])
    note = "There is no observation, so there are only expected results."
    parts = (description.with_counts(backgrounds),)
    return replace(analysis, parts=parts, notes=(*analysis.notes, note), has_data=False)


def without_signal(analysis: Analysis) -> Analysis:
    """The background alone, as one model."""
    part = replace(analysis, in_events=False, repeats=False).description.background()
    notes = without(SignalNote, analysis.notes)
    return replace(
        analysis, parts=(part,), notes=notes, in_events=False, repeats=False, stacked=False
    )


def with_certain_signal(description: Description) -> Description:
    """The model with its signal held at the nominal events."""
    if not any(p.signal and p.modifiers for c in description.channels for p in c.processes):
        return description
    nominal, channels = channel_yields(description), []
    for channel in description.channels:
        rates = np.array([nominal[name].s for name in channel.bin_names])
        backgrounds = tuple(each for each in channel.processes if not each.signal)
        channels.append(_with_events(replace(channel, processes=backgrounds), rates))
    return description.with_channels(channels)


def with_signal(analysis: Analysis, signal: Mapping[str, float | Sequence[float]]) -> Analysis:
    """A background-only analysis, with a signal in the named bins or channels."""
    if not isinstance(signal, Mapping) or not signal:
        raise InputError("signal", 'signal must give events by name, as in {"SR[0]": 3.5}.')
    analysis = without_signal(analysis) if analysis.in_events else analysis
    description = analysis.description
    if any(process.signal for channel in description.channels for process in channel.processes):
        raise InputError("signal", "The file has a signal already, and takes no other.")
    bins = {channel.name: channel.bin_names for channel in description.channels}
    bins |= {name: (name,) for name in description.bin_names}
    events: dict[str, float] = {}
    for name, given in signal.items():
        if name not in bins:
            known = nearest(name, bins)
            raise InputError("signal", f"There is no bin {shown(name)}. The nearest are {known}.")
        if len(values := np.ravel(np.asarray(given, dtype=object))) != len(bins[name]):
            raise InputError(
                "signal",
                f"{shown(name)} has {len(bins[name])} bins, but {len(values)} signal counts. "
                f"Give one for each, or name a bin, as in {bins[name][0]!r}.",
            )
        for key, value in zip(bins[name], values, strict=True):
            if key in events:
                raise InputError("signal", f"The signal in {shown(key)} is given twice.")
            events[key] = count(key, value, "It is the signal's events at mu = 1.")

    def with_own(channel: Channel) -> Channel:
        return _with_events(
            channel, np.array([events.get(name, 0.0) for name in channel.bin_names])
        )

    parts = (replace(description, channels=tuple(map(with_own, description.channels))),)
    note = SignalNote(f"A signal with no uncertainty is added in {listed(list(events))}.")
    return replace(analysis, parts=parts, notes=(*analysis.notes, note))


def _with_events(channel: Channel, rates: Floats) -> Channel:
    added = Process(
        "signal", tuple(rates) if np.ndim(channel.observed) else rates.item(), signal=True
    )
    return replace(channel, processes=(added, *channel.processes)) if rates.any() else channel
