"""The Sensitivity page, and the links and extreme settings that it shares with Coverage."""

import csv
import inspect
import io

import numpy as np
import pytest

from countlab.pages import coverage, sensitivity
from countlab.ui import Figure, Table, Text
from countlab.ui.page import evaluator


def rows(download):
    return list(csv.DictReader(io.StringIO(download.decode("utf-8-sig"))))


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


def test_the_projected_limit_comes_in_a_physical_unit():
    """Without background the median experiment sees nothing, which excludes ln 20 events."""
    call = evaluator(sensitivity.PAGE, model="known", b=0, quantity="half_life", exposure=1e27)
    assert "2.31e26 yr" in call(sensitivity.summary)
    [figure] = (each for each in sensitivity.PAGE.ids if getattr(each, "name", "") == "limit")
    exposure, *_, limit = call(figure.numbers).rows[0]
    assert limit * exposure * 1e27 == pytest.approx(np.log(20) / np.log(2), rel=1e-5)
    exec(call(figure.python), script := {})
    assert script["chart"].y == call(figure.chart).y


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
            assert "maps" in inspect.signature(text).parameters or "nan" not in call(text)
