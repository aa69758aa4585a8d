"""Damaged files give a result or a clear refusal. `python test_fuzz.py SECONDS` tries many more."""

import gzip
import io
import json
import random
import re
import sys
import tarfile
import time
import zipfile
from contextlib import suppress
from functools import cache

import numpy as np
import openpyxl
import pytest
import uproot

import stats_core as sc
from stats_core.io import load, points, preview, to_text
from stats_core.io.background import parse_efficiency
from stats_core.io.base import File
from stats_core.io.signal_table import read_curve, read_signal_table
from stats_core.io.summary import parameter_summaries, stack

HEADER = "bin a b\nobservation {} 31\nbin a a b b\nprocess sig top qcd top\nprocess 0 1 2 1\n"
NUISANCES = """\
u lnU - 2 - 1.5
g gmM - 0.2 0.2 -
n gmN 4 - - 0.5 -
t trG - 0.2 -0.1 -
d dFD 8 - 0.2 - -
v unif -1 2 - 0.2 - -
l[nofloat] lnN 1.1 0.9/1.2 - 1.1
f rateParam b qcd (2*@0/@1) x,y
x extArg 3 [0,9]
y param 2 -0.1/+0.2
k rateParam * top 1 [0,5]
nuisance edit rename top b l m
nuisance edit add top b m lnN 1.2 addq
nuisance edit changepdf u trG
nuisance edit split sig a l p q 1.1 1.2
nuisance edit merge * * p q
nuisance edit freeze x
nuisance edit flip * * p p2n
"""
COUNTS = HEADER.format(5) + "rate 3 4 2 24\n"
SHAPES = (
    "shapes * a h.csv $CHANNEL:$PROCESS $CHANNEL:$PROCESS:$SYSTEMATIC\nshapes * b FAKE\n"
    f"{HEADER.format(-1)}rate -1 -1 2 24\nj shape 1 0.5 - -\n* autoMCStats 10 1 1\n"
)
HISTOGRAMS = {
    (process, side): [9 * k, 2 / k, 0]
    for process in ("data_obs", "sig", "top")
    for side, k in (("nominal", 1), ("jUp", 1.3), ("jDown", 0.8))
}
CSV = "channel,process,systematic,bin,sum_w,sum_ww\n" + "".join(
    f"a,{process},{side},{index},{value},{value / 3}\n"
    for (process, side), values in HISTOGRAMS.items()
    for index, value in enumerate(values)
)
MODIFIERS = [
    {"name": "j", "type": "histosys", "data": {"hi_data": [23, 9.5], "lo_data": [18.5, 7.9]}},
    {"name": "j", "type": "normsys", "data": {"hi": 1.1, "lo": 0.95}},
    {"name": "e", "type": "staterror", "data": [1.0, 0.8]},
    {"name": "s", "type": "shapesys", "data": [2.0, 1.0]},
    {"name": "lumi", "type": "lumi", "data": None},
]
LUMI = {"name": "lumi", "auxdata": [1], "sigmas": [0.02], "bounds": [[0.5, 2]], "inits": [1]}
WORKSPACE = json.dumps(
    {
        "channels": [
            {"name": "SR", "samples": [{"name": "b", "data": [20, 8], "modifiers": MODIFIERS}]}
        ],
        "observations": [{"name": "SR", "data": [24, 9]}],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": [LUMI]}}],
        "version": "1.0.0",
    }
)
MU = {"name": "mu", "type": "normfactor", "data": None}
PATCH = [
    {
        "op": "add",
        "path": "/channels/0/samples/0",
        "value": {"name": "s", "data": [1, 2], "modifiers": [MU]},
    },
    {"op": "copy", "from": "/channels/0/samples/1/data", "path": "/observations/0/data"},
]
PATCH_SET = {
    "metadata": {"digests": {}, "labels": ["m"]},
    "patches": [{"metadata": {"name": "m100", "values": [100]}, "patch": PATCH}],
    "version": "1.0.0",
}
TABLE = "region,n,s,b\na,58,3,50\nb,29,5,20\nc,9,2,8\n"
TABLES = {
    "csv": "Region,Observed,Signal,top,W,Total,stat,syst,S95\nA,12,4.5,5,4.1,9.1,1.2,18%,11\n"
    "B,0,3 ± 1,0.1,0.3,0.4,0.1,+0.2 -0.1,3\nTotal,12,7.5,5.1,4.4,9.5,1.2,1.8,12\n",
    "runs": "run;n_on;n_off;alpha\n101;14;52;0,2\n102;9;61;0,125\n",
    "points": "region,mass,n,b,sigma_rel,s\nA,100,9,7,0.2,3\nA,200,9,7,0.2,1\n",
    "pasted": "Table 1: yields\nRegion SR1 SR2\nObserved 12 3\nFitted bkg 9.1 +2.2\n-1.8 1.4(2)\n",
    "tabular": "\\begin{tabular}{lr@{$\\pm$}lc}\\hline\nRegion & \\multicolumn{2}{c}{Background} & "
    "Data \\\\\nSR1 & 9.1 & 2.2 & $12$ \\\\ % a note\n\\end{tabular}\n",
    "hepdata csv": "#: name: T\n\n#: SQRT(S),13\nRegion,Data\nSR1,12\n\n#: SQRT(S),13\n"
    "Region,Total background,error +,error -\nSR1,9.1,2.2,-2.2\n",
    "hepdata yaml": "dependent_variables:\n- header: {name: Data}\n  values: &a [{value: 12}]\n"
    "- header: {name: Background}\n  values:\n  - {value: 9, errors: [{symerror: 2}]}\n"
    "independent_variables:\n- header: {name: Region}\n  values: [{low: 1, high: 2}]\n",
}
ODD = r"""nan inf 1e400 1e308 1e-320 1e12 0 -0 -1 1 1000 99999999999999999999 ² ٣ null true [] {} ""
/ ( ) [ ] { } * - + ± % # , ; : & \\ \ " ^ ** @0 @9 [1,0] [const] *a <<: lnN gmN shapeN shape? pow
log $MASS histosys shapefactor move remove test /channels/- ../x"""
ODD_WORDS = [*ODD.split(), "", " ", "\n", "\t", "\0", "\x85"]
TOKEN = re.compile(r"[\w.]+|\s+|.")


