"""What the one-channel models share: n ~ Poisson(mu s + b), with b the only nuisance parameter."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.models.base import Data, Experiment, Fit, able
from stats_core.models.description import Channel, Description, Factor, Parameter, Poisson, Process
from stats_core.models.single.priors import BackgroundPrior
from stats_core.numerics import poisson
from stats_core.types import Floats

SMALLEST = 1e-30
"""The least signal or background, other than none, whose powers and ratios stay finite."""
NEGLIGIBLE = 1e-9
"""A relative uncertainty that rounding would swamp, so that the yield counts as known."""
MAX_RELATIVE_UNCERTAINTY = 10.0
PARAMETER = "background"


def checked_signal(s: float) -> float:
    meaning = "It is the expected signal at mu = 1; with s = 1, limits are in events."
    return errors.between(
        "s", errors.positive("s", s, meaning), meaning, SMALLEST, errors.MAX_SIGNAL
    )


def checked_background(b: float) -> float:
    b = errors.count("b", b, "It is the expected number of background events.")
    return b and errors.number("b", b, "For no background, write 0.", low=SMALLEST)


def checked_fraction(field: str, value: float) -> float:
    value = errors.number(field, value, "It is a fraction: for 20%, write 0.2.", low=0)
    mend = f"It is a fraction: for {value:g}%, write {value / 100:g}."
    return errors.between(field, value, mend, 0, MAX_RELATIVE_UNCERTAINTY)


@dataclass(frozen=True, eq=False)
class _Saturated(Fit):
    mean: Floats
    """Of the main count. With a large negative mu, mu s + b would cancel to noise."""


@dataclass(frozen=True)
class OneChannel(ABC):
    """The `Model` protocol in terms of plain arrays n, aux and b, of any shapes that broadcast.

    The defaults describe an auxiliary measurement that is normal, with width `aux_width`.
    """

    s: float
    strength: ClassVar[str] = ""
    """The input that says how well the background is known, if it is uncertain."""
    known: ClassVar[bool] = False
    """Whether the background has no uncertainty."""
    counted: ClassVar[bool] = False
    least_b: ClassVar[float] = 0.0
    experiment: ClassVar[Callable[..., Experiment]]
    """Checks the inputs that `describe` gives, and builds the experiment that has them."""

    @property
    def discrete(self) -> bool:
        """Whether the auxiliary measurement's outcomes are whole numbers."""
        return False

    @property
    def own_law_below(self) -> float:
        """Below this, the auxiliary value that was measured shapes the law of its own outcomes."""
        return -np.inf

    def has_point_masses(self, b: Floats) -> bool:
        """Whether single values of a profile statistic hold probability, in ensembles near `b`."""
        return self.discrete

    def measuring(self, aux: float) -> Self:
        """The model of an experimenter who measured `aux`."""
        return self

    @abstractmethod
    def best_background(self, n: Floats, aux: Floats, signal: Floats) -> Floats:
        """The b that maximises the likelihood when `signal` = mu s events are expected."""

    @abstractmethod
    def measured_background(self, aux: Floats) -> Floats:
        """The b that the auxiliary measurement alone prefers."""

    @abstractmethod
    def aux_mean(self, b: Floats) -> Floats: ...

    @abstractmethod
    def aux_width(self, b: Floats) -> Floats: ...

    @abstractmethod
    def aux_half_deviance(self, aux: Floats, b: Floats, reference: Floats) -> Floats:
        """-ln[P(aux | b) / P(aux | reference)]."""

    @abstractmethod
    def prior_at(self, aux: Floats | float) -> BackgroundPrior:
        """Given a column of values, (batch, 1), the prior's `log_tail` serves each with its own."""

    @abstractmethod
    def describe(self, observed: Data) -> Mapping[str, Any]: ...

    @abstractmethod
    def background(self, aux: float) -> tuple[float, dict[Parameter, Factor]]:
        """In the general model's terms: its rate, and each parameter with its factor."""

    def with_controls(self, change: Callable[[Poisson], Poisson]) -> Self:
        return self

    def to_description(self, observed: Data) -> Description:
        rate, factors = self.background(observed.aux.item())
        signal = Process("signal", self.s, signal=True)
        processes = signal, Process("background", rate, tuple(factors.values()))
        return Description((Channel("channel", observed.n.item(), processes),), tuple(factors))

    def seeing(self, n: float, aux: float) -> Experiment:
        n = errors.count("n", n, "It is the number of events seen in the signal region.")
        return Experiment(self, Data(np.array([[n]]), np.array([[aux]])))

    def at_exposure(self, exposure: float, *, shrinks: bool) -> Self:
        """With s and b that much larger. The relative error on b stays, unless it `shrinks`."""
        return replace(self, s=self.s * exposure)

    def prior(self, observed: Data) -> BackgroundPrior:
        return self.prior_at(observed.aux.item(0))

    def draw_aux(self, b: Floats, size: int, rng: np.random.Generator) -> Floats:
        return self.aux_mean(b) + self.aux_width(b) * rng.standard_normal(size)

    def aux_detail(self, b: Floats) -> Floats:
        """The width of the narrowest feature in the law of the auxiliary value."""
        return self.aux_width(b)

    def aux_window(self, b: Floats, depth: Floats | float) -> tuple[Floats, Floats]:
        """The range outside which each tail of the auxiliary value is below exp(-depth)."""
        mean, reach = self.aux_mean(b), np.sqrt(2 * depth) * self.aux_width(b)
        return mean - reach, mean + reach

    def aux_log_tail(self, threshold: Floats, b: Floats, *, upper: bool) -> Floats:
        """ln P(aux >= threshold) if `upper`, else ln P(aux < threshold)."""
        z = (threshold - self.aux_mean(b)) / self.aux_width(b)
        return special.log_ndtr(-z if upper else z)

    def toy_cost(self, *, marginal: bool) -> int:
        return 2

    def log_mass(self, nuisance: Floats) -> Floats:
        return np.zeros(nuisance.shape[:-1])

    def yields(self, nuisance: Floats) -> tuple[Floats, Floats]:
        return np.array([self.s]), nuisance

    def asimov(self, mu: Floats, nuisance: Floats) -> Data:
        return Data(mu[..., None] * self.s + nuisance, self.aux_mean(nuisance))

    def sample(self, mu: float, nuisance: Floats, size: int, rng: np.random.Generator) -> Data:
        n = poisson.draw(mu * self.s + nuisance.item(), size, rng)
        return Data(n[:, None], self.draw_aux(nuisance, size, rng)[:, None])

    def nominal(self, observed: Data) -> Floats:
        return self.measured_background(observed.aux)

    def fit(self, data: Data, mu: Floats) -> Fit:
        b = self.best_background(data.n[..., 0], data.aux[..., 0], mu * self.s)
        return Fit(mu, b[..., None])

    def fit_free(self, data: Data, *, non_negative: bool) -> Fit:
        n, aux = data.n[..., 0], data.aux[..., 0]
        b = self.measured_background(aux)
        mu = (n - b) / self.s
        if not non_negative:
            return _Saturated(mu, b[..., None], n)
        if mu.min() < 0:
            b = np.where(mu < 0, self.best_background(n, aux, np.zeros(())), b)
            mu = np.maximum(mu, 0.0)
        return Fit(mu, b[..., None])

    def deviance(self, data: Data, fit: Fit, reference: Fit) -> Floats:
        b, other_b = fit.nuisance[..., 0], reference.nuisance[..., 0]
        signal, other_signal = fit.mu * self.s, reference.mu * self.s
        mean = signal + b
        if isinstance(reference, _Saturated):
            other_mean, shift = reference.mean, mean - reference.mean
        else:
            other_mean, shift = other_signal + other_b, (signal - other_signal) + (b - other_b)
        main = poisson.half_deviance(data.n[..., 0], mean, other_mean, shift)
        return 2 * (main + self.aux_half_deviance(data.aux[..., 0], b, other_b))


def is_known(model: object) -> bool:
    """Whether this is one count over a background without uncertainty."""
    return (channel := able(model, OneChannel)) is not None and channel.known
