"""The profile likelihood of each nuisance parameter in turn, over all the values that matter.

Each curve starts with a few fits across its error from the Hessian. It then gains nodes where its
integral is uncertain, and beyond its ends until they are negligible or meet a bound.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Fit
from stats_core.models.description.features import ZERO
from stats_core.models.general.estimates import named_basis
from stats_core.models.general.fitting.covariance import hessian, inverse
from stats_core.models.general.fitting.maximise import converge
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics.curves import Curves
from stats_core.progress import stages
from stats_core.types import Floats, Indices, Progress

_FIRST_NODES, _FIRST_REACH = 7, 3.9
"""How many nodes a curve starts with, and how many errors they reach to each side."""
_TOLERANCE, _DRAWN_TOLERANCE = 2e-3, 4e-4
"""The share of a curve's integral that an interval or a tail may leave in doubt. It is smaller
for the intervals of curves with a floating mu, which are drawn."""
_GROWTH = 1.5
"""A step beyond an end is this many times the last one."""
_ROUNDS = 40
_LEAST_KEPT = 0.1
"""The share of its value at the nearest fit that a linear parameter keeps in a start."""
_MOST_VALUES = 1_000_000
"""The values of parameters in the first fits of one batch of curves."""
_SAME, _DISTINCT = 1e-4, 1e-3
"""In errors: nodes this close are one, and an interval this short is not halved."""


class NamedParameters:
    """The nuisance parameters that act on a model which is not rotated, as the file names them."""

    def __init__(self, model: Likelihood) -> None:
        description = model.description
        declared = tuple(each.name for each in description.parameters if not each.fixed)
        basis = named_basis(model, declared)[:-1]
        acting = np.flatnonzero(basis.any(axis=1))
        self.model, self.basis = model, basis[acting]
        self.names = tuple(declared[row] for row in acting)
        correlated = {name for each in description.correlations for name in each.parameters}
        self.mixed = np.array([name in correlated for name in self.names], dtype=bool)
        """Those that are a sum of the model's own, and so cannot be held."""
        self.row = np.abs(self.basis).argmax(axis=1)
        self.low = np.where(self.mixed, -np.inf, model.space.low[self.row, 0])
        self.high = np.where(self.mixed, np.inf, model.space.high[self.row, 0])


