"""Roots of many rising functions at once, against their closed forms."""

import numpy as np
import pytest

from stats_core.numerics.roots import first_reaching

SHAPES = {
    "straight": lambda d: d,
    "steep": lambda d: np.cbrt(d),
    "levelling off": np.tanh,
    "flat, then rising": lambda d: np.maximum(d, -0.01),
    "exponential": np.expm1,
    "a step": lambda d: np.where(d >= 0, np.inf, -np.inf),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("width", [None, 1e-4])
def test_any_guess_leads_to_the_root_or_to_the_side_that_it_lies_beyond(shape, width):
    rng = np.random.default_rng(1)
    roots = np.append(rng.uniform(-20, 120, 300), [0.5, 1, 99.5, 100.5])
    guess = np.append(rng.uniform(-50, 150, 301), [np.inf, -np.inf, np.nan])
    first, last = np.zeros_like(roots), np.full_like(roots, 100)
    calls = []

    def function(x, which):
        calls.append(which)
        return shape(x - roots[which])

    found = first_reaching(function, first, last, guess, width and np.full_like(roots, width))
    expected = np.where(roots > 100, np.inf, roots if width else np.ceil(roots))
    assert found == pytest.approx(np.where(roots <= 0, -np.inf, expected), abs=width or 0)
    assert len(calls) < 60


def test_a_good_guess_costs_one_call():
    roots, calls = np.array([3.4, 7.9, -2, 0, 0.1, 10, 10.2, 30]), []

    def function(x, which):
        calls.append(which)
        return x - roots[which]

    found = first_reaching(function, np.zeros(8), np.full(8, 10.0), roots + 0.7)
    assert found.tolist() == [4, 8, -np.inf, -np.inf, 1, 10, np.inf, np.inf]
    assert len(calls) == 1
