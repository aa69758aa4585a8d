"""Fits, impacts and goodness of fit, against closed forms and a plain optimiser."""

import json
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from scipy import optimize, special, stats

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Description,
    LogNormal,
    Parameter,
    Process,
    to_experiment,
)

CARD = """\
bin a b c
observation 31 52 12
bin a a b b c c
process sig bkg sig bkg sig bkg
process 0 1 0 1 0 1
rate 8 20 4 45 1 15
lumi lnN 1.1 1.1 1.1 1.1 1.1 1.1
slope lnN - 1.2 - 1.05 - 0.9
"""
N, S, B = np.array([[31, 52, 12], [8, 4, 1], [20, 45, 15]])


def deviance(mu, lumi, slope):
    means = 1.1**lumi * (mu * S + B * np.array([1.2, 1.05, 0.9]) ** slope)
    return 2 * np.sum(means - N + N * np.log(N / means)) + lumi**2 + slope**2


def least(function, start):
    return optimize.minimize(function, start, method="Nelder-Mead", tol=1e-10)


def test_a_fit_and_its_impacts_match_a_plain_optimiser():
    best = least(lambda x: deviance(*x), [1, 0, 0])
    fit, impacts = sc.fit(sc.read(CARD)), sc.impacts(sc.read(CARD))
    found = [fit.mu, *(fit.parameters[name].value for name in ("lumi", "slope"))]
    assert found == pytest.approx(best.x, abs=1e-5)
    steps = 1e-3 * np.eye(3)
    hessian = [
        [
            sum(i * j * deviance(*best.x + i * a + j * b) for i in (1, -1) for j in (1, -1))
            for a in steps
        ]
        for b in steps
    ]
    errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 8e-6)))
    assert [fit.mu_error, *(p.error for p in fit.parameters.values())] == pytest.approx(
        errors, rel=1e-4
    )
    assert fit.parameters["slope"].pull == pytest.approx(best.x[2], abs=1e-5)

    def shift(step):
        return least(lambda x: deviance(x[0], x[1], best.x[2] + step), best.x[:2]).x[0] - best.x[0]

    assert [each.name for each in impacts] == ["lumi", "slope"]
    assert max(map(abs, impacts[0][1:3])) > max(map(abs, impacts[1][1:3]))
    assert impacts[1][1:] == pytest.approx([*map(shift, (errors[2], -errors[2], 1, -1))], abs=1e-4)
    good = sc.goodness_of_fit(sc.read(CARD))
    assert (good.q, good.dof, good.p) == pytest.approx((best.fun, 2, np.exp(-best.fun / 2)))


@pytest.mark.parametrize(
    ("experiment", "variance"),
    [
        (sc.known(s=4, b=10, n=22), 0),
        (sc.on_off(s=4, tau=2, m=20, n=22), 5),
        (sc.gaussian(s=4, b=10, sigma_b=3, n=22), 9),
        (sc.log_normal(s=4, b=10, sigma_rel=0.2, n=22), (10 * np.log(1.2)) ** 2),
    ],
)
def test_one_channel_is_fitted_exactly(experiment, variance):
    fit = sc.fit(experiment)
    assert (fit.mu, fit.mu_error) == pytest.approx((3, np.sqrt(22 + variance) / 4), rel=1e-5)
    assert len(sc.impacts(experiment)) == bool(variance)
    assert sc.goodness_of_fit(experiment).p == 1
    for result in (fit, sc.impacts(experiment), sc.goodness_of_fit(experiment)):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["inputs"]["n"] == 22
        assert "input" in repr(result)


def test_a_factor_is_printed_beside_its_value_before_the_fit():
    assert "(before the fit: 1)" in repr(sc.fit(sc.on_off(s=4, tau=2, m=20, n=22)))


def test_a_deficit_holds_mu_at_zero_but_still_has_impacts():
    experiment = sc.gaussian(s=4, b=10, sigma_b=1, n=6)
    assert sc.fit(experiment).mu == 0
    assert "mu" in sc.fit(experiment).note
    assert sc.fit(experiment, non_negative=False).mu == pytest.approx(-1)
    assert sc.fit(experiment, mu=2).mu_error == 0
    assert sc.impacts(experiment)[0][1:3] == pytest.approx((-0.25, 0.25), abs=1e-5)


