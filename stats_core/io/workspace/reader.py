"""Reads pyhf workspaces, by the rules of its JSON schema and modifiers. Each bin is a channel."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from reprlib import repr as shown
from typing import NamedTuple

from stats_core.errors import InputError, between, count, positive
from stats_core.io.analysis import MAX_FACTORS, MAX_PROCESSES, Analysis, check_size, listed
from stats_core.io.workspace.json_node import Node
from stats_core.models.description import is_whole
from stats_core.models.general import (
    MAX_CHANNELS,
    MAX_PARAMETERS,
    Channel,
    Description,
    Factor,
    Gaussian,
    Linear,
    NormSys,
    Parameter,
    Poisson,
    Process,
)

# What a measurement may set for each kind of modifier, besides inits, bounds and fixed.
_OUR_CONTROL = re.compile(r"(ch\d+_)*(background|b_\w+)")
_SETTINGS = {
    "normfactor": (),
    "shapefactor": (),
    "normsys": ("auxdata",),
    "lumi": ("auxdata", "sigmas"),
    "staterror": ("auxdata", "sigmas"),
    "shapesys": ("auxdata", "factors"),
}
_CONSTRAINT_SETTINGS = ("auxdata", "sigmas", "factors")
_NARROWEST, _WIDEST = 1e-9, 1e9
"""Widths of a Gaussian factor. A narrower error on a bin is rounding noise, and counts as none."""


class _Slot(NamedTuple):
    """Which parameter of a modifier a bin uses. Slots sort in the order of pyhf's lists."""

    channel: str = ""
    position: int = 0


@dataclass
class _Modifier:
    """Everything that the samples say about one name."""

    kind: str
    node: Node
    bins: int
    labels: dict[_Slot, str] = field(default_factory=dict)
    yields: defaultdict[_Slot, float] = field(default_factory=lambda: defaultdict(float))
    errors: defaultdict[_Slot, float] = field(default_factory=lambda: defaultdict(float))


def read_workspace(text: str, measurement: str | None = None) -> Analysis:
    root = Node.parse(text).fields("channels", "observations", "measurements", "version")
    if root["version"].value != "1.0.0":
        raise root["version"].error("Only version 1.0.0 of the workspace format is supported.")
    notes: list[str] = []
    config = _measurement(root["measurements"], measurement, notes).fields("poi", "parameters")
    settings = config["parameters"].named(
        optional=("inits", "bounds", "fixed", *_CONSTRAINT_SETTINGS)
    )
    observations = root["observations"].named("data")
    check_size("channels", root["channels"].size(), MAX_CHANNELS)
    specifications = root["channels"].named("samples")

    samples = _Samples(config["poi"].text())
    channels: list[Channel] = []
    for name, fields in specifications.items():
        if name not in observations:
            raise fields["name"].error(f"Channel {shown(name)} has no entry in 'observations'.")
        data = observations[name]["data"]
        check_size("bins", len(channels) + data.size(), MAX_CHANNELS)
        bins = samples.read(name, fields["samples"], data.size())
        for (label, processes), item in zip(bins.items(), data.items(), strict=True):
            channels.append(Channel(label, _count(item, "observation"), tuple(processes)))

    _check_interest(config["poi"], samples.modifiers, settings, notes)
    used = {name for channel in channels for name in channel.parameter_names}
    parameters = [
        parameter
        for name, modifier in samples.modifiers.items()
        for parameter in _parameters(modifier, settings.get(name, {}))
        if parameter.name in used
    ]
    if list(root["measurements"].named("config")) == ["measurement"] and "mu" in settings:
        parameters = [_as_first_written(each, settings) for each in parameters]
    if idle := [name for name in settings if name not in samples.modifiers]:
        notes.append(f"The measurement sets parameters that no sample uses: {listed(idle)}.")
    if idle := [name for name in observations if name not in specifications]:
        notes.append(f"These observations belong to no channel: {listed(idle)}.")
    return Analysis("workspace", (Description(tuple(channels), tuple(parameters)),), tuple(notes))


