"""The profile-likelihood interval, against closed forms and a plain optimiser."""

import json

import numpy as np
import pytest
from scipy import optimize, special

import stats_core as sc

CARD = """\
bin SR CR
observation 40 90
bin SR SR SR CR
process sig top other top
process 0 1 2 1
rate 10 15 5 100
lumi lnN 1.15 - 1.15 -
transfer lnN - 1.2 - -
norm rateParam * top 1
"""


def misfit(n, mean):
    return 2 * (mean - n + special.xlogy(n, n / mean))


def deviance(mu, norm, lumi, transfer):
    mean = 1.15**lumi * (10 * mu + 5) + 15 * norm * 1.2**transfer
    return misfit(40, mean) + misfit(90, 100 * norm) + lumi**2 + transfer**2


def ends(profile, best, reach, rise=1):
    return [
        abs(optimize.brentq(lambda mu: profile(mu) - rise, best, best + side) - best)
        for side in (-reach, reach)
    ]


def test_free_parameters_belong_to_the_statistical_error():
    def least(function, start):
        return optimize.minimize(function, start, method="Nelder-Mead", tol=1e-8).fun

    best = sc.best_mu(sc.read(CARD))
    total = ends(lambda mu: least(lambda x: deviance(mu, *x), [0.9, 0.1, 0.1]), 2.15, 1.5)
    statistical = ends(lambda mu: least(lambda x: deviance(mu, *x, 0, 0), [0.9]), 2.15, 1.5)
    assert [best.mu, *best.total] == pytest.approx([2.15, *total], abs=1e-5)
    assert best.statistical == pytest.approx(statistical, abs=1e-5)
    assert best.systematic == pytest.approx(
        np.sqrt(np.square(total) - np.square(statistical)), 1e-4
    )
    assert json.loads(json.dumps(best.to_dict()))["upper"] == pytest.approx(2.15 + total[1], 1e-5)
    assert best.note == ""


@pytest.mark.parametrize("s", [1e-6, 4, 1e6])
@pytest.mark.parametrize("n", [4, 22])
def test_a_known_background_has_no_systematic_error(s, n):
    best = sc.best_mu(sc.known(s=s, b=10, n=n), 0.9, non_negative=False)
    expected = ends(lambda mean: misfit(n, mean), n, 0.99 * n)
    one_sigma = sc.best_mu(sc.known(s=s, b=10, n=n), non_negative=False)
    assert np.multiply(one_sigma.total, s) == pytest.approx(expected, rel=1e-4)
    assert misfit(n, 10 + s * np.array([best.lower, best.upper])) == pytest.approx(2.70554, 1e-4)
    assert one_sigma.systematic == pytest.approx((0, 0), abs=5e-3 * one_sigma.total.up)


def test_at_large_counts_the_parts_are_those_of_error_propagation():
    best = sc.best_mu(sc.gaussian(s=1000, b=1e6, sigma_b=2000, n=1_010_000))
    assert best.statistical == pytest.approx([1.005, 1.005], rel=1e-3)
    assert best.systematic == pytest.approx([2, 2], rel=1e-3)


def test_an_interval_stops_where_it_must_and_says_so():
    bounded = sc.best_mu(sc.known(s=2, b=3, n=0))
    assert (bounded.lower, bounded.mu, bounded.upper) == pytest.approx((0, 0, 0.25), abs=1e-5)
    assert "mu = 0" in bounded.note
    free = sc.best_mu(sc.known(s=2, b=3, n=0), non_negative=False)
    assert (free.lower, free.mu, free.upper) == pytest.approx((-1.5, -1.5, -1.25), abs=1e-4)
    assert "fewer than no events" in free.note
    assert "Feldman" in free.note


def test_a_signal_that_a_free_background_mimics_is_refused():
    card = "bin a\nobservation 9\nbin a a\nprocess s b\nprocess 0 1\nrate 2 3\nk rateParam a b 1\n"
    with pytest.raises(sc.InputError, match="do not determine mu"):
        sc.best_mu(sc.read(card))


def test_a_likelihood_that_levels_off_still_has_a_precise_end():
    lines = "bin a\nobservation 9\nbin a a\nprocess s b\nprocess 0 1\nrate 2 3\n"
    experiment = sc.read(lines + "k rateParam a s 1\nk param 1 0.6\n")

    def profile(mu):
        def total(k):
            return misfit(9, 3 + 2 * mu * k) + ((k - 1) / 0.6) ** 2

        return optimize.minimize_scalar(total, bounds=(0, 3), options={"xatol": 1e-9}).fun

    upper = optimize.brentq(lambda mu: profile(mu) - 1, 3, 100)
    assert sc.best_mu(experiment).upper == pytest.approx(upper, rel=1e-5)


def test_the_curve_of_a_deficit_is_followed_to_two_sigma():
    curve = sc.best_mu(sc.known(s=2, b=3, n=0)).curve
    assert curve.rise == pytest.approx(4 * curve.mu, abs=1e-6)  # -2 ln L = 2 mu s
    assert curve.rise[-1] >= 4


@pytest.fixture
def held_at_zero():
    """The excess asks for a signal that the empty bin can only hide under a negative background."""
    return sc.correlated(s=[10, 1], b=[20, 0.2], covariance=[[4, 0], [0, 4]], n=[40, 0])


def test_the_statistical_error_lets_an_empty_bin_stay_empty(held_at_zero):
    def total(mu, b):  # the second background is -mu
        return misfit(40, 10 * mu + b) + (b - 20) ** 2 / 4 + (mu + 0.2) ** 2 / 4

    fit = optimize.minimize(lambda x: total(*x), [2, 20], method="Nelder-Mead", tol=1e-10)
    (mu, b), best = fit.x, sc.best_mu(held_at_zero)
    expected = ends(lambda x: total(x, b) - fit.fun, mu, 1.5)
    assert [best.mu, *best.statistical] == pytest.approx([mu, *expected], abs=1e-4)
    assert best.note == ""


def test_errors_from_the_hessian_keep_an_empty_bin_at_zero(held_at_zero):
    fit, bins = sc.fit(held_at_zero), sc.yields(held_at_zero).bins
    count = 40 / bins.total.value[0] ** 2
    hessian = count * np.array([[100, 10], [10, 1]]) + np.eye(2) / 4
    assert fit.mu_error**2 == pytest.approx(np.linalg.inv(hessian)[0, 0], rel=1e-4)
    assert bins.total.error[1] == pytest.approx(0, abs=1e-4)
    assert bins.background.error[1] == pytest.approx(fit.mu_error, rel=1e-4)
    assert fit.health.empty_bins == (bins.names[1],)
    assert bins.names[1] in fit.note


def test_a_mu_that_only_cancels_the_background_has_its_error():
    fit = sc.fit(sc.gaussian(s=2, b=9, sigma_b=1, n=0), non_negative=False)
    assert (fit.mu, fit.mu_error) == pytest.approx((-4.5, 0.5), rel=1e-4)
    assert sc.best_mu(fit.experiment, non_negative=False).systematic.down == pytest.approx(
        0.5, 1e-3
    )
    pinned = sc.fit(sc.known(s=2, b=9, n=0), non_negative=False)
    assert (pinned.mu_error, pinned.health.at_bound) == (0, ("mu",))


def test_a_mu_that_rests_on_zero_adds_no_error_to_the_yields():
    deficit = sc.gaussian(s=5, b=100, sigma_b=5, n=80)
    (b,), (error,) = sc.yields(deficit).bins.total
    assert error == pytest.approx((80 / b**2 + 1 / 25) ** -0.5, rel=1e-4)
