"""Quantiles of a profile statistic over the plane of outcomes.

The cut c solves ndtri(P(score >= c)) = ndtri(level). The score is nearly normal, so that equation
is nearly linear. On a lattice it has steps, and the outcomes left in its bracket are sorted.
"""

import numpy as np
from scipy import special

from stats_core.methods.exact.plane import Plane
from stats_core.numerics import poisson, ties
from stats_core.numerics.logs import log_sum
from stats_core.numerics.roots import Bracket, narrow, ranks
from stats_core.types import Floats, Indices

_SORT_EACH, _SORT_ALL = 6000, 15_000
"""Lattices with so few cells, each or in all, are quicker to sort than to search."""
_SORT_BAND = 50_000
_BAND_CELLS, _THINNEST_BAND = 4000, 1e-5
"""The search stops at a bracket that holds about so many outcomes, or is this part of a sigma."""
_PRECISION = 1e-7
"""In sigmas of the score."""
_SLOPE_STEP = 0.2
"""In sigmas too."""
_LEAST_SPREAD = 1e-12
_FEW_ROWS = 80
"""With so few counts, the score is far from normal."""
_COARSE_NODES, _LEAST_NODES = 25, 3
_TABLE_CELLS = 2500
"""About as many scores as cost one call's overhead."""


def score_quantile(plane: Plane, side: int, level: Floats) -> tuple[Floats, Floats]:
    """Two close values of side * score, between which the upper tail drops below `level`."""
    level = ties.reached(level)
    first, last = plane.window
    cells = plane.n.shape[1] * (last - first + 1)
    if plane.model.discrete and (cells.max() <= _SORT_EACH or cells.sum() <= _SORT_ALL):
        nodes = plane.spread_nodes(int((last - first).max()) + 2)
        log_columns = poisson.log_pmf(nodes, plane.model.aux_mean(plane.b)[:, None])
        weights = np.exp(plane.log_rows)[:, :, None] * np.exp(log_columns)[:, None, :]
        scores = side * plane.scores_at(nodes)
        at = _sorted_quantile(
            scores.reshape(level.size, -1), weights.reshape(level.size, -1), level
        )
        return at, at

    target = special.ndtri(level)
    few_rows = not plane.model.discrete and plane.n.shape[1] <= _FEW_ROWS
    nodes = plane.spread_nodes(
        max(_TABLE_CELLS // plane.n.size, _COARSE_NODES if few_rows else _LEAST_NODES)
    )
    scores = side * plane.scores_at(nodes)
    found = np.full_like(plane.n, np.nan)

    def shortfall(cut: Floats, which: Indices) -> Floats:
        last = found[which]
        found[which] = plane.thresholds(side * cut, which, None if np.isnan(last[0, 0]) else last)
        terms = plane.log_terms(found[which], side, which)
        return target[which] - special.ndtri_exp(np.minimum(log_sum(terms), 0.0))

    centre, spread = _normal_estimate(plane)
    top, margin = scores.max(axis=(1, 2)), _PRECISION * spread / 4
    bracket = Bracket.between(scores.min(axis=(1, 2)) - margin, top + margin)
    # At low counts the answer is often the point mass of n = 0, at the very top.
    start = np.where(np.exp(-plane.mean) >= level, top, side * centre - target * spread)
    guess = np.clip(start, bracket.low, bracket.high), 1 / spread
    if plane.model.discrete:
        width = spread * np.maximum(_BAND_CELLS / cells, _THINNEST_BAND)
        bracket = narrow(shortfall, bracket, width, guess=guess)
        if (point := _within_band(plane, side, bracket, level, found)) is not None:
            return point, point
        bracket = narrow(shortfall, bracket, _PRECISION * spread)
    else:
        if few_rows:
            guess = _coarse_estimate(plane, nodes, scores, target, bracket)
        bracket = narrow(shortfall, bracket, _PRECISION * spread, guess=guess)
    return bracket.low, bracket.high


def _normal_estimate(plane: Plane) -> tuple[Floats, Floats]:
    """The score's rough centre and width, from steps of one sigma in n and in aux."""
    n, aux = plane.mean[:, None], plane.model.aux_mean(plane.b)[:, None]
    scores = plane.score(
        plane.mu[:, None],
        n + np.sqrt(n + 1) * [0, 1, 0],
        aux + plane.model.aux_width(plane.b)[:, None] * [0, 0, 1],
    )
    spread = np.hypot(scores[:, 1] - scores[:, 0], scores[:, 2] - scores[:, 0])
    return scores[:, 0], np.maximum(spread, _LEAST_SPREAD)


def _coarse_estimate(
    plane: Plane, nodes: Floats, table: Floats, target: Floats, bracket: Bracket
) -> tuple[Floats, Floats]:
    """The quantile, and the slope of the normal score there, from sorting the table of scores."""
    below = np.exp(plane.model.aux_log_tail(nodes, plane.b[:, None], upper=False))
    weights = np.exp(plane.log_rows)[:, :, None] * np.diff(below)[:, None, :]
    scores = 0.5 * (table[..., 1:] + table[..., :-1])
    levels = special.ndtr(target + _SLOPE_STEP * np.array([[0], [1], [-1]]))
    at, low, high = _sorted_quantile(
        scores.reshape(target.size, -1), weights.reshape(target.size, -1), levels
    )
    slope = 2 * _SLOPE_STEP / np.maximum(high - low, np.finfo(float).tiny)
    return np.clip(at, bracket.low, bracket.high), slope


def _within_band(
    plane: Plane, side: int, bracket: Bracket, level: Floats, guess: Floats
) -> Floats | None:
    """Sort the lattice points whose scores lie in the bracket, unless there are too many."""
    wide, tight = (plane.thresholds(side * end, guess=guess) for end in bracket[:2])
    missing = level - np.exp(log_sum(plane.log_terms(tight, side)))
    first, stop = plane.window[0][:, None], plane.window[1][:, None] + 1
    starts = np.clip(np.minimum(wide, tight), first, stop)
    lengths = (np.clip(np.maximum(wide, tight), first, stop) - starts).astype(np.intp)
    if lengths.sum(axis=1).max() > _SORT_BAND:
        return None
    index, row = np.divmod(np.repeat(np.arange(lengths.size), lengths.ravel()), lengths.shape[1])
    aux = starts[index, row] + ranks(lengths.ravel())
    column = ranks(lengths.sum(axis=1))
    scores = np.repeat(bracket.low[:, None], column.max(initial=0) + 1, axis=1)
    weights = np.zeros_like(scores)
    if index.size:
        scores[index, column] = side * plane.score(plane.mu[index], plane.n[index, row], aux)
        log_columns = poisson.log_pmf(aux, plane.model.aux_mean(plane.b)[index])
        weights[index, column] = np.exp(plane.log_rows[index, row] + log_columns)
    return _sorted_quantile(scores, weights, missing)


def _sorted_quantile(scores: Floats, weights: Floats, level: Floats) -> Floats:
    order = np.argsort(-scores, axis=1)
    tail = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
    short = np.minimum(np.count_nonzero(tail < level[..., None], axis=-1), scores.shape[1] - 1)
    each = np.arange(len(scores))
    return np.asarray(scores[each, order[each, short]])
