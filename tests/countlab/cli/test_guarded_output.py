"""What the command line prints when the statistics-only answer is the one reported."""

import csv
import io
from pathlib import Path

import pytest
from scipy import stats

TABLE = "region,n,b,sigma_b\nrare,1,0.1,0.02\nbusy,25,20,4\n"
ROWS = "limit yields.csv --constraint log_normal"


def test_text_names_the_answer_and_a_named_method_is_left_alone(countlab):
    line = "limit --n 1 --b 0.1 --sigma-rel 20%"
    assert "4.650 events  [statistics only; LHC convention: 4.060]" in countlab(line)
    named = countlab(f"{line} --method exact")
    assert "4.060 events" in named
    assert "statistics" not in named


def test_each_row_has_the_lhc_value_beside_it(countlab):
    Path("yields.csv").write_text(TABLE)
    rare, busy = csv.DictReader(io.StringIO(countlab(f"{ROWS} --csv")))
    assert (rare["statistics_only"], busy["statistics_only"]) == ("observed expected z", "none")
    assert float(rare["p0"]) == pytest.approx(stats.poisson.sf(0, 0.1))
    limits = [float(rare[name]) for name in ("observed_events", "lhc_observed_events")]
    assert limits == pytest.approx([4.650, 4.060], abs=1e-3)
    assert busy["observed_events"] == busy["lhc_observed_events"]

    rare, busy = countlab(f"{ROWS} --json")
    assert (rare["statistics_only"], busy["statistics_only"]) == (True, False)
    assert rare["lhc"]["observed_events"] == pytest.approx(4.060, abs=1e-3)
    assert "Observed limit (LHC)" in countlab(f"{ROWS} --latex")


def test_a_cl_b_that_is_only_a_bound_keeps_its_sign_in_a_table(countlab):
    (row,) = csv.DictReader(io.StringIO(countlab("test --n 3 --b 40 --s 5 --toys 100 --csv")))
    side, value = row["cl_b"].split()
    assert (side, float(value)) == ("<", pytest.approx(1 - 0.05**0.01))
