"""What every model provides, and the further abilities that one may have.

A `Model` alone gets every profile test, limit and interval, by toys or asymptotics. Each ability
adds answers, and `able` is how the rest of the package asks for one. Exact sums are the ability
of a `OneChannel`.

Arrays have batch axes first and one last axis for channels, constraints or nuisance parameters.
Observed and Asimov data are a batch of one, which broadcasts against many values of mu.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

from stats_core.errors import InputError
from stats_core.models.description import Description, Poisson
from stats_core.models.units import Unit
from stats_core.types import Bools, Floats, Progress

_Ability = TypeVar("_Ability")
_ABLE: dict[tuple[type, object], bool] = {}


@dataclass(frozen=True, eq=False)
class Data:
    """Observed, Asimov, toy or enumerated outcomes."""

    n: Floats
    """Main counts, shaped (batch, channels)."""
    aux: Floats
    """Auxiliary measurements, shaped (batch, constraints), in units that the model chooses."""
    thorough: bool = False
    """Whether a batch is searched for other maxima as hard as one outcome is, and not as toys."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A maximum of the likelihood for each outcome of a batch."""

    mu: Floats
    """Signal strengths, which broadcast to (batch,)."""
    nuisance: Floats
    """Nuisance parameters, shaped (batch, parameters)."""


class PosteriorQuantile(NamedTuple):
    mu: float
    error: float
    r_hat: float | None = None
    """Gelman and Rubin's measure for mu, if chains were run. It is near 1 once they converge."""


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

    def fit(self, data: Data, mu: Floats) -> Fit:
        """The conditional fit: the global maximum at fixed mu >= 0."""

    def fit_free(self, data: Data, *, non_negative: bool) -> Fit:
        """The global maximum over mu too. Unless `non_negative`, mu may fall below zero."""

    def deviance(self, data: Data, fit: Fit, reference: Fit) -> Floats:
        """-2 ln(L(fit) / L(reference)) for each outcome. It may be infinite, but never NaN."""

    def describe(self, observed: Data) -> Mapping[str, Any]:
        """The inputs as plain JSON values. The key "model" names the kind of model."""


@runtime_checkable
class HasPrior(Protocol):
    """Adds the marginal statistics, the marginal likelihood and Bayesian limits."""

    def prior(self, observed: Data) -> Prior:
        """The prior that matches the auxiliary measurements of the first outcome."""


@runtime_checkable
class HasPosterior(Protocol):
    """Finds Bayesian limits in its own way, where its prior's `log_marginal` would not do."""

    def posterior_quantile(
        self, data: Data, cl: float, rng: np.random.Generator, progress: Progress | None
    ) -> PosteriorQuantile:
        """The mu below which the posterior holds `cl`."""


@runtime_checkable
class HasVariances(Model, Protocol):
    """Lets the default method find out where asymptotics are safe. Otherwise it takes toys."""

    def variances(self, asimov: Data) -> tuple[Floats, Bools]:
        """The variance of each count and then each auxiliary value, and which are counts."""


@runtime_checkable
class Refits(Protocol):
    """Makes toys faster where fits are iterative."""

    def refit(self, data: Data, mu: Floats, near: Fit) -> Fit:
        """The conditional fit, given another fit to the same outcomes to start from."""


@runtime_checkable
class ToyHints(Protocol):
    """What helps to budget and to weight toys."""

    @property
    def counted(self) -> Bools | bool:
        """Which auxiliary measurements are counts, and so cannot be negative."""

    def toy_cost(self, *, marginal: bool) -> int:
        """The work that one toy takes, in units of roughly a tenth of a microsecond."""

    def log_mass(self, nuisance: Floats) -> Floats:
        """ln of the likelihood's total over all outcomes, (batch,): 0 if it is their density."""


@runtime_checkable
class Described(Protocol):
    """Lets an experiment be combined with others, and written to a file."""

    def to_description(self, observed: Data) -> Description:
        """Its channels, processes and parameters."""

    def with_controls(self, change: Callable[[Poisson], Poisson]) -> Model:
        """With `continuous` in each Poisson constraint as `change` sets it."""


def able(model: object, ability: Callable[..., _Ability]) -> _Ability | None:
    """The model, or a prior, as one that has this ability. None if it has not."""
    if (key := (type(model), ability)) not in _ABLE:  # checking a protocol takes as long as a fit
        _ABLE[key] = isinstance(model, ability)  # type: ignore[arg-type]
    return model if _ABLE[key] else None  # type: ignore[return-value]


def prior_of(model: Model, observed: Data) -> Prior:
    if (marginal := able(model, HasPrior)) is None:
        raise InputError(
            "statistic",
            "This model has no prior, so it has no marginal or Bayesian results. Give it a "
            "`prior` method, or use a profile statistic.",
        )
    return marginal.prior(observed)


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """A model and its observed data."""

    model: Model
    data: Data
    has_data: bool = True
    """If not, the counts only stand in for data, and there are no observed results."""
    unit: Unit | None = None
    """What mu measures, if it is a physical quantity."""
    given_mu: float = 1.0
    """The mu at which the signal is that which was given, before it was put in that unit."""
    reading: tuple[str, ...] = ()
    """How its table was read, which each result shows."""
    written: Description | None = None
    """The description that a one-channel model was reduced from, which has the file's names."""

    @property
    def inputs(self) -> Mapping[str, Any]:
        return self.model.describe(self.data)

    @property
    def signal(self) -> float:
        """The signal events expected at mu = 1, in all channels together."""
        return float(self.model.yields(self.model.nominal(self.data))[0].sum())

    def __repr__(self) -> str:
        fields = dict(self.inputs)
        name = fields.pop("model")
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in fields.items())})"
