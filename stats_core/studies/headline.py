"""The numbers that an analysis leads with: its limit, the limit's band and its significance."""

from typing import NamedTuple

from stats_core.inference import checks
from stats_core.inference.hypotests import Significance, significance
from stats_core.inference.limit_search import first_guesses
from stats_core.inference.limits import (
    BAND_LEVELS,
    MIN_POWER,
    ExpectedLimits,
    Rule,
    expected_limits,
    upper_limit,
)
from stats_core.io.summary import blinded
from stats_core.methods import auto
from stats_core.methods.base import OBSERVED, Ensemble, Method, Target
from stats_core.methods.toys import Toys
from stats_core.models.base import Experiment
from stats_core.numerics.crossing import MarginCurve
from stats_core.progress import stages
from stats_core.statistics import STATISTICS
from stats_core.types import Progress


class Headline(NamedTuple):
    """The numbers that an analysis leads with.

    Attributes
    ----------
    limit
        The upper limit with its band, or the band alone if the analysis is blind.
    discovery
        The significance. None if the analysis is blind, or if it was not asked for.
    """

    limit: ExpectedLimits
    discovery: Significance | None


def find_headline(
    experiment: Experiment,
    rule: Rule = "cls",
    cl: float = 0.95,
    statistic: str = "qtilde",
    method: Method | None = None,
    *,
    ensemble: Ensemble = "fitted",
    min_power: float = MIN_POWER,
    blind: bool = False,
    band: bool = True,
    discovery: bool = True,
    progress: Progress | None = None,
) -> Headline:
    """The limit, its band and the significance, under one progress report.

    Parameters
    ----------
    experiment, rule, cl, statistic, method, ensemble, min_power, progress
        As for `upper_limit`.
    blind
        Whether to give the pre-fit band alone, which depends on no signal region's count.
    band
        Whether to compute the band now. It is the slowest part, and can wait until it is used.
    discovery
        Whether to compute the significance.
    """
    settings = rule, cl, statistic, method
    if blind:
        limits = expected_limits(
            blinded(experiment), *settings, min_power=min_power, progress=progress
        )
        return Headline(limits, None)
    observed, expected, excess = stages(progress, 1, len(BAND_LEVELS) * band, 0.5 * discovery)
    limit = upper_limit(
        experiment, *settings, ensemble=ensemble, min_power=min_power, progress=observed
    )
    if band:
        limit.compute_expected(expected)
    if not discovery:
        return Headline(limit, None)
    name = statistic if "discovery" in STATISTICS[statistic].uses else "q0"
    found = significance(experiment, name, method, ensemble=ensemble, progress=excess)
    _ = found.deficit  # a fit, which must be done here and not where a page draws
    return Headline(limit, found)


def toy_seconds(experiment: Experiment, method: Method | None = None, above: float = 0.0) -> float:
    """Roughly the time that toys take for one profile limit, on one core. 0 if it takes none.

    Parameters
    ----------
    experiment
        Any experiment.
    method
        As for `upper_limit`.
    above
        A time up to which 0 will do. If models of this size usually take less, that is the answer
        at once. Otherwise a few toys may be tried, since an irregular model needs many more.
    """
    question = checks.ask(experiment, "qtilde", "fitted", "exclusion")
    method = auto.checked(method)
    if (Toys(rng=0) if method.guarded else method).seconds(question) <= above:
        return 0.0

    def search() -> MarginCurve:
        return first_guesses(question, [Target(OBSERVED, cls=True)], 0.05, rough=False)[0]

    seconds = auto.choose(question, method).seconds(question, search)
    return seconds * (seconds > above)
