"""Why a method departs from the profile result for a given experiment, and which to quote."""

import math
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from stats_core.inference.checks import ask
from stats_core.inference.hypotests import Significance, signed_significance
from stats_core.inference.limits import RULES, ExpectedLimits, UpperLimit, upper_limit
from stats_core.methods import auto
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.toys import Toys
from stats_core.models import constructors
from stats_core.models.base import Experiment, prior_of
from stats_core.report.numbers import EVIDENCE, significant
from stats_core.report.statements import joined

_FEW = 50
"""Below this a Poisson count is visibly skewed and discrete."""


class _Yields(NamedTuple):
    """The background in the channels that hold signal, in events, and whether the signal varies."""

    nominal: float
    fitted: float
    """Fitted to the data, with no signal."""
    mean: float
    """The mean of the prior."""
    width: float
    """Half of the prior's central 68%."""
    uncertain_signal: bool


def _yields(experiment: Experiment) -> _Yields:
    model, data = experiment.model, experiment.data
    signal, nominal = model.yields(model.nominal(data))
    holds_signal = np.ravel(signal) > 0
    fitted = model.yields(model.fit(data, np.zeros(1)).nuisance)[1]
    prior = prior_of(model, data)
    signals, drawn = model.yields(prior.sample(2000, np.random.default_rng(0)))
    low, high = np.quantile(drawn[..., holds_signal].sum(axis=-1), [0.16, 0.84])
    nominal_total, fitted_total, mean = (
        float(each[..., holds_signal].sum()) for each in (nominal, fitted, prior.mean_yields()[1])
    )
    varies = not np.allclose(signals, signal, atol=0)
    return _Yields(nominal_total, fitted_total, mean, float(high - low) / 2, varies)


def _asymptotic(limit: ExpectedLimits) -> str:
    model, data, inputs = limit.experiment.model, limit.experiment.data, limit.inputs
    signal, nominal = (np.ravel(each) for each in model.yields(model.nominal(data)))
    sparsest = int(np.where(signal > 0, nominal, np.inf).argmin())
    background, seen = nominal[sparsest], data.n[0, sparsest]
    where = f" in {inputs['channels'][sparsest]}" if signal.size > 1 else ""
    reasons = []
    if background < _FEW:
        reasons.append(f"the background{where} is {significant(background)}")
    if isinstance(limit, UpperLimit) and seen < _FEW:
        reasons.append(f"the count{where} is {seen:g}")
    if (m := inputs.get("m", math.inf)) < _FEW:
        reasons.append(f"the control sample holds {significant(m)} events")
    for name, key in (("background", "sigma_rel"), ("signal", "sigma_s_rel")):
        if inputs.get(key, 0) > _FEW**-0.5:
            reasons.append(f"the {name}'s uncertainty is {inputs[key]:.0%}")
    if inputs.get("sigma_b", 0) > background / 4:
        reasons.append("the background's uncertainty reaches towards zero")
    if not reasons:
        return "The formulas take the likelihood to be Gaussian, which fails first in far tails."
    return f"The formulas assume large counts and small uncertainties, but {joined(reasons)}."


def _marginal(limit: ExpectedLimits) -> str:
    background = _yields(limit.experiment)
    sentences = []
    if background.width**2 > 0.02 * background.mean:
        basis = (
            f"the data, which give {significant(background.fitted)} without signal"
            if isinstance(limit, UpperLimit)
            else f"each outcome, around the nominal {significant(background.nominal)}"
        )
        sentences.append(
            "It averages the background over its prior, whose mean is "
            f"{significant(background.mean)}, while profiling fits it to {basis}."
        )
    if background.uncertain_signal:
        sentences.append("It averages over the signal's uncertainty, which profiling fits.")
    if limit.experiment.data.n.size > 1:
        sentences.append(
            "It ranks outcomes by the counts alone, and its Z weighs the channels for μ = 1, "
            "where profiling weighs them for the fitted μ."
        )
    elif limit.statistics_only:
        sentences.append("The quoted limit holds the nuisance parameters fixed instead.")
    elif background.mean < _FEW or not sentences:
        sentences.append(
            "Its tail holds every outcome with this count, while profiling ranks those outcomes "
            "by their auxiliary measurements."
        )
    return " ".join(sentences)


