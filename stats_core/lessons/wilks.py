"""A generalised Wilks theorem: the shape of the contours sets the law of the likelihood ratio.

Let λ = ln L(best θ) - ln L(true θ). If the contours share one shape and their volume grows as
λ^(rp) in p dimensions, λ tends to Gamma(rp). The ordinary theorem is the case r = 1/2.

>>> round(simulate("exponential", p=3).rejection_rate, 3)
0.252
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy.special import gammainc, gammaincinv

from stats_core.errors import TooLargeError, choice, whole
from stats_core.lessons.likelihood_curves import CONTOUR_DROPS, Contour, generator
from stats_core.results import Result
from stats_core.types import Floats, Progress, Seed

EXAMPLES = ("exponential", "uniform", "cubic", "mixed", "nuisance")
CHUNK = 250_000  # observations in memory at once
MAX_OBSERVATIONS = 10**10


class Coordinate(ABC):
    """The model for one coordinate of θ. Observations lie along the last axis of `x`."""

    r = 1.0
    truth = 0.0

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Observations at the true θ."""
        return rng.standard_exponential(shape)

    @abstractmethod
    def fit(self, x: Floats) -> tuple[Floats, Floats]:
        """The best θ, and this coordinate's share of λ at the true θ."""

    @abstractmethod
    def reach(self, x: Floats, share: Floats) -> Floats:
        """The θ that costs |share| in ln L: above the best θ if `share` is positive, else below.

        On a side where the likelihood falls straight to zero, it is the best θ itself.
        """


class _Exponential(Coordinate):
    def fit(self, x: Floats) -> tuple[Floats, Floats]:
        best = x.min(axis=-1)
        return best, x.shape[-1] * best

    def reach(self, x: Floats, share: Floats) -> Floats:
        return float(x.min()) + np.minimum(share, 0) / x.size


class _Uniform(Coordinate):
    truth = 1.0

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.random(shape)

    def fit(self, x: Floats) -> tuple[Floats, Floats]:
        best = x.max(axis=-1)
        return best, -x.shape[-1] * np.log(best)

    def reach(self, x: Floats, share: Floats) -> Floats:
        return float(x.max()) * np.exp(np.maximum(share, 0) / x.size)


class _NormalMean(Coordinate):
    r = 0.5

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape)

    def fit(self, x: Floats) -> tuple[Floats, Floats]:
        mean = x.mean(axis=-1)
        return mean, x.shape[-1] * mean**2 / 2

    def reach(self, x: Floats, share: Floats) -> Floats:
        return np.asarray(x.mean() + np.sign(share) * np.sqrt(2 * np.abs(share) / x.size))


class _Cubic(_NormalMean):
    def fit(self, x: Floats) -> tuple[Floats, Floats]:
        mean, share = super().fit(x)
        return np.cbrt(mean), share

    def reach(self, x: Floats, share: Floats) -> Floats:
        return np.cbrt(super().reach(x, share))


class _UnknownScale(Coordinate):
    def fit(self, x: Floats) -> tuple[Floats, Floats]:
        best = x.min(axis=-1)
        return best, -x.shape[-1] * np.log1p(-best / x.mean(axis=-1))

    def reach(self, x: Floats, share: Floats) -> Floats:
        return np.asarray(x.mean() - (x.mean() - x.min()) * np.exp(-np.minimum(share, 0) / x.size))


@dataclass(frozen=True)
class Gamma:
    """A gamma law for λ."""

    shape: float
    scale: float = 1.0

    @property
    def mean(self) -> float:
        """The mean of λ."""
        return self.shape * self.scale

    def cdf(self, value: Floats | float) -> Floats:
        """The probability that λ is at most `value`."""
        return np.asarray(gammainc(self.shape, value / self.scale))

    def quantile(self, probability: Floats | float) -> Floats:
        """The λ that has `probability` below it."""
        return np.asarray(self.scale * gammaincinv(self.shape, probability))

    def density(self, edges: Floats) -> Floats:
        """The mean density in each bin, to set beside a histogram."""
        return np.diff(self.cdf(edges)) / np.diff(edges)


