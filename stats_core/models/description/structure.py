"""Channels, their processes, and the parameters that they share.

    mean of a bin = sum over processes of (rate + sum of shifts) * product of factors

Signal processes are also multiplied by mu. Shifts and factors depend on named parameters, which
processes and channels may share.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from stats_core.errors import MAX_SIGNAL, InputError, TooLargeError, between, count, number
from stats_core.models.description.constraints import Constraint, Gaussian
from stats_core.models.description.factors import Factor, Formula, Modifier, Shift
from stats_core.models.description.values import Values, as_values
from stats_core.types import Floats

MAX_CHANNELS = 5_000
"""The most bins, in all channels together."""
MAX_PARAMETERS = 2_000
_WHOLE = 1e-14
_STANDARD = Gaussian()

Binned = TypeVar("Binned", bound=Modifier)


@dataclass(frozen=True)
class Parameter:
    """A nuisance parameter. It floats freely without a constraint, and is fixed if low == high.

    One that a `Linear` factor or a `Poisson` constraint uses also stays at or above zero.
    """

    name: str
    constraint: Constraint | None = _STANDARD
    low: float = -math.inf
    high: float = math.inf
    initial: float = 1.0
    """The nominal value of a free parameter. A constrained one takes its measured value."""
    suggested: tuple[float, float] | None = None
    """The bounds that another tool would apply. They are no part of the likelihood."""

    def __post_init__(self) -> None:
        number("initial", self.initial, f"It is the starting value of {self.name!r}.")
        if not self.low <= self.high or self.low == math.inf or self.high == -math.inf:
            raise InputError(
                "bounds",
                f"The bounds of {self.name!r} must run from low to high, "
                f"got [{self.low:g}, {self.high:g}].",
            )
        if self.suggested is not None:
            object.__setattr__(self, "suggested", tuple(self.suggested))

    @property
    def fixed(self) -> bool:
        return self.low == self.high

    @property
    def unbounded(self) -> bool:
        return (self.low, self.high) == (-math.inf, math.inf)

    @property
    def measured(self) -> float:
        """Its auxiliary measurement. A free parameter has none, which is stored as 0."""
        return 0.0 if self.constraint is None else self.constraint.observed

    @property
    def nominal(self) -> float:
        value = self.initial if self.constraint is None else self.constraint.estimate(self.measured)
        return min(max(value, self.low), self.high)

    def frozen(self) -> "Parameter":
        """Fixed at its nominal value."""
        return replace(self, low=self.nominal, high=self.nominal)


@dataclass(frozen=True)
class Process:
    """One source of events in one channel. Its rate may be negative."""

    name: str
    rate: Values
    factors: tuple[Factor, ...] = ()
    signal: bool = False
    shifts: tuple[Shift, ...] = ()
    clipped: bool = False
    """Whether its shifted rate and its factors are held at or above zero."""
    normalised: bool = False
    """Whether its shifts and `LogShape`s are scaled to leave its total as it is."""

    def __post_init__(self) -> None:
        meaning = f"It is the expected number of events from {self.name!r}."
        object.__setattr__(self, "rate", as_values("rate", self.rate, meaning))
        if self.signal:
            between("rate", np.abs(self.rate).max(), meaning, 0, MAX_SIGNAL)
        else:
            count("rate", np.abs(self.rate).max(), meaning)
        object.__setattr__(self, "factors", tuple(self.factors))
        object.__setattr__(self, "shifts", tuple(self.shifts))

    @property
    def rates(self) -> Floats:
        return np.array(self.rate, dtype=float, ndmin=1)

    @property
    def modifiers(self) -> tuple[Modifier, ...]:
        return (*self.shifts, *self.factors)

    @cached_property
    def parameter_names(self) -> set[str]:
        return {name for each in self.modifiers for name in each.names}

    @cached_property
    def sizes(self) -> set[int]:
        """The lengths of whatever it lists bin by bin."""
        return {len(self.rates)}.union(*(each.sizes for each in self.modifiers))

    def scaled(self, factor: float) -> "Process":
        """With this many times the events, at every value of the parameters."""
        if factor == 1:
            return self
        shifts = tuple(each.scaled(factor) for each in self.shifts)
        return replace(self, rate=np.multiply(self.rate, factor).tolist(), shifts=shifts)


@dataclass(frozen=True)
class Channel:
    """A region: one count, or a histogram of them."""

    name: str
    observed: Values
    processes: tuple[Process, ...]
    control: bool | None = None
    """Whether it is a control region. If None, its name and its share of the signal decide."""

    def __post_init__(self) -> None:
        meaning = f"It is the number of events seen in {self.name!r}."
        given = np.array(as_values("observed", self.observed, meaning))
        # Histograms often hold whole counts with the rounding errors of a rescaling.
        observed = np.where(np.abs(given - given.round()) < _WHOLE * given, given.round(), given)
        object.__setattr__(self, "observed", as_values("observed", observed.tolist(), meaning))
        for extreme in (self.counts.min(), self.counts.max()):
            count("observed", extreme, meaning)
        object.__setattr__(self, "processes", tuple(self.processes))
        for process in self.processes:
            if wrong := process.sizes - {self.size}:
                raise InputError(
                    "rate",
                    f"Channel {self.name!r} has {self.size} bins, but {process.name!r} lists "
                    f"{min(wrong)} values. Give one for each bin.",
                )

    @property
    def counts(self) -> Floats:
        return np.array(self.observed, dtype=float, ndmin=1)

    @property
    def size(self) -> int:
        return len(self.observed) if isinstance(self.observed, tuple) else 1

    @property
    def bin_names(self) -> tuple[str, ...]:
        if not isinstance(self.observed, tuple):
            return (self.name,)
        return tuple(f"{self.name}[{index}]" for index in range(self.size))

    def with_processes(self, change: Callable[[Process], Process]) -> "Channel":
        """With what `change` makes of each process."""
        return replace(self, processes=tuple(map(change, self.processes)))

    @cached_property
    def parameter_names(self) -> set[str]:
        return set[str]().union(*(each.parameter_names for each in self.processes))

    def by_bin(self) -> list["Channel"]:
        """Each bin as a channel of its own."""
        return [
            Channel(name, n, tuple(_process_in_bin(p, k) for p in self.processes), self.control)
            for k, (name, n) in enumerate(zip(self.bin_names, self.counts, strict=True))
        ]


@dataclass(frozen=True)
class Correlation:
    """The correlation matrix of the Gaussian measurements of some unbounded parameters."""

    parameters: tuple[str, ...]
    matrix: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        meaning = "It holds the correlation of each pair of parameters."
        rows = tuple(as_values("matrix", row, meaning) for row in self.matrix)
        object.__setattr__(self, "parameters", tuple(self.parameters))
        object.__setattr__(self, "matrix", rows)
        size = len(self.parameters)
        if {len(rows), *map(np.size, rows)} != {size}:
            raise InputError("matrix", f"matrix must have {size} rows of {size} values. {meaning}")
        matrix = np.array(rows)
        if not (np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)):
            raise InputError("matrix", "matrix must be symmetric, with ones on its diagonal.")
        if np.linalg.eigvalsh(matrix)[0] < -1e-9:
            raise InputError("matrix", "matrix must be positive definite, as correlations are.")

    def among(self, names: set[str]) -> "Correlation | None":
        """The part that concerns these parameters, if two or more of them are in it."""
        kept = [index for index, name in enumerate(self.parameters) if name in names]
        matrix = np.array(self.matrix)[np.ix_(kept, kept)].tolist()
        return Correlation(tuple(self.parameters[i] for i in kept), matrix) if kept[1:] else None


@dataclass(frozen=True)
class Description:
    """Channels that share one signal strength, and the parameters that they name."""

    channels: tuple[Channel, ...]
    parameters: tuple[Parameter, ...] = ()
    correlations: tuple[Correlation, ...] = ()

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, tuple(getattr(self, field.name)))
        if not self.channels:
            raise InputError("channels", "An analysis needs at least one channel, got none.")
        floating = sum(not parameter.fixed for parameter in self.parameters)
        bins = sum(channel.size for channel in self.channels)
        _check_size("channels", "channels or bins", bins, MAX_CHANNELS)
        _check_size("parameters", "parameters", floating, MAX_PARAMETERS)
        _check_distinct("channels", (channel.name for channel in self.channels))
        _check_distinct("parameters", (parameter.name for parameter in self.parameters))
        declared = {parameter.name: parameter for parameter in self.parameters}
        for channel in self.channels:
            if missing := {name for name in channel.parameter_names if name not in declared}:
                raise InputError(
                    "parameters",
                    f"Channel {channel.name!r} uses the parameter {min(missing)!r}, "
                    "which is not declared. Add it to the parameters.",
                )
        for name in (name for each in self.correlations for name in each.parameters):
            parameter = declared.pop(name, None)
            if not (parameter and parameter.unbounded and type(parameter.constraint) is Gaussian):
                raise InputError(
                    "correlations",
                    f"{name!r} is correlated, so it must be declared with a Gaussian constraint "
                    "and no bounds, and be in one matrix only.",
                )

    @property
    def counts(self) -> Floats:
        return np.concatenate([channel.counts for channel in self.channels])

    @property
    def bin_names(self) -> tuple[str, ...]:
        return tuple(name for channel in self.channels for name in channel.bin_names)

    def select(self, *names: str) -> "Description":
        """The named channels alone, with the parameters that they use."""
        wanted = set(names)
        if missing := wanted - {channel.name for channel in self.channels}:
            raise InputError("channels", f"There is no channel named {min(missing)!r}.")
        return self.with_channels(each for each in self.channels if each.name in wanted)

    def with_channels(self, channels: Iterable[Channel]) -> "Description":
        """With these in place of its own, and only the parameters that they use."""
        channels = tuple(channels)
        used = {name for channel in channels for name in channel.parameter_names}
        correlations = tuple(filter(None, (each.among(used) for each in self.correlations)))
        parameters = tuple(parameter for parameter in self.parameters if parameter.name in used)
        return Description(channels, parameters, correlations)

    def with_processes(self, change: Callable[[Process], Process]) -> "Description":
        """With what `change` makes of each process."""
        return replace(self, channels=tuple(each.with_processes(change) for each in self.channels))

    def background(self) -> "Description":
        """Without the signal, and the parameters that only it uses."""
        return self.with_channels(
            replace(each, processes=tuple(p for p in each.processes if not p.signal))
            for each in self.channels
        )

    def renamed(self, rename: Callable[[str], str]) -> "Description":
        """The same model, with each parameter under the name that `rename` gives it."""

        def process(old: Process) -> Process:
            factors = tuple(each.renamed(rename) for each in old.factors)
            return replace(
                old, factors=factors, shifts=tuple(s.renamed(rename) for s in old.shifts)
            )

        return Description(
            tuple(c.with_processes(process) for c in self.channels),
            tuple(replace(p, name=rename(p.name)) for p in self.parameters),
            tuple(
                replace(c, parameters=tuple(map(rename, c.parameters))) for c in self.correlations
            ),
        )

    def with_signal_factors(self, factors: Mapping[Parameter, Factor]) -> "Description":
        """With these new parameters, whose factors multiply every signal process."""

        def extended(old: Process) -> Process:
            return replace(old, factors=(*old.factors, *factors.values())) if old.signal else old

        channels = tuple(each.with_processes(extended) for each in self.channels)
        return replace(self, channels=channels, parameters=(*self.parameters, *factors))

    def with_counts(self, counts: Floats) -> "Description":
        """The same model with other observed counts, one for each bin."""
        parts = np.split(counts, np.cumsum([channel.size for channel in self.channels])[:-1])
        channels = tuple(
            replace(channel, observed=tuple(n) if isinstance(channel.observed, tuple) else n.item())
            if (n != channel.counts).any()
            else channel
            for channel, n in zip(self.channels, parts, strict=True)
        )
        return replace(self, channels=channels)

    def with_suggested_bounds(self) -> "Description":
        """The model with each floating parameter held within the bounds suggested for it."""
        parameters = tuple(
            replace(p, low=max(p.low, p.suggested[0]), high=min(p.high, p.suggested[1]))
            if p.suggested and not p.fixed
            else p
            for p in self.parameters
        )
        return replace(self, parameters=parameters)

    def by_bin(self) -> "Description":
        """The same model with each bin as a channel of its own."""
        return replace(self, channels=tuple(one for c in self.channels for one in c.by_bin()))


def _process_in_bin(process: Process, index: int) -> Process:
    if process.normalised and len(process.rates) > 1:
        raise InputError(
            "channels",
            f"The histogram of {process.name!r} is normalised as a whole, so its bins cannot be "
            "taken one at a time.",
        )

    def within(modifiers: Iterable[Binned]) -> tuple[Binned, ...]:
        kept = []
        for each in modifiers:
            listed = () if isinstance(each, Formula) else vars(each).items()
            own: dict[str, Any] = {k: v[index] for k, v in listed if isinstance(v, tuple)}
            if own.get("parameter", "") is not None:
                kept.append(replace(each, **own) if own else each)  # type: ignore[type-var]
        return tuple(kept)

    rate = process.rates[index]
    return replace(
        process, rate=rate, factors=within(process.factors), shifts=within(process.shifts)
    )


def _check_size(field: str, things: str, size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(
            field, f"An analysis may have at most {limit} {things}, got {size}. Merge or drop some."
        )


def _check_distinct(field: str, names: Iterable[str]) -> None:
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(field, f"{uses} {field} are named {name!r}. Give each its own name.")
