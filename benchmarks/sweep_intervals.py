"""Feldman-Cousins intervals of one experiment, by every method. `sweep.py` runs this."""

import math
from collections.abc import Callable, Iterator

import numpy as np

import stats_core as sc

Build = Callable[..., sc.Experiment]
"""Makes the experiment, with any of its inputs changed."""

LEVELS = (0.68, 0.9, 0.9, 0.95, 0.99)
LARGE_COUNT = 300
"""From here on, asymptotic ends are within a tenth of the interval's width of exact ones."""


def check(build: Build, rng: np.random.Generator) -> Iterator[str]:
    cl, experiment = float(rng.choice(LEVELS)), build()
    found = {
        method.name: sc.interval(experiment, cl, method)
        for method in (sc.Auto(), sc.Exact(), sc.Asymptotic())
    }
    exact, asymptotic = found["exact"], found["asymptotic"]
    for name, each in found.items():
        if not 0 <= each.lower <= each.best <= each.upper < math.inf:
            yield f"{name} at {cl}: {each.lower}, {each.best}, {each.upper}"
    for each in (exact, asymptotic):
        p0 = sc.significance(experiment, method=each.method).p0
        if (p0 < 1 - cl) != (each.lower > 0):
            yield f"{each.method.name} at {cl}: p0 is {p0}, but the lower end is {each.lower}"
        wider = sc.interval(experiment, (1 + cl) / 2, each.method)
        yield from _holds("a higher level", wider, each, 1e-5 * each.upper)
    if isinstance(found["auto"].method, sc.Exact):
        yield from _holds("the default", found["auto"], exact, 1e-5 * exact.upper)

    inputs = experiment.inputs
    if min(inputs["n"], inputs.get("m", inputs.get("b"))) > LARGE_COUNT and _is_narrow(experiment):
        yield from _agree("asymptotics", asymptotic, exact, 0.1 * (exact.upper - exact.lower))
    if inputs["model"] == "known":
        more = sc.interval(build(b=inputs["b"] + rng.exponential(0.5)), cl)
        if more.upper > exact.upper * (1 + 1e-5):
            yield f"at {cl} the upper end rises with b, from {exact.upper} to {more.upper}"
    if rng.random() < 0.3:
        toys = sc.interval(experiment, cl, sc.Toys(rng=rng))
        yield from _agree("toys", toys, exact, 5 * toys.error)
    if rng.random() < 0.3:
        idle = sc.combine([experiment, sc.known(s=1e-12 * inputs["s"], b=3, n=3)])
        joined = sc.interval(idle, cl, sc.Asymptotic())
        yield from _agree("an idle channel", joined, asymptotic, 1e-3 * asymptotic.upper)


def _is_narrow(experiment: sc.Experiment) -> bool:
    """Whether the background's uncertainty is too small to skew the estimate of mu."""
    inputs = experiment.inputs
    return bool(inputs.get("sigma_rel", inputs.get("sigma_b", 0) / inputs.get("b", 1)) < 0.1)


def _holds(what: str, outer: sc.Interval, inner: sc.Interval, slack: float) -> Iterator[str]:
    if not (outer.lower <= inner.lower + slack and outer.upper >= inner.upper - slack):
        yield (
            f"{what} gives [{outer.lower}, {outer.upper}], against [{inner.lower}, {inner.upper}] "
            f"({inner.method.name}, at {inner.cl}, to within {slack:.2g})"
        )


def _agree(what: str, first: sc.Interval, second: sc.Interval, slack: float) -> Iterator[str]:
    yield from _holds(what, first, second, slack)
    yield from _holds(f"beside {what}, the reference", second, first, slack)
