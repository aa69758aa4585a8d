"""Many smooth curves f(t), each known at its own uneven nodes, and the integrals of exp(-f).

Between two nodes a curve is Lagrange's polynomial through the nearest few. That is exact where
exp(-f) is a normal or an exponential law, so few nodes serve most likelihoods.
"""

from functools import cached_property

import numpy as np

from stats_core.types import Floats, Indices

_ORDER = 5
"""The nodes behind each polynomial. Leaving one out gives the error."""
_CEILING = 25.0
"""A curve is cut off this far above its minimum, so that an infinite value harms no polynomial."""
_DEEPEST_DIP = 1.0
"""A polynomial that falls this far below both ends of its interval is not believed."""
_GAUSS_POINTS, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(5)


def _lagrange(nodes: Floats, values: Floats, at: Floats) -> Floats:
    """The polynomial through the nodes, which lie along the first axis, by Neville's scheme."""
    table = list(values)
    for span in range(1, len(nodes)):
        table = [
            ((at - low) * right - (at - high) * left) / (high - low)
            for left, right, low, high in zip(table, table[1:], nodes, nodes[span:], strict=False)
        ]
    return np.asarray(table[0])


def interpolated(nodes: Floats, values: Floats, at: Floats) -> Floats:
    """Curves that share their rising nodes, along the first axis. They are level beyond them."""
    size, at = min(_ORDER, len(nodes)), at.clip(nodes[0], nodes[-1])
    first = (np.searchsorted(nodes, at) - (size + 1) // 2).clip(0, len(nodes) - size)
    window, extra = first + np.arange(size)[:, None], (..., *[None] * (values.ndim - 1))
    return _lagrange(nodes[window][extra], values[window], at[extra])


class Curves:
    """The nodes are in order of `owner` and then of `t`. Each curve has at least five."""

    def __init__(self, owner: Indices, t: Floats, f: Floats) -> None:
        self.owner, self.t = owner, t
        self.first = np.flatnonzero(np.diff(owner, prepend=-1))
        self.last = np.append(self.first[1:], len(t)) - 1
        self._least = np.minimum.reduceat(f, self.first)
        self.f = np.minimum(f - self._least[owner], _CEILING)
        self.left = np.flatnonzero(np.diff(owner) == 0)
        """The node at which each interval begins."""

    def _density(self, left: Indices, at: Floats, order: int) -> Floats:
        owner = self.owner[left]
        first = (left - (order - 1) // 2).clip(self.first[owner], self.last[owner] + 1 - order)
        window = first + np.arange(order)[:, None]
        f = _lagrange(self.t[window], self.f[window], at)
        floor = np.minimum(self.f[left], self.f[left + 1]) - _DEEPEST_DIP
        # The two orders then disagree, so that such an interval counts as uncertain.
        return np.exp(-np.maximum(f, floor + _DEEPEST_DIP * (order < _ORDER) * (f < floor)))

    def density(self, curve: int, at: Floats) -> Floats:
        """exp(-f) of one curve, scaled to unit area. It is 0 beyond the nodes."""
        first, last = self.first[curve], self.last[curve]
        t = self.t[first : last + 1]
        left = (first + np.searchsorted(t, at) - 1).clip(first, last - 1)
        inside = (t[0] <= at) & (at <= t[-1])
        return np.asarray(inside * self._density(left, at, _ORDER) / self._areas[0, curve])

    @cached_property
    def _terms(self) -> Floats:
        """Gauss and Legendre's terms, by the usual and the lower order: (2, terms, intervals)."""
        half = (self.t[self.left + 1] - self.t[self.left]) / 2
        at = self.t[self.left] + half * (1 + _GAUSS_POINTS[:, None])
        densities = [self._density(self.left, at, order) for order in (_ORDER, _ORDER - 1)]
        return np.asarray(half * _GAUSS_WEIGHTS[:, None] * np.array(densities))

    @cached_property
    def _areas(self) -> Floats:
        starts = self.first - np.arange(len(self.first))
        return np.add.reduceat(self._terms.sum(axis=1), starts, axis=1)

    @property
    def log_integrals(self) -> Floats:
        """Of each curve, and in a second row by the lower order, which shows their errors."""
        return np.asarray(np.log(self._areas) - self._least)

    @property
    def errors(self) -> Floats:
        """The error on each interval, as a share of its curve's integral."""
        gaps = np.abs(self._terms[0] - self._terms[1]).sum(axis=0)
        return np.asarray(gaps / self._areas[0, self.owner[self.left]])

    @property
    def tails(self) -> Floats:
        """Roughly the share of the integral that lies beyond each first node, then each last."""
        reach = (self.t[self.last] - self.t[self.first]) / 2
        return np.ravel(np.exp(-self.f[[self.first, self.last]]) * reach / self._areas[0])
