"""An experiment as it would be with fewer channels or uncertainties, more signal, or more data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import TypeAlias

from stats_core import errors
from stats_core.errors import InputError
from stats_core.models.base import Experiment
from stats_core.models.description import Description, Process
from stats_core.models.general.controls import has_signal
from stats_core.models.general.convert import to_description, to_experiment

Names: TypeAlias = str | Sequence[str]


def adjust(
    experiment: Experiment,
    *,
    off: Names = (),
    freeze: Names = (),
    signal_scale: float = 1.0,
) -> Experiment:
    """The experiment with channels switched off, parameters frozen, or its signal scaled.

    A name may be a pattern, in which * stands for any text and ? for any one character.

    Parameters
    ----------
    experiment
        Any experiment.
    off
        The channels to leave out.
    freeze
        The nuisance parameters to hold at their nominal values. "*" holds them all.
    signal_scale
        Multiplies the signal, and so divides a limit on mu.
    """
    if not (off or freeze or signal_scale != 1):
        return experiment
    (description,) = adjusted([to_description(experiment)], off, freeze, signal_scale).values()
    changed = to_experiment(description)
    return replace(experiment, model=changed.model, data=changed.data, written=changed.written)


def adjusted(
    parts: Sequence[Description], off: Names, freeze: Names, signal_scale: float
) -> dict[int, Description]:
    """The same changes to the parts of one analysis. Those left, by their old positions."""
    scale = errors.positive("signal_scale", signal_scale, "It multiplies the signal.")
    channels = [each for part in parts for each in part.channels]
    floating = [each.name for part in parts for each in part.parameters if not each.fixed]
    held = _matching("freeze", freeze, floating, "parameter")
    dropped = _matching("off", off, [each.name for each in channels], "channel")
    if len(dropped) == len(channels):
        raise InputError("off", "Every channel is switched off. Leave at least one on.")
    if (signalled := {each.name for each in channels if has_signal(each)}) and signalled <= dropped:
        raise InputError("off", "Every channel with signal is switched off. Leave one on.")
    kept = {}
    for index, part in enumerate(parts):
        if names := {each.name for each in part.channels} - dropped:
            left = _frozen(part.select(*names), held)
            kept[index] = _scaled(left, lambda each: scale if each.signal else 1)
    return kept


def at_exposure(description: Description, exposure: float, *, shrinks: bool) -> Description:
    """With every rate and count that much larger.

    If the uncertainties of the backgrounds `shrink`, their measurements gain as much exposure.
    """
    scaled = _scaled(description, lambda _: exposure).with_counts(description.counts * exposure)
    backgrounds = [p for each in description.channels for p in each.processes if not p.signal]
    measured = {name for each in backgrounds for name in each.parameter_names}
    parameters = tuple(
        replace(each, constraint=each.constraint.at_exposure(exposure))
        if shrinks and each.constraint and each.name in measured
        else each
        for each in description.parameters
    )
    return replace(scaled, parameters=parameters)


def _scaled(description: Description, factor: Callable[[Process], float]) -> Description:
    return description.with_processes(lambda each: each.scaled(factor(each)))


def _frozen(description: Description, names: set[str]) -> Description:
    parameters = tuple(
        each.frozen() if each.name in names else each for each in description.parameters
    )
    others = {each.name for each in parameters} - names
    correlations = tuple(filter(None, (each.among(others) for each in description.correlations)))
    return replace(description, parameters=parameters, correlations=correlations)


def matches(pattern: str, names: Sequence[str]) -> set[str]:
    """The name itself, or else those that it fits as a pattern."""
    literal = pattern.replace("[", "[[]")  # brackets are part of many names
    return {pattern} if pattern in names else {each for each in names if fnmatchcase(each, literal)}


def _matching(field: str, patterns: Names, names: Sequence[str], kind: str) -> set[str]:
    found: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else map(str, patterns):
        if not (own := matches(pattern, names)):
            near = get_close_matches(pattern[:100], names, 3, 0)
            hint = f"The closest: {', '.join(map(repr, near))}." if near else "It has none."
            raise InputError(field, f"The experiment has no {kind} {pattern!r:.80}. {hint}")
        found |= own
    return found
