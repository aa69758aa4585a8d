"""The search for higher maxima, along the parameters that `doubts` cannot vouch for.

Each such parameter is moved to the side in doubt and held there while the others follow. Then all
are let go. Where that gives a better fit, the search begins again from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from stats_core.models.general.fitting.newton import settle
from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.models.general.fitting.other_maxima import doubts_of
from stats_core.numerics.sparse import Indices
from stats_core.types import Bools, Floats

_GAIN = 1e-7
"""A fall in -ln L that is more than rounding."""


@dataclass(frozen=True)
class _Effort:
    doubt: float
    """The least doubt that is followed up."""
    grave: float
    """An outcome with a doubt this high gets the full search. Others get one plain start a side."""
    moves: int
    """How many of the most doubtful moves are tried, each on its own."""
    distances: tuple[float, ...]
    """How far they go, in errors."""
    scattered: int
    """Further starts, with all parameters moved at once."""
    gain: float = _GAIN
    """The least fall in -ln L that counts."""


_EFFORTS = (
    (_Effort(0.6, 0, 4, (0.4, np.inf), 4), _Effort(0.8, 3, 3, (0.7, 2.5), 0, 2e-3)),
    (_Effort(0.3, 0, 16, (0.4, 1.5, np.inf), 32), _Effort(0.5, 1.2, 12, (0.4, 1.5, 3.0), 12)),
)
"""For toys and then for observed and Asimov data, in small models and then in large ones."""
_PLAIN_DISTANCE = 0.7
_SAME = 0.1
"""A rival that comes within this many errors of the fit, in every parameter, will end there."""
_UNFORESEEN = 10.0
"""A rival is given up if this many times the gain that its step promises would not be enough."""

_ROUGH = 1e-5
_FOLLOWING = 0.01
"""The errors in -2 ln L at which a rival stops, and its first stage."""
_LOOSE = 0.2
"""The relative error from which a free normalisation is tried far above its fit."""
_AFFORDABLE = 50_000
"""The most `Space.work` that the moves of one round may add up to, though a few are always made."""
_FEW_MOVES = 3
_FAR_ABOVE = 3.5
_ROUNDS = 20
_STRIDES = 4
"""The farthest move, in those of `Space.stride`: it multiplies no yield by more than 400."""


def search(objective: Objective, start: Floats, best: Floats) -> tuple[Floats, Bools]:
    """The highest maxima found, and which differ from `best`, the fit made from `start`."""
    changed, doubts = np.zeros(best.shape[1], dtype=bool), doubts_of(objective.space)
    if not doubts.possible:
        return best, changed
    effort = _EFFORTS[objective.thorough][objective.space.large]
    if not objective.space.large and (doubts.folds if objective.thorough else doubts.products):
        # Maxima may then lie along valleys so flat that little bend is needed to part them.
        effort = replace(effort, doubt=effort.doubt / 5)
    most = max(_AFFORDABLE // objective.space.work, _FEW_MOVES)
    effort = replace(
        effort, moves=min(effort.moves, most), scattered=min(effort.scattered, most // 2 * 2)
    )
    if most == _FEW_MOVES:
        effort = replace(effort, grave=np.inf)
    best, rows = best.copy(), np.flatnonzero(doubts.rough(objective, best) > effort.doubt)
    for _ in range(_ROUNDS):
        if not len(rows):
            break
        improved = np.zeros_like(changed)
        search_round = _Round(objective.take(rows), effort, start[:, rows], best[:, rows])
        for tried, x in search_round.starts():
            outcomes = rows[tried]
            part = objective.take(outcomes)
            rival, settled = settle(
                part, x, max(_ROUGH, effort.gain), partial(search_round.hopeless, tried)
            )
            old, new = part.at(best[:, outcomes]), part.at(rival)
            void = _absurd(part, new) & ~_absurd(part, old) | part.impossible(new) & ~settled
            change = np.where(void, 0, part.change(old, new))
            # In order of rising gain, since the last of several values for one outcome is kept.
            winners = np.argsort(-change)
            winners = winners[change[winners] < -effort.gain]
            best[:, outcomes[winners]], improved[outcomes[winners]] = rival[:, winners], True
        rows = np.flatnonzero(improved)
        changed |= improved
    return best, changed


def _absurd(objective: Objective, point: Point) -> Bools:
    """Where a background that should be positive cancels more events than its count's error.

    Interpolation can take a tiny sample below zero, and its factors can then blow it up until it
    hides a signal. That is no account of the data, so it does not count as a rival maximum.
    """
    terms = objective.space.terms
    negative = point.cells.yields < -np.sqrt(objective.n + 1)[terms.bin]
    return np.asarray(negative[(terms.rate >= 0) & ~terms.signal].any(axis=0))


class _Round:
    """The rivals of one fit for each outcome."""

    def __init__(self, objective: Objective, effort: _Effort, start: Floats, best: Floats) -> None:
        self.objective, self.space = objective, objective.space
        self.effort, self.start = effort, start
        self.fitted = best
        self.best = np.maximum(best, self.space.low)  # rivals start with mu >= 0
        fit, doubts = objective.at(best), doubts_of(self.space)
        self.deviance = objective.deviance(fit)
        self.errors = doubts.errors(objective, fit)
        self.doubt = doubts(objective, fit, self.deviance, self.errors)
        if objective.thorough and self.space.large:
            # Normalisations that can stand in for each other make a valley that is nearly flat.
            loose = self.space.free & self.space.linear & (self.errors > _LOOSE * best)
            self.doubt[1, :-1] += effort.doubt * loose[:-1]
        self.doubt *= self.deviance > 2 * _GAIN
        self.grave = self.doubt.max(axis=(0, 1)) > effort.grave
        wider = self.grave & self.space.large & objective.thorough
        self.doubt *= self.doubt > np.where(wider, effort.doubt / 2, effort.doubt)

    def starts(self) -> Iterator[tuple[Indices, Floats]]:
        """Outcomes, which may repeat, and a start for each."""
        in_doubt = np.flatnonzero(self.doubt.any(axis=(0, 1)))
        most = self.effort.moves * len(self.effort.distances) + self.effort.scattered
        step = self.space.chunk if not self.objective.thorough else -(-self.space.chunk // most)
        for first in range(0, len(in_doubt), step):
            rows = in_doubt[first : first + step]
            parts = [self._single(rows), self._scattered(rows), *self._by_bin(rows)]
            yield np.concatenate([r for r, _ in parts]), np.hstack([x for _, x in parts])

    def hopeless(
        self, tried: Indices, left: Indices, part: Objective, point: Point, x: Floats, gain: Floats
    ) -> Bools:
        """Which of the rivals that are `left` are returning to the fit, or settling below it."""
        rows = tried[left]
        returning = (np.abs(x - self.fitted[:, rows]) <= _SAME * self.errors[:, rows]).all(axis=0)
        return np.asarray(
            returning | (part.deviance(point) - _UNFORESEEN * gain > self.deviance[rows])
        )

    def _single(self, rows: Indices) -> tuple[Indices, Floats]:
        doubt = self.doubt[..., rows].reshape(-1, len(rows))
        ranked = np.argsort(-doubt, axis=0)[: self.effort.moves]
        rank, outcome = np.nonzero(np.take_along_axis(doubt, ranked, axis=0))
        side, position = np.divmod(ranked[rank, outcome], self.space.size)
        rows, moves = (
            rows[outcome],
            (np.arange(self.space.size)[:, None] == position) * (2 * side - 1),
        )
        grave, count = self.grave[rows], len(self.effort.distances)
        chosen = np.concatenate([np.flatnonzero(~grave), np.flatnonzero(grave).repeat(count)])
        rows, moves, plain = rows[chosen], moves[:, chosen], (~grave).sum()
        distances = np.concatenate(
            [[_PLAIN_DISTANCE] * plain, np.tile(self.effort.distances, grave.sum())]
        )
        x = np.where(moves != 0, self._moved(rows, moves, distances), self.best[:, rows])
        if grave.any() and (self.objective.thorough or not self.space.large):
            held = replace(self.objective.take(rows[plain:]), held=moves[:, plain:] != 0)
            x[:, plain:] = settle(held, x[:, plain:], _FOLLOWING)[0]
        return rows, x

    def _scattered(self, rows: Indices) -> tuple[Indices, Floats]:
        rows = rows[self.grave[rows]]
        draws = np.tile(_draws(self.space.size, self.effort.scattered), len(rows))
        rows = np.repeat(rows, self.effort.scattered)
        moved = self._moved(rows, np.sign(draws), np.abs(draws))
        # In a large model, moving everything would only add noise that must be fitted away.
        chosen = self.doubt[..., rows].any(axis=0) if self.space.large else self.errors[:, rows] > 0
        return rows, np.where(chosen, moved, self.best[:, rows])

    def _by_bin(self, rows: Indices) -> Iterator[tuple[Indices, Floats]]:
        """With the shared parameters held, every bin finds its own best side at once."""
        jacobian = self.space.kernel.jacobian
        local, home = jacobian.local, jacobian.home
        crowded = self.doubt[:, local][..., rows].any(axis=0).sum(axis=0) > self.effort.moves
        if not len(rows := rows[crowded]):
            return
        held = np.ones((self.space.size, len(rows)), dtype=bool)
        held[local] = False
        part, best = replace(self.objective.take(rows), held=held), self.best[:, rows]

        def misfit(x: Floats) -> Floats:
            counts, measurements = part.misfits(part.at(x))
            return counts + jacobian.by_home @ measurements[local]

        doubts = self.doubt[..., rows][:, local]
        for side, doubt in zip((-1, 1), doubts, strict=True):
            greatest = np.zeros_like(part.n)
            np.maximum.at(greatest, home, doubt)
            moving = np.zeros_like(held)
            moving[local] = (doubt > 0) & (doubt == greatest[home])
            if moving.any():
                x = np.where(moving, self._moved(rows, np.array(side), np.inf), best)
                x, _ = settle(part, x, _ROUGH)
                best[local] = np.where((misfit(x) < misfit(best))[home], x[local], best[local])
        yield rows, best

    def _moved(self, rows: Indices, sides: Floats, distances: Floats | float) -> Floats:
        """Every parameter on one side, but no farther out than a better fit could be."""
        space, fitted, errors = self.space, self.best[:, rows], self.errors[:, rows]
        measured, limit = self.objective.aux[:, rows], np.sqrt(self.deviance[rows])
        reach = errors * np.minimum(distances, limit)
        # Factors turn near the nominal value, so a move goes beyond both that and the fit.
        beyond = sides * np.maximum(sides * fitted, sides * space.nominal)
        shifted = beyond + sides * np.minimum(reach, _STRIDES * space.stride)
        limits = np.where(space.free, np.inf, limit * errors)
        shifted = shifted.clip(measured - limits, measured + limits)
        typical = np.maximum(self.start[:, rows], fitted)
        raised = np.maximum(typical + 2 * reach, _FAR_ABOVE * typical * (space.free & space.large))
        scaled = np.where(sides > 0, raised, typical * 0.1 ** np.minimum(distances, 2))
        return np.where(space.linear, scaled, shifted).clip(space.low, space.high)


@lru_cache(maxsize=8)
def _draws(parameters: int, size: int) -> Floats:
    """Fixed moves in pairs of opposites, so that the same data always give the same fit."""
    half = np.random.default_rng(0).normal(size=(parameters, size // 2))
    half *= np.geomspace(2.5, 0.4, size // 2)
    return np.hstack([half, -half])
