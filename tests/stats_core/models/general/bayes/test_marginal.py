"""Priors and Bayesian limits, against the exact one-channel sums and direct integration."""

import numpy as np
import pytest
from scipy import special, stats

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    General,
    Linear,
    LogNormal,
    Parameter,
    Process,
    to_description,
    to_experiment,
)


def general(description):
    model = General(description)
    return sc.Experiment(model, model.observed)


def with_idle_channel(experiment):
    """The same likelihood in a form that cannot take the one-channel shortcuts."""
    description, idle = to_description(experiment), Channel("idle", 2, [Process("b", 3)])
    return general(Description((*description.channels, idle), description.parameters))


def with_control(n, m):
    """on_off(s=2, tau=3), with the background a free parameter."""
    signal, background = Process("s", 2, signal=True), Process("b", 1, [Linear("x")])
    channels = (
        Channel("on", n, [signal, background]),
        Channel("off", m, [Process("b", 3, [Linear("x")])]),
    )
    return general(Description(channels, [Parameter("x", None)]))


ONE_CHANNEL = [
    sc.on_off(s=3, tau=0.5, n=4, m=0),
    sc.log_normal(s=10, b=20, sigma_rel=0.5, n=25),
    sc.log_normal(s=1, b=100, sigma_rel=0.1, n=30),
    sc.gaussian(s=2, b=1, sigma_b=2, n=1),
]


@pytest.mark.parametrize("experiment", ONE_CHANNEL, ids=repr)
def test_priors_match_the_one_channel_ones(experiment):
    twin, n, mu = (
        general(to_description(experiment)),
        experiment.data.n + np.array([[0], [3]]),
        np.array([0.3]),
    )
    prior, exact = twin.model.prior(twin.data), experiment.model.prior(experiment.data)
    assert prior.mean_yields()[1] == pytest.approx(exact.mean_yields()[1], rel=1e-5)
    assert prior.log_marginal(n, mu) == pytest.approx(exact.log_marginal(n, mu), abs=0.02)
    _, drawn = twin.model.yields(prior.sample(5000, np.random.default_rng(0)))
    assert (
        stats.ks_2samp(drawn[:, 0], exact.sample(5000, np.random.default_rng(1))[:, 0]).pvalue
        > 0.01
    )


@pytest.mark.parametrize("form", [lambda e: general(to_description(e)), with_idle_channel])
@pytest.mark.parametrize("experiment", ONE_CHANNEL, ids=repr)
def test_bayesian_limits_match_the_exact_ones(experiment, form):
    found = sc.bayesian_limit(form(experiment))
    assert found.error < 0.004 * found.observed
    exact = sc.bayesian_limit(experiment).observed
    assert found.observed == pytest.approx(exact, abs=4 * found.error, rel=1e-4)


def test_a_bayesian_limit_where_data_know_far_more_than_the_prior():
    """A control channel pins a factor-two background to a thousandth."""
    wide = [LogNormal("x", 2)]
    channels = (
        Channel("on", 30_100, [Process("s", 100, signal=True), Process("b", 1e4, wide)]),
        Channel("off", 3_000_000, [Process("b", 1e6, wide)]),
    )
    found = sc.bayesian_limit(to_experiment(Description(channels, [Parameter("x")])))
    mu, x = np.linspace(0, 12, 2401)[:, None], np.log2(3) + np.linspace(-6e-3, 6e-3, 101)
    cost = (
        special.kl_div(30_100, 100 * mu + 1e4 * 2**x) + special.kl_div(3e6, 1e6 * 2**x) + x**2 / 2
    )
    mass = np.cumsum(np.exp(-cost).sum(axis=1))
    assert found.observed == pytest.approx(np.interp(0.95 * mass[-1], mass, mu[:, 0]), rel=0.012)


def test_a_free_parameter_takes_its_prior_from_a_control_channel():
    experiment, exact = with_control(9, 12), sc.on_off(s=2, tau=3, n=9, m=12)
    expected = sc.bayesian_limit(exact).observed
    assert sc.bayesian_limit(experiment).observed == pytest.approx(expected, rel=0.012)
    assert sc.upper_limit(experiment, statistic="qm_prime").observed == pytest.approx(
        expected, rel=0.02
    )


def test_control_channels_leave_other_parameters_to_their_constraints():
    plain = with_control(9, 12).model.description
    on, off = plain.channels
    on = Channel("on", 9, [*on.processes, Process("c", 4, [Linear("y")])])
    experiment = general(
        Description([on, off], [*plain.parameters, Parameter("y", Gaussian(1, 0.5))])
    )
    _, background = experiment.model.prior(experiment.data).mean_yields()
    expected = 13 / 3 + 4 * stats.truncnorm.mean(-2, np.inf, 1, 0.5)
    assert background == pytest.approx([expected, 13], rel=0.015)


def test_the_seed_fixes_a_bayesian_limit(realistic):
    first, again, other = (sc.bayesian_limit(realistic, rng=seed).observed for seed in (1, 1, 2))
    assert first == again != other


def test_a_free_parameter_without_a_control_channel_has_no_prior():
    description = with_control(9, 12).model.description.select("on")
    with pytest.raises(sc.InputError, match="needs a prior for 'x'"):
        sc.hypotest(to_experiment(description), statistic="qm_prime")


