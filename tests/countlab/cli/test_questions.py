import csv
import io
import math
import sys
from pathlib import Path

import pytest
from scipy import stats

import stats_core as sc
from countlab.cli import executors, main, questions

ON_OFF = "--s 10 --n 25 --m 20 --tau 1"
TABLE = "region,n,s,b\n=cmd|1,0,2,0.4\nSR_2 & 50%,8,4,3\n"
CARD = "observation 0\nbin a a\nprocess s b\nprocess 0 1\nrate 2 1.5\nx lnN - 1.3\n"
NO_EVENTS = -math.log(0.05)


@pytest.mark.parametrize(
    ("counts", "experiment"),
    [
        (ON_OFF, sc.on_off(s=10, n=25, m=20, tau=1)),
        ("--n 5 --b 4 --tau 2", sc.on_off(s=1, n=5, m=8, tau=2)),
        ("--n 5 --b '4 ± 50%'", sc.on_off(s=1, n=5, m=4, tau=1, continuous=True)),
        ("--n 5 --b 4", sc.known(s=1, n=5, b=4)),
        ("--n 5 --b 4 --sigma-rel 20%", sc.log_normal(s=1, n=5, b=4, sigma_rel=0.2)),
        ("--n 5 --b 4 --sigma-b 1 --constraint gaussian", sc.gaussian(s=1, n=5, b=4, sigma_b=1)),
        ("--n 5 --b 4 --s '2 +- 0.5'", sc.known(s=2, n=5, b=4, sigma_s_rel=0.25)),
        ("--n 5 --b 4 --sigma-s-rel 0.1", sc.known(s=1, n=5, b=4, sigma_s_rel=0.1)),
    ],
)
def test_counts_choose_the_model(countlab, counts, experiment):
    assert countlab(f"test {counts} --method asymptotic --json")["inputs"] == experiment.inputs


@pytest.mark.parametrize(
    ("line", "function", "options"),
    [
        ("significance", sc.significance, {}),
        ("significance --statistic qm --mu 2", sc.significance, {"statistic": "qm", "mu": 2}),
        ("test --mu 2 --ensemble nominal", sc.hypotest, {"mu": 2, "ensemble": "nominal"}),
        ("test --toys 1e3 --seed 4", sc.hypotest, {"method": sc.Toys(1000, rng=4)}),
        (
            "limit --cl 0.9 --statistic qm_prime",
            sc.upper_limit,
            {"cl": 0.9, "statistic": "qm_prime"},
        ),
        ("limit --rule pcl --min-power 0.5", sc.upper_limit, {"rule": "pcl", "min_power": 0.5}),
        ("limit --rule bayesian", sc.bayesian_limit, {}),
        ("interval --method asymptotic", sc.interval, {"method": sc.Asymptotic()}),
    ],
)
def test_output_is_that_of_python(countlab, line, function, options):
    result = function(sc.on_off(s=10, n=25, m=20, tau=1), **options)
    said = {"statement": sc.statement(result)} if function is sc.interval else {}
    assert countlab(f"{line} {ON_OFF} --json") == result.to_dict() | said
    assert countlab(f"{line} {ON_OFF}") == "\n\n".join([str(result), *said.values()]) + "\n"


@pytest.mark.parametrize(
    ("line", "function", "names"),
    [
        ("significance", sc.significance, "q p0 z"),
        ("test", sc.hypotest, "q p_mu cl_b cls"),
        ("limit", sc.upper_limit, "observed expected"),
        ("limit --rule bayesian", sc.bayesian_limit, "observed"),
        ("interval", sc.interval, "lower upper"),
    ],
)
def test_json_has_the_fields_under_their_python_names(countlab, line, function, names):
    result = function(sc.on_off(s=10, n=25, m=20, tau=1))
    Path("t.csv").write_text("n,s,m,tau\n25,10,20,1\n")
    for source in (ON_OFF, "t.csv", "t.csv t.csv", "t.csv --rows"):
        found = countlab(f"{line} {source} --json")
        record = found[0] if isinstance(found, list) else found
        for name in names.split():
            assert record[name] == pytest.approx(getattr(result, name))


