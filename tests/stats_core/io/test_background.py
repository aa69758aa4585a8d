"""Asymmetric errors, however they are given, against a datacard with the same factors."""

import pytest

import stats_core as sc
from stats_core.io.background import parse_fields

CARD = """\
bin a
observation 12
bin a a
process sig bkg
process 0 1
rate 4 10
"""
BACKGROUND = "back lnN - 0.8/1.3\n"
SIGNAL = "eff lnN 0.75/1.5 -\n"


def limit(experiment):
    return sc.upper_limit(experiment, method=sc.Asymptotic()).observed


@pytest.mark.parametrize(
    ("experiment", "lines"),
    [
        (sc.one_channel(s=4, n=12, b=10, sigma_b=(3, 2)), BACKGROUND),
        (sc.log_normal(s=4, n=12, b=10, sigma_rel=[0.3, 0.2]), BACKGROUND),
        (sc.one_channel(s=4, n=12, **parse_fields({"b": "10 +3 −2"})), BACKGROUND),
        (sc.one_channel(s=4, n=12, b=10, **parse_fields({"sigma_rel": "+30% -20%"})), BACKGROUND),
        (sc.one_channel(n=12, **parse_fields({"s": "4 +2 -1", "b": "10"})), SIGNAL),
        (sc.known(s=4, n=12, b=10, sigma_s_rel=(0.5, 1)), "eff lnN 0.5/1.5 -\n"),
        (sc.read("n,s,b\n12,4,$10^{+3}_{-2}$\n"), BACKGROUND),
        (sc.read("n,s,b,uncertainties\n12,4,10,+3.0 −2.0\n"), BACKGROUND),
        (sc.read("n,s,b,err low,err high\n12,4,10,-2,3\n"), BACKGROUND),
        (sc.read("n,s,b,error + (%),error - (%)\n12,4,10,30,20\n"), BACKGROUND),
        (sc.read("n s b\n12 4 +2 -1 10 +3 -2\n"), BACKGROUND + SIGNAL),
    ],
)
def test_an_asymmetric_error_is_an_asymmetric_log_normal(experiment, lines):
    assert limit(experiment) == pytest.approx(limit(sc.read(CARD + lines)), rel=1e-5)


def test_equal_sides_are_a_symmetric_error():
    pair, plain = (sc.one_channel(s=4, n=12, b=10, sigma_b=size) for size in ((2, 2), 2))
    assert pair.inputs == plain.inputs


@pytest.mark.parametrize(
    ("b", "size", "width"), [(0.4, (0.6, 0.4), 0.6), (0, (0.5, 0), 0.5), (0, 1, 1)]
)
def test_an_error_that_reaches_zero_is_a_cut_gaussian(b, size, width):
    found = sc.one_channel(s=1, n=1, b=b, sigma_b=size)
    assert found.inputs == sc.gaussian(s=1, n=1, b=b, sigma_b=width).inputs


def test_an_asymmetric_experiment_prints_as_it_was_given():
    experiment = sc.one_channel(s=4, n=12, b=10, sigma_b=(3, 2), sigma_s_rel=(0.5, 0.25))
    assert limit(eval(f"sc.{experiment!r}")) == pytest.approx(limit(experiment))
    sentence = sc.statement(sc.upper_limit(experiment, method=sc.Asymptotic()))
    assert "background of 10 +3 −2" in sentence
    assert "+50% −25%" in sentence


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"b": 1, "sigma_b": (1, 2, 3)}, "a pair"),
        ({"b": 1, "sigma_b": (1, -0.2)}, "0 or more"),
        ({"b": 0, "sigma_b": 1, "constraint": "on_off"}, "gaussian constraint"),
    ],
)
def test_bad_errors_are_refused(keywords, message):
    with pytest.raises(sc.InputError, match=message):
        sc.one_channel(s=1, n=1, **keywords)
