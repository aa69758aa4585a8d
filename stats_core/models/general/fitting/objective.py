"""The negative log-likelihood of a batch of outcomes, with its analytic derivatives."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stats_core.models.general.fitting.arrowhead import Arrowhead, gram
from stats_core.models.general.yields.arrays import Layout
from stats_core.types import Bools, Floats

Rows = NDArray[Any]
"""Indices of outcomes in a batch."""

_NO_EVENTS = 1e-120


@dataclass(frozen=True, eq=False)
class Point:
    """Parameters, and the counts that they predict by process and by channel."""

    x: Floats
    yields: Floats
    means: Floats

    def take(self, rows: Rows) -> "Point":
        return Point(*(a.take(rows, axis=-1) for a in (self.x, self.yields, self.means)))

    def put(self, rows: Rows, other: "Point") -> None:
        self.x[:, rows], self.means[:, rows] = other.x, other.means
        self.yields[..., rows] = other.yields


@dataclass(frozen=True, eq=False)
class Objective:
    """Outcomes to be fitted. Derivatives are in the scaled form of `Layout.derivatives`."""

    layout: Layout
    n: Floats
    """Shaped (channels, batch)."""
    aux: Floats
    """Shaped like a vector of all parameters."""
    mu_low: float | None
    """The least that mu may be, or None if it is fixed."""
    count_cap: float | None = None
    """If set, larger counts are weighted down to have the precision of this many events."""
    thorough: bool = False
    """Whether to search for other maxima as hard as observed and Asimov data deserve."""
    held: Bools | None = None
    """Which parameters of each outcome Newton's method leaves where they are."""

    def take(self, rows: Rows) -> "Objective":
        n, aux = self.n.take(rows, axis=1), self.aux.take(rows, axis=1)
        return replace(self, n=n, aux=aux, held=None if self.held is None else self.held[:, rows])

    @property
    def floating(self) -> int:
        """How many of the parameters are fitted."""
        return self.layout.size - (self.mu_low is None)

    def at(self, x: Floats) -> Point:
        yields = self.layout.yields(x)
        return Point(x, yields, yields.sum(axis=0) + _NO_EVENTS)

    def change(self, old: Point, new: Point) -> Floats:
        """The rise from `old` to `new`. As a difference it stays precise at any count."""
        layout = self.layout
        counts = self._weigh(_poisson_change(self.n, old.means, new.means))
        moved = layout.precision * (new.x - old.x)
        total: Floats = counts.sum(axis=0)
        total += np.einsum("pb,pb->b", moved, 0.5 * (new.x + old.x) - self.aux)
        if len(rows := layout.poisson):
            tau = layout.tau[rows]
            total += _poisson_change(self.aux[rows], tau * old.x[rows], tau * new.x[rows]).sum(0)
        return total

    def deviance(self, point: Point) -> Floats:
        """-2 ln L, less that of a perfect fit to every count and measurement."""
        result: Floats = self._misfits(point).sum(axis=0) + self._pulls(point.x).sum(axis=0)
        return np.abs(result)

    def by_channel(self, point: Point) -> Floats:
        """The share of `deviance` that each channel has with its own parameters."""
        own = self._pulls(point.x)[: self.layout.first_shared]
        result: Floats = self._misfits(point) + own.reshape(-1, *self.n.shape).sum(axis=0)
        return result

    def _misfits(self, point: Point) -> Floats:
        return _poisson_deviance(self.n, np.abs(point.means))

    def _pulls(self, x: Floats) -> Floats:
        layout = self.layout
        pulls = layout.precision * (x - self.aux) ** 2
        if len(rows := layout.poisson):
            pulls[rows] = _poisson_deviance(self.aux[rows], layout.tau[rows] * x[rows])
        return np.asarray(pulls)

    def rounding(self, point: Point) -> Floats:
        """The rounding error on a `change` from this point."""
        result: Floats = 1e-14 * (1 + np.abs(self.n - point.means).sum(axis=0))
        return result

    def information(self, point: Point, scale: Floats) -> Floats:
        """The counts' Fisher information, as one dense matrix averaged over the batch.

        Its derivatives are those of `jacobian` divided by `scale`.
        """
        layout, batch = self.layout, point.x.shape[1]
        where = layout.spread(np.arange(layout.size, dtype=float)[:, None])[..., 0].astype(int)
        dense = np.zeros((layout.size, layout.channels, batch))
        dense[where, np.arange(layout.channels)] = self.jacobian(point) / np.sqrt(point.means + 0.1)
        flat = (dense / scale[:, None]).reshape(layout.size, -1)
        result: Floats = flat @ flat.T / batch
        return result

    def scale(self, x: Floats) -> Floats:
        """What the derivatives along each parameter have been multiplied by."""
        return np.where(self.layout.linear, x, 1.0)

    def jacobian(self, point: Point) -> Floats:
        """The derivatives of each channel's mean, shaped (slots, channels, batch)."""
        slopes, _ = self.layout.derivatives(point.x)
        return _over_processes(slopes, point.yields)

    def gradient(self, point: Point) -> Floats:
        residual = self._weigh(1 - self.n / point.means)
        return self.layout.pull(point.x, point.yields * residual) + self.constraints(point.x)[0]

    def constraints(self, x: Floats) -> tuple[Floats, Floats]:
        """The constraint terms' share of the gradient, and of the Hessian's diagonal."""
        layout, scale = self.layout, self.scale(x)
        stiffness = layout.precision * scale
        gradient, diagonal = stiffness * (x - self.aux), stiffness * scale
        if len(rows := layout.poisson):
            diagonal[rows] = counts = self.aux[rows]
            gradient[rows] = layout.tau[rows] * x[rows] - counts
        return gradient, diagonal

    def expand(self, point: Point, *, convex: bool) -> tuple[Floats, Floats, Arrowhead]:
        """The gradient, the Hessian's diagonal and the rest of it, over the fitted parameters.

        A `convex` one leaves out the bending of the yields where that could make it indefinite.
        """
        layout, local = self.layout, self.layout.local
        slots = layout.slots - (self.mu_low is None)
        slopes, bends = (a[:slots] for a in layout.derivatives(point.x))
        ratio = self.n / point.means
        residual = self._weigh(1 - ratio)
        jacobian = _over_processes(slopes, point.yields)
        weighted = self._weigh(ratio / point.means) * jacobian
        pulled = residual * point.yields

        gradient, diagonal = (a[: self.floating] for a in self.constraints(point.x))
        gradient += layout.collect(jacobian * residual)
        bending = _over_processes(bends, pulled)
        diagonal += layout.collect(weighted * jacobian + (bending.clip(0) if convex else bending))
        if convex:
            pulled[:] = 0
        rows = weighted[:local, None] * jacobian
        shared = np.zeros((slots - local, slots - local, len(ratio[0])))
        if slots > 1:
            rows += np.einsum("lscb,mscb->lmcb", slopes[:local] * pulled, slopes)
        if slots > local + 1:
            shared = gram(slopes[local:] * pulled, slopes[local:])
            shared += gram(weighted[local:], jacobian[local:])
        return gradient, diagonal, Arrowhead(rows, shared)

    def _weigh(self, per_channel: Floats) -> Floats:
        if self.count_cap is None:
            return per_channel
        return per_channel / np.maximum(self.n / self.count_cap, 1)


def _over_processes(per_slot: Floats, per_process: Floats) -> Floats:
    result: Floats = np.einsum("mscb,scb->mcb", per_slot, per_process)
    return result


def _poisson_deviance(n: Floats, mean: Floats) -> Floats:
    result: Floats = 2 * (mean - n + n * np.log((n + _NO_EVENTS) / mean))
    return result


def _poisson_change(n: Floats, old: Floats, new: Floats) -> Floats:
    difference = new - old
    relative = difference / old
    logarithm = np.log1p(np.maximum(relative, -0.999))
    if (collapsed := relative < -0.999).any():
        logarithm[collapsed] = np.log(np.maximum(new[collapsed] / old[collapsed], 1e-300))
    return difference - n * logarithm
