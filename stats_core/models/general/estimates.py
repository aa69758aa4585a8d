"""A fit in the terms of its description: named values, their covariance, and its health."""

import math
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from stats_core.models.base import Data
from stats_core.models.description import Description, Parameter, Poisson, SplitGaussian
from stats_core.models.description.features import ZERO
from stats_core.models.general.best_fit import BestFit
from stats_core.models.general.fitting.maximise import converge, highest
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.likelihood import Likelihood
from stats_core.models.general.yields.reduce import correlated_root
from stats_core.types import Bools, Floats, Progress

_BELOW_ZERO = 1e-5
"""The share of a bin's size by which a fit may leave its mean below zero."""


class Spread(NamedTuple):
    """What is known of the parameters that are not fixed, and then of mu."""

    values: Floats
    covariance: Floats
    """It leaves out the `flat` directions."""
    flat: Floats
    """Columns along which nothing is known."""


@dataclass(frozen=True)
class Health:
    """What a reader of a fit should know. Each field names parameters, of which "mu" may be one."""

    at_bound: tuple[str, ...]
    """Those that rest on a bound, where an error from the Hessian means little."""
    undetermined: tuple[str, ...]
    """Those that the data do not determine. Their errors are infinite."""
    beyond_suggested: tuple[str, ...]
    """Those outside the bounds that the tool which the model was written for would apply."""
    empty_bins: tuple[str, ...]
    """Not parameters, but the bins whose mean is held at zero. The errors keep it there."""

    @property
    def good(self) -> bool:
        return not self.undetermined


@dataclass(frozen=True, eq=False)
class Estimates:
    """The best values of every parameter that is not fixed, in the description's order."""

    names: tuple[str, ...]
    values: Floats
    mu: float
    covariance: Floats
    """Of the parameters and then mu, whose row is 0 if it was fixed."""
    deviance: float
    """-2 ln L, less that of a model that meets every count and measurement."""
    health: Health
    spread: Spread = field(repr=False)
    _fit: BestFit = field(repr=False)

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance)[:-1])

    @property
    def mu_error(self) -> float:
        return float(np.sqrt(self.covariance[-1, -1]))

    def mu_given(
        self, names: Sequence[str], values: Floats, progress: Progress | None = None
    ) -> Floats:
        """The best mu with each of these parameters in turn held at its value, within its bounds.

        For a correlated parameter it is the linear estimate from the covariance.
        """
        fit, position = self._fit, self._fit.model.terms.position
        index = {name: row for row, name in enumerate(self.names)}
        rows = np.array([index[name] for name in names], dtype=np.intp)
        basis = named_basis(fit.model, self.names)
        shared = basis @ fit.untied_covariance
        slopes = (shared[:, -1] / (np.einsum("ij,ij->i", shared, basis) + 1e-300))[rows]
        linear = self.mu + slopes * (values - self.values[rows])
        result: Floats = linear.clip(0 if fit.objective.mu_low == ZERO else -np.inf)
        correlated = {n for each in fit.model.description.correlations for n in each.parameters}
        own = [i for i, name in enumerate(names) if name in position and name not in correlated]
        moved = np.array([position[names[i]] for i in own], dtype=np.intp)
        climb = partial(highest, quick=fit.model.space.large)
        for part, _, x in fit.refits(moved, values[own], climb):
            result[own[part]] = x[-1]
            if progress:
                progress(min(part.stop / len(own), 1))
        return np.where(np.abs(result) <= ZERO, 0.0, result)

    def profile(self, mu: Floats, searched: bool, *, statistical: bool = False) -> Floats:
        """The rise in -2 ln L at each mu. It is infinite where a mean would have to be negative.

        It is `statistical` if the constrained parameters stay at their best values, or only move
        to keep at zero a bin that the fit holds there. Unless it is `searched`, it keeps to the
        nearest maximum, and so may be too high.
        """
        last, climb = np.full(len(mu), len(self._fit.x) - 1), highest if searched else converge
        refits = partial(self._fit.refits, last, mu, climb, frozen=statistical)
        is_measured = (self._fit.objective.n * self._fit.model.space.has_signal).any()
        if statistical and self.health.empty_bins and is_measured:
            return np.minimum(self._rises(refits()), self._rises(refits(keep_empty=True)))
        return self._rises(refits())

    def _rises(self, refits: Iterable[tuple[slice, Objective, Floats]]) -> Floats:
        fit, space, rises = self._fit, self._fit.model.space, [np.empty(0)]
        for _, objective, x in refits:
            best = objective.at(fit.x.repeat(x.shape[1], axis=1))
            means = space.kernel.by_bin @ space.kernel.at(x).yields
            possible = (means > -_BELOW_ZERO * space.events).all(axis=0)
            rises.append(np.where(possible, 2 * objective.change(best, objective.at(x)), np.inf))
        return np.concatenate(rises).clip(0)


