"""What a parameter does to a process: factors multiply its rate, and shifts add to it.

A new kind is one subclass of `Modifier` that writes itself as a weighted sum of features.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from stats_core.errors import InputError, number, positive
from stats_core.models.description.features import (
    Blend,
    Code4,
    Feature,
    Identity,
    InQuadrature,
    Logarithm,
    Share,
)
from stats_core.models.description.values import Values, as_values
from stats_core.types import Floats

Names: TypeAlias = str | tuple[str | None, ...]
"""One parameter, or one for each bin with None for a bin that has none."""

Stage: TypeAlias = Literal["shift", "shape", "bin shift", "factor"]
"""The order in which parts act. "shape" and "factor" multiply, so their sums are logarithms."""

_COMBINE_WIDTH = 0.5
"""Combine blends the two sides of an lnN within this distance of zero."""


class Part(NamedTuple):
    """A feature and its weight: in one `bin`, or else in each."""

    stage: Stage
    feature: Feature
    weight: Any
    bin: int | None = None


class Modifier(ABC):
    parameter: Any

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters that it depends on."""
        if isinstance(self.parameter, str):
            return (self.parameter,)
        return tuple(name for name in self.parameter if name is not None)

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """The same, with each parameter under the name that `rename` gives it."""
        old = self.parameter
        new = rename(old) if isinstance(old, str) else tuple(each and rename(each) for each in old)
        return replace(self, parameter=new)  # type: ignore[type-var]

    @property
    def sizes(self) -> set[int]:
        """The lengths of whatever it lists bin by bin."""
        return {len(each) for each in vars(self).values() if isinstance(each, tuple)}

    @abstractmethod
    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        """Its features and their weights. `fixed` has the values of the fixed parameters."""


class Factor(Modifier):
    """Multiplies a rate."""


@dataclass(frozen=True)
class Linear(Factor):
    """The parameter itself, or a `power` of it. It stays at or above zero.

    This is gmN, rateParam, normfactor, shapefactor, shapesys, staterror and lumi.
    """

    parameter: Names
    power: float = 1

    def __post_init__(self) -> None:
        _store_names(self)
        number("power", self.power, "It is the power of the parameter in the factor.")

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        for index, name in _by_bin(self.parameter):
            yield Part("factor", Logarithm(name), self.power, index)


@dataclass(frozen=True)
class LogNormal(Factor):
    """Combine's lnN: up ** parameter, or with `down` its blend of `down` at -1 and `up` at +1."""

    parameter: str
    up: float
    down: float | None = None

    def __post_init__(self) -> None:
        _check_ratios(self.parameter, self.up, 1.0 if self.down is None else self.down)

    @property
    def symmetric(self) -> bool:
        """Whether it is the plain exponential up ** parameter."""
        return self.down is None or math.isclose(self.up * self.down, 1, rel_tol=1e-14)

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        fall = None if self.symmetric else math.log(self.down or 1)
        return _blended("factor", self.parameter, math.log(self.up), fall, _COMBINE_WIDTH)


@dataclass(frozen=True)
class NormSys(Factor):
    """pyhf's normsys with its code4 interpolation: `down` at -1 and `up` at +1."""

    parameter: str
    up: float
    down: float

    def __post_init__(self) -> None:
        _check_ratios(self.parameter, self.up, self.down)

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        if not self.up == self.down == 1:
            yield Part("factor", Code4(self.parameter, self.up, self.down), 1.0)


@dataclass(frozen=True)
class LogShape(Factor):
    """Combine's shapeN: ratios at +1 and -1 for each bin, blended in logarithms within `width`."""

    parameter: str
    up: Values
    down: Values
    width: float = 1.0

    def __post_init__(self) -> None:
        _store_sides(self, f"It multiplies a rate when {self.parameter!r} moves by one sigma.")
        _check_ratios(self.parameter, float(np.min(self.up)), float(np.min(self.down)))

    @property
    def sides(self) -> Floats:
        """Its ratios at +1 and at -1, shaped like those of a `Shift`."""
        return np.reshape(np.broadcast_arrays(self.up, self.down), (2, -1))

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        return _blended("shape", self.parameter, np.log(self.up), np.log(self.down), self.width)


