"""The likeliest counts in the tail of a likelihood ratio whose nuisance parameters are fixed."""

import math
from dataclasses import dataclass

import numpy as np

from stats_core.models.general.bayes.tempering import Aim, root_deviance
from stats_core.types import Floats

_NEWTON_STEPS = 20


@dataclass(frozen=True, eq=False)
class Tilt:
    """Leads to the tail of a weighted sum of counts, by tilting each mean by exp(t * weight).

    The cost is Chernoff's exponent, so exp(-cost) bounds the probability of the tail.
    """

    weights: Floats
    total: float
    side: int

    @classmethod
    def of(
        cls, signal: Floats, background: Floats, mu: float, n: Floats, *, excess: bool
    ) -> "Tilt":
        """For the likelihood ratio of mu to no signal, from its value for the counts `n`."""
        weights = np.log1p(mu * signal / (background + 1e-9 * mu * signal + 1e-200)) + 1e-200
        weights /= weights.max()
        return cls(weights, max((n @ weights).item(), 1e-9), 1 if excess else -1)

    def __call__(self, means: Floats) -> Aim:
        counts = means = means.clip(0) + 1e-100
        tilt, tolerance = np.zeros(len(means)), 1e-3 / math.sqrt(1 + self.total)
        for _ in range(_NEWTON_STEPS):
            total = counts @ self.weights
            miss = np.log(self.total / total)
            if not (np.abs(miss) > tolerance).any():
                break
            tilt = (tilt + miss * total / (counts @ self.weights**2)).clip(-1e4, 300)
            counts = means * np.exp(np.outer(tilt, self.weights).clip(-300))
        sigmas = np.copysign(root_deviance(counts, means), self.side * tilt)
        return Aim(np.where(sigmas[:, None] > 0, counts, means), sigmas)
