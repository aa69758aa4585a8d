"""A background measured by a control count, m ~ Poisson(tau b), and its gamma prior."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from stats_core import errors
from stats_core.models.base import Data, Experiment
from stats_core.models.description import Factor, Linear, Parameter, Poisson
from stats_core.models.single.base import (
    PARAMETER,
    OneChannel,
    checked_signal,
)
from stats_core.models.single.priors import SmoothPrior, gamma_like
from stats_core.numerics import continuous_poisson, poisson
from stats_core.report.numbers import in_full
from stats_core.types import Floats


def best_on_off_background(n: Floats, m: Floats, tau: Floats | float, signal: Floats) -> Floats:
    """The positive root of n / (signal + b) + m / b = 1 + tau, in a form that does not cancel."""
    exposure = 1 + tau
    if signal.size == 1 and not signal.item():
        return (n + m) / exposure + signal
    surplus = (n - exposure * signal) + m
    if surplus.min(initial=0) >= 0:
        root = np.sqrt(surplus * surplus + 4 * exposure * signal * m)
        return np.asarray((root + surplus) / (2 * exposure))
    product = 2 * signal * m
    total = np.sqrt(surplus * surplus + 2 * exposure * product) + np.abs(surplus)
    return np.asarray(
        np.where(surplus >= 0, total / (2 * exposure), product / np.maximum(total, 1e-300))
    )


@dataclass(frozen=True)
class OnOffChannel(OneChannel):
    """The auxiliary value is m. `continuous` changes its outcomes, and not the likelihood."""

    tau: float
    continuous: bool | None
    """Whether m may come out as any real number. None means no, until `for_default` decides."""
    measured: float
    """The m that the user gave. Continuous outcomes depend on it if it is nearly zero."""
    strength: ClassVar[str] = "tau"
    counted = True

    @classmethod
    def experiment(
        cls, *, s: float, tau: float, n: float, m: float, continuous: bool | None = None
    ) -> Experiment:
        meaning = "It is the control region's exposure divided by the signal region's."
        tau = errors.between("tau", errors.positive("tau", tau, meaning), meaning, 1e-12, 1e18)
        m = errors.count("m", m, "It is the number of events seen in the control region.")
        if errors.too_many(m / tau):
            raise errors.TooLargeError(
                "tau",
                f"The background m / tau must be at most {errors.MAX_COUNT:g}, "
                f"got {in_full(m / tau)}. Check tau. {meaning}",
            )
        return cls(checked_signal(s), tau, Poisson(m, tau, continuous).continuous, m).seeing(n, m)

    def background(self, aux: float) -> tuple[float, dict[Parameter, Factor]]:
        # The parameter scales the measured background, unless none was measured.
        constraint = Poisson(aux, aux or 1, self.continuous)
        return (aux or 1) / self.tau, {Parameter(PARAMETER, constraint): Linear(PARAMETER)}

    def with_controls(self, change: Callable[[Poisson], Poisson]) -> Self:
        control = change(Poisson(self.measured, self.tau, self.continuous))
        is_same = control.continuous == self.continuous
        return self if is_same else replace(self, continuous=control.continuous)

    def at_exposure(self, exposure: float, *, shrinks: bool) -> Self:
        if shrinks:
            return replace(self, s=self.s * exposure, measured=self.measured * exposure)
        return replace(self, s=self.s * exposure, tau=self.tau / exposure)

    @property
    def discrete(self) -> bool:
        return not self.continuous

    @property
    def own_law_below(self) -> float:
        return continuous_poisson.NEARLY_EMPTY if self.continuous else -math.inf

    def measuring(self, aux: float) -> Self:
        return replace(self, measured=min(max(aux, 1e-9), continuous_poisson.NEARLY_EMPTY))

    def best_background(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        return best_on_off_background(n, aux, self.tau, signal)

    def measured_background(self, aux: Floats) -> Floats:
        return aux / self.tau

    def aux_mean(self, b: Floats) -> Floats:
        return self.tau * b

    def aux_width(self, b: Floats) -> Floats:
        return np.sqrt(self.tau * b)

    def aux_half_deviance(self, aux: Floats, b: Floats, reference: Floats) -> Floats:
        return self.tau * poisson.half_deviance(aux / self.tau, b, reference, b - reference)

    def draw_aux(self, b: Floats, size: int, rng: np.random.Generator) -> Floats:
        if self.continuous:
            return continuous_poisson.draw(self.tau * b.item(), size, rng, self.measured)
        return poisson.draw(self.tau * b.item(), size, rng)

    def aux_detail(self, b: Floats) -> Floats:
        has_peak = self.measured < self.own_law_below
        return np.minimum(self.aux_width(b), self.measured if has_peak else np.inf)

    def aux_window(self, b: Floats, depth: Floats | float) -> tuple[Floats, Floats]:
        return poisson.window(self.tau * b, depth)

    def aux_log_tail(self, threshold: Floats, b: Floats, *, upper: bool) -> Floats:
        if self.continuous:
            return continuous_poisson.log_tail(threshold, self.tau * b, self.measured, upper=upper)
        return poisson.log_tail(threshold if upper else threshold - 1, self.tau * b, upper=upper)

    def log_mass(self, nuisance: Floats) -> Floats:
        if self.continuous:
            return continuous_poisson.log_mass(self.tau * nuisance[..., 0], self.measured)
        return super().log_mass(nuisance)

    def prior_at(self, aux: Floats | float) -> "GammaPrior":
        return GammaPrior(self.s, aux + 1, self.tau)

    def describe(self, observed: Data) -> Mapping[str, Any]:
        n, m = observed.n.item(), observed.aux.item()
        kind = {} if self.continuous is None else {"continuous": self.continuous}
        return {"model": "on_off", "s": self.s, "tau": self.tau, "n": n, "m": m, **kind}


@dataclass(frozen=True)
class GammaPrior(SmoothPrior):
    shape: Floats | float
    rate: float

    @property
    def mean(self) -> float:
        return float(self.shape) / self.rate

    @property
    def width(self) -> float:
        return math.sqrt(self.shape) / self.rate

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.gamma(self.shape, 1 / self.rate, size)

    def log_density(self, log_b: Floats) -> Floats:
        offset = log_b - np.log(self.shape / self.rate)
        return np.asarray(self.shape * (offset - np.expm1(offset)))

    def landmarks(self) -> Floats:
        return gamma_like(self.shape / self.rate, 1 / np.sqrt(self.shape))

    def peak(self, n: Floats, signal: Floats) -> tuple[Floats, Floats]:
        b = best_on_off_background(n, np.array(self.shape), self.rate, signal)
        return b, b / np.sqrt(self.shape)
