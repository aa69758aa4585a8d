"""The few functions of a parameter from which every factor and shift is made.

A shift, and the logarithm of a factor, is a weighted sum of *features*. Thousands of them then
cost one matrix product. A feature's methods are called on many `stacked` into one, with their
parameters shaped (features, batch).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from stats_core.types import Bools, Floats

ZERO = 1e-60
"""Stands for zero in a fit, so that a linear factor has a logarithm."""

RIPPLES = 7
_LEAST_FACTOR = 1e-9
"""An interpolation that passes through zero skips what is smaller than this."""

# Rows give the value less one, the slope and the curvature of a polynomial at +1 and at -1.
_CODE4 = np.linalg.inv(
    [
        [math.perm(power, order) * side ** (power - order) for power in range(1, 7)]
        for order in range(3)
        for side in (1.0, -1.0)
    ]
)


@dataclass(frozen=True)
class Feature(ABC):
    parameter: str

    curved: ClassVar[bool] = True
    """Whether it can turn a yield back, as the parameter moves one way."""
    slight: ClassVar[bool] = False
    """Whether its weights are so small that the direction of a step can do without it."""

    @abstractmethod
    def value(self, x: Floats) -> Floats: ...

    @abstractmethod
    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        """The first derivative, and the second or None if fits can do without it."""


@dataclass(frozen=True)
class Identity(Feature):
    """The parameter itself."""

    curved: ClassVar[bool] = False

    def value(self, x: Floats) -> Floats:
        return x

    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        return 1.0, None


@dataclass(frozen=True)
class InQuadrature(Identity):
    """The parameter itself, where its shifts in one bin add in quadrature and not linearly."""


@dataclass(frozen=True)
class Logarithm(Feature):
    """ln(parameter), which therefore stays above zero."""

    curved: ClassVar[bool] = False

    def value(self, x: Floats) -> Floats:
        return np.log(x)

    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        return 1 / x, None


@dataclass(frozen=True)
class Blend(Feature):
    """|x|, rounded off inside `width` by x t (15 - 10 t^2 + 3 t^4) / 8 with t = x / width.

    It is Combine's smooth step, and at a width of 1 pyhf's code4p.
    """

    width: float

    def value(self, x: Floats) -> Floats:
        t = (x / self.width).clip(-1, 1)
        square = t * t
        return np.asarray(x * t * (1.875 + square * (0.375 * square - 1.25)))

    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        t = (x / self.width).clip(-1, 1)
        square = t * t
        bend = (3.75 + square * (11.25 * square - 15)) / self.width
        return t * (3.75 + square * (2.25 * square - 5)), bend


@dataclass(frozen=True)
class Code4(Feature):
    """ln|f| for pyhf's code4: exponentials outside -1 and 1, and a polynomial between."""

    up: float
    down: float

    @cached_property
    def _polynomials(self) -> Floats:
        """The coefficients of f and of its derivatives, shaped (orders, powers, curves)."""
        rise, fall, up, down = np.log(self.up), np.log(self.down), self.up, self.down
        ends = [up - 1, down - 1, rise * up, -fall * down, rise**2 * up, fall**2 * down]
        value = np.concatenate([[np.ones_like(rise)], np.tensordot(_CODE4, ends, 1)])[..., 0]
        orders = [polynomial.polyder(value, order) for order in range(3)]
        return np.array([np.pad(each, ((0, order), (0, 0))) for order, each in enumerate(orders)])

    @cached_property
    def _outer_slopes(self) -> tuple[Any, Any]:
        return np.log(self.up), -np.log(self.down)

    def _inner(self, x: Floats, orders: int) -> Floats:
        powers = _powers(x.clip(-1, 1), len(_CODE4) + 1)
        result: Floats = np.einsum("okf,kfb->ofb", self._polynomials[:orders], powers)
        np.copysign(np.maximum(np.abs(result[0]), _LEAST_FACTOR), result[0], out=result[0])
        return result

    def negative(self, x: Floats) -> Bools:
        """Where the factor is below zero, as happens between two very unequal ends."""
        return np.asarray((self._inner(x, 1)[0] < 0) & (np.abs(x) < 1))

    def value(self, x: Floats) -> Floats:
        outer = x * np.where(x > 0, *self._outer_slopes)
        return np.asarray(np.where(np.abs(x) < 1, np.log(np.abs(self._inner(x, 1)[0])), outer))

    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        inner, inside = self._inner(x, 3), np.abs(x) < 1
        slope, bend = inner[1:] * (inside / inner[0])
        return np.where(inside, slope, np.where(x > 0, *self._outer_slopes)), bend - slope**2


def _powers(t: Floats, count: int) -> Floats:
    powers = np.empty((count, *t.shape))
    powers[0], powers[1] = 1, t
    for order in range(2, count):
        np.multiply(powers[order - 1], t, out=powers[order])
    return powers


def _ripple_polynomials() -> Floats:
    """The coefficients of x (1 - x^2)^3 T_k(x), shaped (ripples, powers)."""
    envelope = polynomial.polymul([0, 1], polynomial.polypow([1, 0, -1], 3))
    result = np.zeros((RIPPLES, RIPPLES + len(envelope) - 1))
    for order, row in enumerate(result):
        product = polynomial.polymul(envelope, chebyshev.cheb2poly([0] * order + [1]))
        row[: len(product)] = product
    return result


@dataclass(frozen=True)
class Ripple(Feature):
    """What is left of any mild `Code4` beside `Identity` and `Blend`, as a Chebyshev series.

    A parameter has every order or none, and a stack lists all parameters for each order in turn.
    """

    order: int

    slight: ClassVar[bool] = True
    _VALUES: ClassVar[Floats] = _ripple_polynomials()
    _SLOPES: ClassVar[Floats] = np.asarray(polynomial.polyder(_VALUES, axis=1), dtype=float)

    def _series(self, coefficients: Floats, x: Floats) -> Floats:
        t = x[: len(x) // RIPPLES].clip(-1, 1).ravel()
        return (coefficients @ _powers(t, coefficients.shape[1])).reshape(x.shape)

    def value(self, x: Floats) -> Floats:
        return self._series(self._VALUES, x)

    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        return self._series(self._SLOPES, x), None


@dataclass(frozen=True)
class Share(Feature):
    """One parameter's equal share of ln(expression), with the whole's derivative along it.

    Each is called alone, with the expression's arguments shaped (arguments, batch).
    """

    arguments: tuple[str | float, ...]
    """Names of parameters, and the values of those that are fixed."""
    expression: Callable[..., Any]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each for each in self.arguments if isinstance(each, str)))

    def _log(self, x: Floats) -> Floats:
        given = (x[self.names.index(a)] if isinstance(a, str) else a for a in self.arguments)
        with np.errstate(all="ignore"):
            value = np.nan_to_num(self.expression(*map(np.asarray, given)), nan=ZERO)
        return np.asarray(np.log(np.clip(value, ZERO, 1 / ZERO)) + np.zeros(x.shape[1]))

    def value(self, x: Floats) -> Floats:
        return self._log(x) / len(x)

    def derivatives(self, x: Floats) -> tuple[Any, Any]:
        own = self.names.index(self.parameter)
        step = np.zeros_like(x)
        step[own] = 1e-5 * np.maximum(np.abs(x[own]), 1e-3)
        # Differences of the factor itself stay right as it nears zero.
        centre = self._log(x)
        above, below = (np.exp(self._log(x + side * step) - centre) for side in (1, -1))
        return (above - below) / (2 * step[own]), None
