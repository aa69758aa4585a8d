"""Rescales an experiment's signal, so that mu is a cross-section, a flux or a decay rate."""

import math
from dataclasses import replace
from typing import Any

from stats_core import errors
from stats_core.errors import InputError
from stats_core.models import constructors
from stats_core.models.base import Experiment
from stats_core.models.description import Factor, Linear, Parameter
from stats_core.models.general import to_description, to_experiment
from stats_core.models.single.base import checked_fraction
from stats_core.models.units import QUANTITIES, PhysicalQuantity
from stats_core.types import Size

_EXPOSURE = (
    "It is the luminosity for a cross-section, area × time for a flux, the number of parents for a "
    "branching fraction, and atoms × time for a half-life."
)


def in_units(
    experiment: Experiment,
    quantity: PhysicalQuantity,
    *,
    exposure: float | None = None,
    efficiency: float = 1.0,
    efficiency_error: Size = 0.0,
    reference: float | None = None,
    unit: str | None = None,
) -> Experiment:
    """The experiment with mu in physical units. Every result then names them.

    For a half-life, mu is its inverse, and a result's `.physical` has the half-life itself.

    Parameters
    ----------
    experiment
        Any experiment with a signal. Its shape over the bins is kept.
    quantity
        "cross_section", "flux", "branching_fraction" or "half_life".
    exposure
        In the inverse of the unit: the luminosity, area × time, or the number of parents. For a
        half-life it is the number of atoms × the time.
    efficiency, efficiency_error
        The share of all signal events that are counted, and its absolute error, which is
        log-normal. That may be a pair (up, down).
    reference
        Instead of an exposure: the value of the quantity at which the experiment's signal is given.
    unit
        By default fb, cm⁻² s⁻¹, none and yr. It is only a name, and converts nothing.
    """
    if not isinstance(experiment, Experiment) or not experiment.signal or experiment.unit:
        raise InputError(
            "experiment", "Units need an experiment with a signal, and without a unit."
        )
    spelled: Any = str(quantity).replace("-", "_")  # the command line has hyphens
    named = QUANTITIES[errors.choice("quantity", spelled, QUANTITIES)]
    meaning = "It is the share of signal events that are counted, such as 0.3."
    efficiency = errors.between(
        "efficiency", errors.positive("efficiency", efficiency, meaning), meaning, 0, 1
    )
    if (exposure is None) == (reference is None):
        raise InputError("exposure", f"Give either the exposure or a reference value. {_EXPOSURE}")
    if reference is None:
        events = errors.positive("exposure", exposure, _EXPOSURE) * efficiency
        scale = events * (math.log(2) if named.is_inverse else 1) / experiment.signal
    elif efficiency != 1:
        raise InputError(
            "efficiency", "A signal at a reference value already holds its efficiency."
        )
    else:
        value = errors.positive("reference", reference, f"It is the signal's {named.quantity}.")
        scale = value if named.is_inverse else 1 / value
    scaled = _scaled(experiment, scale, _relative(efficiency_error, efficiency))
    named = named if unit is None else named._replace(unit=str(unit))
    kept: dict[str, Any] = {"has_data": experiment.has_data, "reading": experiment.reading}
    return replace(scaled, unit=named, given_mu=1 / scale, **kept)


def _relative(error: Size, efficiency: float) -> Size:
    def share(field: str, size: float) -> float:
        size = errors.number(field, size, "It is absolute: 0.03 for 30% ± 3%.", low=0)
        return checked_fraction(field, size / efficiency)

    if isinstance(error, tuple | list):
        return constructors.sides("efficiency_error", error, share)
    return share("efficiency_error", error)


def _scaled(experiment: Experiment, scale: float, error: Size) -> Experiment:
    inputs = dict(experiment.inputs)
    build = getattr(constructors, inputs.pop("model"), None)
    if build and not (error and "sigma_s_rel" in inputs):
        inputs |= {"s": inputs["s"] * scale} | ({"sigma_s_rel": error} if error else {})
        rebuilt: Experiment = build(**inputs)
        return rebuilt
    factors: dict[Parameter, Factor] = {
        Parameter("(unit)", None, scale, scale, scale): Linear("(unit)")
    }
    if error:
        factors[Parameter("(efficiency)")] = constructors.log_normal_factor("(efficiency)", error)
    return to_experiment(to_description(experiment).with_signal_factors(factors))
