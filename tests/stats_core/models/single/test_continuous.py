"""b ± sigma as a continuous measurement, against sums on a fine grid that share no code with it."""

import json

import numpy as np
import pytest
from scipy import integrate, special, stats

import stats_core as sc
from stats_core.io import to_text
from stats_core.io.background import one_channel
from stats_core.models.general import General, to_description
from stats_core.numerics import continuous_poisson

EXACT = sc.Exact()


def measured(n, b, sigma, **more):
    return one_channel(s=1, n=n, b=b, sigma_b=sigma, **more)


def in_general_form(experiment):
    model = General(to_description(experiment))
    return sc.Experiment(model, model.observed)


def log_integral(mean, low, high):
    def log_density(m):
        return m * np.log(mean) - special.gammaln(m + 1)

    top = log_density(np.clip(mean, low, high))
    breaks = low + (high - low) * np.array([0.01, 0.1, 0.5, 0.9, 0.99])
    area = integrate.quad(lambda m: np.exp(log_density(m) - top), low, high, points=breaks)[0]
    return top + np.log(area)


def q_on_off(n, m, tau, mu):
    """qtilde for s = 1, or q0 if mu is 0."""

    def log_likelihood(signal, b):
        return special.xlogy(n, signal + b) - signal - b + special.xlogy(m, tau * b) - tau * b

    def profile(signal):
        half = (n + m - (1 + tau) * signal) / (2 + 2 * tau)
        return log_likelihood(signal, half + np.sqrt(half**2 + m * signal / (1 + tau)))

    best = n - m / tau
    q = 2 * (np.where(best > 0, log_likelihood(best, m / tau), profile(0)) - profile(mu))
    return np.where(best > 0 if mu == 0 else best < mu, q, 0)


def tail_on_a_grid(n, b, sigma, mu, true_mu):
    tau = b / sigma**2
    half = (n + tau * b - (1 + tau) * true_mu) / (2 + 2 * tau)
    fitted = half + np.sqrt(half**2 + tau * b * true_mu / (1 + tau))
    counts = np.arange(70.0)[:, None]
    # Steps are even in sqrt(m), which resolves the small m that a wide uncertainty gives.
    m = ((np.arange(10_000) + 0.5) / 10_000) ** 2 * (tau * fitted + 7 * np.sqrt(tau * fitted) + 8)
    density = special.softmax(m * np.log(tau * fitted) - special.gammaln(m + 1) + np.log(m) / 2)
    inside = q_on_off(counts, m, tau, mu) >= q_on_off(n, tau * b, tau, mu) - 1e-9
    if sigma > 2 * b:
        depth = np.log(0.25 / (tau * b))
        peak = depth**2 / (1 + depth) * stats.expon.pdf(m, scale=tau * b) * (m < 1)
        density = density * (1 + peak * special.gamma(m + 1))
        density /= density.sum()
    return stats.poisson.pmf(counts[:, 0], true_mu + fitted) @ inside @ density


@pytest.mark.parametrize("mean", [1e-12, 0.05, 0.6, 1, 5, 29, 31, 2100])
def test_tails_are_integrals_of_the_density(mean):
    width = np.sqrt(mean + 1)
    points = np.array([1e-6, 0.3, *(mean + width * np.array([-12, -1, -0.1, 0, 0.5, 2, 12]))])
    points, end = points[points > max(mean - 20 * width, 0)], mean + 30 * width + 20
    whole = log_integral(mean, 0, end)
    for upper in (True, False):
        expected = [log_integral(mean, *((m, end) if upper else (0, m))) - whole for m in points]
        found = continuous_poisson.log_tail(points, np.array(mean), upper=upper)
        assert found == pytest.approx(expected, abs=1e-7)


def test_tails_at_the_ends_of_the_support():
    m, means = np.array([-np.inf, 0, 0.1, np.inf]), np.array([[0.0], [2.0]])
    above, below = (np.exp(continuous_poisson.log_tail(m, means, upper=u)) for u in (True, False))
    assert above[0].tolist() == [1, 1, 0, 0]
    assert above[1, [0, 1, 3]].tolist() == [1, 1, 0]
    assert above + below == pytest.approx(1)


