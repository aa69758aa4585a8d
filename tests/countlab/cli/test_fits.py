import csv

import pytest

COUNTS = "--s 4 --n 22 --b 10 --sigma-b 3 --constraint gaussian"


def test_a_fit_with_its_impacts_and_goodness(countlab):
    found = countlab(f"fit {COUNTS} --impacts --goodness --json")
    assert (found["mu"], found["mu_error"]) == pytest.approx((3, 31**0.5 / 4), rel=1e-5)
    assert found["parameters"]["background"]["error"] == pytest.approx(0.3, rel=1e-5)
    assert found["impacts"][0]["up"] == pytest.approx(-0.75, rel=1e-4)
    assert found["goodness_of_fit"]["p"] == 1


def test_a_table_of_mu_and_the_parameters(countlab):
    mu, background = csv.DictReader(countlab(f"fit {COUNTS} --impacts --csv").splitlines())
    assert (mu["parameter"], float(mu["value"]), mu["impact_up"]) == ("mu", pytest.approx(3), "")
    assert float(background["impact_down"]) == pytest.approx(0.75, rel=1e-4)
    assert "Goodness of fit" in countlab(f"fit {COUNTS} --mu 0 --goodness")
    assert r"\begin{tabular}{lrrr}" in countlab(f"fit {COUNTS} --latex")
    assert "drop --mu" in countlab(f"fit {COUNTS} --mu 0 --impacts", status=2)
