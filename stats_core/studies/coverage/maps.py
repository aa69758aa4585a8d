"""Coverage over the true background and the strength of its constraint."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference.checks import one_channel, signal_strength, values
from stats_core.inference.limits import MIN_POWER, Rule
from stats_core.models.base import Experiment
from stats_core.progress import in_turn, stages
from stats_core.studies.coverage.procedures import (
    MAX_COVERAGE_POINTS,
    LimitStudy,
    Procedure,
    checked_procedure,
    truths,
)
from stats_core.studies.coverage.rates import coverage, false_discovery_rate
from stats_core.types import Floats, Progress

MAX_STRENGTHS = 100


@dataclass(frozen=True, repr=False, kw_only=True)
class CoverageMap(LimitStudy):
    """`coverage` and `false_discovery_rate` are shaped (strengths, backgrounds)."""

    alpha: float
    mu: float
    b: Floats
    parameter: str
    """The name of the input whose values are in `strength`."""
    strength: Floats
    coverage: Floats
    false_discovery_rate: Floats

    derived: ClassVar[tuple[str, ...]] = ("worst",)

    @property
    def worst(self) -> float:
        return float(self.coverage.min())

    def subject(self) -> str:
        return f"Coverage of the {self.limit_name} at mu = {self.mu:g}, over b and {self.parameter}"

    def place(self, cell: np.intp, symbol: str = "") -> str:
        """Where the cell with this flat index lies, with `symbol` for the parameter's name."""
        row, column = divmod(int(cell), self.b.size)
        return f"at b = {self.b[column]:.3g}, {symbol or self.parameter} = {self.strength[row]:.3g}"

    def rows(self) -> list[tuple[str, str]]:
        excess = self.false_discovery_rate / self.alpha
        return [
            ("lowest coverage", f"{self.worst:.4f} {self.place(self.coverage.argmin())}"),
            ("most false discoveries", f"{excess.max():.3g} × alpha {self.place(excess.argmax())}"),
        ]


def coverage_map(
    experiment: Experiment,
    b: ArrayLike,
    strength: ArrayLike,
    mu: float = 1.0,
    procedure: Procedure | None = None,
    rule: Rule = "cls",
    cl: float = 0.95,
    *,
    alpha: float = 0.05,
    min_power: float = MIN_POWER,
    progress: Progress | None = None,
) -> CoverageMap:
    """Coverage and false discoveries, over the true background and the strength of its constraint.

    Parameters
    ----------
    experiment
        One channel. It supplies s and the constraint; its n is not used.
    b
        The true backgrounds, in events.
    strength
        The values to try in place of the experiment's tau, sigma_rel or sigma_b.
    mu
        The true signal strength.
    procedure, rule, cl, min_power
        As for `coverage`.
    alpha
        The p-value below which a discovery is claimed.
    progress
        Called with the fraction of the work that is done.
    """
    model, _ = one_channel(experiment)
    procedure = checked_procedure(procedure)
    if not model.strength:
        raise InputError(
            "experiment", "A known background has no constraint to vary. Use coverage instead."
        )
    parameter, mu = model.strength, signal_strength("mu", mu, experiment, zero=True)
    true_b = truths(experiment, b, mu)[0].ravel()
    meaning = f"It takes the place of {parameter}."
    strengths = values("strength", strength, MAX_STRENGTHS, errors.positive, meaning).ravel()
    if (size := strengths.size * true_b.size) > MAX_COVERAGE_POINTS:
        raise errors.TooLargeError(
            "b",
            f"The map has {size:,} points; the limit is {MAX_COVERAGE_POINTS:,}. Ask for fewer.",
        )
    inputs = {name: value for name, value in experiment.inputs.items() if name != "model"}
    designs = [model.experiment(**inputs | {parameter: each}) for each in strengths]
    covered, false = [], []
    for design, report in in_turn(designs, progress):
        first, second = stages(report, 1, 3)
        false.append(false_discovery_rate(design, true_b, procedure, alpha, progress=first))
        covered.append(
            coverage(design, true_b, mu, procedure, rule, cl, min_power=min_power, progress=second)
        )
    return CoverageMap(
        experiment=experiment,
        procedure=procedure,
        rule=rule,
        cl=float(cl),
        min_power=float(min_power),
        alpha=float(alpha),
        mu=mu,
        b=true_b,
        parameter=parameter,
        strength=strengths,
        coverage=np.array([each.lhc.coverage for each in covered]),
        false_discovery_rate=np.array([each.lhc.rate for each in false]),
    ).guarded(
        procedure,
        coverage=np.array([each.coverage for each in covered]),
        false_discovery_rate=np.array([each.rate for each in false]),
    )
