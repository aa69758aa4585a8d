"""The Limits page in a browser. Expected numbers are those of the reference file exact.json."""

import json
import re

import pytest


def test_a_link_from_compare_gives_the_reference_results(visit):
    tab = visit("/limits?model=on_off&s=10&tau=1&m=20&n=25")
    assert "17.3 events" in tab.text()
    limits = [row[3] for row in json.loads(tab.download("methods", "json"))["rows"]]
    assert limits == pytest.approx([1.730817, 1.720679, 1.721297, 1.721297], rel=1e-4)
    assert "0.765" in tab.text("band")

    tab.set("model", "log_normal")
    tab.settle(jobs=False)
    tab.set("sigma_rel", "20%")
    tab.settle()
    assert "16.7 events (μ = 1.67)" in tab.text()
    assert tab.query() == {"model": "log_normal", "s": "10", "b": "20", "n": "25"}


def test_a_link_needs_no_model_and_is_told_what_goes_unused(visit):
    tab = visit("/limits?s=10&tau=1&m=20&n=25&sigma_b=3")
    assert "17.3 events" in tab.text()
    assert "sigma_b is not used" in tab.page.locator("body").inner_text()


def test_a_bad_background_is_explained_and_the_last_result_stays(visit):
    tab = visit("/limits?background=0&n=0")
    tab.set("background", "<b>lots</b>")
    tab.settle()
    assert "<b>lots</b>" in tab.error("background")
    assert "3.00 events" in tab.text()


def test_going_blind_hides_the_count_at_once_and_keeps_it(visit):
    tab = visit("/limits?model=known&b=3&n=4321")
    assert "4321" in tab.text()
    tab.set("s", "-1")  # even a refused entry must not keep old results on screen
    tab.set("blind", True)
    tab.settle(jobs=False)
    assert "4321" not in tab.text()
    assert not tab.control("n").is_visible()
    tab.settle()
    tab.page.wait_for_function("!location.search.includes('4321')")
    tab.press("Undo")
    tab.settle()
    assert "n" not in json.loads(tab.download("scan", "json"))["inputs"]

    tab.set("blind", False)
    tab.settle()
    assert "We observe 4321 events" in tab.text()


def test_toys_give_the_headline_first_and_the_rest_can_be_cancelled(visit):
    tab = visit("/limits?model=known&b=3&n=5")
    tab.set("sigma_s_rel", "20%")
    tab.page.get_by_text("95% CL, CLs, toys").wait_for()
    tab.press("Cancel")
    tab.settle()
    assert not re.search("Provisional|running|under way|finishes", tab.text())
    assert tab.page.locator("#problems").inner_text() == ""
