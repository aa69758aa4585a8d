"""The jobs of the Fit tab."""

from dataclasses import replace
from typing import Any

import stats_core as sc
from countlab.pages._shared.method import named
from countlab.pages.analysis.work import Reading, Subject
from stats_core.types import Progress

FIT_OPTIONS: dict[str, dict[str, Any]] = {
    "positive": {},
    "any": {"non_negative": False},
    "zero": {"mu": 0},
}


def floats(reading: Reading, fit_mu: str) -> bool:
    """Whether the fit has a mu to find."""
    return fit_mu != "zero" and bool(reading.regions)


def keeps_controls(subject: Subject, reading: Reading) -> bool:
    """Whether it is blind, but the counts of its control regions are real."""
    return not subject.experiment.has_data and bool(reading.analysis.observed_channels)


def _known(experiment: sc.Experiment, subject: Subject, reading: Reading) -> sc.Experiment:
    return replace(experiment, has_data=True) if keeps_controls(subject, reading) else experiment


def injected(subject: Subject, reading: Reading, fit_mu: str) -> float:
    """The mu of the expected counts that stand in for data."""
    return subject.experiment.given_mu * floats(reading, fit_mu)


def fitted_data(subject: Subject, reading: Reading, fit_mu: str) -> sc.Experiment:
    if subject.experiment.has_data:
        return subject.experiment
    known = _known(subject.experiment, subject, reading)
    return sc.asimov(known, injected(subject, reading, fit_mu))


def fit(fitted_data: sc.Experiment, fit_mu: str) -> sc.FitResult:
    return sc.fit(fitted_data, **FIT_OPTIONS[fit_mu])


def best_mu(fitted_data: sc.Experiment, fit_mu: str, progress: Progress) -> sc.BestMu:
    return sc.best_mu(fitted_data, progress=progress, **FIT_OPTIONS[fit_mu])


def impacts(fitted_data: sc.Experiment, progress: Progress) -> sc.Impacts:
    return sc.impacts(fitted_data, progress=progress)


def goodness(subject: Subject, fit_mu: str, method: str, progress: Progress) -> sc.GoodnessOfFit:
    chosen = named(method) if method in ("toys", "asymptotic") else None
    mu = FIT_OPTIONS[fit_mu].get("mu")
    return sc.goodness_of_fit(subject.experiment, mu, chosen, progress=progress)


def yield_options(
    subject: Subject, reading: Reading, fit_stage: str, fit_mu: str
) -> dict[str, Any]:
    """Without data there is no fit of all channels, so the nearest stage stands in for it."""
    if subject.experiment.has_data:
        return {"stage": fit_stage, **FIT_OPTIONS[fit_mu]}
    nearest = "controls" if keeps_controls(subject, reading) else "prefit"
    stage = nearest if fit_stage == "postfit" else fit_stage
    return {"stage": stage, **FIT_OPTIONS[fit_mu], "blind": True}


def predicted(subject: Subject, reading: Reading, fit_stage: str, fit_mu: str) -> sc.Yields:
    """Yields show the file's own signal, and so have no unit."""
    options = yield_options(subject, reading, fit_stage, fit_mu)
    return sc.yields(_known(subject.plain, subject, reading), **options)
