"""The public ways to describe a one-channel experiment. Each checks its input.

With `sigma_s_rel`, the signal too is uncertain, by a log-normal factor 1 + sigma_s_rel. That makes
a second nuisance parameter, so the experiment gets the general model and no exact answers.
So does an asymmetric error, a pair (up, down), whose factors are 1 + up and 1 - down.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from stats_core.errors import InputError, between, positive
from stats_core.models.base import Experiment
from stats_core.models.description import Description, LogNormal, Parameter
from stats_core.models.general import General, to_description
from stats_core.models.single.base import NEGLIGIBLE, checked_fraction
from stats_core.models.single.gaussian import GaussianChannel
from stats_core.models.single.known import Known
from stats_core.models.single.log_normal import LogNormalChannel
from stats_core.models.single.on_off import OnOffChannel
from stats_core.types import Size


def on_off(
    *,
    s: float,
    tau: float | None = None,
    n: float,
    m: float,
    alpha: float | None = None,
    sigma_s_rel: Size = 0,
    continuous: bool | None = None,
) -> Experiment:
    """n events seen, and m ~ Poisson(tau b) in a control region.

    Its matching prior is a gamma distribution with shape m + 1 and rate tau.

    Parameters
    ----------
    s
        The expected signal at mu = 1.
    tau, alpha
        The control region's exposure divided by the signal region's, or instead its inverse.
    n, m
        The events seen in the signal region and the control region. m may be fractional.
    sigma_s_rel
        The relative uncertainty of the signal.
    continuous
        Whether a repeat of the measurement could give any m >= 0, as for b ± sigma, or only whole
        numbers. If it is unset, only the default method takes a fractional m as continuous.
    """
    if (tau := tau_of(tau, alpha)) is None:
        raise InputError(
            "tau", "tau must be given, or else alpha. It is the control region's relative exposure."
        )
    plain = OnOffChannel.experiment(s=s, tau=tau, n=n, m=m, continuous=continuous)
    return _with_signal_error(plain, sigma_s_rel)


def log_normal(
    *, s: float, b: float, sigma_rel: Size, n: float, sigma_s_rel: Size = 0
) -> Experiment:
    """n events seen, and a background b known to a factor 1 + sigma_rel (Combine's lnN).

    Parameters
    ----------
    s
        The expected signal at mu = 1.
    b, n
        The expected background, and the events seen.
    sigma_rel, sigma_s_rel
        The relative uncertainties of b and s. Each is one fraction, or a pair (up, down).
    """
    if isinstance(sigma_rel, tuple | list):
        plain = _with_factor(Known.experiment(s=s, b=b, n=n), "background", "sigma_rel", sigma_rel)
        return _with_signal_error(plain, sigma_s_rel)
    return _with_signal_error(
        LogNormalChannel.experiment(s=s, b=b, sigma_rel=sigma_rel, n=n), sigma_s_rel
    )


def gaussian(*, s: float, b: float, sigma_b: float, n: float, sigma_s_rel: Size = 0) -> Experiment:
    """n events seen, and a background measured as b ± sigma_b that cannot be negative.

    Parameters
    ----------
    s
        The expected signal at mu = 1.
    b, sigma_b
        The measured background and its error, in events.
    n
        The events seen.
    sigma_s_rel
        The relative uncertainty of the signal: one fraction, or a pair (up, down).
    """
    return _with_signal_error(
        GaussianChannel.experiment(s=s, b=b, sigma_b=sigma_b, n=n), sigma_s_rel
    )


def known(*, s: float, b: float, n: float, sigma_s_rel: Size = 0) -> Experiment:
    """n events seen over a background b that has no uncertainty.

    Parameters
    ----------
    s
        The expected signal at mu = 1.
    b, n
        The background, and the events seen.
    sigma_s_rel
        The relative uncertainty of the signal: one fraction, or a pair (up, down).
    """
    return _with_signal_error(Known.experiment(s=s, b=b, n=n), sigma_s_rel)


def _with_signal_error(experiment: Experiment, sigma_s_rel: Size) -> Experiment:
    return _with_factor(experiment, "signal", "sigma_s_rel", sigma_s_rel)


def _with_factor(experiment: Experiment, name: str, field: str, size: Size) -> Experiment:
    """With a log-normal factor on the process `name`, which has none yet."""
    if isinstance(size, tuple | list):
        size = sides(field, size, checked_fraction)
    elif (size := checked_fraction(field, size)) < NEGLIGIBLE:
        return experiment
    factor = log_normal_factor(name, size)
    plain = to_description(experiment)
    (channel,) = plain.channels
    processes = (replace(p, factors=(factor,)) if p.name == name else p for p in channel.processes)
    channels = (replace(channel, processes=tuple(processes)),)
    inputs = {**experiment.inputs, field: size}
    if name == "background":
        inputs["model"] = "log_normal"
    model = General(Description(channels, (Parameter(name), *plain.parameters)), inputs)
    return Experiment(model, model.observed)


def log_normal_factor(name: str, size: Size) -> LogNormal:
    if not isinstance(size, tuple):
        return LogNormal(name, 1 + size)
    # A lower error of 100% or more would leave nothing, so it divides, as the upper multiplies.
    up, down = size
    return LogNormal(name, 1 + up, 1 - down if down < 1 else 1 / (1 + down))


def tau_of(tau: float | None, alpha: float | None) -> float | None:
    """tau, given as itself or as alpha = 1 / tau."""
    if alpha is None:
        return tau
    if tau is not None:
        raise InputError("alpha", "alpha is 1 / tau. Give one of them.")
    meaning = "It is the signal region's exposure divided by the control region's."
    return 1 / between("alpha", positive("alpha", alpha, meaning), meaning, 1e-18, 1e12)


def sides(
    field: str, size: Sequence[float], check: Callable[[str, float], float]
) -> tuple[float, float]:
    """The upper and lower size of an asymmetric error, each passed through `check`."""
    if len(size) != 2:
        raise InputError(
            field, f"{field} must be one number or a pair (up, down), got {size!r:.60}."
        )
    return check(field, size[0]), check(field, size[1])
