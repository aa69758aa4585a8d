"""Physical units on every card. With nothing seen, ln 20 events are excluded."""

import math

import numpy as np
import pytest

import stats_core as sc
from countlab.pages import limits
from countlab.pages._shared import result_views
from countlab.pages.analysis import PAGE, understood, work
from countlab.pages.analysis.result import channel_views, channel_work, coverage, views
from countlab.ui import Figure
from countlab.ui.page import evaluator
from countlab.ui.state import assign

S95 = math.log(20)
FIGURES = {block.name: block for block in PAGE.ids if isinstance(block, Figure)}
TWO = {"text": "region,n,s,b\nA,0,1,1\nB,0,4,2\n", "exposure": 10, "efficiency": "50%"}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"quantity": "cross_section", "given_by": "reference", "reference": 40}, 40 * S95 / 5),
        ({"quantity": "flux", "exposure": 1e12, "efficiency": "50%"}, S95 / 5e11),
        ({"quantity": "half_life", "exposure": 1e27}, math.log(2) * 1e27 / S95),
    ],
)
def test_the_limit_its_band_and_its_sentence(values, expected):
    call = evaluator(PAGE, text="n,s,b\n0,5,1\n", **values)
    limit = call(work.headline).limit
    assert limit.physical["observed"] == pytest.approx(expected, rel=1e-5)
    rows, unit = call(result_views.banded_rows), limit.experiment.unit
    assert (rows.header[1], rows.rows[0][1]) == (unit.label, pytest.approx(expected, rel=1e-5))
    for text in (views.profile_tile, views.marginal_tile, views.sentence):
        assert f" {unit.unit}" in call(text)


def test_each_channel_has_its_share_of_the_efficiency():
    call = evaluator(PAGE, quantity="cross_section", **TWO)
    rows = channel_views.region_rows(call(work.reading), call(channel_work.quick_regions))
    assert "Cross-section [fb]" in rows.header[3]
    assert [row[3] for row in rows.rows] == pytest.approx([S95, S95 / 4], rel=1e-5)
    assert "is 1.00 fb" in call(understood.quantity_note)
    visible = [row[1] for row in call(result_views.model_independent_rows).rows]
    assert visible == pytest.approx([S95 / 10] * 2, rel=1e-5)


def test_the_marginal_significance_does_not_depend_on_the_unit():
    plain = sc.read("n,s,b\n21,5,17.5\n9,4.2,4.8\n0,2.5,0.7\n")
    found = [
        sc.significance(each, "qm_prime", sc.Toys(2000, rng=1)).p0
        for each in (plain, sc.in_units(plain, "half_life", exposure=1e27))
    ]
    assert found[1] == pytest.approx(found[0], rel=0.02)


def test_single_runs_stay_in_events_beside_their_stack():
    text = "run,n_on,n_off,alpha\n1,0,50,0.02\n2,0,40,0.025\n"
    call = evaluator(PAGE, text=text, quantity="flux", exposure=1e12)
    assert call(work.headline).limit.observed == pytest.approx(S95 / 1e12, rel=1e-3)
    numbers = call(channel_views.region_numbers)
    assert numbers.header[1] == "observed limit in events"
    assert [row[1] for row in numbers.rows] == pytest.approx([S95] * 4, rel=1e-3)


@pytest.mark.parametrize("blind", [False, True])
def test_figures_name_the_unit_and_their_python_draws_them(blind, tmp_path, monkeypatch):
    text = "region,n,s,b,sigma_b\nA,130,20,100,10\nB,60,5,50,4\n"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "analysis.txt").write_text(text)  # a blind script does not quote the counts
    values = {"text": text, "method": "asymptotic", "blind": blind}
    call = evaluator(PAGE, quantity="half_life", exposure=1e27, **values)
    for name in ("scan", "channel-limits", "exposure-limit", "fit-profile", "fit-ranking"):
        chart = call(FIGURES[name].chart)
        assert "1/yr" in chart.y.name + (chart.x.twin or chart.x).name
        exec(call(FIGURES[name].python), script := {})
        for live, scripted in zip(chart.layout.marks, script["chart"].layout.marks, strict=True):
            np.testing.assert_allclose([*scripted.x, *scripted.y], [*live.x, *live.y], rtol=1e-6)
    per_mu, plain = 25 / (math.log(2) * 1e27), evaluator(PAGE, **values)
    best = call(lambda best_mu: best_mu)
    assert best.mu / per_mu == pytest.approx(plain(lambda best_mu: best_mu.mu), rel=1e-4)
    assert best.table().rows[0][1].rounded().endswith("e-26")
    for same in (lambda outlook: outlook.z_asimov, lambda predicted: predicted.bins.total.value):
        assert call(same) == pytest.approx(plain(same), rel=1e-4)


def test_the_true_signal_of_the_coverage_check_counts_the_file_s():
    call = evaluator(PAGE, text="n,s,b\n0,5,0\n", quantity="flux", exposure=1e12, true_mu=0.5)
    [[_, flux, covered, _]] = call(coverage.rows).rows
    # Asymptotically no events exclude 1.92, and one excludes 3.65.
    assert (flux * 1e12, covered.value) == pytest.approx((2.5, 1 - math.exp(-2.5)))


def test_the_value_of_one_signal_is_not_kept_for_another():
    given = {"example": "scan", "quantity": "flux", "given_by": "reference", "reference": 4}
    assign(state := PAGE.state(), given)
    assert state.reference == 4
    state.point = "mass 800 GeV"
    assert state.reference is None


@pytest.mark.parametrize("page", [PAGE, limits.PAGE], ids=lambda page: page.path)
def test_no_exposure_is_made_up_or_carried_to_another_quantity(page):
    with pytest.raises(sc.InputError, match="Enter the exposure"):
        evaluator(page, quantity="half_life")(lambda unit: unit)
    state = page.state(quantity="cross_section", exposure=139, unit_name="pb")
    state.quantity = "half_life"
    assert (state.exposure, state.unit_name) == (None, "")