def test_a_table_of_toy_limits_says_how_precise_they_are(countlab):
    assert "% Sampling leaves errors of up to" in countlab(f"limit {ON_OFF} --toys 2000 --latex")


def test_an_infinite_significance_is_strict_json(countlab):
    result = countlab("significance --n 2 --b 0 --json")
    assert (result["p0"], result["z"]) == (0, None)


def test_the_output_says_how_sigma_b_was_read(countlab):
    assert "read as on/off" in countlab("significance --n 5 --b 4 --sigma-b 1")
    assert "read as on/off" in countlab("significance --n 5 --b 4 --sigma-b 1 --json")["reading"][0]


@pytest.mark.parametrize("output", ["", "--json", "--rows --csv"])
def test_blind_output_does_not_depend_on_the_count(countlab, output):
    seen = []
    for n in (3, 77):
        Path("t.csv").write_text(f"n,s,b,sigma_b\n{n},2,4,1\n")
        seen.append(countlab(f"limit t.csv --blind {output}"))
    assert seen[0] == seen[1]
    assert "expected" in seen[0]


def test_one_row_for_each_region(countlab):
    Path("t.csv").write_text(TABLE)
    empty, excess = csv.DictReader(io.StringIO(countlab("limit t.csv --rows --csv")))
    assert empty["region"] == "'=cmd|1"
    assert float(empty["observed_events"]) == pytest.approx(NO_EVENTS)
    assert float(excess["p0"]) == pytest.approx(stats.poisson.sf(7, 3))
    assert float(excess["z"]) == pytest.approx(2.260, abs=1e-3)
    first, second = countlab("limit t.csv --rows --json")
    assert second["z"] == float(excess["z"])
    assert (first["region"], first["observed"]) == ("=cmd|1", pytest.approx(NO_EVENTS / 2))
    latex = countlab("limit t.csv --rows --latex")
    assert r"SR\_2 \& 50\% & $8$ & $4.00$ & $3.00$" in latex
    assert r"=cmd\textbar{}1 & $0$ & $2.00$ & $0.400$ & $3.00$" in latex


def test_a_table_without_signal_gives_rows_and_obeys_no_escape(countlab):
    Path("t.csv").write_text("region,n,b\n\x1b[2Ja,0,1\nb,1,1\n")
    text = countlab("limit t.csv")
    assert "\x1b" not in text
    assert "limit in events" in text
    assert "2.996" in text
    assert "$s$" not in countlab("limit t.csv --latex")


def test_many_files_and_standard_input(countlab, monkeypatch):
    Path("a.txt").write_text(CARD)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"n,s,b\n0,4,1\n")))
    first, second = countlab("limit a.txt --json -")
    assert (first["file"], first["observed"]) == ("a.txt", pytest.approx(NO_EVENTS / 2, rel=1e-4))
    assert second["observed"] == pytest.approx(NO_EVENTS / 4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("limit", "There is no input"),
        ("limit --b 3", "--n, the number of events observed, is missing"),
        ("limit --n 3", "No background"),
        ("limit --n -3 --b 1", "n must be 0 or more"),
        ("limit --n nan --b 1", "n must be a finite number"),
        ("limit --n 3 --b 1 --s 0", "s must be positive"),
        ("limit --n 3 --b 1 --cl 95", "write 0.95"),
        ("limit --n 3 --b 1 --sigma-rel 20", "Write 20%"),
        ("limit --n 3 --b 1 --m 2 --tau 1", "given by b and m and tau"),
        ("limit --n 3 --b 1+-1 --sigma-b 1", "given twice"),
        ("limit --n 3 --b 1 --rule best", "invalid choice"),
        ("limit --n 3 --b 1 --rule bayesian --blind", "--blind does not apply"),
        ("limit --n 3 --b 1 --toys 9 --method exact", "--toys cannot go with"),
        ("limit --n 3 --b 1 --jobs 0", "--jobs must be 1 or more"),
        ("limit --n 3 --b 1 --plot a.bmp", "must end in .svg"),
        ("limit --n 3 --b 1 --plot nowhere/a.svg", "folder does not exist"),
        ("limit good.txt --n 3", "not both"),
        ("limit --n 12 --b 9.1 +- 2.2", "in quotes"),
        ("limit --n 3 --m 2 --tau 1 --constraint gaussian", "--constraint shapes"),
        ("limit --n 3 --b 1 --min-power 0.5", "is for --rule pcl"),
        ("limit absent.txt", "absent.txt: Cannot be read"),
        ("limit --n 3 --b 2 --tau 1 -m 4", "-m is a datacard's mass"),
        ("limit bad.txt", "bad.txt: line 6: 'x' is of type 'dFD2'"),
        ("convert good.txt --to bad.txt", "bad.txt exists"),
        ("limits", "invalid choice: 'limits'"),
        ("--port many", "--port must be a whole number"),
    ],
)
def test_bad_input_exits_2_with_one_line(countlab, line, message):
    Path("good.txt").write_text(CARD)
    Path("bad.txt").write_text(CARD.replace("lnN", "dFD2"))
    [printed] = countlab(line, status=2).splitlines()
    assert message in printed


