import io
import zipfile

import openpyxl
import pytest

import stats_core as sc
from stats_core.errors import InputError, TooLargeError
from stats_core.io import load
from stats_core.models.general import to_experiment

CLEAN = "region,n,s,b,sigma_b\nSR-low,12,4.5,9.1,2.2\nSR-high,0,3.0,0.4,0.2\n"
EXPECTED = {
    "SR-low": {"model": "on_off", "n": 12, "s": 4.5, "tau": 9.1 / 2.2**2, "m": (9.1 / 2.2) ** 2},
    "SR-high": {"model": "on_off", "n": 0, "s": 3, "tau": 10, "m": 4},
}


def check(source, expected=EXPECTED, **options):
    regions = load(source, **options).regions
    assert list(regions) == list(expected)
    for name, fields in expected.items():
        inputs = to_experiment(regions[name]).inputs
        assert {key: inputs[key] for key in fields} == pytest.approx(fields)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", " , ").replace("\n", ",,\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Yields, 2026; draft\n\n" + CLEAN.replace("\nSR-h", "\n,,,,\n# a remark\nSR-h"),
        CLEAN.replace("region,n,s,b,sigma_b", "Signal Region,OBSERVED,Signal,Background,Error"),
        CLEAN.replace("region,n,s,b,sigma_b", ",N_obs,Sig. (events),Total bkg.,σ(b)"),
        CLEAN.replace("sigma_b\n", "sigma_b\n,events,events,events,events\n"),
        CLEAN.replace("0.4,0.2", "0.4,50%"),
        CLEAN + "Total,12,7.5,9.5,2.21\n",
        "region,n,s,b\nSR-low,12,4.5,9.1 ± 2.2\nSR-high,0,3,0.4 +- 50%\n",
        "region  n  s  b\nSR-low  12  4.5  9.1 ± 2.2\nSR-high  0  3  0.4 ± 0.2\n",
        "|SR|n|s|b|\n|--|--|--|--|\n|SR-low|12|4.5|9.1±2.2|\n|SR-high|0|3|0.4±0.2|\n",
        "\tSR-low\tSR-high\nData\t12\t0\nBackground\t9.1±2.2\t0.4±0.2\nSignal\t4.5\t3\n",
        "region,n,s,b,stat,syst\nSR-low,12,4.5,9.1,2.2,\nSR-high,0,3,0.4,0.12,0.16\n",
        "region,n,s,b,sigma_b,m,tau\nSR-low,12,4.5,9.1,2.2,,\nSR-high,0,3,,,4,10\n",
    ],
)
def test_a_table_as_people_type_it(text):
    check(text)


@pytest.mark.parametrize(
    ("text", "constraint", "fields", "note"),
    [
        ("n,b\n5,4\n", None, {"model": "known", "b": 4}, "exactly known"),
        ("n,b,sigma_b\n5,4,0\n", None, {"model": "known", "b": 4}, "in events"),
        ("n,b,sigma_b\n5,4,1\n", None, {"model": "on_off", "m": 16}, "sigma_b is read as on/off"),
        ("n,b,sigma_b\n5,4,1\n", "gaussian", {"sigma_b": 1}, "sigma_b is read as Gaussian"),
        ("n,b,sigma_b\n5,4,1\n", "log_normal", {"sigma_rel": 0.25}, "read as log-normal"),
        ("n,b,sigma_rel\n5,4,20%\n", None, {"sigma_rel": 0.2}, "read as log-normal"),
        ("n,b,rel. error (%)\n5,4,1\n", None, {"sigma_rel": 0.01}, "read as log-normal"),
        ("n_on,n_off,alpha\n5,4,0.2\n", None, {"m": 4, "tau": 5}, "in events"),
        ("n;b;limit\n1.200;1.100,5;7\n", None, {"n": 1200, "b": 1100.5}, "not used: 'limit'"),
        ("n,b,sigma_b\n1,0,1\n", None, {"model": "gaussian", "sigma_b": 1}, "cut off at 0"),
        ("n,b\n1,0.4 +0.6 -0.4\n", None, {"b": 0.4, "sigma_b": 0.6}, "cut off at 0"),
    ],
)
def test_each_background_and_its_note(text, constraint, fields, note):
    check(text, {"row 1": fields | {"s": 1}}, constraint=constraint)
    assert note in " ".join(load(text, constraint=constraint).notes)


