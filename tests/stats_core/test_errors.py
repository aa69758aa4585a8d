"""A refused number is never rounded so that it seems to keep the rule."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stats_core as sc
from stats_core.report.numbers import in_full


@settings(derandomize=True)
@given(st.floats(allow_nan=False))
def test_nothing_is_lost(value):
    assert float(in_full(value)) == value


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 1e12 + 1}, "at most 1e+12, got 1000000000001."),
        ({"s": 1.0000001e52}, "to 1e+52, got 1.0000001e+52."),
        ({"m": 5e11 + 1, "tau": 0.5}, "at most 1e+12, got 1000000000002."),
        ({"n": 3.0000001}, "whole number, got 3.0000001."),
        ({"sigma_s_rel": 10.000001}, "from 0 to 10, got 10.000001."),
    ],
)
def test_a_near_miss_is_shown(change, message):
    with pytest.raises(sc.InputError, match=re.escape(message)):
        sc.hypotest(sc.on_off(**{"s": 1, "tau": 1, "n": 3, "m": 2} | change), method=sc.Exact())


def test_rounding_does_not_push_a_count_past_the_limit():
    taus = [k / 1000 for k in range(1, 1000) if k / 1000 * 1e12 / (k / 1000) > 1e12]
    assert taus
    for tau in taus:
        assert sc.on_off(s=1, tau=tau, n=1e12, m=tau * 1e12).inputs["tau"] == tau
