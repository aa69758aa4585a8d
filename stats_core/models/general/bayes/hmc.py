"""Posterior draws by Hamiltonian Monte Carlo, with many chains at once and flat priors.

See Neal, "MCMC using Hamiltonian dynamics" (arXiv:1206.1901). Chains start from fits to
resampled data, and take their metric from the likelihood's curvature. Both follow the posterior
however much narrower than the priors the data make it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from stats_core.models.base import Data
from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.maximise import maximise
from stats_core.models.general.fitting.objective import NO_EVENTS, Objective, Point
from stats_core.models.general.fitting.space import Space
from stats_core.types import Bools, Floats

FIRST_STEP = 0.5
CONVERGED = 1.05
"""The highest R-hat of chains that have converged."""
_WARM_UP = 24
_MAX_LEAPS = 64
_MAX_BOUNCES = 12
_ACCEPTANCE = 0.8
_SHORT_SHARE, _SHORTENING = 0.15, 30.0
"""This share of moves takes steps up to this many times shorter, to get through narrow places."""
_QUARTER_TURN = 1.5
"""The path, in standard deviations, after which a normal law has forgotten its start."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Masked(Objective):
    """The likelihood of the constraints and of the `control` bins alone.

    An empty bin's mean counts as zero where it would be negative, as it does in marginal toys.
    """

    control: Bools

    def pulling(self, point: Point) -> Floats:
        """The counts towards which the other bins pull."""
        return point.means

    def _held(self, means: Floats) -> Floats:
        return np.where(self.n > 0, means, np.maximum(means, NO_EVENTS))

    def gradient(self, point: Point) -> Floats:
        n = np.where(self.control, self.n, self.pulling(point))
        n = np.where(point.means > 0, n, point.means)
        return Objective.gradient(replace(self, n=n), point)

    def change(self, old: Point, new: Point) -> Floats:
        before = np.where(self.control, self._held(old.means), 1.0)
        after = np.where(self.control, self._held(new.means), 1.0)
        return super().change(replace(old, means=before), replace(new, means=after))

    def information(self, point: Point, scale: Floats) -> Floats:
        means = np.where(self.control, point.means, 1e100)  # a bin informs as 1 / its mean
        return super().information(replace(point, means=means), scale)

    def impossible(self, point: Point) -> Bools:
        return super().impossible(
            replace(point, means=np.where(self.control & (self.n > 0), point.means, np.inf))
        )


