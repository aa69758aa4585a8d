"""Marginal against profile, as text, tables and charts."""

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import limit_views
from countlab.pages._shared.method import argument
from countlab.pages._shared.scripts import script
from countlab.pages.analysis.marginal.work import DrawnTest, drawn_by
from countlab.plots import analysis as charts
from countlab.plots.chart import Axis, Chart
from countlab.plots.distributions import HYPOTHESES
from countlab.plots.layers import Band, Line, Points
from countlab.plots.palette import MUTED
from countlab.ui import legend, md

KEY = legend(
    [
        *(Band([], 0, 0, colour=colour, label=name, alpha=0.8) for name, colour in HYPOTHESES),
        Line([], [], label="Observed; the tails beyond it are shaded"),
        Points([], [], colour=MUTED, label="Toys, where the curve is exact"),
        Line([], [], colour=MUTED, label="Asymptotic", dash="dashed"),
        Points([], [], colour=MUTED, label="Mass at zero", shape="diamond"),
    ]
)


def distribution(drawing: DrawnTest | str) -> Chart:
    if isinstance(drawing, str):
        return Chart([], x=Axis(), y=Axis())
    return charts.tested_chart(drawing.test, drawing.spectrum)


def distribution_note(drawing: DrawnTest | str) -> str:
    if isinstance(drawing, str):
        return drawing
    test = drawing.test
    guarded = md("The default reports statistics-only values: {{tails}}.", tails=_tails(test))
    return md(
        r"At $\mu$ = {{mu}}: {{tails}} ({{how}}). {{guarded}} {{note}}",
        mu=f"{test.mu:g}",
        tails=_tails(test.lhc),
        how=test.method.label,
        guarded=guarded if test.statistics_only else "",
        note=drawing.spectrum.note,
    )


def _tails(test: sc.HypothesisTest) -> Markup:
    values = {name: limit_views.equation(value) for name, value in test.tails().items()}
    return md(r"$p_\mu$ {{p_mu}}, $\mathrm{CL}_b$ {{cl_b}} and $\mathrm{CL}_s$ {{cls}}", **values)


def distribution_script(setup: str, drawing: DrawnTest | str, method: str) -> str:
    if isinstance(drawing, str):
        raise sc.InputError("download", drawing)
    name, mu, toys = drawing.test.statistic, drawing.test.mu, drawing.toys
    return script(
        setup,
        f"test = sc.hypotest(experiment, {mu!r}, {name!r}{argument(drawn_by(name, method))})",
        f"drawn = spectrum(test.experiment, {name!r}, {mu=}, {toys=}, ensemble='fitted')",
        chart=charts.tested_chart,
        of="test, drawn",
        uses=[sc.spectrum],
    )
