"""The Python that a visitor can copy to draw a figure again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np

import stats_core as sc
from countlab.plots.chart import Chart
from stats_core.types import Floats


def script(
    *lines: str,
    chart: Callable[..., Chart],
    of: str,
    uses: Sequence[Callable[..., Any] | ModuleType] = (),
) -> str:
    """Return `lines`, and then one that draws `chart` with the arguments `of`.

    The imports go on top: np and sc if the lines name them, and whatever else they `use`.
    """
    body = "\n".join([*lines, f"chart = {chart.__name__}({of})"])
    paths = [
        each.__name__ if isinstance(each, ModuleType) else f"{each.__module__}.{each.__name__}"
        for each in (chart, *uses)
    ]
    imports = ["import numpy as np\n"] * ("np." in body) + ["import stats_core as sc"] * (
        "sc." in body
    )
    imports += sorted("from {0} import {2}".format(*path.rpartition(".")) for path in paths)
    return "\n".join([*imports, "", body])


def call(function: str, /, *arguments: str, **keywords: object) -> str:
    """Return a call as source. The `arguments` are source too, and the `keywords` are values."""
    named = (f"{name}={value!r}" for name, value in keywords.items())
    return f"{function}({', '.join([*arguments, *named])})"


def design_line(experiment: sc.Experiment) -> str:
    """Return the line that makes an experiment whose count plays no part."""
    return f"experiment = sc.{experiment!r}  # n is not used"


@dataclass(frozen=True)
class Spaced:
    """Evenly spaced values, which are an array to a calculation and one short call in a script."""

    space: Literal["linspace", "geomspace"]
    first: float
    last: float
    points: int

    def __array__(self, *_: object, **__: object) -> Floats:
        return np.asarray(getattr(np, self.space)(self.first, self.last, self.points))

    def __repr__(self) -> str:
        return f"np.{self.space}({self.first!r}, {self.last!r}, {self.points})"
