"""What users give, checked: the question behind a public function, and its numbers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stats_core import errors, statistics
from stats_core.errors import InputError, TooLargeError
from stats_core.methods import auto
from stats_core.methods.base import ENSEMBLES, Ensemble, Method, Question
from stats_core.models.base import Experiment, able
from stats_core.models.general.bayes.prior import NodePrior
from stats_core.models.general.convert import for_default
from stats_core.models.single.base import OneChannel
from stats_core.statistics.base import Use
from stats_core.types import Floats


def ask(
    experiment: Experiment,
    statistic: str,
    ensemble: Ensemble,
    use: Use | None,
    *,
    observed: bool = False,
) -> Question:
    """The checked question behind a public function. An `observed` result needs data."""
    usable(experiment, observed=observed)
    if not experiment.signal:  # a model that can have none says how to give it one
        experiment.model.fit_free(experiment.data, non_negative=True)
    ensemble = errors.choice("ensemble", ensemble, ENSEMBLES)
    return Question(experiment, statistics.find(statistic, use), ensemble)


def usable(experiment: Experiment, *, observed: bool = True) -> Experiment:
    if not isinstance(experiment, Experiment):
        given, mend = errors.shown(experiment), "Make one with one_channel, on_off or read."
        if "experiment" in dir(experiment):
            given, mend = type(experiment).__name__, "Pass its `.experiment`."
        elif "coordinates" in dir(experiment):
            given, mend = type(experiment).__name__, "For a grid of signals, use signal_limits."
        raise InputError("experiment", f"experiment must be an Experiment, got {given}. {mend}")
    if observed and not experiment.has_data:
        raise InputError(
            "n", "There is no observation. Add one, or ask for expected limits (--blind)."
        )
    return experiment


def as_read_by(method: Method | None, question: Question) -> Question:
    """The default method takes a fractional control count as a continuous measurement."""
    if not auto.checked(method).guarded or question.statistic.marginal:
        return question
    return replace(question, experiment=for_default(question.experiment))


def with_reading(note: str, question: Question) -> str:
    """`note`, and what the reader must know of how the counts were taken."""
    if not question.has_whole_counts:
        note += " A count is fractional, so these are Asimov data, which only asymptotics can test."
    elif question.statistic.marginal and (prior := able(question.prior, NodePrior)):
        note += f" {prior.note}"
    return note.strip()


def signal_strength(
    field: str, value: float, experiment: Experiment, *, zero: bool = False
) -> float:
    meaning = "It is the signal in units of s."
    mu = (
        errors.number(field, value, meaning, low=0)
        if zero
        else errors.positive(field, value, meaning)
    )
    if mu * experiment.signal > errors.MAX_COUNT:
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


def is_exact(experiment: Experiment) -> bool:
    """Whether its outcomes can be summed: it has one channel, with only its background uncertain.

    Parameters
    ----------
    experiment
        Any experiment.
    """
    return able(usable(experiment, observed=False).model, OneChannel) is not None


def one_channel(experiment: Experiment) -> tuple[OneChannel, float]:
    """The model and its nominal background."""
    model = ask(experiment, "q0", "nominal", None).channel
    if model is None:
        raise InputError(
            "experiment",
            "Exact sums over all outcomes need one channel with at most one uncertainty, on its "
            "background. Describe it with on_off, log_normal, gaussian or known.",
        )
    return model, model.nominal(experiment.data).item()


def values(
    field: str,
    given: ArrayLike,
    most: int,
    check: Callable[[str, Any, str], float],
    meaning: str = "",
) -> Floats:
    """One number or an array of them, each passed through `check`."""
    array = given if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if not 0 < array.size <= most:
        error = TooLargeError if array.size else InputError
        raise error(field, f"{field} must hold 1 to {most:,} values, got {array.size:,}.")
    checked = [check(field, each, meaning) for each in array.ravel().tolist()]
    return np.reshape(checked, array.shape)


def strengths(experiment: Experiment, mu: ArrayLike, most: int, *, zero: bool) -> Floats:
    """One signal strength or an array of them. They may be zero only if `zero` allows it."""
    return values(
        "mu",
        mu,
        most,
        lambda name, value, _: signal_strength(name, value, experiment, zero=zero),
    )
