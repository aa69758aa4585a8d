"""Along which parameters a fit may have missed a higher maximum.

The counts' share of -ln L is convex in the means, so it lies above its tangent at the fit:

    -ln L(x) >= constant + sum of (1 - n / fitted mean) * mean(x) + constraints(x).

The right side is the Lagrangian (Boyd and Vandenberghe, Convex Optimization, section 5.5), and a
fit that is its lowest point is the global maximum. Another maximum therefore needs the yields to
bend, towards the counts, by enough to outweigh the constraints. A parameter's *doubt* is the ratio
of the two along it: near 0 the fit is safe, and from about 1 it may not be.
"""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from stats_core.models.description.features import Share
from stats_core.models.general.fitting.objective import Objective, Point
from stats_core.models.general.fitting.space import Space
from stats_core.numerics.sparse import Entries, Matrix
from stats_core.types import Floats

_PROBES = np.array([-3.0, -1.5, -0.7, -0.3, 0.3, 0.7, 1.5, 3.0])
"""Where asymmetric factors and shifts are looked at, in errors. They bend most within one."""
_FAR = 3.0
"""How many errors away the rough doubt looks."""
_NEAR_CORNER = 0.2
"""Two maxima that are closer than this to a corner, in errors, differ too little to matter."""
_WILD = 1.5
"""An error of ln(yield) with which a tiny sample can grow to stand in for a large one."""
_NARROW = 30.0
"""A systematic error that is this many times the statistical one makes a narrow valley."""
_FEW_SLOPES = 10_000
_PASSES = 3
"""How often the errors of free parameters are worked out, each time from those before."""


