"""An ensemble's statistic and limits, against direct calculations."""

import numpy as np
import pytest
from scipy import optimize, stats

import stats_core as sc

S, B, TAU = 6.0, 2.0, 0.5


@pytest.fixture(scope="module")
def ensemble():
    return sc.on_off_ensemble(s=S, b=B, tau=TAU, size=40, rng=3)


def q_by_search(n, m):
    def best(s):
        def cost(b):
            return s + b + TAU * b - n * np.log(s + b) - m * np.log(b)

        options = {"xatol": 1e-10}
        return optimize.minimize_scalar(cost, bounds=(1e-12, 100), options=options).fun

    return 2 * (best(0) - best(max(n - m / TAU, 0)))


def test_each_experiment_has_its_own_statistic_and_limits(ensemble):
    assert ensemble.q == pytest.approx(list(map(q_by_search, ensemble.n, ensemble.m)), abs=1e-6)
    assert ensemble.histogram(25).sum() == 25
    for index in range(3):
        seen = sc.on_off(s=S, tau=TAU, n=ensemble.n[index], m=ensemble.m[index], continuous=False)
        for name, statistic in ("marginal", "qm_prime"), ("profile", "qtilde"):
            limit = sc.upper_limit(seen, statistic=statistic, method=sc.Exact()).lhc.observed
            assert ensemble.limits[name].limits[index] == pytest.approx(limit, rel=1e-3)


def test_the_exact_curve_is_the_sum_over_outcomes(ensemble):
    n, m = (counts.ravel() for counts in np.meshgrid(np.arange(30), np.arange(11)))
    weights = stats.poisson.pmf(n, S + B) * stats.poisson.pmf(m, TAU * B)
    bins = np.searchsorted(ensemble.edges[1:-1], list(map(q_by_search, n, m)))
    assert ensemble.probabilities == pytest.approx(np.bincount(bins, weights), abs=1e-6)


def test_a_truth_that_is_too_large_is_refused():
    with pytest.raises(sc.TooLargeError, match="at most 1,000"):
        sc.on_off_ensemble(s=1, b=500, tau=5)
