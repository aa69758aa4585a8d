"""Curves against mu: p-values with their bands, the power, and the likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stats_core.inference import checks, tails
from stats_core.inference.checks import strengths
from stats_core.inference.guard import Guards, guarded_stages, weaker_tails
from stats_core.inference.limits import BAND_LEVELS, ExpectedLimits, limit_settings, untangled
from stats_core.methods.base import OBSERVED, Ensemble, Method, Question
from stats_core.models.base import Experiment
from stats_core.models.units import Unit
from stats_core.numerics.logs import log_conditional
from stats_core.numerics.ties import exceeds
from stats_core.progress import in_turn, stages
from stats_core.results import Result
from stats_core.types import Floats, Progress

MAX_POINTS = 10_000
_POINTS_AT_ONCE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Scan(Result):
    """Observed values are (points,), or None in a blind scan. Expected ones are (5, points)."""

    mu: Floats
    method: Method
    p_mu: Floats | None
    cl_b: Floats | None
    cls: Floats | None
    expected_p_mu: Floats
    expected_cls: Floats
    """From -2 to +2 sigma."""
    unguarded: "Scan | None" = field(default=None, repr=False, kw_only=True)

    @property
    def lhc(self) -> "Scan":
        """The scan without the statistics-only guard: the LHC's convention."""
        return self.unguarded or self

    @property
    def statistics_only(self) -> bool:
        """Whether any point of any curve is the statistics-only one."""
        names = ("expected_p_mu", "expected_cls", *(() if self.cls is None else ("p_mu", "cls")))
        pairs = ((getattr(self, name).flat, getattr(self.lhc, name).flat) for name in names)
        return any(any(map(exceeds, *pair)) for pair in pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Likelihoods(Result):
    """Each is scaled so that its largest value among these mu is 1."""

    mu: Floats
    profile: Floats
    marginal: Floats
    unit: Unit | None = None


def scan(
    experiment: Experiment,
    mu: Sequence[float] | Floats,
    statistic: str = "qtilde",
    method: Method | None = None,
    *,
    ensemble: Ensemble = "fitted",
    blind: bool = False,
    progress: Progress | None = None,
) -> Scan:
    """p_mu and CL_s at each mu > 0, observed and expected: the data of a Brazil plot.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    mu
        The signal strengths.
    statistic, method, ensemble, progress
        As for `hypotest`.
    blind
        Whether to leave out the observed curves.
    """
    asked = limit_settings(experiment, "cls", 0.95, statistic, method, ensemble, blind=blind)
    tested = strengths(experiment, mu, MAX_POINTS, zero=False).ravel()
    return scan_of(asked, tested, blind=blind, progress=progress)


def scan_of(
    limit: ExpectedLimits, tested: Floats, *, blind: bool, progress: Progress | None
) -> Scan:
    """`scan`, with the statistic, the method and the guard of a limit."""
    question, method = limit.question, limit.method
    levels = np.array(BAND_LEVELS if blind else (*BAND_LEVELS, OBSERVED))

    def curves(logs: Floats) -> Scan:
        p_mu, cl_b, cls = np.exp(logs)
        bands = (untangled(each[: len(BAND_LEVELS)]) for each in (p_mu, cls))
        if blind:
            return Scan(tested, method, None, None, None, *bands)
        return Scan(tested, method, p_mu[-1], cl_b[-1], cls[-1], *bands)

    own, frozen = guarded_stages(progress, method, limit.guards)
    logs = _log_tails(question, method, tested, levels, own)
    if not limit.guards:
        return curves(logs)
    weaker = _weakened(logs, limit.guards, tested, levels, frozen)
    return replace(curves(weaker), unguarded=curves(logs))


def observed_cls(limit: ExpectedLimits, tested: Floats) -> Floats:
    """The observed curve of `scan_of` alone, which takes a fraction of the time."""
    levels, (silent,) = np.array([OBSERVED]), stages(None, 1)
    logs = _log_tails(limit.question, limit.method, tested, levels, silent)
    return np.asarray(np.exp(_weakened(logs, limit.guards, tested, levels, silent)[-1, 0]))


def _weakened(
    logs: Floats, guards: Guards, tested: Floats, levels: Floats, progress: Progress
) -> Floats:
    for guard, report in in_turn(guards, progress):
        logs = weaker_tails(logs, _log_tails(*guard, tested, levels, report))
    return logs


def _log_tails(
    question: Question, method: Method, tested: Floats, levels: Floats, progress: Progress
) -> Floats:
    """ln p_mu, ln CL_b and ln CL_s, shaped (3, levels, points)."""
    distribution, parts = method.distribution(question), []
    for start in range(0, tested.size, _POINTS_AT_ONCE):
        points = tested[start : start + _POINTS_AT_ONCE]
        repeated = np.repeat(points, levels.size)
        at = distribution.positions(repeated, np.tile(levels, points.size))
        parts.append(tails.exclusion_tails(distribution, repeated, at).reshape(2, points.size, -1))
        progress((start + points.size) / tested.size)
    return tails.with_ratio(np.concatenate(parts, axis=1).swapaxes(1, 2))


def power(
    experiment: Experiment,
    mu: Sequence[float] | Floats,
    cl: float = 0.95,
    statistic: str = "qtilde",
    method: Method | None = None,
    *,
    ensemble: Ensemble = "fitted",
) -> Floats:
    """M(mu) = P(p_mu < 1 - cl | background only): the chance of excluding each absent signal.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    mu
        The signal strengths.
    cl, statistic, method, ensemble
        As for `upper_limit`.
    """
    asked = limit_settings(experiment, "plain", cl, statistic, method, ensemble, blind=True)
    return power_of(asked, strengths(experiment, mu, MAX_POINTS, zero=False).ravel())


def power_of(limit: ExpectedLimits, tested: Floats) -> Floats:
    """The lower of the powers with and without uncertainties, which sets the higher PCL floor."""
    tests = (limit.question, limit.method), *limit.guards
    powers = [tails.power_at(how.distribution(asked), tested, 1 - limit.cl) for asked, how in tests]
    return np.asarray(np.min(powers, axis=0))


def likelihoods(experiment: Experiment, mu: Sequence[float] | Floats) -> Likelihoods:
    """The profile and the marginal likelihood at each mu >= 0.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    mu
        The signal strengths.
    """
    question = checks.ask(experiment, "qtilde", "fitted", None)
    model, data = question.model, question.data
    tested = strengths(experiment, mu, MAX_POINTS, zero=True).ravel()
    best = model.fit_free(data, non_negative=True)
    profile = -0.5 * model.deviance(data, model.fit(data, tested), best)
    marginal = question.prior.log_marginal(data.n, tested)
    profile, marginal = (np.exp(log_conditional(each, each.max())) for each in (profile, marginal))
    return Likelihoods(tested, profile, marginal, experiment.unit)
