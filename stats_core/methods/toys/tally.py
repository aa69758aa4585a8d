"""Weighted toys, summed as they arrive so that any number of them fits in bounded memory."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.numerics import ties
from stats_core.numerics.noisy_crossing import UNSURE
from stats_core.types import Floats

_KEPT = 2**17
"""Toys beyond this many are added to the nearest kept toy below them."""


class ErrorFloor(NamedTuple):
    """Errors that no number of toys removes, because a prior is held as a sample."""

    relative: Floats
    """On the tail under each hypothesis. It is infinite for a tail that is out of reach."""
    sigmas: float = 0.0
    """On the observed statistic, in standard deviations of the statistic."""


class Tail(NamedTuple):
    """A tail probability under each hypothesis."""

    log_p: Floats
    covariance: Floats
    """Of `log_p`. The same toys serve every hypothesis, so their errors are correlated."""

    def error(self, *powers: float) -> float:
        """The relative error on the product of these powers of the probabilities.

        If one or two toys outweigh the rest of a tail, its error only seems to cancel in a ratio.
        """
        used = np.array(powers)
        worst = np.max(self.covariance.diagonal() * np.minimum(used**2, 1))
        return float(np.sqrt(max(used @ self.covariance @ used, worst * (worst > UNSURE**2), 0.0)))

    def widened(self, floor: ErrorFloor) -> "Tail":
        """With the floor added to its errors. A tail that is out of reach counts as empty."""
        known = np.isfinite(floor.relative + self.log_p)
        log_p = np.where(known, self.log_p, 0.0)
        per_sigma = np.exp(-0.5 * special.ndtri_exp(log_p) ** 2 - log_p) / np.sqrt(2 * np.pi)
        added = np.diag(floor.relative**2 + (floor.sigmas * per_sigma) ** 2)
        covariance = np.where(np.outer(known, known), self.covariance + added, 0.0)
        return Tail(np.where(known, log_p, -np.inf), covariance)


class Tally:
    """The tail from one position, in logarithms, so that it may be as small as it likes."""

    def __init__(self, hypotheses: int, at: float, *, upper: bool) -> None:
        self.at, self.upper = at, upper
        self._scale = np.full(hypotheses, -1e300)
        self._all, self._tail = np.zeros((2, hypotheses, hypotheses + 1))

    def add(self, positions: Floats, log_weights: Floats) -> None:
        at = np.array(self.at)
        inside = (
            positions >= ties.lowest_tie(at) if self.upper else positions <= ties.highest_tie(at)
        )
        self._all += _moments(np.exp(log_weights)).sum(axis=-1)
        chosen = log_weights.compress(inside, axis=1)
        scale = np.maximum(self._scale, chosen.max(axis=1, initial=-np.inf))
        self._tail *= _moments(np.exp(self._scale - scale)[:, None])[..., 0]
        self._tail += _moments(np.exp(chosen - scale[:, None])).sum(axis=-1)
        self._scale = scale

    def tail(self) -> Tail:
        return _estimate(self._tail, self._all, self._scale)


class TailTable:
    """The tails from every position."""

    floor: ErrorFloor

    def __init__(self) -> None:
        self._pending: list[tuple[Floats, Floats]] = []
        self._positions = np.empty(0)
        self._moments = np.empty(0)

    def add(self, positions: Floats, log_weights: Floats) -> None:
        moments = _moments(np.exp(log_weights))
        vars(self).pop("_above", None)
        if len(self._positions) < _KEPT:
            self._pending.append((positions, moments))
            if len(self._positions) + sum(len(part) for part, _ in self._pending) >= _KEPT:
                self._merge()
            return
        order = positions.argsort()
        above = np.searchsorted(self._positions, ties.highest_tie(positions[order]), side="right")
        for index in np.ndindex(moments.shape[:2]):
            np.add.at(self._moments[index], (above - 1).clip(0), moments[index][order])

    def _merge(self) -> None:
        if len(self._positions):
            self._pending.append((self._positions, self._moments))
        positions, moments = (
            np.concatenate(each, axis=-1) for each in zip(*self._pending, strict=True)
        )
        order = positions.argsort(kind="stable")
        self._pending, self._positions = [], positions[order]
        self._moments = moments.take(order, axis=-1)

    @cached_property
    def _above(self) -> Floats:
        """The sums from each position upwards, and then from beyond them all."""
        self._merge()
        padded = np.pad(self._moments, ((0, 0), (0, 0), (0, 1)))
        return np.cumsum(padded[..., ::-1], axis=-1)[..., ::-1]

    def tail(self, at: float, *, upper: bool = True) -> Tail:
        above, whole = self._above, self._above[..., 0]
        if upper:
            inside = above[..., np.searchsorted(self._positions, ties.lowest_tie(np.array(at)))]
        else:
            end = np.searchsorted(self._positions, ties.highest_tie(np.array(at)), side="right")
            inside = self._moments[..., :end].sum(axis=-1)
        return _estimate(inside, whole, np.zeros(len(whole)))

    def quantile(self, hypothesis: int, level: float) -> float:
        """The highest position whose upper tail reaches `level`."""
        mass = self._above[hypothesis, 0]
        reaching = np.count_nonzero(mass[:-1] >= ties.reached(np.array(level)) * mass[0])
        return float(self._positions[max(int(reaching) - 1, 0)])


def _moments(weights: Floats) -> Floats:
    """For each hypothesis, the weight and then its product with the weight of each."""
    moments = np.empty((len(weights), len(weights) + 1, weights.shape[1]))
    moments[:, 0] = weights
    np.multiply(weights[:, None], weights, out=moments[:, 1:])
    return moments


def _estimate(inside: Floats, whole: Floats, scale: Floats) -> Tail:
    """The tail's share of the weight. `inside` has its weights divided by exp(`scale`)."""
    found, total = inside[:, 0] > 1e-150, whole[:, 0].clip(1e-150)
    part, factor = np.where(found, inside[:, 0], 1.0), np.exp(scale)
    log_p = np.where(found, np.minimum(np.log(part) + scale - np.log(total), 0.0), -np.inf)
    within, without = (1 / part - factor / total) * found, found / total
    outside = whole[:, 1:] - inside[:, 1:] * np.outer(factor, factor)
    return Tail(
        log_p, inside[:, 1:] * np.outer(within, within) + outside * np.outer(without, without)
    )
