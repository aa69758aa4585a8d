"""A background measured with a normal error, and its prior: that normal, truncated at zero."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.models.base import Data, Experiment
from stats_core.models.description import Factor, Gaussian, Linear, Parameter
from stats_core.models.single.base import (
    NEGLIGIBLE,
    PARAMETER,
    SMALLEST,
    OneChannel,
    checked_background,
    checked_signal,
)
from stats_core.models.single.known import Known
from stats_core.models.single.priors import SIGMAS, SmoothPrior, gamma_like
from stats_core.types import Floats

_CLEAR_OF_ZERO = 4.5
"""In errors of the measurement."""


@dataclass(frozen=True)
class GaussianChannel(OneChannel):
    """The auxiliary value is b_meas. In toys it may be negative; b never is."""

    sigma: float
    strength: ClassVar[str] = "sigma_b"

    @classmethod
    def experiment(cls, *, s: float, b: float, sigma_b: float, n: float) -> Experiment:
        b = checked_background(b)
        sigma_b = errors.count("sigma_b", sigma_b, "It is the background's uncertainty, in events.")
        if sigma_b < NEGLIGIBLE * b + SMALLEST:
            return Known.experiment(s=s, b=b, n=n)
        return cls(checked_signal(s), sigma_b).seeing(n, b)

    def background(self, aux: float) -> tuple[float, dict[Parameter, Factor]]:
        rate = aux or self.sigma
        constraint = Gaussian(aux / rate, self.sigma / rate)
        return rate, {Parameter(PARAMETER, constraint): Linear(PARAMETER)}

    def at_exposure(self, exposure: float, *, shrinks: bool) -> Self:
        sigma = self.sigma * exposure ** (0.5 if shrinks else 1)
        return replace(self, s=self.s * exposure, sigma=sigma)

    def has_point_masses(self, b: Floats) -> bool:
        """A negative measurement can leave both fits at b = 0, so that only n matters."""
        return bool(b.min() < _CLEAR_OF_ZERO * self.sigma)

    def best_background(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        """The larger root of (b - aux + sigma^2)(signal + b) = n sigma^2, or 0."""
        variance = self.sigma**2
        pulled = aux - variance
        linear = signal - pulled
        constant = signal * pulled + n * variance
        total = np.sqrt((signal + pulled) ** 2 + 4 * variance * n) + np.abs(linear)
        root = np.where(linear <= 0, total / 2, 2 * constant / np.maximum(total, 1e-300))
        return np.asarray(np.maximum(root, 0.0))

    def measured_background(self, aux: Floats) -> Floats:
        return np.maximum(aux, 0.0)

    def aux_mean(self, b: Floats) -> Floats:
        return b

    def aux_width(self, b: Floats) -> Floats:
        return np.full_like(b, self.sigma)

    def aux_half_deviance(self, aux: Floats, b: Floats, reference: Floats) -> Floats:
        return (b - reference) * ((b - aux) + (reference - aux)) / (2 * self.sigma**2)

    def prior_at(self, aux: Floats | float) -> "TruncatedNormalPrior":
        return TruncatedNormalPrior(self.s, aux, self.sigma)

    def describe(self, observed: Data) -> Mapping[str, Any]:
        n, b = observed.n.item(), observed.aux.item()
        return {"model": "gaussian", "s": self.s, "b": b, "sigma_b": self.sigma, "n": n}


@dataclass(frozen=True)
class TruncatedNormalPrior(SmoothPrior):
    centre: Floats | float
    sigma: float

    @property
    def mean(self) -> float:
        scaled_tail = float(special.erfcx(-self.centre / self.sigma / math.sqrt(2)))
        return float(self.centre) + self.sigma * math.sqrt(2 / math.pi) / scaled_tail

    @property
    def width(self) -> float:
        return self.sigma

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        above = special.ndtr(self.centre / self.sigma) * (1 - rng.random(size))
        return np.maximum(self.centre - self.sigma * special.ndtri(above), 0.0)

    def log_density(self, log_b: Floats) -> Floats:
        return log_b - 0.5 * ((np.exp(log_b) - self.centre) / self.sigma) ** 2

    def landmarks(self) -> Floats:
        bulk = np.log(np.maximum(np.maximum(self.centre, 0.0) + self.sigma * SIGMAS, self.sigma))
        near_zero = gamma_like(np.full_like(self.centre, self.sigma, dtype=float), 1.0)
        return np.concatenate([bulk, near_zero[..., SIGMAS < 0]], axis=-1)

    def peak(self, n: Floats, signal: Floats) -> tuple[Floats, Floats]:
        b = GaussianChannel(self.s, self.sigma).best_background(n, np.array(self.centre), signal)
        return b, np.full_like(b, self.sigma)
