"""Calls the function that a command stands for. This may run in another process."""

import argparse
from dataclasses import dataclass
from typing import Any

import stats_core as sc
from countlab.export.tables import Band, Cell
from stats_core.inference.checks import total_signal
from stats_core.inference.guard import NOTE, Guarded
from stats_core.io.summary import blinded
from stats_core.methods.base import Method
from stats_core.progress import stages
from stats_core.results import Result
from stats_core.statistics import STATISTICS
from stats_core.studies.method_comparison import MethodComparison
from stats_core.types import Progress


@dataclass(frozen=True)
class Answer:
    result: Result
    significance: sc.Significance | None = None
    comparison: MethodComparison | None = None
    statement: str = ""

    @property
    def notes(self) -> list[str]:
        """All but the guard's, which a table gives once."""
        notes = (each.note for each in (self.result, self.significance) if each)
        return [rest for note in notes if (rest := note.removeprefix(NOTE).strip())]

    @property
    def lhc(self) -> "Answer":
        """The same without the statistics-only guard."""
        result = self.result.lhc if isinstance(self.result, Guarded) else self.result
        return Answer(result, self.significance and self.significance.lhc)

    @property
    def replaced(self) -> list[str]:
        """The names of the results that are statistics-only ones."""
        result = self.result
        kinds = {sc.UpperLimit: "observed", sc.Interval: "interval", sc.HypothesisTest: "cls"}
        flags = {}
        if isinstance(result, Guarded) and type(result) in kinds:
            flags[kinds[type(result)]] = result.statistics_only
        if isinstance(result, sc.ExpectedLimits):
            flags["expected"] = any(result.expected_statistics_only)
        for test in (result, self.significance):
            if isinstance(test, sc.Significance):
                flags["z"] = test.statistics_only
        return [name for name, is_replaced in flags.items() if is_replaced]

    def limits(self, *, in_events: bool) -> dict[str, Cell]:
        """Whichever limits on mu the result has, by the names of their fields."""
        scale, unit = (total_signal(self.result.experiment), "_events") if in_events else (1, "")
        cells: dict[str, Cell] = {}
        for name in ("lower", "best", "upper", "observed", "expected"):
            if hasattr(self.result, name):
                value = getattr(self.result, name)
                many = isinstance(value, tuple)
                cells[name + unit] = (
                    Band([x and x * scale for x in value]) if many else value and value * scale
                )
        return cells


def answer(
    args: argparse.Namespace,
    method: Method,
    experiment: sc.Experiment,
    progress: Progress | None = None,
    *,
    with_significance: bool = False,
) -> Answer:
    if args.command == "interval":
        return Answer(sc.interval(experiment, args.cl, method, progress=progress))
    how: dict[str, Any] = {"statistic": args.statistic, "method": method, "ensemble": args.ensemble}
    if args.command != "limit":
        test = sc.hypotest if args.command == "test" else sc.significance
        return Answer(test(experiment, mu=args.mu, progress=progress, **how))
    own, others = stages(progress, 1, args.compare)
    limit, discovery = _limit(args, experiment, how, own), None
    if (with_significance or args.compare) and not args.blind:
        if "discovery" not in STATISTICS[args.statistic].uses:
            how["statistic"] = "q0"
        discovery = sc.significance(experiment, **how)
    if not (args.compare and isinstance(limit, sc.ExpectedLimits)):
        return Answer(limit, discovery)
    comparison = sc.compare_methods(limit, discovery, progress=others)
    return Answer(limit, discovery, comparison, sc.statement(limit, discovery))


def _limit(
    args: argparse.Namespace,
    experiment: sc.Experiment,
    how: dict[str, Any],
    progress: Progress | None,
) -> Result:
    if args.rule == "bayesian":
        return sc.bayesian_limit(experiment, args.cl, rng=args.seed, progress=progress)
    how = how | {"rule": args.rule, "cl": args.cl, "min_power": args.min_power}
    if args.blind:
        how["ensemble"] = "nominal"
        return sc.expected_limits(blinded(experiment), progress=progress, **how)
    observed, bands = stages(progress, 1, 2)
    limit = sc.upper_limit(experiment, progress=observed, **how)
    limit.compute_expected(bands)
    return limit
