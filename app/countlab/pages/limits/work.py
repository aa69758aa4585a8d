"""The page's jobs."""

from dataclasses import replace
from typing import Any

import stats_core as sc
from countlab.pages._shared.method import named
from countlab.pages._shared.units import luminosity_in
from stats_core.types import Progress


def rough(experiment: sc.Experiment, rule: sc.Rule, cl: float, min_power: float) -> sc.UpperLimit:
    return sc.upper_limit(experiment, rule, cl, method=sc.Asymptotic(), min_power=min_power)


def headline(
    experiment: sc.Experiment,
    blind: bool,
    rule: sc.Rule,
    cl: float,
    min_power: float,
    method: str,
    progress: Progress,
) -> sc.Headline:
    return sc.find_headline(
        experiment,
        rule,
        cl,
        method=named(method),
        min_power=min_power,
        blind=blind,
        band=False,
        progress=progress,
    )


def interval(headline: sc.Headline, method: str, progress: Progress) -> sc.Interval | None:
    if (limit := headline.limit).blind:
        return None
    settings = limit.experiment, limit.cl, named(method)
    return sc.interval(*settings, min_power=_floor(limit), progress=progress)


def interval_band(headline: sc.Headline, method: str, progress: Progress) -> sc.ExpectedIntervals:
    limit = headline.limit
    settings = limit.experiment, limit.cl, named(method)
    return sc.expected_intervals(
        *settings, min_power=_floor(limit), ensemble=limit.ensemble, progress=progress
    )


def _floor(limit: sc.ExpectedLimits) -> float | None:
    return limit.min_power if limit.rule == "pcl" else None


def model_independent(
    experiment: sc.Experiment,
    unit: dict[str, Any],
    blind: bool,
    cl: float,
    method: str,
    progress: Progress,
) -> sc.ModelIndependent:
    regions = {"This one": replace(experiment, has_data=not blind)}
    return sc.model_independent(regions, luminosity_in(unit), cl, named(method), progress=progress)


def power(banded: sc.Headline, progress: Progress) -> sc.PowerCurve:
    return sc.power_curve(banded.limit, progress=progress)


def by_count(banded: sc.Headline, progress: Progress) -> sc.LimitsByCount:
    return sc.limits_by_count(banded.limit, progress=progress)


def likelihoods(headline: sc.Headline) -> sc.Likelihoods:
    return sc.likelihood_curves(headline.limit.experiment)


def without_exact_answers(experiment: sc.Experiment) -> str:
    """What exact answers would need, if they are out of reach."""
    if "sigma_s_rel" in experiment.inputs:
        return "a known signal. Set its error to 0%"
    is_asymmetric = isinstance(experiment.inputs.get("sigma_rel"), tuple)
    return "a symmetric error on the background. Give one" * is_asymmetric


def trust(banded: sc.Headline, progress: Progress) -> sc.Reliability | str:
    """The worst cases, or why they are out of reach: that is no fault in the visitor's entries."""
    if needed := without_exact_answers(banded.limit.experiment):
        return f"Exact coverage needs {needed} to see it."
    try:
        return sc.reliability(banded.limit, progress=progress)
    except sc.TooLargeError as error:
        return error.message
