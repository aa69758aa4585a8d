"""Where to start the fits that may beat a maximum.

Each kind of second maximum has its own starts:

- A template or factor turns back, or is clipped: the lowest point of that parameter's profile.
- Several factors bend together: one is held on the side in doubt while the others follow.
- One free normalisation can stand in for another: it is held at zero, and far above its fit.
- A free parameter acts through a formula: it is held at each end of its range, and within it.
- Large counts make narrow valleys: starts follow them down from when the counts weigh little.
- Many bins each have two sides: all try them at once.
- Anything else, in a small or a `wild` model: all parameters are scattered about the fit.
- In those, or for a poor or `rugged` fit, they are also scattered about their measurements.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from stats_core.models.description.features import Share
from stats_core.models.general.fitting.doubts import doubts_of
from stats_core.models.general.fitting.incumbent import LOOSE, POOR, Incumbent
from stats_core.models.general.fitting.newton import narrow_down, settle
from stats_core.models.general.fitting.profiles import Moves, lowest_points
from stats_core.types import Floats, Indices

ROUGH, _FOLLOWING = 1e-5, 0.01
"""The errors in -2 ln L at which a rival stops, and its first stage."""

_NEAR = 1.5
_PLACES = np.array([[0.1, 0.22, 0.38, 0.62, 1, 0.7, 0], [0, 0, 0, 0, 0, 0.3, 1]])
"""Where a profile is taken, in shares of a move of `_NEAR` errors and of the farthest one."""
_CROWDED = 8
"""With more of the bins' own parameters in doubt than this, they are tried all at once."""
_NEARLY = 4.0
"""A fit with a normalisation held is followed up if its -2 ln L is within this of the best."""
_ASTRAY = 10.0
"""A foreseen start whose -2 ln L is this far above the best was not well foreseen."""
_AFFORDABLE = 1_000_000
"""The most `Space.work` for the fits from an outcome's profiles in one round."""
_CHEAP = 1000
"""The `Space.work` below which toys try normalisations as readily as observed data do."""
_WILD_LOOSE, _WILD_POOR = 0.08, 1.0
"""Stand for `LOOSE` and `POOR` in a `wild` model, whose fits look surer than they are."""
_RANGE = np.array([0, 0.03, 0.2, 0.6, 1])
"""Where a parameter of a formula is held, in shares of its range."""
_FAR = 10.0
"""That range ends at this many times its fitted or nominal size."""
_WIDENED = 8
"""How many starts about the measurements follow narrow valleys down."""
_ANYWHERE, _ANYWHERE_WIDTHS = (40, 256), (1.7, 0.7)
"""How many further starts a `rugged` fit gets, in a tame model and in a `wild` one; and the range
of their scatter, in errors."""
_SIFTED = 16
"""Each start that is scattered about the measurements is the best of this many points."""

Starts = tuple[Indices, Floats]
"""Outcomes, which may repeat, and a start for each."""
_Holds = tuple[Indices, Indices, Floats]
"""Outcomes, the parameter that is held at first in each, and the starts."""


def starts(old: Incumbent) -> Iterator[Starts]:
    """In batches that fit in memory."""
    ready, holds = _single(old) if old.doubt.any() else ([], [])
    afresh = [*_exchanged(old), *_ranged(old)]
    ready += [*_followed(old, [*holds, *afresh]), *_by_bin(old), *_scattered(old), *_sifted(old)]
    ready += [*_anywhere(old), *_widened(old, afresh)]
    if ready:
        rows, x = _joined(ready)
        yield from ((rows[part], x[:, part]) for part in old.space.chunks(len(rows)))


