"""Median significance, limits and reach, against closed forms and enumeration."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import stats_core as sc

ON_OFF = sc.on_off(s=10, tau=1, n=0, m=20)
DESIGNS = [
    ON_OFF,
    sc.log_normal(s=10, b=20, sigma_rel=0.2, n=0),
    sc.gaussian(s=10, b=20, sigma_b=4, n=0),
    sc.known(s=10, b=20, n=0),
]


def with_error(s, b, sigma):
    return sc.on_off(s=s, tau=b / sigma**2, n=0, m=(b / sigma) ** 2)


def z_asimov(s, b, sigma):
    """Cowan's closed form for a background from a control region."""
    v = sigma**2
    first = (s + b) * np.log((s + b) * (b + v) / (b * b + (s + b) * v))
    return np.sqrt(2 * (first - b * b / v * np.log1p(v * s / (b * (b + v)))))


def z_known(s, b):
    """The exact median over a known background."""
    return np.maximum(stats.norm.isf(stats.poisson.sf(stats.poisson.median(s + b) - 1, b)), 0)


def test_the_values_of_cranmer_and_cowans_fast_asimov_utils():
    assert sc.sensitivity(with_error(50, 100, 7), 1).z_asimov[0] == pytest.approx(3.72, abs=0.005)
    assert sc.sensitivity(with_error(1, 50, 7), 1).limit_asimov[0] == pytest.approx(19.7, abs=0.1)


@pytest.mark.parametrize(("uncertainty", "power"), [("shrinks", 0.5), ("fixed", 1)])
def test_the_asimov_significance_follows_its_closed_form(uncertainty, power):
    exposure = np.geomspace(0.01, 1e4, 7)
    result = sc.sensitivity(with_error(5, 12, 3), exposure, uncertainty, exact=False)
    expected = z_asimov(5 * exposure, 12 * exposure, 3 * exposure**power)
    np.testing.assert_allclose(result.z_asimov, expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("index", "uncertainty", "scaled"),
    [
        (0, "shrinks", sc.on_off(s=40, tau=1, n=120, m=80)),
        (0, "fixed", sc.on_off(s=40, tau=0.25, n=120, m=20)),
        (1, "shrinks", sc.log_normal(s=40, b=80, sigma_rel=0.1, n=120)),
        (1, "fixed", sc.log_normal(s=40, b=80, sigma_rel=0.2, n=120)),
        (2, "shrinks", sc.gaussian(s=40, b=80, sigma_b=8, n=120)),
        (2, "fixed", sc.gaussian(s=40, b=80, sigma_b=16, n=120)),
        (3, "fixed", sc.known(s=40, b=80, n=120)),
    ],
)
def test_four_times_the_exposure_is_the_larger_experiment(index, uncertainty, scaled):
    result = sc.sensitivity(DESIGNS[index], 4, uncertainty)
    assert result.z_asimov[0] == pytest.approx(sc.significance(scaled, method=sc.Asymptotic()).z)
    for found, method in ((result.limit_asimov, sc.Asymptotic()), (result.limit_exact, sc.Exact())):
        expected = sc.expected_limits(scaled, method=method).expected[2]
        assert found[0] == pytest.approx(expected, rel=1e-5)


def test_the_exact_median_over_a_known_background():
    exposure = np.geomspace(0.1, 30, 15)
    result = sc.sensitivity(sc.known(s=3, b=0.5, n=0), exposure)
    np.testing.assert_allclose(result.z_exact, z_known(3 * exposure, 0.5 * exposure), atol=1e-6)
    assert result.limit_exact[0] == pytest.approx(-math.log(0.05) / 0.3, rel=1e-5)


@pytest.mark.parametrize(
    ("s", "b", "tau"), [(3, 0.01, 1), (6, 2, 1), (4, 1, 5), (8, 3, 0.3), (130, 70, 0.007)]
)
def test_the_exact_median_is_that_of_the_reported_significances(s, b, tau):
    counts, controls = stats.poisson(s + b), stats.poisson(tau * b)
    outcomes = [
        (sc.significance(sc.on_off(s=s, tau=tau, n=n, m=m)).z, counts.pmf(n) * controls.pmf(m))
        for n in range(int(counts.ppf(1e-4)), int(counts.isf(1e-4)) + 1)
        for m in range(int(controls.isf(1e-4)) + 1)
    ]
    z, weights = np.array(sorted(outcomes)).T
    median = z[np.searchsorted(np.cumsum(weights), 0.5)]
    found = sc.sensitivity(sc.on_off(s=s, tau=tau, n=0, m=tau * b), 1).z_exact[0]
    assert found == pytest.approx(median, abs=1e-3)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(s=st.floats(0.1, 100), b=st.floats(0.1, 1000), share=st.floats(0.02, 1), z=st.floats(1, 6))
def test_the_asimov_reach_solves_the_closed_form(s, b, share, z):
    sigma = share * b
    goal = sc.discovery_reach(with_error(s, b, sigma), z, exact=False)
    exposure = goal.exposure_asimov
    assert z_asimov(goal.signal_asimov, b, sigma) == pytest.approx(z, rel=1e-6)
    assert z_asimov(s * exposure, b * exposure, sigma * exposure**0.5) == pytest.approx(z, rel=1e-6)


