"""Two-sided confidence intervals with the ordering of Feldman and Cousins."""

import math
from dataclasses import dataclass, replace

import numpy as np

from stats_core.inference import tails
from stats_core.inference.interval_tables import next_peak
from stats_core.inference.results import Result, method_name, with_error
from stats_core.inference.search import OBSERVED, Target, first_guesses, require_bounded
from stats_core.inference.toy_search import ToyTest, find_crossing
from stats_core.methods import default
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import Method
from stats_core.methods.toys import Toys
from stats_core.models.base import Experiment
from stats_core.models.known import Known
from stats_core.numerics.crossing import PRECISION, highest_crossings
from stats_core.numerics.progress import stages
from stats_core.numerics.roots import Indices
from stats_core.types import Floats, Progress


@dataclass(frozen=True, repr=False, kw_only=True)
class Interval(Result):
    cl: float
    method: Method
    best: float
    """The mu >= 0 that fits best."""
    lower: float
    upper: float
    error: float

    def title(self) -> str:
        return f"{100 * self.cl:.10g}% Feldman-Cousins interval on mu ({method_name(self.method)})"

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("lower", with_error(self.lower, self.lower and self.error)),
            ("best fit", with_error(self.best)),
            ("upper", with_error(self.upper, self.error)),
        ]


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
    """
    question = tails.ask(experiment, "ttilde", "fitted", "interval")
    alpha = tails.alpha_of(cl)
    method = default.choose(question, method)
    distribution = method.distribution(question)
    model, data = question.model, question.data
    best = model.fit_free(data, non_negative=True).mu.item()

    # The lower end is the highest crossing in -mu.
    (upward,) = first_guesses(question, [Target(OBSERVED, False)], alpha / 2, rough=False)
    curves = [replace(upward, floor=max(best, upward.floor), values={}, cleared=set())]
    if best > upward.floor:
        first = [x - 2 * best for x in upward.first]
        curves.append(replace(upward, first=first, floor=-best, ceiling=0.0))

    def margin(which: Indices, x: Floats) -> Floats:
        mu = np.abs(x)
        log_p = distribution.log_tail(mu, mu, distribution.observed(mu))
        return np.maximum(log_p, -1e6) - math.log(alpha)

    def envelope(which: Indices, left: Floats, right: Floats) -> Floats:
        mu, other = np.abs([np.concatenate([left, right]), np.concatenate([right, left])])
        at = distribution.observed(mu)
        log_p = distribution.log_union(mu, mu, at, other, np.roll(at, left.size))
        return np.asarray(log_p.reshape(2, -1).max(axis=0) - math.log(alpha))

    sampling = [0.0]
    if isinstance(method, Toys):
        test, reports = (
            ToyTest(question, method, alpha, False),
            stages(progress, *[1] * len(curves)),
        )
        ends = [find_crossing(test, *each) for each in zip(curves, reports, strict=True)]
        (upper, *rest), sampling = [end for end, _ in ends], [error for _, error in ends]
    else:
        upper, *rest = highest_crossings(
            curves, margin, envelope if distribution.toothed else None, progress
        )
    upper = upper or best
    require_bounded([upper])
    if isinstance(model, Known) and not isinstance(method, Asymptotic):
        upper = max(upper, next_peak(data.n.item(), data.aux.item(), alpha) / model.s)
    lower = max(-rest[0], 0.0) if rest and rest[0] is not None else 0.0
    return Interval(
        experiment=experiment,
        cl=float(cl),
        method=method,
        note=tails.counts_note(question),
        best=best,
        lower=lower + 0.0,
        upper=upper,
        error=max(PRECISION * upper, *sampling),
    )
