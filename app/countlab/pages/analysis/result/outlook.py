"""The sensitivity against exposure."""

from collections.abc import Callable

import numpy as np
import param

import stats_core as sc
from countlab.pages._shared.scripts import Spaced, script
from countlab.pages.analysis.work import Subject
from countlab.plots.chart import Chart
from countlab.plots.sensitivity import limit_chart, significance_chart
from countlab.ui import Control, Figure, Fold, Grid, Rows, State, Text
from stats_core.types import Progress

_LEAST_EXPOSURE = 0.5
_POINTS = 7


class OutlookState(State):
    max_exposure = param.Number(
        10, bounds=(1, 1e4), softbounds=(2, 1000), label="Largest exposure, relative to today's"
    )
    uncertainty: param.Selector[str] = param.Selector(
        objects={"Shrink": "shrinks", "Stay fixed": "fixed"},
        label="Relative errors of the backgrounds",
    )


def _exposures(max_exposure: float) -> Spaced:
    return Spaced("geomspace", _LEAST_EXPOSURE, max_exposure, _POINTS)


def outlook(
    subject: Subject,
    max_exposure: float,
    uncertainty: sc.Uncertainty,
    cl: float,
    progress: Progress,
) -> sc.Sensitivity:
    exposures = np.asarray(_exposures(max_exposure))
    return sc.sensitivity(subject.experiment, exposures, uncertainty, cl=cl, progress=progress)


def _rows(outlook: sc.Sensitivity) -> Rows:
    names = ["exposure", "signal", "background", "z_asimov", "limit_asimov"]
    names += ["z_exact", "limit_exact"] * outlook.has_exact
    return Rows(names, list(zip(*(getattr(outlook, name) for name in names), strict=True)))


def _note(outlook: sc.Sensitivity) -> str:
    return (
        "Every signal and background grows with the exposure. The curves are medians, and use no "
        f"count of a signal region. {outlook.note}"
    )


def _figure(name: str, title: str, chart: Callable[[sc.Sensitivity], Chart]) -> Figure:
    def python(setup: str, max_exposure: float, uncertainty: str, cl: float) -> str:
        line = f"sc.sensitivity(experiment, {_exposures(max_exposure)}, {uncertainty!r}, {cl=})"
        return script(setup, f"result = {line}", chart=chart, of="result")

    return Figure(
        name, title, lambda outlook: chart(outlook), python=python, numbers=_rows, height=260
    )


FOLD = Fold(
    "Sensitivity against exposure",
    Grid(Control("max_exposure", log=True), Control("uncertainty")),
    Grid(
        _figure("exposure-significance", "If the signal is there", significance_chart),
        _figure("exposure-limit", "If it is not", limit_chart),
    ),
    Text(_note, style="note"),
)
