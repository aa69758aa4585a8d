"""Random models whose likelihood may have several maxima, for `sweep.py`.

Fits are checked against a likelihood that is written out plainly here, and climbed by SciPy from
the best of many points. Toys are checked against the thorough fits that observed data get.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import interpolate, optimize, special

from stats_core.models.base import Data
from stats_core.models.general import (
    Channel,
    Description,
    Factor,
    Gaussian,
    General,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
)
from stats_core.statistics import STATISTICS
from stats_core.types import Floats

KINDS = ("opposing", "asymmetric", "same side", "products", "wide", "mixed", "aligned")
POINTS, CLIMBS, TOYS = 20_000, 12, 300


def random_model(kind: str, rng: np.random.Generator) -> Description:
    """One to four channels, with data drawn near the model or well away from it."""
    widest = rng.choice([0.1, 0.22, 0.4]) if kind != "wide" else rng.choice([0.7, 1.1])
    scale = 10 ** rng.uniform(0, 2 if kind in ("products", "wide") else 4)
    parameters: dict[str, Parameter] = {}

    def factor(name: str, kind: str, sign: int) -> Factor:
        if kind == "mixed":
            kind = str(rng.choice(KINDS[:4]))
        if kind == "products":
            m = float(rng.choice([0, 1, 3]))
            constraints = [Gaussian(1, rng.uniform(0.1, 1)), Poisson(m, m or 1), None]
            constraint = constraints[rng.choice(3, p=[0.6, 0.3, 0.1])]
            high = math.inf if constraint else 10
            parameters.setdefault(f"k{name}", Parameter(f"k{name}", constraint, high=high))
            return Linear(f"k{name}")
        parameters.setdefault(name, Parameter(name))
        up = math.exp((1 if kind == "aligned" else sign) * widest * rng.uniform(0.2, 1))
        if kind in ("opposing", "wide", "aligned"):
            return LogNormal(name, up)
        power = rng.uniform(0.2, 1.5) if kind == "same side" else -rng.uniform(0.2, 1.8)
        return (LogNormal if rng.random() < 0.5 else NormSys)(name, up, up**power)

    shared, channels = [f"x{index}" for index in range(rng.integers(1, 5))], []
    signs = rng.choice([-1, 1], (4, len(shared) + 1))
    signs[2] = -signs[1]
    normalised = rng.random() < 0.25
    if normalised:
        parameters["norm"] = Parameter("norm", None, high=10)
    for channel in map(str, range(rng.integers(1, 5))):
        processes = []
        for index in range(rng.integers(3, 5)):
            chances = [0.7 if index else 0.25] * len(shared) + [0.2]
            factors = [
                factor(name, kind, sign if rng.random() < 0.85 else -sign)
                for name, sign, chance in zip(
                    [*shared, f"own{channel}"], signs[index], chances, strict=True
                )
                if rng.random() < chance
            ]
            factors += [Linear("norm")] * (normalised and index == 1)
            rate = scale * rng.uniform(0.05, 1) if index else math.sqrt(scale) * rng.uniform(0.3, 3)
            processes.append(Process(f"p{index}", rate, tuple(factors), signal=not index))
        if kind == "opposing" and rng.random() < 0.7:  # events move between two backgrounds
            first = processes[1]
            moves = [f for f in first.factors if isinstance(f, LogNormal)]
            back = [LogNormal(f.parameter, f.up ** -rng.uniform(0.8, 1.2)) for f in moves]
            processes[2:] = [Process("p2", first.rate * rng.uniform(0.7, 1.3), tuple(back))]
        channels.append(Channel(channel, 0, tuple(processes)))
    model = Description(tuple(channels), tuple(parameters.values()))
    truth = _scattered(model, 1, rng.choice([1, 1, 2]), rng)
    truth[-1] = rng.choice([0, 1, 3])
    counts = rng.poisson(np.minimum(_plain_means(model)(truth)[:, 0], 1e6))
    observed = (Channel(c.name, int(n), c.processes) for c, n in zip(channels, counts, strict=True))
    return Description(tuple(observed), model.parameters)


def _plain_factor(factor: Factor) -> Callable[[Floats], Any]:
    if isinstance(factor, Linear):
        return lambda x: x
    rise, fall = math.log(factor.up), -math.log(factor.down or 1 / factor.up)
    if isinstance(factor, NormSys):
        left, right = (
            [math.exp(slope * x) * slope**order for order in range(3)]
            for x, slope in ((-1, fall), (1, rise))
        )
        inner = interpolate.KroghInterpolator([-1] * 3 + [0] + [1] * 3, [*left, 1, *right])
        nodes = np.linspace(-1, 1, 7)
        powers = np.polyfit(nodes, inner(nodes), 6)
        return lambda x: np.where(
            abs(x) < 1, np.polyval(powers, x), np.exp(x * np.where(x > 0, rise, fall))
        )

    def blend(x: Floats) -> Any:
        t = np.clip(2 * x, -1, 1)
        return np.exp(x * (rise + fall + (rise - fall) * t * (3 * t**4 - 10 * t**2 + 15) / 8) / 2)

    return blend


def _plain_means(model: Description) -> Callable[[Floats], Floats]:
    """A function of points shaped (parameters and then mu, points)."""
    row = {parameter.name: index for index, parameter in enumerate(model.parameters)}
    shape = {f: _plain_factor(f) for c in model.channels for p in c.processes for f in p.factors}

    def events(process: Process, x: Floats) -> Any:
        factors = (shape[factor](x[row[factor.parameter]]) for factor in process.factors)
        return process.rate * x[-1] ** process.signal * math.prod(factors)

    return lambda x: np.array([sum(events(p, x) for p in c.processes) for c in model.channels])


def _scattered(model: Description, size: int, width: float, rng: np.random.Generator) -> Floats:
    x = rng.normal(0, width, (len(model.parameters) + 1, size))
    for values, parameter in zip(x, model.parameters, strict=False):
        if parameter != Parameter(parameter.name):
            values[:] = np.minimum(np.exp(0.7 * values), parameter.high)
    x[-1] = np.exp(x[-1])
    return x


def plain_minimum(model: Description, mu: float | None, rng: np.random.Generator) -> float:
    """The least deviance from the saturated model. mu floats above 0 if it is None."""
    means, counts = _plain_means(model), np.array([[c.observed] for c in model.channels])

    def deviance(x: Floats) -> Any:
        total = 2 * special.kl_div(counts, means(x) + 1e-12).sum(axis=0)
        for parameter, value in zip(model.parameters, x, strict=False):
            match parameter.constraint:
                case Gaussian(observed, sigma):
                    total += ((value - observed) / sigma) ** 2
                case Poisson(observed, tau):
                    total += 2 * special.kl_div(observed, tau * value + 1e-12)
        return total

    def with_gradient(x: Floats) -> tuple[float, Floats]:
        values = deviance(x[:, None] + 1e-7 * np.eye(len(x), len(x) + 1, 1))
        return values[0], (values[1:] - values[0]) / 1e-7

    bounds = [
        (-15, 15) if p == Parameter(p.name) else (0, min(p.high, 1e3)) for p in model.parameters
    ]
    bounds.append((0, 1e4) if mu is None else (mu, mu))
    points = _scattered(model, POINTS, 2, rng).clip(*np.transpose(bounds)[..., None])
    # The best of each of several groups, large and small, so that they lie in different basins.
    groups = np.split(points, np.geomspace(3, POINTS / 2, CLIMBS - 1).astype(int), axis=1)
    starts = (group[:, deviance(group).argmin()] for group in groups)
    climbs = (optimize.minimize(with_gradient, x, jac=True, bounds=bounds) for x in starts)
    return float(min(climb.fun for climb in climbs))


def _fitted_minimum(model: General, mu: float | None) -> float:
    data = model.observed
    fit = model.fit_free(data, non_negative=True) if mu is None else model.fit(data, np.array([mu]))
    expected = model.asimov(fit.mu, fit.nuisance)
    variances, counted = model.variances(expected)
    seen, mean = np.hstack([data.n, data.aux])[0], np.hstack([expected.n, expected.aux])[0]
    normal = ~counted & (variances[0] > 0)
    pulls = (seen - mean)[normal] ** 2 / variances[0, normal]
    return float(2 * special.kl_div(seen[counted], mean[counted]).sum() + pulls.sum())


def global_maxima(inputs: dict[str, Any], rng: np.random.Generator) -> Iterator[str]:
    """For one case in five: no plain climb gets higher than our fit, and toys agree with it."""
    if rng.random() > 0.2:
        return
    kind = str(rng.choice(KINDS))
    description = random_model(kind, rng)
    model = General(description)
    for mu in (None, 0.0, 2.0):
        found, expected = _fitted_minimum(model, mu), plain_minimum(description, mu, rng)
        if found > expected + 1e-3:
            yield f"{kind} factors, mu = {mu}: deviance {found}, but {expected} from many starts"

    name, mu = ("q0", 0.0) if rng.random() < 0.5 else ("qtilde", 2.0)
    tested, statistic = np.array([mu]), STATISTICS[name]
    toys = model.sample(mu, model.fit(model.observed, tested).nuisance[0], TOYS, rng)
    screened = statistic(model, toys, tested)
    # Counts that are not whole are taken for Asimov data.
    thorough = statistic(model, Data(toys.n * (1 + 1e-12), toys.aux), tested)
    for q in (1, 4, 9):
        beyond = (screened >= q).sum(), (thorough >= q).sum()
        if abs(beyond[0] - beyond[1]) > 1 + 0.02 * beyond[1]:
            yield f"{kind} factors: {beyond[0]} toys have {name} >= {q}, thoroughly {beyond[1]}"
