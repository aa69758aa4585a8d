"""What every result can do."""

import json

import pytest

import stats_core as sc
from stats_core.inference.spectra import spectrum
from stats_core.lessons import basu, neyman_scott

EXPERIMENT = sc.on_off(s=10, tau=1, n=25, m=20)
LIMIT = sc.upper_limit(EXPERIMENT, method=sc.Asymptotic())


@pytest.mark.parametrize(
    "make",
    [
        lambda: sc.limit_scan(LIMIT),
        lambda: sc.limit_scan(LIMIT).scan,
        lambda: sc.power_curve(LIMIT),
        lambda: sc.limits_by_count(LIMIT),
        lambda: sc.likelihood_curves(EXPERIMENT),
        lambda: spectrum(EXPERIMENT, "qtilde", toys=100),
        lambda: neyman_scott.simulate(sources=500, repeats=2, sigma=1, rng=2),
        lambda: basu.simulate(basu.Urn(), draws=1000, rng=1),
    ],
)
def test_a_result_of_many_numbers_prints_briefly_and_turns_into_json(make):
    result = make()
    assert repr(result).startswith(f"{type(result).__name__}\n  ")
    assert len(repr(result)) < 700
    assert result._repr_html_().count("<tr>") <= 12
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_the_arrays_of_a_result_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        sc.scan(EXPERIMENT, [1, 2]).cls[0] = 0


def test_a_title_can_be_in_events_and_without_its_method():
    assert LIMIT.title() == "95% CLs upper limit on mu (qtilde; profile; asymptotic)"
    bare = LIMIT.title("in events", with_method=False)
    assert bare == "95% CLs upper limit in events (qtilde; profile)"
