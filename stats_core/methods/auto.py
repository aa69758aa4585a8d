"""Which method answers when the user names none."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from stats_core.errors import InputError, shown
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.asymptotic_validity import irregularity
from stats_core.methods.base import Distribution, Method, Question
from stats_core.methods.exact import Exact
from stats_core.methods.toys import Toys
from stats_core.models.single.base import OneChannel
from stats_core.types import Progress, Seed

_SLOW_SUM = 3e6
"""The count from which an exact sum takes longer than is worth it, if asymptotics agree."""
_LARGEST_SUM = 1e8
_SMALL_UNCERTAINTY = 0.003
"""The relative uncertainty on b below which they do agree."""


@dataclass(frozen=True, init=False)
class Auto(Method):
    """The default, guarded answer, with the seed and executor to use if it needs toys.

    Parameters
    ----------
    rng, executor
        As for `Toys`.
    """

    toys: Toys
    name, guarded = "auto", True

    def __init__(self, rng: Seed = 0, *, executor: Executor | None = None) -> None:
        object.__setattr__(self, "toys", Toys(rng=rng, executor=executor))

    def distribution(self, question: Question, progress: Progress | None = None) -> Distribution:
        return self.chosen_for(question).distribution(question, progress)

    def chosen_for(self, question: Question, *, blind: bool = False) -> Method:
        if not (blind or question.has_whole_counts or question.statistic.marginal):
            return Asymptotic()
        if question.channel:
            return _for_one_channel(question, question.channel, self.toys)
        if question.statistic.marginal or not irregularity(question, blind=blind).is_negligible:
            return self.toys
        return Asymptotic()

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "rng": self.toys.rng}


def checked(method: Method | None) -> Method:
    if not isinstance(method, Method | None):
        raise InputError(
            "method",
            f"method must be Exact(), Toys(size), Asymptotic() or None, got {shown(method)}. "
            "It is an object, as in method=sc.Asymptotic(), and not a name in quotes.",
        )
    return method or _DEFAULT


def choose(question: Question, method: Method | None, *, blind: bool = False) -> Method:
    """The user's method, or the best one. A `blind` question does not test the observed counts."""
    return checked(method).chosen_for(question, blind=blind)


_DEFAULT = Auto()


def _for_one_channel(question: Question, model: OneChannel, toys: Toys) -> Method:
    if question.statistic.marginal or model.known:
        return Exact()
    n = question.data.n.item()
    if max(n, model.nominal(question.data).item()) < _SLOW_SUM:  # a fitted b lies between these
        return Exact()
    b = question.nuisance(np.zeros(1)).item()
    prior = model.prior(question.data)
    if b > _SLOW_SUM and prior.width < _SMALL_UNCERTAINTY * prior.mean:
        return Asymptotic()
    if max(b, n) < _LARGEST_SUM:
        return Exact()
    return Asymptotic() if prior.width < _SMALL_UNCERTAINTY * b else toys
