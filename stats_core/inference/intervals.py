"""Two-sided confidence intervals with the ordering of Feldman and Cousins."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from stats_core.inference import checks
from stats_core.inference.guard import Guarded, guard_for
from stats_core.inference.interval_tables import next_peak
from stats_core.inference.limit_search import first_guesses, unbounded
from stats_core.methods import auto
from stats_core.methods.base import OBSERVED, Method, Question, Target
from stats_core.models.base import Experiment
from stats_core.models.single.base import is_known
from stats_core.numerics.crossing import PRECISION
from stats_core.numerics.ties import exceeds
from stats_core.progress import stages
from stats_core.report.numbers import percent, with_error
from stats_core.results import Strengths
from stats_core.types import Progress


@dataclass(frozen=True, repr=False, kw_only=True)
class Interval(Guarded):
    cl: float
    method: Method
    best: float
    """The mu >= 0 that fits best."""
    lower: float
    upper: float
    error: float

    guarded: ClassVar[tuple[str, ...]] = ("lower", "upper", "error")
    part = "interval"

    @property
    def statistics_only(self) -> bool:
        """Whether either end is that of the statistics-only interval."""
        return exceeds(self.lhc.lower, self.lower) or exceeds(self.upper, self.lhc.upper)

    def subject(self, unit: str) -> str:
        return f"{percent(self.cl)} Feldman-Cousins interval {unit}"

    def strengths(self) -> Strengths:
        return {"lower": self.lower, "best": self.best, "upper": self.upper}

    def cells(self) -> dict[str, str]:
        return {
            "lower": with_error(self.lower, self.lower and self.error),
            "best fit": with_error(self.best),
            "upper": with_error(self.upper, self.error),
        }


def interval(
    experiment: Experiment,
    cl: float = 0.90,
    method: Method | None = None,
    *,
    progress: Progress | None = None,
) -> Interval:
    """The smallest interval that holds every mu accepted by the likelihood-ratio ordering.

    An uncertain background is profiled, and each mu's ensemble uses its conditional fit. For a
    known background the upper end never rises with b, as in Feldman and Cousins's tables.

    Unless a `method` is named, the interval also holds the statistics-only one. `.lhc` is the
    result without that guard.
    """
    question = checks.as_read_by(
        method, checks.ask(experiment, "ttilde", "fitted", "interval", observed=True)
    )
    chosen, guard = auto.choose(question, method), guard_for(question, method)
    own, frozen = stages(progress, 3, guard is not None)
    lhc = _interval(question, chosen, cl, own)
    if guard is None:
        return lhc
    wider = _interval(*guard, cl, frozen, holding=(lhc.lower, lhc.upper))
    moved = (wider.lower, wider.upper) != (lhc.lower, lhc.upper)
    error = max(lhc.error, wider.error * moved)
    return replace(lhc, lower=wider.lower, upper=wider.upper, error=error, unguarded=lhc).noted()


def _interval(
    question: Question,
    method: Method,
    cl: float,
    progress: Progress,
    holding: tuple[float, float] = (math.inf, 0.0),
) -> Interval:
    """The ends are sought only outside the range that the interval is `holding` anyway."""
    alpha = checks.alpha_of(cl)
    distribution = method.distribution(question)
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

    ends = distribution.crossings([target] * len(curves), curves, alpha, progress)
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
        cl=float(cl),
        method=method,
        note=checks.reading_note(question),
        best=best,
        lower=lower + 0.0,
        upper=upper,
        error=max(PRECISION * upper, *(end.error for end in ends)),
    )
