"""pyhf's modifiers as shifts, factors and parameters, by the rules of its `modifiers` package."""

import math
import operator
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from stats_core.errors import InputError, between, positive, shown
from stats_core.io.analysis import MAX_FACTORS, check_size
from stats_core.io.workspace.json_node import Node
from stats_core.models.general import (
    Factor,
    Gaussian,
    Linear,
    NormSys,
    Parameter,
    Poisson,
    Process,
    Shift,
)

CONSTRAINT_SETTINGS = ("auxdata", "sigmas", "factors")
PULL_BOUNDS, FACTOR_BOUNDS = (-5.0, 5.0), (0.0, 10.0)
"""pyhf's defaults, which are no part of the likelihood."""

# What a measurement may set for each kind of modifier, besides inits, bounds and fixed.
_SETTINGS = {
    "histosys": ("auxdata",),
    "normsys": ("auxdata",),
    "normfactor": (),
    "shapefactor": (),
    "lumi": ("auxdata", "sigmas"),
    "staterror": ("auxdata", "sigmas"),
    "shapesys": ("auxdata", "factors"),
}
_PULLS = {"histosys", "normsys"}
"""These two share a parameter if they share a name."""
_PER_BIN = {"shapefactor", "shapesys", "staterror"}
_NARROWEST, _WIDEST = 1e-9, 1e9
"""Widths of a Gaussian factor. A narrower error on a bin is rounding noise, and counts as none."""
_MAX_DECLARED = 100_000
"""Fixed parameters do not count towards the model's limit, so this bounds the reading."""
_VANISHING = 1e-30
"""ROOT takes a normsys of 0 as the limit of small ones."""


class _Slot(NamedTuple):
    """Which parameter of a modifier a bin uses. Slots sort in the order of pyhf's lists."""

    channel: str = ""
    position: int = 0


class Entry(NamedTuple):
    """One modifier of one sample, with its effect if it is a histosys or normsys that has one."""

    name: str
    kind: str
    data: Node
    effect: Shift | NormSys | None


Shared: TypeAlias = dict[tuple[int, int], tuple[list[Entry], Process] | None]
"""What was read of each sample, by the identities of its lists, which the workspace keeps alive."""


@dataclass
class Modifier:
    """Everything that the samples say about one name."""

    kind: str
    node: Node
    bins: int
    labels: dict[_Slot, str] = field(default_factory=dict)
    yields: defaultdict[_Slot, float] = field(default_factory=lambda: defaultdict(float))
    errors: defaultdict[_Slot, float] = field(default_factory=lambda: defaultdict(float))

    def parameters(self, settings: dict[str, Node]) -> list[Parameter]:
        kind, slots = self.kind, sorted(self.labels)
        for key in CONSTRAINT_SETTINGS:
            if key in settings and key not in _SETTINGS[kind]:
                raise settings[key].error(f"A {kind} has no '{key}'.")
        if kind == "lumi" and not {"auxdata", "sigmas"} <= set(settings):
            raise self.node.error("lumi needs 'auxdata' and 'sigmas' in the measurement.")
        lists = {
            key: settings[key].numbers(len(slots))
            for key in ("inits", *CONSTRAINT_SETTINGS)
            if key in settings
        }
        bounds = [[-math.inf, math.inf]] * len(slots)
        suggested: tuple[float, float] | None = PULL_BOUNDS if kind in _PULLS else FACTOR_BOUNDS
        if "bounds" in settings:
            bounds = [item.numbers(2) for item in settings["bounds"].items(len(slots))]
            suggested = None
        fixed = "fixed" in settings and settings["fixed"].flag()

        parameters = []
        for index, slot in enumerate(slots):
            own = {key: values[index] for key, values in lists.items()}
            label, rate, error = self.labels[slot], self.yields[slot], self.errors[slot]
            initial = own.get("inits", 0.0 if kind in _PULLS else 1.0)
            idle = kind in ("shapesys", "staterror") and not 0 < _NARROWEST * rate < error
            with settings.get("name", self.node).located():
                if fixed or idle:
                    parameters.append(Parameter(label, None, initial, initial, initial))
                else:
                    constraint, (low, high) = _constraint(kind, own, rate, error), bounds[index]
                    parameters.append(Parameter(label, constraint, low, high, initial, suggested))
        return parameters


