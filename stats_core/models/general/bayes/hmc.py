"""Hamiltonian Monte Carlo with flat priors, for many chains at once.

A move draws a unit normal momentum p, follows H = U(u) + p.p / 2 by leapfrog steps, and is
accepted with the probability min(1, exp(-rise of H)). U is -ln L in the coordinates u, whose
velocity is `root` p. See Neal, "MCMC using Hamiltonian dynamics" (arXiv:1206.1901), sections 3.2
for the move, 4.1 for the metric and 5.1 for bounds.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle

import numpy as np

from stats_core.models.general.fitting.objective import NO_EVENTS, Objective, Point
from stats_core.types import Bools, Floats, Indices

FIRST_STEP = 0.5
"""In standard deviations of the metric."""

_ACCEPTANCE, _TUNING = 0.8, 1.5
"""The share of moves that should be accepted, and how fast ln(step) follows a miss of it."""
_JITTER = (0.6, 1.2)
"""The range of a factor on each chain's step, so that no path is a closed orbit every time."""
_SHORT_SHARE, _SHORTENING = 0.15, 30.0
"""This share of moves takes steps up to this many times shorter, to get through narrow places."""
_QUARTER_TURN = 1.5
"""The path, in standard deviations, after which a normal law has forgotten its start."""
_MOST_STRETCH, _LONG_EVERY = 4.0, 4
"""For a nuisance parameter that is wider than the metric, one path in so many is up to this much
longer. The ground that a chain covers grows as the square of its path."""
_ONE_SIGMA = (0.16, 0.84)
_MAX_LEAPS = 64
_MAX_BOUNCES = 12
_MEASURED_CHAINS = 32
_UNIFORM_INFORMATION = 12.0
"""1 / variance of a uniform law of unit width."""
_RIDGE = 1e-13
"""The share of each variance that is added to a covariance, so that it is never singular."""
_LARGEST_LOG = 100.0
_COUNTLESS = 1e100
"""A bin informs as 1 / its mean, so one with this mean does not inform at all."""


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
        means = np.where(self.control, point.means, _COUNTLESS)
        return super().information(replace(point, means=means), scale)

    def impossible(self, point: Point) -> Bools:
        return super().impossible(
            replace(point, means=np.where(self.control & (self.n > 0), point.means, np.inf))
        )


