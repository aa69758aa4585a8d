"""Coverage and false discoveries, against sums over what the public functions report."""

import json
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import stats_core as sc
from stats_core.models.base import Data

PROCEDURES = ("default", "profile", "marginal", "asymptotic")
LIMIT = {
    "default": {},
    "profile": {"statistic": "qtilde", "method": sc.Exact()},
    "marginal": {"statistic": "qm_prime", "method": sc.Exact()},
    "asymptotic": {"statistic": "qtilde", "method": sc.Asymptotic()},
}
DISCOVERY = {
    name: how | ({} if name == "marginal" else {"statistic": "q0"}) for name, how in LIMIT.items()
}
MODELS = {
    "on_off": sc.on_off(s=2, tau=0.7, n=0, m=2),
    "log_normal": sc.log_normal(s=2, b=3, sigma_rel=0.4, n=0),
    "gaussian": sc.gaussian(s=2, b=3, sigma_b=1.5, n=0),
    "continuous": sc.on_off(s=2, tau=0.7, n=0, m=2, continuous=True),
    "known": sc.known(s=2, b=3, n=0),
}
each_procedure = pytest.mark.parametrize("procedure", PROCEDURES)
each_rule = pytest.mark.parametrize("rule", ["plain", "cls", "pcl"])


def on_off(tau, n=0, m=0):
    return sc.on_off(s=1, tau=tau, n=n, m=m)


def outcome(design, n, aux):
    """An outcome that the constructors may refuse, such as a negative Gaussian measurement."""
    if design.inputs.get("continuous"):  # a nearly empty measurement shapes its own model
        return sc.on_off(
            s=design.inputs["s"], tau=design.inputs["tau"], n=n, m=aux, continuous=True
        )
    return sc.Experiment(design.model, Data(np.array([[float(n)]]), np.array([[float(aux)]])))


@cache
def reported(tau, n, m, procedure, rule):
    return sc.upper_limit(on_off(tau, n, m), rule, **LIMIT[procedure]).observed or 0.0


@pytest.mark.parametrize(
    ("procedure", "plain", "cls", "excess", "digits"),
    [
        ("profile", 0.9486, 0.9504, 1.02, 4),
        ("marginal", 0.870, 0.871, 0.80, 3),
        ("asymptotic", 0.919, 0.920, 2.25, 3),
    ],
)
def test_the_worst_cases_of_an_independent_enumeration(procedure, plain, cls, excess, digits):
    b, designs = np.linspace(0.02, 20, 500), [on_off(tau) for tau in (0.2, 1, 5)]
    for rule, expected in (("plain", plain), ("cls", cls)):
        found = [sc.coverage(d, b[:, None], [1, 2.5, 5, 10], procedure, rule) for d in designs]
        assert round(min(each.worst for each in found), digits) == expected
    most = max(sc.false_discovery_rate(each, b, procedure).worst for each in designs)
    assert round(most / 0.05, 2) == excess


@each_procedure
@each_rule
def test_on_off_coverage_counts_the_reported_limits(procedure, rule):
    tau, b, mu = 0.3, 1.5, np.linspace(0.02, 5, 250)
    limits = np.array([[reported(tau, n, m, procedure, rule) for m in range(8)] for n in range(12)])
    weights = stats.poisson.pmf(np.arange(12), b + mu[:, None])[..., None]
    weights = weights * stats.poisson.pmf(np.arange(8), tau * b)
    expected = 1 - (weights * (limits < mu[:, None, None])).sum(axis=(1, 2))
    together = sc.coverage(on_off(tau), b, mu, procedure, rule).coverage
    np.testing.assert_allclose(together, expected, atol=5e-6)
    for at in (0, 60, 130, 249):
        alone = sc.coverage(on_off(tau), b, mu[at], procedure, rule).worst
        assert alone == pytest.approx(expected[at], abs=5e-6)


