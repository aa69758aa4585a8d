"""Gauss-Newton steps with bounds and a line search, for every outcome of a batch at once.

Outcomes that are slow to settle correct the Gauss-Newton Hessian from their own gradients, by
L-BFGS (Nocedal, Math. Comp. 35 (1980) 773).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stats_core.models.general.fitting.curvature import Curvature
from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.objective import NEXT_TO_NONE, Objective, Point
from stats_core.numerics.sparse import dot
from stats_core.types import Bools, Floats, Indices

TIGHT = 1e-12
"""The error in -2 ln L at which equal outcomes still tie."""

_ITERATIONS = 60
_PLAIN_STEPS = 4
"""Steps before L-BFGS begins."""
_SLOW = 0.02
"""It is needed only if a step leaves more than this share of the decrement."""
_NEAR = 0.3
"""The decrement from which the objective is near enough to a quadratic for L-BFGS."""
_CAUTION = 10.0
"""The factor by which convergence may be slower than it seemed."""
_MEMORY = 5
_MAX_BACKTRACKS = 30
_SUFFICIENT = 1e-4
"""The share of the promised fall that a step must achieve (Armijo's condition)."""
_BACKTRACK = 0.4
_COLLAPSE = 0.99
"""A mean that loses this share of itself under observed events takes many steps to restore."""
_SAFE_LAST_STEP = 1e-4
"""A last step whose square in conditional errors is about this, or the root of the tolerance,
needs no check."""
_AT_BOUND = 1e-15
"""And a parameter whose distance from its lower bound is below this, so measured, is on it."""
_GIVES: tuple[float, ...] = (0.1, 3e-3, 1e-4, 1e-5, 1e-6, 1e-6, 1e-7, 1e-7)
"""`Objective.give` in each round of `settle`."""
_SKETCHED, _STIFF_ROUND = 0.1, 4
"""The error in -2 ln L at which a first round may stop, and the round that can then follow."""
_PATIENCE = 4
"""How many further descents each round allows."""
_CRAWL = 2e-3
"""A fit that runs away has no end, so it stops once a step gains this little."""

Hopeless = Callable[[Indices, Objective, Point, Floats, Floats], Bools]
"""Given which outcomes are left, their next parameters and their decrements: which to give up."""
_History = list[tuple[Floats, Floats]]
"""Earlier steps, each with the change that it made in the gradient."""


def descend(
    objective: Objective, start: Floats, tolerance: Floats | float, hopeless: Hopeless | None = None
) -> tuple[Floats, Bools]:
    """The minimum downhill from `start`, and whether each outcome has converged to it."""
    result, converged = start.copy(), np.zeros(start.shape[1], dtype=bool)
    rows, point = np.arange(start.shape[1]), objective.at(start)
    tolerance, before = tolerance + np.zeros(len(rows)), np.zeros(len(rows))
    safe_size = np.sqrt(np.maximum(tolerance, _SAFE_LAST_STEP**2)) * _CAUTION
    history: _History = []
    last, remember = (start, start), np.zeros(len(rows), dtype=bool)
    direct, previous = remember, point
    for iteration in range(_ITERATIONS):
        gradient, curvature = objective.expand(point)
        if iteration >= _PLAIN_STEPS and remember.any():
            history = [*history[1 - _MEMORY :], (point.x - last[0], gradient - last[1])]
            history = [(moved * remember, change) for moved, change in history]
        else:
            history = []
        step = _newton_step(objective, point.x, gradient, curvature, history)
        safe = step.size < safe_size
        # What is left after this step shrinks about as fast as it did over the one before.
        left = step.decrement * np.minimum(1, _CAUTION * step.decrement / (before + 1e-100))
        left = np.where(safe & direct, left, step.decrement)
        if history:  # L-BFGS can misjudge a step, so it must promise little twice running
            left = np.where(remember, np.maximum(step.decrement, before / _CAUTION**2), left)
        done = left <= tolerance
        if iteration >= _PLAIN_STEPS and (far := objective.runs_away(point.x)).any():
            done |= far & (objective.change(previous, point) > -_CRAWL)
        if hopeless is not None:
            done |= hopeless(rows, objective, point, step.apply(step.length), step.decrement)
        (keep,) = (~done).nonzero()
        if not len(keep):
            result[:, rows], converged[rows] = step.end(safe), True
            return result, converged
        if len(keep) < len(rows):
            (ending,) = done.nonzero()
            result[:, rows[ending]] = step.take(ending).end(safe[ending])
            converged[rows[ending]] = True
            rows, tolerance, safe_size = rows[keep], tolerance[keep], safe_size[keep]
            objective = objective.take(keep)
            point, step = point.take(keep), step.take(keep)
            history = [(moved[:, keep], change[:, keep]) for moved, change in history]
        previous = point
        point, direct, stuck = _search_line(objective, point, step, curvature, keep)
        if stuck.all() and not history:
            break
        if iteration + 1 >= _PLAIN_STEPS:
            slow = remember[keep] | (step.decrement > _SLOW * before[keep])
            remember = ~stuck & slow & (step.decrement < _NEAR)
        else:
            remember = remember[keep]
        last, before = (step.x, step.gradient), np.minimum(step.decrement, 1)
    result[:, rows] = point.x
    return result, converged


@dataclass(frozen=True, eq=False)
class _Step:
    x: Floats
    gradient: Floats
    delta: Floats
    repelled: Bools
    """As in `Objective`."""
    decrement: Floats
    """Twice the fall that is left, were the objective quadratic."""
    length: Floats
    """How much of it stays where the expansion can be trusted."""
    size: Floats
    """Its square, in conditional errors."""
    diagonal: Floats
    inverse: Floats
    """As `Curvature.solve` was given it."""
    bounds: tuple[Floats, Floats]

    def take(self, rows: Indices) -> "_Step":
        *arrays, _ = vars(self).values()
        return _Step(*(array.take(rows, axis=-1) for array in arrays), self.bounds)  # type: ignore[call-arg]

    def apply(self, length: Floats, bend: Floats | None = None) -> Floats:
        delta = self.delta * length
        if bend is not None:
            delta += bend * length**2
        if len(self.repelled):
            # This bends the step so that it is exact for a lone Poisson term, and stays positive.
            delta /= 1 - np.minimum(delta, 0) * self.repelled / np.where(self.repelled, self.x, 1)
        delta += self.x
        return np.minimum(np.maximum(delta, self.bounds[0], out=delta), self.bounds[1], out=delta)

    def end(self, safe: Bools) -> Floats:
        """The last step, unchecked. If it is a long one along a flat valley, it is not taken."""
        free, low = self.inverse > 0, self.bounds[0]
        x = np.where(safe | ~free, self.apply(self.length), self.x)
        return np.where(((x - low) ** 2 * self.diagonal < _AT_BOUND) & free, low, x)

    def to_first_bound(self) -> Floats:
        room = np.where(self.delta < 0, self.x - self.bounds[0], self.bounds[1] - self.x)
        open_ = room > 0
        if len(self.repelled):
            open_ &= ~(self.repelled & (self.delta < 0))
        speed = np.divide(np.abs(self.delta), room, out=np.zeros_like(room), where=open_)
        result: Floats = (1 + 1e-12) / np.maximum(speed.max(axis=0), 1e-30)
        return result


def _newton_step(
    objective: Objective, x: Floats, gradient: Floats, curvature: Curvature, history: _History
) -> _Step:
    """The projected Newton step of Bertsekas, SIAM J. Control Optim. 20 (1982) 221."""
    space, low, high = objective.space, objective.low, objective.space.high
    own, diagonal, repelled = curvature.own, curvature.diagonal, objective.repelled
    alone = x - gradient / diagonal
    bounded = np.minimum(np.maximum(alone, low), high)
    held = alone != bounded
    if len(repelled):
        held &= ~(repelled & (alone < x))
    to_bound = (bounded - x) * held
    if objective.held is not None:
        held |= objective.held
        to_bound *= ~objective.held
    if objective.mu_low is None:
        held[-1] = True
    inverse = ~held / own
    delta = _solve(curvature, inverse, -gradient, history)
    delta += to_bound
    decrement = np.abs(dot(gradient, delta))
    # The others may push a parameter through the bound that it rests on.
    at_low, at_high = x <= low, x >= high
    for _ in range(3):
        blocked = (at_low & (delta < 0)) | (at_high & (delta > 0))
        if not blocked.any():
            break
        inverse[blocked], rows = 0, np.flatnonzero(blocked.any(axis=0))
        earlier = [(moved[:, rows], change[:, rows]) for moved, change in history]
        free = _solve(curvature.take(rows), inverse[:, rows], -gradient[:, rows], earlier)
        delta[:, rows] = free + to_bound[:, rows]
    length = 1 / (np.abs(delta) / space.longest_step(x)).max(axis=0, initial=1)
    size = dot(delta**2, diagonal)
    return _Step(
        x, gradient, delta, repelled, decrement, length, size, diagonal, inverse, (low, high)
    )


def _solve(curvature: Curvature, inverse: Floats, target: Floats, history: _History) -> Floats:
    """The two-loop recursion, among the parameters that are not held."""
    if not history:
        return curvature.solve(inverse, target)
    free, corrections = inverse > 0, []
    target = target * free
    for step, rise in reversed(history):
        moved, change = step * free, rise * free
        bend = dot(moved, change)
        weight = (bend > 1e-30) / bend.clip(1e-30)
        share = weight * dot(moved, target)
        target -= share * change
        corrections.append((moved, change, weight, share))
    result = curvature.solve(inverse, target)
    for moved, change, weight, share in reversed(corrections):
        result += (share - weight * dot(change, result)) * moved
    return result


def _search_line(
    objective: Objective, point: Point, step: _Step, curvature: Curvature, columns: Indices
) -> tuple[Point, Bools, Bools]:
    """Bend and shorten each step until it goes downhill.

    Returns the new points, which steps were taken as they came, and which could not be at all.
    Large counts make narrow, curved valleys. A step that leaves one is bent back by a second-order
    correction (Nocedal and Wright, section 15.6). The outcomes are these `columns` of `curvature`.
    """
    promised = -dot(step.gradient, step.delta)
    result = objective.at(step.apply(step.length))
    better, shrink = _judge(objective, point, result, step.length * promised)
    stuck = ~better
    if better.all():
        return result, better, stuck
    direct, rows = better, np.flatnonzero(stuck)
    objective, old, step, shrink = (
        objective.take(rows),
        point.take(rows),
        step.take(rows),
        shrink[rows],
    )
    moved, change = result.x[:, rows] - old.x, result.means[:, rows] - old.means
    bend = curvature.take(columns[rows]).correction(step.inverse, moved, change)
    bend *= (shrink == _BACKTRACK) / step.length**2
    length = step.length * np.where(bend.any(axis=0), 1, shrink)
    result.put(rows, old)
    for attempt in range(_MAX_BACKTRACKS):
        if attempt % 3 == 2:
            # Clipping may have spoilt the direction, so stop where it begins.
            length = np.minimum(length, step.to_first_bound())
        new = objective.at(step.apply(length, bend))
        better, shrink = _judge(objective, old, new, length * promised[rows])
        length = length * shrink
        if better.any():
            result.put(rows[better], new.take(np.flatnonzero(better)))
            stuck[rows[better]] = False
            if not len(left := np.flatnonzero(~better)):
                break
            objective, old, step = objective.take(left), old.take(left), step.take(left)
            rows, length, bend = rows[left], length[left], bend[:, left]
    return result, direct, stuck


def _judge(objective: Objective, old: Point, new: Point, promised: Floats) -> tuple[Bools, Floats]:
    """Whether to accept each step, and otherwise what to multiply its length by."""
    rise = objective.change(old, new) + _SUFFICIENT * promised
    downhill = rise <= 0
    if not downhill.all():
        downhill = rise <= objective.rounding(old)
    if not (new.means < (1 - _COLLAPSE) * old.means).any():
        return downhill, np.full(len(rise), _BACKTRACK)
    lost = ((1 - new.means / old.means) * (objective.n > 0)).max(axis=0)
    collapsed = lost > _COLLAPSE
    shrink = np.where(collapsed, np.minimum(0.9 / np.maximum(lost, _COLLAPSE), 0.5), _BACKTRACK)
    return downhill & ~collapsed, shrink


def narrow_down(objective: Objective, start: Floats, tolerance: float) -> Floats:
    """Large counts make narrow, curved valleys. Follow them down from when they are wide."""
    x = start
    for cap in 10.0 ** np.arange(0, np.log10(objective.n.max() + 1)):
        x, _ = settle(replace(objective, count_cap=cap), x, tolerance)
    return x


def settle(
    objective: Objective, start: Floats, tolerance: Floats | float, hopeless: Hopeless | None = None
) -> tuple[Floats, Bools]:
    """`descend`, with the means of empty bins held at zero or above by ever stiffer supports."""
    if (
        objective.signed is None
        or not (empty := objective.signed & (objective.n < NEXT_TO_NONE)).any()
    ):
        return descend(objective, start, tolerance, hopeless)
    x, converged = start.copy(), np.zeros(start.shape[1], dtype=bool)
    rows, tolerance = np.arange(len(converged)), tolerance + np.zeros(len(converged))
    # A soft support could lead away from the maximum near a fit whose forces are known.
    gives = _GIVES if objective.support is None else _GIVES[1:]
    support = np.zeros_like(objective.n) if objective.support is None else objective.support
    objective = replace(objective, n=objective.n * ~empty, support=support)
    given_up = np.zeros_like(converged)

    def gives_up(left: Indices, *state: Any) -> Bools:
        given_up[rows[left]] = hopeless(rows[left], *state) if hopeless else False
        return np.asarray(given_up[rows[left]])

    if objective.thorough and gives is _GIVES and not doubts_of(objective.space).possible:
        # With one maximum, the soft round has only to show which bins need support.
        objective = replace(objective, give=gives[0])
        x, _ = descend(objective, x, _SKETCHED)
        objective = replace(objective, support=objective.force(objective.at(x).means).clip(0))
        gives = _GIVES[_STIFF_ROUND:]
    for give in gives:
        objective = replace(objective, give=give)
        x[:, rows], converged[rows] = descend(objective, x[:, rows], tolerance[rows], gives_up)
        # A stiffer support would only slow down those that are still on their way.
        for _ in range(_PATIENCE if hopeless is None else 0):
            if len(late := np.flatnonzero(~converged[rows])):
                at = rows[late]
                x[:, at], converged[at] = descend(objective.take(late), x[:, at], tolerance[at])
        means = objective.at(x[:, rows]).means
        force = objective.force(means)
        # A mean that is left below zero is read as zero, which costs as much as a unit force.
        error = dot(np.maximum(force, means < 0), np.abs(means))
        unsettled = (error > _CAUTION * tolerance[rows]) | (force < 0).any(axis=0)
        if not len(keep := np.flatnonzero(unsettled & ~given_up[rows])):
            break
        rows, objective = rows[keep], replace(objective, support=force.clip(0)).take(keep)
    return x, converged & ~given_up
