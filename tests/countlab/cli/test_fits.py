import csv
import math
from pathlib import Path

import pytest

from countlab.cli import main

COUNTS = "--s 4 --n 22 --b 10 --sigma-b 3 --constraint gaussian"
CARD = """\
bin SR CR
observation {} 90
bin SR SR CR
process sig t_t t_t
process 0 1 1
rate 10 15 100
transfer lnN - 1.2 -
norm rateParam * t_t 1
"""


def test_a_fit_with_its_impacts_and_goodness(countlab):
    found = countlab(f"fit {COUNTS} --impacts --goodness --json")
    assert (found["mu"], found["mu_error"]) == pytest.approx((3, 31**0.5 / 4), rel=1e-5)
    assert found["parameters"]["background"]["error"] == pytest.approx(0.3, rel=1e-5)
    assert found["impacts"][0]["up"] == pytest.approx(-0.75, rel=1e-4)
    assert found["goodness_of_fit"]["p"] == 1


def test_a_table_of_mu_and_the_parameters(countlab):
    mu, background = csv.DictReader(countlab(f"fit {COUNTS} --csv").splitlines())
    assert (mu["Parameter"], float(mu["Value"]), mu["Pull"]) == ("mu", pytest.approx(3), "")
    assert float(background["Value, error"]) == pytest.approx(0.3, rel=1e-4)
    (background,) = csv.DictReader(countlab(f"fit {COUNTS} --impacts --csv").splitlines())
    assert float(background["Impact down"]) == pytest.approx(0.75, rel=1e-4)
    assert "Goodness of fit" in countlab(f"fit {COUNTS} --mu 0 --goodness")
    assert r"\begin{tabular}{lrrr}" in countlab(f"fit {COUNTS} --latex")
    assert "drop --mu" in countlab(f"fit {COUNTS} --mu 0 --impacts", status=2)


def test_the_interval_comes_with_the_fit(countlab):
    best = countlab("fit --s 1 --n 22 --b 10 --json")["interval"]
    for mean in (10 + best["lower"], 10 + best["upper"]):
        assert 2 * (mean - 22 + 22 * math.log(22 / mean)) == pytest.approx(1, abs=1e-4)
    assert "Systematic" in countlab(f"fit {COUNTS} --interval")


def test_yields_from_the_control_regions_alone(countlab):
    Path("card.txt").write_text(CARD.format(40), encoding="utf-8")
    error = 13.5 * math.hypot(90**-0.5, math.log(1.2))
    assert rf"t\_t & $13.5 \pm {error:.1f}$" in countlab("fit card.txt --stage controls --latex")
    assert "Total background" not in countlab("fit card.txt --yields")


def test_several_parts_at_once(countlab):
    found = countlab(f"fit {COUNTS} --interval --impacts --by bin --json")
    assert found["interval"]["upper"] == pytest.approx(found["mu"] + 31**0.5 / 4, rel=0.1)
    assert found["impacts"][0]["up"] == pytest.approx(-0.75, rel=1e-4)
    assert found["yields"]["bins"]["observed"] == [22]
    parts = [countlab(f"fit {COUNTS} --{name}") for name in ("impacts", "interval")]
    assert countlab(f"fit {COUNTS} --impacts --interval") == "\n".join(parts)
    assert "--save" in countlab(f"fit {COUNTS} --impacts --interval --csv", status=2)


def test_a_blind_report_is_the_same_whatever_was_seen(countlab, monkeypatch):
    monkeypatch.setattr(
        "countlab.plots.chart.Chart.image", lambda chart, kind: repr(chart.layers).encode()
    )

    def everything(seen):
        Path("card.txt").write_text(CARD.format(seen), encoding="utf-8")
        parts = ("", "--interval", "--yields", "--stage controls", "--impacts", "--correlations")
        printed = [countlab(f"fit card.txt --blind {part} --json") for part in parts]
        printed.append(countlab(f"fit card.txt --blind --save {seen}"))
        return printed, {path.name: path.read_bytes() for path in Path(str(seen)).iterdir()}

    printed, files = everything(4242)
    assert (printed, files) == everything(3)
    assert {"controls.pdf", "impacts-1.pdf", "prefit-by-process.tex", "interval.csv"} <= {*files}
    assert "observed counts" in countlab("fit card.txt --blind --goodness", status=2)
    assert "needs their counts" in countlab("fit card.txt --blind --stage postfit", status=2)


def test_a_blind_report_names_what_an_earlier_one_left(countlab, monkeypatch, capsys):
    monkeypatch.setattr("countlab.plots.chart.Chart.image", lambda chart, kind: b"")
    Path("report").mkdir()
    for name in ("postfit.pdf", "notes.tex"):
        Path("report", name).touch()
    assert main(["fit", *COUNTS.split(), "--blind", "--save", "report"]) == 0
    assert "left 'postfit.pdf' there. They may show unblinded" in capsys.readouterr().err
    assert "Parameter & Impact up & Impact down &" in Path("report/impacts.tex").read_text("utf-8")


@pytest.mark.parametrize("part", ["--yields", "--impacts"])
def test_each_table_has_its_figure(countlab, part):
    countlab(f"fit {COUNTS} {part} --plot figure.pdf")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