def draw_chains(
    space: Space, data: Data, mu: Floats, rng: np.random.Generator, *, control: Bools | None = None
) -> Iterator[Floats]:
    """The state of every chain after each move, without end. Each starts at one value of `mu`.

    Given `control` bins, only they count, and mu stays where it is.
    """
    n, aux = data.n.T.repeat(len(mu), axis=1), space.place(data.aux).repeat(len(mu), axis=1)
    starting = Objective(space, n, aux, None)
    objective = Masked(space, n, aux, ZERO, control=np.ones((len(n), 1), dtype=bool))
    if control is not None:
        objective = Masked(space, n, aux, None, control=control[:, None])
        # Dropping bins changes how a histogram is normalised, which a mere start can bear.
        fewer = Space(space.terms.keeping(control[space.terms.bin]))
        starting = Objective(fewer, n * control[:, None], aux, None)
    sampler = Sampler(objective, _resampled_fits(starting, mu, rng), rng, FIRST_STEP)
    for move in range(_WARM_UP):
        if move % (_WARM_UP // 3) == 0:
            sampler.measure()
        sampler.move_and_tune()
    while True:
        sampler.move()
        yield sampler.point.x.copy()


def r_hat(draws: Floats) -> Floats:
    """Gelman and Rubin's split R-hat of draws shaped (moves, chains, ...). It falls to 1.

    It compares the spread of all draws with that within half a chain.
    """
    half = len(draws) // 2
    halves = np.concatenate([draws[:half], draws[-half:]], axis=1)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    between = halves.mean(axis=0).var(axis=0, ddof=1)
    moving = within > (1e-12 * np.abs(halves).max(axis=(0, 1))) ** 2
    ratio = (half - 1) / half + between / np.where(moving, within, np.inf)
    return np.asarray(np.sqrt(np.maximum(ratio, 1.0)))


def ranked_r_hat(draws: Floats) -> float:
    """That of the ranks, which fits a law of any shape (Vehtari et al., arXiv:1903.08008)."""
    ranks = draws.ravel().argsort().argsort().reshape(draws.shape)
    return r_hat(special.ndtri((ranks + 0.5) / draws.size)).item()


def _resampled_fits(objective: Objective, mu: Floats, rng: np.random.Generator) -> Floats:
    space = objective.space
    aux = rng.normal(objective.aux, space.error)
    counted = space.counted[:, 0]
    aux[counted] = rng.gamma(objective.aux[counted] + 1)
    filled = np.bincount(space.terms.bin, minlength=space.terms.bins)[:, None] > 0
    n = rng.gamma(objective.n + 0.5) * filled
    x = maximise(Objective(space, n, aux, None), mu)
    # A fit may rest on zero, which is infinitely far away in logarithms.
    least = np.where(space.linear, 0.1 * space.unit, -np.inf)
    x[:-1] = np.where(x <= ZERO, np.maximum(x, least), x).clip(space.low, space.high)[:-1]
    return x


class Sampler:
    """Moves in logarithms of the linear parameters that have no Gaussian constraint."""

    def __init__(
        self, objective: Objective, x: Floats, rng: np.random.Generator, step: float
    ) -> None:
        space = objective.space
        self.objective, self.rng, self.point = objective, rng, objective.at(x)
        self.moving = np.arange(space.size - (objective.mu_low is None))
        logged = (space.linear & (space.free | space.counted))[:, 0]
        self.logged = np.append(logged[:-1], False)[self.moving]
        self.low, self.high = self._coordinates(space.low), self._coordinates(space.high)
        self.step = step

    def _coordinates(self, x: Floats) -> Floats:
        u = x[self.moving]
        u[self.logged] = np.log(u[self.logged])
        return u

    def _point(self, u: Floats) -> Point:
        x = self.point.x.copy()
        x[self.moving] = u
        x[self.moving[self.logged]] = np.exp(u[self.logged].clip(max=100))
        return self.objective.at(x)

    def _chain_rule(self, x: Floats) -> Floats:
        """The derivative of each parameter along its coordinate."""
        scale = np.ones_like(x)
        scale[self.moving[self.logged]] = x[self.moving[self.logged]]
        return scale

    def _force(self, point: Point) -> Floats:
        gradient = (self.objective.gradient(point) * self._chain_rule(point.x))[self.moving]
        result: Floats = self.logged[:, None] - gradient
        return result

    def measure(self) -> None:
        """Set the metric to the mean Fisher information, and the path to cross the posterior."""
        rows = np.arange(min(32, self.point.x.shape[1]))
        objective, point = self.objective.take(rows), self.point.take(rows)
        counts = objective.information(point, self._chain_rule(point.x))
        spread = self._coordinates(self.point.x).std(axis=1)
        bends = objective.constraints(point.x)[1] * self._chain_rule(point.x) ** 2
        own = bends[self.moving].mean(axis=1)
        information = counts[np.ix_(self.moving, self.moving)] + np.diag(
            np.maximum(own, np.where(own > 0, self.logged, 0.5 / spread.clip(1e-150) ** 2))
            + 12 / (self.high - self.low)[:, 0] ** 2
        )
        norm = np.sqrt(np.diag(information))
        self.root = np.linalg.inv(np.linalg.cholesky(information / np.outer(norm, norm))).T
        self.root /= norm[:, None]
        self.covariance = self.root @ self.root.T
        widest = float((spread / np.sqrt(np.diag(self.covariance)))[-1])
        self.path = _QUARTER_TURN * max(1.0, widest)

    def follow_spread(self) -> None:
        """Set the metric to the covariance of the chains, which must be many and well spread."""
        spread = np.atleast_2d(np.cov(self._coordinates(self.point.x)))
        self.covariance = spread + np.diag(1e-13 * np.diag(spread) + 1e-200)
        self.root = np.asarray(np.linalg.cholesky(self.covariance), dtype=float)
        self.path = _QUARTER_TURN

    def move_and_tune(self) -> None:
        self.step *= math.exp(1.5 * (self.move() - _ACCEPTANCE))

    def move(self) -> float:
        """Follow one trajectory from each chain's state. Return the fraction accepted."""
        old, u = self.point, self._coordinates(self.point.x)
        momentum = self.rng.standard_normal(u.shape)
        energy = 0.5 * (momentum**2).sum(axis=0) - u[self.logged].sum(axis=0)
        leaps = min(math.ceil(self.path / self.step), _MAX_LEAPS)
        chains = len(energy)
        shortening = _SHORTENING ** (np.minimum(self.rng.random(chains) / _SHORT_SHARE, 1) - 1)
        step = self.step * self.rng.uniform(0.6, 1.2, chains) * shortening
        lost = np.zeros(u.shape[1], dtype=bool)
        new = old
        with np.errstate(all="ignore"):  # a trajectory that diverges is rejected below
            for leap in range(leaps):
                momentum += (step if leap else step / 2) * (self.root.T @ self._force(new))
                u += step * (self.root @ momentum)
                lost |= self._bounce(u, momentum)
                new = self._point(u.clip(self.low, self.high))
            momentum += step / 2 * (self.root.T @ self._force(new))
            rise = 0.5 * (momentum**2).sum(axis=0) - u[self.logged].sum(axis=0) - energy
            rise += self.objective.change(old, new)
            lost |= self.objective.impossible(new) & ~self.objective.impossible(old)
            accepted = np.flatnonzero(~lost & (rise < self.rng.exponential(size=len(rise))))
        self.point.put(accepted, new.take(accepted))
        return len(accepted) / len(rise)

    def _bounce(self, u: Floats, momentum: Floats) -> Bools:
        """Mirror paths in the bounds that they crossed, earliest first. Return those still out."""
        for _ in range(_MAX_BOUNCES):
            overshoot = u - u.clip(self.low, self.high)
            if not len(rows := np.flatnonzero(overshoot.any(axis=0))):
                break
            velocity = self.root @ momentum[:, rows]
            wall = np.nan_to_num(overshoot[:, rows] / velocity).argmax(axis=0)
            variance, chains = self.covariance[wall, wall], np.arange(len(rows))
            u[:, rows] -= 2 * self.covariance[:, wall] * overshoot[wall, rows] / variance
            momentum[:, rows] -= 2 * self.root[wall].T * velocity[wall, chains] / variance
        return np.asarray(((u < self.low) | (u > self.high)).any(axis=0))