def test_an_outcome_covers_up_to_its_highest_crossing():
    # Its CLs dips below 0.05 near 10.18, and comes back until 10.5935.
    tau, n, m, b = 0.5, 6, 1, 2.0
    test = partial(sc.hypotest, on_off(tau, n, m), method=sc.Exact())
    mu = next(mu for mu in np.arange(10.2, 10.5, 0.02) if test(mu).cls < 0.05)
    weights = np.outer(stats.poisson.pmf(range(16), b + mu), stats.poisson.pmf(range(10), tau * b))
    limits = np.array(
        [[reported(tau, n, m, "profile", "cls") for m in range(10)] for n in range(16)]
    )
    expected = 1 - weights[limits < mu].sum()
    assert weights[n, m] > 0.005
    assert sc.coverage(on_off(tau), b, mu, "profile").worst == pytest.approx(expected, abs=1e-5)
    many = sc.coverage(on_off(tau), b, np.linspace(mu, 12, 100), "profile")
    assert many.coverage[0] == pytest.approx(expected, abs=1e-5)


def test_a_weak_control_region_where_asymptotics_are_far_off():
    tau, b, mu = 0.07, 6.2, 0.05
    expected = 1 - sum(
        stats.poisson.pmf(n, b + mu) * stats.poisson.pmf(m, tau * b)
        for n in range(22)
        for m in range(7)
        if sc.hypotest(on_off(tau, n, m), mu).p_mu < 0.05
    )
    assert sc.coverage(on_off(tau), b, mu, rule="plain").worst == pytest.approx(expected, abs=1e-5)


def aux_law(design, b):
    """Auxiliary values with at most one edge between neighbours, and the cumulative law."""
    if design.inputs["model"] != "on_off":
        law = stats.norm(design.model.aux_mean(np.array(b)), design.model.aux_width(np.array(b)))
        return [law.ppf(2e-8), law.isf(2e-8)], law.cdf

    def area(end):
        mean = design.inputs["tau"] * b
        return integrate.quad(lambda m: mean**m * special.rgamma(m + 1), 0, end)[0]

    return [1e-9, 0.03, 0.12, 0.25, 16], lambda m: area(m) / area(50)


def rejected_share(design, b, mean, p_value, counts):
    """P(p < 0.05) for a continuous auxiliary value, from the roots in each row."""
    knots, cdf = aux_law(design, b)
    total = 0.0
    for n in counts:

        def excess(aux, n=n):
            return p_value(outcome(design, n, aux)) - 0.05

        rejects = [excess(aux) < 0 for aux in knots]
        share = float(rejects[-1])
        for (first, last), (low, high) in zip(pairwise(knots), pairwise(rejects), strict=True):
            if low != high:
                share += cdf(optimize.brentq(excess, first, last, xtol=1e-6)) * (1 if low else -1)
        total += share * stats.poisson.pmf(n, mean)
    return total


@each_procedure
@pytest.mark.parametrize("model", ["log_normal", "gaussian", "continuous"])
def test_continuous_constraints_against_the_public_tests(model, procedure):
    design, b, mu = MODELS[model], 2.5, 2.1
    for rule, name in (("plain", "p_mu"), ("cls", "cls")):

        def p_value(experiment, name=name):
            return getattr(sc.hypotest(experiment, mu, **LIMIT[procedure]), name)

        expected = 1 - rejected_share(design, b, b + 2 * mu, p_value, range(18))
        found = sc.coverage(design, b, mu, procedure, rule).worst
        assert found == pytest.approx(expected, abs=3e-6)
        many = sc.coverage(design, b, np.linspace(mu, 4, 60), procedure, rule).coverage[0]
        assert many == pytest.approx(expected, abs=1e-4)
    expected = rejected_share(
        design, b, b, lambda each: sc.significance(each, **DISCOVERY[procedure]).p0, range(17)
    )
    assert sc.false_discovery_rate(design, b, procedure).worst == pytest.approx(expected, abs=3e-6)


@each_procedure
@pytest.mark.parametrize("alpha", [0.05, 2.87e-7])
def test_on_off_false_discoveries_count_the_reported_p0(procedure, alpha):
    tau, b = 2, 1.0
    expected = sum(
        stats.poisson.pmf(n, b) * stats.poisson.pmf(m, tau * b)
        for n in range(1, 20 if alpha < 0.01 else 11)
        for m in range(4 if alpha < 0.01 else 9)
        if sc.significance(on_off(tau, n, m), **DISCOVERY[procedure]).p0 < alpha
    )
    found = sc.false_discovery_rate(on_off(tau), b, procedure, alpha).worst
    assert found == pytest.approx(expected, abs=2e-5 * alpha)


