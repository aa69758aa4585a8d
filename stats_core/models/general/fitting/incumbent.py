"""The best fit so far to each outcome, with what the search for a better one needs to know."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.newton import Hopeless
from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.types import Bools, Floats, Indices

LOOSE = 0.2
"""The `Incumbent.looseness` from which a free normalisation is tried elsewhere."""
POOR = 2.0
"""The `Incumbent.poorness` from which a fit itself suggests that there is a better one."""

_GAIN = 1e-7
"""A fall in -ln L that is more than rounding."""
_SAME = 0.1
"""A rival that comes within this many errors of the fit, in every parameter, will end there."""
_UNFORESEEN = 10.0
"""A rival is given up if this many times the gain that its step promises would not be enough."""
_RECENT = 2
"""In a large model, a step is not trusted to gain more than this many steps before it did."""
_FAR_ABOVE = 3.5
"""The least factor by which a free normalisation of a large model is raised."""
_STRIDES = 4
"""The farthest move, in those of `Space.stride`: it multiplies no yield by more than 400."""


@dataclass(frozen=True)
class Effort:
    """How hard to search."""

    doubt: float
    """The least doubt that is followed up."""
    profiles: int
    """For how many of the most doubtful moves the profile is taken."""
    flat: float
    """The steepness of a profile below which its lowest point is a start."""
    undone: float
    """How much steeper it may be, for a joint doubt that is just followed up."""
    steepest: float
    """But no steeper than this."""
    distances: tuple[float, ...]
    """How far the moves that are held go, in errors."""
    scattered: int
    """Further starts, with all parameters moved at once."""
    sifted: int
    """And those that are picked from many points about the measurements."""
    gain: float = _GAIN
    """The least fall in -ln L that counts."""


class Incumbent:
    """`best` was fitted from `start`. Doubts that are too slight for the `effort` are zero."""

    def __init__(
        self, objective: Objective, effort: Effort, start: Floats, best: Floats, turn: int = 0
    ) -> None:
        self.turn = turn
        """How often the search has begun again. Each time it scatters to new places."""
        space, doubts = objective.space, doubts_of(objective.space)
        self.objective, self.space, self.effort, self.start = objective, space, effort, start
        self.fit, self.wild = objective.at(best), doubts.wild
        self.best = np.maximum(best, space.low)  # rivals start with mu >= 0
        self.supported, self.deviance = objective.supported(self.fit), objective.deviance(self.fit)
        self.errors, self.imperfect = doubts.errors(objective, self.fit), self.deviance > 2 * _GAIN

        freedom = max(space.terms.bins - int(space.free.sum()), 1)
        self.poorness = (self.deviance - freedom) / np.sqrt(2 * freedom)
        """How many standard deviations the deviance is above what is expected."""
        normalises = (space.free & space.linear)[:-1] & self.imperfect
        self.looseness = self.errors[:-1] / np.maximum(self.best[:-1], ZERO) * normalises
        """The relative error of each free normalisation."""
        lost = (normalises & (self.best <= space.low)[:-1]).any(axis=0)
        self._suspect = (self.poorness > 2 * POOR) | lost & objective.thorough
        """Whether the fit is very poor, or has lost a background, so that slow rivals may win."""

        self.doubt, self.joint = doubts(self.supported, self.fit, self.deviance, self.errors)
        if objective.thorough:  # the valley of a loose one may fall again towards its top
            self.doubt[1, :-1] += effort.doubt * (self.looseness > LOOSE)
        if objective.mu_low is None:
            self.doubt[:, -1] = 0
        self.doubt *= (self.doubt > effort.doubt) & self.imperfect
        held_up = self.supported.support is not None and self.supported.support.any(axis=0)
        bend = np.maximum(self.joint.max(axis=0), held_up * self.doubt.max(axis=(0, 1)))
        self.rugged = (bend > 1) | self.wild & self.imperfect
        self.rugged &= objective.thorough and not objective.many
        """Whether observed or Asimov data may have a maximum that needs several parameters to move:
        because they bend together, an empty bin ties them, or the model is wild."""
        self._suspect |= self.rugged

    def lead(self, rows: Indices, x: Floats) -> Floats:
        """How much lower its -2 ln L is than at `x`, for each of these outcomes."""
        part = self.objective.take(rows)
        return part.deviance(part.at(x)) - self.deviance[rows]

    def hopeless(self, tried: Indices, margin: float = 0) -> Hopeless:
        """The test of which rivals are returning to the fit, or will stay `margin` behind it."""
        goal, earlier = self.deviance[tried] + margin, np.full((_RECENT, len(tried)), np.inf)

        def test(left: Indices, part: Objective, point: Point, x: Floats, gain: Floats) -> Bools:
            rows, deviance = tried[left], part.deviance(point)
            if self.space.large:  # a crawl is worth its cost only if the fit is suspect
                shown = np.minimum(gain, np.abs(earlier[0, left] - deviance))
                gain = np.where(self._suspect[rows], gain, shown)
                earlier[:, left] = np.vstack([earlier[1:, left], deviance])
            returning = np.abs(x - self.fit.x[:, rows]) <= _SAME * self.errors[:, rows]
            return np.asarray(returning.all(axis=0) | (deviance - _UNFORESEEN * gain > goal[left]))

        return test

    def places(self, moved: Indices, rows: Indices, sides: Any, distances: Any) -> Floats:
        """For parameters on one side, but no farther out than a better fit could be."""
        space, fitted, errors = self.space, self.best[moved, rows], self.errors[moved, rows]
        measured, limit = self.objective.aux[moved, rows], np.sqrt(self.deviance[rows])
        reach, free = errors * np.minimum(distances, limit), space.free[moved, 0]
        # Factors turn near the nominal value, so a move goes beyond both that and the fit.
        beyond = sides * np.maximum(sides * fitted, sides * space.nominal[moved, 0])
        result = beyond + sides * np.minimum(reach, _STRIDES * space.stride[moved, 0])
        limits = np.where(free, np.inf, limit * errors)
        result = result.clip(measured - limits, measured + limits)
        if (linear := space.linear[moved, 0]).any():
            typical = np.maximum(self.start[moved, rows], fitted)
            raised = np.maximum(typical + 2 * reach, _FAR_ABOVE * typical * (free & space.large))
            lowered = typical * 0.1 ** np.minimum(distances, 2)
            result = np.where(linear, np.where(sides > 0, raised, lowered), result)
        return np.asarray(result.clip(space.low[moved, 0], space.high[moved, 0]))
