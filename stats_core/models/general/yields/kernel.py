"""The expected counts and their derivatives, for many sets of parameters at once.

The batch is the last axis here. A vector `x` lists the nuisance parameters and then mu.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stats_core.models.description.features import ZERO, InQuadrature, Logarithm
from stats_core.models.general.yields.terms import Features, Signs, Table, Terms
from stats_core.numerics.sparse import Entries, Matrix, adding, as_rows
from stats_core.types import Floats

_LARGEST_EXPONENT = 200.0
_CACHED, _LEAST_BATCH, _MOST_VALUES = 250_000, 128, 1_000_000
"""A batch stays in a processor's cache, unless it would then be too small for its overhead."""
_ROUNDING = 0.1
"""The corner of a clipped rate is rounded off over this share of its largest shift."""
_UNNOTICED = 0.004
"""But over no more than this share of its bin's background, or of the square root of that."""
_UNNOTICED_SIGNAL = 0.002
"""Or for a signal, than this share of all of it."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The yield of each cell. The other arrays are None in a model that has no use for them."""

    yields: Floats
    factor: Any = None
    """The product of its factors."""
    gain: Any = None
    """How the clipped, shaped and normalised rate follows a shift."""
    shaped: Any = None
    """That rate."""
    shifted: Any = None
    """And the rate before it was clipped."""
    pooled: Any = None
    """How its yield follows a shift that adds in quadrature."""


class Slopes(NamedTuple):
    """The first derivative of each feature and then of ln(mu), and some of the second ones."""

    first: Floats
    second: list[tuple[slice, Floats]]


class _Weights:
    """A table as a matrix, in both directions."""

    def __init__(self, table: Entries, rows: int, columns: int) -> None:
        self.forward, self.backward = table.matrix(rows, columns), table.transposed(rows, columns)


class _Pools(_Weights):
    """Shifts that move a mean by hypot(factor * weight, ...). Each cell takes its part of that.

    The derivative along the logarithm of a cell's factor is then still that cell's yield.
    """

    def __init__(self, table: Entries, rows: int, columns: int) -> None:
        super().__init__(table, rows, columns)
        _, self._pool = np.unique(table.column, return_inverse=True)
        self.table, self._by_pool = table, adding(self._pool, self._pool.max() + 1)

    def shares(self, factor: Floats) -> Floats:
        errors, result = factor[self.table.row] * self.table.value[:, None], np.zeros_like(factor)
        totals = np.sqrt(self._by_pool @ errors**2) + ZERO**2
        result[self.table.row] = errors / totals[self._pool]
        return result


