"""A signal whose shift can cancel it: no test rules it out by more than 1 / error sigma."""

import json
import math

import numpy as np
import pytest
from scipy import stats

import stats_core as sc


def shifted(error, tmp_path):
    shift = {"hi_data": [4 * (1 + error)], "lo_data": [4 * (1 - error)]}
    mu = {"name": "mu", "type": "normfactor", "data": None}
    samples = [
        {
            "name": "signal",
            "data": [4],
            "modifiers": [mu, {"name": "scale", "type": "histosys", "data": shift}],
        },
        {"name": "background", "data": [30], "modifiers": []},
    ]
    workspace = {
        "channels": [{"name": "region", "samples": samples}],
        "observations": [{"name": "region", "data": [30]}],
        "measurements": [{"name": "limit", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }
    (path := tmp_path / "workspace.json").write_text(json.dumps(workspace))
    return sc.read(path)


@pytest.mark.parametrize("error", [0.25, 0.3, 0.36, 0.4, 0.48])
def test_a_band_has_no_end_where_cls_levels_off_above_alpha(error, tmp_path):
    sigmas = np.arange(-2, 3)
    level = stats.norm.sf(1 / error - sigmas) / stats.norm.cdf(sigmas)
    limit = sc.upper_limit(shifted(error, tmp_path), method=sc.Asymptotic())
    assert np.isinf(limit.expected).tolist() == (level > 0.05).tolist()
    scan = sc.limit_scan(limit).scan
    assert np.isfinite(scan.mu).all()
    assert scan.cls[scan.mu == limit.observed] == pytest.approx([0.05], rel=1e-3)


def test_a_median_without_an_end_is_refused(tmp_path):
    with pytest.raises(sc.InputError, match="too small to cancel it"):
        sc.upper_limit(shifted(0.7, tmp_path), method=sc.Asymptotic())


def test_toys_whose_best_mu_is_infinite(tmp_path):
    mu, size, rng = 5, 20_000, np.random.default_rng(0)
    shifts = np.linspace(-5, 5, 401)

    def deviance(n, mean):
        return 2 * (stats.poisson.logpmf(n, n) - stats.poisson.logpmf(n, mean))

    def profile(n, measured):
        return deviance(n, 30 + 4 * mu * (1 + 0.4 * shifts)) + (shifts - measured) ** 2

    observed = profile(30, 0)
    truth = shifts[observed.argmin()]
    n, measured = rng.poisson(30 + 4 * mu * (1 + 0.4 * truth), size), rng.normal(truth, 1, size)
    # Where the measured signal has the wrong sign, the best fit has none, or an infinite mu.
    best, at_zero = (n - 30) / (4 + 1.6 * measured), deviance(n, 30)
    best[(best < 0) & (at_zero > (measured + 2.5) ** 2)] = math.inf
    q = profile(n[:, None], measured[:, None]).min(axis=1) - at_zero * (best < 0)
    expected = np.mean((best < mu) & (q >= observed.min()))
    found = sc.hypotest(shifted(0.4, tmp_path), mu, method=sc.Toys(4000, rng=1))
    assert found.p_mu == pytest.approx(expected, abs=3.5 * math.sqrt(expected / 4000))
