"""Changes to the analysis, blind mode, the two studies and the report."""

import asyncio
import base64
import json
import math
import re
from urllib.parse import parse_qs

import numpy as np
import panel as pn
import pytest
from scipy import stats

import countlab
import stats_core as sc
from countlab import jobs
from countlab.pages.analysis import PAGE, scripts, understood, work
from countlab.pages.analysis.result import coverage, outlook
from countlab.pages.analysis.result import scripts as result_scripts
from countlab.plots.chart import Chart
from countlab.ui import Fold, Report, evaluate, reactive
from countlab.ui.live.visit import Visit
from countlab.ui.page import evaluator
from countlab.ui.screen import Screen
from countlab.ui.tables import chart_rows
from countlab.ui.viewer.threads import in_thread

NOTHING_SEEN = 'region,n,s,b,sigma_b\n"a, b",0,2,1,0.5\nZZ*,0,3,2,0.5\nZZ* low,0,5,7,0.9\n'
REPORT = next(element for block, element in PAGE.ids.items() if isinstance(block, Report))


def workspace(**counts):
    """A free background in three channels. The signal has none of the second bin or channel."""

    def channel(name, background, signal):
        free = [{"name": "k", "type": "normfactor", "data": None}]
        mu = [{"name": "mu", "type": "normfactor", "data": None}]
        samples = [{"name": "b", "data": background, "modifiers": free}]
        samples += [{"name": "s", "data": signal, "modifiers": mu}] if signal else []
        return {"name": name, "samples": samples}

    seen = {"SR": [410, 190], "SR_idle": [310], "CR": [2000]} | counts
    return json.dumps(
        {
            "channels": [
                channel("SR", [200, 100], [50, 0]),
                channel("SR_idle", [150], None),
                channel("CR", [1000], None),
            ],
            "observations": [{"name": name, "data": data} for name, data in seen.items()],
            "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}],
            "version": "1.0.0",
        }
    )


def converse(*requests, run=in_thread):
    """The replies to each request, up to the one that leaves nothing under way."""

    async def talk():
        replies, rested = [], asyncio.Event()

        def send(reply):
            replies[-1].append(reply)
            if reply.get("progress", 0) is None:
                rested.set()

        visit = Visit(PAGE, send, screen=Screen, run=run)
        for request in requests:
            replies.append([])
            rested.clear()
            visit.receive(request)
            await asyncio.wait_for(rested.wait(), 300)
        return replies

    return asyncio.run(talk())


def last(replies, kind):
    return {key: value for reply in replies for key, value in reply.get(kind, {}).items()}


@pytest.mark.parametrize(
    ("values", "signal"),
    [
        ({}, 10),
        ({"off": "a%2C b"}, 8),
        ({"off": "ZZ*"}, 7),
        ({"off": "ZZ*,gone", "signal_scale": 4}, 28),
    ],
)
def test_the_changes_reach_the_result_and_its_python(values, signal):
    """With nothing seen on a known background, the asymptotic q is 2 mu s."""
    frozen = ",".join(evaluate(PAGE, work.loaded, text=NOTHING_SEEN).floating)
    frozen = frozen.replace(", ", "%2C ")
    call = evaluator(PAGE, text=NOTHING_SEEN, freeze=frozen, **values)
    assert call(work.quick).limit.signal == pytest.approx(signal)
    exec("import stats_core as sc\n" + call(scripts.setup), script := {})
    for experiment in (call(work.subject).experiment, script["experiment"]):
        q = sc.hypotest(experiment, 0.1, method=sc.Asymptotic()).q
        assert q == pytest.approx(2 * 0.1 * signal, rel=1e-6)
    assert ("gone" in call(understood.changed)) == ("gone" in values.get("off", ""))


def test_a_change_reads_no_file_again(monkeypatch):
    reads, points = [], sc.read_signals
    monkeypatch.setattr(sc, "read_signals", lambda *a, **k: reads.append(1) or points(*a, **k))
    changes = [{"off": "SR_idle"}, {"signal_scale": "2"}, {"controls": "CR"}, {"blind": "1"}]
    opening = {"query": "example=own&tab=signals", "set": {"text": workspace()}}
    replies = converse(opening, *({"set": each} for each in changes))
    assert reads == [1]
    assert parse_qs(replies[-1][-1]["query"]).keys() == {"example", "tab", "signal_scale", "blind"}


def test_the_link_of_an_example_holds_its_changes():
    [replies] = converse({"query": "example=datacard&off=ee&tab=signals&blind=ture"})
    assert replies[-1]["query"] == "example=datacard&blind=1&off=ee&tab=signals"


def test_blinding_hides_whole_signal_regions_and_fits_the_control_region():
    reading = evaluate(PAGE, work.reading, text=workspace(), blind=True)
    np.testing.assert_array_equal(reading.yields.n, [math.nan] * 3 + [2000])
    expected = [400, 200, 300, 2000]
    assert reading.analysis.description.counts == pytest.approx(expected, rel=1e-4)
    assert sc.blinded(sc.read(workspace())).data.n[0] == pytest.approx(expected, rel=1e-4)


def test_a_blind_table_hides_a_row_without_signal_and_its_text():
    text = "region,n,s,b\nA,7771,2,1\nB,7772,0,1\n"
    [replies] = converse({"query": "example=own&blind=1", "set": {"text": text}})
    assert "777" not in str(last(replies, "html")) + str(last(replies, "charts"))
    assert "777" not in evaluate(PAGE, result_scripts.yields, text=text, blind=True)


