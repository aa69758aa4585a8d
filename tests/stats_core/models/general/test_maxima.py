"""Likelihoods with several maxima, against dense grids."""

from pathlib import Path

import example_models
import numpy as np
import pytest
import sweep_fits
from plain_likelihood import Plain
from scipy import special

import stats_core as sc
from stats_core.models.base import Data
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    General,
    Linear,
    LogNormal,
    Parameter,
    Poisson,
    Process,
)
from stats_core.statistics import STATISTICS

CARDS = Path(__file__).parent / "cards"
THETA = np.linspace(-8, 8, 3201)


def deviance(model, data, fit):
    """From the saturated model, for parameters with unit Gaussian constraints."""
    counts = 2 * special.kl_div(data.n, model.means(fit.mu, fit.nuisance)).sum(axis=-1)
    return counts + ((fit.nuisance - data.aux) ** 2).sum(axis=-1)


def blend(up, down):
    t, rise, fall = np.clip(2 * THETA, -1, 1), np.log(up), -np.log(down)
    return np.exp(THETA * (rise + fall + (rise - fall) * t * (3 * t**4 - 10 * t**2 + 15) / 8) / 2)


def one_parameter_model(kind, rng):
    """Two channels, with their signals and their backgrounds at each THETA."""
    channels, backgrounds, scale = [], [], 10 ** rng.uniform(1.5, 4)
    signals = np.sqrt(scale) * rng.uniform(1, 2, 2)
    for name, signal in zip("ab", signals, strict=True):
        rates, (up, other) = scale * rng.uniform(0.7, 1.3, 2), rng.uniform(1.08, 1.4, 2)
        pairs = {
            "opposing": [(up, 1 / up), (1 / other, other)],
            "asymmetric": [(up, 1 / other), (1 / other, up**0.5)],
            "same side": [(up, other), (1, 1)],
        }[kind]
        processes = [
            Process(f"b{index}", rate, (LogNormal("x", *pair),))
            for index, (rate, pair) in enumerate(zip(rates, pairs, strict=True))
        ]
        backgrounds.append(rates @ [blend(*pair) for pair in pairs])
        n = rng.poisson(backgrounds[-1][1600] * rng.uniform(1, 1.1))
        channels.append(Channel(name, n, (Process("s", signal, signal=True), *processes)))
    return General(Description(channels, [Parameter("x")])), signals, np.array(backgrounds)


def on_grid(data, means):
    counts = 2 * special.kl_div(data.n[..., None], means).sum(axis=1)
    return (counts + (THETA - data.aux) ** 2).min(axis=-1)


@pytest.mark.parametrize(
    ("card", "name", "mu", "expected"),
    [
        ("migration", "q0", 0, 2.84),
        ("wide-migration", "q0", 0, 7.86),
        ("asymmetric", "qtilde", 2, 7.7),
    ],
)
def test_cards_with_a_nearer_and_lower_maximum(card, name, mu, expected):
    experiment = sc.read(CARDS / f"{card}.txt")
    q = STATISTICS[name](experiment.model, experiment.data, np.array([float(mu)]))
    assert q.item() == pytest.approx(expected, abs=0.006)


def test_events_that_migrate_make_no_discovery():
    assert sc.significance(sc.read(CARDS / "migration.txt")).z == pytest.approx(1.4, abs=0.1)


@pytest.mark.parametrize("kind", ["opposing", "asymmetric", "same side"])
@pytest.mark.parametrize("seed", range(8))
def test_observed_data_and_toys_reach_the_best_of_a_grid(kind, seed):
    rng = np.random.default_rng(seed)
    model, signals, backgrounds = one_parameter_model(kind, rng)
    toys = model.sample(1.0, model.fit(model.observed, np.ones(1)).nuisance[0], 100, rng)
    for mu in (0.0, 2.0):
        means = mu * signals[:, None] + backgrounds
        for data, allowed in ((model.observed, 0), (toys, 1)):
            found = deviance(model, data, model.fit(data, np.array([mu])))
            assert (found > on_grid(data, means) + 1e-4).sum() <= allowed


@pytest.mark.parametrize("kind", ["opposing", "same side"])
@pytest.mark.parametrize("seed", range(6))
def test_free_fits_reach_the_best_of_a_grid(kind, seed):
    model, signals, backgrounds = one_parameter_model(kind, np.random.default_rng(seed))
    data, mus = model.observed, np.linspace(-2, 12, 141)
    grid = np.array([on_grid(data, mu * signals[:, None] + backgrounds).item() for mu in mus])
    for non_negative, least in ((True, grid[mus >= 0].min()), (False, grid.min())):
        assert deviance(model, data, model.fit_free(data, non_negative=non_negative)) < least + 1e-4


def test_a_start_on_the_ridge_between_two_maxima_moves_off_it():
    rates = (Process("b", 400, (LogNormal("x", 1.2, 1.2),)), Process("s", 1, signal=True))
    model = General(Description([Channel("only", 500, rates)], [Parameter("x")]))
    found = deviance(model, model.observed, model.fit(model.observed, np.zeros(1)))
    assert found == pytest.approx(on_grid(model.observed, 400 * blend(1.2, 1.2)[None]), abs=1e-3)


