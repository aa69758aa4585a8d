"""The sentence for a paper.

Limits and p-values not derived here are those of tests/stats_core/inference/reference/exact.json.
"""

import re
from dataclasses import replace

import pytest

import stats_core as sc

EXAMPLE = sc.on_off(s=10, tau=1, n=25, m=20)


def sentence(experiment, **settings):
    return sc.statement(sc.upper_limit(experiment, **settings), sc.significance(experiment))


def test_the_sentence_rounds_the_reference_values_and_names_the_method():
    assert sentence(EXAMPLE) == (
        "We observe 25 events, with an expected background of 20.0 ± 4.5. The local significance "
        "is 0.7 standard deviations (p = 0.23). The 95% CL upper limit on the signal is 17.3 "
        "events (μ = 1.73); the expected (post-fit) limit is 13.5 events (μ = 1.35), with a 68% "
        "range of 9.9 to 18.8 events. Limits use the CLs criterion and the one-sided profile "
        "likelihood ratio (μ ≥ 0), with p-values summed exactly; the background's uncertainty is "
        "that of a Poisson control sample (m = 20, τ = 1)."
    )


@pytest.mark.parametrize(
    ("experiment", "options", "words"),
    [
        (sc.known(s=1, b=0, n=0), {"cl": 0.9}, "is 2.3 events; the expected limit is 2.3 events. "),
        (sc.known(s=1, b=0, n=2), {}, "Background alone cannot give any event."),
        (sc.known(s=1, b=0, n=10**6), {}, "is 1001650 events"),
        (sc.known(s=1, b=9, n=1), {"rule": "plain"}, "interval is empty"),
        (sc.known(s=1, b=9, n=1), {"rule": "pcl"}, "power constraint (minimum power 0.16)"),
        (sc.on_off(s=1, tau=0.01, n=3, m=0), {}, "3 events, with an empty control sample."),
        (EXAMPLE, {"method": sc.Asymptotic()}, "(p = 0.23, exact)"),
        (EXAMPLE, {"statistic": "qm_prime"}, "with a marginal distribution"),
    ],
)
def test_the_sentence_in_special_cases(experiment, options, words):
    assert words in sentence(experiment, **options)


@pytest.mark.parametrize(("z", "words"), [(4.996, "is 4.996 "), (2.96, "is 2.96 "), (5.01, "5.0 ")])
def test_rounding_does_not_make_a_discovery(z, words):
    assert words in sc.statement(sc.upper_limit(EXAMPLE), replace(sc.significance(EXAMPLE), z=z))


@pytest.mark.parametrize(
    ("n", "quantity", "exposure", "words"),
    [  # Feldman and Cousins's table IV has 0 to 2.44 for n = 0, and 1.10 to 7.42 for n = 3
        (0, "half_life", 1e26, "or a half-life above 2.8 × 10²⁵ yr."),
        (3, "half_life", 1e26, "or a half-life of 9.3 × 10²⁴ to 6.3 × 10²⁵ yr."),
        (0, "cross_section", 10, "or a cross-section below 0.24 fb."),
        (3, "cross_section", 10, "or a cross-section of 0.11 to 0.74 fb."),
    ],
)
def test_an_interval_is_also_given_in_the_physical_unit(n, quantity, exposure, words):
    experiment = sc.in_units(sc.known(s=1, n=n, b=0), quantity, exposure=exposure)
    assert words in sc.statement(sc.upper_limit(experiment), interval=sc.interval(experiment))


@pytest.mark.parametrize(("n", "b"), [(30, 9.1), (2, 30), (25, 0.5), (60, 35)])
def test_the_numbers_of_a_limit_end_at_one_decimal_place(n, b):
    said = sc.statement(sc.upper_limit(sc.known(s=3, b=b, n=n)))
    events = re.findall(r"([\d.]+) (?:to|events)", said.partition("upper limit")[2])
    strengths = re.findall(r"μ = ([\d.]+)", said)
    for numbers in (events, strengths):
        assert len(numbers) > 1
        assert len({len(each.partition(".")[2]) for each in numbers}) == 1


def test_an_interval_has_a_sentence_of_its_own():
    assert sc.statement(sc.interval(sc.known(s=1, n=3, b=0))) == (  # table IV: 1.10 to 7.42
        "We observe 3 events, with an expected background of 0. The 90% CL Feldman-Cousins "
        "interval is 1.1 to 7.4 events. Intervals use the two-sided profile likelihood ratio "
        "(μ ≥ 0), with p-values summed exactly; the background is taken as known."
    )
    blind = sc.statement(sc.expected_intervals(sc.known(s=1, n=7, b=0)))
    assert "observe" not in blind
    assert "The expected upper end of the 90% CL interval is 2.4 events." in blind


def test_a_lower_end_above_zero_is_not_rounded_to_it():
    """For one event it is where exp(-s - b) falls to 0.9, at s = 0.1054 - b."""
    assert "is 0.04 to 4.29 events" in sc.statement(sc.interval(sc.known(s=1, n=1, b=0.07)))
