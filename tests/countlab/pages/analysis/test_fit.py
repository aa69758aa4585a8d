"""The Fit tab."""

import numpy as np
import pytest
from markupsafe import Markup

from countlab.pages.analysis import PAGE, fit
from countlab.ui import Figure, Rows
from countlab.ui.page import evaluator
from countlab.ui.report.document import document
from countlab.ui.report.draft import Picture

CARD = """\
bin SR CR
observation 40 90
bin SR SR CR
process sig t_t t_t
process 0 1 1
rate 10 15 100
transfer lnN - 1.2 -
norm rateParam * t_t 1
"""
FIGURES = [each for block in fit.TAB.content for each in block.walk() if isinstance(each, Figure)]


@pytest.mark.parametrize(("blind", "mu"), [(False, 2.65), (True, 1)])
def test_the_python_of_each_figure_draws_it_again(blind, mu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "analysis.txt").write_text(CARD)  # a blind script does not quote the counts
    call = evaluator(PAGE, text=CARD, blind=blind, fit_mu="any", fit_page=7)
    assert call(lambda best_mu: best_mu.mu) == pytest.approx(mu, abs=1e-5)
    assert call(lambda predicted: predicted.stage) == ("controls" if blind else "postfit")
    assert ("these stand in" in call(fit.views.prediction_note)) == blind
    for figure in FIGURES:
        exec(call(figure.python), script := {})
        pairs = zip(call(figure.chart).layout.marks, script["chart"].layout.marks, strict=True)
        for live, scripted in pairs:
            np.testing.assert_allclose([*scripted.x, *scripted.y], [*live.x, *live.y], atol=1e-9)


def test_a_visitor_fits_the_control_regions_and_takes_the_table(visit):
    tab = visit("/analysis?tab=fit&fit_stage=controls")
    tab.set("text", CARD)
    tab.block("fit-yields").get_by_text("13.5 ± 2.8").first.wait_for()
    tab.settle()
    assert rb"t\_t" in tab.download("fit-yields", "tex")
    figure = tab.block("fit-prediction")
    figure.get_by_role("button", name="Zoom in").click()
    ranges = """Bokeh.index.roots.filter(({model}) => model.name?.startsWith("fit-prediction"))
        .map(({model}) => model.x_range.end - model.x_range.start)"""
    assert tab.page.evaluate(ranges) == pytest.approx([1.25, 1.25])
    tab.block("fit-ranking").locator(".canvas").hover(position={"x": 200, "y": 45})
    assert "transfer" in tab.page.locator("#readout").inner_text()


def test_a_figure_beside_a_table_is_no_thumbnail_in_the_report(browser):
    chart = evaluator(PAGE, text=CARD)(FIGURES[0].chart)
    card, end = Markup('<section class="card">'), Markup("</section>")
    parts = [card, Picture(chart, "Likelihood"), end, card, Rows(["mu"], [[1]]), end]
    _, html = document("r", "R", [Markup('<div class="columns-2">'), *parts], {}, lambda _: None)
    with browser.new_page(viewport={"width": 1000, "height": 800}) as page:
        page.set_content(html.decode())
        assert page.locator("img").bounding_box()["width"] > 450
