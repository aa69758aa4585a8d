"""A model defined outside the package gets every answer that its abilities allow.

It is on/off written from scratch, so the built-in model's exact answers are its reference.
"""

import json
import pickle

import numpy as np
import pytest
from scipy import special, stats

import stats_core as sc
from stats_core.models.base import Data, Fit

S, TAU, N, M = 2.0, 2.0, 14, 12
BUILT_IN = sc.on_off(s=S, tau=TAU, n=N, m=M)


class Sideband:
    """Nothing but the `Model` protocol."""

    def yields(self, nuisance):
        return np.array([S]), nuisance

    def asimov(self, mu, nuisance):
        return Data(mu[..., None] * S + nuisance, TAU * nuisance)

    def sample(self, mu, nuisance, size, rng):
        means = mu * S + nuisance, TAU * nuisance
        return Data(*(rng.poisson(mean, (size, 1)).astype(float) for mean in means))

    def nominal(self, observed):
        return observed.aux / TAU

    def fit(self, data, mu):
        signal, k = mu[..., None] * S, 1 + TAU
        half = (data.n + data.aux - k * signal) / (2 * k)
        return Fit(mu, half + np.sqrt(half**2 + data.aux * signal / k))

    def fit_free(self, data, *, non_negative):
        mu = (data.n - data.aux / TAU)[:, 0] / S
        return self.fit(data, mu.clip(0)) if non_negative else Fit(mu, data.aux / TAU)

    def deviance(self, data, fit, reference):
        def cost(at):
            means = self.asimov(at.mu, at.nuisance)
            return special.kl_div(data.n, means.n.clip(0)) + special.kl_div(data.aux, means.aux)

        with np.errstate(invalid="ignore"):
            return 2 * np.nan_to_num(cost(fit) - cost(reference), posinf=np.inf)[:, 0]

    def describe(self, observed):
        return {"model": "sideband", "n": observed.n.item()}


class Gamma:
    def __init__(self, m):
        self.law = stats.gamma(m + 1, scale=1 / TAU)
        self.counts = stats.nbinom(m + 1, TAU / (1 + TAU))

    def sample(self, size, rng):
        return self.law.rvs((size, 1), random_state=rng)

    def mean_yields(self):
        return np.array([S]), np.array([self.law.mean()])

    def log_marginal(self, n, mu):
        k = np.arange(n.max() + 1)
        terms = self.counts.logpmf(k) + stats.poisson.logpmf(n - k, mu[:, None] * S)
        return special.logsumexp(terms, axis=1)


class WithPrior(Sideband):
    def prior(self, observed):
        return Gamma(observed.aux.item(0))


class WithVariances(Sideband):
    def variances(self, asimov):
        return np.hstack([asimov.n, asimov.aux]), np.array([True, True])


def experiment(model, n=N, m=M):
    return sc.Experiment(model(), Data(np.array([[n]], float), np.array([[m]], float)))


def test_a_likelihood_alone_gives_the_default_answers():
    own = experiment(Sideband)
    limit, excess, ends = sc.upper_limit(own), sc.significance(own), sc.interval(own)
    assert limit.method.sampled
    assert limit.observed == pytest.approx(sc.upper_limit(BUILT_IN).observed, rel=0.02)
    assert limit.expected == pytest.approx(sc.upper_limit(BUILT_IN).expected, rel=0.04)
    assert excess.p0 == pytest.approx(sc.significance(BUILT_IN).p0, abs=4 * excess.p0_error)
    exact = sc.interval(BUILT_IN)
    assert [ends.lower, ends.upper] == pytest.approx([exact.lower, exact.upper], abs=0.15)
    assert "upper limit on the signal strength" in sc.statement(limit, excess, ends)
    for result in (limit, excess, ends):
        assert "sideband" in repr(pickle.loads(pickle.dumps(result)))
        assert json.loads(json.dumps(result.to_dict()))["inputs"] == {"model": "sideband", "n": N}


def evenly(curve, name):
    """A curve at the 20 steps that it has for every model. One channel gets more between them."""
    return np.interp(np.linspace(0, curve.mu[-1], 21), curve.mu, getattr(curve, name))


@pytest.mark.parametrize(
    "answer",
    [
        lambda each, how: sc.upper_limit(each, "pcl", method=how).observed,
        lambda each, how: sc.expected_limits(each, method=how).expected,
        lambda each, how: sc.hypotest(each, 3, "qp", how).cls,
        lambda each, how: sc.scan(each, [2, 6], method=how).expected_cls,
        lambda each, how: sc.power(each, [2, 6], method=how),
        lambda each, how: evenly(sc.limit_scan(sc.upper_limit(each, method=how)).scan, "cls"),
        lambda each, how: evenly(sc.power_curve(sc.upper_limit(each, method=how)), "power"),
        lambda each, how: sc.limits_by_count(sc.upper_limit(each, method=how)).cls[-1] > 5,
        lambda each, how: sc.signed_significance(each),
    ],
)
def test_a_likelihood_alone_gives_the_asymptotic_answers(answer):
    found, expected = (answer(each, sc.Asymptotic()) for each in (experiment(Sideband), BUILT_IN))
    assert found == pytest.approx(expected, rel=1e-5)


def test_methods_are_compared_as_far_as_they_apply():
    text = repr(sc.compare_methods(sc.upper_limit(experiment(Sideband), method=sc.Toys(500, 0))))
    assert "asymptotic" in text
    assert "no prior" in text


def test_a_prior_adds_the_marginal_answers():
    own = experiment(WithPrior)
    bayesian = sc.bayesian_limit(BUILT_IN).observed
    assert sc.bayesian_limit(own).observed == pytest.approx(bayesian, rel=1e-3)
    assert sc.upper_limit(own, statistic="qm_prime").observed == pytest.approx(bayesian, rel=0.02)
    binomial = special.betainc(N, M + 1, 1 / (1 + TAU))
    for statistic, method in (("qm_prime", None), ("qm", sc.Toys(4000, rng=0))):
        found = sc.significance(own, statistic, method)
        assert found.p0 == pytest.approx(binomial, abs=4 * found.p0_error)
    found, exact = (sc.likelihood_curves(each) for each in (own, BUILT_IN))
    assert found.marginal == pytest.approx(exact.marginal, abs=1e-5)


def test_variances_let_the_default_take_asymptotics_at_large_counts():
    assert sc.significance(experiment(WithVariances, 50_300, 100_000)).method.approximate
    assert sc.significance(experiment(WithVariances)).method.sampled


@pytest.mark.parametrize(
    ("ask", "refusal"),
    [
        (sc.bayesian_limit, "has no prior"),
        (sc.likelihood_curves, "has no prior"),
        (lambda own: sc.upper_limit(own, statistic="qm_prime"), "has no prior"),
        (lambda own: sc.significance(own, "qm"), "has no prior"),
        (lambda own: sc.upper_limit(own, method=sc.Exact()), "exact method needs one channel"),
        (lambda own: sc.false_discovery_rate(own, b=[1]), "need one channel"),
        (lambda own: sc.sensitivity(own), "no channels to list"),
        (lambda own: sc.combine([own, BUILT_IN]), "no channels to list"),
        (lambda own: sc.write(own, "never.json"), "no channels to list"),
    ],
)
def test_the_rest_is_refused_with_its_reason(ask, refusal):
    with pytest.raises(sc.InputError, match=refusal):
        ask(experiment(Sideband))