@pytest.mark.parametrize(("n", "first", "second"), [(0, 0.5, 0.45), (0, 0.3, 0.6), (2, 0.5, 0.55)])
def test_either_of_two_linear_factors_may_fall_to_zero(n, first, second):
    product = Process("b", 30, (Linear("first"), Linear("second")))
    channel = Channel("only", n, (Process("s", 1, signal=True), product))
    parameters = Parameter("first", Gaussian(1, first)), Parameter("second", Gaussian(1.1, second))
    model = General(Description([channel], parameters))

    def plain(a, b):
        pulls = ((a - 1) / first) ** 2 + ((b - 1.1) / second) ** 2
        return 2 * special.kl_div(n, 1 + 30 * a * b) + pulls

    found = plain(*model.fit(model.observed, np.ones(1)).nuisance[0])
    assert found < plain(*np.ogrid[0:2:801j, 0:2:801j]).min() + 1e-6


def test_each_of_many_channels_finds_its_own_side():
    rng, names = np.random.default_rng(0), list(map(str, range(60)))
    channels = [
        Channel(
            name,
            150,
            (Process("s", 1, signal=True), Process("b", 100, (LogNormal(name, 1.1, 1.3),))),
        )
        for name in names
    ]
    model = General(Description(channels, [Parameter(name) for name in names]))
    data = Data(rng.poisson(150, (5, 60)).astype(float), rng.normal(0.5, 1, (5, 60)))
    each = on_grid(Data(data.n.reshape(-1, 1), data.aux.reshape(-1, 1)), 100 * blend(1.1, 1.3))
    found = deviance(model, data, model.fit(data, np.zeros(1)))
    assert found == pytest.approx(each.reshape(5, 60).sum(axis=1), abs=0.01)


def test_a_signal_and_its_efficiency_leave_zero_together():
    """Neither gains anything alone, but with both the signal makes up the events."""
    processes = (Process("s", 0.9, (Linear("efficiency"),), signal=True), Process("b", 0.4))
    efficiency = Parameter("efficiency", Poisson(0), high=1)
    model = General(Description([Channel("only", 2, processes)], [efficiency]))
    best = model.fit_free(model.observed, non_negative=True)
    assert model.means(best.mu, best.nuisance).item() == pytest.approx(2, abs=0.01)


def test_each_of_many_shared_parameters_finds_its_own_side():
    """Either sign raises both bins of a channel. The grid takes the channels one by one."""
    rng, names = np.random.default_rng(0), list(map(str, range(40)))
    rate, factor = np.array([100, 60]), blend(1.1, 1.3)
    signal = Process("s", (1, 1), signal=True)
    channels = [
        Channel(name, (150, 90), (signal, Process("b", rate, (LogNormal(name, 1.1, 1.3),))))
        for name in names
    ]
    model = General(Description(channels, [Parameter(name) for name in names]))
    data = Data(model.observed.n, rng.normal(0.7, 0.5, (1, 40)))
    each = on_grid(Data(data.n.reshape(-1, 2), data.aux.reshape(-1, 1)), rate[:, None] * factor)
    found = deviance(model, data, model.fit(data, np.zeros(1)))
    assert found == pytest.approx(each.sum(), abs=0.01)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(376, id="one normalisation stands in for another"),
        pytest.param(663, id="a clipped signal at its corner"),
        pytest.param(690, id="two ends of a valley in mu"),
        pytest.param(970, id="a template turns back far away"),
        pytest.param(2331, id="toys with a maximum far from the fit"),
        pytest.param(6645, id="a product of factors whose counts are all zero"),
        pytest.param(8383, id="a better fit has other bins empty"),
        pytest.param(8679, id="errors where two factors are zero"),
        pytest.param(5146, id="the far end of a formula's range"),
    ],
)
def test_hard_cases_of_the_sweep(seed):
    assert not list(sweep_fits.problems(seed))


def test_a_high_power_of_a_normalisation_is_fitted():
    processes = Process("s", 1, signal=True), Process("b", 10, (Linear("k", 30),))
    model = General(
        Description([Channel("only", 25, processes)], [Parameter("k", None, initial=0.2)])
    )
    assert model.fit(model.observed, np.zeros(1)).nuisance.item() == pytest.approx(2.5 ** (1 / 30))


def test_a_maximum_that_is_approached_forever_is_reached():
    """The efficiency falls to its count of zero while mu rises, so the fit tends to be perfect."""
    signal = Process("s", 7, (Linear("efficiency"),), signal=True)
    channel = Channel("only", 78, (signal, Process("b", 30, (Linear("k"),))))
    parameters = Parameter("efficiency", Poisson(0, 40)), Parameter("k", Gaussian(1, 0.2))
    model = General(Description([channel], parameters))
    assert model.estimates().deviance < 0.01


@pytest.mark.parametrize(("seed", "mu"), [(193, 0.0), (905, 2.0)])
def test_a_good_fit_of_a_large_model_is_not_taken_for_the_best(seed, mu):
    """The better maxima need several parameters to move together."""
    description = example_models.random_model("large", np.random.default_rng([seed, 7]))
    least = Plain(description).minimum(mu, np.random.default_rng(0))
    assert General(description).estimates(mu).deviance == pytest.approx(least, abs=0.05)
