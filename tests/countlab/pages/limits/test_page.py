"""The Limits page, without a browser."""

import asyncio
import math
import re
from urllib.parse import parse_qsl

import pytest

from countlab.pages._shared import limit_views, result_views
from countlab.pages.limits import PAGE, PRESETS, state
from countlab.plots.limits import scan_chart
from countlab.ui import Figure, Rows, evaluate, table
from countlab.ui.live.visit import Visit
from countlab.ui.page import evaluator
from countlab.ui.state import parse
from stats_core import InputError
from stats_core.report.numbers import limit_text

SEEN, BLIND, *ALWAYS = PAGE.content


def everything(view, **values):
    """All the text and numbers of one view."""
    call, found = evaluator(PAGE, **values), []
    for block in (each for top in (view, *ALWAYS) for each in top.walk()):
        for part in ("content", "below", "rows", "python"):
            if callable(function := getattr(block, part, None)):
                shown = call(function)
                found.append(table(shown) if isinstance(shown, Rows) else shown)
        if isinstance(block, Figure):
            found += [str(hash(mark.y.tobytes())) for mark in call(block.chart).layout.marks]
    return "\n".join(map(str, found))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"background": "8 +- 2"}, {"model": "on_off", "m": 16, "tau": 2}),
        ({"background": "8,0 ± 25%"}, {"model": "on_off", "m": 16, "tau": 2}),
        ({"background": "8 ± 2", "constraint": "log_normal"}, {"b": 8, "sigma_rel": 0.25}),
        ({"background": "8 ± 2", "constraint": "gaussian"}, {"b": 8, "sigma_b": 2}),
        ({"background": "8"}, {"model": "known", "b": 8}),
        ({"model": "on_off", "m": 3, "tau": 0.5}, {"m": 3, "tau": 0.5}),
        ({"model": "log_normal", "b": 8, "sigma_rel": "0.25"}, {"b": 8, "sigma_rel": 0.25}),
        ({"model": "log_normal", "b": 8, "sigma_rel": "25 %"}, {"b": 8, "sigma_rel": 0.25}),
        ({"model": "gaussian", "b": 8, "sigma_b": 2}, {"model": "gaussian", "sigma_b": 2}),
        ({"model": "known", "b": 8, "sigma_s_rel": "10%"}, {"b": 8, "sigma_s_rel": 0.1}),
    ],
)
def test_each_form_of_background_gives_its_model(values, expected):
    inputs = evaluate(PAGE, state.experiment, **values).inputs
    assert {name: inputs[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("m=20&tau=2", {"model": "on_off", "m": 20, "tau": 2}),
        ("b=8&tau=2", {"model": "on_off", "m": 16, "tau": 2}),
        ("b=8&tau=2&model=on_off", {"model": "on_off", "m": 16, "tau": 2}),
        ("b=8&sigma_rel=0.25", {"model": "log_normal", "b": 8, "sigma_rel": 0.25}),
        ("b=8&sigma_b=2", {"model": "on_off", "m": 16, "tau": 2}),
        ("b=8&sigma_b=2&constraint=gaussian", {"model": "gaussian", "b": 8, "sigma_b": 2}),
        ("b=8&sigma_b=2&model=gaussian", {"model": "gaussian", "b": 8, "sigma_b": 2}),
        ("b=8", {"model": "known", "b": 8}),
    ],
)
def test_a_link_implies_the_form_of_its_background(query, expected):
    link = state.LimitsState.completed(dict(parse_qsl(query)))
    values = {name: parse(PAGE.parameters[name], text) for name, text in link.items()}
    inputs = evaluate(PAGE, state.experiment, **values).inputs
    assert {name: inputs[name] for name in expected} == pytest.approx(expected)


def test_a_limit_beyond_an_excluded_range_is_explained():
    shown = everything(SEEN, model="gaussian", n=116, b=300, sigma_b=91.5, s=100)
    assert "1.28 at 95% CL" in shown
    assert "Some lower signals may be excluded too" in shown


def test_the_scan_downloads_as_one_row_for_each_mu():
    found = evaluate(PAGE, limit_views.scan_rows, model="known", b=0, n=0, s=2)
    assert found.header[:3] == ["mu", "events", "CLs observed"]
    for mu, events, *cls in found.rows:
        assert [events, *cls] == pytest.approx([2 * mu, *[math.exp(-2 * mu)] * 6])


@pytest.mark.parametrize(
    ("field", "text"),
    [
        *(("background", text) for text in ("", "lots", "-3 ± 1", "0 ± 1", "9 +3", "1e300")),
        ("sigma_rel", "20"),
        ("sigma_rel", ""),
        ("sigma_s_rel", "-5%"),
    ],
)
def test_a_bad_entry_is_blamed_on_a_field_that_is_on_screen(field, text):
    model = "log_normal" if field == "sigma_rel" else "plus_minus"
    with pytest.raises(InputError) as caught:
        evaluate(PAGE, state.experiment, model=model, **{field: text})
    assert caught.value.field == field


