"""The curves behind a limit's figures, each over a range that it chooses for itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.inference.guard import guards_for, weakened
from stats_core.inference.limit_search import find_limits, higher
from stats_core.inference.limits import BAND_LEVELS, ExpectedLimits, check_is_limit
from stats_core.inference.scans import Likelihoods, Scan, likelihoods, power_of, scan_of
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import OBSERVED, Method, Target
from stats_core.models.base import Experiment, HasPrior, able
from stats_core.models.units import Unit
from stats_core.progress import stages
from stats_core.results import Result
from stats_core.types import Floats, Progress

_POINTS = 60
_FEW_POINTS = 20
_SAMPLED_POINTS = 12
"""A line through this many errs by less than the noise of their toys."""
_SMOOTH = 300
"""The count above which a curve has no steps to show, and each point of it costs more."""
_LONG_SUMS = 30_000
"""The count above which a curve of exact profile limits takes seconds."""
_LINE_WIDTH = 0.01
"""As a fraction of the median expected limit."""
_TOYS_FOR_A_COUNT = 10_000
_CLEAR_OF_FLOOR = 1.3
"""A plain limit this many times the PCL floor stays above it at every higher count."""
_FULL_POWER = 0.97
"""A power curve runs up to here."""
_NEGLIGIBLE = 1e-3
"""The p-value, or the fraction of its peak, at which a likelihood curve ends."""
_LIKELIHOOD_POINTS = 200
_ROOM = 1.25
"""How far a curve runs past the last limit on it."""


@dataclass(frozen=True, eq=False, repr=False)
class LimitScan(Result):
    """A limit, and the p-values from which it is read."""

    limit: ExpectedLimits
    scan: Scan

    def curves(self, *, lhc: bool = False) -> tuple[Floats | None, Floats]:
        """The observed curve, unless blind, and the band: of CL_s, or of p_mu under other rules."""
        scan = self.scan.lhc if lhc else self.scan
        if self.limit.rule == "cls":
            return scan.cls, scan.expected_cls
        return scan.p_mu, scan.expected_p_mu


@dataclass(frozen=True, eq=False, repr=False)
class PowerCurve(Result):
    """The chance of excluding each signal if there is none.

    Attributes
    ----------
    mu, power
        The tested signal strengths, and the power against each.
    floor
        Where the power reaches `min_power`, or None if it starts above it.
    """

    mu: Floats
    power: Floats
    cl: float
    min_power: float
    floor: float | None
    method: Method
    unit: Unit | None = None


@dataclass(frozen=True, eq=False, repr=False)
class LimitsByCount(Result):
    """The limit that each count would give. An empty plain limit is None.

    Attributes
    ----------
    n
        The counts.
    plain, cls, pcl
        The limit on mu for each count, under each rule.
    observed
        The count that was seen, or None if blind.
    """

    n: Floats
    plain: tuple[float | None, ...]
    cls: tuple[float | None, ...]
    pcl: tuple[float | None, ...]
    cl: float
    observed: float | None
    method: Method
    unit: Unit | None = None


def limit_scan(limit: ExpectedLimits, *, progress: Progress | None = None) -> LimitScan:
    """The p-values against mu from which a limit is read, with their bands.

    Parameters
    ----------
    limit
        A result of `upper_limit`, or of `expected_limits` to stay blind. Its settings are used.
    progress
        Called with the fraction of the work that is done.
    """
    check_is_limit(limit)
    preparing, scanning = stages(progress, 1, 3)
    drawn, points = _drawing(limit, preparing)
    observed = limit.seen.value if limit.seen else None
    width = _ROOM * reach_of(limit, limit.expected)
    mu = _from_zero(width, points)
    if observed and not width / 10 < observed < width / _ROOM:  # it falls off outside the bands
        best = limit.best_fit
        reach = observed - best if observed > best else observed / 10
        fall = np.linspace(observed - 2 * reach, observed + 0.7 * reach, points // 2)
        mu = np.union1d(mu, fall[fall > (width if observed > width / 10 else 0)])
    if not drawn.method.sampled:  # so that the curves cross alpha just at the limits
        mu = np.union1d(mu, _finite([*limit.expected, observed]))
    return LimitScan(limit, scan_of(drawn, mu, blind=limit.blind, progress=scanning))


def power_curve(limit: ExpectedLimits, *, progress: Progress | None = None) -> PowerCurve:
    """The power of the test behind a limit, and the floor that the PCL rule puts under it.

    Parameters
    ----------
    limit
        A result of `upper_limit`, or of `expected_limits` to stay blind. Its settings are used.
    progress
        Called with the fraction of the work that is done.
    """
    check_is_limit(limit)
    preparing, searching, *scanning = stages(progress, 1, 2, 1, 1, 1, 1)
    drawn, points = _drawing(limit, preparing)
    method, cl, min_power = drawn.method, limit.cl, limit.min_power
    plain, levels = replace(drawn, rule="plain"), (min_power, max(_FULL_POWER, min_power))
    floor, top = plain.at_levels(levels, None, guarding=plain.at_levels(levels, searching))
    mu = _from_zero(_ROOM * reach_of(limit, [floor.value, top.value]), points)
    if floor.value and not method.sampled:  # the power may jump at the floor
        mu = np.union1d(mu, floor.value * np.array([1 - 1e-4, 1 + 1e-4]))
    parts = []
    for part, report in zip(np.array_split(mu, len(scanning)), scanning, strict=True):
        parts.append(power_of(drawn, part))
        report(1)
    return PowerCurve(
        mu, np.concatenate(parts), cl, min_power, floor.value, method, limit.experiment.unit
    )


def limits_by_count(limit: ExpectedLimits, *, progress: Progress | None = None) -> LimitsByCount:
    """The plain, CL_s and power-constrained limits of one channel, had other counts been seen.

    Parameters
    ----------
    limit
        A result of `upper_limit`, or of `expected_limits` to stay blind. Its settings are used.
    progress
        Called with the fraction of the work that is done.
    """
    check_is_limit(limit)
    seen = limit.experiment.data.n
    if seen.size != 1:
        raise InputError(
            "experiment", f"Limits against n need one channel, got {seen.size}. Choose one of them."
        )
    preparing, solving = stages(progress, 1, 10)
    drawn, points = _drawing(limit, preparing)
    observed = None if limit.blind else seen.item()
    low, high = _count_range(limit.experiment, observed)
    if high > _SMOOTH and drawn.method.exact:  # however few events were seen
        points = _FEW_POINTS
    step = math.ceil((high - low) / (points // 2))
    counts = step * np.arange(low // step, math.ceil(high / step) + 1)
    counts = counts if observed is None else np.union1d(counts, [observed])
    method = drawn.method.limited_to(_TOYS_FOR_A_COUNT)
    targets = [Target(OBSERVED, False), Target(OBSERVED, True), Target(limit.min_power, False)]
    rows = []
    for n, report in zip(counts, stages(solving, *[1] * counts.size), strict=True):
        outcome = replace(limit.question, experiment=_with_count(limit.experiment, n))
        found = find_limits(outcome, method, targets, 1 - limit.cl, report)
        frozen = drawn.guards and guards_for(outcome, None)
        plain, cls, *floor = weakened(frozen, targets, found, 1 - limit.cl)
        rows.append((plain.value, cls.value, higher(plain, *floor or [plain]).value))
        # The floor is the dearest of the three, and more events only leave it further behind.
        if floor and (plain.value or 0) > _CLEAR_OF_FLOOR * (floor[0].value or 0):
            targets.pop()
        report(1)
    plains, ratios, constrained = zip(*rows, strict=True)
    return LimitsByCount(
        counts, plains, ratios, constrained, limit.cl, observed, method, limit.experiment.unit
    )


def likelihood_curves(experiment: Experiment) -> Likelihoods:
    """The profile and marginal likelihoods, over the mu in which they are not negligible.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    """
    question = checks.ask(experiment, "qtilde", "fitted", None)
    best = experiment.model.fit_free(experiment.data, non_negative=True).mu.item()
    (end,) = find_limits(question, Asymptotic(), [Target(OBSERVED, True)], _NEGLIGIBLE)
    top = end.value or 1 / experiment.signal
    coarse = np.linspace(0, top, _LIKELIHOOD_POINTS // 2)
    peak = np.linspace(max(best - 1.5 * (top - best), 0), top, _LIKELIHOOD_POINTS)
    found = likelihoods(experiment, np.union1d(coarse, peak) if peak[0] else peak)
    start = max(int(np.argmax(np.maximum(found.profile, found.marginal) > _NEGLIGIBLE)) - 1, 0)
    # Keep mu = 0 in view unless that would squeeze the peak.
    kept = slice(start if found.mu[start] > top / 2 else 0, None)
    return Likelihoods(found.mu[kept], found.profile[kept], found.marginal[kept], experiment.unit)


def _with_count(experiment: Experiment, n: float) -> Experiment:
    return replace(experiment, data=replace(experiment.data, n=np.array([[n]], dtype=float)))


def reach_of(limit: ExpectedLimits, values: Iterable[float | None]) -> float:
    """The highest of these limits that is neither empty nor endless, or else one event's mu."""
    return max(_finite(values), default=1 / limit.signal)


