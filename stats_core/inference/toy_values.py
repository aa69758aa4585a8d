"""Toy values of a statistic, for users who want the sample itself."""

import numpy as np

from stats_core import errors
from stats_core.inference import checks
from stats_core.methods.base import Ensemble
from stats_core.methods.toys import to_seed
from stats_core.methods.toys.importance import Plain, batch_size
from stats_core.models.base import Experiment
from stats_core.types import Floats, Seed

MAX_RETURNED = 10**9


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
