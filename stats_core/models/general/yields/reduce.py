"""The simplest terms that have the same likelihood ratios."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError
from stats_core.models.description import Correlation, Description, Parameter
from stats_core.models.description.constraints import Gaussian
from stats_core.models.description.features import (
    RIPPLES,
    ZERO,
    Blend,
    Code4,
    Feature,
    Identity,
    InQuadrature,
    Logarithm,
    Ripple,
)
from stats_core.models.general.yields.tabulate import Layout, layout_of, parameters_of, tabulate
from stats_core.models.general.yields.terms import Features, Rotation, Signs, Terms, tidied
from stats_core.numerics.sparse import Entries, runs, stacked
from stats_core.types import Floats, Indices

_MOST_EVENTS = 1e100
_MANY_CURVES = 4
"""With this many `Code4` curves on average, parameters are quicker to expand in ripples."""
_RIPPLE_ERROR = 1e-8
"""A curve is expanded only if that changes its factor by less than this fraction."""
_RANK = 1e-12
"""A singular value below this share of the largest is rounding."""

_backgrounds: deque[tuple[object, Terms]] = deque(maxlen=1)
"""The last one compiled, after what it was made from. The signal points of a grid all share it."""


def simplify(description: Description, *, rotate: bool) -> Terms:
    """Fold in fixed parameters, drop what has no effect, and if `rotate` merge what acts as one."""
    signal = _compiled(layout_of(description, signal=True), description.parameters)
    terms = _background(description).beside(signal, description.parameters)
    _check_possible(description, terms)
    terms = _with_ripples(terms)
    for correlation in description.correlations:
        terms = _decorrelated(terms, correlation)
    terms = _with_used_parameters(terms)
    return _rotated(terms) if rotate else terms


def _background(description: Description) -> Terms:
    layout = layout_of(description, signal=False)
    used = parameters_of(layout)
    # Only fixed values matter here. A signal may change the others' constraints, and their order.
    fixed = {each.name: each for each in description.parameters if each.fixed and each.name in used}
    for source, terms in tuple(_backgrounds):
        if source == (layout, fixed):
            return terms
    parameters = tuple(fixed.get(name) or Parameter(name) for name in sorted(used))
    terms = _with_ripples(_compiled(layout, parameters))
    _backgrounds.append(((layout, fixed), terms))
    return terms


def _compiled(layout: Layout, parameters: tuple[Parameter, ...]) -> Terms:
    """Without fixed parameters, and without the cells that are always empty."""
    terms = _without_fixed(tabulate(layout, parameters, merge=True))
    shifted = np.bincount(terms.adding(terms.owner >= 0).row, minlength=len(terms.rate)) > 0
    if terms.late is not None:
        shifted |= terms.late[0] != 0
    filled = shifted | (terms.rate != 0)
    return terms if filled.all() else tidied(terms.keeping(filled))


def _without_fixed(terms: Terms) -> Terms:
    fixed = np.array([parameter.fixed for parameter in terms.parameters], dtype=bool)
    if not (folded := fixed[terms.owner]).any():
        return terms
    x = np.array([[parameter.nominal] for parameter in terms.parameters], dtype=float)
    for index in np.flatnonzero(fixed & terms.linear & (x[:, 0] < 0)):
        raise InputError(
            "rate",
            f"{terms.parameters[index].name!r} multiplies a rate, so it cannot be fixed at "
            f"{x[index, 0]:g}. Check the values and bounds of the parameters.",
        )
    vanishing = terms.of_kind(Logarithm) & (x[terms.owner, 0] == 0)
    x[terms.linear] = x[terms.linear].clip(ZERO)
    values = Features(terms.features, terms.position).values(x)[:, 0] * folded
    values[vanishing & folded] = -1e6  # so that its exponential is exactly zero

    def total(table: Entries, size: int = len(terms.rate)) -> Floats:
        return np.bincount(table.row, table.value * values[table.column], size).astype(float)

    tables = terms.weights
    whole = np.exp(total(tables["sample factor"], len(terms.total)).clip(max=300))
    outer = whole[terms.sample] * np.exp(total(tables["factor"]).clip(max=300))
    if (dips := terms.dipping & folded).any():
        outer *= Signs(terms, dips)(x)[:, 0]
    # A fixed shift that adds in quadrature is shared out as it is before a fit.
    shifts = tables["bin shift"]
    pools = np.sqrt(np.bincount(shifts.column, shifts.value**2))[shifts.column] + ZERO
    shares = np.where(terms.of_kind(InQuadrature)[shifts.column], shifts.value / pools, 1)
    added, late = total(shifts.times(shares)), None
    # What is clipped or normalised cannot take in what acts afterwards.
    if (morphed := terms.clipped | ~np.isnan(terms.total)[terms.sample]).any():
        late = np.where(morphed, [added, outer], [[0], [1]])
        added, outer = np.where(morphed, [[0], [1]], [added, outer])
    inner = outer * np.exp(total(tables["shape"]).clip(max=100))
    rate = (terms.rate + total(tables["shift"])) * inner + added * outer
    if np.abs(rate).max() > _MOST_EVENTS:
        raise InputError(
            "rate",
            f"Fixed parameters give a process {np.abs(rate).max():g} expected events. "
            "Check their values and bounds.",
        )
    weights = {name: table[~folded[table.column]] for name, table in tables.items()}
    weights["shift"] = weights["shift"].times(inner[weights["shift"].row])
    weights["bin shift"] = weights["bin shift"].times(outer[weights["bin shift"].row])
    return tidied(replace(terms, rate=rate, late=late, weights=weights))


def _check_possible(description: Description, terms: Terms) -> None:
    empty = np.bincount(terms.bin, minlength=terms.bins) == 0
    for index in np.flatnonzero(empty & (description.counts > 0)):
        raise InputError(
            "rate",
            f"Channel {description.bin_names[index]!r} has {description.counts[index]:g} events, "
            "but no process that could have made them. Give a process a rate above zero, or drop "
            "the channel.",
        )


def _with_used_parameters(terms: Terms) -> Terms:
    """Those that act, with the bounds that their use implies."""
    parameters = []
    for index in np.unique(terms.owner).tolist():
        parameter = terms.parameters[index]
        if terms.linear[index] or (parameter.constraint and parameter.constraint.counted):
            if parameter.high <= 0:
                raise InputError(
                    "bounds",
                    f"{parameter.name!r} multiplies a rate, so it must be allowed above 0, "
                    f"but its upper bound is {parameter.high:g}.",
                )
            parameter = replace(parameter, low=max(parameter.low, 0.0))
        parameters.append(parameter)
    return replace(terms, parameters=tuple(parameters))


def _substituted(
    terms: Terms, old: Indices, new: Sequence[Sequence[Feature]], which: Indices, weights: Floats
) -> Terms:
    """With each `old` feature replaced by a weighted sum: `which` of the `new` lists, for each."""
    column = {feature: index for index, feature in enumerate(terms.features)}
    lists = [[column.setdefault(feature, len(column)) for feature in each] for each in new]
    numbers = np.array(lists, dtype=np.intp)[which].ravel()
    row_of, width = np.full(len(terms.features), -1), weights.shape[1]
    row_of[old] = np.arange(len(old))
    tables = {}
    for name, table in terms.weights.items():
        gone = table[row_of[table.column] >= 0]
        places = runs(row_of[gone.column] * width, np.full(len(gone), width))
        values = gone.value.repeat(width) * weights.ravel()[places]
        come = Entries(gone.row.repeat(width), numbers[places], values)
        tables[name] = Entries.joined(table[row_of[table.column] < 0], come)
    return replace(terms, weights=tables, features=tuple(column))


def _with_ripples(terms: Terms) -> Terms:
    """Write thousands of `Code4` curves as sums of the same few features of each parameter."""
    old = np.flatnonzero(terms.of_kind(Code4))
    uses = np.bincount(terms.owner[terms.of_kind(Code4) | terms.of_kind(Ripple)])
    if not len(old := old[uses[terms.owner[old]] >= _MANY_CURVES]):
        return terms
    x = np.cos(np.linspace(0, np.pi, 8 * RIPPLES))[None]
    exact = stacked([terms.features[index] for index in old]).value(x.repeat(len(old), axis=0))
    ends = np.stack([exact[:, 0] - exact[:, -1], exact[:, 0] + exact[:, -1]], axis=1) / 2
    rest = exact - ends @ np.vstack([x, Blend("", 1.0).value(x)])
    ripples = Ripple("", 0).value(x.repeat(RIPPLES, axis=0))
    series = rest @ np.linalg.pinv(ripples)
    mild = np.abs(rest - series @ ripples).max(axis=1) < _RIPPLE_ERROR
    old, weights = old[mild], np.hstack([ends, series + ZERO * (series == 0)])[mild]
    owners, which = np.unique(terms.owner[old], return_inverse=True)
    new = [
        (Identity(name), Blend(name, 1.0), *(Ripple(name, k) for k in range(RIPPLES)))
        for name in (terms.parameters[owner].name for owner in owners)
    ]
    return tidied(_substituted(terms, old, new, which, weights)) if new else terms


def correlated_root(correlation: Correlation, parameters: dict[str, Parameter]) -> Floats:
    """R, such that the parameters are R u for others, u, that have independent unit Gaussians.

    The symmetric root keeps each u as close as can be to the parameter whose name it takes.
    """
    sizes, vectors = np.linalg.eigh(np.array(correlation.matrix))
    errors = [[_gaussian(parameters[name]).sigma] for name in correlation.parameters]
    return np.asarray(errors * ((vectors * np.sqrt(sizes.clip(_RANK))) @ vectors.T))


def _gaussian(parameter: Parameter) -> Gaussian:
    assert isinstance(parameter.constraint, Gaussian)
    return parameter.constraint


def _decorrelated(terms: Terms, correlation: Correlation) -> Terms:
    names, declared = correlation.parameters, {p.name: p for p in terms.parameters}
    row = {name: index for index, name in enumerate(names)}
    old = np.array([i for i, f in enumerate(terms.features) if f.parameter in row], dtype=np.intp)
    for index in old[~terms.of_kind(Identity)[old]]:
        raise InputError(
            "correlations",
            f"{terms.features[index].parameter!r} is correlated, so it may only act through "
            "linear shifts and symmetric log-normals.",
        )
    root = correlated_root(correlation, declared)
    measured = np.linalg.solve(root, [declared[name].measured for name in names]).tolist()
    declared |= {name: Parameter(name, Gaussian(measured[row[name]])) for name in names}
    weights = root[[row[terms.features[index].parameter] for index in old]]
    terms = _substituted(terms, old, [[Identity(name) for name in names]], 0 * old, weights)
    return tidied(replace(terms, parameters=tuple(declared.values())))


def _rotated(terms: Terms) -> Terms:
    """Replace many symmetric log-normals on few processes by as many as act independently.

    Unit Gaussians are unchanged by a rotation, so this is exact. Each bin's own parameters are
    rotated apart from the rest, to stay its own.
    """
    table, uses = terms.weights["sample factor"], Counter(terms.owner.tolist())
    plain = terms.of_kind(Identity)
    for name, other in terms.weights.items():
        plain[other.column] &= name == "sample factor"
    for index in np.flatnonzero(plain):
        parameter = terms.parameters[terms.owner[index]]
        standard = parameter.unbounded and parameter.constraint == Gaussian()
        plain[index] = standard and uses[terms.owner[index]] == 1
    home = np.where(plain, terms.home[terms.owner], -2) if plain.sum() > 1 else np.empty(0, int)
    groups, sizes = np.unique(home[home >= -1], return_counts=True)
    parts, rotations, changed = [], [], np.zeros(len(plain), dtype=bool)
    for group in groups[sizes > 1]:
        block, columns = table[home[table.column] == group], np.flatnonzero(home == group)
        rows, row = np.unique(block.row, return_inverse=True)
        slopes = Entries(row, np.searchsorted(columns, block.column), block.value)
        left, singular, right = np.linalg.svd(slopes.dense(len(rows), len(columns)), False)
        if (rank := int(np.sum(singular > _RANK * singular[0]))) < len(columns):
            parts.append(Entries.of(rows[:, None], columns[:rank], (left * singular)[:, :rank]))
            names = tuple(terms.features[index].parameter for index in columns)
            rotations.append(Rotation(names, right[:rank]))
            changed[columns] = True
    if not parts:
        return terms
    table = Entries.joined(table[~changed[table.column]], *parts)
    weights = {**terms.weights, "sample factor": table}
    rotated = replace(terms, weights=weights, rotations=tuple(rotations))
    return _with_used_parameters(tidied(rotated))