def _finite(limits: Iterable[float | None]) -> list[float]:
    return [mu for mu in limits if mu and mu < np.inf]


def _drawing(limit: ExpectedLimits, progress: Progress) -> tuple[ExpectedLimits, int]:
    """The settings and the number of points with which to draw a limit's curves.

    A curve costs many limits, so where they are slow it gets fewer points, or the asymptotic
    formulas if those give the same limits to the width of a line.
    """
    limit.compute_expected(progress)
    question, method, guards, lhc = limit.question, limit.method, limit.guards, limit.lhc
    background = question.model.yields(question.nuisance(np.zeros(1)))[1].sum()
    marginal = question.statistic.marginal
    fast = not method.sampled and (marginal or background <= _SMOOTH or method.approximate)
    if not (fast or marginal) and (method.sampled or background > _LONG_SUMS):
        levels, values = BAND_LEVELS, lhc.expected
        if lhc.seen:
            levels, values = (*levels, OBSERVED), (*values, lhc.seen.value)
        quick = replace(lhc, method=Asymptotic()).at_levels(levels, None)
        found = np.array([values, [each.value for each in quick]], dtype=float)
        if np.ptp(np.nan_to_num(found), axis=0).max() < _LINE_WIDTH * (lhc.median.value or 0):
            method, fast = Asymptotic(), True
    if any(each.method.sampled for each in guards) and not method.sampled:
        # Toys would then be the whole cost, which only a guard that moves a limit repays.
        guards, fast = (guards, False) if limit.replaced() else ((), fast)
    fast &= bool(question.channel) or not method.approximate  # each point takes several fits
    few = _SAMPLED_POINTS if method.sampled else _FEW_POINTS
    return replace(limit, method=method, guards=guards), _POINTS if fast else few


def _from_zero(end: float, points: int) -> Floats:
    """Even steps up to `end`, from as near to zero as shows: mu = 0 itself cannot be tested."""
    return np.maximum(np.linspace(0, end, points + 1), end / 1000)


def _count_range(experiment: Experiment, observed: float | None) -> tuple[float, float]:
    """The counts that background alone may give, and out to the observed one."""
    model, data = experiment.model, experiment.data
    marginal, rng = able(model, HasPrior), np.random.default_rng(0)
    drawn = marginal.prior(data).sample(1000, rng) if marginal else model.nominal(data)
    below, centre, above = np.quantile(model.yields(drawn)[1], [0.16, 0.5, 0.84])
    spread = math.sqrt(centre + 1 + ((above - below) / 2) ** 2)
    low, high = max(centre - 3.5 * spread, 0), centre + 3 * spread + 3
    return (low, high) if observed is None else (min(low, observed), max(high, observed))
