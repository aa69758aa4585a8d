"""Compare our limits with the S95 that papers print beside their yields.

Usage: python benchmarks/published_limits.py TABLE ...

Each table needs a column S95_obs, as CheckMATE's tables of signal regions have.
"""

import sys
from pathlib import Path

import numpy as np

import stats_core as sc
from stats_core.models.general import to_experiment


def published(path: str) -> list[float]:
    lines = (line.split() for line in Path(path).read_text(encoding="utf-8").splitlines())
    header, *rows = (words for words in lines if words and not words[0].startswith("#"))
    return [float(row[header.index("S95_obs")]) for row in rows]


if __name__ == "__main__":
    ratios = []
    for path in sys.argv[1:]:
        for region, theirs in zip(sc.load(path).regions.values(), published(path), strict=True):
            limit = sc.upper_limit(to_experiment(region))
            ratios.append([each.observed / theirs for each in (limit.lhc, limit) if each.observed])
    print("| Our limit | Within 5% | Within 10% | Median ratio | Range |\n|---|---|---|---|---|")
    for name, found in zip(("LHC convention", "Default"), np.transpose(ratios), strict=True):
        close = " | ".join(
            f"{np.sum(abs(found - 1) <= most)} of {found.size}" for most in (0.05, 0.1)
        )
        spread = f"{found.min():.2f} to {found.max():.2f}"
        print(f"| {name} | {close} | {np.median(found):.3f} | {spread} |")
