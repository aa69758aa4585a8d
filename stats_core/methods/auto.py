"""Which method answers when the user names none."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from stats_core.errors import InputError
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.asymptotic_validity import irregularity
from stats_core.methods.base import Distribution, Method, Question
from stats_core.methods.exact import Exact
from stats_core.methods.toys import Toys
from stats_core.models.general import General
from stats_core.models.single.base import OneChannel
from stats_core.models.single.known import Known
from stats_core.types import Progress, Seed

_SLOW_SUM = 3e6
_LARGEST_SUM = 1e8
_SMALL_UNCERTAINTY = 0.003


@dataclass(frozen=True, init=False)
class Auto:
    """The default, guarded answer, with the seed and executor to use if it needs toys."""

    toys: Toys
    name: ClassVar[str] = "auto"

    def __init__(self, rng: Seed = 0, *, executor: Executor | None = None) -> None:
        object.__setattr__(self, "toys", Toys(rng=rng, executor=executor))

    def distribution(self, question: Question, progress: Progress | None = None) -> Distribution:
        return choose(question, self).distribution(question, progress)

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "rng": self.toys.rng}


def is_default(method: Method | None) -> bool:
    """Whether the user left the choice to us. Only then is the answer guarded."""
    return method is None or isinstance(method, Auto)


def choose(question: Question, method: Method | None, *, blind: bool = False) -> Method:
    """The user's method, or the best one. A `blind` question does not test the observed counts."""
    method = Auto() if method is None else method
    if not isinstance(method, Auto):
        if isinstance(method, type) or not isinstance(method, Method):
            raise InputError(
                "method",
                f"method must be Exact(), Toys(size), Asymptotic() or None, got {method!r}.",
            )
        return method
    if not (blind or question.has_whole_counts or question.statistic.marginal):
        return Asymptotic()
    if isinstance(question.model, OneChannel):
        return _for_one_channel(question, question.model, method.toys)
    if question.statistic.marginal or not isinstance(question.model, General):
        return method.toys
    regular = irregularity(question, question.model, blind=blind).is_negligible
    return Asymptotic() if regular else method.toys


def _for_one_channel(question: Question, model: OneChannel, toys: Toys) -> Method:
    if question.statistic.marginal or isinstance(model, Known):
        return Exact()
    b = question.nuisance(np.zeros(1)).item()
    prior = model.prior(question.data)
    if b > _SLOW_SUM and prior.width < _SMALL_UNCERTAINTY * prior.mean:
        return Asymptotic()
    if max(b, question.data.n.item()) < _LARGEST_SUM:
        return Exact()
    return Asymptotic() if prior.width < _SMALL_UNCERTAINTY * b else toys
