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
