"""Calls the function that a command stands for. This may run in another process."""

from __future__ import annotations  # or naming a result's class would import its module

import argparse
from dataclasses import dataclass
from typing import Any

import stats_core as sc
from stats_core.progress import stages
from stats_core.types import Progress


@dataclass(frozen=True)
class Answer:
    result: sc.Finding
    significance: sc.Significance | None = None
    comparison: sc.MethodComparison | None = None
    statement: str = ""

    @property
    def findings(self) -> list[sc.Finding]:
        return [each for each in (self.result, self.significance) if each]


def answer(
    args: argparse.Namespace,
    method: sc.Method,
    experiment: sc.Experiment,
    progress: Progress | None = None,
    *,
    with_significance: bool = False,
) -> Answer:
    if args.command == "interval":
        ends = _interval(args, method, experiment, progress)
        return Answer(ends, statement=sc.statement(ends))
    if args.rule == "bayesian":
        limit = sc.bayesian_limit(experiment, args.cl, rng=args.seed, progress=progress)
        excess = sc.significance(experiment, method=method) if with_significance else None
        return Answer(limit, excess)
    how: dict[str, Any] = {"statistic": args.statistic, "method": method, "ensemble": args.ensemble}
    if args.command != "limit":
        test = sc.hypotest if args.command == "test" else sc.significance
        return Answer(test(experiment, mu=args.mu, progress=progress, **how))
    own, others = stages(progress, 1, args.compare)
    how |= {"min_power": args.min_power, "discovery": with_significance or args.compare}
    found = sc.find_headline(experiment, args.rule, args.cl, blind=args.blind, progress=own, **how)
    if not args.compare:
        return Answer(*found)
    return Answer(*found, sc.compare_methods(*found, progress=others), sc.statement(*found))


def _interval(
    args: argparse.Namespace,
    method: sc.Method,
    experiment: sc.Experiment,
    progress: Progress | None,
) -> sc.Interval | sc.ExpectedIntervals:
    settings, floor = (args.cl, method), args.min_power
    if args.blind:
        blind = sc.blinded(experiment)
        return sc.expected_intervals(blind, *settings, min_power=floor, progress=progress)
    own, band = stages(progress, 1, 3 * args.band)
    found = sc.interval(experiment, *settings, min_power=floor, progress=own)
    return found.with_band(band) if args.band else found
