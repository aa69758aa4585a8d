"""Grids of signal points, against closed forms: with no event seen, CLs is exp(-s)."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.models.general import to_experiment
from stats_core.studies.signals import limits as limits_module
from stats_core.studies.signals.coordinates import coordinates_in

S95 = math.log(20)
NOTHING_SEEN = "region,n,b\nA,0,1\n"
TWO_REGIONS = "region,n,b\nquiet,0,0.5\nbusy,80,100\n"


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


FALLING = table("mass,A", [(m, 30 * math.exp(-m / 100)) for m in range(100, 500, 100)] + [(500, 0)])


def test_limits_against_a_mass():
    limits = sc.signal_limits(sc.read_signals(NOTHING_SEEN, signals=FALLING))
    expected = [S95 / 30 * math.exp(k) for k in range(1, 5)]
    assert limits.curve() == pytest.approx([*expected, math.inf])
    assert limits.excluded.tolist() == [True, True, False, False, False]
    [found] = limits.excluded_ranges()
    assert found == pytest.approx((100, 100 * math.log(30 / S95)))
    assert limits.to_dict()["points"][-1]["observed"] is None


def test_a_contour_follows_the_line_where_s_is_s95():
    rows = [
        (x, y, 30 * math.exp(-(x + 2 * y) / 100)) for x in range(0, 400, 100) for y in (0, 80, 160)
    ]
    limits = sc.best_regions(sc.read_signals(NOTHING_SEEN, signals=table("x,y,A", rows)))
    [line] = limits.contours()
    assert line @ [1, 2] == pytest.approx(100 * math.log(30 / S95))


def test_contours_are_whole_lines_around_islands_and_along_edges():
    rows = [
        (x, y, S95 * math.exp(1.5 - max(abs(x - 7), abs(y - 2)) if x > 3 else 1.5 - x))
        for x in range(10)
        for y in range(min(x + 1, 6))
    ]
    limits = sc.best_regions(sc.read_signals(NOTHING_SEEN, signals=table("x,y,A", rows)))
    edge, island = limits.contours()
    assert edge[:, 0] == pytest.approx(1.5)
    assert sorted(edge[[0, -1], 1]) == pytest.approx([0, 1.5])
    assert (island[0] == island[-1]).all()
    assert [*island.min(axis=0), *island.max(axis=0)] == pytest.approx([5.5, 0.5, 8.5, 3.5])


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


def test_masses_that_span_decades_are_interpolated_in_their_logarithm():
    masses = (6, 10, 20, 40, 100, 1000, 10_000)
    signals = table("mass,A", [(m, 13_000 / m) for m in masses])
    theory = table("mass,xsec", [(m, m**-2) for m in (1, 100, 10_000)])
    limits = sc.signal_limits(sc.read_signals(NOTHING_SEEN, signals=signals, theory=theory))
    assert limits.excluded_ranges() == [(6, pytest.approx(13_000 / S95))]
    assert limits.theory.values == pytest.approx([m**-2 for m in masses])
    one_seen = stats.gamma.isf(0.05 * stats.poisson.cdf(1, 1), 2) - 1
    assert limits.records()[1]["expected xsec"].median == pytest.approx(one_seen / 1300 / 100)

    rows = [(x, y, 3000 / x * math.exp(-y)) for x in masses for y in (0, 1, 2)]
    [line] = sc.best_regions(sc.read_signals(NOTHING_SEEN, signals=table("x,y,A", rows))).contours()
    assert line[:, 0] * np.exp(line[:, 1]) == pytest.approx(3000 / S95)


@pytest.mark.parametrize(
    ("n", "min_power", "upper"), [(0, None, 1.08), (0, 0.1587, 1.88), (9, None, 12.30)]
)
def test_a_grid_of_feldman_cousins_limits(n, min_power, upper):
    """Their table IV, for b = 3. The count at -1 sigma is 1."""
    grid = sc.read_signals(f"region,n,b\nA,{n},3\n", signals="mass,A\n1,1\n2,4\n")
    limits = sc.signal_limits(grid, 0.9, rule="interval", min_power=min_power)
    assert limits.curve() * [1, 4] == pytest.approx(upper, abs=0.01)
    assert "Feldman-Cousins" in limits.title()
    assert ("starts above zero" in " ".join(limits.remarks())) == (n == 9)
    blind = sc.signal_limits(grid, 0.9, rule="interval", min_power=min_power, blind=True)
    assert blind.curve("expected") * [1, 4] == pytest.approx(4.42, abs=0.01)


def test_a_grid_of_power_constrained_limits():
    grid = sc.read_signals("region,n,b\nA,0,3\n", signals="mass,A\n1,1\n2,4\n")
    limits = sc.signal_limits(grid, rule="pcl", min_power=0.5)
    assert limits.curve() * [1, 4] == pytest.approx(stats.gamma.ppf(0.95, 3 + 1) - 3)
    with pytest.raises(sc.InputError, match="is for the rule"):
        sc.signal_limits(grid, min_power=0.5)


def test_the_best_region_goes_by_the_expected_limit():
    # The deficit in "busy" would make it the best for the second point, if counts had a say.
    rows = [(1, 0.1, 30), (2, 2, 11), (3, 0, 0)] + [(k, k / 10, 0) for k in range(4, 90)]
    found = sc.best_regions(sc.read_signals(TWO_REGIONS, signals=table("m,quiet,busy", rows)))
    first, second, empty, *others = found.points
    assert (first.region, second.region, empty.excluded) == ("busy", "quiet", False)
    assert first.cls == pytest.approx(stats.poisson.cdf(80, 130) / stats.poisson.cdf(80, 100))
    assert [each.cls for each in others] == pytest.approx(
        [math.exp(-each.signal) for each in others]
    )
    assert found.records()[1]["r"] == pytest.approx(2 / S95)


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


def test_an_interrupted_run_repeats_nothing(tmp_path, monkeypatch):
    grid, journal, calls = sc.read_signals(NOTHING_SEEN, signals=FALLING), tmp_path / "done", []
    compute = limits_module._limit

    def _limit(task, **settings):
        calls.append(task)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return compute(task, **settings)

    whole = sc.signal_limits(grid).to_dict()
    monkeypatch.setattr(limits_module, "_limit", _limit)
    with pytest.raises(KeyboardInterrupt):
        sc.signal_limits(grid, resume=journal)
    journal.write_text(journal.read_text() + '\n["cut sho')
    with ThreadPoolExecutor(2) as pool:
        assert sc.signal_limits(grid, resume=journal, executor=pool).to_dict() == whole
    assert len(calls) == 6
    sc.signal_limits(grid, cl=0.9, resume=journal)
    assert len(calls) == 11
    (other := tmp_path / "thesis").write_text("precious")
    with pytest.raises(sc.InputError, match="holds something else"):
        sc.signal_limits(grid, resume=other)
    assert other.read_text() == "precious"


@pytest.mark.parametrize(
    ("rows", "trials"),
    [
        ([(1, 1, 0, 0), (2, 0, 1, 0), (3, 0, 0, 1)], 3),
        ([(1, 1, 0, 0), (2, 5, 0, 0), (3, 9, 0, 0)], 1),
    ],
)
def test_the_trials_factor_of_independent_and_of_equal_points(rows, trials):
    grid = sc.read_signals("region,n,b\nA,15,10\nB,9,10\nC,11,10\n", signals=table("m,A,B,C", rows))
    local = stats.poisson.sf(14, 10)
    for by_region in (False, True):
        found = sc.global_significance(grid, 8000, by_region=by_region)
        assert found.local_p0 == pytest.approx(local)
        assert found.p0 == pytest.approx(1 - (1 - local) ** trials, abs=3 * found.p0_error)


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


def test_blind_results_do_not_depend_on_the_counts():
    results = [
        study(
            sc.read_signals(f"region,n,b,sigma_b\nA,{n},4,1\n", signals="m,A\n1,3\n2,9\n"),
            blind=True,
        )
        for n in (0, 9)
        for study in (sc.signal_limits, sc.best_regions)
    ]
    assert [each.to_dict() for each in results[:2]] == [each.to_dict() for each in results[2:]]
    assert np.allclose(results[0].curve("expected"), results[1].curve("expected"), rtol=1e-4)


CARD = """imax 3
jmax 1
bin A B CR
observation {n} 30 200
bin A A B B CR CR
process sig bkg sig bkg sig bkg
process 0 1 0 1 0 1
rate {a} 20 {b} 25 0.01 190
eff lnN {error} - 1.05 - - -
norm rateParam * bkg 1
"""


def test_the_best_region_allows_for_the_uncertainty_of_the_signal():
    # A is the better region until its signal is uncertain by a factor of two.
    files = {
        f"mass_{k}.txt": CARD.format(n=20, a=12, b=12, error=error).encode()
        for k, error in enumerate((1.02, 2.0), 1)
    }
    found = sc.best_regions(sc.read_signals(files), method=sc.Asymptotic())
    assert [each.region for each in found.points] == ["A", "B"]
    for point, data in zip(found.points, files.values(), strict=True):
        alone = to_experiment(sc.load(data).regions[point.region])
        limit = sc.upper_limit(alone, method=sc.Asymptotic())
        assert point.observed == pytest.approx(limit.observed, rel=1e-5)
        assert point.cls == pytest.approx(sc.hypotest(alone, 1, method=sc.Asymptotic()).cls, 1e-5)


def test_a_table_may_give_the_error_of_each_signal(tmp_path):
    grid = sc.read_signals("region,n,b\nA,90,100\n", signals="m,error,A\n1,30%,20\n2,0,9\n")
    experiments = [sc.known(s=20, b=100, n=90, sigma_s_rel=0.3), sc.known(s=9, b=100, n=90)]
    expected = [sc.upper_limit(each, method=sc.Asymptotic()).observed for each in experiments]
    for study in (sc.signal_limits, sc.best_regions) * 2:
        found = study(grid, method=sc.Asymptotic(), resume=tmp_path / "done")
        assert found.curve() == pytest.approx(expected, rel=1e-5)
    # Two points; then a band without the error and one with it, and the two observed limits.
    assert len((tmp_path / "done").read_text().split("\n[")) == 1 + 2 + 4


def test_a_trace_of_signal_leaves_a_control_region_one():
    card = CARD.format(n=20, a=1, b=1, error=1)
    grid = sc.read_signals(card, signals="m,A,CR\n1,12,0.01\n2,5,0.02\n")
    tau = 190 / 20
    s95 = sc.upper_limit(sc.on_off(s=1, n=20, m=200, tau=tau), method=sc.Asymptotic()).observed
    alone = sc.read_signals(card, signals="m,A,CR\n1,12,0.01\n2,5,0.02\n").adjusted(off=["B"])
    assert sc.best_regions(alone, method=sc.Asymptotic()).curve() == pytest.approx(
        [s95 / 12, s95 / 5], rel=1e-5
    )
    assert {each.region for each in sc.best_regions(grid, method=sc.Asymptotic()).points} == {"A"}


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


def test_overlapping_regions_are_not_combined():
    regions = "region,n,b,sigma_b\nMET>200,7,5.1,1.2\nMET>300,6,4.6,1.1\n"
    grid = sc.read_signals(regions, signals="m,MET>200,MET>300\n1,4,4\n2,5,1\n")
    for study in (sc.signal_limits, sc.global_significance):
        with pytest.raises(sc.InputError, match="count events twice"):
            study(grid)
    assert [each.region for each in sc.best_regions(grid).points] == ["MET>300", "MET>200"]


def test_windows_of_one_name_are_separate_trials():
    files = {
        f"m{k}.csv": f"region,n,s,b\nSR,{n},1,10\n".encode() for k, n in enumerate((15, 9, 11))
    }
    found = sc.global_significance(sc.read_signals(files), 8000)
    assert found.p0 == pytest.approx(1 - stats.poisson.cdf(14, 10) ** 3, abs=3 * found.p0_error)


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


@pytest.mark.parametrize("ask", [sc.signal_limits, sc.best_regions, sc.global_significance])
def test_one_experiment_is_no_grid(ask):
    with pytest.raises(sc.InputError, match="must come from read_signals"):
        ask(sc.known(s=1, b=1, n=0))


def test_a_grid_is_no_submission_until_it_has_limits(tmp_path):
    with pytest.raises(sc.InputError, match="must come from signal_limits"):
        sc.write_hepdata(sc.read_signals(NOTHING_SEEN, signals=FALLING), tmp_path / "x.tar.gz")
