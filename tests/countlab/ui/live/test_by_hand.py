"""Plots and controls under a mouse and under fingers, on a projector, and in an iframe."""

import html
import re
from contextlib import contextmanager
from importlib.resources import files

import pytest
from playwright.sync_api import expect
from scipy import stats

expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 360, "height": 900}, "has_touch": True, "is_mobile": True}
PLOT = """name => {
    const view = Bokeh.index.roots.find((view) => view.model.name?.startsWith(name))
    const {left, top} = view.el.getBoundingClientRect()
    const {x_range: x, y_range: y, renderers} = view.model
    const {x_scale, y_scale} = view.frame
    return {
        x: [x.start, x.end], y: [y.start, y.end],
        left: left + x_scale.compute(x.start), right: left + x_scale.compute(x.end),
        bottom: top + y_scale.compute(y.start), top: top + y_scale.compute(y.end),
        hidden: renderers.filter((each) => !each.visible).length,
    }
}"""


class Plot:
    """A plot with linear axes, as it stands now."""

    def __init__(self, tab, name="gamma-marginal"):
        tab.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        vars(self).update(tab.page.evaluate(PLOT, name))

    def pixel(self, x, up):
        """The place of the value `x`, a share `up` of the way up the frame."""
        along = (x - self.x[0]) / (self.x[1] - self.x[0])
        return self.left + along * (self.right - self.left), self.bottom + up * (
            self.top - self.bottom
        )


def value(tab, name):
    tab.settle(jobs=False)
    return float(tab.control(name).locator("[type=text]").input_value())


@contextmanager
def fingers(tab):
    """`move(start, ..., end)` puts fingers down, moves them and lifts them."""
    session = tab.page.context.new_cdp_session(tab.page)

    def send(kind, places):
        points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(places)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def move(*strokes):
        send("touchStart", [start for start, _ in strokes])
        for step in range(1, 9):
            part = step / 8
            send(
                "touchMove",
                [[a + part * (b - a) for a, b in zip(*stroke, strict=True)] for stroke in strokes],
            )
        send("touchMove", [end for _, end in strokes])
        send("touchEnd", [])

    yield move
    session.detach()


def test_a_plot_under_the_mouse(visit, tmp_path):
    tab = visit("/?sigma_rel=0")
    mouse, readout = tab.page.mouse, tab.page.locator("#readout")

    # The marker drags from anywhere along it, and after a pause.
    for start, end, up, pause in ((-2, 5, 0.03, 0), (5, -8, 0.97, 0), (-8, 10, 0.4, 450)):
        plot = Plot(tab)
        mouse.move(*plot.pixel(start, up))
        mouse.down()
        tab.page.wait_for_timeout(pause)
        mouse.move(*plot.pixel(end, up), steps=3)
        mouse.up()
        assert value(tab, "q") == pytest.approx(end, abs=0.3)
        tab.set("q", end)
        tab.settle(jobs=False)

    # With a known b, the outcome n = 20 has q = 20 - 40 ln 1.5.
    known = Plot(tab, "log-normal-marginal")
    mouse.move(*known.pixel(3.781, 0.1))
    expect(readout).to_contain_text("3.781")
    for name, mean in (("Background only", 20), ("Signal + background", 30)):
        expect(readout).to_contain_text(f"{name}, exact{stats.poisson.pmf(20, mean):.4g}")

    # A zoom keeps the value under the pointer, and outlasts a slider's move.
    whole = Plot(tab)
    mouse.move(*(place := whole.pixel(-10, 0.5)))
    tab.page.keyboard.down("Control")
    mouse.wheel(0, -100)
    tab.page.keyboard.up("Control")
    reset = tab.block("gamma-marginal").get_by_role("button", name="Reset the zoom")
    expect(reset).to_be_visible()
    zoomed = Plot(tab)
    assert zoomed.x[1] - zoomed.x[0] == pytest.approx((whole.x[1] - whole.x[0]) / 1.6)
    assert zoomed.pixel(-10, 0.5) == pytest.approx(place, abs=3)
    mouse.down()
    mouse.move(*zoomed.pixel(-15, 0.5), steps=3)
    mouse.up()
    panned = Plot(tab)
    assert panned.x == pytest.approx([x + 5 for x in zoomed.x], abs=0.3)
    tab.page.get_by_role("button", name=re.compile("^Toys")).click()
    tab.set("s", 30)
    tab.settle(jobs=False)
    after = Plot(tab)
    assert (after.x, after.y) == (panned.x, panned.y)
    assert after.hidden == Plot(tab, "poisson-profile").hidden == 2
    reset.click()
    assert Plot(tab).x[0] < 2 * whole.x[0]  # the range of the new s, not of the old one

    tab.press("Share")
    tab.page.get_by_text("Embed a figure").click()
    tab.page.get_by_label("Figure", exact=True).select_option("poisson-profile")
    tab.page.get_by_role("checkbox", name="b, expected").uncheck()
    snippet = tab.page.locator("#embed-snippet").inner_text()
    assert "s=30" in snippet
    assert 'embed=poisson-profile&sliders=s"' in html.unescape(snippet)

    (slides := tmp_path / "slides.html").write_text(snippet, encoding="utf-8")
    page = tab.page.context.new_page()
    page.goto(slides.as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator("[data-name=poisson-profile] .methods")).to_be_visible()
    shown = frame.locator(".bk-Plot, [type=range]:visible")
    expect(shown).to_have_count(2)
    for each in shown.all():
        assert each.evaluate("(each) => each.getBoundingClientRect().bottom <= innerHeight")
    assert shown.last.bounding_box()["height"] > 150
    assert frame.locator("html").evaluate("(html) => html.scrollHeight") <= 400


