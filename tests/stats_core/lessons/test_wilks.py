"""Reference figures come from a separate calculation with the exact gamma laws."""

import numpy as np
import pytest
from scipy import stats

from stats_core.errors import InputError
from stats_core.lessons.wilks import simulate


@pytest.mark.parametrize(
    ("example", "mean", "rate"),
    [
        ("exponential", 3, 0.2520),
        ("uniform", 3, 0.2520),
        ("cubic", 1.5, 0.0500),
        ("mixed", 2, 0.0986),
        ("nuisance", 3.061, 0.2642),
    ],
)
def test_defaults_follow_the_exact_law(example, mean, rate):
    study = simulate(example)
    assert study.exact.mean == pytest.approx(mean, abs=5e-4)
    assert study.ratios.mean() == pytest.approx(mean, abs=0.05)
    assert study.rejection_rate == pytest.approx(rate, abs=5e-5)
    assert study.simulated_rejection_rate == pytest.approx(rate, abs=0.013)
    law = stats.gamma(study.exact.shape, scale=study.exact.scale)
    assert study.distance(study.exact) == pytest.approx(stats.kstest(study.ratios, law.cdf)[0])
    assert study.distance(study.exact) < 0.016


@pytest.mark.parametrize("example", ["exponential", "uniform", "cubic", "mixed", "nuisance"])
@pytest.mark.parametrize(("p", "p1"), [(1, 0), (6, 6), (6, 2)])
def test_the_laws_hold_with_two_observations(example, p, p1):
    study = simulate(example, p, 2, p1=p1)
    assert study.distance(study.exact) < 0.016


@pytest.mark.parametrize(("n", "distance"), [(5, 0.1491), (50, 0.0136)])
def test_the_nuisance_law_converges(n, distance):
    study = simulate("nuisance", n=n, replications=10)
    at = np.linspace(0, 20, 2001)
    assert np.abs(study.generalised.cdf(at) - study.exact.cdf(at)).max() == pytest.approx(
        distance, abs=5e-4
    )


@pytest.mark.parametrize(
    ("example", "straighten", "power"),
    [
        ("exponential", np.positive, 2),
        ("uniform", np.log, 2),
        ("cubic", lambda theta: theta**3, 1),
        ("mixed", np.positive, 1.5),
    ],
)
def test_contour_areas_grow_as_the_power_that_sets_the_law(example, straighten, power):
    def area(contour):
        return abs(np.trapezoid(straighten(contour.y), straighten(contour.x)))

    study = simulate(example, p=2, replications=10)
    inner, _, outer = study.contours
    assert study.generalised.shape == power
    assert area(outer) / area(inner) == pytest.approx((outer.drop / inner.drop) ** power)


def test_the_cubic_estimate_converges_as_the_sixth_root():
    few, many = (simulate("cubic", 1, n).estimates.std() for n in (2, 128))
    assert few / many == pytest.approx(2, rel=0.02)


def test_an_endless_simulation_is_refused():
    with pytest.raises(InputError, match="at most 50,000 for this p and n"):
        simulate(p=20, n=10_000, replications=10**6)


def test_seeded_and_reports_progress():
    fractions = []
    first = simulate(rng=5, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert np.array_equal(first.ratios, simulate(rng=5).ratios)
    assert not np.array_equal(first.ratios, simulate(rng=6).ratios)


@pytest.mark.parametrize(
    ("field", "value"), [("example", "x"), ("p", 0), ("n", 1), ("p1", 4), ("replications", 1e9)]
)
def test_bad_input_names_its_field(field, value):
    with pytest.raises(InputError, match=f"^{field} "):
        simulate(**{"example": "mixed", field: value})
