"""Grids of signal points, against closed forms: with no event seen, CLs is exp(-s)."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.studies.signals import limits as limits_module
from stats_core.studies.signals.grid import coordinates_in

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

    def counted(analysis, **settings):
        calls.append(analysis)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return compute(analysis, **settings)

    whole = sc.signal_limits(grid).to_dict()
    monkeypatch.setattr(limits_module, "_limit", counted)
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
        ("m,s\n1,1\n", "names bins such as 'quiet'"),
    ],
)
def test_refusals(signals, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read_signals(TWO_REGIONS, signals=signals)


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
