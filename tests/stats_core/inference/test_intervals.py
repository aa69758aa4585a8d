"""Feldman-Cousins intervals, against the paper's tables and constructions made the long way."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import stats_core as sc

quick = settings(max_examples=25, deadline=None, derandomize=True)


@pytest.mark.parametrize(
    ("n", "b", "upper"),
    [(0, 2, 1.26), (0, 3, 1.08), (0, 5, 0.98), (1, 5, 1.22), (2, 8, 1.27), (0, 10, 0.93)],
)
def test_upper_ends_are_those_of_the_tables(n, b, upper):
    """Feldman and Cousins, arXiv:physics/9711021, which stepped through mu by 0.005."""
    assert sc.interval(sc.known(s=2, b=b, n=n)).upper * 2 == pytest.approx(upper, abs=0.006)


def accepted(n, b, alpha, signals):
    """The signals whose acceptance region holds n, from every count's likelihood ratio."""
    counts, mean = np.arange(int(3 * (signals[-1] + b)) + 30), signals[:, None] + b
    best = np.maximum(counts, b)
    log_p = special.xlogy(counts, mean) - mean
    ratio = log_p - special.xlogy(counts, best) + best
    p = np.exp(log_p - special.gammaln(counts + 1))
    return signals[(p * (ratio <= ratio[:, [n]] + 1e-11)).sum(axis=1) >= alpha]


@pytest.mark.parametrize(
    ("n", "b", "cl"), [(0, 1.7, 0.68), (1, 4.4, 0.95), (3, 9.2, 0.9), (0, 6, 0.99), (7, 2.5, 0.9)]
)
def test_the_upper_end_is_the_highest_of_any_larger_background(n, b, cl):
    found = sc.interval(sc.known(s=1, b=b, n=n), cl)
    signals = found.upper + np.arange(-0.5, 1, 0.004)
    ends = [accepted(n, each, 1 - cl, signals).max(initial=0) for each in np.arange(b, b + 2, 0.01)]
    assert found.upper - 0.012 < max(ends) <= found.upper * (1 + 1e-5)
    lowest = accepted(n, b, 1 - cl, np.arange(0, found.upper, 0.002)).min()
    assert found.lower == pytest.approx(lowest, abs=0.002)


@quick
@given(
    st.integers(0, 30),
    st.integers(0, 4000).map(lambda hundredths: hundredths / 100),
    st.floats(0.01, 1),
    st.sampled_from([0.5, 0.68, 0.9, 0.99, 0.9999]),
)
def test_the_upper_end_never_rises_with_the_background(n, b, more, cl):
    first, second = (sc.interval(sc.known(s=1, b=each, n=n), cl).upper for each in (b, b + more))
    assert second <= first * (1 + 1e-5)


def test_no_events_on_a_huge_background_reach_the_normal_limit():
    upper = sc.interval(sc.known(s=1, b=1e11, n=0)).upper
    assert upper == pytest.approx(stats.norm.ppf(0.9) ** 2 / 2, rel=1e-4)


def test_an_interval_that_starts_at_zero_has_a_small_error():
    found = sc.interval(sc.known(s=1, b=3, n=4))
    assert found.lower == 0 < found.error < 1e-5 * found.upper


def test_toys_follow_the_tables_too():
    found = sc.interval(sc.known(s=1, b=3, n=0), method=sc.Toys(rng=1))
    assert found.upper == pytest.approx(1.08, abs=0.01)


def test_the_asymptotic_interval_has_both_ends():
    n, b = 5, 0.5

    def p_value(signal):  # eq. 44 of arXiv:1007.1727
        q = 2 * (signal + b - n + n * math.log(n / (signal + b)))
        width = math.sqrt(2 * (signal + b * math.log(b / (signal + b))))
        deficit = math.sqrt(q) if q <= width**2 else (q + width**2) / (2 * width)
        return stats.norm.sf(math.sqrt(q)) + stats.norm.sf(deficit)

    ends = [optimize.brentq(lambda x: p_value(x) - 0.1, n - b, far) for far in (0.01, 30)]
    found = sc.interval(sc.known(s=1, b=b, n=n), method=sc.Asymptotic())
    assert [found.lower, found.upper] == pytest.approx(ends, rel=1e-5)


def test_a_signal_uncertainty_keeps_the_lower_end():
    given = {"s": 1, "n": 2110, "m": 10000, "tau": 5}
    exact, found = (sc.interval(sc.on_off(**given, sigma_s_rel=each)) for each in (0, 0.03))
    assert [found.lower, found.upper] == pytest.approx([exact.lower, exact.upper], rel=0.01)
    assert found.lower > 30


@quick
@given(st.integers(0, 40), st.integers(1, 30), st.sampled_from([0, 0.2]))
def test_an_asymptotic_interval_leaves_zero_when_the_excess_is_significant(n, m, sigma_s_rel):
    experiment = sc.on_off(s=1, tau=2, n=n, m=m, sigma_s_rel=sigma_s_rel)
    p0 = sc.significance(experiment, method=sc.Asymptotic()).p0
    assert (sc.interval(experiment, method=sc.Asymptotic()).lower > 0) == (p0 < 0.1)


@pytest.mark.parametrize("seed", range(3))
def test_toys_allow_for_a_step_that_only_just_reaches_alpha(seed):
    """p falls to 0.087 at s = 0.93, and climbs back to 0.1003 before its next fall."""
    s, n, b = np.arange(0.8, 1.5, 1e-3)[:, None], np.arange(40), 2.33
    ratios = stats.poisson.logpmf(n, s + b) - stats.poisson.logpmf(n, np.maximum(n, b))
    p = (stats.poisson.pmf(n, s + b) * (ratios <= ratios[:, :1])).sum(axis=1)
    found = sc.interval(sc.known(s=1, n=0, b=b), method=sc.Toys(rng=seed))
    assert abs(found.upper - s[p >= 0.1].max()) < 3 * found.error + 1e-3
