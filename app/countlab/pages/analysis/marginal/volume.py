"""The parameters that make the marginal and the profile limit differ."""

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.scripts import script
from countlab.pages.analysis.work import Subject
from countlab.plots.chart import Chart
from countlab.plots.marginal import densities_chart, ranking_chart
from countlab.ui import Choices, Rows, md
from stats_core.report.numbers import at_place, place_of
from stats_core.types import Progress

MEANING = md(
    r"""
Profiling keeps the height of the likelihood's peak at each $\mu$. Marginalising multiplies that
height by the peak's width, so the two differ only if the width changes with $\mu$. To show this
alone, both limits here follow the Bayesian rule with a flat prior. The profile one is therefore
not the $\mathrm{CL}_s$ limit. The two limits of the Result tab also test in different ways, and
can differ by more: "Which to quote", below, says why.
"""
)
RANKING_NOTE = (
    "A parameter's bar is how far the limit moves when it alone is marginalised and all others "
    "are profiled. The bars add up to the last. Shifts within their errors are not ranked."
)


def volumes(subject: Subject, cl: float, progress: Progress) -> sc.MarginalAgainstProfile:
    return sc.marginal_against_profile(subject.experiment, cl, progress=progress)


def summary(volumes: sc.MarginalAgainstProfile) -> str:
    unit = volumes.experiment.unit
    on = f"On this tab μ stands for {unit.of_mu}. " if unit else ""
    return f"{on}{volumes.summary()} {volumes.note}"


def ranking(volumes: sc.MarginalAgainstProfile) -> Chart:
    return ranking_chart(volumes)


def ranking_numbers(volumes: sc.MarginalAgainstProfile) -> Rows:
    return Rows(["parameter", "shift", "error"], volumes.account())


def ranking_script(setup: str, cl: float) -> str:
    return script(setup, _line(cl), chart=ranking_chart, of="found")


def strength(volumes: sc.MarginalAgainstProfile) -> Chart:
    return densities_chart(volumes)


def strength_note(volumes: sc.MarginalAgainstProfile) -> Markup:
    return md(
        r"The band is the Monte Carlo error. The chains converged: $\hat{R}$ = {{r_hat}}.",
        r_hat=f"{volumes.r_hat:.3f}",
    )


def strength_script(setup: str, cl: float) -> str:
    return script(setup, _line(cl), chart=densities_chart, of="found")


def _chosen(volumes: sc.MarginalAgainstProfile, nuisance: str) -> str:
    """The first of the ranking, until the visitor chooses one that this analysis has."""
    return nuisance if nuisance in volumes.parameters else next(iter(volumes.parameters))


def choices(volumes: sc.MarginalAgainstProfile) -> Choices:
    return Choices(list(volumes.parameters))


def parameter(volumes: sc.MarginalAgainstProfile, nuisance: str) -> Chart:
    return densities_chart(volumes, _chosen(volumes, nuisance))


def parameter_note(volumes: sc.MarginalAgainstProfile, nuisance: str) -> Markup:
    own = volumes.parameters[_chosen(volumes, nuisance)].densities
    place = place_of(own.spread, 3)  # further digits are the noise of the fit
    return md(
        "The best fit is {{best}}. The posterior has the mean {{mean}} and the standard deviation "
        r"{{spread}}. In both curves, $\mu$ and the other parameters are free.",
        **{name: at_place(getattr(own, name), place) for name in ("best", "mean", "spread")},
    )


def parameter_script(setup: str, volumes: sc.MarginalAgainstProfile, nuisance: str) -> str:
    of = f"found, {_chosen(volumes, nuisance)!r}"
    return script(setup, _line(volumes.cl), chart=densities_chart, of=of)


def parameter_rows(volumes: sc.MarginalAgainstProfile) -> Rows:
    header = ["Parameter", "Rank", "Shift [%]", "Best fit", "Posterior mean", "Posterior spread"]
    return Rows(header, Rows.of(volumes.records()).rows)


def _line(cl: float) -> str:
    return f"found = sc.marginal_against_profile(experiment, {cl=})"
