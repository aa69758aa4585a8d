"""The parameters of a datacard, with the constraints and ranges of ModelTools.py."""

import math
from dataclasses import replace

from stats_core.errors import InputError, between, shown
from stats_core.io.analysis import listed, located
from stats_core.io.datacard import formulas
from stats_core.io.datacard.card import Card, Measured, Nuisance, RateFormula, Variable
from stats_core.io.datacard.formulas import Term
from stats_core.io.notes import ResultNote
from stats_core.io.plain_form import SHAPE_RANGE
from stats_core.models.general import Gaussian, Parameter, Poisson, SoftBox, SplitGaussian

CONTINUOUS_GROUP = "countlab_continuous"
"""The group whose gmN stand for an uncertainty, and not for a sample that was counted."""

_RANGE, _PARAM_RANGE = 7.0, 4.0
"""How far Combine lets a parameter go, in standard deviations."""
_BOX_RANGE = 8.0
"""And past the edge of a dFD, in units of its fall."""
_FEW_EVENTS = 100
"""Below this, one event more in a control sample is over 1%."""
_MAX_NESTING = 50


class Parameters:
    """`by_name` has every parameter, and `term` what a rateParam multiplies a rate by."""

    def __init__(self, card: Card) -> None:
        self.by_name: dict[str, Parameter] = {}
        self._card = card
        self._kinds: dict[str, str] = {}
        self._formulas: dict[str, RateFormula] = {}
        self._terms: dict[str, Term] = {}
        for nuisance in card.nuisances:
            with located(f"line {nuisance.line.number}: {nuisance.kind} {shown(nuisance.name)}"):
                self._add_nuisance(nuisance)
        for name, measured in card.measured.items():
            self._add_measured(name, measured)
        for variable in card.external.values():
            self.by_name.setdefault(variable.name, _free(variable))
        self._add_rates()
        self._apply_groups_and_freezes()
        self._note_gammas()

    def term(self, name: str, within: tuple[str, ...] = ()) -> Term:
        if name in self.by_name:
            return name
        if name not in self._formulas:
            hint = "Only one signal strength is supported." if name == "r" else "Declare it."
            raise InputError("file", f"{shown(name)} is no rateParam, extArg or param. {hint}")
        if name in within or len(within) > _MAX_NESTING:
            raise InputError("file", f"The formula of {shown(name)} depends on itself.")
        if name not in self._terms:
            _, line, text, arguments = self._formulas[name]
            with located(f"line {line.number}: rateParam {shown(name)}"):
                path = (*within, name)
                self._terms[name] = formulas.parse(text, arguments, lambda a: self.term(a, path))
        return self._terms[name]

    def _add_nuisance(self, nuisance: Nuisance) -> None:
        name, new = nuisance.name, _parameter(nuisance)
        old = self.by_name.setdefault(name, new)
        if old is not new and (
            nuisance.kind in ("gmN", "gmM") or replace(new, suggested=old.suggested) != old
        ):
            raise InputError("file", f"It is already a {self._kinds[name]}. Rename one.")
        self._kinds.setdefault(name, nuisance.kind)

    def _add_measured(self, name: str, measured: Measured) -> None:
        line, mean, down, up, (low, high) = measured
        constraint = Gaussian(mean, up) if down == up else SplitGaussian(mean, up, down)
        if name in self._kinds and self.by_name[name].constraint != constraint:
            raise line.error(f"{shown(name)} is already a {self._kinds[name]}. Rename one.")
        reach = (mean - _PARAM_RANGE * down, mean + _PARAM_RANGE * up)
        with located(f"line {line.number}"):
            suggested = None if math.isfinite(low) else reach
            self.by_name[name] = Parameter(name, constraint, low, high, mean, suggested)

    def _add_rates(self) -> None:
        """Of several lines for one name, Combine takes the first by bin and process."""
        first: dict[str, Variable | RateFormula] = {}
        for each in (each for definitions in self._card.rates.values() for each in definitions):
            if each.name in self._kinds:
                kind = self._kinds[each.name]
                raise each.line.error(f"{shown(each.name)} is already a {kind}. Rename one.")
            if (held := first.setdefault(each.name, each))[2:] != each[2:]:
                self._card.notes.append(
                    f"The lines of rateParam {shown(each.name)} differ. As in Combine, "
                    f"line {held.line.number} holds."
                )
            if isinstance(each, RateFormula):
                self._formulas.setdefault(each.name, each)
            elif each.name not in self.by_name:
                self.by_name[each.name] = _free(each)
            if not isinstance(each, RateFormula) and self.by_name[each.name].nominal < 0:
                raise each.line.error(f"The rateParam {shown(each.name)} must start at 0 or more.")
        if signed := [
            name
            for name, each in first.items()
            if isinstance(each, Variable) and -math.inf < each.bounds[0] < 0
        ]:
            self._card.notes.append(
                ResultNote(
                    f"The ranges of {listed(signed)} reach below 0, but a rateParam stops at 0 "
                    "here. If a fit ends there, Combine's result may differ."
                )
            )

    def _apply_groups_and_freezes(self) -> None:
        for name in self._card.groups.get(CONTINUOUS_GROUP, ()):
            with located(f"group {CONTINUOUS_GROUP}, {shown(name)}"):
                if self._kinds.get(name) != "gmN":
                    raise InputError("file", "It is not a gmN. Take it out of the group.")
                gamma = Poisson(self.by_name[name].measured, continuous=True)
            self.by_name[name] = Parameter(name, gamma)
        for name in self._card.frozen & self.by_name.keys():
            value = _starting_value(self.by_name[name], self._kinds.get(name))
            self.by_name[name] = Parameter(name, None, value, value, value)

    def _note_gammas(self) -> None:
        continuous = self._card.groups.get(CONTINUOUS_GROUP, ())
        if gammas := [
            name
            for name, each in self.by_name.items()
            if isinstance(each.constraint, Poisson)
            and each.measured < _FEW_EVENTS
            and name not in continuous
        ]:
            self._card.notes.append(
                ResultNote(
                    f"Pre-fit results take {listed(gammas)} at the most likely value. Combine's "
                    "take the mean, which is one event more in the control sample."
                )
            )


