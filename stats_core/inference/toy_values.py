"""Toy values of a statistic, for users who want the sample itself."""

import numpy as np

from stats_core import errors
from stats_core.inference import checks
from stats_core.methods.base import Ensemble
from stats_core.methods.toys import Toys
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
    """The statistic that tests `mu`, for each of `size` pseudo-experiments made with `true_mu`."""
    question = checks.ask(experiment, statistic, ensemble, None)
    tested = np.array([checks.signal_strength("mu", mu, experiment, zero=statistic == "q0")])
    true_mu = checks.signal_strength("true_mu", true_mu, experiment, zero=True)
    meaning = "Each toy takes 8 bytes; the Toys method counts any number in bounded memory."
    values = np.empty(errors.whole("size", size, meaning, low=1, high=MAX_RETURNED))
    done = 0
    for data in Toys(values.size, rng).chunks(question, true_mu):
        values[done : done + len(data.n)] = question.statistic(question.model, data, tested)
        done += len(data.n)
    return values
