"""The sources of toys for a marginal statistic, which draws its nuisance parameters from a prior.

A far tail needs unusual parameters as well as unusual counts. So beside the two ensembles, each
hypothesis has a source whose prior is moved towards its tail, and whose counts go the rest of the
way.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.methods.base import OBSERVED, Question
from stats_core.methods.toys.importance import MixedPool, Plain, log_count_ratio, position, softened
from stats_core.methods.toys.tally import ErrorFloor
from stats_core.methods.toys.tilt import Tilt
from stats_core.models.base import Data, Fit, Prior, able, prior_of
from stats_core.models.general import General, to_description
from stats_core.models.general.bayes.control_prior import ControlPrior
from stats_core.models.general.bayes.prior import (
    ConstraintPrior,
    NodePrior,
    too_precise,
)
from stats_core.models.general.bayes.tempering import Aim, Draws, Guide, towards
from stats_core.numerics import poisson
from stats_core.numerics.logs import effective_size
from stats_core.statistics.marginal import Qm, QmPrime
from stats_core.types import Floats

_AMPLE_DRAWS = 600
"""A fixed sample of the prior serves a tail as it is, if this many of its draws count."""
_FEW_DRAWS = 10
"""With fewer of some fresh draws in a tail, plain toys would not reveal a second way into it."""
_REACH = 0.7
_MOST_BLUR = 0.3
"""The error of qm, in sigmas of signal, beyond which noise would rank the outcomes."""
_LONG_ODDS = 20
_NO_CHANGE = 1e-9


class _Source(NamedTuple):
    mu: float
    sample: Callable[[int, np.random.Generator], Floats]
    log_ratio: Callable[[Floats, Floats], Floats] | None = None
    """Of its density to the prior's, from the nuisance parameters and their cost."""


class MarginalPool(MixedPool):
    """The two ensembles, and a source in the tail of each that is wanted."""

    def __init__(
        self, question: Question, mu: float, seed: int, level: float, *, excess: bool
    ) -> None:
        super().__init__(question, mu)
        model, data, centred = question.model, question.data, level == OBSERVED
        if question.channel:  # its general form has the same prior, and can move it
            model = General(to_description(question.experiment))
            data = model.observed
        self.model, self.prior, self.excess = model, prior_of(model, data), excess
        self.target = softened(model, data) if centred else Data(self._typical(level), data.aux)
        self.linear = isinstance(question.statistic, QmPrime)
        self.guide = _guide(question, self.prior, mu, self.target.n, excess=excess)
        # Weights hold the nuisance parameters fixed, so only the counts' own error bridges two mu.
        signal, background = self.prior.mean_yields()
        self.reach = _REACH * poisson.signal_error(signal, mu * signal + background)
        self.floor = self.floor._replace(sigmas=_blur(question, mu))
        rng = np.random.default_rng([seed, 2])
        wanted = [0.0] if excess else [0.0, mu] if centred else [mu]
        self.moved = [self._source(true_mu, rng, centred=centred) for true_mu in wanted]
        self.sources = len(self.ensembles) + len(self.moved)

    def _typical(self, level: float) -> Floats:
        """Counts that background alone gives at about this quantile."""
        toys = Plain(self.question, 0.0).sample(1000, np.random.default_rng(0))
        signal, background = self.prior.mean_yields()
        ranked = toys.n[np.argsort(toys.n @ (signal / (background + 1)))]
        rank = int(level * len(ranked))
        result: Floats = ranked[max(rank - 20, 0) : rank + 20].mean(axis=0, keepdims=True)
        return result

    def _source(self, mu: float, rng: np.random.Generator, *, centred: bool) -> _Source:
        if (prior := able(self.prior, NodePrior)) is None:
            return _Source(mu, self.prior.sample)
        start = prior.population(rng, mu)
        aim = _aim(prior, self.guide, mu, start)
        population = start.tilted(aim.cost, 1.0)
        draws = effective_size(population.log_weights)
        if movable := able(prior, ConstraintPrior):
            # The fit to the data lies in the tail of qm, but qm_prime ignores much that they say.
            one_way = self.target.n.size * self.target.aux.size <= 1
            if one_way or draws > _FEW_DRAWS or not (centred and self.linear):
                moved = movable.centred_on(self.model.fit(self.target, np.array([mu])).nuisance[0])
                return _Source(mu, moved.sample, partial(moved.log_ratio, movable))
        if draws < _AMPLE_DRAWS and np.isfinite(self.question.q(np.array([self.mu]))):
            (population,) = deque(prior.temper(start, self.guide, mu, rng), maxlen=1)
            aim = _aim(prior, self.guide, mu, population)
        error = _tail_error(population, aim)
        self.floor.relative[int(mu > 0)] = error if population.power == 1 else np.inf
        return _Source(mu, population.sample, population.log_ratio)

    def _draw_from(
        self, source: int, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, list[Floats]]:
        plain = len(self.ensembles)
        origin: Prior | Draws | _Source = self.prior
        if source >= plain:
            origin = self.moved[source - plain]
        elif source and (control := able(self.prior, ControlPrior)):
            origin = control.population(rng, self.mu)
        nuisance = origin.sample(size, rng)
        signal, background = self.model.yields(nuisance)
        nodes = able(self.prior, NodePrior)

        def under(mu: float) -> tuple[Floats, Floats]:
            """The expected counts, and ln of the prior that goes with them over that of mu = 0."""
            shift = np.zeros(size)
            if nodes and mu:
                shift = nodes.log_signal_weight(mu, signal, background) - nodes.log_signal_mass(mu)
            return (mu * signal + background).clip(0), shift

        true_mus = [*(at.mu.item() for at in hypotheses), *self.ensembles]
        means, shifts = map(list, zip(*map(under, true_mus), strict=True))
        for mu, _, log_ratio in self.moved:
            usual, shift = under(mu)
            aim = self.guide(usual)
            if self.linear:
                means.append(np.where(usual > 0, aim.counts, 0.0))
            else:
                matching = self._matching(self.target.n, signal, background).clip(0)
                means.append((np.maximum if self.excess else np.minimum)(matching, usual))
            shifts.append(shift + log_ratio(nuisance, aim.cost) if log_ratio else shift)
        own = means[len(hypotheses) + source]
        n = rng.poisson(own).astype(float)
        logs = [log_count_ratio(n, each, own) for each in means]
        return Data(n, self.question.data.aux), list(np.add(logs, shifts))


