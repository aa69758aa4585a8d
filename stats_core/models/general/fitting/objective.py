"""The negative log-likelihood of a batch of outcomes, with its analytic derivatives."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stats_core.models.description.constraints import count_change
from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.curvature import Curvature
from stats_core.models.general.fitting.space import Space
from stats_core.models.general.yields.kernel import Cells, Slopes
from stats_core.types import Bools, Floats, Indices

NO_EVENTS = 1e-120
"""Added to every mean, so that it can be divided by."""
NEXT_TO_NONE = 1e-7
"""An Asimov count below this is too small to hold its mean above zero."""

_FLOOR = 1e-7
"""Under observed events, a mean that could go negative is bent away from zero below this share of
them. No fit ends there, but one that starts there can then climb out."""
_RESTORING = 1e3
"""The steady force that pushes it out, for a bin of one event or more."""
_HELD, _STIFF = 1e-3, 1e-6
"""A mean below this share of its bin's size is being held up, and `give` stands for none at all."""
_RUNAWAY = 10
"""A nominal signal of this many times a bin's count is all but cancelled, if it fits."""
_LEAST_OWN = 0.3
"""The share of a constraint's curvature that a step keeps, however the yields bend."""


@dataclass(frozen=True, eq=False)
class Point:
    """Parameters, and the counts that they predict by cell and by bin."""

    x: Floats
    cells: Cells
    means: Floats

    def _arrays(self) -> list[Any]:
        return [self.x, self.means, *(getattr(self.cells, f.name) for f in fields(Cells))]

    def take(self, rows: Indices) -> "Point":
        taken: list[Any] = [a if a is None else a.take(rows, axis=1) for a in self._arrays()]
        x, means, *cells = taken
        return Point(x, Cells(*cells), means)

    def put(self, rows: Indices, other: "Point") -> None:
        for own, given in zip(self._arrays(), other._arrays(), strict=True):
            if own is not None:
                own[:, rows] = given


