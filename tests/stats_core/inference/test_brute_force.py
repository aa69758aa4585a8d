"""Exact answers against plain summation, written here with nothing from the package."""

import numpy as np
import pytest
from scipy import integrate, special, stats
from scipy.optimize import elementwise

import stats_core as sc

LEVELS = stats.norm.cdf([-2, -1, 0, 1, 2])


def lattice(tau, n, m, signal, statistic):
    """q on the whole (n, m) lattice, the observed q, and the weights under mu and under 0."""

    def fit(n, m, signal):
        t = n + m - (1 + tau) * signal
        return (t + np.sqrt(t * t + 4 * (1 + tau) * m * signal)) / (2 * (1 + tau))

    def nll(n, m, mean, b):
        return mean - special.xlogy(n, mean) + tau * b - special.xlogy(m, tau * b)

    def q(n, m):
        at = {x: nll(n, m, x + fit(n, m, x), fit(n, m, x)) for x in (0, signal)}
        free, best = nll(n, m, n, m / tau), n - m / tau
        if statistic == "qp":
            return 2 * (at[signal] - at[0])
        if statistic == "q0":
            return np.where(best > 0, 2 * (at[0] - free), 0)
        if statistic != "qmu":
            free = np.where(best < 0, at[0], free)
        return np.where((best <= signal) | (statistic == "ttilde"), 2 * (at[signal] - free), 0)

    b_mu, b_0 = fit(n, m, signal), fit(n, m, 0)
    rows, columns = (
        np.arange(int(mean + 7 * mean**0.5 + 14)) for mean in (signal + b_0, tau * b_0)
    )
    weights = [
        np.outer(stats.poisson.pmf(rows, x + b), stats.poisson.pmf(columns, tau * b)).ravel()
        for x, b in ((signal, b_mu), (0, b_0))
    ]
    return q(rows[:, None], columns).ravel(), q(n, m), *weights


def lattice_tails(tau, n, m, signal, statistic, level=None):
    q, at, under_mu, under_0 = lattice(tau, n, m, signal, statistic)
    if level is not None:
        order = np.argsort(-q)
        at = q[order][np.searchsorted(np.cumsum(under_0[order]), level * (1 - 1e-9))]
    tail = q >= at - 1e-10
    return under_mu[tail].sum(), under_0[tail].sum()


def random_on_off(seed):
    rng = np.random.default_rng(seed)
    tau, b = rng.choice([0.2, 0.5, 1, 2, 3.7, 10]), rng.choice([0.5, 2, 5, 12, 30])
    m = rng.poisson(tau * b) + rng.choice([0, 0, 0.37])
    return float(tau), float(rng.poisson(b + rng.choice([0, 0, 4]))), float(m), rng


@pytest.mark.parametrize("statistic", ["qp", "qmu", "qtilde"])
@pytest.mark.parametrize("seed", range(12))
def test_on_off_tails(seed, statistic):
    tau, n, m, rng = random_on_off(seed)
    signal = rng.uniform(0.5, 12)
    found = sc.hypotest(sc.on_off(s=signal, tau=tau, n=n, m=m), 1, statistic, sc.Exact())
    expected = lattice_tails(tau, n, m, signal, statistic)
    assert (found.p_mu, found.cl_b) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("tau", "n", "m"), [(1, 22, 20), (1, 260, 240), (40, 7, 300), (0.05, 90, 4)]
)
def test_on_off_bands_and_power(tau, n, m):
    experiment, signal = sc.on_off(s=1, tau=tau, n=n, m=m), 2.1 * np.sqrt(n + m / tau**2)
    expected = np.array([lattice_tails(tau, n, m, signal, "qtilde", level) for level in LEVELS])
    found = sc.scan(experiment, [signal], method=sc.Exact())
    np.testing.assert_allclose(found.expected_p_mu[:, 0], expected[:, 0], rtol=1e-6)
    np.testing.assert_allclose(found.expected_cls[:, 0], expected[:, 0] / expected[:, 1], rtol=1e-6)

    q, _, under_mu, under_0 = lattice(tau, n, m, signal, "qtilde")
    order = np.argsort(-q)
    p_values = np.cumsum(under_mu[order])[np.searchsorted(-q[order], 1e-10 - q[order]) - 1]
    power = under_0[order][p_values < 0.05].sum()
    assert sc.power(experiment, [signal], method=sc.Exact()) == pytest.approx([power], rel=1e-6)


def assert_highest_crossing(p_value, limit, alpha, points=60):
    above = (
        np.linspace(limit * (1 + 2e-5), 1.15 * limit, points) if limit else np.arange(1, 60) / 20
    )
    assert max(map(p_value, above)) < alpha
    assert not limit or p_value(limit * (1 - 2e-6)) >= alpha


