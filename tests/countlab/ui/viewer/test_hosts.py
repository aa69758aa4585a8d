"""`countlab.view` in a real JupyterLab, and inside a user's own Panel app."""

import contextlib
import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

TIMEOUT_MS = 120_000
MARKER_IS_AT = """q => Bokeh.documents.some(
    document => [...document.all_models].some(model => model.type == "Span" && model.location == q)
)"""
RATIO_IS_WIDE = """() => window.Bokeh?.documents.some(
    document => [...document.all_models].some(
        model => model.left?.[0]?.axis_label == "Data / pred." && model.inner_width > 500
    )
)"""
CHART = """
from countlab.plots.chart import Chart, Line
Chart([Line([0, 1], [1, 0])]).holoviews()
"""
APP = """
import panel as pn
import countlab

def app():
    view = countlab.view("compare", q=12)
    echo = pn.pane.Str(pn.bind("q is now {:g}".format, view.state.param.q))
    both = pn.Row(view.controls, view["gamma-marginal"])
    return pn.Column(echo, both, sizing_mode="stretch_width")
"""


@contextlib.contextmanager
def hosted(browser, folder, *arguments):
    """A tab at the first loopback address that the program prints."""
    home = str(folder / ".home")
    homes = dict.fromkeys(("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"), home)
    with (
        subprocess.Popen(
            [sys.executable, "-u", *arguments],
            cwd=folder,
            env=os.environ | homes,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process,
        browser.new_context(viewport={"width": 1440, "height": 1200}) as context,
    ):
        try:
            found = (re.search(r"http://127\.0\.0\.1:[1-9]\S+", line) for line in process.stdout)
            context.set_default_timeout(TIMEOUT_MS)
            # Panel asks a CDN for style sheets, which it can do without.
            context.route(re.compile(r"^https://"), lambda route: route.abort())
            page = context.new_page()
            page.goto(next(filter(None, found))[0])
            yield page
        finally:
            process.terminate()
            process.communicate()


def shows(page, words):
    expect(page.get_by_text(words).first).to_be_visible(timeout=TIMEOUT_MS)


def use(page):
    """The limits are those for n = 10 and n = 28, summed independently of this package."""
    shows(page, "0.641")
    field = page.get_by_label("q, observed value").first
    field.fill("-2")
    field.press("Enter")
    shows(page, "q is now -2")
    shows(page, "2.02")
    page.locator(".bk-Figure .bk-events").last.click()  # which moves the marker
    expect(field).not_to_have_value("-2", timeout=TIMEOUT_MS)
    page.wait_for_function(MARKER_IS_AT, arg=float(field.input_value()))


def test_inside_a_panel_app(browser, tmp_path):
    serve = (
        "fit = lambda: countlab.view('analysis', tab='fit')\n"
        "server = pn.serve({'/': app, '/fit': fit}, address='127.0.0.1', port=0,"
        " websocket_origin='*', show=False, start=False, verbose=False)\n"
        "server.start(); print(f'http://127.0.0.1:{server.port}/'); server.io_loop.start()"
    )
    (tmp_path / "mine.py").write_text(APP + serve)
    with hosted(browser, tmp_path, "mine.py") as page:
        use(page)
        page.goto(f"{page.url}fit")
        page.wait_for_function(RATIO_IS_WIDE)  # a chart of two panels, which arrives late


def test_in_jupyterlab(browser, tmp_path):
    pytest.importorskip("jupyterlab")
    cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    sources = {"chart": CHART, "view": APP + "app()"}
    notebook = {
        "cells": [cell | {"id": name, "source": source} for name, source in sources.items()],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    (tmp_path / "mine.ipynb").write_text(json.dumps(notebook))
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with hosted(browser, tmp_path, "-m", "jupyterlab", *options) as page:
        page.locator(".jp-DirListing-item", has_text="mine.ipynb").dblclick()
        shows(page, "| Idle")
        page.locator(".jp-Cell .cm-content").first.press("Shift+Enter")
        page.locator(".bk-Figure canvas").first.wait_for()  # the chart needs no set-up
        page.locator(".jp-Cell .cm-content").nth(1).press("Shift+Enter")
        use(page)
        # Its white fields must not take the theme's text, which may be white too.
        expect(page.get_by_label("q, observed value").first).to_have_css("color", "rgb(0, 0, 0)")
