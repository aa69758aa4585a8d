"""The posterior of mu under a flat prior, with every nuisance parameter integrated out."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from stats_core.errors import InputError, TooLargeError
from stats_core.models.base import Data, PosteriorQuantile
from stats_core.models.general.bayes.chains import CONVERGED, draw_chains, ranked_r_hat
from stats_core.models.general.bayes.prior import ConstraintPrior
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics import poisson
from stats_core.numerics.logs import effective_size, log_sum
from stats_core.numerics.roots import Bracket, narrow
from stats_core.report.numbers import in_full
from stats_core.types import Bools, Floats, Progress

PRECISION = 0.003
"""The relative error that is aimed for. Large models stop sooner, and report what they reached."""

_BLOCK = 16
"""The moves between two looks at the error."""
_OVERTIME = 4
"""Chains that have not converged may run this many times as long."""
_DRIFT = 4.0
"""In standard errors."""
_SPAN = 3
"""A quantile's error is read from the draws within this many errors of it."""
_LEAST_BEYOND = 100
"""The draws that must lie above a limit, for that error to hold."""
_REPLICAS = 8
"""Independent sets of nodes, whose spread gives the error."""
_LEAST_EFFECTIVE_NODES = 500
_NODES, _HOPELESS = (4096, 32768), 4
"""The nodes of a first and a second try. There is no second if the first misses by this factor."""
_FURTHEST, _ROOT_TOLERANCE, _SLOPE_STEP = 4, 1e-7, 1e-3
"""As factors: how far beyond the scan a limit is sought, how well, and the step for its slope."""
_NEGLIGIBLE_DEVIANCE = 20.0
_OFFSETS = 0.15 * 1.4 ** np.arange(96).reshape(16, 6)
"""Distances from the best mu, in statistical errors. They are looked at a row at a time."""
_CHAINS, _MOVES, _WORK = (128, 1024), (64, 1024), 3e8
"""The ranges of the chains and of their moves, and the yields that they may evaluate in all."""
_OVERHEAD = 200
"""What a move costs besides its yields, in the units of `Kernel.cost`."""
_MOST_KEPT = 4_000_000
"""The values of nuisance parameters that are kept of a run."""


class ProfileScan(NamedTuple):
    """Rising values of mu that span the likelihood, and its profile deviance at each."""

    mu: Floats
    deviance: Floats


class Chains(NamedTuple):
    quantile: PosteriorQuantile
    draws: Floats
    """Evenly thinned, and shaped (moves, chains, nuisance parameters and mu)."""


