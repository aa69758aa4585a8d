"""What every model provides. Statistics, methods and inference rely on nothing else.

Arrays have batch axes first and one last axis for channels, constraints or nuisance parameters.
Observed and Asimov data are a batch of one, which broadcasts against many values of mu.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from stats_core.types import Floats


@dataclass(frozen=True, eq=False)
class Data:
    """Observed, Asimov, toy or enumerated outcomes."""

    n: Floats
    """Main counts, shaped (batch, channels)."""
    aux: Floats
    """Auxiliary measurements, shaped (batch, constraints), in units that the model chooses."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A maximum of the likelihood for each outcome of a batch."""

    mu: Floats
    """Signal strengths, which broadcast to (batch,)."""
    nuisance: Floats
    """Nuisance parameters, shaped (batch, parameters)."""


class Prior(Protocol):
    """The distribution of the nuisance parameters given the auxiliary measurements alone."""

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Nuisance parameters, shaped (size, parameters)."""

    def mean_yields(self) -> tuple[Floats, Floats]:
        """The prior means of the signal (at mu = 1) and the background, each (channels,)."""

    def log_marginal(self, n: Floats, mu: Floats) -> Floats:
        """ln P(n | mu) averaged over the prior, shaped (batch,)."""


class Model(Protocol):
    """A likelihood for counts with means mu * signal + background."""

    def yields(self, nuisance: Floats) -> tuple[Floats, Floats]:
        """The signal (at mu = 1) and the background. Each broadcasts to (batch, channels)."""

    def asimov(self, mu: Floats, nuisance: Floats) -> Data:
        """The data that equal their expectation, for mu (batch,) and nuisance (batch, ...)."""

    def sample(self, mu: float, nuisance: Floats, size: int, rng: np.random.Generator) -> Data:
        """Toys at one point, nuisance (parameters,). Counts and auxiliary values both vary."""

    def nominal(self, observed: Data) -> Floats:
        """The nuisance parameters that the user set, shaped (1, parameters)."""

    def prior(self, observed: Data) -> Prior:
        """The prior that matches the auxiliary measurements of the first outcome."""

    def fit(self, data: Data, mu: Floats) -> Fit:
        """The conditional fit: the global maximum at fixed mu >= 0."""

    def fit_free(self, data: Data, *, non_negative: bool) -> Fit:
        """The global maximum over mu too. Unless `non_negative`, mu may fall below zero."""

    def deviance(self, data: Data, fit: Fit, reference: Fit) -> Floats:
        """-2 ln(L(fit) / L(reference)) for each outcome. It may be infinite, but never NaN."""

    def log_mass(self, nuisance: Floats) -> Floats:
        """ln of the likelihood's total over all outcomes, (batch,): 0 if it is their density."""

    def describe(self, observed: Data) -> Mapping[str, Any]:
        """The inputs as plain JSON values. The key "model" names the kind of model."""


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """A model and its observed data."""

    model: Model
    data: Data

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.model.describe(self.data)

    def __repr__(self) -> str:
        fields = dict(self.inputs)
        name = fields.pop("model")
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in fields.items())})"
