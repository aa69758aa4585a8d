"""Where asymptotic limits may stand in for toys: the study behind the default method.

    python benchmarks/asymptotics.py [MODELS]

Random general models are sorted by how far they are from meeting the rule. For each, the 95% CLs
limits (observed, -2 sigma, median, +2 sigma) are found by asymptotics and by toys. It takes a few
minutes.
"""

import sys
from collections.abc import Iterator
from itertools import count

import numpy as np

import stats_core as sc
from stats_core.methods.asymptotic_validity import NEGLIGIBLE, Irregularity, irregularity
from stats_core.methods.base import Question
from stats_core.methods.toys.importance import toy_cost
from stats_core.models import general
from stats_core.models.general import Channel, Factor, Linear, LogNormal, Parameter, Process
from stats_core.statistics.profile import QTilde

CLASSES = {"rule met": 1, "up to 2× over": 2, "up to 4× over": 4, "further": np.inf}


def random_experiment(rng: np.random.Generator) -> sc.Experiment:
    channels = int(rng.choice([1, 2, 3, 8, 20, 200], p=[0.2, 0.2, 0.2, 0.2, 0.15, 0.05]))
    scale, sigma = 10 ** rng.uniform(0.5, 5), 10 ** rng.uniform(-2.3, -0.4)
    parameters = [Parameter("signal"), Parameter("shared")]
    signal = LogNormal("signal", 1 + 10 ** rng.uniform(-2, -0.6))
    shared = LogNormal("shared", 1 + sigma * rng.random(), 1 / (1 + sigma * rng.random()))
    kind, pull, described = rng.integers(3), rng.uniform(-2, 3) / np.sqrt(channels), []
    for name in map(str, range(channels)):
        b, m = scale * 10 ** rng.uniform(-1, 0), round(sigma**-2)
        own: Factor = LogNormal(name, 1 + sigma) if kind == 0 else Linear(name)
        constraints = general.Gaussian(), general.Poisson(m, m), general.Gaussian(1, sigma)
        parameters.append(Parameter(name, constraints[kind]))
        processes = (
            Process("signal", np.sqrt(b) * rng.random(), (signal,), signal=True),
            Process("own", 0.7 * b, (own,)),
            Process("shared", 0.3 * b, (shared,)),
        )
        mean = b + (pull + rng.normal()) * np.hypot(np.sqrt(b), 0.7 * sigma * b)
        described.append(Channel(name, round(max(mean, 0)), processes))
    return general.to_experiment(general.Description(tuple(described), tuple(parameters)))


def shifts(question: Question, seed: int) -> Iterator[tuple[float, float]]:
    """Toys' limit over the asymptotic one, less 1, with its error."""
    size = int(np.clip(1_000_000 // toy_cost(question), 1000, 20_000))
    rough, toys = (
        sc.upper_limit(question.experiment, method=method)
        for method in (sc.Asymptotic(), sc.Toys(size, rng=seed))
    )
    errors = toys.error, *toys.expected_error[::2]
    values = ((each.observed, *each.expected[::2]) for each in (rough, toys))
    for asymptotic, found, error in zip(*values, errors, strict=True):
        assert asymptotic is not None
        assert found is not None
        yield found / asymptotic - 1, error / asymptotic


def study(models: int) -> dict[str, list[tuple[Irregularity, list[tuple[float, float]]]]]:
    """Half of the models meet the rule, and the rest are spread over the other classes."""
    found: dict[str, list[tuple[Irregularity, list[tuple[float, float]]]]] = {
        c: [] for c in CLASSES
    }
    wanted = dict.fromkeys(CLASSES, models // 6) | {"rule met": models // 2}
    for seed in count(1000):  # lower seeds were used to choose the thresholds
        if all(len(found[name]) == wanted[name] for name in CLASSES):
            break
        question = Question(random_experiment(np.random.default_rng(seed)), QTilde())
        assert isinstance(question.model, general.General)
        measures = irregularity(question, within=5)
        excess = max(np.divide(measures, NEGLIGIBLE))
        name = next(name for name, most in CLASSES.items() if excess <= most)
        if len(found[name]) < wanted[name] and np.isfinite(excess):
            found[name].append((measures, shifted := list(shifts(question, seed))))
            print(
                seed,
                question.data.n.size,
                *(f"{x:.3f}" for x in measures),
                *(f"{x:+.3f}±{e:.3f}" for x, e in shifted),
                file=sys.stderr,
            )
    return found


def main(models: int = 72) -> None:
    print(
        "| Models | Number | Observed limit: rms, worst | Expected limits: rms, worst | Toy error |"
    )
    print("|---|---|---|---|---|")
    for name, results in study(models).items():
        values, errors = np.abs([shifted for _, shifted in results]).T
        cells = [f"{np.sqrt(np.mean(x**2)):.1%}, {x.max():.1%}" for x in (values[0], values[1:])]
        print(f"| {name} | {len(results)} | {cells[0]} | {cells[1]} | {np.median(errors):.1%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
