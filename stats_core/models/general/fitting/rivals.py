"""Where to start the fits that may beat a maximum.

Each kind of second maximum has its own starts:

- A template or factor turns back, or is clipped: the lowest point of that parameter's profile.
- Several factors bend together: one is held on the side in doubt while the others follow.
- One free normalisation can stand in for another: it is held at zero.
- Many bins each have two sides: all try them at once.
- Anything else, in a small or a `wild` model: all parameters are scattered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.newton import settle
from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.models.general.fitting.profiles import Moves, lowest_points
from stats_core.numerics.sparse import Indices
from stats_core.types import Bools, Floats

ROUGH, _FOLLOWING = 1e-5, 0.01
"""The errors in -2 ln L at which a rival stops, and its first stage."""

_GAIN = 1e-7
"""A fall in -ln L that is more than rounding."""
_SAME = 0.1
"""A rival that comes within this many errors of the fit, in every parameter, will end there."""
_UNFORESEEN = 10.0
"""A rival is given up if this many times the gain that its step promises would not be enough."""
_NEAR = 1.5
_PLACES = np.array([[0.1, 0.22, 0.38, 0.62, 1, 0.7, 0], [0, 0, 0, 0, 0, 0.3, 1]])
"""Where a profile is taken, in shares of a `_NEAR` move and of the farthest one."""
_CROWDED = 8
"""With more of the bins' own parameters in doubt than this, they are tried all at once."""
_NEARLY = 3.0
"""A fit without some normalisation is followed up if its -2 ln L is within this of the best."""
_ASTRAY = 10.0
"""A foreseen start whose -2 ln L is this far above the best was not well foreseen."""
_AFFORDABLE = 1_000_000
"""The most `Space.work` for the fits from an outcome's profiles in one round."""
_WILDER = 2.5
"""In a `wild` model, normalisations are looser than they seem by this factor."""
_FAR_ABOVE = 3.5
_STRIDES = 4
"""The farthest move, in those of `Space.stride`: it multiplies no yield by more than 400."""

Starts = tuple[Indices, Floats]
"""Outcomes, which may repeat, and a start for each."""
_Holds = tuple[Indices, Indices, Floats]
"""Outcomes, the parameter that is held at first in each, and the starts."""


@dataclass(frozen=True)
class Effort:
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
    loose: float
    """The relative error from which a free normalisation is tried at zero."""
    gain: float = _GAIN
    """The least fall in -ln L that counts."""


