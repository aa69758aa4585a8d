from collections import Counter

import numpy as np
import pytest

from stats_core.errors import InputError
from stats_core.lessons.basu import Ball, ByMethod, Urn, simulate


def test_exact_values_of_the_original_urn():
    urn = Urn()
    assert urn.support == ByMethod((0.98, 0.02), (0.001, 0.02), (0.001, 1 / 49000))
    assert urn.success == ByMethod(colour_only=0.98, profile=0.02, marginal=0.98)


@pytest.mark.parametrize("urn", [Urn(), Urn(10, 4, phi=6), Urn(10_000, 1)])
def test_profile_and_marginal_follow_from_the_joint_likelihood(urn):
    joint = urn.joint(Ball("green", 3))
    assert (joint["green"].max(), joint["red"].max()) == urn.support.profile
    assert (joint["green"].mean(), joint["red"].mean()) == pytest.approx(urn.support.marginal)
    assert np.flatnonzero(joint["red"]).tolist() == [2]


@pytest.mark.parametrize(
    ("urn", "rates"),
    [
        (Urn(), (0.98, 0.02, 0.98)),
        (Urn(10, 4, "green", 6), (0.6, 0.4, 0.6)),
        (Urn(100, 1), (0.99, 0.5, 0.99)),  # the profile ties, and tosses a coin
    ],
)
def test_frequencies_approach_the_exact_rates(urn, rates):
    record = simulate(urn, 10_000, rng=3)
    for method, rate in zip(("colour_only", "profile", "marginal"), rates, strict=True):
        assert getattr(urn.success, method) == pytest.approx(rate)
        assert abs(getattr(record.success, method) - rate) < 4 * np.sqrt(rate * (1 - rate) / 1e4)
    assert record.steps[[0, -1]].tolist() == [1, 10_000]
    assert record.success == simulate(urn, 10_000, rng=3).success


def test_draws_come_from_the_urn():
    rng = np.random.default_rng(1)
    urn = Urn(10, 4, "green", 2)
    seen = Counter(urn.draw(rng) for _ in range(2000))
    assert set(seen) == {("red", 2), *(("green", number) for number in range(1, 7))}
    assert seen["red", 2] == pytest.approx(800, abs=88)


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda: Urn(10, 5), "minority"),
        (lambda: Urn(minority=0), "minority"),
        (lambda: Urn(phi=981), "phi"),
        (lambda: Urn(theta="blue"), "theta"),
        (lambda: Urn().joint(Ball("red", 0)), "number"),
        (lambda: simulate(Urn(), 0), "draws"),
        (lambda: simulate(Urn(), rng=-1), "rng"),
    ],
)
def test_bad_input_names_its_field(call, field):
    with pytest.raises(InputError, match=f"^{field} "):
        call()
