"""Check default limits and significances of random models against toys that are simply counted.

Counting needs no weights, screening, search or formula, so it checks all of those at once.

Usage: python benchmarks/sweep_defaults.py [CASES] [FIRST_SEED]. It prints each failure, and exits
with 1 if there is any.
"""

import math
import sys
import warnings
from collections.abc import Iterator

import numpy as np
from example_models import KINDS, random_model

import stats_core as sc
from stats_core.models.general import to_experiment

TOYS, ALPHA = 3000, 0.05
FAR = 4
"""A difference of this many errors is a failure."""
ABOVE = (1.15, 1.4, 2)
"""Multiples of the limit at which nothing may pass."""
RARE = 20 / TOYS
"""Too few toys lie in a smaller tail to check it."""


def problems(seed: int) -> Iterator[str]:
    kind, counted = KINDS[seed % len(KINDS)], sc.Toys(TOYS, rng=seed)
    experiment = to_experiment(random_model(kind, np.random.default_rng(seed)))
    try:
        limit = sc.upper_limit(experiment).lhc
    except sc.InputError as error:
        if "there is no limit" not in error.message:  # a free factor can hide any signal
            raise
        return
    near = 0.01 + FAR * limit.error / limit.observed
    for multiple in (max(1 - near, 0.5), 1 + near, *(each + near for each in ABOVE)):
        test = sc.hypotest(experiment, multiple * limit.observed, method=counted)
        wrong_by = (test.cls - ALPHA) * (1 if multiple > 1 else -1)
        error = math.sqrt(ALPHA / TOYS / max(test.cl_b, RARE))
        if test.cl_b > RARE and wrong_by > FAR * max(error, test.cls_error):
            yield (
                f"{kind}, {limit.method.name}: CLs is {test.cls:.3f} +- {test.cls_error:.3f} at "
                f"{multiple:.2f} times the limit of {limit.observed:.4g}"
            )
    found = sc.significance(experiment).lhc
    if found.z and found.p0 > RARE:
        plain = sc.significance(experiment, method=counted)
        if abs(found.p0 - plain.p0) > FAR * math.hypot(found.p0_error, plain.p0_error):
            yield f"{kind}, {found.method.name}: p0 is {found.p0:.4f}, but counts to {plain.p0:.4f}"


def main(cases: int = 200, first: int = 0) -> int:
    warnings.simplefilter("error")
    failures = 0
    for seed in range(first, first + cases):
        try:
            found = list(problems(seed))
        except Exception as error:
            found = [repr(error)]
        for problem in found:
            print(seed, problem, flush=True)
        failures += bool(found)
    print(f"{cases} cases, {failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
