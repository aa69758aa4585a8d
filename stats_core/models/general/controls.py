"""Which channels are control regions, given that real ones hold a trace of signal.

A trace is judged against the other channels, so the signal's overall size plays no part.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError
from stats_core.models.description import Channel, Description
from stats_core.models.general.yields.by_process import nominal_yields
from stats_core.types import Floats

TRACE = 0.02
"""The share of the sensitivity to mu up to which a channel that measures a free parameter is a
control region."""
NAMED_TRACE = 0.5
"""The same for a channel that is named as a control region."""
_TRACES = 0.25
"""The share that all the former may hold together."""

_CONTROL_NAME = re.compile(r"(?<![a-z])cr(?![a-z])|(?<![A-Z])CR|CR(?![A-Z])|(?i:control|sideband)")
_SIGNAL_NAME = re.compile(r"(?<![a-z])sr(?![a-z])|(?<![A-Z])SR|(?i:signal)")
_VALIDATION_NAME = re.compile(r"(?<![a-z])vr(?![a-z])|(?<![A-Z])VR|(?i:validation)")


def sensitivities(signal: Floats, background: Floats) -> Floats:
    """Each bin's share of the information on mu, were the backgrounds known."""
    information = signal**2 / (background.clip(0) + 1)
    return np.asarray(information / max(information.sum(), 1e-300))


def control_channels(description: Description) -> tuple[str, ...]:
    """The channels that are marked as control regions, have no signal, or have only a trace."""
    uses = Counter(name for each in description.channels for name in each.parameter_names)
    shared = {p.name: p for p in description.parameters if uses[p.name] > 1 and not p.fixed}
    free = {name for name, parameter in shared.items() if parameter.constraint is None}

    def allowed(channel: Channel) -> float:
        """The share of the sensitivity up to which it is one."""
        if channel.control or not has_signal(channel):
            return np.inf
        if channel.control is not None or _SIGNAL_NAME.search(channel.name):
            return -1
        if _CONTROL_NAME.search(channel.name) and channel.parameter_names & shared.keys():
            return NAMED_TRACE
        return TRACE if channel.parameter_names & free else -1

    most = np.array([allowed(channel) for channel in description.channels])
    shares = _channel_shares(description) if np.isin(most, (TRACE, NAMED_TRACE)).any() else 0
    # Many channels that each matter little may yet matter together.
    unnamed = np.where(most == TRACE, shares, 0)
    order = np.argsort(unnamed, kind="stable")
    together = np.cumsum(unnamed[order])[np.argsort(order)]
    chosen = (shares <= most) & ((most != TRACE) | (together <= _TRACES))
    return tuple(c.name for c, taken in zip(description.channels, chosen, strict=True) if taken)


def safe_controls(description: Description, *, only_named: bool = False) -> tuple[str, ...]:
    """The control regions whose counts a blind analysis may see, and a fit of them alone may use.

    A signal region need not hold signal, so lacking it is not enough. The channel must also be
    marked or named as a control region, or measure a free parameter. The last does not count if
    nothing shows where the signal regions are, or if `only_named` says that they may lie there.
    """
    channels, controls = description.channels, set(control_channels(description))
    only_named |= not any(has_signal(each) or _SIGNAL_NAME.search(each.name) for each in channels)
    free = {p.name for p in description.parameters if not (p.constraint or p.fixed or only_named)}

    def is_safe(channel: Channel) -> bool:
        if channel.control is not None:
            return channel.control
        if _SIGNAL_NAME.search(channel.name) or _VALIDATION_NAME.search(channel.name):
            return False
        return bool(_CONTROL_NAME.search(channel.name) or channel.parameter_names & free)

    return tuple(each.name for each in channels if each.name in controls and is_safe(each))


def has_signal(channel: Channel) -> bool:
    return any(process.signal and process.rates.any() for process in channel.processes)


def marked(descriptions: Iterable[Description], names: Iterable[str]) -> tuple[Description, ...]:
    """The descriptions with these channels as control regions, and no other that has signal."""
    parts, wanted = tuple(descriptions), set(names)
    channels = [channel for part in parts for channel in part.channels]
    if missing := wanted - {channel.name for channel in channels}:
        known = ", ".join(channel.name for channel in channels)
        raise InputError(
            "controls", f"There is no channel named {min(missing)!r}. There are {known:.300}."
        )
    signals = {channel.name for channel in channels if has_signal(channel)}
    if signals and signals <= wanted:
        raise InputError(
            "controls", "Every channel with signal is a control region. Leave one out."
        )
    return tuple(
        replace(part, channels=tuple(replace(c, control=c.name in wanted) for c in part.channels))
        for part in parts
    )


def region(description: Description, name: str, controls: Iterable[str]) -> Description:
    """One channel, with the control regions that measure its parameters or theirs.

    They lose their signal, so that a limit in events holds for a signal in this channel alone.
    """
    channels, left = {each.name: each for each in description.channels}, set(controls)
    used, linked = set(channels[name].parameter_names), {name}
    while found := {each for each in left - linked if channels[each].parameter_names & used}:
        linked |= found
        used = used.union(*(channels[each].parameter_names for each in found))
    kept = description.select(*linked)
    bare = (
        replace(c, processes=tuple(p for p in c.processes if c.name == name or not p.signal))
        for c in kept.channels
    )
    return replace(kept, channels=tuple(bare)).select(*linked)


def _channel_shares(description: Description) -> Floats:
    totals = []
    for channel, yields in zip(description.channels, nominal_yields(description), strict=True):
        signal = np.array([process.signal for process in channel.processes], dtype=bool)
        events = np.reshape(yields, (len(signal), channel.size))
        totals.append([events[signal].sum(axis=0), events[~signal].sum(axis=0)])
    starts = np.cumsum([0, *(channel.size for channel in description.channels[:-1])])
    return np.add.reduceat(sensitivities(*np.hstack(totals)), starts)
