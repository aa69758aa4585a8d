"""What a visitor can set on the Coverage page."""

from typing import Any

import param

import stats_core as sc
from countlab.pages._shared.background import DesignState
from countlab.pages._shared.method import least_power, rule_selector

MAX_REPEATS = 400
MAX_B = 1000
THRESHOLDS = {"5%": 0.05, "3sigma": 0.0013498980316300933, "5sigma": 2.866515718791933e-07}
"""The p0 below which a discovery is claimed."""


class CoverageState(DesignState):
    tab: Any = param.Selector(
        objects={"Curves": "curves", "Map": "map", "Repeat the experiment": "repeat"}, label="View"
    )
    tau = param.Number(0.2)
    signal = param.Number(
        10, bounds=(0, 1000), softbounds=(0, 30), step=0.1, label=r"$\mu s$, true signal"
    )
    b = param.Number(1, bounds=(0.01, MAX_B), softbounds=(0.1, 100), label="b, true background")
    rule = rule_selector("Limit")
    threshold: Any = param.Selector(
        objects=dict(zip(("5%", "3σ", "5σ"), THRESHOLDS, strict=True)),
        label=r"$\alpha$, threshold for a discovery",
    )
    b_max = param.Number(
        30,
        bounds=(1, MAX_B),
        softbounds=(1, MAX_B),
        label="Largest b on the curves and map",
        doc="They run further if your b does.",
    )
    min_power = least_power()
    procedure: Any = param.Selector(
        objects={name.capitalize(): name for name in sc.PROCEDURES},
        default="marginal",
        label="Limits shown",
    )
    repeats = param.Integer(100, bounds=(1, MAX_REPEATS), label="N, experiments so far")
    seed = param.Integer(0, bounds=(0, 10**9), label="Seed")