def root_file():
    with uproot.recreate(buffer := io.BytesIO(), compression=None) as file:
        for (process, side), values in HISTOGRAMS.items():
            name = process if side == "nominal" else f"{process}.{side}"
            file[f"a/{name}"] = np.array(values), np.arange(4.0)
        return buffer.getvalue()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue().rstrip(b"\0") + bytes(1024)


@cache
def workbook():
    book = openpyxl.Workbook()
    for row in ["region", "n", "b", "sigma_b"], ["A", 12, 9.1, 2.2]:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def use(source, **options):
    """What the page and the command line do with a file, short of fitting it."""
    for reader in list(points(source, **options).values())[:3]:
        use_analysis(reader())


def use_analysis(analysis):
    stack(analysis)
    for part in analysis.parts:
        parameter_summaries(part)
    assert analysis.regions is not None
    if analysis.in_events or analysis.repeats or not analysis.experiment.signal:
        return
    try:
        text = to_text(analysis.description, "datacard")
    except sc.InputError:
        return
    try:
        load(text)
    except sc.InputError as error:
        raise AssertionError(f"We wrote a card that we refuse: {error}") from error


def use_table(data):
    with suppress(sc.InputError):
        preview(data)
    use(data)


@cache
def readers():
    """For each reader a sound file, as text or bytes, and a function that reads one like it."""
    root_card = SHAPES.replace("h.csv", "h.root").replace("L:", "L/").replace("S:", "S.").encode()
    sheet, pair = "xl/worksheets/sheet1.xml", {"w.json": WORKSPACE, "p.json": json.dumps(PATCH)}
    formula = COUNTS + "x extArg 3 [0,9]\ny param 2 0.1\nf rateParam b qcd {} x,y\n"

    def patched(data):
        use(WORKSPACE, patch=data)

    def with_matrix(data):
        use(TABLE, covariance=data)

    def grid(data):
        files = {"t.csv": TABLE, "signals.csv": data, "theory.csv": "1,9\n9000,1\n"}
        use_analysis(sc.read_signals(zipped(files)).first)

    return {
        "counting card": (COUNTS + NUISANCES, use),
        "plain card": (COUNTS + "l lnN 1.1 0.9/1.2 - 1.1\nn gmN 4 - - 0.5 -\ny param 2 1\n", use),
        "shape card": (SHAPES + NUISANCES, lambda data: use({"c": data, "h.csv": CSV.encode()})),
        "csv shapes": (CSV, lambda data: use({"c": SHAPES.encode(), "h.csv": data})),
        "root shapes": (root_file(), lambda data: use({"c": root_card, "h.root": data})),
        "formula": (
            "TMath::Max(0.5,-@0^2/(1+y))*exp(@1-2)+sqrt(x)",
            lambda data: use(formula.encode().replace(b"{}", data)),
        ),
        "workspace": (WORKSPACE, use),
        "patch": (json.dumps(PATCH), patched),
        "patch set": (json.dumps(PATCH_SET), patched),
        "matrix": (",a,b,c\na,25,9,1\nb,9,16,2\nc,1,2,4\n", with_matrix),
        "pairs": ("i,j,V\n1,1,25\n1,2,9\n1,3,1\n2,2,16\n2,3,2\n3,3,4\n", with_matrix),
        "sheet": (workbook()[sheet], lambda data: use(zipped(workbook() | {sheet: data}))),
        "xlsx": (zipped(workbook()), use),
        "zip": (zipped(pair), use),
        "tar": (tarred(pair), use),
        "gz": (gzip.compress(tarred(pair), mtime=0), use),
        "signals": (
            "name,m,xsec,a,b\nlight,100,2.5,3,4\nheavy,200,0.5,1,0\n",
            lambda data: read_signal_table(File(data, {}), ["a", "b"]),
        ),
        "grid": ("m;a;b;sigma_s_rel\n100;3,5;4;10%\n1.200;1;0;0,2\n", grid),
        "efficiency": (
            "(60.5 +2 -1.5)%",
            lambda data: parse_efficiency(data.decode(errors="replace")),
        ),
        "curve": ("m,xsec,error\n100,2,0.2\n200,1,0.1\n", lambda data: read_curve(File(data, {}))),
    } | {name: (text, use_table) for name, text in TABLES.items()}


