"""The upper ends of the Feldman-Cousins intervals that background alone would give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stats_core.inference import checks
from stats_core.inference.guard import guards_for
from stats_core.inference.interval_tables import next_peak
from stats_core.inference.limit_search import higher
from stats_core.inference.limits import MIN_POWER, ExpectedLimits, checked_min_power
from stats_core.methods import auto
from stats_core.methods.base import Ensemble, Limit, Method, Question
from stats_core.methods.exact import Exact
from stats_core.models.base import Experiment
from stats_core.models.single.base import is_known
from stats_core.report.numbers import percent
from stats_core.types import Progress


@dataclass(frozen=True, repr=False, kw_only=True)
class ExpectedIntervals(ExpectedLimits):
    """`.expected` holds the upper ends, from -2 to +2 sigma."""

    def at_levels(
        self, levels: Sequence[float], progress: Progress | None, guarding: Sequence[Limit] = ()
    ) -> list[Limit]:
        ends = super().at_levels(levels, progress, guarding)
        question, method = self.guards[0] if guarding else (self.question, self.method)
        if not is_known(question.model) or method.approximate:
            return ends
        # As in Feldman and Cousins's tables, an upper end never rises with the background.
        floored = np.maximum(levels, self.min_power * (self.rule == "pcl"))
        counts = Exact().distribution(question).positions(np.ones_like(floored), floored)
        b, signal = question.data.aux.item(), question.experiment.signal
        peaks = [Limit(next_peak(n, b, 1 - self.cl) / signal, 0.0) for n in counts.tolist()]
        return list(map(higher, ends, peaks))

    def floor(self, progress: Progress | None = None) -> tuple[float, float]:
        """The upper end at the quantile `min_power`: without the guard, and with it."""
        ends = self.at_levels([self.min_power], progress)
        guarded = self.at_levels([self.min_power], None, ends) if self.guards else ends
        return ends[0].value or 0.0, guarded[0].value or 0.0

    def subject(self, unit: str) -> str:
        kind = "power-constrained " * (self.rule == "pcl")
        return f"Upper end of the {percent(self.cl)} {kind}Feldman-Cousins interval {unit}"

    def settings(self) -> list[str]:
        return []


def band_settings(
    question: Question, method: Method | None, cl: float, min_power: float | None
) -> ExpectedIntervals:
    """A band of which nothing is computed yet."""
    checks.alpha_of(cl)
    blind = question.ensemble == "nominal"
    band = ExpectedIntervals(
        experiment=question.experiment,
        rule="plain" if min_power is None else "pcl",
        cl=float(cl),
        statistic=question.statistic.name,
        method=auto.choose(question, method, blind=blind),
        ensemble=question.ensemble,
        min_power=MIN_POWER if min_power is None else checked_min_power(min_power),
        guards=guards_for(question, method, blind=blind),
    )
    return replace(band, unguarded=replace(band, guards=())) if band.guards else band


def expected_intervals(
    experiment: Experiment,
    cl: float = 0.90,
    method: Method | None = None,
    *,
    min_power: float | None = None,
    ensemble: Ensemble = "nominal",
    progress: Progress | None = None,
) -> ExpectedIntervals:
    """The band of an interval's upper end. By default it is pre-fit: blind to the observed counts.

    Parameters
    ----------
    experiment, cl, method, min_power
        As for `interval`.
    ensemble
        "nominal", or "fitted" for the band that goes with an observed interval.
    progress
        Called with the fraction of the work done.
    """
    question = checks.as_read_by(method, checks.ask(experiment, "ttilde", ensemble, "interval"))
    band = band_settings(question, method, cl, min_power)
    band.compute_expected(progress)
    return band