def _single(old: Incumbent) -> tuple[list[Starts], list[_Holds]]:
    """The most doubtful moves, unless their profiles are steep."""
    space, effort, where = old.space, old.effort, np.nonzero(old.doubt)
    ranked = _first(np.arange(len(where[0])), where[2], -old.doubt[where], effort.profiles)
    sides, moved, rows = 2 * where[0][ranked] - 1, where[1][ranked], where[2][ranked]
    fitted, joint = old.fit.x[moved, rows], old.joint[moved, rows] / effort.doubt
    flat = np.minimum(effort.flat + effort.undone * joint * (joint > 1), effort.steepest)
    ends = old.places(moved, rows, sides, np.array([[_NEAR], [np.inf]])) - fitted
    moves = Moves(rows, moved, fitted[:, None] + ends.T @ _PLACES, old.errors[moved, rows] + 1e-100)
    steepness, x = lowest_points(old.supported, old.fit, moves, flat)

    ready: list[Starts] = []
    holds: list[_Holds] = []
    # The others do not follow a linear factor, or a joint bend, to first order.
    held = (steepness < flat) & (space.linear[moved, 0] | (joint > 1) & (not space.large))
    if held.any():
        distances = np.array(effort.distances)[:, None]
        for places in old.places(moved[held], rows[held], sides[held], distances):
            holds.append(_placed(old.best, rows[held], moved[held], places))
    if len(chosen := np.flatnonzero(steepness < np.where(held, effort.flat, flat))):
        ready += _together(old, rows[steepness < 0], x[:, steepness < 0])
        chosen = _first(chosen, rows, steepness, max(_AFFORDABLE // space.work, 1))
        rows, moved, x = rows[chosen], moved[chosen], x[:, chosen]
        # From where they have not followed well, a free step could go anywhere.
        astray = old.lead(rows, x) > _ASTRAY
        ready.append((rows[~astray], x[:, ~astray]))
        holds.append((rows[astray], moved[astray], x[:, astray]))
    return ready, holds


def _together(old: Incumbent, rows: Indices, x: Floats) -> Iterator[Starts]:
    """All the moves that promise a gain at once, since in a large model few interfere."""
    space, (outcomes, first, counts) = (
        old.space,
        np.unique(rows, return_index=True, return_counts=True),
    )
    if space.large and (several := counts > 1).any():
        moves = np.add.reduceat(x - old.fit.x[:, rows], first, axis=1) * ~space.linear
        yield (
            outcomes[several],
            (old.best[:, outcomes] + moves).clip(space.low, space.high)[:, several],
        )


def _exchanged(old: Incumbent) -> Iterator[_Holds]:
    """Loose normalisations at zero and far above, with the pulls that suited them undone."""
    space, best = old.space, old.best[:-1]
    usual = LOOSE if old.objective.thorough or space.work < _CHEAP else 2 * LOOSE
    lowered = (old.looseness > (_WILD_LOOSE if old.wild else usual)) & (best > space.low[:-1])
    raised = old.looseness > np.where(old.poorness > POOR, LOOSE / 2, 1)
    side, moved, rows = np.nonzero([lowered, raised & (best < space.high[:-1])])
    if len(rows):
        places = np.where(side, old.places(moved, rows, 1, _NEAR), space.low[moved, 0])
        yield _placed(_unpulled(old), rows, moved, places)
        # The pulls owe nothing to one that rests at zero, so it is also raised beside them.
        if (resting := best[moved, rows] == space.low[moved, 0]).any():
            yield _placed(old.best, rows[resting], moved[resting], places[resting])


def _ranged(old: Incumbent) -> Iterator[_Holds]:
    """A formula has no natural scale, so its free parameters may be anywhere."""
    space, terms = old.space, old.space.terms
    if not ((old.objective.thorough or space.large) and doubts_of(space).formulas):
        return
    chosen = np.unique(terms.owner[terms.of_kind(Share)])
    chosen = chosen[(space.free & ~space.linear)[chosen, 0]]
    moved, rows = (a.ravel() for a in np.meshgrid(chosen, np.flatnonzero(old.imperfect)))
    if len(rows):
        far = _FAR * np.abs([old.best[moved, rows], space.nominal[moved, 0]]).max(axis=0, initial=1)
        low, high = np.maximum(space.low[moved, 0], -far), np.minimum(space.high[moved, 0], far)
        for share in _RANGE:
            yield _placed(_unpulled(old), rows, moved, low + share * (high - low))


def _unpulled(old: Incumbent) -> Floats:
    space = old.space
    measured = old.objective.aux.clip(space.low, space.high)
    return np.where(space.linear | space.free, old.best, measured)


def _placed(others: Floats, rows: Indices, moved: Indices, places: Floats) -> _Holds:
    x = others[:, rows]
    x[moved, np.arange(len(rows))] = places
    return rows, moved, x


def _followed(old: Incumbent, holds: list[_Holds]) -> Iterator[Starts]:
    """Once the other parameters are roughly fitted."""
    if not holds:
        return
    space, (rows, moved, placed) = old.space, _joined(holds)
    for part in space.chunks(len(rows)):
        tried, held = rows[part], np.arange(space.size)[:, None] == moved[part]
        objective = replace(old.supported.take(tried), held=held)
        x, _ = settle(objective, placed[:, part], _FOLLOWING, old.hopeless(tried, _NEARLY))
        # In a large model, a normalisation that does much worse there would only come back. But
        # one that rested at zero may have been raised past the maximum.
        floating = space.free & space.linear & (old.best[:, tried] > space.low)
        kept = ~((held & floating).any(axis=0) & space.large) | (old.lead(tried, x) < _NEARLY)
        yield tried[kept], x[:, kept]


def _scattered(old: Incumbent) -> Iterator[Starts]:
    space, size = old.space, old.effort.scattered
    if space.large and not old.wild:
        return
    chosen = old.doubt.any(axis=(0, 1))
    if space.large:
        chosen = old.imperfect if old.objective.thorough else old.poorness > _WILD_POOR
    if len(rows := np.flatnonzero(chosen)):
        draws, rows = np.tile(_draws(space.size, size, old.turn), len(rows)), rows.repeat(size)
        x = old.places(np.arange(space.size)[:, None], rows, np.sign(draws), np.abs(draws))
        yield rows, np.where(old.errors[:, rows] > 0, x, old.best[:, rows])


def _sifted(old: Incumbent) -> Iterator[Starts]:
    """A maximum that needs several parameters to move together may be far from every doubt."""
    space, size = old.space, old.effort.sifted
    chosen = old.doubt.any(axis=(0, 1))
    if space.large and not old.wild:
        chosen &= (old.poorness > POOR) & (old.joint.max(axis=0) > 1)
    if not size or not len(rows := np.flatnonzero(chosen)):
        return
    draws = _draws(space.size, size * _SIFTED, old.turn)
    for outcomes in (rows[part] for part in space.chunks(len(rows), size * _SIFTED // 4)):
        tried, x = _about_measurements(old, outcomes, draws)
        leads = old.lead(tried, x).reshape(size, _SIFTED, -1)
        groups = x.reshape(space.size, *leads.shape)
        best = np.take_along_axis(groups, leads.argmin(axis=1)[None, :, None], axis=2)
        yield np.tile(outcomes, size), best.reshape(space.size, -1)


def _anywhere(old: Incumbent) -> Iterator[Starts]:
    """Unsifted, since the way to a maximum of a `rugged` likelihood often starts far below it."""
    if old.space.large and len(rows := np.flatnonzero(old.rugged)):
        draws = _draws(old.space.size, _ANYWHERE[old.wild], old.turn, _ANYWHERE_WIDTHS)
        yield _about_measurements(old, rows, draws)


def _about_measurements(old: Incumbent, rows: Indices, draws: Floats) -> Starts:
    """Each of the `draws`, in errors, for all the outcomes in turn."""
    space = old.space
    moves = draws[..., None] * (old.errors * ~space.linear)[:, None, rows]
    x = (_unpulled(old)[:, None, rows] + moves).reshape(space.size, -1)
    return np.tile(rows, draws.shape[1]), x.clip(space.low, space.high)


def _widened(old: Incumbent, holds: list[_Holds]) -> Iterator[Starts]:
    """For rivals that would crawl, and be given up, if the counts had their full weight at once."""
    space = old.space
    if not (old.objective.thorough and doubts_of(space).narrow and old.doubt.any()):
        return
    doubted = np.flatnonzero(old.doubt.any(axis=(0, 1)))
    draws = _draws(space.size, _WIDENED, old.turn) / 2
    rows, x = _joined([_about_measurements(old, doubted, draws), *(each[::2] for each in holds)])
    for part in space.chunks(len(rows)):
        yield rows[part], narrow_down(old.objective.take(rows[part]), x[:, part], 10 * _FOLLOWING)


def _by_bin(old: Incumbent) -> Iterator[Starts]:
    """With the shared parameters held, every bin finds its own best side at once."""
    space, jacobian = old.space, old.space.jacobian
    local, home = jacobian.local, jacobian.home
    if len(local) <= _CROWDED:
        return
    crowded = old.doubt[:, local].any(axis=0).sum(axis=0) > _CROWDED
    if not len(rows := np.flatnonzero(crowded)):
        return
    held = np.ones((space.size, len(rows)), dtype=bool)
    held[local] = False
    part, best = replace(old.objective.take(rows), held=held), old.best[:, rows]

    def misfit(x: Floats) -> Floats:
        counts, measurements = part.misfits(part.at(x))
        return counts + jacobian.by_home @ measurements[local]

    doubts = old.doubt[..., rows][:, local]
    for side, doubt in zip((-1, 1), doubts, strict=True):
        greatest = np.zeros_like(part.n)
        np.maximum.at(greatest, home, doubt)
        if (moving := (doubt > 0) & (doubt == greatest[home])).any():
            x, far = best.copy(), old.places(local[:, None], rows, side, np.inf)
            x[local] = np.where(moving, far, best[local])
            x, _ = settle(part, x, ROUGH)
            best[local] = np.where((misfit(x) < misfit(best))[home], x[local], best[local])
    yield rows, best


def _first(among: Indices, rows: Indices, key: Floats, most: int) -> Indices:
    """For each outcome in turn, the `most` of its entries that have the lowest `key`."""
    order = among[np.lexsort((key[among], rows[among]))]
    return order[np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < most]


def _joined(parts: Sequence[tuple[Any, ...]]) -> list[Any]:
    return [np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)]


@lru_cache(maxsize=16)
def _draws(
    parameters: int, size: int, turn: int, widths: tuple[float, float] = (2.5, 0.4)
) -> Floats:
    """Fixed moves in pairs of opposites, so that the same data always give the same fit."""
    half = np.random.default_rng(turn).normal(size=(parameters, size // 2))
    half *= np.geomspace(*widths, size // 2)
    return np.hstack([half, -half])
