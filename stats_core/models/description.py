"""A counting analysis as plain, frozen values: what files are read into and written from.

    expected count in a channel = sum over processes of (rate * product of factors)

Signal processes are also multiplied by mu. Each factor depends on one named parameter, which
processes and channels may share.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TypeAlias

from stats_core.errors import InputError, TooLargeError, count, number, positive

MAX_CHANNELS = 200
MAX_PARAMETERS = 500


@dataclass(frozen=True)
class Gaussian:
    """The auxiliary measurement `observed` ~ Normal(parameter, sigma)."""

    observed: float = 0.0
    sigma: float = 1.0

    def __post_init__(self) -> None:
        number("observed", self.observed, "It is the measured value of the parameter.")
        meaning = "It is the width of a Gaussian constraint; for none, fix the parameter."
        positive("sigma", self.sigma, meaning)
        number("sigma", self.sigma, meaning, low=1e-30)


@dataclass(frozen=True)
class Poisson:
    """The auxiliary count `observed` ~ Poisson(tau * parameter). It may be fractional.

    `continuous` says whether its outcomes are real or whole numbers, as for `on_off`.
    """

    observed: float
    tau: float = 1.0
    continuous: bool | None = None

    def __post_init__(self) -> None:
        count("observed", self.observed, "It is the count in a control sample.")
        positive("tau", self.tau, "It is the control sample's mean when the parameter is 1.")
        if not isinstance(self.continuous, bool | None):
            given = f"{self.continuous!r:.60}"
            raise InputError("continuous", f"continuous must be True, False or None, got {given}.")
        if self.continuous and self.observed == 0:
            raise InputError(
                "continuous",
                "A continuous measurement must be above 0. An empty control sample was counted, "
                "so leave continuous unset.",
            )


@dataclass(frozen=True)
class Parameter:
    """A nuisance parameter. It floats freely without a constraint, and is fixed if low == high.

    One that a `Linear` factor or a `Poisson` constraint uses also stays at or above zero.
    """

    name: str
    constraint: Gaussian | Poisson | None = Gaussian()
    low: float = -math.inf
    high: float = math.inf
    initial: float = 1.0
    """The nominal value of a free parameter. A constrained one takes its measured value."""

    def __post_init__(self) -> None:
        number("initial", self.initial, f"It is the starting value of {self.name!r}.")
        if not self.low <= self.high or self.low == math.inf or self.high == -math.inf:
            raise InputError(
                "bounds",
                f"The bounds of {self.name!r} must run from low to high, "
                f"got [{self.low:g}, {self.high:g}].",
            )

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    @property
    def nominal(self) -> float:
        match self.constraint:
            case Gaussian(observed):
                value = observed
            case Poisson(observed, tau):
                value = observed / tau
            case None:
                value = self.initial
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Linear:
    """The parameter itself: gmN, rateParam, normfactor, shapefactor, shapesys, staterror, lumi."""

    parameter: str


@dataclass(frozen=True)
class LogNormal:
    """Combine's lnN: up ** parameter, or with `down` its blend of `down` at -1 and `up` at +1."""

    parameter: str
    up: float
    down: float | None = None

    def __post_init__(self) -> None:
        _check_shifts(self.parameter, self.up, 1.0 if self.down is None else self.down)


@dataclass(frozen=True)
class NormSys:
    """pyhf's normsys with its code4 interpolation: `down` at -1 and `up` at +1."""

    parameter: str
    up: float
    down: float

    def __post_init__(self) -> None:
        _check_shifts(self.parameter, self.up, self.down)


Factor: TypeAlias = Linear | LogNormal | NormSys


@dataclass(frozen=True)
class Process:
    """One source of events in one channel."""

    name: str
    rate: float
    factors: tuple[Factor, ...] = ()
    signal: bool = False

    def __post_init__(self) -> None:
        count("rate", self.rate, f"It is the expected number of events from {self.name!r}.")
        object.__setattr__(self, "factors", tuple(self.factors))


@dataclass(frozen=True)
class Channel:
    """One count: a region, or one bin of a histogram."""

    name: str
    observed: float
    processes: tuple[Process, ...]

    def __post_init__(self) -> None:
        count("observed", self.observed, f"It is the number of events seen in {self.name!r}.")
        object.__setattr__(self, "processes", tuple(self.processes))

    @property
    def parameter_names(self) -> set[str]:
        return {factor.parameter for process in self.processes for factor in process.factors}


@dataclass(frozen=True)
class Description:
    """Channels that share one signal strength, and the parameters that their factors name."""

    channels: tuple[Channel, ...]
    parameters: tuple[Parameter, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", tuple(self.channels))
        object.__setattr__(self, "parameters", tuple(self.parameters))
        if not self.channels:
            raise InputError("channels", "An analysis needs at least one channel, got none.")
        floating = sum(not parameter.fixed for parameter in self.parameters)
        _check_size("channels", len(self.channels), MAX_CHANNELS)
        _check_size("parameters", floating, MAX_PARAMETERS)
        _check_distinct("channels", (channel.name for channel in self.channels))
        _check_distinct("parameters", (parameter.name for parameter in self.parameters))
        declared = {parameter.name for parameter in self.parameters}
        for channel in self.channels:
            if missing := channel.parameter_names - declared:
                raise InputError(
                    "parameters",
                    f"Channel {channel.name!r} uses the parameter {min(missing)!r}, "
                    "which is not declared. Add it to the parameters.",
                )

    def renamed(self, rename: Callable[[str], str]) -> "Description":
        """With each parameter's name passed through `rename`."""

        def in_process(process: Process) -> Process:
            factors = (replace(f, parameter=rename(f.parameter)) for f in process.factors)
            return replace(process, factors=tuple(factors))

        return Description(
            tuple(replace(c, processes=tuple(map(in_process, c.processes))) for c in self.channels),
            tuple(replace(p, name=rename(p.name)) for p in self.parameters),
        )

    def select(self, *names: str) -> "Description":
        """The named channels alone, with the parameters that they use."""
        if missing := set(names) - {channel.name for channel in self.channels}:
            raise InputError("channels", f"There is no channel named {min(missing)!r}.")
        channels = tuple(channel for channel in self.channels if channel.name in names)
        used = {name for channel in channels for name in channel.parameter_names}
        return Description(channels, tuple(p for p in self.parameters if p.name in used))


def is_whole(m: float) -> bool:
    """Whether a control count is a whole number, but for the rounding of a product like tau * b."""
    return math.isclose(m, round(m), rel_tol=1e-12)


def _check_shifts(parameter: str, up: float, down: float) -> None:
    meaning = f"It multiplies a rate when {parameter!r} moves by one sigma: 1.2 means +20%."
    positive("up", up, meaning)
    positive("down", down, meaning)


def _check_size(field: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(
            field, f"An analysis may have at most {limit} {field}, got {size}. Merge or drop some."
        )


def _check_distinct(field: str, names: Iterable[str]) -> None:
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(field, f"{uses} {field} are named {name!r}. Give each its own name.")
