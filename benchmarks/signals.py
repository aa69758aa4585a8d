"""A large grid by best region, and the points of a patch set if one is given.

python benchmarks/signals.py [BkgOnly.json patchset.json]
"""

import sys
from collections.abc import Iterator

import numpy as np
from harness import Row, cpu_time, report

import stats_core as sc

POINTS, REGIONS = 10_000, 22


def tables() -> tuple[str, str]:
    rng = np.random.default_rng(0)
    b = np.geomspace(0.5, 150, REGIONS)
    rows = (f"SR{k},{rng.poisson(x)},{x:.3g},{0.2 * x:.3g}\n" for k, x in enumerate(b))
    regions = "region,n,b,sigma_b\n" + "".join(rows)
    events = rng.lognormal(0, 1, (POINTS, REGIONS)) * np.sqrt(b) / 2
    lines = (
        f"{k // 100},{k % 100}," + ",".join(f"{x:.4g}" for x in row) for k, row in enumerate(events)
    )
    return regions, "\n".join(["m1,m2," + ",".join(f"SR{k}" for k in range(REGIONS)), *lines])


def patch_set(workspace: str, patches: str) -> Row:
    """The time includes reading the files. Some of the points are then checked on their own."""
    found = []

    def work() -> None:
        grid = sc.read_signals(workspace, patch=patches)
        found[:] = sc.signal_limits(grid, method=sc.Asymptotic()).points

    seconds = cpu_time(work) / len(found)
    for point in found[:: len(found) // 3 + 1]:
        experiment = sc.read(workspace, patch=patches, point=point.name)
        alone = sc.upper_limit(experiment, method=sc.Asymptotic())
        assert (point.observed, *point.expected) == (alone.observed, *alone.expected), point.name
    return Row(f"Each of {len(found)} patches: asymptotic limit with bands", seconds, budget=0.25)


def rows() -> Iterator[Row]:
    regions, table = tables()
    seconds = cpu_time(lambda: sc.best_regions(sc.read_signals(regions, signals=table)))
    yield Row(f"{POINTS:,} signal points in {REGIONS} regions, by best region", seconds, budget=2)


if __name__ == "__main__":
    report([*rows(), *([patch_set(*sys.argv[1:])] if sys.argv[1:] else [])])
