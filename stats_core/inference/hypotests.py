"""Tests of one hypothesis: is there a signal, and is this signal excluded?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.inference import checks, tails
from stats_core.inference.default_bounds import with_bounds_note
from stats_core.inference.guard import Guarded, guarded_stages, guards_for
from stats_core.methods import auto
from stats_core.methods.base import Distribution, Ensemble, Method, Question
from stats_core.methods.toys import MAX_TOYS
from stats_core.models.base import Experiment
from stats_core.models.general.convert import for_discovery
from stats_core.numerics.ties import exceeds
from stats_core.progress import in_turn
from stats_core.report.numbers import EVIDENCE, bounded, with_error
from stats_core.results import Probabilities
from stats_core.statistics import STATISTICS, profile
from stats_core.types import Floats, Progress


@dataclass(frozen=True, repr=False, kw_only=True)
class _Test(Guarded):
    statistic: str
    method: Method
    ensemble: Ensemble
    mu: float
    q: float
    is_bound: bool
    """No toy was as extreme as the data, so the p-value is a 95% upper bound."""

    def settings(self) -> list[str]:
        marginal = STATISTICS[self.statistic].marginal
        return [self.statistic, "marginal" if marginal else f"profile, {self.ensemble} ensembles"]

    def weaker(self, other: Self) -> Self:
        raise NotImplementedError


@dataclass(frozen=True, repr=False, kw_only=True)
class Significance(_Test):
    """The test of background alone.

    Attributes
    ----------
    p0, p0_error
        The probability of so large an excess without signal, and its sampling error.
    z, z_error
        The same in Gaussian sigmas. It is zero where there is no excess.
    q
        The observed statistic.
    is_bound
        Whether no toy was as extreme as the data, so that p0 is a 95% upper bound.
    lhc
        The result without the statistics-only guard.
    """

    p0: float
    p0_error: float
    z: float
    z_error: float

    guarded: ClassVar[tuple[str, ...]] = ("p0", "p0_error", "z", "z_error", "is_bound")
    part = "z"

    @property
    def statistics_only(self) -> bool:
        return exceeds(self.p0, self.lhc.p0) or exceeds(self.lhc.z, self.z)

    @cached_property
    def deficit(self) -> float:
        """How many sigma, asymptotically, the data lie below the background. 0 if under three."""
        depth = 0.0 if self.z else -signed_significance(self.experiment)
        return depth if depth >= EVIDENCE else 0.0

    def subject(self, unit: str) -> str:
        return "Significance"

    def weaker(self, other: Self) -> Self:
        return max(self, other, key=lambda each: (-each.z, each.p0))

    def tails(self) -> Probabilities:
        return {
            "p0": bounded("<", self.p0, self.is_bound),
            "z": bounded(">", self.z, self.is_bound),
        }

    def cells(self) -> dict[str, str]:
        p0, z = self.tails().values()
        none = f"a deficit of about {self.deficit:.1f} sigma" if self.deficit else "no excess"
        return {
            "q": with_error(self.q),
            "p0": with_error(p0, self.p0_error),
            "Z": with_error(z, self.z_error) if self.z else f"0 ({none})",
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class HypothesisTest(_Test):
    """The test of one signal strength.

    Attributes
    ----------
    p_mu, p_mu_error
        The probability of so few events with the signal, and its sampling error.
    cl_b, cl_b_error
        The same without the signal.
    cls, cls_error
        Their ratio.
    q
        The observed statistic.
    is_bound, cl_b_is_bound
        Whether no toy was as extreme as the data, so that p_mu, or CL_b, is a 95% upper bound.
    lhc
        The result without the statistics-only guard.
    """

    p_mu: float
    p_mu_error: float
    cl_b: float
    cl_b_error: float
    cl_b_is_bound: bool
    cls: float
    cls_error: float

    guarded: ClassVar[tuple[str, ...]] = ("p_mu", "cl_b", "cls", "is_bound", "cl_b_is_bound")
    part = "cls"

    @property
    def statistics_only(self) -> bool:
        return exceeds(self.p_mu, self.lhc.p_mu) or exceeds(self.cls, self.lhc.cls)

    def subject(self, unit: str) -> str:
        return f"Test of mu = {self.mu:g}"

    def weaker(self, other: Self) -> Self:
        """The higher CL_s and the higher p_mu, as in `guard.weaker_tails`."""
        by_ratio = max(self, other, key=lambda each: each.cls)
        plain = max(by_ratio, self, other, key=lambda each: each.p_mu)
        if plain is by_ratio:
            return plain
        cl_b = plain.p_mu / by_ratio.cls
        return replace(by_ratio, p_mu=plain.p_mu, p_mu_error=plain.p_mu_error, cl_b=cl_b)

    def tails(self) -> Probabilities:
        return {
            "p_mu": bounded("<", self.p_mu, self.is_bound),
            "cl_b": bounded("<", self.cl_b, self.cl_b_is_bound),
            "cls": bounded("<", self.cls, self.is_bound),
        }

    def cells(self) -> dict[str, str]:
        errors = self.p_mu_error, self.cl_b_error, self.cls_error
        p_mu, cl_b, cls = map(with_error, self.tails().values(), errors)
        return {"q": with_error(self.q), "p_mu": p_mu, "CLb": cl_b, "CLs": cls}


AnyTest = TypeVar("AnyTest", bound=_Test)


def z_of(log_p: float) -> float:
    """The one-sided significance of a p-value given by its logarithm, and 0 for no excess."""
    return max(-float(special.ndtri_exp(log_p)), 0.0) + 0.0


def z_error(z: float, p_error: float) -> float:
    """The error on Z that follows from the error on its p-value."""
    return p_error and z and math.sqrt(2 * math.pi) * math.exp(math.log(p_error) + z * z / 2)


def significance(
    experiment: Experiment,
    statistic: str = "q0",
    method: Method | None = None,
    *,
    mu: float | None = None,
    ensemble: Ensemble = "fitted",
    progress: Progress | None = None,
) -> Significance:
    """The probability p0 of so large an excess from background alone, and Z = Φ⁻¹(1 - p0).

    For qm_prime, qm and qp, `mu` is the alternative. Unless a `method` is named, a profile p0 is
    never below the statistics-only one. `.lhc` is the result without that guard.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    statistic
        "q0" or "qp", which profile; or "qm_prime" or "qm", which marginalise.
    method
        `Exact()`, `Toys()` or `Asymptotic()`. By default one that is right for the input.
    mu
        The signal strength of the alternative. By default it is 1, or in physical units the value
        of the signal as it was given.
    ensemble
        Where pseudo-experiments have their nuisance parameters: "fitted" to the observed data, or
        "nominal", as they were given.
    progress
        Called with the fraction of the work done.
    """
    question = checks.as_read_by(
        method, checks.ask(experiment, statistic, ensemble, "discovery", observed=True)
    )
    mu = experiment.given_mu if mu is None else mu
    if mu == 1 and errors.too_many(experiment.signal):  # the usual alternative is out of reach
        mu = 1 / experiment.signal
    simpler = question
    if statistic in ("q0", "qm_prime"):
        simpler = replace(question, experiment=for_discovery(question.experiment))
    return _guarded(_significance, question, simpler, method, mu, progress)


def _guarded(
    test: Callable[..., AnyTest],
    question: Question,
    equivalent: Question,
    method: Method | None,
    mu: float,
    progress: Progress | None,
) -> AnyTest:
    """The answer to `question`, found by a `test` of its `equivalent` and then of the guard's."""
    tested = np.array([checks.signal_strength("mu", mu, question.experiment)])
    chosen, guards = auto.choose(equivalent, method), guards_for(equivalent, method)
    settings = {
        "experiment": question.experiment,
        "statistic": question.statistic.name,
        "method": chosen,
        "ensemble": question.ensemble,
        "mu": tested.item(),
        "q": question.q(tested).item(),
    }
    own, frozen = guarded_stages(progress, chosen, guards)
    lhc = test(chosen.distribution(equivalent, own), tested, **settings)
    fitted_at = 0.0 if question.statistic.tests_background else tested.item()
    if (note := with_bounds_note(lhc.note, equivalent, fitted_at)) != lhc.note:
        lhc = replace(lhc, note=note)
    p_value, *_ = lhc.tails().values()
    if not guards or p_value == 1:  # nothing is weaker than that
        return lhc
    found = lhc
    for guard, report in in_turn(guards, frozen):
        other = test(guard.method.distribution(guard.question, report), tested, **settings)
        if not other.is_bound:  # a bound does not show that it is the weaker
            found = found.weaker(other)
    return replace(found, unguarded=lhc).noted()


