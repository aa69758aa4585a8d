"""A description's likelihood, written out process by process, and climbed by SciPy.

It shares no code with the fitting engine, which the sweep and the tests check against it.
Points are shaped (parameters and then mu, points).
"""

import math
from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
from scipy import interpolate, optimize, special

from stats_core.models.general import (
    Channel,
    Description,
    Formula,
    Gaussian,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Poisson,
    Pooled,
    Process,
)
from stats_core.types import Floats

_POINTS = 3000


def _column(values: Any) -> Floats:
    return np.array(values, dtype=float).reshape(-1, 1)


def _blend(x: Floats, up: Any, down: Any, width: float) -> Any:
    """`up` at +1 and `down` at -1, joined by Combine's smooth step."""
    t = np.clip(x / width, -1, 1)
    return x * (up - down + (up + down) * t * (3 * t**4 - 10 * t**2 + 15) / 8) / 2


@cache
def _code4(up: float, down: float) -> Floats:
    """The polynomial that is 1 at zero, and meets each exponential to second order."""
    left, right = (
        [math.exp(slope * x) * slope**order for order in range(3)]
        for x, slope in ((-1, -math.log(down)), (1, math.log(up)))
    )
    inner = interpolate.KroghInterpolator([-1] * 3 + [0] + [1] * 3, [*left, 1, *right])
    nodes = np.linspace(-1, 1, 7)
    return np.polyfit(nodes, inner(nodes), 6)


def plain_factor(factor: LogNormal | NormSys, x: Any) -> Any:
    up, down = factor.up, factor.down or 1 / factor.up
    if isinstance(factor, LogNormal):
        return np.exp(_blend(x, math.log(up), math.log(down), 0.5))
    outer = np.where(x > 0, up, down) ** np.abs(x)
    return np.where(np.abs(x) < 1, np.polyval(_code4(up, down), x), outer)


