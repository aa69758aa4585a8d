"""Checks for studies over many points: the model that they need, and their arrays of inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stats_core.errors import InputError, TooLargeError
from stats_core.inference import tails
from stats_core.models.base import Experiment
from stats_core.models.single.base import OneChannel
from stats_core.types import Floats


def one_channel(experiment: Experiment) -> tuple[OneChannel, float]:
    """The model and its nominal background."""
    model = tails.ask(experiment, "q0", "nominal", None).model
    if not isinstance(model, OneChannel):
        raise InputError(
            "experiment",
            "Coverage and sensitivity need one channel with at most one uncertainty, on its "
            "background. Describe it with on_off, log_normal, gaussian or known.",
        )
    return model, model.nominal(experiment.data).item()


def values(
    field: str,
    given: ArrayLike,
    most: int,
    check: Callable[[str, Any, str], float],
    meaning: str = "",
) -> Floats:
    """One number or an array of them, each passed through `check`."""
    array = given if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if not 0 < array.size <= most:
        error = TooLargeError if array.size else InputError
        raise error(field, f"{field} must hold 1 to {most:,} values, got {array.size:,}.")
    checked = [check(field, each, meaning) for each in array.ravel().tolist()]
    return np.reshape(checked, array.shape)


def strengths(experiment: Experiment, mu: ArrayLike, most: int, *, zero: bool) -> Floats:
    """One signal strength or an array of them. They may be zero only if `zero` allows it."""
    return values(
        "mu",
        mu,
        most,
        lambda name, value, _: tails.signal_strength(name, value, experiment, zero=zero),
    )
