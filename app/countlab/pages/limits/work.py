"""The page's jobs."""

import stats_core as sc
from stats_core.inference.limits import Rule
from stats_core.inference.scans import Likelihoods
from stats_core.studies.headline import Headline, find_headline
from stats_core.studies.limit_curves import LimitsByCount, PowerCurve
from stats_core.studies.reliability import Reliability
from stats_core.types import Progress


def rough(experiment: sc.Experiment, rule: Rule, cl: float, min_power: float) -> sc.UpperLimit:
    return sc.upper_limit(experiment, rule, cl, method=sc.Asymptotic(), min_power=min_power)


def headline(
    experiment: sc.Experiment,
    blind: bool,
    rule: Rule,
    cl: float,
    min_power: float,
    progress: Progress,
) -> Headline:
    return find_headline(
        experiment, rule, cl, min_power=min_power, blind=blind, band=False, progress=progress
    )


def interval(headline: Headline, progress: Progress) -> sc.Interval | None:
    if headline.discovery is None:
        return None
    return sc.interval(headline.limit.experiment, headline.limit.cl, progress=progress)


def power(banded: Headline, progress: Progress) -> PowerCurve:
    return sc.power_curve(banded.limit, progress=progress)


def by_count(banded: Headline, progress: Progress) -> LimitsByCount:
    return sc.limits_by_count(banded.limit, progress=progress)


def likelihoods(headline: Headline) -> Likelihoods:
    return sc.likelihood_curves(headline.limit.experiment)


def trust(banded: Headline, progress: Progress) -> Reliability | str:
    """The worst cases, or why they are out of reach: that is no fault in the visitor's entries."""
    if "sigma_s_rel" in banded.limit.inputs:
        return "Exact coverage needs a known signal. Set its error to 0% to see it."
    try:
        return sc.reliability(banded.limit, progress=progress)
    except sc.TooLargeError as error:
        return error.message
