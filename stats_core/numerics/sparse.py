"""Sparse matrices, and other ways of working on many rows of a batch at once."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy

from stats_core.types import Floats, Indices

Kind = TypeVar("Kind")

_SPARSE_ENTRY, _SPARSE_CALL = 8, 60_000
"""What an entry of a sparse product costs, and the call itself, in entries of a dense one."""


def stacked(items: Sequence[Kind]) -> Kind:
    """One dataclass whose fields are columns of those of `items`, so its methods serve them all."""
    result = object.__new__(type(items[0]))
    for field in fields(result):  # type: ignore[arg-type]
        column = np.array([getattr(item, field.name) for item in items])
        object.__setattr__(result, field.name, column[:, None])
    return result


def as_rows(indices: Any) -> Indices | slice:
    """A slice if the rising indices have no gaps, since that selects rows without copying them."""
    rows = np.asarray(indices, dtype=np.intp)
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return slice(rows[0], rows[-1] + 1)
    return rows


@dataclass(frozen=True, eq=False)
class Entries:
    """The filled entries of a matrix. Those at one place add up."""

    row: Indices
    column: Indices
    value: Floats

    @classmethod
    def of(cls, row: Any, column: Any, value: Any = 1.0) -> "Entries":
        row, column, value = (a.ravel() for a in np.broadcast_arrays(row, column, value))
        return cls(row.astype(np.intp), column.astype(np.intp), value.astype(float))

    @classmethod
    def joined(cls, *parts: "Entries") -> "Entries":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, chosen: Any) -> "Entries":
        return Entries(self.row[chosen], self.column[chosen], self.value[chosen])

    def times(self, factor: Any) -> "Entries":
        return Entries(self.row, self.column, self.value * factor)

    def summed(self) -> "Entries":
        """With one entry at each place, and none that is zero."""
        width = self.column.max(initial=0) + 1
        places, which = np.unique(self.row * width + self.column, return_inverse=True)
        value = np.bincount(which, self.value, len(places)).astype(float)
        return Entries(*np.divmod(places, width), value)[value != 0]

    def matrix(self, rows: int, columns: int) -> "Matrix":
        return Matrix(self, (rows, columns))

    def transposed(self, rows: int, columns: int) -> "Matrix":
        """The transpose of `matrix`."""
        return Matrix(Entries(self.column, self.row, self.value), (columns, rows))

    def dense(self, rows: int, columns: int) -> Floats:
        flat = np.bincount(self.row * columns + self.column, self.value, rows * columns)
        return flat.astype(float, copy=False).reshape(rows, columns)


class Matrix:
    """Multiplies as a dense or a sparse matrix, whichever is faster for the batch in hand."""

    def __init__(self, entries: Entries, shape: tuple[int, int]) -> None:
        self._entries, self._shape = entries, shape
        waste = shape[0] * shape[1] - _SPARSE_ENTRY * len(entries)
        # Even one column has to fetch the whole of a dense matrix, which costs as much as a few.
        self._widest_dense = _SPARSE_CALL / waste - 2 if waste > 0 else np.inf

    @cached_property
    def dense(self) -> Floats:
        return self._entries.dense(*self._shape)

    @cached_property
    def sparse(self) -> Any:
        entries = self._entries
        return scipy.sparse.csr_array((entries.value, (entries.row, entries.column)), self._shape)

    def __matmul__(self, other: Floats) -> Floats:
        dense = (other.shape[-1] if other.ndim > 1 else 1) < self._widest_dense
        result: Floats = self.dense.dot(other) if dense else self.sparse @ other
        return result


def adding(group: Indices, groups: int) -> Matrix:
    """The matrix that adds up rows by their group."""
    return Entries.of(group, np.arange(len(group))).matrix(groups, len(group))


def runs(starts: Indices, lengths: Indices) -> Indices:
    """The indices of consecutive runs, one after another."""
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(lengths.sum()) + np.repeat(starts - ends + lengths, lengths))


def dot(first: Floats, second: Floats) -> Floats:
    """For each outcome, the sum over rows of the product."""
    if first.shape[1] == 1:  # `einsum` takes longer to start than this takes to finish
        return np.asarray(first[:, 0].dot(second))
    result: Floats = np.einsum("pb,pb->b", first, second)
    return result
