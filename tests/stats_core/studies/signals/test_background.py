"""The points of a grid share the work on their background, and lose nothing by it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from example_models import KINDS, random_model
from plain_likelihood import Plain

import stats_core as sc
from stats_core.io import Analysis
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    General,
    Linear,
    LogNormal,
    Parameter,
    Process,
    likelihood,
)
from stats_core.models.general.yields import reduce
from stats_core.studies.signals.background import signal_points
from stats_core.studies.signals.grid import SignalGrid

NULL = np.zeros(1)


def point(s, *, error=0.1, scale=1.0, n=31):
    """Three log-normals on one background act as one, so the model is rotated."""
    signal = Process("s", (s, 2.0), (LogNormal("a", 1.1), LogNormal("own", 1.2)), signal=True)
    factors = (*(LogNormal(name, 1.15) for name in "abc"), Linear("stat"), Linear("scale"))
    channel = Channel("c", (n, 12), (signal, Process("b", (20.0, 10.0), factors)))
    parameters = (
        *map(Parameter, ("own", "a", "b", "c")),
        Parameter("stat", Gaussian(1, error)),
        Parameter("scale", None, scale, scale),
    )
    return Description((channel,), parameters)


def grid_of(descriptions):
    loaders = [partial(Analysis, "workspace", (each,), ()) for each in descriptions]
    return SignalGrid([f"point {k}" for k in range(len(loaders))], {}, loaders)


def test_the_background_is_compiled_and_fitted_once(monkeypatch):
    compiled, fitted = [], []
    tabulate, maximise = reduce.tabulate, likelihood.maximise

    def tabulating(layout, *others, **options):
        compiled.extend(each.name for _, processes in layout for each in processes)
        return tabulate(layout, *others, **options)

    def maximising(objective, mu, **options):
        fitted.append(mu is not None and not mu.any() and objective.n.tolist() == [[31], [12]])
        return maximise(objective, mu, **options)

    General(point(1, scale=7))
    monkeypatch.setattr(reduce, "tabulate", tabulating)
    monkeypatch.setattr(likelihood, "maximise", maximising)
    sc.signal_limits(grid_of(map(point, range(1, 9))), method=sc.Asymptotic())
    assert (compiled.count("b"), compiled.count("s")) == (1, 8)
    assert sum(fitted) == 1


@pytest.mark.parametrize("change", [{}, {"error": 0.3}, {"scale": 1.5}, {"n": 15}])
def test_a_point_with_another_background_is_fitted_anew(change):
    *_, third = signal_points([point(1), point(2), last := point(3, **change)])
    model = third.experiment().model
    means = model.means(NULL, model.fit(model.observed, NULL).nuisance)
    plain = Plain(last)
    _, best = plain.climb(plain.nominal[:, 0], 0)
    assert means[0] == pytest.approx(plain.means(best[:, None])[:, 0], rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shared_fit_is_that_of_the_point_alone(kind):
    description = random_model(kind, np.random.default_rng(3))
    model = General(description)
    model.remember_null(next(signal_points([description] * 2)).null)
    shared, own = (each.fit(each.observed, NULL) for each in (model, General(description)))
    assert model.deviance(model.observed, shared, own) == pytest.approx(0, abs=1e-6)


def test_a_count_that_only_the_signal_explains_has_no_fit_to_share():
    alone = Channel("alone", 2, (Process("s", 1.0, signal=True),))
    description = point(1)
    description = replace(description, channels=(*description.channels, alone))
    assert [each.null for each in signal_points([description] * 2)] == [None, None]
