"""Many two-parameter maximisations in a box at once.

SciPy's optimisers take one problem at a time, and on problems this small nearly all their time is
overhead. A lesson that fits two thousand surveys needs them side by side.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stats_core.types import Bools, Floats

_MAX_STEPS, _TOLERANCE = 200, 1e-6
_BACKTRACK = 4  # a step that does not climb is cut by this factor
_FLATTEST = 1e-9  # the least curvature that a step assumes


class Expansion(NamedTuple):
    """Values, gradients and Hessians, with one problem along the first axis of each."""

    value: Floats
    gradient: Floats
    hessian: Floats


def maximise(
    function: Callable[[Floats, Bools], Expansion], start: Floats, lower: Floats, upper: Floats
) -> Floats:
    """Climb from each row of `start`. `function(points, wanted)` expands the wanted rows."""
    point = start.copy()
    active = np.ones(len(point), dtype=bool)
    here = function(point, active)
    length = np.ones(len(point))
    for _ in range(_MAX_STEPS):
        target = _newton_target(point, here, lower, upper)
        active &= length * np.abs(target - point).max(axis=1) > _TOLERANCE
        if not active.any():
            return point
        trial = target + (1 - length[:, None]) * (point - target)
        there = function(trial, active)
        better = there.value >= here.value[active]
        moved = np.flatnonzero(active)[better]
        point[moved] = trial[moved]
        for old, new in zip(here, there, strict=True):
            old[moved] = new[better]
        length[active] = np.where(better, 1, length[active] / _BACKTRACK)
    raise ArithmeticError(f"{active.sum()} of {active.size} fits did not converge.")


def _newton_target(point: Floats, here: Expansion, lower: Floats, upper: Floats) -> Floats:
    """The highest point in the box of each quadratic model, made concave where it is not."""
    values, vectors = np.linalg.eigh(here.hessian)
    curvature = (vectors * np.maximum(np.abs(values), _FLATTEST)[:, None, :]) @ vectors.mT
    candidates = [point + np.linalg.solve(curvature, here.gradient[..., None])[..., 0]]
    for fixed, free in ((0, 1), (1, 0)):
        for bound in (lower[fixed], upper[fixed]):
            pull = here.gradient[:, free] - curvature[:, free, fixed] * (bound - point[:, fixed])
            edge = np.full_like(point, bound)
            edge[:, free] = point[:, free] + pull / curvature[:, free, free]
            candidates.append(edge)
    targets = np.clip(candidates, lower, upper)
    steps = targets - point
    gains = (steps * (here.gradient - (curvature @ steps[..., None])[..., 0] / 2)).sum(axis=-1)
    return np.asarray(targets[gains.argmax(axis=0), np.arange(len(point))])
