"""Saying what a table holds, and typing errors and percentages, on the command line."""

from pathlib import Path

import pytest

import stats_core as sc

QUICK = "--method asymptotic --json"


def test_a_refusal_gives_the_option_that_mends_it(countlab):
    Path("t.csv").write_text("n,s,b,stat,theory,JES\n12,4.5,9.1,1,2,2\n")
    assert '--column "theory=ROLE"' in countlab("limit t.csv", status=2)
    assert "HEADING=ROLE" in countlab("limit t.csv --column theory", status=2)
    found = countlab(f"limit t.csv --column theory=sigma_b --column 6=sigma-b {QUICK}")
    assert found["inputs"] == pytest.approx(sc.one_channel(s=4.5, n=12, b=9.1, sigma_b=3).inputs)
    assert "'JES' as error on b" in found["reading"][0]


def test_a_mass_scan_gives_one_limit_for_each_point(countlab):
    Path("t.csv").write_text("mass,n,b,sigma_b,s\n500,12,9.1,2.2,9\n600,12,9.1,2.2,4.5\n")
    first, second = countlab(f"limit t.csv {QUICK}")
    assert (first["point"], second["point"]) == ("mass 500", "mass 600")
    assert second["observed"] == pytest.approx(2 * first["observed"], rel=1e-4)


def test_a_batch_says_each_note_once(countlab):
    for name, cell in (("a", "9 ± 2"), ("b", "8 ± 2"), ("c", "7")):
        Path(f"{name}.csv").write_text(f"n,s,b\n12,4,{cell}\n")
    lines = countlab("limit a.csv b.csv c.csv --method asymptotic").splitlines()
    assert [line[:9] for line in lines if "as events observed" in line] == ["Read 'n' "]
    assert [line[:13] for line in lines if "read as on/off" in line] == ["a.csv, b.csv:"]


def test_an_asymmetric_error_and_percentages(countlab):
    found = countlab(f"limit --n 12 --b '10 +3 -2' --cl 90% --rule pcl --min-power 50% {QUICK}")
    assert found["inputs"]["sigma_rel"] == [0.3, 0.2]
    assert (found["cl"], found["min_power"]) == (0.9, 0.5)
    assert "finite number" in countlab("limit --n 1 --b 1 --cl high", status=2)
