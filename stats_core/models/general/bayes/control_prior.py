"""The prior where a parameter floats freely, so that control regions must stand in for one."""

from dataclasses import replace
from functools import cached_property
from itertools import islice
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Data
from stats_core.models.general.bayes.chains import CONVERGED, draw_chains, r_hat
from stats_core.models.general.bayes.prior import NodePrior
from stats_core.models.general.bayes.tempering import FAMILIES, Draws, masked, stirred, towards
from stats_core.models.general.controls import TRACE, control_channels, sensitivities
from stats_core.models.general.fitting.space import Space
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics import poisson
from stats_core.numerics.logs import log_sum
from stats_core.types import Bools, Floats

_MOVES = 64
"""The draws that are kept of each family."""
_STRETCHES, _CHEAP = 4, 1000
"""The families in one chain, unless this many outcomes are evaluated at once."""
_THINNINGS = (1, 2, 4, 8, 16, 32)
_RUNG, _MOST_RUNGS = 0.7, 128
"""The spread of ln of the weights from one rung to the next, and the most rungs."""
_NEAR_RUNGS, _HOPELESS = 4, -30.0
"""Later rungs may hold fewer draws. None is added once ln of their mass is this low."""
_NUDGE = 1e-7
"""The relative move of a free parameter that shows which counts it changes."""
_RANK_TOLERANCE = 100 * _NUDGE
"""Well above what such a difference misses of a derivative."""
_SIDEBANDS = (0, TRACE, 0.1, 0.25)
"""The shares of the sensitivity to mu that the emptiest bins may take with them into the prior, in
turn, until they determine the free parameters."""


class _Rung(NamedTuple):
    """Draws of the prior that goes with one signal strength."""

    mu: float
    draws: Draws
    yields: tuple[Floats, Floats]
    log_mass: float