@pytest.mark.parametrize(("s", "b", "z"), [(3, 0.5, 5), (1.5, 0.2, 3), (2, 10, 3), (1, 1e-4, 3)])
def test_the_exact_reach_is_where_the_saw_stops_falling_back(s, b, z):
    goal = sc.discovery_reach(sc.known(s=s, b=b, n=0), z)
    for factors, reaches in (
        (np.linspace(0.9997, 1, 300), False),
        (np.geomspace(1, 3, 3000), True),
    ):
        exposure = factors * goal.exposure_exact
        assert np.all(z_known(s * exposure, b * exposure) >= z) == reaches
        assert np.all(z_known(factors * goal.signal_exact, b) >= z) == reaches


@pytest.mark.parametrize("design", DESIGNS[:3], ids=repr)
def test_a_fixed_uncertainty_puts_a_ceiling_on_the_significance(design):
    expected = {
        "on_off": math.sqrt(2 * (10 - 20 * math.log(1.5))),
        "log_normal": math.log(1.5) / math.log(1.2),
        "gaussian": 10 / 4,
    }[design.inputs["model"]]
    goal = sc.discovery_reach(design, 3, "fixed")
    assert goal.z_ceiling == pytest.approx(expected)
    assert goal.exposure_asimov is goal.exposure_exact is None
    assert "No exposure reaches 3 sigma" in repr(goal)
    far = sc.sensitivity(design, 1e8, "fixed")
    assert far.z_asimov[0] == pytest.approx(expected, rel=1e-4)
    assert far.z_exact == far.limit_exact == (None,)
    assert "Exact values stop" in far.note
    within = sc.discovery_reach(design, 0.9 * expected, "fixed")
    at_reach = sc.sensitivity(design, within.exposure_exact, "fixed")
    assert at_reach.z_exact[0] == pytest.approx(0.9 * expected, abs=0.01)


def test_without_background_one_event_is_a_discovery():
    design = sc.known(s=2, b=0, n=0)
    goal, curve = sc.discovery_reach(design), sc.sensitivity(design, [0.1, 1])
    assert goal.signal_exact == pytest.approx(special.gammaincinv(1, 0.5), rel=1e-3)
    assert curve.z_exact == (0, math.inf)
    assert "infinite" in curve.note
    assert json.loads(json.dumps(curve.to_dict(), allow_nan=False))["z_exact"] == [0, None]


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda: sc.sensitivity(ON_OFF, [1, 0]), "exposure"),
        (lambda: sc.sensitivity(ON_OFF, 1e15), "exposure"),
        (lambda: sc.sensitivity(ON_OFF, np.ones(5000)), "exposure"),
        (lambda: sc.sensitivity(sc.known(s=1, b=1e9, n=0), 1e6), "exposure"),
        (lambda: sc.sensitivity(ON_OFF, uncertainty=True), "uncertainty"),
        (lambda: sc.sensitivity(ON_OFF, cl=95), "cl"),
        (lambda: sc.sensitivity("card.txt"), "experiment"),
        (lambda: sc.discovery_reach(ON_OFF, -3), "z"),
        (lambda: sc.discovery_reach(ON_OFF, 100), "z"),
    ],
)
def test_bad_input_is_refused_by_name(call, field):
    with pytest.raises(sc.InputError, match=field) as caught:
        call()
    assert caught.value.field == field


@pytest.mark.parametrize("uncertainty", ["shrinks", "fixed"])
def test_several_channels_add_their_asimov_significances_in_quadrature(uncertainty):
    s, b, tau, exposure = np.array([5, 2]), np.array([20, 3]), np.array([2, 4]), np.c_[[0.5, 1, 30]]
    parts = [sc.on_off(s=s[i], tau=tau[i], n=7, m=b[i] * tau[i]) for i in range(2)]
    found = sc.sensitivity(sc.combine(parts), exposure, uncertainty)
    # Li and Ma, eq. 17, for the expected counts.
    n, m = (s + b) * exposure, b * tau * (exposure if uncertainty == "shrinks" else 1)
    tau = m / (b * exposure)
    q0 = 2 * (n * np.log((1 + tau) * n / (n + m)) + m * np.log((1 + tau) * m / (tau * (n + m))))
    assert found.z_asimov == pytest.approx(np.sqrt(q0.sum(axis=1)), rel=1e-5)
    assert "Asimov values to be more than a guide" in found.note


@pytest.mark.parametrize(("uncertainty", "power"), [("shrinks", 1), ("fixed", 2)])
def test_the_median_limit_with_correlated_backgrounds_is_that_of_normal_theory(uncertainty, power):
    s, b, exposure = np.array([900, 300]), np.array([4e5, 1e5]), np.array([1, 25])
    covariance = np.array([[4e5, 1e5], [1e5, 9e4]])
    experiment = sc.correlated(s=s, b=b, covariance=covariance, n=[0, 0])
    totals = [np.diag(b * at) + covariance * at**power for at in exposure]
    sigma = np.array([s @ np.linalg.solve(total, s) for total in totals]) ** -0.5 / exposure
    found = sc.sensitivity(experiment, exposure, uncertainty)
    assert found.limit_asimov == pytest.approx(1.95996 * sigma, rel=3e-3)
    assert not found.note


def test_a_control_sample_may_grow_past_the_largest_count():
    # Published files have errors so small that they stand for 1e11 events. Z is s / sqrt(b + var).
    card = "bin x y\nobservation 1e10 1e10\nbin x x y y\nprocess s b s b\nprocess 0 1 0 1\n"
    card += "rate 1e5 1e10 1e5 1e10\nk gmN 100000000000 - 0.1 - -\n"
    found = sc.sensitivity(sc.read(card), [5, 50], exact=False)
    assert found.z_asimov == pytest.approx(np.sqrt(np.array([5, 50]) * (1 / 1.1 + 1)), rel=1e-4)
