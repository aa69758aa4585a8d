"""Time a large grid by best region, and the points of a patch set if one is given.

python benchmarks/signals.py [BkgOnly.json patchset.json]
"""

import sys
import time

import numpy as np

import stats_core as sc

POINTS, REGIONS = 10_000, 22


def timed(name, work):
    start = time.process_time()
    work()
    print(f"{name}: {time.process_time() - start:.2f} s")


def main():
    rng = np.random.default_rng(0)
    b = np.geomspace(0.5, 150, REGIONS)
    rows = (f"SR{k},{rng.poisson(x)},{x:.3g},{0.2 * x:.3g}\n" for k, x in enumerate(b))
    regions = "region,n,b,sigma_b\n" + "".join(rows)
    events = rng.lognormal(0, 1, (POINTS, REGIONS)) * np.sqrt(b) / 2
    lines = (
        f"{k // 100},{k % 100}," + ",".join(f"{x:.4g}" for x in row) for k, row in enumerate(events)
    )
    table = "\n".join(["m1,m2," + ",".join(f"SR{k}" for k in range(REGIONS)), *lines])
    timed(
        f"{POINTS:,} points in {REGIONS} regions, by best region",
        lambda: sc.best_regions(sc.read_signals(regions, signals=table)),
    )
    if sys.argv[1:]:
        grid = sc.read_signals(sys.argv[1], patch=sys.argv[2])
        timed(f"{len(grid.names)} points", lambda: sc.signal_limits(grid, method=sc.Asymptotic()))


if __name__ == "__main__":
    main()
