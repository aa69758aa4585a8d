"""The highest signal that each outcome on a lattice passes, above one that it rejects.

Its p-value falls smoothly as the signal grows, except that it steps whenever another outcome joins
its tail or leaves it. So it can pass again only just after such a step. The boundaries at the ends
of a range of signals show which outcomes move in between, and roughly when and by how much. Only
the steps that might then reach alpha are located and summed exactly.
"""

from typing import NamedTuple

import numpy as np

from stats_core.numerics import poisson
from stats_core.numerics.crossing import PRECISION, TOOTH
from stats_core.numerics.roots import Bracket, narrow, ranks
from stats_core.studies.coverage.exact.tails import Tails, TailSums
from stats_core.types import Floats, Indices

_LONGEST = 0.5
"""Of a range of signals, in the distance over which the margin falls by one."""
_EARLY, _GENEROUS, _SLACK = 0.03, 0.25, 2e-3
"""A rough margin errs on the high side: by this share of the range in when a step comes, by this
share of each rise and fall, and by this much besides."""
_SLIGHT = 1e-5
"""A step below this is covered by the slack."""


class _Moves(NamedTuple):
    """Outcomes that join or leave the tails of others."""

    owner: Indices
    n: Floats
    aux: Floats
    sign: Floats
    """1 for joining."""


def highest_teeth(sums: TailSums, which: Indices, signal: Floats, slope: Floats) -> Floats:
    """The last step above `signal` after which each outcome passes, or else -1.

    `slope` is roughly how far its margin falls for each event of signal.
    """
    found, left = np.full_like(signal, -1.0), np.arange(which.size)
    start = sums.at(which, signal)
    while True:
        height = sums.margin_of(start) + _roughness(sums, which[left], start)
        if not len(kept := np.flatnonzero(height >= 0)):
            return found
        left, start = left[kept], Tails(*(part[kept] for part in start))
        end = sums.at(
            which[left],
            start.signal + np.minimum(1.2 * height[kept] + 0.02, _LONGEST) / slope[left],
        )
        owner, at = _tops(sums, which[left], start, end)
        if owner.size:
            passes = sums.margin_of(sums.at(which[left[owner]], at)) >= 0
            np.maximum.at(found, left[owner[passes]], at[passes])
        start = end


def _roughness(sums: TailSums, which: Indices, tails: Tails) -> Floats:
    """The most that the lattice can add to a margin: one more outcome in every row."""
    owner = np.arange(which.size)[:, None]
    shares = _shares(
        sums, which, tails, owner, sums.rows[which], np.maximum(tails.thresholds - 1, 0)
    )
    return np.asarray(np.minimum(np.log1p(shares.sum(axis=-1).T @ [1, -1]).clip(0), TOOTH))


def _shares(
    sums: TailSums, which: Indices, tails: Tails, owner: Indices, n: Floats, aux: Floats
) -> Floats:
    """The probabilities of outcomes, as shares of each of their owners' `p`."""

    def chance(signal: Floats | float, b: Floats) -> Floats:
        return np.exp(poisson.log_pmf(n, signal + b) + poisson.log_pmf(aux, sums.model.aux_mean(b)))

    own = chance(tails.signal[owner], tails.b[owner])
    return (
        np.array([own, chance(0.0, sums.null[which[owner]]) if sums.cls else 0 * own])
        / tails.p.T[:, owner]
    )


def _tops(sums: TailSums, which: Indices, start: Tails, end: Tails) -> tuple[Indices, Floats]:
    """The signals just after the steps that might pass, and whose they are."""
    change = start.thresholds - end.thresholds
    owner, row = np.nonzero(change)
    sizes = np.abs(change[owner, row]).astype(np.intp)
    lowest = np.minimum(start.thresholds, end.thresholds)[owner, row].repeat(sizes)
    owner, row = owner.repeat(sizes), row.repeat(sizes)
    moves = _Moves(
        owner, sums.rows[which[owner], row], lowest + ranks(sizes), np.sign(change[owner, row])
    )
    steps = np.array(
        [moves.sign * ([1, -1] @ _shares(sums, which, each, *moves[:3])) for each in (start, end)]
    )
    kept = np.abs(steps).max(axis=0) > _SLIGHT
    moves, steps = _Moves(*(part[kept] for part in moves)), steps[:, kept]
    owner, step = moves.owner, steps.mean(axis=0)
    if not owner.size:
        return owner, step

    ends = [
        moves.sign * (sums.score(moves.n, moves.aux, each.signal[owner]) - each.cut[owner])
        for each in (start, end)
    ]
    with np.errstate(invalid="ignore", divide="ignore"):
        when = np.nan_to_num(ends[0] / (ends[0] - ends[1])).clip(0, 1) - _EARLY * np.sign(step)
    order = np.argsort(4 * owner + when)
    first = sums.margin_of(start)
    fall = sums.margin_of(end) - first - np.bincount(owner, step, which.size)
    risen = np.cumsum((steps.max(axis=0) + _GENEROUS * np.abs(step))[order])
    risen -= np.append(0, risen)[np.searchsorted(owner, owner[order])]
    rough = risen + (first[owner] + (1 - _GENEROUS) * fall[owner] * when.clip(0))[order]
    chosen = order[(rough > -_SLACK) & (steps.max(axis=0)[order] > 0)]

    def moved(signal: Floats, part: Indices) -> Floats:
        own = chosen[part]
        scores = sums.score(moves.n[own], moves.aux[own], signal)
        return np.asarray(moves.sign[own] * (scores - sums.cut(which[owner[own]], signal)))

    low, high = start.signal[owner[chosen]], end.signal[owner[chosen]]
    bracket = Bracket(low, high, ends[0][chosen], ends[1][chosen])
    return owner[chosen], narrow(moved, bracket, PRECISION * high).high
