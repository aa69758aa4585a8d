"""Profiles of the likelihood along single parameters, foreseen from a fit's curvature.

One parameter moves, and its effect on the means is worked out exactly. The others follow to first
order, which takes one linear solve for all its places. That costs about one step of a fit, and
shows a second minimum where a template turns back or is clipped.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from stats_core.models.general.fitting.curvature import Curvature
from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.numerics.sparse import dot
from stats_core.types import Floats, Indices

_BETWEEN = np.linspace(0, 1, 9)[1:]
"""Large counts make wells that are narrower than the gaps between places, so means are
interpolated across each gap, at these shares of it."""
_TOUCHING = 1e-12
_MOST_LOST = 0.9
"""The share of a linear parameter that it may lose in following."""
_RIDGE = 1e-8
"""Free parameters are tied down by this share of their information, to keep precision."""
_MOVE_MEMORY = 2
"""The places of one move take as much memory as this many fits."""


class Moves(NamedTuple):
    """Each is one parameter of one outcome, taken to a few places."""

    outcome: Indices
    parameter: Indices
    places: Floats
    """Shaped (moves, places), from the nearest to the farthest."""
    error: Floats

    def take(self, rows: Indices | slice) -> "Moves":
        return Moves._make(each[rows] for each in self)


def lowest_points(
    objective: Objective, fit: Point, moves: Moves, flat: Floats
) -> tuple[Floats, Floats]:
    """The least *steepness* of each profile, and if that is below `flat`, where to try a fit.

    Steepness is the rise in -2 ln L over the square of the distance in errors. It is 1 or more if
    the means are linear, and below 0 at a better fit. Above `flat` it may be only a lower bound.
    `objective` must be `supported`, and the moves in order of outcome.
    """
    space, x = objective.space, fit.x[:, moves.outcome]
    parts = [_alone(objective, fit, moves.take(p)) for p in space.chunks(len(flat), _MOVE_MEMORY)]
    changes, rise = map(np.concatenate, zip(*parts, strict=True))
    distance = (moves.places - fit.x[moves.parameter, moves.outcome, None]) / moves.error[:, None]
    steepness = (rise / (distance**2 + _TOUCHING)).min(axis=1)
    if not len(rows := np.flatnonzero(steepness < flat)):
        return steepness, x

    outcomes, outcome = np.unique(moves.outcome[rows], return_inverse=True)
    _, curvature = objective.take(outcomes).expand(fit.take(outcomes))
    inverse, moved = 1 / (curvature.own + _RIDGE * curvature.diagonal), moves.parameter[rows]
    changes = changes[rows] * curvature.roots.T[outcome, :, None]
    left = _left_over(curvature, inverse, outcome, moved, changes)
    weights = _interpolation(rise.shape[1])
    strain = ((changes.swapaxes(1, 2) @ left @ weights) * weights).sum(axis=1)
    distance, rise = distance[rows] @ weights, rise[rows] @ weights + strain
    curve = rise / (distance**2 + _TOUCHING)
    steepness[rows], lowest = curve.min(axis=1), np.where(rise < 0, rise, curve).argmin(axis=1)

    wanted = np.flatnonzero(steepness[rows] < flat[rows])
    for each in (wanted[part] for part in space.chunks(len(wanted))):
        there = np.einsum("bck,kb->cb", left[each], weights[:, lowest[each]])
        step = -inverse[:, outcome[each]] * curvature.take(outcome[each]).transposed(there)
        own = distance[each, lowest[each]] * moves.error[rows[each]]
        step[moved[each], np.arange(len(each))] = own
        before = x[:, rows[each]]
        step = np.where(space.linear, np.maximum(step, -_MOST_LOST * before), step)
        x[:, rows[each]] = (before + step).clip(space.low, space.high)
    return steepness, x


def _alone(objective: Objective, fit: Point, moves: Moves) -> tuple[Floats, Floats]:
    """What each place does to the means, and to twice the Lagrangian that `doubts` describes.

    The second is all the rise that is left if the other parameters can make up for the first.
    They are shaped (moves, bins, places) and (moves, places).
    """
    space, shape = objective.space, moves.places.shape
    outcome = moves.outcome.repeat(shape[1])
    before = fit.x[:, outcome]
    x = before.copy()
    x[moves.parameter.repeat(shape[1]), np.arange(len(outcome))] = moves.places.ravel()
    changes = space.kernel.by_bin @ space.kernel.at(x).yields - fit.means[:, outcome]
    rise = space.constraint_change(before, x, objective.aux[:, outcome])
    rise += dot(objective.residuals(fit)[0][:, outcome], changes)
    return changes.reshape(-1, *shape).swapaxes(0, 1), 2 * rise.reshape(shape)


def _left_over(
    curvature: Curvature, inverse: Floats, outcome: Indices, moved: Indices, changes: Floats
) -> Floats:
    """The part of the `changes` that the parameters cannot make up for, without the `moved` one.

    One solve serves all the moves of an outcome. Sherman and Morrison's formula then holds each.
    """
    slopes = curvature.column(moved, outcome)[..., None]
    rank = np.arange(len(outcome)) - np.searchsorted(outcome, outcome)
    targets = np.zeros((outcome[-1] + 1, changes.shape[1], rank.max() + 1, changes.shape[2] + 1))
    targets[outcome, :, rank] = np.concatenate([slopes, changes], axis=2)
    solved = curvature.unabsorbed(inverse, targets.reshape(*targets.shape[:2], -1))
    solved = solved.reshape(targets.shape)[outcome, :, rank]
    along = slopes.swapaxes(1, 2) @ solved
    own = 1 / inverse[moved, outcome, None, None]
    spare = np.maximum(own - along[..., :1], _RIDGE * own)
    return np.asarray(solved[..., 1:] + solved[..., :1] * (along[..., 1:] / spare))


@cache
def _interpolation(size: int) -> Floats:
    """The matrix that gives values at the first of `size` places, and across each later gap."""
    positions = np.append(0, np.arange(size - 1)[:, None] + _BETWEEN)
    return np.asarray(np.maximum(1 - np.abs(positions - np.arange(size)[:, None]), 0))
