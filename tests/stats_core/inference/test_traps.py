"""Kinds of fault that counting tools are known for. Values are closed forms or outside figures."""

import json
import math

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.statistics import STATISTICS

NO_EVENTS = [
    sc.on_off(s=2, tau=1, n=0, m=0),
    sc.on_off(s=2, tau=0.3, n=0, m=7.5),
    sc.on_off(s=2, tau=1, n=0, m=2_000_000),
    sc.log_normal(s=2, b=40, sigma_rel=0.5, n=0),
    sc.log_normal(s=2, b=1e6, sigma_rel=0.001, n=0),
    sc.gaussian(s=2, b=3, sigma_b=4, n=0),
    sc.known(s=2, b=0, n=0),
    sc.known(s=2, b=1e9, n=0),
]


@pytest.mark.parametrize("statistic", ["qtilde", "qp", "qm_prime", "qm"])
@pytest.mark.parametrize("experiment", NO_EVENTS, ids=repr)
def test_no_events_exclude_three_whatever_the_background(experiment, statistic):
    limit = sc.upper_limit(experiment, statistic=statistic).observed
    assert limit == pytest.approx(-math.log(0.05) / 2, rel=1e-5)


@pytest.mark.parametrize("statistic", ["q0", "qp", "qm_prime", "qm"])
def test_a_tail_includes_the_observed_count(statistic):
    found = sc.significance(sc.known(s=1, b=3, n=8), statistic)
    assert found.p0 == pytest.approx(stats.poisson.sf(7, 3), rel=1e-9)
    assert found.z == pytest.approx(2.260, abs=5e-4)


def test_toys_keep_ties():
    found = sc.hypotest(sc.on_off(s=3, tau=1, n=0, m=4), 1, "qp", sc.Toys(200_000, rng=1))
    assert abs(found.p_mu - math.exp(-5)) < 4 * found.p_mu_error


def test_far_tail_at_a_huge_mean():
    p0 = sc.significance(sc.known(s=1, b=1e8, n=100_050_001)).p0
    assert p0 == pytest.approx(2.872e-7, rel=3e-4)


def test_significance_survives_a_p_value_that_underflows():
    found = sc.significance(sc.on_off(s=1, tau=1, n=100_000, m=1000))
    li_ma = math.sqrt(2 * (1e5 * math.log(2e5 / 101_000) + 1e3 * math.log(2e3 / 101_000)))
    assert (found.p0, found.z) == (0, pytest.approx(li_ma, rel=1e-4))
    assert "too small" in found.note


def test_the_range_for_mu_is_found():
    experiment = sc.on_off(s=0.05, tau=12 / 9, n=12, m=16)
    limit = sc.upper_limit(experiment, method=sc.Asymptotic())
    assert limit.observed == pytest.approx(191.71, abs=0.01)


def test_empty_control_region():
    experiment = sc.on_off(s=1, tau=4, n=3, m=0)
    assert sc.significance(experiment, "qm_prime").z == pytest.approx(2.409, abs=5e-4)
    assert sc.significance(experiment, method=sc.Asymptotic()).z == pytest.approx(3.108, abs=5e-4)


@pytest.mark.parametrize("statistic", ["q0", "qp", "qm_prime", "qm"])
def test_no_background_is_explained(statistic):
    found = sc.significance(sc.known(s=1, b=0, n=2), statistic)
    assert (found.p0, found.z) == (0, math.inf)
    assert "Without background" in found.note
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["z"] is None


@pytest.mark.parametrize("statistic", ["qtilde", "qmu", "qp", "qm_prime", "qm"])
def test_no_background_gives_the_classical_limit(statistic):
    limit = sc.upper_limit(sc.known(s=1, b=0, n=4), statistic=statistic).observed
    assert limit == pytest.approx(stats.chi2.ppf(0.95, 10) / 2, rel=1e-6)


def test_too_few_toys_give_a_stated_bound():
    found = sc.significance(sc.on_off(s=10, tau=1, n=130, m=20), method=sc.Toys(1000, rng=1))
    assert found.is_bound
    assert found.p0 == pytest.approx(1 - 0.05**0.001)
    assert "< 0.00299" in repr(found)


def test_a_vanishing_uncertainty_gives_the_mid_p_value():
    mid_p = stats.poisson.sf(7, 3) + stats.poisson.pmf(7, 3) / 2
    tiny, none = (sc.log_normal(s=1, b=3, sigma_rel=width, n=7) for width in (1e-6, 0))
    assert sc.significance(tiny, method=sc.Exact()).p0 == pytest.approx(mid_p, rel=1e-4)
    assert sc.significance(none).p0 == pytest.approx(stats.poisson.sf(6, 3))


def test_an_empty_interval_is_explained():
    limit = sc.upper_limit(sc.on_off(s=10, tau=1, n=10, m=20), "plain")
    assert limit.observed is None
    assert "empty" in limit.note


def test_bands_are_ordered_where_the_plug_in_background_vanishes():
    band = sc.upper_limit(sc.on_off(s=5.76, tau=2.39, n=4, m=0)).expected
    assert list(band) == sorted(band)


def test_the_default_is_exact_at_low_counts_and_possible_at_huge_ones():
    assert sc.upper_limit(sc.on_off(s=1, tau=1, n=3, m=2)).method == sc.Exact()
    huge = sc.upper_limit(sc.on_off(s=1, tau=1, n=1e12, m=1e12))
    assert huge.observed == pytest.approx(stats.norm.isf(0.025) * math.sqrt(2e12), rel=1e-5)


