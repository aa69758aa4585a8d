"""The default answer keeps its promise in rare searches, where the plain profile does not."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import stats_core as sc
from stats_core.io.background import one_channel
from stats_core.studies.coverage.procedures import PROCEDURES, each_procedure

THREE_SIGMA = stats.norm.sf(3)
# Coverage is lowest just above the limits that n = 0, 1, 2, ... give without background.
EDGES = stats.gamma.isf(0.05, np.arange(1, 7))
CONSTRAINTS = {
    "log_normal": lambda b, error: sc.log_normal(s=1, n=0, b=b, sigma_rel=error),
    "gaussian": lambda b, error: sc.gaussian(s=1, n=0, b=b, sigma_b=error * b),
    "on_off": lambda b, error: sc.on_off(s=1, n=0, tau=1 / (b * error**2), m=1 / error**2),
    "continuous": lambda b, error: one_channel(s=1, n=0, b=b, sigma_b=error * b),
}


@pytest.mark.parametrize("error", [0.1, 0.4, 1])
@pytest.mark.parametrize("constraint", CONSTRAINTS)
def test_the_default_limit_covers(constraint, error):
    for b in (0.01, 0.1, 0.5, 1.5, 5):
        mu = np.concatenate([EDGES + 1e-3, np.maximum(EDGES - b, 0) + 1e-3, [1, 5.5, 15]])
        assert sc.coverage(CONSTRAINTS[constraint](b, error), b, mu).worst > 0.948, b


@pytest.mark.parametrize(
    ("design", "profile", "default"),
    [
        (sc.log_normal(s=1, n=0, b=0.01, sigma_rel=0.2), 0.917, 0.950),
        (sc.log_normal(s=1, n=0, b=0.1, sigma_rel=0.2), 0.921, 0.951),
        (sc.log_normal(s=1, n=0, b=0.5, sigma_rel=0.2), 0.932, 0.955),
        (sc.log_normal(s=1, n=0, b=1.04, sigma_rel=0.03), 0.932, 0.952),
        (sc.on_off(s=1, n=0, tau=40, m=4), 0.934, 0.953),
    ],
    ids=repr,
)
def test_the_lowest_coverage_of_an_independent_enumeration(design, profile, default):
    """The figures come from 24 quantiles of the auxiliary measurement."""
    found = sc.coverage(design, mu=np.linspace(2.9, 9, 600))
    assert (found.lhc.worst, found.worst) == pytest.approx((profile, default), abs=0.001)


def test_false_evidence_falls_below_its_nominal_rate():
    found = sc.false_discovery_rate(CONSTRAINTS["log_normal"](0.07, 0.05), alpha=THREE_SIGMA)
    assert found.lhc.worst / THREE_SIGMA == pytest.approx(1.66, abs=0.03)
    # Two events are evidence only for a measured b below 0.053, which is 5.7 errors away.
    assert found.worst == pytest.approx(stats.poisson.sf(2, 0.07), rel=1e-3)


def test_the_documented_shortfalls_of_a_fitted_background():
    def excess(design, b, alpha):
        return round(sc.false_discovery_rate(design, b, alpha=alpha).worst / alpha, 2)

    assert excess(sc.on_off(s=1, n=0, tau=0.1, m=0), 26, 0.05) == 1.21
    assert excess(sc.gaussian(s=1, n=0, b=2, sigma_b=1), 2, THREE_SIGMA) == 1.09
    plain = sc.coverage(sc.on_off(s=1, n=0, tau=0.5, m=0), 1.9, 3.14, rule="plain")
    assert round(plain.worst, 3) == 0.940


@pytest.mark.parametrize(
    "study",
    [
        lambda design, **how: sc.coverage(design, [0.1, 0.3], 4.3, **how),
        lambda design, **how: sc.false_discovery_rate(design, 0.07, alpha=THREE_SIGMA, **how),
        lambda design, **how: sc.coverage_map(design, [0.1, 0.3], [0.1, 0.2], 4.3, **how),
        lambda design, **how: sc.repeat_experiment(design, size=5, **how),
    ],
)
def test_procedures_that_share_work_give_what_each_gives_alone(study):
    design = CONSTRAINTS["log_normal"](0.1, 0.05)
    together = [each.to_dict() for each in each_procedure(study, design)]
    assert together == [study(design, procedure=name).to_dict() for name in PROCEDURES]
    assert together[0] == study(design, procedure=None).to_dict()


def test_reliability_shows_the_default_beside_the_profile():
    found = sc.reliability(sc.upper_limit(sc.log_normal(s=1, n=1, b=0.07, sigma_rel=0.05)))
    assert list(found.coverage) == list(PROCEDURES)
    assert found.false_evidence["default"] < found.alpha < found.false_evidence["profile"]
    assert found.coverage["profile"] < 0.94 < 0.95 < found.coverage["default"]


@pytest.mark.parametrize("rule", ["cls", "plain", "pcl"])
@pytest.mark.parametrize("constraint", ["log_normal", "on_off", "continuous"])
def test_repeats_report_what_upper_limit_does_where_the_guard_acts(constraint, rule):
    design = CONSTRAINTS[constraint](0.3, 0.2)
    found = sc.repeat_experiment(design, mu=1.5, rule=rule, size=4, rng=2)
    assert (found.limits > 1.05 * found.lhc.limits).any()
    inputs = dict(design.inputs)
    build = getattr(sc, inputs.pop("model"))
    for n, b, limit in zip(found.n, found.measured_b, found.limits, strict=True):
        measured = {"m": b * inputs["tau"]} if "tau" in inputs else {"b": b}
        reported = sc.upper_limit(build(**inputs | measured | {"n": n}), rule).observed
        assert limit == pytest.approx(reported, rel=1e-4)


def test_the_guard_s_floor_is_summed_over_all_its_teeth():
    """A wide measurement spreads the statistics-only floor of PCL over a hundred counts."""
    b, tau, signal = 2, 1 / 18, 4.427
    design = sc.on_off(s=1, n=0, tau=tau, m=1, continuous=True)
    m = np.linspace(0, 6, 60_001)[1:]
    weights = (tau * b) ** m * special.rgamma(m + 1)
    floor = stats.poisson.ppf(stats.norm.cdf(-1), m / tau)
    missed = 0
    for n in range(6):  # for higher counts, the profile's own floor lies above the signal

        def excess(m, n=n):
            seen = sc.on_off(s=1, n=n, tau=tau, m=m, continuous=True)
            return sc.hypotest(seen, signal, method=sc.Exact()).p_mu - 0.05

        # Below m = 0.015, the guard alone decides.
        edge = optimize.brentq(excess, 0.015, 4, xtol=1e-4) if excess(0.015) > 0 else 0
        rejects = (m > edge) & (stats.poisson.cdf(np.maximum(n, floor), signal + m / tau) < 0.05)
        missed += stats.poisson.pmf(n, b + signal) * weights[rejects].sum() / weights.sum()
    assert sc.coverage(design, b, signal, rule="pcl").worst == pytest.approx(1 - missed, abs=2e-4)
