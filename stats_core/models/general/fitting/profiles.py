"""Profiles of the likelihood along single parameters, foreseen from a fit's curvature.

One parameter moves, and its effect on the means is worked out exactly. The others follow to first
order, which takes one linear solve for all its places. That costs about one step of a fit, and
shows a second minimum where a template turns back or is clipped.
"""

from dataclasses import dataclass

import numpy as np

from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.numerics.sparse import Indices
from stats_core.types import Floats

_BETWEEN = np.linspace(0, 1, 9)[1:]
"""Large counts make wells that are narrower than the gaps between places, so means are
interpolated across each gap, at these shares of it."""
_LEAST_LEFT = 0.1
"""The share of a linear parameter that is left, however far it is foreseen to fall."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """The lowest point of each profile, judged against the rise of the constraint alone."""

    steepness: Floats
    """The rise in -2 ln L, over the square of the distance in errors. It is 1 or more if the means
    are linear, and below 0 at a better fit."""
    x: Floats
    """The parameters there."""


def profiles(
    objective: Objective, fit: Point, moved: Indices, places: Floats, errors: Floats, flat: Floats
) -> Profiles:
    """One for each outcome, along its parameter `moved`, with `places` shaped (outcomes, places).

    `objective` includes what holds up empty bins. A profile that is sure to be steeper than `flat`
    gets only a lower bound on its steepness, and no parameters.
    """
    space, (count, size) = objective.space, places.shape
    each, outcome = np.arange(count), np.arange(count).repeat(size)
    before = fit.x[:, outcome]
    x = before.copy()
    x[moved[outcome], np.arange(x.shape[1])] = places.ravel()
    changes = space.kernel.by_bin @ space.kernel.at(x).yields - fit.means[:, outcome]
    changes = changes.reshape(-1, count, size)
    # The Lagrangian of `doubts`, which is all that is left if the others can make up for the move.
    rise = 2 * space.constraint_change(before, x, objective.aux[:, outcome]).reshape(count, size)
    rise += 2 * np.einsum("cb,cbk->bk", objective.residuals(fit)[0], changes)
    distance = (places - fit.x[moved, each, None]) / errors[:, None]
    steepness, x = (rise / (distance**2 + 1e-12)).min(axis=1), fit.x.copy()
    if not len(rows := np.flatnonzero(steepness < flat)):
        return Profiles(steepness, x)

    objective, fit, each = objective.take(rows), fit.take(rows), np.arange(len(rows))
    _, curvature = objective.expand(fit)
    inverse = 1 / curvature.own
    inverse[moved[rows], each] = 0
    changes = (changes[:, rows] * curvature.roots[..., None]).swapaxes(0, 1)
    left = curvature.unabsorbed(inverse, changes)
    weights = _interpolation(size)
    strain = ((changes.swapaxes(1, 2) @ left @ weights) * weights).sum(axis=1)
    distance = distance[rows] @ weights
    rise = rise[rows] @ weights + strain
    curve = rise / (distance**2 + 1e-12)
    steepness[rows] = curve.min(axis=1)
    lowest = np.where(rise < 0, rise, curve).argmin(axis=1)

    left = np.einsum("bck,kb->cb", left, weights[:, lowest])
    followed = fit.x - inverse * curvature.transposed(left)
    followed[moved[rows], each] += distance[each, lowest] * errors[rows]
    followed = np.where(space.linear, np.maximum(followed, _LEAST_LEFT * fit.x), followed)
    x[:, rows] = followed.clip(space.low, space.high)
    return Profiles(steepness, x)


def _interpolation(size: int) -> Floats:
    """The matrix that gives values at the first of `size` places, and across each later gap."""
    positions = np.append(0, np.arange(size - 1)[:, None] + _BETWEEN)
    return np.asarray(np.maximum(1 - np.abs(positions - np.arange(size)[:, None]), 0))
