"""Shifts, shapes and formulas: against pyhf, Combine's formulas worked by hand, and SciPy."""

import math
import operator
import tracemalloc

import numpy as np
import pyhf
import pytest
from scipy import integrate, optimize, special

import stats_core as sc
from stats_core.models.base import Data
from stats_core.models.general import (
    Channel,
    Description,
    Formula,
    Gaussian,
    General,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Parameter,
    Process,
    Shift,
    SplitGaussian,
    yields_at,
)
from stats_core.statistics import STATISTICS

SIGNAL = Process("s", (2, 4, 1), signal=True)


def describe(background, counts=(20, 9, 1), parameters=None):
    channel = Channel("c", counts, [SIGNAL, *background])
    return Description([channel], parameters or map(Parameter, sorted(channel.parameter_names)))


def step(t):
    t = np.clip(t, -1, 1)
    return t * (3 * t**4 - 10 * t**2 + 15) / 8


def many_systematics(rng, size):
    """Five samples with a normsys and a histosys of every parameter, here and in pyhf."""
    processes, samples = [], []
    for index in range(5):
        rate, factors, shifts, modifiers = rng.uniform(5, 20, 3), [], [], []
        for name in (f"x{k:02}" for k in range(size)):
            hi, lo = (1 + rng.normal(0, 0.02) * np.array([1, -rng.uniform(0.7, 1.3)])).tolist()
            up, down = rate * rng.normal(0, 0.02, 3) * [[1], [-0.8]]
            factors.append(NormSys(name, hi, lo))
            shifts.append(Shift(name, up, down))
            templates = {"hi_data": (rate + up).tolist(), "lo_data": (rate + down).tolist()}
            modifiers += [
                {"name": name, "type": "normsys", "data": {"hi": hi, "lo": lo}},
                {"name": name, "type": "histosys", "data": templates},
            ]
        processes.append(Process(f"b{index}", rate, factors, shifts=shifts))
        samples.append({"name": f"b{index}", "data": rate.tolist(), "modifiers": modifiers})
    mu = {"name": "mu", "type": "normfactor", "data": None}
    samples.append({"name": "s", "data": list(SIGNAL.rate), "modifiers": [mu]})
    counts = rng.poisson(sum(process.rates for process in processes) + 2 * SIGNAL.rates)
    peer = pyhf.Model(
        {"channels": [{"name": "c", "samples": samples}]}, poi_name="mu", validate=False
    )
    return General(describe(processes, counts)), peer


def test_yields_and_fits_match_pyhf():
    rng = np.random.default_rng(0)
    model, peer = many_systematics(rng, 4)
    for x in rng.normal(0, 1.2, (5, 4)):
        values = dict(zip(("x00", "x01", "x02", "x03", "mu"), [*x, 1.5], strict=True))
        expected = peer.expected_actualdata([values[name] for name in peer.config.par_names])
        assert model.means(np.array(1.5), x) == pytest.approx(expected, rel=1e-7)
    data = [*model.observed.n[0], *peer.config.auxdata]
    settings = peer.config.suggested_init(), peer.config.suggested_bounds(), [False] * 5
    expected = pyhf.infer.test_statistics.qmu_tilde(8, data, peer, *settings)
    found = STATISTICS["qtilde"](model, model.observed, np.array([8.0]))
    assert found == pytest.approx(float(expected), abs=1e-3)


@pytest.mark.parametrize("name", ["qtilde", "q0"])
def test_toys_of_a_large_model_agree_with_fits_made_one_by_one(name):
    rng, mu = np.random.default_rng(1), np.array([3.0])
    model, _ = many_systematics(rng, 35)
    toys = model.sample(2.0, np.zeros(35), 20, rng)
    alone = [Data(n[None], aux[None]) for n, aux in zip(toys.n, toys.aux, strict=True)]
    expected = [STATISTICS[name](model, each, mu).item() for each in alone]
    assert 3 < np.count_nonzero(expected) < 20
    assert STATISTICS[name](model, toys, mu) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("x", [-1.5, -0.5, -0.1, 0.6])
def test_a_normsys_dips_below_zero_as_in_pyhf_unless_it_is_clipped(x):
    factor = pyhf.interpolators.code4([[[[0.01], [1], [100]]]])(np.array([[x]])).item()
    assert (factor < 0) == (-1 < x < 0)
    for clipped in (False, True):
        background = Process("b", (1, 1, 1), [NormSys("x", 100, 0.01)], clipped=clipped)
        found = yields_at(describe([background]), {"x": x})[0][1]
        assert found == pytest.approx(max(factor, 0) if clipped else factor)