@each_procedure
@each_rule
def test_a_known_background_counts_the_reported_limits(procedure, rule):
    mu = np.linspace(0, 6, 41)
    for b in (0.0, 4.3):
        found = [
            sc.upper_limit(sc.known(s=2, b=b, n=n), rule, **LIMIT[procedure]) for n in range(16)
        ]
        limits = np.array([-1 if each.observed is None else each.observed for each in found])
        weights = stats.poisson.pmf(np.arange(16), b + 2 * mu[:, None])
        expected = 1 - (weights * (limits < mu[:, None])).sum(axis=1)
        result = sc.coverage(MODELS["known"], b, mu, procedure, rule)
        np.testing.assert_allclose(result.coverage, expected, atol=1e-6)


def test_a_known_background_has_the_poisson_rate_of_false_discoveries():
    b = np.linspace(0.1, 50, 100)
    expected = stats.poisson.sf(stats.poisson.isf(0.05, b), b)
    np.testing.assert_allclose(
        sc.false_discovery_rate(MODELS["known"], b).rate, expected, atol=1e-6
    )


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    model=st.sampled_from(sorted(MODELS)),
    procedure=st.sampled_from(PROCEDURES),
    b=st.floats(0.05, 8),
    mu=st.floats(0, 4),
    cl=st.sampled_from([0.68, 0.9, 0.95]),
)
def test_cls_and_pcl_cover_at_least_as_well_as_the_plain_limit(model, procedure, b, mu, cl):
    plain, cls, pcl = (
        sc.coverage(MODELS[model], [b / 2, b], mu, procedure, rule, cl).coverage
        for rule in ("plain", "cls", "pcl")
    )
    assert np.all(np.minimum(cls, pcl) >= plain - 1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_cls_and_pcl_protect_a_signal_too_faint_to_see(model):
    plain, cls, pcl = (
        sc.coverage(MODELS[model], 12, 0.05, rule=rule).worst for rule in ("plain", "cls", "pcl")
    )
    assert plain < 0.985
    assert min(cls, pcl) > 0.999


@pytest.mark.parametrize("design", [on_off(2), sc.gaussian(s=1, b=1, sigma_b=20, n=0)])
@each_procedure
def test_large_counts_reach_the_nominal_levels(design, procedure):
    assert sc.coverage(design, 400, 40, procedure, "plain").worst == pytest.approx(0.95, abs=0.004)
    assert sc.false_discovery_rate(design, 400, procedure).worst == pytest.approx(0.05, abs=0.004)


@pytest.mark.parametrize(
    ("design", "rule", "procedure", "tolerance"),
    [
        (sc.on_off(s=1, tau=1, n=0, m=12), "cls", "default", 3e-6),
        (sc.on_off(s=1, tau=0.3, n=0, m=2), "plain", "profile", 3e-6),
        (sc.on_off(s=1, tau=2, n=0, m=10), "cls", "marginal", 3e-6),
        (sc.log_normal(s=1, b=8, sigma_rel=0.3, n=0), "plain", "default", 5e-5),
        (sc.gaussian(s=1, b=5, sigma_b=1, n=0), "cls", "marginal", 5e-5),
    ],
)
def test_a_curve_in_mu_is_that_of_its_single_points(design, rule, procedure, tolerance):
    """A single point searches its rows with the sums of `Exact`, which a curve does not use."""
    mu, settings = np.linspace(0, 12, 121), {"rule": rule, "procedure": procedure}
    single = [sc.coverage(design, mu=each, **settings).coverage for each in mu[::10]]
    curve = sc.coverage(design, mu=mu, **settings).coverage
    assert curve[::10] == pytest.approx(np.ravel(single), abs=tolerance)


def test_a_map_holds_the_curves_of_each_strength():
    b = [0.5, 2, 6]
    result = sc.coverage_map(MODELS["log_normal"], b, [0.1, 0.8], 2, "marginal", "plain")
    weak = sc.log_normal(s=2, b=1, sigma_rel=0.8, n=0)
    assert result.parameter == "sigma_rel"
    assert result.coverage[1] == pytest.approx(
        sc.coverage(weak, b, 2, "marginal", "plain").coverage
    )
    rate = sc.false_discovery_rate(weak, b, "marginal").rate
    assert result.false_discovery_rate[1] == pytest.approx(rate)


@each_procedure
@each_rule
@pytest.mark.parametrize("model", MODELS)
def test_repeats_report_the_limits_of_upper_limit(model, procedure, rule):
    design = MODELS[model]
    result = sc.repeat_experiment(design, 5, 0.2, procedure, rule, size=3, rng=4)
    for n, measured, limit in zip(result.n, result.measured_b, result.limits, strict=True):
        aux = design.model.aux_mean(measured)
        seen = outcome(design, n, round(aux) if model == "on_off" else aux)
        expected = sc.upper_limit(seen, rule, **LIMIT[procedure]).observed or 0
        assert limit == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("model", "procedure", "rule", "size"),
    [
        ("on_off", "profile", "plain", 10_000),
        ("log_normal", "marginal", "pcl", 1500),
        ("gaussian", "asymptotic", "pcl", 10_000),
    ],
)
def test_repeats_cover_as_often_as_the_sum_says(model, procedure, rule, size):
    exact = sc.coverage(MODELS[model], 3, 1.5, procedure, rule, 0.8).worst
    result = sc.repeat_experiment(MODELS[model], 3, 1.5, procedure, rule, 0.8, size=size)
    assert result.fraction == pytest.approx(exact, abs=3 * np.sqrt(exact * (1 - exact) / size))


