"""The figures of a fit: the likelihood of mu, pulls, the ranking and correlations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

import stats_core as sc
from countlab.plots.axis import downwards, with_gaps
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Bars, ErrorBars, HeatMap, Labels, Layer, Line, Points, Rule
from countlab.plots.palette import BACKGROUND, BAND_68, BAND_95, INK, MUTED, PROFILE, SIGNAL
from countlab.plots.strength import mu_axis
from stats_core.errors import whole
from stats_core.report.numbers import Measured, tex

PER_PAGE = 30
"""The parameters in one figure."""
MOST_CORRELATED = 15

_PULL = r"$(\hat{\theta} - \theta_0)\,/\,\Delta\theta$"
_LEAST_REACH = 2.5
"""Of the axis of pulls."""
_ON_PALE, _ON_DEEP, _DEEP = "#111111", "#ffffff", 0.7
"""The ink on a matrix's cells, which keep their colours in the dark, and where it changes."""


def profile_chart(best: sc.BestMu) -> Chart:
    """The likelihood of mu, with all uncertainties and with the statistical ones alone.

    Parameters
    ----------
    best
        From `stats_core.best_mu`.
    """
    full, frozen = best.curve, best.statistical_curve
    top = max(4.5, 1.2 * float(special.chdtri(1, 1 - best.cl)))
    inside = np.flatnonzero(full.rise <= top)
    low, high = full.mu[np.clip([inside[0] - 1, inside[-1] + 1], 0, len(full.mu) - 1)]
    label, scale = mu_axis(best.experiment.unit, max(-low, high))
    lines = [Rule(y=height, colour=MUTED, width=1, dash="dotted") for height in (1, 4)]
    return Chart(
        [
            *lines,
            Line(full.mu / scale, with_gaps(full.rise), colour=PROFILE, label="Total"),
            Line(
                frozen.mu / scale, with_gaps(frozen.rise), dash="dashed", label="Statistical only"
            ),
        ],
        x=Axis(label, low / scale, high / scale),
        y=Axis(r"$-2\,\Delta \ln L$", 0, top),
        title=best.formula(),
    )


def page_count(parameters: int, per_page: int = PER_PAGE) -> int:
    """How many figures show that many parameters."""
    return max(math.ceil(parameters / per_page), 1)


def pulls_chart(fit: sc.FitResult, page: int = 1, per_page: int = PER_PAGE) -> Chart:
    """How far the fit moves and narrows each parameter. Those that it changes most come first.

    Parameters
    ----------
    fit
        From `stats_core.fit`.
    page, per_page
        Which parameters to show: page 2 begins after the first `per_page`.
    """

    def change(name: str) -> float:
        each = fit.parameters[name]
        if each.pull is None or each.constraint is None:
            return math.inf
        return round(math.hypot(each.pull, 2 * max(1 - each.constraint, 0)), 6)

    names, which = _page(sorted(fit.parameters, key=change, reverse=True), page, per_page)
    marks, reach = _pulls(fit, names)
    middle, span = (len(names) + 1) / 2, len(names)
    bands = [
        Bars(middle, k, span, -k, sideways=True, colour=colour, alpha=alpha)
        for k, colour, alpha in ((2, BAND_95, 0.3), (1, BAND_68, 0.35))
    ]
    return Chart(
        [*bands, Rule(x=0, colour=MUTED, width=1), *marks],
        x=Axis(f"Pull {_PULL}", -reach, reach),
        y=Axis.rows(names),
        title=f"Pulls and constraints{which}",
    )


