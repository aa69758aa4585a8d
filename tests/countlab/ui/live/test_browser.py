"""The Compare page, and through it the shell, in a real browser."""

import csv
import io
import json
import re
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from scipy import stats

from countlab.pages import all_pages

expect.set_options(timeout=30_000)

# p0, p1, CLb, CLs and power at s = 10, b = 20, tau = 1, sigma_rel = 0.2 and q = -2, from an
# independent summation over outcomes.
OPENING = {
    "gamma-marginal": [0.126435, 0.384351, 0.873565, 0.439980, 0.437315],
    "poisson-profile": [0.077863, 0.495756, 0.922137, 0.537617, 0.461866],
    "log-normal-marginal": [0.114452, 0.351414, 0.885548, 0.396832, 0.472335],
    "log-normal-profile": [0.067177, 0.471902, 0.932823, 0.505886, 0.513535],
}
MARKER = """name => {
    const view = Bokeh.index.roots.find((view) => view.model.name?.startsWith(name))
    const {location} = view.model.center.find((model) => model.name?.endsWith("grip"))
    const {left, top} = view.el.getBoundingClientRect()
    const x = (q) => left + view.frame.x_scale.compute(q)
    return {location, x: x(location), perUnit: x(1) - x(0), y: top + 60}
}"""


def row(tab, name, method="Exact"):
    return tab.block(name).locator("tr", has_text=method).locator("td").all_inner_texts()


def words(tab, name):
    return " ".join(tab.text(name).split())


def picture(tab, name):
    return tab.block(name).locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def test_the_opening_view_is_right_and_fits_the_window(visit):
    tab = visit("/")
    for name, expected in OPENING.items():
        p0, _, *rest = row(tab, name)
        assert [p0, *rest] == [f"{value:#.3g}" for value in expected]
        box = tab.block(name).bounding_box()
        assert box["y"] + box["height"] <= 900
    assert "n = 28 Plain 1.97 CLs 2.02 PCL 1.97" in words(tab, "gamma-marginal")
    assert "n = 27 Plain 1.85 CLs 1.89 PCL 1.85" in words(tab, "log-normal-marginal")

    tab.block("gamma-marginal").get_by_role("link", name="n = 28").click()
    tab.page.wait_for_url("**/limits?**")
    tab.settle(jobs=False)
    assert tab.control("n").locator("[type=text]").input_value() == "28"
    assert tab.page.locator("#problems").inner_text() == ""


def test_each_slider_redraws_its_plots_by_keyboard(visit):
    tab = visit("/")
    history = tab.page.evaluate("history.length")
    for label, changed in [
        ("s, expected signal", [True] * 4),
        ("b, expected background", [True] * 4),
        ("τ, control exposure", [True, True, False, False]),
        ("uncertainty on b", [False, False, True, True]),
        ("q, observed value", [True] * 4),
    ]:
        before = [(row(tab, name), picture(tab, name)) for name in OPENING]
        tab.page.get_by_role("slider", name=label).press("PageUp")
        tab.settle()
        tab.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 50)))"
        )
        for name, (numbers, drawn), expected in zip(OPENING, before, changed, strict=True):
            assert (row(tab, name) != numbers) == expected
            assert picture(tab, name) != drawn or not expected
    tab.page.wait_for_url(re.compile("q="))
    assert set(tab.query()) == {"s", "b", "tau", "sigma_rel", "q"}
    assert tab.page.evaluate("history.length") == history
    tab.press("Reset")
    tab.settle()
    assert row(tab, "gamma-marginal")[0] == "0.126"


