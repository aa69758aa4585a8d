"""The public ways to describe a one-channel experiment. Each checks its input.

With `sigma_s_rel`, the signal too is uncertain, by a log-normal factor 1 + sigma_s_rel. That makes
a second nuisance parameter, so the experiment gets the general model and no exact answers.
"""

import math

import numpy as np

from stats_core import errors
from stats_core.models.base import Data, Experiment
from stats_core.models.single.base import OneChannel
from stats_core.models.single.gaussian import Gaussian
from stats_core.models.single.known import Known
from stats_core.models.single.log_normal import LogNormal
from stats_core.models.single.on_off import OnOff, check_continuous
from stats_core.report.numbers import in_full

MAX_RELATIVE_UNCERTAINTY = 10.0
_SMALLEST = 1e-30
_NEGLIGIBLE = 1e-9
"""A relative uncertainty that rounding would swamp, so that the background counts as known."""


def on_off(
    *,
    s: float,
    tau: float,
    n: float,
    m: float,
    sigma_s_rel: float = 0,
    continuous: bool | None = None,
) -> Experiment:
    """n events seen, and m ~ Poisson(tau b) in a control region.

    Its matching prior is a gamma distribution with shape m + 1 and rate tau.

    Parameters
    ----------
    s
        The expected signal at mu = 1.
    tau
        The control region's exposure divided by the signal region's.
    n, m
        The events seen in the signal region and the control region. m may be fractional.
    sigma_s_rel
        The relative uncertainty of the signal.
    continuous
        Whether a repeat of the measurement could give any m >= 0, as for b ± sigma, or only whole
        numbers. If it is unset, only the default method takes a fractional m as continuous.
    """
    meaning = "It is the control region's exposure divided by the signal region's."
    tau = errors.between("tau", errors.positive("tau", tau, meaning), meaning, 1e-12, 1e18)
    m = errors.count("m", m, "It is the number of events seen in the control region.")
    if errors.too_many(m / tau):
        raise errors.TooLargeError(
            "tau",
            f"The background m / tau must be at most {errors.MAX_COUNT:g}, "
            f"got {in_full(m / tau)}. Check tau. {meaning}",
        )
    check_continuous(continuous, m)
    return _experiment(OnOff(_signal(s), tau, continuous, m), n, m, sigma_s_rel)


def log_normal(
    *, s: float, b: float, sigma_rel: float, n: float, sigma_s_rel: float = 0
) -> Experiment:
    """n events seen, and a background b known to a factor 1 + sigma_rel (Combine's lnN)."""
    b, sigma_rel = _background(b), relative_uncertainty("sigma_rel", sigma_rel)
    if sigma_rel < _NEGLIGIBLE or b == 0:
        return known(s=s, b=b, n=n, sigma_s_rel=sigma_s_rel)
    return _experiment(LogNormal(_signal(s), sigma_rel), n, math.log(b), sigma_s_rel)


def gaussian(*, s: float, b: float, sigma_b: float, n: float, sigma_s_rel: float = 0) -> Experiment:
    """n events seen, and a background measured as b ± sigma_b that cannot be negative."""
    b = _background(b)
    sigma_b = errors.count("sigma_b", sigma_b, "It is the background's uncertainty, in events.")
    if sigma_b < _NEGLIGIBLE * b + _SMALLEST:
        return known(s=s, b=b, n=n, sigma_s_rel=sigma_s_rel)
    return _experiment(Gaussian(_signal(s), sigma_b), n, b, sigma_s_rel)


def known(*, s: float, b: float, n: float, sigma_s_rel: float = 0) -> Experiment:
    """n events seen over a background b that has no uncertainty."""
    return _experiment(Known(_signal(s)), n, _background(b), sigma_s_rel)


def relative_uncertainty(field: str, value: float) -> float:
    value = errors.number(field, value, "It is a fraction: for 20%, write 0.2.", low=0)
    mend = f"It is a fraction: for {value:g}%, write {value / 100:g}."
    return errors.between(field, value, mend, 0, MAX_RELATIVE_UNCERTAINTY)


def _signal(s: float) -> float:
    meaning = "It is the expected signal at mu = 1; with s = 1, limits are in events."
    return errors.between(
        "s", errors.positive("s", s, meaning), meaning, _SMALLEST, errors.MAX_COUNT
    )


def _background(b: float) -> float:
    b = errors.count("b", b, "It is the expected number of background events.")
    return b and errors.number("b", b, "For no background, write 0.", low=_SMALLEST)


def _experiment(model: OneChannel, n: float, aux: float, sigma_s_rel: float) -> Experiment:
    n = errors.count("n", n, "It is the number of events seen in the signal region.")
    experiment = Experiment(model, Data(np.array([[n]]), np.array([[aux]])))
    sigma_s_rel = relative_uncertainty("sigma_s_rel", sigma_s_rel)
    if sigma_s_rel < _NEGLIGIBLE:
        return experiment
    # Imported here because the general model reduces to these constructors where it can.
    from stats_core.models.general.convert import with_signal_uncertainty

    return with_signal_uncertainty(experiment, sigma_s_rel)
