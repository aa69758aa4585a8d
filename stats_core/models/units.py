"""The physical quantities that a signal strength can stand for."""

import math
from typing import Literal, NamedTuple

PhysicalQuantity = Literal["cross_section", "flux", "branching_fraction", "half_life"]


class Unit(NamedTuple):
    """What mu measures.

    Attributes
    ----------
    quantity, unit
        In words, as "cross-section" and "fb".
    is_inverse
        Whether the quantity is 1 / mu, so that an upper limit on mu is a lower limit on it.
    """

    quantity: str
    unit: str
    is_inverse: bool = False

    @property
    def label(self) -> str:
        """The quantity as a heading: "Half-life [yr]"."""
        return self.quantity.capitalize() + f" [{self.unit}]" * bool(self.unit)

    @property
    def of_mu(self) -> str:
        """Mu itself, in words: "cross-section [fb]"."""
        name, unit = (f"1/{each}" if self.is_inverse else each for each in self[:2])
        return f"{name} [{unit}]" if self.unit else name

    def value(self, mu: float | None) -> float | None:
        """The quantity that a signal strength stands for.

        Parameters
        ----------
        mu
            A value of mu, or None for an empty interval.
        """
        if mu is None or not self.is_inverse:
            return mu
        return 1 / mu if mu else math.inf


QUANTITIES: dict[PhysicalQuantity, Unit] = {
    "cross_section": Unit("cross-section", "fb"),
    "flux": Unit("flux", "cm⁻² s⁻¹"),
    "branching_fraction": Unit("branching fraction", ""),
    "half_life": Unit("half-life", "yr", is_inverse=True),
}
