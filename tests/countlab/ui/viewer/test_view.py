"""`countlab.view` in a script: its state, its widgets and its results."""

import asyncio
import threading

import holoviews as hv
import panel as pn
import param
import pytest
from bokeh.plotting import figure

import countlab
import stats_core as sc
from countlab.pages import all_pages
from countlab.ui.viewer.layout import Layout
from countlab.ui.viewer.threads import in_thread


def text(component):
    return " ".join(pane.object for pane in pn.panel(component).select(pn.pane.HTML))


def widget(view, label):
    widgets = view.controls.select(pn.widgets.Widget)
    return next(each for each in widgets if (each.label or "").startswith(label))


@pytest.fixture(scope="module")
def compare():
    view = countlab.view("compare", q=12)
    pn.panel(view).get_root()  # so that every change is drawn too
    return view


def test_it_is_made_of_panel_widgets_and_holoviews_plots(compare):
    assert isinstance(compare.state, param.Parameterized)
    assert compare.controls.select(pn.widgets.FloatSlider)
    [plot] = compare["gamma-marginal"].select(pn.pane.HoloViews)
    assert isinstance(plot.object, hv.DynamicMap)
    assert "0.641" in text(compare["gamma-marginal"])  # the CLs limit for n = 10, summed elsewhere
    assert "<math" in text(compare)


def test_state_widgets_and_results_follow_each_other(compare):
    compare.state.q = -2
    assert widget(compare, "q,").value == "-2"
    assert "0.440" in text(compare["gamma-marginal"])  # CLs in the opening view
    widget(compare, "σ").value = "30%"
    assert compare.state.sigma_rel == 0.3
    compare.controls.select(pn.widgets.FloatSlider)[0].value = 4.5
    assert (compare.state.s, widget(compare, "s,").value) == (4.5, "4.5")
    widget(compare, "Rare search").param.trigger("clicks")
    assert (compare.state.s, compare.state.b) == (3, 0.5)


def test_a_slip_fades_the_results_and_stays_text(compare):
    before = compare.state.b
    widget(compare, "b,").value = "<i>25q"
    assert compare.state.b == before
    assert "&lt;i&gt;25q" in text(compare.content)
    assert any(each.styles.get("opacity") == "0.4" for each in compare.content)
    downloads = compare.content.select(pn.widgets.FileDownload)
    assert {each.disabled for each in downloads} == {True}
    widget(compare, "b,").value = "25"
    assert {each.disabled for each in downloads} == {False}
    assert "25q" not in text(compare.content)
    assert not any(each.styles.get("opacity") == "0.4" for each in compare.content)


def test_a_setting_that_changes_nothing_is_named():
    view = countlab.view("limits", method="asymptotic")
    view.state.b = 7
    assert "b is not used" in text(view.content)
    view.state.model = "known"
    assert "is not used" not in text(view.content)


def test_views_share_no_state(compare):
    other = countlab.view("neyman_scott", sources=7)
    assert (other.state.sources, countlab.view("neyman-scott").state.sources != 7) == (7, True)
    assert other.charts.keys().isdisjoint(compare.charts)


@pytest.mark.parametrize(
    ("page", "values", "message"),
    [("limit", {}, "limits"), ("compare", {"sigma": 1}, "sigma_rel"), ("compare", {"b": -1}, "-1")],
)
def test_bad_input_is_named(page, values, message):
    with pytest.raises(sc.InputError, match=message):
        countlab.view(page, **values)


@pytest.mark.parametrize("page", all_pages(), ids=lambda page: page.path)
def test_every_page_can_be_laid_out(page):
    layout = Layout(page, page.state(), ask=None)
    assert layout.controls().select(pn.widgets.Widget)
    assert layout.stack(page.content).select(pn.pane.HoloViews)


def test_cancelled_work_ends_at_its_next_report():
    started, ended = threading.Event(), threading.Event()

    def endless(progress):
        try:
            while True:
                progress(0.5)
                started.set()
                ended.wait(0.01)
        finally:
            ended.set()

    async def cancel():
        task = asyncio.create_task(in_thread(endless, lambda fraction: None, share=False))
        await asyncio.to_thread(started.wait)
        task.cancel()
        return await asyncio.to_thread(ended.wait, 60)

    assert asyncio.run(cancel())


def test_a_slider_ends_where_other_settings_require():
    view = countlab.view("basu", balls=500)
    slider = view.controls.select(pn.widgets.FloatSlider)[1]
    slider.value = slider.end
    assert view.state.minority == 249


def test_the_axes_follow_the_numbers():
    view = countlab.view("compare")
    drawn = view["gamma-marginal"].get_root().select_one({"type": figure})
    before = drawn.x_range.start
    view.state.s = 40
    layout = view.charts["gamma-marginal"].layout
    assert layout.x.ends[0] < 2 * before < 0
    assert (drawn.x_range.start, drawn.x_range.end) == pytest.approx(layout.x.ends)
    assert drawn.y_range.end == pytest.approx(layout.y.ends[1])
    drawn.x_range.start = -50  # as by a zoom
    view.state.q = -3
    assert drawn.x_range.start == -50
