"""The limits of thousands of outcomes at once, each to the precision that a sum over them needs."""

from collections.abc import Callable

import numpy as np

from stats_core.errors import MAX_COUNT
from stats_core.numerics.crossing import TOOTH
from stats_core.numerics.roots import Bracket, first_reaching, narrow
from stats_core.studies.coverage.exact.outcomes import OutcomeRows
from stats_core.studies.coverage.exact.tails import TailSums
from stats_core.studies.coverage.exact.teeth import highest_teeth
from stats_core.studies.coverage.exact.verdicts import SMALLEST_SIGNAL, OutcomeTest
from stats_core.types import Floats, Indices

_RARE, _RARER = 1e-7, 1e-8
"""An outcome less likely than the first is not searched for a higher crossing. For one less likely
than the second, the asymptotic limit will do."""
_DENSE = 3
"""With this much background, no single outcome holds much of a tail."""
_LEAST_SLOPE = 0.5
"""Of a margin, for each error on the signal. It bounds a range that is searched for teeth."""
_BRACKET = 0.01
"""In errors on the signal. Interpolating across it leaves an error below its square."""
_LAST_STEPS = (5e-4, 5e-3, 5e-3)
"""In those errors. A first, second or third step this small ends a search."""

_Margin = Callable[[Indices, Floats], Floats]
"""The margins of the outcomes with these numbers, at these signals."""


def _margin_of(test: OutcomeTest, n: Floats, aux: Floats) -> _Margin:
    return lambda which, signal: test.margin(n[which], aux[which], signal)


def smooth_limits(test: OutcomeTest, n: Floats, aux: Floats, guess: Floats | None) -> Floats:
    """For a p-value without teeth. An empty interval gives 0."""
    errors, every = test.errors(n, aux), np.arange(n.size)
    pilot = _margin_of(test.asymptotic, n, aux)
    exact = TailSums(test, n, aux).margin if TailSums.serves(test, n) else _margin_of(test, n, aux)

    def search(margin: _Margin, part: Indices, guess: Floats) -> Floats:
        def shortfall(pairs: Floats, which: Indices) -> Floats:
            return np.array([-test.in_sigmas(margin(part[which], signal)) for signal in pairs])

        ends = np.full_like(guess, SMALLEST_SIGNAL), np.full_like(guess, MAX_COUNT)
        return first_reaching(shortfall, *ends, guess, _BRACKET * errors[part]).clip(0, MAX_COUNT)

    if guess is None:
        rough = np.maximum(n - test.model.measured_background(aux), 0) + 1.5 * errors
        guess = search(pilot, every, rough)
    # From so close, a step or two along the asymptotic slope settle nearly all.
    limits, width = np.maximum(guess, SMALLEST_SIGNAL), _BRACKET * errors
    here, ahead = (test.in_sigmas(pilot(every, at)) for at in (limits, limits + width))
    slope, left, last = (ahead - here) / width, every, None
    for close_enough in _LAST_STEPS:
        at = limits[left]
        height = test.in_sigmas(exact(left, at))
        with np.errstate(all="ignore"):
            slope = slope if last is None else (height - last[1]) / (at - last[0])
            step = np.where(slope < 0, -height / slope, np.inf).clip(-errors[left], errors[left])
        limits[left] = np.maximum(at + step, SMALLEST_SIGNAL)
        empty = (at == SMALLEST_SIGNAL) & (height < 0)
        limits[left[empty]] = 0.0
        going = (np.abs(step) > close_enough * errors[left]) & ~empty
        left, last = left[going], (at[going], height[going])
        if not left.size:
            return limits
    limits[left] = search(exact, left, limits[left])
    return limits


def limits_on_grid(
    test: OutcomeTest, rows: OutcomeRows, n: Floats, aux: Floats, grid: Floats, passing: Floats
) -> Floats:
    """Each limit where it lies above the point of the `grid` numbered `passing`, and else -1."""

    def search(margin: _Margin, part: Indices, guess: tuple[Floats, Floats] | None) -> Bracket:
        def shortfall(index: Floats, which: Indices) -> Floats:
            found = margin(which, grid[index.astype(np.intp)])
            return -test.in_sigmas(found) - np.where(found == 0, 1e-300, 0.0)

        start = Bracket.between(np.maximum(passing[part], -1), np.full_like(n[part], grid.size))
        return narrow(shortfall, start, guess=guess)

    part, errors = np.arange(n.size), test.errors(n, aux)
    found = search(_margin_of(test.asymptotic, n, aux), part, None)
    pilot = np.minimum(found.high, grid.size - 1).astype(np.intp)
    if rows.model.discrete:
        likeliest = np.clip(n - rows.least_b, grid[pilot] - errors, grid[pilot] + errors)
        part = np.flatnonzero(rows.chance(n, aux, aux, likeliest.clip(0)) > _RARER)
    sums = TailSums(test, n[part], aux[part]) if part.size and TailSums.serves(test, n) else None
    guess = found.high[part], (np.gradient(grid)[pilot] / errors)[part]
    exact = search(sums.margin if sums else _margin_of(test, n[part], aux[part]), part, guess)
    for whole, own in zip(found, exact, strict=True):
        whole[part] = own
    low, high = found.low.astype(np.intp), found.high.astype(np.intp)
    limit = np.where(high == grid.size, 2 * grid[-1] + 1, -1.0)
    inside = (found.at_low > -np.inf) & (high < grid.size)
    limit[inside] = Bracket(
        grid[low[inside]], grid[high[inside]], found.at_low[inside], found.at_high[inside]
    ).interpolate()
    if test.toothed:
        at, margin = grid[np.minimum(high, grid.size - 1)], test.from_sigmas(-exact.at_high)
        near = ((high < grid.size) & (rows.chance(n, aux, aux, at) > _RARE))[part]
        teeth = np.full(part.size, -1.0)
        if sums and (dense := near & (sums.null > _DENSE) & (margin > -TOOTH)).any():
            teeth[dense] = _past_teeth(sums, np.flatnonzero(dense), at[part[dense]], grid)
            near &= ~dense
        teeth[near] = test.tooth(n[part[near]], aux[part[near]], at[part[near]], margin[near])
        limit[part] = np.maximum(limit[part], teeth)
    return limit


def _past_teeth(sums: TailSums, which: Indices, signal: Floats, grid: Floats) -> Floats:
    """The highest tooth above `signal`, or the last point of the `grid` that passes after it."""
    pilot = _margin_of(sums.test.asymptotic, sums.n, sums.aux)
    slope = pilot(which, signal) - pilot(which, signal + 1)
    least = _LEAST_SLOPE / sums.test.errors(sums.n[which], sums.aux[which])
    found = highest_teeth(sums, which, signal, np.maximum(slope, least))
    left = np.flatnonzero(found > 0)
    while len(left := left[found[left] < grid[-1]]):
        following = grid[np.searchsorted(grid, found[left], side="right")]
        passes = sums.margin(which[left], following) >= 0
        left = left[passes]
        found[left] = following[passes]
    return found