def test_one_seed_gives_every_procedure_the_same_outcomes():
    first, second, other = (
        sc.repeat_experiment(MODELS["on_off"], procedure=procedure, size=20, rng=seed).n.tolist()
        for procedure, seed in (("marginal", 1), ("asymptotic", 1), ("asymptotic", 2))
    )
    assert first == second != other


@pytest.mark.parametrize("study", [sc.coverage, sc.false_discovery_rate, sc.repeat_experiment])
@pytest.mark.parametrize("design", [*MODELS.values(), on_off(1)], ids=repr)
def test_results_print_and_report_progress(study, design):
    reports = []
    result = study(design, progress=reports.append)
    assert repr(design) in repr(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["procedure"] == "default"
    assert reports == sorted(reports)
    assert 0 < reports[-1] <= 1


@pytest.mark.parametrize(
    ("call", "field", "words"),
    [
        (lambda d: sc.coverage(d, b=[1, -2]), "b", "0 or more"),
        (lambda d: sc.coverage(d, b=[]), "b", "1 to 10,000"),
        (lambda d: sc.coverage(d, mu=float("nan")), "mu", "finite"),
        (lambda d: sc.coverage(d, [1, 2], [1, 2, 3]), "mu", "broadcast"),
        (lambda d: sc.coverage(d, procedure="bayes"), "procedure", "profile, marginal"),
        (lambda d: sc.coverage(d, cl=95), "cl", "0.95"),
        (lambda d: sc.coverage(d, np.ones((200, 1)), np.ones(200)), "b", "40,000 points"),
        (lambda d: sc.coverage(d, b=1e6), "b", "the limit is"),
        (lambda d: sc.coverage(d, b=1e12), "b", "the limit is"),
        (lambda d: sc.coverage(MODELS["log_normal"], b=0), "b", "positive"),
        (lambda d: sc.false_discovery_rate(sc.combine([d, d])), "experiment", "one channel"),
        (lambda d: sc.false_discovery_rate(d, alpha=0.95), "alpha", "below 0.5"),
        (lambda d: sc.coverage_map(MODELS["known"], [1], [1]), "experiment", "no constraint"),
        (lambda d: sc.coverage_map(d, [1], [0]), "strength", "positive"),
        (lambda d: sc.repeat_experiment(d, size=10**6), "size", "at most"),
        (lambda d: sc.repeat_experiment(d, b=1e9), "b", "at most"),
    ],
)
def test_bad_input_is_refused_by_name(call, field, words):
    with pytest.raises(sc.InputError, match=words) as caught:
        call(MODELS["on_off"])
    assert caught.value.field == field
