"""What particular fields quote: model-independent limits, intervals, and on/off excesses."""

from typing import Any

import param

import stats_core as sc
from countlab.pages._shared import limit_views, result_views
from countlab.pages._shared.method import named
from countlab.pages._shared.units import luminosity_in
from countlab.pages.analysis.patience import patiently
from countlab.pages.analysis.work import Reading, Subject
from countlab.ui import Card, Control, Fold, Grid, State, Table, Text, When
from stats_core.types import Progress


class PaperState(State):
    luminosity = param.Number(
        None,
        bounds=(1e-20, 1e20),
        allow_None=True,
        label="Luminosity in fb⁻¹, for the visible cross-section",
    )
    two_sided: param.Selector[str] = param.Selector(
        objects={"None": "none", "Usual": "usual", "Power-constrained": "constrained"},
        label="Interval",
        doc="Dark-matter searches hold its upper end at the −1σ expected one or above.",
    )


def given_luminosity(luminosity: float | None, unit: dict[str, Any]) -> float | None:
    return luminosity or luminosity_in(unit)


def model_independent(
    reading: Reading, given_luminosity: float | None, cl: float, method: str, progress: Progress
) -> sc.ModelIndependent:
    advice = "Choose the asymptotic method, or run countlab model-independent."
    with patiently(progress, advice) as report:
        return sc.model_independent(
            reading.analysis, given_luminosity, cl, named(method), progress=report
        )


def _min_power(two_sided: str) -> float | None:
    return sc.MIN_POWER if two_sided == "constrained" else None


def interval(
    subject: Subject, two_sided: str, cl: float, method: str, progress: Progress
) -> sc.Interval | None:
    if not subject.experiment.has_data:
        return None
    floor = _min_power(two_sided)
    return sc.interval(subject.experiment, cl, named(method), min_power=floor, progress=progress)


def interval_band(
    subject: Subject, two_sided: str, cl: float, method: str, progress: Progress
) -> sc.ExpectedIntervals:
    experiment = subject.experiment
    return sc.expected_intervals(
        experiment if experiment.has_data else sc.blinded(experiment),
        cl,
        named(method),
        min_power=_min_power(two_sided),
        ensemble="fitted" if experiment.has_data else "nominal",
        progress=progress,
    )


def _is_on_off(reading: Reading) -> bool:
    analysis = reading.analysis
    return analysis.has_data and any(each.role == "m" for each in analysis.columns)


def runs(reading: Reading) -> dict[str, sc.Excess]:
    analysis = reading.analysis
    return {name: sc.excess(analysis.experiment_of(run)) for name, run in analysis.regions.items()}


JOBS = model_independent, interval, interval_band, runs

RUNS = When(
    _is_on_off,
    Table(
        "excess",
        "Excess over the off region",
        result_views.excess_rows,
        below=lambda: "Li and Ma's significance has the sign of the excess, and is asymptotic.",
    ),
)

FOLDS = [
    Fold(
        "Model-independent limits",
        Control("luminosity", slider=False),
        Table(
            "model-independent",
            "Limits for any signal, region by region",
            result_views.model_independent_rows,
            below=result_views.model_independent_note,
        ),
    ),
    Fold(
        "Feldman-Cousins interval",
        Control("two_sided"),
        When(
            lambda two_sided: two_sided != "none",
            Grid(
                When(
                    lambda reading: reading.analysis.has_data,
                    Card("Observed interval", Text(result_views.interval_tile)),
                ),
                Table(
                    "interval-band",
                    "Expected upper ends",
                    result_views.interval_band_rows,
                    below=result_views.interval_band_note,
                ),
            ),
            Text(limit_views.interval_sentence),
        ),
    ),
]
