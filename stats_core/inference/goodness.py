"""Goodness of fit against the saturated model (Baker and Cousins, NIM 221 (1984) 437)."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.methods import auto
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import Method, none_seen_bound
from stats_core.methods.toys import Toys
from stats_core.methods.toys.run import in_order
from stats_core.models.base import Data, Experiment, Fit
from stats_core.models.general import General
from stats_core.models.general.convert import as_general, for_default
from stats_core.report.numbers import Measured, bounded, with_error
from stats_core.report.tables import Rows
from stats_core.results import ExperimentResult
from stats_core.types import Floats, Progress

_FEW = 1.0
"""A bin that expects fewer events is far from a chi-squared term."""
_MOST_SHIFT = 0.12
"""In widths of the chi-squared law: how far low counts may move its mean before toys are needed."""
_ENOUGH_IN_TAIL = 1000
"""Toys stop once this many fit worse than the data, which gives p to 3%."""
_WORK = 30_000_000
"""Or once they have cost this much, in the units of `toy_cost`: a few seconds."""
_LEAST_TOYS, _MOST_TOYS, _BATCH = 300, 200_000, 1000
_PERFECT = 1e-7
"""Fits find q to this precision, so values within it are equal."""
_NO_FREEDOM = "The model has a free parameter for every bin, so this perfect fit tests nothing."


@dataclass(frozen=True, repr=False, kw_only=True)
class GoodnessOfFit(ExperimentResult):
    """How well the fitted model describes the data.

    Attributes
    ----------
    q
        -2 ln of the likelihood ratio to a model that meets every count and measurement.
    dof
        The bins, less the parameters that no measurement constrains.
    p, p_error
        The chance of a `q` as large, and its sampling error if it comes from toys.
    is_bound
        Whether no toy fitted as badly, so that `p` is a 95% upper bound.
    p_asymptotic
        The p-value from the chi-squared law, as other tools give it.
    method
        How `p` was found.
    """

    q: float
    dof: int
    p: float
    p_error: float
    is_bound: bool
    p_asymptotic: float
    method: Method

    def table(self) -> Rows:
        """The statistic and its p-values, in one row."""
        p = Measured(self.p, self.p_error) if self.p_error else bounded("<", self.p, self.is_bound)
        row = [self.method.label, self.q, self.dof, p, self.p_asymptotic]
        return Rows(["Method", "q", "Degrees of freedom", "p", "p, asymptotic"], [row])

    def sentence(self) -> str:
        """The result as one line."""
        return f"{self.title()}: {'; '.join(map(' = '.join, self.rows()))}."

    def title(self) -> str:
        return f"Goodness of fit (saturated model; {self.method.label})"

    def rows(self) -> list[tuple[str, str]]:
        rows = [
            ("q", f"{with_error(self.q)} for {self.dof} degrees of freedom"),
            ("p", with_error(bounded("<", self.p, self.is_bound), self.p_error)),
        ]
        return rows + [("p, asymptotic", with_error(self.p_asymptotic))] * self.method.sampled


def goodness_of_fit(
    experiment: Experiment,
    mu: float | None = None,
    method: Method | None = None,
    *,
    progress: Progress | None = None,
) -> GoodnessOfFit:
    """The chance that data from the fitted model would fit it as badly.

    Parameters
    ----------
    experiment
        Any experiment. One without a signal is fitted at mu = 0.
    mu
        The signal strength to hold. By default it is fitted, at or above zero.
    method
        `Asymptotic()` or `Toys()`. By default it is toys where counts are low.
    progress
        Called with the fraction of the toys done.
    """
    method = auto.checked(method)
    if method.exact:
        raise InputError("method", "Goodness of fit has no exact method. Use toys or asymptotics.")
    model = as_general(checks.usable(experiment))
    if method.guarded:
        model = as_general(for_default(Experiment(model, model.observed)))
    if mu is not None:
        mu = checks.signal_strength("mu", mu, experiment, zero=True)
    elif not model.has_signal:
        mu = 0.0
    best, misfit = _fitted(model, model.observed, mu)
    q = misfit.item() if misfit > _PERFECT else 0.0
    means = model.means(best.mu, best.nuisance)[0]
    free = sum(each.constraint is None for each in model.terms.parameters) + (mu is None)
    dof = max(int(np.count_nonzero(means + model.observed.n[0])) - free, 0)
    # With no freedom left, only a bound can spoil the fit, and that binds half the time.
    chi2 = special.chdtrc(dof, q) if dof else special.chdtrc(1, q) / 2 if q > _PERFECT else 1.0
    if isinstance(method, auto.Auto):
        is_whole = np.array_equal(model.observed.n, np.rint(model.observed.n))
        method = method.toys if is_whole and _counts_are_low(means, dof) else Asymptotic()
    p, error, is_bound = float(chi2), 0.0, False
    if isinstance(method, Toys):
        worse, size = _count_worse(model, best, mu, q, method, progress)
        p, is_bound = (worse / size, False) if worse else (none_seen_bound(size), True)
        error = math.sqrt(worse * (1 - worse / size)) / size
    return GoodnessOfFit(
        experiment=experiment,
        q=q,
        dof=dof,
        p=p,
        p_error=error,
        is_bound=is_bound,
        p_asymptotic=float(chi2),
        method=method,
        note=_NO_FREEDOM * (not dof and not q),
    )


def _fitted(model: General, data: Data, mu: float | None) -> tuple[Fit, Floats]:
    """The best fit to each outcome, and its q."""
    best = (
        model.fit_free(data, non_negative=True) if mu is None else model.fit(data, np.array([mu]))
    )
    objective = model.objective(data, slice(0, len(data.n)), None)
    point = objective.at(model.space.place(best.nuisance, best.mu))
    return best, np.maximum(np.vstack(objective.misfits(point)).sum(axis=0), 0.0)


def _counts_are_low(means: Floats, dof: int) -> bool:
    """A Poisson term's mean exceeds 1 by about 1 / (6 mean): Williams, Biometrika 63 (1976) 33."""
    means = means[means > 0]
    shift = np.sum(1 / (6 * means)) / math.sqrt(2 * max(dof, 1))
    return bool(shift > _MOST_SHIFT or (means < _FEW).any())


def _count_worse(
    model: General, best: Fit, mu: float | None, q: float, toys: Toys, progress: Progress | None
) -> tuple[int, int]:
    """How many toys fit at least as badly as the data, and out of how many."""
    affordable = _WORK // model.toy_cost(marginal=False)
    most = toys.size or min(max(affordable, _LEAST_TOYS), _MOST_TOYS)
    worse = size = 0
    step = min(model.space.chunk, _BATCH)
    jobs = (
        partial(_toy_misfits, model, best, mu, [toys.rng, start], min(step, most - start))
        for start in range(0, most, step)
    )
    for misfits in in_order(jobs, toys.executor):
        worse += int(np.sum(misfits >= q - _PERFECT * max(q, 1)))
        size += misfits.size
        enough = 0 if toys.size else min(worse / _ENOUGH_IN_TAIL, 1)
        if progress:
            progress(max(size / most, enough))
        if enough == 1:
            break
    return worse, size


def _toy_misfits(model: General, best: Fit, mu: float | None, seed: list[int], size: int) -> Floats:
    toys = model.sample(best.mu.item(), best.nuisance[0], size, np.random.default_rng(seed))
    return _fitted(model, toys, mu)[1]
