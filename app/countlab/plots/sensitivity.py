"""Charts of the median significance and limit against exposure."""

from collections.abc import Sequence

import numpy as np

import stats_core as sc
from countlab.plots import palette
from countlab.plots.axis import log_ticks
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Labels, Layer, Line, Points, Rule
from stats_core.types import Floats

_EXACT_ROOM = 1.6
"""How far exact limits can lie above asymptotic ones, at low counts."""
_OTHER = {"shrinks": "If the error shrank", "fixed": "If the error stayed fixed"}


def _drawable(values: Floats | Sequence[float | None]) -> Floats:
    """With a gap wherever a value is missing or infinite."""
    array = np.array(values, dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def _curves(result: sc.Sensitivity, other: sc.Sensitivity | None, quantity: str) -> list[Layer]:
    contrast = other or result
    drawn = slice(None if other else 0)
    exact = _drawable(getattr(result, f"{quantity}_exact"))
    summed = ~np.isnan(exact)
    return [
        Line(
            result.exposure,
            _drawable(getattr(result, f"{quantity}_asimov")),
            colour=palette.INK,
            label="Asimov",
        ),
        Points(
            result.exposure[summed], exact[summed], colour=palette.PROFILE, size=7, label="Exact"
        ),
        Line(
            contrast.exposure[drawn],
            _drawable(getattr(contrast, f"{quantity}_asimov"))[drawn],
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


def limit_chart(result: sc.Sensitivity, other: sc.Sensitivity | None = None) -> Chart:
    limits = np.append([each.limit_asimov for each in (result, other or result)], 1)
    low = 10 ** np.floor(np.log10(limits.min()))
    high = 10 ** np.ceil(np.log10(_EXACT_ROOM * limits.max()))
    return Chart(
        [
            Rule(y=1, colour=palette.MUTED, dash="dotted", width=1.2, label=r"$\mu = 1$"),
            *_curves(result, other, "limit"),
        ],
        x=_exposure_axis(result),
        y=Axis(
            r"Median upper limit on $\mu$", low=low, high=high, log=True, ticks=log_ticks(low, high)
        ),
        title=f"Median {100 * result.cl:.10g}% CLs limit if there is no signal",
    )
