"""Reference figures come from a separate calculation with the chi-squared law."""

import numpy as np
import pytest
from scipy import stats

from stats_core.errors import InputError
from stats_core.lessons.neyman_scott import analyse, simulate


def test_three_pairs():
    fit = analyse([(1, 2), (4, 6), (-1, 2)])
    assert fit.squares == pytest.approx(7)
    for method, peak in (fit.profile, 1.080123), (fit.marginal, 1.527525):
        assert method.estimate == pytest.approx(peak, abs=1e-6)
        assert method.curve.peak == pytest.approx(peak, abs=1e-3)
        assert method.curve.drop_limit == pytest.approx(method.interval[1], rel=1e-3)


@pytest.mark.parametrize(
    ("sources", "repeats", "expected"),
    [
        (10, 2, (0.6897, 0.9754, 0.4385, 0.9462)),
        (50, 2, (0.7036, 0.9950, 0.0132, 0.9492)),
        (100, 5, (0.8939, 0.9994, 0.0791, 0.9499)),
    ],
)
def test_bias_and_coverage(sources, repeats, expected):
    fit = simulate(sources, repeats)
    both = fit.profile, fit.marginal
    found = [method.mean_ratio for method in both] + [method.coverage for method in both]
    assert found == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(("repeats", "limit"), [(2, 0.707107), (20, 0.974679)])
def test_the_profile_converges_to_the_wrong_value(repeats, limit):
    fit = simulate(10_000, repeats, 3.0)
    assert (fit.profile.limit_ratio, fit.marginal.limit_ratio) == pytest.approx((limit, 1))
    assert fit.profile.estimate == pytest.approx(3 * limit, rel=0.03)
    assert fit.marginal.estimate == pytest.approx(3, rel=0.03)


def test_a_tiny_coverage_is_not_lost_to_rounding():
    profile = simulate(1000, 5).profile
    low, high = (5000 * (profile.estimate / end) ** 2 for end in reversed(profile.interval))
    squares = np.linspace(low, high, 2001)
    expected = np.trapezoid(stats.chi2.pdf(squares, 4000), squares)
    assert profile.coverage == pytest.approx(expected, rel=1e-4, abs=0)


def test_more_sources_extend_the_same_data():
    few, many = simulate(10), simulate(1000)
    assert many.marginal.running[many.steps == 10] == pytest.approx([few.marginal.estimate])


def test_contours_are_level_lines_of_one_source():
    fit = simulate(1, 3)
    row = fit.data[0]
    top = stats.norm.logpdf(row, row.mean(), row.std()).sum()
    for contour in fit.contours:
        log = stats.norm.logpdf(row[:, None], contour.y, contour.x).sum(axis=0)
        assert top - log == pytest.approx(contour.drop)


def test_a_first_source_without_scatter_is_fine():
    fit = analyse([(1, 1), (0, 2)])
    assert fit.marginal.estimate == pytest.approx(1)
    assert all(np.isfinite(contour.y).all() for contour in fit.contours)


@pytest.mark.parametrize(
    "table", [[], [1, 2], [[1], [2]], [[1, 2], [3]], [[1, np.nan]], [[2, 2]], "text"]
)
def test_bad_tables_are_refused(table):
    with pytest.raises(InputError, match=r"^measurements "):
        analyse(table)
