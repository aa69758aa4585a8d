"""A fit in the terms of its description: named values, their covariance, and its health."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stats_core.models.base import Data
from stats_core.models.description.features import ZERO
from stats_core.models.general.fitting.covariance import hessian, inverse
from stats_core.models.general.fitting.maximise import converge
from stats_core.models.general.fitting.objective import Objective
from stats_core.models.general.likelihood import Likelihood
from stats_core.models.general.yields.reduce import correlated_root
from stats_core.types import Bools, Floats


@dataclass(frozen=True)
class Health:
    """What a reader of a fit should know. Each field names parameters, of which "mu" may be one."""

    at_bound: tuple[str, ...]
    """Those that rest on a bound, where an error from the Hessian means little."""
    undetermined: tuple[str, ...]
    """Those that the data do not determine. Their errors are infinite."""
    beyond_suggested: tuple[str, ...]
    """Those outside the bounds that the tool which the model was written for would apply."""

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
    _fit: "_NamedFit" = field(repr=False)

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance)[:-1])

    @property
    def mu_error(self) -> float:
        return float(np.sqrt(self.covariance[-1, -1]))

    def mu_given(self, names: Sequence[str], values: Floats) -> Floats:
        """The best mu with each of these parameters in turn held at its value, within its bounds.

        For a correlated parameter it is the linear estimate from the covariance.
        """
        fit, position = self._fit, self._fit.model.terms.position
        index = {name: row for row, name in enumerate(self.names)}
        rows = np.array([index[name] for name in names], dtype=np.intp)
        slopes = self.covariance[rows, -1] / self.covariance[rows, rows]
        linear = self.mu + slopes * (values - self.values[rows])
        result: Floats = linear.clip(0 if fit.objective.mu_low == ZERO else -np.inf)
        correlated = {n for each in fit.model.description.correlations for n in each.parameters}
        own = [i for i, name in enumerate(names) if name in position and name not in correlated]
        space = fit.model.space
        for first in range(0, len(own), space.chunk):
            chosen = own[first : first + space.chunk]
            held = np.arange(space.size)[:, None] == [position[names[i]] for i in chosen]
            start = np.where(held, values[chosen].clip(space.low, space.high), fit.x)
            part = replace(fit.objective.take(np.zeros(len(chosen), dtype=np.intp)), held=held)
            result[chosen] = converge(part, start)[0][-1]
        return np.where(np.abs(result) <= ZERO, 0.0, result)

    def means_covariance(self) -> Floats:
        """The covariance of the fitted means of the bins, by linear propagation."""
        fit = self._fit
        slopes = fit.objective.take(np.zeros(len(fit.objective.n), dtype=np.intp))
        point = slopes.at(fit.x.repeat(len(slopes.n), axis=1))
        jacobian = slopes.pull(point, np.eye(len(slopes.n)))
        return np.asarray(jacobian.T @ fit.covariance[0] @ jacobian)


@dataclass(frozen=True, eq=False)
class _NamedFit:
    """A fit of a model that has not been rotated, but for its correlated parameters."""

    model: Likelihood
    objective: Objective
    x: Floats

    @cached_property
    def at_bound(self) -> Bools:
        space = self.model.space
        bounded = (self.x == space.low) | (self.x == space.high)
        bounded[-1] &= self.objective.mu_low == ZERO
        return np.asarray(bounded[:, 0])

    @cached_property
    def covariance(self) -> tuple[Floats, Bools]:
        """With the parameters that it does not determine."""
        matrix, floating = hessian(self.objective, self.x), np.ones(len(self.x), dtype=bool)
        free = self.model.space.free[:, 0]
        floating[-1] = self.objective.mu_low is not None
        result, flat = inverse(matrix, floating, free)
        if (flat & self.at_bound).any():  # a bound may be all that holds the maximum in place
            result, flat = inverse(matrix, floating & ~self.at_bound, free)
        return result, flat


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
    fit = _NamedFit(model, model.objective(data, slice(0, 1), mu_low), x)
    covariance, flat = fit.covariance

    parameters = [parameter for parameter in description.parameters if not parameter.fixed]
    names = tuple(parameter.name for parameter in parameters)
    basis = named_basis(model, names)
    values = basis @ space.place(best.nuisance, best.mu)[:, 0]
    covariance, loose = basis @ covariance @ basis.T, np.abs(basis) @ flat > 0
    for row in np.flatnonzero(~basis.any(axis=1)):  # one that acts on nothing stays as measured
        idle = parameters[row]
        values[row], loose[row] = idle.nominal, idle.constraint is None
        if idle.constraint is not None:
            covariance[row, row] = idle.constraint.error(np.array(idle.measured)) ** 2
    covariance[loose, loose] = np.inf

    def named(chosen: Floats | Bools | Sequence[bool]) -> tuple[str, ...]:
        return tuple(name for name, each in zip((*names, "mu"), chosen, strict=False) if each)

    beyond = [
        p.suggested is not None and not p.suggested[0] <= value <= p.suggested[1]
        for p, value in zip(parameters, values, strict=False)
    ]
    health = Health(named(np.abs(basis) @ fit.at_bound), named(loose), named(beyond))
    deviance = fit.objective.deviance(fit.objective.at(x)).item()
    return Estimates(names, values[:-1], float(values[-1]), covariance, deviance, health, fit)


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
