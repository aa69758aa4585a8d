"""Between descriptions and experiments, in both directions, and combinations of experiments."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Described, Experiment, able
from stats_core.models.description import (
    Description,
    Gaussian,
    Poisson,
    is_whole,
)
from stats_core.models.description.features import Identity, Logarithm
from stats_core.models.general.model import General
from stats_core.models.general.yields.terms import Terms
from stats_core.models.single.base import MAX_RELATIVE_UNCERTAINTY, OneChannel
from stats_core.models.single.gaussian import GaussianChannel
from stats_core.models.single.known import Known
from stats_core.models.single.log_normal import LogNormalChannel
from stats_core.models.single.on_off import OnOffChannel


def to_experiment(description: Description) -> Experiment:
    """The experiment described. It has a one-channel model, and so exact answers, if one fits."""
    model = General(description)
    simple = model.has_signal and _one_channel(model.terms, model.observed.n[0].tolist())
    return replace(simple, written=description) if simple else Experiment(model, model.observed)


def to_description(experiment: Experiment) -> Description:
    """The channels, processes and parameters of any experiment."""
    if (model := able(experiment.model, Described)) is None:
        kind = experiment.inputs["model"]
        raise InputError("experiment", f"A {kind} model has no channels to list.")
    return model.to_description(experiment.data)


def as_general(experiment: Experiment) -> General:
    """A general model whose own observed data are those of the experiment, under its names."""
    if experiment.written and to_experiment(experiment.written).inputs == experiment.inputs:
        return General(experiment.written)
    model = able(experiment.model, General)
    is_own = model and np.array_equal(model.observed.n, experiment.data.n)
    return model if model and is_own else General(to_description(experiment))


def combine(experiments: Iterable[Experiment]) -> Experiment:
    """Independent experiments that measure the same mu. No parameter is shared between them.

    Each one's channels and parameters are named with its number in front: "ch2_background".

    Parameters
    ----------
    experiments
        One or more experiments of any kind.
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
            tuple(correlation for part in named for correlation in part.correlations),
        )
    )


def for_discovery(experiment: Experiment) -> Experiment:
    """The same test of background alone, in a form with exact answers if there is one.

    In a single channel, mu absorbs whatever scales the signal, so those factors play no part.
    """
    model = experiment.model
    if able(model, OneChannel) or not able(model, Described) or experiment.data.n.size > 1:
        return experiment
    description = to_description(experiment)
    (channel,) = description.channels
    processes = tuple(
        replace(p, factors=()) if p.signal and not p.shifts else p for p in channel.processes
    )
    bare = replace(description, channels=(replace(channel, processes=processes),))
    simpler = to_experiment(bare.select(channel.name))
    return simpler if able(simpler.model, OneChannel) else experiment


def for_default(experiment: Experiment) -> Experiment:
    """The experiment as the default method takes it: a fractional control count is continuous.

    Ranking it among whole counts, as the textbook does, makes results jump as it varies.
    """
    return _with_outcomes(experiment, continuous=True)


def counted(experiment: Experiment) -> Experiment:
    """The same likelihood, with whole numbers as the outcomes of every Poisson constraint.

    That is how pyhf draws toys of a shapesys. Results then jump as an uncertainty varies.

    Parameters
    ----------
    experiment
        Any experiment.
    """
    return _with_outcomes(experiment, continuous=False)


def _with_outcomes(experiment: Experiment, *, continuous: bool) -> Experiment:
    def change(control: Poisson) -> Poisson:
        is_counted = (
            is_whole(control.observed) if control.continuous is None else not control.continuous
        )
        return control if is_counted else replace(control, continuous=continuous)

    model = able(experiment.model, Described)
    return replace(experiment, model=model.with_controls(change)) if model else experiment


def _prefixed(description: Description, prefix: str) -> Description:
    channels = tuple(replace(each, name=prefix + each.name) for each in description.channels)
    return replace(description, channels=channels).renamed(lambda name: prefix + name)


def _one_channel(terms: Terms, counts: list[float]) -> Experiment | None:
    """The same likelihood as one count over a background that has at most one parameter."""
    signal_bins, every = set(terms.bin[terms.signal].tolist()), terms.owner >= 0
    plain = terms.of_kind(Identity) | terms.of_kind(Logarithm)
    if len(signal_bins) != 1 or not plain.all() or len(terms.adding(every)) or terms.rate.min() < 0:
        return None
    table = terms.multiplying(every)
    if (
        terms.signal[table.row].any()
        or len(terms.weights["shape"])
        or terms.late is not None
        or not np.isnan(terms.total).all()
    ):
        return None
    (main,) = signal_bins
    n, s = counts[main], float(terms.rate[terms.signal].sum())
    background = (terms.bin == main) & ~terms.signal
    b = float(terms.rate[background].sum())
    if not background[table.row].any():
        return Known.experiment(s=s, b=b, n=n)
    slopes = np.bincount(table.row, table.value, len(terms.rate))
    slope = float(slopes[background][0])
    if len(terms.features) > 1 or (abs(slopes[background] - slope) > 1e-14).any():
        return None
    (parameter,), (linear,) = terms.parameters, terms.linear
    if (parameter.low, parameter.high) != (0 if linear else -math.inf, math.inf):
        return None
    controls = set(terms.bin[table.row].tolist()) - {main}
    control = terms.bin == min(controls, default=-1)
    match parameter.constraint, len(controls):
        case Gaussian(centre, sigma), 0 if not linear:
            sigma_rel = math.expm1(min(abs(slope) * sigma, 100))
            if sigma_rel <= MAX_RELATIVE_UNCERTAINTY:
                b *= math.exp(slope * centre)
                return LogNormalChannel.experiment(s=s, b=b, sigma_rel=sigma_rel, n=n)
        case Gaussian(centre, sigma), 0 if slope == 1 and centre >= 0:
            return GaussianChannel.experiment(s=s, b=b * centre, sigma_b=b * sigma, n=n)
        case Poisson(m, tau, continuous), 0 if linear and slope == 1:
            return OnOffChannel.experiment(s=s, tau=tau / b, n=n, m=m, continuous=continuous)
        case None, 1 if slope == 1 and linear and (slopes[control] == 1).all():
            tau = float(terms.rate[control].sum()) / b
            return OnOffChannel.experiment(s=s, tau=tau, n=n, m=counts[min(controls)])
    return None
