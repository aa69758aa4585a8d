"""Priors for the general model: what is known of its parameters before the signal is sought."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.errors import InputError, TooLargeError
from stats_core.models.base import Data
from stats_core.models.description import Constraint
from stats_core.models.general.bayes.tempering import Draws, Guide, temper
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics.logs import effective_size, log_sum
from stats_core.types import Bools, Floats

_NODES = 4096
_LEAST_EFFECTIVE_NODES, _AMPLE_EFFECTIVE_NODES = 20, 400
"""With fewer that count, a sum over nodes is refused. With more, no better nodes are sought."""
_NODE_SETS_KEPT = 8
_OUTCOMES_AT_ONCE = 256
_LEAST_PRIOR = 1e-6
"""The share of a prior that its bounds must leave."""
_EDGE = 1e-9
"""Keeps a level away from 0 and 1, whose quantiles are infinite."""
_SCORES = np.linspace(-7, 7, 29)
"""Normal scores for the trapezoid rule, which converges exponentially under a Gaussian weight."""


class _Nodes(NamedTuple):
    """Yields at weighted points of a prior."""

    signal: Floats
    background: Floats
    log_weights: Floats


class NodePrior(ABC):
    """A prior whose averages are sums over weighted points."""

    def __init__(self, likelihood: Likelihood, observed: Data) -> None:
        self.likelihood, self.observed = likelihood, observed
        self._means: tuple[Floats, Floats] | None = None
        self._node_sets: dict[float, _Nodes] = {}
        self.control: Bools = np.zeros(likelihood.terms.bins, dtype=bool)
        """The bins whose counts are part of the prior."""

    @property
    def note(self) -> str:
        """What the reader of a marginal result must know of the prior."""
        return ""

    def log_signal_weight(self, mu: float, signal: Floats, background: Floats) -> Floats:
        """How the signal in the control bins changes ln of the prior, at points of these yields."""
        return np.zeros(len(signal))

    def log_signal_mass(self, mu: float) -> float:
        """ln of the mean of that weight."""
        return 0.0

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _mean_yields(self) -> tuple[Floats, Floats]: ...

    def mean_yields(self) -> tuple[Floats, Floats]:
        if self._means is None:
            signal, background = self._mean_yields()
            self._means = signal.clip(0), background.clip(0)
        return self._means

    @abstractmethod
    def population(self, rng: np.random.Generator, mu: float) -> Draws:
        """Draws from the prior that goes with this signal, from which `temper` can start."""

    @abstractmethod
    def nodes(self, size: int, rng: np.random.Generator, mu: float) -> tuple[Floats, Floats]:
        """Points, and the logarithms of their weights, which sum to about 1.

        They also cover the place where the observed counts fit the signal `mu`.
        """

    def yields_of(self, draws: Draws) -> tuple[Floats, Floats]:
        return self.likelihood.yields(draws.nuisance)

    def temper(
        self, start: Draws, guide: Guide, mu: float, rng: np.random.Generator
    ) -> Iterator[Draws]:
        return temper(self.likelihood, self.observed, self.control, start, guide, mu, rng)

    def log_marginal(self, n: Floats, mu: Floats) -> Floats:
        (size,) = np.broadcast_shapes((len(n),), np.shape(mu))
        n = np.broadcast_to(n, (size, n.shape[1]))[:, ~self.control]
        mu, result = np.broadcast_to(mu, size), np.empty(size)
        for value in np.unique(mu).tolist():
            rows, nodes = np.flatnonzero(mu == value), self._nodes_for(value)
            distinct, inverse = np.unique(n[rows], axis=0, return_inverse=True)
            parts = np.array_split(distinct, -(-len(distinct) // _OUTCOMES_AT_ONCE))
            sums = [log_sum(self._log_terms(nodes, part, value)) for part in parts]
            result[rows] = np.concatenate(sums)[inverse]
        constant: Floats = special.gammaln(n + 1).sum(axis=1)
        return result - constant

    def _anchor(self, mu: float) -> float:
        """The signal strength whose nodes serve `mu`."""
        return mu

    def ratio_error(self, mu: float) -> float:
        """The error that the nodes leave on ln[P(n | mu) / P(n | 0)], for the observed counts."""
        null, tested = self._nodes_for(0.0), self._nodes_for(mu)
        first, second = (special.softmax(self._terms(*each)) for each in ((null, 0), (tested, mu)))
        shares = first - second if tested is null else np.append(first, second)
        return float(np.linalg.norm(shares))

    def _terms(self, nodes: _Nodes, mu: float) -> Floats:
        return self._log_terms(nodes, self.observed.n[:, ~self.control], mu).ravel()

    def _log_terms(self, nodes: _Nodes, n: Floats, mu: float) -> Floats:
        """ln[P(n | node) * weight] without the factorials, shaped (outcomes, nodes)."""
        means = (mu * nodes.signal + nodes.background)[:, ~self.control].clip(1e-300)
        weights = nodes.log_weights + self.log_signal_weight(mu, nodes.signal, nodes.background)
        return np.asarray(n @ np.log(means).T - means.sum(axis=1) + weights)

    def _nodes_for(self, mu: float) -> _Nodes:
        """Those of background alone while they serve, so that their noise cancels in a ratio."""
        nodes = self._null_nodes
        effective = effective_size(self._terms(nodes, mu))
        if effective < min(_AMPLE_EFFECTIVE_NODES, effective_size(self._terms(nodes, 0)) / 2):
            nodes = self._node_set(self._anchor(mu))
        if effective_size(self._terms(nodes, mu)) < _LEAST_EFFECTIVE_NODES:
            raise too_precise()
        return nodes

    @cached_property
    def _null_nodes(self) -> _Nodes:
        return self._node_set(0.0)

    def _node_set(self, anchor: float) -> _Nodes:
        if (nodes := self._node_sets.pop(anchor, None)) is None:
            points, log_weights = self.nodes(_NODES, np.random.default_rng(0), anchor)
            nodes = _Nodes(*self.likelihood.yields(points), log_weights)
        self._node_sets = dict([*self._node_sets.items(), (anchor, nodes)][-_NODE_SETS_KEPT:])
        return nodes


class ConstraintPrior(NodePrior):
    """A flat prior times each constraint, within the bounds: normal, or gamma with shape m + 1."""

    def _constraint(self, column: int) -> Constraint:
        constraint = self.likelihood.terms.parameters[column].constraint
        assert constraint is not None
        return constraint

    def _levels(self, column: int) -> tuple[float, float]:
        """The cumulative probability at each bound, were there no bounds."""
        parameter = self.likelihood.terms.parameters[column]
        bounds = np.array([parameter.low, parameter.high])
        low, high = self._constraint(column).prior_level(bounds, self.observed.aux[0, column])
        if high - low < _LEAST_PRIOR:
            raise InputError(
                "bounds",
                f"The bounds [{parameter.low:g}, {parameter.high:g}] of {parameter.name!r} leave "
                "almost none of its prior. Widen them, or fix the parameter.",
            )
        return low, high

    def quantiles(self, column: int, levels: Floats) -> Floats:
        parameter, measured = self.likelihood.terms.parameters[column], self.observed.aux[0, column]
        low, high = self._levels(column)
        levels = low + levels * (high - low)
        values = self._constraint(column).prior_quantile(levels, measured)
        bounded: Floats = values.clip(parameter.low, parameter.high)
        return bounded

    def centred_on(self, nuisance: Floats) -> "ConstraintPrior":
        """The prior that would follow had the auxiliary measurements found these values."""
        return ConstraintPrior(self.likelihood, self.likelihood.asimov(np.zeros(1), nuisance[None]))

    def log_ratio(self, other: "ConstraintPrior", nuisance: Floats, _: object = None) -> Floats:
        """The logarithm of this density over the other's."""
        total = np.zeros(len(nuisance))
        for column, values in enumerate(nuisance.T):
            density = self._constraint(column).log_prior
            own, others = (each.observed.aux[:, column] for each in (self, other))
            total += density(values, own) - density(values, others)
            total -= np.log(np.ptp(self._levels(column)) / np.ptp(other._levels(column)))
        return total

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        parameters = self.likelihood.terms.parameters
        result = np.empty((len(parameters), size))
        for column, (parameter, values) in enumerate(zip(parameters, result, strict=True)):
            values[:] = self._constraint(column).prior_draws(
                self.observed.aux[0, column], size, rng
            )
            if (outside := (values < parameter.low) | (values > parameter.high)).any():
                values[outside] = self.quantiles(
                    column, rng.uniform(_EDGE, 1 - _EDGE, outside.sum())
                )
        return result.T

    def population(self, rng: np.random.Generator, mu: float) -> Draws:
        return Draws.of_prior(self.sample(_NODES, rng))

    def nodes(self, size: int, rng: np.random.Generator, mu: float) -> tuple[Floats, Floats]:
        """Half lie around the fit. Weights are those of the mixture (Owen and Zhou, 2000)."""
        best = self.likelihood.fit(self.observed, np.array([mu]))
        moved = self.centred_on(best.nuisance[0])
        points = np.vstack([prior._stratified(size // 2, rng) for prior in (self, moved)])
        return points, -np.logaddexp(0, moved.log_ratio(self, points)) - np.log(size // 2)

    def _stratified(self, size: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube, whose averages converge quickly (McKay et al., 1979)."""
        columns = len(self.likelihood.terms.parameters)
        points = np.empty((size, columns))
        for column in range(columns):
            levels = rng.permutation(size) + rng.uniform(_EDGE, 1 - _EDGE, size)
            points[:, column] = self.quantiles(column, levels / size)
        return points

    def _mean_yields(self) -> tuple[Floats, Floats]:
        # Parameters are independent, so the means of their factors multiply and their shifts add.
        space, kernel = self.likelihood.space, self.likelihood.space.kernel
        z = _SCORES
        weights = special.softmax(-0.5 * z**2)
        grids = [self.quantiles(column, special.ndtr(z)) for column in range(space.size - 1)]
        median = space.place(np.array([[grid[len(z) // 2] for grid in grids]]), 1.0)

        def averages(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
            """The mean factor of each cell, and its rate weighted by that factor."""
            cells = kernel.at(x.clip(space.low))
            factor = (
                cells.yields / kernel.rate if cells.factor is None else cells.factor
            ) @ weights
            return factor, cells.yields @ weights / factor.clip(1e-300)

        usual_factor, usual_rate = factor, rate = averages(median, np.ones(1))
        for column, grid in enumerate(grids):
            x = median.repeat(len(z), axis=1)
            x[column] = grid
            own_factor, own_rate = averages(x, weights)
            factor, rate = (
                factor * own_factor / usual_factor.clip(1e-300),
                rate + own_rate - usual_rate,
            )
        means, signal = factor * rate, space.terms.signal
        return kernel.by_bin @ (means * signal), kernel.by_bin @ (means * ~signal)


def too_precise() -> TooLargeError:
    return TooLargeError(
        "statistic",
        "These counts are so much more precise than the priors that the marginal likelihood "
        "cannot be summed. Use qm_prime, or a profile statistic.",
    )