def _bayesian(limit: ExpectedLimits) -> str:
    if limit.rule != "cls":
        return (
            "It is a probability for the signal, which cannot be negative, so after a low count it "
            f"stays near the CLs limit and not the {RULES[limit.rule]} one."
        )
    if _yields(limit.experiment).uncertain_signal:
        return (
            "It averages over the uncertainties, and a prior that is flat in μ gives more weight "
            "to low signal efficiencies, which leave more room for μ."
        )
    if limit.experiment.data.n.size == 1:
        return "For one count it equals the marginal CLs limit, and differs for the same reason."
    return (
        "It integrates the likelihood of these counts over μ and the priors, while CLs sums over "
        "the counts that might have been seen. With several channels the two need not agree."
    )


def _lhc(limit: ExpectedLimits) -> str:
    return (
        "Profiling ranks outcomes with equal counts by their auxiliary measurements, so that even "
        "a tiny uncertainty can act like half an event."
    )


CAUSES: Mapping[str, Callable[[ExpectedLimits], str]] = MappingProxyType(
    {"lhc": _lhc, "asymptotic": _asymptotic, "marginal": _marginal, "bayesian": _bayesian}
)


def advice(
    limit: ExpectedLimits, discovery: Significance | None, *, agreed: bool, guarded: bool
) -> str:
    """Which result to quote, and what else belongs beside it."""
    by_toys = isinstance(limit.method, Toys)
    name = "profile result from toys" if by_toys else f"{limit.method.name} profile result"
    if guarded:
        sentences = [
            "Quote the default result, and the LHC convention's beside it. The default takes the "
            "statistics-only answer where that is the weaker."
        ]
    elif agreed:
        sentences = [f"Quote the {name}; the choice of method does not matter here."]
    elif isinstance(limit.method, Asymptotic):
        sentences = [_asymptotic_advice(limit)]
    else:
        sentences = [f"Quote the {name}: it needs no prior and no large-sample formula."]
    if isinstance(limit, UpperLimit) and limit.observed is None:
        sentences = [limit.note]
    elif limit.rule == "plain":
        sentences.append("A plain limit can exclude signals too small to detect; CLs cannot.")
    elif _beats_a_known_signal(limit):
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
    elif discovery and (z := signed_significance(limit.experiment)) <= -EVIDENCE:
        sentences.insert(0, f"Check the background first: the data lie {-z:.1f}σ below it.")
    return " ".join(sentences)


def _asymptotic_advice(limit: ExpectedLimits) -> str:
    question = ask(limit.experiment, limit.statistic, limit.ensemble, "exclusion")
    blind = not isinstance(limit, UpperLimit)
    if not (blind or question.has_whole_counts):
        return (
            "The counts are not whole numbers, so only the asymptotic formulas apply. That suits "
            "Asimov data. For a result to quote, give the events that were seen."
        )
    if isinstance(auto.choose(question, None, blind=blind), Asymptotic):
        return "Quote the asymptotic profile result: at these counts its formulas are accurate."
    return "The asymptotic formulas may mislead here. Quote the result of the default method."


def _beats_a_known_signal(limit: ExpectedLimits) -> bool:
    inputs = dict(limit.inputs)
    if not (isinstance(limit, UpperLimit) and inputs.pop("sigma_s_rel", 0) and inputs["n"] < _FEW):
        return False
    known = getattr(constructors, inputs.pop("model"))(**inputs)
    exact = upper_limit(known, limit.rule, limit.cl, min_power=limit.min_power).observed
    return (limit.observed or 0.0) + 3 * limit.error < (exact or 0.0)
