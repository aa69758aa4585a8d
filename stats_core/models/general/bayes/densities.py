"""Each parameter's marginal posterior and its profile likelihood, on one range for drawing."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from stats_core.models.base import Fit
from stats_core.models.general.bayes.profiles import NamedParameters, Profiles
from stats_core.types import Floats, Progress

_BINS, _POINTS = 30, 91
_HIDDEN = 1e-3
"""The share of either density that may lie beyond each end of the range that is drawn."""
_FINE_POINTS = 500
_HINTS = np.array([0.005, 0.02, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.98, 0.995])
"""The quantiles of the posterior that a profile curve must reach, so that it misses no peak."""
_ROUNDING = 1e-9
"""A best value below this share of the spread is zero."""
_VALLEY = 0.05
"""A dip of this share of the highest peak separates two."""


class Densities(NamedTuple):
    """A parameter's marginal posterior and its profile likelihood, each scaled to unit area.

    Attributes
    ----------
    edges
        The edges of the posterior's bins.
    marginal, marginal_error
        The posterior density in each bin, and its Monte Carlo error.
    values, profile
        Values of the parameter, and the profile likelihood at each.
    best
        The value at the best fit, where the profile likelihood peaks.
    mean, mean_error, spread
        The posterior's mean with its Monte Carlo error, and its standard deviation.
    """

    edges: Floats
    marginal: Floats
    marginal_error: Floats
    values: Floats
    profile: Floats
    best: float
    mean: float
    mean_error: float
    spread: float

    @property
    def has_two_peaks(self) -> bool:
        """Whether the profile likelihood has."""
        left, right = (np.maximum.accumulate(self.profile[::way])[::way] for way in (1, -1))
        return bool((np.minimum(left, right) - self.profile).max() > _VALLEY * self.profile.max())


def parameter_densities(
    named: NamedParameters, best: Fit, draws: Floats, progress: Progress
) -> Iterator[Densities]:
    """For each parameter in turn, from the chains' `draws` of the model's own."""
    values = np.tensordot(named.basis, draws, (1, 2))
    hints = np.quantile(values, _HINTS, axis=(1, 2)).T if len(values) else None
    profiles = Profiles(named, best, floats=True, hints=hints)
    for part, curves in profiles.batches(np.arange(len(values)), progress):
        for curve, j in enumerate(part):
            span = curves.t[[curves.first[curve], curves.last[curve]]]
            yield densities(values[j], partial(curves.density, curve), span, profiles.centre[j])


def densities(
    draws: Floats, profile: Callable[[Floats], Floats], span: Floats, best: float
) -> Densities:
    """From draws shaped (moves, chains), and a profile likelihood that is 0 beyond its `span`."""
    fine, levels = np.linspace(span[0], span[1], _FINE_POINTS), [_HIDDEN, 1 - _HIDDEN]
    area = np.cumsum(profile(fine))
    ends = *np.interp(levels, area / area[-1], fine), *np.quantile(draws, levels), best
    edges, values = (np.linspace(min(ends), max(ends), size) for size in (_BINS + 1, _POINTS))
    (moves, chains), places = draws.shape, np.searchsorted(edges, draws, side="right")
    counts = np.bincount((places * chains + np.arange(chains)).ravel(), None, (_BINS + 2) * chains)
    by_chain = counts.reshape(-1, chains)[1:-1] / (moves * (edges[1] - edges[0]))
    heights, errors = by_chain.mean(axis=1), by_chain.std(axis=1, ddof=1) / np.sqrt(chains)
    mean_error = draws.mean(axis=0).std(ddof=1) / np.sqrt(chains)
    best *= abs(best) > _ROUNDING * draws.std()
    moments = map(float, (best + 0.0, draws.mean(), mean_error, draws.std()))
    return Densities(edges, heights, errors, values, profile(values), *moments)
