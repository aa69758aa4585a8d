"""A background measured with a log-normal error, and its log-normal prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from stats_core.models.base import Data, Experiment
from stats_core.models.description import Factor, LogNormal, Parameter
from stats_core.models.single.base import (
    MAX_RELATIVE_UNCERTAINTY,
    NEGLIGIBLE,
    PARAMETER,
    SMALLEST,
    OneChannel,
    checked_background,
    checked_fraction,
    checked_signal,
)
from stats_core.models.single.known import Known
from stats_core.models.single.on_off import best_on_off_background
from stats_core.models.single.priors import SIGMAS, SmoothPrior
from stats_core.numerics import poisson
from stats_core.types import Floats

_WIDEST = 100.0
"""Statistics have levelled off long before ln b_meas strays this far, and then would overflow."""
_FEW = 600
"""For more outcomes than this, Newton's method is quicker than the closed form."""
_MANY = 2000
_ROUGH_STEPS, _FINE_STEPS = 3, 2
"""Of Newton's method. Outcomes that need more get the search for the global maximum."""
_MOST_STEPS = 100
_STOPPED = 1e-7
_NEARLY, _CONVERGED = 5e-3, 2e-5
"""The steps in ln b that end the two stages. Each leaves an error of about its square."""


@dataclass(frozen=True)
class LogNormalChannel(OneChannel):
    """The auxiliary value is ln b_meas, which is normal about ln b."""

    sigma_rel: float
    strength: ClassVar[str] = "sigma_rel"
    least_b: ClassVar[float] = SMALLEST

    @classmethod
    def experiment(cls, *, s: float, b: float, sigma_rel: float, n: float) -> Experiment:
        b, sigma_rel = checked_background(b), checked_fraction("sigma_rel", sigma_rel)
        if sigma_rel < NEGLIGIBLE or b == 0:
            return Known.experiment(s=s, b=b, n=n)
        return cls(checked_signal(s), sigma_rel).seeing(n, math.log(b))

    def background(self, aux: float) -> tuple[float, dict[Parameter, Factor]]:
        factor = LogNormal(PARAMETER, 1 + self.sigma_rel)
        return _as_given(aux), {Parameter(PARAMETER): factor}

    def at_exposure(self, exposure: float, *, shrinks: bool) -> Self:
        sigma_rel = min(self.sigma_rel / math.sqrt(exposure) ** shrinks, MAX_RELATIVE_UNCERTAINTY)
        return replace(self, s=self.s * exposure, sigma_rel=sigma_rel)

    @property
    def sigma(self) -> float:
        return math.log1p(self.sigma_rel)

    def best_background(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        precision = self.sigma**-2
        if signal.size == 1 and not signal.item() and np.broadcast(n, aux).size < _FEW:
            # b + precision ln b = n + precision aux, which defines Wright's omega function.
            omega = special.wrightomega(n / precision + aux - math.log(precision))
            return np.asarray(precision * omega + signal)
        with np.errstate(all="ignore"):
            log_b = self._rough_best(n, aux, signal)
            b, step = self._newton(n, aux, signal, log_b, _FINE_STEPS, _CONVERGED)
            doubtful = ~(np.abs(step) < _CONVERGED)
            b *= 1 - step  # its exponential, to within the error that the step leaves
        if n.max() > 4 * precision:  # only then can the likelihood have two maxima
            doubtful |= (n > 4 * precision) & (n * signal > (signal + np.exp(aux)) ** 2)
        if doubtful.any():
            hard = (np.broadcast_to(part, b.shape)[doubtful] for part in (n, aux, signal))
            b[doubtful] = self._global_best(*hard)
        return b

    def _rough_best(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        """ln b near a maximum. For many outcomes single precision gets there twice as fast."""
        kind: type[Any] = np.float32 if aux.size >= _MANY else np.float64
        n, aux, signal = (np.asarray(a, kind) for a in (n, aux, signal))
        # A control count with the same relative error starts Newton's method close to the root.
        control = np.array(self.sigma**-2, kind)
        tau = control / np.exp(aux)
        log_b = np.asarray(np.log(best_on_off_background(n, control, tau, signal)))
        self._newton(n, aux, signal, log_b, _ROUGH_STEPS, _NEARLY)
        return np.asarray(log_b, dtype=float)

    def _newton(
        self, n: Floats, aux: Floats, signal: Floats, log_b: Floats, most: int, enough: float
    ) -> tuple[Floats, Floats]:
        """Improve `log_b` in place. Return b before the last step, and that step down in ln b."""
        for _ in range(most):
            step, curvature = self._gradient(n, aux, signal, log_b, b := np.exp(log_b))
            step /= curvature
            log_b -= step
            if np.abs(step).max() < enough:
                break
        return b, step

    def _gradient(
        self, n: Floats, aux: Floats, signal: Floats, log_b: Floats, b: Floats
    ) -> tuple[Floats, Floats]:
        """The first two derivatives of -ln L with respect to ln b."""
        precision = self.sigma**-2
        if signal.size == 1 and not signal.item():
            return b - n + precision * (log_b - aux), b + precision
        share = b / (signal + b)
        explained = n * share
        shortfall = b - explained
        return shortfall + precision * (log_b - aux), shortfall + explained * share + precision

    def _global_best(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        """The better of the lowest and the highest maximum.

        The gradient is concave and then convex in ln b. So Newton's method from either end of a
        bracket walks straight to the maximum on its own side. A walk that would turn round has
        no maximum to find: it stops, and loses the comparison.
        """
        precision = self.sigma**-2
        with np.errstate(divide="ignore"):
            saturated = np.log(np.maximum(n - signal, 0.0))
        low = np.minimum(aux, np.maximum(saturated, np.minimum(aux, math.log(precision)) - 1))
        high = np.minimum(np.maximum(aux, saturated), np.log(n + precision * (aux - low)))
        log_b, direction = np.stack([low, high]), np.array([[1.0], [-1.0]])
        for _ in range(_MOST_STEPS):
            gradient, curvature = self._gradient(n, aux, signal, log_b, np.exp(log_b))
            advance = -direction * gradient / np.where(curvature > 0, curvature, np.inf)
            previous, log_b = log_b, log_b + direction * np.maximum(advance, 0.0)
            log_b = np.minimum(np.maximum(log_b, low), high)
            if np.abs(log_b - previous).max() < _STOPPED:
                break
        lower, upper = np.exp(log_b)
        main = poisson.half_deviance(n, signal + lower, signal + upper, lower - upper)
        return np.asarray(
            np.where(main + self.aux_half_deviance(aux, lower, upper) < 0, lower, upper)
        )

    def measured_background(self, aux: Floats) -> Floats:
        return np.exp(aux)

    def aux_mean(self, b: Floats) -> Floats:
        return np.log(b)

    def aux_width(self, b: Floats) -> Floats:
        return np.full_like(b, self.sigma)

    def aux_window(self, b: Floats, depth: Floats | float) -> tuple[Floats, Floats]:
        return super().aux_window(b, np.minimum(depth, 0.5 * (_WIDEST / self.sigma) ** 2))

    def aux_half_deviance(self, aux: Floats, b: Floats, reference: Floats) -> Floats:
        shift = np.log(b / reference)
        return shift * (np.log(reference) - aux + 0.5 * shift) / self.sigma**2

    def prior_at(self, aux: Floats | float) -> "LogNormalPrior":
        return LogNormalPrior(self.s, aux, self)

    def describe(self, observed: Data) -> Mapping[str, Any]:
        n, b = observed.n.item(), _as_given(observed.aux.item())
        return {"model": "log_normal", "s": self.s, "b": b, "sigma_rel": self.sigma_rel, "n": n}


def _as_given(log_b: float) -> float:
    """b without the rounding that its logarithm left."""
    return float(f"{math.exp(log_b):.14g}")


@dataclass(frozen=True)
class LogNormalPrior(SmoothPrior):
    log_median: Floats | float
    model: LogNormalChannel
    log_concave: ClassVar[bool] = False

    @property
    def mean(self) -> float:
        return math.exp(self.log_median + self.model.sigma**2 / 2)

    @property
    def width(self) -> float:
        return math.exp(self.log_median) * self.model.sigma

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.lognormal(self.log_median, self.model.sigma, size)

    def log_density(self, log_b: Floats) -> Floats:
        return -0.5 * ((log_b - self.log_median) / self.model.sigma) ** 2

    def landmarks(self) -> Floats:
        return self.log_median + self.model.sigma * SIGMAS

    def peak(self, n: Floats, signal: Floats) -> tuple[Floats, Floats]:
        b = self.model.best_background(n, np.array(self.log_median), signal)
        return b, b * self.model.sigma
