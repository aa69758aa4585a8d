"""A limit on the antineutrino mass from the events of supernova 1987A.

A teaching reconstruction after Loredo and Lamb, Phys. Rev. D 65, 063002 (2002), and no substitute
for it. A massive neutrino arrives later the lower its energy. The nuisance parameters are the
emission model's three or five, and the unknown offset of each detector's clock.

Left out: event angles, recoil, dead time and oscillations. The distance and the accreted mass are
fixed, the onset is instantaneous, and the priors are our own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.optimize import minimize
from scipy.special import logsumexp, roots_sh_legendre
from scipy.stats import qmc
from scipy.stats import t as student

from stats_core.errors import between, choice
from stats_core.lessons.likelihood_curves import Curve, generator
from stats_core.lessons.sn1987a.model import ENERGY, TIME, Arrivals, EventLikelihood, delay
from stats_core.results import Result
from stats_core.types import Floats, Progress, Seed

MODELS = ("cooling", "accretion")
"""Cooling alone, and cooling with an early burst from accretion."""
PUBLISHED_LIMIT = 5.7
"""Loredo and Lamb's 95% limit in eV, with accretion."""
MAX_OFFSETS = (0.5, 1.0, 2.0, 5.0, 10.0)
MASSES = np.array([*range(10), *range(10, 21, 2)], dtype=float)
BOUNDS = {"radius": (5, 150), "t_c": (2, 8), "tau_c": (1, 15), "t_a": (1, 4), "tau_a": (0.1, 3)}
"""The range of each log-flat prior, which also bounds the profile."""
LOG_BOUNDS = np.log(list(BOUNDS.values()))

# Roughly the posterior's correlations, in the logarithms of R, T_c, τ_c and T_a.
CORRELATION = np.array(
    [[1, -0.88, -0.05, -0.3], [-0.88, 1, -0.3, 0.2], [-0.05, -0.3, 1, 0.06], [-0.3, 0.2, 0.06, 1]]
)
_PROPOSAL_FREEDOM = 5
"""Of the Student's t that proposes emission parameters. Its heavy tails keep the weights even."""
_ROWS_IN_CACHE = 8
_CLIMBS = 4
"""The profile climbs from this many of the best points of the integral."""
_NEAR_NODES, _FAR_NODES = 24, 6
"""Gauss-Legendre nodes for an offset: up to the first prior's end, and then to each next one."""
_OFFSETS_TRIED = 200
_CURVE_POINTS = 401


@dataclass(frozen=True)
class Emission:
    """The source: radius in km, temperatures in MeV and times in seconds.

    `t_a` and `tau_a` describe accretion, and are None for cooling alone.
    """

    radius: float
    t_c: float
    tau_c: float
    t_a: float | None = None
    tau_a: float | None = None


@dataclass(frozen=True)
class BestFit:
    """The highest point of the likelihood at one mass."""

    mass: float
    emission: Emission
    offsets: tuple[float, ...]
    log_likelihood: float


@dataclass(frozen=True, eq=False, repr=False)
class MassCurves(Result):
    """Both curves against the mass in eV, and the best fit at each of `MASSES`."""

    model: str
    max_offset: float
    accreted_mass: float
    marginal: Curve
    profile: Curve
    fits: tuple[BestFit, ...] = field(repr=False)

    @property
    def volume(self) -> Floats:
        """L_m / L_p on the curves' grid, relative to its value at zero mass."""
        log_ratio = self.marginal.log - self.profile.log
        return np.asarray(np.exp(log_ratio - log_ratio[0]))


def emission_times(mass: float) -> Floats:
    """Each event's time less the delay that `mass` implies, in the order of `EVENTS`."""
    mass = between("mass", mass, "It is the antineutrino's mass in eV.", 0, MASSES[-1])
    return np.asarray(TIME - delay(mass, ENERGY))


