"""One chart serves the live page, notebooks and print."""

import base64
import io
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from bokeh.core.serialization import Buffer, Deserializer, Serialized
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from countlab.plots import layers as c
from countlab.plots.axis import Axis, downwards, literal
from countlab.plots.chart import Chart
from countlab.ui.live.plots import LivePlot
from countlab.ui.tables import chart_rows
from stats_core.errors import InputError

NAN = np.nan


def everything(size=3):
    x = np.arange(1.0, size + 1)
    z = np.outer(x, x)
    layers = [
        c.HeatMap(x, x, z, 0, 9, label="colour"),
        c.Band(x, 0, x, label="band"),
        c.Line(x, x, label=r"$\mu$", dash="dashed"),
        c.Steps(np.arange(size + 1.0), x),
        c.Stems(x, x),
        c.Points(x, x, shape="cross"),
        c.ErrorBars(x, x - 1, x + 1),
        c.Bars(x, x),
        c.Segments(x, x, x + 1, x, arrows=True),
        c.Labels(x, x, ["$a_"] * size),
        c.Rule(x=2 if size else None, drags="q"),
    ]
    return Chart(layers, y=Axis(literal("cost in $ and $_"), log=True))


def sent(update):
    """The (attribute, value) of each change, as Bokeh itself decodes it."""
    buffers = [Buffer(key, base64.b64decode(text)) for key, text in update["buffers"].items()]
    return [
        (event["attr"], Deserializer().deserialize(Serialized(event["new"], buffers)))
        for event in json.loads(json.dumps(update["events"]))
    ]


@pytest.mark.parametrize(
    ("layer", "x", "y"),
    [
        (c.Steps([0, 1, 3], [5, 6]), [0, 1, 1, 3], [5, 5, 6, 6]),
        (c.Stems([1], [4]), [1, 1, NAN], [0, 4, NAN]),
        (c.Bars([1], [4], span=1), [0.5, 0.5, 1.5, 1.5, NAN], [0, 4, 4, 0, NAN]),
        (c.Band([0, 2], 1, [3], steps=True), [0, 2, 2, 0, NAN], [3, 3, 1, 1, NAN]),
        (c.Band([0, 1, 2], 0, [5, NAN, 7]), [0, 0, NAN, 2, 2, NAN], [5, 0, NAN, 7, 0, NAN]),
    ],
)
def test_outlines(layer, x, y):
    np.testing.assert_array_equal(layer.outline(), [x, y])


ends = st.none() | st.floats(-1e12, 1e12)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-1e100, 1e100) | st.sampled_from([NAN, np.inf])), ends, ends, st.booleans()
)
def test_any_data_give_an_axis_that_can_be_drawn(values, low, high, log):
    axis = Axis(low=low, high=high, log=log).fitted(np.array(values))
    assert (0 if log else -np.inf) < axis.low < axis.high < np.inf
    assert not np.isinf(axis.drawable(np.array(values))).any()


def test_a_live_plot_is_sent_once_and_then_only_what_changed():
    def chart(height, **style):
        layers = [c.Line([0, 1], [0, 1]), c.Line([0, 1], [0, height], **style)]
        return Chart(layers, y=Axis(low=0, high=9))

    plot = LivePlot("figure")
    assert "document" in plot.update(chart(1))
    assert sent(plot.update(chart(1))) == []
    update = plot.update(chart(2))
    [(attribute, data)] = sent(update)
    assert (attribute, list(data["y"]), "document" in update) == ("data", [0, 2], False)
    assert "document" in plot.update(chart(2, dash="dotted"))


def test_a_narrow_range_of_huge_values_keeps_its_precision():
    x = 1e9 + np.arange(3.0)
    data = dict(sent(LivePlot("figure").update(Chart([c.Line(x, x)]))))["data"]
    assert data["x"].tolist() == x.tolist()


def test_a_short_log_axis_has_round_ticks():
    chart = Chart([], x=Axis(low=0.2, high=12, log=True))
    assert dict(sent(LivePlot("figure").update(chart)))["ticks"] == [0.3, 1, 3, 10]


def test_uneven_cells_keep_their_widths():
    chart = Chart([c.HeatMap([0, 1, 4], [0], [[10, 20, 30]], 0, 30)])  # edges -0.5, 0.5, 2.5, 5.5
    [[row]] = dict(sent(LivePlot("figure").update(chart)))["data"]["image"]
    shares = [np.mean(row == value) for value in (10, 20, 30)]
    assert shares == pytest.approx([1 / 6, 2 / 6, 3 / 6], abs=0.01)


@pytest.mark.parametrize("size", [0, 3])
def test_every_layer_is_drawn_by_every_renderer(size):
    import holoviews as hv

    chart = everything(size)
    assert "document" in LivePlot("figure").update(chart)
    assert ElementTree.fromstring(chart.image("svg")).tag.endswith("svg")
    assert len(chart.holoviews()) == (len(chart.layers) if size else 0)
    if size:
        assert hv.render(chart.holoviews(), backend="bokeh").renderers


def test_the_suffix_chooses_the_format(tmp_path):
    chart = Chart([c.Bars([0], [1], colour="#ff0000")])
    chart.save(tmp_path / "a.PDF")
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    picture = Image.open(io.BytesIO(chart.image("png")))
    assert picture.getpixel((picture.width // 2, picture.height // 2))[:3] == (255, 0, 0)
    with pytest.raises(InputError, match=r"\.svg, \.pdf, \.png or \.html"):
        chart.save(tmp_path / "a.docx")


def named_charts():
    names, at = ["a$", "b" * 90, "c"], downwards(3)
    ratio = Chart([c.Points([1, 2, 3], 1.5, label="ratio")], y=Axis("Ratio"))
    band = c.Band(np.arange(4) + 0.5, 1, [2, 3, 4], steps=True, hatched=True, label="error")
    bars = c.Bars(at, [0.1, 0.2, -0.3], sideways=True, hollow=True, twin=True, label="shift")
    return [
        Chart([band], x=Axis.columns(names), y=Axis("Events"), lower=ratio),
        Chart(
            [bars, c.ErrorBars(at, -1, 1, sideways=True, label="pull")],
            x=Axis("Pull", -2, 2, twin=Axis("Shift", -0.4, 0.4)),
            y=Axis.rows(names),
        ),
    ]


def test_panels_rows_and_a_second_scale_are_drawn_by_every_renderer():
    for chart in named_charts():
        assert all("document" in LivePlot("figure").update(panel) for panel in chart.panels)
        assert ElementTree.fromstring(chart.image("svg")).tag.endswith("svg")
        assert b"Bokeh" in chart.image("html")


def test_downloaded_numbers_carry_their_own_names_and_scales():
    ratio, ranking = named_charts()
    assert chart_rows(ratio).header == ["series", "Channel", "Events, low", "Events, high", "Ratio"]
    assert chart_rows(ratio).rows[-1] == ["ratio", "c", None, None, 1.5]
    assert chart_rows(ranking).header[:3] == ["series", "Parameter", "Shift"]
    assert chart_rows(ranking).rows[0][:3] == ["shift", "a$", 0.1]
    assert ranking.layout.marks[0].x[1] == pytest.approx(0.5)
    assert ranking.x.twin_ticks()[0] == "0"


def test_long_names_stay_apart_when_they_are_cut():
    names = [f"{'a' * 40}{middle}{'z' * 40}" for middle in ("top", "W", "Z")]
    assert list(Axis.columns(names).ticks.values()) == [f"aaaaaa…{x}…" for x in ("top", "W", "Z")]
