"""The sensitivity against exposure."""

from functools import partial

import param

import stats_core as sc
from countlab.pages._shared.exposures import curve_rows, exposures
from countlab.pages._shared.scripts import Spaced, script
from countlab.pages.analysis.work import Subject
from countlab.plots.sensitivity import Scale, limit_chart, significance_chart
from countlab.ui import Control, Figure, Fold, Grid, Inline, Rows, State, Text
from stats_core.types import Progress


class OutlookState(State):
    max_exposure = param.Number(
        10, bounds=(1, 1e4), softbounds=(2, 1000), label="Largest exposure, relative to today's"
    )
    uncertainty: param.Selector[str] = param.Selector(
        objects={"Shrink": "shrinks", "Stay fixed": "fixed"},
        label="Relative errors of the backgrounds",
    )


def outlook(
    subject: Subject, exposures: Spaced, uncertainty: sc.Uncertainty, cl: float, progress: Progress
) -> sc.Sensitivity:
    """The significance is that of the file's own signal, whatever the unit."""
    experiment = sc.adjust(subject.experiment, signal_scale=subject.experiment.given_mu)
    return sc.sensitivity(experiment, exposures, uncertainty, cl=cl, progress=progress)


def _result(setup: str, subject: Subject, exposures: Spaced, uncertainty: str, cl: float) -> str:
    own = f"experiment = sc.adjust(experiment, signal_scale={subject.experiment.given_mu!r})"
    line = f"result = sc.sensitivity(experiment, {exposures}, {uncertainty!r}, {cl=})"
    return "\n".join([setup, *[own] * (subject.experiment.given_mu != 1), line])


def _note(outlook: sc.Sensitivity) -> str:
    return (
        "Every signal and background grows with the exposure. The curves are medians, and use no "
        f"count of a signal region. {outlook.note}"
    )


def _scale(subject: Subject) -> Scale:
    return Scale(subject.experiment.unit, subject.experiment.given_mu)


def _rows(outlook: sc.Sensitivity, subject: Subject) -> Rows:
    return curve_rows(outlook, _scale(subject))


def _limit_script(outlook_lines: str, subject: Subject) -> str:
    scaled = subject.experiment.unit is not None
    of = "result" + f", scale={_scale(subject)}" * scaled
    return script(outlook_lines, chart=limit_chart, of=of, uses=[Scale, sc.Unit] * scaled)


RESULTS = {
    "exposures": Inline(partial(exposures, least=0.5, points=7)),
    "outlook_lines": Inline(_result),
}
FOLD = Fold(
    "Sensitivity against exposure",
    Grid(Control("max_exposure", log=True), Control("uncertainty")),
    Grid(
        Figure(
            "exposure-significance",
            "If the signal is there",
            lambda outlook: significance_chart(outlook),
            python=lambda outlook_lines: script(
                outlook_lines, chart=significance_chart, of="result"
            ),
            numbers=_rows,
            height=260,
        ),
        Figure(
            "exposure-limit",
            "If it is not",
            lambda outlook, subject: limit_chart(outlook, scale=_scale(subject)),
            python=_limit_script,
            numbers=_rows,
            height=260,
        ),
    ),
    Text(_note, style="note"),
)
