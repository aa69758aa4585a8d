"""The global significance of the best of many points."""

import pytest
from scipy import stats

import stats_core as sc


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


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


def test_windows_of_one_name_are_separate_trials():
    files = {
        f"m{k}.csv": f"region,n,s,b\nSR,{n},1,10\n".encode() for k, n in enumerate((15, 9, 11))
    }
    found = sc.global_significance(sc.read_signals(files), 8000)
    assert found.p0 == pytest.approx(1 - stats.poisson.cdf(14, 10) ** 3, abs=3 * found.p0_error)