def _as_first_written(parameter: Parameter, settings: dict[str, dict[str, Node]]) -> Parameter:
    """Our first release wrote a counted sample as a bare shapesys. Its names give it away."""
    constraint = parameter.constraint
    if (
        _OUR_CONTROL.fullmatch(parameter.name)
        and set(settings["mu"]) == {"name", "bounds"}
        and "factors" not in settings.get(parameter.name, {})
        and isinstance(constraint, Poisson)
        and is_whole(constraint.observed)
    ):
        return replace(parameter, constraint=replace(constraint, continuous=None))
    return parameter


def _measurement(node: Node, wanted: str | None, notes: list[str]) -> Node:
    node.size()
    measurements = node.named("config")
    names = list(measurements)
    if wanted is None and len(names) > 1:
        notes.append(f"Of the measurements {listed(names)}, the first is used, as in pyhf.")
    if wanted is not None and wanted not in measurements:
        raise InputError(
            "measurement", f"There is no measurement {shown(wanted)}, only {listed(names)}."
        )
    return measurements[names[0] if wanted is None else wanted]["config"]


def _check_interest(
    poi: Node,
    modifiers: dict[str, _Modifier],
    settings: dict[str, dict[str, Node]],
    notes: list[str],
) -> None:
    name = poi.text()
    if name not in modifiers or modifiers[name].kind != "normfactor":
        raise poi.error(
            f"The parameter of interest {shown(name)} must be a normfactor of some sample. "
            "If this is a background-only workspace, apply a signal patch first."
        )
    own = settings.get(name, {})
    if "fixed" in own and own["fixed"].flag():
        raise own["fixed"].error(f"The parameter of interest {shown(name)} must not be fixed.")
    if "bounds" in own:
        notes.append(f"The bounds of {shown(name)} are not applied, so they cannot cap a limit.")


def _count(node: Node, name: str) -> float:
    value = node.number()
    with node.located():
        return count(name, value, "It is a number of events.")


@dataclass
class _Samples:
    """Turns samples into processes, and collects their modifiers."""

    poi: str
    modifiers: dict[str, _Modifier] = field(default_factory=dict)
    processes: int = 0
    factors: int = 0

    def read(self, channel: str, node: Node, size: int) -> dict[str, list[Process]]:
        """The processes in each bin of one channel."""
        self.processes += node.size() * size
        check_size("samples, summed over bins", self.processes, MAX_PROCESSES)
        labels = [channel] if size == 1 else [f"{channel}[{index}]" for index in range(size)]
        bins: dict[str, list[Process]] = {label: [] for label in labels}
        for name, sample in node.named("data", "modifiers").items():
            rates = [_count(item, "yield") for item in sample["data"].items(size)]
            effects: dict[str, list[Factor]] = {}
            for item in sample["modifiers"].items():
                self._add(item, channel, rates, effects)
            signal = effects.pop(self.poi, None) is not None
            for index, (label, rate) in enumerate(zip(labels, rates, strict=True)):
                factors = tuple(effect[index] for effect in effects.values()) if rate else ()
                bins[label].append(Process(name, rate, factors, signal))
        return bins

    def _add(
        self, node: Node, channel: str, rates: list[float], effects: dict[str, list[Factor]]
    ) -> None:
        fields = node.fields("name", "type", "data")
        name, kind, data = fields["name"].text(), fields["type"].text(), fields["data"]
        size = len(rates)
        if kind not in _SETTINGS:
            raise fields["type"].error(
                f"{shown(name)} is of type {shown(kind)}, which is not supported. "
                f"Modifiers may be {', '.join(_SETTINGS)}."
            )
        modifier = self.modifiers.setdefault(name, _Modifier(kind, node, size))
        if modifier.node is not node and (
            kind == "shapesys" or kind != modifier.kind or name in effects
        ):
            raise node.error(f"{shown(name)} is already the name of a {modifier.kind}. Rename one.")
        if kind == "shapefactor" and modifier.bins != size:
            raise node.error(f"{shown(name)} is shared by channels with different numbers of bins.")
        self.factors += size
        check_size("effects of modifiers", self.factors, MAX_FACTORS)
        # Fixed parameters do not count towards the limit, so this only bounds the reading.
        check_size("modifier names", len(self.modifiers), 4 * MAX_PARAMETERS)

        slots, labels = [_Slot()] * size, [name] * size
        if kind in ("shapefactor", "shapesys", "staterror"):
            slots = [_Slot("" if kind == "shapefactor" else channel, i) for i in range(size)]
            elsewhere = any(slot.channel != slots[0].channel for slot in modifier.labels)
            stem = f"{name}[{channel}]" if elsewhere else name
            labels = [stem] if size == 1 else [f"{stem}[{index}]" for index in range(size)]
        labels = [modifier.labels.setdefault(*pair) for pair in zip(slots, labels, strict=True)]

        if kind == "normsys":
            shifts = {key: value.number() for key, value in data.fields("hi", "lo").items()}
            with data.located():
                effects[name] = [NormSys(name, shifts["hi"], shifts["lo"])] * size
            return
        if kind in ("shapesys", "staterror"):
            for slot, rate, item in zip(slots, rates, data.items(size), strict=True):
                modifier.yields[slot] += rate
                error = _count(item, "uncertainty")
                modifier.errors[slot] = math.hypot(modifier.errors[slot], error)
        elif data.value is not None:
            raise data.error(f"The data of a {kind} must be null.")
        effects[name] = [Linear(label) for label in labels]


