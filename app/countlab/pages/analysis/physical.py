"""The choice of a physical quantity. The page's experiment then has that quantity as its mu."""

from collections.abc import Collection
from typing import Any

import param

import stats_core as sc
from countlab.pages._shared import units
from countlab.pages.analysis.state import AnalysisState
from countlab.ui import Control, Group, When


class PhysicalState(units.UnitState, AnalysisState):
    given_by: param.Selector[str] = param.Selector(
        objects={"Exposure": "exposure", "Value at μ = 1": "reference"}, label="Given by"
    )
    reference = param.Number(
        None,
        bounds=(1e-50, 1e50),
        allow_None=True,
        label="Value at μ = 1",
        doc="The value for which the file gives its signal, such as the theory's cross-section.",
    )

    def withheld(self) -> Collection[str]:
        unused = ["reference"] if self.given_by == "exposure" else ["exposure", "efficiency"]
        if not units.is_physical(self.quantity):
            unused = [*self.unused_units(), "given_by", "reference"]
        return [*super().withheld(), *unused]

    @param.depends("quantity", "example", "content", "point", watch=True)
    def _forget_the_reference(self) -> None:
        """It holds for one signal."""
        self.reference = None


def unit(
    quantity: str,
    given_by: str,
    exposure: float | None,
    efficiency: str,
    reference: float | None,
    unit_name: str,
) -> dict[str, Any]:
    """The keywords of `in_units`, if the limit is on a physical quantity."""
    if given_by == "exposure" or not units.is_physical(quantity):
        return units.unit(quantity, exposure, efficiency, unit_name)
    if reference is None:
        raise sc.InputError("reference", "Enter the value that the file's signal stands for.")
    return {"quantity": quantity, "reference": reference, **units.unit_named(quantity, unit_name)}


CONTROLS = Group(
    "Physical units",
    "quantity",
    When(
        units.is_physical,
        Control("given_by"),
        When(lambda given_by: given_by == "exposure", *units.EXPOSURE_CONTROLS),
        Control("reference", slider=False, when=lambda given_by: given_by == "reference"),
        units.NAME_CONTROL,
    ),
)
