"""Two-sided confidence intervals with the ordering of Feldman and Cousins."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from stats_core.inference import checks
from stats_core.inference.guard import Guarded, guarded_stages
from stats_core.inference.interval_bands import ExpectedIntervals, band_settings
from stats_core.inference.interval_tables import next_peak
from stats_core.inference.limit_search import first_guesses, last_crossings, unbounded
from stats_core.methods.base import OBSERVED, Method, Question, Target
from stats_core.models.base import Experiment
from stats_core.models.single.base import is_known
from stats_core.numerics.crossing import PRECISION
from stats_core.numerics.ties import exceeds
from stats_core.progress import in_turn, stages
from stats_core.report.numbers import percent, with_error
from stats_core.results import Strengths
from stats_core.types import Progress


@dataclass(frozen=True, repr=False, kw_only=True)
class Interval(Guarded):
    """A two-sided confidence interval on mu.

    Attributes
    ----------
    cl, method
        The confidence level, and how the p-values were found.
    best
        The mu >= 0 that fits best.
    lower, upper, error
        The ends, and the numerical or sampling error on them.
    min_power, unconstrained
        If set, the upper end is at least the expected one at this quantile, and `unconstrained`
        is what it would be otherwise.
    band
        The upper ends without signal. They are computed when first asked for.
    """

    cl: float
    method: Method
    best: float
    lower: float
    upper: float
    error: float
    min_power: float | None = None
    unconstrained: float | None = None
    band: ExpectedIntervals = field(repr=False)
    shows_band: bool = field(default=False, repr=False)

    guarded: ClassVar[tuple[str, ...]] = ("lower", "upper", "error")
    part = "interval"

    @property
    def expected(self) -> tuple[float | None, ...]:
        """The upper end from -2 to +2 sigma, post-fit."""
        return self.band.expected

    @property
    def statistics_only(self) -> bool:
        """Whether either end is that of the statistics-only interval."""
        return exceeds(self.lhc.lower, self.lower) or exceeds(self.upper, self.lhc.upper)

    def subject(self, unit: str) -> str:
        kind = "power-constrained " * (self.min_power is not None)
        return f"{percent(self.cl)} {kind}Feldman-Cousins interval {unit}"

    def strengths(self) -> Strengths:
        ends: Strengths = {"lower": self.lower, "best": self.best, "upper": self.upper}
        return ends | (self.band.strengths() if self.shows_band else {})

    def with_band(self, progress: Progress | None = None) -> Self:
        """The interval with its band computed, and shown in its table and in `to_dict`."""
        self.band.compute_expected(progress)
        lhc = self.unguarded and replace(self.unguarded, shows_band=True)
        return replace(self, shows_band=True, unguarded=lhc)

    def rows(self) -> list[tuple[str, str]]:
        return super().rows() + (self.band.rows() if self.shows_band else [])

    def _names(self) -> list[str]:
        return super()._names() + ["expected"] * self.shows_band

    def cells(self) -> dict[str, str]:
        cells = {
            "lower": with_error(self.lower, self.lower and self.error),
            "best fit": with_error(self.best),
            "upper": with_error(self.upper, self.error),
        }
        if self.unconstrained is not None:
            cells["upper, unconstrained"] = with_error(self.unconstrained, self.error)
        return cells

    def constrained(self, floor: float) -> Self:
        upper, least = max(self.upper, floor), self.band.min_power
        return replace(self, upper=upper, unconstrained=self.upper, min_power=least)


def interval(
    experiment: Experiment,
    cl: float = 0.90,
    method: Method | None = None,
    *,
    min_power: float | None = None,
    progress: Progress | None = None,
) -> Interval:
    """The smallest interval that holds every mu accepted by the likelihood-ratio ordering.

    An uncertain background is profiled, and each mu's ensemble uses its conditional fit. For a
    known background the upper end never rises with b, as in Feldman and Cousins's tables.

    Unless a `method` is named, the interval also holds the statistics-only one. `.lhc` is the
    result without that guard.

    Parameters
    ----------
    experiment
        Any experiment with a signal.
    cl
        The confidence level.
    method
        `Exact()`, `Toys()` or `Asymptotic()`. By default one that is right for the input.
    min_power
        If given, the upper end is never below the expected one at this quantile, as in dark-matter
        searches (Baxter et al., arXiv:2105.00599). They take 0.1587.
    progress
        Called with the fraction of the work done.
    """
    question = checks.as_read_by(
        method, checks.ask(experiment, "ttilde", "fitted", "interval", observed=True)
    )
    band = band_settings(question, method, cl, min_power)
    ends, flooring = stages(progress, 1, min_power is not None)
    own, frozen = guarded_stages(ends, band.method, band.guards)
    found = lhc = _interval(question, band.method, band.lhc, own)
    for guard, report in in_turn(band.guards, frozen):
        wider = _interval(*guard, band, report, holding=(found.lower, found.upper))
        moved = (wider.lower, wider.upper) != (found.lower, found.upper)
        error = max(found.error, wider.error * moved)
        found = replace(lhc, lower=wider.lower, upper=wider.upper, error=error, band=band)
    if min_power is not None:
        lhc, found = map(Interval.constrained, (lhc, found), band.floor(flooring))
    return replace(found, unguarded=lhc).noted() if band.guards else lhc


def _interval(
    question: Question,
    method: Method,
    band: ExpectedIntervals,
    progress: Progress,
    holding: tuple[float, float] = (math.inf, 0.0),
) -> Interval:
    """The ends are sought only outside the range that the interval is `holding` anyway."""
    alpha = 1 - band.cl
    model, data = question.model, question.data
    best = model.fit_free(data, non_negative=True).mu.item()
    low, high = min(best, holding[0]), max(best, holding[1])

    # The lower end is the highest crossing in -mu.
    target = Target(OBSERVED, cls=False)
    (upward,) = first_guesses(question, [target], alpha / 2, rough=high > best)
    curves = [replace(upward, floor=max(high, upward.floor), values={}, cleared=set())]
    if low > upward.floor:
        first = [x - 2 * best for x in upward.first]
        curves.append(replace(upward, first=first, floor=-low, ceiling=0.0))
    for curve, is_held in zip(curves, (high > best, low < best), strict=False):
        if is_held:
            curve.first = [curve.floor, curve.floor]

    ends = last_crossings(question, method, [target] * len(curves), curves, alpha, progress)
    if (upper := ends[0].value or high) == math.inf:
        raise unbounded()
    if is_known(model) and not method.approximate:
        signal = question.experiment.signal
        upper = max(upper, next_peak(data.n.item(), data.aux.item(), alpha) / signal)
    lower = 0.0
    if len(ends) > 1:
        lower = low * (low < best) if ends[1].value is None else max(-ends[1].value, 0.0)
    return Interval(
        experiment=question.experiment,
        cl=band.cl,
        band=band,
        method=method,
        note=checks.with_reading("", question),
        best=best,
        lower=lower + 0.0,
        upper=upper,
        error=max(PRECISION * upper, *(end.error for end in ends)),
    )
