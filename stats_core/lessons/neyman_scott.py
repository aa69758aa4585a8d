"""The Neyman–Scott problem: a profile estimate that converges to the wrong noise level.

Each of N sources is measured k times with normal noise of one unknown σ. With S the summed
squares about each source's own mean, both likelihoods are σ^(-a) exp(-S / 2σ²): the profile has
a = Nk, and the flat-prior marginal has a = N(k - 1).

>>> fit = analyse([[1, 2], [4, 6], [-1, 2]])
>>> round(fit.profile.estimate, 4), round(fit.marginal.estimate, 4)
(1.0801, 1.5275)
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, gammaln, lambertw

from stats_core.errors import InputError, between, whole
from stats_core.lessons.likelihood_curves import (
    CONTOUR_DROPS,
    DROP_95,
    Contour,
    Curve,
    Ints,
    crowded_at_ends,
    generator,
    log_steps,
)
from stats_core.results import Result
from stats_core.types import Floats, Seed

_CURVE_DROP = 12  # how far below its peak a curve is followed


@dataclass(frozen=True, eq=False, repr=False)
class NoiseEstimate(Result):
    """One method's answer for σ, and how that method fares over repeated experiments."""

    estimate: float
    interval: tuple[float, float]
    """Where ln L is within 1.92 of its peak: nominally a 95% interval."""
    coverage: float
    """How often that interval holds the true σ."""
    mean_ratio: float
    """The mean of estimate / σ at this N."""
    limit_ratio: float
    """What estimate / σ tends to as N grows."""
    curve: Curve = field(repr=False)
    running: Floats = field(repr=False)
    """The estimate from the first `NoiseFit.steps` sources."""


@dataclass(frozen=True, eq=False, repr=False)
class NoiseFit(Result):
    """Both answers for one table of measurements, with the first source's contours in (σ, μ)."""

    squares: float
    profile: NoiseEstimate
    marginal: NoiseEstimate
    data: Floats = field(repr=False)
    steps: Ints = field(repr=False)
    contours: tuple[Contour, ...] = field(repr=False)


def simulate(sources: int = 50, repeats: int = 2, sigma: float = 1.0, *, rng: Seed = 1) -> NoiseFit:
    """Measure and analyse. With one seed, more sources extend the same data."""
    sources = whole("sources", sources, "It is the number of sources.", low=1, high=1e6)
    repeats = whole("repeats", repeats, "It counts each source's measurements.", low=2, high=20)
    sigma = between("sigma", sigma, "It is the true noise level.", 1e-6, 1e6)
    brightness, noise = generator(rng).spawn(2)
    means = brightness.uniform(-10, 10, (sources, 1))
    return analyse(noise.normal(means, sigma, (sources, repeats)))


def analyse(measurements: ArrayLike) -> NoiseFit:
    """Estimate σ from a table with one row for each source."""
    data = _table(measurements)
    sources, repeats = data.shape
    squares = repeats * data.var(axis=1)
    if not 1e-200 < squares.sum() < 1e200:
        raise InputError(
            "measurements",
            f"measurements must scatter within a row, but their summed squares are "
            f"{squares.sum():g}. Give repeats that differ, in units that keep them moderate.",
        )
    steps = log_steps(sources)
    pooled = squares.cumsum()[steps - 1]

    def method(per_source: int) -> NoiseEstimate:
        power, freedom = sources * per_source, sources * (repeats - 1)
        running = np.sqrt(pooled / (steps * per_source))
        estimate = float(running[-1])
        low, high = _span(power, DROP_95)
        sigma = estimate * np.geomspace(*_span(power, _CURVE_DROP), 401)
        mean_root = np.exp(gammaln((freedom + 1) / 2) - gammaln(freedom / 2))
        return NoiseEstimate(
            estimate=estimate,
            interval=(estimate * low, estimate * high),
            coverage=float(chdtrc(freedom, power / high**2) - chdtrc(freedom, power / low**2)),
            mean_ratio=float(np.sqrt(2 / power) * mean_root),
            limit_ratio=float(np.sqrt((repeats - 1) / per_source)),
            curve=Curve(sigma, -_drop(power, sigma / estimate)),
            running=running,
        )

    contours = tuple(_contour(data[0], drop) for drop in CONTOUR_DROPS)
    return NoiseFit(float(pooled[-1]), method(repeats), method(repeats - 1), data, steps, contours)


def _table(measurements: ArrayLike) -> Floats:
    try:
        data = np.array(measurements, dtype=float)
    except (TypeError, ValueError):
        data = np.empty(0)
    if data.ndim != 2 or not data.size or data.shape[1] < 2 or not (np.abs(data) < 1e100).all():
        raise InputError(
            "measurements",
            "measurements must be a table of finite numbers, with one row for each source and "
            "the same number of columns, two or more, in every row.",
        )
    return data


def _drop(power: int, ratio: Floats) -> Floats:
    """How far ln L lies below its peak at σ = `ratio` times the estimate."""
    return power * (np.log(ratio) + (ratio**-2 - 1) / 2)


def _span(power: int, drop: float) -> tuple[float, float]:
    """The two ratios at which `_drop` equals `drop`, from the real branches of Lambert's W."""
    argument = -np.exp(-1 - 2 * drop / power)
    low, high = (float(-lambertw(argument, branch, tol=1e-14).real) ** -0.5 for branch in (-1, 0))
    return low, high


def _contour(row: Floats, drop: float) -> Contour:
    ratio = np.exp(crowded_at_ends(*np.log(_span(row.size, drop))))
    sigma = ratio * row.std()
    reach = sigma * np.sqrt(2 * np.maximum(drop - _drop(row.size, ratio), 0) / row.size)
    return Contour.around(drop, sigma, row.mean() - reach, row.mean() + reach)
