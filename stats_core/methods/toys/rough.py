"""A profile statistic without fits: the likelihood ratio with every parameter frozen.

They are frozen at their fits to an outcome on the edge of a tail. Near that edge the ratio is the
statistic to first order, since a maximum does not move to first order.
"""

import numpy as np

from stats_core.methods.toys.profile_pool import ProfilePool
from stats_core.models.base import Data
from stats_core.statistics.profile import ProfileStatistic
from stats_core.types import Floats

_RANGE = 12
"""In standard deviations. An infinite ratio stands at this distance."""
_ONE_SIGMA = (0.16, 0.84)


class RoughStatistic:
    """It is about 0 on the edge, grows with the score, and has a standard deviation of about 1."""

    def __init__(self, pool: ProfilePool, statistic: ProfileStatistic, mu: float) -> None:
        self.model, self.sources, typical = pool.question.model, pool.sources, pool.typical()
        model, best = self.model, statistic.reference(self.model, typical)
        self._tangents = [(typical, model.fit(typical, np.array([mu])), best)]
        self._tangents += [(edge, pool.ensembles[mu], fit) for edge, fit in pool.edges]
        self.turn = 1.0 if statistic.signed else np.copysign(1, mu - best.mu.item())
        """The sign of the score on the edge."""
        self.units: list[float] = []
        """The standard deviation of the ratio, near each edge."""
        self.is_finite = True
        """Whether it was for all toys so far. A frozen background of zero forbids some toys, and
        then says nothing of their fits, which may well raise it."""

    def __call__(self, data: Data) -> Floats:
        """For toys from each source in turn: the value, and which of the edges it lies nearer."""
        deviance, (first, *others) = self.model.deviance, (each[-1] for each in self._tangents)
        distances = [np.zeros(len(data.n)), *(deviance(data, each, first) for each in others)]
        nearer = np.nan_to_num(distances).argmin(axis=0)
        ratios = [
            deviance(data, *fits) - np.nan_to_num(deviance(edge, *fits), posinf=0, neginf=0)
            for edge, *fits in self._tangents
        ]
        self.is_finite &= bool(np.isfinite(ratios).all())
        finite = np.nan_to_num(ratios).clip(-1e100, 1e100)
        if not self.units:
            ends = np.quantile(finite.reshape(len(ratios), self.sources, -1), _ONE_SIGMA, axis=-1)
            widths = (ends[1] - ends[0]) / 2
            # The first two sources are the ensembles. Any further edge is in the signal's.
            own = np.append(widths[0, 0], widths[1:, 1]) if others else widths.mean(axis=1)
            self.units = [width or 1.0 for width in own.tolist()]
        values = np.choose(nearer, self.turn * finite / np.array(self.units)[:, None])
        return np.array([values.clip(-_RANGE, _RANGE), nearer])
