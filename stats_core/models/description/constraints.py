"""The auxiliary measurements that constrain parameters, with the priors that match them.

A new kind is one subclass of `Constraint`. Its methods are also called on `stacked` constraints,
whose fields are columns, with parameters `x` and measurements `aux` shaped (constraints, batch).
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from stats_core.errors import InputError, between, count, number, positive, too_many
from stats_core.numerics import continuous_poisson, poisson
from stats_core.types import Floats

_MEASURED = "It is the measured value of the parameter."
_LEAST_SIGMA = 1e-30
_FAR = 700.0
"""exp(-this) is about the least positive number."""
_LEAST_START = 0.1
"""The part of an event that keeps the start of a fit away from zero."""


class Constraint(ABC):
    """The likelihood of a measurement `aux` of one parameter. Its prior is that, normalised."""

    observed: float
    counted: ClassVar[bool] = False
    """Whether it is a count. If so, neither it nor its parameter can be negative."""

    def estimate(self, aux: Any) -> Any:
        """The parameter that fits this measurement best."""
        return aux

    def start(self, aux: Floats) -> Any:
        """Where a fit begins."""
        return self.estimate(aux)

    def expected(self, x: Floats) -> Floats:
        """The measurement in Asimov data."""
        return x

    def log_mass(self, x: Floats) -> Floats:
        """ln of the likelihood's total over all measurements."""
        return np.zeros_like(x)

    @abstractmethod
    def at_exposure(self, exposure: float) -> "Constraint":
        """The same estimate, from this many times as much data."""

    @abstractmethod
    def error(self, aux: Floats) -> Any:
        """How far the parameter may be from its estimate."""

    @abstractmethod
    def change(self, old: Floats, new: Floats, aux: Floats) -> Floats:
        """The rise in -ln L as the parameter moves."""

    @abstractmethod
    def derivatives(self, x: Floats, aux: Floats) -> tuple[Floats, Any]:
        """The first and second derivative of -ln L."""

    @abstractmethod
    def draw(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        """Measurements, for stacked constraints and a column of parameters."""

    @abstractmethod
    def log_prior(self, x: Floats, aux: Any) -> Floats:
        """The logarithm of the prior's density, less a constant that does not depend on `aux`."""

    @abstractmethod
    def prior_level(self, x: Floats, aux: Any) -> Floats:
        """The prior's cumulative probability."""

    @abstractmethod
    def prior_quantile(self, level: Floats, aux: Any) -> Floats:
        """The inverse of `prior_level`."""

    def prior_draws(self, aux: float, size: int, rng: np.random.Generator) -> Floats:
        """Parameters from the prior."""
        return self.prior_quantile(rng.uniform(1e-16, 1, size), aux)


@dataclass(frozen=True)
class Gaussian(Constraint):
    """The auxiliary measurement `observed` ~ Normal(parameter, sigma)."""

    observed: float = 0.0
    sigma: float = 1.0

    def __post_init__(self) -> None:
        number("observed", self.observed, _MEASURED)
        _check_width("sigma", self.sigma)

    def at_exposure(self, exposure: float) -> Self:
        return replace(self, sigma=self.sigma / math.sqrt(exposure))

    def error(self, aux: Floats) -> Any:
        return self.sigma

    def change(self, old: Floats, new: Floats, aux: Floats) -> Floats:
        return (new - old) * (new + old - 2 * aux) * (0.5 / self.sigma**2)

    def derivatives(self, x: Floats, aux: Floats) -> tuple[Floats, Any]:
        precision = 1 / self.sigma**2
        return precision * (x - aux), precision

    def draw(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        return x + self.sigma * rng.standard_normal((len(x), size))

    def log_prior(self, x: Floats, aux: Any) -> Floats:
        return np.asarray(-0.5 * ((x - aux) / self.sigma) ** 2)

    def prior_level(self, x: Floats, aux: Any) -> Floats:
        return np.asarray(special.ndtr((x - aux) / self.sigma))

    def prior_quantile(self, level: Floats, aux: Any) -> Floats:
        return np.asarray(aux + self.sigma * special.ndtri(level))

    def prior_draws(self, aux: float, size: int, rng: np.random.Generator) -> Floats:
        return rng.normal(aux, self.sigma, size)


@dataclass(frozen=True)
class SplitGaussian(Constraint):
    """A Gaussian of width `up` where the parameter is above `observed`, and `down` below it."""

    observed: float
    up: float
    down: float

    def __post_init__(self) -> None:
        number("observed", self.observed, _MEASURED)
        _check_width("up", self.up)
        _check_width("down", self.down)

    def at_exposure(self, exposure: float) -> Self:
        return replace(self, up=self.up / math.sqrt(exposure), down=self.down / math.sqrt(exposure))

    def _width(self, offset: Floats) -> Floats:
        return np.where(offset > 0, self.up, self.down)

    def error(self, aux: Floats) -> Any:
        return np.maximum(self.up, self.down)

    def change(self, old: Floats, new: Floats, aux: Floats) -> Floats:
        return self.log_prior(old, aux) - self.log_prior(new, aux)

    def derivatives(self, x: Floats, aux: Floats) -> tuple[Floats, Any]:
        precision = self._width(x - aux) ** -2.0
        return precision * (x - aux), precision

    def draw(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        return x - self.prior_quantile(rng.uniform(1e-16, 1, (len(x), size)), 0.0)

    def log_prior(self, x: Floats, aux: Any) -> Floats:
        return np.asarray(-0.5 * ((x - aux) / self._width(x - aux)) ** 2)

    def prior_level(self, x: Floats, aux: Any) -> Floats:
        width = self._width(x - aux)
        beside = width * (2 * special.ndtr((x - aux) / width) - 1)
        return np.asarray((self.down + beside) / (self.up + self.down))

    def prior_quantile(self, level: Floats, aux: Any) -> Floats:
        beside = level * (self.up + self.down) - self.down
        width = self._width(beside)
        return np.asarray(aux + width * special.ndtri((1 + beside / width) / 2))


@dataclass(frozen=True)
class SoftBox(Constraint):
    """Combine's dFD: flat within `width` of `observed`, with edges that fall as Fermi functions.

    It is a uniform distribution smeared by a logistic one, whose scale is width / steepness.
    """

    steepness: float
    observed: float = 0.0
    width: float = 1.0

    def __post_init__(self) -> None:
        between("steepness", self.steepness, "It is how fast the edges fall.", 0.01, 1000)
        number("observed", self.observed, _MEASURED)
        _check_width("width", self.width)

    def _beyond(self, x: Floats, aux: Any) -> tuple[Floats, Floats]:
        """How far the parameter is past the upper edge and past the lower, in logistic scales."""
        offset = (x - aux) / self.width
        return self.steepness * (offset - 1), self.steepness * (-offset - 1)

    def at_exposure(self, exposure: float) -> Self:
        return replace(self, width=self.width / math.sqrt(exposure))

    def error(self, aux: Floats) -> Any:
        return self.width * np.sqrt((1 + (math.pi / self.steepness) ** 2) / 3)

    def change(self, old: Floats, new: Floats, aux: Floats) -> Floats:
        return self.log_prior(old, aux) - self.log_prior(new, aux)

    def derivatives(self, x: Floats, aux: Floats) -> tuple[Floats, Any]:
        upper, lower = map(special.expit, self._beyond(x, aux))
        rate = self.steepness / self.width
        return rate * (upper - lower), rate**2 * (upper * (1 - upper) + lower * (1 - lower))

    def draw(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        return self.prior_quantile(rng.uniform(1e-16, 1, (len(x), size)), x)

    def log_prior(self, x: Floats, aux: Any) -> Floats:
        return np.asarray(-np.logaddexp(0, self._beyond(x, aux)).sum(axis=0))

    def prior_level(self, x: Floats, aux: Any) -> Floats:
        reach = self.width * (1 + _FAR / self.steepness)  # bounds may be infinite
        upper, lower = self._beyond(np.clip(x, aux - reach, aux + reach), aux)
        return np.asarray((np.logaddexp(0, -lower) - np.logaddexp(0, upper)) / (2 * self.steepness))

    def prior_quantile(self, level: Floats, aux: Any) -> Floats:
        below, above = (-np.expm1(-2 * self.steepness * each) for each in (level, 1 - level))
        edges = np.log(below.clip(1e-300) / above.clip(1e-300)) / self.steepness
        return np.asarray(aux + self.width * (2 * level - 1 + edges))


@dataclass(frozen=True)
class Poisson(Constraint):
    """The auxiliary count `observed` ~ Poisson(tau * parameter). It may be fractional.

    `continuous` says whether its outcomes are real or whole numbers, as for `on_off`.
    """

    observed: float
    tau: float = 1.0
    continuous: bool | None = None

    counted: ClassVar[bool] = True

    def __post_init__(self) -> None:
        count("observed", self.observed, "It is the count in a control sample.")
        positive("tau", self.tau, "It is the control sample's mean when the parameter is 1.")
        if not isinstance(self.continuous, bool | None):
            given = f"{self.continuous!r:.60}"
            raise InputError("continuous", f"continuous must be True, False or None, got {given}.")
        if self.continuous and self.observed == 0:
            raise InputError(
                "continuous",
                "A continuous measurement must be above 0. An empty control sample was counted, "
                "so leave continuous unset.",
            )

    def at_exposure(self, exposure: float) -> Constraint:
        observed, tau = self.observed * exposure, self.tau * exposure
        if too_many(observed):  # so large a control sample is Gaussian
            return Gaussian(observed / tau, math.sqrt(observed) / tau)
        return replace(self, observed=observed, tau=tau)

    def estimate(self, aux: Any) -> Any:
        return aux / self.tau

    def start(self, aux: Floats) -> Any:
        return (aux + _LEAST_START) / self.tau

    def expected(self, x: Floats) -> Floats:
        return self.tau * x

    def log_mass(self, x: Floats) -> Floats:
        result, rows = np.zeros_like(x), np.flatnonzero(np.array(self.continuous))
        given = np.asarray(self.observed, dtype=float)[rows]
        result[rows] = continuous_poisson.log_mass(self.expected(x)[rows], given)
        return result

    def error(self, aux: Floats) -> Any:
        return np.sqrt(aux + 1) / self.tau

    def change(self, old: Floats, new: Floats, aux: Floats) -> Floats:
        return count_change(aux, self.tau * old, self.tau * new)

    def derivatives(self, x: Floats, aux: Floats) -> tuple[Floats, Any]:
        ratio = aux / x
        return self.tau - ratio, ratio / x

    def draw(self, x: Floats, size: int, rng: np.random.Generator) -> Floats:
        columns = self.expected(x)[:, 0], np.ravel(self.observed), np.array(self.continuous)[:, 0]
        return np.array(
            [
                continuous_poisson.draw(mean, size, rng, given)
                if continuous
                else poisson.draw(mean, size, rng)
                for mean, given, continuous in zip(*columns, strict=True)
            ]
        )

    def log_prior(self, x: Floats, aux: Any) -> Floats:
        return poisson.log_pmf(np.asarray(aux), self.tau * x)

    def prior_level(self, x: Floats, aux: Any) -> Floats:
        return np.asarray(special.gammainc(aux + 1, self.tau * x))

    def prior_quantile(self, level: Floats, aux: Any) -> Floats:
        return np.asarray(special.gammaincinv(aux + 1, level) / self.tau)

    def prior_draws(self, aux: float, size: int, rng: np.random.Generator) -> Floats:
        return rng.gamma(aux + 1, 1 / self.tau, size)


def is_whole(m: float) -> bool:
    """Whether a control count is a whole number, but for the rounding of a product like tau * b."""
    return math.isclose(m, round(m), rel_tol=1e-12)


def count_change(n: Floats, old: Floats, new: Floats) -> Floats:
    """The rise in -ln Poisson(n) between two means. As a difference it is precise at any count."""
    difference = new - old
    relative = difference / old
    logarithm = np.log1p(np.maximum(relative, -0.999))
    if (collapsed := relative < -0.999).any():
        logarithm[collapsed] = np.log(np.maximum(new[collapsed] / old[collapsed], 1e-300))
    return difference - n * logarithm


def _check_width(field: str, sigma: float) -> None:
    meaning = "It is the width of a Gaussian constraint; for none, fix the parameter."
    positive(field, sigma, meaning)
    number(field, sigma, meaning, low=_LEAST_SIGMA)
