"""The fit itself: its parameters, and how much each moves the signal strength."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import shorten
from typing import NamedTuple, overload

import numpy as np

from stats_core.inference import checks
from stats_core.models.base import Experiment
from stats_core.models.general import General
from stats_core.models.general.convert import as_general
from stats_core.models.general.estimates import Estimates, Health
from stats_core.report.numbers import with_error
from stats_core.results import ExperimentResult
from stats_core.types import Floats


class FittedParameter(NamedTuple):
    value: float
    error: float
    """From the Hessian. It is infinite if the data do not determine the parameter."""
    nominal: float
    prior_error: float | None
    """The width of its constraint, if it has one."""

    @property
    def pull(self) -> float | None:
        """How far the fit moved it, in widths of its constraint."""
        return (self.value - self.nominal) / self.prior_error if self.prior_error else None


@dataclass(frozen=True, repr=False, kw_only=True)
class FitResult(ExperimentResult):
    mu: float
    mu_error: float
    """From the Hessian. It is 0 if mu was held."""
    parameters: Mapping[str, FittedParameter]
    """Every nuisance parameter that is not fixed, by its own name."""
    health: Health
    covariance: Floats = field(repr=False)
    """Of the parameters in their order, and then mu."""

    @property
    def correlation(self) -> Floats:
        """Shaped like `covariance`. What is held or undetermined is correlated with nothing."""
        errors = np.sqrt(np.diag(self.covariance))
        scale = np.where((errors > 0) & (errors < np.inf), errors, np.inf)
        finite = np.where(np.isfinite(self.covariance), self.covariance, 0.0)
        result: Floats = finite / scale / scale[:, None]
        np.fill_diagonal(result, 1.0)
        return result

    def title(self) -> str:
        return "Maximum-likelihood fit, with errors from the Hessian"

    def rows(self) -> list[tuple[str, str]]:
        mu = _with_its_error(self.mu, self.mu_error) if self.mu_error else f"held at {self.mu:g}"
        rows = [(name, _with_its_error(p.value, p.error)) for name, p in self.parameters.items()]
        return [("mu", mu), *rows]


class Impact(NamedTuple):
    """The shifts of the best mu when one parameter is held away from its best value."""

    name: str
    up: float
    down: float
    """At plus and minus its fitted error."""
    prefit_up: float | None
    prefit_down: float | None
    """At plus and minus the width of its constraint, if it has one."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Impacts(ExperimentResult, Sequence[Impact]):
    """A sequence of `Impact`, the largest first."""

    fit: FitResult
    impacts: tuple[Impact, ...]

    @overload
    def __getitem__(self, index: int) -> Impact: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Impact, ...]: ...
    def __getitem__(self, index: int | slice) -> Impact | tuple[Impact, ...]:
        return self.impacts[index]

    def __len__(self) -> int:
        return len(self.impacts)

    def __iter__(self) -> Iterator[Impact]:
        return iter(self.impacts)

    def title(self) -> str:
        best = _with_its_error(self.fit.mu, self.fit.mu_error)
        return f"Shifts of mu = {best}, with each parameter up and down by its fitted error"

    def rows(self) -> list[tuple[str, str]]:
        return [(each.name, f"{each.up:+.3g}  {each.down:+.3g}") for each in self]


def fit(experiment: Experiment, mu: float | None = None, *, non_negative: bool = True) -> FitResult:
    """The global maximum of the likelihood, with each parameter under its own name.

    Parameters
    ----------
    experiment
        Any experiment. One without a signal is fitted at mu = 0.
    mu
        The signal strength to hold. By default it is fitted.
    non_negative
        Whether a fitted mu stays at or above zero.
    """
    model = as_general(checks.usable(experiment))
    if mu is not None:
        mu = checks.signal_strength("mu", mu, experiment, zero=True)
    return _result(experiment, model, model.estimates(mu, non_negative=non_negative))


def impacts(experiment: Experiment, *, non_negative: bool = False) -> Impacts:
    """How far each nuisance parameter moves the best mu, with all the others refitted.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    non_negative
        Whether mu stays at or above zero, which hides every shift that points below it.
    """
    model = as_general(checks.usable(experiment))
    model.need_signal()
    estimates = model.estimates(non_negative=non_negative)
    best = _result(experiment, model, estimates)
    parameters = {name: each for name, each in best.parameters.items() if each.error < np.inf}
    held = {
        (name, index): each.value + sign * step
        for name, each in parameters.items()
        for index, (step, sign) in enumerate(
            (step, sign) for step in (each.error, each.prior_error) for sign in (1, -1)
        )
        if step
    }
    found = estimates.mu_given([name for name, _ in held], np.array(list(held.values())))
    shifts = dict(zip(held, (found - best.mu).tolist(), strict=True))
    ranked = [
        Impact(
            name,
            *(shifts.get((name, index), 0.0) for index in (0, 1)),
            *(shifts.get((name, index)) for index in (2, 3)),
        )
        for name in parameters
    ]
    ranked.sort(key=lambda each: -max(abs(each.up), abs(each.down)))
    return Impacts(experiment=experiment, fit=best, impacts=tuple(ranked), note=best.note)


def _result(experiment: Experiment, model: General, estimates: Estimates) -> FitResult:
    declared = {each.name: each for each in model.description.parameters}
    parameters = {}
    for name, value, error in zip(estimates.names, estimates.values, estimates.errors, strict=True):
        constraint, measured = declared[name].constraint, np.array(declared[name].measured)
        width = None if constraint is None else float(constraint.error(measured))
        parameters[name] = FittedParameter(
            float(value), float(error), declared[name].nominal, width
        )
    return FitResult(
        experiment=experiment,
        mu=estimates.mu,
        mu_error=estimates.mu_error,
        parameters=parameters,
        health=estimates.health,
        covariance=estimates.covariance,
        note=_health_note(estimates.health),
    )


def _health_note(health: Health) -> str:
    remarks = {
        "The data do not determine": health.undetermined,
        "An error from the Hessian means little on a bound, as for": health.at_bound,
        "The default bounds of pyhf or Combine would hold back": health.beyond_suggested,
    }
    return " ".join(f"{words} {_named(names)}." for words, names in remarks.items() if names)


def _named(names: Sequence[str]) -> str:
    return shorten(", ".join(names), 120, placeholder=" …")


def _with_its_error(value: float, error: float) -> str:
    return f"{with_error(value)} ± {with_error(error)}"
