import dataclasses
import math

import pytest

import stats_core as sc

GOOD = {
    sc.on_off: {"s": 10, "tau": 1, "n": 25, "m": 20},
    sc.log_normal: {"s": 10, "b": 20, "sigma_rel": 0.2, "n": 25},
    sc.gaussian: {"s": 10, "b": 20, "sigma_b": 4, "n": 25},
    sc.known: {"s": 10, "b": 20, "n": 25},
}
EXAMPLE = sc.on_off(**GOOD[sc.on_off])
WIDER = {("s", "1e+19"): 1e53, ("sigma_rel", "[1, 2]"): [1, 2, 3]}
"""Good in these fields, so each has a stand-in: s may be in physical units, sigma_rel a pair."""


@pytest.mark.parametrize("value", [-1, math.nan, math.inf, "many", None, [1, 2], True, 1e19])
@pytest.mark.parametrize(("make", "field"), [(make, name) for make in GOOD for name in GOOD[make]])
def test_every_field_is_checked(make, field, value):
    with pytest.raises(sc.InputError, match=f"^{field} must") as caught:
        make(**{**GOOD[make], field: WIDER.get((field, str(value)), value)})
    assert caught.value.field == field


@pytest.mark.parametrize("method", [sc.Asymptotic(), sc.Exact()])
@pytest.mark.parametrize("make", GOOD)
def test_the_largest_signal_only_changes_the_unit(make, method):
    plain, huge = (sc.upper_limit(make(**GOOD[make] | {"s": s}), method=method) for s in (1, 1e52))
    assert 1e52 * huge.observed == pytest.approx(plain.observed, rel=1e-6)


@pytest.mark.parametrize("pair", [(-1, 0.1), (0.1, math.nan), (0.1, "many"), (20, 0.1)])
def test_each_side_of_a_pair_is_checked(pair):
    with pytest.raises(sc.InputError, match=r"^sigma_rel must"):
        sc.log_normal(s=10, b=20, sigma_rel=pair, n=25)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sc.known(s=0, b=1, n=1), "s must be positive"),
        (lambda: sc.known(s=1, b=1, n=2e12), "n must be at most 1e\\+12"),
        (lambda: sc.on_off(s=1, tau=0, n=1, m=1), "tau must be positive.*control region"),
        (lambda: sc.log_normal(s=1, b=1, sigma_rel=20, n=1), "for 20%, write 0.2"),
        (lambda: sc.upper_limit(EXAMPLE, cl=95), "For 95%, write 0.95"),
        (lambda: sc.upper_limit(EXAMPLE, cl=0.05), "not the test's size"),
        (lambda: sc.interval(EXAMPLE, cl=90), "For 90%, write 0.9"),
        (lambda: sc.bayesian_limit(EXAMPLE, cl=1), "cl must lie between"),
        (lambda: sc.upper_limit(EXAMPLE, "CLS"), "rule must be one of cls, plain, pcl"),
        (lambda: sc.upper_limit(EXAMPLE, "pcl", min_power=16), "min_power must"),
        (lambda: sc.upper_limit(EXAMPLE, statistic="q0"), "statistic must be one of"),
        (lambda: sc.significance(EXAMPLE, "qtilde"), "statistic must be one of"),
        (lambda: sc.hypotest(EXAMPLE, mu=-1), "mu must be positive"),
        (lambda: sc.hypotest(EXAMPLE, method="exact"), "method must be Exact"),
        (lambda: sc.hypotest(EXAMPLE, method=sc.Exact), "method must be Exact"),
        (lambda: sc.hypotest(EXAMPLE, ensemble="blind"), "ensemble must be one of"),
        (lambda: sc.hypotest(EXAMPLE, 1, "qm", sc.Asymptotic()), "no asymptotic law"),
        (lambda: sc.hypotest("card.txt"), "experiment must be an Experiment"),
        (lambda: sc.hypotest(sc.load("n,s,b\n3,1,2\n")), "got Analysis. Pass its `.experiment`"),
        (lambda: sc.toys(EXAMPLE, size=0), "size must be 1 or more"),
        (lambda: sc.Toys(10, rng=-1), "rng must be 0 or more"),
        (lambda: sc.scan(EXAMPLE, []), "mu must hold"),
        (
            lambda: sc.hypotest(sc.known(s=1, b=2, n=2.5), method=sc.Exact()),
            "n must be a whole number.*asymptotic",
        ),
        (
            lambda: sc.hypotest(sc.on_off(s=1, tau=1, n=1e11, m=1e11), method=sc.Exact()),
            "An exact sum.*Use the asymptotic method",
        ),
    ],
)
def test_the_error_names_the_field_and_the_mend(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "name",
    ["compare_methods", "limit_scan", "limits_by_count", "power_curve", "reliability", "statement"],
)
def test_an_experiment_in_place_of_its_limit(name):
    with pytest.raises(sc.InputError, match=r"got Experiment. Pass upper_limit\(experiment\)"):
        getattr(sc, name)(EXAMPLE)


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        sc.upper_limit(EXAMPLE).observed = 0
