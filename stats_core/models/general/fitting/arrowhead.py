"""Newton systems whose matrix is an arrowhead: a small block for each channel, and a border.

Eliminating each channel's block first makes the cost linear in the number of channels. Pivots
are made positive on the way, so that a singular matrix still gives a direction downhill.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from stats_core.types import Bools, Floats

# Up to this size, a loop over pivots across the batch beats a library call for each matrix.
_SMALL = 12


def gram(left: Floats, right: Floats) -> Floats:
    """Contract the middle axes of (i, ..., batch) and (j, ..., batch) into (i, j, batch)."""
    inner = int(np.prod(left.shape[1:-1]))
    left, right = (a.reshape(len(a), inner, a.shape[-1]) for a in (left, right))
    result: Floats
    if len(left) <= _SMALL // 2:
        result = np.einsum("ikb,jkb->ijb", left, right)
    else:
        left, right = (np.ascontiguousarray(a.transpose(2, 0, 1)) for a in (left, right))
        result = (left @ right.transpose(0, 2, 1)).transpose(1, 2, 0)
    return result


@dataclass(frozen=True, eq=False)
class Arrowhead:
    """A batch of symmetric matrices, apart from their diagonals."""

    local: Floats
    """The rows of the local parameters, shaped (local, local + shared, channels, batch)."""
    shared: Floats
    """Shaped (shared, shared, batch)."""

    @property
    def is_large(self) -> bool:
        """If so, an indefinite matrix gets no solution."""
        return len(self.shared) > _SMALL

    def solve(self, diagonal: Floats, target: Floats) -> tuple[Floats, Bools]:
        """The solution with this diagonal, in a `Layout`'s order, and where it was indefinite."""
        local, slots, channels, batch = self.local.shape
        split, shape = local * channels, (local, channels, batch)
        least = 1e-15 * np.abs(diagonal) + 1e-300
        rows = _augment(self.local, diagonal[:split].reshape(shape), target[:split].reshape(shape))
        border = _augment(self.shared, diagonal[split:], target[split:])
        pivots, indefinite = _eliminate(rows, least[:split].reshape(shape))
        if local and slots > local:
            scaled = rows[:, local:-1] / pivots[:, None]
            border -= gram(scaled.swapaxes(0, 1), rows[:, local:].swapaxes(0, 1))
        shared, failed = _solve_dense(border, least[split:])
        rows[:, -1] -= np.einsum("lgcb,gb->lcb", rows[:, local:-1], shared)
        solution = np.concatenate([_substitute(rows, pivots).reshape(split, batch), shared])
        return solution, indefinite.any(axis=0) | failed


def _augment(rows: Floats, diagonal: Floats, target: Floats) -> Floats:
    augmented = np.concatenate([rows, target[:, None]], axis=1)
    index = np.arange(len(rows))
    augmented[index, index] = diagonal
    return augmented


def _eliminate(rows: Floats, least: Floats) -> tuple[Floats, Bools]:
    """Make `rows` upper triangular in place. Return the pivots, and where one was negative."""
    pivots = np.empty_like(least)
    for k in range(len(rows)):
        np.maximum(np.abs(rows[k, k]), least[k], out=pivots[k])
        if k + 1 < len(rows):
            multipliers = rows[k, k + 1 : len(rows)] / pivots[k]
            rows[k + 1 :, k + 1 :] -= multipliers[:, None] * rows[k, k + 1 :]
    index = np.arange(len(rows))
    return pivots, np.asarray((rows[index, index] < -1000 * least).any(axis=0))


def _substitute(rows: Floats, pivots: Floats) -> Floats:
    solution = rows[:, -1]
    for k in reversed(range(len(rows))):
        solution[k] /= pivots[k]
        if k:
            solution[:k] -= rows[:k, k] * solution[k]
    return solution


def _solve_dense(rows: Floats, least: Floats) -> tuple[Floats, Bools]:
    if len(rows) <= _SMALL:
        pivots, indefinite = _eliminate(rows, least)
        return _substitute(rows, pivots), indefinite
    index = np.arange(len(rows))
    rows[index, index] += 1000 * least
    solution = np.empty_like(least)
    failed = np.zeros(rows.shape[-1], dtype=bool)
    for outcome, system in enumerate(np.ascontiguousarray(rows.transpose(2, 1, 0))):
        _, solution[:, outcome], failed[outcome] = scipy.linalg.lapack.dposv(
            system[:-1].T, system[-1]
        )
    return solution * ~failed, failed
