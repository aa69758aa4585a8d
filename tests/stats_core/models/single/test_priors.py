"""Marginal tails, on both sides of where the table of counts hands over to quadrature."""

import numpy as np
import pytest
from scipy import stats

import stats_core as sc


@pytest.mark.parametrize(("m", "tau"), [(0, 0.2), (3, 5), (20, 1), (400, 1), (2.5, 0.05)])
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("last", [40, 511, 600])
def test_a_gamma_prior_gives_a_negative_binomial_background(m, tau, upper, last):
    experiment = sc.on_off(s=1, tau=tau, m=m, n=0)
    k, signal = np.rint(np.linspace(0, last, 25)), np.resize([0, 0.3, 12.0], 25)
    background, added = stats.nbinom(m + 1, tau / (1 + tau)), np.arange(900)
    room = k[:, None] - added
    tails = background.sf(room - 1) if upper else background.cdf(room)
    expected = (stats.poisson.pmf(added, signal[:, None]) * tails).sum(axis=1)
    found = experiment.model.prior(experiment.data).log_tail(k, signal, upper=upper)
    shown = expected > 1e-30
    assert np.exp(found[shown]) == pytest.approx(expected[shown], rel=1e-7, abs=0)
