"""A band without an end is drawn off the top, and keeps its infinity in the figure's numbers."""

import math
from types import SimpleNamespace

import numpy as np

import stats_core as sc
from countlab.plots.analysis import limits_chart
from countlab.plots.signals import mass_chart
from stats_core.results import LimitBand
from stats_core.studies.signals.results import PointLimit

BAND = LimitBand(1.0, 2.0, 3.0, math.inf, math.inf)


def numbers(chart, label):
    return next(layer for layer in chart.layers if layer.label == label).numbers()


def test_against_a_mass_and_beside_a_point_without_signal():
    endless = [PointLimit(name, 1.0, 3.0, BAND, 3.0, "asymptotic") for name in "ab"]
    empty = PointLimit("c", 0.0, math.inf, LimitBand(*[math.inf] * 5), math.inf, "")
    chart = mass_chart(sc.SignalLimits((*endless, empty), {"m": np.arange(3.0)}, 0.95, blind=False))
    band = numbers(chart, "68% expected")
    np.testing.assert_equal(band["low"], [2, 2, math.nan])
    assert band["high"][:2].tolist() == [math.inf] * 2
    assert 3 < chart.y.high < math.inf


def test_by_channel():
    experiment = sc.known(s=1, b=1, n=1)
    limit = sc.expected_limits(experiment)
    limit.__dict__["_band"] = [SimpleNamespace(value=mu) for mu in BAND]
    chart = limits_chart([("region", limit)])
    assert numbers(chart, "68% expected")["y"].tolist() == [math.inf]
    assert not chart.y.log