def damaged(sound, rng):
    """With a few words or bytes replaced, repeated or cut."""
    is_text = isinstance(sound, str)
    parts = TOKEN.findall(sound) if is_text else [bytes([byte]) for byte in sound]
    odd = ODD_WORDS if is_text else [b"\0", b"\1", b"\x7f", b"\xff", rng.randbytes(1)]
    for _ in range(rng.choice([1, 1, 1, 2, 3, 6])):
        start = rng.randrange(len(parts) or 1)
        if (chance := rng.random()) < 0.85:
            alike = [each for each in parts if each[:1].isalnum()] or odd
            parts[start : start + 1] = [rng.choice(odd if chance < 0.5 else alike)]
        else:
            span = slice(start, start + rng.choice([1, 3, 10, 100]))
            parts[span] = parts[span] * rng.choice([0, 0, 2, 30])
    return "".join(parts).encode() if is_text else b"".join(parts)


def check(name, data):
    try:
        readers()[name][1](data)
    except sc.InputError as error:
        message = str(error)
    else:
        return
    assert 10 < len(message) < 1500, message


@pytest.mark.parametrize("name", readers())
def test_a_damaged_file_gives_a_result_or_a_clear_refusal(name):
    (sound, read), rng = readers()[name], random.Random(name)
    read(sound.encode() if isinstance(sound, str) else sound)
    for _ in range(25):
        check(name, damaged(sound, rng))


if __name__ == "__main__":
    import resource
    import signal
    import traceback
    import warnings

    warnings.simplefilter("error")
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    end, faults, tries = time.process_time() + float(sys.argv[1]), set(), 0
    while time.process_time() < end:
        for name, (sound, _) in readers().items():
            data, tries = damaged(sound, random), tries + 1
            signal.setitimer(signal.ITIMER_PROF, 2)
            try:
                check(name, data)
            except (Exception, KeyboardInterrupt) as error:  # the second means too slow
                if (place := traceback.extract_tb(error.__traceback__)[-1][:2]) not in faults:
                    faults.add(place)
                    print(name, data[:2000], traceback.format_exc(-3), sep="\n")
    print(f"{tries} files, and {len(faults)} kinds of fault")
    sys.exit(bool(faults))