def test_dragging_the_marker_collapses_only_the_plain_limit(visit):
    tab = visit("/")
    marker = tab.page.evaluate(MARKER, "gamma-marginal")
    tab.page.mouse.move(marker["x"], marker["y"])
    tab.page.mouse.down()
    tab.page.mouse.move(marker["x"] + 13.5 * marker["perUnit"], marker["y"], steps=10)
    tab.page.mouse.up()
    tab.settle()
    assert tab.page.evaluate(MARKER, "poisson-profile")["location"] == pytest.approx(11.5, abs=0.3)
    tab.set("q", 12)
    tab.settle()
    assert "n = 10 Plain empty CLs 0.641 PCL 0.491" in words(tab, "gamma-marginal")
    assert "n = 10 Plain empty CLs 0.600 PCL 0.469" in words(tab, "log-normal-marginal")

    # Past the last count there are no limits, and the page offers the way back.
    tab.set("q", 25)
    tab.block("gamma-marginal").get_by_role("button", name="Move q to 20").click()
    expect(tab.block("gamma-marginal")).to_contain_text("Limit on μ, n = 0")


def test_a_burst_of_moves_builds_no_backlog(visit):
    tab = visit("/?s=3")
    requests = tab.slider("s").evaluate("""async (slider) => {
        let count = 0
        const send = WebSocket.prototype.send
        WebSocket.prototype.send = function (data) {
            count += data.includes("set")
            return send.call(this, data)
        }
        for (let value = 50; value >= 10; value -= 0.5) {
            slider.value = value
            slider.dispatchEvent(new Event("input", {bubbles: true}))
        }
        while (document.documentElement.matches(".asking")) await new Promise(requestAnimationFrame)
        return count
    }""")
    tab.settle()
    assert requests == 2  # the first value, then the last
    assert "Exact 0.126 " in words(tab, "gamma-marginal")
    assert "CLs 2.02" in words(tab, "gamma-marginal")


def test_bad_values_are_explained_as_text_and_good_ones_kept(visit):
    tab = visit("/?b=<img src=x onerror=alert(1)>&tau=-1&q=12")
    problems = tab.page.locator("#problems")
    assert "<img src=x" in problems.inner_text()
    assert "tau must be at least 0.01" in problems.inner_text()
    assert tab.query() == {"q": "12"}
    tab.set("s", "-4")
    tab.settle()
    assert "s must be at least 0.01" in tab.error("s")
    assert "CLs 0.641" in words(tab, "gamma-marginal")
    tab.set("s", "10,0")
    tab.settle()
    assert tab.error("s") == problems.inner_text() == ""


def test_the_second_tab_has_its_own_observed_values(visit):
    tab = visit("/?q0=9&q1=4")
    tab.page.get_by_role("tab").first.press("ArrowRight")
    tab.settle()
    assert row(tab, "discovery", "Asymptotic")[:2] == [f"{stats.norm.sf(3):.3g}", "3.00"]
    assert row(tab, "exclusion", "Asymptotic")[0] == f"{stats.norm.sf(2):.3g}"
    before = row(tab, "discovery")
    tab.set("constraint", "on_off")
    tab.settle()
    assert row(tab, "discovery") != before
    assert tab.control("tau").is_visible()
    assert not tab.control("sigma_rel").is_visible()


