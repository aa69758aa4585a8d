"""Input past a limit of size is refused before it costs much time or memory."""

import gzip
import io
import json
import zipfile

import pytest

import stats_core as sc

HEADER = "bin a\nobservation 3\nbin a a\nprocess s b\nprocess 0 1\nrate 1 2\n"


def card(bins=1, parameters=1):
    names = [f"b{index}" for index in range(bins)]
    return (
        f"observation {'3 ' * bins}\nbin {' '.join(names * 2)}\n"
        f"process {'s ' * bins}{'b ' * bins}\n"
        f"process {'0 ' * bins}{'1 ' * bins}\nrate {'2 ' * 2 * bins}\n"
    ) + "".join(f"p{index} lnN {'1.1 ' * 2 * bins}\n" for index in range(parameters))


def workspace(bins=1, parameters=1, kind="normfactor"):
    modifiers = [{"name": f"p{index}", "type": kind, "data": None} for index in range(parameters)]
    sample = {"name": "b", "data": [5.0] * bins, "modifiers": modifiers}
    return json.dumps(
        {
            "channels": [{"name": "c", "samples": [sample]}],
            "observations": [{"name": "c", "data": [5] * bins}],
            "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}],
            "version": "1.0.0",
        }
    )


def gigabyte():
    return gzip.compress(bytes(1_000_000)) * 1000


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
        archive.writestr("member", data)
    return buffer.getvalue()


@pytest.mark.parametrize("make", [card, workspace])
def test_the_most_bins_and_parameters_open_and_one_more_does_not(make):
    assert len(sc.load(make(bins=5000)).description.counts) == 5000
    assert len(sc.load(make(parameters=2000)).description.parameters) == 2000
    with pytest.raises(sc.TooLargeError, match="5,000 bins"):
        sc.load(make(bins=5001))
    with pytest.raises(sc.TooLargeError, match="2000 parameters"):
        sc.load(make(parameters=2001))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bytes(50_000_001), "50,000,000 bytes"),
        (lambda: HEADER + "x lnN - 1.1\n" * 60_000, "50,000 lines"),
        (gigabyte, "once unpacked"),
        (lambda: gzip.compress(gigabyte()), "once unpacked"),
        (lambda: zipped(gigabyte()), "once unpacked"),
        (lambda: zipped(bytes(50_000_001)), "once unpacked"),
        (lambda: '{"a": [' + "[]," * 3_000_000, "lists and objects"),
        (lambda: workspace(5000, 900, "shapefactor"), "fixed ones included"),
        (lambda: workspace(1, 10_001), "modifiers on one sample"),
    ],
)
def test_too_much(make, message):
    with pytest.raises(sc.TooLargeError, match=message):
        sc.load(make())


@pytest.mark.parametrize(
    "pattern", ["a*a*a*a*b", "(a|a)" * 40 + "b", "(a+)+b", "a{9" + "9" * 30 + "}"]
)
def test_a_pattern_that_could_take_hours_is_refused(pattern):
    with pytest.raises(sc.InputError, match="line 8"):
        sc.load(f"{HEADER}{'a' * 2000} lnN - 1.1\nnuisance edit drop * * {pattern}\n")


def test_a_pattern_as_analysts_write_it_is_not():
    pattern = "CMS_.*_(e|m|t)_(?!2018).*_(low|high)_.*"
    text = f"{HEADER}CMS_eff_e_2017_pt_low_barrel lnN - 1.1\nnuisance edit drop * * {pattern}\n"
    assert sc.load(text).description.parameters == ()
