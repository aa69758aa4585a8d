"""Hunt for wrong answers: seeded random experiments over the whole supported range.

Usage: python benchmarks/sweep.py [CASES] [FIRST_SEED]. It prints each failure, then the slowest
cases, and exits with 1 if any check failed. With COUNTLAB_PYHF_PYTHON set, pyhf joins in.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sweep_intervals
from harness import run_peer
from scipy import special

import stats_core as sc
from stats_core.inference import comparison, spectra

Inputs = dict[str, Any]
Check = Callable[[Inputs, np.random.Generator], Iterator[str]]

TOYS = 20_000


def random_inputs(rng: np.random.Generator) -> Inputs:
    def between(low: float, high: float, *edges: float) -> float:
        if rng.random() < 0.15:
            return float(rng.choice([low, high, *edges]))
        return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.3g}")

    b = between(0.01, 1e6, 0) if rng.random() < 0.15 else between(0.01, 300, 0)
    model = str(rng.choice(["on_off", "on_off", "log_normal", "log_normal", "gaussian", "known"]))
    tau, relative = between(0.01, 1000, 1), between(0.001, 2)
    background, width = {
        "on_off": ({"tau": tau, "m": float(rng.poisson(tau * b))}, math.sqrt((b + 1 / tau) / tau)),
        "log_normal": ({"b": b, "sigma_rel": relative}, b * math.log1p(relative)),
        "gaussian": ({"b": b, "sigma_b": relative * (b or 1)}, relative * (b or 1)),
        "known": ({"b": b}, 0.0),
    }[model]
    spread = math.sqrt(b + 1 + width**2)
    n = round(b + spread * rng.normal(0, rng.choice([1, 1, 4])))
    n = 0 if rng.random() < 0.05 else int(np.clip(n, 0, 1e6))
    return {"model": model, "s": float(f"{spread * between(0.1, 10):.3g}"), "n": n, **background}


def build(inputs: Inputs, **changes: float) -> sc.Experiment:
    given = {**inputs, **changes}
    experiment: sc.Experiment = getattr(sc, given.pop("model"))(**given)
    return experiment


def differ(first: float | None, second: float | None, relative: float) -> bool:
    return not math.isclose(first or 0, second or 0, rel_tol=relative, abs_tol=1e-300)


def exact_against_toys(inputs: Inputs, rng: np.random.Generator) -> Iterator[str]:
    experiment, toys = build(inputs), sc.Toys(TOYS, rng=rng)
    for statistic in ("qtilde", str(rng.choice(["qmu", "qp", "qm_prime"])), "q0"):
        test = sc.significance if statistic == "q0" else sc.hypotest
        exact, sampled = (test(experiment, statistic=statistic, method=m).lhc for m in (None, toys))
        for name in ("p0",) if statistic == "q0" else ("p_mu", "cl_b"):
            p, found = getattr(exact, name), getattr(sampled, name)
            if not abs(p - found) <= 5 * math.sqrt(p * (1 - p) / TOYS) + 5 / TOYS:
                yield f"{statistic} {name}: exact {p}, toys {found}"


def identities(inputs: Inputs, rng: np.random.Generator) -> Iterator[str]:
    experiment = build(inputs)
    hybrid = sc.upper_limit(experiment, statistic="qm_prime").observed
    if differ(hybrid, bayesian := sc.bayesian_limit(experiment).observed, 1e-5):
        yield f"hybrid CLs limit {hybrid}, Bayesian limit {bayesian}"
    if inputs["model"] == "on_off" and inputs["n"]:
        binomial = special.betainc(inputs["n"], inputs["m"] + 1, 1 / (1 + inputs["tau"]))
        p0 = sc.significance(experiment, "qm_prime").p0
        if binomial > 1e-200 and differ(p0, binomial, 1e-6):
            yield f"gamma-prior p0 {p0}, binomial p-value {binomial}"
    if not inputs["n"]:
        limit = sc.upper_limit(experiment).observed
        if differ(limit, -math.log(0.05) / inputs["s"], 1e-5):
            yield f"limit without events {limit}"


def limits(inputs: Inputs, rng: np.random.Generator) -> Iterator[str]:
    statistic = str(rng.choice(["qtilde", "qtilde", "qmu", "qp", "qm_prime", "qm"]))
    asymptotic = statistic in ("qtilde", "qmu") and rng.random() < 0.3
    settings: Inputs = {"statistic": statistic, "method": sc.Asymptotic() if asymptotic else None}
    settings["ensemble"] = str(rng.choice(["fitted", "fitted", "nominal"]))
    experiment = build(inputs)
    plain, cls, pcl = (
        sc.upper_limit(experiment, rule, **settings) for rule in ("plain", "cls", "pcl")
    )
    lowest = (plain.observed or 0) * (1 - 1e-4)
    if not cls.observed or cls.observed < lowest or (pcl.observed or 0) < lowest:
        yield f"{settings}: plain {plain.observed}, CLs {cls.observed}, PCL {pcl.observed}"
    band = np.array([limit or 0 for limit in (cls if rng.random() < 0.7 else plain).expected])
    if not np.all(band[1:] >= band[:-1] * (1 - 1e-4)):
        yield f"{settings}: bands out of order, {band}"
    scaled = sc.upper_limit(build(inputs, s=inputs["s"] / 37), **settings).observed
    if differ(scaled, 37 * (cls.observed or 0), 1e-5):
        yield f"{settings}: the limit is {cls.observed}, but {scaled} for s / 37"


def intervals(inputs: Inputs, rng: np.random.Generator) -> Iterator[str]:
    return sweep_intervals.check(partial(build, inputs), rng)


def pictures(inputs: Inputs, rng: np.random.Generator) -> Iterator[str]:
    experiment, statistic = build(inputs), str(rng.choice(spectra.DRAWABLE))
    drawn = spectra.spectrum(experiment, statistic)
    assert drawn.exact is not None
    total = drawn.exact.each.sum(axis=1) + drawn.exact.at_zero
    if not (drawn.note or np.allclose(total, 1, atol=0.01)) or not np.all(np.diff(drawn.q) >= 0):
        yield f"{statistic}: the picture holds {total}"
    reading = comparison.read_marker(experiment, statistic, float(rng.normal(0, 8)))
    if "nan" in repr([reading, comparison.marker_power(experiment, statistic)]):
        yield f"{statistic}: {reading}"


def combinations(inputs: Inputs, rng: np.random.Generator) -> Iterator[str]:
    """The general model, for one case in five: beside exact answers, and with many channels."""
    if rng.random() > 0.2:
        return
    idle = sc.known(s=1e-12 * inputs["s"], b=3, n=3)
    single, pair = build(inputs), sc.combine([build(inputs), idle])
    alone, joined = (sc.upper_limit(each, method=sc.Asymptotic()) for each in (single, pair))
    if differ(alone.observed, joined.observed, 1e-4):
        yield f"asymptotic limit {alone.observed}, but {joined.observed} with an idle channel"

    channels = int(rng.choice([1, 2, 3, 5, 20, 200], p=[0.25, 0.25, 0.2, 0.15, 0.1, 0.05]))
    parts = [inputs, *(random_inputs(rng) for _ in range(channels - 1))]
    widths = rng.choice([0, 0.02, 0.2], channels)

    def combined(scale: float) -> sc.Experiment:
        pairs = zip(parts, widths, strict=True)
        return sc.combine([build(p, s=p["s"] * scale, sigma_s_rel=width) for p, width in pairs])

    first, second = (sc.upper_limit(combined(k), method=sc.Asymptotic()) for k in (1, 0.01))
    if differ(100 * (first.observed or 0), second.observed, 1e-4) or not all(first.expected):
        yield f"{channels} channels: {first.observed}, {first.expected}; s / 100: {second.observed}"
    results = [sc.significance(combined(1)), sc.hypotest(combined(1), first.observed or 1)]
    results += [sc.upper_limit(combined(1)).observed] if channels < 5 else []
    if "nan" in repr(results) or None in results:
        yield f"{channels} channels: {results}"


def against_pyhf(seeds: range) -> Iterator[str]:
    """On cases that pyhf's optimiser can do: its parameters have bounds, and ours have none."""
    cases = [random_inputs(np.random.default_rng(seed)) for seed in seeds]
    cases = [
        c for c in cases if c["n"] < 1e4 and (c.get("m") or (c["model"] == "log_normal" and c["b"]))
    ]
    cases = [c for c in cases if c["n"] and c.get("sigma_rel", 0) < 0.5]
    theirs = run_peer("pyhf", "pyhf_one_channel.py", "cls", json.dumps(cases)).get("cls", [])
    print(f"{sum(each is not None for each in theirs)} asymptotic CLs values compared with pyhf")
    for inputs, expected in zip(cases, theirs, strict=False):
        found = sc.hypotest(build(inputs), method=sc.Asymptotic()).cls
        if expected is not None and abs(found - expected) > 1e-3 * expected + 1e-9:
            yield f"{inputs}: CLs {found}, pyhf {expected}"


CHECKS: list[Check] = [exact_against_toys, identities, limits, intervals, pictures, combinations]


def main(cases: int = 2000, first: int = 0) -> int:
    warnings.simplefilter("error")
    seeds, failures, times = range(first, first + cases), 0, []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        inputs = random_inputs(rng)
        for check in CHECKS:
            start = time.process_time()
            try:
                problems = list(check(inputs, rng))
            except Exception as error:
                problems = [repr(error)]
            times.append((time.process_time() - start, seed, check.__name__, str(inputs)))
            for problem in problems:
                failures += 1
                print(seed, check.__name__, inputs, problem, flush=True)
    for problem in against_pyhf(seeds):
        failures += 1
        print(problem)
    for slow in sorted(times, reverse=True)[:8]:
        print("{:.1f} s: seed {} {} {}".format(*slow))
    print(f"{cases} cases, {failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
