import json
import math

import pytest

import stats_core as sc
from stats_core.errors import InputError
from stats_core.io import load
from stats_core.models.general import Gaussian, NormSys, Parameter, Poisson


def modifier(name, kind, data=None):
    return {"name": name, "type": kind, "data": data}


def workspace(*backgrounds, signal=(5, 10), observed=(50, 60), parameters=()):
    samples = [{"name": "signal", "data": signal, "modifiers": [modifier("mu", "normfactor")]}]
    samples += [
        {"name": f"b{index}", "data": data, "modifiers": modifiers}
        for index, (data, *modifiers) in enumerate(backgrounds)
    ]
    return json.dumps(
        {
            "channels": [{"name": "sr", "samples": samples}],
            "observations": [{"name": "sr", "data": observed}],
            "measurements": [{"name": "fit", "config": {"poi": "mu", "parameters": parameters}}],
            "version": "1.0.0",
        },
        indent=1,
    )


def parameters(text):
    return {parameter.name: parameter for parameter in load(text).description.parameters}


def test_one_bin_with_a_shapesys_is_on_off():
    text = workspace(([12], modifier("g", "shapesys", [3])), signal=[2], observed=[9])
    expected = {"model": "on_off", "s": 2, "n": 9, "m": 16, "tau": 12 / 9}
    assert {key: sc.read(text).inputs[key] for key in expected} == pytest.approx(expected)


def test_the_example_of_pyhfs_readme():
    text = workspace(
        ([50, 52], modifier("g", "shapesys", [3, 7])), signal=[12, 11], observed=[51, 48]
    )
    assert sc.hypotest(sc.read(text), method=sc.Asymptotic()).cls == pytest.approx(0.05251497, 1e-4)


def test_every_modifier():
    stat, norm = "staterror", modifier("x", "normsys", {"hi": 1.2, "lo": 0.7})
    text = workspace(
        ([30, 0], modifier("st", stat, [3, 0]), modifier("lumi", "lumi"), norm),
        ([20, 8], modifier("st", stat, [4, 0]), modifier("k", "normfactor")),
        ([6, 6], modifier("g", "shapesys", [2, 0]), modifier("f", "shapefactor")),
        parameters=[
            {"name": "lumi", "auxdata": [1.1], "sigmas": [0.02], "bounds": [[0.5, 1.5]]},
            {"name": "k", "inits": [2], "fixed": True},
            {"name": "x", "auxdata": [0.5]},
        ],
    )
    found = parameters(text)
    assert found["st[0]"].constraint == Gaussian(1, 0.1)
    assert found["g[0]"].constraint == Poisson(9, 9, continuous=True)
    assert found["lumi"] == Parameter("lumi", Gaussian(1.1, 0.02), 0.5, 1.5)
    assert found["x"].constraint == Gaussian(0.5, 1)
    assert (found["f[1]"].constraint, found["f[1]"].high) == (None, math.inf)
    fixed = {name: parameter.nominal for name, parameter in found.items() if parameter.fixed}
    assert fixed == {"st[1]": 1, "g[1]": 1, "k": 2}
    assert NormSys("x", 1.2, 0.7) in load(text).regions["sr[0]"].channels[0].processes[1].factors


def test_the_bounds_of_mu_do_not_cap_a_limit():
    text = workspace(
        ([12], modifier("g", "shapesys", [3])),
        signal=[0.05],
        observed=[12],
        parameters=[{"name": "mu", "bounds": [[0, 10]]}],
    )
    limit = sc.upper_limit(sc.read(text), method=sc.Asymptotic())
    assert limit.observed == pytest.approx(191.71, abs=0.01)


def test_a_choice_of_measurement():
    document = json.loads(workspace(([50, 60], modifier("k", "normfactor"))))
    document["measurements"].append({"name": "other", "config": {"poi": "k", "parameters": []}})
    text = json.dumps(document).encode()
    assert "the first is used" in load(text).notes[0]
    [channel] = load(text, measurement="other").description.channels
    assert [process.name for process in channel.processes if process.signal] == ["b0"]


GOOD = workspace(([50, 60], modifier("g", "shapesys", [5, 12])))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"shapesys"', '"shapesis"', "'g' is of type 'shapesis'"),
        ('"shapesys"', '"normfactor"', None),
        ('"poi": "mu"', '"poi": "mu", "extra": 1', "Unknown key 'extra'"),
        ('"1.0.0"', '"2.0.0"', "Only version 1.0.0"),
        ('"name": "b0"', '"name": "signal" ', "'signal' is used twice"),
        ("12\n", "-12\n", "uncertainty must be 0 or more"),
        ("12\n", "NaN\n", "finite number"),
        ("12\n", '"12"\n', "Expected a number"),
        ("12\n", "12 13\n", "Invalid JSON"),
        ('"parameters": []', '"parameters": [{"name": "g", "sigmas": [1, 1]}]', "no 'sigmas'"),
        ('"parameters": []', '"parameters": [{"name": "g", "inits": [1]}]', "Expected 2 values"),
    ],
)
def test_refusals_give_the_name_and_line(old, new, message):
    line = GOOD[: GOOD.index(old)].count("\n") + 1
    pattern = f"line {line}\\b.*{message}" if message else f"line {line + 1}\\b.*must be null"
    with pytest.raises(InputError, match=pattern):
        load(GOOD.replace(old, new))


def test_extreme_widths():
    found = parameters(workspace(([50, 60], modifier("st", "staterror", [1e-300, 6]))))
    assert [parameter.fixed for parameter in found.values()] == [True, False]
    with pytest.raises(InputError, match=r"line \d+.*relative uncertainty must be from"):
        load(workspace(([1e-300, 60], modifier("st", "staterror", [1, 6]))))


def test_a_shapesys_cannot_be_shared():
    background = ([50, 60], modifier("g", "shapesys", [5, 12]))
    with pytest.raises(InputError, match=r"samples\[2\].*'g' is already"):
        load(workspace(background, background))


def test_endless_nesting_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        load(b'{"a":' * 200_000)


def test_json_on_one_line_is_text_and_no_path():
    text = workspace(([50, 60],))
    assert load(text.replace("\n", "")).parts == load(text).parts
