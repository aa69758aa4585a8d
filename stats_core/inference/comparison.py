"""What an observed value of a statistic means in one channel, by every method at once.

These tests are of mu = 1, with nominal ensembles, so they need no observed count.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference import checks, tails
from stats_core.inference.hypotests import z_error, z_of
from stats_core.inference.limit_search import find_limits
from stats_core.inference.limits import MIN_POWER, Rule, checked_min_power
from stats_core.inference.spectra import DRAWABLE, ToySample, draw_toys
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import OBSERVED, Distribution, Question, Target, none_seen_bound
from stats_core.methods.exact import Exact
from stats_core.models.base import Data, Experiment
from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson, ties
from stats_core.numerics.logs import log_conditional
from stats_core.statistics.base import Statistic
from stats_core.types import Floats

_MU = np.ones(1)
_FIRST_COUNTS = np.arange(128.0)
_ALL_COUNTS = np.append(_FIRST_COUNTS, np.rint(np.geomspace(128, 1e6, 128)))
_ABOUT_ALPHA = np.array([0.85, 1.15])
"""Toys' quantiles at these multiples of alpha nearly always lie on both sides of the exact one."""
_BEND = 3e-5
"""A cubic term this small leaves an error of about 1e-7 on the power."""
_SMALL_P0 = 0.01
"""Below this, p0 is summed by itself: taken from 1 it would lose its precision."""


class Estimate(NamedTuple):
    value: float
    error: float = 0.0
    is_bound: bool = False
    """No toy fell in the tail, so `value` is a 95% bound: from above, or for Z from below."""


@dataclass(frozen=True)
class Tails:
    """None where a number has no meaning: p0 for qmu, and CL_s for q0 or beyond every outcome."""

    p0: Estimate | None
    z: Estimate | None
    p_mu: Estimate
    """P(q >= observed | mu = 1). For q0, the chance that the signal gives so large an excess."""
    cl_b: Estimate | None
    cls: Estimate | None


@dataclass(frozen=True)
class MarkerReading:
    exact: Tails
    toys: Tails
    asymptotic: Tails | None
    note: str


@dataclass(frozen=True)
class Power:
    """The chance of excluding mu = 1 if it is absent; for q0, of rejecting mu = 0 if mu = 1."""

    exact: Estimate
    toys: Estimate
    asymptotic: Estimate | None


@dataclass(frozen=True)
class MarkerLimits:
    """`n` is the count that q stands for. Without one, `note` says why and there are no limits."""

    n: int | None
    plain: float | None = None
    """None beside a count is an empty interval."""
    cls: float | None = None
    pcl: float | None = None
    note: str = ""
    nearest: float | None = None
    """Without a count: the nearest q, to one decimal, that stands for one."""


def _ask(experiment: Experiment, statistic: str) -> Question:
    return checks.ask(experiment, errors.choice("statistic", statistic, DRAWABLE), "nominal", None)


def _checked(q: float) -> Floats:
    return np.array([errors.number("q", q, "It is the observed value of the statistic.")])


def _counted(sample: ToySample, fraction: float) -> Estimate:
    if not fraction:
        return Estimate(none_seen_bound(sample.size), is_bound=True)
    return Estimate(fraction, math.sqrt(fraction * (1 - fraction) / sample.size))


def read_marker(
    experiment: Experiment,
    statistic: str,
    q: float,
    *,
    toys: int | ToySample = 10_000,
    seed: int = 1,
) -> MarkerReading:
    """The tails at an observed `q`. The toys are those that `spectrum` shows.

    `toys` is their number for each hypothesis, or a sample from `draw_toys`.
    """
    question, observed = _ask(experiment, statistic), _checked(q)
    sample = draw_toys(experiment, statistic, toys=toys, seed=seed)
    exact = _tails(Exact().distribution(question), observed)
    try:
        asymptotic = _tails(Asymptotic().distribution(question), observed)
    except InputError:  # the statistic has no asymptotic law here
        asymptotic = None
    note = ""
    if exact.cl_b is not None and exact.cls is None:
        note = "No outcome has so high a q, so CLs has no meaning here."
        if not exact.p_mu.value and _value_at(question, np.zeros(1))[0] < q:
            note = f"No outcome exists above q = {_value_at(question, np.zeros(1))[0]:.4g} (n = 0)."
    elif exact.z is not None and exact.z.value == math.inf:
        note = "Background alone never gives so large an excess, so p₀ is 0."
    return MarkerReading(exact, _toy_tails(question.statistic, sample, observed), asymptotic, note)