@pytest.mark.parametrize("seed", range(8))
def test_on_off_limits_are_the_highest_crossing(seed):
    tau, n, m, _ = random_on_off(100 + seed)
    experiment = sc.on_off(s=1, tau=tau, n=n, m=m)
    limit = sc.upper_limit(experiment, method=sc.Exact())
    for level, value in [(None, limit.observed), (LEVELS[seed % 5], limit.expected[seed % 5])]:
        assert_highest_crossing(
            lambda x, level=level: np.divide(*lattice_tails(tau, n, m, x, "qtilde", level)),
            value,
            0.05,
        )
    plain = sc.upper_limit(experiment, "plain", method=sc.Exact()).observed
    assert_highest_crossing(lambda x: lattice_tails(tau, n, m, x, "qtilde")[0], plain, 0.05)


@pytest.mark.parametrize(("tau", "n", "m"), [(1, 12, 3), (2, 4, 9), (0.5, 20, 2)])
def test_profiled_feldman_cousins_interval(tau, n, m):
    found = sc.interval(sc.on_off(s=1, tau=tau, n=n, m=m), method=sc.Exact())

    def p_value(signal):
        return lattice_tails(tau, n, m, signal, "ttilde")[0]

    assert_highest_crossing(p_value, found.upper, 0.1)
    assert p_value(found.lower * (1 + 1e-5) + 1e-6) >= 0.1
    if found.lower:
        assert max(map(p_value, np.linspace(0.01, found.lower * (1 - 1e-4), 60))) < 0.1


def continuous_tails(experiment, statistic, signal, aux, density, aux_cost):
    """Fits by search over a grid of b, and tails by summing over a fine grid of aux."""
    n_obs, b = experiment.inputs["n"], np.concatenate([[1e-9], np.geomspace(1e-3, 150, 1500)])

    def fit(n, aux, x):
        cost = x + b - special.xlogy(n, x + b) + aux_cost(np.asarray(aux)[..., None], b)
        return cost.min(axis=-1), b[cost.argmin(axis=-1)]

    def q(n, aux):
        at_mu, at_0 = fit(n, aux, signal)[0], fit(n, aux, 0)[0]
        if statistic == "qp":
            return 2 * (at_mu - at_0)
        alone = aux_cost(np.asarray(aux)[..., None], b)
        best = n - b[alone.argmin(axis=-1)]
        free = np.where(best < 0, at_0, n - special.xlogy(n, n) + alone.min(axis=-1))
        return np.where(best <= signal, 2 * (at_mu - free), 0)

    observed, rows = experiment.data.aux.item(), np.arange(36)
    tail = np.array([q(n, aux) for n in rows]) >= q(n_obs, observed) - 1e-7
    tails = []
    for x in (signal, 0):
        truth = fit(n_obs, observed, x)[1]
        columns = density(aux, truth)
        tails.append(stats.poisson.pmf(rows, x + truth) @ tail @ columns / columns.sum())
    return tails


@pytest.mark.parametrize("statistic", ["qp", "qtilde"])
@pytest.mark.parametrize(("b", "sigma_b", "n"), [(4, 1, 6), (1, 2, 2)])
def test_gaussian_tails(b, sigma_b, n, statistic):
    experiment = sc.gaussian(s=5, b=b, sigma_b=sigma_b, n=n)
    expected = continuous_tails(
        experiment,
        statistic,
        5,
        b + sigma_b * (np.arange(-250, 250) + 0.5) / 50,
        lambda aux, truth: stats.norm.pdf(aux, truth, sigma_b),
        lambda aux, b: 0.5 * ((aux - b) / sigma_b) ** 2,
    )
    found = sc.hypotest(experiment, 1, statistic, sc.Exact())
    assert (found.p_mu, found.cl_b) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seed", range(25))
def test_log_normal_fit_is_the_global_maximum(seed):
    rng = np.random.default_rng(seed)
    b, signal, n = 10 ** rng.uniform([-2, -1, 0], [3, 3, 3.5])
    experiment = sc.log_normal(s=signal, b=b, sigma_rel=rng.choice([0.1, 0.5, 1, 2]), n=round(n))

    def cost(x):
        pull = np.log(x / b) / experiment.model.sigma
        return signal + x - round(n) * np.log(signal + x) + pull**2 / 2

    fitted = experiment.model.fit(experiment.data, np.ones(1)).nuisance.item()
    assert cost(fitted) <= cost(np.geomspace(1e-4, 1e4, 100_000)).min() + 1e-9


@pytest.mark.parametrize("m", [0, 0.4, 7, 3000])
@pytest.mark.parametrize("tau", [0.01, 1, 1000])
@pytest.mark.parametrize("pull", [-6, 0, 3, 25])
def test_gamma_prior_is_a_negative_binomial_convolution(m, tau, pull):
    mean = (m + 1) / tau
    n = max(round(mean + pull * np.sqrt(mean + mean / tau + 1)), 0)
    j, law = np.arange(200), stats.nbinom(m + 1, tau / (1 + tau))
    found = sc.hypotest(sc.on_off(s=30, tau=tau, n=n, m=m), statistic="qm_prime")
    assert found.cl_b == pytest.approx(law.cdf(n), rel=1e-8)
    assert found.p_mu == pytest.approx(stats.poisson.pmf(j, 30) @ law.cdf(n - j), rel=1e-8)
    p0 = sc.significance(sc.on_off(s=30, tau=tau, n=n, m=m), "qm_prime").p0
    assert p0 == pytest.approx(law.sf(n - 1), rel=1e-8)


