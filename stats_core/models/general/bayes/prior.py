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
from stats_core.models.general.bayes.hmc import draw_chains
from stats_core.models.general.bayes.tempering import FAMILIES, Draws, Guide, temper, towards
from stats_core.models.general.fitting.space import Space
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics import poisson
from stats_core.numerics.logs import effective_size, log_sum
from stats_core.types import Bools, Floats

_NODES = 4096
_POOL = 16384
_NUDGE = 1e-7
"""The relative move of a free parameter that shows which counts it changes."""
_LEAST_EFFECTIVE_NODES = 20
_AMPLE_EFFECTIVE_NODES = 400
_NODE_SETS_KEPT = 8


class _Nodes(NamedTuple):
    """Yields outside the control channels at weighted points of a prior."""

    signal: Floats
    background: Floats
    log_weights: Floats

    def log_terms(self, n: Floats, mu: float) -> Floats:
        """ln[P(n | node) * weight] without the factorials, shaped (outcomes, nodes)."""
        means = mu * self.signal + self.background
        result: Floats = n @ np.log(means.clip(1e-300)).T - means.sum(axis=1) + self.log_weights
        return result


class NodePrior(ABC):
    """A prior whose averages are sums over weighted points."""

    def __init__(self, likelihood: Likelihood, observed: Data) -> None:
        self.likelihood, self.observed = likelihood, observed
        self._means: tuple[Floats, Floats] | None = None
        self._node_sets: dict[float, _Nodes] = {}

    @cached_property
    def control(self) -> Bools:
        """The channels whose counts are part of the prior."""
        return np.zeros(self.likelihood.terms.bins, dtype=bool)

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator) -> Floats: ...

    @abstractmethod
    def _mean_yields(self) -> tuple[Floats, Floats]: ...

    def mean_yields(self) -> tuple[Floats, Floats]:
        self._means = self._means or self._mean_yields()
        return self._means

    @abstractmethod
    def population(self, rng: np.random.Generator) -> Draws:
        """Draws from the prior, from which `temper` can start."""

    @abstractmethod
    def nodes(self, size: int, rng: np.random.Generator, mu: float) -> tuple[Floats, Floats]:
        """Points, and the logarithms of their weights, which sum to about 1.

        They also cover the place where the observed counts fit the signal `mu`.
        """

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
            parts = np.array_split(distinct, -(-len(distinct) // 256))
            sums = [log_sum(nodes.log_terms(part, value)) for part in parts]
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
        return nodes.log_terms(self.observed.n[:, ~self.control], mu).ravel()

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
            signal, background = (part[:, ~self.control] for part in self.likelihood.yields(points))
            nodes = _Nodes(signal, background, log_weights)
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
        if high - low < 1e-6:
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
                values[outside] = self.quantiles(column, rng.uniform(1e-9, 1 - 1e-9, outside.sum()))
        return result.T

    def population(self, rng: np.random.Generator) -> Draws:
        return Draws.of_prior(self.sample(_NODES, rng))

    def nodes(self, size: int, rng: np.random.Generator, mu: float) -> tuple[Floats, Floats]:
        """Half lie around the fit."""
        best = self.likelihood.fit(self.observed, np.array([mu]))
        moved = self.centred_on(best.nuisance[0])
        points = np.vstack([prior._stratified(size // 2, rng) for prior in (self, moved)])
        return points, -np.logaddexp(0, moved.log_ratio(self, points)) - np.log(size // 2)

    def _stratified(self, size: int, rng: np.random.Generator) -> Floats:
        """A Latin hypercube, whose averages converge faster than those of random ones."""
        columns = len(self.likelihood.terms.parameters)
        points = np.empty((size, columns))
        for column in range(columns):
            levels = rng.permutation(size) + rng.uniform(1e-6, 1 - 1e-6, size)
            points[:, column] = self.quantiles(column, levels / size)
        return points

    def _mean_yields(self) -> tuple[Floats, Floats]:
        # Parameters are independent, so the means of their factors multiply and their shifts add.
        space, kernel = self.likelihood.space, self.likelihood.space.kernel
        z = np.linspace(-7, 7, 29)
        weights = np.exp(-0.5 * z**2) / np.exp(-0.5 * z**2).sum()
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


class ControlPrior(NodePrior):
    """A free parameter has no constraint, so the channels without signal stand in for one.

    The prior is the posterior given those channels and every constraint, held as a fixed sample.
    """

    @cached_property
    def control(self) -> Bools:
        return ~self.likelihood.space.has_signal[:, 0]

    @cached_property
    def _pool(self) -> Floats:
        terms, control = self.likelihood.terms, self.control
        space = Space(terms.keeping(control[terms.bin]))
        data = Data(self.observed.n * control, self.observed.aux)
        rng, chains = np.random.default_rng(0), FAMILIES
        draws = draw_chains(space, data, np.zeros(chains), rng, mu_floats=False)
        return np.concatenate([next(draws)[:-1].T for _ in range(_POOL // chains)])

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self._pool[rng.integers(_POOL, size=size)]

    def population(self, rng: np.random.Generator) -> Draws:
        return Draws.of_prior(self._pool)

    def nodes(self, size: int, rng: np.random.Generator, mu: float) -> tuple[Floats, Floats]:
        """They come from every step on the way from the prior to the posterior."""
        start, guide = self.population(rng), towards(self.observed.n, ~self.control)
        steps = [start, *self.temper(start, guide, mu, rng)]
        shares = [size // len(steps)] * (len(steps) - 1) + [size // 2]
        parts = [step.resampled(share, rng) for step, share in zip(steps, shares, strict=True)]
        points = np.vstack([part.nuisance for part in parts])
        cost = guide(self.likelihood.means(np.array(mu), points)).cost
        densities = np.array([part.log_ratio(points, cost) for part in parts])
        return points, -log_sum(densities.T + np.log(shares))

    def _anchor(self, mu: float) -> float:
        """Nodes take long to make, so one set serves a range of one statistical error."""
        error = poisson.signal_error(self.mean_yields()[0], self.observed.n)
        return float(error * np.ceil(mu / error))

    def _mean_yields(self) -> tuple[Floats, Floats]:
        signal, background = self.likelihood.yields(self._pool)
        return signal.mean(axis=0), background.mean(axis=0)


def check_controls(space: Space) -> None:
    """Refuse free parameters that the channels without signal do not determine."""
    terms = space.terms
    free = np.flatnonzero((space.free & (space.linear | np.isinf(space.high - space.low)))[:-1])
    if not len(free):
        return
    x = space.typical.repeat(len(free) + 1, axis=1)
    x[free, np.arange(len(free))] += _NUDGE * np.maximum(np.abs(x[free, -1]), space.unit[free, 0])
    means = space.kernel.by_bin @ space.kernel.at(x).yields * ~space.has_signal
    effect = means[:, :-1] - means[:, -1:]
    effect /= np.abs(effect).max(axis=0).clip(1e-300)
    if np.linalg.matrix_rank(effect, tol=100 * _NUDGE) < len(free):
        unseen = np.abs(np.linalg.svd(effect)[2][-1]).argmax()
        raise InputError(
            "statistic",
            f"Marginalising needs a prior for {terms.parameters[free[unseen]].name!r}, which "
            "floats freely and is not measured by any channel without signal. Give it a "
            "constraint or such a control channel, or use a profile statistic.",
        )


def too_precise() -> TooLargeError:
    return TooLargeError(
        "statistic",
        "These counts are so much more precise than the priors that the marginal likelihood "
        "cannot be summed. Use qm_prime, or a profile statistic.",
    )
