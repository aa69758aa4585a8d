"""The Compare page's numbers and corners, without a browser."""

import itertools
import re

import numpy as np
import pytest
from scipy import stats

from countlab.pages.compare import PAGE, views
from countlab.pages.compare.state import PRESETS
from countlab.pages.compare.work import LIKELIHOOD_RATIOS, ONE_SIDED
from countlab.ui import Figure
from countlab.ui.page import evaluator
from countlab.ui.tables import chart_rows
from stats_core.inference.comparison import Estimate

FIGURES = {block.name: block for block in PAGE.ids if isinstance(block, Figure)}


def captions(call, name):
    return " ".join(call(text.content).striptags() for text in FIGURES[name].children)


def test_the_shaded_stems_are_the_two_tails():
    # With a known background, q = 2s - 2n ln(1 + s/b) is this at n = 25: a tie, in both tails.
    call = evaluator(PAGE, sigma_rel=0, q=20 - 50 * np.log(1.5))
    layers = {layer.label: layer for layer in call(FIGURES["log-normal-marginal"].chart).layers}
    p0, p1 = stats.poisson.sf(24, 20), stats.poisson.cdf(25, 30)
    assert layers["Background only, tail"].y.sum() == pytest.approx(p0, abs=2e-4)
    assert layers["Signal + background, tail"].y.sum() == pytest.approx(p1, abs=2e-4)


def test_the_shaded_bins_end_at_the_marker():
    chart = evaluator(PAGE, q=1.23)(FIGURES["poisson-profile"].chart)
    left, right = (layer.x for layer in chart.layers if layer.label.endswith("tail"))
    assert left[-1] == right[0] == 1.23


CORNERS = [
    {"s": s, "b": b, "tau": tau, "sigma_rel": sigma_rel, "q": q, "log": q > 0}
    | dict.fromkeys(["q0", "q1"], max(q, 0))
    for s, b, (tau, sigma_rel), q in itertools.product(
        (0.5, 50), (0, 100), ((0.1, 0), (10, 1)), (-40, 40)
    )
]


@pytest.mark.parametrize("values", [*CORNERS, *PRESETS.values()], ids=str)
def test_every_corner_and_preset_gives_a_picture_and_numbers(values):
    call = evaluator(PAGE, **values)
    for name, figure in FIGURES.items():
        x, y, _ = call(figure.chart).layout
        assert np.isfinite([*x.ends, *y.ends]).all()
        assert not re.search(r"\b(nan|inf|None)\b", captions(call, name))
    for panel in (*LIKELIHOOD_RATIOS, *ONE_SIDED):
        assert call(panel.given(views.every_number)).rows


def test_the_python_follows_every_setting():
    settings = {"s": 4, "b": 3, "tau": 0.1, "sigma_rel": 0.5, "toys": 500, "seed": 9, "log": True}
    call = evaluator(PAGE, q=1, q0=2, q1=3, constraint="on_off", **settings)
    for figure in FIGURES.values():
        script = {}
        exec(call(figure.python), script)
        assert chart_rows(script["chart"]) == chart_rows(call(figure.chart))
        assert script["chart"].y == call(figure.chart).y


def test_a_marker_beyond_every_outcome_is_explained():
    text = captions(evaluator(PAGE, q=21), "gamma-marginal")
    assert "No outcome exists above q = 20" in text
    assert "No count gives so high a q" in text


def test_the_five_sigma_preset_is_one():
    call = evaluator(PAGE, **PRESETS["5σ excess"])
    assert 5 <= call(LIKELIHOOD_RATIOS[1].given(lambda reading: reading.exact.z.value)) < 5.1


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.1264, 0.0033), "0.126(3)"),
        (Estimate(0.07786, 0.0027), "0.0779(27)"),
        (Estimate(2e-6, 1.41e-6), "2.0(14)e-6"),
        (Estimate(0.9995, 0.00022), "0.9995(2)"),
        (Estimate(3e-4, is_bound=True), "< 0.00030"),
    ],
)
def test_errors_are_written_in_the_last_digits(estimate, text):
    assert views.brief(estimate, "p0") == text


def test_a_download_holds_each_quantity_once_and_only_the_settings_behind_it():
    figure = FIGURES["poisson-profile"]
    header = chart_rows(evaluator(PAGE)(figure.chart)).header
    assert list(header) == ["series", "q_p", "q_p, to", "Probability per bin"]
    inputs = PAGE.inputs(figure, PAGE.state(tau=2))
    assert inputs.items() >= {"s": 10, "b": 20, "tau": 2, "q": -2, "cl": 0.95, "seed": 1}.items()
    assert not inputs.keys() & {"q0", "q1", "constraint", "tab", "present", "embed"}
