"""The asymmetric factors: exponentials on either side of zero, joined by a polynomial."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import polynomial

from stats_core.errors import InputError
from stats_core.models.description import LogNormal, NormSys
from stats_core.types import Floats

Curve = LogNormal | NormSys

# Rows give the value less one, the slope and the curvature of a polynomial at +1 and at -1.
_CODE4 = np.linalg.inv(
    [
        [math.perm(power, order) * side ** (power - order) for power in range(1, 7)]
        for order in range(3)
        for side in (1.0, -1.0)
    ]
)


class Curves:
    """Many asymmetric factors, evaluated together on parameters shaped (factors, batch)."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self.log_up = np.log([[curve.up] for curve in curves])
        self.log_down = np.log([[curve.down or 1 / curve.up] for curve in curves])
        # Combine's polynomial is the factor's logarithm; pyhf's is the factor itself.
        self._direct = np.array([[isinstance(curve, NormSys)] for curve in curves])
        self._edge = np.where(self._direct, 1.0, 0.5)
        value = np.where(self._direct, self._code4(), self._blend())
        self._polynomials = [polynomial.polyder(value, order) for order in range(3)]
        lowest = polynomial.polyval(np.linspace(-1, 1, 201), value, tensor=False).min(axis=1)
        for index in np.flatnonzero(self._direct[:, 0] & (lowest <= 0)):
            curve = curves[int(index)]
            raise InputError(
                "up",
                f"The factors {curve.down:g} and {curve.up:g} of {curve.parameter!r} are so far "
                "from 1 that their interpolation gives a negative rate. Bring them closer to 1.",
            )

    def _blend(self) -> Floats:
        mean, half_gap = (self.log_up - self.log_down) / 2, (self.log_up + self.log_down) / 2
        zero = np.zeros_like(mean)
        return np.array([zero, mean, 3.75 * half_gap, zero, -10 * half_gap, zero, 12 * half_gap])

    def _code4(self) -> Floats:
        rise, fall = self.log_up, self.log_down
        up, down = np.exp(rise), np.exp(fall)
        ends = [up - 1, down - 1, rise * up, -fall * down, rise**2 * up, fall**2 * down]
        return np.concatenate([[np.ones_like(up)], np.tensordot(_CODE4, ends, 1)])

    def _inner(self, theta: Floats, order: int) -> Floats:
        *lower, highest = self._polynomials[order]
        result: Floats = highest * np.ones_like(theta)
        for coefficient in reversed(lower):
            result *= theta
            result += coefficient
        return result

    def _outer_slope(self, theta: Floats) -> Floats:
        return np.where(theta > 0, self.log_up, -self.log_down)

    def log(self, theta: Floats) -> Floats:
        """The logarithm of each factor. Beyond the edge it carries on in a straight line."""
        inside = np.clip(theta, -self._edge, self._edge)
        value = self._inner(inside, 0)
        np.log(value, out=value, where=self._direct)
        return value + (theta - inside) * self._outer_slope(theta)

    def derivatives(self, theta: Floats) -> tuple[Floats, Floats]:
        """The first and second derivatives of `log`, which are continuous at the edge."""
        inside = np.clip(theta, -self._edge, self._edge)
        value = np.where(self._direct, self._inner(inside, 0), 1.0)
        slope = self._inner(inside, 1) / value
        return slope, self._inner(inside, 2) / value - self._direct * slope**2


def constant_slope(curve: Curve) -> float | None:
    """ln(up), if the factor is the plain exponential up ** theta."""
    if isinstance(curve, NormSys):
        return 0.0 if curve.up == curve.down == 1 else None
    if curve.down is None or math.isclose(curve.up * curve.down, 1, rel_tol=1e-14):
        return math.log(curve.up)
    return None