class ControlPrior(NodePrior):
    """The posterior given the control bins and every constraint, held as a fixed sample.

    It is drawn without signal. What signal those bins hold changes the draws' weights. Where
    those would grow uneven, the draws are moved, in rungs of mu that serve every later question.
    """

    def __init__(self, likelihood: Likelihood, observed: Data) -> None:
        super().__init__(likelihood, observed)
        self.control = _control_bins(likelihood)
        self._traces = self.control & likelihood.space.has_signal[:, 0]
        self._rungs: tuple[_Rung, ...] = ()

    @property
    def note(self) -> str:
        description, start, names = self.likelihood.description, 0, []
        for channel in description.channels:
            taken = int(self.control[start : (start := start + channel.size)].sum())
            whole = taken == channel.size
            names += [channel.name + f" ({taken} of its bins)" * (not whole)] * bool(taken)
        listed = shorten(", ".join(names), 200)
        return f"The prior comes from the control regions {listed}." if names else ""

    @cached_property
    def _pool(self) -> Floats:
        """Draws from chains that run until every signal bin's background has converged.

        A family is one stretch of a chain. Where moves are dear there are fewer chains than
        families, since only a chain's length helps it to converge.
        """
        likelihood, rng = self.likelihood, np.random.default_rng(0)
        stretches = 1 if likelihood.space.chunk >= _CHEAP else _STRETCHES
        starts, length = np.zeros(FAMILIES // stretches), stretches * _MOVES
        moves = draw_chains(likelihood.space, self.observed, starts, rng, control=self.control)
        kept = list(islice(moves, length))
        for step in _THINNINGS:
            if step > 1:  # twice as long, and half as dense
                kept = [*kept[1::2], *islice(moves, step - 1, step * length // 2, step)]
            draws = np.array(kept)[:, :-1].transpose(0, 2, 1)
            worst = r_hat(likelihood.yields(draws)[1][..., ~self.control]).max(initial=1)
            if worst <= CONVERGED:
                by_family = draws.reshape(stretches, _MOVES, len(starts), -1).swapaxes(0, 1)
                return by_family.reshape(_MOVES * FAMILIES, -1)
        raise InputError(
            "statistic",
            f"The chains that draw the prior did not converge (R-hat is {worst:.2f}). The control "
            "regions may allow separate solutions, or leave a parameter nearly free. Bound the "
            "free parameters, choose other `controls`, or use a profile statistic.",
        )

    @cached_property
    def _yields(self) -> tuple[Floats, Floats]:
        return self.likelihood.yields(self._pool)

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        return self._pool[rng.integers(_MOVES * FAMILIES, size=size)]

    def log_signal_weight(self, mu: float, signal: Floats, background: Floats) -> Floats:
        n, added = self.observed.n[:, self._traces], mu * signal[:, self._traces]
        without = background[:, self._traces].clip(1e-300)
        halves = poisson.half_deviance(n, (without + added).clip(1e-300), without, added)
        return np.asarray(-halves.sum(axis=1))

    def log_signal_mass(self, mu: float) -> float:
        return self._reweighted(self._rung_below(mu), mu)[1]

    def population(self, rng: np.random.Generator, mu: float) -> Draws:
        return self._reweighted(self._rung_below(mu), mu)[0]

    def yields_of(self, draws: Draws) -> tuple[Floats, Floats]:
        known = (rung.yields for rung in self._rungs if rung.draws.nuisance is draws.nuisance)
        return next(known, None) or super().yields_of(draws)

    def _reweighted(self, rung: _Rung, mu: float) -> tuple[Draws, float]:
        new, old = (self.log_signal_weight(each, *rung.yields) for each in (mu, rung.mu))
        gain = log_sum(weights := rung.draws.log_weights + new - old).item()
        return replace(rung.draws, log_weights=weights - gain), rung.log_mass + gain

    def _rung_below(self, mu: float) -> _Rung:
        rungs = self._rungs or (_Rung(0.0, Draws.of_prior(self._pool), self._yields, 0.0),)
        while len(rungs) < _MOST_RUNGS and (step := self._next_mu(rungs[-1])) <= mu:
            if rungs[-1].log_mass < _HOPELESS:
                break
            draws, log_mass = self._reweighted(rungs[-1], step)
            far = len(rungs) > _NEAR_RUNGS
            target = masked(self.likelihood, self.observed, self.control, far=far)
            draws, _ = stirred(draws, target, step, np.random.default_rng(len(rungs)))
            rungs = (*rungs, _Rung(step, draws, self.likelihood.yields(draws.nuisance), log_mass))
        self._rungs = rungs
        return max((rung for rung in rungs if rung.mu <= mu), key=lambda rung: rung.mu)

    def _next_mu(self, rung: _Rung) -> float:
        signal, background = (part[:, self._traces] for part in rung.yields)
        means = (rung.mu * signal + background).clip(1e-9)
        slopes = (signal * (self.observed.n[:, self._traces] / means - 1)).sum(axis=1)
        return rung.mu + _RUNG / max(float(slopes.std()), 1e-300)

    def nodes(self, size: int, rng: np.random.Generator, mu: float) -> tuple[Floats, Floats]:
        """They come from every step on the way from the prior to the posterior."""
        start, guide = self.population(rng, mu), towards(self.observed.n, ~self.control)
        steps = [start, *self.temper(start, guide, mu, rng)]
        shares = [size // len(steps)] * (len(steps) - 1) + [size // 2]
        weights = self.mean_yields()[0] / (self.mean_yields()[1] + 1)
        parts = [
            step.resampled(share, rng, self.yields_of(step)[1] @ weights)
            for step, share in zip(steps, shares, strict=True)
        ]
        points = np.vstack([part.nuisance for part in parts])
        signal, background = self.likelihood.yields(points)
        cost = guide((mu * signal + background).clip(0)).cost
        densities = np.array([part.log_ratio(points, cost) for part in parts])
        densities += self.log_signal_weight(mu, signal, background) - self.log_signal_mass(mu)
        return points, -log_sum(densities.T + np.log(shares))

    def _anchor(self, mu: float) -> float:
        """Nodes take long to make, so one set serves a range of one statistical error."""
        error = poisson.signal_error(self.mean_yields()[0], self.observed.n)
        return float(error * np.ceil(mu / error))

    def _mean_yields(self) -> tuple[Floats, Floats]:
        signal, background = self._yields
        return signal.mean(axis=0) * ~self.control, background.mean(axis=0)


def _control_bins(likelihood: Likelihood) -> Bools:
    space, channels = likelihood.space, likelihood.description.channels
    names, sizes = control_channels(likelihood.description), [each.size for each in channels]
    regions = np.repeat([each.name in names for each in channels], sizes) | ~space.has_signal[:, 0]
    # Only a histogram has sidebands: a single count is a region, or it is not.
    open_to = np.repeat([each.size > 1 and each.control is None for each in channels], sizes)
    signal, background = likelihood.yields(space.typical[:-1, 0])
    order = np.argsort(signal / (background.clip(0) + 1), kind="stable")
    shares = sensitivities(signal, background) * (open_to & ~regions)
    together = np.cumsum(shares[order])[np.argsort(order)]
    for share in _SIDEBANDS:
        control = regions | (open_to & (together <= share))
        if (unseen := _undetermined(space, control)) is None:
            return np.asarray(control)
    raise InputError(
        "statistic",
        f"Marginalising needs a prior for {unseen!r}, which floats freely and is not measured by "
        "any control region. Give it a constraint, name a control region for it with `controls`, "
        "or use a profile statistic.",
    )


def _undetermined(space: Space, control: Bools) -> str | None:
    """A free parameter that these bins do not determine without signal, if there is one."""
    free = np.flatnonzero((space.free & (space.linear | np.isinf(space.high - space.low)))[:-1])
    if not len(free):
        return None
    x = space.typical.repeat(len(free) + 1, axis=1)
    x[free, np.arange(len(free))] += _NUDGE * np.maximum(np.abs(x[free, -1]), space.unit[free, 0])
    x[-1] = 0
    means = space.kernel.by_bin @ space.kernel.at(x).yields * control[:, None]
    effect = means[:, :-1] - means[:, -1:]
    effect /= np.abs(effect).max(axis=0).clip(1e-300)
    if np.linalg.matrix_rank(effect, tol=_RANK_TOLERANCE) == len(free):
        return None
    return space.terms.parameters[int(free[np.abs(np.linalg.svd(effect)[2][-1]).argmax()])].name