@dataclass(frozen=True, eq=False)
class Objective:
    """Outcomes to be fitted."""

    space: Space
    n: Floats
    """Shaped (bins, batch)."""
    aux: Floats
    """Shaped like the parameters, (parameters and mu, batch)."""
    mu_low: float | None
    """The least that mu may be, or None if it is fixed."""
    count_cap: float | None = None
    """If set, larger counts are weighted down to have the precision of this many events."""
    thorough: bool = False
    """Whether to search for other maxima as hard as observed and Asimov data deserve."""
    many: bool = False
    """Whether these are toys, for which a thorough search must leave out its dearest starts."""
    held: Bools | None = None
    """Which parameters of each outcome stay where they start."""
    support: Floats | None = None
    """The force that holds up the mean of each empty bin: its Lagrange multiplier."""
    give: float = 1.0
    """How far a unit force pushes such a mean below zero, as a share of its bin's size."""
    positive: bool = False
    """Whether linear parameters only approach zero, which lets a product of two keep its value."""
    ridge: float = 1e-11
    """The share of the Hessian's diagonal that is added to it, so that it is never singular."""
    steps: list[int] | None = None
    """If given, each step of a fit appends how many outcomes took it."""

    def take(self, rows: Indices) -> Self:
        batched: dict[str, Any] = {
            name: array.take(rows, axis=1)
            for name in ("n", "aux", "held", "support")
            if (array := getattr(self, name)) is not None
        }
        return replace(self, **batched)

    def runs_away(self, x: Floats) -> Bools:
        """Which toys' mu is heading for infinity, as the signal's own shifts come to cancel it."""
        if self.mu_low is None or self.thorough or not self.space.cancellable:
            return np.zeros(x.shape[1], dtype=bool)
        return np.asarray((x[-1] * self.space.signal_events > _RUNAWAY * (self.n + 1)).any(axis=0))

    @cached_property
    def signed(self) -> Bools | None:
        """The bins whose means could go below zero, if there are any."""
        signed = self.space.signed
        if self.mu_low is not None and self.mu_low < 0:
            signed = signed | self.space.has_signal
        return signed if signed.any() else None

    @cached_property
    def low(self) -> Floats:
        """The lower bounds."""
        low = self.space.low.copy()
        low[-1] = -np.inf if self.mu_low is None else self.mu_low
        return low

    @cached_property
    def repelled(self) -> Bools:
        """Where an auxiliary count keeps a parameter from its bound at zero. No rows if nowhere."""
        if self.positive:
            return np.asarray((self.low == ZERO).repeat(self.n.shape[1], axis=1))
        counted = self.space.counted & (self.space.low == ZERO)
        return np.asarray(counted & (self.aux > 0) if counted.any() else self.aux[:0] > 0)

    @cached_property
    def _floor(self) -> Floats:
        """Minus infinity where a mean needs none."""
        assert self.signed is not None
        floor = _FLOOR * np.minimum(self.space.events, self.n)
        return np.where(self.signed & (self.n > 0), floor, -np.inf)

    @cached_property
    def _restoring(self) -> Floats:
        return _RESTORING / np.minimum(self.space.events, 1)

    def _depth(self, means: Floats) -> Floats:
        """How far below the floor each mean was, before it was bent."""
        depth, low = np.zeros_like(means), means < self._floor
        depth[low] = self._floor[low] ** 2 / means[low] - self._floor[low]
        return depth

    def at(self, x: Floats) -> Point:
        cells = self.space.kernel.at(x)
        means = self.space.kernel.by_bin @ cells.yields
        means += NO_EVENTS
        if self.signed is not None and (low := means < self._floor).any():
            means[low] = self._floor[low] ** 2 / (2 * self._floor[low] - means[low])
        return Point(x, cells, means)

    def impossible(self, point: Point) -> Bools:
        """Which outcomes have a mean below zero."""
        if self.signed is None:
            return np.zeros(point.x.shape[1], dtype=bool)
        return np.asarray((point.means < self._floor.clip(0)).any(axis=0))

    def force(self, means: Floats) -> Floats:
        """What holds up each empty bin: the augmented Lagrangian of Nocedal and Wright, 17.4."""
        assert self.support is not None
        pushed = self.support - means / (self.give * self.space.events)
        # A bin that needed support is held from both sides, so that steps cannot lose sight of it.
        acting = (pushed > 0) | (self.support > 0)
        return np.where((self.n == 0) & acting & self.signed, pushed, 0.0)

    def change(self, old: Point, new: Point) -> Floats:
        """The rise from `old` to `new`. As a difference it stays precise at any count."""
        counts = self._weigh(count_change(self.n, old.means, new.means))
        if self.signed is not None and (np.minimum(old.means, new.means) < self._floor).any():
            counts += self._restoring * (self._depth(new.means) - self._depth(old.means))
        if self.support is not None and self.give < np.inf:
            squares = self.force(new.means) ** 2 - self.force(old.means) ** 2
            counts += 0.5 * self.give * self.space.events * squares
        total: Floats = counts.sum(axis=0) + self.space.constraint_change(old.x, new.x, self.aux)
        return total

    def misfits(self, point: Point) -> tuple[Floats, Floats]:
        """-2 ln L of each count and each measurement, less that of a perfect fit to it."""
        counts = count_change(self.n, self.n + NO_EVENTS, np.abs(point.means))
        if self.signed is not None:  # an empty bin may be on its way up to zero
            counts = np.where(self.n > 0, counts, point.means)
        measurements = self.space.each(
            lambda c, x, aux: c.change(c.estimate(aux) + NO_EVENTS, x, aux), point.x, self.aux
        )
        return 2 * counts, 2 * measurements

    def deviance(self, point: Point) -> Floats:
        """The sum of the `misfits`."""
        counts, measurements = self.misfits(point)
        return np.asarray(np.maximum(counts.sum(axis=0) + measurements.sum(axis=0), 0))

    def rounding(self, point: Point) -> Floats:
        """The rounding error on a `change` from this point."""
        result: Floats = 1e-14 * (1 + np.abs(self.n - point.means).sum(axis=0))
        return result

    def residuals(self, point: Point) -> tuple[Floats, Floats]:
        """The first and second derivative along each bin's mean."""
        ratio = self.n / point.means
        first, second = 1 - ratio, ratio / point.means
        if self.signed is not None and (low := point.means < self._floor).any():
            mean, floor = point.means[low], self._floor[low]
            restoring = np.broadcast_to(self._restoring, low.shape)[low]
            first[low] = first[low] * (mean / floor) ** 2 - restoring
            # This aims a step at the observed count.
            second[low] = -first[low] / (self.n[low] + floor**2 / mean)
        if self.support is not None:
            force = self.force(point.means)
            first -= force
            second += (force != 0) / (self.give * self.space.events)
        return self._weigh(first), self._weigh(second)

    def gradient(self, point: Point) -> Floats:
        counts = self.pull(point, self.residuals(point)[0])
        return counts + self.constraints(point.x)[0]

    def pull(self, point: Point, per_bin: Floats) -> Floats:
        """The gradient of the sum of the means, each with a constant weight."""
        kernel = self.space.kernel
        pulled, _ = kernel.pull(point.cells, per_bin)
        return kernel.by_parameter @ (pulled * kernel.slopes(point.x).first)

    def constraints(self, x: Floats) -> tuple[Floats, Floats]:
        """The constraints' share of the gradient, and of the Hessian's diagonal."""
        gradient, diagonal = np.zeros(x.shape), np.zeros(x.shape)
        for rows, constraint in self.space.constraints:
            gradient[rows], diagonal[rows] = constraint.derivatives(x[rows], self.aux[rows])
        return gradient, diagonal

    def expand(self, point: Point) -> tuple[Floats, Curvature]:
        """The gradient, and the Gauss-Newton Hessian with the diagonal of what that leaves out."""
        kernel = self.space.kernel
        if self.steps is not None:
            self.steps.append(point.x.shape[1])
        first, second = self.residuals(point)
        slopes = kernel.slopes(point.x)
        pulled, shares = kernel.pull(point.cells, first)
        gradient, own = self.constraints(point.x)
        own = np.maximum(
            own + kernel.bending(point.cells, slopes, first, pulled, shares), _LEAST_OWN * own
        )
        pulled *= slopes.first
        gradient += kernel.by_parameter @ pulled
        return gradient, self.curvature(point, slopes, second, own)

    def curvature(self, point: Point, slopes: Slopes, weights: Floats, own: Floats) -> Curvature:
        """diag(`own`) + J' diag(`weights`) J, with a ridge."""
        space, jacobian, roots = self.space, self.space.jacobian, np.sqrt(weights)
        local, shared = jacobian(point.cells, slopes)
        shared = shared[: len(shared) - (self.mu_low is None)]
        local *= roots[jacobian.home]
        shared *= roots
        counts = np.zeros(own.shape)
        counts[jacobian.local] = local * local
        counts[jacobian.shared[: len(shared)]] = np.einsum("pcb,pcb->pb", shared, shared)
        ridge = 0.1 / np.square(space.scale(point.x))
        ridge += counts
        ridge *= self.ridge
        ridge += own
        counts += ridge
        return Curvature(jacobian, local, shared, ridge, counts, roots)

    def supported(self, fit: Point) -> Self:
        """With the steady forces that hold up empty bins at this fit, so that it is stationary."""
        if self.signed is None:
            return self
        held = self.signed & (self.n < NEXT_TO_NONE) & (fit.means < _HELD * self.space.events)
        if not held.any():
            return self
        stiff = replace(self, n=self.n * ~held, support=held.astype(float), give=np.inf)
        gradient, soft = stiff.expand(fit)
        weights = soft.roots**2 + held / (_STIFF * self.space.events)
        curvature = self.curvature(fit, self.space.kernel.slopes(fit.x), weights, soft.own)
        inverse = ((fit.x != self.space.low) & (fit.x != self.space.high)) / curvature.own
        pushed = curvature.roots * curvature.times(curvature.solve(inverse, gradient))
        return replace(stiff, support=held * (1 + pushed).clip(0))

    def information(self, point: Point, scale: Floats) -> Floats:
        """The counts' Fisher information averaged over the batch, along x / `scale`."""
        slopes = self.space.kernel.slopes(point.x)
        curvature = self.curvature(point, slopes, 1 / (np.abs(point.means) + 0.1), 0 * point.x)
        return np.asarray(curvature.gram(scale) / point.x.shape[1])

    def _weigh(self, per_bin: Floats) -> Floats:
        if self.count_cap is None:
            return per_bin
        return per_bin / np.maximum(self.n / self.count_cap, 1)
