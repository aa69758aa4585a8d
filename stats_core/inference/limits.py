"""Upper limits on mu under the plain, CL_s and power-constrained rules, with their bands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.inference import checks
from stats_core.inference.default_bounds import with_bounds_note
from stats_core.inference.guard import Guarded, Guards, beside, guarded_stages, guards_for, weakened
from stats_core.inference.limit_search import PastCorner, find_limits, higher, unbounded
from stats_core.methods import auto
from stats_core.methods.base import OBSERVED, Ensemble, Limit, Method, Question, Target
from stats_core.models.base import Experiment
from stats_core.numerics.ties import exceeds
from stats_core.report.numbers import percent, with_error
from stats_core.report.tables import LimitBand
from stats_core.results import Strengths
from stats_core.statistics import STATISTICS
from stats_core.types import Floats, Progress

Rule = Literal["cls", "plain", "pcl"]
RULES: dict[Rule, str] = {"cls": "CLs", "plain": "plain", "pcl": "power-constrained"}
BAND_SIGMAS = (-2, -1, 0, 1, 2)
BAND_LEVELS = tuple(float(special.ndtr(k)) for k in BAND_SIGMAS)
MIN_POWER = BAND_LEVELS[1]
_SHORT = 1.2
"""An error this many times what the method aims for is worth a note."""


@dataclass(frozen=True, repr=False, kw_only=True)
class ExpectedLimits(Guarded):
    """The limits that background alone would give. They are computed when first asked for.

    Attributes
    ----------
    expected, expected_error
        The five limits from -2 to +2 sigma, and their numerical or sampling errors.
    rule, cl, statistic, ensemble, min_power
        The settings of `upper_limit`.
    method
        The method that did the work.
    lhc
        The result without the statistics-only guard.
    """

    rule: Rule
    cl: float
    statistic: str
    method: Method
    ensemble: Ensemble
    min_power: float
    guards: Guards = field(default=(), repr=False)

    derived: ClassVar[tuple[str, ...]] = (
        "signal",
        "expected",
        "expected_error",
        "expected_kind",
        "expected_statistics_only",
    )
    guarded: ClassVar[tuple[str, ...]] = ("expected", "expected_error")
    blind: ClassVar[bool] = True
    """Whether it says nothing of the observed counts."""

    @property
    def median(self) -> Limit:
        """The median expected limit with its error."""
        return self._band[BAND_SIGMAS.index(0)]

    @property
    def question(self) -> Question:
        return Question(self.experiment, STATISTICS[self.statistic], self.ensemble)

    @cached_property
    def best_fit(self) -> float:
        """The mu >= 0 that fits best."""
        model, data = self.experiment.model, self.experiment.data
        return float(model.fit_free(data, non_negative=True).mu.item())

    @property
    def signal(self) -> float:
        """The signal events at mu = 1. Multiply a limit by it for a limit in events."""
        return self.experiment.signal

    @property
    def expected_kind(self) -> str:
        """Post-fit bands depend on the observed counts; pre-fit bands are blind to them."""
        fitted = self.ensemble == "fitted" and not STATISTICS[self.statistic].marginal
        return "post-fit" if fitted else "pre-fit"

    @property
    def expected(self) -> tuple[float | None, ...]:
        """From -2 to +2 sigma. None is an empty interval, and infinity excludes nothing."""
        return tuple(limit.value for limit in self._band)

    @property
    def expected_error(self) -> tuple[float, ...]:
        return tuple(limit.error for limit in self._band)

    @property
    def expected_statistics_only(self) -> tuple[bool, ...]:
        """Which of the expected limits are the statistics-only ones."""
        return tuple(map(exceeds, self.expected, self.lhc.expected))

    @property
    def statistics_only(self) -> bool:
        return any(self.expected_statistics_only)

    def compute_expected(self, progress: Progress | None = None) -> None:
        """Compute the bands now rather than on first use, with progress reports."""
        if "_band" not in vars(self):
            vars(self)["_band"] = self._solve(progress)

    @cached_property
    def _band(self) -> list[Limit]:
        return self._solve(None)

    def _solve(self, progress: Progress | None) -> list[Limit]:
        own, frozen = guarded_stages(progress, self.method, self.guards)
        if self.unguarded:
            self.unguarded.compute_expected(own)
            band = self.at_levels(BAND_LEVELS, frozen, guarding=self.unguarded._band)
        else:
            band = self.at_levels(BAND_LEVELS, own)
        heights = [limit.value or 0.0 for limit in band]
        return [band[heights.index(height)] for height in untangled(np.array(heights))]

    def at_levels(
        self, levels: Sequence[float], progress: Progress | None, guarding: Sequence[Limit] = ()
    ) -> list[Limit]:
        """The unguarded limit for the outcome at each level. Given those, the guarded ones."""
        floor = [self.min_power] * (self.rule == "pcl")
        searched, alpha = list(dict.fromkeys([*levels, *floor])), 1 - self.cl
        targets = [Target(level, self.rule == "cls") for level in searched]
        if guarding:  # a floor matters only above the lowest limit
            known = [*guarding, min(guarding, key=lambda each: each.value or 0.0)]
            limits = weakened(self.guards, targets, known[: len(targets)], alpha, progress)
        else:
            limits = find_limits(self.question, self.method, targets, alpha, progress)
        found = dict(zip(searched, limits, strict=True))
        if floor and found[floor[0]].value == math.inf:
            raise unbounded()
        return [higher(found[level], found[floor[0] if floor else level]) for level in levels]

    def subject(self, unit: str) -> str:
        return f"{percent(self.cl)} {RULES[self.rule]} upper limit {unit}"

    def settings(self) -> list[str]:
        return [self.statistic, "marginal" if STATISTICS[self.statistic].marginal else "profile"]

    def table_title(self, unit: str) -> str:
        return f"{super().table_title(unit)}, with {self.expected_kind} expected limits"

    def strengths(self) -> Strengths:
        observed: Strengths = {"observed": self.seen.value} if self.seen else {}
        return observed | {"expected": LimitBand(*self.expected)}

    def replaced(self) -> list[str]:
        observed = not self.blind and self.statistics_only
        return ["observed"] * observed + ["expected"] * any(self.expected_statistics_only)

    def rows(self) -> list[tuple[str, str]]:
        labels = [f"{k:+d} sigma" if k else "median" for k in BAND_SIGMAS]
        return [
            (f"expected {label} ({self.expected_kind})", self._beside(limit, lhc))
            for label, limit, lhc in zip(labels, self._band, self.lhc._band, strict=True)
        ]

    def _beside(self, limit: Limit, lhc: Limit) -> str:
        text = with_error(*limit)
        if limit.value is not None:
            events = f"  ({with_error(limit.value * self.signal)} events)"
            text += " events" if self.signal == 1 else events
        return beside(text, with_error(*lhc), exceeds(limit.value, lhc.value))


@dataclass(frozen=True, repr=False, kw_only=True)
class UpperLimit(ExpectedLimits):
    """An observed upper limit on mu, with the band of `ExpectedLimits`.

    Attributes
    ----------
    observed
        The limit. None if every mu > 0 is excluded, which only the plain rule allows.
    error
        The numerical or sampling error on it.
    """

    observed: float | None
    error: float

    guarded: ClassVar[tuple[str, ...]] = ("observed", "error", *ExpectedLimits.guarded)
    blind: ClassVar[bool] = False

    @property
    def seen(self) -> Limit:
        return Limit(self.observed, self.error)

    @property
    def statistics_only(self) -> bool:
        """Whether the observed limit is the statistics-only one."""
        return exceeds(self.observed, self.lhc.observed)

    def rows(self) -> list[tuple[str, str]]:
        return [("observed", self._beside(self.seen, self.lhc.seen)), *super().rows()]


def untangled(band: Floats) -> Floats:
    """A band, along the first axis, that only widens from its median outwards.

    Where the fitted background vanishes, a rarer deficit can give a higher limit.
    """
    lower = np.minimum.accumulate(band[2::-1])
    return np.concatenate([lower[:0:-1], np.maximum.accumulate(band[2:])])


def check_is_limit(limit: object) -> None:
    """Most functions take an experiment, so those that take a result are often given one."""
    if not isinstance(limit, ExpectedLimits):
        raise errors.InputError(
            "limit",
            f"limit must be the result of upper_limit or expected_limits, got "
            f"{type(limit).__name__}. Pass upper_limit(experiment).",
        )


def checked_min_power(min_power: float) -> float:
    meaning = "It is the least power at which a mu may be excluded, usually 0.1587 or 0.5."
    return errors.probability("min_power", min_power, meaning)


def upper_limit(
    experiment: Experiment,
    rule: Rule = "cls",
    cl: float = 0.95,
    statistic: str = "qtilde",
    method: Method | None = None,
    *,
    ensemble: Ensemble = "fitted",
    min_power: float = MIN_POWER,
    progress: Progress | None = None,
) -> UpperLimit:
    """The highest mu that is not excluded. The bands, `.expected`, are computed on first use.

    "plain" excludes mu if p_mu < 1 - cl, and "cls" if CL_s < 1 - cl. "pcl" is the plain rule, but
    excludes no mu against which the test has less power than `min_power`.

    Unless a `method` is named, a profile limit is never below the statistics-only one. `.lhc` is
    the result without that guard.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    rule
        "cls", "plain" or "pcl".
    cl
        The confidence level.
    statistic
        "qtilde", "qmu" or "qp", which profile; or "qm_prime" or "qm", which marginalise.
    method
        `Exact()`, `Toys()` or `Asymptotic()`. By default one that is right for the input.
    ensemble
        Where pseudo-experiments have their nuisance parameters: "fitted" to the observed data, or
        "nominal", as they were given.
    min_power
        The least power at which "pcl" excludes a mu.
    progress
        Called with the fraction of the work done.
    """
    asked = limit_settings(
        experiment, rule, cl, statistic, method, ensemble, min_power, blind=False
    )
    own, frozen = guarded_stages(progress, asked.method, asked.guards)
    (limit,) = asked.at_levels([OBSERVED], own)
    note = _note(asked.question, asked.method, limit)
    note = with_bounds_note(note, asked.question, limit.value or 0.0)
    settings: dict[str, Any] = vars(asked) | {"guards": (), "note": note}
    lhc = UpperLimit(**settings, observed=limit.value, error=limit.error)
    if not (guards := asked.guards):
        return lhc
    (weaker,) = asked.at_levels([OBSERVED], frozen, guarding=[limit])
    note = note if weaker == limit else _note(*guards[0], weaker)
    return replace(
        lhc, observed=weaker.value, error=weaker.error, note=note, unguarded=lhc, guards=guards
    ).noted()


def _note(question: Question, method: Method, limit: Limit) -> str:
    note = ""
    if limit.value is None:
        note = (
            "The interval is empty: so few events were seen that this rule excludes every "
            "signal, however small. Quote the CLs limit, which protects against that."
        )
    elif limit.error > _SHORT * method.precision * limit.value:
        note = (
            "The toys stopped short of 1% on this limit, and its error shows what they reached. "
            "For more, give Toys a size."
        )
    if isinstance(limit, PastCorner):
        note = (
            "A signal near this limit leaves no room for a fitted background, and there the "
            "p-value rises again. Some lower signals may be excluded too: see the scan. "
            f"{note}"
        ).strip()
    return checks.with_reading(note, question)


def expected_limits(
    experiment: Experiment,
    rule: Rule = "cls",
    cl: float = 0.95,
    statistic: str = "qtilde",
    method: Method | None = None,
    *,
    ensemble: Ensemble = "nominal",
    min_power: float = MIN_POWER,
    progress: Progress | None = None,
) -> ExpectedLimits:
    """The bands alone. By default they are pre-fit: blind to the observed counts.

    Parameters
    ----------
    experiment, rule, cl, statistic, method, min_power, progress
        As for `upper_limit`.
    ensemble
        "nominal", or "fitted" for the band that goes with an observed limit.
    """
    result = limit_settings(
        experiment, rule, cl, statistic, method, ensemble, min_power, blind=True
    )
    if result.guards:
        result = replace(result, unguarded=replace(result, guards=()))
    result.compute_expected(progress)
    return result


def limit_settings(
    experiment: Experiment,
    rule: Rule,
    cl: float,
    statistic: str,
    method: Method | None,
    ensemble: Ensemble,
    min_power: float = MIN_POWER,
    *,
    blind: bool,
) -> ExpectedLimits:
    """The checked settings of a limit, of which nothing is computed yet."""
    asked = checks.ask(experiment, statistic, ensemble, "exclusion", observed=not blind)
    question = checks.as_read_by(method, asked)
    checks.alpha_of(cl)
    return ExpectedLimits(
        experiment=question.experiment,
        rule=errors.choice("rule", rule, RULES),
        cl=float(cl),
        statistic=statistic,
        method=auto.choose(question, method, blind=blind),
        ensemble=ensemble,
        min_power=checked_min_power(min_power),
        guards=guards_for(question, method, blind=blind),
    )


def default_method(experiment: Experiment) -> Method:
    """The method that `upper_limit` would choose. Its `.sampled` says whether that needs toys.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    """
    return auto.choose(checks.ask(experiment, "qtilde", "fitted", "exclusion"), None)
