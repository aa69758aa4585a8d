"""One result by every method, with the size and the cause of their disagreement."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, NamedTuple

from stats_core.errors import InputError
from stats_core.inference.bayesian import bayesian_limit
from stats_core.inference.hypotests import Significance, significance
from stats_core.inference.limits import RULES, ExpectedLimits, check_is_limit
from stats_core.methods import auto
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import OBSERVED, Limit, Method
from stats_core.models.units import Unit
from stats_core.numerics.ties import exceeds
from stats_core.progress import stages
from stats_core.report import explanations
from stats_core.report.numbers import DISCOVERY, EVIDENCE, percent, sigmas, with_error
from stats_core.report.tables import printable
from stats_core.results import ExperimentResult, Result
from stats_core.statistics import STATISTICS
from stats_core.studies import circumstances
from stats_core.types import Progress

Procedure = Literal["default", "profile", "lhc", "asymptotic", "marginal", "bayesian"]

LIMIT_TOLERANCE = 0.03
"""Limits that differ by less than this fraction agree."""
Z_TOLERANCE = 0.1
"""Significances this close agree, unless they lie on both sides of 3 or 5."""
_MEDIAN = 0.5


@dataclass(frozen=True, repr=False)
class MethodAnswer(Result):
    """One method's result. What a blind analysis or the method itself does not give is None."""

    procedure: Procedure
    label: str
    observed: Limit | None = None
    expected: Limit | None = None
    """The median limit without signal."""
    significance: Significance | None = None
    refusal: str = ""
    """Why the method cannot answer for this experiment, if it cannot."""
    method: str = field(default="", repr=False)
    """The name of the method that found its distribution."""


class Disagreement(NamedTuple):
    """How far one method is from the result to quote. A shift within tolerance is 0."""

    procedure: Procedure
    limit_shift: float
    """As a fraction of the quoted limit. An empty interval counts as a limit of 0."""
    z_shift: float
    size: str
    cause: str
    expected_shift: float = 0.0
    """That of the median expected limit, beside an observed one."""

    @property
    def name(self) -> str:
        return "LHC convention" if self.procedure == "lhc" else self.procedure.capitalize()


@dataclass(frozen=True, repr=False, kw_only=True)
class MethodComparison(ExperimentResult):
    """Each method's answer, their `disagreements` with the first, and `advice` on the choice."""

    rule: str
    cl: float
    signal: float
    """The signal events at mu = 1."""
    answers: tuple[MethodAnswer, ...]
    """The result to quote, to which the others are compared, comes first.

    If a number in it is a statistics-only one, the LHC convention's come second.
    """
    disagreements: tuple[Disagreement, ...]
    advice: str

    expected_tolerance: ClassVar[float] = 0.1
    """For medians beside observed limits. They move in steps of a whole event, so it is wider."""

    def title(self) -> str:
        unit = self.experiment.unit
        subject = printable(unit.label[0].lower() + unit.label[1:]) if unit else "mu"
        side = "lower" if unit and unit.is_inverse else "upper"
        return f"{percent(self.cl)} {self.rule} {side} limit on {subject}, by each method"

    def rows(self) -> list[tuple[str, str]]:
        return [
            *((answer.label, _summary(answer, self.experiment.unit)) for answer in self.answers),
            *((each.name, f"{each.size} {each.cause}") for each in self.disagreements),
            ("advice", self.advice),
        ]


def compare_methods(
    limit: ExpectedLimits,
    discovery: Significance | None = None,
    *,
    progress: Progress | None = None,
) -> MethodComparison:
    """Set a profile limit beside the asymptotic, marginal and Bayesian ones, and explain the gaps.

    Parameters
    ----------
    limit
        A result of `upper_limit`, or of `expected_limits` to stay blind. Its settings are used.
    discovery
        The result of `significance`, if you have it. That saves finding it again.
    progress
        Called with the fraction of the work that is done.
    """
    check_is_limit(limit)
    if STATISTICS[limit.statistic].marginal:
        raise InputError(
            "statistic",
            f"The others are compared with a profile limit, got one by {limit.statistic}. "
            "Leave the statistic at qtilde.",
        )
    experiment, seen = limit.experiment, not limit.blind
    own, asymptotic, marginal, bayesian = stages(progress, 2, 0.1, 2, 1)
    # The median alone, because by toys the outer bands take several times as long.
    medians = limit.at_levels((_MEDIAN,), own)
    if seen and discovery is None:
        discovery = significance(experiment)
        discovery = discovery if limit.guards else discovery.lhc
    discovery, label = discovery if seen else None, f"Profile, {limit.method.name}"
    [median] = limit.at_levels((_MEDIAN,), None, guarding=medians)
    profile = MethodAnswer(
        "profile", label, limit.seen, median, discovery, method=limit.method.name
    )
    lhc = replace(
        profile,
        procedure="lhc",
        label=f"{label} (LHC)",
        observed=limit.lhc.seen,
        expected=medians[0],
        significance=discovery and discovery.lhc,
    )
    others = [_frequentist(limit, "marginal", None, marginal)]
    if not limit.method.approximate:
        others.insert(0, _frequentist(limit, "asymptotic", Asymptotic(), asymptotic))
    if seen:
        others.append(_bayesian(limit, bayesian))
    if _is_replaced(profile, lhc):
        profile = replace(profile, procedure="default", label="Default, guarded")
        others.insert(0, lhc)
    disagreements = tuple(_disagreements(limit, profile, others))
    return MethodComparison(
        experiment=experiment,
        rule=RULES[limit.rule],
        cl=limit.cl,
        signal=limit.signal,
        answers=(profile, *others),
        disagreements=disagreements,
        advice=explanations.advice(
            limit,
            profile.significance,
            circumstances.cautions(limit),
            agreed=not disagreements,
            guarded=others[0].procedure == "lhc",
        ),
    )


