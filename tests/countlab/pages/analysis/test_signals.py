"""The Signals tab, and the tables of papers. With nothing seen, ln 20 events are excluded."""

import io
import math
import tarfile

import numpy as np
import pytest

import stats_core as sc
from countlab import jobs
from countlab.pages._shared import result_views
from countlab.pages.analysis import PAGE, state, understood, work
from countlab.pages.analysis.result import paper_tables
from countlab.pages.analysis.signals import views
from countlab.pages.analysis.signals import work as signal_work
from countlab.ui import Figure, evaluate
from countlab.ui.page import evaluator

S95 = math.log(20)
SCAN = {"text": "region,n,b\nA,0,1\n", "signals": "mass [GeV],A\n100,12\n200,6\n300,1.5\n"}
FIGURES = {block.name: block for block in PAGE.ids if isinstance(block, Figure)}


def test_a_mass_scan_with_its_theory_and_its_submission():
    call = evaluator(PAGE, **SCAN, theory="m,xsec [fb]\n100,8\n300,2\n", signal_scale=2)
    assert "mass from 100 to 300 GeV" in call(views.verdict)
    rows = call(views.point_rows)
    assert [row[rows.header.index("Limit on xsec [fb]")] for row in rows.rows] == pytest.approx(
        [S95 * 8 / 12, S95 * 4 / 6, S95 * 2 / 1.5]
    )
    name, content = call(signal_work.submission)
    with tarfile.open(name, fileobj=io.BytesIO(content)) as archive:
        assert b"units: fb" in archive.extractfile("upper_limits.yaml").read()


def test_cards_that_are_uploaded_together_are_points_on_a_numeric_axis():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for mass, s in ((1000, 1), (200, 6)):
            card = f"imax 1\nbin A\nobservation 0\nbin A A\nprocess s b\nprocess 0 1\nrate {s} 1\n"
            (member := tarfile.TarInfo(f"mass_{mass}.txt")).size = len(card)
            archive.addfile(member, io.BytesIO(card.encode()))
    call = evaluator(PAGE, content=file.getvalue(), point="mass_1000.txt")
    assert call(work.subject).experiment.signal == 1
    drawn = {layer.label: layer for layer in call(FIGURES["mass-limits"].chart).layers}
    assert list(drawn["Observed"].x) == [200, 1000]
    assert drawn["Observed"].y == pytest.approx([S95 / 6, S95])


@pytest.mark.parametrize("use", ["combined", "best"])
def test_a_blind_grid_shows_nothing_of_the_counts(use):
    def shown(n):
        text = f"region,n,b,sigma_b\nA,{n},4,1\n"
        call = evaluator(PAGE, **SCAN | {"text": text}, blind=True, use=use)
        with tarfile.open(fileobj=io.BytesIO(call(signal_work.submission)[1])) as archive:
            tables = [archive.extractfile(each).read() for each in archive]
        return call(views.numbers), call(views.verdict), call(FIGURES["mass-limits"].python), tables

    assert shown(0) == shown(17)


def test_limits_that_would_take_too_long_stay_provisional_and_are_not_submitted(monkeypatch):
    call = evaluator(PAGE, **SCAN)
    call(lambda grid_quick: None)
    monkeypatch.setattr(jobs, "time_limit", lambda: 0)
    assert "too long for this page" in call(views.provisional)
    assert "sc.Asymptotic()" in call(FIGURES["mass-limits"].python)
    with pytest.raises(sc.InputError, match="final limits are missing"):
        call(signal_work.submission)


def test_only_an_examples_own_signal_points_leave_with_it():
    page = PAGE.state()
    page.example = "scan"
    assert page.shareable()
    page.text = state.EXAMPLES["scan"].replace("21", "22")
    assert page.signals
    page.text = SCAN["text"]
    assert (page.signals, page.theory) == ("", "")
    page.signals = SCAN["signals"]
    page.text = "SR,N,bkg\nA,1,1\n"
    assert page.signals == SCAN["signals"]


def test_the_power_constrained_interval_and_its_blind_band():
    """Feldman and Cousins's Table IV, at b = 3: 1.08 for n = 0, 1.88 for 1 and 4.42 for 3."""
    given = {"text": "n,b\n0,3\n", "cl": 0.9, "two_sided": "constrained"}
    assert evaluate(PAGE, paper_tables.interval, **given).upper == pytest.approx(1.88, abs=0.011)
    band = evaluate(PAGE, paper_tables.interval_band, **given, blind=True).expected
    assert band[:3] == pytest.approx([1.88, 1.88, 4.42], abs=0.011)


def test_the_model_independent_table_leaves_the_signal_out():
    text = "region,n,s,sigma_s,b\nA,0,5,2,1\n"
    [row] = evaluate(PAGE, result_views.model_independent_rows, text=text, luminosity=10).rows
    assert row[1:3] == pytest.approx([S95 / 10, S95], rel=1e-5)
    blind = evaluate(PAGE, paper_tables.model_independent, text=text, blind=True)
    assert list(blind.records()[0]) == ["region", "s95_expected"]


def test_runs_are_listed_with_their_stack():
    text = "run,n_on,n_off,alpha\n1,4,50,0.2\n2,21,40,0.25\n"
    rows = evaluate(PAGE, result_views.excess_rows, text=text).rows
    assert [row[4].value for row in rows] == pytest.approx([-6, 11, 5])
    assert list(np.sign([row[5] for row in rows])) == [-1, 1, 1]
    assert "with 2 runs." in evaluate(PAGE, understood.understood, text=text)


def test_a_grid_in_the_browser(visit):
    tab = visit("/analysis?tab=signals")
    tab.press("a plane of two masses")
    tab.block("best-regions").wait_for()
    tab.settle()
    assert "SR-boosted" in tab.text("points")
    with tab.page.expect_download() as download:
        tab.press("Download a HEPData submission")
    with tarfile.open(download.value.path()) as archive:
        assert "contour_observed_1.yaml" in archive.getnames()


def test_a_plain_tables_regions_are_combined_only_on_request():
    table = {"text": "region,n,b\nA,0,1\nB,0,2\n", "signals": "mass,A,B\n1,6,2\n2,1,1\n"}
    for use, events in (("auto", 6), ("combined", 8)):
        call = evaluator(PAGE, **table, use=use, method="asymptotic")
        assert call(lambda grid_quick: grid_quick.points[0].signal) == events
