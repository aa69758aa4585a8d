"""The convergence check on chains."""

import numpy as np
import pytest

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Description,
    Linear,
    Parameter,
    Process,
    to_experiment,
)
from stats_core.models.general.bayes import control_prior, posterior
from stats_core.models.general.bayes.chains import r_hat

TWO_BINS = Channel("both", (3, 5), (Process("s", (1, 2), signal=True), Process("b", (3, 4))))


def test_r_hat_measures_the_spread_between_chains():
    noise = np.random.default_rng(0).standard_normal((200, 400))
    assert r_hat(noise) == pytest.approx(1, abs=0.002)
    assert r_hat(noise + np.resize([-1, 1], 400)) == pytest.approx(np.sqrt(2), rel=0.01)
    assert r_hat(noise + np.repeat([-1, 1], 100)[:, None]) == pytest.approx(np.sqrt(2), rel=0.01)
    assert r_hat(np.ones((20, 4))) == 1


def test_a_bayesian_limit_reports_its_check():
    found = sc.bayesian_limit(to_experiment(Description([TWO_BINS])))
    assert 1 <= found.to_dict()["r_hat"] <= 1.05
    assert "converged (R-hat 1.0" in repr(found)
    assert sc.bayesian_limit(sc.known(s=1, b=3, n=2)).r_hat is None


def test_the_error_of_a_bayesian_limit_is_its_scatter(monkeypatch):
    monkeypatch.setattr(posterior, "PRECISION", 0.02)
    mu = np.linspace(0, 15, 15001)
    area = np.cumsum((3 + mu) ** 3 * (4 + 2 * mu) ** 5 * np.exp(-3 * mu))
    truth = np.interp(0.95 * area[-1], area, mu)
    experiment = to_experiment(Description([TWO_BINS]))
    found = [sc.bayesian_limit(experiment, rng=seed) for seed in range(25)]
    pulls = np.array([(each.observed - truth) / each.error for each in found])
    assert 0.6 < np.sqrt(np.mean(pulls**2)) < 1.45


def test_a_level_beyond_the_draws_is_refused():
    with pytest.raises(sc.TooLargeError, match="Too few draws"):
        sc.bayesian_limit(to_experiment(Description([TWO_BINS])), 1 - 1e-7)


@pytest.mark.parametrize("fault", ["stuck", "drifting"])
def test_chains_that_do_not_converge_give_no_limit(monkeypatch, fault):
    def chains(space, data, starts, rng):
        for move in range(10**6):
            noise = rng.random(len(starts))
            yield (starts + 0.01 * noise if fault == "stuck" else noise + 0.01 * move)[None]

    monkeypatch.setattr(posterior, "draw_chains", chains)
    monkeypatch.setattr(posterior, "_MOVES", (64, 64))
    with pytest.raises(sc.InputError, match="did not converge"):
        sc.bayesian_limit(to_experiment(Description([TWO_BINS])))


@pytest.mark.parametrize(("moves_held", "converges"), [(8, True), (10**6, False)])
def test_a_priors_slow_chains_run_longer_or_give_no_result(monkeypatch, moves_held, converges):
    def chains(space, data, starts, rng, control):
        while True:  # the control count's gamma law, drawn afresh only now and then
            held = rng.gamma(13, 1 / 3, len(starts))
            for _ in range(moves_held):
                yield np.array([held * (1 + 1e-3 * rng.random(len(starts))), starts])

    monkeypatch.setattr(control_prior, "draw_chains", chains)
    signal, background = (
        Process("s", (2, 1, 0), signal=True),
        Process("b", (1, 1, 3), [Linear("k")]),
    )
    channel = Channel("all", (9, 7, 12), (signal, background))
    experiment = to_experiment(Description([channel], [Parameter("k", None)]))
    if converges:
        _, means = experiment.model.prior(experiment.data).mean_yields()
        assert means[0] == pytest.approx(13 / 3, rel=0.02)
    else:
        with pytest.raises(sc.InputError, match="draw the prior did not converge"):
            sc.significance(experiment, "qm_prime")