class Rivals:
    """The rivals of one fit for each outcome. `best` was fitted from `start`."""

    def __init__(self, objective: Objective, effort: Effort, start: Floats, best: Floats) -> None:
        space, doubts = objective.space, doubts_of(objective.space)
        self.objective, self.space, self.effort, self.start = objective, space, effort, start
        self.fit, self.wild = objective.at(best), doubts.wild
        self.best = np.maximum(best, space.low)  # rivals start with mu >= 0
        self.supported, self.deviance = objective.supported(self.fit), objective.deviance(self.fit)
        self.errors, self.imperfect = doubts.errors(objective, self.fit), self.deviance > 2 * _GAIN
        self.doubt, self.joint = doubts(self.supported, self.fit, self.deviance, self.errors)
        looseness = (
            self.errors * (space.free & space.linear & self.imperfect) / self.best.clip(ZERO)
        )[:-1]
        self.loose = looseness * (_WILDER if self.wild else 1) > effort.loose
        if objective.thorough:  # the valley of a loose normalisation may also fall towards its top
            self.doubt[1, :-1] += effort.doubt * (looseness > effort.loose / 2)
        self.doubt[:, -1] *= objective.mu_low is not None
        self.doubt *= (self.doubt > effort.doubt) & self.imperfect

    def starts(self) -> Iterator[Starts]:
        """In batches that fit in memory."""
        ready, holds = self._single()
        holds += self._emptied()
        if parts := [*ready, *self._followed(holds), *self._by_bin(), *self._scattered()]:
            rows, x = _joined(parts)
            yield from ((rows[part], x[:, part]) for part in self.space.chunks(len(rows)))

    def hopeless(
        self,
        tried: Indices,
        margin: float,
        left: Indices,
        part: Objective,
        point: Point,
        x: Floats,
        gain: Floats,
    ) -> Bools:
        """Which rivals that are `left` are returning to the fit, or settling `margin` below it."""
        rows = tried[left]
        returning = (np.abs(x - self.fit.x[:, rows]) <= _SAME * self.errors[:, rows]).all(axis=0)
        return np.asarray(
            returning | (part.deviance(point) - _UNFORESEEN * gain > self.deviance[rows] + margin)
        )

    def _ranked(self) -> tuple[Indices, Indices, Indices]:
        """The outcome, side and parameter of each move, by outcome and then by falling doubt."""
        side, moved, rows = np.nonzero(self.doubt)
        order = _first(
            np.arange(len(rows)), rows, -self.doubt[side, moved, rows], self.effort.profiles
        )
        return rows[order], 2 * side[order] - 1, moved[order]

    def _single(self) -> tuple[list[Starts], list[_Holds]]:
        """The most doubtful moves, unless their profiles are steep."""
        if not self.doubt.any():
            return [], []
        space, effort, (rows, sides, moved) = self.space, self.effort, self._ranked()
        joint = self.joint[moved, rows] * (self.joint[moved, rows] > effort.doubt)
        flat = np.minimum(effort.flat + joint / effort.doubt * effort.undone, effort.steepest)
        # What the factors of a normalisation at zero could do does not show at the fit.
        unseen = (self.best[moved, rows] == ZERO) & space.free[moved, 0] & (moved < space.size - 1)
        flat[unseen] = np.inf
        steepness, x = self._profiles(rows, sides, moved, flat)
        # The others do not follow a linear factor, or a joint bend, to first order.
        held = (steepness < flat) & (space.linear[moved, 0] | (joint > 0) & (not space.large))
        ready: list[Starts] = []
        holds: list[_Holds] = []
        if held.any():
            distances = np.array(effort.distances)[:, None]
            places = self._moved(moved[held], rows[held], sides[held], distances)
            holds += [self._placed(rows[held], moved[held], each) for each in places]
        if (chosen := steepness < np.where(held, effort.flat, flat)).any():
            ready += self._together(rows[steepness < 0], x[:, steepness < 0])
            most = max(_AFFORDABLE // space.work, 1)
            flattest = _first(np.flatnonzero(chosen), rows, steepness, most)
            rows, moved, x = rows[flattest], moved[flattest], x[:, flattest]
            # From where they have not followed well, a free step could go anywhere.
            astray = self._worse(rows, x) > _ASTRAY
            ready += [(rows[~astray], x[:, ~astray])]
            holds += [(rows[astray], moved[astray], x[:, astray])]
        return ready, holds

    def _together(self, rows: Indices, x: Floats) -> Iterator[Starts]:
        """All the moves that promise a gain at once, since in a large model few interfere."""
        outcomes, first, counts = np.unique(rows, return_index=True, return_counts=True)
        if self.space.large and (several := counts > 1).any():
            moves, best = (
                np.add.reduceat(x - self.fit.x[:, rows], first, axis=1),
                self.best[:, outcomes],
            )
            x = np.where(
                self.space.linear, best, (best + moves).clip(self.space.low, self.space.high)
            )
            yield outcomes[several], x[:, several]

    def _emptied(self) -> list[_Holds]:
        """Loose normalisations at zero. The pulls that suited them are undone."""
        moved, rows = np.nonzero(self.loose & (self.best > self.space.low)[:-1])
        if not len(rows):
            return []
        _, _, x = self._placed(rows, moved, self.space.low[moved, 0])
        measured = self.objective.aux[:, rows].clip(self.space.low, self.space.high)
        return [(rows, moved, np.where(self.space.linear | self.space.free, x, measured))]

    def _placed(self, rows: Indices, moved: Indices, places: Floats) -> _Holds:
        x = self.best[:, rows]
        x[moved, np.arange(len(rows))] = places
        return rows, moved, x

    def _worse(self, rows: Indices, x: Floats) -> Floats:
        part = self.objective.take(rows)
        return part.deviance(part.at(x)) - self.deviance[rows]

    def _profiles(
        self, rows: Indices, sides: Indices, moved: Indices, flat: Floats
    ) -> tuple[Floats, Floats]:
        fitted, errors = self.fit.x[moved, rows], self.errors[moved, rows] + 1e-100
        ends = self._moved(moved, rows, sides, np.array([[_NEAR], [np.inf]])) - fitted
        moves = Moves(rows, moved, fitted[:, None] + ends.T @ _PLACES, errors)
        return lowest_points(self.supported, self.fit, moves, flat)

    def _followed(self, holds: list[_Holds]) -> Iterator[Starts]:
        """Once the other parameters are roughly fitted."""
        if not holds:
            return
        rows, moved, starts = _joined(holds)
        for part in self.space.chunks(len(rows)):
            tried, held = rows[part], np.arange(self.space.size)[:, None] == moved[part]
            objective = replace(self.supported.take(tried), held=held)
            hopeless = partial(self.hopeless, tried, _NEARLY)
            x, _ = settle(objective, starts[:, part], _FOLLOWING, hopeless)
            needed = (held & (x == ZERO)).any(axis=0) & (self._worse(tried, x) > _NEARLY)
            yield tried[~needed], x[:, ~needed]

    def _scattered(self) -> Iterator[Starts]:
        space, size = self.space, self.effort.scattered
        if not size or (space.large and not self.wild):
            return
        if len(
            rows := np.flatnonzero(self.imperfect if self.wild else self.doubt.any(axis=(0, 1)))
        ):
            draws, rows = np.tile(_draws(space.size, size), len(rows)), rows.repeat(size)
            x = self._moved(np.arange(space.size)[:, None], rows, np.sign(draws), np.abs(draws))
            yield rows, np.where(self.errors[:, rows] > 0, x, self.best[:, rows])

    def _by_bin(self) -> Iterator[Starts]:
        """With the shared parameters held, every bin finds its own best side at once."""
        space, jacobian = self.space, self.space.kernel.jacobian
        local, home = jacobian.local, jacobian.home
        if len(local) <= _CROWDED:
            return
        crowded = self.doubt[:, local].any(axis=0).sum(axis=0) > _CROWDED
        if not len(rows := np.flatnonzero(crowded)):
            return
        held = np.ones((space.size, len(rows)), dtype=bool)
        held[local] = False
        part, best = replace(self.objective.take(rows), held=held), self.best[:, rows]

        def misfit(x: Floats) -> Floats:
            counts, measurements = part.misfits(part.at(x))
            return counts + jacobian.by_home @ measurements[local]

        doubts = self.doubt[..., rows][:, local]
        for side, doubt in zip((-1, 1), doubts, strict=True):
            greatest = np.zeros_like(part.n)
            np.maximum.at(greatest, home, doubt)
            if (moving := (doubt > 0) & (doubt == greatest[home])).any():
                x, far = best.copy(), self._moved(local[:, None], rows, side, np.inf)
                x[local] = np.where(moving, far, best[local])
                x, _ = settle(part, x, ROUGH)
                best[local] = np.where((misfit(x) < misfit(best))[home], x[local], best[local])
        yield rows, best

    def _moved(self, moved: Indices, rows: Indices, sides: Any, distances: Any) -> Floats:
        """Parameters on one side, but no farther out than a better fit could be."""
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


def _first(among: Indices, rows: Indices, key: Floats, most: int) -> Indices:
    """For each outcome in turn, the `most` of its entries that have the lowest `key`."""
    order = among[np.lexsort((key[among], rows[among]))]
    return order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < most]


def _joined(parts: Sequence[tuple[Any, ...]]) -> list[Any]:
    return [np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)]


@lru_cache(maxsize=8)
def _draws(parameters: int, size: int) -> Floats:
    """Fixed moves in pairs of opposites, so that the same data always give the same fit."""
    half = np.random.default_rng(0).normal(size=(parameters, size // 2))
    half *= np.geomspace(2.5, 0.4, size // 2)
    return np.hstack([half, -half])
