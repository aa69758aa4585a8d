"""The error on a crossing that falls between two sets of toys."""

import pytest

from stats_core.numerics.crossing import MarginCurve
from stats_core.numerics.noisy_crossing import Margin, NoisySearch


def crossing(*, same_toys):
    """A line that falls by 0.04 for each unit, and by 0.2 more at 100."""

    def margin(x, _):
        value = 0.04 * (100 - x) + (0.1 if x < 100 else -0.1)
        return Margin(value, 0.04, sample=0 if same_toys else x < 100)

    curve = MarginCurve([90, 90], 50, 0, 1000)
    return NoisySearch(curve, toothed=False, lattice=False, stepped=False).settle(margin, 90)


def test_a_jump_within_one_set_of_toys_is_real():
    found, error = crossing(same_toys=True)
    assert found == pytest.approx(100, abs=0.5)
    assert error < 0.5


def test_a_jump_between_two_sets_may_be_their_noise():
    """Either set alone would cross 2.5 away."""
    assert 1.5 < crossing(same_toys=False)[1] < 3.5
