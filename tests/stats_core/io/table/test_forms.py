"""Tables as papers, spreadsheets and HEPData give them, and what must never be guessed."""

import random

import pytest

from stats_core import significance
from stats_core.errors import InputError
from stats_core.io import load, points, read
from stats_core.io.background import one_channel
from stats_core.models.general import to_experiment


def models(text, **options):
    return [to_experiment(region).inputs for region in load(text, **options).regions.values()]


def check(text, rows, **options):
    """Each row is n, s, b and its error."""
    found = models(text, **options)
    assert len(found) == len(rows)
    for inputs, (n, s, b, error) in zip(found, rows, strict=True):
        assert inputs == pytest.approx(one_channel(n=n, s=s, b=b, sigma_b=error).inputs)


TWO = [(12, 4.5, 9.1, 2.5), (3, 3, 1.4, 0.5)]
FORMS = {
    "tabular": r"""
        \begin{table}[htb] \centering \caption{Observed events, and the background.}
        \begin{tabular}{l|ccc} \toprule
        Region & $N_{\text{obs}}$ & \textbf{Total SM} & Signal \\ \midrule % 5 & 6 \\
        SR$_1$ & 12 & $9.1 \pm 2.5$ & 4.5 \\[2pt]
        \multicolumn{4}{c}{High mass} \\
        SR$_2$ & $\phantom{1}3$ & $1.4\,\pm\,0.5$ & 3.0 \\ \bottomrule
        \end{tabular} \end{table}""",
    "tabular with a column for the error": r"""
        \begin{tabular}{lrr@{$\,\pm\,$}lr}
        SR & Data & \multicolumn{2}{c}{Background} & Signal \\ \hline
        A & 12 & 9.1 & 2.5 & 4.5 \\
        B & 3 & 1.4 & 0.5 & 3 \\
        \end{tabular}""",
    "tabular with a comment straight after a row": r"""
        \begin{tabular}{lccc}
        SR & Data & Background & Signal \\
        A & 12 & $9.1 \pm 2.5$ & 4.5 \\% old & 7 & $2 \pm 1$ & 1 \\
        B & 3 & $1.4 \pm 0.5$ & 3 \\
        \end{tabular}""",
    "rows of a tabular": r"""
        & A & B \\
        Observed events & $12$ & $3$ \\ \hline
        Fitted bkg events & $9.1 \pm 2.5$ & $1.4 \pm 0.5$ \\
        Fitted $t\bar{t}$ events & $5.0_{-1.0}^{+1.5}$ & $0.8 \pm 0.1$ \\
        Fitted $Z$+jets events & $4.1 \pm 1$ & $0.6 \pm 0.1$ \\
        Fitted diboson events & $<0.01$ & -- \\
        MC exp. SM events & $7.7$ & $1.1$ \\
        MC exp. $t\bar{t}$ events & $4$ & $0.6$ \\
        Signal & 4.5 & 3 \\
        $\langle\epsilon\sigma\rangle^{95}_{\rm obs}$ [fb] & 0.3 & 0.2 \\
        $S^{95}_{\rm exp}$ & $8^{+4}_{-2}$ & $4^{+2}_{-1}$ \\
        $p(s=0)$ & 0.2 & 0.1 \\""",
    "from a PDF": "Table 3: Observed and expected events.\nSignal region SR1 SR2\n"
    "Observed events 12 3\nTotal background 9.1 ± 2.5 1.4 ± 0.5\nSignal yield 4.5 3.0\n",
    "from a PDF, by rows": "Signal region Observed Total background Signal\n"
    "low mass 12 9.1 ± 2.5 4.5\nhigh mass 3 1.4 ± 0.5 3.0\n",
    "from a PDF, with broken errors": "SR1 SR2\nData 12 3\n"
    "SM 9.1+2.5\n−2.5 1.4+0.5\n−0.5\nSignal 4.5 3\n",
    "concise": "n,s,b\n12,4.5,9.1(25)\n3,3,1.4(5)\n",
    "parts": "n,s,b,Stat. unc.,Syst. unc.\n12,4.5,9.1,1.5,2\n3,3,1.4,0.3,0.4\n",
    "parts and their total": "n,s,b,stat,sys,total\n12,4.5,9.1,1.5,2,2.5\n3,3,1.4,.3,.4,.5\n",
    "named parts": "n,s,b,JES unc.,lumi error\n12,4.5,9.1,1.5,2\n3,3,1.4,0.3,0.4\n",
    "run together": "nObs,nSig,nBkg,bkgErrStat,bkgErrSyst\n12,4.5,9.1,1.5,2\n3,3,1.4,.3,.4\n",
    "a column of ± signs": "n,b,,,s\n12,9.1,±,2.5,4.5\n3,1.4,±,0.5,3\n",
    "errors with their signs": "n,b,,s\n12,9.1,± 2.5,4.5\n3,1.4,± 0.5,3\n",
    "two rows of headings": "SR,Data,Background,,Signal\n,,value,error,\nA,12,9.1,2.5,4.5\n"
    "B,3,1.4,0.5,3\n",
    "an index": ",n,s,b,sigma_b\n0,12,4.5,9.1,2.5\n1,3,3,1.4,0.5\n",
    "cuts": "Njets,HT low,HT high,n,s,b,1σ (68%),note\n2,100,200,12,4.5,9.1,2.5,ok\n"
    "2,200,300,3,3,1.4,0.5,\n",
    "two sides": "n,s,b,up,down\n12,4.5,9.1,+2.5,-2.5\n3,3,1.4,+0.5,−0.5\n",
    "reversed": "syst,stat,b,s,n,SR\n2,1.5,9.1,4.5,12,A\n0.4,0.3,1.4,3,3,B\n",
    "HEPData's CSV, saved by a spreadsheet": "sep=;\n#: name: Table 1;;;\n;;;\nSR;Data;;\nA;12;;\n"
    "B;3;;\n \nSR;SM; error + ;error -\nA;9,1;2,5;-2,5\nB;1,4;0,5;-0,5\n;;;\nSR;Signal;;\nA;4,5;;\n"
    "B;3;;\n",
    "ranges": "MET,n,s,b,sigma_b\n100-200,12,4.5,9.1,2.5\n>200,3,3,1.4,0.5\n",
    "the error of the data": "n,err,b,err,s\n12,3.5,9.1,2.5,4.5\n3,1.7,1.4,0.5,3\n",
    "results": "n,s,b,unc,S/B,p-value,Z,UL obs,Data/MC\n12,4.5,9.1,2.5,.5,.2,.7,11,1.3\n"
    "3,3,1.4,.5,2,.1,1,6,2\n",
    "processes": "\tA\tB\nFake leptons\t5.0 ± 1.5\t0.8\nSM\t4.1\t0.6\nTotal\t9.1 ± 2.5\t1.4 ± .5\n"
    "Data\t12\t3\nSignal\t4.5\t3.0\n",
    "processes with errors": "n,top,err,W,err,bkg,err,s\n12,5,1,4.1,1,9.1,2.5,4.5\n"
    "3,.8,.1,.6,.1,1.4,.5,3\n",
    "before the fit": "\tA\tB\nObserved\t12\t3\nFitted SM events\t9.1 ± 2.5\t1.4 ± 0.5\n"
    "Expected events\t7.0\t0.9\nSignal\t4.5\t3\n",
    "a sum": "SR,n,s,b,err\nA,12,4.5,9.1,2.5\nB,3,3,1.4,0.5\n,15,7.5,10.5,2.55\n",
    "a sum first": "SR,n,s,b,err\nInclusive,15,7.5,10.5,3\nA,12,4.5,9.1,2.5\nB,3,3,1.4,0.5\n",
    "a caption": "SR,n,s,b,err\nA,12,4.5,9.1,2.5\nB,3,3,1.4,0.5\nErrors include all sources.\n",
    "HEPData's CSV": "#: name: Table 1\n\n"
    + "\n".join(
        f"#: SQRT(S) [GeV],,,13000\n#: Process,,,{name}\nMET [GeV],MET [GeV] LOW,MET [GeV] HIGH,"
        f"Events{errors}\n150,100,200,{first}\n250,200,300,{second}\n"
        for name, errors, first, second in [
            ("Data", ",stat +,stat -", "12,4.6,-3.4", "3,2.9,-1.6"),
            ("SM", ",stat +,stat -,sys +,sys -", "9.1,1.5,-1.5,2,-2", "1.4,.3,-.3,-.4,.4"),
            ("Signal", "", "4.5", "3"),
        ]
    ),
    "HEPData's YAML": """
dependent_variables:
- header: {name: Events}
  qualifiers: [{name: SQRT(S), value: 13000}, {name: Process, value: Data}]
  values: [{value: 12}, {value: 3}]
- header: {name: Events}
  qualifiers: [{name: SQRT(S), value: 13000}, {name: Process, value: Total background}]
  values:
  - {value: 9.1, errors: [{symerror: 1, label: stat}, {symerror: 2.5, label: total}]}
  - {value: 1.4, errors: [{asymerror: {plus: 0.3, minus: -0.3}}, {symerror: 4e-1}]}
- header: {name: Events}
  qualifiers: [{name: SQRT(S), value: 13000}, {name: Process, value: Signal}]
  values: [{value: 4.5}, {value: 3}]
independent_variables:
- header: {name: MET, units: GeV}
  values: [{low: 100, high: 200}, {low: 200, high: 300}]
""",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_two_regions(form):
    check(FORMS[form], TWO)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,s,b,sigam_b\n25,10,12,4\n", "not clear what the column 'sigam_b'"),
        ("n,s,b,stat,theory,JES\n12,4.5,9.1,0.5,2.0,1.5\n", "columns 'theory', 'JES'"),
        ("n,s,b,stat,lumi\n12,4.5,9.1,0.5,0.2\n", "'lumi' may be a part"),
        ("n,b,s,stat\n12,9.1,4.5,0.3\n", "'stat' follows the signal"),
        ("n,error,b\n12,2.2,9.1\n", "'error' follows 'n'"),
        ("n,b,mass,error\n12,9.1,500,2\n", "'error' follows 'mass'"),
        ("n,b,err,limit,JES err\n12,9.1,2,11,1\n", "'JES err' follows 'limit'"),
        ("n,b,b up,b down\n12,9.1,11,7\n", "columns 'b up', 'b down'"),
        ("n,b,err +\n12,9.1,2\n", "one side"),
        ("n,b,stat,syst,total\n12,9.1,1,2,3\n", "given twice"),
        ("n,SM,Z+jets\n12,4 ± 1,5 ± 1\n", "'Z\\+jets'"),
        ("n,SM,Z\n12,4 ± 1,5 ± 1\n", "'Z'"),
        ("n,top,W,Total\n12,4,2,9 ± 1\n", "'top', 'W'"),
        ("n,b,x,y\n12,5,3,2\n", "'x', 'y'"),
        ("n,b,m = 500 GeV\n12,5 ± 1,3\n", "'m = 500 GeV'"),
        ("n,b,σ²\n12,9,4\n", "not one standard deviation"),
        ("n,b,error (95% CL)\n12,9,4\n", "not one standard deviation"),
        ("Observed - Expected,Expected\n2.9,9.1\n", "No column holds the observed"),
        ("Obs-Exp,Expected\n2.9,9.1\n", "No column holds the observed"),
        ("n,b,2 sigma\n12,9,4\n", "not one standard deviation"),
        ("n,b,95% error\n12,9,4\n", "not one standard deviation"),
        ("n,Background [x1000]\n12000,9 ± 1\n", "not in events"),
        ("n,b,stat,MET\n12,9,1,2\n", "'MET'"),
        ("n,b,spread\n12,9,ca. 2\n", "'spread'"),
        ("n,b\n12,9.1 (2)\n", "could be 2 or 0.2"),
        ("dependent_variables: [\n", "Invalid YAML"),
        ("dependent_variables: 5\n", "not a HEPData table"),
        ("dependent_variables: " + "[" * 100_000 + "\n", "nesting"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_in_doubt_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_the_user_can_say_what_a_column_is():
    text = "n,s,b,stat,theory,JES\n12,4.5,9.1,1,2,2\n"
    check(text, [(12, 4.5, 9.1, 3)], columns={"theory": "sigma_b", "jes": "sigma_b"})
    check(text, [(12, 4.5, 9.1, 1)], columns={5: "ignore", "6": "ignore"})
    check("12,4.5,9.1,2.5\n3,3,1.4,.5\n", TWO, columns={1: "n", 2: "s", 3: "b", 4: "sigma_b"})
    processes = "seen,top,W\n12,5 ± 1.5,4.1 ± 2\n"
    check(processes, [(12, 1, 9.1, 2.5)], columns={"top": "b", "W": "b"})
    for wrong, message in (({"x": "n"}, "No column is headed 'x'"), ({"JES": "x"}, "sigma_b")):
        with pytest.raises(InputError, match=message):
            load(text, columns=wrong)


@pytest.mark.parametrize(
    "text",
    [
        "mass,n,b,err,s\n500,12,9.1,2.5,9\n600,12,9.1,2.5,4.5\n",
        "region,n,b,err,s\nm500,12,9.1,2.5,9\nm600,12,9.1,2.5,4.5\n",
        "n,b,err,s\n12,9.1,2.5,9\n12,9.1,2.5,4.5\n",
        "n,b,err,Signal (500 GeV),Signal (600 GeV)\n12,9.1,2.5,9,4.5\n",
        "SR,mass,n,b,s\nA,500,12,9.1,6\nB,500,3,1.4,3\nA,600,12,9.1,3\nB,600,3,1.4,1.5\n",
    ],
)
def test_rows_that_repeat_a_count_are_signal_points(text):
    with pytest.raises(InputError, match="several signal points"):
        load(text)
    experiments = [each().experiment for each in points(text).values()]
    assert [each.signal for each in experiments] == [9, 4.5]
    assert {each.data.n.sum() for each in experiments} == {15 if "SR" in text else 12}


def test_repeats_that_nothing_sorts_are_not_combined():
    text = "SR,n,b,s\nA500,12,9.1,6\nB500,3,1.4,3\nA600,12,9.1,3\nB600,3,1.4,1.5\n"
    assert len(load(text).regions) == 4
    with pytest.raises(InputError, match="count events twice"):
        read(text)
    assert read(text, rows_are="regions").data.n.sum() == 30


@pytest.mark.parametrize(
    ("names", "are_nested"),
    [
        (("MET", ">200", ">300", ">400"), True),
        (("Cut", "Preselection", "b-veto", "Final"), True),
        (("MET cut", "200-300", "300-400", ">400"), False),
        (("SR", "loose", "medium", "tight"), False),
    ],
)
def test_nested_regions_are_not_combined(names, are_nested):
    rows = ["n,s,b", "120,9,111", "40,7,35", "12,4,9"]
    text = "\n".join(map(",".join, zip(names, rows, strict=True)))
    assert load(text).repeats == are_nested


def test_runs_are_named_and_stacked():
    text = "run,n_on,n_off,alpha\n101,14,52,0.2\n102,9,61,0.125\n103,21,40,0.25\n"
    assert list(load(text).regions) == ["run 101", "run 102", "run 103", "stacked"]
    stack = {"model": "on_off", "s": 1, "n": 44, "m": 153, "tau": 153 / (10.4 + 7.625 + 10)}
    assert read(text).inputs == pytest.approx(stack)


def test_a_result_says_how_its_table_was_read():
    shown = repr(significance(read("data,error,bkg,stat,syst\n12,3.5,9.1,3,4\n")))
    assert "not used: 'error' (the error of a count" in shown
    assert "has b = 9.1 ± 5." in shown


HEADINGS = [
    "region,n,s,b,sigma_b",
    "Region,Observed,Signal,Background,Uncertainty",
    "SR,obs,sig,bkg,bkg_err",
    "Bin,Data,Signal yield,Total SM,Syst. error",
]
ROWS = ["A,12,4.5,9.1,2.5", "B,3,3,1.4,0.5", "C,40,7.2,33.3,4.1"]


def outcome(header, rows):
    try:
        return models("\n".join([header, *rows]))
    except InputError:
        return None


@pytest.mark.parametrize("header", HEADINGS)
def test_a_damaged_heading_never_changes_a_result_silently(header):
    clean, rng = outcome(header, ROWS), random.Random(0)
    assert clean
    for at in (index for index, char in enumerate(header) if char != ","):
        before, char, after = header[:at], header[at], header[at + 1 :]
        slips = ["", char * 2, char + rng.choice("aeiourtl"), rng.choice("qxjkv")]
        damaged = [before + slip + after for slip in slips]
        if after[:1] not in ",":
            damaged.append(before + after[0] + char + after[1:])
        for each in damaged:
            assert outcome(each, ROWS) in (clean, None), each


@pytest.mark.parametrize("header", HEADINGS)
@pytest.mark.parametrize("added", ["error", "±", "stat", "JES", "theory unc.", "dev", "lumi", ""])
def test_an_added_error_column_is_never_dropped_silently(header, added):
    """Wherever it stands, it is refused, or named in the notes as an uncertainty or as unused."""
    clean = outcome(header, ROWS)
    for at in range(2, 6):
        lines = zip([header, *ROWS], [added, "0.9", "0.3", "1.7"], strict=True)
        new = [",".join([*row.split(",")[:at], cell, *row.split(",")[at:]]) for row, cell in lines]
        if found := outcome(new[0], new[1:]):
            notes = " ".join(load("\n".join(new)).notes)
            if added == "lumi" and at < 4:
                assert found == clean
                assert "not used: 'lumi'" in notes
            else:
                assert found != clean
                assert f"{added!r} as error on {'s' if at == 3 else 'b'}" in notes


@pytest.mark.parametrize("label", ["", "Total SR", "Inclusive", "A+B+C", "D"])
@pytest.mark.parametrize("at", range(4))
def test_an_added_sum_never_changes_a_result(label, at):
    rows = [*ROWS[:at], f"{label},55,14.7,43.8,4.8", *ROWS[at:]]
    assert outcome(HEADINGS[0], rows) == outcome(HEADINGS[0], ROWS)


@pytest.mark.parametrize("row", ["Total SR,55,14.7,50,5", "Inclusive,55,20,43.8,5"])
def test_a_sum_is_left_out_though_one_of_its_numbers_is_not_a_sum(row):
    assert outcome(HEADINGS[0], [*ROWS, row]) == outcome(HEADINGS[0], ROWS)


def test_sums_of_some_rows_are_left_out_too():
    rows = [*ROWS[:2], "A+B,15,7.5,10.5,2.5", ROWS[2], "Total,55,14.7,43.8,4.8"]
    assert outcome(HEADINGS[0], rows) == outcome(HEADINGS[0], ROWS)
    assert len(models("\n".join([HEADINGS[0], *rows]), rows_are="regions")) == 5