def _significance(distribution: Distribution, tested: Floats, **settings: Any) -> Significance:
    question = distribution.question
    at = distribution.observed(tested)
    log_p0, is_bound = _resolve(distribution, tails.discovery_tail(distribution, tested, at).item())
    upper = question.statistic.tests_background
    error = math.exp(log_p0) * distribution.relative_error(tested.item(), 0, at.item(), upper=upper)
    z, note = z_of(log_p0), ""
    if is_bound:
        note = _bound_note(math.exp(log_p0), "p0 is a 95% upper bound", "a value")
    elif z == math.inf:
        note = "Without background no event can occur, so p0 is 0 and Z is infinite."
    elif math.exp(log_p0) == 0:
        note = (
            f"p0 is about 1e{log_p0 / math.log(10):.0f}, too small for a float; Z is still right."
        )
    return Significance(
        p0=math.exp(log_p0),
        p0_error=error,
        z=z,
        z_error=z_error(z, error),
        is_bound=is_bound,
        note=checks.with_reading(note, question),
        **settings,
    )


def signed_significance(experiment: Experiment) -> float:
    """The asymptotic Z, negative for a deficit: Li and Ma's significance for on/off data.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    """
    question = checks.ask(experiment, "q0", "fitted", "discovery", observed=True)
    return float(profile.signed_significance(question.model, question.data).item())


