"""A statistic's whole distribution under both hypotheses, ready to draw."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from stats_core import errors
from stats_core.errors import InputError
from stats_core.inference import checks, tails, toy_values
from stats_core.methods.asymptotic import Asymptotic
from stats_core.methods.base import Ensemble, Question
from stats_core.methods.exact import Exact, bins
from stats_core.models.base import Experiment
from stats_core.numerics import ties
from stats_core.results import Result
from stats_core.types import Floats

MAX_TOYS = 1_000_000
DRAWABLE = ("qm_prime", "qp", "q0", "qmu", "qtilde")
_ABOVE_ZERO = float(ties.beyond(np.zeros(())))


@dataclass(frozen=True, eq=False, repr=False)
class Masses(Result):
    """Probabilities under background only (row 0) and under the signal (row 1)."""

    each: Floats
    """Of each outcome or bin, shaped (2, outcomes or bins)."""
    at_zero: Floats
    """Of a one-sided statistic's point mass at q = 0, which `each` leaves out. Shaped (2,)."""


@dataclass(frozen=True, eq=False, repr=False)
class Spectrum(Result):
    """A statistic's distribution under background only and under the signal, by each method.

    Attributes
    ----------
    discrete
        Whether single outcomes are listed, rather than bins.
    q
        Rising values of the statistic: each outcome's if `discrete`, or else the bins' edges.
    exact
        The exact probabilities. None beyond one channel.
    toys
        The fractions of the toys.
    asymptotic
        The large-sample law, integrated over the same bins or around the same outcomes. None if
        the statistic has no such law.
    note
        What the reader must know of the picture, if anything.
    """

    discrete: bool
    q: Floats
    exact: Masses | None
    toys: Masses
    asymptotic: Masses | None
    note: str


class ToySample:
    """The statistic of pseudo-experiments, under background only and under the signal.

    They owe nothing to the exact distribution, and so are a check on it. Each value is kept once,
    in order, with the number of toys below it: any tail is then counted at once.
    """

    def __init__(self, null: Floats, signal: Floats) -> None:
        self.size = null.size
        self._tallies = []
        for values in map(np.sort, (null, signal)):
            below = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1], [True]]))
            self._tallies.append((values[below[:-1]], below.astype(np.int32)))

    def values(self) -> Floats:
        """Every toy's statistic, shaped (2, toys)."""
        return np.array([np.repeat(values, np.diff(below)) for values, below in self._tallies])

    def top(self, hypothesis: int, fraction: Floats) -> Floats:
        """The least value among each `fraction` of a hypothesis's highest toys."""
        values, below = self._tallies[hypothesis]
        rank = np.clip((1 - fraction) * self.size, 0, self.size - 1).astype(below.dtype)
        return np.asarray(values[below.searchsorted(rank, side="right") - 1])

    def from_cut(self, cut: Floats) -> Floats:
        """The fraction of toys at each `cut` or above, shaped (2, cuts)."""
        below = np.array([below[values.searchsorted(cut)] for values, below in self._tallies])
        return np.asarray((self.size - below) / self.size)


def draw_toys(
    experiment: Experiment,
    statistic: str,
    *,
    mu: float = 1.0,
    toys: int | ToySample = 10_000,
    seed: int = 1,
    ensemble: Ensemble = "nominal",
) -> ToySample:
    """Draw `toys` data sets under each hypothesis, and work out the statistic of each.

    Toys that are drawn already are handed back, so one sample can serve many questions.
    """
    if isinstance(toys, ToySample):
        return toys
    meaning = "It is the number of toys for each hypothesis."
    size = errors.whole("toys", toys, meaning, low=1, high=MAX_TOYS)
    seed = errors.whole("seed", seed, "It chooses the toys.")
    question = checks.ask(experiment, statistic, ensemble, None)
    if question.channel and ensemble == "nominal" and size <= toy_values.MAX_REMEMBERED:
        mu = checks.signal_strength("mu", mu, experiment, zero=statistic == "q0")
        return ToySample(*toy_values.channel_toys(question, mu, size, seed))
    draw = partial(toy_values.toys, experiment, statistic, size, mu=mu, rng=seed, ensemble=ensemble)
    return ToySample(draw(true_mu=0), draw(true_mu=mu))


