"""The label and scale of an axis of mu, which may stand for a physical quantity."""

import math

import stats_core as sc
from countlab.plots.axis import literal
from stats_core.report.numbers import name_and_unit

MU = r"Signal strength $\mu$"
_PLAIN_POWERS = range(-3, 5)


def mu_axis(unit: sc.Unit | None, top: float, usual: str = MU, lead: str = "") -> tuple[str, float]:
    """The label of an axis that reaches mu = `top`, and the power of ten that it counts in."""
    label = lead + (literal(unit.of_mu) if unit else usual)
    label, power = label[0].upper() + label[1:], math.floor(math.log10(top)) if top > 0 else 0
    if power in _PLAIN_POWERS:
        return label, 1.0
    name, own = name_and_unit(label)
    return f"{name} [{f'$10^{{{power}}}$ {own}'.strip()}]", 10.0**power


def limit_axis(unit: sc.Unit | None, top: float) -> tuple[str, float]:
    """`mu_axis`, for limits."""
    return mu_axis(unit, top, r"$\mu$", "Upper limit on ")
