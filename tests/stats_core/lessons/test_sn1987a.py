"""Reference figures come from a separate implementation of the same simplified model."""

from dataclasses import astuple
from functools import cache

import numpy as np
import pytest

from stats_core.errors import InputError
from stats_core.lessons import sn1987a
from stats_core.lessons.sn1987a import Emission
from stats_core.lessons.sn1987a.data import EVENTS
from stats_core.lessons.sn1987a.model import Arrivals, EventLikelihood

analyse = cache(sn1987a.analyse)
MODEL = EventLikelihood(accreted_mass=0.5)


def row(emission):
    return np.array([[value for value in astuple(emission) if value is not None]], float)


def log_likelihood(emission, mass, offsets):
    rates = MODEL.log_rates(row(emission), Arrivals(mass, np.array([offsets], float)))
    return rates.sum() - MODEL.expected(row(emission))[0]


@pytest.mark.parametrize(
    ("emission", "expected"),
    [
        (Emission(30, 4, 4.5), (21.778, -118.451, -118.338)),
        (Emission(15, 4.7, 5, 1.8, 0.7), (23.169, -115.576, -111.255)),
    ],
)
def test_fixed_points(emission, expected):
    logs = [log_likelihood(emission, mass, (0.2, 0.1, 0.3)) for mass in (0, 4)]
    assert [MODEL.expected(row(emission))[0], *logs] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("model", "emission", "height"),
    [
        ("cooling", (29.4, 4.07, 4.44), -117.10),
        ("accretion", (14.2, 4.76, 5.10, 1.79, 0.722), -110.39),
    ],
)
def test_best_fit_without_mass(model, emission, height):
    fit = analyse(model).fits[0]
    assert row(fit.emission)[0] == pytest.approx(emission, rel=0.02)
    assert fit.offsets == pytest.approx((0, 0, 0), abs=1e-3)
    assert fit.log_likelihood == pytest.approx(height, abs=0.02)


@pytest.mark.parametrize(
    ("model", "method", "ratios", "limits"),
    [
        ("cooling", "marginal", (0.05, -0.07, -0.72, -1.49), (10.0, 9.0)),
        ("cooling", "profile", (-0.18, -1.00, -2.38, -3.77), (5.6, 5.4)),
        ("accretion", "marginal", (0.55, 1.36, -0.08, -2.03), (6.4, 6.5)),
        ("accretion", "profile", (0.33, 0.12, -2.61, -6.74), (5.0, 5.5)),
    ],
)
def test_curves_and_limits(model, method, ratios, limits):
    curve = getattr(analyse(model), method)
    found = np.interp([2, 4, 6, 8], curve.x, curve.log) - curve.log[0]
    assert found == pytest.approx(ratios, abs=0.15)
    assert (curve.area_limit, curve.drop_limit) == pytest.approx(limits, abs=0.2)


@pytest.mark.parametrize(
    ("model", "limits"),
    [("cooling", (4.4, 5.7, 7.5, 10.0, 10.6)), ("accretion", (5.1, 5.8, 6.2, 6.4, 6.4))],
)
def test_dependence_on_the_prior_with_another_seed(model, limits):
    expected = dict(zip((0.5, 1, 2, 5, 10), limits, strict=True))
    assert sn1987a.limits_by_prior(model, rng=7) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("model", sn1987a.MODELS)
def test_an_average_lies_below_the_maximum_which_the_fit_attains(model):
    result = analyse(model)
    assert (result.marginal.log < result.profile.log).all()
    for fit in result.fits:
        again = log_likelihood(fit.emission, fit.mass, fit.offsets)
        assert again == pytest.approx(fit.log_likelihood, abs=1e-8)


def test_a_light_accretion_flow_is_sampled_well():
    # 7.20 eV is from 8192 points of a much broader proposal.
    limits = sn1987a.limits_by_prior("accretion", accreted_mass=0.1, rng=1)
    assert limits[5] == pytest.approx(7.20, abs=0.1)


def test_the_likelihood_is_smooth_across_the_onset():
    emission = Emission(30, 4, 4.5)
    logs = [log_likelihood(emission, 4, (o, 0.1, 0.3)) for o in np.arange(0.1, 0.2, 0.002)]
    assert np.abs(np.diff(logs, 2)).max() < 0.01


def test_a_neutrino_that_left_before_the_onset_is_impossible_but_finite():
    assert -np.inf < log_likelihood(Emission(30, 4, 4.5), 20, (0, 0, 0)) < -690


def test_emission_times():
    assert len(EVENTS) == 29
    assert sn1987a.emission_times(0).tolist() == [event.time for event in EVENTS]
    assert sn1987a.emission_times(10)[0] == pytest.approx(-2.573 * (10 / 21.293) ** 2)


def test_raising_from_progress_cancels():
    def cancel(fraction):
        raise TimeoutError(fraction)

    with pytest.raises(TimeoutError, match=r"0\.0625"):
        sn1987a.analyse("cooling", progress=cancel)


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda: sn1987a.analyse("both"), "model"),
        (lambda: sn1987a.analyse("cooling", max_offset=0), "max_offset"),
        (lambda: sn1987a.analyse("accretion", accreted_mass=-1), "accreted_mass"),
        (lambda: sn1987a.emission_times(-1), "mass"),
    ],
)
def test_bad_input_names_its_field(call, field):
    with pytest.raises(InputError, match=f"^{field} "):
        call()
