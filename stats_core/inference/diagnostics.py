"""The fit itself: its parameters, and how much each moves the signal strength."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import shorten
from typing import NamedTuple, overload

import numpy as np

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.models.base import Experiment
from stats_core.models.general import General
from stats_core.models.general.convert import as_general
from stats_core.models.general.estimates import Estimates, Health, widths_of
from stats_core.report.numbers import Decimals, Measured, place_of, with_error
from stats_core.report.tables import Cell, Rows
from stats_core.results import ExperimentResult
from stats_core.types import Floats, Progress

_BELOW_ZERO = (
    "Here mu may be negative, so the pulls and errors differ from those of a fit that stops at 0."
)


class FittedParameter(NamedTuple):
    """A nuisance parameter after a fit.

    Attributes
    ----------
    value
        Its best value.
    error
        From the Hessian. It is infinite if the data do not determine the parameter.
    nominal
        Its value before the fit.
    prior_error
        The width of its constraint on the side where its value lies, or None if it is free.
    """

    value: float
    error: float
    nominal: float
    prior_error: float | None

    @property
    def pull(self) -> float | None:
        """How far the fit moved it, in widths of its constraint."""
        return (self.value - self.nominal) / self.prior_error if self.prior_error else None

    @property
    def constraint(self) -> float | None:
        """Its error in widths of its constraint. Below 1, the data have measured it further."""
        return self.error / self.prior_error if self.prior_error else None


@dataclass(frozen=True, repr=False, kw_only=True)
class FitResult(ExperimentResult):
    """The maximum of the likelihood.

    Attributes
    ----------
    mu, mu_error
        The signal strength, and its error from the Hessian. That is 0 if mu was held.
    parameters
        Every nuisance parameter that is not fixed, by its own name.
    health
        The names of those that are `at_bound`, `undetermined` or `beyond_suggested` bounds,
        and of the `empty_bins` whose mean the fit holds at zero.
    covariance
        Of the parameters in their order, and then mu.
    """

    mu: float
    mu_error: float
    parameters: Mapping[str, FittedParameter]
    health: Health
    covariance: Floats = field(repr=False)

    @property
    def correlation(self) -> Floats:
        """Shaped like `covariance`. What is held or undetermined is correlated with nothing."""
        errors = np.sqrt(np.diag(self.covariance))
        scale = np.where((errors > 0) & (errors < np.inf), errors, np.inf)
        finite = np.where(np.isfinite(self.covariance), self.covariance, 0.0)
        result: Floats = finite / scale / scale[:, None]
        np.fill_diagonal(result, 1.0)
        return result

    def most_correlated(self, most: int | None = None) -> tuple[list[str], Floats]:
        """Names and their correlation matrix: a fitted mu first, and then by their strongest.

        Parameters
        ----------
        most
            How many to keep. By default all are kept.
        """
        matrix, names = self.correlation, [*self.parameters, "mu"]
        strongest = np.abs(matrix - np.eye(len(names))).max(axis=1)[:-1]
        order = np.argsort(-strongest.round(9), kind="stable").tolist()
        order = ([len(names) - 1] * bool(self.mu_error) + order)[:most]
        return [names[index] for index in order], matrix[np.ix_(order, order)]

    def table(self) -> Rows:
        """mu and each parameter, with its error, pull and constraint."""
        rows: list[list[Cell]] = [["mu", Measured(self.mu, self.mu_error), "", ""]]
        rows += [[name, *_cells(each)] for name, each in self.parameters.items()]
        return Rows(["Parameter", "Value", "Pull", "Constraint"], rows)

    def correlation_table(self, most: int | None = None) -> Rows:
        """The matrix of `most_correlated`.

        Parameters
        ----------
        most
            How many parameters to keep. By default all are kept.
        """
        names, matrix = self.most_correlated(most)
        rows = [[name, *map(Decimals, row)] for name, row in zip(names, matrix, strict=True)]
        return Rows(["Parameter", *names], rows)

    def title(self) -> str:
        return "Maximum-likelihood fit, with errors from the Hessian"

    def rows(self) -> list[tuple[str, str]]:
        still = "on its bound at" if "mu" in self.health.at_bound else "held at"
        mu = _with_its_error(self.mu, self.mu_error) if self.mu_error else f"{still} {self.mu:g}"
        rows = [(self.name_of_mu, mu)]
        for name, each in self.parameters.items():
            before = f"  (before the fit: {each.nominal:.4g})" * bool(each.nominal)
            rows.append((name, _with_its_error(each.value, each.error) + before))
        return rows


class Impact(NamedTuple):
    """The shifts of the best mu when one parameter is held away from its best value.

    Attributes
    ----------
    name
        The parameter.
    up, down
        The shifts at plus and minus its fitted error.
    prefit_up, prefit_down
        The shifts at plus and minus the width of its constraint, or None if it is free.
    """

    name: str
    up: float
    down: float
    prefit_up: float | None
    prefit_down: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Impacts(ExperimentResult, Sequence[Impact]):
    """A sequence of `Impact`, the largest first.

    Attributes
    ----------
    fit
        The fit that the shifts are measured from.
    impacts
        The sequence as a tuple. It leaves out parameters that the data do not determine.
    """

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

    def table(self) -> Rows:
        """Each parameter's fit and its four shifts, to three digits of the error on mu."""
        places = max(-place_of(min(self.fit.mu_error, 1e9) or 1.0, 3), 0)
        rows = [
            [name, *_cells(self.fit.parameters[name])]
            + ["" if shift is None else Decimals(shift, places) for shift in shifts]
            for name, *shifts in self
        ]
        shifts = [f"{kind} {side}" for kind in ("Impact", "Pre-fit") for side in ("up", "down")]
        return Rows([*self.fit.table().header, *shifts], rows)

    def title(self) -> str:
        best = f"{self.name_of_mu} = {_with_its_error(self.fit.mu, self.fit.mu_error)}"
        return f"Shifts of {best}, with each parameter up and down by its fitted error"

    def rows(self) -> list[tuple[str, str]]:
        return [(each.name, f"up {each.up:+.3g}, down {each.down:+.3g}") for each in self]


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


