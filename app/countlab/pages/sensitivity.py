"""The Sensitivity page: what an experiment will reach with more exposure."""

import math
from collections.abc import Callable
from typing import Any

import param
from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import units
from countlab.pages._shared.background import DesignState, constraint, constraint_controls, design
from countlab.pages._shared.exposures import curve_rows, exposures
from countlab.pages._shared.result_views import bound
from countlab.pages._shared.scripts import Spaced, design_line, script
from countlab.plots.chart import Chart
from countlab.plots.sensitivity import Scale, limit_chart, significance_chart
from countlab.ui import (
    Background,
    Control,
    Figure,
    Fold,
    Grid,
    Group,
    Inline,
    Page,
    Presets,
    Rows,
    Table,
    Text,
    When,
    md,
)
from stats_core.progress import stages
from stats_core.types import Progress

_OPPOSITE: dict[sc.Uncertainty, sc.Uncertainty] = {"shrinks": "fixed", "fixed": "shrinks"}

PRESETS: dict[str, dict[str, Any]] = {
    "s = 10, b = 20": {},
    "Limited by systematics": {"model": "log_normal", "sigma_rel": 0.1, "uncertainty": "fixed"},
    "A rare search": {"model": "known", "s": 1.5, "b": 0.2, "max_exposure": 20},
    "A small bump": {"s": 50, "b": 2000, "tau": 5},
}

DEFINITIONS = md(
    r"""
The exposure $L$ multiplies both $s$ and $b$. Half of all experiments do better than a **median**.

- **Asimov** analyses the data that equal their expectation with the large-sample formulas. Over a
  known background, $Z_A = \sqrt{2 \left[ (s + b) \ln(1 + s / b) - s \right]}$.
- **Exact** sums over every outcome for the median significance from $q_0$, and the median CLs
  limit from $\tilde q_\mu$. It differs where counts are few, and there it is the one to quote.
- An error that **shrinks** is statistical: the control region grows too, and the relative error
  falls as $1 / \sqrt{L}$. A **fixed** one is systematic, and puts a ceiling on the significance.
"""
)


class SensitivityState(DesignState, units.UnitState):
    s = param.Number(10, bounds=(0.001, 1e6), softbounds=(0.1, 100), label="s, expected signal")
    b = param.Number(
        20, bounds=(0, 1e6), softbounds=(0, 100), step=0.1, label="b, expected background"
    )
    uncertainty: Any = param.Selector(
        objects={"Shrinks": "shrinks", "Stays fixed": "fixed"},
        label="With more exposure, its relative error",
    )
    max_exposure = param.Number(100, bounds=(2, 1e5), softbounds=(2, 1e4), label="Largest exposure")
    efficiency = param.String(doc="As 30% or 0.3.")

    def withheld(self) -> set[str]:
        return super().withheld() | set(self.unused_units())


def scale(experiment: sc.Experiment, unit: dict[str, Any]) -> Scale:
    if unit.get("efficiency_error"):
        raise sc.InputError("efficiency", "A projection takes the efficiency without an error.")
    physical = units.in_unit(experiment, unit)
    return Scale(physical.unit, physical.given_mu)


def asimov(
    experiment: sc.Experiment, exposures: Spaced, cl: float
) -> dict[sc.Uncertainty, sc.Sensitivity]:
    return {way: sc.sensitivity(experiment, exposures, way, cl, exact=False) for way in _OPPOSITE}


def exact(
    experiment: sc.Experiment,
    exposures: Spaced,
    uncertainty: sc.Uncertainty,
    cl: float,
    progress: Progress,
) -> sc.Sensitivity:
    return sc.sensitivity(experiment, exposures, uncertainty, cl, progress=progress)


def today(experiment: sc.Experiment, cl: float) -> sc.Sensitivity:
    return sc.sensitivity(experiment, 1, cl=cl)


def reach(
    experiment: sc.Experiment, uncertainty: sc.Uncertainty, progress: Progress
) -> list[sc.DiscoveryReach]:
    return [
        sc.discovery_reach(experiment, z, uncertainty, progress=report)
        for z, report in zip((3, 5), stages(progress, 1, 1), strict=True)
    ]


def _is_known(experiment: sc.Experiment) -> bool:
    return bool(experiment.inputs["model"] == "known")


def _best(exact: float | None, asimov: float | None) -> float | None:
    return asimov if exact is None else exact


