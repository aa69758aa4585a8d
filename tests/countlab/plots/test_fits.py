"""The figures of a fit show the right numbers, in the right places."""

import math

import numpy as np
import pytest

import stats_core as sc
from countlab.plots import fits
from countlab.plots.layers import Bars, Segments
from countlab.plots.predictions import prediction_chart, stacked

TABLE = "region,n,s,b\nA,0,1,4 ± 1\nB,30,2,3 ± 1\nC,9,3,9 ± 2\n"


def labelled(chart, label):
    return [layer for layer in chart.layers if layer.label == label]


@pytest.fixture(scope="module")
def ranked():
    rows = "".join(f"r{i},{20 + i},2,{20 + i % 7} ± {1 + i / 10}\n" for i in range(35))
    return sc.impacts(sc.read(f"region,n,s,b\n{rows}"))


def test_the_ratio_panel_divides_counts_and_band_by_the_prediction():
    chart = prediction_chart(sc.yields(sc.read(TABLE), "prefit", 0))
    points, bars = labelled(chart.lower, "Observed")
    assert points.y == pytest.approx([0, 10, 1])
    assert bars.high[0] == pytest.approx(-math.log(0.158655) / 4, rel=1e-5)
    assert labelled(chart.lower, "Uncertainty")[0].high == pytest.approx([5 / 4, 4 / 3, 11 / 9])
    (arrows,) = (layer for layer in chart.lower.layers if isinstance(layer, Segments))
    assert list(arrows.x0) == [2]


def test_a_blind_figure_has_no_points():
    chart = prediction_chart(sc.yields(sc.read(TABLE), "prefit", blind=True))
    assert "Observed" not in [layer.label for layer in chart.layout.legend()]


def test_a_stack_ends_at_the_total_and_keeps_what_dominates_a_small_bin():
    events = {f"big{i}": np.array([1000.0 - i, 0.01]) for i in range(9)}
    events |= {"rare": np.array([0, 5.0]), "negative": np.array([-300, -2.0])}
    layers = stacked(events)
    assert layers[-1].y == pytest.approx(sum(events.values()))
    assert {"rare", "Other backgrounds"} <= {layer.label for layer in layers}


def test_the_ranking_goes_down_the_page_and_on_to_the_next(ranked):
    first, second = (fits.ranking_chart(ranked, page) for page in (1, 2))
    shown = [*first.y.categories[::-1], *second.y.categories[::-1]]
    assert shown == [each.name for each in ranked]
    (up,) = labelled(second, "Post-fit impact, up")
    assert isinstance(up, Bars)
    assert dict(zip((second.y.categories[int(x) - 1] for x in up.x), up.y, strict=True)) == {
        each.name: each.up for each in ranked[30:]
    }
    assert second.image("svg")  # a short figure once left its frame no room, with a warning
    with pytest.raises(sc.InputError, match="at most 2"):
        fits.pulls_chart(ranked.fit, 3)


def test_the_matrix_matches_its_names(ranked):
    chart, names = fits.correlation_chart(ranked.fit, 4), [*ranked.fit.parameters, "mu"]
    rows, columns = ([names.index(n) for n in axis.categories] for axis in (chart.y, chart.x))
    assert chart.x.categories[0] == "mu"
    assert chart.layers[0].z == pytest.approx(ranked.fit.correlation[np.ix_(rows, columns)])
