"""pyhf's modifiers as shifts, factors and parameters, by the rules of its `modifiers` package."""

import math
import operator
from collections import defaultdict
from dataclasses import dataclass, field
from reprlib import repr as shown
from typing import NamedTuple

from stats_core.errors import between, positive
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
_NARROWEST, _WIDEST = 1e-9, 1e9
"""Widths of a Gaussian factor. A narrower error on a bin is rounding noise, and counts as none."""
_VANISHING = 1e-30
"""ROOT takes a normsys of 0 as the limit of small ones."""


class _Slot(NamedTuple):
    """Which parameter of a modifier a bin uses. Slots sort in the order of pyhf's lists."""

    channel: str = ""
    position: int = 0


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
    by_name: dict[str, Modifier] = field(default_factory=dict)
    vanishing: dict[str, None] = field(default_factory=dict)
    """Each normsys that takes a sample to zero or below."""
    effects: int = 0

    def process(self, channel: str, sample: dict[str, Node], size: int) -> Process:
        rates = sample["data"].numbers(size)
        factors: list[Factor] = []
        shifts: list[Shift] = []
        seen: set[tuple[str, str]] = set()
        for node in sample["modifiers"].items():
            fields = node.fields("name", "type", "data")
            name, kind, data = fields["name"].text(), fields["type"].text(), fields["data"]
            modifier = self._modifier(fields, node, size, again=(name, kind) in seen)
            seen.add((name, kind))
            if kind == "histosys":
                ends = data.fields("hi_data", "lo_data")
                up, down = (ends[key].numbers(size) for key in ("hi_data", "lo_data"))
                if up != rates or down != rates:
                    rise, fall = (list(map(operator.sub, end, rates)) for end in (up, down))
                    shifts.append(Shift(name, binned(rise), binned(fall)))
            elif kind == "normsys":
                factors += self._normsys(name, data)
            elif kind in ("shapefactor", "shapesys", "staterror"):
                factors.append(_per_bin(modifier, name, channel, rates, data))
            else:
                _check_null(kind, data)
                factors += [Linear(name)] * ((name, kind) != (self.poi, "normfactor"))
        signal = (self.poi, "normfactor") in seen
        acts = any(rates) or shifts
        with sample["data"].located():
            name = sample["name"].text()
            return Process(
                name, binned(rates), tuple(factors if acts else ()), signal, tuple(shifts)
            )

    def _modifier(self, fields: dict[str, Node], node: Node, size: int, *, again: bool) -> Modifier:
        name, kind = fields["name"].value, fields["type"].value
        if kind not in _SETTINGS:
            raise fields["type"].error(
                f"{shown(name)} is of type {shown(kind)}, which is not supported. "
                f"Modifiers may be {', '.join(_SETTINGS)}."
            )
        self.effects += 1 if kind in ("normsys", "normfactor", "lumi") else size
        check_size("effects of modifiers", self.effects, MAX_FACTORS)
        if name not in self.by_name:
            self.by_name[name] = Modifier(kind, node, size)
            if kind not in ("shapefactor", "shapesys", "staterror"):
                self.by_name[name].labels[_Slot()] = name
            return self.by_name[name]
        modifier = self.by_name[name]
        if (
            again
            or kind == "shapesys"
            or not (kind == modifier.kind or {kind, modifier.kind} == _PULLS)
        ):
            raise node.error(f"{shown(name)} is already the name of a {modifier.kind}. Rename one.")
        if kind == "shapefactor" and modifier.bins != size:
            raise node.error(f"{shown(name)} is shared by channels with different numbers of bins.")
        return modifier

    def _normsys(self, name: str, data: Node) -> list[Factor]:
        ends = data.fields("hi", "lo")
        up, down = ends["hi"].number(), ends["lo"].number()
        if min(up, down) <= 0:
            self.vanishing[name] = None
        return (
            [] if up == down == 1 else [NormSys(name, max(up, _VANISHING), max(down, _VANISHING))]
        )


def binned(numbers: list[float]) -> float | tuple[float, ...]:
    """A channel of one bin is a plain count."""
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def _check_null(kind: str, data: Node) -> None:
    if data.value is not None:
        raise data.error(f"The data of a {kind} must be null.")


def _per_bin(modifier: Modifier, name: str, channel: str, rates: list[float], data: Node) -> Linear:
    shared = modifier.kind == "shapefactor"
    slots = [_Slot("" if shared else channel, index) for index in range(len(rates))]
    elsewhere = bool(modifier.labels) and next(iter(modifier.labels)).channel != slots[0].channel
    stem = f"{name}[{channel}]" if elsewhere else name
    labels = [modifier.labels.setdefault(slot, f"{stem}[{slot.position}]") for slot in slots]
    if shared:
        _check_null(modifier.kind, data)
    else:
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