@dataclass(frozen=True, eq=False, repr=False)
class Replications(Result):
    """Simulated values of λ when the null hypothesis is true, and three laws for them."""

    example: str
    p: int
    n: int
    ordinary: Gamma
    generalised: Gamma
    exact: Gamma
    """The law at this n. Only for the nuisance example does it differ from `generalised`."""
    truth: tuple[float, float] = field(repr=False)
    best: tuple[float, float] = field(repr=False)
    contours: tuple[Contour, ...] = field(repr=False)
    """The contours of one data set with p = 2, around its `best` θ."""
    estimates: Floats = field(repr=False)
    """The best θ, one row for each replication."""
    ratios: Floats = field(repr=False)
    """λ for each replication, in increasing order."""

    @property
    def threshold(self) -> float:
        """The λ above which the ordinary theorem rejects at a nominal 5%."""
        return float(self.ordinary.quantile(0.95))

    @property
    def rejection_rate(self) -> float:
        """How often that test really rejects a true hypothesis, exactly."""
        return float(1 - self.exact.cdf(self.threshold))

    @property
    def simulated_rejection_rate(self) -> float:
        """The same, counted among the replications."""
        return float(np.mean(self.ratios > self.threshold))

    @property
    def generalised_rejection_rate(self) -> float:
        """How often a 5% test from the generalised theorem rejects a true hypothesis, exactly."""
        return float(1 - self.exact.cdf(self.generalised.quantile(0.95)))

    def distance(self, law: Gamma) -> float:
        """The Kolmogorov–Smirnov distance from the simulated λ to `law`."""
        size = self.ratios.size
        gap = law.cdf(self.ratios) - np.arange(size) / size
        return float(max(gap.max(), 1 / size - gap.min()))

    def quantiles(self, law: Gamma) -> tuple[Floats, Floats]:
        """The points of a Q–Q plot: quantiles of `law`, and those of the simulated λ."""
        levels = 1 - np.geomspace(0.99, 0.005, 40)
        return law.quantile(levels), np.quantile(self.ratios, levels)


def simulate(
    example: str = "exponential",
    p: int = 3,
    n: int = 50,
    replications: int = 20_000,
    *,
    p1: int = 1,
    rng: Seed = 1,
    progress: Progress | None = None,
) -> Replications:
    """Fit `replications` data sets, each with `n` observations of `p` independent coordinates.

    The examples are θ + Exp(1); Uniform(0, θ); Normal(θ³, 1); `p1` exponential coordinates with
    the rest Normal(θ, 1); and θ + τ Exp(1) with each τ profiled.
    """
    choice("example", example, EXAMPLES)
    p = whole("p", p, "It is the number of parameters tested.", low=1, high=20)
    n = whole("n", n, "It is the number of observations.", low=2, high=10_000)
    meaning = "It is the number of simulated data sets."
    replications = whole("replications", replications, meaning, low=1, high=1e6)
    if p * n * replications > MAX_OBSERVATIONS:
        raise TooLargeError(
            "replications",
            f"replications must be at most {MAX_OBSERVATIONS // (p * n):,} for this p and n, got "
            f"{replications:,}. Use fewer, or a smaller n.",
        )
    if example == "mixed":
        p1 = whole("p1", p1, "It counts the exponential coordinates among the p.", high=p)
    coordinates = _coordinates(example, p, p1)
    picture, stream = generator(rng).spawn(2)

    estimates, ratios = np.empty((replications, p)), np.zeros(replications)
    for start in range(0, replications, CHUNK // n):
        stop = min(start + CHUNK // n, replications)
        for column, coordinate in enumerate(coordinates):
            best, share = coordinate.fit(coordinate.draw(stream, (stop - start, n)))
            estimates[start:stop, column] = best
            ratios[start:stop] += share
        if progress:
            progress(stop / replications)

    first, last = coordinates[0], coordinates[-1]
    x, y = first.draw(picture, (1, n)), last.draw(picture, (1, n))
    angle = np.linspace(0, 2 * np.pi, 241)
    along_x, along_y = (part * np.abs(part) for part in (np.cos(angle), np.sin(angle)))
    shape = sum(coordinate.r for coordinate in coordinates)
    return Replications(
        example=example,
        p=p,
        n=n,
        ordinary=Gamma(p / 2),
        generalised=Gamma(shape),
        exact=Gamma(shape, n / (n - 1) if example == "nuisance" else 1.0),
        truth=(first.truth, last.truth),
        best=(first.fit(x)[0].item(), last.fit(y)[0].item()),
        contours=tuple(
            Contour(drop, first.reach(x, drop * along_x), last.reach(y, drop * along_y))
            for drop in CONTOUR_DROPS
        ),
        estimates=estimates,
        ratios=np.sort(ratios),
    )


def _coordinates(example: str, p: int, p1: int) -> list[Coordinate]:
    if example == "mixed":
        return [_Exponential() if index < p1 else _NormalMean() for index in range(p)]
    models = {
        "exponential": _Exponential(),
        "uniform": _Uniform(),
        "cubic": _Cubic(),
        "nuisance": _UnknownScale(),
    }
    return [models[example]] * p
