"""Whether the errors that toys state are honest: their misses, in units of those errors.

Usage: python benchmarks/sweep_errors.py [CASES] [FIRST_SEED]

Random one-channel experiments have exact answers. They are asked twice: as they are, and with the
screening that large models get. Random histograms with large counts have asymptotic ones. Those
with few events, empty bins and negative samples have neither, and are compared with other toys.
"""

import math
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import nullcontext
from unittest import mock

import numpy as np
from sweep import build, random_inputs

import stats_core as sc
from stats_core.methods.toys import crossing, screening
from stats_core.models.general import (
    Channel,
    Description,
    NormSys,
    Parameter,
    Process,
    Shift,
    to_experiment,
)

FAR = 4.5
"""A miss of this many errors is listed."""
Answers = dict[str, tuple[float | None, float]]


def answers(experiment: sc.Experiment, method: sc.Method, level: int) -> Answers:
    """`level` chooses one of the five expected limits, since each costs as much as a limit."""
    limit = sc.upper_limit(experiment, method=method)
    test = sc.hypotest(experiment, method=method)
    excess = sc.significance(experiment, method=method)
    interval = sc.interval(experiment, method=method)
    (expected,) = limit.at_levels([0.5 * math.erfc(-level / math.sqrt(2))], None)
    return {
        "observed limit": limit.seen,
        "expected limit": expected,
        "CLs": (test.cls if test.q else None, test.cls_error),
        "p0": (excess.p0, excess.p0_error) if excess.z else (None, 0),
        "interval's lower end": (interval.lower or None, interval.error),
        "interval's upper end": (interval.upper, interval.error),
    }


def histograms(rng: np.random.Generator, events: float) -> sc.Experiment:
    """Shifts and factors that may oppose each other. With few events, one sample is negative."""
    bins, names = int(rng.integers(3, 12)), [f"theta{index}" for index in range(8)]
    width = min(0.3, 1 / math.sqrt(events))

    def process(name: str, rate: np.ndarray) -> Process:
        chosen = rng.choice(names, 4, replace=False).tolist()
        factors = [
            NormSys(each, *np.exp(rng.normal(0, width / 2) * np.array([1, -1])))
            for each in chosen[:2]
        ]
        shifts = []
        for each in chosen[2:]:
            up = rng.normal(0, width, bins) * rate
            shifts.append(Shift(each, tuple(up), tuple(-up * rng.uniform(1 - width, 1 + width))))
        return Process(name, tuple(rate), tuple(factors), name == "signal", tuple(shifts))

    background = events * rng.uniform(0.1, 1, bins)
    processes = [
        process("signal", rng.uniform(0, 3, bins) * np.sqrt((background + 1) / bins)),
        process("main", background),
        process("other", background * rng.uniform(-0.9 * (events < 100), 0.5, bins)),
    ]
    means = sum(each.rates * (rng.random() if each.signal else 1) for each in processes)
    channel = Channel("bins", tuple(rng.poisson(means)), tuple(processes))
    return to_experiment(Description((channel,), tuple(map(Parameter, names))))


def misses(seed: int) -> Iterator[tuple[str, str, float]]:
    """The kind of model, the answer, and its miss."""
    rng = np.random.default_rng(seed)
    single, level = build(random_inputs(rng)), int(rng.integers(-2, 3))
    cases = [
        ("One channel", single, sc.Exact(), False),
        ("One channel, screened", single, sc.Exact(), True),
        ("Histograms, large counts", histograms(rng, 1e5), sc.Asymptotic(), True),
        ("Histograms, few events", histograms(rng, 10 ** rng.uniform(0, 1.5)), None, True),
    ]
    for kind, experiment, reference, screened in cases[: 4 if seed % 4 == 0 else 2]:
        with mock.patch.object(screening, "_DEAR", math.inf):
            right = answers(experiment, reference or sc.Toys(rng=seed + 10**6), level)
        dear, no_gifts = (
            mock.patch.object(screening, "_DEAR", 0),
            mock.patch.object(crossing, "_FREE_WORK", 0),
        )
        with dear if screened else nullcontext(), no_gifts:
            found = answers(experiment, sc.Toys(rng=seed), level)
        for name, (value, error) in found.items():
            expected, its_error = right[name]
            if value and expected:
                yield kind, name, (value - expected) / math.hypot(error, its_error, 1e-5 * expected)


def main(cases: int = 400, first: int = 0) -> None:
    warnings.simplefilter("error")
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for seed in range(first, first + cases):
        for kind, name, miss in misses(seed):
            found[kind, name].append(miss)
            if abs(miss) > FAR:
                print(f"Seed {seed}: {kind}, {name}: {miss:+.1f}", file=sys.stderr, flush=True)
    print(
        "| Models | Answer | Number | Mean | Root mean square | Worst |\n|---|---|---|---|---|---|"
    )
    for (kind, name), each in found.items():
        sizes = np.mean(each), np.sqrt(np.mean(np.square(each))), np.abs(each).max()
        print(f"| {kind} | {name} | {len(each)} |", *(f"{size:.2f} |" for size in sizes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
