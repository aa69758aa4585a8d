"""Solving p(mu) = alpha for observed and expected outcomes, with no range for mu from the user."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference import tails
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import Distribution, Method, Question
from stats_core.methods.toys import Toys
from stats_core.methods.toys.crossing import ToyTest, find_crossing
from stats_core.numerics.crossing import PRECISION, Curve, highest_crossings
from stats_core.numerics.logs import log_conditional
from stats_core.numerics.roots import Indices
from stats_core.progress import stages
from stats_core.statistics.profile import QTilde
from stats_core.types import Floats, Progress

OBSERVED = 0.0
"""The level that stands for the observed data, rather than a background-only quantile."""

_FLOOR = 1e-5
"""A limit below this fraction of the statistical error on mu counts as empty."""
_DRIFT, _WIDE_STEP = 0.02, 0.03
"""Within a step of this relative width or more, an outcome may join a quantile's tail and leave
again. The bound on ln p allows this much for that."""


class Target(NamedTuple):
    """One limit to find."""

    level: float
    cls: bool


class Limit(NamedTuple):
    value: float | None
    error: float


def higher(limit: Limit, other: Limit) -> Limit:
    """An empty interval counts as the lowest limit."""
    return max(limit, other, key=lambda each: each.value or 0.0)


def positions(distribution: Distribution, mu: Floats, level: Floats) -> Floats:
    """The position of each outcome: the observed one, or a background-only quantile."""
    at, observed = np.empty_like(mu), level == OBSERVED
    if observed.any():
        at[observed] = distribution.observed(mu[observed])
    if not observed.all():
        tested = mu[~observed]
        at[~observed] = distribution.quantile(tested, np.zeros_like(tested), level[~observed]).at
    return at


class _Margins:
    """ln(p / alpha) for several targets."""

    def __init__(self, distribution: Distribution, targets: Sequence[Target], alpha: float) -> None:
        self.distribution, self.log_alpha = distribution, math.log(alpha)
        self.levels, self.cls = map(np.array, zip(*targets, strict=True))
        self.found: dict[tuple[int, float], float] = {}

    def at(self, which: Indices, mu: Floats) -> Floats:
        at = positions(self.distribution, mu, self.levels[which])
        self.found.update(
            zip(zip(which.tolist(), mu.tolist(), strict=True), at.tolist(), strict=True)
        )
        return self._margin(which, mu, at)

    def between(self, which: Indices, left: Floats, right: Floats) -> Floats:
        at_left, at_right = (
            np.array([self.found[key] for key in zip(which.tolist(), mu.tolist(), strict=True)])
            for mu in (left, right)
        )
        allowance = _DRIFT * (1 - left / right > _WIDE_STEP) * (self.levels[which] != OBSERVED)
        return np.asarray(self._margin(which, left, at_left, right, at_right) + allowance)

    def _margin(self, which: Indices, mu: Floats, *rest: Floats) -> Floats:
        ratio = self.cls[which]
        needed = np.concatenate([np.ones_like(ratio), ratio])
        arguments = [each[needed] for each in tails.both_hypotheses(mu, *rest)]
        tail = self.distribution.log_tail if len(rest) == 1 else self.distribution.log_union
        logs = tail(*arguments)
        log_p = logs[: mu.size]
        log_p[ratio] = log_conditional(log_p[ratio], logs[mu.size :])
        return np.maximum(log_p, -1e6) - self.log_alpha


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
    """
    distribution = method.distribution(question)
    rough = isinstance(method, Asymptotic) or any(above)
    curves = first_guesses(question, targets, alpha, rough=rough)
    for curve, floor in zip(curves, above, strict=False):
        if floor > curve.floor:
            curve.floor, curve.first = floor, [floor, floor]
    if isinstance(method, Toys):
        limits = _by_toys(question, method, targets, curves, alpha, progress)
    else:
        margins = _Margins(distribution, targets, alpha)
        envelope = margins.between if distribution.toothed else None
        values = highest_crossings(curves, margins.at, envelope, progress)
        limits = [Limit(value, PRECISION * (value or 0.0)) for value in values]
    require_bounded([limit.value for limit in limits])
    return limits


def require_bounded(upper_ends: Sequence[float | None]) -> None:
    if math.inf in upper_ends:
        raise InputError(
            "experiment",
            f"No signal of up to {errors.MAX_COUNT:g} events is excluded, so there is no limit. "
            "Check that the signal's rate and every background are constrained.",
        )


def _by_toys(
    question: Question,
    toys: Toys,
    targets: Sequence[Target],
    curves: Sequence[Curve],
    alpha: float,
    progress: Progress | None,
) -> list[Limit]:
    found = []
    reports = stages(progress, *[1] * len(targets))
    for target, curve, report in zip(targets, curves, reports, strict=True):
        level = None if target.level == OBSERVED else target.level
        test = ToyTest(question, toys, alpha, target.cls, level)
        found.append(Limit(*find_crossing(test, curve, report)))
    return found


def first_guesses(
    question: Question, targets: Sequence[Target], alpha: float, *, rough: bool
) -> list[Curve]:
    """Searches that start at a normal estimate if `rough`, or else at the asymptotic limit."""
    model, data = question.model, question.data
    if question.statistic.marginal and all(target.level != OBSERVED for target in targets):
        question = replace(question, ensemble="nominal")  # a prior knows nothing of the counts
    signal, background = model.yields(question.nuisance(np.zeros(1)))
    ceiling = 10 * errors.MAX_COUNT / float(signal.sum())
    best = model.fit_free(data, non_negative=True).mu.item()

    def search(target: Target) -> Curve:
        n, centre = (data.n, best) if target.level == OBSERVED else (background, 0.0)
        error = float(np.sum(signal**2 / (n + 1)) ** -0.5)
        first = [centre + error * step for step in (1, 2, 3.5, 6)]
        return Curve(first, error, _FLOOR * error, ceiling)

    curves = [search(target) for target in targets]
    if rough:
        return curves
    # Exact tails cost more, and far more where they are tiny, so start close to the answer.
    pilot = Asymptotic().distribution(Question(question.experiment, QTilde(), question.ensemble))
    margins = _Margins(pilot, [Target(target.level, True) for target in targets], alpha)
    for curve, target, limit in zip(
        curves,
        targets,
        highest_crossings([replace(search(target), slack=0.5) for target in targets], margins.at),
        strict=True,
    ):
        limit = min(limit or curve.scale, ceiling)
        curve.scale = max((limit - (best if target.level == OBSERVED else 0)) / 2, curve.scale / 2)
        curve.first = [limit + curve.scale * step for step in (-0.25, 0.1, 0.8)]
    return curves