def _parameters(modifier: _Modifier, settings: dict[str, Node]) -> list[Parameter]:
    kind, slots = modifier.kind, sorted(modifier.labels)
    for key in _CONSTRAINT_SETTINGS:
        if key in settings and key not in _SETTINGS[kind]:
            raise settings[key].error(f"A {kind} has no '{key}'.")
    if kind == "lumi" and not {"auxdata", "sigmas"} <= set(settings):
        raise modifier.node.error("lumi needs 'auxdata' and 'sigmas' in the measurement.")
    lists = {
        key: settings[key].numbers(len(slots))
        for key in ("inits", *_CONSTRAINT_SETTINGS)
        if key in settings
    }
    bounds = [[-math.inf, math.inf]] * len(slots)
    if "bounds" in settings:
        bounds = [item.numbers(2) for item in settings["bounds"].items(len(slots))]
    fixed = "fixed" in settings and settings["fixed"].flag()

    parameters = []
    for index, slot in enumerate(slots):
        own = {key: values[index] for key, values in lists.items()}
        label, rate, error = modifier.labels[slot], modifier.yields[slot], modifier.errors[slot]
        initial = own.get("inits", 0.0 if kind == "normsys" else 1.0)
        with settings.get("name", modifier.node).located():
            if fixed or (kind in ("shapesys", "staterror") and not 0 < _NARROWEST * rate < error):
                parameters.append(Parameter(label, None, initial, initial, initial))
            else:
                constraint = _constraint(kind, own, rate, error)
                low, high = bounds[index]
                parameters.append(Parameter(label, constraint, low, high, initial))
    return parameters


def _constraint(
    kind: str, own: dict[str, float], rate: float, error: float
) -> Gaussian | Poisson | None:
    match kind:
        case "normsys":
            return Gaussian(own.get("auxdata", 0.0))
        case "lumi" | "staterror":
            sigma = own["sigmas"] if "sigmas" in own else error / rate
            mend = "Correct it, or fix the parameter."
            width = between("A relative uncertainty", sigma, mend, _NARROWEST, _WIDEST)
            return Gaussian(own.get("auxdata", 1.0), width)
        case "shapesys":
            ratio = positive("yield / uncertainty", rate / error, "It sets the constraint.")
            m, tau = (own.get(key, ratio * ratio) for key in ("auxdata", "factors"))
            # Only a whole number that the measurement states was counted.
            return Poisson(m, tau, None if "auxdata" in own and m.is_integer() else True)
    return None
