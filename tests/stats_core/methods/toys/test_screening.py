"""Toys of which only some are fitted, against exact sums and against toys that all are."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import special

import stats_core as sc
from stats_core.methods.toys import crossing, screening
from stats_core.methods.toys.two_phase import Edge
from stats_core.statistics.profile import ProfileStatistic

ON_OFF = sc.on_off(s=10, tau=1, n=25, m=20)
EXCESS = sc.log_normal(s=10, b=20, sigma_rel=0.2, n=45)


@pytest.fixture
def screened(monkeypatch):
    """One channel has exact answers, but toys so cheap that they would not be screened."""
    monkeypatch.setattr(screening, "_DEAR", 0)
    monkeypatch.setattr(crossing, "_FREE_WORK", 0)


def limits(experiment, method, **settings):
    found = sc.upper_limit(experiment, method=method, **settings)
    return [found.observed, *found.expected], [found.error, *found.expected_error]


def upper_end(experiment, method):
    found = sc.interval(experiment, method=method)
    return [found.upper], [found.error]


def tails(experiment, method):
    found = sc.hypotest(experiment, 1.5, method=method)
    return [found.p_mu, found.cl_b, found.cls], [
        found.p_mu_error,
        found.cl_b_error,
        found.cls_error,
    ]


def p0(experiment, method, statistic):
    found = sc.significance(experiment, statistic, method)
    return [found.p0], [found.p0_error]


@pytest.mark.parametrize(
    ("answer", "experiment", "settings", "seeds"),
    [
        (limits, ON_OFF, {}, 4),
        (limits, sc.log_normal(s=1, b=0.1, sigma_rel=0.2, n=1), {}, 3),
        (limits, sc.known(s=1, b=0, n=0), {}, 2),
        (limits, ON_OFF, {"statistic": "qp", "rule": "pcl", "ensemble": "nominal"}, 2),
        (limits, sc.on_off(s=10, tau=0.2, n=160, m=10), {}, 3),  # the ensembles lie far apart
        (limits, sc.gaussian(s=50, b=1000, sigma_b=150, n=1000), {"ensemble": "nominal"}, 2),
        (limits, sc.log_normal(s=4.91, b=51.2, sigma_rel=0.601, n=50), {}, 2),
        (upper_end, EXCESS, {}, 8),
        (tails, ON_OFF, {}, 12),
        (p0, EXCESS, {"statistic": "q0"}, 12),
        (p0, EXCESS, {"statistic": "qp"}, 12),
        (p0, sc.on_off(s=10, tau=1, n=130, m=20), {"statistic": "q0"}, 12),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_errors_are_honest(screened, answer, experiment, settings, seeds):
    exact, _ = answer(experiment, sc.Exact(), **settings)
    runs = np.array([answer(experiment, sc.Toys(rng=seed), **settings) for seed in range(seeds)])
    pulls = (runs[:, 0] - exact) / runs[:, 1]
    assert np.abs(pulls).max() < 4
    assert np.sqrt(np.mean(pulls**2)) < 1.5
    assert np.median(runs[:, 1] / exact) < 0.04


def test_an_interval_far_shorter_than_the_error_on_mu(screened):
    experiment = sc.on_off(s=518, tau=0.0189, n=0, m=8)
    found = [sc.interval(experiment, method=sc.Toys(rng=seed)).upper for seed in (0, 1, 4, 5, 6)]
    assert found == pytest.approx([sc.interval(experiment, method=sc.Exact()).upper] * 5, rel=0.1)


@pytest.fixture(scope="module")
def many_channels():
    rng = np.random.default_rng(0)
    counts = zip(rng.uniform(0.5, 2, 30), rng.poisson(8, 30), strict=True)
    return sc.combine([sc.log_normal(s=s, b=8, sigma_rel=0.3, n=n) for s, n in counts])


def test_a_limit_takes_few_fits_and_agrees_with_counted_toys(many_channels, monkeypatch):
    fits, score = [], ProfileStatistic.score_and_slope

    def counted(self, model, data, **rest):
        fits.append(len(data.n))
        return score(self, model, data, **rest)

    monkeypatch.setattr(ProfileStatistic, "score_and_slope", counted)
    found = sc.upper_limit(many_channels, "plain", 0.8, method=sc.Toys(rng=0))
    assert 0 < sum(fits) < 5000
    test = sc.hypotest(many_channels, found.observed, method=sc.Toys(8000, rng=1))
    assert test.p_mu == pytest.approx(0.2, abs=3.5 * test.p_mu_error)


def test_an_executor_does_not_change_the_result(many_channels, monkeypatch):
    monkeypatch.setattr(screening, "_FIT_SIZES", (40, 40))
    with ThreadPoolExecutor(2) as threads:
        alone, shared = (
            sc.upper_limit(many_channels, method=sc.Toys(100, rng=3, executor=each)).observed
            for each in (None, threads)
        )
    assert alone == shared


@pytest.mark.parametrize(
    ("experiment", "seed"),
    [
        (sc.on_off(s=120, n=251, tau=0.0146, m=4), 0),
        (sc.known(s=3.07, n=0, b=0.0201), 7481),
        (sc.gaussian(s=0.63, n=0, b=0.036, sigma_b=0.006696), 7489),
    ],
    ids=repr,
)
def test_a_steep_fall_is_not_placed_by_distant_toys(screened, experiment, seed):
    found, exact = (sc.interval(experiment, method=m) for m in (sc.Toys(rng=seed), sc.Exact()))
    assert found.upper == pytest.approx(exact.upper, abs=3.5 * found.error)


def test_chances_follow_the_tail_where_scores_scatter_unevenly():
    """Half the scores do not rise with the rough value at all, so no line describes them."""
    rng = np.random.default_rng(0)
    rough = rng.normal(size=4000)
    scores = np.where(
        rng.random(rough.size) < 0.5, 0.0, 1.5 + 0.7 * rough + rng.normal(0, 0.2, 4000)
    )
    edge = Edge(1.0).refitted(rough, scores, 2.0, 0.0).calibrated(rough, scores, 2.0)
    chances = special.ndtr(edge.depth(rough, 2.0))
    assert chances.mean() == pytest.approx(np.mean(scores >= 2), rel=0.1)
    assert chances[rough < -1].mean() < 1e-3  # none of them is in the tail


@pytest.mark.parametrize("seed", [3, 20015])
def test_toys_that_a_frozen_background_of_zero_forbids_are_not_taken_on_trust(screened, seed):
    experiment = sc.on_off(s=87.3, n=3, tau=0.0646, m=0)
    found, exact = (
        sc.upper_limit(experiment, method=method).at_levels([0.158655], None)[0].value
        for method in (sc.Toys(rng=seed), sc.Exact())
    )
    assert found == pytest.approx(exact, rel=0.04)  # the last tooth is 3% higher, and very thin


@pytest.mark.parametrize(
    ("experiment", "seed"),
    [(sc.on_off(s=10, tau=2.58, n=8, m=0), 455), (sc.on_off(s=26, tau=1, n=3, m=30), 23286)],
    ids=repr,
)
def test_tails_of_a_few_in_a_million_keep_their_precision(screened, experiment, seed):
    found, exact = (
        [
            sc.significance(experiment, method=method).p0,
            sc.upper_limit(experiment, method=method).observed,
        ]
        for method in (sc.Toys(rng=seed), sc.Exact())
    )
    assert found == pytest.approx(exact, rel=0.12)
