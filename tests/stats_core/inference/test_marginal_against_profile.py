"""Volume effects and densities, against sums and maxima over a grid of every parameter."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, special, stats

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    Linear,
    LogNormal,
    Parameter,
    Poisson,
    Process,
    Shift,
    to_experiment,
)
from stats_core.models.general.bayes import posterior


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr(posterior, "PRECISION", 0.008)


def poisson(n, mean):
    return special.xlogy(n, mean) - mean


def limit(mu, likelihood):
    area = integrate.cumulative_trapezoid(likelihood, mu, initial=0)
    return np.interp(0.95 * area[-1], area, mu)


def peak(log_likelihood, axis):
    """The maximum along an axis, refined by a parabola through the three highest points."""
    values = np.moveaxis(log_likelihood, axis, 0)
    at = values.argmax(axis=0)[None]
    inner = at.clip(1, len(values) - 2)
    left, middle, right = (np.take_along_axis(values, inner + k, 0)[0] for k in (-1, 0, 1))
    refined = middle + (right - left) ** 2 / (8 * (2 * middle - left - right) + 1e-300)
    return np.where((at == inner)[0], refined, values.max(axis=0))


def check_against_grid(found, axes, log_likelihood):
    """`axes` holds the values of mu and of two parameters."""
    (_, mu), *parameters = axes.items()
    grid = log_likelihood(*np.meshgrid(*axes.values(), indexing="ij", sparse=True))
    grid = (grid - grid.max()).clip(-600)
    profile = limit(mu, np.exp(peak(peak(grid, 2), 1)))
    assert found.profile == pytest.approx(profile, rel=1e-3)
    marginal = limit(mu, np.trapezoid(np.trapezoid(np.exp(grid))))
    assert found.marginal == pytest.approx(marginal, abs=4 * found.error)
    for axis, (name, values) in enumerate(parameters, 1):
        own, plane = found.parameters[name], peak(grid, 3 - axis)
        shift = limit(mu, np.trapezoid(np.exp(plane))) / profile - 1
        assert own.shift == pytest.approx(shift, abs=3 * own.error + 3e-4)
        assert own.error < 0.001 + 0.03 * abs(shift)

        drawn, curve = own.densities, np.exp(peak(plane, 0))
        expected = np.interp(drawn.values, values, curve / np.trapezoid(curve, values))
        assert drawn.profile == pytest.approx(expected, abs=0.02 * expected.max())
        marginal = np.trapezoid(np.trapezoid(np.exp(grid), axis=3 - axis), axis=0)
        area = integrate.cumulative_trapezoid(marginal, values, initial=0)
        heights = np.diff(np.interp(drawn.edges, values, area / area[-1])) / np.diff(drawn.edges)
        assert (
            np.abs(drawn.marginal - heights) < 5 * drawn.marginal_error + 0.005 * heights.max()
        ).all()
        mean = np.trapezoid(values * marginal, values) / area[-1]
        assert drawn.mean == pytest.approx(mean, abs=4 * drawn.mean_error + 1e-3)


def test_a_free_normalisation_and_a_signal_efficiency():
    signal = Process("s", 3, [LogNormal("efficiency", 1.3)], signal=True)
    channels = [
        Channel("search", 5, [signal, Process("b", 2, [Linear("k")])]),
        Channel("control", 3, [Process("b", 3, [Linear("k")])]),
    ]
    parameters = [Parameter("k", None), Parameter("efficiency", Gaussian())]
    found = sc.marginal_against_profile(to_experiment(Description(channels, parameters)))
    axes = {
        "mu": np.linspace(0, 18, 241),
        "k": np.linspace(1e-6, 6, 151),
        "efficiency": np.linspace(-6, 5, 89),
    }
    check_against_grid(
        found,
        axes,
        lambda mu, k, e: poisson(5, 3 * mu * 1.3**e + 2 * k) + poisson(3, 3 * k) - e**2 / 2,
    )
    assert set(found.ranked) == {"k", "efficiency"}
    *parts, (_, whole, _) = found.account()
    assert sum(shift for _, shift, _ in parts) == pytest.approx(whole)


def test_parameters_that_rest_on_a_bound_or_have_no_constraint():
    backgrounds = [Process("a", 1.5, [Linear("empty")]), Process("b", 2, [Linear("flat")])]
    parameters = [Parameter("empty", Poisson(0, 2)), Parameter("flat", None, low=0.5, high=2)]
    channels = [
        Channel("one", 3, [Process("s", 2, signal=True), *backgrounds]),
        Channel("two", 1, [Process("s", 0.2, signal=True), Process("b", 1, [Linear("flat")])]),
    ]
    found = sc.marginal_against_profile(to_experiment(Description(channels, parameters)))
    axes = {
        "mu": np.linspace(0, 9, 181),
        "empty": np.linspace(0, 5, 201),
        "flat": np.linspace(0.5, 2, 61),
    }
    check_against_grid(
        found,
        axes,
        lambda mu, a, b: poisson(3, 2 * mu + 1.5 * a + 2 * b) + poisson(1, 0.2 * mu + b) - 2 * a,
    )


def test_correlated_parameters_are_those_of_the_file():
    covariance = np.array([[4.0, -2.4], [-2.4, 4.0]])
    found = sc.marginal_against_profile(
        sc.correlated(s=[3, 1], b=[11, 12], covariance=covariance, n=[6, 17])
    )
    first, second = sorted(found.parameters)
    law, pulls = stats.multivariate_normal(cov=covariance / 4), np.linspace(-5, 5, 101)
    check_against_grid(
        found,
        {"mu": np.linspace(0, 10, 201), first: pulls, second: pulls},
        lambda mu, a, b: (
            poisson(6, 3 * mu + 11 + 2 * a)
            + poisson(17, mu + 12 + 2 * b)
            + law.logpdf(np.stack(np.broadcast_arrays(a, b), axis=-1))
        ),
    )


def test_a_gaussian_linear_model_has_no_effect_and_ranks_nothing():
    b, errors = np.array([1e8, 2e8, 3e8]), np.array([1e4, 3e4, 2e4])
    covariance = np.outer(errors, errors) * (0.5 + 0.5 * np.eye(3))
    signal, excess = np.array([2e4, 1e4, 0]), np.array([2e4, -1e4, 1e4])
    found = sc.marginal_against_profile(
        sc.correlated(s=signal, b=b, covariance=covariance, n=b + excess)
    )
    weights = np.linalg.solve(covariance + np.diag(b), signal)
    best, error = weights @ excess / (weights @ signal), (weights @ signal) ** -0.5
    expected = stats.truncnorm.ppf(0.95, -best / error, np.inf, best, error)
    assert found.profile == pytest.approx(expected, rel=3e-4)
    assert abs(found.shift) < 3 * found.shift_error
    assert max(abs(each.shift) for each in found.parameters.values()) < 1e-4
    assert found.ranking == ()
    assert "no clear difference. No single parameter" in found.summary()


@pytest.mark.parametrize(
    "experiment",
    [
        sc.on_off(s=1, tau=0.5, n=4, m=2),
        sc.on_off(s=1e-6, tau=4, n=3, m=0),
        sc.log_normal(s=10, b=20, sigma_rel=0.5, n=40),
        sc.gaussian(s=1, b=1, sigma_b=1, n=0),
    ],
    ids=repr,
)
def test_a_lone_parameter_makes_the_whole_difference(experiment):
    found = sc.marginal_against_profile(experiment)
    (effect,) = found.parameters.values()
    assert found.marginal == sc.bayesian_limit(experiment).observed
    assert effect.shift == pytest.approx(found.shift, abs=3 * effect.error + 2e-4)


def test_log_normals_that_a_fit_merges_keep_their_names_and_sizes():
    sizes = {"jes": 1.4, "lumi": 1.02, "pdf": 1.15}
    background = Process("b", 10, [LogNormal(*each) for each in sizes.items()])
    channels = [Channel(name, 8, [Process("s", 2, signal=True), background]) for name in "AB"]
    parameters = [Parameter(name, Gaussian()) for name in (*sizes, "unused")]
    experiment = to_experiment(Description(channels, parameters))
    found = sc.marginal_against_profile(experiment)
    assert list(found.parameters) == ["jes", "pdf", "lumi"]
    assert "lumi" not in found.ranked
    fit = sc.fit(experiment).parameters
    for name, each in found.parameters.items():
        assert each.densities.best == pytest.approx(fit[name].value, abs=1e-3)
    other = sc.marginal_against_profile(experiment, rng=1)
    assert other.marginal != found.marginal
    assert other.parameters["jes"].shift == found.parameters["jes"].shift
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["ranked"][0] == "jes"


def test_both_peaks_of_a_one_sided_systematic_are_drawn():
    background = Process("b", 400, shifts=[Shift("tilt", 200, 200)])
    channels = [
        Channel("search", 9, [Process("s", 3, signal=True), Process("b", 5)]),
        Channel("control", 700, [background]),
    ]
    found = sc.marginal_against_profile(to_experiment(Description(channels, [Parameter("tilt")])))
    drawn = found.parameters["tilt"].densities
    assert drawn.values[[0, -1]] == pytest.approx([-1.9, 1.9], abs=0.15)
    assert drawn.profile[drawn.values < 0].sum() / drawn.profile.sum() == pytest.approx(
        0.5, abs=0.02
    )
    assert "more than one maximum, as in 'tilt'" in found.note


def test_without_events_only_the_signals_efficiency_matters():
    """The likelihood is exp(-mu s(e) - b(t)), so the volume of t is the same at every mu."""
    signal = Process("s", (1e-5, 2e-5), [LogNormal("e", 1.2)], signal=True)
    background = Process("b", (0.2, 0.3), shifts=[Shift("t", (0.02, 0.01), (-0.01, -0.03))])
    description = Description(
        [Channel("empty", (0, 0), [signal, background])], [Parameter("e"), Parameter("t")]
    )
    found = sc.marginal_against_profile(to_experiment(description))
    mu, e = np.linspace(0, 2e6, 2001)[:, None], np.linspace(-7, 5, 97)
    grid = -3e-5 * mu * 1.2**e - e**2 / 2
    shift = limit(mu[:, 0], np.exp(grid).sum(axis=1)) / limit(mu[:, 0], np.exp(peak(grid, 1))) - 1
    assert found.parameters["e"].shift == pytest.approx(shift, abs=5e-4)
    assert found.ranked == ("e",)


def test_without_parameters_or_without_data():
    seen = []
    blind = replace(sc.known(s=1, b=0, n=0), has_data=False)
    found = sc.marginal_against_profile(blind, 0.9, progress=seen.append)
    assert found.profile == pytest.approx(np.log(10), rel=1e-3)
    assert not found.parameters
    assert "observation is not used" in str(found)
    assert np.diff(seen).min() > -1e-12
