"""The Coverage page's jobs, and the Python that repeats them. Both read the same arguments."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import stats_core as sc
from countlab.pages._shared.background import design
from countlab.pages._shared.scripts import Spaced, call, design_line, script
from countlab.pages.coverage.state import MAX_B, MAX_REPEATS, THRESHOLDS
from countlab.plots import coverage as charts
from countlab.plots.chart import Chart
from stats_core.types import Progress

Keywords = dict[str, Any]

_LEAST_B = 0.1
_REACH = 6
"""In standard deviations of the background. The limit after a 2 sigma excess is about 3.7."""
_POINTS, _MAP_COLUMNS, _MAP_ROWS = 200, 40, 11
_STRENGTHS = {"tau": (0.1, 10), "sigma_rel": (0.03, 1), "sigma_b": (0.1, 10)}


def limit(rule: str, cl: float, min_power: float) -> Keywords:
    """The keywords that choose the limit."""
    is_custom = rule == "pcl" and min_power != sc.MIN_POWER
    return {"rule": rule, "cl": cl} | ({"min_power": min_power} if is_custom else {})


def mapped(model: str, continuous: bool) -> Keywords:
    """A constraint of the chosen kind, whose strength the map varies."""
    kinds: dict[str, Keywords] = {
        "on_off": {"tau": 1, "continuous": True} if continuous else {"tau": 1},
        "log_normal": {"sigma_rel": 1},
        "gaussian": {"sigma_b": 1, "constraint": "gaussian"},
    }
    return kinds.get(model, {"tau": 1})


def here(b: float, constraint: Keywords) -> tuple[float, float]:
    """The visitor's place on the map. A known background lies off it."""
    return b, next(iter(constraint.values()), 0)


def truth(constraint: Keywords, b: float, signal: float, limit: Keywords) -> Keywords:
    return {"experiment": design(constraint), "b": b, "mu": signal, **limit}


def least_b(b: float) -> float:
    """Where the curves start. They always reach the visitor's own b."""
    return _LEAST_B if b >= _LEAST_B else _LEAST_B / 10


def largest_b(b: float, b_max: float) -> float:
    return float(b_max if b <= b_max else min(_beyond(b), MAX_B))


def largest_signal(constraint: Keywords, b: float, signal: float) -> float:
    """Well past the limits that background alone would give, and past the visitor's signal."""
    variance = b + b / constraint.get("tau", math.inf) + constraint.get("sigma_b", 0) ** 2
    variance += (b * constraint.get("sigma_rel", 0)) ** 2
    largest = float(f"{min(max(_REACH * math.sqrt(variance), 20), 2000):.1g}")
    return largest if signal <= largest else _beyond(signal)


def _beyond(value: float) -> float:
    """A round number above `value`. There are few, so that a slider seldom changes the range."""
    decade = 10.0 ** math.floor(math.log10(value))
    return next(step * decade for step in (2, 5, 10, 20) if step * decade > 1.1 * value)


def backgrounds(least_b: float, largest_b: float) -> Spaced:
    return Spaced("geomspace", least_b, largest_b, _POINTS)


def over_b(constraint: Keywords, backgrounds: Spaced, signal: float, limit: Keywords) -> Keywords:
    return {"experiment": design(constraint), "b": backgrounds, "mu": signal, **limit}


def without_signal(constraint: Keywords, backgrounds: Spaced, threshold: str) -> Keywords:
    return {"experiment": design(constraint), "b": backgrounds, "alpha": THRESHOLDS[threshold]}


def over_signal(constraint: Keywords, b: float, largest_signal: float, limit: Keywords) -> Keywords:
    # With more counts each point is dearer, and the teeth between points fade.
    points = int(np.clip(_POINTS * (20 / b) ** 1.5, 12, _POINTS))
    mu = Spaced("linspace", 0, largest_signal, points)
    return {"experiment": design(constraint), "b": b, "mu": mu, **limit}


