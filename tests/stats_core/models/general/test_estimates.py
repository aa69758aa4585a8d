"""Fits by name, against closed forms."""

import math

import numpy as np
import pytest

from stats_core.models.general import (
    Channel,
    Correlation,
    Description,
    Gaussian,
    General,
    Linear,
    LogNormal,
    Parameter,
    Process,
    Shift,
)

SIGNAL = Process("s", 10, signal=True)
KAPPAS = {"lumi": 1.02, "jes": 1.1, "pdf": 1.3}
SLOPES = np.log(list(KAPPAS.values()))


def three_on_one(n):
    background = Process("b", 100, [LogNormal(*each) for each in KAPPAS.items()])
    return General(Description([Channel("c", n, [SIGNAL, background])], map(Parameter, KAPPAS)))


def test_parameters_that_act_as_one_keep_their_names_and_shares():
    model = three_on_one(150)
    assert len(model.terms.parameters) == 1
    fit = model.estimates(mu=0)
    b = 100 * math.exp(SLOPES @ fit.values)
    assert fit.names == ("lumi", "jes", "pdf")
    assert fit.values == pytest.approx((150 - b) * SLOPES, abs=1e-6)
    expected = np.linalg.inv(np.eye(3) + b * np.outer(SLOPES, SLOPES))
    assert fit.covariance[:3, :3] == pytest.approx(expected, abs=1e-6)
    assert fit.mu_error == 0
    assert fit.health.good


def test_the_error_on_mu_adds_those_of_the_count_and_the_background():
    fit = three_on_one(150).estimates()
    assert (fit.mu, fit.deviance) == pytest.approx((5, 0), abs=1e-6)
    assert fit.mu_error == pytest.approx(math.sqrt(150 + 100**2 * SLOPES @ SLOPES) / 10, rel=1e-5)
    assert fit.errors == pytest.approx(1, rel=1e-5)
    assert fit.mu_given(["pdf", "jes"], np.array([1.0, -1.0])) == pytest.approx([2, 15 - 10 / 1.1])


def test_health_names_what_is_bounded_undetermined_or_out_of_range():
    assert three_on_one(80).estimates().health.at_bound == ("mu",)
    assert three_on_one(80).estimates(non_negative=False).mu == pytest.approx(-2)
    channels = [
        Channel("search", 30, [SIGNAL, Process("b", 10)]),
        Channel("control", 400, [Process("b", 10, [Linear("first"), Linear("second")])]),
        Channel("other", 40, [Process("b", 2, [Linear("far")])]),
    ]
    free = [Parameter(name, None) for name in ("first", "second")]
    others = [Parameter("far", None, suggested=(0, 10)), Parameter("idle", Gaussian(3, 2))]
    fit = General(Description(channels, free + others)).estimates()
    assert fit.health.undetermined == ("first", "second")
    assert fit.health.beyond_suggested == ("far",)
    assert not fit.health.good
    assert fit.values[2:] == pytest.approx([20, 3])
    assert fit.errors == pytest.approx([math.inf, math.inf, math.sqrt(40) / 2, 2], rel=1e-4)


def test_correlated_parameters_are_reported_as_they_were_declared():
    shifts = [Shift(("a", "b"), (1, 1))]
    channel = Channel("c", (110, 95), [Process("b", (100, 100), shifts=shifts)])
    parameters = [Parameter("a", Gaussian(1, 10)), Parameter("b", Gaussian(0, 5))]
    correlation = Correlation(("a", "b"), [[1, 0.6], [0.6, 1]])
    fit = General(Description([channel], parameters, [correlation])).estimates()
    precision, means = np.linalg.inv([[100, 30], [30, 25]]), 100 + fit.values
    assert precision @ (fit.values - [1, 0]) == pytest.approx(channel.counts / means - 1, abs=1e-7)
    expected = np.linalg.inv(precision + np.diag(channel.counts / means**2))
    assert fit.covariance[:2, :2] == pytest.approx(expected, rel=1e-5)
