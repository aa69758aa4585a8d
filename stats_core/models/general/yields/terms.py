"""A description as sparse arrays.

A *sample* is a process in one channel, and a *cell* is one bin of a sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from stats_core.models.description import Parameter
from stats_core.models.description.factors import Stage
from stats_core.models.description.features import Code4, Feature, Identity, Logarithm, Share
from stats_core.numerics.sparse import Entries, as_rows, runs, stacked
from stats_core.types import Bools, Floats, Indices

Table: TypeAlias = Stage | Literal["sample factor"]
TABLES: tuple[Table, ...] = ("shift", "shape", "bin shift", "factor", "sample factor")
_MILD = 0.5
"""A `Code4` curve whose ends lie between this and its inverse stays well above zero."""


class Rotation(NamedTuple):
    """Unit Gaussians, of which the first few names now stand for `matrix` times them all."""

    names: tuple[str, ...]
    matrix: Floats


@dataclass(frozen=True, eq=False)
class Terms:
    """yield = ((rate + shift) * exp(shape) + bin shift) * exp(factor + sample factor), by cell.

    Each of these is a table of weights, with a column for each feature and a row for each cell,
    or for each sample if it is the same in all its bins. A sample's cells are consecutive.
    """

    bins: int
    bin: Indices
    sample: Indices
    rate: Floats
    signal: Bools
    clipped: Bools
    total: Floats
    """For each sample, what it is normalised to after its shapes, or NaN if it is not."""
    weights: Mapping[Table, Entries]
    features: tuple[Feature, ...]
    parameters: tuple[Parameter, ...]
    late: Floats | None = None
    """For each cell, a shift and a factor from fixed parameters that act after its shapes."""
    rotations: tuple[Rotation, ...] = ()
    """With any, some parameters stand for mixtures of others, and not for what their names say."""

    @cached_property
    def position(self) -> dict[str, int]:
        """The index of each parameter."""
        return {parameter.name: index for index, parameter in enumerate(self.parameters)}

    @cached_property
    def owner(self) -> Indices:
        """The parameter of each feature."""
        return np.array([self.position[each.parameter] for each in self.features], dtype=np.intp)

    def of_kind(self, kind: type[Feature]) -> Bools:
        """Which features are of this kind."""
        return np.array([type(each) is kind for each in self.features], dtype=bool)

    @cached_property
    def linear(self) -> Bools:
        """Which parameters multiply a rate directly."""
        result = np.zeros(len(self.parameters), dtype=bool)
        result[self.owner[self.of_kind(Logarithm)]] = True
        return result

    @cached_property
    def dipping(self) -> Bools:
        """Which features belong to a factor that is negative somewhere."""
        result = self.of_kind(Code4)
        result[result] = [
            not _MILD < each.up < 1 / _MILD or not _MILD < each.down < 1 / _MILD
            for each in self.features
            if type(each) is Code4
        ]
        if curves := [f for f in compress(self.features, result) if isinstance(f, Code4)]:
            x = np.linspace(-1, 1, 201) + np.zeros((len(curves), 1))
            result[result] = stacked(curves).negative(x).any(axis=1)
        return result

    def multiplying(self, features: Bools) -> Entries:
        """The weights of these features in the logarithm of each cell's product of factors."""
        factor, whole = self._among("factor", features), self._among("sample factor", features)
        sizes = np.bincount(self.sample, minlength=len(self.total))
        lengths = sizes[whole.row]
        cells = runs((np.cumsum(sizes) - sizes)[whole.row], lengths)
        each = Entries(cells, whole.column.repeat(lengths), whole.value.repeat(lengths))
        return Entries.joined(factor, each)

    def adding(self, features: Bools) -> Entries:
        """The weights of these features in each cell's shift."""
        return Entries.joined(self._among("shift", features), self._among("bin shift", features))

    def _among(self, name: Table, features: Bools) -> Entries:
        return self.weights[name][features[self.weights[name].column]]

    @cached_property
    def home(self) -> Indices:
        """For each parameter, the only bin that it acts in, or -1 if there are several."""
        first, last = np.full(len(self.parameters), self.bins), np.full(len(self.parameters), -1)
        starts = np.searchsorted(self.sample, np.arange(len(self.total) + 1))
        for name, table in self.weights.items():
            ends = (table.row, table.row)
            if name == "sample factor":
                ends = (starts[table.row], starts[table.row + 1] - 1)
            np.minimum.at(first, self.owner[table.column], self.bin[ends[0]])
            np.maximum.at(last, self.owner[table.column], self.bin[ends[1]])
        return np.where(first == last, first, -1)

    def keeping(self, cells: Bools) -> "Terms":
        """These cells alone. Every parameter stays."""
        samples = np.bincount(self.sample[cells], minlength=len(self.total)) > 0
        weights = {}
        for name, table in self.weights.items():
            kept = samples if name == "sample factor" else cells
            table = table[kept[table.row]]
            weights[name] = replace(table, row=(np.cumsum(kept) - 1)[table.row])
        own = {name: getattr(self, name)[cells] for name in ("bin", "rate", "signal", "clipped")}
        own["late"] = None if self.late is None else self.late[:, cells]
        sample = (np.cumsum(samples) - 1)[self.sample[cells]]
        return replace(self, sample=sample, total=self.total[samples], weights=weights, **own)

    def beside(self, other: "Terms", parameters: tuple[Parameter, ...]) -> "Terms":
        """These cells and then the other's, which lie in the same bins."""
        column = {feature: index for index, feature in enumerate(self.features)}
        columns = np.array([column.setdefault(f, len(column)) for f in other.features], np.intp)
        weights = {}
        for name, table in other.weights.items():
            before = len(self.total if name == "sample factor" else self.rate)
            moved = Entries(table.row + before, columns[table.column], table.value)
            weights[name] = Entries.joined(self.weights[name], moved)
        both: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("bin", "rate", "signal", "clipped", "total")
        }
        both["sample"] = np.concatenate([self.sample, other.sample + len(self.total)])
        if self.late is not None or other.late is not None:
            both["late"] = np.hstack([self._late(), other._late()])
        features = tuple(column)
        return tidied(
            Terms(self.bins, weights=weights, features=features, parameters=parameters, **both)
        )

    def _late(self) -> Floats:
        return np.tile([[0.0], [1.0]], len(self.rate)) if self.late is None else self.late