def test_going_blind_takes_the_results_off_the_screen_at_once():
    seen, blind = converse(
        {"query": "example=own", "set": {"text": "n,s,b\n7771,200,7700\n"}}, {"set": {"blind": "1"}}
    )
    showing = {part for part, html in last(seen, "html").items() if "777" in html}
    assert showing
    assert {blind[0]["html"][part] for part in showing} == {""}
    assert not any(blind[0]["shown"][f"{figure}-plot"] for figure in last(seen, "charts"))


def report(**values):
    *_, replies = converse({"query": "example=own", "set": values}, {"download": [REPORT, ""]})
    return base64.b64decode(last(replies, "file")["data"]).decode()


def test_a_blind_report_is_the_same_whatever_the_signal_regions_saw(monkeypatch):
    """It holds every tab. The numbers of each chart stand in for its picture."""

    monkeypatch.setattr(Chart, "image", lambda chart, kind: chart_rows(chart).csv().encode())
    settings = {"blind": "1", "method": "asymptotic", "experiments": "10"}
    first = report(text=workspace(), **settings)
    assert first == report(text=workspace(SR=[977, 3], SR_idle=[55]), **settings)
    assert "2000" in first
    assert "fault in countlab" not in first


def test_the_report_holds_every_tab_and_fetches_nothing(monkeypatch):

    monkeypatch.setattr(Chart, "image", lambda chart, kind: b"<svg/>")
    html = report(text="region,n,s,b\n<script>$x$,0,2,1\n", signal_scale="2")
    headings = ["Result", "Fit", "Marginal against profile", "Settings"]
    assert re.findall("<h2>(.*?)</h2>", html) == headings
    assert "Many signals" not in html  # which only says how to give them
    assert "0.749" in html  # no events exclude 2.996 / s
    assert "&lt;script&gt;$x$" in html
    assert "<script" not in html
    assert set(re.findall(r'src="(.{5})', html)) == {"data:"}
    assert "not calculated" not in html


def test_a_part_that_fails_says_why_in_its_card_and_the_rest_finish(monkeypatch):
    def refuse(*_, **__):
        raise sc.InputError("statistic", "No prior can be made.")

    monkeypatch.setattr(sc, "compare_methods", refuse)
    [replies] = converse({"query": "example=own", "set": {"text": "n,s,b\n0,1,1\n"}})
    html = last(replies, "html")
    assert [part[-4:] for part, text in html.items() if "No prior" in text] == ["-why"]
    assert any("3.00" in text for text in html.values())
    assert replies[-1]["errors"] == []
    assert not any(last(replies, "stale").values())


def test_the_sensitivity_of_two_channels_follows_the_asimov_formula():
    found = evaluate(PAGE, outlook.outlook, text="n,s,b\n90,10,100\n60,20,50\n", max_exposure=4)
    q = sum(2 * ((s + b) * math.log1p(s / b) - s) for s, b in ((10, 100), (20, 50)))
    assert found.exposure[[0, -1]] == pytest.approx([0.5, 4])
    assert found.z_asimov == pytest.approx(np.sqrt(q * found.exposure), rel=1e-4)


def test_the_coverage_check_finds_that_asymptotics_miss_without_background():
    """Asymptotically no events exclude 1.92, and one excludes 3.65: so 2.5 is missed at n = 0."""
    call = evaluator(PAGE, text="n,s,b\n0,1,0\n0,1,0\n", true_mu=1.25, experiments=4000)
    found = call(coverage.coverage)
    assert found.coverage.item() == pytest.approx(stats.poisson.sf(0, 2.5), abs=0.013)
    assert "falls short of" in call(coverage.verdict)


def test_a_notebook_view_has_the_tabs_and_the_lists_of_names():
    view = countlab.view("analysis", text="region,n,s,b\nA,0,1,1\nB,0,3,2.5\n", tab="signals")
    assert "yields" not in view.charts
    [off] = (each for each in view.controls.select(pn.widgets.MultiChoice) if "off" in each.label)
    off.value = ["A"]
    view.content.select(pn.Tabs)[0].active = 0
    assert (view.state.off, view.state.tab) == ("A", "result")
    assert view.charts["yields"].x.categories == ("B",)


def test_the_control_regions_that_are_ticked_are_those_that_stay_in_sight():
    loaded = evaluate(PAGE, work.loaded, text=workspace())
    assert loaded.controls == loaded.safe_controls == ("CR",)


def test_with_every_fold_open_no_job_is_refused_for_want_of_a_place(monkeypatch):
    under_way, most = [], []

    async def run(call, **keywords):
        under_way.append(call)
        most.append(len(under_way))
        try:
            return await in_thread(call, **keywords)
        finally:
            under_way.remove(call)

    monkeypatch.setattr(jobs, "run", run)
    monkeypatch.setattr(reactive, "MAX_JOBS_AT_ONCE", 2)
    folds = {element: True for block, element in PAGE.ids.items() if isinstance(block, Fold)}
    opening = {"query": "example=own&method=asymptotic", "set": {"text": "n,s,b\n0,1,1\n"}}
    converse(opening, {"folds": folds}, run=None)
    assert max(most) == 2
    assert len(most) > 6


def test_a_link_from_before_the_tabs_keeps_every_setting():
    link = "example=events&constraint=log_normal&row=3&cl=0.9&rule=pcl&tested=nominal"
    [replies] = converse({"query": link})
    assert parse_qs(replies[-1]["query"]) == parse_qs(link)
    assert (replies[-1]["notes"], replies[-1]["errors"]) == ([], [])
    assert "The details here are for <strong>6 jets" in str(last(replies, "html"))
