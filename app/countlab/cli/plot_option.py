"""`--plot FILE`: the figure that goes with each answer."""

import argparse
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import stats_core as sc
from countlab.cli.answers import Answer
from countlab.cli.inputs import Item
from stats_core.types import Progress

if TYPE_CHECKING:
    from countlab.plots.chart import Chart

_TOYS_DRAWN = 10_000


def add_argument(group: "argparse._ArgumentGroup") -> None:
    group.add_argument("--plot", metavar="FILE", help="also draw it, as .pdf, .svg, .png or .html")


def check_path(path: str) -> None:
    """Refuse a bad name before the work, not after it."""
    from countlab.plots.chart import image_format

    image_format(path)
    if not Path(path).parent.is_dir():
        raise sc.InputError("plot", f"{path}: Its folder does not exist.")


def check_question(args: argparse.Namespace, *, single: bool) -> None:
    check_path(args.plot)
    if not single and args.rule in (None, "bayesian"):
        raise sc.InputError(
            "plot", "For several files or rows, --plot draws only frequentist limits. Give one."
        )
    if args.command in ("significance", "test") and args.statistic == "qm":
        raise sc.InputError("plot", "The distribution of qm cannot be drawn. Try qm_prime.")


def chart_of(result: sc.Finding, seed: int, progress: Progress) -> "Chart":
    from countlab.plots.analysis import tested_chart
    from countlab.plots.limits import likelihood_chart, scan_chart
    from stats_core.inference.spectra import spectrum

    if isinstance(result, sc.ExpectedLimits):
        return scan_chart(sc.limit_scan(result, progress=progress))
    if not isinstance(result, sc.Significance | sc.HypothesisTest):
        return likelihood_chart(sc.likelihood_curves(result.experiment))
    name, ensemble = result.statistic, result.ensemble
    drawn = spectrum(
        result.experiment, name, mu=result.mu, toys=_TOYS_DRAWN, seed=seed, ensemble=ensemble
    )
    return tested_chart(result, drawn)


def chart_of_many(items: Sequence[Item], answers: Sequence[Answer]) -> "Chart":
    from countlab.plots.analysis import limits_chart

    by_region = items[0].yields is not None
    one_file = by_region and len({item.labels["file"] for item in items}) == 1
    limits = [
        (item.labels["region"] if one_file else item.name, answer.result)
        for item, answer in zip(items, answers, strict=True)
        if isinstance(answer.result, sc.ExpectedLimits)
    ]
    if not by_region and len(dict(limits)) > 1 and limits[0][1].rule == "cls":
        from countlab.plots.signals import signals_chart

        with suppress(sc.InputError):  # the names hold no one or two coordinates
            return signals_chart(sc.limits_by_name(dict(limits)))
    return limits_chart(limits, in_events=by_region)
