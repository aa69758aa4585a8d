"""The curves behind a limit's figures, against closed forms and reference limits."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import stats_core as sc
from countlab.plots import limits as charts
from stats_core.progress import stages


def poisson_limit(n, b, alpha):
    """The signal at which P(N <= n) = alpha."""
    return stats.gamma.isf(alpha, n + 1) - b


def test_a_scan_crosses_alpha_at_the_reference_limits():
    # The limits are those of tests/stats_core/inference/reference/exact.json.
    scan = sc.limit_scan(sc.upper_limit(sc.on_off(s=10, tau=1, n=25, m=20))).scan
    limits = [0.7648776, 0.9856148, 1.347818, 1.881417, 2.541553, 1.730817]
    for curve, limit in zip([*scan.expected_cls, scan.cls], limits, strict=True):
        assert scan.mu[curve >= 0.0499].max() == pytest.approx(limit, rel=2e-3)
        assert curve[-1] < 0.03


@pytest.mark.parametrize(("s", "b", "n"), [(1, 0, 0), (1e-6, 3, 2), (10, 20, 10**6), (1, 1e6, 0)])
def test_a_scan_shows_the_observed_limit_at_any_scale(s, b, n):
    limit = sc.upper_limit(sc.known(s=s, b=b, n=n))
    scan = sc.limit_scan(limit).scan
    assert np.all(np.diff(scan.mu) > 0)
    assert scan.cls[0] > 0.4 > 0.03 > scan.cls[-1]
    assert np.count_nonzero((scan.cls > 0.01) & (scan.cls < 0.5)) >= 5


def test_the_power_and_its_floor_are_those_of_a_poisson_count():
    curve = sc.power_curve(sc.upper_limit(sc.known(s=2, b=9, n=12)))
    counts = np.arange(100)
    excludes = stats.poisson.cdf(counts, 9 + 2 * curve.mu[:, None]) < 0.05
    np.testing.assert_allclose(curve.power, excludes @ stats.poisson.pmf(counts, 9), atol=1e-7)
    low_count = stats.poisson.ppf(stats.norm.cdf(-1), 9)
    assert 2 * curve.floor == pytest.approx(poisson_limit(low_count, 9, 0.05), rel=1e-4)
    assert curve.power[-1] > 0.95


@pytest.mark.parametrize("min_power", [0.1587, 0.5, 0.84])
def test_limits_against_n_are_those_of_a_poisson_count(min_power):
    found = sc.limits_by_count(sc.upper_limit(sc.known(s=1, b=9, n=12), min_power=min_power))
    plain = poisson_limit(found.n, 9, 0.05)
    floor = poisson_limit(stats.poisson.ppf(min_power, 9), 9, 0.05)
    cls = poisson_limit(found.n, 9, 0.05 * stats.poisson.cdf(found.n, 9))
    assert found.plain[0] is None
    empty_as_nan = np.where(plain > 0, plain, np.nan)
    np.testing.assert_allclose(np.array(found.plain, float), empty_as_nan, rtol=1e-3)
    np.testing.assert_allclose(found.cls, cls, rtol=1e-4)
    np.testing.assert_allclose(found.pcl, np.maximum(plain, floor), rtol=1e-4)


def test_limits_against_n_refit_the_background_for_each_count():
    # The limits at n = 10 and 25 are those of tests/stats_core/inference/reference/exact.json.
    found = sc.limits_by_count(
        sc.upper_limit(sc.on_off(s=10, tau=1, n=25, m=20), method=sc.Exact())
    )
    rows = dict(zip(found.n, zip(found.plain, found.cls, found.pcl, strict=True), strict=True))
    assert rows[10][0] is None
    assert rows[10][1:] == pytest.approx((0.634981, 0.3524187), rel=1e-4)
    assert rows[25] == pytest.approx((1.645042, 1.730817, 1.645042), rel=1e-4)


def test_limits_against_n_need_one_channel():
    both = sc.combine([sc.known(s=1, b=2, n=3), sc.known(s=2, b=2, n=1)])
    with pytest.raises(sc.InputError, match="one channel, got 2"):
        sc.limits_by_count(sc.upper_limit(both, method=sc.Asymptotic()))


def test_the_marginal_likelihood_is_the_integral_over_the_prior():
    curves = sc.likelihood_curves(sc.on_off(s=2, tau=0.5, n=14, m=3))

    def joint(b):
        return stats.poisson.pmf(14, 2 * curves.mu + b) * stats.gamma.pdf(b, 4, scale=2)

    marginal = integrate.quad_vec(joint, 0, 80)[0]
    np.testing.assert_allclose(curves.marginal, marginal / marginal.max(), rtol=1e-6)
    assert curves.mu[curves.profile.argmax()] == pytest.approx((14 - 6) / 2, abs=0.05)
    assert max(curves.profile[-1], curves.marginal[-1]) < 0.02


def test_a_narrow_likelihood_fills_its_figure():
    curves = sc.likelihood_curves(sc.known(s=1, b=20, n=10**6))
    assert 10**6 - 6000 < curves.mu[0] < 10**6 - 3000
    assert 10**6 + 3000 < curves.mu[-1] < 10**6 + 6000


def test_asymptotics_draw_a_curve_only_where_they_give_the_same_limits():
    def drawn_with(tau, n):
        return sc.power_curve(sc.upper_limit(sc.on_off(s=1, tau=tau, n=n, m=tau * n))).method

    assert drawn_with(tau=1, n=40_000) == sc.Asymptotic()
    assert drawn_with(tau=1e-4, n=40_000) == sc.Exact()  # skewed by its 4 control events
    assert drawn_with(tau=1, n=2_000) == sc.Exact()  # quick enough as it is


def test_limits_against_large_counts_take_few_points_even_after_a_deficit():
    found = sc.limits_by_count(sc.upper_limit(sc.log_normal(s=1, b=1000, sigma_rel=0.2, n=0)))
    assert found.n[0] == 0
    assert found.n[-1] > 1500
    assert found.n.size <= 12


@pytest.mark.parametrize(
    ("curve", "chart"),
    [
        (sc.limit_scan, charts.scan_chart),
        (sc.power_curve, charts.power_chart),
        (sc.limits_by_count, charts.limits_by_count_chart),
    ],
)
def test_a_blind_figure_is_the_same_for_any_count(curve, chart):
    low, high = (
        chart(curve(sc.expected_limits(sc.on_off(s=1, tau=2, n=n, m=3)))).layout for n in (0, 40)
    )
    assert (low.x, low.y) == (high.x, high.y)
    assert not any("Observed" in layer.label for layer in low.legend())
    for one, other in zip(low.marks, high.marks, strict=True):
        np.testing.assert_array_equal([one.x, one.y], [other.x, other.y])


def test_the_plain_rule_is_drawn_with_p_mu():
    chart = charts.scan_chart(sc.limit_scan(sc.upper_limit(sc.known(s=1, b=9, n=0), "plain")))
    (observed,) = (layer for layer in chart.layers if layer.label == "Observed")
    np.testing.assert_allclose(observed.y, math.exp(-9) * np.exp(-observed.x), rtol=1e-6)


def test_stages_share_one_report():
    seen = []
    first, second = stages(seen.append, 1, 3)
    for report, fraction in ((first, 1), (second, 0.5), (second, 1)):
        report(fraction)
    assert seen == [0.25, 0.625, 1]
