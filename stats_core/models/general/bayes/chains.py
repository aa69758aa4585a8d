"""Markov chains that draw a posterior, and the check that they have converged.

Chains start from fits to resampled data, and take their metric from the likelihood's curvature.
Both follow the posterior however much narrower than the priors the data make it.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from stats_core.models.base import Data
from stats_core.models.description.features import ZERO
from stats_core.models.general.bayes.hmc import FIRST_STEP, Masked, Sampler
from stats_core.models.general.fitting.maximise import maximise, starting_point
from stats_core.models.general.fitting.newton import settle
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.fitting.space import Space
from stats_core.types import Bools, Floats

CONVERGED = 1.05
"""The highest R-hat of chains that have converged."""

_WARM_UP_ROUNDS, _WARM_UP_MOVES = 3, 8
"""The metric is measured this often, and the step is tuned for this many moves after each time."""
_LEAST_START = 0.1
"""The part of an event that keeps a start away from zero, whose logarithm is infinitely far."""
_START_TOLERANCE = 1e-2
"""The error in -2 ln L that a start in a large model may have."""
_ROUNDING = 1e-12
"""Draws that vary by less than this share of their size are a constant."""


def draw_chains(
    space: Space, data: Data, mu: Floats, rng: np.random.Generator, *, control: Bools | None = None
) -> Iterator[Floats]:
    """The state of every chain after each move, without end. Each starts at one value of `mu`.

    Given `control` bins, only they count, and mu stays where it is.
    """
    n, aux = data.n.T.repeat(len(mu), axis=1), space.place(data.aux).repeat(len(mu), axis=1)
    if control is None:
        starting = Objective(space, n, aux, None)
        target = Masked(space, n, aux, ZERO, control=np.ones((len(n), 1), dtype=bool))
    else:
        rough, exact = _within(space, control)
        starting = Objective(rough, n * control[:, None], aux, None)
        target = Masked(exact, n, aux, None, control=control[:, None])
    sampler = Sampler(target, _resampled_fits(starting, mu, rng), rng, FIRST_STEP)
    for turn in range(_WARM_UP_ROUNDS):
        sampler = sampler.straightest() if turn else sampler
        sampler.measure()
        for _ in range(_WARM_UP_MOVES):
            sampler.move_and_tune()
    while True:
        sampler.move()
        yield sampler.x.copy()


def _within(space: Space, control: Bools) -> tuple[Space, Space]:
    """The model of these bins alone: roughly, and with all that their normalisations need."""
    terms, own = space.terms, control[space.terms.bin]
    needed = (np.bincount(terms.sample, own, len(terms.total)) > 0) & ~np.isnan(terms.total)
    rough = terms.keeping(own)
    exact = Space(terms.keeping(own | needed[terms.sample]))
    return Space(replace(rough, total=np.full(len(rough.total), np.nan))), exact


def _resampled_fits(objective: Objective, mu: Floats, rng: np.random.Generator) -> Floats:
    """Fits to data drawn around the observed ones, which in a Gaussian model are posterior draws.

    See Bardsley et al., "Randomize-then-optimize", SIAM J. Sci. Comput. 36 (2014) A1895. A count
    n is drawn as its mean would be under Jeffreys' prior, from Gamma(n + 1/2).
    """
    space = objective.space
    aux = rng.normal(objective.aux, space.error)
    counted = space.counted[:, 0]
    aux[counted] = rng.gamma(objective.aux[counted] + 1)
    filled = np.bincount(space.terms.bin, minlength=space.terms.bins)[:, None] > 0
    n = rng.gamma(objective.n + 0.5) * filled
    resampled = Objective(space, n, aux, None)
    good = np.zeros(len(mu), dtype=bool)
    if space.large:  # a search for other maxima, or a rescue, can cost more than the chains
        x, good = settle(resampled, starting_point(resampled, mu), _START_TOLERANCE)
        good &= ~resampled.impossible(resampled.at(x))
    if 2 * good.sum() > len(good):
        x[:, ~good] = x[:, rng.choice(np.flatnonzero(good), (~good).sum(), replace=False)]
    else:
        x = maximise(resampled, mu)
    least = np.where(space.linear, _LEAST_START * space.unit, -np.inf)
    x[:-1] = np.where(x <= ZERO, np.maximum(x, least), x).clip(space.low, space.high)[:-1]
    return x


def r_hat(draws: Floats) -> Floats:
    """The split R-hat of draws shaped (moves, chains, ...), which falls to 1 as they converge.

    Its square is (h - 1) / h + B / W, where W is the variance within half a chain, of h moves,
    and B that between the halves' means (Gelman et al., Bayesian Data Analysis, 3rd ed., 11.4).
    """
    half = len(draws) // 2
    halves = np.concatenate([draws[:half], draws[-half:]], axis=1)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    between = halves.mean(axis=0).var(axis=0, ddof=1)
    moving = within > (_ROUNDING * np.abs(halves).max(axis=(0, 1))) ** 2
    ratio = (half - 1) / half + between / np.where(moving, within, np.inf)
    return np.asarray(np.sqrt(np.maximum(ratio, 1.0)))


def ranked_r_hat(draws: Floats) -> float:
    """That of the ranks, which fits a law of any shape (Vehtari et al., arXiv:1903.08008)."""
    ranks = draws.ravel().argsort().argsort().reshape(draws.shape)
    return r_hat(special.ndtri((ranks + 0.5) / draws.size)).item()
