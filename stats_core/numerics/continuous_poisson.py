"""The Poisson law continued to every m >= 0: a density proportional to mean^m / Gamma(m + 1).

Its tails have no closed form. The density is log-concave, so the tail that leads away from the
bulk falls at least exponentially, and one Gauss-Legendre panel integrates it to about 1e-8.

That density seldom gives an m near zero, however small the mean. So a `measured` m near zero, from
an error of several times b, would itself look like an excess. Below `NEARLY_EMPTY`, the factor
1 / Gamma(m + 1) gains a peak as narrow as that m, which plays the part of an empty control sample.
It does not depend on the mean, so the likelihood is the same.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from stats_core.numerics import poisson
from stats_core.numerics.logs import log_sum
from stats_core.types import Floats

# On [0, 1]. SciPy's own rule would import scipy.linalg, a tenth of a command's start-up.
_NODES, _WEIGHTS = np.add(np.polynomial.legendre.leggauss(13), [[1], [0]]) / 2
_PANEL_DEPTH = 20.0
"""A panel ends where the density has fallen by exp(-depth)."""
_GUMBEL_NODES = np.arange(-26, 3.6, 0.35)
_GUMBEL_WEIGHTS = special.softmax(_GUMBEL_NODES - np.exp(_GUMBEL_NODES))
_LOG_MASS_AT_ZERO = -600.0
"""A mean of zero gives m = 0 for certain: a density that dwarfs any other, yet stays finite."""
_CELLS = 1024
_DRAW_DEPTH = 30.0
NEARLY_EMPTY = 0.25
"""The m of an error of twice b."""


def log_mass(mean: Floats, measured: Floats | float = math.inf) -> Floats:
    """ln of the integral that normalises the density, which is otherwise `poisson.log_pmf`."""
    if np.all(measured >= NEARLY_EMPTY):
        return _log_plain_mass(mean)
    return np.logaddexp(_log_plain_mass(mean), _log_peak(0.0, 1.0, mean, measured))


def log_tail(m: Floats, mean: Floats, measured: float = math.inf, *, upper: bool) -> Floats:
    """ln P(M >= m) if `upper`, else ln P(M < m). m may be negative or infinite."""
    plain = _log_plain_tail(m, mean, upper=upper)
    if measured >= NEARLY_EMPTY:
        return plain
    edge = np.clip(m, 0, 1)
    peak = _log_peak(edge, 1.0, mean, measured) if upper else _log_peak(0.0, edge, mean, measured)
    both = np.logaddexp(plain + _log_plain_mass(mean), peak) - log_mass(mean, measured)
    return np.minimum(both, 0.0)


def draw(mean: float, size: int, rng: np.random.Generator, measured: float = math.inf) -> Floats:
    """Independent values, whose tails are right to 0.02%."""
    if mean == 0:
        return np.zeros(size)
    values = _draw_plain(mean, size, rng)
    if measured < NEARLY_EMPTY:
        centre, rate = np.array(mean), 1 / measured - math.log(mean)
        share = -np.expm1(_log_plain_mass(centre) - log_mass(centre, measured))
        in_peak = rng.random(size) < share
        below = rng.random(np.count_nonzero(in_peak))
        values[in_peak] = -np.log1p(below * math.expm1(-rate)) / rate if rate else below
    return values


def _log_peak(
    low: Floats | float, high: Floats | float, mean: Floats, measured: Floats | float
) -> Floats:
    """ln of the integral of the peak, weight * exp(-m / measured) / measured, which ends at m = 1.

    Its weight sets in smoothly, and then grows as slowly as the rest of the density leaves zero.
    """
    width = np.minimum(measured, NEARLY_EMPTY)
    depth = np.log(NEARLY_EMPTY / width)
    rate = 1 / width - np.log(np.maximum(mean, 1e-300))
    area = (high - low) * special.exprel(-rate * (high - low))
    with np.errstate(divide="ignore"):
        log_integral = np.log(depth**2 / (1 + depth) / width * area) - rate * low - mean
    return np.where(mean > 0, log_integral, -np.inf)


def _log_plain_mass(mean: Floats) -> Floats:
    """ln of the integral without the peak.

    By Ramanujan's integral, it is 1 - exp(-mean) ∫ exp(-mean e^u) / (pi^2 + u^2) du. Integrating
    by parts leaves the average of an arctangent over a Gumbel law.
    """
    log_mean = np.log(np.maximum(mean, 1e-300))[..., None]
    missing = np.arctan2(np.pi, log_mean - _GUMBEL_NODES) @ _GUMBEL_WEIGHTS / np.pi
    return np.where(mean > 0, np.log1p(-np.exp(-mean) * missing), _LOG_MASS_AT_ZERO)


def _log_plain_tail(m: Floats, mean: Floats, *, upper: bool) -> Floats:
    m, mean, mass = np.broadcast_arrays(m, mean, _log_plain_mass(mean))
    result = np.where((m <= 0) == upper, 0.0, -np.inf)
    inside = (m > 0) & (m < np.inf) & (mean > 0)
    m, mean = m[inside], mean[inside]
    above = m > _middle(mean)
    outer = _log_outer(m, mean, np.where(above, 1.0, -1.0)) - mass[inside]
    result[inside] = np.where(above == upper, outer, np.log1p(-np.exp(outer)))
    return result


def _draw_plain(mean: float, size: int, rng: np.random.Generator) -> Floats:
    """Values that are uniform within each of many fine cells."""
    edges, below = _cells(mean)
    if size < 2 * _CELLS:
        return np.asarray(np.interp(rng.random(size), below, edges))
    values = np.repeat(edges[:-1], rng.multinomial(size, np.diff(below)))
    rng.shuffle(values)
    values += rng.uniform(0, edges[1] - edges[0], size)
    return values


@lru_cache(maxsize=512)
def _cells(mean: float) -> tuple[Floats, Floats]:
    """Even edges across the whole density, and the probability below each."""
    centre, sides = np.array(mean), np.array([-1.0, 1.0])
    middle = _middle(centre)
    first, last = middle + sides * _reach(middle, centre, sides, _DRAW_DEPTH)
    edges = np.linspace(first, last, _CELLS + 1)
    density = np.exp(poisson.log_pmf(0.5 * (edges[:-1] + edges[1:]), centre))
    below = np.append(0, np.cumsum(density))
    return edges, below / below[-1]


def _middle(mean: Floats) -> Floats:
    """Roughly the median. A small mean gives an exponential whose rate is -ln(mean)."""
    return np.maximum(mean - 0.3, 1 / (1.5 + np.abs(np.log(mean))))


def _reach(m: Floats, mean: Floats, side: Floats, depth: float) -> Floats:
    """How far from m, towards `side`, the density has fallen by exp(-depth) or the support ends.

    ln(density) lies below a parabola with its slope at m, and a curvature from Bernstein's bound.
    """
    variance = m + 1 + (side > 0) * (depth / 9 + np.sqrt(2 * depth * (m + 1)) / 3)
    slope = side * (special.digamma(m + 1) - np.log(mean))
    reach = 2 * depth / (slope + np.sqrt(slope**2 + 2 * depth / variance))
    return np.asarray(np.where(side > 0, reach, np.minimum(reach, m)))


def _log_outer(m: Floats, mean: Floats, side: Floats) -> Floats:
    """ln of the density's integral from m upwards (side 1) or downwards (-1), not normalised."""
    reach = _reach(m, mean, side, _PANEL_DEPTH)
    nodes = m[..., None] + (side * reach)[..., None] * _NODES
    return log_sum(poisson.log_pmf(nodes, mean[..., None]) + np.log(_WEIGHTS)) + np.log(reach)
