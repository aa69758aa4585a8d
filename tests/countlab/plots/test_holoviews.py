"""Charts and results in a notebook, and in a Panel app."""

import holoviews as hv
import numpy as np
import panel as pn
import pytest
from bokeh.models import HoverTool, Legend, Plot

import stats_core as sc
from countlab.plots.analysis import limits_chart
from countlab.plots.distributions import distribution_chart
from countlab.plots.limits import scan_chart
from stats_core.inference.comparison import read_marker
from stats_core.inference.spectra import spectrum
from stats_core.lessons import basu, neyman_scott, volume, wilks

SEEN = sc.known(s=1, b=3, n=0)
LIMIT = sc.upper_limit(SEEN)


def by_label(chart):
    return {element.label: element for element in chart.holoviews()}


def test_a_scan_is_curves_and_areas_over_named_dimensions():
    elements = by_label(scan_chart(sc.limit_scan(LIMIT)))
    observed, mu = elements["Observed"], "Signal strength μ, in events"
    assert isinstance(observed, hv.Curve)
    # With no event seen, CL_s is exp(-mu s).
    np.testing.assert_allclose(observed["CL_s"], np.exp(-observed[mu]), rtol=1e-5, atol=1e-8)
    band = elements["68% expected"]
    assert isinstance(band, hv.Area)
    assert [each.name for each in band.dimensions()] == [mu, "CL_s, from", "CL_s, to"]


@pytest.mark.parametrize("log", [False, True])
def test_a_binned_distribution_is_a_histogram(log):
    drawn = spectrum(sc.log_normal(s=10, b=20, sigma_rel=0.2, n=0), "qp")
    chart = distribution_chart(drawn, "qp", -2, log=log)
    elements = by_label(chart)
    assert isinstance(elements["Background only, exact"], hv.Histogram)
    assert elements["Background only, exact"]["Probability per bin"].sum() == pytest.approx(1, 1e-3)
    assert not any(isinstance(each, hv.Polygons) for each in elements.values())
    figure = hv.render(chart.holoviews())
    assert list(figure.select({"type": HoverTool}))
    assert figure.select_one(Legend).click_policy == "hide"


def test_channels_keep_their_whole_names_as_text():
    name = "a very long name, with $$ in it " * 3
    chart = limits_chart([(name, LIMIT), ("</script><b>", LIMIT)])
    assert list(by_label(chart)["Observed"]["Name"]) == [name, "</script><b>"]
    assert b"</script><b>" not in chart.image("html")


def test_charts_stand_in_a_panel_layout_with_their_own_ranges():
    charts = [scan_chart(sc.limit_scan(sc.upper_limit(sc.known(s=1, b=3, n=n)))) for n in (0, 9)]
    assert isinstance(pn.panel(charts[0]), pn.pane.HoloViews)
    ends = {plot.x_range.end for plot in pn.Row(*charts).get_root().select({"type": Plot})}
    assert ends == {chart.x.high for chart in charts}


@pytest.mark.parametrize(
    "make",
    [
        lambda: sc.limit_scan(LIMIT),
        lambda: sc.scan(SEEN, np.linspace(0.1, 5, 50)),
        lambda: sc.power_curve(LIMIT),
        lambda: sc.limits_by_count(LIMIT),
        lambda: sc.likelihood_curves(SEEN),
        lambda: sc.compare_methods(LIMIT),
        lambda: sc.coverage(SEEN, np.linspace(1, 5, 200)),
        lambda: sc.sensitivity(SEEN, np.geomspace(1, 100, 300), exact=False),
        lambda: spectrum(SEEN, "qp"),
        lambda: read_marker(SEEN, "qp", 0),
        lambda: volume.compare(volume.Banana()),
        lambda: basu.simulate(basu.Urn()),
        lambda: neyman_scott.simulate(),
        lambda: wilks.simulate(replications=1000),
        lambda: scan_chart(sc.limit_scan(LIMIT)),
    ],
)
def test_every_result_has_a_short_display(make):
    result = make()
    assert len(repr(result)) < 2000
    assert len(getattr(result, "_repr_html_", str)()) < 6000
