"""The procedures whose coverage can be studied, and what their studies share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference.checks import one_channel, strengths, values
from stats_core.inference.limits import RULES, Rule
from stats_core.models.base import Experiment
from stats_core.progress import stages
from stats_core.report.numbers import percent
from stats_core.results import ExperimentResult
from stats_core.types import Floats, Progress

Procedure = Literal["default", "profile", "marginal", "asymptotic"]
PROCEDURES: dict[Procedure, str] = {
    "default": "default",
    "profile": "profile, exact",
    "marginal": "marginal",
    "asymptotic": "profile, asymptotic",
}

MAX_COVERAGE_POINTS = 10_000
_COSTS = {"default": 6, "profile": 6, "marginal": 3, "asymptotic": 1}
"""Each procedure's rough share of the time, for progress reports."""


@dataclass(frozen=True, repr=False, kw_only=True)
class ProcedureStudy(ExperimentResult):
    """A result about one procedure."""

    procedure: Procedure

    def subject(self) -> str:
        """The title without the procedure, for a table of several."""
        raise NotImplementedError

    def title(self) -> str:
        return f"{self.subject()} ({PROCEDURES[self.procedure]})"

    def guarded(self, procedure: Procedure, **values: Any) -> Self:
        """If `procedure` is the default, this study with the `values` that the guard gives."""
        if procedure != "default":
            return self
        return replace(self, unguarded=replace(self, procedure="profile"), **values)


AnyStudy = TypeVar("AnyStudy", bound=ProcedureStudy)


def each_procedure(
    study: Callable[..., AnyStudy],
    *arguments: Any,
    procedures: Sequence[Procedure] = tuple(PROCEDURES),
    progress: Progress | None = None,
    **keywords: Any,
) -> list[AnyStudy]:
    """Call `study` for each of the `procedures`. The default and the profile share their work.

    Parameters
    ----------
    study
        `coverage`, `false_discovery_rate`, `coverage_map` or `repeat_experiment`.
    *arguments, **keywords
        Passed on to it.
    procedures
        By default all four.
    progress
        Called with the fraction of the work that is done.
    """
    needed = [name for name in procedures if name != "profile" or "default" not in procedures]
    found: dict[Procedure, AnyStudy] = {}
    for name, report in zip(needed, stages(progress, *(_COSTS[n] for n in needed)), strict=True):
        found[name] = result = study(*arguments, procedure=name, progress=report, **keywords)
        found[result.lhc.procedure] = result.lhc
    if "profile" in procedures and "profile" not in found:  # pseudo-experiments share nothing
        found["profile"] = study(*arguments, procedure="profile", progress=progress, **keywords)
    return [found[name] for name in procedures]


@dataclass(frozen=True, repr=False, kw_only=True)
class LimitStudy(ProcedureStudy):
    """A result about one way of setting limits."""

    rule: Rule
    cl: float
    min_power: float

    @property
    def limit_name(self) -> str:
        return f"{percent(self.cl)} {RULES[self.rule]} limit"


def checked_procedure(procedure: Procedure | None) -> Procedure:
    return "default" if procedure is None else errors.choice("procedure", procedure, PROCEDURES)


def truths(experiment: Experiment, b: ArrayLike | None, mu: ArrayLike) -> tuple[Floats, Floats]:
    """The checked true backgrounds and signal strengths, in one shape."""
    model, nominal = one_channel(experiment)
    meaning = "It is the true background, in events."
    true_b = values("b", nominal if b is None else b, MAX_COVERAGE_POINTS, errors.count, meaning)
    if true_b.min() < model.least_b:
        raise InputError("b", f"b must be positive for a log-normal error, got 0. {meaning}")
    true_mu = strengths(experiment, mu, MAX_COVERAGE_POINTS, zero=True)
    try:
        size = np.broadcast(true_b, true_mu).size
    except ValueError:
        raise InputError(
            "mu",
            f"b and mu must have shapes that broadcast, got {true_b.shape} and {true_mu.shape}. "
            "For every pair, pass b[:, None].",
        ) from None
    if size > MAX_COVERAGE_POINTS:
        raise errors.TooLargeError(
            "b",
            f"b and mu make {size:,} points; the limit is {MAX_COVERAGE_POINTS:,}. Ask for fewer.",
        )
    return true_b + np.zeros_like(true_mu), true_mu + np.zeros_like(true_b)
