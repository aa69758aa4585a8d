"""Asymptotic limits from a covariance matrix, beside spey.

Usage: python benchmarks/covariance.py FOLDER

Each folder in FOLDER that holds `yields.csv` (columns n, s and b) and `covariance.csv` is timed.
COUNTLAB_SPEY_PYTHON is a Python that has spey.
"""

import json
import math
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from general import unremembered
from harness import Row, report, run_peer

import stats_core as sc


def limit_row(folder: Path) -> Row:
    table = np.genfromtxt(folder / "yields.csv", delimiter=",", names=True)
    given = {name: table[name].tolist() for name in "nsb"}
    given["covariance"] = np.loadtxt(folder / "covariance.csv", delimiter=",").tolist()
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "model.json")).write_text(json.dumps(given), encoding="utf-8")
        peer = run_peer("spey", "spey_covariance.py", str(path))
    experiment = sc.correlated(**given)
    limit = partial(sc.upper_limit, experiment, method=sc.Asymptotic())
    ours = limit().observed or 0.0
    if not math.isclose(peer.get("observed", ours), ours, rel_tol=0.01):
        print(f"{folder.name}: spey finds {peer['observed']}, and we {ours}.", file=sys.stderr)
    work = f"{folder.name}: asymptotic limit, {len(table)} bins"
    return Row(work, unremembered(experiment, limit), "spey", peer.get("limit"), 30)


def rows(folder: Path) -> Iterator[Row]:
    return (limit_row(path.parent) for path in sorted(folder.glob("*/covariance.csv")))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    report(rows(Path(sys.argv[1])))
