"""The options for published likelihoods: patch sets, signals by name, masses and matrices."""

import hashlib
import json
import math
from pathlib import Path

import pytest

WORKSPACE = {
    "channels": [{"name": "SR", "samples": [{"name": "b", "data": [2.0], "modifiers": []}]}],
    "observations": [{"name": "SR", "data": [0]}],
    "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}],
    "version": "1.0.0",
}
NO_EVENTS = math.log(20)
"""The CLs limit in events when none is seen."""


def point(events):
    modifiers = [{"name": "mu", "type": "normfactor", "data": None}]
    sample = {"name": "s", "data": [events], "modifiers": modifiers}
    operation = {"op": "add", "path": "/channels/0/samples/0", "value": sample}
    return {"metadata": {"name": f"s{events}", "values": [events]}, "patch": [operation]}


@pytest.fixture(autouse=True)
def files(countlab):
    digest = hashlib.sha256(json.dumps(WORKSPACE, sort_keys=True).encode()).hexdigest()
    metadata = {"digests": {"sha256": digest}, "labels": ["events"]}
    patches = {"metadata": metadata, "patches": [point(1), point(4)], "version": "1.0.0"}
    Path("bkg.json").write_text(json.dumps(WORKSPACE))
    Path("set.json").write_text(json.dumps(patches))


def test_a_patch_set_gives_a_list_of_points(countlab):
    found = countlab("limit bkg.json --patch set.json --json")
    assert [(each["point"], each["coordinates"], len(each["expected"])) for each in found] == [
        ("s1", {"events": 1}, 5),
        ("s4", {"events": 4}, 5),
    ]
    assert [each["observed"] for each in found] == pytest.approx([NO_EVENTS, NO_EVENTS / 4])
    assert countlab("limit bkg.json --patch set.json --point s4 --json") == found[1]
    assert countlab("limit bkg.json --patch set.json --csv").startswith("point,events,observed")


def test_a_background_only_workspace(countlab):
    assert "--patch" in countlab("limit bkg.json", status=2)
    assert "background-only" in countlab("show bkg.json")
    found = countlab("limit bkg.json --signal SR=2 --json")
    assert found["observed"] == pytest.approx(NO_EVENTS / 2)


def test_convert_applies_one_patch(countlab):
    assert "--point" in countlab("convert bkg.json --patch set.json --to card.txt", status=2)
    countlab("convert bkg.json --patch set.json --point s4 --to card.txt")
    assert countlab("limit card.txt --json")["observed"] == pytest.approx(NO_EVENTS / 4)


def test_a_card_with_a_mass_and_no_observation(countlab):
    Path("h.csv").write_text("c,p,k,bin,sum_w,sum_ww\na,s125,nominal,0,2,0\na,b,nominal,0,3,0\n")
    Path("card.txt").write_text(
        "shapes s * h.csv a:s$MASS\nshapes b * h.csv a:b\n"
        "bin a a\nprocess s b\nprocess 0 1\nrate -1 -1\n"
    )
    found = countlab("limit card.txt --mass 125 --json")
    assert "observed" not in found
    assert found["expected"] == countlab("limit --s 2 --b 3 --blind --json")["expected"]
    assert "no observation" in countlab("significance card.txt --mass 125", status=2)


def test_a_covariance_of_one_bin_is_a_gaussian_error(countlab):
    Path("yields.csv").write_text("n,s,b\n110,5,100\n")
    Path("v.csv").write_text("16\n")
    lines = ("yields.csv --covariance v.csv", "--n 110 --s 5 --b 100+-4 --constraint gaussian")
    ours, theirs = (countlab(f"limit {line} --method asymptotic --json") for line in lines)
    assert ours["observed"] == pytest.approx(theirs["observed"], rel=1e-4)
