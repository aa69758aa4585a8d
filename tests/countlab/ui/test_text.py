"""What visitors write stays text, on the page and in a spreadsheet."""

import csv
import io
import json

import numpy as np
import pytest

from countlab.plots.axis import literal
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Line, Steps
from countlab.ui import Rows, copyable, link, md, table, tint
from countlab.ui.tables import as_csv, as_json, chart_rows
from countlab.ui.text import label

HOSTILE = '"><img src=x onerror=alert(1)> **$x$** {{other}}'


@pytest.mark.parametrize(
    "html",
    [
        md("Got {{name}} and {{other}}", name=HOSTILE, other=1),
        table(Rows([HOSTILE], [[HOSTILE, HOSTILE]])),
        tint(HOSTILE, "red"),
        copyable(HOSTILE),
        link(HOSTILE, "/limits", n=HOSTILE),
        label(literal(HOSTILE)),
    ],
)
def test_text_stays_text(html):
    assert "<img" not in html
    assert HOSTILE in html.striptags()


def test_maths_is_typeset_and_spelled_out():
    html = md(r"**Limit** $\mu_{\rm up} < {{x}}$", x=2.0)
    assert r'data-tex="\mu_{\rm up} &lt; 2.00"' in html
    assert html.striptags() == "Limit μ_up < 2.00"


def test_a_phrase_keeps_the_spaces_that_join_it_to_others():
    assert md("{{a}}{{b}}", a=md("*one* "), b=md(" two")) == "<em>one</em>  two"


def test_a_spreadsheet_runs_no_cell():
    rows = Rows(["=1+1", md("$p_0$")], [["@SUM(A1)", -1.5], ["\t-cmd", np.float64(0.1) / 3]])
    assert list(csv.reader(io.StringIO(as_csv(rows, {"rule": "cls"}).decode("utf-8-sig")))) == [
        ["'=1+1", "p_0", "input: rule"],
        ["'@SUM(A1)", "-1.5", "cls"],
        ["'\t-cmd", repr(0.1 / 3), "cls"],
    ]


def test_a_chart_gives_its_numbers_as_strict_json():
    layers = [Line([1, 2], [np.inf, np.nan], label="a"), Steps([0, 1], [7], label="b")]
    assert json.loads(as_json(chart_rows(Chart(layers, x=Axis(r"$\mu$"))), {"s": 1})) == {
        "inputs": {"s": 1},
        "columns": ["series", "μ", "y", "μ, to"],
        "rows": [["a", 1, "inf", None], ["a", 2, None, None], ["b", 0, 7, 1]],
    }