class Profiles:
    """Curves of -ln L through one `best` fit. mu stays as it is there, unless it `floats`.

    `hints` has a row for each parameter, with values that its curve must reach.
    """

    def __init__(
        self, named: NamedParameters, best: Fit, *, floats: bool, hints: Floats | None = None
    ) -> None:
        model, space = named.model, named.model.space
        self.named, self.best = named, best
        self.hints = np.empty((len(named.names), 0)) if hints is None else hints
        self.tolerance = _DRAWN_TOLERANCE if floats else _TOLERANCE
        x = space.place(best.nuisance, best.mu)
        self.x = np.where(space.linear & (x == 0), ZERO, x)
        objective = model.objective(model.observed, slice(0, 1), ZERO if floats else None)
        self.objective = replace(objective, thorough=False)
        # On a bound the likelihood may have a slope and no curvature, which gives no error.
        moving = ((space.low < self.x) & (self.x < space.high))[:, 0]
        moving[-1] &= floats
        covariance, _ = inverse(hessian(objective, self.x), moving, space.free[:, 0])
        response = covariance @ named.basis.T
        variance = np.einsum("jp,pj->j", named.basis, response)
        usual = np.where(space.linear, np.maximum(space.unit, self.x), space.reach)[named.row, 0]
        self.centre = named.basis @ self.x[:, 0]
        self.error = np.where(variance > 0, np.sqrt(variance.clip(0)), usual)
        self.response = response / self.error**2
        """How every parameter follows each named one."""

    def batches(self, chosen: Indices, progress: Progress) -> Iterator[tuple[Indices, Curves]]:
        """The curves of the `chosen` parameters, so many at a time that memory stays bounded."""
        size = max(_MOST_VALUES // (_FIRST_NODES * len(self.x)), 1)
        parts = [chosen[first : first + size] for first in range(0, len(chosen), size)]
        for part, report in zip(parts, stages(progress, *map(len, parts)), strict=True):
            yield part, self._curves(part, report)

    def _curves(self, chosen: Indices, progress: Progress) -> Curves:
        low, high, error = self.named.low[chosen], self.named.high[chosen], self.error[chosen]
        centre, reach = self.centre[chosen], _FIRST_REACH * error
        ends = np.maximum(centre - reach, low), np.minimum(centre + reach, high)
        hints = self.hints[chosen]
        hints = np.where(np.abs(hints - centre[:, None]) > reach[:, None], hints, np.nan)
        aims = np.sort(np.hstack([np.linspace(*ends, _FIRST_NODES).T, hints]))
        owner: Any = np.nonzero(~np.isnan(aims))[0]
        aim = aims[~np.isnan(aims)]
        start = self.x + self.response[:, chosen[owner]] * (aim - centre[owner])
        first, rest = stages(progress, 2, 1)
        x, t, f = self._fit(chosen[owner], aim, start, self.x, first)
        for turn in range(_ROUNDS):
            curves = Curves(owner, _apart(owner, t, _SAME * error), f)
            # Each new node lies a share of the way from one old node to another.
            rough = curves.left[curves.errors > self.tolerance]
            rough = rough[t[rough + 1] - t[rough] > _DISTINCT * error[owner[rough]]]
            end = np.append(curves.first, curves.last)
            inner = np.append(curves.first + 1, curves.last - 1)
            going = (low[owner[end]] < aim[end]) & (aim[end] < high[owner[end]])
            going &= np.abs(t[end] - t[inner]) > _SAME * error[owner[end]]
            going &= curves.tails > _TOLERANCE
            near, far = np.append(rough, end[going]), np.append(rough + 1, inner[going])
            if not len(near):
                break
            share, which = np.repeat([0.5, -_GROWTH], [len(rough), going.sum()]), owner[near]
            wanted = (aim[near] + share * (aim[far] - aim[near])).clip(low[which], high[which])
            start = x[:, near] + share * (x[:, far] - x[:, near])
            found = self._fit(chosen[which], wanted, start, x[:, near], None)
            order = np.lexsort((np.append(aim, wanted), np.append(owner, which)))
            owner, aim, x, t, f = (
                np.concatenate(pair, axis=-1)[..., order]
                for pair in zip((owner, aim, x, t, f), (which, wanted, *found), strict=True)
            )
            rest(1 - 0.5 ** (turn + 1))
        for curve in curves.owner[end[going]]:
            raise InputError(
                "experiment",
                f"The data do not bound {self.named.names[chosen[curve]]!r}, so it cannot be "
                "integrated over. Give it a constraint or bounds, or fix it.",
            )
        return curves

    def _fit(
        self, which: Indices, aim: Floats, start: Floats, near: Floats, progress: Progress | None
    ) -> tuple[Floats, Floats, Floats]:
        """The best fit with each of these parameters at its `aim`, its value there, and -ln L.

        A correlated parameter is pulled instead, by a Lagrange multiplier, which for Gaussian
        constraints is a shift of their measurements. It lands on its curve, near the aim.
        """
        named, model = self.named, self.named.model
        space, mixed = model.space, named.mixed[which]
        held = (np.arange(space.size)[:, None] == named.row[which]) & ~mixed
        start = np.where(space.linear, np.maximum(start, _LEAST_KEPT * near), start)
        x = np.where(held, aim, start).clip(space.low, space.high)
        pull = mixed * (aim - self.centre[which]) / self.error[which] ** 2
        for first in range(0, len(which), space.chunk):
            part = slice(first, first + space.chunk)
            objective = self.objective.take(0 * which[part])
            aux = objective.aux + named.basis[which[part]].T * pull[part]
            x[:, part], _ = converge(replace(objective, aux=aux, held=held[:, part]), x[:, part])
            if progress is not None:
                progress(min(part.stop / len(which), 1))
        deviance = model.deviance(model.observed, Fit(x[-1], x[:-1].T), self.best)
        return x, np.einsum("jp,pj->j", named.basis[which], x), deviance / 2


def _apart(owner: Indices, t: Floats, gap: Floats) -> Floats:
    """With ties spread out, which arise where an empty bin stops a pulled parameter."""
    t = t.copy()
    for curve in np.unique(owner[1:][(np.diff(t) < gap[owner[1:]]) & (np.diff(owner) == 0)]):
        own = owner == curve
        steps = gap[curve] * np.arange(own.sum())
        t[own] = np.maximum.accumulate(t[own] - steps) + steps
    return t
