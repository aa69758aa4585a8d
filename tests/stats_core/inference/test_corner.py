"""Limits that lie on the narrow peak where a wide background is fitted to its bound."""

import math

import numpy as np
import pytest
from scipy import special, stats

import stats_core as sc
from stats_core.inference.corner import first_corner
from stats_core.methods.base import OBSERVED, Question
from stats_core.methods.toys.other_ways import OtherWays
from stats_core.methods.toys.profile_pool import ProfilePool
from stats_core.methods.toys.screening import Screened
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    Linear,
    Parameter,
    Process,
    to_experiment,
)
from stats_core.statistics.profile import QTilde


def plain_tails(signal, n, b, sigma_b, *, two_sided=False):
    """p_mu and CL_b of a Gaussian background, summed over counts and quantiles of b_meas."""

    def fit(n, aux, x):
        pulled = aux - sigma_b**2
        return ((pulled - x + np.sqrt((x + pulled) ** 2 + 4 * sigma_b**2 * n)) / 2).clip(0)

    def cost(n, aux, x):
        best = fit(n, aux, x)
        return x + best - special.xlogy(n, x + best) + (aux - best) ** 2 / (2 * sigma_b**2)

    def q(n, aux):
        best = (n - np.clip(aux, 0, None)).clip(0)
        return 2 * (cost(n, aux, signal) - cost(n, aux, best)) * (two_sided | (best <= signal))

    def tail(x):
        truth, pulls = fit(n, np.array(b), x), np.linspace(-6, 6, 1201)
        counts = np.arange(*stats.poisson.ppf([1e-8, 1 - 1e-8], x + truth))[:, None]
        weights = stats.poisson.pmf(counts, x + truth) * stats.norm.pdf(pulls) / 100
        return weights[q(counts, truth + sigma_b * pulls) >= q(np.array(n), np.array(b))].sum()

    return tail(signal), tail(0)


@pytest.mark.parametrize("method", [None, sc.Toys(rng=1)], ids=str)
@pytest.mark.parametrize(
    "given", [{"n": 1009, "b": 3081.9, "sigma_b": 670.1}, {"n": 116, "b": 300, "sigma_b": 91.5}]
)
def test_cls_comes_back_far_above_its_first_crossing(given, method):
    limit = sc.upper_limit(sc.gaussian(s=1, **given), method=method).observed
    dip, peak, beyond = (np.divide(*plain_tails(x * limit, **given)) for x in (0.8, 0.99, 1.01))
    assert peak > 0.05 > max(dip, beyond)


@pytest.mark.parametrize("method", [None, sc.Toys(rng=1)], ids=str)
def test_an_interval_holds_the_peak(method):
    given = {"n": 909, "b": 4080.8, "sigma_b": 1986.6}
    end = sc.interval(sc.gaussian(s=1, **given), method=method).upper
    dip, peak, beyond = (
        plain_tails(x * end, **given, two_sided=True)[0] for x in (0.8, 0.99, 1.01)
    )
    assert peak > 0.1 > max(dip, beyond)


def test_a_band_by_toys_finds_the_peak_as_the_exact_one_does():
    given = {"s": 1, "n": 293, "b": 182.4, "sigma_b": 205.4}
    exact, found = (
        sc.upper_limit(sc.gaussian(**given, sigma_s_rel=error), method=method)
        .at_levels([0.023], None)[0]
        .value
        for error, method in ((0, None), (1e-4, sc.Toys(10_000, rng=0)))
    )
    assert exact > given["n"]
    assert found == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_the_corner_beside_a_background_that_cannot_give_way(seed):
    """The fit of b is zero where n / (signal + fixed) = 1 - b_meas / sigma^2."""
    rng = np.random.default_rng(seed)
    b, fixed, relative = 10 ** rng.uniform(2, 4), rng.uniform(0, 100), rng.uniform(0.4, 1)
    n = round(fixed + b * rng.uniform(0.5, 1.5))
    processes = (
        Process("signal", (1.0,), signal=True),
        Process("loose", (b,), (Linear("norm"),)),
        Process("fixed", (fixed,)),
    )
    parameters = (Parameter("norm", Gaussian(1, relative)),)
    experiment = to_experiment(Description((Channel("bin", (n,), processes),), parameters))
    corner = first_corner(Question(experiment, QTilde()), 0.3 * b, 0.5 * relative * b)
    expected = n / (1 - 1 / (relative**2 * b)) - fixed
    assert corner.mu == pytest.approx(expected, abs=0.05 * corner.width)


def test_a_background_that_only_levels_off_has_no_corner():
    experiment = sc.on_off(s=1, tau=1, n=25, m=20)
    assert first_corner(Question(experiment, QTilde()), 17, 7) is None


WIDE = {"n": 116, "b": 300, "sigma_b": 91.5}
"""Its fitted background vanishes at a signal of n / (1 - b / sigma_b^2) = 120.3."""


@pytest.mark.parametrize("method", [None, sc.Toys(rng=1)], ids=str)
def test_a_limit_on_the_peak_says_so(method):
    assert "rises again" in sc.upper_limit(sc.gaussian(s=1, **WIDE), method=method).note
    assert not sc.upper_limit(sc.gaussian(s=1, n=116, b=110, sigma_b=10), method=method).note


def test_toys_are_not_spent_below_a_peak_that_passes(monkeypatch):
    tested, start = [], ProfilePool.__init__

    def watched(pool, question, mu, level):
        tested.append(mu)
        start(pool, question, mu, level)

    monkeypatch.setattr(ProfilePool, "__init__", watched)
    sc.upper_limit(sc.gaussian(s=1, **WIDE), method=sc.Toys(rng=1))
    assert min(tested) > WIDE["n"]


def ways_into_the_tail(experiment, mu):
    model, data = experiment.model, experiment.data
    return OtherWays(model, QTilde(), model.fit(data, np.array([float(mu)])), data)


def test_a_shortfall_of_events_is_a_way_into_the_tail_at_the_bound():
    ways = ways_into_the_tail(sc.gaussian(s=1, **WIDE), 125)
    counts = [each.n.item() for each in ways.likely()]
    deviances = [2 * (125 - n + n * math.log(n / 125)) for n in counts]
    assert max(deviances) == pytest.approx(ways.q, rel=0.15)


@pytest.mark.parametrize("seed", range(8))
def test_far_from_a_bound_there_is_no_other_way(seed):
    rng = np.random.default_rng(seed)
    b = 10 ** rng.uniform(3, 5)
    error = rng.uniform(0.3, 3) * math.sqrt(b)
    experiment = sc.gaussian(s=1, n=round(b), b=b, sigma_b=error)
    assert not ways_into_the_tail(
        experiment, rng.uniform(1.5, 4) * math.sqrt(b + error**2)
    ).likely()


@pytest.mark.parametrize("mu", [118, 121, 124])
def test_screened_toys_beside_the_corner_have_honest_errors(mu):
    question, scale = Question(sc.gaussian(s=1, **WIDE), QTilde()), 11
    misses = []
    for seed in range(6):
        toys = Screened(ProfilePool(question, mu, OBSERVED), (seed,), None, scale=scale)
        for x in mu + 0.1 * scale / toys.roughness * np.array([-1, 1]):
            tail = toys.tail(x, 400, lambda _: None)
            misses.append((tail.log_p[1] - math.log(plain_tails(x, **WIDE)[0])) / tail.error(0, 1))
    assert np.sqrt(np.mean(np.square(misses))) < 1.8
