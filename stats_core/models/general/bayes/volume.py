"""How much of the gap between the marginal and the profile likelihood each parameter makes.

Profiling keeps the height of the likelihood's peak at each mu, and marginalising multiplies it by
the peak's volume. For one parameter j, with all the others profiled, that factor is

    V_j(mu) = integral of L_p(mu, theta_j) d theta_j / L_p(mu).

The limit from L_p(mu) V_j(mu), against that from L_p(mu), is the effect of that parameter.
"""

import numpy as np

from stats_core.models.general.bayes.posterior import ProfileScan
from stats_core.models.general.bayes.profiles import NamedParameters, Profiles
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics.curves import Curves, interpolated
from stats_core.progress import OpenEnded, in_turn
from stats_core.types import Floats, Indices, Progress

_TOLERANCE, _ROUNDS = 1e-4, 8
"""The share of the profile likelihood's area that one interval may leave in doubt, and how often
intervals are halved for that."""
_SUBDIVISIONS = 32
_NODES = (3, 5, 9, 17, 33)
"""The values of mu at which a volume is found, until its effect has settled."""
_GAIN = 3
"""Twice the nodes leave an error that is at least this much smaller, even across a corner."""
_SETTLED, _SETTLED_SHARE = 2e-4, 0.02
"""An effect has settled if that error is below this share of the limit, or this share of itself."""
_LEFT_OUT = 0.02
"""The nodes leave out this share of the area above the limit, and as much at the lower end."""
_LEAST_ERROR = 1e-4
"""What the tolerance of the fits and the ends of the curves leave."""


class FlatPriorLimit:
    """The Bayesian limit's rule, applied to the profile likelihood."""

    def __init__(self, model: Likelihood, scan: ProfileScan, cl: float) -> None:
        (mu, deviance), data = scan, model.observed
        best = model.fit_free(data, non_negative=True)
        for _ in range(_ROUNDS):
            curve = Curves(np.zeros(len(mu), dtype=np.intp), mu, deviance / 2)
            if not len(rough := curve.left[curve.errors > _TOLERANCE]):
                break
            between = (mu[rough] + mu[rough + 1]) / 2
            found = model.deviance(data, model.fit(data, between), best)
            mu, deviance = np.insert(mu, rough + 1, between), np.insert(deviance, rough + 1, found)
        steps = np.arange(len(curve.t))
        self.mu = np.interp(np.linspace(0, steps[-1], _SUBDIVISIONS * steps[-1]), steps, curve.t)
        self.density, self.cl = curve.density(0, self.mu), cl
        self.value = self.quantile(cl)

    def density_at(self, mu: Floats) -> Floats:
        return np.interp(mu, self.mu, self.density, left=0.0, right=0.0)

    def quantile(self, level: float, log_factor: Floats | float = 0.0) -> float:
        density = self.density * np.exp(log_factor - np.max(log_factor))
        mass = np.cumsum(np.diff(self.mu) * (density[1:] + density[:-1]))
        return float(np.interp(level * mass[-1], np.append(0, mass), self.mu))

    def doubts(self, log_factors: Floats) -> Floats:
        """A bound on `shifts` of small factors, in which ups and downs cannot cancel."""
        shares = self.density * np.gradient(self.mu)
        slopes = shares * np.abs(self.cl - (self.mu < self.value))
        slopes /= self.value * np.interp(self.value, self.mu, self.density)
        return np.asarray(slopes @ np.abs(log_factors - shares @ log_factors / shares.sum()))

    def shifts(self, log_factors: Floats) -> Floats:
        """The relative change of the limit, for each column of factors at `mu`."""
        return np.array([self.quantile(self.cl, each) / self.value - 1 for each in log_factors.T])


def volume_shifts(
    named: NamedParameters, limit: FlatPriorLimit, progress: Progress
) -> tuple[Floats, Floats]:
    """The share by which integrating over each parameter moves the limit, and its error."""
    tail = _LEFT_OUT * (1 - limit.cl)
    low, middle, upper, high = map(limit.quantile, (tail, 0.5, 0.95, 1 - tail))
    # Nodes are even near the peak, and spread out in a long tail.
    places = np.arcsinh((np.append([low, high], limit.mu) - middle) / (upper - middle))
    nodes, at = np.linspace(places[0], places[1], _NODES[-1]), places[2:]
    log_volumes = np.zeros((len(nodes), 2, len(named.names)))
    shift, error = np.zeros((2, len(named.names)))
    chosen, reports = np.arange(len(named.names)), OpenEnded(progress)

    def through(rows: Indices, order: int) -> Floats:
        return interpolated(nodes[rows], log_volumes[rows, order][:, chosen], at)

    for size in _NODES:
        rows = np.arange(0, len(nodes), (len(nodes) - 1) // (size - 1))
        new = rows if size == _NODES[0] else rows[1::2]
        for row, report in in_turn(new, reports.stage(0.7)):
            mu = middle + (upper - middle) * np.sinh(nodes[row])
            best = named.model.fit(named.model.observed, np.array([mu]))
            for part, curves in Profiles(named, best, floats=False).batches(chosen, report):
                log_volumes[row][:, part] = curves.log_integrals
        fine = through(rows, 0)
        shift[chosen] = found = limit.shifts(fine)
        # Three nodes may lie on a line by chance, so they settle only what is negligible.
        change = limit.doubts(fine - through(rows[::2], 0) * (size > _NODES[0])) / _GAIN
        lower_order = found - limit.shifts(through(rows, 1))
        error[chosen] = np.sqrt(change**2 + lower_order**2 + _LEAST_ERROR**2)
        if not len(chosen := chosen[change > np.maximum(_SETTLED, _SETTLED_SHARE * abs(found))]):
            break
    return shift, error