@pytest.mark.parametrize("size", [1000, 50_000])
@pytest.mark.parametrize(
    ("mean", "given"), [(1e-6, 1), (0.5, 1), (17.1, 17), (1e9, 1e9), (0.3, 0.02), (2, 0.1)]
)
def test_draws_follow_the_tails(mean, given, size):
    def below(m):
        return np.exp(continuous_poisson.log_tail(m, np.array(mean), given, upper=False))

    values = continuous_poisson.draw(mean, size, np.random.default_rng(1), given)
    assert stats.kstest(values, below).pvalue > 0.01
    assert abs(stats.spearmanr(values, np.arange(size)).statistic) < 4 / np.sqrt(size)


@pytest.mark.parametrize(
    ("inputs", "continuous", "lattice"),
    [
        ((5, 2, 1.9), (9.117, 0.981), (8.245, 0.825)),
        ((5, 2, 1.98), (9.188, 0.963), (8.933, 0.736)),
        ((5, 2, 2), (9.205, 0.960), (9.332, 0.714)),
        ((5, 2, 2.01), (9.214, 0.959), (9.328, 0.847)),
        ((12, 9.1, 2.2), (11.064, 0.740), (11.046, 0.735)),
    ],
)
def test_limits_and_significances_computed_elsewhere(inputs, continuous, lattice):
    experiment = measured(*inputs)
    for each, expected in ((experiment, continuous), (sc.counted(experiment), lattice)):
        found = sc.upper_limit(each, method=EXACT).observed, sc.significance(each, method=EXACT).z
        assert found == pytest.approx(expected, abs=1.1e-3)


@pytest.mark.parametrize(
    ("n", "b", "sigma", "mu"), [(5, 2, 2, 9), (1, 0.1, 0.3, 4), (3, 1, 10, 8), (9, 4, 1.1, 12)]
)
def test_exact_tails_match_a_fine_grid(n, b, sigma, mu):
    experiment = measured(n, b, sigma)
    test, p0 = (
        sc.hypotest(experiment, mu, method=EXACT),
        sc.significance(experiment, method=EXACT).p0,
    )
    expected = [tail_on_a_grid(n, b, sigma, *pair) for pair in ((mu, mu), (mu, 0), (0, 0))]
    assert [test.p_mu, test.cl_b, p0] == pytest.approx(expected, rel=3e-3)


@pytest.mark.parametrize("form", [lambda experiment: experiment, in_general_form])
@pytest.mark.parametrize("size", [20_000, None])
@pytest.mark.parametrize("ensemble", ["fitted", "nominal"])
def test_toys_agree_with_the_exact_sums(form, size, ensemble):
    for experiment in (measured(5, 2, 2), measured(2, 0.5, 2)):
        exact = sc.hypotest(experiment, 6, method=EXACT, ensemble=ensemble)
        toys = sc.hypotest(form(experiment), 6, method=sc.Toys(size, 3), ensemble=ensemble)
        assert (toys.p_mu, toys.cl_b) == pytest.approx((exact.p_mu, exact.cl_b), rel=0.07)
        exact = sc.significance(experiment, method=EXACT, ensemble=ensemble)
        toys = sc.significance(form(experiment), method=sc.Toys(size, 3), ensemble=ensemble)
        assert toys.p0 == pytest.approx(exact.p0, rel=0.07)


@pytest.mark.parametrize("method", [None, EXACT])
@pytest.mark.parametrize("seed", range(8))
def test_results_vary_smoothly_with_sigma(seed, method):
    """Steps of 1% in sigma, across one at which tau b is whole, change results by even steps."""
    rng = np.random.default_rng(seed)
    b, whole = rng.uniform(0.5, 12), rng.integers(1, 8)
    n = np.ceil(b + rng.uniform(0.5, 3) * np.sqrt(b))
    experiments = [measured(n, b, b / np.sqrt(whole) * 1.01**step) for step in range(-4, 5)]
    limits = [sc.upper_limit(each, method=method).observed for each in experiments]
    z = [sc.significance(each, method=method).z for each in experiments]
    assert np.abs(np.diff(np.log(limits), 2)).max() < 1e-3
    assert np.abs(np.diff(z, 2)).max() < 3e-3


@pytest.mark.parametrize(("n", "b"), [(5, 2), (1, 0.1), (3, 0.1), (2, 0.5), (30, 10), (50, 1)])
def test_a_huge_error_is_no_evidence(n, b):
    experiments = [measured(n, b, b * ratio) for ratio in (0.5, 1, 1.5, 2, 2.5, 3, 4, 6, 10, 100)]
    z = np.array([sc.significance(each).z for each in experiments])
    limits = np.array([sc.upper_limit(each).observed for each in experiments])
    assert (z - np.minimum.accumulate(z)).max() < 0.05
    assert (limits / np.maximum.accumulate(limits)).min() > 0.998
    assert z[-1] < 0.1


