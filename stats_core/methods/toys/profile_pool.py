"""The sources of toys for a profile statistic, whose ensembles fix the nuisance parameters."""

import math

import numpy as np
from scipy import special

from stats_core.methods.base import OBSERVED, Question
from stats_core.methods.toys.importance import (
    MixedPool,
    distance,
    ensemble,
    hints,
    log_count_ratio,
    moved,
    position,
    softened,
)
from stats_core.methods.toys.other_ways import APART, OtherWays
from stats_core.methods.toys.tilt import Tilt
from stats_core.models.base import Data, Fit, Model
from stats_core.numerics import ties
from stats_core.numerics.logs import effective_size
from stats_core.statistics.profile import Qmu, Qp, QTilde
from stats_core.types import Floats

_LOW_LEVEL = 0.3
"""A quantile below this gets a source of its own."""
_FARTHEST = 10
"""In sigmas. No interval's end lies further out, and a score may be infinite."""
_MARKED, _FAR, _DEEP = 2.5, 3.5, 6
"""In sigmas."""
_FEWER = (0.15, 0.5)
_EDGE_STEPS, _EDGE_TOLERANCE = 4, 1.2
_CLIMBS, _CLIMB_TOYS, _SUMMIT_TOYS = 60, 48, 6
"""The most steps towards a far tail, the toys for each, and how many in the tail end them."""