class Doubts:
    """Call it with a fit, for the doubts on the side below each parameter and on that above."""

    def __init__(self, space: Space) -> None:
        self.space, terms, cells = space, space.terms, space.kernel.cells
        down, up = space.log_moves
        rises = replace(
            up, value=np.where(up.value > down.value, up.value.clip(0), -down.value.clip(0))
        )
        self._rises = rises
        self.width = np.sqrt(np.bincount(rises.row, rises.value**2, cells))[:, None]
        """The error that log-normal factors give to the logarithm of each yield."""
        self._squares = rises.times(rises.value).transposed(cells, space.size)
        powers = space.powers.times(space.powers.value)
        self._scatter = powers.matrix(cells, space.size)
        self._gather = powers.transposed(cells, space.size)
        nuisance = powers[powers.column < space.size - 1]
        on_signal = nuisance.column[terms.signal[nuisance.row]]
        self.formulas = bool(terms.of_kind(Share).any())
        self.products = bool(
            (np.bincount(nuisance.row, nuisance.value, 1) > 1).any()
            or (space.powers.value < 0).any()
            or space.free[on_signal].any()
            or self.formulas
        )
        """Whether a yield has two linear factors or a formula, or the signal a free factor."""
        self._curved = np.flatnonzero([f.curved and type(f) is not Share for f in terms.features])
        self._reaches_zero = bool((space.linear & ~space.free & ~space.counted).any())
        shifted = terms.adding(terms.owner >= 0).row
        bent = len(self._curved) or space.kernel.morphs or self.width[shifted].any()
        self.folds = bool(bent or self.products or self._opposed())
        """Whether a mean can turn back: by an asymmetric factor, opposed ones, or a product."""
        scaled = np.isin(shifted, powers.row).any() or len(on_signal) > 0
        self.possible = bool(self.folds or scaled or self.width.any())
        """If not, the means are linear in the parameters, and there is one maximum."""
        self.wild = bool(space.large and self.width[~terms.signal].max(initial=0) > _WILD)
        """Whether factors swing a background so far that no doubt at a fit can be trusted."""
        self._tame = not (
            self.folds or scaled or len(shifted) or self._reaches_zero or space.free[:-1].any()
        )

    @cached_property
    def narrow(self) -> bool:
        """Whether rivals would crawl along curved valleys, and be given up before their ends."""
        space, terms = self.space, self.space.terms
        if not (space.large and self.folds):
            return False
        squares = (space.sizes * self.width[:, 0]) ** 2 * ~terms.signal + space.shift_variances
        variances = np.bincount(terms.bin, squares, terms.bins)
        return bool((variances > _NARROW**2 * space.events[:, 0].clip(1)).any())

    def _opposed(self) -> bool:
        """Whether the log-normals that raise one yield of a bin lower another."""
        rises, terms = self._rises, self.space.terms
        if not (rises.value < 0).any():
            return False
        keys, key = np.unique(
            terms.bin[rises.row] * self.space.size + rises.column, return_inverse=True
        )
        slopes = Entries(rises.row, key, rises.value).matrix(len(terms.bin), len(keys))
        each = slopes.dense if len(terms.bin) * len(keys) < _FEW_SLOPES else slopes.sparse
        return bool((each @ each.T).min() < -1e-12)

    def rough(self, objective: Objective, x: Floats) -> Floats:
        """A quick stand-in for each outcome's greatest doubt, which errs on the high side."""
        if not self._tame:
            return np.full(x.shape[1], np.inf)
        fit = objective.at(x)
        excess, means = objective.n - fit.means, np.abs(fit.means)
        pulled = (excess / means)[self.space.terms.bin] * fit.cells.yields
        along = (self._squares @ (pulled * self._far_bend)).max(axis=0)
        across = (self._squares @ (pulled.clip(0) * self.width) ** 2).max(axis=0)
        # Whatever else happens, some yield must change by a factor of e to explain an excess.
        alone = (excess / np.sqrt(means) * self._widest).max(axis=0)
        pooled = excess.sum(axis=0) / np.sqrt(means.sum(axis=0)) * self._widest.max()
        result: Floats = np.max([along, np.sqrt(across), alone, pooled], axis=0)
        return result

    @cached_property
    def _far_bend(self) -> Floats:
        return _secant_bend(_FAR * self.width)

    @cached_property
    def _widest(self) -> Floats:
        result = np.zeros((self.space.terms.bins, 1))
        np.maximum.at(result, self.space.terms.bin, self.width)
        return result

    def __call__(
        self, objective: Objective, fit: Point, deviance: Floats, errors: Floats
    ) -> tuple[Floats, Floats]:
        """All doubt, shaped (2, parameters, batch), and the part that needs several to move.

        `objective` is `supported`, and `deviance` is the most that another fit could gain.
        """
        space, kernel = self.space, self.space.kernel
        errors = errors * space.linear
        # A yield at zero would hide its other factors, so it is lifted by one error.
        lifted = np.where(errors > 0, np.maximum(fit.x, errors), fit.x)
        cells = fit.cells if (lifted == fit.x).all() else kernel.at(lifted)
        excess = -objective.residuals(fit)[0]
        by_feature, pulled = kernel.pull(cells, excess)
        # A yield may grow until it makes up all the events, or until that costs too much.
        room = objective.n[space.terms.bin] / (np.abs(cells.yields) + 1e-30)
        grown = pulled * _secant_bend(np.minimum(np.log1p(room), self.width * deviance**0.5))
        # Bends add up along one parameter. They cannot be trusted to cancel across several.
        along = self._squares @ np.maximum(grown, pulled)
        across = np.sqrt(self._squares @ (grown.clip(0) * self.width) ** 2)
        relative = (errors / np.where(errors > 0, lifted, 1)) ** 2
        # In logarithms a deficit is convex, unless a Gaussian lets a linear factor reach zero.
        pressing = (pulled if self.folds or self._reaches_zero else pulled.clip(0)) ** 2
        variance = self.width**2 + self._scatter @ relative
        crossed = relative * (
            self._gather @ (pressing * variance) - relative * (self._gather @ pressing)
        )
        if cells.factor is not None:
            crossed += self._shift_squares @ (
                (excess[space.terms.bin] * cells.factor) ** 2 * variance
            )
        joint = across + np.sqrt(crossed.clip(0))
        doubt = joint + (along - across).clip(0)
        if cells.shifted is not None:
            # Clipping bends a yield by all its slope at once, wherever a shift brings it to zero.
            distance = np.maximum(np.abs(cells.shifted), self._nearest_corner)
            doubt += self._shift_squares @ (
                (excess[space.terms.bin] * cells.factor).clip(0) / (2 * distance)
            )
        return doubt + self._asymmetric(lifted, by_feature), joint

    @cached_property
    def _shift_squares(self) -> Matrix:
        space = self.space
        down, up = space.moves(space.terms.adding(space.terms.owner >= 0))
        squares = replace(up, value=np.maximum(up.value**2, down.value**2))
        return squares.transposed(space.kernel.cells, space.size)

    @cached_property
    def _nearest_corner(self) -> Floats:
        """Infinite for a cell that no shift can bring to be clipped."""
        terms, largest = self.space.terms, np.zeros(self.space.kernel.cells)
        np.maximum.at(largest, terms.weights["shift"].row, np.abs(terms.weights["shift"].value))
        reached = terms.clipped & (terms.rate < 2 * _FAR * largest)
        return np.where(reached, _NEAR_CORNER * largest, np.inf)[:, None]

    def errors(self, objective: Objective, fit: Point) -> Floats:
        """The error of each parameter: from its constraint, or if it has none from the counts."""
        space, by_bin, in_bin = self.space, self.space.kernel.by_bin, self.space.terms.bin
        errors = space.each(lambda c, aux: c.error(aux), objective.aux)
        errors += space.reach * (space.free & ~space.linear)
        free = (space.free & space.linear)[: space.size - (objective.mu_low is None)]
        if not len(rows := np.flatnonzero(free)):
            return errors
        # Free parameters can stand in for each other, so each allows for the others' errors.
        squares, means = fit.cells.yields**2, np.abs(fit.means)
        spread = (means + 1 + by_bin @ (squares * self.width**2))[in_bin]
        if objective.thorough and fit.cells.factor is not None:
            spread += (by_bin @ (space.shift_variances[:, None] * fit.cells.factor**2))[in_bin]
        variances, others = np.zeros_like(errors), means[in_bin] ** 2 * (len(rows) > 1)
        for _ in range(_PASSES if len(rows) > 1 else 1):
            variances[rows] = 1 / ((self._gather @ (squares / (spread + others)))[rows] + 1e-200)
            loose = squares * (self._scatter @ variances)
            others = ((by_bin @ loose)[in_bin] - loose).clip(0)
        errors[rows] = np.abs(fit.x[rows]) * np.sqrt(variances[rows])
        return errors

    @cached_property
    def _probes(self) -> tuple[Floats, Matrix]:
        """Where each parameter is probed, and the matrix that sums its features there."""
        space, curved = self.space, self._curved
        places = space.nominal + space.reach * _PROBES
        values = space.kernel.features.values(np.where(space.linear, np.abs(places) + 1e-9, places))
        rows = np.arange(len(_PROBES)) * space.size + space.kernel.owner[curved, None]
        sums = Entries.of(rows, curved[:, None], values[curved])
        return places.T[..., None], sums.matrix(len(_PROBES) * space.size, space.kernel.columns)

    def _asymmetric(self, x: Floats, by_feature: Floats) -> Floats:
        if not len(self._curved):
            return np.zeros((2, 1, 1))
        kernel, (places, sums) = self.space.kernel, self._probes
        weight = np.zeros_like(by_feature)
        weight[self._curved] = by_feature[self._curved]
        slope = kernel.by_parameter @ (weight * kernel.slopes(x).first)
        probed = (sums @ weight).reshape(len(places), *x.shape)
        weight[:-1] *= kernel.features.values(x)
        step = places - x
        bend = (probed - kernel.by_parameter @ weight - slope * step) / (step**2 + 1e-4)
        sides = [(bend * (step < 0)).max(axis=0), (bend * (step > 0)).max(axis=0)]
        result: Floats = 2 * np.clip(sides, 0, None) * self.space.reach**2
        return result


doubts_of = lru_cache(maxsize=4)(Doubts)


def _secant_bend(u: Floats) -> Floats:
    """The curvature of the parabola that touches exp at 0 and meets it at u > 0."""
    u = np.maximum(u, 1e-4)
    result: Floats = 2 * (np.expm1(u) - u) / u**2
    return result