def limits_by_prior(
    model: str, *, accreted_mass: float = 0.5, rng: Seed = 1, progress: Progress | None = None
) -> dict[float, float]:
    """The marginal 95% limit for each of `MAX_OFFSETS`: how much the answer owes to that prior."""
    sample = _Sample(model, MAX_OFFSETS, accreted_mass, rng)
    logs = []
    for mass in MASSES:
        logs.append(sample.integrate(mass)[0])
        if progress:
            progress(len(logs) / MASSES.size)
    curves = map(_curve, np.transpose(logs))
    return {wait: curve.area_limit for wait, curve in zip(MAX_OFFSETS, curves, strict=True)}


def analyse(
    model: str,
    *,
    max_offset: float = 5.0,
    accreted_mass: float = 0.5,
    rng: Seed = 1,
    progress: Progress | None = None,
) -> MassCurves:
    """Marginalise and profile everything but the mass.

    `model` is "cooling" or "accretion". Each offset has a flat prior up to `max_offset` seconds.
    `accreted_mass` is in solar masses, and `rng` scrambles the points of the integral.
    """
    meaning = "It is the longest wait, in seconds, from the onset to a first event."
    max_offset = between("max_offset", max_offset, meaning, 0.5, 10)
    sample = _Sample(model, [max_offset], accreted_mass, rng)
    logs, fits = [], []
    previous: list[Floats] = []
    for mass in MASSES:
        log, starts = sample.integrate(mass)
        height, point = sample.summit(mass, [*starts, *previous])
        previous = [point]
        limits = np.array(list(BOUNDS.values()))[: point.size - 3].T
        emission = Emission(*np.exp(point[:-3]).clip(*limits))
        logs.append(log[0])
        fits.append(BestFit(float(mass), emission, tuple(point[-3:].tolist()), height))
        if progress:
            progress(len(logs) / MASSES.size)
    profile = _curve([fit.log_likelihood for fit in fits])
    accreted_mass = sample.likelihood.accreted_mass
    return MassCurves(model, max_offset, accreted_mass, _curve(logs), profile, tuple(fits))


