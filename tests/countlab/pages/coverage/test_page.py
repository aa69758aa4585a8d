"""The Coverage page in the browser."""

import csv
import io

import numpy as np
from scipy import stats

from countlab.pages import coverage
from countlab.ui.page import evaluator


def rows(download):
    return list(csv.DictReader(io.StringIO(download.decode("utf-8-sig"))))


def test_the_coverage_curves_open_on_the_failures_and_follow_the_controls(visit):
    tab = visit("/coverage")
    assert "covers a true signal of 10 events at your background, b = 1:" in tab.text()
    assert "Verdict on limits sound sound fails sound" in " ".join(tab.text("worst-cases").split())
    for name, value in {"model": "known", "rule": "plain", "b": 3, "signal": 5}.items():
        tab.set(name, value)
    tab.settle()
    # At a mean of 8, counts up to 3 have a tail below 5%.
    exact = f"{stats.poisson.sf(3, 8):.4f}"
    assert f"Your coverage {exact} {exact} {exact}" in " ".join(tab.text("worst-cases").split())
    tab.set("b", -1)
    tab.settle()
    assert tab.error("b")
    assert exact in tab.text("worst-cases")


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


def test_the_answer_is_for_the_visitor_s_own_background_which_the_curves_reach():
    call = evaluator(coverage.PAGE, model="known", rule="plain", b=60, signal=400)
    counts = np.arange(1000)
    covers = stats.poisson.pmf(counts, 460)[stats.poisson.cdf(counts, 460) >= 0.05].sum()
    assert f"b = 60: Default {covers:.1%}" in call(coverage.views.summary).striptags()
    assert np.max(call(coverage.work.over_b)["b"]) > 60
    assert np.max(call(coverage.work.over_signal)["mu"]) > 400
    assert np.min(evaluator(coverage.PAGE, b=0.02)(coverage.work.over_b)["b"]) < 0.02


def test_a_short_run_stays_on_its_plot():
    (tally,) = (each for each in coverage.REPEAT if getattr(each, "name", "") == "tally")
    chart = evaluator(coverage.PAGE, repeats=11)(tally.chart)
    shares = np.concatenate([layer.y for layer in chart.layers[-4:]])
    assert chart.y.low < shares.min() == 0.5  # the second experiment misses


def test_the_map_shows_each_procedure(visit):
    tab = visit("/coverage?tab=map&b_max=3&model=gaussian")
    assert tab.page.locator(".bk-Plot:visible").count() == 8
    assert "σ_b = " in tab.text("coverage-map-marginal")
