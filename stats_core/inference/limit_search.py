"""Solving p(mu) = alpha for observed and expected outcomes, with no range for mu from the user."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference.corner import first_corner
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import OBSERVED, Limit, Method, Question, Target
from stats_core.numerics import poisson
from stats_core.numerics.crossing import MarginCurve
from stats_core.progress import stages
from stats_core.statistics.profile import QTilde
from stats_core.types import Progress

_FLOOR = 1e-5
"""A limit below this fraction of the statistical error on mu counts as empty."""
_FAR = 30
"""A signal of this many times a bin's count is hidden only if its own errors can cancel it."""
_BEYOND = 10
"""Toys seek a limit up to there, or to this many times the asymptotic one."""
_ROUGH_STEPS = (1, 2, 3.5, 6)
"""The first points of a search, in statistical errors above the best fit."""
_DENSE_STEPS = tuple(0.7 * 1.2**k for k in range(14))
"""For one channel many points cost no more than a few, and one round of these is enough."""
_CLOSE_STEPS = (-0.25, 0.1, 0.8)
"""Or in units of the curve's scale, around the asymptotic limit."""
_EXACT_STEPS = (-0.25, 0.1, 1.2)
"""The last of these usually lies beyond every tooth, so that the search need not widen."""


class PastCorner(Limit):
    """A limit on the peak at a corner, below which the curve may have fallen under alpha."""

    __slots__ = ()


def higher(limit: Limit, other: Limit) -> Limit:
    """An empty interval counts as the lowest limit."""
    return max(limit, other, key=lambda each: each.value or 0.0)


def find_limits(
    question: Question,
    method: Method,
    targets: Sequence[Target],
    alpha: float,
    progress: Progress | None = None,
    *,
    above: Sequence[float] = (),
) -> list[Limit]:
    """The highest mu with p >= alpha, for each target.

    Each is sought only `above` its own value, if those are given, and is empty if it lies below.
    Only an expected limit above the median may be infinite.
    """
    rough = method.approximate or any(above)
    curves = first_guesses(question, targets, alpha, rough=rough, own_rule=method.exact)
    for curve, floor in zip(curves, above, strict=False):
        if floor == math.inf:  # nothing lies above it
            curve.ceiling = curve.floor
        elif floor > curve.floor:
            curve.floor, curve.first = floor, [floor, floor]
    limits = last_crossings(question, method, targets, curves, alpha, progress)
    pairs = list(zip(targets, limits, strict=True))
    if any(limit.value == math.inf and each.level <= 0.5 for each, limit in pairs):
        raise unbounded()
    is_lost = (each.cls and not limit.value for each, limit in pairs)
    if method.sampled and not above and any(is_lost):  # CL_s is 1 at mu = 0, so it has a limit
        raise InputError(
            "method",
            "No toy was as far below the background as the data, so they give no CLs limit. Use "
            "more toys, or the asymptotic method.",
        )
    return limits


def last_crossings(
    question: Question,
    method: Method,
    targets: Sequence[Target],
    curves: Sequence[MarginCurve],
    alpha: float,
    progress: Progress | None,
) -> list[Limit]:
    """The highest crossing of each curve, even if that lies on the peak at a corner."""
    distribution = method.distribution(question)
    if method.approximate:
        return distribution.crossings(targets, curves, alpha, progress)

    def search(chosen: dict[int, MarginCurve], report: Progress) -> dict[int, Limit]:
        asked = [targets[i] for i in chosen]
        found = distribution.crossings(asked, [*chosen.values()], alpha, report) if chosen else []
        return dict(zip(chosen, found, strict=True))

    # A crossing that a peak replaces would be found in vain, so a foreseen peak is tried first.
    guesses = {i: max(each.first[1], each.floor) for i, each in enumerate(curves)}
    foreseen = _peak_curves(question, curves, guesses)
    before, report, after = stages(progress, len(foreseen), len(curves), 0)
    peaks = search(foreseen, before)
    settled = {i for i, peak in peaks.items() if peak.value}
    limits = search({i: each for i, each in enumerate(curves) if i not in settled}, report)
    reached = {i: each.value or curves[i].floor for i, each in limits.items() if i not in peaks}
    peaks |= search(_peak_curves(question, curves, reached), after)
    for i, peak in peaks.items():
        if peak.value:
            limits[i] = PastCorner(*peak)
        else:
            limits[i] = limits[i]._replace(error=max(limits[i].error, peak.error))
    return [limits[i] for i in range(len(curves))]


