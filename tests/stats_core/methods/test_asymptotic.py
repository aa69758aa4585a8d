"""Limits of large models come from interpolated scores. Direct tests must confirm each."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

import stats_core as sc
from stats_core.models.general import Channel, Description, NormSys, Parameter, Process
from stats_core.models.general import to_experiment as compiled


def large_model(seed, strength, events=1):
    rng, names = np.random.default_rng(seed), [f"p{k}" for k in range(32)]

    def process(name, rates, size):
        ends = np.exp(rng.normal(0, size, len(names)))
        factors = [NormSys(each, up, up**-0.8) for each, up in zip(names, ends, strict=True)]
        return Process(name, tuple(rates), factors, signal=name == "signal")

    b, s = events * rng.uniform(1, 40, 3), rng.uniform(1, 6, 3) * 10 ** rng.uniform(-3, 3)
    n = rng.poisson(strength * b).astype(float)
    channel = Channel("SR", tuple(n), (process("signal", s, 0.04), process("background", b, 0.05)))
    return compiled(Description((channel,), tuple(map(Parameter, names))))


@pytest.mark.parametrize(("seed", "strength"), list(enumerate([0, 0.5, 1, 1, 2, 8])))
@pytest.mark.parametrize("statistic", ["qtilde", "qmu"])
def test_cls_is_alpha_at_each_limit_of_a_large_model(seed, strength, statistic):
    experiment, method = large_model(seed, strength), sc.Asymptotic()
    limit = sc.upper_limit(experiment, statistic=statistic, method=method)
    assert sc.hypotest(experiment, limit.observed, statistic, method).cls == pytest.approx(
        0.05, rel=2e-5
    )
    model, zero = experiment.model, np.zeros(1)
    asimov = replace(experiment, data=model.asimov(zero, model.fit(experiment.data, zero).nuisance))
    for k, mu in zip(sc.BAND_SIGMAS, limit.expected, strict=True):
        root = np.sqrt(sc.hypotest(asimov, mu, statistic, method).q)
        assert special.ndtr(k - root) / special.ndtr(k) == pytest.approx(0.05, rel=2e-5)


def test_a_limit_that_lies_hundreds_of_statistical_errors_from_zero():
    experiment, method = large_model(1, 2, events=1e5), sc.Asymptotic()
    limit = sc.upper_limit(experiment, method=method).observed
    assert sc.hypotest(experiment, limit, method=method).cls == pytest.approx(0.05, rel=1e-4)


def test_a_large_model_may_have_an_empty_plain_interval():
    limit = sc.upper_limit(large_model(0, 0), "plain", method=sc.Asymptotic(), statistic="qmu")
    assert limit.observed is None
    assert limit.expected[0] is None
    assert limit.expected[2] > 0
