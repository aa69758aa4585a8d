"""Values computed or published elsewhere. Each file in reference/ names its source."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

import stats_core as sc
from stats_core.statistics import STATISTICS

METHODS = {"exact": sc.Exact(), "asymptotic": sc.Asymptotic()}


def cases(name, **match):
    text = (Path(__file__).parent / "reference" / f"{name}.json").read_text(encoding="utf-8")
    chosen = [case for case in json.loads(text)["cases"] if match.items() <= case.items()]
    return pytest.mark.parametrize("case", chosen, ids=lambda c: c.get("why", c.get("quantity")))


def build(inputs):
    inputs = dict(inputs)
    return getattr(sc, inputs.pop("model"))(**inputs)


@cases("exact", kind="p_value")
def test_p_values(case):
    experiment, expect, mu = build(case["inputs"]), case["expect"], case["mu"]
    settings = {"statistic": case["statistic"], "method": METHODS[case["method"]], "mu": mu}
    found = {}
    if "p0" in expect:
        found |= sc.significance(experiment, **settings).to_dict()
    if "p_mu" in expect:
        found |= sc.hypotest(experiment, **settings).to_dict()
    fits = experiment.model.fit(experiment.data, np.array([0.0, mu])).nuisance[:, 0]
    found["b_fit_0"], found["b_fit_mu"] = fits
    for name, value in expect.items():
        tolerance = {"rel": 1e-7, "abs": 1e-7} if name == "q" else {"rel": 1e-6, "abs": 0}
        assert found[name] == pytest.approx(value, **tolerance), name


@cases("exact", kind="limit")
def test_limits(case):
    experiment = build(case["inputs"])
    for name, value in case["expect"].items():
        if name == "bayes":
            found = sc.bayesian_limit(experiment, case["cl"]).observed
        else:
            rule = name.removeprefix("expected_")
            limit = sc.upper_limit(
                experiment, rule, case["cl"], case["statistic"], METHODS[case["method"]]
            )
            found = limit.observed if rule == name else limit.expected
        # None, an empty interval, becomes NaN on both sides.
        np.testing.assert_allclose(np.array(found, float), np.array(value, float), rtol=1e-4)


@cases("pyhf")
def test_asymptotics_match_pyhf(case):
    experiment, expect, method = build(case["inputs"]), case["expect"], sc.Asymptotic()
    limit = sc.upper_limit(experiment, method=method)
    assert sc.significance(experiment, method=method).p0 == pytest.approx(expect["p0"], rel=1e-4)
    assert sc.hypotest(experiment, method=method).cls == pytest.approx(expect["cls"], rel=1e-4)
    assert limit.observed == pytest.approx(expect["limit"], rel=1e-4)
    assert limit.expected == pytest.approx(expect["expected"], rel=1e-4)


def published_experiment(inputs):
    if "n_on" in inputs:
        tau = inputs.get("tau") or 1 / inputs["alpha"]
        return sc.on_off(s=1, tau=tau, n=inputs["n_on"], m=inputs["n_off"])
    if "rate" not in inputs:
        s, sigma_b = inputs.get("s", 1), inputs.get("sigma_b", 0)
        if "n" in inputs:
            return sc.gaussian(s=s, b=inputs["b"], sigma_b=sigma_b, n=inputs["n"])
        tau = inputs["b"] / sigma_b**2
        return sc.on_off(s=s, tau=tau, n=inputs.get("s", 0) + inputs["b"], m=tau * inputs["b"])
    (s, b), (n,) = inputs["rate"], inputs["n"]
    (nuisance,) = inputs["nuisances"] or [{"kappa": [1, 1]}]
    if "N" in nuisance:
        return sc.on_off(s=s, tau=1 / nuisance["alpha"][1], n=n, m=nuisance["N"])
    return sc.log_normal(s=s, b=b, sigma_rel=nuisance["kappa"][1] - 1, n=n)


def published_value(quantity, experiment, inputs):
    mu, cl, asymptotic = inputs.get("mu", 1.0), inputs.get("cl", 0.95), sc.Asymptotic()

    def statistic(name, of=experiment):
        return STATISTICS[name](of.model, of.data, np.array([float(mu)])).item()

    def nominal_qm_prime():  # Combine takes b at its nominal value, not at the prior mean
        given = experiment.inputs
        return statistic("qm_prime", sc.known(s=given["s"], b=given["b"], n=given["n"]))

    by_opening_words = {
        ("Z_Bi", "marginal (hybrid) Z"): lambda: sc.significance(experiment, "qm_prime").z,
        ("p_Bi", "p, Gamma"): lambda: sc.significance(experiment, "qm_prime").p0,
        ("Z_PL", "Z_A", "Z = "): lambda: sc.significance(experiment, method=asymptotic).z,
        ("signed",): lambda: sc.signed_significance(experiment),
        ("q0/2",): lambda: statistic("q0") / 2,
        ("-q'_m/2",): lambda: -nominal_qm_prime() / 2,
        ("q'_m",): nominal_qm_prime,
        ("q-tilde",): lambda: statistic("qtilde"),
        ("t-tilde",): lambda: statistic("ttilde"),
        ("q_p",): lambda: statistic("qp"),
        ("Feldman-Cousins lower",): lambda: sc.interval(experiment, cl).lower,
        ("Feldman-Cousins upper",): lambda: sc.interval(experiment, cl).upper,
        ("classical", "frequentist toy CLs limit"): lambda: (
            sc.upper_limit(experiment, cl=cl).lhc.observed
        ),
        ("Bayesian",): lambda: sc.bayesian_limit(experiment).observed,
        ("marginal (hybrid) CLs limit",): lambda: (
            sc.upper_limit(experiment, statistic="qm_prime").observed
        ),
        ("marginal (hybrid) CLs",): lambda: sc.hypotest(experiment, mu, "qm_prime").cls,
        ("frequentist toy Z",): lambda: sc.significance(experiment).lhc.z,
        ("frequentist toy CLs",): lambda: sc.hypotest(experiment, mu).lhc.cls,
        ("frequentist toy p_mu",): lambda: sc.hypotest(experiment, mu).lhc.p_mu,
        ("median expected", "asymptotic CLs limit, median"): lambda: sc.upper_limit(
            experiment, method=asymptotic
        ).expected[2],
        ("asymptotic CLs limit, observed",): lambda: (
            sc.upper_limit(experiment, method=asymptotic).observed
        ),
    }
    return next(find for words, find in by_opening_words.items() if quantity.startswith(words))()


@cases("published")
def test_published_values(case):
    found = published_value(case["quantity"], published_experiment(case["inputs"]), case["inputs"])
    assert math.isclose(found, case["value"], rel_tol=0, abs_tol=case["tolerance"])
