"""Yields and their errors, against closed forms."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

import stats_core as sc
from stats_core.models.general import to_description, to_experiment
from stats_core.models.general.controls import marked


def card(seen=4242, extra=""):
    return sc.read(f"""\
bin SR CR
observation {seen} 90
bin SR SR SR CR
process sig top other top
process 0 1 2 1
rate 10 15 5 100
lumi lnN 1.15 - 1.15 -
transfer lnN - 1.2 - -
norm rateParam * top 1
{extra}""")


LUMI, TRANSFER = math.log(1.15), math.log(1.2)


def test_before_a_fit_shared_uncertainties_add_linearly_and_others_in_quadrature():
    events = sc.yields(card(), "prefit").bins
    assert events.total.value == pytest.approx([30, 100])
    assert events.total.error == pytest.approx([15 * math.hypot(LUMI, TRANSFER), 0])
    assert events.signal.error == pytest.approx([10 * LUMI, 0])
    assert events.backgrounds["other"].error == pytest.approx([5 * LUMI, 0])


def test_a_fit_that_meets_every_count_has_their_errors():
    found = sc.yields(card(40))
    assert found.mu == pytest.approx(2.15)
    assert np.ravel(found.bins.total) == pytest.approx([40, 90, 40**0.5, 90**0.5], rel=1e-5)


def test_control_regions_predict_the_signal_region():
    found = sc.yields(card(), "controls")
    variance = 13.5**2 * (1 / 90 + TRANSFER**2) + (5 * LUMI) ** 2
    assert (found.fitted, found.mu) == (("CR",), 0)
    assert np.ravel(found.bins.total) == pytest.approx([18.5, 90, variance**0.5, 90**0.5], 1e-5)
    assert found.bins.unit_signal == pytest.approx([10, 0])


def test_a_covariance_carries_a_fit_over_to_other_bins():
    b, n = np.array([4e4, 100, 200, 50]), [40200, 1, 2, 3]
    covariance = np.diag([300.0**2, 100, 400, 25])
    covariance[[0, 1, 2, 3], [1, 0, 3, 2]] = 2400, 2400, 60, 60
    model = to_description(sc.correlated(s=[0, 1, 1, 1], b=b, covariance=covariance, n=n))
    (model,) = marked([model], [model.channels[0].name])
    assert sc.yields(to_experiment(model), "prefit", 0).bins.total.error == pytest.approx(
        [300, 10, 20, 5]
    )
    gain = covariance[0] / (covariance[0, 0] + 40200)
    total = sc.yields(to_experiment(model), "controls").bins.total
    assert total.value == pytest.approx(b + 200 * gain, rel=1e-4)
    assert total.error == pytest.approx(np.sqrt(np.diag(covariance) - gain * covariance[0]), 2e-3)


def test_the_bins_of_a_channel_add_with_their_correlation():
    modifiers = [
        {"name": "tilt", "type": "histosys", "data": {"hi_data": [13, 18], "lo_data": [7, 22]}}
    ]
    samples = [{"name": "b", "data": [10, 20], "modifiers": modifiers}]
    workspace = {
        "channels": [{"name": "SR", "samples": samples}],
        "observations": [{"name": "SR", "data": [9, 23]}],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }
    found = sc.yields(sc.read(json.dumps(workspace)), "prefit")
    assert found.bins.total.error == pytest.approx([3, 2])
    assert np.ravel(found.channels.total) == pytest.approx([30, 1])
    assert found.table().csv("\n").splitlines()[1] == "Observed,32,"
    assert [row[0] for row in found.table("bin").rows] == ["SR[0]", "SR[1]"]


def test_what_the_fitted_channels_do_not_determine_has_no_finite_error():
    events = sc.yields(card(extra="k rateParam SR other 1"), "controls").bins
    assert events.backgrounds["other"].error[0] == events.total.error[0] == math.inf
    assert events.backgrounds["top"].error[0] < math.inf
    twins = sc.yields(card(40, extra="k rateParam SR other 1")).bins
    assert twins.signal.error[0] == math.inf
    assert twins.total.error == pytest.approx([40**0.5, 90**0.5], rel=1e-3)


def test_one_channel_keeps_the_names_of_its_file():
    lines = "bin x\nobservation 9\nbin x x x\nprocess s top W\nprocess 0 1 2\nrate 2 3 1\n"
    experiment = sc.read(lines + "lumi lnN - 1.1 1.1")
    assert list(sc.yields(experiment).bins.backgrounds) == ["top", "W"]
    assert list(sc.fit(experiment).parameters) == ["lumi"]
    other = replace(experiment, data=replace(experiment.data, n=np.array([[12.0]])))
    assert sc.fit(other).mu == pytest.approx(4)


@pytest.mark.parametrize("stage", ["prefit", "controls"])
def test_nothing_blind_depends_on_a_hidden_count(stage):
    def everything(seen):
        found = sc.yields(card(seen), stage, blind=True)
        expected = sc.fit(sc.asimov(card(seen)))
        return [found.to_dict(), str(found), found.table().latex(), expected.to_dict()]

    assert everything(4242) == everything(7)
    assert everything(7)[0]["bins"]["observed"] == [None, 90]
    assert everything(7)[-1]["mu"] == pytest.approx(1, abs=1e-5)
    with pytest.raises(sc.InputError, match="needs their counts"):
        sc.yields(card(), blind=True)


def test_without_control_regions_their_fit_is_refused():
    with pytest.raises(sc.InputError, match="control region"):
        sc.yields(sc.known(s=1, b=2, n=3), "controls")


@pytest.mark.parametrize("error", [0.1, 0.5, 3])
def test_a_prefit_error_is_the_one_that_was_typed(error):
    found = sc.yields(sc.read(f"region,n,s,b\nA,3,1,1 ± {error}\n"), "prefit")
    assert found.bins.background.error == pytest.approx([error])
