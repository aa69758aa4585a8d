"""One fit of the background for all the signal points that have the same one.

A patch may change the background's own likelihood, as it does by joining a `staterror`. Its point
then has a fit of its own.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, groupby, islice

import numpy as np

from stats_core.errors import InputError
from stats_core.models.base import Experiment, able
from stats_core.models.general import Description, to_experiment
from stats_core.models.general.likelihood import Likelihood
from stats_core.models.general.yields.tabulate import layout_of, parameters_of


@dataclass(frozen=True)
class SignalPoint:
    """What a worker needs to know of one point. Its `repr` says what is asked, and no more."""

    description: Description
    null: dict[str, float] | None = field(repr=False)
    """The parameters that fit its background, if they are known."""

    def experiment(self) -> Experiment:
        experiment = to_experiment(self.description)
        if self.null is not None and (model := able(experiment.model, Likelihood)):
            model.remember_null(self.null)
        return experiment


def signal_points(models: Iterable[Description | InputError]) -> Iterator[SignalPoint | InputError]:
    """In order, and in one process, so that no result depends on how points are shared out."""
    for _, run in groupby(models, _background):
        first, *second = islice(run, 2)
        null = _fitted(first) if second and isinstance(first, Description) else None
        for each in chain([first], second, run):
            yield each if isinstance(each, InputError) else SignalPoint(each, null)


def _background(model: Description | InputError) -> object:
    """All that its likelihood at mu = 0 depends on."""
    if isinstance(model, InputError):
        return object()
    layout = layout_of(model, signal=False)
    used = parameters_of(layout)
    parameters = {each for each in model.parameters if each.name in used}
    return layout, parameters, model.correlations, model.counts.tolist()


def _fitted(description: Description) -> dict[str, float] | None:
    background = description.background()
    # A fit's parameters are mixtures of correlated ones, so these must be the same for both.
    if background.correlations == description.correlations:
        with suppress(InputError):  # as when only a signal can explain some count
            model = Likelihood(background, rotate=False)
            values = model.fit(model.observed, np.zeros(1)).nuisance[0]
            return dict(zip(model.terms.position, values.tolist(), strict=True))
    return None
