"""The search for higher maxima, along the parameters that `doubts` cannot vouch for.

Each such parameter is moved to the side in doubt and held there while the others follow. Then all
are let go. Where that gives a better fit, the search begins again from it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from stats_core.models.general.fitting.newton import descend
from stats_core.models.general.fitting.objective import Objective, Rows
from stats_core.models.general.fitting.other_maxima import doubts_of
from stats_core.models.general.yields.arrays import Layout
from stats_core.types import Bools, Floats

Climb = Callable[[Objective, Floats], Floats]
"""Takes starting points to the maxima near them."""


@dataclass(frozen=True)
class _Effort:
    doubt: float
    """The least doubt that is followed up."""
    moves: int
    """How many of the most doubtful moves are tried, each on its own."""
    distances: tuple[float, ...]
    """How far they go, in errors."""
    scattered: int
    """Further starts, with all parameters moved at once."""


_TOYS = _Effort(doubt=0.6, moves=4, distances=(0.4, np.inf), scattered=4)
_THOROUGH = _Effort(doubt=0.3, moves=16, distances=(0.4, 1.5, np.inf), scattered=32)

_ROUNDS = 20
_GAIN = 1e-7
"""A fall in -ln L that is more than rounding."""
_STRIDES = 4
"""The farthest move, in those of `Layout.stride`: it multiplies no yield by more than 400."""
_WIDE = 0.5
"""An error of ln(yield) at which many toys are in doubt."""


def slowdown(layout: Layout) -> int:
    """Roughly how many times longer fits take for the rivals that a wide log-normal brings."""
    return 10 if doubts_of(layout).width.max() > _WIDE else 1


def search(objective: Objective, start: Floats, best: Floats, climb: Climb) -> tuple[Floats, Bools]:
    """The highest maxima found, and which differ from `best`, the fit made from `start`."""
    changed, doubts = np.zeros(best.shape[1], dtype=bool), doubts_of(objective.layout)
    if not doubts.possible:
        return best, changed
    effort = _THOROUGH if objective.thorough else _TOYS
    if doubts.folds if objective.thorough else doubts.products:
        # Maxima may then lie along valleys so flat that little bend is needed to part them.
        effort = replace(effort, doubt=effort.doubt / 5)
    best, rows = (
        best.copy(),
        np.flatnonzero(doubts.rough(objective, objective.at(best)) > effort.doubt),
    )
    for _ in range(_ROUNDS):
        if not len(rows):
            break
        improved = np.zeros_like(changed)
        for tried, x in _Round(
            objective.take(rows), effort, start[:, rows], best[:, rows]
        ).starts():
            outcomes = rows[tried]
            part = objective.take(outcomes)
            rival = climb(part, x)
            change = part.change(part.at(best[:, outcomes]), part.at(rival))
            # In order of rising gain, since the last of several values for one outcome is kept.
            winners = np.argsort(-change)
            winners = winners[change[winners] < -_GAIN]
            best[:, outcomes[winners]], improved[outcomes[winners]] = rival[:, winners], True
        rows = np.flatnonzero(improved)
        changed |= improved
    return best, changed


class _Round:
    """The rivals of one fit for each outcome."""

    def __init__(self, objective: Objective, effort: _Effort, start: Floats, best: Floats) -> None:
        self.objective, self.layout = objective, objective.layout
        self.effort, self.start = effort, start
        self.best = np.maximum(best, self.layout.low)  # rivals start with mu >= 0
        fit, doubts = objective.at(best), doubts_of(self.layout)
        self.deviance, self.errors = objective.deviance(fit), doubts.errors(objective, fit)
        self.doubt = doubts(objective, fit, self.deviance, self.errors)
        self.doubt *= (self.doubt > effort.doubt) & (self.deviance > 2 * _GAIN)

    def starts(self) -> Iterator[tuple[Rows, Floats]]:
        """Outcomes, which may repeat, and a start for each."""
        in_doubt = np.flatnonzero(self.doubt.any(axis=(0, 1)))
        most = self.effort.moves * len(self.effort.distances) + self.effort.scattered
        step = self.layout.chunk if not self.objective.thorough else -(-self.layout.chunk // most)
        for first in range(0, len(in_doubt), step):
            rows = in_doubt[first : first + step]
            parts = [self._single(rows), self._scattered(rows), *self._by_channel(rows)]
            yield np.concatenate([r for r, _ in parts]), np.hstack([x for _, x in parts])

    def _single(self, rows: Rows) -> tuple[Rows, Floats]:
        doubt = self.doubt[..., rows].reshape(-1, len(rows))
        ranked = np.argsort(-doubt, axis=0)[: self.effort.moves]
        rank, outcome = np.nonzero(np.take_along_axis(doubt, ranked, axis=0))
        side, position = np.divmod(ranked[rank, outcome], self.layout.size)
        moves = (np.arange(self.layout.size)[:, None] == position) * (2 * side - 1)
        distances = np.repeat(self.effort.distances, len(side))
        rows = np.tile(rows[outcome], len(self.effort.distances))
        moves = np.tile(moves, len(self.effort.distances))
        x = np.where(moves != 0, self._moved(rows, moves, distances), self.best[:, rows])
        return rows, self._follow(rows, x, moves != 0)

    def _scattered(self, rows: Rows) -> tuple[Rows, Floats]:
        draws = np.tile(_draws(self.layout.size, self.effort.scattered), len(rows))
        rows = np.repeat(rows, self.effort.scattered)
        moved = self._moved(rows, np.sign(draws), np.abs(draws))
        return rows, np.where(self.errors[:, rows] > 0, moved, self.start[:, rows])

    def _by_channel(self, rows: Rows) -> Iterator[tuple[Rows, Floats]]:
        """With the shared parameters held, every channel finds its own best side at once."""
        layout = self.layout
        local = self.doubt[:, : layout.first_shared, rows] > 0
        crowded = (self.doubt[..., rows] > 0).sum(axis=(0, 1)) > self.effort.moves
        if not len(rows := rows[crowded & local.any(axis=(0, 1))]):
            return
        part, best = self.objective.take(rows), self.best[:, rows]
        slot = np.arange(layout.size)[:, None] // layout.channels
        shared = np.broadcast_to(np.arange(layout.size)[:, None] >= layout.first_shared, best.shape)
        for side, index in np.ndindex(2, layout.local):
            if not (moving := (self.doubt[side][:, rows] > 0) & (slot == index)).any():
                continue
            x = np.where(moving, self._moved(rows, np.array(2 * side - 1), np.inf), best)
            x, _ = descend(replace(part, held=shared), x, tolerance=1e-3)
            better = part.by_channel(part.at(x)) < part.by_channel(part.at(best))
            own = slice(layout.first_shared)
            best[own] = np.where(np.tile(better, (layout.local, 1)), x[own], best[own])
        yield rows, best

    def _moved(self, rows: Rows, sides: Floats, distances: Floats | float) -> Floats:
        """Every parameter on one side, but no farther out than a better fit could be."""
        layout, fitted, errors = self.layout, self.best[:, rows], self.errors[:, rows]
        measured, limit = self.objective.aux[:, rows], np.sqrt(self.deviance[rows])
        reach = errors * np.minimum(distances, limit)
        # Factors turn near the nominal value, so a move goes beyond both that and the fit.
        beyond = sides * np.maximum(sides * fitted, sides * layout.nominal)
        shifted = beyond + sides * np.minimum(reach, _STRIDES * layout.stride)
        shifted = shifted.clip(measured - limit * errors, measured + limit * errors)
        typical = np.maximum(self.start[:, rows], fitted)
        scaled = np.where(sides > 0, typical + 2 * reach, typical * 0.1 ** np.minimum(distances, 2))
        return np.where(layout.linear, scaled, shifted).clip(layout.low, layout.high)

    def _follow(self, rows: Rows, x: Floats, held: Bools) -> Floats:
        return descend(replace(self.objective.take(rows), held=held), x, tolerance=0.1)[0]


@lru_cache(maxsize=8)
def _draws(parameters: int, size: int) -> Floats:
    """Fixed moves in pairs of opposites, so that the same data always give the same fit."""
    half = np.random.default_rng(0).normal(size=(parameters, size // 2))
    half *= np.geomspace(2.5, 0.4, size // 2)
    return np.hstack([half, -half])