class Features:
    """Evaluates features, of which those of one kind are consecutive."""

    def __init__(self, features: Sequence[Feature], position: Mapping[str, int]) -> None:
        self.size = len(features)
        self._groups: list[tuple[slice, Any, Feature]] = []
        first = 0
        for last, feature in enumerate(features, 1):
            rows = slice(first, last)
            if isinstance(feature, Share):
                self._groups.append((rows, [position[name] for name in feature.names], feature))
            elif last == len(features) or type(features[last]) is not type(feature):
                owners = np.array([position[each.parameter] for each in features[rows]])
                read = as_rows(owners) if (np.diff(owners) > 0).all() else owners
                self._groups.append((rows, read, stacked(features[rows])))
            else:
                continue
            first = last

    def values(self, x: Floats) -> Floats:
        result = np.empty((self.size, x.shape[1]))
        for rows, owners, group in self._groups:
            result[rows] = group.value(x[owners])
        return result

    def derivatives(self, x: Floats, out: Floats) -> list[tuple[slice, Floats]]:
        """Write the first derivatives to `out`. Return the rows and values of second ones."""
        bends = []
        for rows, owners, group in self._groups:
            out[rows], bend = group.derivatives(x[owners])
            if bend is not None:
                bends.append((rows, bend))
        return bends


class Signs:
    """The sign that some `dipping` features give to each cell. A clipped one gets 0 for -1."""

    def __init__(self, terms: Terms, chosen: Bools) -> None:
        features = [
            f for f, c in zip(terms.features, chosen, strict=True) if c and isinstance(f, Code4)
        ]
        self._curves, self._owners = stacked(features), terms.owner[chosen]
        table = terms.multiplying(chosen)
        table = replace(table, column=(np.cumsum(chosen) - 1)[table.column])
        self._uses = table.matrix(len(terms.rate), len(features))
        self._flipped = np.where(terms.clipped, 0.0, -1.0)[:, None]

    def __call__(self, x: Floats) -> Floats:
        flips = self._uses @ self._curves.negative(x[self._owners]).astype(float)
        return np.where(flips % 2 == 1, self._flipped, 1.0)


def tidied(terms: Terms) -> Terms:
    """Without the features that have no weight, and with the rest in order of kind."""
    weights = {name: t.summed() if len(t) else t for name, t in terms.weights.items()}
    used = np.unique(np.concatenate([table.column for table in weights.values()])).tolist()

    ranks = {
        kind: (kind.slight, kind not in (Identity, Logarithm), kind.__name__)
        for kind in {type(each) for each in terms.features}
    }

    def order(index: int) -> tuple[Any, ...]:
        feature = terms.features[index]
        return ranks[type(feature)], getattr(feature, "order", 0), terms.position[feature.parameter]

    used.sort(key=order)
    column = np.zeros(len(terms.features), dtype=np.intp)
    column[used] = np.arange(len(used))
    weights = {name: replace(table, column=column[table.column]) for name, table in weights.items()}
    return replace(terms, weights=weights, features=tuple(terms.features[i] for i in used))
