"""Physical units, and the scale of s, against limits in events."""

import math

import pytest

import stats_core as sc
from stats_core.io.background import parse_efficiency

QUICK = sc.Asymptotic()
NOTHING = sc.known(s=1, b=0.4, n=0)
EVENTS = -math.log(0.05)
TABLE = "region,n,s,b\nA,31,8,20 ± 3\nB,52,4,45 ± 4\n"


@pytest.mark.parametrize("s", [2.3e45, 1e-25])
@pytest.mark.parametrize(("more", "method"), [({}, None), ({"sigma_s_rel": 0.2}, QUICK)])
def test_the_scale_of_s_does_not_matter(s, more, method):
    def answers(s):
        experiment = sc.one_channel(s=s, n=12, b=5, sigma_b=1, **more)
        limit, interval = (ask(experiment, method=method) for ask in (sc.upper_limit, sc.interval))
        assert len(sc.statement(limit)) < 700
        mu = [
            limit.observed,
            *limit.expected,
            interval.lower,
            interval.upper,
            sc.fit(experiment).mu,
        ]
        marginal = sc.significance(experiment, "qm_prime").z
        return [marginal, sc.significance(experiment, method=method).z, *(each * s for each in mu)]

    assert answers(s) == pytest.approx(answers(1), rel=2e-4)


@pytest.mark.parametrize(
    ("quantity", "value", "words"),
    [
        ("cross_section", EVENTS / 40, "upper limit on the cross-section of 0.075 fb"),
        ("branching_fraction", EVENTS / 40, "branching fraction of 0.075,"),
        ("half_life", math.log(2) * 40 / EVENTS, "lower limit on the half-life of 9.3 yr"),
    ],
)
def test_a_limit_is_the_events_over_the_exposure(quantity, value, words):
    limit = sc.upper_limit(sc.in_units(NOTHING, quantity, exposure=100, efficiency=0.4))
    assert limit.physical["observed"] == pytest.approx(value, rel=1e-5)
    assert limit.to_dict()["physical"]["observed"] == limit.physical["observed"]
    assert words in sc.statement(limit)
    assert sc.QUANTITIES[quantity].quantity in limit.title()


def test_the_band_of_a_half_life_rises_from_low_to_high():
    counts = sc.known(s=1, b=30, n=30)
    limit = sc.upper_limit(sc.in_units(counts, "half-life", exposure=1 / math.log(2)))
    events = sc.upper_limit(counts).expected
    assert limit.physical["expected"] == pytest.approx(sorted(1 / each for each in events), 1e-5)


def test_an_efficiency_error_is_an_error_on_the_signal():
    plain = sc.known(s=1, b=3, n=5, sigma_s_rel=0.1)
    given = parse_efficiency("40% ± 4%")
    assert given == pytest.approx(parse_efficiency("0.4 +- 10%"))
    scaled = sc.in_units(sc.known(s=7, b=3, n=5), "half_life", exposure=1e27, **given)
    events = sc.upper_limit(plain, method=QUICK).observed
    found = sc.upper_limit(scaled, method=QUICK).physical["observed"]
    assert found == pytest.approx(math.log(2) * 4e26 / events, rel=1e-4)


def test_a_signal_over_several_regions_keeps_its_shape():
    mu = sc.upper_limit(sc.read(TABLE), method=QUICK).observed
    for given, value in (({"reference": 2.5e-46}, 2.5e-46), ({"exposure": 3}, 12 / 3)):
        scaled = sc.in_units(sc.read(TABLE), "cross_section", unit="cm²", **given)
        assert sc.upper_limit(scaled, method=QUICK).observed == pytest.approx(
            mu * value, rel=1e-4, abs=0
        )


@pytest.mark.parametrize(
    ("given", "message"),
    [({}, "either"), ({"exposure": 0}, "positive"), ({"exposure": 1, "efficiency": 30}, "0 to 1")],
)
def test_bad_units_are_refused(given, message):
    with pytest.raises(sc.InputError, match=message):
        sc.in_units(NOTHING, "flux", **given)
