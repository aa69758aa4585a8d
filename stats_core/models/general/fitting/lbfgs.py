"""A fit for models with many shared parameters, where a Hessian for each toy costs too much.

All outcomes share one inverse Hessian, and each corrects it from its own gradients by L-BFGS
(Nocedal, Math. Comp. 35 (1980) 773). Those that do not settle are left to Newton's method.
"""

from collections import deque

import numpy as np

from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.models.general.yields.arrays import ZERO
from stats_core.types import Bools, Floats

_TOLERANCE = 1e-12
_ITERATIONS = 70
_MEMORY = 4
_AVERAGED = 8


def approach(objective: Objective, start: Floats) -> tuple[Floats, Bools]:
    """Points downhill from `start`, and whether each has reached a minimum."""
    space = _Space(objective, start)
    result, converged = start.copy(), np.zeros(start.shape[1], dtype=bool)
    rows, length = np.arange(start.shape[1]), np.ones(start.shape[1])
    u, point = space.coordinates(start), objective.at(start)
    gradient = space.gradient(objective, point, u)
    history: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_MEMORY)
    for _ in range(_ITERATIONS):
        free = ~(((u <= space.low) & (gradient > 0)) | ((u >= space.high) & (gradient < 0)))
        free[objective.floating :] = False
        step = -_solve(space.inverse, history, gradient * free) * free
        done = -_dot(gradient, step) < _TOLERANCE
        if done.mean() > 0.25:
            result[:, rows], converged[rows[done]] = point.x, True
            if not len(keep := np.flatnonzero(~done)):
                return result, converged
            rows, objective, point = rows[keep], objective.take(keep), point.take(keep)
            u, gradient, step = u[:, keep], gradient[:, keep], step[:, keep]
            free, length = free[:, keep], length[keep]
            history = deque(((s[:, keep], y[:, keep], r[keep]) for s, y, r in history), _MEMORY)

        step *= length / np.maximum((np.abs(step) / objective.layout.stride).max(axis=0), 1)
        new_u = np.clip(u + step, space.low, space.high)
        new = objective.at(space.parameters(new_u))
        new_gradient = space.gradient(objective, new, new_u)
        failed = objective.change(point, new) > objective.rounding(point)
        failed |= (new.means < 0.01 * point.means * (objective.n > 0)).any(axis=0)
        if len(back := np.flatnonzero(failed)):
            new.put(back, point.take(back))
            new_u[:, back], new_gradient[:, back] = u[:, back], gradient[:, back]
        moved, change = new_u - u, (new_gradient - gradient) * free
        curvature = _dot(moved, change)
        history.append((moved, change, (curvature > 1e-30) / curvature.clip(1e-30)))
        u, point, gradient, length = new_u, new, new_gradient, np.where(failed, 0.3 * length, 1)
    result[:, rows] = point.x
    return result, converged


class _Space:
    """Counted and free parameters move by their square roots.

    Their curvature is then the same for every outcome, and zero is no longer a bound.
    """

    def __init__(self, objective: Objective, start: Floats) -> None:
        layout, size = objective.layout, objective.floating
        self.rooted = np.flatnonzero(layout.precision[:-1] == 0)
        self.low, self.high = self.coordinates(layout.low), self.coordinates(layout.high)
        self.low[self.rooted[layout.low[self.rooted, 0] == ZERO]] = -np.inf
        self.low[-1] = -np.inf if objective.mu_low is None else objective.mu_low
        self.low[self.rooted] = np.maximum(self.low[self.rooted], -self.high[self.rooted])

        some = np.linspace(0, start.shape[1] - 1, min(start.shape[1], _AVERAGED)).astype(int)
        typical = start[:, some]
        # A parameter at zero says nothing of its curvature elsewhere.
        typical[self.rooted] = np.maximum(typical[self.rooted], 0.1 * layout.unit[self.rooted])
        scale = self._chain_rule(objective, typical, self.coordinates(typical))
        information = objective.information(objective.at(typical), scale)[:size, :size]
        own = layout.precision + 4 * layout.tau + 1e-6 / layout.unit
        own[-1] = 1e-12 / layout.unit[-1] ** 2
        self.inverse = np.zeros((layout.size, layout.size))
        self.inverse[:size, :size] = np.linalg.inv(information + np.diag(own[:size, 0]))

    def coordinates(self, x: Floats) -> Floats:
        u = x.copy()
        u[self.rooted] = np.sqrt(x[self.rooted])
        return u

    def parameters(self, u: Floats) -> Floats:
        x = u.copy()
        x[self.rooted] = np.maximum(u[self.rooted] ** 2, ZERO)
        return x

    def gradient(self, objective: Objective, point: Point, u: Floats) -> Floats:
        return objective.gradient(point) / self._chain_rule(objective, point.x, u)

    def _chain_rule(self, objective: Objective, x: Floats, u: Floats) -> Floats:
        """What the objective's scaled derivatives must be divided by."""
        scale = objective.scale(x)
        scale[self.rooted] = u[self.rooted] / 2
        return np.where(scale == 0, 1.0, scale)


def _dot(first: Floats, second: Floats) -> Floats:
    result: Floats = np.einsum("pb,pb->b", first, second)
    return result


def _solve(
    inverse: Floats, history: deque[tuple[Floats, Floats, Floats]], target: Floats
) -> Floats:
    """The two-loop recursion."""
    shares = []
    for moved, change, weight in reversed(history):
        shares.append(weight * _dot(moved, target))
        target -= shares[-1] * change
    result: Floats = inverse @ target
    for moved, change, weight in history:
        result += (shares.pop() - weight * _dot(change, result)) * moved
    return result
