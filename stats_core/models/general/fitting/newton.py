"""Newton's method with bounds and a line search, for every outcome of a batch at once."""

import numpy as np

from stats_core.models.general.fitting.objective import Objective, Point, Rows
from stats_core.models.general.yields.arrays import ZERO
from stats_core.types import Bools, Floats

# One more step is taken after this is met, and that squares it.
TOLERANCE = 1e-8

_FROZEN = 1e200
_RIDGE = 1e-12
_MAX_GROWTH = 100.0
_MAX_BACKTRACKS = 40


def descend(
    objective: Objective,
    start: Floats,
    *,
    iterations: int = 40,
    tolerance: float = TOLERANCE,
    bold: bool = False,
) -> tuple[Floats, Bools]:
    """The minimum downhill from `start`, and whether each outcome has converged to it.

    Where the Hessian is indefinite a convex one stands in. A `bold` descent flips its negative
    pivots instead, which is erratic in large models but quick to leave a saddle in small ones.
    """
    if (size := start.shape[1]) > (most := objective.layout.hessians):
        parts = [
            descend(
                objective.take(rows),
                start[:, rows],
                iterations=iterations,
                tolerance=tolerance,
                bold=bold,
            )
            for rows in np.array_split(np.arange(size), -(-size // most))
        ]
        return np.hstack([x for x, _ in parts]), np.hstack([done for _, done in parts])
    result = start.copy()
    converged = np.full(start.shape[1], objective.floating == 0)
    if converged.all():
        return result, converged
    rows = np.arange(start.shape[1])
    point = objective.at(start)
    for _ in range(iterations):
        step = _Step(objective, point, bold=bold)
        done = step.decrement < tolerance
        point, moved = _search_line(objective, point, step, done)
        if (finished := done | ~moved).any():
            result[:, rows[finished]] = point.x[:, finished]
            converged[rows[done]] = True
            if finished.all():
                return result, converged
            keep = np.flatnonzero(~finished)
            rows, objective, point = rows[keep], objective.take(keep), point.take(keep)
    result[:, rows] = point.x
    return result, converged


class _Step:
    """The projected Newton step of Bertsekas, SIAM J. Control Optim. 20 (1982) 221."""

    def __init__(
        self, objective: Objective, point: Point, *, convex: bool = False, bold: bool = False
    ) -> None:
        layout, size = objective.layout, objective.floating
        self.low, self.high = layout.low[:size].copy(), layout.high[:size]
        if objective.mu_low is not None:
            self.low[-1] = objective.mu_low
        x, scale = point.x[:size], objective.scale(point.x)[:size]
        self.typical = np.maximum(np.abs(scale), layout.unit[:size])
        gradient, diagonal, hessian = objective.expand(point, convex=convex)
        diagonal += _RIDGE * (scale / self.typical) ** 2

        # An auxiliary count above zero repels its parameter from zero, so no bound is met there.
        self.repelled = (layout.tau[:size] > 0) & (self.low == ZERO) & (objective.aux[:size] > 0)
        alone = x - scale * gradient / np.abs(diagonal)
        bounded = np.clip(alone, self.low, self.high)
        held = (alone != bounded) & ~(self.repelled & (alone < x))
        to_bound = (bounded - x) * held
        if objective.held is not None:
            held |= objective.held[:size]
            to_bound *= ~objective.held[:size]
        free, indefinite = hessian.solve(np.where(held, _FROZEN, diagonal), -gradient * ~held)
        if bold or convex:
            indefinite &= hessian.is_large
        self.delta = np.where(held, to_bound, free * scale) * ~indefinite
        self.decrement = -np.einsum("pb,pb->b", gradient, self.delta / scale)
        self.promised = self.decrement.copy()
        # The others may push a parameter through the bound that it rests on.
        at_low, at_high = x <= self.low, x >= self.high
        for _ in range(3):
            blocked = (at_low & (self.delta < 0)) | (at_high & (self.delta > 0))
            if not blocked.any():
                break
            held |= blocked
            free, _ = hessian.solve(np.where(held, _FROZEN, diagonal), -gradient * ~held)
            self.delta = np.where(held, to_bound, free * scale) * ~indefinite
            self.promised = -np.einsum("pb,pb->b", gradient, self.delta / scale)
        if not convex and len(rows := np.flatnonzero(indefinite)):
            safe = _Step(objective.take(rows), point.take(rows), convex=True)
            self.delta[:, rows] = safe.delta
            self.decrement[rows], self.promised[rows] = safe.decrement, safe.promised
        elif convex:  # a solve that failed is no sign of convergence
            self.decrement[indefinite] = np.inf

    def first_length(self, objective: Objective) -> Floats:
        """A whole step, unless it would leave the region where the expansion can be trusted."""
        layout, size = objective.layout, objective.floating
        reach = np.where(layout.linear[:size], _MAX_GROWTH * self.typical, layout.stride[:size])
        result: Floats = 1 / np.maximum((np.abs(self.delta) / reach).max(axis=0), 1)
        return result

    def to_first_bound(self, x: Floats, rows: Rows) -> Floats:
        delta = self.delta[:, rows]
        room = np.where(delta < 0, x - self.low, self.high - x)
        open_ = (room > 0) & ~(self.repelled[:, rows] & (delta < 0))
        speed = np.divide(np.abs(delta), room, out=np.zeros_like(room), where=open_)
        result: Floats = (1 + 1e-12) / np.maximum(speed.max(axis=0), 1e-30)
        return result

    def apply(self, x: Floats, length: Floats, rows: Rows | slice) -> Floats:
        result = x.copy()
        moving = result[: len(self.delta)]
        delta = self.delta[:, rows] * length
        if (repelled := self.repelled[:, rows]).any():
            # This bends the step so that it is exact for a lone Poisson term, and stays positive.
            delta /= 1 - np.minimum(delta, 0) * repelled / np.where(repelled, moving, 1)
        np.clip(moving + delta, self.low, self.high, out=moving)
        result[-1, result[-1] == 0] = 0 if len(moving) < len(result) else ZERO
        return result


def _search_line(
    objective: Objective, point: Point, step: _Step, done: Bools
) -> tuple[Point, Bools]:
    """Shorten each step until it goes downhill. Return the new points, and which of them moved."""
    length = step.first_length(objective)
    result = objective.at(step.apply(point.x, length, slice(None)))
    moved, shrink = _judge(objective, point, result, length * step.promised)
    if moved.all():
        return result, moved
    rows = np.flatnonzero(~moved)
    result.put(rows, point.take(rows))
    rows = rows[~done[rows]]
    length, shrink = length[rows], shrink[rows]
    for attempt in range(_MAX_BACKTRACKS):
        if not len(rows):
            break
        part, old = objective.take(rows), point.take(rows)
        length = length * shrink
        if attempt % 3 == 2:
            # Clipping may have spoilt the direction, so stop where it begins.
            length = np.minimum(length, step.to_first_bound(old.x[: len(step.delta)], rows))
        new = part.at(step.apply(old.x, length, rows))
        better, shrink = _judge(part, old, new, length * step.promised[rows])
        result.put(rows[better], new.take(np.flatnonzero(better)))
        moved[rows[better]] = True
        rows, length, shrink = rows[~better], length[~better], shrink[~better]
    return result, moved


def _judge(objective: Objective, old: Point, new: Point, promised: Floats) -> tuple[Bools, Floats]:
    """Whether to accept each step, and otherwise what to multiply its length by."""
    downhill = objective.change(old, new) <= objective.rounding(old) - 1e-6 * promised
    # A mean that collapses under observed events takes Newton's method many steps to restore.
    lost = ((1 - new.means / old.means) * (objective.n > 0)).max(axis=0)
    collapsed = lost > 0.99
    return downhill & ~collapsed, np.where(
        collapsed, np.minimum(0.9 / np.maximum(lost, 0.99), 0.5), 0.4
    )
