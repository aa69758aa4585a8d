"""The derivatives of the means along every parameter, from which a fit takes its steps."""

from dataclasses import replace

import numpy as np

from stats_core.models.description.features import ZERO, InQuadrature
from stats_core.models.general.yields.kernel import Cells, Kernel, Slopes
from stats_core.numerics.sparse import Entries, adding
from stats_core.types import Floats, Indices

_TOGETHER = 32
"""How many normalised samples make one dense product. Neighbours share their bins."""


class Jacobian:
    """The derivatives of the means, but for slight features.

    A parameter that acts in one bin is *local*, and needs one number. The others, of which mu is
    the last, are *shared*.
    """

    def __init__(self, kernel: Kernel) -> None:
        terms, self._bins = kernel.terms, kernel.terms.bins
        home = np.append(terms.home, -1)
        self.local, self.shared = np.flatnonzero(home >= 0), np.flatnonzero(home < 0)
        self.is_local, self.home = home >= 0, home[self.local]
        self.place = np.where(self.is_local, self.is_local.cumsum(), (home < 0).cumsum()) - 1
        """Where each parameter comes among those of its kind."""
        self.by_home = adding(self.home, terms.bins)
        self.size = len(self.local) + len(self.shared) * terms.bins
        first_slot = np.empty(kernel.size, dtype=np.intp)
        first_slot[self.local] = np.arange(len(self.local)) - self.home
        first_slot[self.shared] = len(self.local) + np.arange(len(self.shared)) * terms.bins

        # Each table weighs one of the sources that `__call__` lists.
        weights = terms.weights
        tables = [kernel.multiplying, weights["bin shift"], weights["shift"], weights["shape"]]
        blocks = [0, 1, 1 + kernel.morphs, 3]
        if kernel.pools:
            tables[1] = tables[1][~terms.of_kind(InQuadrature)[tables[1].column]]
            tables, blocks = [*tables, kernel.pools.table], [*blocks, 4]
        offsets = np.multiply(blocks, kernel.cells)
        sources = kernel.cells * (1 + kernel.shifted + 2 * kernel.morphs + bool(kernel.pools))
        table = Entries.joined(*tables)
        source = table.row + np.repeat(offsets, [len(each) for each in tables])
        slot = first_slot[kernel.owner[table.column]] + terms.bin[table.row]

        # Each parameter's first feature goes straight to its slot, and the others by way of a sum.
        self._main: Indices = np.zeros(kernel.size, dtype=np.intp)
        self._main[kernel.owner[::-1]] = np.arange(kernel.columns)[::-1]
        main = self._main[kernel.owner[table.column]] == table.column
        self._direct = Entries(slot, source, table.value)[main].matrix(self.size, sources)
        pairs, pair = np.unique((slot * kernel.columns + table.column)[~main], return_inverse=True)
        slots, self._column = np.divmod(pairs, kernel.columns)
        self._others = Entries(pair, source[~main], table.value[~main]).matrix(len(pairs), sources)
        self._into_slots = adding(slots, self.size)
        normalises = not np.isnan(terms.total).all()
        self._normalising = _Normalising(kernel, self) if normalises else None

    def __call__(self, cells: Cells, slopes: Slopes) -> tuple[Floats, Floats]:
        """Shaped (local, batch) and (shared, bins, batch)."""
        sources = cells.yields
        if cells.factor is not None:
            gained = (
                []
                if cells.gain is None
                else [cells.factor * cells.gain, cells.factor * cells.shaped]
            )
            pooled = [] if cells.pooled is None else [cells.pooled]
            sources = np.concatenate([sources, cells.factor, *gained, *pooled])
        flat, split = self._direct @ sources, len(self.local)
        local, shared = flat[:split], flat[split:].reshape(len(self.shared), self._bins, -1)
        local *= slopes.first[self._main[self.local]]
        shared *= slopes.first[self._main[self.shared], None]
        if len(self._column):
            others = self._others @ sources
            others *= slopes.first[self._column]
            flat += self._into_slots @ others
        if self._normalising:
            self._normalising.subtract_from(shared, cells, slopes)
        return local, shared


class _Normalising:
    """What a shared parameter adds to a normalised template, all its bins give back in proportion.

    Without this, steps miss the narrow valleys of large counts wherever a template is clipped or
    is morphed in its logarithm.
    """

    def __init__(self, kernel: Kernel, jacobian: Jacobian) -> None:
        terms, shapes = kernel.terms, kernel.terms.weights["shape"]
        is_normalised = ~np.isnan(terms.total)
        rank, self._samples = is_normalised.cumsum() - 1, int(is_normalised.sum())
        table = Entries.joined(
            terms.weights["shift"], replace(shapes, row=shapes.row + kernel.cells)
        )
        sample = terms.sample[table.row % kernel.cells]
        kept = is_normalised[sample] & ~jacobian.is_local[kernel.owner[table.column]]
        table, sample = table[kept], sample[kept]
        pairs, pair = np.unique(rank[sample] * kernel.columns + table.column, return_inverse=True)
        shares = Entries(pair, table.row, table.value / (terms.total[sample] + ZERO))
        self._growth = shares.matrix(len(pairs), 2 * kernel.cells)
        of_pair, self._column = np.divmod(pairs, kernel.columns)
        place = jacobian.place[kernel.owner[self._column]]
        self._by_parameter = adding(
            place * self._samples + of_pair, len(jacobian.shared) * self._samples
        )
        cells = np.flatnonzero(is_normalised[terms.sample])
        starts = np.searchsorted(rank[terms.sample[cells]], np.arange(0, self._samples, _TOGETHER))
        self._groups = [
            (each, rank[terms.sample[each]], terms.bin[each])
            for each in np.split(cells, starts[1:])
        ]

    def subtract_from(self, shared: Floats, cells: Cells, slopes: Slopes) -> None:
        growth = self._growth @ np.concatenate([cells.gain, cells.shaped])
        growth *= slopes.first[self._column]
        growth = (self._by_parameter @ growth).reshape(len(shared), self._samples, -1)
        yields = cells.shaped * cells.factor
        for own, sample, bin in self._groups:
            samples, bins = (slice(each.min(), each.max() + 1) for each in (sample, bin))
            templates = np.zeros((yields.shape[1], np.ptp(sample) + 1, np.ptp(bin) + 1))
            templates[:, sample - samples.start, bin - bins.start] = yields[own].T
            by_outcome = np.ascontiguousarray(growth[:, samples].transpose(2, 0, 1))
            shared[:, bins] -= (by_outcome @ templates).transpose(1, 2, 0)
