"""Coverage from pseudo-experiments, against exact sums and the normal limit."""

import numpy as np
import pytest
from scipy import stats

import stats_core as sc

LARGE = "region,n,s,b,sigma_b\nA,10000,200,10000,100\nB,40000,300,40000,200\n"


@pytest.mark.parametrize(
    ("procedure", "rule", "toys"),
    [
        ("asymptotic", "cls", 20_000),
        ("asymptotic", "plain", 20_000),
        ("asymptotic", "pcl", 20_000),
        ("profile", "plain", 400),
        ("default", "cls", 300),
        ("marginal", "cls", 200),
    ],
)
def test_it_agrees_with_the_exact_sum(procedure, rule, toys):
    experiment, how = sc.on_off(s=6, tau=1, n=3, m=3), {"rule": rule, "cl": 0.8}
    exact = sc.coverage(experiment, procedure=procedure, **how).coverage
    found = sc.coverage(experiment, procedure=procedure, toys=toys, **how)
    assert abs(found.coverage - exact) < 3.5 * found.error


def test_large_counts_cover_as_normal_theory_says():
    sigma = (200**2 / 20_000 + 300**2 / 80_000) ** -0.5
    experiment, toys = sc.read(LARGE), 4000
    plain = sc.coverage(experiment, procedure="asymptotic", rule="plain", toys=toys)
    assert abs(plain.coverage - 0.95) < 3.5 * plain.error
    assert plain.error == pytest.approx(np.sqrt(0.95 * 0.05 / toys), rel=0.15)
    # CLs excludes mu = 2 sigma if Φ(z) < 0.05 Φ(z + 2), for the standard score z of the best fit.
    z = np.linspace(-6, 0, 60_001)
    missed = stats.norm.cdf(z[stats.norm.cdf(z) < 0.05 * stats.norm.cdf(z + 2)].max())
    cls = sc.coverage(experiment, mu=[0, 2 * sigma], procedure="asymptotic", toys=toys)
    assert (abs(cls.coverage - [1, 1 - missed]) < 3.5 * cls.error).all()


def test_it_is_seeded_and_blind():
    other = sc.read(LARGE.replace("A,10000", "A,10700"))
    first, second = (
        sc.coverage(each, mu=2, procedure="asymptotic", toys=300)
        for each in (sc.read(LARGE), other)
    )
    assert str(first) == str(second)
    assert "300 pseudo-experiments" in first.title()


def test_a_true_background_is_for_one_channel_only():
    with pytest.raises(sc.InputError, match="leave b out"):
        sc.coverage(sc.read(LARGE), b=3)