def hypotest(
    experiment: Experiment,
    mu: float = 1.0,
    statistic: str = "qtilde",
    method: Method | None = None,
    *,
    ensemble: Ensemble = "fitted",
    progress: Progress | None = None,
) -> HypothesisTest:
    """p_mu and CL_b, the chances of so few events with and without signal, and their ratio CL_s.

    Unless a `method` is named, a profile p_mu or CL_s is never below the statistics-only one.
    `.lhc` is the result without that guard.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    mu
        The signal strength to test.
    statistic
        "qtilde", "qmu" or "qp", which profile; or "qm_prime" or "qm", which marginalise.
    method
        `Exact()`, `Toys()` or `Asymptotic()`. By default one that is right for the input.
    ensemble
        Where pseudo-experiments have their nuisance parameters: "fitted" to the observed data, or
        "nominal", as they were given.
    progress
        Called with the fraction of the work done.
    """
    question = checks.as_read_by(
        method, checks.ask(experiment, statistic, ensemble, "exclusion", observed=True)
    )
    return _guarded(_exclusion, question, question, method, mu, progress)


def _exclusion(distribution: Distribution, tested: Floats, **settings: Any) -> HypothesisTest:
    at = distribution.observed(tested)
    (log_p_mu, is_bound), (log_cl_b, cl_b_is_bound) = (
        _resolve(distribution, each.item())
        for each in tails.exclusion_tails(distribution, tested, at)
    )
    p_mu, cl_b, cls = np.exp(tails.with_ratio(np.array([log_p_mu, log_cl_b]))).tolist()
    errors = [distribution.relative_error(tested.item(), mu, at.item()) for mu in (*tested, 0.0)]
    note = ""
    if is_bound or cl_b_is_bound:
        named = "p_mu, CLb and CLs" if cl_b_is_bound else "p_mu and CLs"
        note = _bound_note(p_mu, f"{named} are upper bounds", "values")
    return HypothesisTest(
        p_mu=p_mu,
        p_mu_error=p_mu * errors[0],
        cl_b=cl_b,
        cl_b_error=cl_b * errors[1],
        cls=cls,
        cls_error=cls * distribution.ratio_error(tested.item(), at.item()),
        is_bound=is_bound or cl_b_is_bound,
        cl_b_is_bound=cl_b_is_bound,
        note=checks.with_reading(note, distribution.question),
        **settings,
    )


def _resolve(distribution: Distribution, log_p: float) -> tuple[float, bool]:
    """ln p, and whether p is only a bound because no toy fell in the tail."""
    if log_p == -math.inf and distribution.resolution:
        return math.log(distribution.resolution), True
    return log_p, False


def _bound_note(bound: float, outcome: str, wanted: str) -> str:
    advice = f" Use more toys for {wanted}." if bound > 1 / MAX_TOYS else ""
    return f"No toy was this extreme, so {outcome}.{advice}"
