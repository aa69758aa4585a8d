"""The visitor's choice of a physical quantity for the limit."""

from collections.abc import Collection
from typing import Any

import param

import stats_core as sc
from countlab.ui import Block, Control, State, Text, When
from stats_core.io.background import parse_efficiency
from stats_core.report.numbers import raised

NONE = "strength"
UNIT_SETTINGS = ("quantity", "exposure", "efficiency", "unit_name")
_EXPOSURES = {
    "cross_section": "The integrated luminosity, in fb⁻¹ for a limit in fb.",
    "flux": "The effective area × the time, in cm² s for a limit in cm⁻² s⁻¹, as 3e12.",
    "branching_fraction": "The number of parent particles, as 1e9.",
    "half_life": "The number of atoms × the live time, in years for a limit in yr, as 1e27.",
}


class UnitState(State):
    quantity: Any = param.Selector(
        objects={
            "Signal strength": NONE,
            **{unit.quantity.capitalize(): name for name, unit in sc.QUANTITIES.items()},
        },
        label="Limit on",
    )
    exposure = param.Number(None, bounds=(1e-20, 1e50), allow_None=True, label="Exposure")
    efficiency = param.String(
        "100%", label="Efficiency", doc="As 30% or 30% +- 3%. With an error, limits take toys."
    )
    unit_name = param.String(label="Name of the unit", doc="If not the usual. It converts nothing.")

    @param.depends("quantity", watch=True)
    def _forget_the_exposure(self) -> None:
        """Each quantity measures it in other units."""
        self.param.update(exposure=None, unit_name="")

    def unused_units(self) -> Collection[str]:
        return UNIT_SETTINGS[1:] if self.quantity == NONE else ()


EXPOSURE_CONTROLS: list[Block] = [
    Control("exposure", slider=False),
    Text(lambda quantity: _EXPOSURES.get(quantity, ""), style="note"),
    Control("efficiency"),
]
NAME_CONTROL = When(lambda quantity: quantity != "branching_fraction", Control("unit_name"))


def is_physical(quantity: str) -> bool:
    return quantity != NONE


def unit(quantity: str, exposure: float | None, efficiency: str, unit_name: str) -> dict[str, Any]:
    """The keywords of `in_units`, if the limit is on a physical quantity."""
    if quantity == NONE:
        return {}
    if exposure is None:
        raise sc.InputError("exposure", "Enter the exposure.")
    given = {"exposure": exposure, **parse_efficiency(efficiency)}
    return {"quantity": quantity, **given, **unit_named(quantity, unit_name)}


def unit_named(quantity: str, unit_name: str) -> dict[str, str]:
    name = raised(unit_name.strip()[:30])
    return {"unit": name} if name and quantity != "branching_fraction" else {}


def name_of_mu(experiment: sc.Experiment) -> str:
    return experiment.unit.of_mu if experiment.unit else "μ"


def luminosity_in(unit: dict[str, Any]) -> float | None:
    """The exposure, if it is a luminosity in fb⁻¹."""
    in_fb = unit.get("quantity") == "cross_section" and unit.get("unit", "fb") == "fb"
    return unit.get("exposure") if in_fb else None


def in_unit(experiment: sc.Experiment, unit: dict[str, Any]) -> sc.Experiment:
    """`in_units`, with any refusal beside the control that it concerns."""
    try:
        return sc.in_units(experiment, **unit) if unit else experiment
    except sc.InputError as error:
        size = "reference" if "reference" in unit else "exposure"
        field = "efficiency" if "efficiency" in error.field else size
        raise sc.InputError(field, error.message) from error