def impacts(
    experiment: Experiment, *, non_negative: bool = False, progress: Progress | None = None
) -> Impacts:
    """How far each nuisance parameter moves the best mu, with all the others refitted.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    non_negative
        Whether mu stays at or above zero, which hides every shift that points below it.
    progress
        Called with the fraction of the fits done.
    """
    model, estimates = fit_of_mu(experiment, non_negative=non_negative)
    best = _result(experiment, model, estimates)
    parameters = {name: each for name, each in best.parameters.items() if each.error < np.inf}
    widths = {each.name: widths_of(each) for each in model.description.parameters}
    held = {
        (name, index): each.value + step
        for name, each in parameters.items()
        for index, step in enumerate((each.error, -each.error, widths[name][1], -widths[name][0]))
        if step
    }
    found = estimates.mu_given([name for name, _ in held], np.array(list(held.values())), progress)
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
    note = f"{_BELOW_ZERO * (best.mu < 0)} {best.note}".strip()
    return Impacts(experiment=experiment, fit=best, impacts=tuple(ranked), note=note)


def fit_of_mu(experiment: Experiment, *, non_negative: bool) -> tuple[General, Estimates]:
    """The model and its free fit, for a question that needs mu to have one best value."""
    model = as_general(checks.usable(experiment))
    model.need_signal()
    best = model.estimates(non_negative=non_negative)
    free = {each.name for each in model.description.parameters if each.constraint is None}
    if best.mu_error == np.inf and (rivals := sorted(free.intersection(best.health.undetermined))):
        raise InputError(
            "model",
            f"The data do not determine mu, because {named(rivals)} can stand in for the signal. "
            "Add a control region or a constraint.",
        )
    return model, best


def _result(experiment: Experiment, model: General, estimates: Estimates) -> FitResult:
    declared = {each.name: each for each in model.description.parameters}
    parameters = {}
    for name, value, error in zip(estimates.names, estimates.values, estimates.errors, strict=True):
        nominal, (down, up) = declared[name].nominal, widths_of(declared[name])
        width = up if value > nominal else down
        parameters[name] = FittedParameter(float(value), float(error), nominal, width or None)
    return FitResult(
        experiment=experiment,
        mu=estimates.mu,
        mu_error=estimates.mu_error,
        parameters=parameters,
        health=estimates.health,
        covariance=estimates.covariance,
        note=health_note(estimates.health),
    )


def _cells(parameter: FittedParameter) -> list[Cell]:
    relative = ("" if x is None else Decimals(x) for x in (parameter.pull, parameter.constraint))
    return [Measured(parameter.value, parameter.error), *relative]


def health_note(health: Health) -> str:
    remarks = {
        "The data do not determine": health.undetermined,
        "An error from the Hessian means little on a bound, as for": health.at_bound,
        "The errors keep these empty bins at zero, where the fit holds them:": health.empty_bins,
        "The default bounds of pyhf or Combine would hold back": health.beyond_suggested,
    }
    return " ".join(f"{words} {named(names)}." for words, names in remarks.items() if names)


def named(names: Sequence[str]) -> str:
    return shorten(", ".join(names), 120, placeholder=" …")


def _with_its_error(value: float, error: float) -> str:
    return f"{with_error(value)} ± {with_error(error)}"