def over_plane(
    mapped: Keywords, backgrounds: Spaced, signal: float, limit: Keywords, threshold: str
) -> Keywords:
    strength = Spaced("geomspace", *_STRENGTHS[next(iter(mapped))], _MAP_ROWS)
    grid = {"b": replace(backgrounds, points=_MAP_COLUMNS), "strength": strength}
    return {
        "experiment": design(mapped),
        **grid,
        "mu": signal,
        "alpha": THRESHOLDS[threshold],
        **limit,
    }


def repeated(truth: Keywords, seed: int) -> Keywords:
    """Every experiment that the page can show is run, so that one more appears at once."""
    return truth | {"size": MAX_REPEATS, "rng": seed}


def at_truth(truth: Keywords, progress: Progress) -> list[sc.Coverage]:
    return sc.each_procedure(sc.coverage, progress=progress, **truth)


def false_at_truth(
    constraint: Keywords, b: float, threshold: str, progress: Progress
) -> list[sc.FalseDiscoveryRate]:
    here = {"experiment": design(constraint), "b": b, "alpha": THRESHOLDS[threshold]}
    return discoveries(here, progress)


def by_background(over_b: Keywords, progress: Progress) -> list[sc.Coverage]:
    return sc.each_procedure(sc.coverage, progress=progress, **over_b)


def by_signal(over_signal: Keywords, progress: Progress) -> list[sc.Coverage]:
    return sc.each_procedure(sc.coverage, progress=progress, **over_signal)


def discoveries(without_signal: Keywords, progress: Progress) -> list[sc.FalseDiscoveryRate]:
    return sc.each_procedure(sc.false_discovery_rate, progress=progress, **without_signal)


def maps(over_plane: Keywords, progress: Progress) -> list[sc.CoverageMap]:
    return sc.each_procedure(sc.coverage_map, progress=progress, **over_plane)


def runs(repeated: Keywords, progress: Progress) -> list[sc.Repeats]:
    return sc.each_procedure(sc.repeat_experiment, progress=progress, **repeated)


RANGES = least_b, largest_b, largest_signal, backgrounds
ARGUMENTS = limit, mapped, here, truth, over_b, without_signal, over_signal, over_plane, repeated
JOBS = at_truth, false_at_truth, by_background, by_signal, discoveries, maps, runs


def by_background_script(over_b: Keywords, b: float) -> str:
    return _script(charts.coverage_chart, f"marker={b!r}", results=("coverage", over_b))


def by_signal_script(over_signal: Keywords, signal: float) -> str:
    return _script(charts.coverage_chart, f"marker={signal!r}", results=("coverage", over_signal))


def discoveries_script(without_signal: Keywords, b: float) -> str:
    study = "false_discovery_rate", without_signal
    return _script(charts.false_discovery_chart, f"marker={b!r}", results=study)


def map_script(chart: Callable[..., Chart], procedure: str) -> Callable[..., str]:
    return lambda over_plane, here: _script(
        chart, f"marker={here}", result=("coverage_map", over_plane | {"procedure": procedure})
    )


def repeats_script(repeated: Keywords, procedure: str, repeats: int) -> str:
    study = "repeat_experiment", repeated | {"procedure": procedure}
    return _script(charts.repeats_chart, f"shown={repeats}", result=study)


def tally_script(repeated: Keywords, truth: Keywords, repeats: int) -> str:
    studies = {"runs": ("repeat_experiment", repeated), "exact": ("coverage", truth)}
    return _script(charts.tally_chart, f"shown={repeats}", **studies)


def _script(chart: Callable[..., Chart], option: str, **studies: tuple[str, Keywords]) -> str:
    """Draw the `studies` of one experiment. One that names no procedure is made for each."""
    lines = []
    for variable, (study, arguments) in studies.items():
        keywords = dict(arguments)
        experiment = keywords.pop("experiment")
        if "procedure" in keywords:
            lines.append(f"{variable} = " + call(f"sc.{study}", "experiment", **keywords))
        else:
            each = call(f"sc.{study}", "experiment", "procedure=name", **keywords)
            lines.append(f"{variable} = [\n    {each}\n    for name in {tuple(sc.PROCEDURES)}\n]")
    return script(design_line(experiment), *lines, chart=chart, of=", ".join([*studies, option]))
