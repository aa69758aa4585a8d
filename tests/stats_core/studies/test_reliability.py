"""The worst cases of each method."""

import numpy as np
import pytest
from scipy import stats

import stats_core as sc


def test_reliability_is_the_worst_poisson_sum():
    found = sc.reliability(sc.upper_limit(sc.known(s=1, b=3, n=5), "plain"))
    counts, mu = np.arange(80), np.linspace(*found.mu, 8)[:, None]
    covers = stats.poisson.cdf(counts, 3 + mu) >= 0.05
    worst = (covers * stats.poisson.pmf(counts, 3 + mu)).sum(axis=1).min()
    assert found.coverage["profile"] == pytest.approx(worst, rel=1e-6)
    assert found.false_evidence["profile"] == pytest.approx(stats.poisson.sf(9, 3), rel=1e-5)
    with pytest.raises(sc.TooLargeError, match="up to 100"):
        sc.reliability(sc.upper_limit(sc.known(s=1, b=1000, n=1000)))
