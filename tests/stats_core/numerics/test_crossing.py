"""The search ends soon on smooth curves, and still ends on awkward ones."""

import numpy as np
import pytest
from scipy import special

from stats_core.numerics.crossing import MarginCurve, highest_crossings

ROOTS = np.random.default_rng(1).uniform(0.8, 1.7, 30)


def search(shape, root):
    rounds = []

    def evaluate(which, x):
        rounds.append(x)
        return shape(x - root)

    (found,) = highest_crossings([MarginCurve([0.75, 1.1, 1.8], 1, 0, 100)], evaluate)
    return found, len(rounds)


def test_a_normal_tail_takes_three_rounds():
    for root in ROOTS:
        found, rounds = search(lambda x: special.log_ndtr(-1.645 - x) - np.log(0.049984905), root)
        assert found == pytest.approx(root, abs=1e-7)
        assert rounds <= 3


@pytest.mark.parametrize(
    "shape",
    [
        lambda x: np.where(x < 0, -0.05 * x, -8 * x),
        lambda x: np.where(x < 0, -8 * x, -0.05 * x),
        lambda x: -x + np.where(x < 0, 0.02, -0.02),
        lambda x: np.where(x < 0, 1.0, -700.0),
        lambda x: -np.cbrt(x),
        lambda x: -x - 0.009 * np.sin(100 * x),
    ],
)
def test_kinks_jumps_and_ripples_are_closed_in_on(shape):
    for root in ROOTS:
        found, rounds = search(shape, root)
        assert abs(found - root) < 2e-6 or abs(shape(found - root)) < 1e-3
        assert rounds <= 20