def test_a_phone_under_fingers(visit):
    tab = visit("/?q=12", **PHONE)
    gaps = """(cells) => cells.map((cell) => {
        const text = document.createRange()
        text.selectNodeContents(cell)
        return text.getBoundingClientRect().left - cell.getBoundingClientRect().left
    })"""
    assert min(tab.page.locator(".methods tbody td:visible").evaluate_all(gaps)) > 8

    menu = tab.page.get_by_role("button", name="Pages")
    for close in (
        lambda: tab.page.keyboard.press("Escape"),
        lambda: tab.page.touchscreen.tap(5, 895),
    ):
        menu.tap()
        expect(menu).to_have_attribute("aria-expanded", "true")
        close()
        expect(menu).to_have_attribute("aria-expanded", "false")

    with fingers(tab) as move:
        plot = Plot(tab)
        move((plot.pixel(12, 0.1), plot.pixel(0, 0.1)))
        assert value(tab, "q") == pytest.approx(0, abs=0.5)
        move(
            *(
                (plot.pixel(-15 + 3 * side, 0.5), plot.pixel(-15 + 6 * side, 0.5))
                for side in (-1, 1)
            )
        )
        zoomed = Plot(tab)
        assert zoomed.x[1] - zoomed.x[0] == pytest.approx((plot.x[1] - plot.x[0]) / 2, rel=0.1)

        box = tab.slider("s").bounding_box()
        x, y = box["x"] + 0.75 * box["width"], box["y"] + box["height"] / 2
        move(((x - 100, y), (x, y)))
        dragged = value(tab, "s")
        assert dragged == pytest.approx(39, abs=3)
        move(((x - 100, y), (x - 97, y - 70)))
        tab.page.wait_for_function("document.querySelector('#controls').scrollTop > 0")
        assert value(tab, "s") == dragged

        # Even a zoomed plot lets the page scroll.
        x, y = zoomed.pixel(-15, 0.1)
        move(((x, y), (x, y - 100)))
        tab.page.wait_for_function("scrollY > 0")


def test_a_wide_table_on_a_phone_names_every_number(visit):
    tab = visit("/coverage?model=known", **PHONE)
    table = tab.block("worst-cases").locator("table")
    expect(table.locator("td").last.locator(".cell-heading")).to_have_text("Asymptotic")
    assert table.evaluate(
        "(table) => table.parentElement.scrollWidth <= table.parentElement.clientWidth"
    )

    # Its own key hides one curve of one plot.
    tab.press("Controls")
    tab.block("false-discoveries").get_by_role("button", name="Marginal").tap()
    assert [Plot(tab, name).hidden for name in ("false-discoveries", "coverage-against-b")] == [
        1,
        0,
    ]


def test_long_names_keep_the_words_that_tell_them_apart(browser):
    names = [
        f"shape_mcstat_{sample}_{region}_obs_cuts[0]"
        for sample in ("diboson3LLow", "diboson3LISR", "top")
        for region in ("CRlow", "SRlow", "SRISR")
    ]
    page = browser.new_page()
    page.add_script_tag(content=(files("countlab.ui.live") / "assets/names.js").read_text("utf-8"))
    for room in range(3, 45):
        short = page.evaluate("([names, room]) => cutApart(names, room)", [names, room])
        assert len(set(short)) == len(names)
        if room >= 22:
            assert max(map(len, short)) <= room
            for name, label in zip(names, short, strict=True):
                assert all(word in label for word in name.split("_")[2:4])


def test_a_projector_shows_what_the_teaching_guide_points_to(visit):
    tab = visit("/", viewport={"width": 1280, "height": 720})
    tab.press("Present")
    tab.page.evaluate("document.querySelector('#logout').hidden = false")
    tab.settle()
    size = "(element) => parseFloat(getComputedStyle(element).fontSize)"
    figure = tab.block("gamma-marginal")
    assert figure.locator("tbody td").first.evaluate(size) > figure.locator("h2").evaluate(size)
    assert tab.page.locator("header").evaluate("(header) => header.scrollWidth <= innerWidth")
    expect(tab.slider("q")).to_be_in_viewport()

    def figures_in_view(count):
        figures = tab.page.locator("figure:visible")
        expect(figures).to_have_count(count)
        for each in figures.all():
            expect(each).to_be_in_viewport(ratio=1)

    tab.set("q", 12)
    tab.settle()
    overflows = "(all) => all.some((each) => each.scrollWidth > each.clientWidth)"
    assert not tab.page.locator(".scroller:visible").evaluate_all(overflows)
    assert tab.page.locator(".stacked").count() == 0
    figures_in_view(4)
    address = tab.page.url.partition("?")[0]
    tab.page.goto(f"{address}volume?model=banana")  # as the guide's links do
    tab.settle()
    assert tab.query() == {"model": "banana", "present": "1"}
    figures_in_view(4)
    tab.page.goto(f"{address}sn1987a?mass=15#events")
    tab.settle(jobs=False)
    expect(tab.block("events")).to_be_in_viewport(ratio=1)
    tab.press("Present")
    tab.page.goto(f"{address}volume")
    tab.settle()
    assert tab.query() == {}


def test_a_saved_figure_is_interactive_offline(visit, tmp_path):
    tab = visit("/volume")
    (path := tmp_path / "curves.html").write_bytes(tab.download("curves", "html"))
    tab.page.context.set_offline(True)
    page, requests = tab.page.context.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    kinds = page.evaluate("[...Bokeh.documents[0].all_models].map((model) => model.type)")
    assert {"HoverTool", "WheelZoomTool", "PanTool", "ResetTool", "Legend"} <= set(kinds)
    assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
