"""Models for the benchmarks and the tests: a well-known one, and seeded random ones."""

import math
import operator
from dataclasses import replace
from typing import Any

import numpy as np
from plain_likelihood import Plain

import stats_core as sc
from stats_core.models.general import (
    Channel,
    Correlation,
    Description,
    Factor,
    Formula,
    Gaussian,
    Linear,
    LogNormal,
    LogShape,
    NormSys,
    Parameter,
    Poisson,
    Pooled,
    Process,
    Shift,
    to_experiment,
)

COUNTING = ("opposing", "asymmetric", "same side", "products", "wide", "mixed", "aligned")
HISTOGRAMS = (
    *("shifts", "migrations", "templates", "log shapes", "formulas", "covariance"),
    *("empty bins", "negative samples", "simulated", "large"),
)
KINDS = COUNTING + HISTOGRAMS


def realistic() -> sc.Experiment:
    """The numbers of Combine's realistic counting tutorial."""
    lumi = LogNormal("lumi", 1.11)
    processes = (
        Process("signal", 1.47, (lumi, LogNormal("theory", 1.16)), signal=True),
        Process("sideband", 0.16, (Linear("count"),)),
        Process("simulated", 0.06, (lumi, LogNormal("model", 1.5))),
        Process("rest", 0.22, (LogNormal("rest", 1.3),)),
    )
    parameters = (
        *map(Parameter, ("lumi", "theory", "model", "rest")),
        Parameter("count", Poisson(4)),
    )
    return to_experiment(Description((Channel("only", 0, processes),), parameters))


def random_model(kind: str, rng: np.random.Generator) -> Description:
    """One of `KINDS`, with data drawn near the model or well away from it."""
    model = (counting_model if kind in COUNTING else histogram_model)(kind, rng)
    plain = Plain(model)
    truth = plain.scattered(1, rng.choice([1, 1, 2]), rng)
    truth[-1] = rng.choice([0, 1, 3])
    return model.with_counts(rng.poisson(plain.means(truth)[:, 0].clip(0, 1e6)).astype(float))


def counting_model(kind: str, rng: np.random.Generator) -> Description:
    """One to four counts, with factors that tend to give the likelihood several maxima."""
    widest = rng.choice([0.1, 0.22, 0.4]) if kind != "wide" else rng.choice([0.7, 1.1])
    scale = 10 ** rng.uniform(0, 2 if kind in ("products", "wide") else 4)
    parameters: dict[str, Parameter] = {}

    def factor(name: str, kind: str, sign: int) -> Factor:
        if kind == "mixed":
            kind = str(rng.choice(COUNTING[:4]))
        if kind == "products":
            m = float(rng.choice([0, 1, 3]))
            constraints = [Gaussian(1, rng.uniform(0.1, 1)), Poisson(m, m or 1), None]
            constraint = constraints[rng.choice(3, p=[0.6, 0.3, 0.1])]
            high = math.inf if constraint else 10
            parameters.setdefault(f"k{name}", Parameter(f"k{name}", constraint, high=high))
            return Linear(f"k{name}")
        parameters.setdefault(name, Parameter(name))
        up = math.exp((1 if kind == "aligned" else sign) * widest * rng.uniform(0.2, 1))
        if kind in ("opposing", "wide", "aligned"):
            return LogNormal(name, up)
        power = rng.uniform(0.2, 1.5) if kind == "same side" else -rng.uniform(0.2, 1.8)
        return (LogNormal if rng.random() < 0.5 else NormSys)(name, up, up**power)

    shared, channels = [f"x{index}" for index in range(rng.integers(1, 5))], []
    signs = rng.choice([-1, 1], (4, len(shared) + 1))
    signs[2] = -signs[1]
    normalised = rng.random() < 0.25
    if normalised:
        parameters["norm"] = Parameter("norm", None, high=10)
    for channel in map(str, range(rng.integers(1, 5))):
        processes = []
        for index in range(rng.integers(3, 5)):
            chances = [0.7 if index else 0.25] * len(shared) + [0.2]
            factors = [
                factor(name, kind, sign if rng.random() < 0.85 else -sign)
                for name, sign, chance in zip(
                    [*shared, f"own{channel}"], signs[index], chances, strict=True
                )
                if rng.random() < chance
            ]
            factors += [Linear("norm")] * (normalised and index == 1)
            rate = scale * rng.uniform(0.05, 1) if index else math.sqrt(scale) * rng.uniform(0.3, 3)
            processes.append(Process(f"p{index}", rate, tuple(factors), signal=not index))
        if kind == "opposing" and rng.random() < 0.7:  # events move between two backgrounds
            first = processes[1]
            moves = [f for f in first.factors if isinstance(f, LogNormal)]
            back = [LogNormal(f.parameter, f.up ** -rng.uniform(0.8, 1.2)) for f in moves]
            processes[2:] = [Process("p2", first.rate * rng.uniform(0.7, 1.3), tuple(back))]
        channels.append(Channel(channel, 0, tuple(processes)))
    return Description(tuple(channels), tuple(parameters.values()))


