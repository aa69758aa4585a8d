"""Results of Combine and pyhf for models that need the general form."""

import json
import math
from pathlib import Path

import pytest

import stats_core as sc
from stats_core.inference.limit_search import find_limits
from stats_core.methods.base import Question, Target
from stats_core.models.general import (
    Channel,
    Description,
    General,
    Linear,
    LogNormal,
    Parameter,
    Poisson,
    Process,
    to_experiment,
)
from stats_core.statistics import STATISTICS

CASES = json.loads((Path(__file__).parent / "combine.json").read_text(encoding="utf-8"))["cases"]
ASYMPTOTIC = sc.Asymptotic()


def build(inputs):
    rates, factors, parameters = list(inputs["rate"]), [[] for _ in inputs["rate"]], []
    for index, nuisance in enumerate(inputs["nuisances"]):
        name = f"nuisance{index}"
        counted = nuisance["type"] == "gmN"
        parameters.append(Parameter(name, Poisson(nuisance["N"])) if counted else Parameter(name))
        for column, value in enumerate(nuisance["alpha" if counted else "kappa"]):
            if not counted:
                shifts = reversed(value) if isinstance(value, list) else [value]
                factors[column].append(LogNormal(name, *shifts))
            elif value:
                rates[column] = value
                factors[column].append(Linear(name))
    columns = enumerate(zip(rates, factors, inputs["is_signal"], strict=True))
    processes = [Process(str(index), *column) for index, column in columns]
    return to_experiment(Description([Channel("only", inputs["n"][0], processes)], parameters))


def answer(quantity, experiment):
    if quantity.startswith("asymptotic CLs limit"):
        word = quantity.split()[-1].replace("expected", "0.5")
        if word == "observed":
            return sc.upper_limit(experiment, method=ASYMPTOTIC).observed
        # Combine's bands are at these round quantiles, and ours at whole sigmas.
        question = Question(experiment, STATISTICS["qtilde"])
        return find_limits(question, ASYMPTOTIC, [Target(float(word), cls=True)], 0.05)[0].value
    if quantity.startswith("Bayesian"):
        return sc.bayesian_limit(experiment).observed
    if quantity.startswith("marginal (hybrid) CLs limit"):
        return sc.upper_limit(experiment, statistic="qm_prime").observed
    if quantity == "marginal (hybrid) Z":
        return sc.significance(experiment, "qm_prime").z
    assert quantity == "Z = sqrt(q0)"
    return sc.significance(experiment, method=ASYMPTOTIC).z


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["quantity"])
def test_combine_values(case):
    experiment = build(case["inputs"])
    assert isinstance(experiment.model, General)
    found = answer(case["quantity"], experiment)
    assert found == pytest.approx(case["value"], abs=case["tolerance"])


def test_the_lhc_limit_at_low_counts_is_combines_toy_limit(realistic):
    limit = sc.upper_limit(realistic).lhc
    assert isinstance(limit.method, sc.Toys)
    assert limit.error <= 0.01 * limit.observed
    assert limit.observed == pytest.approx(1.910, abs=math.hypot(0.039, limit.error))
    assert sc.significance(realistic).z == 0


def test_three_channels_match_pyhf():
    """pyhf 0.7.6 with a tight optimiser."""
    channels = zip([0.17, 2.57, 5.78], [1, 2, 4], [54, 21, 14], [50, 43, 38], strict=True)
    experiment = sc.combine([sc.on_off(s=s, tau=tau, n=n, m=m) for s, tau, n, m in channels])
    limit = sc.upper_limit(experiment, method=ASYMPTOTIC)
    assert sc.significance(experiment, method=ASYMPTOTIC).p0 == pytest.approx(0.1284239, rel=1e-4)
    assert sc.hypotest(experiment, method=ASYMPTOTIC).cls == pytest.approx(0.3808685, rel=1e-4)
    assert limit.observed == pytest.approx(1.9511217, rel=1e-4)
    expected = [0.6754312, 0.9285926, 1.3366011, 1.9560998, 2.7838538]
    assert limit.expected == pytest.approx(expected, rel=1e-4)
