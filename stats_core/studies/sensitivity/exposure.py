"""The median significance and limit against exposure."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stats_core import errors
from stats_core.errors import TooLargeError
from stats_core.inference import checks
from stats_core.inference.checks import values
from stats_core.models.base import Experiment
from stats_core.report.numbers import percent, with_error
from stats_core.results import ExperimentResult
from stats_core.studies.sensitivity.scaling import (
    MAX_EXACT_EVENTS,
    UNCERTAINTIES,
    Plan,
    Uncertainty,
)
from stats_core.types import Floats, Progress

MAX_POINTS = 1000
MIN_EXPOSURE, MAX_EXPOSURE = 1e-6, 1e9
_DEFAULT_EXPOSURES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True, repr=False, kw_only=True)
class Sensitivity(ExperimentResult):
    """One entry for each exposure. An exact one is None where it was not summed."""

    uncertainty: Uncertainty
    cl: float
    exposure: Floats
    signal: Floats
    background: Floats
    z_asimov: Floats
    z_exact: tuple[float | None, ...]
    z_ceiling: float
    """What `z_asimov` tends to at unlimited exposure."""
    limit_asimov: Floats
    """The median CL_s limit on mu if there is no signal."""
    limit_exact: tuple[float | None, ...]

    def title(self) -> str:
        limit = f"{percent(self.cl)} CLs limit on mu"
        return f"Median significance and {limit} ({UNCERTAINTIES[self.uncertainty]})"

    def rows(self) -> list[tuple[str, str]]:
        def line(*cells: str) -> str:
            return "".join(cell.ljust(14) for cell in cells).rstrip()

        columns = self.z_asimov, self.z_exact, self.limit_asimov, self.limit_exact
        return [
            ("exposure", line("Z, Asimov", "Z, exact", "limit, Asimov", "limit, exact")),
            *(
                (f"{at:.4g}", line(*("-" if each is None else with_error(each) for each in cells)))
                for at, *cells in zip(self.exposure, *columns, strict=True)
            ),
        ]


def sensitivity(
    experiment: Experiment,
    exposure: ArrayLike | None = None,
    uncertainty: Uncertainty = "shrinks",
    cl: float = 0.95,
    *,
    exact: bool = True,
    progress: Progress | None = None,
) -> Sensitivity:
    """The median significance if the signal is there, and the median limit if it is not.

    `exposure` multiplies s and b, by 0.1 to 100 unless given. The background's relative
    uncertainty "shrinks" as its square root, or stays "fixed". The observed n is not used.
    The exact values are those of the default method, with its statistics-only guard.
    """
    plan = Plan.of(experiment, uncertainty)
    checks.alpha_of(cl)
    exposures = _exposures(plan, exposure)
    plans = [plan.at_exposure(each) for each in exposures.tolist()]
    rows = []
    for done, each in enumerate(plans, 1):
        limit = each.median_limit(cl, exact=False)
        sums_z = exact and each.events <= MAX_EXACT_EVENTS
        sums_limit = exact and each.b + limit * each.model.s <= MAX_EXACT_EVENTS
        rows.append(
            (
                each.z_asimov(),
                each.z_exact() if sums_z else None,
                limit,
                each.median_limit(cl, exact=True) if sums_limit else None,
            )
        )
        if progress is not None:
            progress(done / len(plans))
    z_asimov, z_exact, limit_asimov, limit_exact = zip(*rows, strict=True)
    notes = []
    if math.inf in z_asimov:
        notes.append("Without background any event is a discovery, so Z is infinite.")
    if exact and None in z_exact + limit_exact:
        notes.append(f"Exact values stop at {MAX_EXACT_EVENTS:,} expected events.")
    return Sensitivity(
        experiment=experiment,
        uncertainty=uncertainty,
        cl=float(cl),
        exposure=exposures,
        signal=exposures * plan.model.s,
        background=exposures * plan.b,
        z_asimov=np.array(z_asimov),
        z_exact=z_exact,
        z_ceiling=plan.z_ceiling(),
        limit_asimov=np.array(limit_asimov),
        limit_exact=limit_exact,
        note=" ".join(notes),
    )


def _exposures(plan: Plan, given: ArrayLike | None) -> Floats:
    if given is None:
        return np.array(
            [each for each in _DEFAULT_EXPOSURES if each * plan.events <= 2 * errors.MAX_COUNT],
            dtype=float,
        )
    meaning = "It multiplies s and b, so 1 is the experiment as described."
    exposures = values("exposure", given, MAX_POINTS, errors.positive, meaning).ravel()
    for each in (exposures.min(), exposures.max()):
        errors.between("exposure", each, meaning, MIN_EXPOSURE, MAX_EXPOSURE)
    if exposures.max() * plan.events > 2 * errors.MAX_COUNT:
        raise TooLargeError(
            "exposure",
            f"An exposure of {exposures.max():g} means more than {errors.MAX_COUNT:g} events. "
            "Ask for less.",
        )
    return exposures