def _starting_value(parameter: Parameter, kind: str | None) -> float:
    """Where Combine starts a parameter."""
    if kind in ("gmN", "gmM") and isinstance(gamma := parameter.constraint, Poisson):
        return (gamma.observed + 1) / gamma.tau
    return parameter.nominal


def _free(variable: Variable) -> Parameter:
    return Parameter(variable.name, None, *variable.bounds, variable.initial)


def _parameter(nuisance: Nuisance) -> Parameter:
    name, kind = nuisance.name, nuisance.kind.removesuffix("?")
    sizes = {value for value in nuisance.effects.values() if isinstance(value, float)}
    match kind:
        case "lnU" | "shapeU":
            return Parameter(name, None, -1.0, 1.0, 0.0)
        case "unif":
            low, high = nuisance.arguments
            return Parameter(name, None, low, high, (low + high) / 2)
        case "gmN":
            return Parameter(name, Poisson(nuisance.arguments[0]))
        case "gmM":
            if len(sizes) > 1:
                raise InputError("file", "A gmM must have the same value in each of its columns.")
            meaning = "It is the relative uncertainty: 0.2 for 20%."
            shape = between("gmM", min(sizes, default=1.0), meaning, 1e-6, 1) ** -2
            return Parameter(name, Poisson(shape - 1, shape, continuous=True))
        case "trG" | "dFD":  # cut off where a rate reaches zero
            low = max((-1 / size for size in sizes if size > 0), default=-math.inf)
            high = min((-1 / size for size in sizes if size < 0), default=math.inf)
            box = SoftBox(*nuisance.arguments) if kind == "dFD" else None
            reach = 1 + _BOX_RANGE / box.steepness if box else _RANGE
            return Parameter(name, box or Gaussian(), low, high, suggested=(-reach, reach))
    reach = SHAPE_RANGE if nuisance.kind == "shape" else _RANGE
    return Parameter(name, suggested=(-reach, reach))
