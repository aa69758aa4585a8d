import numpy as np
import pytest
from scipy import special

from stats_core.numerics import poisson


@pytest.mark.parametrize("mean", [3e3, 1e5, 1e8, 1e10])
@pytest.mark.parametrize("sigmas", [-30, -5, -0.2, 0, 0.4, 5, 30])
def test_poisson_tails_at_huge_means(mean, sigmas):
    k, upper = round(mean + sigmas * mean**0.5), sigmas >= 0
    # Successive terms are in the ratio mean / n, which fixes the tail relative to its first.
    steps = np.arange(1, min(9 * mean**0.5, k))
    ratios = np.log(mean / (k + steps)) if upper else np.log((k + 1 - steps) / mean)
    relative = special.logsumexp(np.append(0, np.cumsum(ratios)))
    first = poisson.log_pmf(np.array([float(k)]), np.array(mean))
    found = poisson.log_tail(np.array([float(k)]), np.array(mean), upper=upper)
    assert found - first == pytest.approx(relative, abs=1e-7)
