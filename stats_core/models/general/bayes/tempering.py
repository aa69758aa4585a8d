"""Draws from a far corner of a prior, and how much of the prior lies there.

A population of draws is led to prior * exp(-cost) in steps, each of which raises the power of
exp(-cost), resamples, and moves every draw by Hamiltonian Monte Carlo. See Del Moral, Doucet and
Jasra, "Sequential Monte Carlo samplers" (2006). It finds every way to reach the corner, where a
fit finds only the best.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.models.base import Data
from stats_core.models.general.bayes.hmc import FIRST_STEP, Masked, Sampler
from stats_core.models.general.fitting.objective import Point
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics import poisson
from stats_core.numerics.logs import effective_size, log_sum
from stats_core.numerics.roots import Bracket, narrow
from stats_core.types import Bools, Floats, Indices

FAMILIES = 256
"""Draws come in this many independent families, whose spread gives the error of any average."""
LEAST_MASS = 1e-300
"""A corner that holds less than this is given up."""

_KEPT_SHARE = 0.7
"""The effective share of the draws that each step keeps."""
_MOVES = 3
"""The moves of every draw after a step."""
_DRAWS, _WORK = (2048, 8192), 1e7
"""The range of a population's draws, and their work within it, in units of `Kernel.cost`."""
_NEAR_STEPS, _LEAST_FAR_DRAWS = 4, 512
"""After so many steps fewer draws may do, since far out an error on p hardly moves Z."""
_DRAWS_FOR_A_METRIC = 50
"""For each parameter."""
_LOG_RISES, _LOG_RISE_TOLERANCE = 100, 0.05
"""How far below its highest value ln of a step's rise in power is sought, and how precisely."""


class Aim(NamedTuple):
    counts: Floats
    """The counts of interest that are easiest to reach, shaped (batch, channels)."""
    sigmas: Floats
    """How far away they are. It is negative if the expected counts are already past them."""

    @property
    def cost(self) -> Floats:
        return np.square(np.maximum(self.sigmas, 0.0)) / 2


Guide = Callable[[Floats], Aim]
"""Takes expected counts, shaped (batch, channels)."""


def towards(n: Floats, used: Bools) -> Guide:
    """Leads to these very counts in the `used` channels, so that exp(-cost) is their likelihood."""
    return partial(_at_counts, n, used)


def _at_counts(n: Floats, used: Bools, means: Floats) -> Aim:
    means = means.clip(1e-300)
    counts = np.where(used, n, means)
    return Aim(counts, root_deviance(counts, means))


def root_deviance(counts: Floats, means: Floats) -> Floats:
    halves = poisson.half_deviance(counts, means, counts, means - counts)
    return np.asarray(np.sqrt(2 * halves.sum(axis=-1).clip(0)))


@dataclass(frozen=True, eq=False)
class Draws:
    """Weighted draws from prior * exp(-power * cost) / mass."""

    nuisance: Floats
    family: Indices
    log_weights: Floats
    power: float = 0.0
    log_mass: float = 0.0

    @classmethod
    def of_prior(cls, nuisance: Floats) -> "Draws":
        size = len(nuisance)
        return cls(nuisance, np.arange(size) % FAMILIES, np.full(size, -math.log(size)))

    def tilted(self, cost: Floats, power: float) -> "Draws":
        terms = self.log_weights - (power - self.power) * cost
        gain = log_sum(terms).item()
        return replace(self, log_weights=terms - gain, power=power, log_mass=self.log_mass + gain)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self.nuisance[rng.choice(len(self.nuisance), size, p=np.exp(self.log_weights))]

    def log_ratio(self, _: Floats, cost: Floats) -> Floats:
        """The logarithm of this density over the prior's, at points that have this cost."""
        return -self.power * cost - self.log_mass

    def resampled(self, size: int, rng: np.random.Generator, by: Floats | None = None) -> "Draws":
        """Equal weights, by systematic resampling (Kitagawa, 1996), which adds the least noise.

        It adds next to none to the law of a quantity `by` which the draws are first sorted.
        """
        order = np.arange(len(self.family)) if by is None else by.argsort()
        levels = (np.arange(size) + rng.random()) / size
        rows = order[np.searchsorted(np.cumsum(np.exp(self.log_weights[order]))[:-1], levels)]
        equal = np.full(size, -math.log(size))
        return Draws(self.nuisance[rows], self.family[rows], equal, self.power, self.log_mass)

    def error(self, log_values: Floats) -> float:
        """The relative error on mass times the mean of these values (Chan and Lai, 2013)."""
        shares = np.bincount(self.family, special.softmax(self.log_weights + log_values), FAMILIES)
        return float(shares.std(ddof=1) * math.sqrt(FAMILIES))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Tilted(Masked):
    """-ln(prior) + power * cost."""

    guide: Guide
    power: float

    def pulling(self, point: Point) -> Floats:
        """A cost is a deviance at the easiest counts, so it pulls as those counts would."""
        return point.means + self.power * (self.guide(point.means.T).counts.T - point.means)

    def change(self, old: Point, new: Point) -> Floats:
        rise = self.guide(new.means.T).cost - self.guide(old.means.T).cost
        return super().change(old, new) + self.power * rise