def test_a_signal_that_can_vanish_has_no_bayesian_limit():
    channel = Channel("only", 3, [Process("s", 1, [Linear("x")], signal=True), Process("b", 2)])
    experiment = to_experiment(Description([channel], [Parameter("x", Gaussian(1, 0.5))]))
    with pytest.raises(sc.InputError, match="does not fall away"):
        sc.bayesian_limit(experiment)


def shared_normalisation(n, m, tau):
    """Two like channels and a control. Their sum is on_off(s=2, tau=tau, n=2 n, m=m)."""
    both = [Process("s", 1, signal=True), Process("b", 1, [Linear("x")])]
    control = Channel("control", m, [Process("b", 2 * tau, [Linear("x")])])
    channels = (Channel("a", n, both), Channel("b", n, both), control)
    return to_experiment(Description(channels, [Parameter("x", None)]))


def assert_honest(experiment, expected, seeds, statistic="qm_prime", error=0.06):
    found = [sc.significance(experiment, statistic, sc.Toys(rng=seed)) for seed in range(seeds)]
    pulls = np.array([(each.p0 - expected) / each.p0_error for each in found])
    assert all(each.p0_error < error * each.p0 for each in found)
    assert np.sqrt(np.mean(pulls**2)) < 1 + 3 / np.sqrt(2 * seeds)


@pytest.mark.parametrize(
    ("n", "m", "tau", "seeds"),
    [(12, 4, 2, 12), (3, 4, 2, 6), (18, 0, 1, 3), (50_000, 100, 2e-3, 2)],
)
def test_far_tails_of_a_free_normalisation_are_negative_binomial(n, m, tau, seeds):
    expected = stats.nbinom.sf(2 * n - 1, m + 1, tau / (1 + tau))
    assert_honest(shared_normalisation(n, m, tau), expected, seeds)


def test_a_tail_out_of_reach_is_a_bound():
    found = sc.significance(shared_normalisation(2000, 20, 2), "qm_prime")
    assert found.is_bound
    assert stats.nbinom.sf(3999, 21, 2 / 3) < found.p0 < 1e-299
    assert "No toy" in found.note
    assert "control regions control" in found.note


def test_plain_toys_admit_the_error_of_a_sampled_prior():
    experiment, toys = shared_normalisation(3000, 100, 0.022), sc.Toys(1_000_000, rng=0)
    found = sc.significance(experiment, "qm_prime", toys)
    expected = stats.nbinom.sf(5999, 101, 0.022 / 1.022)
    assert found.p0 == pytest.approx(expected, abs=3 * found.p0_error)
    assert found.p0_error > 3 * np.sqrt(expected / 1e6)


NORMAL = np.linspace(-10, 14, 601)
NORMAL_WEIGHTS = stats.norm.pdf(NORMAL) * (NORMAL[1] - NORMAL[0])


def test_a_tail_that_either_of_two_backgrounds_can_fill():
    channels = [
        Channel(name, 70, [Process("s", 1, signal=True), Process("b", 5, [LogNormal(name, 1.6)])])
        for name in "ab"
    ]
    b = 5 * 1.6**NORMAL
    expected = NORMAL_WEIGHTS @ special.gammainc(140, b[:, None] + b) @ NORMAL_WEIGHTS
    assert_honest(general(Description(channels, map(Parameter, "ab"))), expected, 3)


def test_a_tail_that_lies_away_from_the_fit():
    """The excess is where b is known, but the other channel gives so high a sum more easily."""
    signal, median = Process("s", 1, signal=True), 10 / np.exp(np.log(1.5) ** 2 / 2)
    channels = (
        Channel("a", 10, [signal, Process("b", median, [LogNormal("x", 1.5)])]),
        Channel("b", 150, [signal, Process("b", 10)]),
    )
    expected = special.gammainc(160, 10 + median * 1.5**NORMAL) @ NORMAL_WEIGHTS
    assert_honest(general(Description(channels, [Parameter("x")])), expected, 3)


@pytest.mark.parametrize("n", [3, 12, 20])
@pytest.mark.parametrize("free", [True, False])
def test_the_marginal_ratio_counts_a_control_once_and_reaches_an_excess(n, free):
    exact = sc.on_off(s=2, tau=2, n=2 * n, m=4)
    experiment = shared_normalisation(n, 4, 2) if free else with_idle_channel(exact)
    background = stats.nbinom.pmf(2 * n - np.arange(2 * n + 1), 5, 2 / 3)
    ratio = background @ stats.poisson.pmf(np.arange(2 * n + 1), 2) / background[0]
    found = sc.significance(experiment, "qm")
    assert found.q == pytest.approx(-2 * np.log(ratio), abs=0.1)
    assert found.p0 == pytest.approx(stats.nbinom.sf(2 * n - 1, 5, 2 / 3), abs=3 * found.p0_error)
    assert found.z_error < 0.03 * found.z + 0.01


def test_a_marginal_ratio_too_flat_to_rank_outcomes_is_refused():
    with pytest.raises(sc.InputError, match="cannot be summed"):
        sc.significance(shared_normalisation(15, 0, 0.5), "qm")
