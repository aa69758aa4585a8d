"""The covariance of a fit: the inverse Hessian of -ln L, from differences of its gradient."""

import numpy as np

from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.objective import Objective
from stats_core.types import Bools, Floats

_STEP = 3e-4
"""The step of the central differences, in conditional errors."""
_FLAT = 1e-6
"""Among free parameters, an eigenvalue below this is a flat direction, if the diagonal is 1."""


def hessian(objective: Objective, x: Floats) -> Floats:
    """For one outcome, at the column of parameters `x`."""
    space = objective.space
    _, curvature = objective.expand(objective.at(x))
    step = _STEP / np.sqrt(curvature.diagonal + 1 / np.maximum(np.abs(x), space.unit) ** 2)
    low = space.low.copy()
    low[-1] = -np.inf
    # A step that would cross a bound stops at it.
    ends = (x - step).clip(low), (x + step).clip(max=space.high)
    result = np.empty((space.size, space.size))
    for first in range(0, space.size, space.chunk):
        rows = np.arange(first, min(first + space.chunk, space.size))
        part, moved = objective.take(0 * rows), np.arange(space.size)[:, None] == rows
        below, above = (part.gradient(part.at(np.where(moved, end, x))) for end in ends)
        result[:, rows] = (above - below) / (ends[1] - ends[0])[rows, 0]
    return np.asarray((result + result.T) / 2)


def inverse(matrix: Floats, among: Bools, free: Bools) -> tuple[Floats, Bools]:
    """The inverse of the chosen rows and columns, and which of them it does not determine.

    Those take part in a direction that is flat, or along which the fit is no maximum.
    """
    flat = among & (np.abs(np.diag(matrix)) < ZERO)  # as where it multiplies a factor of zero
    among = among & ~flat
    block = matrix[np.ix_(among, among)]
    scale = 1 / np.sqrt(np.abs(np.diag(block)))
    sizes, vectors = np.linalg.eigh(block * scale * scale[:, None])
    constrained = (vectors[~free[among]] ** 2).sum(axis=0) > _FLAT
    curved = sizes > np.where(constrained, 0, _FLAT)
    result = np.zeros_like(matrix)
    roots = vectors[:, curved] / np.sqrt(sizes[curved]) * scale[:, None]
    result[np.ix_(among, among)] = roots @ roots.T
    flat[among] = (vectors[:, ~curved] ** 2).sum(axis=1) > np.sqrt(_FLAT)
    return result, flat
