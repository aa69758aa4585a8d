"""The volume factor: a marginal likelihood is the profile times the room left for b.

With a flat prior on b, L_m(s) is close to L_p(s) δb(s), where δb = sqrt(2π/H) and H is the
curvature of -ln L along b at its best value.

>>> round(compare(OnOff(n=9, m=3)).marginal.area_limit, 2)
12.48
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import gammaln, logsumexp

from stats_core.errors import between, whole
from stats_core.lessons.likelihood_curves import (
    CONTOUR_DROPS,
    Contour,
    Curve,
    crowded_at_ends,
)
from stats_core.models.single.on_off import best_on_off_background
from stats_core.numerics.poisson import log_pmf
from stats_core.results import Result
from stats_core.types import Bools, Floats

ROOT_TWO_PI = float(np.sqrt(2 * np.pi))
NEGLIGIBLE_DROP, SLICE_DROP = 20.0, 8.0
"""How far below their peaks the curves, and a slice along b, are followed."""


class Surface(ABC):
    """A likelihood in a parameter of interest s and a nuisance parameter b."""

    @property
    @abstractmethod
    def s_range(self) -> tuple[float, float]:
        """A range of s that holds all of both curves that matters."""

    @abstractmethod
    def log_likelihood(self, s: Floats, b: Floats) -> Floats:
        """ln L(s, b)."""

    @abstractmethod
    def ridge(self, s: Floats) -> Floats:
        """The best b at each s."""

    @abstractmethod
    def width(self, s: Floats) -> Floats:
        """δb at each s for which `is_interior` holds."""

    @abstractmethod
    def log_marginal(self, s: Floats) -> Floats:
        """The logarithm of the integral of L over b."""

    @abstractmethod
    def b_span(self, s: Floats, drop: Floats) -> tuple[Floats, Floats]:
        """The b below and above the ridge at which ln L has fallen by `drop`."""

    def is_interior(self, s: Floats) -> Bools:
        """Whether the slice at s has a rounded top, and so a width."""
        return np.ones_like(s, dtype=bool)

    def log_profile(self, s: Floats) -> Floats:
        """ln L along the ridge."""
        return self.log_likelihood(s, self.ridge(s))


@dataclass(frozen=True)
class OnOff(Surface):
    """n ~ Poisson((s + b) t_on) on the source, and m ~ Poisson(b t_off) off it."""

    n: int = 9
    m: int = 3
    t_on: float = 1.0
    t_off: float = 1.0

    def __post_init__(self) -> None:
        vars(self).update(
            n=whole("n", self.n, "It is the count on the source.", high=10_000),
            m=whole("m", self.m, "It is the count off the source.", high=10_000),
            t_on=between("t_on", self.t_on, "It is the time on the source.", 1e-3, 1e3),
            t_off=between("t_off", self.t_off, "It is the time off the source.", 1e-3, 1e3),
        )

    @property
    def s_range(self) -> tuple[float, float]:
        return 0.0, _beyond(self.n) / self.t_on

    def log_likelihood(self, s: Floats, b: Floats) -> Floats:
        n, m = np.array([[self.n], [self.m]], dtype=float)
        return log_pmf(n, (s + b) * self.t_on) + log_pmf(m, b * self.t_off)

    def ridge(self, s: Floats) -> Floats:
        n, m = np.array([self.n, self.m], dtype=float)
        return best_on_off_background(n, m, self.t_off / self.t_on, s * self.t_on) / self.t_on

    def is_interior(self, s: Floats) -> Bools:
        return self.ridge(s) > 0

    def width(self, s: Floats) -> Floats:
        b = self.ridge(s)
        return ROOT_TWO_PI / np.sqrt(self.n / (s + b) ** 2 + self.m / b**2)

    def log_marginal(self, s: Floats) -> Floats:
        # Expand (s + b)^n, with k of the n events being signal, and integrate term by term.
        k = np.arange(self.n + 1.0)
        rest = self.n - k
        background = (
            gammaln(rest + self.m + 1)
            - gammaln(rest + 1)
            - gammaln(self.m + 1)
            + rest * np.log(self.t_on)
            + self.m * np.log(self.t_off)
            - (rest + self.m + 1) * np.log(self.t_on + self.t_off)
        )
        signal = log_pmf(k, np.asarray(s)[..., None] * self.t_on)
        return np.asarray(logsumexp(signal + background, axis=-1))

    def b_span(self, s: Floats, drop: Floats) -> tuple[Floats, Floats]:
        def excess(b: Floats, s: Floats, level: Floats) -> Floats:
            return np.tanh(self.log_likelihood(s, b) - level)

        ridge = self.ridge(s)
        level = self.log_profile(s) - drop
        far = _beyond(self.n + self.m) / (self.t_on + self.t_off)
        bracket = np.stack([0 * ridge, ridge]), np.stack([ridge, ridge + far])
        found = find_root(excess, bracket, args=(s, level), tolerances={"fatol": 1e-6})
        # With no crossing, the span ends at b = 0 below and has shrunk to the ridge above.
        lower, upper = np.where(found.success, found.x, bracket[0])
        return np.where(drop > 0, lower, ridge), upper


class NormalSlices(Surface):
    """A surface on which every slice along b is a normal curve, so L_m = L_p δb exactly."""

    @abstractmethod
    def spread(self, s: Floats) -> Floats:
        """The standard deviation of the slice at s."""

    @abstractmethod
    def log_profile(self, s: Floats) -> Floats:
        """ln L along the ridge."""

    def log_likelihood(self, s: Floats, b: Floats) -> Floats:
        return self.log_profile(s) - ((b - self.ridge(s)) / self.spread(s)) ** 2 / 2

    def width(self, s: Floats) -> Floats:
        return ROOT_TWO_PI * self.spread(s)

    def log_marginal(self, s: Floats) -> Floats:
        return self.log_profile(s) + np.log(self.width(s))

    def b_span(self, s: Floats, drop: Floats) -> tuple[Floats, Floats]:
        reach = self.spread(s) * np.sqrt(2 * drop)
        return self.ridge(s) - reach, self.ridge(s) + reach


@dataclass(frozen=True)
class Normal(NormalSlices):
    """A bivariate normal with zero means and correlation `rho`."""

    sigma_s: float = 1.0
    sigma_b: float = 1.0
    rho: float = 0.8

    def __post_init__(self) -> None:
        vars(self).update(
            sigma_s=between("sigma_s", self.sigma_s, "It is the width along s.", 1e-3, 1e3),
            sigma_b=between("sigma_b", self.sigma_b, "It is the width along b.", 1e-3, 1e3),
            rho=between("rho", self.rho, "It is the correlation of s and b.", -0.999, 0.999),
        )

    @property
    def s_range(self) -> tuple[float, float]:
        return -7 * self.sigma_s, 7 * self.sigma_s

    def log_profile(self, s: Floats) -> Floats:
        return -((s / self.sigma_s) ** 2) / 2

    def ridge(self, s: Floats) -> Floats:
        return self.rho * self.sigma_b * s / self.sigma_s

    def spread(self, s: Floats) -> Floats:
        return np.full(np.shape(s), self.sigma_b * np.sqrt(1 - self.rho**2))

    def fixed_b(self) -> Curve:
        """The slice along s at b = 0, which ignores the correlation and is too narrow."""
        s = np.linspace(*self.s_range, 801) * np.sqrt(1 - self.rho**2)
        return Curve(s, self.log_likelihood(s, 0 * s))


@dataclass(frozen=True)
class Banana(NormalSlices):
    """A ridge b = c s² with slices of standard deviation 0.5 exp(g s + h s²/2)."""

    c: float = 1.0
    g: float = 0.5
    h: float = 0.3

    def __post_init__(self) -> None:
        vars(self).update(
            c=between("c", self.c, "It bends the ridge.", 0, 2),
            g=between("g", self.g, "It flares the ridge towards one side.", -1, 1),
            h=between("h", self.h, "It flares the ridge towards both sides.", -1, 0.6),
        )

    @property
    def s_range(self) -> tuple[float, float]:
        centre, reach = self.g / (1 - self.h), 7 / (1 - self.h) ** 0.5
        return min(-7, centre - reach), max(7, centre + reach)

    def log_profile(self, s: Floats) -> Floats:
        return -(s**2) / 2

    def ridge(self, s: Floats) -> Floats:
        return self.c * s**2

    def spread(self, s: Floats) -> Floats:
        return 0.5 * np.exp(self.g * s + self.h * s**2 / 2)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Both curves of a surface on one grid of s, and the pieces that relate them.

    `width` (δb) and `approximation` (L_p δb) stop where the ridge meets b = 0, and are `None`
    if it lies there throughout.
    """

    surface: Surface
    profile: Curve
    marginal: Curve
    approximation: Curve | None
    width: Floats | None = field(repr=False)
    ridge: Floats = field(repr=False)
    contours: tuple[Contour, ...] = field(repr=False)

    @property
    def touches_boundary(self) -> bool:
        """Whether the ridge lies on b = 0 for some s."""
        return self.width is None or self.width.size < self.ridge.size