def temper(
    likelihood: Likelihood,
    observed: Data,
    control: Bools,
    start: Draws,
    guide: Guide,
    mu: float,
    rng: np.random.Generator,
) -> Iterator[Draws]:
    """The population after each step from `start`, up to a power of 1 or down to `LEAST_MASS`."""
    population, step = start, FIRST_STEP
    for taken in count():
        cost = guide(likelihood.means(np.array(mu), population.nuisance)).cost
        population = population.tilted(cost, _next_power(population, cost))
        yield population
        if population.power == 1 or population.log_mass < math.log(LEAST_MASS):
            return
        plain = masked(likelihood, observed, control, far=taken >= _NEAR_STEPS)
        tilted = _Tilted(
            plain.space,
            plain.n,
            plain.aux,
            None,
            control=plain.control,
            guide=guide,
            power=population.power,
        )
        population, step = stirred(population, tilted, mu, rng, step)


def masked(likelihood: Likelihood, observed: Data, control: Bools, *, far: bool = False) -> Masked:
    """-ln(prior), for as many draws as are worth moving at once."""
    space = likelihood.space
    least = _LEAST_FAR_DRAWS if far else _DRAWS[0]
    size = int(np.clip(_WORK // space.kernel.cost, least, _DRAWS[1]))
    plain = likelihood.objective(observed, slice(0, size), None)
    return Masked(space, plain.n, plain.aux, None, control=control[:, None])


def stirred(
    population: Draws, target: Masked, mu: float, rng: np.random.Generator, step: float = FIRST_STEP
) -> tuple[Draws, float]:
    """Weighted draws of the `target` as distinct ones of equal weight, and the step that suited."""
    space, size = target.space, target.n.shape[1]
    population = population.resampled(size, rng)
    x = space.place(population.nuisance).clip(space.low, space.high)
    x[-1] = mu
    sampler = Sampler(target, x, rng, step)
    # Few draws would give a metric that fits their own noise, and so bias the mass.
    (sampler.follow_spread if size >= _DRAWS_FOR_A_METRIC * space.size else sampler.measure)()
    for _ in range(_MOVES):
        sampler.move_and_tune()
    return replace(population, nuisance=sampler.x[:-1].T), sampler.step


def _next_power(population: Draws, cost: Floats) -> float:
    """The power that leaves `_KEPT_SHARE` of the effective draws (Jasra et al., 2011)."""

    def loss(log_rise: Floats, _: object = None) -> Floats:
        kept = effective_size(population.log_weights - np.exp(log_rise) * cost) / effective
        return np.array([_KEPT_SHARE - kept])

    effective, most = effective_size(population.log_weights), np.log([1 - population.power])
    if loss(most) <= 0:
        return 1.0
    log_rise = narrow(
        loss, Bracket.between(most - _LOG_RISES, most), np.array([_LOG_RISE_TOLERANCE])
    ).low
    return population.power + math.exp(log_rise.item())
