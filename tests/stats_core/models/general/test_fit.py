"""The batched fits, against a likelihood written out plainly and against closed forms."""

import math

import example_models
import numpy as np
import pytest
import sweep_fits
from plain_likelihood import Plain, plain_factor
from scipy import special

import stats_core as sc
from stats_core.models.base import Data
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    General,
    LogNormal,
    Parameter,
    Process,
    to_description,
)
from stats_core.numerics import ties
from stats_core.statistics import STATISTICS


@pytest.mark.parametrize("seed", range(20))
def test_random_models_match_a_general_optimiser(seed, random_description):
    rng = np.random.default_rng(seed)
    description = random_description(rng)
    model = General(description)
    data, best = model.observed, model.fit_free(model.observed, non_negative=True)
    found = model.deviance(data, model.fit(data, np.array([0.0, 2.0])), best)
    least, *held = (Plain(description).minimum(mu, rng, climbs=2) for mu in (None, 0.0, 2.0))
    expected = np.subtract(held, least)
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("scale", [0.1, 3, 300, 1e7])
def test_every_toy_converges_and_fits_are_nested(scale, random_description):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        model, mu = General(random_description(rng, scale=scale)), np.ones(1)
        toys = model.sample(1.0, model.fit(model.observed, mu).nuisance[0], 60, rng)
        bounded, free = (model.fit_free(toys, non_negative=flag) for flag in (True, False))
        assert (model.deviance(toys, model.fit(toys, mu), bounded) > -1e-6).all()
        assert (model.deviance(toys, bounded, free) > -1e-6).all()


ONE_CHANNEL = [
    sc.on_off(s=3, tau=1, n=0, m=4),
    sc.on_off(s=1, tau=4, n=3, m=0),
    sc.on_off(s=2, tau=0.1, n=9, m=0.4),
    sc.on_off(s=3e4, tau=2, n=1e9, m=2e9),
    sc.log_normal(s=10, b=20, sigma_rel=0.2, n=25),
    sc.log_normal(s=1, b=0.05, sigma_rel=1, n=16),
    sc.log_normal(s=8, b=0.3, sigma_rel=2, n=30),
    sc.gaussian(s=2, b=1, sigma_b=2, n=1),
    sc.known(s=2, b=1, n=0),
    sc.known(s=2, b=0, n=2),
]


@pytest.mark.parametrize("experiment", ONE_CHANNEL, ids=repr)
@pytest.mark.parametrize("name", ["qtilde", "qmu", "q0", "qp"])
def test_one_channel_toys_match_the_closed_forms(experiment, name):
    model, mu = General(to_description(experiment)), np.ones(1)
    truth = experiment.model.fit(experiment.data, mu).nuisance[0]
    toys = experiment.model.sample(1.0, truth, 200, np.random.default_rng(1))
    toys.n[0], toys.aux[0] = experiment.data.n[0], experiment.data.aux[0]
    inputs = experiment.inputs
    aux = {
        "on_off": lambda: toys.aux,
        "log_normal": lambda: (toys.aux - math.log(inputs["b"])) / math.log1p(inputs["sigma_rel"]),
        "gaussian": lambda: toys.aux / inputs["b"],
        "known": lambda: toys.aux[:, :0],
    }[inputs["model"]]()
    found = STATISTICS[name](model, Data(toys.n, aux), mu)
    assert found == pytest.approx(STATISTICS[name](experiment.model, toys, mu), abs=1e-7, rel=1e-7)


def test_two_maxima_give_the_higher():
    model = General(to_description(sc.log_normal(s=1, b=0.05, sigma_rel=1, n=16)))
    _, background = model.yields(model.fit(model.observed, np.ones(1)).nuisance)
    assert background.item() == pytest.approx(3.625, abs=1e-3)


def test_an_asymmetric_factor_is_tried_on_both_sides():
    """Either sign raises the rate, and the measurement leans to the side that does so less."""
    background = Process("b", 100, (LogNormal("x", 1.1, 1.3),))
    channel = Channel("only", 150, (Process("s", 1, signal=True), background))
    model = General(Description((channel,), (Parameter("x", Gaussian(0.3)),)))
    x = np.linspace(-5, 5, 10001)
    mean = 100 * plain_factor(background.factors[0], x)
    best = x[np.argmin(2 * special.kl_div(150, mean) + (x - 0.3) ** 2)]
    assert best < 0
    assert model.fit(model.observed, np.zeros(1)).nuisance.item() == pytest.approx(best, abs=1e-3)


def test_outcomes_without_events_tie(random_description):
    """With no events and a certain signal, q-tilde is 2 mu s whatever else was measured."""
    for seed in range(6):
        rng = np.random.default_rng(seed)
        whole = random_description(rng, scale=2)
        channels = [
            Channel(c.name, 0, (Process("s", 0.7, signal=True), *c.processes[1:]))
            for c in whole.channels
        ]
        model = General(Description(channels, whole.parameters))
        toys = model.sample(0.0, model.nominal(model.observed)[0], 300, rng)
        q = STATISTICS["qtilde"](model, Data(0 * toys.n, toys.aux), np.array([1.5]))
        exact = np.array(2 * 1.5 * 0.7 * len(channels))
        assert ((q >= ties.lowest_tie(exact)) & (q <= ties.highest_tie(exact))).all()


def test_a_negative_signal_stops_where_an_empty_channel_would_go_negative():
    experiment = sc.combine([sc.known(s=2, b=1, n=0), sc.known(s=1, b=50, n=20)])
    best = experiment.model.fit_free(experiment.data, non_negative=False)
    assert best.mu.item() == pytest.approx(-0.5, abs=1e-9)


def test_two_hundred_channels_keep_their_parameters_local():
    one = sc.on_off(s=1, tau=2, n=12, m=20, sigma_s_rel=0.1)
    many = sc.combine([one] * 200)
    assert len(many.model.space.jacobian.shared) == 1
    q = [STATISTICS["qtilde"](each.model, each.data, np.array([5.0])) for each in (one, many)]
    assert q[1] == pytest.approx(200 * q[0], rel=1e-9)


@pytest.mark.parametrize("seed", range(2 * (len(example_models.KINDS) + 1)))
def test_a_slice_of_the_sweep(seed):
    assert not list(sweep_fits.problems(seed))


@pytest.mark.parametrize("kind", ["templates", "log shapes", "shifts", "formulas"])
@pytest.mark.parametrize("seed", range(4))
def test_steps_follow_the_slopes_of_normalised_templates(kind, seed):
    rng = np.random.default_rng(seed)
    space = General(example_models.random_model(kind, rng)).space
    x = np.where(space.linear, 1.0, rng.normal(size=(space.size, 3))).clip(space.low, space.high)
    _, shared = space.jacobian(space.kernel.at(x), space.kernel.slopes(x))
    for row, slopes in zip(space.jacobian.shared, shared, strict=True):
        step = 1e-6 * (np.arange(space.size) == row)[:, None]
        low, high = (space.kernel.by_bin @ space.kernel.at(x + k * step).yields for k in (-1, 1))
        assert slopes == pytest.approx((high - low) / 2e-6, rel=1e-4, abs=1e-6 * high.max())