def _is_replaced(quoted: MethodAnswer, lhc: MethodAnswer) -> bool:
    """Whether the guard changed a number of the answer."""
    limits = ((quoted.observed, lhc.observed), (quoted.expected, lhc.expected))
    if any(own and other and exceeds(own.value, other.value) for own, other in limits):
        return True
    return quoted.significance is not None and quoted.significance.statistics_only


def _frequentist(
    limit: ExpectedLimits, procedure: Procedure, method: Method | None, progress: Progress
) -> MethodAnswer:
    experiment, seen = limit.experiment, not limit.blind
    marginal = procedure == "marginal"
    statistic, against_null = ("qm_prime", "qm_prime") if marginal else (limit.statistic, "q0")
    levels = (_MEDIAN, OBSERVED) if seen else (_MEDIAN,)
    try:
        chosen = auto.choose(replace(limit, statistic=statistic).question, method, blind=not seen)
        found = replace(limit, statistic=statistic, method=chosen).at_levels(levels, progress)
        discovery = significance(experiment, against_null, method) if seen else None
    except InputError as error:
        return MethodAnswer(procedure, procedure.capitalize(), refusal=error.message)
    label = f"{'Marginal' if marginal else 'Profile'}, {chosen.name}"
    return MethodAnswer(
        procedure, label, found[1] if seen else None, found[0], discovery, method=chosen.name
    )


def _bayesian(limit: ExpectedLimits, progress: Progress) -> MethodAnswer:
    label = "Bayesian, flat prior"
    try:
        found = bayesian_limit(limit.experiment, limit.cl, progress=progress)
    except InputError as error:
        return MethodAnswer("bayesian", label, refusal=error.message)
    return MethodAnswer("bayesian", label, Limit(found.observed, found.error))


def _disagreements(
    limit: ExpectedLimits, profile: MethodAnswer, others: list[MethodAnswer]
) -> Iterator[Disagreement]:
    reference = profile.observed or profile.expected
    unit = limit.experiment.unit  # a half-life rises as the limit in events falls
    noun = "limit in events" if unit and unit.is_inverse else "limit"
    for other in others:
        shift = _limit_shift(reference, other.observed or other.expected, LIMIT_TOLERANCE)
        z_shift = _z_shift(profile.significance, other.significance)
        medians = profile.expected, other.expected, MethodComparison.expected_tolerance
        expected_shift = _limit_shift(*medians) if profile.observed else 0.0
        if not (shift or z_shift or expected_shift):
            continue
        name = noun if profile.observed else f"expected {noun}"
        sizes = [explanations.shift_in_words(name, shift)] if shift else []
        if expected_shift and abs(expected_shift - shift) > MethodComparison.expected_tolerance:
            whose = "its " * bool(sizes)
            sizes.append(explanations.shift_in_words(f"{whose}expected {noun}", expected_shift))
        if z_shift and profile.significance and other.significance:
            own, base = (sigmas(each.z, 2) for each in (other.significance, profile.significance))
            sizes.append(f"Z is {own}, against {base}")
        size = ", and ".join(sizes)
        cause = _cause(other.procedure, limit, shift, expected_shift, alone=not (shift or z_shift))
        yield Disagreement(other.procedure, shift, z_shift, f"Its {size}.", cause, expected_shift)


def _limit_shift(reference: Limit | None, other: Limit | None, tolerance: float) -> float:
    if reference is None or other is None:
        return 0.0
    base = reference.value or 0.0
    gap = (other.value or 0.0) - base
    if abs(gap) <= max(tolerance * base, 2 * math.hypot(reference.error, other.error)):
        return 0.0
    return gap / base if base else math.inf


def _z_shift(reference: Significance | None, other: Significance | None) -> float:
    if reference is None or other is None or reference.z == other.z:
        return 0.0
    gap = other.z - reference.z
    allowed_by_a_bound = (reference.is_bound and gap > 0) or (other.is_bound and gap < 0)
    straddles = any((reference.z < named) != (other.z < named) for named in (EVIDENCE, DISCOVERY))
    noise = 2 * math.hypot(reference.z_error, other.z_error)
    tolerance = noise if straddles else max(Z_TOLERANCE, noise)
    return 0.0 if allowed_by_a_bound or abs(gap) <= tolerance else gap


def _cause(
    procedure: Procedure, limit: ExpectedLimits, shift: float, expected_shift: float, *, alone: bool
) -> str:
    """`alone` says that the expected limit is all that differs."""
    if procedure == "lhc":
        return explanations.LHC_CAUSE
    if procedure == "asymptotic":
        return explanations.asymptotic_cause(limit, *circumstances.sparsest(limit))
    prior = circumstances.prior_summary(limit)
    if procedure == "bayesian":
        return explanations.bayesian_cause(limit, prior, shift)
    causes = [] if alone else [explanations.marginal_cause(limit, prior)]
    return " ".join(causes + [explanations.expected_cause(limit, prior)] * bool(expected_shift))


def _summary(answer: MethodAnswer, unit: Unit | None) -> str:
    def amount(found: Limit) -> str:
        if unit and unit.is_inverse and found.value:
            return with_error(1 / found.value, found.error / found.value**2)
        return with_error(*found)

    limits = {"observed": answer.observed, "expected": answer.expected}
    parts = [f"{name} {amount(found)}" for name, found in limits.items() if found]
    if found := answer.significance:
        parts.append(f"Z {'>' if found.is_bound else '='} {with_error(found.z, found.z_error)}")
    return answer.refusal or ", ".join(parts)
