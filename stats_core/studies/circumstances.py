"""The facts about an experiment that explain why methods disagree on it."""

import numpy as np

from stats_core.inference.limits import ExpectedLimits, upper_limit
from stats_core.methods import auto
from stats_core.models.general.convert import for_discovery
from stats_core.report.explanations import FEW, Cautions, PriorSummary

_PRIOR_DRAWS = 2000


def sparsest(limit: ExpectedLimits) -> tuple[int, float]:
    model, data = limit.experiment.model, limit.experiment.data
    signal, nominal = (np.ravel(each) for each in model.yields(model.nominal(data)))
    index = int(np.where(signal > 0, nominal, np.inf).argmin())
    return index, nominal[index]


def prior_summary(limit: ExpectedLimits) -> PriorSummary:
    question, model = limit.question, limit.experiment.model
    signal, nominal = model.yields(model.nominal(question.data))
    holds_signal = np.ravel(question.prior.mean_yields()[0]) > 0  # no control region does
    signals, drawn = model.yields(question.prior.sample(_PRIOR_DRAWS, np.random.default_rng(0)))
    low, high = np.quantile(drawn[..., holds_signal].sum(axis=-1), [0.16, 0.84])
    fitted, mean = model.yields(question.null_fit.nuisance)[1], question.prior.mean_yields()[1]
    totals = [float(each[..., holds_signal].sum()) for each in (nominal, fitted, mean)]
    varies = not np.allclose(signals, signal, atol=0)
    return PriorSummary._make([*totals, float(high - low) / 2, varies])


def cautions(limit: ExpectedLimits) -> Cautions:
    question, blind = limit.question, limit.blind
    return Cautions(
        formulas_mislead=limit.method.approximate
        and not auto.choose(question, None, blind=blind).approximate,
        beats_known_signal=_beats_known_signal(limit),
    )


def _beats_known_signal(limit: ExpectedLimits) -> bool:
    """Whether the signal's uncertainty lowers the limit by more than three sampling errors."""
    if not (limit.seen and "sigma_s_rel" in limit.inputs and limit.inputs["n"] < FEW):
        return False
    known = for_discovery(limit.experiment)  # which drops the signal's factors
    exact = upper_limit(known, limit.rule, limit.cl, min_power=limit.min_power).observed
    return (limit.seen.value or 0.0) + 3 * limit.seen.error < (exact or 0.0)
