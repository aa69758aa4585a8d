"""Numbers as text."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stats_core.report.numbers import Bound, number, plus_minus, significant, tex, with_error


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5, "0.500"),
        (0.99996, "1.00"),
        (0.000123456, "0.000123"),
        (2.872e-7, "2.87e-7"),
        (-12345.6, "-12346"),
        (1e12, "1.00e12"),
        (0, "0"),
        (None, "none"),
    ],
)
def test_numbers_show_three_digits(value, text):
    assert number(value) == text


def test_large_numbers_stay_readable():
    assert [with_error(x) for x in (14102.3, 999.96, 2.5e7)] == ["14102", "1000", "2.500e+07"]
    assert [significant(x) for x in (1.2345e300, math.inf)] == ["1.23e300", "∞"]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (9.1, 2.2, "9.1 ± 2.2"),
        (3.8, 0.9, "3.8 ± 0.9"),
        (12345.6, 996.0, "12300 ± 1000"),
        (0.003, 0.00173, "0.0030 ± 0.0017"),
    ],
)
def test_a_background_keeps_two_digits_of_its_error(value, error, text):
    assert plus_minus(value, error) == text


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-12, 1e12), st.floats(1e-6, 10))
def test_rounding_moves_a_number_by_little(value, fraction):
    error = value * fraction
    shown, shown_error = map(float, plus_minus(value, error).split(" ± "))
    assert abs(shown - value) <= 0.051 * error
    assert shown_error == pytest.approx(error, rel=0.051)
    assert float(significant(value)) == pytest.approx(value, rel=0.0051)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2.872e-7, r"2.87 \times 10^{-7}"),
        (Bound("<", 0.03), "< 0.0300"),
        (143.2, "143"),
        (math.inf, r"\infty"),
    ],
)
def test_numbers_in_latex(value, text):
    assert tex(value) == text
