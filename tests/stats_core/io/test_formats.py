import importlib.util
import json
import os
import subprocess
import sys
from itertools import product

import pytest

import stats_core as sc
from stats_core.errors import InputError
from stats_core.io import load, to_text
from stats_core.models.general import (
    Channel,
    Description,
    Gaussian,
    Linear,
    NormSys,
    Parameter,
    Process,
    to_experiment,
)

CARD = """\
bin a b
observation 9 31
bin a a a b b
process sig top qcd sig top
process 0 1 2 0 1
rate 4 3 2 1 24
lumi lnN 1.1 - 1.1 1.1 -
top gmN 12 - 0.25 - - 2
qcd lnN - - 1.6 - -
scale rateParam b top 1.2
"""

HISTFACTORY = Description(
    (
        Channel(
            "µ region",
            14,
            (
                Process("x", 5, (Linear("lumi"),), signal=True),
                Process("x", 8, (Linear("lumi"), Linear("stat"), NormSys("jes", 1.3, 0.9))),
                Process("y", 2, (Linear("stat"), Linear("k"))),
            ),
        ),
        Channel("2", 20, (Process("x", 22, (Linear("lumi"), NormSys("jes", 0.8, 1.1))),)),
    ),
    (
        Parameter("lumi", Gaussian(1.05, 0.04)),
        Parameter("stat", Gaussian(1, 0.15)),
        Parameter("jes", Gaussian(0.3)),
        Parameter("k", None, 1.5, 1.5),
    ),
)

BOTH = {
    "known": sc.known(s=3, b=4.2, n=5),
    "on_off": sc.on_off(s=0.05, tau=2, n=12, m=20),
    "empty control": sc.on_off(s=2, tau=4, n=3, m=0),
    "past pyhf's bounds": sc.on_off(s=10, tau=1, n=40, m=1),
    "log_normal": sc.log_normal(s=10, b=20, sigma_rel=0.2, n=25),
    "signal uncertainty": sc.log_normal(s=10, b=20, sigma_rel=0.5, n=15, sigma_s_rel=0.2),
    "card": sc.read(CARD),
}
WORKSPACE_ONLY = {
    "fractional m": sc.on_off(s=4.5, tau=1.88, n=12, m=17.1),
    "gaussian": sc.gaussian(s=10, b=20, sigma_b=4, n=25),
    "histfactory": to_experiment(HISTFACTORY),
}


def answers(experiment):
    limit = sc.upper_limit(experiment, method=sc.Asymptotic())
    return [limit.observed, *limit.expected, sc.significance(experiment, method=sc.Asymptotic()).z]


@pytest.mark.parametrize(
    ("name", "file"),
    [(name, "card.txt") for name in BOTH] + [(name, "ws.JSON") for name in BOTH | WORKSPACE_ONLY],
)
def test_what_is_written_reads_back_the_same(name, file, tmp_path):
    experiment = (BOTH | WORKSPACE_ONLY)[name]
    sc.write(experiment, tmp_path / file)
    assert load(tmp_path / file).format == ("datacard" if file == "card.txt" else "workspace")
    assert answers(sc.read(tmp_path / file)) == pytest.approx(answers(experiment), rel=2e-5)


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *product(["known", "on_off", "empty control"], ["datacard", "workspace"]),
        ("log_normal", "datacard"),
    ],
)
def test_one_channel_models_stay_exact(name, format):
    assert sc.read(to_text(BOTH[name], format)).inputs == pytest.approx(BOTH[name].inputs)


@pytest.mark.parametrize(
    ("experiment", "file", "reason"),
    [
        (WORKSPACE_ONLY["fractional m"], "card.txt", "gmN needs a whole count"),
        (sc.correlated(s=[1], b=[9], covariance=[[9]], n=[9]), "card.txt", "below zero"),
        (sc.read(CARD.replace("1.6", "0.8/1.6")), "ws.json", "interpolates 'qcd' differently"),
        (sc.log_normal(s=1, b=2, sigma_rel=2, n=3), "ws.json", "within a factor of 2"),
    ],
)
def test_a_refusal_leaves_the_file_alone(experiment, file, reason, tmp_path):
    (tmp_path / file).write_text("precious")
    with pytest.raises(InputError, match=f"cannot hold this model exactly.*{reason}"):
        sc.write(experiment, tmp_path / file)
    assert (tmp_path / file).read_text() == "precious"


PYHF = os.environ.get("COUNTLAB_PYHF_PYTHON") or (
    importlib.util.find_spec("pyhf") and sys.executable
)
SCRIPT = """
import json, sys, pyhf
pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer(tolerance=1e-12))
results = []
for spec, mu in json.load(sys.stdin):
    workspace = pyhf.Workspace(spec)
    model = workspace.model()
    data = workspace.data(model)
    cls = pyhf.infer.hypotest(mu, data, model)
    p0 = pyhf.infer.hypotest(0, data, model, test_stat="q0")
    results.append([float(cls), float(p0)])
print(json.dumps(results))
"""


@pytest.mark.skipif(not PYHF, reason="set COUNTLAB_PYHF_PYTHON to a Python that has pyhf")
def test_pyhf_gives_our_answers_on_what_we_write():
    experiments = BOTH | WORKSPACE_ONLY
    ours = {name: answers(experiment) for name, experiment in experiments.items()}
    jobs = [(json.loads(to_text(experiments[name], "workspace")), ours[name][0]) for name in ours]
    run = subprocess.run(
        [PYHF, "-c", SCRIPT], input=json.dumps(jobs), capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    for (name, experiment), (cls, p0) in zip(
        experiments.items(), json.loads(run.stdout), strict=True
    ):
        assert cls == pytest.approx(0.05, rel=1e-3), name
        expected = sc.significance(experiment, method=sc.Asymptotic()).p0
        assert p0 == pytest.approx(expected, rel=1e-3), name


def test_sigma_rel_is_the_backgrounds_wherever_it_stands():
    assert sc.read("n,b,s,sigma_rel\n9,7,3,0.2\n").inputs["sigma_rel"] == pytest.approx(0.2)


def test_a_rate_that_combine_would_let_go_negative_is_noted_in_results():
    card = "observation 3\nbin a a\nprocess s b\nprocess 0 1\nrate 1 2\nk rateParam a b 1 [-5,5]\n"
    assert "stops at 0" in sc.read(card).reading[0]
