"""Exact distributions for one channel, by summation: no Monte Carlo and no large-sample formula."""

from dataclasses import dataclass

from stats_core.errors import InputError
from stats_core.methods.base import Method, Question
from stats_core.methods.exact.counts import CountDistribution
from stats_core.methods.exact.joint import JointDistribution
from stats_core.methods.exact.summed import Summed
from stats_core.statistics.profile import ProfileStatistic
from stats_core.types import Progress


@dataclass(frozen=True)
class Exact(Method):
    """Sums over every outcome of one channel. Good to about 1e-7, however far the tail."""

    name, exact = "exact", True

    def distribution(self, question: Question, progress: Progress | None = None) -> Summed:
        model, statistic = question.channel, question.statistic
        if model is None:
            raise InputError(
                "method",
                "The exact method needs one channel with at most one uncertainty, on its "
                "background. Use toys, or leave the method unset.",
            )
        if isinstance(statistic, ProfileStatistic) and not model.known:
            return JointDistribution(question, model, statistic)
        return CountDistribution(question, model)
