"""The numbers and pictures for a marker. The tables were summed independently of this package."""

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.inference import comparison
from stats_core.inference.spectra import draw_toys, spectrum
from stats_core.numerics import poisson

GAMMA = sc.on_off(s=10, tau=1, n=0, m=20)
LOG_NORMAL = sc.log_normal(s=10, b=20, sigma_rel=0.2, n=0)


@pytest.mark.parametrize(
    ("experiment", "statistic", "expected"),
    [
        (GAMMA, "qm_prime", (0.126435, 0.384351, 0.873565, 0.439980, 0.437315)),
        (GAMMA, "qp", (0.077863, 0.495756, 0.922137, 0.537617, 0.461866)),
        (LOG_NORMAL, "qm_prime", (0.114452, 0.351414, 0.885548, 0.396832, 0.472335)),
        (LOG_NORMAL, "qp", (0.067177, 0.471902, 0.932823, 0.505886, 0.513535)),
    ],
)
def test_opening_view(experiment, statistic, expected):
    reading = comparison.read_marker(experiment, statistic, -2)
    power = comparison.marker_power(experiment, statistic)
    for method in ("exact", "toys"):
        tails = getattr(reading, method)
        found = (tails.p0, tails.p_mu, tails.cl_b, tails.cls, getattr(power, method))
        for estimate, value in zip(found, expected, strict=True):
            assert estimate.value == pytest.approx(value, abs=6e-7 + 4 * estimate.error)


@pytest.mark.parametrize(
    ("experiment", "q", "n", "plain", "cls", "pcl"),
    [
        (GAMMA, -2, 28, 1.97089, 2.01894, 1.97089),
        (GAMMA, 12, 10, None, 0.64095, 0.49087),
        (LOG_NORMAL, -2, 27, 1.84940, 1.89030, 1.84940),
        (LOG_NORMAL, 12, 10, None, 0.60021, 0.46877),
    ],
)
def test_limits_at_the_marker(experiment, q, n, plain, cls, pcl):
    found = comparison.marker_limits(experiment, "qm_prime", q)
    assert (found.n, found.plain and round(found.plain, 5)) == (n, plain)
    assert (found.cls, found.pcl) == pytest.approx((cls, pcl), abs=6e-6)


@pytest.mark.parametrize("q", np.linspace(-4, 14, 7))
def test_the_marker_s_power_constrained_limit_is_the_full_one(q):
    found = comparison.marker_limits(GAMMA, "qp", q)
    seen = sc.on_off(s=10, tau=1, n=found.n, m=20)
    full = sc.upper_limit(seen, "pcl", statistic="qp", method=sc.Exact(), ensemble="nominal")
    assert found.pcl == pytest.approx(full.observed, rel=1e-5)


def test_a_marker_on_an_outcome_is_in_both_tails():
    q = 2 * (2 - 5 * np.log(5 / 3))
    found = comparison.read_marker(sc.known(s=2, b=3, n=0), "qm_prime", q).exact
    expected = stats.poisson.cdf(5, 3), stats.poisson.sf(4, 3)
    assert (found.cl_b.value, found.p0.value) == pytest.approx(expected)


@pytest.mark.parametrize("statistic", ["qm_prime", "qp"])
@pytest.mark.parametrize("experiment", [GAMMA, LOG_NORMAL])
def test_a_marker_beyond_every_outcome_is_explained(experiment, statistic):
    reading = comparison.read_marker(experiment, statistic, 20.5)
    assert (reading.exact.cls, reading.toys.cls) == (None, None)
    assert "above q = 20" in reading.note
    assert comparison.marker_limits(experiment, statistic, 20.5).n is None


def test_qp_levels_off():
    assert "levels off" in comparison.marker_limits(GAMMA, "qp", -25).note


def test_asymptotic_qp_takes_each_law_from_its_own_asimov_data():
    found = comparison.read_marker(GAMMA, "qp", -2).asymptotic
    null, signal = (stats.norm(a, 2 * abs(a) ** 0.5) for a in (2.42771, -2.01355))
    assert (found.p0.value, found.p_mu.value) == pytest.approx((null.cdf(-2), signal.sf(-2)), 1e-5)


@pytest.mark.parametrize("statistic", ["qm_prime", "qp", "q0", "qmu"])
@pytest.mark.parametrize(
    "experiment",
    [
        GAMMA,
        LOG_NORMAL,
        sc.on_off(s=300, tau=40, n=0, m=80_000),
        sc.log_normal(s=40, b=300, sigma_rel=1, n=0),
        sc.known(s=3, b=4, n=0),
        sc.known(s=300, b=40_000, n=0),
    ],
    ids=repr,
)
def test_pictures_count_real_toys_which_agree_with_the_exact_curve(experiment, statistic):
    drawn, size = spectrum(experiment, statistic, toys=40_000, seed=5), 40_000
    edges = np.append(drawn.q - 1e-9, drawn.q[-1] + 1e-9) if drawn.discrete else drawn.q + 1e-10
    for true_mu in (0, 1):
        q = sc.toys(experiment, statistic, size, true_mu=true_mu, rng=5, ensemble="nominal")
        counted = np.append(
            np.mean(q == 0) * (statistic in ("q0", "qmu")), np.histogram(q, edges)[0] / size
        )
        exact, toys = (
            np.append(m.at_zero[true_mu], m.each[true_mu]) for m in (drawn.exact, drawn.toys)
        )
        np.testing.assert_allclose(toys, counted, atol=1.5 / size)  # one may tie with an edge
        assert np.all(np.abs(toys - exact) <= 4.5 * np.sqrt(exact / size) + 5 / size)


