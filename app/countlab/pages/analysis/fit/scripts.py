"""The Python that reproduces each figure of the Fit tab."""

from collections.abc import Callable

import stats_core as sc
from countlab.pages._shared.scripts import call, script
from countlab.pages.analysis.fit import views, work
from countlab.pages.analysis.work import Reading, Subject
from countlab.plots.chart import Chart
from countlab.plots.fits import correlation_chart, profile_chart, pulls_chart, ranking_chart
from countlab.plots.predictions import prediction_chart

_CONTROLS = """\
from dataclasses import replace
experiment = replace(experiment, has_data=True)  # its control regions keep their counts"""


def fit_setup(setup: str, subject: Subject, reading: Reading, fit_mu: str) -> str:
    """The lines that leave the experiment as it is fitted."""
    if subject.experiment.has_data:
        return setup
    expected = f"experiment = sc.asimov(experiment, {work.injected(subject, reading, fit_mu)})"
    return "\n".join([*_known(setup, subject, reading), expected])


def profile(fit_setup: str, fit_mu: str) -> str:
    best = call("sc.best_mu", "experiment", **work.FIT_OPTIONS[fit_mu])
    return script(fit_setup, f"best = {best}", "print(best)", chart=profile_chart, of="best")


def prediction(
    plain_setup: str,
    subject: Subject,
    reading: Reading,
    predicted: sc.Yields,
    fit_stage: str,
    fit_mu: str,
    fit_rows: str,
    fit_channel: str,
) -> str:
    options = work.yield_options(subject, reading, fit_stage, fit_mu)
    channel, by = views.drawn(predicted, fit_channel, fit_rows)
    return script(
        *_known(plain_setup, subject, reading),
        f"yields = {call('sc.yields', 'experiment', **options)}",
        f"print(yields.table({fit_rows!r}))",
        chart=prediction_chart,
        of=f"yields, {channel!r}, {by=}",
    )


def pulls(fit_setup: str, fit_mu: str, fit: sc.FitResult, fit_page: int) -> str:
    page = views.page_of(len(fit.parameters), fit_page)
    return _of_the_fit(fit_setup, fit_mu, pulls_chart, f"fit, {page=}")


def correlations(fit_setup: str, fit_mu: str) -> str:
    return _of_the_fit(fit_setup, fit_mu, correlation_chart, "fit")


def ranking(fit_setup: str, impacts: sc.Impacts, fit_page: int) -> str:
    page = views.page_of(len(impacts), fit_page)
    ranked = "impacts = sc.impacts(experiment)"
    return script(fit_setup, ranked, chart=ranking_chart, of=f"impacts, {page=}")


def _known(setup: str, subject: Subject, reading: Reading) -> list[str]:
    return [setup, *[_CONTROLS] * work.keeps_controls(subject, reading)]


def _of_the_fit(setup: str, fit_mu: str, chart: Callable[..., Chart], of: str) -> str:
    fit = call("sc.fit", "experiment", **work.FIT_OPTIONS[fit_mu])
    return script(setup, f"fit = {fit}", chart=chart, of=of)
