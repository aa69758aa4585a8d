"""Grids of signal points, against closed forms: with no event seen, CLs is exp(-s)."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import stats_core as sc
from stats_core.models.general import to_experiment
from stats_core.studies.signals import limits as limits_module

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


def test_overlapping_regions_are_not_combined():
    regions = "region,n,b,sigma_b\nMET>200,7,5.1,1.2\nMET>300,6,4.6,1.1\n"
    grid = sc.read_signals(regions, signals="m,MET>200,MET>300\n1,4,4\n2,5,1\n")
    for study in (sc.signal_limits, sc.global_significance):
        with pytest.raises(sc.InputError, match="count events twice"):
            study(grid)
    assert [each.region for each in sc.best_regions(grid).points] == ["MET>300", "MET>200"]


@pytest.mark.parametrize("ask", [sc.signal_limits, sc.best_regions, sc.global_significance])
def test_one_experiment_is_no_grid(ask):
    with pytest.raises(sc.InputError, match="must come from read_signals"):
        ask(sc.known(s=1, b=1, n=0))


def test_a_grid_is_no_submission_until_it_has_limits(tmp_path):
    with pytest.raises(sc.InputError, match="must come from signal_limits"):
        sc.write_hepdata(sc.read_signals(NOTHING_SEEN, signals=FALLING), tmp_path / "x.tar.gz")
