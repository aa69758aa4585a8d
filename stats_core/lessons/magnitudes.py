"""Source magnitudes: measurement errors whose effect does not average out.

A survey counts photons from each source and keeps those with n0 or more. The population is
Σ(m) ∝ 10^[α(m - 23) + α'(m - 23)²], and each source's true magnitude m is a nuisance parameter.
After T. Loredo (2004), astro-ph/0409387; the instrument and the values are our own.

>>> Population().limits()["profile"].round(2)
array([ 1.12, -0.15])
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import gammainc, roots_sh_legendre

from stats_core.errors import between, whole
from stats_core.lessons.likelihood_curves import Ints, generator
from stats_core.numerics.box_newton import Expansion, maximise
from stats_core.numerics.poisson import log_pmf
from stats_core.results import Result
from stats_core.types import Bools, Floats, Progress, Seed

LN10 = float(np.log(10))
PER_MAG = 0.4 * LN10  # the fall in ln(flux) for each magnitude
PIVOT = 23.0
BRIGHTEST, FAINTEST = -8.0, 4.0  # the population's range, relative to m0
STEP = 0.01
# Without bounds the profile diverges as the population narrows to a spike.
LOWER, UPPER = np.array([0, -0.6]), np.array([3, 0.1])
SIZES = (30, 100, 300, 1000, 3000, 10_000)
NODES, WEIGHTS = hermegauss(20)
_DRAWING_CELLS = 4800
_SUMMED_COUNTS, _BRIGHT_NODES = 200, 48
"""Past this many counts a sum over them is smooth enough to be an integral over ln n."""
_NEWTON_STEPS, _LEAST_CURVATURE = 8, 0.1


@dataclass(frozen=True)
class Population:
    """The true `alpha` and `alpha_prime`, and an instrument that expects `n0` counts at `m0`."""

    alpha: float = 0.75
    alpha_prime: float = -0.05
    m0: float = 26.0
    n0: int = 11

    def __post_init__(self) -> None:
        vars(self).update(
            alpha=between("alpha", self.alpha, "It is the slope at magnitude 23.", 0.4, 1),
            alpha_prime=between("alpha_prime", self.alpha_prime, "It bends the slope.", -0.1, 0),
            m0=between("m0", self.m0, "It is the magnitude at the threshold.", 24, 27),
            n0=whole("n0", self.n0, "It is the count needed for detection.", low=11, high=400),
        )

    @property
    def truth(self) -> Floats:
        """(α, α')."""
        return np.array([self.alpha, self.alpha_prime])

    @property
    def grid(self) -> Floats:
        """Midpoints of the magnitude steps across the population."""
        return self.m0 + np.arange(BRIGHTEST + STEP / 2, FAINTEST, STEP)

    def mean_count(self, m: Floats) -> Floats:
        """The photons expected from magnitude `m`."""
        return self.n0 * np.exp(-PER_MAG * (m - self.m0))

    def measured(self, counts: Floats) -> Floats:
        """The magnitude that `counts` photons suggest when taken at face value."""
        return self.m0 - np.log(counts / self.n0) / PER_MAG

    def efficiency(self, m: Floats) -> Floats:
        """η(m), the probability of detection."""
        return np.asarray(gammainc(self.n0, self.mean_count(m)))

    def density(self, m: Floats) -> Floats:
        """Σ(m), in sources per magnitude for each source detected."""
        log_z = _log_z(self)(self.truth[None]).value
        return np.asarray(np.exp(_basis(m) @ self.truth - log_z))

    def draw(self, size: int, rng: Seed = 1) -> Ints:
        """The counts of `size` detected sources."""
        size = whole("size", size, "It is the number of detections.", low=1, high=1e7)
        stream = generator(rng)
        # A source is detected when its n0-th photon arrives in time. That photon's luck sets the
        # faintest magnitude that would do. Drawing it first, then a brighter source, then the
        # later photons, follows ηΣ and the truncated Poisson law with no draw rejected.
        edges = self.m0 + np.linspace(BRIGHTEST, FAINTEST, _DRAWING_CELLS + 1)
        brighter = np.append(0, self.density((edges[1:] + edges[:-1]) / 2).cumsum())
        luck = (-np.diff(self.efficiency(edges)) * (brighter[1:] + brighter[:-1])).clip(0)
        cell = np.repeat(np.arange(luck.size), stream.multinomial(size, luck / luck.sum()))
        faintest = edges[cell] + stream.random(size) * (edges[1] - edges[0])
        m = np.interp(stream.random(size) * np.interp(faintest, edges, brighter), brighter, edges)
        later = stream.poisson((self.mean_count(m) - self.mean_count(faintest)).clip(0))
        return stream.permutation(self.n0 + later)

    def limits(self) -> dict[str, Floats]:
        """Each method's (α, α') for an endless survey, in which counts have their exact shares."""
        nodes, weights = roots_sh_legendre(_BRIGHT_NODES)
        start = self.n0 + _SUMMED_COUNTS - 0.5
        span = np.log(self.n0 / start) - PER_MAG * BRIGHTEST
        bright = start * np.exp(span * nodes)
        counts = np.append(self.n0 + np.arange(_SUMMED_COUNTS), bright)
        shares = np.append(np.ones(_SUMMED_COUNTS), bright * weights * span)
        shares *= np.exp(_bayes(self, counts, np.tile(self.truth, (counts.size, 1))).value)
        tally = _Tally(np.zeros(counts.size, dtype=np.int64), counts, shares / shares.sum())
        return {method: _fit(self, method, tally, self.truth)[0] for method in METHODS}


@dataclass(frozen=True, eq=False, repr=False)
class Estimates(Result):
    """One method's (α, α'), with one row for each survey."""

    values: Floats

    def __repr__(self) -> str:
        return f"Estimates(mean={self.mean.round(4)}, std={self.std.round(4)})"

    __str__ = __repr__

    @property
    def mean(self) -> Floats:
        """The mean over surveys."""
        return np.asarray(self.values.mean(axis=0))

    @property
    def std(self) -> Floats:
        """The scatter between surveys."""
        return np.asarray(self.values.std(axis=0, ddof=1))

    @property
    def on_bound(self) -> Bools:
        """Which fits ended on a bound of the search."""
        return on_bound(self.values)


@dataclass(frozen=True, eq=False, repr=False)
class Surveys(Result):
    """Surveys of `size` sources and of each standard size. Read `fits[size][method]`."""

    population: Population
    size: int
    limits: dict[str, Floats]
    fits: dict[int, dict[str, Estimates]] = field(repr=False)
    measured: Floats = field(repr=False)
    """The face-value magnitudes in the first survey of `size` sources."""


def simulate(
    population: Population,
    size: int = 1000,
    surveys: int = 100,
    *,
    other_sizes: tuple[int, ...] = SIZES,
    rng: Seed = 1,
    progress: Progress | None = None,
) -> Surveys:
    """Run `surveys` surveys at each size, and fit each by every method."""
    meaning = "It is the number of sources in a survey."
    size = whole("size", size, meaning, low=10, high=10_000)
    others = {whole("other_sizes", each, meaning, low=10, high=10_000) for each in other_sizes}
    surveys = whole("surveys", surveys, "It is the number of surveys.", low=2, high=1000)
    seed = int(generator(rng).integers(2**63))
    limits = population.limits()
    sizes = sorted({size, *others})
    fits = {}
    for each in sizes:
        # A stream for each size keeps its surveys the same whichever other sizes are run.
        counts = population.draw(surveys * each, np.random.default_rng([seed, each]))
        tally = _tally(counts.reshape(surveys, each))
        fits[each] = {
            method: Estimates(_fit(population, method, tally, limits[method])) for method in METHODS
        }
        if each == size:
            measured = population.measured(counts[:size].astype(float))
        if progress:
            progress(sum(done**0.5 for done in fits) / sum(total**0.5 for total in sizes))
    return Surveys(population, size, limits, fits, measured)


def on_bound(estimates: Floats) -> Bools:
    """Whether each (α, α') lies on a bound of the search."""
    return np.asarray(((estimates < LOWER + 1e-5) | (estimates > UPPER - 1e-5)).any(axis=-1))


class _Tally(NamedTuple):
    """Each group of like counts in each survey, with its share of that survey's sources."""

    survey: Ints
    counts: Floats
    shares: Floats


def _tally(counts: Ints) -> _Tally:
    ordered = np.sort(counts, axis=1)
    # Counts within 1% are pooled at their mean. Below 100 that joins only equal counts, and above
    # it, it moves no estimate by 1e-4 while sparing thousands of terms for each survey.
    starts = np.flatnonzero(np.diff(np.floor(100 * np.log(ordered)), axis=1, prepend=-1))
    members = np.diff(starts, append=ordered.size)
    means = np.add.reduceat(ordered.ravel(), starts) / members
    return _Tally(starts // ordered.shape[1], means, members / ordered.shape[1])


def _fit(population: Population, method: str, tally: _Tally, start: Floats) -> Floats:
    starts = np.tile(start, (tally.survey[-1] + 1, 1))
    return maximise(_objective(population, method, tally), starts, LOWER, UPPER)


def _objective(
    population: Population, method: str, tally: _Tally
) -> Callable[[Floats, Bools], Expansion]:
    """The log likelihood for each source, as a function of every survey's (α, α')."""
    log_z = _log_z(population)

    def objective(theta: Floats, wanted: Bools) -> Expansion:
        rows = wanted[tally.survey]
        survey, counts, shares = tally.survey[rows], tally.counts[rows], tally.shares[rows]
        starts = np.flatnonzero(np.diff(survey, prepend=-1))
        terms = METHODS[method](population, counts, theta[survey])
        sums = (np.add.reduceat((term.T * shares).T, starts) for term in terms)
        return Expansion(*(a - b for a, b in zip(sums, log_z(theta[wanted]), strict=True)))

    return objective


def _basis(m: Floats) -> Floats:
    """The two terms that ln Σ weights by α and α', along a new last axis."""
    return LN10 * np.stack([m - PIVOT, (m - PIVOT) ** 2], axis=-1)


def _log_integral(m: Floats, log_weights: Floats, theta: Floats) -> Expansion:
    """ln ∫ Σ dm by a quadrature rule. Its derivatives are the mean and covariance of the basis."""
    offset = m - PIVOT
    logs = log_weights + LN10 * offset * (theta[:, :1] + theta[:, 1:] * offset)
    top = logs.max(axis=1)
    term = np.exp(logs - top[:, None])
    total = term.sum(axis=1)
    moments = np.stack([(term := term * offset).sum(axis=1) / total for _ in range(4)], axis=1)
    mean = moments[:, :2]
    covariance = moments[:, [[1, 2], [2, 3]]] - mean[:, :, None] * mean[:, None, :]
    return Expansion(top + np.log(total), LN10 * mean, LN10**2 * covariance)


def _log_z(population: Population) -> Callable[[Floats], Expansion]:
    efficiency = population.efficiency(population.grid)
    seen = efficiency > 0
    m, log_weights = population.grid[seen], np.log(efficiency[seen]) + np.log(STEP)
    return lambda theta: _log_integral(m, log_weights, theta)


def _bayes(population: Population, counts: Floats, theta: Floats) -> Expansion:
    n = counts[:, None]
    scale = 1 / (PER_MAG * np.sqrt(n))
    m = population.measured(n) + scale * NODES
    rule = np.log(scale) + (np.log(WEIGHTS) + NODES**2 / 2)
    return _log_integral(m, rule + log_pmf(n, population.mean_count(m)), theta)


def _profile(population: Population, counts: Floats, theta: Floats) -> Expansion:
    alpha, bend = LN10 * theta.T
    m = population.measured(counts)
    for _ in range(_NEWTON_STEPS):
        mean = population.mean_count(m)
        slope = PER_MAG * (mean - counts) + alpha + 2 * bend * (m - PIVOT)
        curvature = np.maximum(PER_MAG**2 * mean - 2 * bend, _LEAST_CURVATURE)
        m = np.minimum(m + slope / curvature, population.m0 + FAINTEST)
    basis = _basis(m)
    value = log_pmf(counts, population.mean_count(m)) + (basis * theta).sum(axis=1)
    rate = LN10 * np.stack([np.ones_like(m), 2 * (m - PIVOT)], axis=1)
    return Expansion(value, basis, rate[:, :, None] * (rate / curvature[:, None])[:, None, :])


def _plug_in(population: Population, counts: Floats, theta: Floats) -> Expansion:
    basis = _basis(population.measured(counts))
    return Expansion((basis * theta).sum(axis=1), basis, np.zeros((counts.size, 2, 2)))


METHODS = {"bayes": _bayes, "profile": _profile, "plug_in": _plug_in}
