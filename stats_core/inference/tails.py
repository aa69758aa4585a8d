"""The tail probabilities that tests, limits and scans are built from."""

from dataclasses import replace

import numpy as np

from stats_core import errors, statistics
from stats_core.errors import InputError
from stats_core.methods import auto
from stats_core.methods.base import ENSEMBLES, Distribution, Ensemble, Method, Question
from stats_core.models.base import Experiment
from stats_core.models.general.convert import for_default
from stats_core.numerics.logs import log_conditional
from stats_core.statistics.base import Use
from stats_core.types import Floats


def ask(experiment: Experiment, statistic: str, ensemble: Ensemble, use: Use | None) -> Question:
    """The checked question behind a public function."""
    if not isinstance(experiment, Experiment):
        raise InputError(
            "experiment",
            f"experiment must be an Experiment, got {experiment!r:.60}. "
            "Make one with on_off, log_normal, gaussian, known or read.",
        )
    ensemble = errors.choice("ensemble", ensemble, ENSEMBLES)
    return Question(experiment, statistics.find(statistic, use), ensemble)


def as_read_by(method: Method | None, question: Question) -> Question:
    """The default method takes a fractional control count as a continuous measurement."""
    if not auto.is_default(method) or question.statistic.marginal:
        return question
    return replace(question, experiment=for_default(question.experiment))


def counts_note(question: Question) -> str:
    if question.has_whole_counts:
        return ""
    return "A count is fractional, so these are Asimov data, which only asymptotics can test."


def total_signal(experiment: Experiment) -> float:
    """The signal events expected at mu = 1, in all channels together."""
    model = experiment.model
    return float(model.yields(model.nominal(experiment.data))[0].sum())


def signal_strength(
    field: str, value: float, experiment: Experiment, *, zero: bool = False
) -> float:
    meaning = "It is the signal in units of s."
    mu = (
        errors.number(field, value, meaning, low=0)
        if zero
        else errors.positive(field, value, meaning)
    )
    if mu * total_signal(experiment) > errors.MAX_COUNT:
        raise errors.TooLargeError(
            field, f"{field} = {mu:g} means more than {errors.MAX_COUNT:g} signal events. {meaning}"
        )
    return mu


def alpha_of(cl: float) -> float:
    """The size of the test that goes with a confidence level."""
    cl = errors.probability("cl", cl, "It is the confidence level, such as 0.95.")
    if not 0.5 <= cl <= 1 - 1e-9:
        raise InputError(
            "cl",
            f"cl must be from 0.5 to 0.999999999, got {cl!r}. It is the confidence level, "
            "such as 0.95, and not the test's size.",
        )
    return 1 - cl


def both_hypotheses(mu: Floats, *others: Floats) -> tuple[Floats, ...]:
    """Tested mu, true mu and the rest, for each point under mu and then under background only."""
    pairs = [(mu, mu), (mu, np.zeros_like(mu)), *((each, each) for each in others)]
    return tuple(np.concatenate(pair) for pair in pairs)


def exclusion_tails(distribution: Distribution, mu: Floats, at: Floats) -> Floats:
    """ln p_mu and ln CL_b, shaped (2, batch)."""
    return distribution.log_tail(*both_hypotheses(mu, at)).reshape(2, -1)


def with_ratio(logs: Floats) -> Floats:
    """ln p_mu and ln CL_b, along the first axis, and after them ln CL_s."""
    return np.stack([*logs, log_conditional(*logs)])


def discovery_tail(distribution: Distribution, mu: Floats, at: Floats) -> Floats:
    """ln p_0: the background-only tail on the side of an excess."""
    upper = distribution.question.statistic.tests_background
    return distribution.log_tail(mu, np.zeros_like(mu), at, upper=upper)


def power_at(distribution: Distribution, mu: Floats, alpha: float) -> Floats:
    """P(p < alpha) under the alternative: background only, or for q0 the signal mu."""
    tested, alternative = mu, np.zeros_like(mu)
    if distribution.question.statistic.tests_background:
        tested, alternative = alternative, tested
    critical = distribution.quantile(mu, tested, np.full_like(mu, alpha)).beyond
    return np.exp(distribution.log_tail(mu, alternative, critical))
