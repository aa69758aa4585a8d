"""Drawing toys, and weighting each so that it serves every hypothesis.

Toys from several sources are pooled, and each is weighted by its probability under a hypothesis
over its probability under the pool (Veach and Guibas's balance heuristic). Sources centred on the
observed data let a tail as small as 1e-100 be found with hardly more toys than one of 0.05.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from stats_core.methods.base import Question
from stats_core.models.base import Data, Fit, Model
from stats_core.models.general import General, to_description
from stats_core.models.general.prior import ConstraintPrior, effective_size
from stats_core.models.general.rivals import slowdown
from stats_core.models.on_off import OnOff
from stats_core.numerics import poisson, ties
from stats_core.numerics.logs import log_sum
from stats_core.statistics.profile import Qp
from stats_core.types import Floats

_CLIMBS = 60


def toy_cost(question: Question) -> int:
    """The work that one toy takes, in units of roughly a tenth of a microsecond."""
    if not isinstance(model := question.model, General):
        return 2
    layout = model.layout
    return (layout.rate.size if question.statistic.marginal else layout.work * slowdown(layout)) + 4


def batch_size(question: Question) -> int:
    """Few enough toys to stay in the processor's cache, and to report progress often."""
    return min(max(2**19 // toy_cost(question), 32), 2**14)


def position(question: Question, data: Data, mu: Floats) -> Floats:
    """The statistic, or -n where counts order the outcomes."""
    if question.ordered_by_count:
        return -data.n[:, 0] + np.zeros_like(mu)
    return question.statistic(question.model, data, mu)


def ensemble(question: Question, true_mu: float) -> Fit:
    """Where toys are made. A marginal statistic draws its nuisance parameters for each toy."""
    mu = np.array([true_mu])
    return Fit(mu, np.empty((1, 0)) if question.statistic.marginal else question.nuisance(mu))


class Pool(ABC):
    """The sources of some toys. The same pool and seed give the same toys for any tested mu."""

    reach = np.inf
    """Beyond this distance from its own mu, the pool's weights are too uneven to use."""

    def __init__(self, question: Question, *true_mus: float) -> None:
        self.question = question
        self.ensembles = {true_mu: ensemble(question, true_mu) for true_mu in true_mus}

    @abstractmethod
    def draw(
        self, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, Floats]:
        """`size` toys from each source, and their log-weights, shaped (hypotheses, toys)."""


class Plain(Pool):
    """One ensemble, unweighted."""

    def draw(
        self, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, Floats]:
        return self.sample(size, rng), np.zeros((1, size))

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        question, (at,) = self.question, self.ensembles.values()
        if not question.statistic.marginal:
            return question.model.sample(at.mu.item(), at.nuisance[0], size, rng)
        signal, background = question.model.yields(question.prior.sample(size, rng))
        return Data(rng.poisson(at.mu * signal + background).astype(float), question.data.aux)


def mixed_pool(question: Question, mu: float, *, centred: bool, level: float = 0.5) -> Pool:
    """A pool for background alone and for signals near `mu`.

    It also reaches the data's tails if `centred`, and the background's quantile at a low `level`.
    """
    if question.statistic.marginal:
        return _Marginal(question, mu, centred, level)
    model = question.model
    targets = [_softened(model, question.data)] if centred else []
    if level < 0.3:
        targets.append(_deficit(model, ensemble(question, 0.0), mu, -float(special.ndtri(level))))
    return _Profile(question, mu, centred, targets)


class _Mixed(Pool):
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


class _Profile(_Mixed):
    """The two ensembles, and best fits in their tails. Below mu = 0, only counts are shifted."""

    def __init__(self, question: Question, mu: float, centred: bool, targets: list[Data]) -> None:
        super().__init__(question, mu)
        model, self.fits = question.model, list(self.ensembles.values())
        self.shifts: dict[Fit, tuple[Floats, Floats]] = {}
        if question.ensemble == "nominal":
            # Tails are reached most easily with the nuisance parameters pulled as a fit would.
            expected = [model.asimov(at.mu, at.nuisance) for at in self.fits]
            if centred:
                fitted = [model.fit(question.data, at.mu) for at in self.fits]
                for at, usual in zip(fitted, expected, strict=True):
                    targets.append(
                        _moved(model, targets[0], model.asimov(at.mu, at.nuisance), usual)
                    )
            self.fits.append(model.fit(expected[-1], np.zeros(1)))
        self.fits += [self._source_like(target) for target in targets]
        self.sources = len(self.fits)
        if centred and question.ensemble == "nominal":
            self._climb()

    def _source_like(self, target: Data) -> Fit:
        best = self.question.model.fit_free(target, non_negative=False)
        source = Fit(best.mu.clip(0), best.nuisance)
        if best.mu < 0:
            signal, background = self.question.model.yields(best.nuisance)
            self.shifts[source] = self._matching(target.n, signal, background), background
        return source

    def _climb(self) -> None:
        """Move the last sources to where each ensemble's far tail is densest (cross-entropy)."""
        question, tested, rng = self.question, np.array([self.mu]), np.random.default_rng(0)
        hypotheses, at = tuple(self.ensembles.values()), position(question, question.data, tested)
        side = -1 if isinstance(question.statistic, Qp) and at < 0 else 1
        for _ in range(_CLIMBS):
            data, log_weights = self.draw(hypotheses, 48, rng)
            inside = side * position(question, data, tested) >= ties.lowest_tie(side * at)
            tails = log_weights[:, inside]
            reached = np.isfinite(tails).any(axis=1).all()
            if not reached or min(map(effective_size, tails)) > 6:
                return
            for index, shares in enumerate(special.softmax(tails, axis=1), -len(hypotheses)):
                mean = Data(shares[None] @ data.n[inside], shares[None] @ data.aux[inside])
                self.shifts.pop(self.fits[index], None)
                self.fits[index] = self._source_like(_softened(question.model, mean))

    def _draw_from(
        self, source: int, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, list[Floats]]:
        model, own = self.question.model, self.fits[source]
        data = model.sample(own.mu.item(), own.nuisance[0], size, rng)
        if own in self.shifts:
            data = Data(rng.poisson(self.shifts[own][0], data.n.shape).astype(float), data.aux)
        logs = {own: np.zeros(size)}
        for fit in {*hypotheses, *self.fits} - {own}:
            masses = model.log_mass(np.vstack([own.nuisance, fit.nuisance]))
            logs[fit] = masses[0] - masses[1] - 0.5 * model.deviance(data, fit, own)
        for fit, shift in self.shifts.items():
            logs[fit] = logs[fit] + _log_ratio(data.n, *shift)
        return data, [logs[fit] for fit in (*hypotheses, *self.fits)]


class _Marginal(_Mixed):
    """The two ensembles, and counts like the target's with the prior moved to their fits."""

    def __init__(self, question: Question, mu: float, centred: bool, level: float) -> None:
        super().__init__(question, mu)
        model, data = question.model, question.data
        if not isinstance(model, General):  # its general form has the same prior, and can move it
            model = General(to_description(question.experiment))
            data = model.observed
        self.model, self.prior = model, model.prior(data)
        self.target = _softened(model, data) if centred else Data(self._typical(level), data.aux)
        # Weights hold the nuisance parameters fixed, so only the counts' own error bridges two mu.
        signal, background = self.prior.mean_yields()
        self.reach = 0.7 / np.sqrt(np.sum(signal**2 / (mu * signal + background + 1)))
        self.moved: list[ConstraintPrior] = []
        if isinstance(self.prior, ConstraintPrior):
            fits = model.fit(self.target, np.array([0.0, mu] if centred else [mu])).nuisance
            self.moved = [self.prior.centred_on(nuisance) for nuisance in fits]
        self.sources = len(self.ensembles) + max(len(self.moved), 1)

    def _typical(self, level: float) -> Floats:
        """Counts that background alone gives at about this quantile."""
        toys = Plain(self.question, 0.0).sample(1000, np.random.default_rng(0))
        signal, background = self.prior.mean_yields()
        ranked = toys.n[np.argsort(toys.n @ (signal / (background + 1)))]
        rank = int(level * len(ranked))
        result: Floats = ranked[max(rank - 20, 0) : rank + 20].mean(axis=0, keepdims=True)
        return result

    def _draw_from(
        self, source: int, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, list[Floats]]:
        plain = len(self.ensembles)
        prior = self.moved[source - plain] if self.moved and source >= plain else self.prior
        nuisance = prior.sample(size, rng)
        signal, background = self.model.yields(nuisance)
        means = [at.mu * signal + background for at in (*hypotheses, *self.ensembles.values())]
        means += [self._matching(self.target.n, signal, background)] * (self.sources - plain)
        own = means[len(hypotheses) + source]
        n = rng.poisson(own).astype(float)
        logs = [_log_ratio(n, each, own) for each in means]
        if isinstance(self.prior, ConstraintPrior):
            for index, moved in enumerate(self.moved, len(hypotheses) + plain):
                logs[index] += moved.log_ratio(self.prior, nuisance)
        return Data(n, self.question.data.aux), logs


def _softened(model: Model, data: Data) -> Data:
    """Data moved slightly towards the background, so that toys around a zero count can differ."""
    null = model.fit(data, np.zeros(1))
    distance = model.deviance(data, null, model.fit_free(data, non_negative=False)).item()
    part, usual = 2 / max(distance, 8), model.asimov(null.mu, null.nuisance)
    return Data(data.n + part * (usual.n - data.n), data.aux + part * (usual.aux - data.aux))


def _deficit(model: Model, null: Fit, mu: float, sigmas: float) -> Data:
    """Data that lie this far from the background, on the side away from the signal."""
    usual = model.asimov(null.mu, null.nuisance)
    signal = model.fit(usual, np.array([mu]))
    separation = np.sqrt(max(model.deviance(usual, signal, null).item(), 1e-6))
    return _moved(
        model, usual, model.asimov(signal.mu, signal.nuisance), usual, sigmas / separation
    )


def _moved(model: Model, data: Data, old: Data, new: Data, times: float = 1.0) -> Data:
    """The data, moved by `times` the step from `old` to `new`. Counts stay at zero or above."""
    aux = data.aux + times * (new.aux - old.aux)
    counted = model.counted if isinstance(model, General) else isinstance(model, OnOff)
    return Data((data.n + times * (new.n - old.n)).clip(0), np.where(counted, aux.clip(0), aux))


def _log_ratio(n: Floats, means: Floats, reference: Floats) -> Floats:
    terms = poisson.half_deviance(n, means, reference, means - reference)
    result: Floats = -np.where(means == reference, 0.0, terms).sum(axis=-1)
    return result
