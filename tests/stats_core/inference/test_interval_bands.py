"""The band of an interval's upper end. Values for b = 3 are Feldman and Cousins's, table IV."""

import numpy as np
import pytest

import stats_core as sc

UPPER_ENDS = {0: 1.08, 1: 1.88, 3: 4.42, 5: 6.99, 7: 9.53}
"""By n, which are the quantiles of a Poisson count of mean 3 from -2 to +2 sigma."""


def test_the_band_of_a_known_background_is_that_of_the_tables():
    band = pytest.approx(list(UPPER_ENDS.values()), abs=0.011)
    assert sc.interval(sc.known(s=1, b=3, n=2)).expected == band
    assert sc.expected_intervals(sc.known(s=1, b=3, n=99)).expected == band


@pytest.mark.parametrize(
    ("n", "power", "upper"), [(0, 0.1587, 1.88), (0, 0.5, 4.42), (5, 0.1587, 6.99)]
)
def test_a_power_constraint_lifts_only_a_low_upper_end(n, power, upper):
    found = sc.interval(sc.known(s=1, b=3, n=n), min_power=power)
    assert (found.upper, found.unconstrained) == pytest.approx((upper, UPPER_ENDS[n]), abs=0.011)
    assert min(found.expected) >= 1.87
    assert "power-constrained" in found.title()


def test_the_methods_agree_with_the_intervals_of_typical_outcomes():
    """At large counts, the outcome k sigma from the background has the band's upper end."""

    def seeing(n):
        return sc.gaussian(s=10, b=400, sigma_b=15, n=n)

    typical = [sc.interval(seeing(400 + 25 * k), method=sc.Exact()).upper for k in (-1, 0, 1)]
    for method, tolerance in ((sc.Exact(), 0.03), (sc.Asymptotic(), 0.03), (sc.Toys(rng=1), 0.06)):
        band = sc.expected_intervals(seeing(0), method=method).expected
        assert band[1:4] == pytest.approx(typical, rel=tolerance)
        assert np.all(np.diff(band) > 0)


def test_the_guard_holds_for_the_band_and_the_floor():
    found = sc.interval(sc.log_normal(s=1, b=3, sigma_rel=0.02, n=0), min_power=0.1587)
    assert found.upper == pytest.approx(1.88, abs=0.011)
    assert found.lhc.upper <= found.upper
    assert np.all(np.array(found.expected) > np.array(list(UPPER_ENDS.values())) - 0.011)