def summary(today: sc.Sensitivity, reach: list[sc.DiscoveryReach], scale: Scale) -> Markup:
    def needs(goal: sc.DiscoveryReach) -> Markup:
        exposure = _best(goal.exposure_exact, goal.exposure_asimov)
        if exposure is not None:
            template = "{{z}}σ takes **{{exposure}}×** the exposure"
        elif goal.z_ceiling <= goal.z:
            template = "**no exposure** reaches {{z}}σ"
        else:
            template = "{{z}}σ is beyond any practical exposure"
        return md(template, z=f"{goal.z:g}", exposure=exposure)

    mu = _best(today.limit_exact[0], today.limit_asimov[0])
    limit = md(r"$\mu$ < **{{mu}}**", mu=mu)
    if scale.unit and mu:
        limit = md("**{{bound}}**", bound=bound(scale.unit, mu * scale.nominal))
    ceiling = reach[0].z_ceiling
    why = md("The error on $b$ holds the significance near {{z}}σ at most.", z=ceiling)
    return md(
        r"With today's exposure, expect **{{z}}σ** if the signal is there, and a limit of "
        "{{limit}} if it is not. From here, {{three}}, and {{five}}. {{why}}",
        z=_best(today.z_exact[0], today.z_asimov[0]),
        limit=limit,
        three=needs(reach[0]),
        five=needs(reach[1]),
        why=why if ceiling < math.inf else "",
    )


def reach_rows(reach: list[sc.DiscoveryReach]) -> Rows:
    return Rows(
        ["For a median of", *(f"{goal.z:g}σ" for goal in reach)],
        [
            ["Signal events, exact", *(goal.signal_exact for goal in reach)],
            ["Signal events, Asimov", *(goal.signal_asimov for goal in reach)],
            ["Exposure, exact", *(goal.exposure_exact for goal in reach)],
            ["Exposure, Asimov", *(goal.exposure_asimov for goal in reach)],
        ],
    )


def reach_note(reach: list[sc.DiscoveryReach]) -> str:
    note = next((goal.note for goal in reach if goal.note), "")
    return f"Either that signal at today's exposure, or that exposure with this signal. {note}"


def significance_note(exact: sc.Sensitivity) -> str:
    return exact.note or "Half of all experiments with this signal do better than the curve."


def limit_note(cl: float) -> Markup:
    return md(
        r"The {{level}}% CLs limit. Below $\mu = 1$, the median experiment excludes this signal.",
        level=f"{100 * cl:.10g}",
    )


def _figure(name: str, title: str, chart: Callable[..., Chart], note: Callable[..., str]) -> Figure:
    def draw(
        asimov: dict[sc.Uncertainty, sc.Sensitivity],
        uncertainty: sc.Uncertainty,
        scale: Scale,
        exact: sc.Sensitivity | None = None,
    ) -> Chart:
        other = asimov[_OPPOSITE[uncertainty]]
        scaled = [scale] * (chart is limit_chart)
        contrast = None if _is_known(other.experiment) else other
        return chart(exact or asimov[uncertainty], contrast, *scaled)

    def python(
        experiment: sc.Experiment,
        exposures: Spaced,
        uncertainty: sc.Uncertainty,
        cl: float,
        scale: Scale,
    ) -> str:
        scaled = chart is limit_chart and scale.unit is not None
        opposite = _OPPOSITE[uncertainty]
        other = f"sc.sensitivity(experiment, exposure, {opposite!r}, {cl=}, exact=False)"
        return script(
            design_line(experiment),
            f"exposure = {exposures}",
            f"result = sc.sensitivity(experiment, exposure, {uncertainty!r}, {cl=})",
            f"other = {None if _is_known(experiment) else other}",
            f"print(sc.discovery_reach(experiment, 5, {uncertainty!r}))",
            chart=chart,
            of="result, other" + f", {scale}" * scaled,
            uses=[Scale, sc.Unit] * scaled,
        )

    return Figure(
        name,
        title,
        draw,
        python=python,
        below=note,
        numbers=lambda exact, scale: curve_rows(exact, scale),
        height=280,
    )


PAGE = Page(
    path="/sensitivity",
    title="Sensitivity",
    question="What will my experiment reach?",
    group="Tools",
    order=4,
    state=SensitivityState,
    results={
        "constraint": Inline(constraint),
        "exposures": Inline(exposures),
        "unit": Inline(units.unit),
        "scale": Inline(scale),
        "experiment": Inline(lambda constraint, s, b: design(constraint, s, b)),
        **{job.__name__: Background(job, shared=True) for job in (asimov, today, reach, exact)},
    },
    controls=[
        Presets(PRESETS, keeps=units.UNIT_SETTINGS),
        Group("At today's exposure", Control("s", log=True), "b"),
        constraint_controls(Control("uncertainty", when=lambda model: model != "known")),
        Group(
            "Physical units",
            "quantity",
            When(units.is_physical, *units.EXPOSURE_CONTROLS, units.NAME_CONTROL),
        ),
        Group("More", Control("max_exposure", log=True), Control("cl", slider=False), folded=True),
    ],
    content=[
        Text(summary, style="lead"),
        Grid(
            _figure(
                "significance", "If the signal is there", significance_chart, significance_note
            ),
            _figure("limit", "If it is not", limit_chart, limit_note),
        ),
        Table("reach", "What a discovery needs", reach_rows, below=reach_note),
        Fold("What the curves are", Text(DEFINITIONS)),
    ],
)
