"""The Coverage and Sensitivity pages, in the browser and at the ends of their controls."""

import csv
import io

import numpy as np
import pytest
from scipy import stats

from countlab.pages import coverage, sensitivity
from countlab.ui import Figure, Table, Text
from countlab.ui.page import evaluator


def rows(download):
    return list(csv.DictReader(io.StringIO(download.decode("utf-8-sig"))))


def test_the_coverage_curves_open_on_the_failures_and_follow_the_controls(visit):
    tab = visit("/coverage")
    assert "2.25× as many false discoveries" in tab.text()
    assert "Verdict on limits sound sound fails fails" in " ".join(tab.text("worst-cases").split())
    for name, value in {"model": "known", "rule": "plain", "b": 3, "signal": 5}.items():
        tab.set(name, value)
    tab.settle()
    # At a mean of 8, counts up to 3 have a tail below 5%.
    exact = f"{stats.poisson.sf(3, 8):.4f}"
    assert f"markers {exact} {exact} {exact}" in " ".join(tab.text("worst-cases").split())
    tab.set("b", -1)
    tab.settle()
    assert tab.error("b")
    assert exact in tab.text("worst-cases")


@pytest.mark.parametrize("page", [coverage.PAGE, sensitivity.PAGE], ids=lambda page: page.path)
@pytest.mark.parametrize(
    ("link", "model"),
    [
        ({"b": "3"}, None),
        ({"tau": "5"}, "on_off"),
        ({"sigma_rel": "0.3"}, "log_normal"),
        ({"sigma_b": "1"}, "gaussian"),
        ({"sigma_b": "1", "model": "known"}, "known"),
    ],
)
def test_a_link_implies_its_model(page, link, model):
    completed = page.state.completed(link)
    assert completed.get("model") == model
    assert completed.items() >= link.items()


def test_students_repeat_the_experiment_and_count_the_misses(visit):
    tab = visit("/coverage?tab=repeat")
    tab.press("Run 10 more")
    tab.settle()
    limits = [float(row["marginal limit, events"]) for row in rows(tab.download("repeats", "csv"))]
    assert f"{sum(limit < 10 for limit in limits)} of 110 limits missed" in tab.text()
    tab.press("Start again")
    tab.settle()
    assert " of 1 limits missed" in tab.text()
    assert tab.query()["seed"] == "1"


def test_a_short_run_stays_on_its_plot():
    (tally,) = (each for each in coverage.REPEAT if getattr(each, "name", "") == "tally")
    chart = evaluator(coverage.PAGE, repeats=11)(tally.chart)
    shares = np.concatenate([layer.y for layer in chart.layers[-4:]])
    assert chart.y.low < shares.min() == 0.5  # the second experiment misses


def test_the_map_shows_each_procedure(visit):
    tab = visit("/coverage?tab=map&b_max=3&model=gaussian")
    assert tab.page.locator(".bk-Plot:visible").count() == 8
    assert "σ_b = " in tab.text("coverage-map-marginal")


def test_sensitivity_says_when_no_exposure_is_enough(visit):
    tab = visit("/sensitivity")
    # The significance grows as the root of the exposure, from 1.419 by the closed form.
    assert f"5σ takes {(5 / 1.419) ** 2:.1f}× the exposure" in tab.text()
    tab.set("uncertainty", "fixed")
    tab.settle()
    assert "no exposure reaches 3σ" in tab.text()
    curve = rows(tab.download("significance", "csv"))
    assert float(curve[-1]["z_asimov"]) == pytest.approx(1.94, abs=0.01)


@pytest.mark.parametrize(
    ("page", "values"),
    [
        (coverage.PAGE, {"tau": 0.01, "signal": 0, "b": 0.01, "rule": "plain", "repeats": 1}),
        (coverage.PAGE, {"model": "known", "b": 1000, "cl": 0.9999, "threshold": "5sigma"}),
        (coverage.PAGE, {"model": "log_normal", "sigma_rel": 0, "rule": "pcl", "min_power": 0.5}),
        (coverage.PAGE, {"continuous": True, "tau": 20, "b_max": 1, "b": 0.1, "signal": 1}),
        (sensitivity.PAGE, {"continuous": True, "b": 0}),
        (sensitivity.PAGE, {"model": "known", "b": 0}),
        (sensitivity.PAGE, {"model": "gaussian", "b": 0, "uncertainty": "fixed"}),
        (sensitivity.PAGE, {"s": 1e6, "b": 1e6, "max_exposure": 1e5}),
    ],
)
def test_the_ends_of_the_controls_draw_and_can_be_reproduced(page, values):
    call = evaluator(page, **values)
    for block in page.ids:
        if isinstance(block, Figure) and "map" not in block.name:
            script = {}
            exec(call(block.python), script)
            pairs = zip(call(block.chart).layout.marks, script["chart"].layout.marks, strict=True)
            for live, scripted in pairs:
                np.testing.assert_allclose(scripted.y, live.y, rtol=1e-9)
        elif isinstance(block, Table):
            assert "nan" not in repr(call(block.rows))
        elif isinstance(block, Text) and callable(text := block.content):
            assert "map" in text.__qualname__ or "nan" not in call(text)
