"""Toy values of a statistic, for users who want the sample itself."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from stats_core import errors
from stats_core.inference import checks
from stats_core.methods.base import Ensemble, Question
from stats_core.methods.toys import to_seed
from stats_core.methods.toys.importance import Plain, batch_size
from stats_core.models.base import Data, Experiment
from stats_core.models.single.base import OneChannel
from stats_core.numerics import poisson
from stats_core.statistics.base import Statistic
from stats_core.types import Floats, Seed

MAX_RETURNED = 10**9
MAX_REMEMBERED = 25_000
"""The most toys that `channel_toys` takes. What it remembers then stays under 30 MB."""


def toys(
    experiment: Experiment,
    statistic: str = "qp",
    size: int = 100_000,
    *,
    true_mu: float = 0.0,
    mu: float = 1.0,
    rng: Seed = None,
    ensemble: Ensemble = "fitted",
) -> Floats:
    """The statistic that tests `mu`, for each of `size` pseudo-experiments made with `true_mu`.

    Parameters
    ----------
    experiment
        Any experiment.
    statistic
        "qp", "q0", "qmu", "qtilde", "ttilde", "qm_prime" or "qm".
    size
        The number of pseudo-experiments.
    true_mu, mu
        The signal strength that they are drawn with, and the one that is tested.
    rng
        A seed, or a numpy Generator.
    ensemble
        Where pseudo-experiments have their nuisance parameters: "fitted" to the observed data, or
        "nominal", as they were given.
    """
    question = checks.ask(experiment, statistic, ensemble, None)
    tested = np.array([checks.signal_strength("mu", mu, experiment, zero=statistic == "q0")])
    true_mu = checks.signal_strength("true_mu", true_mu, experiment, zero=True)
    meaning = "Each toy takes 8 bytes; the Toys method counts any number in bounded memory."
    values = np.empty(errors.whole("size", size, meaning, low=1, high=MAX_RETURNED))
    pool, step, seed = Plain(question, true_mu), batch_size(question), to_seed(rng)
    for start in range(0, values.size, step):  # the same streams as those that `Toys` counts
        part = values[start : start + step]
        data = pool.sample(part.size, np.random.default_rng([seed, true_mu > 0, start]))
        part[:] = question.statistic(question.model, data, tested)
    return values


def channel_toys(question: Question, mu: float, size: int, seed: int) -> tuple[Floats, Floats]:
    """The statistic of one channel's nominal toys, under background only and under `mu`.

    A count is the background's events plus the signal's. Each part is drawn once and remembered,
    since a slider changes only one of them.
    """
    model, statistic = question.channel, question.statistic
    assert model is not None
    null, beside = _background_events(
        replace(model, s=1.0), question.data.aux.item(), statistic, size, seed
    )
    both = Data(beside.n + _signal_events(mu * model.s, size, seed), beside.aux)
    return _scored(question, null, mu), _scored(question, both, mu)


def _scored(question: Question, data: Data, mu: float) -> Floats:
    statistic = partial(question.statistic, question.model, mu=np.array([mu]))
    first, last = data.n.min(), data.n.max()
    if len(data.aux) > 1 or last - first >= len(data.n):
        return statistic(data)
    # Only the count varies, and few counts occur.
    each = statistic(Data(np.arange(first, last + 1)[:, None], data.aux))
    return np.asarray(each[(data.n[:, 0] - first).astype(np.intp)])


@lru_cache(maxsize=32)
def _background_events(
    model: OneChannel, aux: float, statistic: Statistic, size: int, seed: int
) -> tuple[Data, Data]:
    """Two independent samples."""
    pool = Plain(Question(model.seeing(0, aux), statistic, "nominal"), 0.0)
    rng = np.random.default_rng([seed, 0])
    return pool.sample(size, rng), pool.sample(size, rng)


@lru_cache(maxsize=16)
def _signal_events(mean: float, size: int, seed: int) -> Floats:
    return poisson.draw(mean, size, np.random.default_rng([seed, 1]))[:, None]
