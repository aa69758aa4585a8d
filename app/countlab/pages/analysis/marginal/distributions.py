"""The distributions of the marginal and the profile statistic, at one signal strength."""

from typing import NamedTuple

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import limit_views
from countlab.pages._shared.method import DEFAULT, argument, named
from countlab.pages._shared.scripts import script
from countlab.pages._shared.units import name_of_mu
from countlab.pages.analysis.work import Reading, Subject, observed
from countlab.plots import analysis as charts
from countlab.plots.chart import Chart
from countlab.plots.distributions import HYPOTHESES
from countlab.plots.layers import Band, Line, Points
from countlab.plots.palette import MUTED
from countlab.ui import legend, md
from stats_core.types import Progress

KEY = legend(
    [
        *(Band([], 0, 0, colour=colour, label=name, alpha=0.8) for name, colour in HYPOTHESES),
        Line([], [], label="Observed; the tails beyond it are shaded"),
        Points([], [], colour=MUTED, label="Toys, where the curve is exact"),
        Line([], [], colour=MUTED, label="Asymptotic", dash="dashed"),
        Points([], [], colour=MUTED, label="Mass at zero", shape="diamond"),
    ]
)
_LEAST_TOYS, _MOST_TOYS = 500, 10_000
_DRAWING_BUDGET = 200_000
"""Toys times the model's bins and parameters."""


class DrawnTest(NamedTuple):
    test: sc.HypothesisTest
    spectrum: sc.Spectrum
    toys: int


def mu(subject: Subject, quick: sc.Headline, headline: sc.Headline, tested: str) -> float:
    """The signal strength of the distributions."""
    near = observed(headline.limit) or quick.limit.median.value
    return float(f"{near:.2g}") if near and tested == "limit" else subject.experiment.given_mu


def _drawn_by(statistic: str, method: str) -> str:
    """A marginal statistic has no asymptotic law, so it keeps the default."""
    return DEFAULT if (statistic, method) == ("qm_prime", "asymptotic") else method


def drawing(
    statistic: str, subject: Subject, reading: Reading, mu: float, method: str, progress: Progress
) -> DrawnTest:
    experiment = subject.experiment
    size = 1 if subject.region else len(reading.yields.channels) + len(reading.parameters)
    toys = min(max(_DRAWING_BUDGET // size, _LEAST_TOYS), _MOST_TOYS)
    chosen = named(_drawn_by(statistic, method))
    test = sc.hypotest(experiment, mu, statistic, chosen, progress=progress)
    drawn = sc.spectrum(test.experiment, statistic, mu=mu, toys=toys, ensemble="fitted")
    return DrawnTest(test, drawn, toys)


def distribution(drawing: DrawnTest) -> Chart:
    return charts.tested_chart(drawing.test, drawing.spectrum)


def distribution_note(drawing: DrawnTest) -> str:
    test = drawing.test
    guarded = md("The default reports statistics-only values: {{tails}}.", tails=_tails(test))
    return md(
        "At {{name}} = {{mu}}: {{tails}} ({{how}}). {{guarded}} {{note}}",
        name=name_of_mu(test.experiment),
        mu=f"{test.mu:g}",
        tails=_tails(test.lhc),
        how=test.method.label,
        guarded=guarded if test.statistics_only else "",
        note=drawing.spectrum.note,
    )


def _tails(test: sc.HypothesisTest) -> Markup:
    values = {name: limit_views.equation(value) for name, value in test.tails().items()}
    return md(r"$p_\mu$ {{p_mu}}, $\mathrm{CL}_b$ {{cl_b}} and $\mathrm{CL}_s$ {{cls}}", **values)


def distribution_script(setup: str, drawing: DrawnTest, method: str) -> str:
    name, mu, toys = drawing.test.statistic, drawing.test.mu, drawing.toys
    return script(
        setup,
        f"test = sc.hypotest(experiment, {mu!r}, {name!r}{argument(_drawn_by(name, method))})",
        f"drawn = spectrum(test.experiment, {name!r}, {mu=}, {toys=}, ensemble='fitted')",
        chart=charts.tested_chart,
        of="test, drawn",
        uses=[sc.spectrum],
    )