@dataclass(frozen=True)
class Formula(Factor):
    """`expression` of the parameters' values, held above zero. It must work on arrays."""

    parameters: tuple[str, ...]
    expression: Callable[..., Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        if not self.parameters:
            raise InputError("parameters", "A formula needs at least one parameter, got none.")

    @property
    def names(self) -> tuple[str, ...]:
        return self.parameters

    @property
    def sizes(self) -> set[int]:
        return set()

    def renamed(self, rename: Callable[[str], str]) -> Self:
        return replace(self, parameters=tuple(map(rename, self.parameters)))

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        arguments = tuple(fixed.get(name, name) for name in self.parameters)
        if all(name in fixed for name in self.parameters):
            arguments = self.parameters
        for name in dict.fromkeys(each for each in arguments if isinstance(each, str)):
            yield Part("factor", Share(name, arguments, self.expression), 1.0)


@dataclass(frozen=True)
class Shift(Modifier):
    """Adds `up` events at +1 and `down` at -1, blended within `width`. Without `down` it is linear.

    This is pyhf's histosys with its code4p interpolation, and Combine's shape.
    """

    parameter: Names
    up: Values
    down: Values | None = None
    width: float = 1.0

    def __post_init__(self) -> None:
        _store_names(self)
        _store_sides(self, "It is the change in a rate when its parameter moves by one sigma.")

    @property
    def sides(self) -> Floats:
        """What it adds at +1 and at -1, shaped (2, bins), or (2, 1) if all bins are alike."""
        down = np.negative(self.up) if self.down is None else self.down
        return np.reshape(np.broadcast_arrays(self.up, down), (2, -1))

    def scaled(self, factor: Floats | float) -> Self:
        down = None if self.down is None else np.multiply(self.down, factor).tolist()
        return replace(self, up=np.multiply(self.up, factor).tolist(), down=down)

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        up, down = np.array(self.up), None if self.down is None else np.array(self.down)
        for index, name in _by_bin(self.parameter):
            if index is None:
                yield from _blended("shift", name, up, down, self.width)
                continue
            rise, fall = (a if a is None or not a.ndim else a[index] for a in (up, down))
            for part in _blended("bin shift", name, rise, fall, self.width):
                yield part._replace(bin=index)


@dataclass(frozen=True)
class Pooled(Shift):
    """Combine's autoMCStats: `up` holds the errors of a simulated process.

    The processes that share a bin's parameter move its mean by their errors in quadrature, each
    times its present factors. `threshold` and `with_signal` record how the bins were chosen.
    """

    threshold: float = 0.0
    with_signal: bool = False

    def parts(self, fixed: Mapping[str, float]) -> Iterator[Part]:
        errors = np.array(self.up, ndmin=1)
        for index, name in _by_bin(self.parameter):
            yield Part("bin shift", InQuadrature(name), errors[index or 0], index or 0)


def _blended(stage: Stage, name: str, up: Any, down: Any, width: float) -> Iterator[Part]:
    if down is None:
        yield Part(stage, Identity(name), up)
    else:
        yield Part(stage, Identity(name), (up - down) / 2)
        yield Part(stage, Blend(name, width), (up + down) / 2)


def _by_bin(names: Names) -> list[tuple[int | None, str]]:
    if isinstance(names, str):
        return [(None, names)]
    return [(index, name) for index, name in enumerate(names) if name is not None]


def _store_names(modifier: Modifier) -> None:
    if not isinstance(modifier.parameter, str):
        object.__setattr__(modifier, "parameter", tuple(modifier.parameter))


def _store_sides(modifier: LogShape | Shift, meaning: str) -> None:
    positive("width", modifier.width, "Within it, the two sides are blended.")
    for side in ("up", "down") if modifier.down is not None else ("up",):
        object.__setattr__(modifier, side, as_values(side, getattr(modifier, side), meaning))


def _check_ratios(parameter: str, up: float, down: float) -> None:
    meaning = f"It multiplies a rate when {parameter!r} moves by one sigma: 1.2 means +20%."
    positive("up", up, meaning)
    positive("down", down, meaning)