@pytest.mark.parametrize("sigma_rel", [2, 10])
def test_a_huge_excess_over_a_loose_background(sigma_rel):
    """The count is so precise that only the auxiliary measurement's normal tail is left."""
    found = sc.significance(sc.log_normal(s=1, b=1e-3, sigma_rel=sigma_rel, n=1e6))
    assert found.z == pytest.approx(math.log(1e9) / math.log1p(sigma_rel), rel=1e-4)


def test_marginal_bands_ignore_the_observed_count():
    few, many = (sc.on_off(s=1, tau=1, n=n, m=0) for n in (0, 1e12))
    first, second = (sc.upper_limit(each, statistic="qm_prime").expected for each in (few, many))
    assert first == pytest.approx(second)
    assert first[2] == pytest.approx(-math.log(0.05))


def test_a_signal_uncertainty_leaves_a_significance_exact():
    found = sc.significance(sc.known(s=1, b=3, n=20, sigma_s_rel=0.3))
    assert found.p0 == pytest.approx(stats.poisson.sf(19, 3), rel=1e-9)
    assert found.inputs["sigma_s_rel"] == 0.3


@pytest.mark.parametrize("ask", [sc.significance, sc.hypotest, sc.upper_limit, sc.interval])
def test_fractional_counts_are_named_as_asimov_data(ask):
    found = ask(sc.known(s=2.5, b=3, n=5.5))
    assert found.method == sc.Asymptotic()
    assert "Asimov" in found.note


def test_a_band_finds_a_tooth_that_neither_end_of_a_step_shows():
    experiment, mu = sc.on_off(s=1, tau=3.2, n=15, m=62), np.linspace(3.35, 3.45, 101)
    settings = {"statistic": "qp", "method": sc.Exact()}
    passing = mu[sc.scan(experiment, mu, **settings).expected_p_mu[1] >= 0.05]
    found = sc.upper_limit(experiment, "plain", **settings).expected[1]
    assert found == pytest.approx(passing.max(), abs=1e-3)


@pytest.mark.parametrize(
    ("n", "m", "tau", "statistic", "level"),
    [(3, 0, 0.0646, "qtilde", 0.1587), (6, 1, 1.209, "qtilde", 0.1587), (6, 1, 1.055, "qmu", 0.5)],
)
def test_a_tooth_is_found_where_an_outcome_leaves_the_backgrounds_tail(n, m, tau, statistic, level):
    """Against the sum over every outcome, at each of many mu."""
    counts, controls = (each.ravel() for each in np.meshgrid(np.arange(40.0), np.arange(25.0)))

    def fitted(n, m, s):
        surplus = n + m - (1 + tau) * s
        return (surplus + np.sqrt(surplus**2 + 4 * (1 + tau) * m * s)) / (2 * (1 + tau))

    def log_chance(s, b):
        return stats.poisson.logpmf(counts, s + b) + stats.poisson.logpmf(controls, tau * b)

    def passes(s):
        free = counts - controls / tau
        null = log_chance(0, fitted(counts, controls, 0))
        saturated = stats.poisson.logpmf([counts, controls], [counts, controls]).sum(axis=0)
        best = np.where((free < 0) & (statistic == "qtilde"), null, saturated)
        q = np.where(free < s, 2 * (best - log_chance(s, fitted(counts, controls, s))), 0).round(9)
        background, signal = (np.exp(log_chance(each, fitted(n, m, each))) for each in (0, s))
        order = np.argsort(-q)
        tail = q >= q[order][background[order].cumsum().searchsorted(level)]
        return signal[tail].sum() >= 0.05 * background[tail].sum()

    limit = sc.upper_limit(sc.on_off(s=1, n=n, m=m, tau=tau), "cls", 0.95, statistic, sc.Exact())
    highest = max(filter(passes, np.arange(4, 7, 0.01)))
    assert limit.at_levels([level], None)[0].value == pytest.approx(highest + 0.005, abs=0.006)


def test_a_wide_gaussian_background_has_teeth():
    """Negative measurements tie, so CLs passes again above its first crossing."""
    experiment = sc.gaussian(s=1, n=7, b=2.51, sigma_b=2.428 * 2.51)
    limit = sc.upper_limit(experiment, method=sc.Exact())
    distribution = sc.Exact().distribution(limit.question)
    mu = limit.median.value * np.geomspace(0.9999, 1.1, 100)
    margins = distribution.margin(0.05, True, mu, distribution.positions(mu, 0.5 + 0 * mu))
    assert margins[0] > 0 > margins[1:].max()


def test_a_tail_that_underflows_along_a_million_counts_is_zero_and_not_refused():
    experiment = sc.gaussian(s=1.14e6, n=0, b=1e6, sigma_b=7.24e5)
    assert sc.hypotest(experiment, statistic="qmu").p_mu == 0


def test_a_scan_makes_no_fit_to_the_data_below_the_best_mu(monkeypatch):
    model = sc.read("n,s,b,sigma_b\n30,2,10,1\n60,4,20,2\n").model
    best, fitted = model.fit_free(model.observed, non_negative=True), []
    fit = type(model).fit
    monkeypatch.setattr(type(model), "fit", lambda *given: fitted.extend(given[2]) or fit(*given))
    q = STATISTICS["qtilde"].given(model, model.observed, np.array([1.0, 9.0, 15.0]), best)
    assert (fitted, list(q > 0)) == ([15.0], [False, False, True])  # the best mu is 10
