"""Charts of how often each procedure is right."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import stats_core as sc
from countlab.plots import palette
from countlab.plots.axis import log_ticks
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import HeatMap, Layer, Line, Points, Rule, Stems
from countlab.plots.palette import PROCEDURE_COLOURS
from stats_core.types import Floats

Place = tuple[float, float]
"""A true b and a strength of the constraint."""

_STRENGTHS = {
    "tau": r"$\tau$, control / signal exposure",
    "sigma_rel": r"$\sigma_\mathrm{rel}$, relative error on $b$",
    "sigma_b": r"$\sigma_b$, error on $b$",
}
_TRUE_B = "True background $b$, events"
_TRUE_SIGNAL = r"True signal $\mu s$, events"


def _curve(procedure: sc.Procedure, x: Floats, y: Floats) -> Line:
    return Line(
        x.ravel(),
        y.ravel(),
        colour=PROCEDURE_COLOURS[procedure],
        label=procedure.capitalize(),
        dash="dashdot" if procedure == "asymptotic" else "solid",
        # Where the guard is idle, the profile's curve runs along the default's.
        width=6 if procedure == "default" else 1.8,
        alpha=0.45 if procedure == "default" else 1,
    )


def _nominal(level: float, label: str) -> Rule:
    return Rule(y=level, colour=palette.INK, dash="dashed", width=1.2, label=label)


def _marker(at: float | None, drags: str) -> list[Layer]:
    return [] if at is None else [Rule(x=at, colour=palette.MUTED, width=1.2, drags=drags)]


def _scale(label: str, values: Floats) -> Axis:
    """Logarithmic if the values span a factor of ten."""
    low, high = float(values.min()), float(values.max())
    is_wide = low > 0 and high >= 10 * low
    return Axis(label, log=True, ticks=log_ticks(low, high)) if is_wide else Axis(label)


def _spanning(label: str, values: Floats) -> Axis:
    """An axis that ends where the values do."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        return Axis(label)
    return replace(_scale(label, values), low=low, high=high)


def coverage_chart(results: Sequence[sc.Coverage], marker: float | None = None) -> Chart:
    """Coverage against the true b, or against the true signal if b is the same throughout."""
    first = results[0]
    by_signal = np.ptp(first.b) == 0 and np.ptp(first.mu) > 0
    x = first.mu * first.experiment.signal if by_signal else first.b
    lowest = min(first.cl - (1 - first.cl) / 2, *(each.worst for each in results))
    pad = 0.05 * (1 - lowest)
    return Chart(
        [
            _nominal(first.cl, "Nominal"),
            *(_curve(each.procedure, x, each.coverage) for each in results),
            *_marker(marker, "signal" if by_signal else "b"),
        ],
        x=_spanning(_TRUE_SIGNAL if by_signal else _TRUE_B, x),
        y=Axis("Coverage", low=max(lowest - pad, 0), high=1 + pad),
        title=f"Coverage of the {first.limit_name}",
    )


def false_discovery_chart(
    results: Sequence[sc.FalseDiscoveryRate], marker: float | None = None
) -> Chart:
    first = results[0]
    highest = max(1.2, *(each.worst / each.alpha for each in results))
    return Chart(
        [
            _nominal(1, "Nominal"),
            *(_curve(each.procedure, each.b, each.rate / each.alpha) for each in results),
            *_marker(marker, "b"),
        ],
        x=_spanning(_TRUE_B, first.b),
        y=Axis(r"False discoveries / $\alpha$", low=-0.03 * highest, high=1.05 * highest),
        title=rf"False discoveries at $\alpha$ = {first.alpha:.3g}",
    )


