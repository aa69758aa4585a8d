"""`countlab marginal`."""

import json

import pytest

from countlab.cli import main
from stats_core.models.general.bayes import posterior

COUNTS = ["--s", "1", "--n", "0", "--m", "3", "--tau", "2"]
CARD = """imax 1
bin a
observation 6
bin a a
process s b
process 0 1
rate 2 5
jes_$1 lnN - 1.5
lumi lnN 1.001 -
"""


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr(posterior, "PRECISION", 0.02)


def test_without_events_both_limits_are_three_events(capsys):
    assert main(["marginal", *COUNTS, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [found["profile"], found["marginal"]] == pytest.approx([2.99573] * 2, rel=1e-3)
    assert found["ranked"] == []


def test_a_method_adds_the_cls_limit(countlab):
    line = f"marginal {' '.join(COUNTS)} --method exact"
    assert countlab(f"{line} --json")["cls"]["observed"] == pytest.approx(2.99573, rel=1e-4)
    assert "The expected CLs limit on mu is" in countlab(f"{line} --blind")


def test_a_card_is_ranked_listed_and_drawn(capsys, tmp_path):
    (card := tmp_path / "card.txt").write_text(CARD)
    assert main(["marginal", str(card), "--plot", str(tmp_path / "ranking.svg")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line[:12] for line in lines[3:5]] == ["jes_$1      ", "the other 1,"]
    assert (tmp_path / "ranking.svg").stat().st_size

    drawn = ["--plot", str(tmp_path / "one.svg"), "--parameter"]
    assert main(["marginal", str(card), "--all", "--latex", "--blind", *drawn, "jes_$1"]) == 0
    table = capsys.readouterr().out
    assert r"jes\_\$1 & $1$ & " in table
    assert "observation is not used" in table
    assert main(["marginal", str(card), *drawn, "jse"]) == 2
    assert "No parameter named 'jse'" in capsys.readouterr().err
