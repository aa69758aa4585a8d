"""One maximum of the likelihood: its covariance, and the fits that start from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.covariance import hessian, inverse
from stats_core.models.general.fitting.empty_bins import HeldBins
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.likelihood import Likelihood
from stats_core.types import Bools, Floats, Indices

_Climb = Callable[[Objective, Floats], tuple[Floats, Bools]]
_COSTLY = 30
"""With more bins than this, and as many shared parameters, a fit's own steps are expensive."""
_CHEAP_STEPS = 8
_SETTLED = 1e-9
"""A cheap step that gains less than this in -ln L is the last."""


@dataclass(frozen=True, eq=False)
class BestFit:
    """A fit of a model that has not been rotated, but for its correlated parameters."""

    model: Likelihood
    objective: Objective
    x: Floats

    @cached_property
    def at_bound(self) -> Bools:
        space = self.model.space
        bounded = (self.x == space.low) | (self.x == space.high)
        bounded[-1] &= self.objective.mu_low == ZERO
        return np.asarray(bounded[:, 0])

    @cached_property
    def empty(self) -> HeldBins:
        return HeldBins(self.objective, self.x)

    @cached_property
    def hessian(self) -> Floats:
        return self._own_hessian + self.empty.stiffness

    @cached_property
    def _own_hessian(self) -> Floats:
        return hessian(self.empty.objective, self.x)

    @cached_property
    def covariance(self) -> tuple[Floats, Bools]:
        """With the parameters that it does not determine."""
        covariance, flat = self._inverse
        return self.empty.given(covariance), flat

    @cached_property
    def untied_covariance(self) -> Floats:
        """With the empty bins let go, which leaves the trends that hold to both sides."""
        return (self._inverted(self._own_hessian) if len(self.empty.bins) else self._inverse)[0]

    @cached_property
    def _inverse(self) -> tuple[Floats, Bools]:
        return self._inverted(self.hessian)

    def _inverted(self, matrix: Floats) -> tuple[Floats, Bools]:
        floating, free = np.ones(len(self.x), dtype=bool), self.model.space.free[:, 0]
        floating[-1] = self.objective.mu_low is not None
        result, flat = inverse(matrix, floating, free)
        if (flat & self.at_bound).any():  # a bound may be all that holds the maximum in place
            result, flat = inverse(matrix, floating & ~self.at_bound, free)
        return result, flat

    @property
    def flat_directions(self) -> Floats:
        """The covariance inverts the Hessian along every direction but these."""
        covariance, flat = self._inverse
        return np.asarray(np.eye(len(flat))[:, flat] - covariance @ self.hessian[:, flat])

    def refits(
        self,
        rows: Indices,
        values: Floats,
        climb: _Climb,
        *,
        frozen: bool = False,
        keep_empty: bool = False,
    ) -> Iterator[tuple[slice, Objective, Floats]]:
        """Fits from this one, in chunks, with the parameter of each of `rows` held at its value.

        If `frozen`, all constrained parameters are held too. To `keep_empty` the bins that this
        fit holds at zero, they first move as little as that takes.
        """
        space, low = self.model.space, self.model.space.low.copy()
        low[-1] = self.objective.mu_low or ZERO
        costly = min(space.terms.bins, len(space.jacobian.shared)) > _COSTLY
        for first in range(0, len(rows), space.chunk):
            part = slice(first, first + space.chunk)
            moved = np.arange(space.size)[:, None] == rows[part]
            start = np.where(moved, values[part].clip(low, space.high), self.x)
            objective = replace(
                self.objective.take(0 * rows[part]), held=moved | frozen & ~space.free
            )
            if keep_empty:
                start = self.empty.restored(start, self._constrained_covariance)
            if costly and not frozen:
                start = self._approach(objective, start, rows[part])
            yield part, objective, climb(objective, start)[0]

    @cached_property
    def _constrained_covariance(self) -> Floats:
        free = self.model.space.free[:, 0]
        return inverse(self.hessian, ~free & ~self.at_bound, free)[0]

    def _approach(self, objective: Objective, x: Floats, rows: Indices) -> Floats:
        """Newton steps that reuse this fit's covariance, with each of `rows` held.

        They need only gradients, and so cost a large model far less than steps of its own.
        """
        space, covariance = self.model.space, self.covariance[0]
        pivots, each = covariance[:, rows] / (covariance[rows, rows] + 1e-300), np.arange(len(rows))
        assert objective.held is not None
        still = objective.held | self.at_bound[:, None]
        point, step = objective.at(x), pivots * (x - self.x)[rows, each]
        for _ in range(_CHEAP_STEPS):
            moved = (point.x + step.clip(-space.stride, space.stride)).clip(space.low, space.high)
            moved[-1] = (point.x + step)[-1].clip(objective.mu_low)
            trial = objective.at(np.where(still, point.x, moved))
            gain = -objective.change(point, trial)
            better = np.flatnonzero((gain > _SETTLED) & ~objective.impossible(trial))
            if not len(better):
                break
            point.put(better, trial.take(better))
            step = -covariance @ np.where(still, 0.0, objective.gradient(point))
            step -= pivots * step[rows, each]
        return point.x
