"""A background without uncertainty."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stats_core.models.base import Data, Experiment
from stats_core.models.description import Factor, Parameter
from stats_core.models.single.base import (
    OneChannel,
    checked_background,
    checked_signal,
)
from stats_core.models.single.priors import BackgroundPrior
from stats_core.numerics import poisson
from stats_core.types import Floats


@dataclass(frozen=True)
class Known(OneChannel):
    """The auxiliary value is b itself, measured perfectly."""

    known = True

    @classmethod
    def experiment(cls, *, s: float, b: float, n: float) -> Experiment:
        return cls(checked_signal(s)).seeing(n, checked_background(b))

    def background(self, aux: float) -> tuple[float, dict[Parameter, Factor]]:
        return aux, {}

    def best_background(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        return aux + np.zeros(np.broadcast(n, signal).shape)

    def measured_background(self, aux: Floats) -> Floats:
        return aux

    def aux_mean(self, b: Floats) -> Floats:
        return b

    def aux_width(self, b: Floats) -> Floats:
        return np.zeros_like(b)

    def aux_half_deviance(self, aux: Floats, b: Floats, reference: Floats) -> Floats:
        return np.zeros(())

    def draw_aux(self, b: Floats, size: int, rng: np.random.Generator) -> Floats:
        return np.full(size, b.item())

    def prior_at(self, aux: Floats | float) -> "PointPrior":
        return PointPrior(self.s, aux)

    def describe(self, observed: Data) -> Mapping[str, Any]:
        return {"model": "known", "s": self.s, "b": observed.aux.item(), "n": observed.n.item()}


@dataclass(frozen=True)
class PointPrior(BackgroundPrior):
    b: Floats | float

    @property
    def mean(self) -> float:
        return float(self.b)

    @property
    def width(self) -> float:
        return 0.0

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return np.full(size, self.b)

    def largest(self) -> float:
        return self.mean

    def nodes(self, n: Floats, signal: Floats, *, upper: bool) -> tuple[Floats, Floats]:
        return np.reshape(self.b, (-1, 1)), np.zeros((1, 1))

    def log_tail(self, k: Floats, signal: Floats, *, upper: bool) -> Floats:
        return poisson.log_tail(k, signal + np.asarray(self.b).ravel(), upper=upper)

    def shared_nodes(self, last: float) -> tuple[Floats, Floats]:
        return np.array([self.b]), np.zeros(1)
