"""Linear systems with the matrix diag(own) + J'J, where J has a row for each bin.

By the Woodbury identity, the parameters that are local to a bin only lower its weight. What is
left is solved among the shared parameters or among the bins, whichever are fewer.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from stats_core.models.general.yields.jacobian import Jacobian
from stats_core.types import Floats, Indices

_SMALL = 7
"""Up to this size, loops over a matrix's entries beat a library call for each outcome."""
_FEW = 12
"""Unless there are at most this many outcomes for each of its entries."""
_HUGE, _SPARSE = 1000, 0.03
"""Beyond this size, a matrix that is less full than this is multiplied as a sparse one."""


@dataclass(frozen=True, eq=False)
class Curvature:
    """One matrix for each outcome."""

    jacobian: Jacobian
    local: Floats
    """J for the local parameters, shaped (local, batch)."""
    shared: Floats
    """J for the others, shaped (shared, bins, batch). It lacks mu if that is fixed."""
    own: Floats
    """Shaped (parameters, batch)."""
    diagonal: Floats
    """That of the whole matrix."""
    roots: Floats
    """What the derivatives of each bin's mean were multiplied by, to make J."""

    def take(self, rows: Indices) -> "Curvature":
        arrays = self.local, self.shared, self.own, self.diagonal, self.roots
        return Curvature(self.jacobian, *(a.take(rows, axis=-1) for a in arrays))

    @property
    def _shared_rows(self) -> Indices:
        return self.jacobian.shared[: len(self.shared)]

    def times(self, step: Floats) -> Floats:
        """J times a vector of parameters."""
        local = self.jacobian.by_home @ (self.local * step[self.jacobian.local])
        return np.asarray(local + np.einsum("pcb,pb->cb", self.shared, step[self._shared_rows]))

    def transposed(self, per_bin: Floats) -> Floats:
        """J' times a vector of bins."""
        result = np.zeros_like(self.own)
        result[self.jacobian.local] = self.local * per_bin[self.jacobian.home]
        result[self._shared_rows] = np.einsum("pcb,cb->pb", self.shared, per_bin)
        return result

    def column(self, parameter: Indices, outcome: Indices) -> Floats:
        """J along each parameter, for the outcome beside it. Shaped (pairs, bins)."""
        jacobian, result = self.jacobian, np.zeros((len(parameter), len(self.roots)))
        place, is_local = jacobian.place[parameter], jacobian.is_local[parameter]
        result[~is_local] = self.shared[place[~is_local], :, outcome[~is_local]]
        place = place[is_local]
        result[is_local, jacobian.home[place]] = self.local[place, outcome[is_local]]
        return result

    def gram(self, scale: Floats) -> Floats:
        """J'J as a dense matrix summed over the batch, with J's columns multiplied by `scale`."""
        jacobian, (size, batch) = self.jacobian, self.own.shape
        total = np.zeros((size, size))
        for outcome in range(batch):
            dense = np.zeros((size, self.shared.shape[1]))
            dense[jacobian.local, jacobian.home] = self.local[:, outcome]
            dense[self._shared_rows] = self.shared[..., outcome]
            dense *= scale[:, outcome, None]
            total += dense @ dense.T
        return total

    def correction(self, inverse: Floats, step: Floats, change: Floats) -> Floats:
        """The move that undoes the part of a `change` in the means that is not linear in `step`."""
        return self.solve(inverse, self.transposed(self.times(step) - self.roots * change))

    def unabsorbed(self, inverse: Floats, changes: Floats) -> Floats:
        """What is left of `changes` to J's rows when the parameters have made up for them.

        That is (1 + J diag(inverse) J')^-1 times an array shaped (batch, bins, any).
        """
        local = self.local**2 * inverse[self.jacobian.local]
        weights = (1 + self.jacobian.by_home @ local) ** -0.5
        matrix = self.shared * np.sqrt(inverse[self._shared_rows])[:, None] * weights
        each, weights = np.ascontiguousarray(matrix.transpose(2, 0, 1)), weights.T[..., None]
        changes, turned = weights * changes, each.swapaxes(1, 2)
        if len(matrix) < matrix.shape[1]:
            return np.asarray(weights * (changes - turned @ _solve_each(each, each @ changes)))
        return np.asarray(weights * _solve_each(turned, changes))

    def solve(self, inverse: Floats, target: Floats) -> Floats:
        """The solution with 1 / `inverse` for the own diagonal. It is 0 where `inverse` is."""
        jacobian, rows = self.jacobian, self._shared_rows
        result = inverse * target
        local = self.local * inverse[jacobian.local]
        softening = 1 / (1 + jacobian.by_home @ (local * self.local))
        moved = jacobian.by_home @ (local * target[jacobian.local])
        if len(rows):
            roots, weights = np.sqrt(inverse[rows]), np.sqrt(softening)
            matrix = self.shared * roots[:, None]
            matrix *= weights
            shared = _solve_unit(matrix, roots * target[rows], weights * moved)
            result[rows] = shared = roots * shared
            moved += np.einsum("pcb,pb->cb", self.shared, shared)
        result[jacobian.local] -= local * (softening * moved)[jacobian.home]
        return result


def _solve_unit(matrix: Floats, target: Floats, offset: Floats) -> Floats:
    """Solve (1 + A A') z = target - A offset, for A shaped (parameters, bins, batch)."""
    if len(matrix) <= matrix.shape[1]:
        return _solve_gram(matrix, target - np.einsum("pcb,cb->pb", matrix, offset))
    by_bin = _solve_gram(matrix.swapaxes(0, 1), np.einsum("pcb,pb->cb", matrix, target) + offset)
    return np.asarray(target - np.einsum("pcb,cb->pb", matrix, by_bin))


def _solve_each(matrices: Floats, targets: Floats) -> Floats:
    """Solve (1 + A A') Z = target, with the batch as the first axis."""
    if (size := matrices.shape[1]) > _HUGE:
        return np.array([_solve_huge(*each) for each in zip(matrices, targets, strict=True)])
    gram = matrices @ matrices.swapaxes(1, 2)
    gram.reshape(len(gram), size * size)[:, :: size + 1] += 1
    return np.asarray(np.linalg.solve(gram, targets), dtype=float)


def _solve_huge(matrix: Floats, target: Floats) -> Floats:
    if np.count_nonzero(matrix) < _SPARSE * matrix.size:
        sparse = scipy.sparse.csr_array(matrix)
        gram = (sparse @ sparse.T).toarray()
    else:
        gram = matrix @ matrix.T
    gram.flat[:: len(gram) + 1] += 1
    factors = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return np.asarray(scipy.linalg.cho_solve(factors, target, check_finite=False), dtype=float)


def _solve_gram(matrix: Floats, target: Floats) -> Floats:
    """Solve (1 + A A') z = target."""
    size, batch = target.shape
    if size > 1 and (size > _SMALL or batch <= _FEW * size**2):
        each = np.ascontiguousarray(matrix.transpose(2, 0, 1))
        return _solve_each(each, target.T[..., None])[..., 0].T
    gram = np.einsum("ikb,jkb->ijb", matrix, matrix, order="C")
    gram.reshape(size * size, batch)[:: size + 1] += 1
    for k in range(size - 1):
        multipliers = gram[k, k + 1 :] / gram[k, k]
        gram[k + 1 :, k + 1 :] -= multipliers[:, None] * gram[k, k + 1 :]
        target[k + 1 :] -= multipliers * target[k]
    for k in reversed(range(size)):
        target[k] /= gram[k, k]
        target[:k] -= gram[:k, k] * target[k]
    return target