def _tails(distribution: Distribution, q: Floats) -> Tails:
    statistic = distribution.question.statistic
    # One sum gives p_mu, CL_b, and what background alone gives beyond q, which is 1 - p0.
    mu, true_mu = np.ones(3), np.array([1.0, 0.0, 0.0])
    at = distribution.locate(mu, np.concatenate([q, q, ties.beyond(q)]))
    log_p_mu, log_cl_b, log_beyond = distribution.log_tail(mu, true_mu, at)[:, None]
    p0 = z = cl_b = cls = None
    if "discovery" in statistic.uses:
        if statistic.tests_background:
            log_p0 = log_cl_b
        elif log_beyond < math.log1p(-_SMALL_P0):
            log_p0 = np.log(-np.expm1(log_beyond))
        else:
            log_p0 = tails.discovery_tail(distribution, _MU, at[:1])
        p0, z = Estimate(math.exp(log_p0.item())), Estimate(z_of(log_p0.item()))
    if "exclusion" in statistic.uses:
        cl_b = Estimate(math.exp(log_cl_b.item()))
        if log_cl_b > -np.inf:
            cls = Estimate(math.exp(log_conditional(log_p_mu, log_cl_b).item()))
    return Tails(p0, z, Estimate(math.exp(log_p_mu.item())), cl_b, cls)


def _toy_tails(statistic: Statistic, sample: ToySample, q: Floats) -> Tails:
    null, signal = sample.from_cut(ties.lowest_tie(q))[:, 0].tolist()
    p_mu = _counted(sample, signal)
    p0 = z = cl_b = cls = None
    if "discovery" in statistic.uses:
        lower = 1 - sample.from_cut(ties.beyond(q))[0].item()
        p0 = _counted(sample, null if statistic.tests_background else lower)
        sigmas = z_of(math.log(p0.value))
        z = Estimate(sigmas, z_error(sigmas, p0.error), p0.is_bound)
    if "exclusion" in statistic.uses:
        cl_b = _counted(sample, null)
        if not cl_b.is_bound:
            ratio = min(p_mu.value / cl_b.value, 1.0)
            error = math.hypot(p_mu.error, ratio * cl_b.error) / cl_b.value
            cls = Estimate(ratio, 0.0 if p_mu.is_bound else error, p_mu.is_bound)
    return Tails(p0, z, p_mu, cl_b, cls)


def marker_power(
    experiment: Experiment,
    statistic: str,
    cl: float = 0.95,
    *,
    toys: int | ToySample = 10_000,
    seed: int = 1,
) -> Power:
    """The power of the test. Toys are counted beyond the exact critical value."""
    question, alpha = _ask(experiment, statistic), checks.alpha_of(cl)
    sample = draw_toys(experiment, statistic, toys=toys, seed=seed)
    distribution, true_mu = Exact().distribution(question), int(question.statistic.tests_background)
    found = _interpolated_power(distribution, sample.top(1 - true_mu, alpha * _ABOUT_ALPHA), alpha)
    critical, exact = found or _searched_power(distribution, alpha)
    try:
        law = Asymptotic().distribution(question)
        asymptotic = Estimate(tails.power_at(law, _MU, alpha).item())
    except InputError:  # the statistic has no asymptotic law here
        asymptotic = None
    counted = sample.from_cut(critical)[true_mu].item()
    return Power(Estimate(exact), _counted(sample, counted), asymptotic)


def _searched_power(distribution: Distribution, alpha: float) -> tuple[Floats, float]:
    """The least value of the statistic that rejects, and the power."""
    true_mu = _MU * distribution.question.statistic.tests_background
    critical = distribution.quantile(_MU, _MU - true_mu, np.array([alpha])).beyond
    power = math.exp(distribution.log_tail(_MU, true_mu, critical).item())
    if distribution.positions_are_counts:  # or -1, for no count
        value = _value_at(distribution.question, critical) if critical >= 0 else np.inf * _MU
        critical = ties.lowest_tie(value)
    return critical, power


def _interpolated_power(
    distribution: Distribution, ends: Floats, alpha: float
) -> tuple[Floats, float] | None:
    """The same from one exact sum at four values, or None if that is not as precise.

    The `ends` only say where to look. In sigmas, both tails of a continuous statistic are nearly
    straight lines, so a cubic joins them; a step or a kink shows in its highest term.
    """
    if distribution.toothed or distribution.positions_are_counts:
        return None
    if not 0 < ends[0] - ends[1] < np.inf:
        return None
    q = np.linspace(ends[0], ends[1], 4)
    tails_in_sigmas = special.ndtri_exp(tails.exclusion_tails(distribution, np.ones(4), q))
    size, power = tails_in_sigmas[:: -1 if distribution.question.statistic.tests_background else 1]
    x = size - special.ndtri(alpha)
    if not (np.isfinite(tails_in_sigmas).all() and x[0] < 0 < x[-1] and np.all(np.diff(x) > 0)):
        return None
    cubic = np.linalg.solve(np.vander(x / (x[-1] - x[0])), np.stack([q, power], axis=1))
    return (cubic[-1, :1], float(special.ndtr(cubic[-1, 1]))) if abs(cubic[0, 1]) < _BEND else None