def test_at_low_counts_goodness_of_fit_is_that_of_every_outcome():
    b, n = np.array([0.2, 0.4, 0.3]), np.array([2, 0, 1])
    experiment = sc.combine([sc.known(s=1, b=each, n=k) for each, k in zip(b, n, strict=True)])
    outcomes = np.indices((10, 10, 10)).reshape(3, -1).T

    def q(counts):
        return 2 * np.sum(b - counts + special.xlogy(counts, counts / b), axis=-1)

    exact = stats.poisson.pmf(outcomes, b).prod(axis=1)[q(outcomes) >= q(n) - 1e-9].sum()
    good = sc.goodness_of_fit(experiment, mu=0)
    assert good.method.sampled
    assert good.p == pytest.approx(exact, abs=3 * good.p_error)
    assert good.p_asymptotic == pytest.approx(stats.chi2.sf(q(n), 3))
    assert abs(good.p_asymptotic - exact) > 10 * good.p_error


def test_no_toy_as_bad_gives_a_bound():
    good = sc.goodness_of_fit(sc.known(s=1, b=0.5, n=20), mu=0, method=sc.Toys(300, 1))
    assert good.is_bound
    assert good.p == pytest.approx(1 - 0.05 ** (1 / 300))
    assert "< 0.00" in repr(good)


def test_a_model_without_signal_is_fitted_at_zero():
    experiment = sc.read("region,n,s,b\nA,30,0,20\nB,45,0,50\n")
    assert sc.fit(experiment).mu == 0
    assert sc.goodness_of_fit(experiment).dof == 2
    with pytest.raises(sc.InputError, match="signal"):
        sc.impacts(experiment)


def test_an_impact_is_that_of_a_fresh_fit_with_the_parameter_fixed():
    rng, names = np.random.default_rng(0), [f"p{index}" for index in range(35)]

    def channel(index):
        factors = [LogNormal(str(name), 1.1) for name in rng.choice(names, 12, replace=False)]
        processes = Process("s", rng.uniform(1, 9), signal=True), Process("b", 50, factors)
        return Channel(f"c{index}", int(rng.poisson(60)), processes)

    channels, parameters = [*map(channel, range(40))], {name: Parameter(name) for name in names}
    ranked = sc.impacts(to_experiment(Description(channels, [*parameters.values()])))
    for each in ranked[:2]:
        value = ranked.fit.parameters[each.name].value + 1
        fixed = parameters | {each.name: Parameter(each.name, low=value, high=value)}
        again = sc.fit(to_experiment(Description(channels, [*fixed.values()])), non_negative=False)
        assert each.prefit_up == pytest.approx(again.mu - ranked.fit.mu, abs=1e-4)


def test_an_impact_follows_the_highest_maximum():
    """The control region wants `fold` far from zero, and `push` decides on which side."""
    card = """\
bin a b c
observation 30 200 100
bin a a b c
process sig bkg bkg bkg
process 0 1 1 1
rate 5 10 100 100
fold lnN - 1.2 1.5/1.5 1.05
push lnN - - - 1.2
"""
    ranked = sc.impacts(sc.read(card))
    push, fold = ranked.fit.parameters["push"].value, np.linspace(0.5, 3, 50_001)
    fold = np.concatenate([-fold, fold])

    def best_mu(push):
        means = np.array([100 * 1.5 ** abs(fold), 100 * 1.05**fold * 1.2**push])
        misfit = 2 * (means - [[200], [100]] * np.log(means)).sum(axis=0) + fold**2
        return (30 - 10 * 1.2 ** fold[misfit.argmin()]) / 5

    shifts = next(each for each in ranked if each.name == "push")[3:]
    assert shifts == pytest.approx([best_mu(push + k) - ranked.fit.mu for k in (1, -1)], abs=1e-3)
    assert max(map(abs, shifts)) > 1


@pytest.mark.parametrize("size", [None, 2500])
def test_goodness_toys_are_shared_out_with_the_same_result(size):
    experiment = sc.combine([sc.known(s=1, b=b, n=n) for b, n in [(0.5, 2), (2, 1), (3, 6)]])
    with mock.patch.object(pool := ThreadPoolExecutor(2), "submit", wraps=pool.submit) as submit:
        shared = sc.goodness_of_fit(experiment, method=sc.Toys(size, rng=3, executor=pool))
    pool.shutdown()
    assert submit.call_count >= 3
    assert shared.p == sc.goodness_of_fit(experiment, method=sc.Toys(size, rng=3)).p