class _Sample:
    """Weighted emission parameters. Every mass uses the same ones, so their noise cancels."""

    def __init__(
        self, model: str, max_offsets: Sequence[float], accreted_mass: float, rng: Seed
    ) -> None:
        choice("model", model, MODELS)
        self.max_offset = max_offsets[-1]
        accreted_mass = between("accreted_mass", accreted_mass, "In solar masses.", 0.1, 1)
        self.likelihood = EventLikelihood(accreted_mass)
        size, centre, scales = _proposal(model, accreted_mass)
        shaped = len(centre)
        uniform = qmc.Sobol(5 if model == "accretion" else 3, rng=generator(rng)).random(size)
        variates = student.ppf(uniform[:, :shaped], _PROPOSAL_FREEDOM)
        factor = np.linalg.cholesky(CORRELATION[:shaped, :shaped] * np.outer(scales, scales))
        self.bounds = LOG_BOUNDS[: uniform.shape[1]]
        low, high = self.bounds.T
        logs = low + (high - low) * uniform  # τ_a keeps this draw from its prior
        logs[:, :shaped] = np.log(centre) + variates @ factor.T
        inside = ((low <= logs) & (logs <= high)).all(axis=1)
        self.emission = np.exp(logs[inside])
        self.expected = self.likelihood.expected(self.emission)
        cell = np.prod(factor.diagonal() / (high - low)[:shaped]) / size
        log_densities = student.logpdf(variates[inside], _PROPOSAL_FREEDOM)
        self.log_weights = np.log(cell) - log_densities.sum(axis=1)
        self.offsets, self.offset_weights = _offset_rule(max_offsets)

    def integrate(self, mass: float) -> tuple[Floats, Floats]:
        """ln L_m at `mass` for each prior on the offsets, and the best points met."""
        # Single precision and blocks that fit the cache make this several times faster.
        arrivals = Arrivals(mass, np.tile(self.offsets[:, None], 3), np.float32)
        blocks = np.array_split(self.emission[:, None], len(self.emission) // _ROWS_IN_CACHE)
        rates = np.concatenate([self.likelihood.log_rates(block, arrivals) for block in blocks])
        # Given the emission, the three offset integrals separate.
        top = rates.max(axis=1)
        averages = np.maximum(self.offset_weights @ np.exp(rates - top[:, None]), 1e-300)
        heights = top.sum(axis=1) - self.expected
        total = logsumexp(np.log(averages).sum(axis=2).T + heights + self.log_weights, axis=1)
        best = np.argsort(heights)[-_CLIMBS:]
        starts = np.hstack([np.log(self.emission[best]), self.offsets[rates[best].argmax(axis=1)]])
        return np.asarray(total), starts

    def summit(self, mass: float, starts: list[Floats]) -> tuple[float, Floats]:
        """The highest ln L found, and where: log emission parameters, then offsets."""
        offsets = self.max_offset * np.linspace(0, 1, _OFFSETS_TRIED) ** 2
        arrivals = Arrivals(mass, np.tile(offsets[:, None], 3))
        tops = []
        for start in starts:
            height, point = self._climb(mass, start)
            # An offset has a maximum for each event that it lets in, so look along each again.
            emission = np.exp(point[None, :-3])
            rates = self.likelihood.log_rates(emission, arrivals)
            if rates.max(axis=0).sum() - self.likelihood.expected(emission)[0] > height:
                point[-3:] = offsets[rates.argmax(axis=0)]
                height, point = self._climb(mass, point)
            tops.append((height, point))
        return max(tops, key=lambda top: top[0])

    def _climb(self, mass: float, start: Floats) -> tuple[float, Floats]:
        step = 1e-7
        nudges = step * np.eye(start.size + 1, start.size, k=-1)

        def cost(point: Floats) -> tuple[float, Floats]:
            points = point + nudges  # one call gives the value and every finite difference
            emission = np.exp(points[:, :-3])
            rates = self.likelihood.log_rates(emission, Arrivals(mass, points[:, -3:]))
            costs = self.likelihood.expected(emission) - rates.sum(axis=1)
            return costs[0], (costs[1:] - costs[0]) / step

        bounds = [*map(tuple, self.bounds), *[(0, self.max_offset)] * 3]
        found = minimize(
            cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-9}
        )
        return -float(found.fun), found.x


def _proposal(model: str, accreted_mass: float) -> tuple[int, list[float], list[float]]:
    """Where to sample: the number of points, their centre, and their scales in the logarithm."""
    if model == "cooling":
        return 256, [26, 4.1, 5.2], [0.40, 0.13, 0.30]
    # Less matter must be hotter, and is less well measured. A proposal that ignores this gives a
    # few points huge weights, and limits that move by 1 eV with the seed.
    lightness = 0.5 / accreted_mass
    t_a, spread = 1.68 * lightness**0.09, 0.17 * lightness**0.2
    return 512, [16.5, 4.55, 5.4, t_a], [0.45, 0.14, 0.29, spread]


def _offset_rule(max_offsets: Sequence[float]) -> tuple[Floats, Floats]:
    """One set of nodes, and a row of weights that averages from zero to each of `max_offsets`."""
    # The first stretch goes as x², to put nodes near zero where the likelihood changes fastest.
    x, w = roots_sh_legendre(_NEAR_NODES)
    nodes, weights = max_offsets[0] * x**2, max_offsets[0] * 2 * x * w
    x, w = roots_sh_legendre(_FAR_NODES)
    for low, high in pairwise(max_offsets):
        nodes, weights = np.r_[nodes, low + (high - low) * x], np.r_[weights, (high - low) * w]
    ends = np.array(max_offsets)[:, None]
    return nodes, weights * (nodes < ends) / ends


def _curve(logs: ArrayLike) -> Curve:
    mass = np.linspace(0, MASSES[-1], _CURVE_POINTS)
    return Curve(mass, PchipInterpolator(MASSES, np.asarray(logs, dtype=float))(mass))
