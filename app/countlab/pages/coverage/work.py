"""The Coverage page's jobs, each beside the Python that a visitor can copy to repeat it."""

from collections.abc import Callable
from typing import Any

import numpy as np

import stats_core as sc
from countlab.pages._shared.background import design, script
from countlab.pages.coverage.state import MAX_REPEATS, THRESHOLDS
from stats_core.inference.limits import MIN_POWER
from stats_core.studies.coverage import PROCEDURES, each_procedure
from stats_core.types import Progress

Keywords = dict[str, Any]

_LEAST_B = 0.1
_POINTS, _MAP_COLUMNS, _MAP_ROWS = 200, 40, 11
_STRENGTHS = {"tau": (0.1, 10), "sigma_rel": (0.03, 1), "sigma_b": (0.1, 10)}


def limit(rule: str, cl: float, min_power: float) -> Keywords:
    """The keywords that choose the limit."""
    is_custom = rule == "pcl" and min_power != MIN_POWER
    return {"rule": rule, "cl": cl} | ({"min_power": min_power} if is_custom else {})


def _call(study: str, arguments: str, keywords: Keywords, procedure: str = "name") -> str:
    rest = "".join(f", {name}={value!r}" for name, value in keywords.items())
    return f"sc.{study}(experiment, {arguments}, procedure={procedure}{rest})"


def _calls(variable: str, study: str, arguments: str, keywords: Keywords) -> str:
    call = _call(study, arguments, keywords)
    return f"{variable} = [\n    {call}\n    for name in {tuple(PROCEDURES)}\n]"


def by_background(
    constraint: Keywords, b_max: float, signal: float, limit: Keywords, progress: Progress
) -> list[sc.Coverage]:
    b = np.geomspace(_LEAST_B, b_max, _POINTS)
    return each_procedure(sc.coverage, design(constraint), b, signal, progress=progress, **limit)


def by_background_script(
    constraint: Keywords, b_max: float, signal: float, limit: Keywords, b: float
) -> str:
    return script(
        "coverage.coverage_chart",
        design(constraint),
        f"b = np.geomspace({_LEAST_B}, {b_max!r}, {_POINTS})",
        _calls("results", "coverage", f"b, mu={signal!r}", limit),
        f"chart = coverage_chart(results, marker={b!r})",
    )


def discoveries(
    constraint: Keywords, b_max: float, threshold: str, progress: Progress
) -> list[sc.FalseDiscoveryRate]:
    b, alpha = np.geomspace(_LEAST_B, b_max, _POINTS), THRESHOLDS[threshold]
    return each_procedure(
        sc.false_discovery_rate, design(constraint), b, alpha=alpha, progress=progress
    )


def discoveries_script(constraint: Keywords, b_max: float, threshold: str, b: float) -> str:
    return script(
        "coverage.false_discovery_chart",
        design(constraint),
        f"b = np.geomspace({_LEAST_B}, {b_max!r}, {_POINTS})",
        _calls("results", "false_discovery_rate", "b", {"alpha": THRESHOLDS[threshold]}),
        f"chart = false_discovery_chart(results, marker={b!r})",
    )


def _signals(constraint: Keywords, b: float) -> tuple[float, float, int]:
    """A range that runs well past the limits that background alone would give, and its points."""
    band = sc.expected_limits(design(constraint, b=b), method=sc.Asymptotic()).expected
    largest = float(f"{min(max(1.5 * (band[-1] or 0), 20), 2000):.1g}")
    # With more counts each point is dearer, and the teeth between points fade.
    return 0, largest, int(np.clip(_POINTS * (20 / b) ** 1.5, 12, _POINTS))


def by_signal(
    constraint: Keywords, b: float, limit: Keywords, progress: Progress
) -> list[sc.Coverage]:
    mu = np.linspace(*_signals(constraint, b))
    return each_procedure(sc.coverage, design(constraint), b, mu, progress=progress, **limit)


def by_signal_script(constraint: Keywords, b: float, limit: Keywords, signal: float) -> str:
    return script(
        "coverage.coverage_chart",
        design(constraint),
        f"mu = np.linspace{_signals(constraint, b)}",
        _calls("results", "coverage", f"b={b!r}, mu=mu", limit),
        f"chart = coverage_chart(results, marker={signal!r})",
    )


def at_truth(
    constraint: Keywords, b: float, signal: float, limit: Keywords, progress: Progress
) -> list[sc.Coverage]:
    return each_procedure(sc.coverage, design(constraint), b, signal, progress=progress, **limit)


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


def maps(
    mapped: Keywords,
    b_max: float,
    signal: float,
    limit: Keywords,
    threshold: str,
    progress: Progress,
) -> list[sc.CoverageMap]:
    weakest, strongest = _STRENGTHS[next(iter(mapped))]
    grid = np.geomspace(_LEAST_B, b_max, _MAP_COLUMNS), np.geomspace(weakest, strongest, _MAP_ROWS)
    alpha = THRESHOLDS[threshold]
    return each_procedure(
        sc.coverage_map, design(mapped), *grid, signal, alpha=alpha, progress=progress, **limit
    )


def map_script(chart: str, procedure: str) -> Callable[..., str]:
    def write(
        mapped: Keywords,
        b_max: float,
        signal: float,
        limit: Keywords,
        threshold: str,
        here: tuple[float, float],
    ) -> str:
        low, high = _STRENGTHS[next(iter(mapped))]
        keywords = limit | {"alpha": THRESHOLDS[threshold]}
        call = _call("coverage_map", f"b, strength, mu={signal!r}", keywords, repr(procedure))
        return script(
            f"coverage.{chart}",
            design(mapped),
            f"b = np.geomspace({_LEAST_B}, {b_max!r}, {_MAP_COLUMNS})",
            f"strength = np.geomspace({low}, {high}, {_MAP_ROWS})",
            f"result = {call}",
            f"chart = {chart}(result, marker={here})",
        )

    return write


def runs(
    constraint: Keywords, b: float, signal: float, limit: Keywords, seed: int, progress: Progress
) -> list[sc.Repeats]:
    """Every experiment that the page can show, so that one more appears at once."""
    keywords: Keywords = limit | {"size": MAX_REPEATS, "rng": seed}
    return each_procedure(
        sc.repeat_experiment, design(constraint), b, signal, progress=progress, **keywords
    )


def repeats_script(
    constraint: Keywords,
    b: float,
    signal: float,
    limit: Keywords,
    seed: int,
    procedure: str,
    repeats: int,
) -> str:
    keywords = limit | {"size": MAX_REPEATS, "rng": seed}
    call = _call("repeat_experiment", f"b={b!r}, mu={signal!r}", keywords, repr(procedure))
    return script(
        "coverage.repeats_chart",
        design(constraint),
        f"result = {call}",
        f"chart = repeats_chart(result, shown={repeats})",
    )


def tally_script(
    constraint: Keywords, b: float, signal: float, limit: Keywords, seed: int, repeats: int
) -> str:
    truth = f"b={b!r}, mu={signal!r}"
    return script(
        "coverage.tally_chart",
        design(constraint),
        _calls("runs", "repeat_experiment", truth, limit | {"size": MAX_REPEATS, "rng": seed}),
        _calls("exact", "coverage", truth, limit),
        f"chart = tally_chart(runs, exact, shown={repeats})",
    )