class Plain:
    def __init__(self, description: Description) -> None:
        self.description, parameters = description, description.parameters
        self.row = {parameter.name: index for index, parameter in enumerate(parameters)}
        factors = (f for c in description.channels for p in c.processes for f in p.factors)
        names = {name for f in factors if isinstance(f, Linear) for name in f.names}
        self.linear = _column([*(p.name in names for p in parameters), True]) > 0
        self.nominal = _column([*(p.nominal for p in parameters), 1])
        self.counts = _column(description.counts)

    def _by_bin(self, x: Floats, names: Any, absent: float) -> Floats:
        if isinstance(names, str):
            return x[self.row[names]]
        return np.array([absent + 0 * x[0] if n is None else x[self.row[n]] for n in names])

    def _process(self, process: Process, x: Floats, pools: dict[str, Any]) -> Any:
        rate, late = _column(process.rate) + 0 * x[0], 0.0
        for shift in (each for each in process.shifts if not isinstance(each, Pooled)):
            up = _column(shift.up)
            down = -up if shift.down is None else _column(shift.down)
            moved = _blend(self._by_bin(x, shift.parameter, 0), up, down, shift.width)
            rate, late = (rate + moved, late) if len(shift.names) == 1 else (rate, late + moved)
        if process.normalised:  # shifts only move events between its bins
            rate = rate + _column(process.rate) * (1 - rate.sum(axis=0) / np.sum(process.rate))
        rate, product = rate.clip(0) if process.clipped else rate, x[-1] ** process.signal
        for factor in process.factors:
            match factor:
                case LogShape(name, up, down, width):
                    logs = np.log(_column(up)), np.log(_column(down))
                    rate = rate * np.exp(_blend(x[self.row[name]], *logs, width))
                case Linear(names, power):
                    product = product * self._by_bin(x, names, 1) ** power
                case Formula(names, expression):
                    product = product * expression(*(x[self.row[n]] for n in names)).clip(0)
                case LogNormal() | NormSys():
                    product = product * plain_factor(factor, x[self.row[factor.parameter]])
        if process.normalised:
            rate = rate * np.sum(process.rate) / (rate.sum(axis=0) + 1e-60)
        for shift in (each for each in process.shifts if isinstance(each, Pooled)):
            pools[shift.parameter] += (_column(shift.up) * product) ** 2
        return (rate + late) * product

    def _channel(self, channel: Channel, x: Floats) -> Any:
        pools: dict[Any, Any] = defaultdict(float)
        means = sum(self._process(process, x, pools) for process in channel.processes)
        return means + sum(self._by_bin(x, names, 0) * np.sqrt(v) for names, v in pools.items())

    def means(self, x: Floats) -> Floats:
        return np.vstack([self._channel(channel, x) for channel in self.description.channels])

    def deviance(self, x: Floats, means: Floats | None = None) -> Any:
        """From the saturated model. It goes on smoothly where a mean is below zero."""
        means = self.means(x) if means is None else means
        held = np.maximum(means, 1e-6 * np.minimum(self.counts, 1))
        slopes = 1 - self.counts / (held + 1e-100)
        total = 2 * (special.kl_div(self.counts, held) + slopes * (means - held)).sum(axis=0)
        pulls = {}
        for parameter, value in zip(self.description.parameters, x, strict=False):
            match parameter.constraint:
                case Gaussian(observed, sigma):
                    pulls[parameter.name] = (value - observed) / sigma
                case Poisson(observed, tau):
                    total += 2 * special.kl_div(observed, tau * np.maximum(value, 0) + 1e-12)
        for correlation in self.description.correlations:
            block = np.array([pulls.pop(name) for name in correlation.parameters])
            total += (block * np.linalg.solve(correlation.matrix, block)).sum(axis=0)
        return total + sum(pull**2 for pull in pulls.values())

    def bounds(self, mu: float | None) -> Floats:
        """The lower and the upper ones. mu floats above 0 if it is None."""
        given = [(p.low, p.high) for p in self.description.parameters]
        low, high = np.array([*given, (0, 1e4) if mu is None else (mu, mu)], dtype=float).T
        low = np.maximum(low, np.where(self.linear[:, 0], 0, -15))
        return np.array([low, np.minimum(high, np.where(self.linear[:, 0], 1e4, 15))])

    def scattered(self, size: int, width: Any, rng: np.random.Generator) -> Floats:
        """Points about `width` errors from the nominal one."""
        moves = rng.normal(size=(len(self.nominal), size)) * width
        errors = [getattr(p.constraint, "sigma", 0.7) for p in self.description.parameters]
        moves *= _column([*errors, 1])
        x = np.where(self.linear, self.nominal.clip(0.3) * np.exp(moves), self.nominal + moves)
        return np.asarray(x.clip(*self.bounds(None)[..., None]))

    def climb(self, start: Floats, mu: float | None) -> tuple[float, Floats]:
        """The least deviance downhill from one point, with no mean below zero, and its place."""

        @cache
        def expanded(point: tuple[float, ...]) -> tuple[Floats, Floats]:
            x = _column(point) + 1e-7 * np.eye(len(point), len(point) + 1, 1)
            means = self.means(x)
            values = np.vstack([self.deviance(x, means), means[self.counts[:, 0] == 0]])
            return values[:, 0], (values[:, 1:] - values[:, :1]) / 1e-7

        positive = {
            "type": "ineq",
            "fun": lambda x: expanded(tuple(x))[0][1:],
            "jac": lambda x: expanded(tuple(x))[1][1:],
        }
        bounds = self.bounds(mu)
        x = optimize.minimize(
            lambda x: tuple(each[0] for each in expanded(tuple(x))),
            start.clip(*bounds),
            jac=True,
            method="SLSQP",
            bounds=bounds.T,
            constraints=[positive] if (self.counts == 0).any() else [],
            options={"ftol": 1e-8, "maxiter": 200},
        ).x[:, None]
        return (self.deviance(x).item() if self.means(x).min() > -1e-7 else math.inf), x[:, 0]

    def minimum(self, mu: float | None, rng: np.random.Generator, climbs: int = 4) -> float:
        """The least deviance that so many climbs find."""
        points = self.scattered(_POINTS, rng.choice([0.5, 1, 2], _POINTS), rng)
        points = points.clip(*self.bounds(mu)[..., None])
        # The best of each of several groups, large and small, so that they lie in different basins.
        groups = np.split(np.arange(_POINTS), np.geomspace(3, _POINTS / 4, climbs - 1).astype(int))
        with np.errstate(all="ignore"):
            values = np.nan_to_num(self.deviance(points), nan=np.inf)
            return min(self.climb(points[:, g[values[g].argmin()]], mu)[0] for g in groups)