PRIORS = [
    (sc.log_normal, {"b": 2, "sigma_rel": 1}, stats.lognorm(np.log(2), scale=2)),
    (sc.log_normal, {"b": 9, "sigma_rel": 0.1}, stats.lognorm(np.log(1.1), scale=9)),
    (sc.gaussian, {"b": 1, "sigma_b": 3}, stats.truncnorm(-1 / 3, np.inf, 1, 3)),
    (sc.gaussian, {"b": 9, "sigma_b": 0.5}, stats.truncnorm(-18, np.inf, 9, 0.5)),
]


@pytest.mark.parametrize(("model", "background", "prior"), PRIORS)
@pytest.mark.parametrize("n", [0, 8, 30])
def test_bayesian_limit_holds_the_posterior_probability(model, background, prior, n):
    b = np.linspace(0, 150, 7501)

    def likelihood(mu):
        return integrate.simpson(stats.poisson.pmf(n, 2 * mu + b) * density, x=b)

    density = prior.pdf(b)
    limit = sc.bayesian_limit(model(s=2, n=n, **background), cl=0.9).observed
    below, above = (
        integrate.fixed_quad(np.vectorize(likelihood), *ends, n=25)[0]
        for ends in ((0, limit), (limit, limit + 25))
    )
    assert below / (below + above) == pytest.approx(0.9, rel=2e-5)


@pytest.mark.parametrize("n", [1, 7, 12, 25, 60])
def test_qm_is_ordered_by_its_value_where_it_turns_back(n):
    counts, (z, w) = np.arange(700), special.roots_legendre(1500)
    b, weights = 2 * 2 ** (8 * z), w * stats.norm.pdf(8 * z) * 8
    under_mu, under_0 = (stats.poisson.pmf(counts[:, None], x + b) @ weights for x in (4, 0))
    q = -2 * np.log(under_mu / under_0)
    experiment = sc.log_normal(s=4, b=2, sigma_rel=1, n=n)
    found = sc.hypotest(experiment, statistic="qm")
    assert found.q == pytest.approx(q[n], rel=1e-7)
    assert found.p_mu == pytest.approx(under_mu[q >= q[n]].sum(), rel=1e-6)
    assert found.cl_b == pytest.approx(under_0[q >= q[n]].sum(), rel=1e-6)
    assert sc.significance(experiment, "qm").p0 == pytest.approx(under_0[q <= q[n]].sum(), rel=1e-6)


@pytest.mark.parametrize("sigma_b", [3, 90, 2000])
def test_large_counts_against_a_sum_over_every_row(sigma_b):
    """Far from b = 0, the Gaussian model's threshold in each row follows from a root finder."""
    signal, b, n = 2 * np.hypot(200, sigma_b), 40_000, 40_100

    def q(n, aux):
        t = signal + aux - sigma_b**2
        mean = (t + np.sqrt(t * t + 4 * n * sigma_b**2)) / 2
        deviance = 2 * (mean - n + n * np.log(n / mean)) + ((mean - signal - aux) / sigma_b) ** 2
        return np.sign(signal + aux - n) * np.sqrt(deviance.clip(0)), mean - signal

    observed, truth = q(np.float64(n), b)
    rows = np.arange(-1600, 1600) + np.rint(signal + truth)
    edges = elementwise.find_root(
        lambda aux, n: q(n, aux)[0] - observed, (rows - signal, rows + 2 * signal), args=(rows,)
    ).x
    expected = stats.poisson.pmf(rows, signal + truth) @ stats.norm.sf(edges, truth, sigma_b)
    found = sc.hypotest(sc.gaussian(s=signal, b=b, sigma_b=sigma_b, n=n), 1, "qmu", sc.Exact())
    assert found.p_mu == pytest.approx(expected, rel=1e-6)


def test_the_median_by_toys_is_not_raised_by_a_band_that_crosses_it():
    """With an empty control region, the -2 sigma outcome has a higher limit than the median."""
    signals = np.arange(4, 7, 0.02)
    cls = np.array([np.divide(*lattice_tails(1, 7, 0, x, "qtilde", 0.5)) for x in signals])
    band = sc.upper_limit(sc.on_off(s=1, tau=1, n=7, m=0), method=sc.Toys(20_000, rng=1)).expected
    assert band[2] == pytest.approx(signals[cls >= 0.05].max(), rel=0.03)
    assert list(band) == sorted(band)