class Sampler:
    """Moves in u = ln x for the linear parameters that have no Gaussian constraint, else in x.

    A flat prior in x then adds -u to U. With `straight`, free ones move in x too. Logarithms suit
    normalisations whose product is measured, and straight ones those whose sum is.
    """

    def __init__(
        self,
        objective: Objective,
        x: Floats,
        rng: np.random.Generator,
        step: float,
        *,
        straight: bool = False,
    ) -> None:
        space = objective.space
        self.objective, self.rng, self.x, self.step = objective, rng, x.copy(), step
        self.size = space.size - (objective.mu_low is None)
        logged = space.counted if straight else space.counted | (space.linear & space.free)
        self.logged = np.flatnonzero(logged[:-1])
        self.low, self.high = self._coordinates(space.low), self._coordinates(space.high)

    def _coordinates(self, x: Floats) -> Floats:
        u = x[: self.size].copy()
        u[self.logged] = np.log(u[self.logged])
        return u

    def _parameters(self, u: Floats, like: Floats) -> Floats:
        x = np.vstack([u, like[self.size :]])
        x[self.logged] = np.exp(u[self.logged].clip(max=_LARGEST_LOG))
        return x

    def _force(self, objective: Objective, point: Point) -> Floats:
        """Minus the gradient of U."""
        slope = objective.gradient(point)[: self.size]
        slope[self.logged] = slope[self.logged] * point.x[self.logged] - 1
        return -slope

    @cached_property
    def _batches(self) -> list[Indices]:
        rows = np.arange(self.x.shape[1])
        return [rows[part] for part in self.objective.space.kernel.batches(len(rows))]

    @cached_property
    def _kept(self) -> tuple[Floats, Floats]:
        """Each chain's means and force. Keeping its every yield would cost more than a leap."""
        means, force = np.empty(self.objective.n.shape), np.empty_like(self.x[: self.size])
        for rows in self._batches:
            objective = self.objective.take(rows)
            point = objective.at(self.x[:, rows])
            with np.errstate(all="ignore"):  # as in a move
                means[:, rows], force[:, rows] = point.means, self._force(objective, point)
        return means, force

    def measure(self) -> None:
        """Set the metric to the mean Fisher information, and the path to cross the posterior."""
        space, rows = self.objective.space, np.arange(min(_MEASURED_CHAINS, self.x.shape[1]))
        objective = self.objective.take(rows)
        point = objective.at(self.x[:, rows])
        scale = np.ones_like(point.x)
        scale[self.logged] = point.x[self.logged]
        own = (objective.constraints(point.x)[1] * scale**2).mean(axis=1)[: self.size]
        # Where nothing else informs, a parameter is as wide as the chains, or a typical move.
        u = self._coordinates(self.x)
        spread = u.std(axis=1)
        typical = np.where(space.linear, space.unit, space.reach)[: self.size, 0]
        least = space.free[: self.size, 0] / (2 * (spread**2 + typical**2))
        least[self.logged] = 1  # as for the logarithm of an exponential law
        own = np.maximum(own, least) + _UNIFORM_INFORMATION / (self.high - self.low)[:, 0] ** 2
        information = objective.information(point, scale)[: self.size, : self.size] + np.diag(own)
        norm = np.sqrt(np.diag(information))
        self.root = np.linalg.inv(np.linalg.cholesky(information / np.outer(norm, norm))).T
        self.root /= norm[:, None]
        self.covariance = self.root @ self.root.T
        # A few strays among the nuisance parameters are no reason to lengthen every path.
        spread[: space.size - 1] = np.ptp(np.quantile(u[: space.size - 1], _ONE_SIGMA, 1), 0) / 2
        self.widths = spread / np.sqrt(np.diag(self.covariance))
        """The chains' spread in each coordinate, over the metric's. A curved ridge is wide."""
        usual = _QUARTER_TURN * self.widths[space.size - 1 :].max(initial=1)
        long = max(usual, _QUARTER_TURN * min(self.widths.max(), _MOST_STRETCH))
        self.paths = cycle([usual] * (_LONG_EVERY - 1) + [long])

    def straightest(self) -> "Sampler":
        """The same chains, in whichever coordinates leave the posterior's ridges less curved."""
        both = [
            Sampler(self.objective, self.x, self.rng, self.step, straight=straight)
            for straight in (False, True)
        ]
        if len(both[0].logged) == len(both[1].logged):
            return self
        for each in both:
            each.measure()
        return min(both, key=lambda each: each.widths.max())

    def follow_spread(self) -> None:
        """Set the metric to the covariance of the chains, which must be many and well spread."""
        spread = np.atleast_2d(np.cov(self._coordinates(self.x)))
        self.covariance = spread + np.diag(_RIDGE * np.diag(spread) + NO_EVENTS)
        self.root = np.asarray(np.linalg.cholesky(self.covariance), dtype=float)
        self.paths = cycle([_QUARTER_TURN])

    def move_and_tune(self) -> None:
        self.step *= math.exp(_TUNING * (self.move() - _ACCEPTANCE))

    def move(self) -> float:
        """Follow one trajectory from each chain's state. Return the fraction accepted."""
        leaps = min(math.ceil(next(self.paths) / self.step), _MAX_LEAPS)
        return sum(self._move(rows, leaps) for rows in self._batches) / len(self.x.T)

    def _move(self, rows: Indices, leaps: int) -> int:
        objective, state, rng = self.objective.take(rows), (self.x, *self._kept), self.rng
        x, means, force = (each.take(rows, axis=1) for each in state)
        u = self._coordinates(x)
        momentum, chains = rng.standard_normal(u.shape), u.shape[1]
        energy = 0.5 * (momentum**2).sum(axis=0) - u[self.logged].sum(axis=0)
        shortening = _SHORTENING ** (np.minimum(rng.random(chains) / _SHORT_SHARE, 1) - 1)
        step = self.step * rng.uniform(*_JITTER, chains) * shortening
        lost = np.zeros(chains, dtype=bool)
        with np.errstate(all="ignore"):  # a trajectory that diverges is rejected below
            for leap in range(leaps):
                momentum += (step if leap else step / 2) * (self.root.T @ force)
                u += step * (self.root @ momentum)
                lost[self._bounce(u, momentum)] = True
                new = objective.at(self._parameters(u, x))
                force = self._force(objective, new)
            momentum += step / 2 * (self.root.T @ force)
            old = replace(new, x=x, means=means)  # which is all that is asked of it
            rise = 0.5 * (momentum**2).sum(axis=0) - u[self.logged].sum(axis=0) - energy
            rise += objective.change(old, new)
            lost |= objective.impossible(new) & ~objective.impossible(old)
            accepted = np.flatnonzero(~lost & (rise < rng.exponential(size=chains)))
        for each, moved in zip(state, (new.x, new.means, force), strict=True):
            each[:, rows[accepted]] = moved[:, accepted]
        return len(accepted)

    def _bounce(self, u: Floats, momentum: Floats) -> Indices:
        """Mirror paths in the bounds that they crossed, earliest first. Return those that fail."""
        rows = np.flatnonzero(((u < self.low) | (u > self.high)).any(axis=0))
        for _ in range(_MAX_BOUNCES):
            if not len(rows):
                return rows
            own, velocity = u[:, rows], self.root @ momentum[:, rows]
            overshoot = own - own.clip(self.low, self.high)
            wall = np.nan_to_num(overshoot / velocity).argmax(axis=0)
            variance, chains = self.covariance[wall, wall], np.arange(len(rows))
            own -= 2 * self.covariance[:, wall] * overshoot[wall, chains] / variance
            u[:, rows] = own
            momentum[:, rows] -= 2 * self.root[wall].T * velocity[wall, chains] / variance
            rows = rows[((own < self.low) | (own > self.high)).any(axis=0)]
        u[:, rows] = u[:, rows].clip(self.low, self.high)
        return rows
