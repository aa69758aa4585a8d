"""Reference figures come from a separate calculation of the closed forms."""

import dataclasses

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from stats_core.errors import InputError
from stats_core.lessons.volume import Banana, Normal, OnOff, compare, slice_at


@pytest.mark.parametrize(
    ("s", "expected"),
    [
        (0, (6, 6.142808e-3, 2.685547e-2, 4.341608)),
        (5, (3.283882, 2.828378e-2, 1.107627e-1, 3.917827)),
        (10, (2.358899, 1.645028e-2, 5.383629e-2, 3.241277)),
    ],
)
def test_on_off_slices(s, expected):
    cut = slice_at(OnOff(), s)
    assert (cut.best_b, cut.height, cut.area, cut.width) == pytest.approx(expected, rel=1e-5)


def test_on_off_peaks_limits_and_widths():
    result = compare(OnOff())
    curves = result.profile, result.marginal, result.approximation
    assert [c.peak for c in curves] == pytest.approx([6.00, 5.52, 5.51], abs=0.01)
    assert [c.area_limit for c in curves] == pytest.approx([12.96, 12.48, 12.45], abs=0.01)
    assert [c.std for c in curves[:2]] == pytest.approx([3.50, 3.42], abs=0.01)


counts = st.integers(0, 200)
times = st.floats(0.1, 10)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(counts, counts, times, times)
@example(0, 0, 0.1, 10)
@example(200, 0, 10, 0.1)
@example(0, 200, 10, 0.1)
@example(200, 200, 0.1, 10)
def test_on_off_against_quadrature(n, m, t_on, t_off):
    def likelihood(s, b):
        return stats.poisson.logpmf(n, (s + b) * t_on) + stats.poisson.logpmf(m, b * t_off)

    result = compare(OnOff(n, m, t_on, t_off))
    s = result.marginal.x[200]
    b = np.linspace(0, (n + m + 200) / (t_on + t_off), 40_001)
    log = likelihood(s, b)
    area = log.max() + np.log(integrate.simpson(np.exp(log - log.max()), x=b))
    assert result.profile.log[200] == pytest.approx(log.max(), abs=1e-4)
    assert result.marginal.log[200] == pytest.approx(area, abs=1e-5)
    assert result.marginal.scaled[-1] < 1e-7
    for contour in result.contours:
        off_edge = contour.y > 0
        off_edge &= contour.x > 0
        drops = result.profile.log.max() - likelihood(contour.x, contour.y)[off_edge]
        assert drops == pytest.approx(contour.drop, abs=0.01)


def test_no_events_give_the_textbook_limit():
    result = compare(OnOff(0, 0, t_on=2))
    assert result.marginal.area_limit == pytest.approx(-np.log(0.05) / 2, abs=1e-3)
    assert result.profile.drop_limit == pytest.approx(stats.chi2.ppf(0.95, 1) / 4)
    assert result.approximation is None


def test_the_approximation_stops_where_the_ridge_meets_the_boundary():
    result = compare(OnOff(9, 0))
    assert result.touches_boundary
    assert result.approximation.x[-1] == pytest.approx(4.5, abs=0.05)
    assert slice_at(OnOff(9, 0), 5).width is None
    assert not compare(OnOff(9, 1)).touches_boundary


@pytest.mark.parametrize("values", [(1, 1, 0.8), (0.2, 3, -0.99), (3, 0.2, 0)])
def test_normal_curves_coincide(values):
    sigma_s, sigma_b, rho = values
    surface = Normal(*values)
    result = compare(surface)
    s = result.profile.x
    for curve in result.profile, result.marginal:
        assert curve.scaled == pytest.approx(np.exp(-((s / sigma_s) ** 2) / 2), abs=1e-10)
    assert result.ridge == pytest.approx(rho * sigma_b * s / sigma_s)
    assert result.width == pytest.approx(sigma_b * np.sqrt(2 * np.pi * (1 - rho**2)))
    assert surface.fixed_b().std == pytest.approx(sigma_s * np.sqrt(1 - rho**2))


@pytest.mark.parametrize(
    ("values", "mean", "std"),
    [((1, 0.5, 0.3), 0.714286, 1.195229), ((2, 0, 0), 0, 1), ((0, -1, 0.6), -2.5, 1.581139)],
)
def test_flare_moves_the_marginal_and_bending_does_not(values, mean, std):
    result = compare(Banana(*values))
    assert (result.marginal.mean, result.marginal.std) == pytest.approx((mean, std), abs=1e-5)
    assert (result.profile.mean, result.profile.std) == pytest.approx((0, 1), abs=1e-5)
    cut = slice_at(result.surface, 1)
    assert np.trapezoid(np.exp(cut.curve.log), cut.curve.x) == pytest.approx(cut.area, rel=1e-3)


def test_results_are_frozen():
    result = compare(OnOff())
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.profile = None
    with pytest.raises(ValueError, match="read-only"):
        result.profile.log[0] = 0


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda: OnOff(n=-1), "n"),
        (lambda: OnOff(m=2.5), "m"),
        (lambda: OnOff(t_on=0), "t_on"),
        (lambda: Normal(rho=1), "rho"),
        (lambda: Banana(h=1), "h"),
        (lambda: slice_at(OnOff(), float("nan")), "s"),
        (lambda: slice_at(OnOff(), -1), "s"),
    ],
)
def test_bad_input_names_its_field(call, field):
    with pytest.raises(InputError, match=f"^{field} "):
        call()


@pytest.mark.parametrize("g", [0, 0.5, -1])
def test_an_area_limit_does_not_depend_on_the_grid(g):
    # The flare shifts the marginal by g, and the grid with it. Both curves are unit normals.
    result = compare(Banana(g=g, h=0))
    limits = result.profile.area_limit, result.marginal.area_limit - g
    assert limits == pytest.approx([1.6448536, 1.6448536], abs=1e-6)
