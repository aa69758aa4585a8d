"""Why a method departs from the result to quote, by how much, and what to do about it."""

import math
from typing import NamedTuple

from stats_core.inference.hypotests import Significance
from stats_core.inference.limits import RULES, ExpectedLimits
from stats_core.report.numbers import EVIDENCE, significant
from stats_core.report.statements import joined

FEW = 50
"""Below this a Poisson count is visibly skewed and discrete."""
_MATTERS = 0.02
"""A background's variance matters once it is this fraction of the count's own."""

LHC_CAUSE = (
    "Profiling ranks outcomes with equal counts by their auxiliary measurements, so that even "
    "a tiny uncertainty can act like half an event."
)


class PriorSummary(NamedTuple):
    """The background in the channels that hold signal, in events, and whether the signal varies."""

    nominal: float
    fitted: float
    """Fitted to the data, with no signal."""
    mean: float
    """The mean of the prior."""
    width: float
    """Half of the prior's central 68%."""
    uncertain_signal: bool


class Cautions(NamedTuple):
    """What the advice may have to warn of."""

    formulas_mislead: bool
    """The limit is asymptotic, and the default method's would not be."""
    beats_known_signal: bool


def shift_in_words(name: str, shift: float) -> str:
    if shift == math.inf:
        return f"{name} exists, where the profile interval is empty"
    if shift == -1:
        return f"{name} is an empty interval"
    if shift >= 1:
        return f"{name} is {1 + shift:,.1f} times as high"
    return f"{name} is {abs(shift):.0%} {'higher' if shift > 0 else 'lower'}"


def asymptotic_cause(limit: ExpectedLimits, index: int, background: float) -> str:
    """Given the channel with the least background, of those that hold signal."""
    inputs, seen = limit.inputs, limit.experiment.data.n[0, index]
    where = f" in {names[index]}" if len(names := inputs.get("channels", ())) > 1 else ""
    reasons = []
    if background < FEW:
        reasons.append(f"the background{where} is {significant(background)}")
    if not limit.blind and seen < FEW:
        reasons.append(f"the count{where} is {seen:g}")
    if (m := inputs.get("m", math.inf)) < FEW:
        reasons.append(f"the control sample holds {significant(m)} events")
    for name, key in (("background", "sigma_rel"), ("signal", "sigma_s_rel")):
        size = inputs.get(key, 0)
        if (largest := max(size) if isinstance(size, tuple) else size) > FEW**-0.5:
            reasons.append(f"the {name}'s uncertainty is {largest:.0%}")
    if inputs.get("sigma_b", 0) > background / 4:
        reasons.append("the background's uncertainty reaches towards zero")
    if not reasons:
        return "The formulas take the likelihood to be Gaussian, which fails first in far tails."
    return f"The formulas assume large counts and small uncertainties, but {joined(reasons)}."


def marginal_cause(limit: ExpectedLimits, prior: PriorSummary) -> str:
    sentences = []
    if prior.width**2 > _MATTERS * prior.mean:
        basis = f"the data, which give {significant(prior.fitted)} without signal"
        if limit.blind:
            basis = f"each outcome, around the nominal {significant(prior.nominal)}"
        sentences.append(
            "It averages the background over its prior, whose mean is "
            f"{significant(prior.mean)}, while profiling fits it to {basis}."
        )
    if prior.uncertain_signal:
        sentences.append("It averages over the signal's uncertainty, which profiling fits.")
    if limit.experiment.data.n.size > 1:
        sentences.append(
            "It ranks outcomes by the counts alone, and its Z weighs the channels for the "
            "signal as given, where profiling weighs them for the fitted one."
        )
    elif limit.statistics_only:
        sentences.append("The quoted limit holds the nuisance parameters fixed instead.")
    elif prior.mean < FEW or not sentences:
        sentences.append(
            "Its tail holds every outcome with this count, while profiling ranks those outcomes "
            "by their auxiliary measurements."
        )
    return " ".join(sentences)


def expected_cause(limit: ExpectedLimits, prior: PriorSummary) -> str:
    """Why the marginal median differs from a profile one."""
    fitted = limit.expected_kind == "post-fit"
    basis = f"{significant(prior.fitted)} fitted to the data" if fitted else "nominal background"
    return (
        "Its expected limit takes the background from the prior, whose mean is "
        f"{significant(prior.mean)}, and the profile's takes the {basis}."
    )


def bayesian_cause(limit: ExpectedLimits, prior: PriorSummary, shift: float) -> str:
    """The first two effects only ever raise its limit."""
    if shift > 0 and limit.rule != "cls":
        return (
            "It is a probability for the signal, which cannot be negative, so after a low count it "
            f"stays near the CLs limit and not the {RULES[limit.rule]} one."
        )
    if shift > 0 and prior.uncertain_signal:
        return (
            "It averages over the uncertainties, and a prior that is flat in μ gives more weight "
            "to low signal efficiencies, which leave more room for μ."
        )
    if limit.experiment.data.n.size == 1 and not prior.uncertain_signal:
        return "For one count it equals the marginal CLs limit, and differs for the same reason."
    return (
        "It integrates the likelihood of these counts over μ and the priors, while CLs sums over "
        "the counts that might have been seen. With several channels, or an uncertain "
        "signal, the two need not agree."
    )


def advice(
    limit: ExpectedLimits,
    discovery: Significance | None,
    cautions: Cautions,
    *,
    agreed: bool,
    guarded: bool,
) -> str:
    """Which result to quote, and what else belongs beside it."""
    sentences = [_choice(limit, cautions, agreed=agreed, guarded=guarded)]
    if limit.seen and limit.seen.value is None:
        sentences = [limit.note]
    elif limit.rule == "plain":
        sentences.append("A plain limit can exclude signals too small to detect; CLs cannot.")
    elif cautions.beats_known_signal:
        sentences.append(
            "The signal's uncertainty splits the ties between equal counts, and so makes this "
            "limit tighter than for a known signal. Give the marginal one beside it."
        )
    if discovery and discovery.z == math.inf:
        sentences.append("Z is infinite only because the background is exactly 0. Check that.")
    elif discovery and discovery.z >= EVIDENCE:
        sentences.append(
            "With this excess, give the significance and the Feldman-Cousins interval too."
        )
    elif discovery and (depth := discovery.deficit):
        sentences.insert(0, f"Check the background first: the data lie {depth:.1f}σ below it.")
    return " ".join(sentences)


def _choice(limit: ExpectedLimits, cautions: Cautions, *, agreed: bool, guarded: bool) -> str:
    method = limit.method
    name = "profile result from toys" if method.sampled else f"{method.name} profile result"
    if guarded:
        return (
            "Quote the default result, and the LHC convention's beside it. The default takes the "
            "statistics-only answer where that is the weaker."
        )
    if agreed:
        return f"Quote the {name}; the choice of method does not matter here."
    if not method.approximate:
        return f"Quote the {name}: it needs no prior and no large-sample formula."
    if not (limit.blind or limit.question.has_whole_counts):
        return (
            "The counts are not whole numbers, so only the asymptotic formulas apply. That suits "
            "Asimov data. For a result to quote, give the events that were seen."
        )
    if cautions.formulas_mislead:
        return "The asymptotic formulas may mislead here. Quote the result of the default method."
    return f"Quote the {name}: at these counts its formulas are accurate."
