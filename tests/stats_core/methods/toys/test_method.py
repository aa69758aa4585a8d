"""Toys against the exact method, which has no sampling error."""

import tracemalloc

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.methods.toys import crossing, tally, tilt
from stats_core.models.general.bayes.tempering import Aim

ON_OFF = sc.on_off(s=10, tau=1, n=25, m=20)
LOG_NORMAL = sc.log_normal(s=10, b=20, sigma_rel=0.2, n=8)


def assert_agree(found, errors, exact):
    for value, error, expected in zip(found, errors, exact, strict=True):
        assert (value or 0) == pytest.approx(expected or 0, abs=3.5 * error, rel=1e-4)


@pytest.mark.parametrize(
    ("experiment", "settings"),
    [
        (ON_OFF, {}),
        (ON_OFF, {"statistic": "qm_prime"}),
        (ON_OFF, {"statistic": "qp", "cl": 0.999, "ensemble": "nominal"}),
        (LOG_NORMAL, {"rule": "plain"}),
        (LOG_NORMAL, {"rule": "pcl", "statistic": "qmu"}),
        (sc.known(s=1, b=0, n=0), {}),
        (sc.gaussian(s=7, b=1200, sigma_b=300, n=900), {"statistic": "qm_prime"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("size", [None, 3000])
def test_limits_and_bands_agree_with_exact(experiment, settings, size):
    exact = sc.upper_limit(experiment, method=sc.Exact(), **settings)
    found = sc.upper_limit(experiment, method=sc.Toys(size, rng=1), **settings)
    assert (found.observed is None) == (exact.observed is None)
    assert_agree([found.observed], [found.error], [exact.observed])
    assert_agree(found.expected, found.expected_error, exact.expected)
    bands = [limit or 0 for limit in found.expected]
    assert bands == sorted(bands)


@pytest.mark.parametrize(
    ("experiment", "statistic"),
    [
        (sc.on_off(s=1, tau=0.5, n=6, m=1), "qtilde"),  # several crossings
        (sc.on_off(s=3, tau=1, n=0, m=2000), "qtilde"),  # CLb is 1e-434
        (sc.log_normal(s=5, b=400, sigma_rel=0.1, n=150), "qtilde"),
        (sc.log_normal(s=5, b=400, sigma_rel=0.1, n=150), "qm_prime"),
        (sc.on_off(s=10, tau=1, n=130, m=20), "qtilde"),
    ],
    ids=str,
)
def test_hard_limits_reach_one_percent(experiment, statistic):
    found = sc.upper_limit(experiment, statistic=statistic, method=sc.Toys(rng=2))
    assert found.error <= 0.01 * found.observed
    exact = sc.upper_limit(experiment, statistic=statistic)
    assert_agree([found.observed], [found.error], [exact.observed])


def test_a_deep_deficit_with_nominal_ensembles():
    experiment = sc.gaussian(s=4, b=1221, sigma_b=19, n=364)
    found = sc.upper_limit(experiment, method=sc.Toys(rng=0), ensemble="nominal")
    exact = sc.upper_limit(experiment, ensemble="nominal")
    assert found.observed == pytest.approx(exact.observed, rel=0.01)


def test_a_deep_deficit_beside_a_bin_without_background():
    """Nothing was seen, so the only outcome in the tail is that one, and CLs is exp(-signal)."""
    experiment = sc.combine([sc.known(s=10, b=0.01, n=0), sc.known(s=27.5, b=21.1, n=0)])
    test, limit = sc.hypotest(experiment, 0.05), sc.upper_limit(experiment)
    found = [test.cl_b, test.cls, limit.observed]
    exact = [np.exp(-21.11), np.exp(-0.05 * 37.5), -np.log(0.05) / 37.5]
    assert found == pytest.approx(exact, rel=0.1, abs=0)
    assert_agree(found[1:], [test.cls_error, limit.error], exact[1:])


def test_a_deep_deficit_beside_an_excess():
    """The likeliest way to so high a q is not the data's, but a deficit in both bins."""
    s, b, n = np.array([[2, 19], [35.5, 400], [54, 0]])
    weights, first = np.log1p(0.2 * s / b), np.arange(100)
    last = np.floor((weights @ n - weights[0] * first) / weights[1] + 1e-9)
    p_mu, cl_b = (
        stats.poisson.pmf(first, means[0]) @ stats.poisson.cdf(last, means[1])
        for means in (b + 0.2 * s, b)
    )
    bins = [sc.known(s=s[i], b=b[i], n=n[i]) for i in range(2)]
    found = sc.hypotest(sc.combine([*bins, sc.known(s=1e-9, b=1e-12, n=0)]), 0.2)
    assert found.cl_b == pytest.approx(cl_b, rel=0.25, abs=0)
    assert_agree([found.cls], [found.cls_error], [p_mu / cl_b])


def test_a_deep_deficit_whose_tail_lies_where_the_signal_is_measured_high():
    def q(n, measured):
        signal = 2 * 1.2 ** (theta := np.linspace(-5, 20, 251))
        costs = 2 * (signal - n * np.log1p(signal / 400)) + (theta - measured) ** 2
        return costs.min(axis=-1)

    counts, measured = np.arange(0, 380), np.linspace(-3, 16, 96)
    rising = q(counts[:, None, None], measured[:, None])
    edges = [np.interp(q(100, 0), row, measured) for row in rising]
    cl_b = stats.poisson.pmf(counts, 400) @ stats.norm.sf(edges)
    found = sc.hypotest(sc.known(s=2, b=400, n=100, sigma_s_rel=0.2), method=sc.Toys(rng=0))
    assert found.cl_b == pytest.approx(cl_b, rel=0.25, abs=0)


def test_toys_that_never_reach_the_data_give_no_empty_cls_interval(monkeypatch):
    monkeypatch.setattr(tilt.Tilt, "__call__", lambda self, means: Aim(means, 0))
    with pytest.raises(sc.InputError, match="no CLs limit"):
        sc.upper_limit(sc.known(s=1, b=40, n=0), method=sc.Toys(100, rng=0))


def test_the_reported_error_is_the_scatter():
    experiment = sc.log_normal(s=10, b=20, sigma_rel=0.2, n=22)
    limits = [sc.upper_limit(experiment, method=sc.Toys(500, rng=seed)) for seed in range(60)]
    exact = sc.upper_limit(experiment).observed
    pulls = [(limit.observed - exact) / limit.error for limit in limits]
    assert abs(np.mean(pulls)) < 0.4
    assert 0.5 < np.std(pulls) < 1.2


@pytest.mark.parametrize("statistic", ["q0", "qp", "qm_prime"])
@pytest.mark.parametrize(
    "experiment",
    [
        sc.on_off(s=10, tau=1, n=130, m=20),
        sc.on_off(s=10, tau=4, n=12, m=0),
        sc.log_normal(s=10, b=20, sigma_rel=0.2, n=62),
    ],
    ids=repr,
)
def test_far_tails_have_values(experiment, statistic):
    found = sc.significance(experiment, statistic, sc.Toys(rng=0))
    assert not found.is_bound
    assert found.z_error < 0.03
    assert_agree([found.z], [found.z_error], [sc.significance(experiment, statistic).z])


def test_no_background_gives_zero_and_not_a_bound():
    assert sc.significance(sc.known(s=1, b=0, n=2, sigma_s_rel=0.1)).p0 == 0


@pytest.mark.parametrize("size", [None, 20_000])
def test_tests_scans_power_and_intervals_agree_with_exact(size):
    toys, mu = sc.Toys(size, rng=3), [0.5, 1.5]
    found, exact = (sc.hypotest(ON_OFF, 1.5, method=method) for method in (toys, None))
    assert_agree(
        [found.p_mu, found.cl_b, found.cls],
        [found.p_mu_error, found.cl_b_error, found.cls_error],
        [exact.p_mu, exact.cl_b, exact.cls],
    )
    found, exact = (sc.scan(ON_OFF, mu, method=method) for method in (toys, None))
    assert found.cls == pytest.approx(exact.cls, abs=0.02)
    assert found.expected_cls == pytest.approx(exact.expected_cls, abs=0.03)
    assert sc.power(ON_OFF, mu, method=toys) == pytest.approx(sc.power(ON_OFF, mu), abs=0.025)
    excess = sc.log_normal(s=10, b=20, sigma_rel=0.2, n=45)
    found, exact = (sc.interval(excess, method=method) for method in (toys, None))
    assert_agree([found.lower, found.upper], [found.error] * 2, [exact.lower, exact.upper])


def test_blind_bands_ignore_the_count():
    first, second = (
        sc.expected_limits(sc.known(s=1, b=4, n=n, sigma_s_rel=0.2), method=sc.Toys(300, rng=0))
        for n in (0, 30)
    )
    assert first.expected == second.expected


def test_a_full_table_still_counts_every_toy(monkeypatch):
    monkeypatch.setattr(tally, "_KEPT", 500)
    table, values = tally.TailTable(), np.random.default_rng(0).poisson(3, (40, 250)).astype(float)
    for batch in values:
        table.add(batch, np.zeros((1, batch.size)))
    assert np.exp(table.tail(5).log_p) == pytest.approx(np.mean(values >= 5))
    assert table.quantile(0, 0.5) == np.median(values)


def test_memory_does_not_grow_with_the_toys():
    def peak(size):
        tracemalloc.start()
        sc.scan(ON_OFF, [1], "qp", sc.Toys(size, rng=0))
        sc.hypotest(ON_OFF, 1, "qp", sc.Toys(size, rng=0))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(2_000_000) < 1.2 * peak(200_000)


def test_progress_rises_and_can_cancel():
    seen = []
    sc.upper_limit(LOG_NORMAL, "pcl", method=sc.Toys(rng=0), progress=seen.append)
    assert seen == sorted(seen)
    assert 0 <= seen[0] < seen[-1] <= 1

    def cancel(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sc.hypotest(ON_OFF, method=sc.Toys(10**10, rng=0), progress=cancel)


@pytest.mark.parametrize("size", [1, 5])
def test_a_handful_of_toys_gives_a_limit_with_a_wide_error(size):
    found = sc.upper_limit(ON_OFF, method=sc.Toys(size, rng=0))
    assert found.error > 0.02 * found.observed


@pytest.mark.parametrize(
    ("experiment", "seed"),
    [
        (sc.known(s=0.312, b=0.0204, n=6), 37),  # P(0) is 0.980, and the +2 sigma level 0.977
        (sc.log_normal(s=89.3, b=74.6, sigma_rel=0.0278, n=100), 69),
    ],
    ids=str,
)
def test_a_band_near_a_step_between_counts_is_within_its_error(experiment, seed):
    exact, found = (
        sc.upper_limit(experiment, statistic="qm_prime", method=method)
        for method in (sc.Exact(), sc.Toys(rng=seed))
    )
    assert_agree(found.expected, found.expected_error, exact.expected)


def test_an_interval_end_on_a_level_step_has_an_honest_error():
    experiment = sc.on_off(s=20.7, tau=0.444, n=4, m=0)
    exact = sc.interval(experiment, 0.68, sc.Exact())
    for seed in (0, 4):
        found = sc.interval(experiment, 0.68, sc.Toys(rng=seed))
        assert_agree([found.lower, found.upper], [found.error] * 2, [exact.lower, exact.upper])


def test_few_toys_find_both_tails_of_an_interval():
    """Half of this 1% lies among excesses, of which 300 plain toys often have none."""
    experiment = sc.log_normal(s=5.12, n=3, b=3.36, sigma_rel=0.00342)
    exact = sc.interval(experiment, 0.99, sc.Exact()).upper
    found = [sc.interval(experiment, 0.99, sc.Toys(300, rng=seed)) for seed in range(12)]
    assert np.mean([((each.upper - exact) / each.error) ** 2 for each in found]) < 1.3
    assert max(each.error for each in found) < 0.1 * exact


def test_a_tooth_inside_the_bracket_is_found():
    found = sc.upper_limit(sc.on_off(s=1, tau=0.5, n=6, m=1), method=sc.Toys(rng=15))
    assert_agree([found.observed], [found.error], [10.5935])


def test_bands_of_a_background_that_its_fit_takes_below_zero():
    """The second bin is empty, and its correlation with the first pulls its background down."""
    experiment = sc.correlated(s=[3, 2], b=[10, 0.2], covariance=[[9, 2.7], [2.7, 1]], n=[3, 0])
    band = sc.upper_limit(experiment, method=sc.Toys(200, rng=0)).expected
    assert 0 < band[0] <= band[2] < band[4]


def test_a_far_tail_beside_a_background_that_is_fitted_to_zero():
    """Toys then reach the tail as easily by a low count alone as by the data's way."""
    experiment = sc.gaussian(s=178, b=82, sigma_b=15.334, n=112)
    found, exact = (sc.hypotest(experiment, method=each) for each in (sc.Toys(rng=0), sc.Exact()))
    assert_agree([found.cls], [found.cls_error], [exact.cls])


@pytest.mark.parametrize("seed", [3, 5])
def test_a_deficit_whose_tail_is_a_third_outcomes_without_events(monkeypatch, seed):
    monkeypatch.setattr(crossing, "_FREE_WORK", 0)
    experiment = sc.gaussian(s=20.6, n=3, b=18.1, sigma_b=4.2173)
    found, exact = (sc.upper_limit(experiment, method=m) for m in (sc.Toys(rng=seed), sc.Exact()))
    assert_agree([found.observed], [found.error], [exact.observed])
