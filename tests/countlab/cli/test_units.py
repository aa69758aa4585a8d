"""Physical units, interval bands, the model-independent table and on/off runs."""

import math
import re
from pathlib import Path

import pytest
from scipy import stats

import stats_core as sc

EVENTS = -math.log(0.05)


def test_a_limit_in_a_physical_unit(countlab):
    given = "--n 0 --b 0.4 --exposure 1e26 --efficiency 50% --quantity half-life"
    found = countlab(f"limit {given} --json")["physical"]
    assert found["observed"] == pytest.approx(math.log(2) * 5e25 / EVENTS, rel=1e-5)
    assert "> 1.157e+25 yr" in countlab(f"limit {given}")
    assert countlab("limit --n 0 --b 1 --s 2.3e45 --json")["observed"] * 2.3e45 == pytest.approx(
        EVENTS
    )
    Path("t.csv").write_text("SR,n,b\nA,0,1\nB,0,2\n")
    assert "observed [fb]" in countlab("limit t.csv --luminosity 139")


def test_the_exposure_of_all_runs_is_not_given_to_each(countlab):
    Path("t.csv").write_text("run,n_on,n_off,alpha\n1,0,50,0.2\n2,0,40,0.25\n")
    (stack,) = countlab("limit t.csv --quantity flux --exposure 3e12 --json")
    assert stack["region"] == "stacked"
    assert stack["physical"]["observed"] == pytest.approx(stack["observed_events"] / 3e12, abs=0)
    assert "all runs together" in stack["reading"][-1]
    assert len(countlab("limit t.csv --json")) == 3


def test_an_endless_half_life_is_put_in_words(countlab):
    text = countlab("interval --n 0 --b 0 --quantity half-life --exposure 1e26")
    assert "infinite (no signal)" in text
    assert "inf yr" not in text


def test_an_interval_with_its_band(countlab):
    found = countlab("interval --n 0 --b 3 --min-power 15.87% --band --json")
    assert (found["upper"], found["expected"][2]) == pytest.approx((1.88, 4.42), abs=0.011)
    assert "4.42" in countlab("interval --n 0 --b 3 --band")
    assert countlab("interval --b 3 --blind --json")["expected"][0] == pytest.approx(
        1.08, abs=0.011
    )


def test_the_model_independent_table(countlab):
    Path("t.csv").write_text("SR,n,b\nA,0,1.5\nB,7,3\n")
    first, second = countlab("model-independent t.csv --luminosity 139 --json")["regions"]
    assert (first["s95"], first["sigma_vis"]) == pytest.approx((EVENTS, EVENTS / 139), rel=1e-5)
    assert (first["cl_b"], first["p0"]) == pytest.approx((math.exp(-1.5), 0.5))
    assert (second["cl_b"], second["p0"]) == pytest.approx(
        (stats.poisson.cdf(7, 3), stats.poisson.sf(6, 3))
    )
    assert r"$\sigma_\mathrm{vis}$" in countlab("model-independent t.csv --luminosity 139 --latex")
    assert "s95_expected" in str(sc.model_independent(sc.load("t.csv")))


def li_ma(on, off, alpha):
    total = on + off
    terms = on * math.log((1 + alpha) / alpha * on / total) + off * math.log(
        (1 + alpha) * off / total
    )
    return math.copysign(math.sqrt(2 * terms), on - alpha * off)


def test_the_excess_of_each_run_and_of_their_stack(countlab):
    Path("t.csv").write_text("run,n_on,n_off,alpha\n1,4,50,0.2\n2,21,40,0.25\n")
    rows = countlab("excess t.csv --json")
    runs = (4, 50, 0.2), (21, 40, 0.25), (25, 90, 20 / 90)
    assert [row["significance"] for row in rows] == pytest.approx([li_ma(*run) for run in runs])
    assert [row["excess"] for row in rows] == pytest.approx([-6, 11, 5])
    assert countlab("excess --n 4 --m 50 --alpha 0.2 --json")[0]["error"] == pytest.approx(6**0.5)
    stack = sc.stacked([sc.on_off(s=1, n=n, m=m, alpha=alpha) for n, m, alpha in runs[:2]])
    assert sc.excess(stack).significance == pytest.approx(li_ma(*runs[2]))
    said = f"the excess is 30 ± 12 events, and its significance is {li_ma(130, 500, 0.2):.1f}σ"
    assert said in countlab("excess --n 130 --m 500 --alpha 0.2")
    assert "Give one of them" in countlab("limit --n 4 --m 5 --alpha 0.2 --tau 5", status=2)


def test_a_half_life_is_in_years_throughout(countlab):
    line = "limit --n 0 --b 0.4 --exposure 1e26 --quantity half-life"
    years = math.log(2) * 1e26 / EVENTS  # 2.314e25, which no count can better
    text = countlab(f"{line} --compare")
    assert "lower limit on half-life [yr], by each method" in text
    assert f"observed {years:.4g}" in text
    assert "half-life of 2.3 × 10²⁵ yr, where 2.3 × 10²⁵ yr was expected, with a 68%" in text
    assert re.search(
        r"\(\{2.31\}\^\{\+0.00\}_\{-0.\d\d\}\) \\times 10", countlab(f"{line} --latex")
    )


@pytest.mark.parametrize(
    ("typed", "read"),
    [("(60 ± 5)%", 0.05), ("60 +- 5%", 0.05), ("60% +- 5%", 0.05), ("0.6 +- 5%", 0.03)],
)
def test_the_error_of_an_efficiency_is_said_back(countlab, typed, read):
    text = countlab(f"limit --n 1 --b 1 --exposure 9 --efficiency '{typed}' --method asymptotic")
    assert f"efficiency is read as 0.6 ± {read}." in text


def test_a_blind_result_shows_no_count(countlab):
    assert "known(s=1.0, b=3.0)" in countlab("interval --b 3 --blind")
    assert "tau=2.0, m=6.0" in countlab("limit --m 6 --tau 2 --blind")
