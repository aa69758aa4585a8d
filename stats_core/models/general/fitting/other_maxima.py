"""Along which parameters a fit may have missed a higher maximum.

The counts' share of -ln L is convex in the means, so it lies above its tangent at the fit:

    -ln L(x) >= constant + sum of (1 - n / fitted mean) * mean(x) + constraints(x).

The right side is the Lagrangian (Boyd and Vandenberghe, Convex Optimization, section 5.5), and a
fit that is its lowest point is the global maximum. Another maximum therefore needs the yields to
bend, towards the counts, by enough to outweigh the constraints. A parameter's *doubt* is the ratio
of the two along it: near 0 the fit is safe, and from about 1 it may not be.
"""

from functools import lru_cache

import numpy as np

from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.models.general.yields.arrays import Layout
from stats_core.types import Floats

_PROBES = (-3.0, -1.5, -0.7, -0.3, 0.3, 0.7, 1.5, 3.0)
"""Where asymmetric factors are looked at. They bend most between -1 and 1."""
_FAR = 3.0
"""How many errors away the rough doubt looks."""
_PASSES = 3
"""How often the errors of free parameters are worked out, each time from those before."""


class Doubts:
    """Call it with a fit, for the doubts on the side below each parameter and on that above."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._error = (layout.precision > 0) / np.sqrt(layout.precision.clip(1e-300))
        self._squares = (layout.rises * layout.spread(self._error)[:, None]) ** 2
        self.width = np.sqrt(self._squares.sum(axis=0))
        """The error that log-normal factors give to the logarithm of each yield."""
        self._far_squares = self._squares * _secant_bend(_FAR * self.width)
        self._free = (layout.precision == 0) & (layout.tau == 0)
        self._powers = layout.slopes * layout.spread(layout.linear)[:, None]
        linear = self._powers[:-1].sum(axis=0)
        self._reaches_zero = bool((self._error * layout.linear).any())
        slopes = (layout.rises * layout.spread(self._error)[:, None])[..., 0]
        opposed = np.einsum("msc,mtc->stc", slopes, slopes) < -1e-12
        loose_signal = layout.gather(self._powers, layout.signal * 1.0)[:-1][self._free[:-1]]
        self.products = bool((linear > 1).any() or loose_signal.any())
        """Whether a yield has two linear factors, or the signal a free one beside mu."""
        self.folds = bool(layout.curves is not None or opposed.any() or self.products)
        """Whether a mean can turn back: by an asymmetric factor, opposed ones, or a product."""
        self._scaled_signal = bool((linear * layout.signal).any())
        self.possible = self.folds or self._scaled_signal or bool(self.width.any())
        """If not, the means are linear in the parameters, and there is one maximum."""

    def rough(self, objective: Objective, fit: Point) -> Floats:
        """A quick stand-in for each outcome's greatest doubt, which errs on the high side."""
        if self.folds or self._reaches_zero or self._scaled_signal or self._free[:-1].any():
            return np.full(fit.x.shape[1], np.inf)
        layout, excess = self.layout, objective.n - fit.means
        pulled = excess / fit.means * fit.yields
        along = layout.gather(self._far_squares, pulled).max(axis=0)
        across = layout.gather(self._squares, (pulled.clip(0) * self.width) ** 2).max(axis=0)
        # Whatever else happens, some yield must change by a factor of e to explain an excess.
        alone = (excess / np.sqrt(fit.means) * self.width.max(axis=0)).max(axis=0)
        pooled = excess.sum(axis=0) / np.sqrt(fit.means.sum(axis=0)) * self.width.max()
        result: Floats = np.max([along, np.sqrt(across), alone, pooled], axis=0)
        return result

    def __call__(
        self, objective: Objective, fit: Point, deviance: Floats, errors: Floats
    ) -> Floats:
        """Shaped (2, parameters, batch). `deviance` is the most that another fit could gain."""
        layout = self.layout
        errors = errors * layout.linear
        # A yield at zero would hide its other factors, so it is lifted by one error.
        lifted = np.where(errors > 0, np.maximum(fit.x, errors), fit.x)
        yields = layout.yields(lifted)
        pulled = (objective.n / fit.means - 1) * yields
        # A yield may grow until it makes up all the events, or until that costs too much.
        growth = np.minimum(np.log1p(objective.n / (yields + 1e-30)), self.width * deviance**0.5)
        grown = pulled * _secant_bend(growth)
        # Bends add up along one parameter. They cannot be trusted to cancel across several.
        along = layout.gather(self._squares, np.maximum(grown, pulled))
        across = np.sqrt(layout.gather(self._squares, (grown.clip(0) * self.width) ** 2))
        doubt = np.maximum(along, across)[None].repeat(2, axis=0)
        if layout.curves is not None:
            doubt += self._asymmetric(fit.x, pulled)
        relative = (errors / np.where(errors > 0, lifted, 1)) ** 2
        # In logarithms a deficit is convex, unless a Gaussian lets a linear factor reach zero.
        pressing = pulled if self.folds or self._reaches_zero else pulled.clip(0)
        result: Floats = doubt + self._crossed(relative, pressing**2)
        return result

    def errors(self, objective: Objective, fit: Point) -> Floats:
        """The error of each parameter: from its constraint, or if it has none from the counts."""
        layout = self.layout
        errors: Floats = self._error + np.zeros_like(fit.x)
        rows = layout.poisson
        errors[rows] = np.sqrt(objective.aux[rows] + 1) / layout.tau[rows]
        if not len(rows := np.flatnonzero(self._free[: objective.floating])):
            return errors
        # Free parameters can stand in for each other, so each allows for the others' errors.
        squares, x = fit.yields**2, fit.x[rows]
        spread = fit.means + 1 + (squares * self.width**2).sum(axis=0)
        variances, others = np.zeros_like(errors), fit.means**2 * (len(rows) > 1)
        for _ in range(_PASSES if len(rows) > 1 else 1):
            information = layout.gather(self._powers, squares / (spread + others))[rows]
            variances[rows] = 1 / (information + 1e-200)
            loose = squares * layout.scatter(self._powers, variances)
            others = (loose.sum(axis=0) - loose).clip(0)
        errors[rows] = np.abs(x) * np.sqrt(variances[rows])
        return errors

    def _crossed(self, variances: Floats, squares: Floats) -> Floats:
        """The bend that each linear parameter has jointly with the other factors of its yields."""
        layout = self.layout
        total = self.width**2 + layout.scatter(self._powers, variances)
        others = layout.gather(self._powers, squares * total)
        others -= variances * layout.gather(self._powers, squares)
        result: Floats = np.sqrt(variances * others.clip(0))
        return result

    def _asymmetric(self, x: Floats, pulled: Floats) -> Floats:
        layout, curves = self.layout, self.layout.curves
        assert curves is not None
        theta, weight = x[layout.curve_position], layout.per_curve(pulled)
        level = layout.per_parameter(weight)
        slope = layout.per_parameter(weight * curves.derivatives(theta)[0])
        weight *= np.exp(-curves.log(theta).clip(-200))
        doubt = np.zeros((2, *x.shape))
        for probe in _PROBES:
            factors = np.exp(curves.log(np.full((len(theta), 1), probe)))
            step = probe - x
            bend = (layout.per_parameter(weight * factors) - level - slope * step) / (
                step**2 + 1e-4
            )
            np.maximum(doubt, bend * np.array([step < 0, step > 0]), out=doubt)
        result: Floats = 2 * doubt * self._error**2
        return result


doubts_of = lru_cache(maxsize=4)(Doubts)


def _secant_bend(u: Floats) -> Floats:
    """The curvature of the parabola that touches exp at 0 and meets it at u > 0."""
    u = np.maximum(u, 1e-4)
    result: Floats = 2 * (np.expm1(u) - u) / u**2
    return result
