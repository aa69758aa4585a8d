"""Laws that hold for every one-channel experiment."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import stats_core as sc

quick = settings(derandomize=True, deadline=None, max_examples=25, database=None)


def scale(low, high):
    return st.floats(np.log(low), np.log(high)).map(lambda x: float(f"{np.exp(x):.3g}"))


counts = st.integers(0, 60)
on_off = st.builds(sc.on_off, s=scale(0.1, 50), tau=scale(0.05, 100), n=counts, m=counts)
experiments = st.one_of(
    on_off,
    st.builds(
        sc.log_normal, s=scale(0.1, 50), b=scale(0.05, 60), sigma_rel=scale(1e-3, 2), n=counts
    ),
    st.builds(sc.gaussian, s=scale(0.1, 50), b=scale(0.05, 60), sigma_b=scale(0.01, 20), n=counts),
    st.builds(sc.known, s=scale(0.1, 50), b=st.just(0) | scale(0.05, 60), n=counts),
)
statistics = st.sampled_from(["qtilde", "qmu", "qp", "qm_prime", "qm"])


@quick
@given(on_off)
def test_gamma_prior_p0_is_the_binomial_p_value(experiment):
    n, m, tau = (experiment.inputs[name] for name in ("n", "m", "tau"))
    binomial = stats.binom.sf(n - 1, n + m, 1 / (1 + tau))
    assert sc.significance(experiment, "qm_prime").p0 == pytest.approx(binomial, rel=1e-7)


@quick
@given(experiments)
def test_marginal_cls_limit_is_the_bayesian_limit(experiment):
    marginal = sc.upper_limit(experiment, statistic="qm_prime").observed
    assert marginal == pytest.approx(sc.bayesian_limit(experiment).observed, rel=1e-5)


@quick
@given(experiments, statistics)
def test_toys_agree_with_exact(experiment, statistic):
    size = 20_000
    exact, toys = (
        sc.hypotest(experiment, 1, statistic, m) for m in (sc.Exact(), sc.Toys(size, rng=3))
    )
    for p, found in ((exact.p_mu, toys.p_mu), (exact.cl_b, toys.cl_b)):
        assert abs(found - p) <= 4.5 * np.sqrt(p * (1 - p) / size) + 4 / size


@quick
@given(experiments, statistics)
def test_limits_scale_as_one_over_s(experiment, statistic):
    inputs = {**experiment.inputs, "s": 1000 * experiment.inputs["s"]}
    scaled = getattr(sc, inputs.pop("model"))(**inputs)
    first, second = (sc.upper_limit(each, statistic=statistic) for each in (experiment, scaled))
    assert first.observed == pytest.approx(1000 * second.observed, rel=1e-5)


@quick
@given(experiments, st.sampled_from(["qtilde", "qp", "qm_prime"]))
def test_protected_limits_are_never_below_the_plain_one(experiment, statistic):
    plain, cls, pcl = (
        sc.upper_limit(experiment, rule, 0.95, statistic) for rule in ("plain", "cls", "pcl")
    )
    assert cls.observed >= (plain.observed or 0) * (1 - 1e-5)
    floor = max(plain.observed or 0, plain.expected[1] or 0)
    assert (pcl.observed or 0) == pytest.approx(floor, rel=1e-5)


@quick
@given(experiments, statistics)
def test_results_are_strict_json_and_survive_pickling(experiment, statistic):
    for result in (sc.hypotest(experiment, statistic=statistic), sc.significance(experiment)):
        text = json.dumps(result.to_dict(), allow_nan=False)
        assert "nan" not in repr(result) + result._repr_html_()
        assert json.dumps(pickle.loads(pickle.dumps(result)).to_dict()) == text


@quick
@given(experiments)
def test_an_interval_holds_the_best_fit(experiment):
    found = sc.interval(experiment)
    assert 0 <= found.lower <= found.best <= found.upper < np.inf


@pytest.mark.parametrize("true_mu", [0, 1])
def test_toys_match_those_drawn_the_long_way(true_mu):
    experiment = sc.on_off(s=10, tau=2, n=25, m=40)
    ours = sc.toys(experiment, "qp", 50_000, true_mu=true_mu, rng=1, ensemble="nominal")
    n, m = np.random.default_rng(2).poisson([10 * true_mu + 20, 40], (50_000, 2)).T

    def log_likelihood(signal):
        t = n + m - 3 * signal
        b = (t + np.sqrt(t**2 + 12 * m * signal)) / 6
        return stats.poisson.logpmf(n, signal + b) + stats.poisson.logpmf(m, 2 * b)

    theirs = -2 * (log_likelihood(10) - log_likelihood(0))
    assert stats.ks_2samp(ours.round(8), theirs.round(8)).pvalue > 1e-3
    assert abs(np.corrcoef(ours[1:], ours[:-1])[0, 1]) < 0.02


def test_toys_are_seeded():
    experiment = sc.log_normal(s=10, b=20, sigma_rel=0.2, n=25)
    first, again, other = (sc.toys(experiment, size=1000, rng=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_pre_fit_bands_are_blind():
    first, second = (sc.expected_limits(sc.on_off(s=3, tau=2, n=n, m=9)) for n in (0, 30))
    assert first.expected == second.expected
    assert first.expected_kind == "pre-fit"
