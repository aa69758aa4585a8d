"""Empty bins whose mean a fit holds at zero, where it would otherwise be negative.

Each is a constraint on the parameters. At the maximum it takes one direction out of their errors,
and ties the parameters that act on the bin to each other.
"""

import numpy as np

from stats_core.models.general.fitting.objective import Objective
from stats_core.types import Floats

_ROUNDING = 1e-6
"""A variance that a constraint cuts to this share of itself is zero."""
_STEPS = 4


class HeldBins:
    """Those of one outcome, at its maximum `x`."""

    def __init__(self, objective: Objective, x: Floats) -> None:
        point = objective.at(x)
        self.objective = objective.supported(point)
        """With the forces that hold them up. Its Hessian is the one along the constraints."""
        support = self.objective.support
        self.bins = np.flatnonzero([] if support is None else support)
        self.slopes = np.empty((0, len(x)))
        """Of each held mean, along each parameter."""
        if len(self.bins):
            same, each = 0 * self.bins, np.arange(len(point.means))[:, None] == self.bins
            self.slopes = objective.take(same).pull(point.take(same), each.astype(float)).T

    @property
    def stiffness(self) -> Floats:
        """Added to a Hessian, it leaves no direction flat that the bins hold, and changes no other.

        It is about what as many events as each bin's size would add.
        """
        return np.asarray(self.slopes.T @ (self.slopes / self.objective.space.events[self.bins]))

    def given(self, covariance: Floats) -> Floats:
        """The covariance that is left once the bins stay at zero."""
        if not len(self.bins):
            return covariance
        left = covariance - self._response(covariance) @ (self.slopes @ covariance)
        moving = np.diag(left) > _ROUNDING * np.diag(covariance)
        return np.asarray(left * np.outer(moving, moving))

    def restored(self, x: Floats, covariance: Floats) -> Floats:
        """Points with the bins back at zero, by the moves that cost least under `covariance`."""
        space, response = self.objective.space, self._response(covariance)
        for _ in range(_STEPS):
            means = space.kernel.by_bin @ space.kernel.at(x).yields
            moved = x - response @ means[self.bins]
            x = np.vstack([moved.clip(space.low, space.high)[:-1], x[-1]])
        return x

    def _response(self, covariance: Floats) -> Floats:
        """How each parameter follows each held mean."""
        shared = covariance @ self.slopes.T
        return np.asarray(shared @ np.linalg.pinv(self.slopes @ shared, hermitian=True))