def test_show_and_convert(countlab):
    countlab(f"convert {ON_OFF} --to ws.json")
    assert sc.read("ws.json").inputs == pytest.approx(sc.on_off(s=10, n=25, m=20, tau=1).inputs)
    assert "gmN 20" in countlab("convert ws.json --to datacard")
    assert "Poisson, 20 events  22.4%" in countlab("show ws.json")


@pytest.mark.parametrize(
    ("line", "title"),
    [
        (f"limit {ON_OFF} --method asymptotic", "scan"),
        (f"significance {ON_OFF}", "Significance"),
        (f"interval {ON_OFF} --method asymptotic", "likelihoods"),
        ("limit t.csv --rows", "Upper limits"),
    ],
)
def test_plots(countlab, line, title):
    Path("t.csv").write_text(TABLE)
    countlab(f"{line} --plot figure.svg")
    assert title in Path("figure.svg").read_text(encoding="utf-8")


def test_long_work_shows_a_bar_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(executors, "_QUIET_SECONDS", 0)
    for stream, expected in ((Terminal(), True), (io.StringIO(), False)):
        monkeypatch.setattr(sys, "stderr", stream)
        with executors.progress_bar() as progress:
            progress(0.4)
        assert ("40%" in stream.getvalue()) == expected


def test_long_toys_are_preceded_by_the_asymptotic_answer(capsys, monkeypatch):
    arguments = ["test", "--n", "4", "--b", "3", "--s", "5", "--sigma-s-rel", "20%", "--json"]
    assert main(arguments) == 0
    quick = capsys.readouterr()
    assert quick.err == ""
    monkeypatch.setattr(questions, "_LONG", 0.0)
    assert main(arguments) == 0
    slow = capsys.readouterr()
    assert slow.out == quick.out
    assert slow.err.startswith("Provisional, until the toys are done:\nTest of mu = 1")
    assert "asymptotic)" in slow.err
    assert "The toys take about" in slow.err
    assert main([*arguments, "--method", "asymptotic"]) == 0
    assert capsys.readouterr().err == ""


def test_toys_that_outlast_their_forecast_get_a_provisional_answer_too(capsys, monkeypatch):
    monkeypatch.setattr("countlab.cli.questions._LATE", 0.0)
    monkeypatch.setattr("countlab.cli.questions._LONG", 1e-6)
    monkeypatch.setattr(sc, "toy_seconds", lambda experiment, method, above: float(not above))
    assert main(["test", "--n", "2", "--b", "3", "--toys", "40000"]) == 0
    err = capsys.readouterr().err
    assert err.count("Provisional, until the toys are done:") == 1
    assert "The toys take longer than usual." in err


def test_an_interval_comes_with_its_sentence(countlab):
    assert "interval is 1.1 to 7.4 events" in countlab("interval --n 3 --b 0")
    assert "expected upper end" in countlab("interval --n 3 --b 1 --band --json")["statement"]


def test_the_input_line_has_no_rounding_noise(countlab):
    assert "tau=15.0, n=1.0, m=9.0" in countlab("significance --n 1 --b 0.6 --sigma-b 0.2")


def test_options_of_files_are_not_ignored_beside_counts(countlab):
    assert "--covariance says" in countlab("limit --n 1 --b 1 --covariance v.csv", status=2)
