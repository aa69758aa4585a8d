"""Charts of the median significance and limit against exposure."""

from typing import NamedTuple

import numpy as np

import stats_core as sc
from countlab.plots import palette
from countlab.plots.axis import log_ticks, with_gaps
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Labels, Layer, Line, Points, Rule
from countlab.plots.strength import mu_axis
from stats_core.report.numbers import percent
from stats_core.types import Floats

_EXACT_ROOM = 1.6
"""How far exact limits can lie above asymptotic ones, at low counts."""
_OTHER = {"shrinks": "If the error shrank", "fixed": "If the error stayed fixed"}


class Scale(NamedTuple):
    """A physical `unit`, and the value of `unit.of_mu` that mu = 1 stands for."""

    unit: sc.Unit | None
    nominal: float


def _curves(
    result: sc.Sensitivity, other: sc.Sensitivity | None, quantity: str, scale: float = 1.0
) -> list[Layer]:
    def curve(of: sc.Sensitivity, kind: str) -> Floats:
        return scale * with_gaps(getattr(of, f"{quantity}_{kind}"))

    contrast, drawn = other or result, slice(None if other else 0)
    summed = ~np.isnan(exact := curve(result, "exact"))
    return [
        Line(result.exposure, curve(result, "asimov"), colour=palette.INK, label="Asimov"),
        Points(
            result.exposure[summed], exact[summed], colour=palette.PROFILE, size=7, label="Exact"
        ),
        Line(
            contrast.exposure[drawn],
            curve(contrast, "asimov")[drawn],
            colour=palette.BACKGROUND,
            dash="dashed",
            label=_OTHER[contrast.uncertainty],
        ),
    ]


def _exposure_axis(result: sc.Sensitivity) -> Axis:
    ticks = log_ticks(result.exposure.min(), result.exposure.max()) or None
    return Axis("Exposure, relative to today's", log=True, ticks=ticks)


def significance_chart(result: sc.Sensitivity, other: sc.Sensitivity | None = None) -> Chart:
    """`other`, with the other choice of uncertainty, is drawn for contrast."""
    start = result.exposure.min()
    return Chart(
        [
            *(Rule(y=z, colour=palette.MUTED, dash="dotted", width=1.2) for z in (3, 5)),
            Labels([start, start], [3, 5], ["3σ", "5σ"], colour=palette.MUTED, align="left"),
            *_curves(result, other, "z"),
        ],
        x=_exposure_axis(result),
        y=Axis("Median significance $Z$", low=0),
        title="Median significance if the signal is there",
    )


def limit_chart(
    result: sc.Sensitivity, other: sc.Sensitivity | None = None, scale: Scale | None = None
) -> Chart:
    """The median limit against exposure.

    Parameters
    ----------
    result
        From `stats_core.sensitivity`.
    other
        With the other choice of uncertainty, for contrast.
    scale
        To give limits on mu in a physical unit.
    """
    unit, nominal = scale or (result.experiment.unit, 1.0)
    limits = nominal * np.append([each.limit_asimov for each in (result, other or result)], 1)
    label, power = mu_axis(unit, limits.max(), r"Median upper limit on $\mu$")
    low = 10 ** np.floor(np.log10(limits.min() / power))
    high = 10 ** np.ceil(np.log10(_EXACT_ROOM * limits.max() / power))
    unity = nominal / power
    return Chart(
        [
            Rule(y=unity, colour=palette.MUTED, dash="dotted", width=1.2, label=r"$\mu = 1$"),
            *_curves(result, other, "limit", unity),
        ],
        x=_exposure_axis(result),
        y=Axis(label, low=low, high=high, log=True, ticks=log_ticks(low, high)),
        title=f"Median {percent(result.cl)} CLs limit if there is no signal",
    )
