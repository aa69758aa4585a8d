"""`countlab signals`, with its figures and its HEPData submission."""

import json
import math
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

import stats_core as sc
from countlab.cli import main
from countlab.plots.signals import signals_chart
from stats_core.report.tables import LimitBand


@pytest.fixture(autouse=True)
def files(countlab):
    Path("regions.csv").write_text("region,n,b\nA,0,1\nB,0,2\n")
    Path("line.csv").write_text("mass,xsec [fb],A,B\n100,40,6,2\n200,10,1,1\n300,2,0,0\n")
    rows = (f"{x},{y},{30 * math.exp(-x - y)},0\n" for x in range(4) for y in range(3))
    Path("plane.csv").write_text("m1,m2,A,B\n" + "".join(rows))


def test_limits_and_the_global_significance(countlab):
    command = "signals regions.csv --signals line.csv --method asymptotic"
    assert "share events" in countlab(command, status=2)
    found = countlab(f"{command} --rows-are regions --global 100 --json")
    assert "as if they shared no events" in found["notes"][-1]
    assert [each["excluded"] for each in found["points"]] == [True, False, False]
    assert found["global"]["p0"] == 1
    text = countlab("signals regions.csv --signals line.csv --best-region")
    assert "1 point is excluded, and so mass from 100" in text
    assert "--patch" in countlab("signals regions.csv", status=2)


def test_the_figure_shows_cross_sections():
    limits = sc.best_regions(sc.read_signals("regions.csv", signals="line.csv"))
    drawn = {layer.label: layer for layer in signals_chart(limits).layers}
    assert list(drawn["Theory"].y) == [40, 10, 2]
    assert drawn["Observed"].y[:2] == pytest.approx([40 * math.log(20) / 6, 10 * math.log(20)])


def test_files_named_by_mass_are_drawn_on_a_numeric_axis(countlab, monkeypatch):
    saved = []
    monkeypatch.setattr("countlab.plots.chart.Chart.save", lambda chart, _: saved.append(chart))
    for mass in (100, 250):
        sc.write(sc.known(s=500 / mass, b=1, n=0), f"mass_{mass}.txt")
    countlab("limit mass_100.txt mass_250.txt --plot limits.pdf")
    assert (saved[0].x.label, saved[0].x.low, saved[0].x.high) == ("mass", 100, 250)


@pytest.mark.filterwarnings("ignore")  # the validator's own
def test_the_submission_is_valid(countlab):
    Path("regions.csv").write_text("region,n,b,sigma_b\nA,0,1,0.5\nB,0,2,0.4\n")
    validator = pytest.importorskip("hepdata_validator.full_submission_validator")
    for name, extra in (("line", "--blind"), ("plane", "")):
        countlab(
            f"signals regions.csv --signals {name}.csv --best-region {extra} --hepdata s.tar.gz"
            " --constraint gaussian"
        )
        check = validator.FullSubmissionValidator(autoload_remote_schemas=False)
        assert check.validate(archive="s.tar.gz"), check.get_messages()
    with tarfile.open("s.tar.gz") as archive:
        assert "contour_observed_1.yaml" in archive.getnames()
        yields = sc.load(archive.extractfile("yields.yaml").read())
    assert list(yields.regions) == ["A", "B"]
    assert yields.errors == pytest.approx((0.5, 0.4))


def test_a_run_that_is_stopped_early_says_so(countlab, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(sc, "best_regions", interrupted)
    said = countlab("signals regions.csv --signals line.csv --best-region", status=130)
    assert "stopped before any point" in said


def test_a_submission_that_is_not_written_is_named(capsys):
    Path("m_1.csv").write_text("n,s,b\n0,3,1\n")
    Path("m_2.csv").write_text("n,s,b\n0,-3,1\n")
    assert main(["signals", "m_1.csv", "m_2.csv", "--hepdata", "out.tar.gz"]) == 2
    out, err = capsys.readouterr()
    assert "for 1 signal point\n" in out
    assert "out.tar.gz is not written" in err
    assert not Path("out.tar.gz").exists()


def test_a_table_for_a_paper_keeps_the_headings_and_names_each_point_once(countlab):
    Path("grid.csv").write_text("m_LSP [GeV],A,B\n100,6,2\n200,1,1\n")
    line = "signals regions.csv --signals grid.csv --best-region"
    assert r"m\_LSP {[}GeV] & Region & Observed" in countlab(f"{line} --latex")
    assert "m_LSP 100 GeV" not in countlab(line)
    assert "m_LSP 100 GeV" in countlab(f"{line} --csv")


@pytest.mark.filterwarnings("ignore")  # the validator's own
def test_a_band_without_an_end_stays_valid_json_in_a_submission():
    validator = pytest.importorskip("hepdata_validator.full_submission_validator")
    found = sc.signal_limits(sc.read_signals("regions.csv", signals="line.csv", rows_are="regions"))
    odd = found.points[0]._replace(expected=LimitBand(None, 1.0, 2.0, 3.0, math.inf))
    sc.write_hepdata(replace(found, points=(odd, *found.points[1:]), theory=None), "s.tar.gz")
    with tarfile.open("s.tar.gz") as archive:
        table = yaml.safe_load(archive.extractfile("upper_limits.yaml"))
    assert validator.FullSubmissionValidator(autoload_remote_schemas=False).validate(
        archive="s.tar.gz"
    )
    json.dumps(table, allow_nan=False)
    errors = table["dependent_variables"][1]["values"][0]["errors"]
    assert errors[1] == {"label": "2 sigma", "asymerror": {"minus": -2, "plus": "+inf"}}
