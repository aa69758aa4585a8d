"""The signal, or the exposure, at which the median significance reaches a given Z."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from stats_core import errors
from stats_core.models.base import Experiment
from stats_core.numerics.roots import Bracket, narrow
from stats_core.progress import stages
from stats_core.report.numbers import with_error
from stats_core.results import ExperimentResult
from stats_core.studies.sensitivity.scaling import (
    MAX_EXACT_EVENTS,
    UNCERTAINTIES,
    Plan,
    Uncertainty,
)
from stats_core.types import Progress

MAX_Z = 20.0
_FEWEST_EVENTS = 1e-9
_ASIMOV_PRECISION, _EXACT_PRECISION = 1e-9, 1e-4
"""Relative, on a signal or an exposure."""


@dataclass(frozen=True, repr=False, kw_only=True)
class DiscoveryReach(ExperimentResult):
    """What a discovery needs. A value of None is out of reach, and `note` says why.

    Attributes
    ----------
    signal_asimov, signal_exact
        The signal, in events at the present exposure, whose median significance is `z`.
    exposure_asimov, exposure_exact
        The exposure at which the given signal has that median.
    z_ceiling
        What the Asimov significance tends to at unlimited exposure.
    """

    z: float
    uncertainty: Uncertainty
    exact: bool
    signal_asimov: float | None
    signal_exact: float | None
    exposure_asimov: float | None
    exposure_exact: float | None
    z_ceiling: float

    def title(self) -> str:
        return f"Needed for a median {self.z:g} sigma ({UNCERTAINTIES[self.uncertainty]})"

    def rows(self) -> list[tuple[str, str]]:
        rows = [
            ("signal events, Asimov", self.signal_asimov),
            ("signal events, exact", self.signal_exact),
            ("exposure, Asimov", self.exposure_asimov),
            ("exposure, exact", self.exposure_exact),
        ]
        return [
            (label, "none (see the note)" if value is None else with_error(value))
            for label, value in (rows if self.exact else rows[::2])
        ]


def discovery_reach(
    experiment: Experiment,
    z: float = 5.0,
    uncertainty: Uncertainty = "shrinks",
    *,
    exact: bool = True,
    progress: Progress | None = None,
) -> DiscoveryReach:
    """The signal, or else the exposure, that gives an even chance of at least `z` sigma.

    Counts are whole, so the exact median rises with exposure in steps, and dips between them. The
    answer is where it stops falling back below `z`.

    Parameters
    ----------
    experiment
        One channel. It supplies s and the constraint; its n is not used.
    z
        The significance to reach.
    uncertainty
        As for `sensitivity`.
    exact
        Whether to add the exact values to the Asimov ones.
    progress
        Called with the fraction of the work that is done.
    """
    plan = Plan.of(experiment, uncertainty)
    meaning = "It is the significance to reach, such as 3 or 5."
    z = errors.between("z", errors.positive("z", z, meaning), meaning, 0.5, MAX_Z)
    more_signal = _Growth(plan.with_signal, plan.b, 1.0, z)
    more_exposure = _Growth(plan.at_exposure, 0.0, plan.events, z)
    ceiling = plan.z_ceiling()
    signal, exposure = more_signal.asimov(), more_exposure.asimov() if ceiling > z else None
    signal_exact = exposure_exact = None
    if exact:
        first, second = stages(progress, 1, 1)
        signal_exact = more_signal.exact(signal)
        first(1)
        exposure_exact = more_exposure.exact(exposure)
        second(1)

    notes = []
    if signal == 0:
        notes.append("Without background any event is a discovery; the median count must reach 1.")
    if ceiling <= z and exposure_exact is None:
        notes.append(
            f"No exposure reaches {z:g} sigma: with this uncertainty on the background, the "
            f"Asimov significance levels off at {ceiling:.3g}. Measure the background better."
        )
    elif ceiling <= z:
        notes.append(
            f"The Asimov significance levels off at {ceiling:.3g}; only the exact median passes it."
        )
    if signal is None or (exposure is None and ceiling > z):
        notes.append(f"The search for {z:g} sigma stops at {errors.MAX_COUNT:g} expected events.")
    if exact and (signal_exact is None or (exposure_exact is None and ceiling > z)):
        notes.append(
            f"The exact median is summed up to {MAX_EXACT_EVENTS:,} expected events, and does not "
            f"reach {z:g} sigma within them."
        )
    return DiscoveryReach(
        experiment=experiment,
        z=z,
        uncertainty=uncertainty,
        exact=bool(exact),
        signal_asimov=signal,
        signal_exact=signal_exact,
        exposure_asimov=exposure,
        exposure_exact=exposure_exact,
        z_ceiling=ceiling,
        note=" ".join(notes),
    )


@dataclass(frozen=True)
class _Growth:
    """Plans that expect offset + rate * x events, and the x at which they reach `z`."""

    plan: Callable[[float], Plan]
    offset: float
    rate: float
    z: float

    def asimov(self) -> float | None:
        def surplus(log_x: float) -> float:
            return math.log(max(self.plan(math.exp(log_x)).z_asimov(), 1e-300) / self.z)

        low, high = (math.log(each / self.rate) for each in (_FEWEST_EVENTS, errors.MAX_COUNT))
        if surplus(high) < 0:
            return None
        return 0.0 if surplus(low) >= 0 else math.exp(_root(surplus, low, high, _ASIMOV_PRECISION))

    def exact(self, guess: float | None) -> float | None:
        def surplus(x: float) -> float:
            return self.plan(x).surplus(self.z) if x > 0 else -self.z

        def trough(count: float) -> float:
            """The last x at which the median n is still `count`: the bottom of a tooth."""
            mean = float(special.gammaincinv(count + 1, 0.5)) * (1 - 1e-8) if count >= 0 else 0
            return max(mean - self.offset, 0.0) / self.rate

        start = math.inf if guess is None else self.offset + self.rate * guess
        if start > 2 * MAX_EXACT_EVENTS and guess is not None:
            return None
        low, high = -1.0, math.ceil(min(start, MAX_EXACT_EVENTS))
        while surplus(trough(high)) < 0:
            if high >= MAX_EXACT_EVENTS:
                return None
            low, high = high, min(math.ceil(2 * high - self.offset + 1), MAX_EXACT_EVENTS)
        count = _root(lambda count: surplus(trough(count)), low, high, None)
        return _root(surplus, trough(count - 1), trough(count), _EXACT_PRECISION * trough(count))


def _root(
    function: Callable[[float], float], low: float, high: float, width: float | None
) -> float:
    """Where `function` has risen to zero, to within `width` or else a whole number."""
    bracket = Bracket.between(np.array([low], dtype=float), np.array([high], dtype=float))
    goal = None if width is None else np.array([width])
    return narrow(lambda x, _: np.array([function(x.item())]), bracket, goal).high.item()
