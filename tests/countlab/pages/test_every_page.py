"""What every page owes its visitors, whoever wrote it."""

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe

from countlab.pages import all_pages
from countlab.ui import Figure
from countlab.ui.page import evaluator

PAGES = all_pages()
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.path)
SHOWN_WITH = {
    "mass-limits": {"example": "scan", "method": "asymptotic", "signal_scale": 2},
    "contours": {"example": "plane", "use": "combined", "method": "asymptotic"},
    "best-contours": {"example": "plane"},
    "best-regions": {"example": "plane", "off": "SR-soft", "method": "asymptotic"},
}
"""The settings for figures that the Analysis page does not open with."""


def violations(tab):
    found = Axe().run(tab.page).response["violations"]
    return [(rule["id"], node["html"][:200]) for rule in found for node in rule["nodes"]]


@each_page
def test_it_opens_is_accessible_and_fits_a_phone(visit, page):
    tab = visit(page.path, color_scheme=("light", "dark")[PAGES.index(page) % 2])
    tab.page.evaluate("for (const fold of document.querySelectorAll('.fold')) fold.open = true")
    tab.page.wait_for_timeout(100)  # a fold reports its opening a moment later
    tab.settle()
    assert tab.page.locator("#problems").inner_text() == ""
    assert tab.page.locator("[aria-busy=true]:visible, [data-mjx-error]").count() == 0
    assert (
        tab.page.locator(".canvas:visible").count() == tab.page.locator(".bk-Plot:visible").count()
    )
    assert violations(tab) == []
    tab.page.set_viewport_size({"width": 360, "height": 740})
    tab.page.wait_for_function("document.documentElement.scrollWidth <= 360", timeout=10_000)


@each_page
def test_the_python_of_each_figure_reproduces_it(page):
    usual = evaluator(page)
    for figure in (block for block in page.ids if isinstance(block, Figure)):
        values, script = SHOWN_WITH.get(figure.name) if page.path == "/analysis" else None, {}
        call = evaluator(page, **values) if values else usual
        exec(call(figure.python), script)
        pairs = zip(call(figure.chart).layout.marks, script["chart"].layout.marks, strict=True)
        for live, scripted in pairs:
            np.testing.assert_allclose(scripted.x, live.x, rtol=1e-9, err_msg=figure.name)
            np.testing.assert_allclose(scripted.y, live.y, rtol=1e-9, err_msg=figure.name)
