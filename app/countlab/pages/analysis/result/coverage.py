"""A check by toys that a method's limit covers a chosen signal."""

import param
from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.limit_views import limit_cell
from countlab.pages.analysis.work import Subject
from countlab.ui import Control, Fold, Grid, Rows, State, Table, Text, md
from stats_core.report.numbers import Measured, level, percent
from stats_core.types import Progress

_CLEAR = 3
"""A coverage this many errors below the confidence level is no accident of the toys."""
_PROCEDURES = {
    "Asymptotic: quick": "asymptotic",
    "Default: slow": "default",
    "Profile by toys: slow": "profile",
    "Marginal by toys: slow": "marginal",
}


class CoverageState(State):
    true_mu = param.Number(
        None,
        bounds=(0, None),
        allow_None=True,
        label=r"True $\mu$",
        doc="In units of the file's signal. If empty, the median expected limit.",
    )
    checked: param.Selector[str] = param.Selector(objects=_PROCEDURES, label="Method to check")
    experiments = param.Integer(1000, bounds=(10, 1_000_000), label="Pseudo-experiments")


def coverage_mu(subject: Subject, quick: sc.Headline, true_mu: float | None) -> float:
    if true_mu is None:
        return float(f"{quick.limit.median.value or subject.experiment.given_mu:.2g}")
    return true_mu * subject.experiment.given_mu


def coverage(
    subject: Subject,
    coverage_mu: float,
    checked: sc.Procedure,
    experiments: int,
    rule: sc.Rule,
    cl: float,
    progress: Progress,
) -> sc.Coverage:
    toys = None if sc.is_exact(subject.experiment) else experiments
    return sc.coverage(
        subject.experiment, None, coverage_mu, checked, rule, cl, toys=toys, progress=progress
    )


def rows(coverage: sc.Coverage) -> Rows:
    unit = coverage.experiment.unit
    truth = limit_cell(coverage.mu.item(), unit or 1.0)
    found = [truth, Measured(coverage.coverage.item(), coverage.error.item())]
    return Rows(
        ["Method", unit.label if unit else md(r"True $\mu$"), "Coverage", "Pseudo-experiments"],
        [[coverage.procedure.capitalize(), *found, coverage.toys or "all, by an exact sum"]],
    )


def verdict(coverage: sc.Coverage) -> Markup:
    share, cl = coverage.coverage.item(), coverage.cl
    # The error that the share would have if the method covered just as it claims.
    error = (cl * (1 - cl) / coverage.toys) ** 0.5 if coverage.toys else 0.0
    finding = "is consistent with"
    if abs(share - cl) > _CLEAR * error:
        finding = "falls short of" if share < cl else "is more than"
    return md(
        "The limit lies at or above the true signal in {{share}} of experiments, which "
        "**{{finding}}** its {{level}}. They are drawn with every nuisance parameter at its "
        "nominal value. {{cls}} {{note}}",
        share=percent(round(share, 3)),
        finding=finding,
        level=level(cl),
        cls="CLs is built to cover more than its level." * (coverage.rule == "cls"),
        note=coverage.note,
    )


FOLD = Fold(
    "Coverage check by toys",
    Grid(Control("checked"), Control("true_mu"), Control("experiments", slider=False), columns=3),
    Table("coverage", "How often the limit covers the true signal", rows),
    Text(verdict),
)
