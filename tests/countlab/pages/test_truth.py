"""What the pages say, link to and hand over matches their numbers."""

import csv
import html
import io
import math
import re
from urllib.parse import parse_qsl

import pytest

import stats_core as sc
from countlab.pages import analysis, basu, compare, limits
from countlab.pages._shared import limit_views, result_views
from countlab.ui import Control, Figure
from countlab.ui.page import evaluator
from countlab.ui.tables import as_csv, chart_rows

CARD = "observation 3\nbin a a\nprocess s b\nprocess 0 1\nrate 2 1.5\nx lnN - {}\n"


def linked(text):
    return dict(parse_qsl(html.unescape(re.search(r'href="[^?]*\?([^"]*)', text)[1])))


def figure(page, name):
    return next(each for each in page.ids if isinstance(each, Figure) and each.name == name)


def test_links_between_pages_keep_the_settings():
    call = evaluator(compare.PAGE, cl=0.9, min_power=0.5)
    onward = linked(call(compare.words.onward_links))
    assert (onward["cl"], onward["min_power"], onward["n"]) == ("0.9", "0.5", "28")
    call = evaluator(limits.PAGE, background="300 ± 10", n=300, s=40, rule="pcl", min_power=0.5)
    onward = linked(call(limits.views.trust_summary))
    assert float(onward.pop("tau")) == pytest.approx(3)
    assert onward == {
        "model": "on_off",
        "continuous": "1",
        "b": "300",
        "signal": "40",
        "cl": "0.95",
        "rule": "pcl",
        "min_power": "0.5",
    }


def test_methods_do_not_agree_if_their_expected_limits_differ():
    call = evaluator(limits.PAGE, model="on_off", n=150, m=20, tau=1)
    profile, *_, marginal, _ = call(lambda methods: methods).answers
    assert profile.expected.value > 2 * marginal.expected.value
    verdict = call(limit_views.verdict)
    assert "agree" not in verdict
    assert "expected limit is" in verdict
    assert "fitted to the data" in verdict


def test_a_deep_deficit_is_called_one():
    call = evaluator(limits.PAGE, model="known", n=0, b=12.5)  # q = 2b
    assert re.search("A deficit.*About 5.0σ below", call(limit_views.significance_tile))
    assert "about 5.0 standard deviations below" in call(limit_views.sentence)
    assert "a deficit of about 5.0 sigma" in repr(sc.significance(sc.known(s=1, b=12.5, n=0)))


def test_a_lower_bayesian_limit_is_not_blamed_on_what_would_raise_it():
    experiment = sc.on_off(s=1, tau=0.2, n=1, m=0, sigma_s_rel=0.01)
    found = sc.compare_methods(sc.upper_limit(experiment, method=sc.Toys(2000, rng=1)))
    [gap] = (each for each in found.disagreements if each.procedure == "bayesian")
    assert gap.limit_shift < 0
    assert "more room" not in gap.cause


@pytest.mark.parametrize(("kappa", "effect"), [("0.9/1.4", "-10% / +40%"), ("1.4", "40%")])
def test_an_asymmetric_error_shows_both_sides(kappa, effect):
    [row] = evaluator(analysis.PAGE, text=CARD.format(kappa))(
        analysis.understood.parameter_rows
    ).rows
    assert row.effect == effect


def test_with_one_signal_event_no_column_is_repeated():
    for s, columns in ((1, 2), (10, 3)):
        call = evaluator(limits.PAGE, model="known", s=s)
        assert len(call(result_views.banded_rows).header) == columns
        assert len(call(limit_views.method_rows).header) == columns + 3


@pytest.mark.parametrize("values", [{"q": 25}, {"sigma_rel": 0.6, "q": -6}])
def test_where_compare_has_no_limits_it_offers_a_q_that_has(values):
    panel = compare.LIKELIHOOD_RATIOS[-1]
    row = panel.given(compare.views.limits_row)
    q = float(re.search(r'data-enter="q" value="(.*?)"', evaluator(compare.PAGE, **values)(row))[1])
    assert "Limit on μ" in evaluator(compare.PAGE, **values | {"q": q})(row)


def test_compare_s_python_prints_its_limits(capsys):
    exec(evaluator(compare.PAGE)(compare.LIKELIHOOD_RATIOS[0].python), {})
    assert re.search(r"n=28, plain=1.9708\d*, cls=2.0189", capsys.readouterr().out)


def test_basu_s_slider_ends_at_the_last_valid_urn():
    [control] = (c for c in basu.PAGE.ids if isinstance(c, Control) and c.name == "minority")
    most = evaluator(basu.PAGE, balls=100)(control.up_to)
    assert evaluator(basu.PAGE, balls=100, minority=most)(lambda urn: urn).minority == 49


def test_downloads_name_channels_and_quantities():
    call = evaluator(analysis.PAGE, text="region,n,b\nSR with a long name,0,0.5\nB,3,2\n")
    text = as_csv(call(figure(analysis.PAGE, "channel-limits").numbers), {"cl": 0.95})
    row, _ = csv.DictReader(io.StringIO(text.decode("utf-8-sig")))
    assert (row["channel"], row["input: cl"]) == ("SR with a long name", "0.95")
    assert float(row["observed limit in events"]) == pytest.approx(-math.log(0.05))
    yields = figure(analysis.PAGE, "yields")
    assert call(yields.numbers).rows[1][-1] == 2
    drawn = chart_rows(call(yields.chart))
    assert drawn.header == ["series", "Channel", "Events", "Events, low", "Events, high"]
    assert drawn.rows[0][1] == "SR with a long name"
