"""The rule by which each signal point gets its limit."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from stats_core.errors import InputError, choice
from stats_core.inference.interval_bands import ExpectedIntervals, expected_intervals
from stats_core.inference.intervals import interval
from stats_core.inference.limits import MIN_POWER, RULES, ExpectedLimits, checked_min_power
from stats_core.io.summary import blinded
from stats_core.methods.base import Method
from stats_core.models.base import Experiment
from stats_core.progress import stages
from stats_core.report.numbers import with_error
from stats_core.report.tables import LimitBand
from stats_core.studies.headline import find_headline
from stats_core.studies.signals.results import PointLimit
from stats_core.types import Progress

GridRule = Literal["cls", "pcl", "interval"]


@dataclass(frozen=True)
class Criterion:
    """The settings of `signal_limits` that say which limit is wanted."""

    rule: GridRule
    min_power: float | None
    blind: bool

    def __post_init__(self) -> None:
        choice("rule", self.rule, get_args(GridRule))
        if self.min_power is not None and checked_min_power(self.min_power) and self.rule == "cls":
            raise InputError("min_power", 'min_power is for the rule "pcl" or "interval".')

    def limit(
        self, experiment: Experiment, cl: float, method: Method, progress: Progress | None
    ) -> PointLimit:
        if self.rule == "interval":
            return self._upper_end(experiment, cl, method, progress)
        limit, _ = find_headline(
            experiment,
            self.rule,
            cl,
            method=method,
            min_power=self.min_power or MIN_POWER,
            blind=self.blind,
            discovery=False,
            progress=progress,
        )
        return point_limit("", limit)

    def _upper_end(
        self, experiment: Experiment, cl: float, method: Method, progress: Progress | None
    ) -> PointLimit:
        least = self.min_power
        if self.blind:
            hidden = blinded(experiment)
            band = expected_intervals(hidden, cl, method, min_power=least, progress=progress)
            return point_limit("", band)
        own, expected = stages(progress, 1, 2)
        found = interval(experiment, cl, method, min_power=least, progress=own).with_band(expected)
        lower = f"The interval starts above zero, at {with_error(found.lower)}." * (found.lower > 0)
        return point_limit("", found.band)._replace(
            observed=found.upper, lhc=found.lhc.upper, note=f"{lower} {found.own_note}".strip()
        )


def point_limit(name: str, limit: ExpectedLimits) -> PointLimit:
    observed, lhc = (
        each.seen.value or 0.0 if each.seen else math.nan for each in (limit, limit.lhc)
    )
    band = LimitBand(*limit.expected)
    how = limit.method.label, limit.own_note
    return PointLimit(name, limit.signal, observed, band, lhc, *how, kind=_kind(limit))


def _kind(limit: ExpectedLimits) -> str:
    if isinstance(limit, ExpectedIntervals):
        return "power-constrained " * (limit.rule == "pcl") + "Feldman-Cousins"
    return RULES[limit.rule]