def estimate(model: Likelihood, data: Data, mu: float | None, *, non_negative: bool) -> Estimates:
    """`model` must not be rotated. mu floats if it is None."""
    space, description = model.space, model.description
    if mu is None:
        best, mu_low = (
            model.fit_free(data, non_negative=non_negative),
            ZERO if non_negative else -np.inf,
        )
    else:
        best, mu_low = model.fit(data, np.array([mu])), None
    x = space.place(best.nuisance, best.mu)
    x = np.where(space.linear & (x == 0), ZERO, x)
    fit = BestFit(model, model.objective(data, slice(0, 1), mu_low), x)
    covariance, flat = fit.covariance

    parameters = [parameter for parameter in description.parameters if not parameter.fixed]
    names = tuple(parameter.name for parameter in parameters)
    basis, idle = named_basis(model, names), as_measured(description, but=model.terms.position)
    values = basis @ space.place(best.nuisance, best.mu)[:, 0] + idle.values
    loose = (np.abs(basis) @ flat > 0) | (idle.flat != 0).any(axis=1)
    spread = Spread(
        values,
        basis @ covariance @ basis.T + idle.covariance,
        np.hstack([basis @ fit.flat_directions, idle.flat]),
    )
    covariance = spread.covariance.copy()
    covariance[loose, loose] = np.inf

    def named(chosen: Floats | Bools | Sequence[bool]) -> tuple[str, ...]:
        return tuple(name for name, each in zip((*names, "mu"), chosen, strict=False) if each)

    beyond = [
        p.suggested is not None and not p.suggested[0] <= value <= p.suggested[1]
        for p, value in zip(parameters, values, strict=False)
    ]
    pinned = (np.diag(covariance) == 0) & (basis @ fit.empty.slopes.T).any(axis=1)
    pinned[-1] &= mu is None
    at_bound = named(np.abs(basis) @ fit.at_bound + pinned)
    empty = tuple(description.bin_names[each] for each in fit.empty.bins)
    health = Health(at_bound, named(loose), named(beyond), empty)
    deviance = fit.objective.deviance(fit.objective.at(x)).item()
    return Estimates(
        names, values[:-1], float(values[-1]), covariance, deviance, health, spread, fit
    )


def named_basis(model: Likelihood, names: tuple[str, ...]) -> Floats:
    """The matrix that turns the model's parameters and mu into the named ones and mu."""
    position, row = model.terms.position, {name: index for index, name in enumerate(names)}
    basis = np.zeros((len(names) + 1, model.space.size))
    basis[[*(row[name] for name in position), -1], range(model.space.size)] = 1
    declared = {parameter.name: parameter for parameter in model.description.parameters}
    for correlation in model.description.correlations:
        rows = [row[name] for name in correlation.parameters]
        basis[rows] = correlated_root(correlation, declared) @ basis[rows]
    return basis


def as_measured(description: Description, but: Container[str] = ()) -> Spread:
    """What the constraints alone say of the parameters. Those in `but`, and mu, are left at 0."""
    parameters = [parameter for parameter in description.parameters if not parameter.fixed]
    row = {parameter.name: index for index, parameter in enumerate(parameters)}
    chosen = np.array([*(name not in but for name in row), False])
    values = np.array([*(parameter.nominal for parameter in parameters), 0.0]) * chosen
    widths = np.array([*(sum(widths_of(parameter)) / 2 for parameter in parameters), 0.0])
    covariance = np.diag((widths * chosen) ** 2)
    declared = {parameter.name: parameter for parameter in parameters}
    for correlation in description.correlations:
        rows, root = (
            [row[n] for n in correlation.parameters],
            correlated_root(correlation, declared),
        )
        measured = [declared[name].measured for name in correlation.parameters]
        values[rows] = root * chosen[rows] @ np.linalg.solve(root, measured)
        covariance[np.ix_(rows, rows)] = root * chosen[rows] @ root.T
    return Spread(values, covariance, np.eye(len(values))[:, chosen & (widths == 0)])


def widths_of(parameter: Parameter) -> tuple[float, float]:
    """The errors down and up that a parameter's constraint states. A free one has zeros."""
    match parameter.constraint:
        case None:
            return 0.0, 0.0
        case SplitGaussian(_, up, down):
            return down, up
        case Poisson(observed, tau) if observed:
            width = math.sqrt(observed) / tau
        case constraint:
            width = float(constraint.error(np.array(parameter.measured)))
    return width, width
