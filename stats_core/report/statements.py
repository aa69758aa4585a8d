"""A result in words, rounded and with its method named, as a paper would give it."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from stats_core.inference.hypotests import Significance
from stats_core.inference.interval_bands import ExpectedIntervals
from stats_core.inference.intervals import Interval
from stats_core.inference.limits import ExpectedLimits, check_is_limit
from stats_core.methods.base import Limit
from stats_core.models.units import Unit
from stats_core.report.numbers import (
    at_place,
    level,
    number,
    place_of,
    plus_minus,
    sigmas,
    significant,
    typeset,
)
from stats_core.types import Size

_SYMMETRIC = 0.5
"""The largest log-normal uncertainty that ± describes fairly."""
_PLAIN = 1e-6, 1e15
"""Outside this range a value is written with its power of ten."""
_FAR_APART = 10
"""An excess this many times less certain than the expected limit is rounded on its own."""
_STATISTICS = {
    "qtilde": "the one-sided profile likelihood ratio (μ ≥ 0)",
    "ttilde": "the two-sided profile likelihood ratio (μ ≥ 0)",
    "qmu": "the one-sided profile likelihood ratio (μ unbounded)",
    "qp": "the ratio of profile likelihoods with and without signal",
    "qm": "the ratio of marginal likelihoods with and without signal",
    "qm_prime": "the likelihood ratio at the prior means, with a marginal distribution",
}


class _Rounding(NamedTuple):
    """One decimal place for values of mu that are read together."""

    spread: float
    """About their statistical error, of which two digits show."""
    error: float
    """Their sampling error, of which at most one digit shows."""
    least: float
    """The smallest of them, which keeps two digits in any case."""

    @classmethod
    def of(cls, limit: ExpectedLimits, *, banded: bool) -> Self:
        if not banded:
            return cls(0.0, 0.0, 0.0)
        _, low, median, high, _ = (each or 0.0 for each in limit.expected)
        quoted = [each for each in (limit.median, limit.seen) if each and each.value]
        least = min((each.value or 0.0 for each in quoted), default=high)
        error = max((each.error for each in quoted), default=0.0)
        return cls(max(median, high - low if high < math.inf else 0) / 2, error, least)

    def texts(self, mu: Sequence[float], scale: float = 1.0) -> list[str]:
        """The distinct values, each times `scale`."""
        values = [each * scale for each in mu]
        if not _PLAIN[0] < max(values) < _PLAIN[1]:
            return list(dict.fromkeys(map(number, values)))
        spread, error, least = (each * scale for each in self)
        place = max(place_of(spread or least, 2), place_of(error, 1) if error else -999)
        place = min(place, place_of(least, 2))
        return list(dict.fromkeys(at_place(each, place) for each in values))


def statement(
    limit: ExpectedLimits | Interval,
    discovery: Significance | None = None,
    interval: Interval | None = None,
    *,
    expected: bool = True,
) -> str:
    """The counts, the limit and its method, in sentences for a paper.

    Parameters
    ----------
    limit
        A result of `upper_limit`, or of `interval` to quote that alone. For one of
        `expected_limits` or `expected_intervals`, the data are not mentioned.
    discovery, interval
        Results of `significance` and `interval`, to include.
    expected
        Whether to give the band beside an observed limit. If not, it is not computed. An interval
        has its band given only after `with_band`.
    """
    if isinstance(limit, Interval):
        interval, expected = limit, expected and limit.shows_band
        limit = interval.band
    check_is_limit(limit)
    blind = limit.seen is None and interval is None
    sentences = [_counts(limit, blind=blind)]
    lhc = {}  # the LHC's value of each statistics-only result
    if discovery is not None:
        sentences.append(_discovery(discovery, limit))
        if discovery.statistics_only and discovery.lhc.z:
            lhc["significance"] = _deviations(discovery.lhc)
    if interval is not None:
        sentences.append(_interval(limit, interval))
        if interval.statistics_only:
            lhc["interval"] = _between(limit, interval.lhc)
    banded = expected or blind
    rounding = _Rounding.of(limit, banded=banded)
    if limit.seen or banded:
        sides = "one-sided " * (interval is not None)  # so that it is not taken for an upper end
        sentences += [_exclusion(limit, rounding, banded, sides), _physical(limit, banded)]
    sentences.append(_method(limit))
    if limit.seen and limit.statistics_only:
        lhc["observed limit"] = _observed(limit.lhc, rounding) + _aside(limit, limit.lhc.seen)
    if banded and any(limit.expected_statistics_only[1:-1]):
        lhc[f"expected {_noun(limit)}"] = _expected(limit.lhc, rounding)
    if lhc:
        sentences.append(
            f"For the {joined(list(lhc))} we quote the statistics-only result, with every nuisance "
            "parameter fixed, because it is the weaker. In the LHC convention, which profiles "
            f"them, {joined([f'the {name} is {value}' for name, value in lhc.items()])}."
        )
    return typeset(" ".join(filter(None, sentences)))


def joined(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _noun(limit: ExpectedLimits) -> str:
    return "upper end" if isinstance(limit, ExpectedIntervals) else "limit"


def _counts(limit: ExpectedLimits, *, blind: bool) -> str:
    if not (background := _background(limit.inputs)):
        return ""
    if blind:
        return f"The search has {background}."
    n = limit.inputs["n"]
    seen = {0: "no events", 1: "1 event"}.get(n, f"{n:.12g} events")
    return f"We observe {seen}, with {background}."


def _background(inputs: Mapping[str, Any]) -> str:
    """The background of a single count, in words. Nothing for any other model."""
    match inputs:
        case {"m": 0}:
            return "an empty control sample"
        case {"m": m, "tau": tau}:
            amount = plus_minus(m / tau, math.sqrt(m) / tau)
        case {"b": b, "sigma_rel": (up, down)}:
            amount = f"{significant(b, 6)} +{significant(b * up)} −{significant(b * down)}"
        case {"b": b, "sigma_rel": fraction} if fraction <= _SYMMETRIC:
            amount = plus_minus(b, b * fraction)
        case {"b": b, "sigma_b": error}:
            amount = plus_minus(b, error)
        case {"b": float(b), "n": float()}:
            amount = significant(b, 6)
        case _:
            return ""
    return f"an expected background of {amount}"


def _discovery(discovery: Significance, limit: ExpectedLimits) -> str:
    if discovery.deficit:
        depth = discovery.deficit
        return f"The data lie about {depth:.1f} standard deviations below the background."
    if discovery.z == 0:
        return "There is no excess."
    if discovery.z == math.inf:
        return "Background alone cannot give any event."
    p0, relation = discovery.p0, "<" if discovery.is_bound else "="
    details = [f"p {relation} {at_place(p0, place_of(p0, 2))}"] if p0 else []
    if discovery.method.name != limit.method.name:
        details.append(discovery.method.name)
    aside = f" ({', '.join(details)})" if details else ""
    return f"The local significance is {_deviations(discovery)}{aside}."


def _deviations(discovery: Significance) -> str:
    return f"{'more than ' * discovery.is_bound}{sigmas(discovery.z, 1)} standard deviations"


def _interval(limit: ExpectedLimits, interval: Interval) -> str:
    kind = "power-constrained " * (interval.min_power is not None)
    amount = _between(limit, interval)
    if unit := interval.experiment.unit:
        ends = _in_unit(unit, interval.lower, interval.upper)
        if not interval.lower:
            ends = f"{'above' if unit.is_inverse else 'below'} {_in_unit(unit, interval.upper)}"
        amount += f", or a {unit.quantity} {'of ' * bool(interval.lower)}{ends}"
    return f"The {level(interval.cl)} {kind}Feldman-Cousins interval is {amount}."


def _between(limit: ExpectedLimits, interval: Interval) -> str:
    ends = (interval.lower, interval.upper)
    # One digit of the lower end stays, so that it is never taken for zero.
    least = min(interval.upper, 10 * interval.lower or math.inf)
    return _amount(limit, ends, _Rounding((ends[1] - ends[0]) / 4, interval.error, least))


def _exclusion(limit: ExpectedLimits, rounding: _Rounding, banded: bool, sides: str) -> str:
    cl, kind = level(limit.cl), f" ({limit.expected_kind})" if depends_on_fit(limit) else ""
    if not limit.seen:
        name = f"{cl} upper limit"
        if isinstance(limit, ExpectedIntervals):
            name = f"upper end of the {cl} interval"
        return f"The expected{kind} {name} is {_expected(limit, rounding)}."
    subject = "signal" if _in_events(limit) else "signal strength"
    observed = f"The {sides}{cl} upper limit on the {subject} is {_observed(limit, rounding)}"
    if limit.seen.value is None:
        observed = f"The {cl} interval is empty: every signal is excluded"
    if not banded:
        return f"{observed}."
    return f"{observed}; the expected{kind} limit is {_expected(limit, rounding)}."


def _physical(limit: ExpectedLimits, banded: bool) -> str:
    if (unit := limit.experiment.unit) is None:
        return ""
    amount = partial(_in_unit, unit)
    side = "lower" if unit.is_inverse else "upper"
    kind = f"{level(limit.cl)} {side} limit on the {unit.quantity} of"
    expected = spread = ""
    if banded:
        _, low, median, high, _ = limit.expected
        expected, ends = amount(median), amount(low, high)
        spread = f", with a 68% range of {ends}" * (ends != expected)
    if not limit.seen:
        return f"That is an expected {kind} {expected}{spread}."
    if not limit.seen.value:
        return ""
    aside = f", where {expected} was expected{spread}" * banded
    return f"That is a {kind} {amount(limit.seen.value)}{aside}."


def _aside(limit: ExpectedLimits, found: Limit | None) -> str:
    """A limit in the physical unit, to follow it in events."""
    unit = limit.experiment.unit
    return f" ({_in_unit(unit, found.value)})" if unit and found and found.value else ""


def _in_unit(unit: Unit, *mu: float | None) -> str:
    values = sorted(unit.value(each or 0.0) or 0.0 for each in mu)
    return f"{' to '.join(dict.fromkeys(number(each, 2) for each in values))} {unit.unit}".strip()


def _expected(limit: ExpectedLimits, rounding: _Rounding) -> str:
    _, low, median, high, _ = (each or 0.0 for each in limit.expected)
    expected = _amount(limit, (median,), rounding) if median else "an empty interval"
    ends = rounding.texts((low, high), limit.signal if _in_events(limit) else 1.0)
    if len(ends) > 1:
        expected += f", with a 68% range of {' to '.join(ends)}{' events' * _in_events(limit)}"
    return expected


def _observed(limit: ExpectedLimits, rounding: _Rounding) -> str:
    if not limit.seen or (value := limit.seen.value) is None:
        return "an empty interval"
    # A page asks for this as it draws, and cannot wait for the fit of a larger model.
    spread = (value - limit.best_fit) / 2 if _in_events(limit) else 0.0
    if not rounding.spread or spread > _FAR_APART * rounding.spread:
        rounding = _Rounding(spread, limit.seen.error, value)
    return _amount(limit, (value,), rounding)


def depends_on_fit(limit: ExpectedLimits) -> bool:
    """Whether pre-fit and post-fit bands differ, as they do unless the background is known."""
    return bool(limit.inputs["model"] != "known")


def _in_events(limit: ExpectedLimits) -> bool:
    return bool(_background(limit.inputs) or limit.experiment.unit)


def _amount(limit: ExpectedLimits, mu: tuple[float, ...], rounding: _Rounding) -> str:
    """A signal or a range of them: in events for one count, and in mu unless that is the same."""
    strength, s = f"μ = {' to '.join(rounding.texts(mu))}", limit.signal
    if not _in_events(limit):
        return strength
    events = " to ".join(rounding.texts(mu, s)) + " events"
    return events if s == 1 or limit.experiment.unit else f"{events} ({strength})"


def _method(limit: ExpectedLimits) -> str:
    power = f"a power constraint (minimum power {limit.min_power:.2g})"
    rules = {"cls": "the CLs criterion", "plain": "the plain (CLs+b) criterion", "pcl": power}
    subject, uses = "Limits", [rules[limit.rule], _STATISTICS[limit.statistic]]
    if isinstance(limit, ExpectedIntervals):
        subject, uses = "Intervals", uses[limit.rule != "pcl" :]
    how = "from pseudo-experiments" if limit.method.sampled else "from asymptotic formulas"
    how = "summed exactly" if limit.method.exact else how
    return f"{subject} use {joined(uses)}, with p-values {how}{_constraints(limit.inputs)}."


def _constraints(inputs: Mapping[str, Any]) -> str:
    match inputs:
        case {"m": m, "tau": tau}:
            sample = f"m = {significant(m)}, τ = {significant(tau)}"
            # The user may have given b ± error, and have no such sample.
            text = f"; the background's uncertainty is that of a Poisson control sample ({sample})"
        case {"sigma_rel": fraction}:
            text = f"; the background has a log-normal uncertainty of {_percent(fraction)}"
        case {"sigma_b": _}:
            text = "; the background has a Gaussian uncertainty"
        case {"model": "known"}:
            text = "; the background is taken as known"
        case _:
            return ""
    if fraction := inputs.get("sigma_s_rel"):
        text += f", and the signal has a log-normal uncertainty of {_percent(fraction)}"
    return text


def _percent(fraction: Size) -> str:
    if isinstance(fraction, tuple):
        return f"+{_percent(fraction[0])} −{_percent(fraction[1])}"
    return f"{significant(100 * fraction)}%"
