"""The default answer is the weaker of the profile answer and the statistics-only one."""

import itertools
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import stats_core as sc
from stats_core.inference.guard import statistics_only

RARE = sc.log_normal(s=1, b=0.1, sigma_rel=0.2, n=1)


def poisson_cls(n, b, signal):
    return stats.poisson.cdf(n, b + signal) / stats.poisson.cdf(n, b)


def poisson_limit(n, b):
    return optimize.brentq(lambda signal: poisson_cls(n, b, signal) - 0.05, 0, 10 * n + 10)


@pytest.mark.parametrize(
    ("experiment", "lhc"),
    [
        (RARE, pytest.approx(4.060, abs=1e-3)),
        (sc.known(s=1, b=0.1, n=1, sigma_s_rel=0.1), pytest.approx(4.01, rel=0.02)),
    ],
    ids=["on the background", "on the signal"],
)
def test_an_uncertainty_does_not_tighten_a_limit(experiment, lhc):
    limit = sc.upper_limit(experiment)
    assert limit.observed == pytest.approx(poisson_limit(1, 0.1), rel=1e-5)
    assert limit.statistics_only
    assert limit.lhc.observed == lhc
    assert not limit.lhc.statistics_only


@pytest.mark.parametrize("sigma_s_rel", [0, 0.3])
def test_an_uncertainty_does_not_make_evidence(sigma_s_rel):
    found = sc.significance(sc.log_normal(s=1, b=0.07, sigma_rel=0.1, n=2, sigma_s_rel=sigma_s_rel))
    assert found.p0 == pytest.approx(stats.poisson.sf(1, 0.07))
    assert (found.z, found.lhc.z) == pytest.approx((2.83, 3.07), abs=0.005)
    assert found.inputs["model"] == "log_normal"


def test_a_test_a_scan_and_a_power_curve_agree_with_the_limit():
    limit = sc.upper_limit(RARE, "pcl")
    test, scan = sc.hypotest(RARE, 3), sc.scan(RARE, [3])
    tails = stats.poisson.cdf(1, 3.1), stats.poisson.cdf(1, 0.1), poisson_cls(1, 0.1, 3)
    assert (test.p_mu, test.cl_b, test.cls) == pytest.approx(tails)
    assert (*scan.p_mu, *scan.cl_b, *scan.cls) == pytest.approx(tails)
    assert scan.lhc.cls == pytest.approx([sc.hypotest(RARE, 3, method=sc.Exact()).cls])
    drawn = sc.limit_scan(limit).scan
    assert drawn.p_mu[drawn.mu == limit.observed] == pytest.approx([0.05], rel=1e-4)
    # No signal is excluded until even an empty count excludes it.
    floor = -math.log(0.05) - 0.1
    assert sc.power_curve(limit).floor == pytest.approx(floor, rel=1e-4)
    assert sc.power(RARE, [0.99 * floor]) == [0]


def test_limits_against_the_count_are_guarded():
    found = sc.limits_by_count(sc.upper_limit(RARE))
    assert found.cls[1:4] == pytest.approx([poisson_limit(n, 0.1) for n in (1, 2, 3)], rel=1e-5)


@pytest.mark.parametrize("find", [sc.upper_limit, sc.expected_limits])
def test_bands_are_guarded(find):
    limit = find(sc.log_normal(s=2, b=1.5, sigma_rel=0.01, n=2))
    counts = stats.poisson.ppf(stats.norm.cdf([-2, -1, 0, 1, 2]), 1.5)
    known = np.array([poisson_limit(n, 1.5) / 2 for n in counts])
    assert limit.expected == pytest.approx(np.maximum(known, limit.lhc.expected), rel=1e-5)
    assert limit.lhc.expected == find(limit.experiment, method=sc.Exact()).expected
    assert limit.expected_statistics_only[3]


def test_an_interval_holds_the_statistics_only_one():
    experiment = sc.log_normal(s=1, b=0.5, sigma_rel=0.01, n=3)
    found = sc.interval(experiment)
    # Feldman and Cousins's table IV.
    assert (found.lower, found.upper) == pytest.approx((0.60, 6.92), abs=0.01)
    assert found.lower < found.lhc.lower < found.lhc.upper < found.upper
    assert repr(found).count("LHC convention:") == 2


