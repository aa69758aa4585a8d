"""What the lessons share: likelihood curves and input checks."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from stats_core.errors import whole
from stats_core.results import Result
from stats_core.types import Floats, Seed

Ints = NDArray[np.int64]

DROP_95 = 1.920729410347062
"""Half the 95% point of chi-squared with one degree of freedom."""

CONTOUR_DROPS = (0.5, 2.0, 4.5)
"""How far each contour lies below the peak of ln L: 1, 2 and 3 sigma for a normal curve."""


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """A likelihood on a fine grid `x`, held as its logarithm `log`."""

    x: Floats
    log: Floats

    def __repr__(self) -> str:
        return f"Curve(peak={self.peak:.4g}, mean={self.mean:.4g}, std={self.std:.4g})"

    __str__ = __repr__

    @property
    def scaled(self) -> Floats:
        """The curve with its peak at 1."""
        return np.exp(self.log - float(self.log.max()))

    @property
    def peak(self) -> float:
        """Where the curve is highest, from a parabola through its top three points."""
        top = int(self.log.argmax())
        if top in (0, self.x.size - 1):
            return float(self.x[top])
        near = slice(top - 1, top + 2)
        slopes = np.diff(self.log[near]) / np.diff(self.x[near])
        middles = (self.x[near][1:] + self.x[near][:-1]) / 2
        return float(np.interp(0, -slopes, middles))

    @property
    def mean(self) -> float:
        """The mean of the curve, read as a density."""
        return self._average(self.x)

    @property
    def std(self) -> float:
        """The standard deviation of the curve, read as a density."""
        return float(np.sqrt(self._average((self.x - self.mean) ** 2)))

    @property
    def area_limit(self) -> float:
        """The point with 95% of the area below it.

        For a flat-prior marginal this is a credible limit. For a profile it is only a description.
        """
        area = CubicSpline(self.x, self.scaled).antiderivative()
        wanted = 0.95 * area(self.x[-1])
        return float(brentq(lambda at: float(area(at) - wanted), self.x[0], self.x[-1]))

    @property
    def drop_limit(self) -> float:
        """The last point at which ln L is within 1.92 of its peak."""
        return self.span(DROP_95)[1]

    def span(self, drop: float) -> tuple[float, float]:
        """The first and last points of the grid's range with ln L within `drop` of its peak."""
        excess = self.log - self.log.max() + drop
        first, last = np.flatnonzero(excess >= 0)[[0, -1]]
        rising = [max(first - 1, 0), first]
        falling = [min(last + 1, self.x.size - 1), last]
        return (
            float(np.interp(0, excess[rising], self.x[rising])),
            float(np.interp(0, excess[falling], self.x[falling])),
        )

    def _average(self, values: Floats) -> float:
        height = self.scaled
        return float(np.trapezoid(values * height, self.x) / np.trapezoid(height, self.x))


@dataclass(frozen=True, eq=False, repr=False)
class Contour(Result):
    """The closed line on which ln L lies `drop` below its peak."""

    drop: float
    x: Floats = field(repr=False)
    y: Floats = field(repr=False)

    @classmethod
    def around(cls, drop: float, x: Floats, lower: Floats, upper: Floats) -> "Contour":
        """The outline of the region between `lower` and `upper`."""
        return cls(
            drop,
            np.concatenate([x, x[::-1], x[:1]]),
            np.concatenate([lower, upper[::-1], lower[:1]]),
        )


def crowded_at_ends(low: float, high: float, size: int = 81) -> Floats:
    """Points from `low` to `high` that crowd at both ends, where a contour turns fastest."""
    return np.asarray(low + (high - low) * np.sin(np.linspace(0, np.pi / 2, size)) ** 2)


def log_steps(last: int, size: int = 200) -> Ints:
    """Up to `size` whole numbers from 1 to `last`, evenly spread on a log axis."""
    return np.unique(np.geomspace(1, last, size).round().astype(np.int64))


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that a seed, a generator or `None` stands for."""
    if rng is not None and not isinstance(rng, np.random.Generator):
        rng = whole("rng", rng, "It is the seed of the simulation.")
    return np.random.default_rng(rng)
