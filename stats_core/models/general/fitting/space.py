"""What a fit needs to know of a model besides its yields: constraints, bounds, scales and costs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from stats_core.models.description.constraints import Constraint
from stats_core.models.description.features import ZERO, Logarithm, Share
from stats_core.models.general.yields.jacobian import Jacobian
from stats_core.models.general.yields.kernel import Kernel, exact_yields
from stats_core.models.general.yields.terms import Terms
from stats_core.numerics.sparse import Entries, Matrix, as_rows, stacked
from stats_core.types import Bools, Floats

_STRIDE = 1.5
"""The most that one step may change the logarithm of a yield."""
_MAX_GROWTH = 100.0
"""The most that one step may multiply a linear parameter by."""
_CHUNK_ELEMENTS = 600_000
"""About as many numbers as stay in a processor's cache."""
_CANCELLING = 1 / 6
"""With this share of its size in shifts, a signal vanishes at five standard deviations."""
_LARGE = 30
_CHUNKS = (8, 3000)


class Space:
    """Arrays are columns with a row for each nuisance parameter, and a last one for mu."""

    def __init__(self, terms: Terms) -> None:
        self.terms, self.kernel = terms, Kernel(terms)
        self.size = self.kernel.size
        self.large = self.size > _LARGE
        """Whether each parameter tends to do little, and each fit costs much."""
        parameters = terms.parameters
        kinds = defaultdict(list)
        for row, parameter in enumerate(parameters):
            if parameter.constraint is not None:
                kinds[type(parameter.constraint)].append(row)
        self.constraints: list[tuple[Any, Constraint]] = [
            (as_rows(rows), stacked([parameters[row].constraint for row in rows]))  # type: ignore[misc]
            for kind, rows in sorted(kinds.items(), key=lambda each: each[0].counted)
        ]
        self.free: Bools = np.array([[p.constraint is None] for p in parameters] + [[True]])
        self.counted: Bools = self.each(lambda c, _: c.counted, np.zeros((self.size, 1))) > 0
        self.linear: Bools = np.append(terms.linear, True)[:, None] | self.counted
        """Those that stay above zero, and whose size sets their scale."""
        rows = [(p.low, p.high, p.nominal, p.measured) for p in parameters]
        columns: list[Floats] = np.hsplit(np.array([*rows, (0, np.inf, 1, 0)], dtype=float), 4)
        low, self.high, self.nominal, self.measured = columns
        self.low: Floats = np.where(self.linear, np.maximum(low, ZERO), low)
        self.error: Floats = self.each(lambda c, aux: c.error(aux), 0 * self.measured)
        """The width of each constraint, or for a count that of no events. 0 if there is none."""
        powers = self.powers.times(terms.rate[self.powers.row])
        events = np.bincount(powers.column, np.abs(powers.value), self.size)[
            :, None
        ] + ~self.free / (self.error + self.free)
        self.unit: Floats = 1 / np.where(self.linear & (events > 1e-30), events, 1.0)
        """The value of a linear parameter that gives about one event, or one error."""

    @cached_property
    def jacobian(self) -> Jacobian:
        return Jacobian(self.kernel)

    def each(self, method: Callable[..., Any], *arrays: Floats) -> Floats:
        """Call `method` on each kind of constraint with its rows of `arrays`. Free rows get 0."""
        result = np.zeros(np.broadcast(*arrays).shape)
        for rows, constraint in self.constraints:
            result[rows] = method(constraint, *(array[rows] for array in arrays))
        return result

    def constraint_change(self, old: Floats, new: Floats, aux: Floats) -> Floats:
        """The rise in the constraints' share of -ln L, for each outcome."""
        total = np.zeros(new.shape[1])
        for rows, constraint in self.constraints:
            total += constraint.change(old[rows], new[rows], aux[rows]).sum(axis=0)
        return total

    def scale(self, x: Floats) -> Floats:
        """The size of a change that matters to each parameter."""
        return np.asarray(np.maximum(np.abs(x) * self.linear, self.unit))

    def longest_step(self, x: Floats) -> Floats:
        """How far one step may take each parameter."""
        return np.asarray(np.maximum(np.abs(x) * self._growth[0], self._growth[1]))

    @cached_property
    def _growth(self) -> tuple[Floats, Floats]:
        least = np.where(self.linear, _MAX_GROWTH * self.unit, self.stride)
        return np.where(self.linear, _MAX_GROWTH, 0.0), least

    def place(self, values: Floats, mu: Floats | float = 0.0) -> Floats:
        """Values shaped (batch, nuisance parameters), as vectors that end with `mu`."""
        x = np.empty((self.size, len(values)))
        x[:-1], x[-1] = values.T, mu
        return x

    @cached_property
    def powers(self) -> Entries:
        """The power of each linear parameter, and of mu, in each cell."""
        table = self.kernel.multiplying
        table = table[np.append(self.terms.of_kind(Logarithm), True)[table.column]]
        return Entries(table.row, self.kernel.owner[table.column], table.value)

    @cached_property
    def degree(self) -> Floats:
        """The highest power of each linear parameter, and at least 1."""
        result = np.ones(self.size)
        np.maximum.at(result, self.powers.column, self.powers.value)
        return result[:, None]

    @cached_property
    def rising(self) -> Matrix:
        """The matrix that sums, for each linear parameter, the cells that grow with it."""
        return self.powers[self.powers.value > 0].transposed(self.kernel.cells, self.size)

    @cached_property
    def reach(self) -> Floats:
        """One error of each parameter that is not linear. If it is free, a typical move."""
        return np.where(self.free, np.minimum((self.high - self.low) / 2, 1), self.error)

    def moves(self, table: Entries) -> tuple[Entries, Entries]:
        """What a table adds up to in each cell as each parameter goes one `reach` down, and up."""
        kernel, terms = self.kernel, self.terms
        table = table[~np.append(terms.of_kind(Logarithm), True)[table.column]]
        x = (self.nominal + self.reach * [0, -1, 1]).clip(np.where(self.linear, ZERO, -np.inf))
        values = kernel.features.values(x)
        changes = values[:, 1:] - values[:, :1]
        if (shares := terms.of_kind(Share)).any():
            slopes = kernel.slopes(x[:, :1]).first * self.reach[kernel.owner]
            changes[shares] = (slopes[:-1][shares] * [-1, 1]).clip(-1, 1)
        pairs = table.row * self.size + kernel.owner[table.column]
        places, which = np.unique(pairs, return_inverse=True)
        down, up = (
            Entries.of(*np.divmod(places, self.size), np.bincount(which, table.value * side))
            for side in changes[table.column].T
        )
        return down, up

    @cached_property
    def log_moves(self) -> tuple[Entries, Entries]:
        """The `moves` of the logarithms of the yields."""
        return self.moves(Entries.joined(self.kernel.multiplying, self.terms.weights["shape"]))

    @cached_property
    def stride(self) -> Floats:
        """A move of each parameter that multiplies no yield by more than about four."""
        steepest = np.full(self.size, 1e-9)
        for side in self.log_moves:
            np.maximum.at(steepest, side.column, np.abs(side.value.clip(-1)))
        return np.asarray(_STRIDE * (self.reach + ZERO) / steepest[:, None])

    @cached_property
    def signed(self) -> Bools:
        """The bins whose mean can go below zero, even with mu above it."""
        terms, cells = self.terms, self.terms.rate < 0
        cells[terms.weights["bin shift"].row] = True
        cells[terms.weights["shift"].row] |= ~terms.clipped[terms.weights["shift"].row]
        dipping = terms.multiplying(terms.dipping).row
        cells[dipping] |= ~terms.clipped[dipping]
        return np.bincount(terms.bin, cells, terms.bins)[:, None] > 0

    @cached_property
    def has_signal(self) -> Bools:
        """The bins that hold signal."""
        return np.bincount(self.terms.bin, self.terms.signal, self.terms.bins)[:, None] > 0

    @cached_property
    def typical(self) -> Floats:
        """The nominal parameters, but with none of the linear ones at zero."""
        return np.where(self.linear & (self.nominal <= 0), self.unit, self.nominal)

    @cached_property
    def sizes(self) -> Floats:
        """The size of each cell's yield and shifts."""
        sizes = np.abs(exact_yields(self.kernel, self.typical)[:, 0])
        return np.asarray(sizes + np.sqrt(self.shift_variances))

    @cached_property
    def shift_variances(self) -> Floats:
        """The sum of the squares of each cell's shifts."""
        shifts = self.terms.adding(self.terms.owner >= 0)
        return np.bincount(shifts.row, shifts.value**2, self.kernel.cells).astype(float)

    @cached_property
    def events(self) -> Floats:
        """The size of each bin's background and shifts, or failing that one event."""
        terms = self.terms
        total = np.bincount(terms.bin, self.sizes * ~terms.signal, terms.bins)[:, None]
        return np.where(total > 0, total, 1.0)

    @cached_property
    def signal_events(self) -> Floats:
        """The size of each bin's signal and its shifts, at mu = 1."""
        terms = self.terms
        return np.bincount(terms.bin, self.sizes * terms.signal, terms.bins)[:, None].astype(float)

    @cached_property
    def cancellable(self) -> bool:
        """Whether the signal's shifts could take all of it away, in a toy."""
        signal, variances = self.terms.signal, self.shift_variances
        return bool(np.sqrt(variances)[signal].sum() > _CANCELLING * self.sizes[signal].sum())

    @cached_property
    def _elements(self) -> int:
        """How many numbers one step of one fit keeps at hand."""
        kernel = self.kernel
        return 2 * self.jacobian.size + 3 * kernel.cells + 2 * kernel.columns + 6 * self.size

    @cached_property
    def chunk(self) -> int:
        """How many outcomes to fit at once."""
        least = min(_CHUNKS[0], 1 + 20 * _CHUNK_ELEMENTS // self._elements)
        # With curved features a few fits take many steps, and larger batches share that cost.
        curved = self.large and any(feature.curved for feature in self.terms.features)
        elements = _CHUNK_ELEMENTS * (4 if curved else 1)
        return int(np.clip(elements // self._elements, least, _CHUNKS[1]))

    def chunks(self, size: int, weight: int = 1) -> Iterator[slice]:
        """Slices of a batch, in which each outcome needs the memory of `weight` fits."""
        step = max(self.chunk // weight, 1)
        return (slice(start, min(start + step, size)) for start in range(0, size, step))

    @cached_property
    def work(self) -> int:
        """The cost of a toy's two fits, in units of roughly a tenth of a microsecond."""
        sides = sorted([self.terms.bins, len(self.jacobian.shared)])
        return int(0.3 * self._elements + 0.1 * self.kernel.cost + 0.006 * sides[0] ** 2 * sides[1])