def upper_quantile(
    model: Likelihood,
    data: Data,
    cl: float,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> PosteriorQuantile:
    """The mu below which the posterior holds `cl`."""
    scan = profile_scan(model, data)
    constrained = all(parameter.constraint for parameter in model.terms.parameters)
    if model.terms.bins == 1 and constrained:
        prior = ConstraintPrior(model, data)
        for size in _NODES:
            limit, error = _by_prior_nodes(prior, cl, scan.mu[-1], size, rng)
            if error < PRECISION * limit:
                return PosteriorQuantile(limit, error)
            if error > _HOPELESS * PRECISION * limit:
                break
    return run_chains(model, data, scan, cl, rng, progress).quantile


def run_chains(
    model: Likelihood,
    data: Data,
    scan: ProfileScan,
    cl: float,
    rng: np.random.Generator,
    progress: Progress | None,
) -> Chains:
    """Chains that start across the `scan`, and run until their quantile of mu can be trusted."""
    mass = np.cumsum(np.diff(scan.mu, prepend=scan.mu[0]) * np.exp(-0.5 * scan.deviance))
    chains = int(np.clip(model.space.chunk, *_CHAINS))
    starts = np.interp(rng.random(chains) * mass[-1], mass, scan.mu)
    moves = draw_chains(model.space, data, starts, rng)
    most = int(np.clip(_WORK / (chains * (model.space.kernel.cost + _OVERHEAD)), *_MOVES))
    least = _LEAST_BEYOND / ((1 - cl) * chains)
    if least > _OVERTIME * most:
        raise TooLargeError(
            "cl",
            f"Too few draws would lie above a Bayesian limit at cl = {in_full(cl)}. Lower cl, or "
            "quote a frequentist limit.",
        )
    mus, kept, stride, reported = list[Floats](), list[Floats](), 1, 0.0
    for made, x in enumerate(moves, 1):
        mus.append(x[-1].copy())
        kept += [x.T] * (made % stride == 0)
        if len(kept) >= 2 * _BLOCK and len(kept) * x.size > _MOST_KEPT:
            kept, stride = kept[1::2], 2 * stride
        if made % _BLOCK:
            continue
        draws = np.array(mus)
        limit, error = _quantile(draws, cl)
        done = max(made / most, (PRECISION * limit / error) ** 2 if error else 1)
        if done >= 1 and made >= least:
            mixing, drifting = ranked_r_hat(draws), _drifts(draws < limit)
            if mixing <= CONVERGED and not drifting:
                return Chains(PosteriorQuantile(limit, error, mixing), np.array(kept))
            if made >= _OVERTIME * most:
                break
            if drifting:  # it was still warming up
                mus, kept = [], []
            least = 2 * made
        if progress is not None:
            progress(reported := max(reported, min(done, 1)))
    raise _unconverged(mixing)


def _quantile(draws: Floats, level: float) -> tuple[float, float]:
    """Chains are independent, however slowly each mixes, so their spread gives the error."""
    value = float(np.quantile(draws, level))
    shift = _SPAN * (draws < value).mean(axis=0).std(ddof=1) / math.sqrt(draws.shape[1])
    around = np.quantile(draws, np.clip([level - shift, level + shift], 0, 1))
    return value, np.ptp(around).item() / (2 * _SPAN)


def _drifts(below: Bools) -> bool:
    """Whether the chains' second halves lie to one side of their first halves."""
    first, second = (half.mean(axis=0) for half in np.array_split(below, 2))
    return bool(abs(np.mean(second - first)) > _DRIFT * np.std(second - first) / len(first) ** 0.5)


def _unconverged(mixing: float) -> InputError:
    return InputError(
        "experiment",
        f"The chains of the Bayesian limit did not converge (R-hat is {mixing:.2f}, or they still "
        "drift). The posterior may have separate peaks, or a parameter that nothing bounds. Bound "
        "the free parameters, or quote a frequentist limit.",
    )


def profile_scan(model: Likelihood, data: Data) -> ProfileScan:
    best = model.fit_free(data, non_negative=True)
    signal, _ = model.yields(best.nuisance)
    signal = signal if signal.any() else model.yields(model.space.typical[:-1].T)[0]
    offsets = poisson.signal_error(signal, data.n) * _OFFSETS
    below = np.unique((best.mu - offsets).clip(0))
    grids, deviances = [], []
    for grid in (np.union1d(below, best.mu), *(best.mu + offsets)):
        grids.append(grid)
        deviances.append(model.deviance(data, model.fit(data, grid), best).clip(0))
        if len(grids) > 1 and deviances[-1][-1] > _NEGLIGIBLE_DEVIANCE:
            return ProfileScan(np.concatenate(grids), np.concatenate(deviances))
    raise InputError(
        "experiment",
        "The likelihood does not fall away at large mu, because some parameter can scale the "
        "signal to nothing, so a flat prior gives no limit. Give that parameter a log-normal "
        "constraint or a lower bound above zero.",
    )


def _by_prior_nodes(
    prior: ConstraintPrior, cl: float, reach: float, size: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The limit and its error for one bin, where the integral over mu has a closed form.

    From mu upwards, that of Poisson(n | mu s + b) is P(N <= n | mu s + b) / s.
    """
    best = prior.likelihood.fit_free(prior.observed, non_negative=True).mu.item()
    replicas = [prior.nodes(size, rng, best) for _ in range(_REPLICAS)]
    nodes, log_weights = map(np.array, zip(*replicas, strict=True))
    signal, background = (part[..., 0] for part in prior.likelihood.yields(nodes))
    shape = prior.observed.n[0]

    def log_terms(mu: Floats) -> Floats:
        """The posterior mass above mu, shaped (replicas, nodes)."""
        tails = poisson.log_tail(shape, mu * signal + background, upper=False)
        result: Floats = tails + log_weights - np.log(signal.clip(1e-300))
        return result

    def log_mass_above(mu: Floats) -> Floats:
        return log_sum(log_terms(mu))

    total = log_mass_above(np.zeros(1))

    def shortfall(mu: Floats, _: object = None) -> Floats:
        return math.log1p(-cl) + log_sum(total[None]) - log_sum(log_mass_above(mu)[None])

    if shortfall(high := np.array([_FURTHEST * reach])) < 0:
        return reach, math.inf
    bracket = Bracket(np.zeros(1), high, shortfall(np.zeros(1)), shortfall(high))
    limit = narrow(shortfall, bracket, _ROOT_TOLERANCE * high).interpolate()
    if effective_size(log_terms(limit).ravel()) < _LEAST_EFFECTIVE_NODES:
        return reach, math.inf
    slope = (shortfall(limit + _SLOPE_STEP * limit) - shortfall(limit)) / (_SLOPE_STEP * limit)
    # The replicas' shares of the mass above the limit, and of the whole, agree but for noise.
    residuals = special.softmax(log_mass_above(limit)) - special.softmax(total)
    return limit.item(), (residuals.std(ddof=1) * math.sqrt(_REPLICAS) / slope).item()
