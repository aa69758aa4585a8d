"""The figures, menus and captions of the Fit tab."""

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.units import name_of_mu
from countlab.pages.analysis.fit.work import floats
from countlab.pages.analysis.work import Reading, Subject
from countlab.plots import fits
from countlab.plots.chart import Chart
from countlab.plots.predictions import prediction_chart
from countlab.ui import Choices, Rows, md, number, setter

MOST_DOWNLOADED = 100
"""The rows of the correlation matrix in a download."""
_POOR = 0.05

_STAGES = {
    "postfit": "After a fit of all channels.",
    "prefit": "Before any fit. Free normalisations are at their starting values, with no error.",
    "controls": "After a fit of the control regions alone, without signal.",
}


def without_data(subject: Subject, reading: Reading, fit_mu: str) -> Markup:
    if subject.experiment.has_data:
        return Markup()
    return md(
        r"No count of a signal region is used. The fits are to the counts expected for $\mu$ = "
        "{{mu}}, and show what errors, constraints and impacts to expect.",
        mu=int(floats(reading, fit_mu)),
    )


def interval_note(best_mu: sc.BestMu) -> Markup:
    return md(
        r"The errors reach to where $-2\ln L$ has risen by 1. The statistical one holds every "
        "constrained parameter at its best value, and the systematic one is the rest in "
        "quadrature. {{note}}",
        note=best_mu.note,
    )


def goodness_note(goodness: sc.GoodnessOfFit) -> str:
    if not goodness.dof:
        return "The model has as many free parameters as there are bins, so this tests little."
    verdict = "describes the data poorly" if goodness.p < _POOR else "is consistent with the data"
    return (
        f"The fitted model {verdict}: p is the chance of a fit at least as bad, measured against "
        "a model that meets every count."
    )


def drawn(predicted: sc.Yields, fit_channel: str, fit_rows: str) -> tuple[str | None, str]:
    """The one channel to draw, if this file has it, and what the columns are."""
    channel = fit_channel if fit_channel in binned(predicted) else None
    return channel, "bin" if channel or fit_rows == "bin" else "channel"


def binned(predicted: sc.Yields) -> list[str]:
    """The channels that are worth a figure of their own."""
    names, sizes = predicted.channels.names, predicted.sizes
    return [name for name, size in zip(names, sizes, strict=True) if size > 1 < len(names)]


def channels(predicted: sc.Yields) -> Choices:
    return Choices(["All channels", *binned(predicted)])


def prediction_figure(predicted: sc.Yields, fit_channel: str, fit_rows: str) -> Chart:
    channel, by = drawn(predicted, fit_channel, fit_rows)
    return prediction_chart(predicted, channel, by=by)


def prediction_note(predicted: sc.Yields, fit_stage: str) -> str:
    instead = "Post-fit yields need the counts of the signal regions, so these stand in. "
    band = "The hatching is one standard deviation of the prediction."
    stage = instead * (predicted.stage != fit_stage) + _STAGES[predicted.stage]
    return f"{stage} {band} {predicted.note}"


def page_of(parameters: int, fit_page: int) -> int:
    """The page may be that of a larger file."""
    return min(fit_page, fits.page_count(parameters))


def pager(fit: sc.FitResult, fit_page: int) -> Markup:
    size = len(fit.parameters)
    page, last = page_of(size, fit_page), fits.page_count(size)
    if last == 1:
        return Markup()
    steps = {"First": 1, "Previous": page - 1, "Next": page + 1, "Last": last}
    others = set(range(1, last + 1)) - {page}
    buttons = [setter(text, "fit_page", to) for text, to in steps.items() if to in others]
    first, end = (page - 1) * fits.PER_PAGE + 1, min(page * fits.PER_PAGE, size)
    return Markup(" ").join([f"Parameters {first} to {end} of {size}.", *buttons])


def pulls_figure(fit: sc.FitResult, fit_page: int) -> Chart:
    return fits.pulls_chart(fit, page_of(len(fit.parameters), fit_page))


def parameter_rows(fit: sc.FitResult) -> Rows:
    table = fit.table()
    (_, *of_mu), *others = table.rows
    return Rows(table.header, [[name_of_mu(fit.experiment), *of_mu], *others])


def pulls_note(fit: sc.FitResult) -> str:
    return (
        "Those that the fit changes most come first. A bar narrower than the inner band means "
        f"that the data constrain the parameter further. {fit.note}"
    )


def ranking_figure(impacts: sc.Impacts, fit_page: int) -> Chart:
    return fits.ranking_chart(impacts, page_of(len(impacts), fit_page))


def ranking_note(impacts: sc.Impacts) -> Markup:
    return md(
        "Each bar is the shift of the best {{name}} = {{mu}} with one parameter held a standard "
        "deviation up or down, and the others refitted. Here it may be negative, to show every "
        "shift.",
        name=name_of_mu(impacts.experiment),
        mu=number(impacts.fit.mu),
    )


def impact_rows(impacts: sc.Impacts) -> Rows:
    table = impacts.table()
    unit = f", {impacts.experiment.unit.of_mu}" if impacts.experiment.unit else ""
    return Rows([*table.header[:-4], *(name + unit for name in table.header[-4:])], table.rows)


def correlation_note(fit: sc.FitResult) -> str:
    if len(fit.parameters) < fits.MOST_CORRELATED:
        return ""
    return (
        f"The {fits.MOST_CORRELATED} with the strongest correlations. "
        f"The numbers to download have up to {MOST_DOWNLOADED}."
    )
