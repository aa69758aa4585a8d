"""The Poisson law in logarithms, accurate in far tails and for means up to 1e12."""

import numpy as np
from scipy import special

from stats_core.numerics.logs import log_ratio
from stats_core.types import Floats

_LARGE = 2000
_LEAST_TAIL = 1e-290


@np.errstate(divide="ignore", invalid="ignore")
def half_deviance(n: Floats, mean: Floats, reference: Floats, shift: Floats) -> Floats:
    """-ln[P(n | mean) / P(n | reference)], given shift = mean - reference."""
    return shift - np.where(n > 0, n * log_ratio(mean, reference, shift), 0.0)


def log_pmf(n: Floats, mean: Floats) -> Floats:
    """ln P(N = n), continued to fractional n."""
    if n.max(initial=0) < _LARGE:
        if mean.all():
            return np.asarray(n * np.log(mean) - mean - special.gammaln(n + 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            power = np.where(n > 0, n * np.log(mean), 0.0)
        return np.asarray(power - mean - special.gammaln(n + 1))
    large = np.maximum(n, _LARGE)
    stirling = np.where(
        n < _LARGE,
        special.gammaln(n + 1) - special.xlogy(n, n) + n,
        0.5 * np.log(2 * np.pi * large) + 1 / (12 * large),
    )
    return -half_deviance(n, mean, n, mean - n) - stirling


def log_tail(k: Floats, mean: Floats, *, upper: bool) -> Floats:
    """ln P(N >= k) if `upper`, else ln P(N <= k). k may lie outside the support, or be infinite."""
    shape = k if upper else k + 1
    inside = (shape > 0) & (shape < np.inf) & (mean > 0)
    # SciPy's series stop too early in the tails of large shapes. What it makes of the others,
    # which it skips as not a number, depends on its version.
    small = inside & (shape < _LARGE)
    tail = (special.gammainc if upper else special.gammaincc)(np.where(small, shape, np.nan), mean)
    found = small & (tail >= _LEAST_TAIL)
    if found.all():
        return np.asarray(np.log(tail))
    result = np.where((shape <= 0) == upper, 0.0, np.full(inside.shape, -np.inf))
    np.log(tail, where=found, out=result)
    if (hard := inside & ~found).any():
        shape, mean = np.broadcast_arrays(shape, mean)
        result[hard] = _log_gamma_tail(shape[hard], mean[hard], below=upper)
    return result


def _log_gamma_tail(shape: Floats, x: Floats, *, below: bool) -> Floats:
    """Temme's uniform expansion of the incomplete gamma function (DLMF 8.12), to order 1/shape."""
    depth = np.maximum(half_deviance(shape, x, shape, x - shape), 0.0)
    excess = (x - shape) / shape
    eta = np.copysign(np.sqrt(2 * depth / shape), excess)
    near = np.abs(eta) < 0.01
    inverse, inverse_eta = 1 / np.where(near, 1.0, excess), 1 / np.where(near, 1.0, eta)
    first = np.where(
        near, -1 / 3 + eta * (1 / 12 + eta * (eta / 864 - 2 / 135)), inverse - inverse_eta
    )
    second = np.where(
        near,
        -1 / 540 - eta / 288,
        inverse_eta * inverse_eta**2 - inverse * (1 / 12 + inverse * (1 + inverse)),
    )
    correction = np.copysign(1.0, eta) * (first + second / shape) / np.sqrt(2 * np.pi * shape)
    log_smaller = np.log(0.5 * special.erfcx(np.sqrt(depth)) + correction) - depth
    return np.asarray(np.where((eta < 0) == below, log_smaller, np.log1p(-np.exp(log_smaller))))


def window(mean: Floats, depth: Floats | float) -> tuple[Floats, Floats]:
    """The first and last count outside which each tail is below exp(-depth) (Bernstein)."""
    spread = 2 * depth * mean
    last = np.ceil(mean + depth / 3 + np.sqrt(depth**2 / 9 + spread))
    return np.maximum(np.floor(mean - np.sqrt(spread)), 0.0), np.where(mean > 0, last, 0.0)


def draw(mean: float, size: int, rng: np.random.Generator) -> Floats:
    """Independent counts. Shuffling a multinomial draw is several times faster than numpy's."""
    first, last = map(float, window(np.array(mean), 45))
    if 20 * (last - first) >= size:
        return rng.poisson(mean, size).astype(np.float64)
    values = np.arange(first, last + 1)
    weights = np.exp(log_pmf(values, np.array(mean)))
    counts = np.repeat(values, rng.multinomial(size, weights / weights.sum()))
    rng.shuffle(counts)
    return counts


def signal_error(signal: Floats, counts: Floats) -> float:
    """Roughly the statistical error on mu. One event is added, so that none gives no zero."""
    return float(np.sum(signal**2 / (counts + 1)) ** -0.5)
