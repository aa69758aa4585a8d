"""The SN 1987A lesson's figures and table."""

import numpy as np

from countlab.pages._shared.lesson import NOTHING, both_curves
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Dash, ErrorBars, Layer, Line, Points, Rule, Segments, Shape
from countlab.ui import Rows
from stats_core.lessons import sn1987a
from stats_core.lessons.sn1987a import PUBLISHED_LIMIT, MassCurves
from stats_core.lessons.sn1987a.data import DETECTORS
from stats_core.lessons.sn1987a.model import DETECTOR, ENERGY, ERROR, TIME

NAMES = {"cooling": "Cooling only", "accretion": "With accretion"}
SHAPES: tuple[Shape, ...] = ("circle", "square", "triangle")
DASHES: dict[str, Dash] = {"cooling": "solid", "accretion": "dashdot"}
MASS_AXIS = Axis("m, antineutrino mass (eV)", low=0, high=20)


def _curves_chart(result: MassCurves) -> Chart:
    published = np.full(2, PUBLISHED_LIMIT), np.array([0, 1.0])
    return Chart(
        x=MASS_AXIS,
        y=Axis("Likelihood, peak 1", low=0, high=1.1),
        title=f"{NAMES[result.model]} (a teaching reconstruction)",
        layers=[
            *both_curves(result.profile, result.marginal),
            Rule(x=result.marginal.area_limit, colour=palette.MARGINAL, width=1),
            Rule(x=result.profile.area_limit, colour=palette.PROFILE, width=1, dash="dashed"),
            Line(
                *(published if result.model == "accretion" else (NOTHING, NOTHING)),
                dash="dotted",
                label="Published limit",
            ),
        ],
    )


def cooling_chart(cooling: MassCurves) -> Chart:
    return _curves_chart(cooling)


def accretion_chart(accretion: MassCurves) -> Chart:
    return _curves_chart(accretion)


def events_chart(mass: float) -> Chart:
    emitted = sn1987a.emission_times(mass)
    moved = TIME - emitted > 0.05
    layers: list[Layer] = [
        ErrorBars(TIME, ENERGY - ERROR, ENERGY + ERROR, colour=palette.MUTED, width=1),
        Segments(
            TIME[moved],
            ENERGY[moved],
            emitted[moved],
            ENERGY[moved],
            arrows=True,
            colour=palette.SIGNAL,
            width=1.5,
        ),
    ]
    for index, shape in enumerate(SHAPES):
        own, name = index == DETECTOR, DETECTORS[index].name
        layers.append(
            Points(TIME[own], ENERGY[own], shape=shape, hollow=index == 1, size=7, label=name)
        )
    return Chart(
        x=Axis("Time after each detector's first event (s)", low=emitted.min() - 1, high=25),
        y=Axis("Positron energy (MeV)", low=0, high=50),
        title=f"The events, and their emission times for m = {mass:g} eV",
        layers=layers,
    )


def volume_chart(cooling: MassCurves, accretion: MassCurves, model: str) -> Chart:
    def line(each: MassCurves) -> Line:
        # Where both curves have vanished, their ratio is mostly numerical error.
        shown = (each.marginal.scaled > 1e-4) & (model in ("both", each.model))
        mass, ratio = each.marginal.x[shown], each.volume[shown]
        return Line(mass, ratio, dash=DASHES[each.model], label=NAMES[each.model])

    return Chart(
        x=MASS_AXIS,
        y=Axis("$L_m / L_p$, relative to m = 0", log=True),
        title="The volume factor",
        layers=[line(cooling), line(accretion)],
    )


def prior_chart(priors: dict[str, dict[float, float]], model: str, max_offset: float) -> Chart:
    layers: list[Layer] = [Rule(y=PUBLISHED_LIMIT, width=1, dash="dotted", label="Published limit")]
    for name in sn1987a.MODELS:
        x, y = (
            np.array(list(priors[name].items())).T
            if model in ("both", name)
            else (NOTHING, NOTHING)
        )
        layers += [
            Line(x, y, colour=palette.MARGINAL, dash=DASHES[name], label=NAMES[name]),
            Points(x[x == max_offset], y[x == max_offset], colour=palette.MARGINAL, size=9),
        ]
    ticks = {wait: f"{wait:g}" for wait in sn1987a.MAX_OFFSETS}
    return Chart(
        x=Axis("Longest offset that the prior allows (s)", low=0.4, high=12, log=True, ticks=ticks),
        y=Axis("Marginal 95% limit (eV)", low=0, high=15),
        title="The limit depends on the prior",
        layers=layers,
    )


def limits(cooling: MassCurves, accretion: MassCurves) -> Rows:
    rows: list[list[float | str]] = [
        [f"{NAMES[each.model]}, {name}", curve.area_limit, curve.drop_limit]
        for each in (cooling, accretion)
        for name, curve in (("marginal", each.marginal), ("profile", each.profile))
    ]
    return Rows(["Upper limit on m (eV)", "95% of the area", "ln L down 1.92"], rows)