def test_read_combines_the_rows():
    parts = [
        sc.on_off(**{k: v for k, v in row.items() if k != "model"}) for row in EXPECTED.values()
    ]
    ours, theirs = (
        sc.hypotest(exp, method=sc.Asymptotic()) for exp in (sc.read(CLEAN), sc.combine(parts))
    )
    assert ours.cls == pytest.approx(theirs.cls)
    with pytest.raises(InputError, match="no signal column"):
        sc.read("n,b\n1,2\n3,4\n")


def test_a_signal_uncertainty():
    expected = sc.known(s=4, b=3, n=5, sigma_s_rel=0.25)
    for text in ("n,s,b\n5,4 ± 1,3\n", "n,s,sigma_s,b\n5,4,25%,3\n", "n,s,err,b,err\n5,4,1,3,0\n"):
        limits = (sc.upper_limit(exp, method=sc.Asymptotic()) for exp in (sc.read(text), expected))
        assert next(limits).observed == pytest.approx(next(limits).observed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "empty"),
        ("Dear all,\nsee below\n", "not a datacard, a workspace or a yield table"),
        ("region,s,b\nA,1,2\n", "line 1: No column holds the observed"),
        ("n,b\n", "line 1: No row follows"),
        ("n,b,b\n1,2,3\n", "line 1: 'b' and 'b' both give b"),
        ("jes unc,n,b\n1,2,3\n", "line 1: 'jes unc' looks like an uncertainty"),
        ("n,b,s,error\n1,2,3,1\n", "line 1: 'error' follows the signal"),
        ("n,b,sigma_b\n12,9,1,2,2\n", "line 2: .* decimal commas"),
        ("n;b\n1200;1.100\n", "line 2.* decimals or thousands"),
        ("n\tb\n1.520\t1.480\n", "line 2.* decimals or thousands"),
        ("n,b,sigma_b\n1,2 ± 1,0.5\n", "line 2.* given twice"),
        ("n,m\n1,2\n", "line 2.* Give m and tau"),
        ("n,m,tau\n1,2,0\n", "line 2.* tau must be positive"),
        ("n,m,alpha\n1,2,1e308\n", "line 2.* m / tau must be"),
        ("n b sigma_b\n1 2\n", "line 2: There are 2 cells for 3"),
        (CLEAN.replace("2.2", ""), "line 2, region 'SR-low': The uncertainty is empty"),
        (CLEAN.replace("3.0", "n/a"), "line 3, region 'SR-high': s must be a finite number"),
        (CLEAN.replace("12", "-12"), "line 2, region 'SR-low': n must be 0 or more"),
        (CLEAN.replace("high", "low"), "line 3: Two regions are named 'SR-low'"),
        (CLEAN + "Total,13,7.5,9.5,2.2\n", "line 4: 'Total' is not the sum"),
        (CLEAN + "SR-3\n", "line 4, region 'SR-3'"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.active.append(["Some notes"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["F4"].number_format = "0%"
    book.save(file := io.BytesIO())
    return file.getvalue()


ROWS = [
    [],
    [None, "region", "n", "s", "b", "uncertainty"],
    [None, "SR-low", 12, 4.5, "9.1", 2.2],
    [None, "SR-high", 0, 3, 0.4, 0.5],  # shown as 50%
]


def test_a_workbook():
    check(workbook(yields=ROWS))
    two = workbook(old=[["n", "b"], [1, 2]], new=ROWS)
    with pytest.raises(InputError, match="'old', 'new' each hold a table"):
        load(two)
    check(two, sheet="new")
    with pytest.raises(InputError, match=r"sheet 'x', row 2.*#DIV/0!"):
        load(workbook(x=[["n", "b"], [1, "#DIV/0!"]]))


@pytest.mark.parametrize("number_format", ['0"%"', r"0.0\%"])
def test_a_percent_sign_that_is_only_printed_does_not_scale(number_format):
    book = openpyxl.load_workbook(io.BytesIO(workbook(yields=ROWS)))
    book["yields"]["F4"], book["yields"]["F4"].number_format = 50, number_format
    book.save(file := io.BytesIO())
    check(file.getvalue())


def with_rows(xml):
    """The workbook of `ROWS`, with more rows at the end of its table's sheet."""
    source = zipfile.ZipFile(io.BytesIO(workbook(yields=ROWS)))
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            more = xml if name.endswith("sheet2.xml") else b""
            archive.writestr(
                name, source.read(name).replace(b"</sheetData>", more + b"</sheetData>")
            )
    return file.getvalue()


def test_empty_cells_cost_nothing_or_are_refused():
    check(with_rows(b'<row><c r="AMJ5"/></row>' * 200_000))
    check(with_rows(b'<row r="9"/><row r="1048576"> <c r="A1048576" s="0" /> </row>'))
    with pytest.raises(TooLargeError, match="2,000,000 cells, empty ones included"):
        load(with_rows(b'<row><c r="AMJ5"><v/></c></row>' * 100_000))


def test_only_regions_count_towards_their_limit():
    rows = "".join(f"SR{k},1,1,{k + 1}\n" for k in range(1000))
    text = f"Yields\nregion,n,s,b\n,events,events,events\n{rows}# end\nTotal,1000,1000,500500\n"
    assert len(load(text).regions) == 1000


def test_size_limits():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(6_000_000))
    with pytest.raises(TooLargeError, match="once unpacked"):
        load(file.getvalue())
    for rows in (1001, 5000):
        with pytest.raises(TooLargeError, match="1,000 regions"):
            load("n,s,b\n" + "1,1,1\n" * rows)


@pytest.mark.parametrize(
    "header",
    [
        "Nobs,Nsig,Nbkg,dNbkg",
        "n,s,b,sd",
        "n,s,b,b_std",
        "n,s,b,+/-",
        "Data,Signal (m = 500 GeV),Background (pre-fit),Std. dev.",
    ],
)
def test_more_headings_from_real_tables(header):
    expected = sc.on_off(s=4, n=12, m=16, tau=2, continuous=True)
    assert sc.read(f"{header}\n12,4,8,2\n").inputs == expected.inputs


@pytest.mark.parametrize("text", ["n,b,spread\n12,8,2", "n,b,,s\n12,8,2,4"])
def test_an_unnamed_uncertainty_never_leaves_the_background_known(text):
    with pytest.raises(sc.InputError, match="not clear what the column"):
        sc.read(text)


def test_a_signal_is_not_guessed_from_a_cross_section():
    assert load("n,b,Signal (500 fb)\n12,8 ± 2,4").in_events


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_table_reads_the_same_in_the_encodings_that_spreadsheets_save(encoding):
    found = load("region;n;s;b\r\nRégion µ;12;4,5;8 ± 2\r\n".encode(encoding))
    assert found.description.channels[0].name == "Région µ"
    assert found.experiment.inputs == sc.on_off(s=4.5, tau=2, n=12, m=16, continuous=True).inputs


def test_a_table_without_signal_takes_one_by_name():
    found = sc.read("region,n,b\nA,0,1\nB,7,3\n", signal={"A": 2})
    assert sc.upper_limit(found).observed == pytest.approx(2.99573 / 2, rel=1e-3)


def test_the_region_of_a_scan_needs_no_name():
    notes = sc.load("mass,n,b,s\n100,9,7,3\n200,9,7,1\n", point="mass 100").notes
    assert "So the region has s = 3, b = 7." in notes
