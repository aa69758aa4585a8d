"""The fit of a log-normal background, for the large batches that toys bring."""

import numpy as np
import pytest

from stats_core.models.single.log_normal import LogNormalChannel


@pytest.mark.parametrize("signal", [0, 1e-45, 1, 300, 1e45])
@pytest.mark.parametrize("sigma_rel", [1e-8, 0.2, 10])
def test_a_large_batch_reaches_the_highest_point_of_a_grid(signal, sigma_rel):
    rng, sigma = np.random.default_rng(0), np.log1p(sigma_rel)
    aux = rng.uniform(-60, 25, 2500)
    n = np.floor(np.exp(rng.uniform(-1, 12, aux.size)))
    b = LogNormalChannel(1, sigma_rel).best_background(n, aux, np.array([signal], float))

    pull = (np.log(b) - aux) / sigma**2
    slope, curvature = b - n * b / (signal + b) + pull, b + sigma**-2
    assert np.abs(slope / curvature).max() < 1e-7

    n, aux, b = n[:40], aux[:40], b[:40]
    grid = np.exp(np.linspace(-70, 30, 2001))[:, None]
    gain = b - grid + n * np.log((signal + grid) / (signal + b))
    gain += ((np.log(b) - aux) ** 2 - (np.log(grid) - aux) ** 2) / (2 * sigma**2)
    assert gain.max() < 1e-6
