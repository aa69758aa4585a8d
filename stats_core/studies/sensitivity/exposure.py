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
from stats_core.report.numbers import percent
from stats_core.report.tables import Rows
from stats_core.results import ExperimentResult
from stats_core.studies.sensitivity.scaling import (
    MAX_EXACT_EVENTS,
    UNCERTAINTIES,
    GeneralPlan,
    Plan,
    Projection,
    Uncertainty,
)
from stats_core.types import Floats, Progress

MAX_POINTS = 1000
MIN_EXPOSURE, MAX_EXPOSURE = 1e-6, 1e9
_DEFAULT_EXPOSURES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)


@dataclass(frozen=True, repr=False, kw_only=True)
class Sensitivity(ExperimentResult):
    """One entry for each exposure. An exact one is None where it was not summed.

    Attributes
    ----------
    exposure, signal, background
        Each exposure, and the events that it brings.
    z_asimov
        The significance of data that equal their expectation with signal.
    z_exact
        The median significance that the default method would report with signal.
    limit_asimov, limit_exact
        The median pre-fit CL_s limit on mu if there is no signal.
    z_ceiling
        For one channel, what `z_asimov` tends to at unlimited exposure.
    """

    uncertainty: Uncertainty
    cl: float
    exposure: Floats
    signal: Floats
    background: Floats
    z_asimov: Floats
    z_exact: tuple[float | None, ...]
    z_ceiling: float | None
    limit_asimov: Floats
    limit_exact: tuple[float | None, ...]

    @property
    def has_exact(self) -> bool:
        return any(each is not None for each in self.z_exact + self.limit_exact)

    def title(self) -> str:
        limit = f"{percent(self.cl)} CLs limit on mu"
        return f"Median significance and {limit} ({UNCERTAINTIES[self.uncertainty]})"

    def rows(self) -> list[tuple[str, str]]:
        headings = "Z, Asimov", "Z, exact", "limit, Asimov", "limit, exact"
        shown = slice(None, None, 1 if self.has_exact else 2)
        columns = (self.z_asimov, self.z_exact, self.limit_asimov, self.limit_exact)[shown]
        cells = [["-" if x is None else x for x in row] for row in zip(*columns, strict=True)]
        labels = ["exposure", *(f"{at:.4g}" for at in self.exposure)]
        return list(zip(labels, Rows(headings[shown], cells).text().split("\n"), strict=True))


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

    Parameters
    ----------
    experiment
        Any experiment with a signal. Its signal regions' counts are not used.
    exposure
        What multiplies every signal and background: by default 0.1 to 100.
    uncertainty
        Whether the backgrounds' relative uncertainties "shrinks" as the square root of the
        exposure, or stays "fixed". Control regions gain events either way.
    cl
        The confidence level of the limit.
    exact
        Whether to add the medians of the default method, which are summed for one channel only.
    progress
        Called with the fraction of the work that is done.
    """
    kind = Plan if checks.ask(experiment, "q0", "nominal", None).channel else GeneralPlan
    plan = kind.of(experiment, uncertainty)
    checks.alpha_of(cl)
    exposures = _exposures(plan, exposure)
    rows, rough = [], []
    for done, at in enumerate(exposures.tolist(), 1):
        each = plan.at_exposure(at)
        limit = each.median_limit(cl, exact=False)
        z_summed, limit_summed = each.exact_medians(cl, limit) if exact else (None, None)
        rows.append((each.z_asimov(), z_summed, limit, limit_summed))
        rough += [at] * each.misleads
        if progress is not None:
            progress(done / len(exposures))
    z_asimov, z_exact, limit_asimov, limit_exact = zip(*rows, strict=True)
    notes = []
    if math.inf in z_asimov:
        notes.append("Without background any event is a discovery, so Z is infinite.")
    if rough:
        notes.append(
            f"Up to an exposure of {max(rough):g} the counts are too low, or the uncertainties too "
            "wide, for Asimov values to be more than a guide. Toys give the expected limit."
        )
    if exact and kind is Plan and None in z_exact + limit_exact:
        notes.append(f"Exact values stop at {MAX_EXACT_EVENTS:,} expected events.")
    return Sensitivity(
        experiment=experiment,
        uncertainty=uncertainty,
        cl=float(cl),
        exposure=exposures,
        signal=exposures * plan.s,
        background=exposures * plan.b,
        z_asimov=np.array(z_asimov),
        z_exact=z_exact,
        z_ceiling=plan.z_ceiling(),
        limit_asimov=np.array(limit_asimov),
        limit_exact=limit_exact,
        note=" ".join(notes),
    )


def _exposures(plan: Projection, given: ArrayLike | None) -> Floats:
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
