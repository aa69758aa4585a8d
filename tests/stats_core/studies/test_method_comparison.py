"""The comparison of methods.

Limits and p-values not derived here are those of tests/stats_core/inference/reference/exact.json.
"""

import json
import math

import pytest
from scipy import stats

import stats_core as sc

EXAMPLE = sc.on_off(s=10, tau=1, n=25, m=20)


def compared(experiment, rule="cls"):
    found = sc.compare_methods(sc.upper_limit(experiment, rule))
    return found, {each.procedure: each for each in found.disagreements}


def test_each_method_gives_its_reference_value():
    found, gaps = compared(EXAMPLE)
    limits = [answer.observed.value for answer in found.answers]
    assert limits == pytest.approx([1.730817, 1.720679, 1.721297, 1.721297], rel=1e-4)
    medians = [answer.expected.value for answer in found.answers[:3]]
    assert medians == pytest.approx([1.347818, 1.341841, 1.276741], rel=1e-4)
    p0 = [answer.significance.p0 for answer in found.answers[:3]]
    assert p0 == pytest.approx([0.23186966, 0.22779558, 0.27574216], rel=1e-6)
    assert list(gaps) == ["marginal"]
    assert gaps["marginal"].size == "Its Z is 0.60, against 0.73."
    assert "whose mean is 21" in gaps["marginal"].cause
    assert "give 22.5 without signal" in gaps["marginal"].cause
    written = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert written["answers"][3]["observed"]["value"] == limits[3]


def test_asymptotics_are_called_out_when_nothing_is_seen():
    found, gaps = compared(sc.known(s=1, b=0, n=0))
    ratio = stats.norm.isf(0.025) ** 2 / 2 / -math.log(0.05)
    assert list(gaps) == ["asymptotic"]
    assert gaps["asymptotic"].limit_shift == pytest.approx(ratio - 1, rel=1e-4)
    assert gaps["asymptotic"].size == "Its limit is 36% lower."
    assert "the count is 0" in gaps["asymptotic"].cause
    assert found.advice.startswith("Quote the exact profile result")


def test_a_tiny_uncertainty_parts_the_lhc_convention_from_the_default_and_the_marginal():
    found, gaps = compared(sc.log_normal(s=1, b=3, sigma_rel=0.001, n=7))
    default, lhc, *_ = found.answers
    assert default.significance.p0 == pytest.approx(stats.poisson.sf(6, 3))
    mid_p = stats.poisson.sf(7, 3) + stats.poisson.pmf(7, 3) / 2
    assert lhc.significance.p0 == pytest.approx(mid_p, rel=1e-2)
    assert lhc.label == "Profile, exact (LHC)"
    assert "half an event" in gaps["lhc"].cause
    assert "marginal" not in gaps
    assert found.advice.startswith("Quote the default result, and the LHC convention's beside it")


def test_a_deep_deficit_questions_the_background():
    # With no events q = 2b, so the deficit is the square root of 36.
    assert "the data lie 6.0σ below it" in compared(sc.known(s=1, b=18, n=0))[0].advice


def test_no_limit_gains_from_an_uncertainty_on_the_signal():
    found, gaps = compared(sc.known(s=1, b=0.5, n=0, sigma_s_rel=0.3))
    default, lhc, *_ = found.answers
    assert lhc.observed.value < default.observed.value == pytest.approx(-math.log(0.05))
    assert "low signal efficiencies" in gaps["bayesian"].cause


def test_a_limit_below_that_of_a_known_signal_is_flagged():
    known, uncertain = (sc.on_off(s=1, tau=0.2, n=1, m=0, sigma_s_rel=x) for x in (0, 0.05))
    found = sc.compare_methods(sc.upper_limit(uncertain, method=sc.Toys(rng=0)))
    assert found.answers[0].observed.value < sc.upper_limit(known).observed
    assert "tighter than for a known signal" in found.advice
    assert "tighter" not in compared(uncertain)[0].advice  # the default is guarded against that


def test_a_marginal_limit_cannot_be_the_reference():
    with pytest.raises(sc.InputError, match="profile limit"):
        sc.compare_methods(sc.upper_limit(EXAMPLE, statistic="qm_prime"))


def test_the_table_and_the_observed_sentence_wait_for_no_band(monkeypatch):
    limit = sc.upper_limit(EXAMPLE)
    median = sc.upper_limit(EXAMPLE).expected[2]
    monkeypatch.setattr(sc.ExpectedLimits, "_solve", pytest.fail)
    assert "signal is 17.3 events (μ = 1.73). Limits use" in sc.statement(limit, expected=False)
    assert sc.compare_methods(limit).answers[0].expected.value == pytest.approx(median)


@pytest.mark.parametrize(
    ("n", "method", "words"),
    [(3, sc.Asymptotic(), "may mislead here"), (2.5, None, "not whole numbers")],
)
def test_doubtful_asymptotics_are_not_recommended(n, method, words):
    limit = sc.upper_limit(sc.known(s=1, b=3, n=n), method=method)
    assert words in sc.compare_methods(limit).advice


def test_a_lower_limit_in_events_is_not_called_a_lower_half_life():
    experiment = sc.in_units(sc.known(s=1, n=0, b=3), "half_life", exposure=1e26)
    # The asymptotic limit is 2.57 events, and the exact one ln 20.
    text = str(sc.compare_methods(sc.upper_limit(experiment)))
    assert "Its limit in events is 14% lower" in text
    assert "lower limit on half-life [yr], by each method" in text
