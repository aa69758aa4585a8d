"""Marginal against profile: which parameters make them differ, and each one's two curves."""

import numpy as np

import stats_core as sc
from countlab.plots.axis import downwards, literal
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Band, Bars, ErrorBars, Layer, Line, Rule, Steps
from countlab.plots.palette import BAYESIAN, MARGINAL, MUTED, PROFILE
from countlab.plots.strength import mu_axis
from stats_core.io.analysis import listed
from stats_core.report.numbers import percent

_LEAST_REACH = 0.5
"""In per cent, so that nothing does not look like much."""


def ranking_chart(found: sc.MarginalAgainstProfile, most: int = 12) -> Chart:
    """The shift of the limit by each of the first `most` parameters, by the rest, and by all."""
    labels, *columns = zip(*found.account(most), strict=True)
    (shift, error), at = 100 * np.array(columns), downwards(len(labels))
    own = min(most, len(found.ranking))
    groups = [
        (slice(own), MARGINAL, "One parameter marginalised"),
        (slice(own, -1), MUTED, "The remainder"),
        (slice(-1, None), BAYESIAN, "The whole difference"),
    ]
    low, high = min((shift - error).min(), -_LEAST_REACH), max((shift + error).max(), _LEAST_REACH)
    room = 0.05 * (high - low)
    return Chart(
        [
            *(Bars(at[i], shift[i], 0.7, sideways=True, colour=c, label=s) for i, c, s in groups),
            ErrorBars(at, shift - error, shift + error, sideways=True, label="Numerical error"),
            Rule(x=0, width=1),
        ],
        x=Axis("Shift from the profile limit [%]", low - room, high + room),
        y=Axis.rows(labels),
        title="What makes the marginal limit differ from the profile one",
    )


def densities_chart(found: sc.MarginalAgainstProfile, name: str | None = None) -> Chart:
    """The posterior and the profile likelihood of one parameter, or by default of mu."""
    limits: list[Layer] = []
    if name is None:
        own, share = found.mu, percent(found.cl)
        label, scale = mu_axis(found.experiment.unit, own.edges[-1], r"$\mu$")
        ends = (found.marginal, MARGINAL, "posterior"), (found.profile, PROFILE, "profile")
        limits = [
            Rule(x=limit / scale, colour=colour, dash="dotted", label=f"{share} of the {curve}")
            for limit, colour, curve in ends
        ]
    elif name in found.parameters:
        own, label, scale = found.parameters[name].densities, literal(name), 1.0
    else:
        known = listed(list(found.parameters)) or "none"
        raise sc.InputError(
            "parameter", f"No parameter named {name!r:.80} acts on the yields. These do: {known}."
        )
    edges, marginal, error = own.edges / scale, own.marginal * scale, own.marginal_error * scale
    return Chart(
        [
            Band(edges, marginal - error, marginal + error, steps=True, colour=MARGINAL),
            Steps(edges, marginal, colour=MARGINAL, label="Marginal posterior"),
            Line(
                own.values / scale, own.profile * scale, colour=PROFILE, label="Profile likelihood"
            ),
            *limits,
        ],
        x=Axis(label),
        y=Axis("Density", low=0),
        title=f"Marginal against profile: {label}",
    )