def test_downloads_sharing_and_copying_work_on_plain_http_under_a_prefix(visit, serving):
    with serving("--prefix", "/class", "--allow-origin", "classroom.test") as url:
        url = url.replace(urlsplit(url).hostname, "classroom.test")
        tab = visit(f"{url}/?s=10&seed=7")
        assert not tab.page.evaluate("isSecureContext")
        for kind, start in {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG"}.items():
            assert tab.download("gamma-marginal", kind).startswith(start)
        rows = csv.reader(io.StringIO(tab.download("gamma-marginal", "csv").decode("utf-8-sig")))
        tail = [float(y) for series, _, y, *_inputs in rows if series == "Background only, tail"]
        assert sum(tail) == pytest.approx(OPENING["gamma-marginal"][0], abs=2e-4)
        assert json.loads(tab.download("gamma-marginal", "json"))["inputs"]["seed"] == 7

        tab.block("gamma-marginal").locator("summary").click()
        tab.block("gamma-marginal").get_by_role("button", name="Copy the Python").click()
        tab.page.get_by_role("button", name=re.compile("^Cop(y|ied)$")).click()
        tab.page.keyboard.press("Escape")
        field = tab.control("s").locator("[type=text]")
        field.press("ControlOrMeta+v")
        assert "sc.on_off(s=10.0, tau=1.0, n=0.0, m=20.0" in field.input_value()
        field.fill("10")

        tab.press("Present")
        tab.press("Share")
        expect(tab.page.locator("#share-link")).to_have_text(f"{url}/?seed=7")
        assert tab.page.locator("#qr").is_visible()
        assert not tab.page.get_by_text("More settings").is_visible()
        onward = tab.page.get_by_role("link", name="Limits", exact=True, include_hidden=True)
        assert onward.get_attribute("href") == f"{url}/limits?present=1"
        tab.page.close()


def test_pages_come_back_after_a_restart(visit, serving):
    with serving() as url:
        tab = visit(f"{url}/?b=5")
        other = visit(f"{url}/analysis?example=own")
        table = b"region,n,s,b\nAlcove,4,2,3\n"
        other.set("content", {"name": "mine.csv", "mimeType": "text/csv", "buffer": table})
        expect(other.page.locator("#content")).to_contain_text("Alcove")
        other.settle()
        other.page.evaluate("window.beforeRestart = true; scrollTo(0, 300)")
    expect(tab.page.locator("#offline")).to_contain_text("connection was lost")
    tab.set("b", 20)  # while there is no server
    tab.set("q", 12)
    with serving("--port", str(urlsplit(url).port)):
        expect(tab.block("gamma-marginal")).to_contain_text("0.641")
        assert tab.query() == {"q": "12"}
        other.page.wait_for_function("!window.beforeRestart")
        expect(other.page.locator("#content")).to_contain_text("Alcove")
        expect(other.control("content")).to_contain_text("mine.csv")
        other.page.wait_for_function("Math.abs(scrollY - 300) < 1")  # Firefox gives fractions
        for each in (tab, other):
            each.page.close()
            each.faults[:] = [fault for fault in each.faults if "/health" not in fault]


def test_a_phone_shows_a_slider_and_its_plot_together_in_the_dark(visit, browser):
    tab = visit("/", viewport={"width": 390, "height": 844}, has_touch=True, color_scheme="dark")
    ink = "Bokeh.documents.at(-1).get_model_by_name('x axis').major_label_text_color"
    assert tab.page.evaluate(ink) == "#9aa2b6"
    tab.press("Dark theme")
    assert tab.page.evaluate(ink) == "#6b7285"
    expect(tab.slider("s")).to_be_in_viewport()
    expect(tab.block("gamma-marginal").locator(".canvas")).to_be_in_viewport(ratio=1)
    menu = tab.page.get_by_role("button", name="Pages")
    (menu.tap if browser.browser_type.name == "chromium" else menu.click)()  # Firefox has no touch
    assert tab.page.get_by_role("navigation").get_by_role("link").count() == len(all_pages())


def test_panel_serve_shows_any_page(visit):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    app = Path(__file__).parents[4] / "app"
    command = [sys.executable, "-m", "panel", "serve", app, "--address", "127.0.0.1"]
    command += ["--port", str(port), "--allow-websocket-origin", f"127.0.0.1:{port}"]
    with subprocess.Popen(
        command, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert any("running at" in line for line in server.stdout)
            tab = visit(f"http://127.0.0.1:{port}/app?q=12")
            assert "CLs 0.641" in words(tab, "gamma-marginal")
            tab.block("gamma-marginal").get_by_role("link", name="n = 10").click()
            expect(tab.page.get_by_role("heading", level=1)).to_have_text("Limits")
            tab.settle(jobs=False)
            assert tab.control("n").locator("[type=text]").input_value() == "10"
            tab.page.close()
        finally:
            server.terminate()
            server.communicate()  # it stops only if it can still print
