import csv
import io
import math
from pathlib import Path

import pytest
from scipy import stats

import stats_core as sc


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_coverage_of_every_pair(countlab):
    found = rows(countlab("coverage --b 1 --true-b 0,1 --mu 2:4:3 --rule plain --csv"))
    assert [(row["b"], row["mu"]) for row in found[2:4]] == [("0.0", "4.0"), ("1.0", "2.0")]
    # With b = 0 and mu = 4 only n = 0 excludes the truth, since P(n <= 1) is 0.09.
    assert float(found[2]["profile"]) == pytest.approx(1 - math.exp(-4))


def test_false_discoveries(countlab):
    [found] = countlab("coverage --b 3 --false-discovery 0.05 --procedure profile --json")
    assert found["rate"] == pytest.approx(stats.poisson.sf(6, 3), abs=1e-6)


def test_sensitivity(countlab):
    found = countlab("sensitivity --s 5 --b 10 --exposure 1,4 --z 3 --asimov --json")
    z = math.sqrt(2 * (15 * math.log(1.5) - 5))
    assert found["z_asimov"] == pytest.approx([z, 2 * z])
    assert found["reach"][0]["exposure_asimov"] == pytest.approx((3 / z) ** 2)


@pytest.mark.parametrize(
    "line",
    [
        "coverage --b 3 --true-b 1:3:3 --procedure profile",
        "coverage --b 3 --true-b 1:3:3 --false-discovery 0.05",
        "sensitivity --b 3 --exposure 1,2 --z 3 --draw limit --latex",
    ],
)
def test_plots(countlab, line):
    countlab(f"{line} --plot figure.pdf")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")


def test_sensitivity_in_a_unit(countlab):
    line = "sensitivity --s 2 --b 0.01 --exposure 1,4 --z 3"
    unit = "--quantity half-life --present-exposure 1×10^26 --efficiency 50%"
    plain, found = (countlab(f"{line} {more} --json") for more in ("", unit))
    assert found["z_asimov"] == pytest.approx(plain["z_asimov"])
    years = math.log(2) * 5e25 / math.log(20)  # the median experiment sees nothing
    assert found["physical"]["Half-life [yr], exact limit"] == pytest.approx([years, 4 * years])
    assert f"{years:.4g}" in countlab(f"{line} {unit}")


def test_methods_compared(countlab):
    found = countlab("limit --n 0 --b 2 --compare --json")
    limits = {
        each["procedure"]: each["observed"]["value"] for each in found["comparison"]["answers"]
    }
    assert [limits["bayesian"], limits["marginal"]] == pytest.approx([-math.log(0.05)] * 2)
    assert found["statement"].startswith("We observe no events")
    assert found["observed"] == sc.upper_limit(sc.known(s=1, n=0, b=2)).observed


def test_several_channels_with_changes(countlab):
    Path("a.csv").write_text("region,n,s,b,sigma_b\nA,9,5,10,2\nB,4,2,3,1\nC,7,1,6,1\n")
    changed = "a.csv --off C --freeze 'b*' --signal-scale 2"
    found = countlab(f"sensitivity {changed} --exposure 1 --json")
    q0 = sum(2 * ((s + b) * math.log(1 + s / b) - s) for s, b in [(10, 10), (4, 3)])
    assert found["z_asimov"] == pytest.approx([math.sqrt(q0)])
    note = "Changed by switching off 'C'; freezing 'b*'; multiplying the signal by 2."
    assert found["reading"][-1] == note
    [row] = rows(countlab("coverage a.csv --mu 3 --toys 500 --csv"))
    assert float(row["asymptotic"]) == pytest.approx(0.95, abs=4 * float(row["asymptotic_error"]))
    assert "not row by row" in countlab("limit a.csv --rows --off C", status=2)
