"""Priors for one channel's background, and the marginal law of the count that follows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from stats_core.numerics import poisson
from stats_core.numerics.logs import log_sum
from stats_core.types import Floats

SIGMAS = np.linspace(-8.4, 8.4, 13)
"""Where panels of the quadrature meet, in standard deviations from a feature of the integrand."""

_DROPS = np.array([1.5, 4, 8, 13, 19, 26, 34])
"""Further panels end where the prior has fallen by these powers of e, to reach far tails."""
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_OUTCOMES_AT_ONCE = 256
_SMALL_ROOTS = (0.003, 0.03, 0.15, 0.5)
"""Values of sqrt(b) that resolve the chance of the first few events."""
_TABLE_STEP, _TABLE_COUNTS = 128, 512
_TABLE_TAIL = 1e-5
"""The table of a background's counts serves tails down to this."""


def gamma_like(centre: Floats | float, relative_width: Floats | float) -> Floats:
    """ln of points spread over a gamma-shaped peak, reaching further towards zero if it is wide."""
    step = SIGMAS * relative_width
    return np.log(centre) + np.where(
        step > 0, np.log1p(np.abs(step) + step**2 / 3), step - step**2 / 3
    )


@dataclass(frozen=True)
class BackgroundPrior(ABC):
    """A prior for b, beside a signal `s` that is known."""

    s: float
    log_concave: ClassVar[bool] = True
    """If so, more events always favour more signal."""

    @property
    @abstractmethod
    def mean(self) -> float: ...

    @property
    @abstractmethod
    def width(self) -> float:
        """About the standard deviation."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def largest(self) -> float:
        """A background that is practically never exceeded."""

    @abstractmethod
    def nodes(self, n: Floats, signal: Floats, *, upper: bool) -> tuple[Floats, Floats]:
        """Backgrounds and ln weights, (batch, nodes), that integrate P(n) and its tail."""

    @abstractmethod
    def shared_nodes(self, last: float) -> tuple[Floats, Floats]:
        """Backgrounds and ln weights that serve every count up to `last`, but not far tails."""

    def counts(self, last: float) -> Floats:
        """P(n) without signal, from n = 0 to at least `last`. Far tails are not precise."""
        return _counts(self, _TABLE_STEP * (int(last) // _TABLE_STEP + 1))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.draw(size, rng)[:, None]

    def mean_yields(self) -> tuple[Floats, Floats]:
        return np.array([self.s]), np.array([self.mean])

    def log_marginal(self, n: Floats, mu: Floats) -> Floats:
        """ln P(n | mu), averaged over the prior, for n shaped (batch, 1)."""
        counts, signal = np.broadcast_arrays(n[..., 0], mu * self.s)
        # Toys repeat a few outcomes many times; a complex number sorts as a pair.
        pairs, inverse = np.unique(counts + 1j * signal, return_inverse=True)
        parts = []
        for part in np.array_split(pairs, -(-pairs.size // _OUTCOMES_AT_ONCE)):
            b, log_weights = self.nodes(part.real, part.imag, upper=False)
            terms = poisson.log_pmf(part.real[:, None], part.imag[:, None] + b)
            parts.append(log_sum(terms + log_weights))
        return np.concatenate(parts)[inverse].reshape(counts.shape)

    def log_tail(self, k: Floats, signal: Floats, *, upper: bool) -> Floats:
        """ln P(N >= k) if `upper`, else ln P(N <= k), averaged over the prior."""
        b, log_weights = self.nodes(np.clip(k, 0, 1e30), signal, upper=upper)
        terms = poisson.log_tail(k[:, None], signal[:, None] + b, upper=upper)
        return np.minimum(log_sum(terms + log_weights) - log_sum(log_weights), 0.0)


@lru_cache(maxsize=64)
def _counts(prior: BackgroundPrior, size: int) -> Floats:
    b, log_weights = prior.shared_nodes(size)
    n = np.arange(float(size))[:, None]
    table: Floats = np.exp(poisson.log_pmf(n, b)) @ np.exp(log_weights)
    table.flags.writeable = False
    return table


@dataclass(frozen=True)
class SmoothPrior(BackgroundPrior):
    """A prior with a density, integrated by Gauss-Legendre panels in ln b.

    The Poisson factor can be far narrower than the prior, and in a far tail their product peaks
    where neither does. So each of the three features brings its own panels.
    """

    @abstractmethod
    def log_density(self, log_b: Floats) -> Floats:
        """ln of the density of ln b, up to a constant."""

    @abstractmethod
    def landmarks(self) -> Floats:
        """Values of ln b that resolve the prior."""

    @abstractmethod
    def peak(self, n: Floats, signal: Floats) -> tuple[Floats, Floats]:
        """The b at which the prior times P(n) peaks, and the prior's own width in b there."""

    def largest(self) -> float:
        return float(np.exp(self.landmarks().max()))

    def log_tail(self, k: Floats, signal: Floats, *, upper: bool) -> Floats:
        """A count is the background's plus the signal's, so one table serves every signal."""
        last = k - upper
        plain = not any(isinstance(value, np.ndarray) for value in vars(self).values())
        if not (plain and 0 <= (most := last.max()) < _TABLE_COUNTS and np.all(k == np.rint(k))):
            return super().log_tail(k, signal, upper=upper)
        added = np.arange(most + 1)
        room = (last[:, None] - added).clip(-1).astype(np.intp)
        background = np.append(np.cumsum(self.counts(most)), 0.0)[room]
        below = (np.exp(poisson.log_pmf(added, signal[:, None])) * background).sum(axis=1)
        if upper:
            far, logs = below > 1 - _TABLE_TAIL, np.log1p(-np.minimum(below, 1 - _TABLE_TAIL))
        else:
            far, logs = below < _TABLE_TAIL, np.log(below.clip(_TABLE_TAIL, 1))
        if far.any():
            k, signal = np.broadcast_arrays(k, signal)
            logs[far] = super().log_tail(k[far], signal[far], upper=upper)
        return np.asarray(logs)

    def nodes(self, n: Floats, signal: Floats, *, upper: bool) -> tuple[Floats, Floats]:
        n, signal = n[:, None], signal[:, None]
        b, prior_width = self.peak(n, signal)
        width = 1 / np.hypot(1 / prior_width, np.sqrt(n + 1) / (signal + b + 1))
        # A peak at b = 0 falls off exponentially instead.
        b = np.maximum(b, 1 / (1 / width + np.abs(1 - n / (signal + b + 1))))
        around_peak = gamma_like(b, np.minimum(width / b, 1.0))

        own = self.landmarks() + np.zeros_like(n)
        edge = np.exp(gamma_like(n + 1, 1 / np.sqrt(n + 1))) - signal
        around_edge = np.log(np.where(edge > 0, edge, b))

        log_b, step = np.log(b), 1e-3 * np.minimum(width / b, 1.0)
        slope = np.abs(self.log_density(log_b + step) - self.log_density(log_b)) / step
        reach = _DROPS / np.maximum(slope, 1.0)
        past_peak = log_b + reach if upper else log_b - reach
        return self._panels(np.concatenate([own, around_peak, around_edge, past_peak], axis=-1))

    def shared_nodes(self, last: float) -> tuple[Floats, Floats]:
        # A count's width is 1/2 in sqrt(b), whatever the count. Each panel spans three widths.
        roots = np.concatenate([_SMALL_ROOTS, np.arange(1, np.sqrt(last) + 5, 1.5)])
        return self._panels(np.concatenate([self.landmarks(), 2 * np.log(roots)]))

    def _panels(self, edges: Floats) -> tuple[Floats, Floats]:
        edges = np.sort(edges)
        half = 0.5 * np.diff(edges)[..., None]
        shape = (*edges.shape[:-1], -1)
        log_b = (edges[..., :-1, None] + half * (1 + _NODES)).reshape(shape)
        with np.errstate(divide="ignore"):
            log_weights = np.log(half * _WEIGHTS).reshape(shape) + self.log_density(log_b)
        return np.exp(log_b), log_weights - log_sum(log_weights)[..., None]