@dataclass
class Modifiers:
    """Turns samples into processes, and collects their modifiers."""

    poi: str
    shared: Shared
    by_name: dict[str, Modifier] = field(default_factory=dict)
    vanishing: dict[str, None] = field(default_factory=dict)
    """Each normsys that takes a sample to zero or below."""
    effects: int = 0
    declared: int = 0

    def process(self, channel: str, sample: dict[str, Node], size: int) -> Process:
        rates = sample["data"].numbers(size)
        key = id(sample["data"].value), id(sample["modifiers"].value)
        entries, known = self.shared.get(key) or (_entries(sample["modifiers"], rates), None)
        factors: list[Factor] = []
        shifts: list[Shift] = []
        signal = False
        for entry in entries:
            name, kind, data, effect = entry
            modifier = self._modifier(entry, size)
            if isinstance(effect, Shift):
                shifts.append(effect)
            elif effect:
                factors.append(effect)
                if min(effect.up, effect.down) == _VANISHING:
                    self.vanishing[name] = None
            elif kind in _PER_BIN:
                factors.append(_per_bin(modifier, name, channel, rates, data))
            elif (name, kind) == (self.poi, "normfactor"):
                signal = True
            elif kind not in _PULLS:
                factors.append(Linear(name))
        check_size("effects of modifiers", self.effects, MAX_FACTORS)
        acting = tuple(factors) if any(rates) or shifts else ()
        with sample["data"].located():
            process = Process(sample["name"].text(), binned(rates), acting, signal, tuple(shifts))
        if process == known:  # which has been checked, and is quick to recognise
            return known
        if key in self.shared:
            self.shared[key] = entries, process
        return process

    def _modifier(self, entry: Entry, size: int) -> Modifier:
        name, kind, data, _ = entry
        self.effects += size if kind == "histosys" or kind in _PER_BIN else 1
        if (modifier := self.by_name.get(name)) is None:
            self.declared += size if kind in _PER_BIN else 1
            check_size("parameters, fixed ones included", self.declared, _MAX_DECLARED)
            labels = {} if kind in _PER_BIN else {_Slot(): name}
            return self.by_name.setdefault(name, Modifier(kind, data.parent, size, labels))
        if kind == "shapesys" or not (kind == modifier.kind or {kind, modifier.kind} == _PULLS):
            raise _taken(data.parent, name, modifier.kind)
        if kind == "shapefactor" and modifier.bins != size:
            raise data.error(f"{shown(name)} is shared by channels with different numbers of bins.")
        return modifier


def shared_samples(workspace: Node) -> Shared:
    """A place to keep what is read of each sample, for the patches that leave it as it is."""
    with suppress(KeyError, TypeError):  # reading it says what is wrong
        samples = (each for channel in workspace.value["channels"] for each in channel["samples"])
        return {(id(each["data"]), id(each["modifiers"])): None for each in samples}
    return {}


def _entries(modifiers: Node, rates: list[float]) -> list[Entry]:
    entries: dict[tuple[str, str], Entry] = {}
    nodes = modifiers.items()
    check_size("modifiers on one sample", len(modifiers.value), _MAX_DECLARED // 10)
    for node in nodes:
        fields = node.fields("name", "type", "data")
        name, kind, data = fields["name"].text(), fields["type"].text(), fields["data"]
        if kind not in _SETTINGS:
            raise fields["type"].error(
                f"{shown(name)} is of type {shown(kind)}, which is not supported. "
                f"Modifiers may be {', '.join(_SETTINGS)}."
            )
        if (name, kind) in entries:
            raise _taken(node, name, kind)
        if kind in ("normfactor", "shapefactor", "lumi") and data.value is not None:
            raise data.error(f"The data of a {kind} must be null.")
        effect = _normsys(name, data) if kind == "normsys" else None
        entries[name, kind] = Entry(
            name, kind, data, _histosys(name, data, rates) if kind == "histosys" else effect
        )
    return list(entries.values())


def _taken(node: Node, name: str, kind: str) -> InputError:
    return node.error(f"{shown(name)} is already the name of a {kind}. Rename one.")


def _normsys(name: str, data: Node) -> NormSys | None:
    ends = data.fields("hi", "lo")
    up, down = max(ends["hi"].number(), _VANISHING), max(ends["lo"].number(), _VANISHING)
    return None if up == down == 1 else NormSys(name, up, down)


def _histosys(name: str, data: Node, rates: list[float]) -> Shift | None:
    ends = data.fields("hi_data", "lo_data")
    up, down = (ends[key].numbers(len(rates)) for key in ("hi_data", "lo_data"))
    if up == down == rates:
        return None
    rise, fall = (binned(list(map(operator.sub, end, rates))) for end in (up, down))
    with data.located():
        return Shift(name, rise, fall)


def binned(numbers: list[float]) -> float | tuple[float, ...]:
    """A channel of one bin is a plain count."""
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def _per_bin(modifier: Modifier, name: str, channel: str, rates: list[float], data: Node) -> Linear:
    shared = modifier.kind == "shapefactor"
    slots = [_Slot("" if shared else channel, index) for index in range(len(rates))]
    elsewhere = bool(modifier.labels) and next(iter(modifier.labels)).channel != slots[0].channel
    stem = f"{name}[{channel}]" if elsewhere else name
    labels = [modifier.labels.setdefault(slot, f"{stem}[{slot.position}]") for slot in slots]
    if not shared:
        errors = data.numbers(len(rates), 0, "An uncertainty")
        for slot, rate, error in zip(slots, rates, errors, strict=True):
            modifier.yields[slot] += rate
            modifier.errors[slot] = math.hypot(modifier.errors[slot], error)
    return Linear(labels[0] if len(labels) == 1 else tuple(labels))


def _constraint(
    kind: str, own: dict[str, float], rate: float, error: float
) -> Gaussian | Poisson | None:
    match kind:
        case "normsys" | "histosys":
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