def plain_floor(question: Question, mu: float, true_mu: float, *, excess: bool) -> ErrorFloor:
    """What a prior that is held as a sample leaves uncertain in a tail of plain toys."""
    error = 0.0
    if question.statistic.marginal and (prior := able(question.prior, ControlPrior)):
        population = prior.population(np.random.default_rng(0), true_mu)
        guide = _guide(question, prior, mu, question.data.n, excess=excess)
        error = _tail_error(population, _aim(prior, guide, true_mu, population))
    return ErrorFloor(np.array([error]), _blur(question, mu))


def log_discount(question: Question, mu: float) -> float:
    """ln of the factor on p_mu for a signal that the control regions themselves rule out.

    Marginal toys keep those counts fixed, so they alone would never exclude such a signal. The
    factor is min(1, 20 R), where R = P(control counts | mu) / P(control counts | 0). Since 1 / R
    has the mean 1 under mu, it raises the test's size by at most a twentieth of itself.
    """
    if not (question.statistic.marginal and (prior := able(question.prior, ControlPrior))):
        return 0.0
    return min(prior.log_signal_mass(mu) + math.log(_LONG_ODDS), 0.0)


def _blur(question: Question, mu: float) -> float:
    """The error of the observed qm, a sum over nodes, over its change in one sigma of signal."""
    if not (isinstance(question.statistic, Qm) and (prior := able(question.prior, NodePrior))):
        return 0.0
    n, (signal, background) = question.data.n, question.prior.mean_yields()
    weights = signal / (background + 1)
    toys = Plain(question, 0.0).sample(200, np.random.default_rng(0))
    spread = max((toys.n @ weights).std(), np.sqrt((n + 1) @ weights**2).item())
    step = np.copysign(signal * spread / (signal @ weights), (background - n) @ weights)
    nearer = (n + step).clip(0)
    q = position(question, Data(np.vstack([n, nearer]), question.data.aux), np.array([mu]))
    blur = 2 * prior.ratio_error(mu) / max(float(np.ptp(q)), _NO_CHANGE)
    if blur > _MOST_BLUR:
        raise too_precise()
    # A single count keeps its order under noise that is this small.
    return blur if np.count_nonzero(~prior.control) > 1 else 0.0


def _guide(question: Question, prior: Prior, mu: float, n: Floats, *, excess: bool) -> Guide:
    if isinstance(question.statistic, QmPrime):
        return Tilt.of(*prior.mean_yields(), mu, n, excess=excess)
    nodes = able(prior, NodePrior)
    return towards(n, ~nodes.control if nodes else np.array(True))


def _aim(prior: NodePrior, guide: Guide, mu: float, draws: Draws) -> Aim:
    signal, background = prior.yields_of(draws)
    return guide((mu * signal + background).clip(0))


def _tail_error(population: Draws, aim: Aim) -> float:
    return population.error(special.log_ndtr(-aim.sigmas) + population.power * aim.cost)