def is_excluded(
    found: Tails, power: Estimate, cl: float = 0.95, min_power: float = MIN_POWER
) -> dict[Rule, bool | None]:
    """Whether each rule excludes mu = 1, or None where it has no answer."""
    alpha = checks.alpha_of(cl)
    if found.cls is None:
        return {"plain": None, "cls": None, "pcl": None}
    plain = found.p_mu.value < alpha
    powerful = power.value >= checked_min_power(min_power)
    return {"plain": plain, "cls": found.cls.value < alpha, "pcl": plain and powerful}


def _value_at(question: Question, n: Floats) -> Floats:
    return question.statistic(question.model, Data(n[:, None], question.data.aux), _MU)


def marker_count(experiment: Experiment, statistic: str, q: float) -> MarkerLimits:
    """Counting up from 0 at the nominal aux, the last n before the statistic falls below `q`."""
    question, cut = _ask(experiment, statistic), ties.lowest_tie(_checked(q))
    for n in _FIRST_COUNTS, _ALL_COUNTS:
        values = _value_at(question, n)
        if (fallen := values < cut).argmax():
            break
    low, high = np.floor(10 * values.min() + 1.5) / 10, np.floor(10 * values[0]) / 10
    if fallen[0]:
        note = "No count gives so high a q, not even n = 0."
        return MarkerLimits(None, note=note, nearest=float(high) if low <= high else None)
    if not fallen.any():
        note = "No count gives so low a q: the statistic levels off, or turns back, at large n."
        return MarkerLimits(None, note=note, nearest=float(low) if low <= high else None)
    while True:
        low, high = n[fallen.argmax() - 1], n[fallen.argmax()]
        if high - low == 1:
            return MarkerLimits(int(low))
        n = np.unique(np.rint(np.linspace(low, high, 128)))
        fallen = _value_at(question, n) < cut


def marker_limits(
    experiment: Experiment,
    statistic: str,
    q: float,
    cl: float = 0.95,
    min_power: float = MIN_POWER,
) -> MarkerLimits:
    """The three exact limits for the count that `q` stands for."""
    counted = marker_count(experiment, statistic, q)
    if counted.n is None:
        return counted
    n, (model, _) = counted.n, checks.one_channel(experiment)
    alpha, min_power = checks.alpha_of(cl), checked_min_power(min_power)
    aux = experiment.data.aux.item()
    events = _limits_in_events(replace(model, s=1.0), aux, statistic, n, alpha, min_power)
    plain, cls, pcl = (limit and limit / model.s for limit in events)
    return MarkerLimits(n, plain, cls, pcl)


@lru_cache(maxsize=1024)
def _limits_in_events(
    model: OneChannel, aux: float, statistic: str, n: int, alpha: float, min_power: float
) -> tuple[float | None, float | None, float | None]:
    """They serve every signal, and all the values of q that stand for this count."""
    question = checks.ask(model.seeing(n, aux), statistic, "nominal", "exclusion")
    targets = [Target(OBSERVED, cls=False), Target(OBSERVED, cls=True)]
    plain, cls = find_limits(question, Exact(), targets, alpha)
    pcl = plain.value
    may_bind = pcl is None or not _is_well_above_floor(question, pcl, min_power)
    if may_bind and (floor := _floor(model, aux, statistic, alpha, min_power)):
        pcl = max(pcl or 0.0, floor)
    return plain.value, cls.value, pcl


@lru_cache(maxsize=1024)
def _floor(
    model: OneChannel, aux: float, statistic: str, alpha: float, min_power: float
) -> float | None:
    """The power constraint. It is the same for every count."""
    question = checks.ask(model.seeing(0, aux), statistic, "nominal", "exclusion")
    return find_limits(question, Exact(), [Target(min_power, cls=False)], alpha)[0].value


def _is_well_above_floor(question: Question, limit: float, min_power: float) -> bool:
    """Whether the data lie so far above the floor's quantile that its costly search is idle."""
    model, b = checks.one_channel(question.experiment)
    if not question.statistic.marginal and not model.known:
        # Whatever mu is, the tail holds every outcome with no more events and no less background.
        (n,), (aux,), mean = question.data.n, question.data.aux, np.array([b])
        corner = poisson.log_tail(n, mean, upper=False) + model.aux_log_tail(aux, mean, upper=True)
        if math.exp(corner.item()) > min_power:
            return True
    distribution, mu = Exact().distribution(question), np.array([limit])
    log_cl_b = distribution.log_tail(mu, np.zeros(1), distribution.observed(mu)).item()
    return math.exp(log_cl_b) > min_power + 0.1
