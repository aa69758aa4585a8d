"""Reference figures come from a separate implementation, which fitted with L-BFGS-B."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from stats_core.errors import InputError
from stats_core.lessons import magnitudes
from stats_core.lessons.magnitudes import Population, simulate

# Mean α and α', then their standard deviations, over 100 surveys.
SURVEYS = {
    (100, "bayes"): (0.84, -0.071, 0.26, 0.061),
    (100, "profile"): (1.34, -0.198, 0.55, 0.12),
    (100, "plug_in"): (1.35, -0.214, 0.43, 0.091),
    (1000, "bayes"): (0.758, -0.052, 0.068, 0.017),
    (1000, "profile"): (1.143, -0.156, 0.144, 0.033),
    (1000, "plug_in"): (1.221, -0.186, 0.123, 0.027),
    (10_000, "bayes"): (0.751, -0.050, 0.021, 0.005),
    (10_000, "profile"): (1.127, -0.153, 0.044, 0.010),
    (10_000, "plug_in"): (1.211, -0.184, 0.038, 0.008),
}


@pytest.fixture(scope="module")
def study():
    return simulate(Population())


@pytest.mark.parametrize(("size", "method"), SURVEYS)
def test_means_and_scatter(study, size, method):
    mean, std = np.reshape(SURVEYS[size, method], (2, 2))
    fits = study.fits[size][method]
    assert (abs(fits.mean - mean) < std / 2).all()
    assert fits.std == pytest.approx(std, rel=0.3)


def test_a_few_small_surveys_end_on_a_bound(study):
    assert 0 < study.fits[100]["profile"].on_bound.mean() < 0.1
    assert not study.fits[1000]["profile"].on_bound.any()


@pytest.mark.parametrize(
    ("n0", "profile", "plug_in"),
    [(11, (1.1246, -0.1521), (1.2089, -0.1836)), (100, (0.7802, -0.0595), (0.8041, -0.0682))],
)
def test_endless_surveys(n0, profile, plug_in):
    limits = Population(n0=n0).limits()
    assert limits["bayes"] == pytest.approx((0.75, -0.05), abs=0.002)
    assert limits["profile"] == pytest.approx(profile, abs=0.002)
    assert limits["plug_in"] == pytest.approx(plug_in, abs=0.002)


def test_objectives_at_the_truth():
    population, counts = Population(), [11, 12, 15, 20, 40, 100, 400]
    assert -np.log(population.density(np.array([23.0]))) == pytest.approx([4.0858], abs=0.005)
    for method, expected in (("bayes", -35.275), ("profile", -30.032)):
        function = magnitudes._objective(population, method, magnitudes._tally(np.array([counts])))
        mean = function(population.truth[None], np.array([True])).value[0]
        assert len(counts) * mean == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    "corner", list(itertools.product((0.4, 1), (-0.1, 0), (24, 27), (11, 400)))
)
def test_bayes_is_consistent_in_every_corner(corner):
    study = simulate(Population(*corner), 30, 10, other_sizes=())
    assert study.limits["bayes"] == pytest.approx(corner[:2], abs=0.002)
    assert all(np.isfinite(fit.values).all() for fit in study.fits[30].values())


@pytest.mark.parametrize("n0", [11, 400])
def test_drawn_counts_match_a_survey_that_discards_its_misses(n0):
    rng = np.random.default_rng(2)
    m = np.linspace(18, 30, 120_001)
    density = 10 ** (0.75 * (m - 23) - 0.05 * (m - 23) ** 2)
    true = rng.choice(m, 1_000_000, p=density / density.sum())
    counts = rng.poisson(n0 * 10 ** (-0.4 * (true - 26)))
    drawn = Population(n0=n0).draw(200_000)
    assert drawn.min() == n0
    assert stats.ks_2samp(drawn, counts[counts >= n0]).pvalue > 0.01


def test_bright_sources_are_rare():
    counts = Population().draw(200_000)
    assert np.median(counts) == 17
    assert np.mean(counts > 400) == pytest.approx(0.0016, abs=0.0004)


@pytest.mark.parametrize("method", magnitudes.METHODS)
def test_fits_agree_with_a_general_optimiser(method):
    population = Population()
    surveys = population.draw(20 * 30).reshape(20, 30)  # small, so that many end on a bound
    fits = magnitudes._fit(population, method, magnitudes._tally(surveys), population.truth)
    for counts, fit in zip(surveys, fits, strict=True):
        function = magnitudes._objective(population, method, magnitudes._tally(counts[None]))

        def cost(theta, function=function):
            return -function(theta[None], np.array([True])).value[0]

        found = optimize.minimize(cost, population.truth, bounds=[(0, 3), (-0.6, 0.1)], tol=1e-12)
        assert cost(fit) <= found.fun + 1e-8


@pytest.mark.parametrize("method", magnitudes.METHODS)
@pytest.mark.parametrize("population", [Population(n0=100), Population(0.4, -0.1, 27, 400)])
def test_pooling_like_counts_does_not_move_a_fit(population, method):
    counts = population.draw(3000)
    each = magnitudes._Tally(np.zeros(3000, int), counts.astype(float), np.full(3000, 1 / 3000))
    pooled, apart = (
        magnitudes._fit(population, method, tally, population.truth)
        for tally in (magnitudes._tally(counts[None]), each)
    )
    assert pooled == pytest.approx(apart, abs=1e-4)


def test_a_size_gives_the_same_surveys_whatever_else_is_run(study):
    fractions = []
    alone = simulate(Population(), 100, other_sizes=(30,), progress=fractions.append)
    assert np.array_equal(alone.fits[100]["bayes"].values, study.fits[100]["bayes"].values)
    assert 0 < fractions[0] < fractions[1] == 1


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda: Population(alpha=2), "alpha"),
        (lambda: Population(n0=3), "n0"),
        (lambda: simulate(Population(), 10**6), "size"),
        (lambda: simulate(Population(), surveys=1), "surveys"),
    ],
)
def test_bad_input_names_its_field(call, field):
    with pytest.raises(InputError, match=f"^{field} "):
        call()