def histogram_model(kind: str, rng: np.random.Generator) -> Description:
    """One or two histograms. A "large" one has every kind of effect, and over 30 parameters."""
    large, widest = kind == "large", rng.choice([0.05, 0.15, 0.4])
    scale = 10 ** rng.uniform(*((-0.5, 0.7) if kind in ("empty bins", "simulated") else (0, 3.5)))
    shared = [f"x{index}" for index in range(rng.integers(32, 45) if large else rng.integers(1, 5))]
    parameters = {name: Parameter(name) for name in shared}

    def sides(size: int) -> Any:
        """Relative changes at +1 and -1. Some are lopsided, and some go the same way."""
        up = rng.normal(0, widest * rng.choice([0.1, 0.3, 1] if large else [1]), size)
        return up, -up * rng.choice([1, rng.uniform(0.3, 1.7), rng.uniform(-1, 0.3)], size)

    def process(index: int, size: int, kind: str, channel: str) -> Process:
        rate = rng.uniform(0.05, 1, size) * (scale if index else math.sqrt(scale))
        rate *= -0.1 if kind == "negative samples" and index == 2 else 1
        morphs, factors, shifts = kind in ("templates", "log shapes", "simulated"), [], []
        for name in (each for each in shared if rng.random() < (0.6 if index else 0.25)):
            (up, down), ratios = sides(size), np.exp(sides(1))[:, 0]
            if kind == "covariance":
                shifts.append(Shift(name, up * rate))
            elif rng.random() < 0.4:
                factors.append((LogNormal if morphs else NormSys)(name, *ratios))
            elif kind == "log shapes":
                factors.append(LogShape(name, np.exp(up), np.exp(down)))
            else:
                wider = 3 if kind in ("templates", "empty bins") and not large else 1
                shifts.append(Shift(name, wider * up * rate, wider * down * rate))
        if index and rng.random() < 0.2:
            parameters[f"k{index}"] = Parameter(f"k{index}", None, high=10)
            factors.append(Linear(f"k{index}"))
        if kind == "formulas" and index:
            parameters.update(a=Parameter("a", Gaussian(1, 0.2), low=0.05, high=5))
            parameters.update(b=Parameter("b", None, low=0.05, high=5))
            expression = (operator.mul, operator.truediv, np.hypot)[rng.integers(3)]
            factors.append(Formula(("a", "b"), expression))
        if kind == "simulated" and index:
            names = tuple(f"{channel}-{place}" for place in range(size))
            parameters.update({name: Parameter(name) for name in names})
            shifts.append(Pooled(names, rate * rng.uniform(0.1, 0.7, size)))
        return Process(f"p{index}", rate, factors, not index, shifts, morphs, morphs)

    channels = []
    for channel in "ab"[: rng.integers(1, 3)]:
        size = int(rng.integers(2, 7))
        own = str(rng.choice([k for k in HISTOGRAMS[:-1] if k != "covariance"])) if large else kind
        processes = [process(index, size, own, channel) for index in range(rng.integers(3, 5))]
        if own == "migrations":  # what one background gains, the other loses
            back = [
                Shift(s.parameter, -np.array(s.up) * 0.9, -np.array(s.down) * 1.1)
                for s in processes[1].shifts
            ]
            processes[2] = replace(processes[2], shifts=back)
        channels.append(Channel(channel, (0,) * size, processes))
    correlations = []
    if kind == "covariance" and shared[1:]:
        samples = rng.normal(size=(len(shared), len(shared) + 2))
        correlations.append(Correlation(tuple(shared), np.corrcoef(samples)))
    return Description(channels, parameters.values(), correlations)


def random_workspace(rng: np.random.Generator) -> dict[str, Any]:
    """With every kind of modifier that pyhf has, but the luminosity."""
    scale, widest = 10 ** rng.uniform(0, 3), rng.choice([0.05, 0.15, 0.3])
    channels, observations = [], []
    for channel in "ab"[: rng.integers(1, 3)]:
        size, samples = rng.integers(1, 5), []
        for index in range(rng.integers(2, 5)):
            rate = rng.uniform(0.1, 1, size) * (scale if index else math.sqrt(scale))
            modifiers: list[tuple[str, str, Any]] = [("mu", "normfactor", None)] * (not index)
            for name in rng.choice(list("vwxyz"), rng.integers(4), replace=False).tolist():
                up = rng.normal(0, widest, size)
                down = -up * rng.uniform(-0.5, 1.5, size)
                ends = {"hi": math.exp(up.mean()), "lo": math.exp(down.mean())}
                shapes = {"hi_data": list(rate * (1 + up)), "lo_data": list(rate * (1 + down))}
                both = [(name, "normsys", ends), (name, "histosys", shapes)]
                modifiers += both[rng.integers(2) :][: rng.integers(1, 3)]
            errors = list(rate * rng.uniform(0.02, 0.4, size))
            own = [
                (f"stat_{channel}", "staterror", errors),
                (f"shape_{channel}{index}", "shapesys", errors),
                (f"k{index}", "normfactor", None),
            ]
            modifiers += [each for each in own if index and rng.random() < 0.3]
            listed = [dict(zip(("name", "type", "data"), each, strict=True)) for each in modifiers]
            samples.append({"name": f"p{index}", "data": list(rate), "modifiers": listed})
        mean = np.sum([sample["data"] for sample in samples], axis=0) * rng.uniform(0.7, 1.2, size)
        channels.append({"name": channel, "samples": samples})
        observations.append({"name": channel, "data": rng.poisson(mean).tolist()})
    measurement = {"name": "m", "config": {"poi": "mu", "parameters": []}}
    return {
        "channels": channels,
        "observations": observations,
        "measurements": [measurement],
        "version": "1.0.0",
    }
