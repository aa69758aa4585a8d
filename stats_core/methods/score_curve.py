"""The root of -2 ln(likelihood ratio) above the best mu, interpolated between a few fits.

A fit gives the slope as well as the value, since at a maximum the nuisance parameters' own moves
change nothing. On logarithmic axes the curve is nearly straight, so cubic pieces follow it closely.
"""

import numpy as np

from stats_core.models.base import Data, Fit, Model
from stats_core.types import Floats

_STEP = 1e-5
"""The relative change of mu from which a slope is taken."""


class ScoreCurve:
    """Call it with mu, once `add` has given it some fits."""

    def __init__(self, model: Model, data: Data, best: Fit) -> None:
        self._model, self._data, self._best = model, data, best
        self._nodes = np.empty((3, 0))
        """ln(mu - best mu), ln(score), and the slope of one against the other."""

    @property
    def rises(self) -> bool:
        """Whether the fits describe a rising curve, as interpolating them assumes."""
        _, heights, slopes = self._nodes
        finite = np.isfinite(self._nodes).all()
        return bool(finite and (slopes > 0).all() and (np.diff(heights) > 0).all())

    def add(self, mu: Floats) -> Floats:
        """Fit at each mu. Return the share by which the curve so far had misjudged its slope."""
        if not mu.size:
            return np.empty(0)
        model, data = self._model, self._data
        mu, back = np.unique(mu, return_inverse=True)
        fit = model.fit(data, mu)
        above, below = (Fit(mu * (1 + step), fit.nuisance) for step in (_STEP, -_STEP))
        up, down = model.deviance(data, above, fit), model.deviance(data, fit, below)
        q, rise = model.deviance(data, fit, self._best), up + down
        distance = mu - self._best.mu
        with np.errstate(all="ignore"):  # `rises` finds what is not a number
            x, slopes = np.log(distance), rise * distance / (4 * _STEP * mu * q)
            misjudged = np.ones_like(x)
            if self._nodes.size:
                foreseen = (self._height(x + _STEP) - self._height(x - _STEP)) / (2 * _STEP)
                # Where a mean is held at zero, the slope lies anywhere between its two sides.
                misjudged = np.abs(foreseen / slopes - 1) + np.abs((up - down) / rise)
            nodes = np.hstack([self._nodes, [x, np.log(q) / 2, slopes]])
        self._nodes = nodes[:, np.unique(nodes[0], return_index=True)[1]]
        return np.asarray(misjudged[back])

    def __call__(self, mu: Floats) -> Floats:
        heights = self._height(np.log(np.maximum(mu - self._best.mu, 1e-300)))
        return np.asarray(np.exp(heights.clip(max=50)))

    def _height(self, x: Floats) -> Floats:
        """Hermite's cubics, and straight lines beyond the ends. SciPy's are slow to import."""
        places, heights, slopes = self._nodes
        inside = x.clip(places[0], places[-1])
        right = np.minimum(np.searchsorted(places, inside), places.size - 1)
        left = np.maximum(right - 1, 0)
        width = places[right] - places[left]
        t, rise = (inside - places[left]) / (width + (width == 0)), heights[right] - heights[left]
        bend = (1 - t) * (slopes[left] * width - rise) - t * (slopes[right] * width - rise)
        beyond = (x - inside) * slopes[right]
        return np.asarray(heights[left] + t * rise + t * (1 - t) * bend + beyond)
