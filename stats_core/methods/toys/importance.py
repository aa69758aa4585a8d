"""Drawing toys, and weighting each so that it serves every hypothesis.

Toys from several sources are pooled, and each is weighted by its probability under a hypothesis
over its probability under the pool (Veach and Guibas's balance heuristic). Sources centred on the
observed data let a tail as small as 1e-100 be found with hardly more toys than one of 0.05.
"""

from abc import ABC, abstractmethod

import numpy as np

from stats_core.methods.base import Question
from stats_core.methods.toys.tally import ErrorFloor
from stats_core.models.base import Data, Fit, Model, ToyHints, able
from stats_core.models.general.bayes.control_prior import ControlPrior
from stats_core.numerics import poisson
from stats_core.numerics.logs import log_sum
from stats_core.statistics.marginal import Qm
from stats_core.types import Floats

_BATCH_WORK, _BATCH_SIZES = 2**19, (32, 2**14)
_NODE_SUM_COST = 296
"""What qm adds to the cost of a toy, where the prior has no closed form."""


class _NoHints:
    """What is safe to take of a model that says nothing: these only guide where toys go."""

    counted = True

    def toy_cost(self, *, marginal: bool) -> int:
        return 100

    def log_mass(self, nuisance: Floats) -> Floats:
        return np.zeros(len(nuisance))


def hints(model: Model) -> ToyHints:
    return able(model, ToyHints) or _NoHints()


def toy_cost(question: Question) -> int:
    """The work that one toy takes, in units of roughly a tenth of a microsecond."""
    over_nodes = isinstance(question.statistic, Qm) and not question.channel
    cost = hints(question.model).toy_cost(marginal=question.statistic.marginal)
    return cost + _NODE_SUM_COST * over_nodes


def batch_size(question: Question) -> int:
    """Few enough toys to stay in the processor's cache, and to report progress often."""
    return int(np.clip(_BATCH_WORK // toy_cost(question), *_BATCH_SIZES))


def position(question: Question, data: Data, mu: Floats) -> Floats:
    """The statistic, or -n where counts order the outcomes."""
    if question.ordered_by_count:
        return -data.n[:, 0] + np.zeros_like(mu)
    return question.statistic(question.model, data, mu)


def ensemble(question: Question, true_mu: float) -> Fit:
    """Where toys are made. A marginal statistic draws its nuisance parameters for each toy."""
    mu = np.array([true_mu])
    return Fit(mu, np.empty((1, 0)) if question.statistic.marginal else question.nuisance(mu))


class ToyPool(ABC):
    """The sources of some toys. The same pool and seed give the same toys for any tested mu."""

    reach = np.inf
    """Beyond this distance from its own mu, the pool's weights are too uneven to use."""

    def __init__(self, question: Question, *true_mus: float) -> None:
        self.question = question
        self.ensembles = {true_mu: ensemble(question, true_mu) for true_mu in true_mus}
        self.floor = ErrorFloor(np.zeros(len(true_mus)))

    @abstractmethod
    def draw(
        self, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, Floats]:
        """`size` toys from each source, and their log-weights, shaped (hypotheses, toys)."""


class Plain(ToyPool):
    """One ensemble, unweighted."""

    def draw(
        self, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, Floats]:
        return self.sample(size, rng), np.zeros((1, size))

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        question, (at,) = self.question, self.ensembles.values()
        if not question.statistic.marginal:
            return question.model.sample(at.mu.item(), at.nuisance[0], size, rng)
        mu, control = at.mu.item(), able(question.prior, ControlPrior)
        prior = control.population(rng, mu) if control else question.prior
        signal, background = question.model.yields(prior.sample(size, rng))
        return Data(
            rng.poisson((mu * signal + background).clip(0)).astype(float), question.data.aux
        )


class MixedPool(ToyPool):
    sources: int

    def __init__(self, question: Question, mu: float) -> None:
        super().__init__(question, 0.0, mu)
        self.mu = mu

    @abstractmethod
    def _draw_from(
        self, source: int, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, list[Floats]]:
        """Toys, and their log-densities under the hypotheses and then every source."""

    def draw(
        self, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, Floats]:
        parts = [self._draw_from(source, hypotheses, size, rng) for source in range(self.sources)]
        n, aux = (
            np.vstack([toys.n for toys, _ in parts]),
            np.vstack([toys.aux for toys, _ in parts]),
        )
        wanted, pooled = np.split(np.hstack([logs for _, logs in parts]), [len(hypotheses)])
        data = Data(n, aux[:1] if self.question.statistic.marginal else aux)
        return data, wanted - log_sum(pooled.T)

    def _matching(self, n: Floats, signal: Floats, background: Floats) -> Floats:
        """Means with the signal strength, of either sign, that matches the counts `n`."""
        weight = signal / (background + self.mu * signal / 2 + 1e-9)
        mu = (weight * (n - background)).sum(axis=-1) / (weight * signal).sum(axis=-1).clip(1e-300)
        means: Floats = mu[..., None] * signal + background
        return np.maximum(means, 0.5 * np.minimum(n, background))


def softened(model: Model, data: Data) -> Data:
    """Data moved slightly towards the background, so that toys around a zero count can differ.

    At Z sigmas they move by 2 / Z, which changes their probability only a few times.
    """
    null = model.fit(data, np.zeros(1))
    part, usual = 2 / max(distance(model, data), 8), model.asimov(null.mu, null.nuisance)
    return Data(data.n + part * (usual.n - data.n), data.aux + part * (usual.aux - data.aux))


def moved(model: Model, data: Data, old: Data, new: Data, times: Floats | float = 1.0) -> Data:
    """The data, moved by `times` the step from `old` to `new`. Counts stay at zero or above."""
    aux = data.aux + times * (new.aux - old.aux)
    counted = hints(model).counted
    return Data((data.n + times * (new.n - old.n)).clip(0), np.where(counted, aux.clip(0), aux))


def distance(model: Model, data: Data) -> float:
    """How far the data lie from the background, in sigmas squared.

    One bin with little background stops a negative mu, however deep the deficit in another.
    """
    null = model.fit(data, np.zeros(1))
    along_mu = model.deviance(data, null, model.fit_free(data, non_negative=False)).item()
    signal, usual = model.yields(null.nuisance)
    short = (data.n < usual) & (signal > 0)
    deficits = 2 * poisson.half_deviance(data.n, usual, data.n, usual - data.n)
    return max(along_mu, float(deficits.max(initial=0, where=short)))


def log_count_ratio(n: Floats, means: Floats, reference: Floats) -> Floats:
    terms = poisson.half_deviance(n, means, reference, means - reference)
    result: Floats = -np.where(means == reference, 0.0, terms).sum(axis=-1)
    return result
