"""Descriptions, their reduction to one channel, and what they refuse."""

import json
import math
import pickle

import pytest

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    General,
    Linear,
    LogNormal,
    NormSys,
    Parameter,
    Poisson,
    Process,
    nominal_yields,
    to_description,
    to_experiment,
)

SIGNAL = Process("s", 2, signal=True)


def single(*factors, parameters=(), rate=5, others=()):
    channel = Channel("main", 7, (SIGNAL, Process("b", rate, factors)))
    return Description((channel, *others), parameters)


@pytest.mark.parametrize(
    "experiment",
    [
        sc.on_off(s=3, tau=2, n=3, m=7.5),
        sc.on_off(s=3, tau=2, n=3, m=0),
        sc.log_normal(s=3, b=2, sigma_rel=0.2, n=1),
        sc.gaussian(s=1, b=3, sigma_b=1, n=2),
        sc.gaussian(s=1, b=0, sigma_b=1, n=2),
        sc.known(s=1, b=0, n=2),
    ],
    ids=repr,
)
def test_one_channel_survives_the_round_trip(experiment):
    assert to_experiment(to_description(experiment)).inputs == pytest.approx(experiment.inputs)


REDUCIBLE = {
    "two log-normals are one": (
        single(
            LogNormal("x", math.exp(0.3)),
            LogNormal("y", math.exp(-0.4)),
            parameters=map(Parameter, "xy"),
        ),
        sc.log_normal(s=2, b=5, sigma_rel=math.expm1(0.5), n=7),
    ),
    "a fixed parameter is folded in": (
        single(NormSys("x", 1.2, 0.7), parameters=[Parameter("x", low=-1, high=-1)]),
        sc.known(s=2, b=3.5, n=7),
    ),
    "a factor of one does nothing": (
        single(LogNormal("x", 1), parameters=[Parameter("x")]),
        sc.known(s=2, b=5, n=7),
    ),
    "a control channel is an on/off measurement": (
        single(
            Linear("x"),
            parameters=[Parameter("x", None)],
            others=[Channel("control", 11, [Process("b", 15, [Linear("x")])])],
        ),
        sc.on_off(s=2, tau=3, n=7, m=11),
    ),
}


@pytest.mark.parametrize("why", REDUCIBLE)
def test_reductions(why):
    description, expected = REDUCIBLE[why]
    assert to_experiment(description).inputs == pytest.approx(expected.inputs)


@pytest.mark.parametrize(
    "description",
    [
        single(LogNormal("x", 1.4, 0.9), parameters=[Parameter("x")]),
        single(LogNormal("x", 1.4), parameters=[Parameter("x", low=-1)]),
        single(Linear("x"), Linear("x"), parameters=[Parameter("x", Poisson(3))]),
        single(Linear("x"), parameters=[Parameter("x", None)]),
        single(
            Linear("x"),
            parameters=[Parameter("x", Gaussian(1, 0.1))],
            others=[Channel("control", 11, [Process("b", 15, [Linear("x")])])],
        ),
    ],
)
def test_what_differs_from_one_channel_stays_general(description):
    assert isinstance(to_experiment(description).model, General)


def test_combining_known_backgrounds_of_equal_purity_adds_the_counts():
    both = sc.combine([sc.known(s=1, b=2, n=4), sc.known(s=3, b=6, n=5)])
    exact, limit = sc.upper_limit(sc.known(s=4, b=8, n=9)), sc.upper_limit(both)
    assert limit.observed == pytest.approx(exact.observed, abs=3.5 * limit.error)


def test_combinations_nest_and_share_nothing(realistic):
    twice = sc.combine([sc.combine([realistic, realistic]), realistic])
    assert len(to_description(twice).parameters) == 15
    assert sc.combine([realistic]) is realistic
    assert json.loads(json.dumps(twice.inputs))["b"] == [0.92] * 3
    assert pickle.loads(pickle.dumps(twice)).inputs == twice.inputs


def test_a_signal_uncertainty_weakens_a_limit_but_not_a_discovery():
    inputs = {"s": 10, "b": 20, "sigma_rel": 0.2, "n": 40}
    plain, uncertain = sc.log_normal(**inputs), sc.log_normal(**inputs, sigma_s_rel=0.3)
    assert uncertain.inputs == {**plain.inputs, "sigma_s_rel": 0.3}
    assert sc.upper_limit(uncertain).observed > 1.1 * sc.upper_limit(plain).observed
    found = sc.significance(uncertain)
    assert found.z == pytest.approx(sc.significance(plain).z, abs=4 * found.z_error)
    assert sc.log_normal(**inputs, sigma_s_rel=0).inputs == plain.inputs


def test_nominal_yields_and_selection():
    other = Channel("other", 1, [Process("b", 2, [LogNormal("y", 1.5)])])
    parameters = Parameter("x", Poisson(6, 3)), Parameter("y", Gaussian(1))
    description = single(Linear("x"), parameters=parameters, others=[other])
    assert nominal_yields(description) == ((2, 10), pytest.approx((3,)))
    assert description.select("other") == Description([other], parameters[1:])


REFUSED = {
    "not declared": lambda: single(Linear("x")),
    "2 parameters are named 'x'": lambda: single(parameters=map(Parameter, "xx")),
    "at most 5000 channels or bins": lambda: Description([Channel("c", [1] * 5001, [])]),
    "at most 2000 parameters": lambda: single(parameters=[Parameter(str(k)) for k in range(2001)]),
    "from low to high": lambda: Parameter("x", low=2, high=1),
    "up must be positive": lambda: LogNormal("x", 0),
    "any signal": lambda: sc.hypotest(
        to_experiment(Description([Channel("c", 1, [Process("b", 1)])]))
    ),
    "'empty' has 3 events": lambda: General(single(others=[Channel("empty", 3, [])])),
    "list of one or more": lambda: sc.combine(sc.known(s=1, b=1, n=1)),
    "sigma_s_rel must be from": lambda: sc.known(s=1, b=1, n=1, sigma_s_rel=20),
}


@pytest.mark.parametrize("words", REFUSED)
def test_bad_input_is_refused_by_name(words):
    with pytest.raises(sc.InputError, match=words):
        REFUSED[words]()
