"""Between descriptions and experiments, in both directions, and combinations of experiments."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

from stats_core.errors import InputError
from stats_core.models.base import Experiment
from stats_core.models.description import (
    Channel,
    Description,
    Gaussian,
    Poisson,
    Process,
    is_whole,
)
from stats_core.models.general.model import General
from stats_core.models.general.yields.terms import Terms
from stats_core.models.single import gaussian, log_normal
from stats_core.models.single.base import MAX_RELATIVE_UNCERTAINTY, OneChannel
from stats_core.models.single.known import Known
from stats_core.models.single.on_off import OnOff


def to_experiment(description: Description) -> Experiment:
    """The experiment described. It has a one-channel model, and so exact answers, if one fits."""
    model = General(description)
    return _one_channel(model.terms, model.observed.n[0].tolist()) or Experiment(
        model, model.observed
    )


def to_description(experiment: Experiment) -> Description:
    """The channels, processes and parameters of any experiment."""
    if isinstance(model := experiment.model, General):
        counts = zip(model.description.channels, experiment.data.n[0].tolist(), strict=True)
        channels = tuple(replace(channel, observed=n) for channel, n in counts)
        return Description(channels, model.description.parameters)
    if not isinstance(model, OneChannel):
        kind = experiment.inputs["model"]
        raise InputError("experiment", f"A {kind} model has no channels to list.")
    return model.description(experiment.data)


def combine(experiments: Iterable[Experiment]) -> Experiment:
    """Independent experiments that measure the same mu. No parameter is shared between them.

    Each one's channels and parameters are named with its number in front: "ch2_background".
    """
    parts = list(experiments) if isinstance(experiments, Iterable) else []
    if not parts or not all(isinstance(part, Experiment) for part in parts):
        raise InputError(
            "experiments",
            f"experiments must be a list of one or more experiments, got {experiments!r:.80}. "
            "Write combine([first, second]).",
        )
    if len(parts) == 1:
        return parts[0]
    named = [_prefixed(to_description(part), f"ch{index}_") for index, part in enumerate(parts, 1)]
    return to_experiment(
        Description(
            tuple(channel for part in named for channel in part.channels),
            tuple(parameter for part in named for parameter in part.parameters),
        )
    )


def for_discovery(experiment: Experiment) -> Experiment:
    """The same test of background alone, in a form with exact answers if there is one.

    In a single channel, mu absorbs whatever scales the signal, so those factors play no part.
    """
    if not isinstance(experiment.model, General) or experiment.data.n.size > 1:
        return experiment
    description = to_description(experiment)
    (channel,) = description.channels
    processes = tuple(replace(p, factors=()) if p.signal else p for p in channel.processes)
    bare = replace(description, channels=(replace(channel, processes=processes),))
    simpler = to_experiment(bare.select(channel.name))
    return experiment if isinstance(simpler.model, General) else simpler


def for_default(experiment: Experiment) -> Experiment:
    """The experiment as the default method takes it: a fractional control count is continuous.

    Ranking it among whole counts, as the textbook does, makes results jump as it varies.
    """
    return _with_outcomes(
        experiment, lambda m, now: now if now is not None or is_whole(m) else True
    )


def counted(experiment: Experiment) -> Experiment:
    """The same likelihood, with whole numbers as the outcomes of every Poisson constraint.

    That is how pyhf draws toys of a shapesys. Results then jump as an uncertainty varies.

    Parameters
    ----------
    experiment
        Any experiment.
    """
    return _with_outcomes(experiment, lambda m, now: now if not now and is_whole(m) else False)


def _with_outcomes(
    experiment: Experiment, continuous: Callable[[float, bool | None], bool | None]
) -> Experiment:
    """Set `continuous` in each Poisson constraint, from its count and its present setting."""
    model = experiment.model
    if isinstance(model, OnOff):
        setting = continuous(experiment.data.aux.item(), model.continuous)
        if setting != model.continuous:
            return replace(experiment, model=replace(model, continuous=setting))
    if not isinstance(model, General):
        return experiment
    parameters, inputs = list(model.description.parameters), model.inputs
    for index, parameter in enumerate(parameters):
        if isinstance(old := parameter.constraint, Poisson):
            new = replace(old, continuous=continuous(old.observed, old.continuous))
            parameters[index] = replace(parameter, constraint=new)
            inputs = inputs and {**inputs, "continuous": new.continuous}
    if tuple(parameters) == model.description.parameters:
        return experiment
    description = replace(model.description, parameters=tuple(parameters))
    return replace(experiment, model=General(description, inputs))


def _prefixed(description: Description, prefix: str) -> Description:
    def renamed(process: Process) -> Process:
        factors = tuple(replace(f, parameter=prefix + f.parameter) for f in process.factors)
        return replace(process, factors=factors)

    return Description(
        tuple(
            Channel(prefix + channel.name, channel.observed, tuple(map(renamed, channel.processes)))
            for channel in description.channels
        ),
        tuple(replace(p, name=prefix + p.name) for p in description.parameters),
    )


def _one_channel(terms: Terms, counts: list[float]) -> Experiment | None:
    """The same likelihood as one count over a background that has at most one parameter."""
    signal_channels = set(terms.channel[terms.signal].tolist())
    if len(signal_channels) > 1 or terms.curves or terms.slopes[terms.signal].any():
        return None
    (main,) = signal_channels
    n, s = counts[main], float(terms.rate[terms.signal].sum())
    background = (terms.channel == main) & ~terms.signal
    b = float(terms.rate[background].sum())
    if not terms.slopes[background].any():
        return Known.experiment(s=s, b=b, n=n)
    slope = float(terms.slopes[background][0, 0])
    if len(terms.parameters) > 1 or (abs(terms.slopes[background] - slope) > 1e-14).any():
        return None
    (parameter,), (linear,) = terms.parameters, terms.linear
    if (parameter.low, parameter.high) != (0 if linear else -math.inf, math.inf):
        return None
    controls = set(terms.channel[terms.reach()[terms.channel, 0]].tolist()) - {main}
    control = terms.channel == min(controls, default=-1)
    match parameter.constraint, len(controls):
        case Gaussian(centre, sigma), 0 if not linear:
            sigma_rel = math.expm1(min(abs(slope) * sigma, 100))
            if sigma_rel <= MAX_RELATIVE_UNCERTAINTY:
                b *= math.exp(slope * centre)
                return log_normal.LogNormal.experiment(s=s, b=b, sigma_rel=sigma_rel, n=n)
        case Gaussian(centre, sigma), 0 if slope == 1 and centre >= 0:
            return gaussian.Gaussian.experiment(s=s, b=b * centre, sigma_b=b * sigma, n=n)
        case Poisson(m, tau, continuous), 0 if slope == 1:
            return OnOff.experiment(s=s, tau=tau / b, n=n, m=m, continuous=continuous)
        case None, 1 if slope == 1 and (terms.slopes[control] == 1).all():
            tau = float(terms.rate[control].sum()) / b
            return OnOff.experiment(s=s, tau=tau, n=n, m=counts[min(controls)])
    return None