@dataclass(frozen=True, eq=False, repr=False)
class Slice(Result):
    """L along b at one s. Its `height` is L_p(s) and its `area` is L_m(s)."""

    s: float
    best_b: float
    height: float
    width: float | None
    area: float
    curve: Curve = field(repr=False)


def compare(surface: Surface) -> Comparison:
    """Profile and marginalise b."""
    s = np.linspace(*surface.s_range, 201)
    for size in (201, 601):  # Zoom twice: the curves may fill a tiny part of the range.
        logs = surface.log_profile(s), surface.log_marginal(s)
        ends = [Curve(s, log).span(NEGLIGIBLE_DROP) for log in logs]
        s = np.linspace(np.min(ends), np.max(ends), size)
    profile = Curve(s, surface.log_profile(s))
    interior = surface.is_interior(s)
    width = approximation = None
    if interior.sum() > 1:
        width = surface.width(s[interior])
        approximation = Curve(s[interior], profile.log[interior] + np.log(width))
    marginal = Curve(s, surface.log_marginal(s))
    contours = _contours(surface, profile)
    return Comparison(surface, profile, marginal, approximation, width, surface.ridge(s), contours)


def slice_at(surface: Surface, s: float) -> Slice:
    """Cut the surface along b at one value of s."""
    at = np.array([between("s", s, "It is where the surface is cut.", *surface.s_range)])
    lower, upper = surface.b_span(at, np.array([SLICE_DROP]))
    b = np.linspace(lower[0], upper[0], 201)
    return Slice(
        s=at.item(),
        best_b=surface.ridge(at).item(),
        height=np.exp(surface.log_profile(at)).item(),
        width=surface.width(at).item() if surface.is_interior(at).item() else None,
        area=np.exp(surface.log_marginal(at)).item(),
        curve=Curve(b, surface.log_likelihood(at, b)),
    )


def _contours(surface: Surface, profile: Curve) -> tuple[Contour, ...]:
    s = np.stack([crowded_at_ends(*profile.span(drop)) for drop in CONTOUR_DROPS])
    left = np.array(CONTOUR_DROPS)[:, None] + surface.log_profile(s) - profile.log.max()
    lower, upper = surface.b_span(s, np.maximum(left, 0))
    return tuple(map(Contour.around, CONTOUR_DROPS, s, lower, upper))


def _beyond(count: int) -> float:
    """A Poisson mean so far above `count` that its likelihood is negligible."""
    return float(count + 8 * np.sqrt(count) + 25)
