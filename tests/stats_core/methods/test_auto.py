"""Which method a general model gets when the user names none."""

import pytest

import stats_core as sc


def channels(count, b, sigma_rel=0.01, **more):
    one = sc.log_normal(s=b**0.5, b=b, sigma_rel=sigma_rel, n=b, **more)
    return sc.combine([one] * count)


def chosen(experiment, **settings):
    return sc.hypotest(experiment, **settings).method


def test_large_regular_counts_get_asymptotics_that_agree_with_toys():
    experiment = channels(3, 5000, sigma_s_rel=0.02)
    limit, toys = sc.upper_limit(experiment), sc.upper_limit(experiment, method=sc.Toys(rng=0))
    assert limit.method == sc.Asymptotic()
    assert limit.observed == pytest.approx(toys.observed, rel=0.02)
    assert limit.expected == pytest.approx(toys.expected, rel=0.025)


@pytest.mark.parametrize(
    "experiment",
    [
        channels(2, 10),
        channels(1, 10**6, sigma_s_rel=0.4),
        channels(40, 10**4, sigma_rel=0.3),
        sc.combine([sc.known(s=10, b=10**4, n=10**4), sc.known(s=1, b=0.5, n=0)]),
    ],
    ids=["few events", "wide signal", "biases add up", "a small channel dominates"],
)
def test_other_models_get_seeded_toys(experiment):
    assert chosen(experiment) == sc.Toys(rng=0)


def test_marginal_statistics_get_toys_and_fractional_counts_get_asymptotics():
    assert chosen(channels(3, 5000), statistic="qm_prime") == sc.Toys(rng=0)
    assert chosen(channels(2, 2.5)) == sc.Asymptotic()


def test_auto_passes_on_its_seed_and_keeps_exact_answers():
    assert chosen(channels(2, 10), method=sc.Auto(rng=5)) == sc.Toys(rng=5)
    assert chosen(channels(1, 10), method=sc.Auto(rng=5)) == sc.Exact()
