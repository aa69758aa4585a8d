"""Channels switched off, parameters frozen and signals scaled, against files written that way."""

import numpy as np
import pytest

import stats_core as sc
from stats_core.models.general import Channel, Description, Parameter, Process, Shift, to_experiment

HEADER = "region,n,s,b,sigma_b\n"
ROWS = {"SR[1]": "31,8,20,3", "SR[2]": "52,4,45,4", "VR": "12,1,15,2"}


def table(**changed):
    rows = {name: cells for name, cells in (ROWS | changed).items() if cells}
    return sc.read(HEADER + "".join(f"{name},{cells}\n" for name, cells in rows.items()))


def limit(experiment):
    return sc.upper_limit(experiment, method=sc.Asymptotic()).observed


@pytest.mark.parametrize(
    ("off", "gone"), [("VR", ["VR"]), (["SR[1]"], ["SR[1]"]), ("SR*", ["SR[1]", "SR[2]"])]
)
def test_a_channel_that_is_off_is_as_good_as_deleted(off, gone):
    expected = limit(table(**dict.fromkeys(gone)))
    assert limit(sc.adjust(table(), off=off)) == pytest.approx(expected, rel=1e-4)


def test_one_channel_that_is_left_has_exact_answers():
    assert not sc.is_exact(table())
    assert sc.is_exact(sc.adjust(table(), off="SR*"))


def test_a_frozen_parameter_is_as_good_as_no_uncertainty():
    expected = limit(table(**{"SR[1]": "31,8,20,0"}))
    assert limit(sc.adjust(table(), freeze="b[SR[1]]")) == pytest.approx(expected, rel=1e-4)
    frozen = sc.adjust(sc.on_off(s=3, tau=2, n=4, m=9), freeze="*")
    assert sc.upper_limit(frozen).observed == pytest.approx(
        sc.upper_limit(sc.known(s=3, b=4.5, n=4)).observed, rel=1e-4
    )


def test_freezing_a_correlated_background_removes_its_row_and_column():
    covariance = np.array([[9, 4, 2], [4, 16, 3], [2, 3, 4.0]])
    given = {"s": [8, 4, 1], "b": [20, 45, 15], "n": [31, 52, 12]}
    whole = sc.correlated(covariance=covariance, **given)
    first = whole.inputs["parameters"][0]
    covariance[0] = covariance[:, 0] = 0
    expected = limit(sc.correlated(covariance=covariance, **given))
    assert limit(sc.adjust(whole, freeze=first)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("scale", [1e-3, 0.5, 40])
def test_scaling_a_signal_with_a_shape_uncertainty_divides_the_limit(scale):
    signal = Process("s", (6, 3), signal=True, shifts=(Shift("x", (2, -1), (-1, 0.5)),))
    channel = Channel("SR", (25, 9), (signal, Process("b", (20, 10))))
    experiment = to_experiment(Description((channel,), (Parameter("x"),)))
    scaled = sc.adjust(experiment, signal_scale=scale)
    assert limit(scaled) == pytest.approx(limit(experiment) / scale, rel=1e-3)


def test_the_unit_stays():
    experiment = sc.in_units(table(), "cross_section", exposure=139)
    assert sc.adjust(experiment, off="VR").unit == experiment.unit


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"off": "SR1"}, r"no channel 'SR1'. The closest: 'SR\[1\]'"),
        ({"off": "*"}, "Every channel is switched off"),
        ({"freeze": ["jes"]}, "no parameter 'jes'"),
        ({"signal_scale": 0}, "signal_scale must be positive"),
    ],
)
def test_slips_are_named(changes, message):
    with pytest.raises(sc.InputError, match=message):
        sc.adjust(table(), **changes)


def test_switching_off_all_the_signal_is_refused():
    with pytest.raises(sc.InputError, match="Every channel with signal"):
        sc.adjust(table(VR="12,0,15,2"), off="SR*")


def test_the_rows_of_a_table_are_changed_one_by_one():
    analysis = sc.load(HEADER + "".join(f"{name},{cells}\n" for name, cells in ROWS.items()))
    changed = analysis.adjusted(off="SR[2]", freeze="b[VR]", signal_scale=2)
    assert list(changed.regions) == ["SR[1]", "VR"]
    expected = limit(table(**{"SR[1]": "31,16,20,3", "SR[2]": None, "VR": "12,2,15,0"}))
    assert limit(changed.experiment) == pytest.approx(expected, rel=1e-4)
