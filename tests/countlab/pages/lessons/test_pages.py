"""The lesson pages' own functions, without a browser."""

import asyncio
import itertools
import re
from urllib.parse import parse_qsl

import numpy as np
import pytest

from countlab import jobs
from countlab.pages import (
    all_pages,
    basu,
    ensemble,
    magnitudes,
    neyman_scott,
    sn1987a,
    volume,
    wilks,
)
from countlab.plots.chart import Chart
from countlab.ui import Figure, Table, Text, evaluate
from countlab.ui.live.plots import LivePlot
from countlab.ui.live.visit import Visit
from countlab.ui.page import evaluator
from countlab.ui.state import assign, parse
from stats_core.lessons.likelihood_curves import Curve
from stats_core.lessons.sn1987a import MassCurves

LESSONS = [page for page in all_pages() if page.group == "Lessons"]


def corners(page, *names, **fixed):
    ends = [page.parameters[name].bounds for name in names]
    return [
        pytest.param(page, values, id=f"{page.path}{values}")
        for corner in itertools.product(*ends)
        for values in [{**dict(zip(names, corner, strict=True)), **fixed}]
    ]


CORNERS = [
    *corners(volume.PAGE, "n", "m", "t_on", "t_off", "s"),
    *corners(volume.PAGE, "sigma_s", "sigma_b", "rho", "at", model="normal"),
    *corners(volume.PAGE, "c", "g", "h", "at", model="banana"),
    *corners(basu.PAGE, "balls", "draws", "drawn"),
    *corners(basu.PAGE, "minority", balls=10_000, phi=5001, theta="green"),
    *corners(ensemble.PAGE, "students", s=1, b=0.1, tau=0.1, rule="plain", names="a\n"),
    *corners(neyman_scott.PAGE, "sources", "repeats", "sigma"),
    *corners(magnitudes.PAGE, "alpha", "alpha_prime", "m0", size=30, surveys=10, plug_in=True),
    *corners(magnitudes.PAGE, "n0", size=10_000, surveys=10),
    *corners(wilks.PAGE, "p1", "n", p=6, example="mixed", replications=1000),
    *(
        corner
        for example in ("exponential", "uniform", "mixed", "cubic", "nuisance")
        for corner in corners(wilks.PAGE, "p", "n", example=example, replications=1000)
    ),
    pytest.param(sn1987a.PAGE, {"max_offset": 0.5, "accreted_mass": 0.1, "mass": 20}, id="sn1987a"),
]


def outputs(page, values):
    """Every live text, chart and table of the page."""
    call = evaluator(page, **values)
    for block in page.ids:
        for kind, name in (Text, "content"), (Figure, "chart"), (Table, "rows"):
            if isinstance(block, kind) and callable(getattr(block, name)):
                yield call(getattr(block, name))


@pytest.mark.parametrize(("page", "values"), CORNERS)
def test_every_corner_gives_pictures_and_finished_text(page, values):
    for output in outputs(page, values):
        if isinstance(output, Chart):
            for axis in output.x, output.y:
                if axis.low is not None and axis.high is not None:
                    assert -np.inf < axis.low < axis.high < np.inf, output.title
            numbers = [part for layer in output.layers for part in layer.outline()]
            assert not np.isinf(np.concatenate(numbers)).any(), output.title
        else:
            assert not re.search(r"\b(nan|inf|none)\b|\{\{", str(output))


@pytest.mark.parametrize("page", LESSONS, ids=lambda page: page.path)
def test_things_to_try_set_real_controls(page):
    prose = "".join(str(block.content) for block in page.ids if isinstance(block, Text))
    queries = re.findall(rf'href="\.{page.path}\?([^"]+)"', prose.replace("&amp;", "&"))
    assert len(queries) in (2, 3)
    for name, text in parse_qsl("&".join(queries)):
        assert parse(page.parameters[name], text) != page.parameters[name].default


@pytest.mark.parametrize("page", LESSONS, ids=lambda page: page.path)
def test_share_keeps_the_answer_to_predict_back(page):
    async def share():
        replies = []
        visit = Visit(page, replies.append)
        visit.receive({"query": f"guess={page.prediction.right}&present=1"})
        visit.receive({"share": "http://host/page"})
        visit.close()
        return replies[-1]

    reply = asyncio.run(share())
    assert reply["share"]["link"] == "http://host/page"
    assert f"guess={page.prediction.right}" in reply["query"]  # one's own reload keeps it


def test_the_rounds_of_a_class_are_added_up():
    state = ensemble.PAGE.state(names="a\nb\nc\n", students=3, seed=4)
    assign(state, {"students": 0, "seed": 9, "names": ""})
    assert state.rounds == "4:3"
    call = evaluator(ensemble.PAGE, cl=0.68, seed=4, students=50, rounds="4:50")
    misses = int(re.search(r"(\d+) missed", call(ensemble.headline).striptags())[1])
    assert f"missed in {2 * misses} of 100 experiments" in call(ensemble.tally).striptags()


def test_a_smaller_urn_takes_its_contents_with_it():
    assert evaluate(basu.PAGE, basu.Urn, balls=10) == basu.Urn(10, 4, "red", 6)


def test_the_boundary_is_explained_where_the_approximation_is_hidden():
    assert "approximation are hidden" in evaluate(volume.PAGE, volume.notice, m=0)
    assert evaluate(volume.PAGE, volume.slice_chart, m=0).layers[1].x.size == 0


@pytest.mark.parametrize(
    "chart", [magnitudes.small_chart, magnitudes.slope_chart], ids=lambda chart: chart.__name__
)
def test_the_plug_in_switch_changes_data_without_rebuilding_a_plot(chart):
    study = evaluate(magnitudes.PAGE, magnitudes.run, size=30, surveys=10)
    plot = LivePlot("surveys")
    plot.update(chart(study, plug_in=False))
    update = plot.update(chart(study, plug_in=True))
    assert update["buffers"]
    assert "document" not in update


def test_the_slow_lessons_are_computed_once_for_a_class():
    slow = [sn1987a.PAGE.results[name] for name in ("cooling", "accretion", "priors")]
    assert all(result.shared for result in [*slow, magnitudes.PAGE.results["study"]])


def test_each_supernova_model_shows_when_ready_and_the_prior_scan_follows(monkeypatch):
    asked, replies = {}, []
    curve = Curve(np.linspace(0, 20, 401), -np.linspace(0, 20, 401))  # 95% lies below ln 20

    async def run(call, on_progress, share):
        asked[call.func.__name__] = asyncio.get_running_loop().create_future()
        return await asked[call.func.__name__]

    async def finish(model):
        asked[f"fit_{model}"].set_result(MassCurves(model, 5, 0.5, curve, curve, ()))
        await asyncio.sleep(0.01)
        return "".join(text for reply in replies for text in reply.get("html", {}).values())

    async def scenario():
        visit = Visit(sn1987a.PAGE, replies.append)
        visit.receive({"query": ""})
        await asyncio.sleep(0.01)
        shown = await finish("cooling")
        assert "the 95% limit is <strong>3.0 eV" in shown
        assert "With accretion it is" not in shown
        assert list(asked) == ["fit_cooling", "fit_accretion"]
        assert "With accretion it is" in await finish("accretion")
        await asyncio.sleep(0.01)
        assert "vary_prior" in asked
        visit.close()

    monkeypatch.setattr(jobs, "run", run)
    asyncio.run(scenario())