def test_results_settle_as_sigma_vanishes():
    found = [sc.upper_limit(measured(5, 3, sigma), method=EXACT) for sigma in (1e-3, 1e-5, 1e-7)]
    assert [each.observed for each in found] == pytest.approx([found[0].observed] * 3, rel=1e-4)


def test_a_fractional_m_is_continuous_only_by_default():
    given = sc.on_off(s=1, tau=2 / 1.9**2, n=5, m=4 / 1.9**2)
    assert sc.upper_limit(given, method=EXACT).observed == pytest.approx(8.245, abs=1e-3)
    assert sc.upper_limit(given).observed == pytest.approx(9.117, abs=1e-3)
    assert sc.significance(given).z == pytest.approx(0.981, abs=1e-3)
    assert sc.interval(given).upper == pytest.approx(sc.interval(measured(5, 2, 1.9)).upper)
    assert sc.upper_limit(sc.counted(given)).lhc.observed == pytest.approx(8.245, abs=1e-3)
    uncertain = sc.on_off(s=1, tau=2 / 1.9**2, n=5, m=4 / 1.9**2, sigma_s_rel=0.01)
    assert sc.upper_limit(uncertain).observed == pytest.approx(9.117, rel=0.03)


def test_a_whole_m_keeps_its_lattice_despite_rounding():
    for m in (1, 1 + 2e-16):
        limit = sc.upper_limit(sc.on_off(s=1, tau=0.5, n=5, m=m))
        assert limit.observed == pytest.approx(9.332, abs=1e-3)


def test_a_shapesys_is_continuous_unless_its_count_is_stated():
    workspace = json.loads(to_text(measured(5, 2, 2), "workspace"))
    assert "auxdata" not in str(workspace)
    limit = sc.upper_limit(sc.read(json.dumps(workspace, indent=1)), method=EXACT)
    assert limit.observed == pytest.approx(9.205, abs=1e-3)
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "background", "auxdata": [1]}]
    limit = sc.upper_limit(sc.read(json.dumps(workspace, indent=1)), method=EXACT)
    assert limit.observed == pytest.approx(9.332, abs=1e-3)


def test_a_counted_sample_in_a_workspace_of_the_first_release_stays_counted():
    workspace = json.loads(to_text(sc.on_off(s=1, tau=0.5, n=5, m=1), "workspace"))
    workspace["measurements"][0]["config"]["parameters"] = [{"name": "mu", "bounds": [[0, 200]]}]
    limit = sc.upper_limit(sc.read(json.dumps(workspace, indent=1)), method=EXACT)
    assert limit.observed == pytest.approx(9.332, abs=1e-3)


@pytest.mark.parametrize("format", ["datacard", "workspace"])
def test_files_keep_what_was_counted(format):
    both = sc.combine([measured(5, 2, 2), sc.on_off(s=1, tau=0.5, n=5, m=1)])
    for experiment, whole in (
        (sc.read(to_text(both, format)), [False, True]),
        (sc.counted(both), [True, True]),
    ):
        model = experiment.model
        nominal = model.nominal(experiment.data)[0]
        aux = model.sample(0, nominal, 50, np.random.default_rng(0)).aux
        assert (aux % 1 == 0).all(axis=0).tolist() == whole


def test_the_printed_form_makes_the_same_experiment():
    for experiment in (measured(5, 2, 2), measured(5, 2, 2, sigma_s_rel=0.1)):
        again = eval(f"sc.{experiment!r}")
        assert to_description(again).parameters[-1].constraint.continuous


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sc.on_off(s=1, tau=1, n=1, m=0, continuous=True), "must be above 0"),
        (lambda: sc.on_off(s=1, tau=1, n=1, m=1, continuous="no"), "True, False or None"),
        (
            lambda: sc.read(to_text(measured(5, 2, 2), "datacard").replace("= back", "= x")),
            "not a gmN",
        ),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(sc.InputError, match=message):
        make()


@pytest.mark.parametrize("m", [1e-9, 1e-7, 5e-5])
def test_exact_sums_resolve_the_peak_of_a_nearly_empty_measurement(m):
    experiment = sc.on_off(s=0.5, tau=0.006, n=4, m=m, continuous=True)
    exact = sc.significance(experiment, method=sc.Exact()).p0
    toys = sc.significance(experiment, method=sc.Toys(400_000, rng=1)).p0
    assert exact == pytest.approx(toys, abs=4 * 0.5 / 400_000**0.5)