class ProfilePool(MixedPool):
    """The two ensembles, and best fits in their tails. Below mu = 0, only counts are shifted."""

    def __init__(self, question: Question, mu: float, level: float) -> None:
        super().__init__(question, mu)
        model, self.fits = question.model, list(self.ensembles.values())
        self.level, centred = level, level == OBSERVED
        targets = [softened(model, question.data)] if centred else []
        self.edges: list[tuple[Data, Fit]] = []
        """Outcomes besides `typical` where the signal's tail begins, each with its best fit."""
        self.is_bounded = False
        """Whether some of those are due to a bound."""
        self.own_edge: Fit | None = None
        """The fit to the first of those, if the ensembles' nuisance parameters lie `APART`. That
        happens before a fit, and after one to data that lie far from the background."""
        if OBSERVED < level < _LOW_LEVEL:
            targets.append(self._edge(self.fits[0]))
        if not centred and _sideways(model, self.fits[0], self.fits[-1]) > APART:
            self.own_edge = edge = self._signal_edge()
            if level < _LOW_LEVEL and not edge.mu:
                targets.append(outcome := self._edge(edge))
            else:
                outcome = model.asimov(edge.mu, edge.nuisance)
                self.fits.append(edge)
            self.edges.append((outcome, edge))
        if "interval" in question.statistic.uses:
            targets.append(self._opposite())
        self.shifts: dict[Fit, tuple[Floats, Floats]] = {}
        if question.ensemble == "nominal":
            # Tails are reached most easily with the nuisance parameters pulled as a fit would.
            expected = [model.asimov(at.mu, at.nuisance) for at in self.fits]
            if centred:
                fitted = [model.fit(question.data, at.mu) for at in self.fits]
                for at, usual in zip(fitted, expected, strict=True):
                    targets.append(
                        moved(model, targets[0], model.asimov(at.mu, at.nuisance), usual)
                    )
            self.fits.append(model.fit(expected[-1], np.zeros(1)))
        self.fits += [self._source_like(target) for target in targets]
        deficit = 0.0
        if question.ensemble == "fitted":
            deficit = self._deficit() if centred else 0.0
            self.fits += self._beside_bounds()
        if deficit > _MARKED:
            self.fits += self._fewer_counts(targets[0])
        if is_deep := deficit > _DEEP:
            self.fits += [self._source_like(targets[0]) for _ in range(2)]
        self.sources = len(self.fits)
        if is_deep or (centred and question.ensemble == "nominal"):
            self._climb()

    def typical(self) -> Data:
        """An outcome near the edge of the background's tail, with no count forced to zero."""
        model, null = self.question.model, self.fits[0]
        if self.level == OBSERVED:
            return softened(model, self.question.data)
        edge = self._edge(null)
        return Data(np.maximum(edge.n, model.asimov(null.mu, null.nuisance).n / 2), edge.aux)

    def _deficit(self) -> float:
        """In sigmas. After a deep one, toys reach the tail by other ways than the data took."""
        model, data = self.question.model, self.question.data
        if self.question.statistic.tests_background or model.fit_free(data, non_negative=True).mu:
            return 0.0
        return math.sqrt(distance(model, data))

    def _fewer_counts(self, typical: Data) -> list[Fit]:
        """Such ways: with still fewer events, and measurements nearer to the signal's ensemble."""
        usual = self._signal_asimov().aux
        ways = (Data(part * typical.n, usual + part * (typical.aux - usual)) for part in _FEWER)
        return [self._source_like(each) for each in ways]

    def _beside_bounds(self) -> list[Fit]:
        """Sources for the other ways into the tail. Those that are as likely join the `edges`."""
        question, model, signal = self.question, self.question.model, self.ensembles[self.mu]
        statistic, centred = question.statistic, self.level == OBSERVED
        if not isinstance(statistic, Qmu | QTilde):
            return []
        outcome = question.data if centred else self.typical()
        ways = OtherWays(model, statistic, signal, outcome)
        self.is_bounded = bool(edges := ways.likely())
        self.edges += [(edge, statistic.reference(model, edge)) for edge in edges]
        rare = ways.rare() if centred and ways.q > _FAR**2 else []
        return rare + [self._source_like(edge) for edge in edges]

    def _opposite(self) -> Data:
        """An outcome as extreme as `typical` on the other side of mu: an interval's second tail.

        Plain toys can miss that tail altogether, and their error would not show it.
        """
        model, typical, signal = self.question.model, self.typical(), self.ensembles[self.mu]
        best = model.fit_free(typical, non_negative=True)
        sigmas = abs(QTilde().score(model, typical, signal.mu, best).item())
        return _away(model, signal, (self.mu + best.mu.item()) / 2, min(sigmas, _FARTHEST))

    def _signal_edge(self) -> Fit:
        """The fit to the signal's Asimov data that lies as far below mu as `typical` does."""
        model, data, signal = self.question.model, self._signal_asimov(), self.ensembles[self.mu]
        wanted = max(QTilde().score(model, self.typical(), signal.mu).item(), 1)
        fit = model.fit(data, np.zeros(1))
        for _ in range(_EDGE_STEPS):
            excess = np.sqrt(max(model.deviance(data, fit, signal).item(), 1e-6)) / wanted
            if excess < _EDGE_TOLERANCE and (not fit.mu or excess > 1 / _EDGE_TOLERANCE):
                break
            fit = model.fit(data, (signal.mu - (signal.mu - fit.mu) / excess).clip(0))
        return fit

    def beside(self, mu: float) -> Fit:
        """The ensemble of a nearby mu, within reach of the weights.

        Where it would move apart it is held back, which serves only very near to the pool's mu.
        """
        if self.own_edge is None:
            return ensemble(self.question, mu)
        return self.question.model.fit(self._signal_asimov(), np.array([mu]))

    def _signal_asimov(self) -> Data:
        signal = self.ensembles[self.mu]
        return self.question.model.asimov(signal.mu, signal.nuisance)

    def _edge(self, null: Fit) -> Data:
        return _away(self.question.model, null, self.mu, -float(special.ndtri(self.level)))

    def _source_like(self, target: Data, *, climbing: bool = False) -> Fit:
        model = self.question.model
        best = model.fit_free(target, non_negative=False)
        if best.mu >= 0:
            return Fit(best.mu, best.nuisance)
        # Where a negative mu is stopped short, the fit blames the nuisance parameters instead.
        source = Fit(np.zeros(1), model.nominal(target) if climbing else best.nuisance)
        # Samples may be negative, but no mean is.
        signal, usual = (each.clip(0) for each in model.yields(source.nuisance))
        falls = isinstance(self.question.statistic, Qmu)
        start = self._matching(target.n, signal, usual) if falls else usual
        tilt = Tilt.of(signal.ravel(), usual.ravel(), self.mu, target.n, excess=False)
        self.shifts[source] = tilt(start).counts * (usual > 0), usual
        return source

    def _climb(self) -> None:
        """Move the last sources to where each ensemble's far tail is densest: cross-entropy."""
        question, tested, rng = self.question, np.array([self.mu]), np.random.default_rng(0)
        hypotheses, at = tuple(self.ensembles.values()), position(question, question.data, tested)
        side = -1 if isinstance(question.statistic, Qp) and at < 0 else 1
        for _ in range(_CLIMBS):
            data, log_weights = self.draw(hypotheses, _CLIMB_TOYS, rng)
            inside = side * position(question, data, tested) >= ties.lowest_tie(side * at)
            tails = log_weights[:, inside]
            reached = np.isfinite(tails).any(axis=1).all()
            if not reached or min(map(effective_size, tails)) > _SUMMIT_TOYS:
                return
            for index, shares in enumerate(special.softmax(tails, axis=1), -len(hypotheses)):
                mean = Data(shares[None] @ data.n[inside], shares[None] @ data.aux[inside])
                self.shifts.pop(self.fits[index], None)
                self.fits[index] = self._source_like(softened(question.model, mean), climbing=True)

    def sample(self, size: int, rng: np.random.Generator) -> Data:
        """The toys that `draw` would give, without their weights."""
        parts = [self._sample_from(own, size, rng) for own in self.fits]
        return Data(np.vstack([each.n for each in parts]), np.vstack([each.aux for each in parts]))

    def _sample_from(self, own: Fit, size: int, rng: np.random.Generator) -> Data:
        data = self.question.model.sample(own.mu.item(), own.nuisance[0], size, rng)
        if own in self.shifts:
            return Data(rng.poisson(self.shifts[own][0], data.n.shape).astype(float), data.aux)
        return data

    def _draw_from(
        self, source: int, hypotheses: tuple[Fit, ...], size: int, rng: np.random.Generator
    ) -> tuple[Data, list[Floats]]:
        model, own = self.question.model, self.fits[source]
        data = self._sample_from(own, size, rng)
        logs, log_mass = {own: np.zeros(size)}, hints(model).log_mass
        for fit in {*hypotheses, *self.fits} - {own}:
            masses = log_mass(np.vstack([own.nuisance, fit.nuisance]))
            logs[fit] = masses[0] - masses[1] - 0.5 * model.deviance(data, fit, own)
        for fit, shift in self.shifts.items():
            logs[fit] = logs[fit] + log_count_ratio(data.n, *shift)
        return data, [logs[fit] for fit in (*hypotheses, *self.fits)]


def _sideways(model: Model, null: Fit, signal: Fit) -> float:
    """The squared distance between two ensembles, less the part that the statistic can see."""
    usual = model.asimov(null.mu, null.nuisance)
    return model.deviance(usual, signal, model.fit(usual, signal.mu)).item()


def _away(model: Model, truth: Fit, mu: float, sigmas: float) -> Data:
    """Data that lie this far from what `truth` expects, on the side away from `mu`."""
    usual = model.asimov(truth.mu, truth.nuisance)
    other = model.fit(usual, np.array([mu]))
    separation = np.sqrt(max(model.deviance(usual, other, truth).item(), 1e-6))
    return moved(model, usual, model.asimov(other.mu, other.nuisance), usual, sigmas / separation)