@pytest.mark.parametrize("statistic", ["qm_prime", "qp", "q0"])
@pytest.mark.parametrize("experiment", [GAMMA, LOG_NORMAL], ids=repr)
def test_toys_expose_a_wrong_exact_curve(monkeypatch, experiment, statistic):
    marker = 2 if statistic == "q0" else -2
    right = comparison.read_marker(experiment, statistic, marker)
    # Every exact sum now takes Poisson means to be 10% too high. Toys do not see that.
    for name in ("log_pmf", "log_tail"):
        law = getattr(poisson, name)
        wrong = lambda n, mean, law=law, **side: law(n, 1.1 * mean, **side)  # noqa: E731
        monkeypatch.setattr(poisson, name, wrong)
    monkeypatch.setattr(poisson, "draw", lambda mean, size, rng: rng.poisson(mean, size) + 0.0)

    reading = comparison.read_marker(experiment, statistic, marker)
    toys = reading.toys.p_mu
    assert toys.value == pytest.approx(right.exact.p_mu.value, abs=4 * toys.error)
    drawn = spectrum(experiment, statistic)
    assert abs(reading.exact.p_mu.value - toys.value) > 5 * toys.error
    gaps = np.c_[drawn.toys.at_zero - drawn.exact.at_zero, drawn.toys.each - drawn.exact.each]
    assert np.abs(gaps.cumsum(axis=1)).max() > 0.025  # Kolmogorov: by chance, once in 100,000


@pytest.mark.parametrize("statistic", ["qm_prime", "qp", "q0", "qmu"])
@pytest.mark.parametrize(
    "experiment",
    [
        sc.known(s=3, b=0, n=0),
        sc.known(s=0.5, b=0.5, n=0),
        sc.known(s=5, b=4, n=0),
        sc.on_off(s=3, tau=5, n=0, m=2.5),
        sc.on_off(s=4, tau=0.01, n=0, m=0),
        sc.log_normal(s=3, b=0.5, sigma_rel=0.3, n=0),
    ],
    ids=repr,
)
def test_toys_keep_the_ties_of_few_events(experiment, statistic):
    sample = draw_toys(experiment, statistic)
    power = comparison.marker_power(experiment, statistic, toys=sample)
    pairs = [(power.exact, power.toys)]
    for q in np.unique(sample.values()[:, ::2500]):
        if np.isfinite(q):
            reading = comparison.read_marker(experiment, statistic, q, toys=sample)
            pairs += [(reading.exact.p_mu, reading.toys.p_mu), (reading.exact.p0, reading.toys.p0)]
    for exact, toys in pairs:
        if exact is not None:
            assert toys.value == pytest.approx(exact.value, abs=4.5 * toys.error + 5e-4)
    drawn = spectrum(experiment, statistic, toys=sample)
    np.testing.assert_allclose(drawn.toys.each, drawn.exact.each, atol=0.02)


@pytest.mark.parametrize("statistic", ["qp", "q0", "qmu"])
def test_the_exact_power_owes_nothing_to_the_toys(statistic):
    """Many toys show where to interpolate. With one, the critical value is searched for."""
    rng = np.random.default_rng(3)
    for s, b, sigma_rel in np.exp(rng.uniform([-1, -2, -4], [4, 5, 0], (25, 3))):
        experiment = sc.log_normal(s=s, b=b, sigma_rel=sigma_rel, n=0)
        many, one = (comparison.marker_power(experiment, statistic, toys=n) for n in (10_000, 1))
        assert many.exact.value == pytest.approx(one.exact.value, abs=5e-7), experiment


@pytest.mark.parametrize("toys", [20_000, 30_000])
def test_toys_under_the_signal_are_independent_of_those_without(toys):
    """With a faint signal, shared draws would make the two samples nearly equal."""
    differences = []
    for seed in range(40):
        sample = draw_toys(sc.known(s=1e-3, b=20, n=0), "qm_prime", toys=toys, seed=seed)
        null, signal = sample.values().mean(axis=1) / (2 * np.log1p(1e-3 / 20))  # in events
        differences.append(null - signal)
    assert np.std(differences) == pytest.approx(np.sqrt(2 * 20 / toys), rel=0.35)