def ranking_chart(impacts: sc.Impacts, page: int = 1, per_page: int = PER_PAGE) -> Chart:
    """The parameters by their impact on mu, before and after the fit, under their pulls.

    Parameters
    ----------
    impacts
        From `stats_core.impacts`.
    page, per_page
        Which parameters to show: page 2 begins after the first `per_page`.
    """
    by_name = {each.name: each[1:] for each in impacts}
    names, which = _page(list(by_name), page, per_page)
    shifts = np.array([by_name[name] for name in names], dtype=float).T
    unit, largest = impacts.experiment.unit, np.nanmax(np.abs(shifts))
    # Shifts that are only rounding must not be blown up to fill the figure.
    most = max(1.1 * largest, 1e-3 * min(impacts.fit.mu_error, 1e9)) or 1.0
    label, scale = mu_axis(unit, most, r"$\Delta\mu$", "Impact on " if unit else "Impact ")
    shifts, most = shifts / scale, most / scale
    at, (marks, reach) = downwards(len(names)), _pulls(impacts.fit, names)
    bars: list[Layer] = []
    for stage, sides, hollow in (("Pre-fit", shifts[2:], True), ("Post-fit", shifts[:2], False)):
        for values, colour, way in zip(sides, (BACKGROUND, SIGNAL), ("up", "down"), strict=True):
            known = ~np.isnan(values)
            style: dict[str, Any] = {"colour": colour, "alpha": 1 if hollow else 0.6, "width": 1}
            style |= {"sideways": True, "hollow": hollow, "twin": True}
            bars.append(Bars(at[known], values[known], label=f"{stage} impact, {way}", **style))
    guides = [Rule(x=x, colour=MUTED, width=1, dash="dotted") for x in (-1, 1)]
    best = tex(Measured(impacts.fit.mu, impacts.fit.mu_error))
    return Chart(
        [*bars, *guides, Rule(x=0, colour=MUTED, width=1), *marks],
        x=Axis(f"Pull {_PULL}", -reach, reach, twin=Axis(label, -most, most)),
        y=Axis.rows(names),
        title=rf"Impacts on $\hat{{\mu}} = {best}${which}",
    )


def correlation_chart(fit: sc.FitResult, most: int = MOST_CORRELATED) -> Chart:
    """The correlations of mu and of the parameters that have the strongest.

    Parameters
    ----------
    fit
        From `stats_core.fit`.
    most
        How many rows the matrix may have.
    """
    names, matrix = fit.most_correlated(whole("most", most, "It is how many are shown.", low=2))
    if len(names) < 2:
        raise sc.InputError("parameters", "With fewer than two parameters, none is correlated.")
    across, down = np.arange(len(names)) + 1.0, downwards(len(names))
    layers: list[Layer] = [
        HeatMap(
            across, across, matrix[::-1], -1, 1, colours="diverging_reversed", label="Correlation"
        )
    ]
    for colour, chosen in ((_ON_PALE, abs(matrix) < _DEEP), (_ON_DEEP, abs(matrix) >= _DEEP)):
        rows, columns = np.nonzero(chosen & (abs(matrix) >= 0.005) & (len(names) <= PER_PAGE))
        texts = [f"{value:.2f}".replace("-", "−") for value in matrix[rows, columns]]
        layers.append(Labels(across[columns], down[rows], texts, colour=colour, inside=True))
    everything = len(fit.parameters) + bool(fit.mu_error)
    return Chart(
        layers,
        x=Axis.columns(names, "Parameter"),
        y=Axis.rows(names, "With"),
        title="Correlations"
        + f": the strongest {len(names)} of {everything}" * (most < everything),
    )


def _page(names: Sequence[str], page: int, per_page: int) -> tuple[Sequence[str], str]:
    """The names on a page, and the words that say which they are."""
    if not names:
        raise sc.InputError("parameters", "The fit determines no nuisance parameter to show.")
    size = whole("per_page", per_page, "It is how many parameters are shown.", low=1)
    meaning = f"There are {len(names)} parameters, {size} to a page."
    first = size * (whole("page", page, meaning, low=1, high=page_count(len(names), size)) - 1)
    shown = names[first : first + size]
    return shown, f" ({first + 1} to {first + len(shown)} of {len(names)})" * (len(names) > size)


def _pulls(fit: sc.FitResult, names: Sequence[str]) -> tuple[list[Layer], float]:
    """A point and a bar for each parameter, and how far their axis must reach.

    A free parameter has no pull, so it shows its value. One too large for the axis is written out.
    """
    parameters, at = [fit.parameters[name] for name in names], downwards(len(names))
    free = np.array([each.pull is None for each in parameters])
    value, error = np.array(
        [each[:2] if each.pull is None else (each.pull, each.constraint) for each in parameters]
    ).T
    ends = (np.abs(value) + np.minimum(error, 2))[~free]
    reach = max(1.05 * float(ends.max(initial=0)), _LEAST_REACH)
    written = free & (np.abs(value) + error > reach)
    layers: list[Layer] = []
    for chosen, label in ((~free, "Pull and constraint"), (free & ~written, "Free: its value")):
        y, x, width = at[chosen], value[chosen], error[chosen]
        layers += [
            Points(x, y, hollow=label.startswith("Free"), colour=INK, label=label),
            ErrorBars(y, x - width, x + width, sideways=True, label=label),
        ]
    texts = [str(Measured(*pair)) for pair in zip(value[written], error[written], strict=True)]
    beside_zero = np.full(len(texts), 0.03 * reach)
    return [*layers, Labels(beside_zero, at[written], texts, inside=True, align="left")], reach