@pytest.mark.parametrize(
    "values",
    [
        {"model": "on_off", "n": 0, "m": 0, "tau": 1},
        {"model": "on_off", "n": 5, "m": 3, "tau": 1000},
        {"model": "known", "n": 10**6, "b": 0},
        {"model": "known", "n": 0, "b": 1e6, "rule": "plain"},
        {"model": "known", "n": 0, "b": 5, "rule": "pcl", "cl": 0.5},
    ],
    ids=str,
)
def test_extremes_give_numbers_or_words(values):
    assert not re.search(r"\b(nan|inf|none|None)\b", everything(SEEN, **values))


def test_nothing_in_the_blind_view_depends_on_the_count():
    values = {"blind": True, "model": "on_off", "m": 3}
    low, high = (everything(BLIND, n=n, **values) for n in (0, 777))
    assert low == high
    assert "pre-fit" in low


def test_the_blind_script_runs(capsys):
    call = evaluator(PAGE, blind=True, model="known", b=0, cl=0.9)
    exec(call(next(block for block in PAGE.ids if isinstance(block, Figure)).python), {})
    assert "The expected 90% CL upper limit is 2.3 events." in capsys.readouterr().out


def test_the_preset_near_five_sigma_has_methods_on_both_sides():
    default, exact, asymptotic, *_ = evaluate(
        PAGE, limit_views.method_rows, **PRESETS["Near 5σ"]
    ).rows
    assert default[1] <= exact[1] < 5 < asymptotic[1]


def test_a_sampled_limit_and_its_error_end_at_the_same_digit():
    assert limit_text(15.083, 0.071) == "15.08 ± 0.07"
    assert limit_text(15.083, 1e-5) == "15.1"


def test_a_statistics_only_headline_says_so_beside_the_lhc_value():
    call = evaluator(PAGE, model="log_normal", n=1, b=0.1, sigma_rel="20%")
    assert re.search(
        "4.65 events.*Statistics only.*gives 4.06 events", call(result_views.limit_tile)
    )
    assert "Statistics only" in call(limit_views.significance_tile)
    assert "Statistics only" in call(result_views.interval_tile)
    assert call(result_views.banded_rows).header[-1] == "Events, LHC convention"
    assert "CLs observed, LHC convention" in call(limit_views.scan_rows).header
    assert "LHC convention" not in evaluate(PAGE, result_views.limit_tile)


def test_a_link_s_b_and_sigma_b_are_not_called_unused():
    async def opened(query):
        replies = []
        visit = Visit(PAGE, replies.append)
        visit.receive({"query": query})
        visit.close()  # before any job has started
        return replies[0]

    notes = asyncio.run(opened("n=5&b=2&sigma_b=1&model=plus_minus"))["notes"]
    assert any("is not used" in note for note in notes)
    reply = asyncio.run(opened("n=5&b=2&sigma_b=1"))
    assert (reply["notes"], reply["values"]["background"]) == ([], "2 ± 1")


def test_a_limit_on_a_half_life_from_an_off_region():
    values = {"n": 0, "model": "off_alpha", "m": 4, "alpha": 0.1, "cl": 0.9}
    shown = everything(SEEN, quantity="half_life", exposure=1e27, efficiency="50%", **values)
    assert "1.51e26 yr" in shown  # ln 2 × 5e26 / ln 10
    assert "lower limit on the half-life of 1.5 × 10²⁶ yr" in shown
    assert "mu = 1 means" not in shown
    assert "the excess is -0.4 ± 0.2 events" in shown


@pytest.mark.parametrize("blind", [False, True])
def test_the_unit_reaches_the_tables_and_the_script(blind):
    values = {"n": 0, "model": "known", "b": 0.01, "exposure": 1e27, "blind": blind}
    call = evaluator(PAGE, quantity="half_life", unit_name="d", **values)
    half_life = math.log(2) * 1e27 / math.log(20)
    assert "2.31e26 d" in call(result_views.limit_tile)
    for rows in map(call, (limit_views.method_rows, result_views.banded_rows)):
        assert rows.rows[0][rows.header.index("Half-life [d]")] == pytest.approx(
            half_life, rel=1e-4
        )
    exec(call(next(each for each in PAGE.ids if isinstance(each, Figure)).python), script := {})
    assert script["limit"].physical["expected"].median == pytest.approx(half_life, rel=1e-4)


def test_a_power_constrained_interval_has_a_sentence_of_its_own():
    call = evaluator(PAGE, model="known", n=1, b=0.5, cl=0.9, rule="pcl")
    # Feldman and Cousins's table IV has 3.86.
    said = call(limit_views.interval_sentence)
    assert "power-constrained Feldman-Cousins interval is 0 to 3.86" in said
    assert "Feldman" not in call(limit_views.sentence)


@pytest.mark.parametrize(("n", "raised"), [(0, True), (5, False)])
def test_the_scan_shows_the_floor_that_raised_a_limit(n, raised):
    chart = scan_chart(evaluate(PAGE, lambda scan: scan, model="known", n=n, b=3, rule="pcl"))
    assert ("Below the PCL floor" in [layer.label for layer in chart.layout.legend()]) == raised