def test_several_channels_against_a_sum_over_their_counts():
    s, b, n = np.array([1.0, 2.0]), np.array([0.1, 0.05]), np.array([1, 0])
    experiment = sc.combine(
        sc.log_normal(s=s[i], b=b[i], sigma_rel=0.01, n=n[i].item()) for i in range(2)
    )
    outcomes = np.array(list(itertools.product(range(14), repeat=2)))
    grid = np.linspace(0, 8, 4001)

    def q(counts, mu):
        logs = [
            stats.poisson.logpmf(counts[:, None], each[:, None] * s + b).sum(axis=-1)
            for each in (grid[grid <= mu], np.array([mu]))
        ]
        return 2 * (logs[0].max(axis=1) - logs[1][:, 0])

    tail = q(outcomes, 1.2) >= q(n[None], 1.2) - 1e-9
    p_mu, cl_b = (stats.poisson.pmf(outcomes[tail], x * s + b).prod(1).sum() for x in (1.2, 0))
    found = sc.hypotest(experiment, 1.2)
    assert found.statistics_only
    assert found.cls == pytest.approx(p_mu / cl_b, abs=4 * found.cls_error)
    assert found.lhc.cls < 0.9 * found.cls


def test_parameters_are_frozen_at_their_best_fit_and_control_regions_drop_out():
    card = """
        bin SR CR
        observation 2 30
        bin SR SR CR
        process sig bkg bkg
        process 0 1 1
        rate 3 1 10
        efficiency lnN 1.2 - -
        k rateParam * bkg 1
    """
    frozen = statistics_only(sc.read(card))
    assert [frozen.inputs[key] for key in "sbn"] == pytest.approx([3, 3, 2], rel=1e-5)


def test_every_form_of_a_result_says_which_answer_it_is():
    limit, discovery = sc.upper_limit(RARE), sc.significance(RARE)
    assert "4.650 events  [statistics only; LHC convention: 4.060]" in repr(limit)
    assert "statistics-only" in limit.note
    record = json.loads(json.dumps(pickle.loads(pickle.dumps(limit)).to_dict()))
    assert record["statistics_only"] is True
    assert record["lhc"]["observed"] == pytest.approx(4.060, abs=1e-3)
    sentence = sc.statement(limit, discovery)
    assert "upper limit on the signal is 4.6 events" in sentence
    assert "For the significance and observed limit we quote the statistics-only result" in sentence
    assert "and the observed limit is 4.1 events" in sentence


@pytest.mark.parametrize(
    "settings", [{"method": sc.Exact()}, {"method": sc.Asymptotic()}, {"statistic": "qm_prime"}]
)
def test_named_methods_and_marginal_statistics_are_not_guarded(settings):
    limit = sc.upper_limit(RARE, **settings)
    assert limit.lhc is limit
    assert "statistics" not in repr(limit) + sc.statement(limit)


def test_a_result_that_the_guard_leaves_alone_does_not_mention_it():
    limit = sc.upper_limit(sc.on_off(s=10, tau=1, n=25, m=20))
    assert limit.observed == limit.lhc.observed
    assert "statistics" not in repr(limit) + sc.statement(limit)


def test_a_cl_b_that_is_only_a_bound_prints_as_one():
    test = sc.hypotest(sc.known(s=5, b=40, n=3), method=sc.Toys(100, rng=0))
    assert test.cl_b_is_bound
    assert dict(test.rows())["CLb"] == f"< {1 - 0.05 ** (1 / 100):.4g}"


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    n=st.integers(0, 9),
    b=st.floats(0.01, 8),
    error=st.floats(0.001, 1),
    gaussian=st.booleans(),
    rule=st.sampled_from(["cls", "plain", "pcl"]),
)
def test_the_default_is_the_weaker_of_two_named_answers(n, b, error, gaussian, rule):
    known, exact = sc.known(s=2, b=b, n=n), sc.Exact()
    experiment = sc.log_normal(s=2, b=b, sigma_rel=error, n=n)
    if gaussian:
        experiment = sc.gaussian(s=2, b=b, sigma_b=error * b, n=n)

    def numbers(each, method):
        test, interval = sc.hypotest(each, method=method), sc.interval(each, method=method)
        limit = sc.upper_limit(each, rule, method=method).observed or 0
        p0 = sc.significance(each, method=method).p0
        return [limit, p0, test.p_mu, test.cls, interval.upper, -interval.lower]

    weaker = np.maximum(numbers(experiment, exact), numbers(known, exact))
    assert numbers(experiment, None) == pytest.approx(weaker, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize(("n", "m", "tau"), [(1, 0, 0.5), (1, 0, 2), (3, 0, 2)])
def test_a_signal_error_never_tightens_the_answers_of_a_counted_control_sample(n, m, tau):
    counted, wider = (sc.on_off(s=1, tau=tau, n=n, m=m, sigma_s_rel=x) for x in (0, 0.05))
    limit = sc.upper_limit(counted).observed
    assert sc.upper_limit(wider).observed >= limit * (1 - 1e-5)
    assert sc.hypotest(wider, 4).cls >= sc.hypotest(counted, 4).cls * (1 - 1e-5)