def _map(result: sc.CoverageMap, cells: HeatMap, marker: Place | None, title: str) -> Chart:
    axes = result.b, result.strength
    is_inside = marker and all(
        axis.min() <= at <= axis.max() for axis, at in zip(axes, marker, strict=True)
    )
    x, y = np.reshape(marker if marker and is_inside else [], (2, -1))
    return Chart(
        [cells, Points(x, y, colour="#000000", size=11, hollow=True)],
        x=_scale(_TRUE_B, result.b),
        y=_scale(_STRENGTHS[result.parameter], result.strength),
        title=f"{result.procedure.capitalize()}: {title}",
    )


def coverage_map_chart(result: sc.CoverageMap, marker: Place | None = None) -> Chart:
    """White is nominal, and red is too little coverage."""
    cells = HeatMap(
        result.b, result.strength, result.coverage, 2 * result.cl - 1, 1, label="Coverage"
    )
    return _map(result, cells, marker, f"coverage of the {result.limit_name}")


def false_discovery_map_chart(result: sc.CoverageMap, marker: Place | None = None) -> Chart:
    """White is nominal, and red is too many false discoveries."""
    excess, label = result.false_discovery_rate / result.alpha, r"Rate / $\alpha$"
    cells = HeatMap(
        result.b, result.strength, excess, 0, 2, colours="diverging_reversed", label=label
    )
    return _map(result, cells, marker, rf"false discoveries at $\alpha$ = {result.alpha:.3g}")


def repeats_chart(result: sc.Repeats, shown: int | None = None) -> Chart:
    """Each limit as a bar from zero: the last hundred of the first `shown` experiments."""
    shown = result.n.size if shown is None else min(shown, result.n.size)
    part = slice(max(shown - 100, 0), shown)
    scale = result.experiment.signal
    number, limit = np.arange(1.0, result.n.size + 1)[part], scale * result.limits[part]
    hit, empty = result.covered[part], limit == 0
    miss = ~hit & ~empty
    top = max(scale * float(np.quantile(result.limits, 0.995)), 1.3 * scale * result.mu, 1)
    return Chart(
        [
            Stems(number[hit], limit[hit], colour=palette.BACKGROUND, label="Covers the truth"),
            Stems(number[miss], limit[miss], colour=palette.BAD, width=3.5),
            Points(number[miss], limit[miss], colour=palette.BAD, size=8, label="Misses it"),
            Points(
                number[empty],
                limit[empty],
                colour=palette.BAD,
                shape="cross",
                size=9,
                label="Empty, so it misses",
            ),
            Rule(y=scale * result.mu, colour=palette.INK, width=1.8, label="True signal"),
        ],
        x=Axis("Experiment", low=part.start, high=max(shown, 20) + 1),
        y=Axis("Upper limit, events", low=-0.03 * top, high=1.05 * top),
        title=f"{result.procedure.capitalize()}: the {result.limit_name} of each experiment",
    )


def tally_chart(
    results: Sequence[sc.Repeats], exact: Sequence[sc.Coverage], shown: int | None = None
) -> Chart:
    """The share of limits that have covered so far, and the coverage that it tends to."""
    first = results[0]
    number = np.arange(1.0, first.n.size + 1)[:shown]
    shares = [np.cumsum(each.covered[:shown]) / number for each in results]
    lowest = min(first.cl, *(each.worst for each in exact), *(each[-1] for each in shares))
    # Only the wild first tenth of a run may leave the plot.
    dip = min(each[number.size // 10 :].min() for each in shares)
    reach = max(1.7 * (1 - lowest), 1.1 * (1 - dip))
    return Chart(
        [
            _nominal(first.cl, "Nominal"),
            *(
                Rule(
                    y=each.worst, colour=PROCEDURE_COLOURS[each.procedure], dash="dotted", width=1.5
                )
                for each in exact
            ),
            *(_curve(each.procedure, number, y) for each, y in zip(results, shares, strict=True)),
        ],
        x=Axis("Experiments so far", low=0, high=max(number.size, 20) + 1),
        y=Axis("Share that covered", low=max(1 - reach, -0.03), high=1 + 0.05 * reach),
        title=f"Coverage of the {first.limit_name}, counted and exact (dotted)",
    )
