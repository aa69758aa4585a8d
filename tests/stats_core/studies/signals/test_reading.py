"""Tables, cards and patches of signal points, as people write them."""

import math

import pytest

import stats_core as sc
from stats_core.studies.signals.coordinates import coordinates_in

S95 = math.log(20)
NOTHING_SEEN = "region,n,b\nA,0,1\n"
TWO_REGIONS = "region,n,b\nquiet,0,0.5\nbusy,80,100\n"


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ("m,2j1,2jm\n1,2,3\n2,3,4\n", "Is it '2jl'"),
        ("m,2jl\n1,2\n2,3\n1,2\n", "line 2 and line 4 are both 'm 1'"),
        ("m,2jl,2jm\n1,,3\n2,3,4\n", "'2jl' is empty"),
    ],
)
def test_slips_in_a_table_of_signals(signals, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read_signals("region,n,b\n2jl,3,2\n2jm,1,1\n", signals=signals)


def test_points_from_cards_and_from_a_long_table(tmp_path):
    paths = [tmp_path / f"mass_{mass}.txt" for mass in (100, 200)]
    for path, s in zip(paths, (6, 2), strict=True):
        sc.write(sc.known(s=s, b=1, n=0), path)
    for source in (paths, "mass,n,s,b\n100,0,6,1\n200,0,2,1\n"):
        grid = sc.read_signals(source, theory="m,xsec [fb]\n50,8\n350,1\n")
        assert grid.coordinates["mass"].tolist() == [100, 200]
        assert grid.theory.values == pytest.approx([8 / 2**0.5, 8 / 2**1.5])
        for study in (sc.signal_limits, sc.best_regions):
            assert study(grid).curve() == pytest.approx([S95 / 6, S95 / 2])


def test_coordinates_in_names():
    found = coordinates_in(["run2/C1N2_300p5_100.txt", "run2/C1N2_400p0_150.txt"])
    assert [values.tolist() for values in found.values()] == [[300.5, 400], [100, 150]]
    assert coordinates_in(["ee_1.txt", "mm_2.txt"]) == {}


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        ("m,quiet,bussy\n1,1,1\n", "line 1: There is no bin 'bussy'. Is it 'busy'"),
        ("m,quet,busy\n1,1,1\n", "no bin 'quet'"),
        ("m,quiet,busy\n1,1,-1\n", "line 2: busy must be 0 or more"),
        ("m,quiet,busy\n1,1,x\n", "line 2: busy must be a finite number"),
        ("m,quiet,busy\n1,1\n", "line 2: There are 2 cells"),
        ("m,sigma_s,quiet\n1,0.1,1\n", "sigma_s could be either"),
        ("m,error,quiet\n1,10%,1\n2,30,1\n", "line 3: error is a fraction"),
        ("m,s\n1,1\n", "names bins such as 'quiet'"),
    ],
)
def test_refusals(signals, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read_signals(TWO_REGIONS, signals=signals)


def test_a_table_of_signals_as_people_type_it():
    typed = "Mass;QUIET;Busy;Error;xsec [fb];Remarks\n100;1,5;3;10%;8;first\n200;2;4;0,2;4\n"
    grid = sc.read_signals(TWO_REGIONS, signals=typed)
    assert (list(grid.coordinates), grid.events.bins) == (["Mass"], ["quiet", "busy"])
    assert grid.events.table.tolist() == [[1.5, 3], [2, 4]]
    assert (grid.events.errors.tolist(), grid.theory.values.tolist()) == ([0.1, 0.2], [8, 4])


def test_an_upload_may_hold_the_tables_of_signals_and_theory():
    files = {"x/regions.csv": NOTHING_SEEN, "x/signals.csv": "m,A\n1,6\n3,2\n"}
    files |= {"x/theory.csv": "m,xsec [pb]\n1,8\n3,2\n"}
    grid = sc.read_signals({name: text.encode() for name, text in files.items()})
    records = sc.signal_limits(grid.adjusted(signal_scale=2)).records()
    assert [row["limit on xsec [pb]"] for row in records] == pytest.approx([S95 * 8 / 6, S95])
    assert grid.load("m 3").experiment.signal == 2


def test_points_on_a_line_have_one_axis():
    grid = sc.read_signals(NOTHING_SEEN, signals="m1,m2,A\n100,90,6\n200,190,4\n300,290,1\n")
    [(low, high)] = sc.best_regions(grid).excluded_ranges()
    assert (low, high) == pytest.approx((100, 200 + 100 * math.log(4 / S95) / math.log(4)))


@pytest.mark.parametrize(
    "typed",
    [
        "m,quiet,busy\n100,1,3\n200,2,4\nTotal,3,7\n",
        "name,m,quiet,busy\nsum:,,3,7\na,100,1,3\nb,200,2,4\n",
        "m,quiet,busy,Total\n100,1,3,4\n200,2,4,6\nTotal,3,7,10\n",
        "m,Total signal,quiet,busy,remark\n100,4,1,3,total\n200,6,2,4\n",
    ],
)
def test_a_spreadsheets_totals_are_neither_points_nor_coordinates(typed):
    grid = sc.read_signals(TWO_REGIONS, signals=typed)
    assert (list(grid.coordinates), grid.events.table.tolist()) == (["m"], [[1, 3], [2, 4]])
    assert sum("sum of the signals" in note for note in grid.notes) == 1


@pytest.mark.parametrize(
    "typed",
    [
        "point,n,s,b\nm300,12,25,9\nm500,12,6,9\nTotal,12,31,9\n",
        "name,n,s,b\nm300,12,25,9\nm500,12,6,9\nTotal,12,31,9\n",
        "point,n,s,b\nm300,12,25,9\nm500,12,6,9\nTotal,24,31,18\n",
        "mass,n,s,b\n300,12,25,9\n500,12,6,9\nSum,12,31,9\n",
        "region,mass,n,s,b\nA,300,12,25,9\nB,300,3,5,2\nA,500,12,6,9\nB,500,3,2,2\n"
        "A,Total,12,31,9\nB,Total,3,7,2\n",
    ],
)
def test_the_total_of_a_yield_tables_points_is_no_point(typed):
    grid = sc.read_signals(typed)
    assert [values.tolist() for values in grid.coordinates.values()] == [[300, 500]]
    assert any("sum of the signals" in note for note in grid.first.notes)


def test_a_total_may_be_kept_as_a_point():
    typed = "point,n,s,b\nggH,12,25,9\nVBF,12,6,9\nTotal,12,31,9\n"
    assert list(sc.read_signals(typed, rows_are="points").names) == ["ggH", "VBF", "Total"]