class Kernel:
    """Unless it is `rounded`, clipping makes sharp corners, at which fits are slow."""

    def __init__(self, terms: Terms, *, rounded: bool = True) -> None:
        self.terms, self.size = terms, len(terms.parameters) + 1
        self.cells, self.columns = len(terms.rate), len(terms.features) + 1
        self.owner = np.append(terms.owner, self.size - 1)
        """The parameter of each column. The last column is mu's."""
        self.rate, self.signal = terms.rate[:, None], as_rows(np.flatnonzero(terms.signal))
        self.features = Features(terms.features, terms.position)
        self.by_bin = adding(terms.bin, terms.bins)
        self.by_parameter = adding(self.owner, self.size)
        self._signal = terms.signal.astype(float)

        tables = dict(terms.weights)
        self._by_sample = adding(terms.sample, len(terms.total))
        if self.cells == len(terms.total):
            tables["factor"] = Entries.joined(tables["factor"], tables.pop("sample factor"))
        self._normalised = ~np.isnan(terms.total)[:, None]
        pooled = terms.of_kind(InQuadrature)[tables["bin shift"].column]
        self.pools = None
        if pooled.any():
            self.pools = _Pools(tables["bin shift"][pooled], self.cells, self.columns - 1)
            tables["bin shift"] = tables["bin shift"][~pooled]
        self.morphs = bool(
            terms.clipped.any() or self._normalised.any() or len(tables["shape"]) or self.pools
        )
        if not self.morphs:
            tables["bin shift"] = Entries.joined(tables["bin shift"], tables.pop("shift"))
        self._weights: Mapping[Table, _Weights] = {
            name: _Weights(
                table, len(terms.total) if name == "sample factor" else self.cells, self.columns - 1
            )
            for name, table in tables.items()
            if len(table) or name == "factor"
        }
        self.shifted = self.morphs or "bin shift" in self._weights
        self._signs = Signs(terms, terms.dipping) if terms.dipping.any() else None
        self._corner = _corners(terms) * rounded + ZERO if self.morphs else np.empty(0)

    @property
    def cost(self) -> int:
        """Roughly the nanoseconds that the yields and their gradient take, for one outcome."""
        return 4 * (self.cells + self.columns) + sum(map(len, self.terms.weights.values())) // 4

    def batches(self, size: int) -> list[slice]:
        """Slices of a batch for which yields and gradients are quickest."""
        values = self.cells + self.columns + self.size
        step = max(_CACHED // values, min(_LEAST_BATCH, 1 + _MOST_VALUES // values))
        return [slice(start, min(start + step, size)) for start in range(0, size, step)]

    def at(self, x: Floats) -> Cells:
        values, weights = self.features.values(x), self._weights
        factor = weights["factor"].forward @ values
        if "sample factor" in weights:
            factor += (weights["sample factor"].forward @ values)[self.terms.sample]
        np.exp(np.minimum(factor, _LARGEST_EXPONENT, out=factor), out=factor)
        late, pooled = self.terms.late, None
        if late is not None:
            factor *= late[1, :, None]
        shares = self.pools.shares(factor) if self.pools else 1.0
        factor[self.signal] *= x[-1]
        if self._signs is not None:
            factor *= self._signs(x)
        if not self.shifted:
            factor *= self.rate
            return Cells(factor)
        shaped, gain, shifted = self._morphed(values) if self.morphs else (None, None, None)
        rate = self.rate if shaped is None else shaped
        if late is not None:
            rate = rate + late[0, :, None]
        if self.pools:
            rate, pooled = rate + shares * (self.pools.forward @ values), shares * factor
        if "bin shift" in weights:
            rate = rate + weights["bin shift"].forward @ values
        return Cells(rate * factor, factor, gain, shaped, shifted, pooled)

    def _morphed(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        terms, weights = self.terms, self._weights
        rate = self.rate + np.zeros(values.shape[1])
        if "shift" in weights:
            rate += weights["shift"].forward @ values
        gain = (rate * (0.5 / self._corner) + 0.5).clip(0, 1)
        gain[~terms.clipped] = 1
        shifted, rate = rate, np.where(gain < 1, self._corner * gain**2, rate)
        scale: Any = 1.0
        if "shape" in weights:
            scale = np.exp((weights["shape"].forward @ values).clip(max=_LARGEST_EXPONENT))
        if self._normalised.any():
            totals = self._by_sample @ (rate * scale) + ZERO
            scale = (
                scale * np.where(self._normalised, terms.total[:, None] / totals, 1)[terms.sample]
            )
        return rate * scale, gain * scale, shifted

    def slopes(self, x: Floats) -> Slopes:
        first = np.empty((self.columns, x.shape[1]))
        np.divide(1, x[-1] + ZERO * (x[-1] == 0), out=first[-1])
        return Slopes(first, self.features.derivatives(x, first))

    def pull(self, cells: Cells, per_bin: Floats) -> tuple[Floats, Floats]:
        """The derivative of sum(per_bin * mean) along each column, and each cell's share of it."""
        weights, per_cell = self._weights, per_bin[self.terms.bin]
        shares = per_cell * cells.yields
        result = np.empty((self.columns, per_bin.shape[1]))
        result[:-1], result[-1] = weights["factor"].backward @ shares, self._signal @ shares
        if "sample factor" in weights:
            result[:-1] += weights["sample factor"].backward @ (self._by_sample @ shares)
        if self.pools:
            result[:-1] += self.pools.backward @ (per_cell * cells.pooled)
        if cells.factor is not None:
            per_cell *= cells.factor
        if "bin shift" in weights:
            result[:-1] += weights["bin shift"].backward @ per_cell
        if cells.shaped is not None and cells.gain is not None:
            if self._normalised.any():
                totals = np.where(self._normalised, self.terms.total[:, None] + ZERO, np.inf)
                per_cell -= (self._by_sample @ (per_cell * cells.shaped) / totals)[
                    self.terms.sample
                ]
            if "shape" in weights:
                result[:-1] += weights["shape"].backward @ (per_cell * cells.shaped)
            if "shift" in weights:
                result[:-1] += weights["shift"].backward @ (per_cell * cells.gain)
        return result, shares

    @cached_property
    def multiplying(self) -> Entries:
        """The weights in each cell's logarithm, with mu's but without those of slight features."""
        signal = Entries.of(np.flatnonzero(self.terms.signal), self.columns - 1)
        return Entries.joined(self.terms.multiplying(self._marked), signal)

    @cached_property
    def _marked(self) -> Any:
        return np.array([not feature.slight for feature in self.terms.features], dtype=bool)

    @cached_property
    def _squares(self) -> Matrix:
        table = self.multiplying
        logarithmic = np.append(self.terms.of_kind(Logarithm), True)[table.column]
        squares = table.times(table.value - logarithmic)
        return squares[squares.value != 0].transposed(self.cells, self.columns)

    @cached_property
    def _morph_squares(self) -> list[Matrix]:
        tables = self.terms.weights["shift"], self.terms.weights["shape"]
        return [table.times(table.value).transposed(self.cells, self.columns) for table in tables]

    def bending(
        self, cells: Cells, slopes: Slopes, per_bin: Floats, pulled: Floats, shares: Floats
    ) -> Floats:
        """Roughly, the second derivative along each parameter of what `pull` was given."""
        result = self._squares @ shares
        if cells.shifted is not None:
            corner = (np.abs(cells.shifted) < self._corner) * (0.5 / self._corner)
            per_cell, (shifts, shapes) = per_bin[self.terms.bin] * cells.factor, self._morph_squares
            result += shifts @ (per_cell * corner) + shapes @ (per_cell * cells.shaped)
        result *= slopes.first
        result *= slopes.first
        for rows, second in slopes.second:
            result[rows] += second * pulled[rows]
        return self.by_parameter @ result


def _corners(terms: Terms) -> Floats:
    widths, shifts = np.zeros(len(terms.rate)), terms.weights["shift"]
    np.maximum.at(widths, shifts.row, _ROUNDING * np.abs(shifts.value))
    events = np.bincount(terms.bin, np.abs(terms.rate) * ~terms.signal, terms.bins)[terms.bin]
    signal = _UNNOTICED_SIGNAL * np.abs(terms.rate[terms.signal]).sum()
    most = np.where(terms.signal, signal, _UNNOTICED * np.minimum(events, np.sqrt(events)))
    return np.asarray(terms.clipped * most.clip(0.01 * widths, widths))[:, None]


def exact_yields(kernel: Kernel, x: Floats) -> Floats:
    """The yield of each cell, for parameters that may be exactly zero."""
    x = x.copy()
    linear = np.flatnonzero(kernel.terms.linear)
    x[linear] = np.maximum(x[linear], ZERO)
    cells = kernel.at(x)
    # Only a parameter at zero gives so little, and it must give no events at all.
    least = 1e15 * ZERO * (np.abs(kernel.rate) if cells.factor is None else 1)
    return np.where(np.abs(cells.yields) < least, 0.0, cells.yields)