def spectrum(
    experiment: Experiment,
    statistic: str,
    *,
    mu: float = 1.0,
    toys: int | ToySample = 10_000,
    seed: int = 1,
    ensemble: Ensemble = "nominal",
) -> Spectrum:
    """The exact, toy and asymptotic distributions. About 1e-4 may lie beyond each end.

    Bins are good to about 1e-3 of their content, which is for pictures; p-values do not use them.

    Parameters
    ----------
    experiment
        The model. Beyond one channel there is no exact distribution.
    statistic
        "qm_prime", "qp", "q0", "qmu" or "qtilde".
    mu
        The signal strength that is tested, and that the second hypothesis holds.
    toys
        Their number for each hypothesis, or a sample from `draw_toys`.
    seed
        The same seed gives the same toys.
    ensemble
        Whether the nuisance parameters keep their "nominal" values, or are "fitted" to the counts.
    """
    question = checks.ask(
        experiment, errors.choice("statistic", statistic, DRAWABLE), ensemble, None
    )
    mu = checks.signal_strength("mu", mu, experiment)
    sample = draw_toys(experiment, statistic, mu=mu, toys=toys, seed=seed, ensemble=ensemble)
    if question.channel:
        survival = Exact().distribution(question).survival(mu)
        counted = sample.from_cut(_cuts(question, survival))
    else:
        survival = _toy_survival(question, sample)
        counted = survival.tails

    points, one_sided = survival.points, not question.statistic.signed
    values = points[:-1] if survival.outcomes else points[1:]
    shown = np.isfinite(values) & ((ties.lowest_tie(values) > 0) | (not one_sided))
    first = int(np.argmax(shown)) if shown.any() else int(np.count_nonzero(values < np.inf))
    kept = slice(first, first + int(shown.sum()) + 1)
    q = points[kept][:-1] if survival.outcomes else points[kept]

    def masses(upper_tails: Floats) -> Masses:
        each = np.maximum(-np.diff(upper_tails, axis=1), 0.0)
        return Masses(each, np.maximum(1 - upper_tails[:, 0], 0.0) * one_sided)

    note = ""
    if np.isinf(values).any():
        note = (
            "Without background, one event proves a signal: the statistic is infinite for every "
            "outcome but n = 0, so only that one can be drawn."
        )
    asymptotic = _asymptotic_tails(question, mu, _around(q, one_sided) if survival.outcomes else q)
    return Spectrum(
        discrete=survival.outcomes,
        q=q,
        exact=masses(survival.tails[:, kept]) if counted is not survival.tails else None,
        toys=masses(counted[:, kept]),
        asymptotic=None if asymptotic is None else masses(asymptotic),
        note=note,
    )


def _cuts(question: Question, survival: bins.Survival) -> Floats:
    """The least value in each upper tail. The last tail starts just past what is drawn."""
    points = survival.points
    cuts = np.append(ties.lowest_tie(points[:-1]), ties.beyond(points[-1 - survival.outcomes]))
    return cuts if question.statistic.signed else np.maximum(cuts, _ABOVE_ZERO)


def _toy_survival(question: Question, sample: ToySample) -> bins.Survival:
    values = sample.values()
    distinct = np.unique(values)
    outcomes = distinct.size <= min(bins.MAX_OUTCOMES, sample.size // 10)
    if outcomes or not np.isfinite(distinct).any():
        points = np.append(distinct, np.inf)
    else:
        low, high = np.quantile(values[np.isfinite(values)], [bins.LEFT_OUT, 1 - bins.LEFT_OUT])
        points = bins.even_edges(low if question.statistic.signed else _ABOVE_ZERO, high)
    return bins.Survival(points, sample.from_cut(points), outcomes)


def _around(outcomes: Floats, one_sided: bool) -> Floats:
    """Edges half-way between outcomes."""
    if outcomes.size < 2:
        return np.empty(0)
    padded = np.concatenate(
        [2 * outcomes[:1] - outcomes[1], outcomes, 2 * outcomes[-1:] - outcomes[-2]]
    )
    edges = 0.5 * (padded[1:] + padded[:-1])
    return np.append(0.0, edges[1:]) if one_sided else edges


def _asymptotic_tails(question: Question, mu: float, edges: Floats) -> Floats | None:
    if not edges.size:
        return None
    tested = np.full_like(edges, mu)
    try:
        distribution = Asymptotic().distribution(question)
        at = distribution.locate(tested, edges)
        return np.exp(tails.exclusion_tails(distribution, tested, at)[::-1])
    except InputError:  # the statistic has no asymptotic law here
        return None
