"""The limit, band and significance that the command line and the pages lead with."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.methods.toys import crossing, screening
from stats_core.studies.headline import find_headline


@pytest.mark.parametrize(("statistic", "tested"), [("qtilde", "q0"), ("qm_prime", "qm_prime")])
def test_the_significance_goes_with_the_limit_s_statistic(statistic, tested):
    limit, discovery = find_headline(sc.known(s=2, b=3, n=8), statistic=statistic)
    assert stats.poisson.cdf(8, 3 + 2 * limit.observed) == pytest.approx(
        0.05 * stats.poisson.cdf(8, 3), rel=1e-4
    )
    assert (discovery.statistic, discovery.p0) == (tested, pytest.approx(stats.poisson.sf(7, 3)))


def test_a_blind_headline_holds_nothing_of_the_count():
    low, high = (find_headline(sc.known(s=1, b=0.1, n=n), blind=True) for n in (0, 50))
    assert low.discovery is low.limit.seen is None
    assert low.limit.to_dict() == high.limit.to_dict()
    assert low.limit.median.value == pytest.approx(-math.log(0.05))


def test_the_forecast_of_toys_follows_their_first_error(monkeypatch):
    experiment = sc.correlated(s=[3] * 6, b=[9] * 6, covariance=np.eye(6) + 3, n=[9] * 6)
    ticks = itertools.count()
    monkeypatch.setattr(crossing.time, "thread_time", lambda: next(ticks) % 3 == 2)
    monkeypatch.setattr(screening, "_DEAR", 0)

    def forecast(precision):
        monkeypatch.setattr(crossing, "LIMIT_PRECISION", precision)
        return sc.toy_seconds(experiment, sc.Toys(rng=0)) - 1

    assert forecast(0.005) == pytest.approx(4 * forecast(0.01))
    assert sc.toy_seconds(experiment, sc.Toys(rng=0), above=60) == 0