@pytest.mark.parametrize("x", [-2, -0.3, 0.2, 1.7])
def test_combines_shapes_by_hand(x):
    rate, up, down = np.array([[10, 5, 0.5], [8, 6, 1.5], [11.5, 3.9, 0.1]])

    def blended(high, low):
        return x / 2 * (high - low + (high + low) * step(x / 0.5))

    shift, ratios = Shift("x", up - rate, down - rate, 0.5), (up / rate, down / rate)
    background = [
        Process("shape", rate, shifts=[shift], clipped=True, normalised=True),
        Process("shapeN", rate, [LogShape("x", *ratios, 0.5)], normalised=True),
    ]
    vertical = (rate + blended(up - rate, down - rate)).clip(0)
    logarithmic = rate * np.exp(blended(*np.log(ratios)))
    for found, expected in zip(
        yields_at(describe(background), {"x": x})[0][1:], (vertical, logarithmic), strict=True
    ):
        assert found == pytest.approx(expected * 15.5 / expected.sum())


def every_kind(fixed=None):
    rate = np.array([12, 6, 0.6])
    background = [
        Process(
            "morphed",
            rate,
            [LogShape("a", (1.1, 0.9, 1.3), (0.95, 1.1, 0.7)), Linear(("k", None, "k"), 0.5)],
            shifts=[Shift("b", (-1, 0.9, 0.1), (1, -0.8, -0.2)), Shift((None, "c", None), 0.5)],
            clipped=True,
            normalised=True,
        ),
        Process("ratio", rate / 2, [Formula(("k", "d"), operator.truediv), NormSys("a", 1.2, 0.9)]),
        Process("negative", -rate / 10, [LogNormal("u", 1.5)]),
    ]
    parameters = {
        **{name: Parameter(name) for name in "abc"},
        "d": Parameter("d", SplitGaussian(1, 0.2, 0.1)),
        "k": Parameter("k", Gaussian(1, 0.2)),
        "u": Parameter("u", None, -1, 1, 0),
    }
    for name, value in (fixed or {}).items():
        parameters[name] = Parameter(name, low=value, high=value)
    return describe(background, (24, 7, 2), parameters.values())


def test_a_fit_with_every_kind_matches_a_general_optimiser():
    description = every_kind()
    model = General(description)

    def deviance(x):
        a, b, c, d, k, _ = x
        means = model.means(np.array(0.5), x)
        pulls = [a, b, c, (d - 1) / (0.2 if d > 1 else 0.1), (k - 1) / 0.2]
        return 2 * special.kl_div(description.counts, means).sum() + np.dot(pulls, pulls)

    bounds = [(-5, 5)] * 3 + [(0.1, 3)] * 2 + [(-1, 1)]
    expected = optimize.minimize(deviance, [0, 0, 0, 1, 1, 0], bounds=bounds, tol=1e-12)
    found = model.estimates(mu=0.5)
    assert found.deviance == pytest.approx(expected.fun, abs=1e-7)
    assert found.values == pytest.approx(expected.x, abs=1e-3)


@pytest.mark.parametrize("name", "abcdku")
def test_fixing_a_parameter_keeps_the_yields(name):
    values = dict(zip("abcdku", (0.4, -0.7, 1.1, 1.2, 0.8, 0.3), strict=True))
    others = np.array([value for key, value in values.items() if key != name])
    found = General(every_kind({name: values[name]})).means(np.array(1.0), others)
    assert found == pytest.approx(sum(yields_at(every_kind(), values)[0]))


def test_an_empty_bin_holds_its_mean_at_zero():
    """The first bin wants x near -2, but the last has no mean left below -0.5."""
    background = Process("b", (100, 10, 1), shifts=[Shift("x", (20, 0, 2))])
    model = General(describe([background], (60, 10, 0)))
    assert model.fit(model.observed, np.zeros(1)).nuisance.item() == pytest.approx(-0.5, abs=1e-8)


def test_no_shift_takes_a_whole_normalised_template_away():
    shifts = [Shift("x", (20, 10, 10))]
    background = Process("b", (10, 8, 2), shifts=shifts, clipped=True, normalised=True)
    means = General(describe([background])).means(np.array(0.0), np.array([-2.0]))
    # Less its share of the total, the shift is (0, -6, 6). The last bin is then clipped.
    assert means == pytest.approx(np.array([10, 20, 0]) * 20 / 30)


