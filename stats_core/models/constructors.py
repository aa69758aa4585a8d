"""The public ways to describe a one-channel experiment. Each checks its input.

With `sigma_s_rel`, the signal too is uncertain, by a log-normal factor 1 + sigma_s_rel. That makes
a second nuisance parameter, so the experiment gets the general model and no exact answers.
"""

from dataclasses import replace

from stats_core.models.base import Experiment
from stats_core.models.description import Description, LogNormal, Parameter
from stats_core.models.general import General, to_description
from stats_core.models.single.base import NEGLIGIBLE, checked_fraction
from stats_core.models.single.gaussian import GaussianChannel
from stats_core.models.single.known import Known
from stats_core.models.single.log_normal import LogNormalChannel
from stats_core.models.single.on_off import OnOffChannel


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
    plain = OnOffChannel.experiment(s=s, tau=tau, n=n, m=m, continuous=continuous)
    return _with_signal_error(plain, sigma_s_rel)


def log_normal(
    *, s: float, b: float, sigma_rel: float, n: float, sigma_s_rel: float = 0
) -> Experiment:
    """n events seen, and a background b known to a factor 1 + sigma_rel (Combine's lnN)."""
    return _with_signal_error(
        LogNormalChannel.experiment(s=s, b=b, sigma_rel=sigma_rel, n=n), sigma_s_rel
    )


def gaussian(*, s: float, b: float, sigma_b: float, n: float, sigma_s_rel: float = 0) -> Experiment:
    """n events seen, and a background measured as b ± sigma_b that cannot be negative."""
    return _with_signal_error(
        GaussianChannel.experiment(s=s, b=b, sigma_b=sigma_b, n=n), sigma_s_rel
    )


def known(*, s: float, b: float, n: float, sigma_s_rel: float = 0) -> Experiment:
    """n events seen over a background b that has no uncertainty."""
    return _with_signal_error(Known.experiment(s=s, b=b, n=n), sigma_s_rel)


def _with_signal_error(experiment: Experiment, sigma_s_rel: float) -> Experiment:
    if (sigma_s_rel := checked_fraction("sigma_s_rel", sigma_s_rel)) < NEGLIGIBLE:
        return experiment
    plain = to_description(experiment)
    (channel,) = plain.channels
    signal, background = channel.processes
    signal = replace(signal, factors=(LogNormal("signal", 1 + sigma_s_rel),))
    both = Description(
        (replace(channel, processes=(signal, background)),),
        (Parameter("signal"), *plain.parameters),
    )
    model = General(both, {**experiment.inputs, "sigma_s_rel": sigma_s_rel})
    return Experiment(model, model.observed)