def _peak_curves(
    question: Question, curves: Sequence[MarginCurve], crossings: dict[int, float]
) -> dict[int, MarginCurve]:
    """The searches from a corner upwards, for those of the curves that cross below it."""
    crossings = {i: mu for i, mu in crossings.items() if curves[i].floor >= 0}
    if (lowest := min(crossings.values(), default=math.inf)) == math.inf:
        return {}
    if (corner := first_corner(question, lowest, max(each.scale for each in curves))) is None:
        return {}
    return {
        i: MarginCurve([corner.mu] * 2, corner.width, corner.mu, curves[i].ceiling, otherwise=mu)
        for i, mu in crossings.items()
        if mu < corner.mu
    }


def unbounded() -> InputError:
    return InputError(
        "experiment",
        "The search found no signal so large that it is excluded, so there is no limit. "
        "Check that the signal's rate and every background are constrained, and that the signal's "
        "own uncertainties are too small to cancel it.",
    )


def first_guesses(
    question: Question,
    targets: Sequence[Target],
    alpha: float,
    *,
    rough: bool,
    own_rule: bool = False,
) -> list[MarginCurve]:
    """Searches that start at a normal estimate if `rough`, or else at the asymptotic limit.

    That is the CL_s limit, which is never empty, unless each target is to use its `own_rule`.
    """
    model, data = question.model, question.data
    if question.statistic.marginal and all(target.level != OBSERVED for target in targets):
        question = replace(question, ensemble="nominal")  # a prior knows nothing of the counts
    signal, background = model.yields(question.nuisance(np.zeros(1)))
    ceiling = 10 * errors.MAX_COUNT / float(signal.sum())
    far = _FAR / float((signal / (np.maximum(data.n, background) + 1)).max())
    best = model.fit_free(data, non_negative=True).mu.item()

    def search(target: Target, steps: Sequence[float] = _ROUGH_STEPS) -> MarginCurve:
        n, centre = (data.n, best) if target.level == OBSERVED else (background, 0.0)
        error = poisson.signal_error(signal, n)
        first = [centre + error * step for step in steps]
        return MarginCurve(first, error, _FLOOR * error, ceiling, far=far)

    curves = [search(target) for target in targets]
    if rough:
        return curves
    # Exact tails cost more, and far more where they are tiny, so start close to the answer.
    pilot = Asymptotic().distribution(Question(question.experiment, QTilde(), question.ensemble))
    steps, slack = (_DENSE_STEPS, 1.5) if own_rule else (_ROUGH_STEPS, 0.5)
    coarse = [replace(search(target, steps), slack=slack) for target in targets]
    asked = targets if own_rule else [Target(target.level, True) for target in targets]
    close = _EXACT_STEPS if own_rule else _CLOSE_STEPS
    found = pilot.crossings(asked, coarse, alpha)
    for curve, target, (estimate, _) in zip(curves, targets, found, strict=True):
        if not (own_rule or question.statistic.marginal):
            # Beyond this a curve is level, and a cancelled signal is too large for toys to fit.
            beyond = _BEYOND * estimate if estimate and estimate < math.inf else 0
            curve.ceiling = min(max(far, beyond), ceiling)
        limit = min(estimate or curve.scale, curve.ceiling)
        curve.scale = max((limit - (best if target.level == OBSERVED else 0)) / 2, curve.scale / 2)
        curve.first = [limit + curve.scale * step for step in close]
    return curves