def test_a_start_with_a_negative_mean_under_events_climbs_out():
    background = Process("b", (20, 9, 1), shifts=[Shift("x", (0, 0, 2))])
    model = General(describe([background], parameters=[Parameter("x", Gaussian(-3))]))
    x = model.fit(model.observed, np.zeros(1)).nuisance.item()
    assert x > -0.5
    assert x + 3 + 2 * (1 - 1 / (1 + 2 * x)) == pytest.approx(0, abs=1e-5)


def test_a_split_gaussian_is_one_density_for_prior_and_toys():
    constraint, x = SplitGaussian(1, 0.3, 0.1), np.linspace(0, 4, 8001)
    density = np.exp(-0.5 * ((x - 1) / np.where(x > 1, 0.3, 0.1)) ** 2)
    levels = integrate.cumulative_trapezoid(density, x, initial=0) / np.trapezoid(density, x)
    assert constraint.prior_level(x, 1) == pytest.approx(levels, abs=1e-5)
    assert constraint.prior_quantile(levels[1600:3000], 1) == pytest.approx(x[1600:3000], abs=1e-3)
    measured = constraint.draw(np.ones((1, 1)), 20_000, np.random.default_rng(0))
    assert (measured < 1).mean() == pytest.approx(0.75, abs=0.01)


def test_two_thousand_bins_with_two_hundred_shared_parameters_fit_in_little_memory():
    rng, channels = np.random.default_rng(0), []
    for region in range(40):
        names = [str(index) for index in rng.choice(200, 40, replace=False)]
        shifts = [Shift(name, *rng.normal(0, 0.3, (2, 50))) for name in names[:20]]
        factors = [NormSys(name, 1.02, 0.99) for name in names[20:]]
        processes = (
            Process("s", [1] * 50, signal=True),
            Process("b", [99] * 50, factors, False, shifts),
        )
        channels.append(Channel(str(region), [101] * 50, processes))
    tracemalloc.start()
    model = General(Description(channels, [Parameter(str(index)) for index in range(200)]))
    best = model.fit_free(model.observed, non_negative=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best.mu.item() == pytest.approx(2, abs=1e-4)
    assert peak < 200e6


@pytest.mark.parametrize(
    ("words", "make"),
    [
        ("has 3 bins, but 'b' lists 2", lambda: describe([Process("b", (1, 2))])),
        ("one for each bin", lambda: Process("b", (1, math.nan))),
        ("up must be positive", lambda: LogShape("x", (1, 0), (1, 1))),
        ("normalised as a whole", lambda: every_kind().by_bin()),
    ],
)
def test_bad_histograms_are_refused_by_name(words, make):
    with pytest.raises(sc.InputError, match=words):
        make()


def test_a_tiny_sample_may_not_go_far_below_zero_to_hide_a_signal():
    tiny = Process("tiny", 0.04, [LogNormal("y", 20)], shifts=[Shift("x", -0.1, 0.1)])
    channel = Channel("c", 7, [Process("s", 20, signal=True), Process("b", 7), tiny])
    model = General(Description([channel], map(Parameter, "xy")))
    assert model.means(np.array(1.0), np.array([1.3, 1.76])) < 10  # at a cost of 5, to gain 20
    _, background = model.yields(model.fit(model.observed, np.ones(1)).nuisance)
    assert background.item() == pytest.approx(7, abs=0.1)


def test_a_small_asimov_count_keeps_its_mean_above_zero():
    background = Process("b", (100, 10, 1), shifts=[Shift("x", (20, 0, 2))])
    model = General(describe([background], (60, 10, 1e-4), [Parameter("x", Gaussian(-2))]))
    assert -0.5 < model.fit(model.observed, np.zeros(1)).nuisance.item() < -0.499


def test_toys_that_must_be_searched_for_other_maxima_cost_more():
    def cost(first, second):
        rates = (5000, 5000, 5000)
        pair = [Process(f"{k}", rates, [LogNormal("x", k)]) for k in (first, second)]
        return General(describe(pair, (10_100, 10_000, 10_200))).toy_cost(marginal=False)

    assert cost(1.2, 1 / 1.2) > 5 * cost(1.2, 1.1)
