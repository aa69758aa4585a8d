"""`countlab coverage` and `countlab sensitivity`, which use a model and never its observed n."""

import argparse
from functools import partial
from typing import Any

import numpy as np

import stats_core as sc
from countlab.cli import executors, inputs, options, output, plot_option, units
from countlab.cli.inputs import Item
from stats_core.progress import stages
from stats_core.report.tables import Cell, Rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    options.add_adjustments(parser)
    group = parser.add_argument_group("the question")
    options.add_level(group)
    if parser.get_default("command") == "coverage":
        group.add_argument(
            "--true-b", metavar="SERIES", help=f"{options.SERIES} (default: nominal)"
        )
        group.add_argument("--mu", metavar="SERIES", default="1", help="true mu (default 1)")
        group.add_argument(
            "--procedure",
            choices=sc.PROCEDURES,
            action="append",
            help="may repeat (default: all if summed exactly, otherwise asymptotic)",
        )
        group.add_argument(
            "--toys",
            type=int,
            metavar="N",
            help="pseudo-experiments (default: an exact sum for one channel, otherwise 1000)",
        )
        group.add_argument("--seed", type=int, default=0, help="their seed (default 0)")
        group.add_argument("--rule", choices=sc.RULES, default="cls", help="(default cls)")
        group.add_argument(
            "--min-power", type=options.share, default=sc.MIN_POWER, metavar="M", help="for pcl"
        )
        group.add_argument(
            "--false-discovery",
            type=options.share,
            metavar="ALPHA",
            help="give the chance of p0 < ALPHA without signal, instead of the coverage",
        )
    else:
        group.add_argument(
            "--exposure", metavar="SERIES", help=f"{options.SERIES} (default 0.1 to 100)"
        )
        group.add_argument(
            "--uncertainty",
            choices=sc.UNCERTAINTIES,
            default="shrinks",
            help="how the background's relative uncertainty goes with exposure (default shrinks)",
        )
        group.add_argument(
            "--z", metavar="SERIES", default="3,5", help="for one channel to reach (default 3,5)"
        )
        group.add_argument("--asimov", action="store_true", help="leave out the exact medians")
        group.add_argument(
            "--draw", choices=["significance", "limit"], default="significance", help="for --plot"
        )
        units.add_arguments(parser, "--present-exposure")
    plot_option.add_argument(output.add_arguments(parser))


def run(args: argparse.Namespace) -> int:
    item, *others = inputs.items(args, blind=True)
    if others:
        raise sc.InputError("file", f"{args.command} takes one file, or one --point.")
    if args.plot:
        plot_option.check_path(args.plot)
    (_coverage if args.command == "coverage" else _sensitivity)(args, item)
    return 0


def _coverage(args: argparse.Namespace, item: Item) -> None:
    experiment, rates = sc.blinded(item.experiment), args.false_discovery is not None
    b = None if args.true_b is None else options.series("--true-b", args.true_b)
    mu = options.series("--mu", args.mu)
    varying = (len(b or ()) > 1) + (len(mu) > 1 and not rates)
    if args.plot and varying != 1:
        raise sc.InputError("plot", "--plot needs a series in --true-b or in --mu, and not both.")
    study: Any = partial(sc.false_discovery_rate, experiment, b, alpha=args.false_discovery)
    if not rates:
        pairs = np.reshape(b, (-1, 1)) if b and varying == 2 else b
        how = {"rule": args.rule, "cl": args.cl, "min_power": args.min_power}
        study = partial(sc.coverage, experiment, pairs, mu, toys=args.toys, rng=args.seed, **how)
    usual: Any = sc.PROCEDURES if sc.is_exact(experiment) and args.toys is None else ["asymptotic"]
    procedures = list(dict.fromkeys(args.procedure or usual))
    with executors.progress_bar() as progress:
        results = sc.each_procedure(study, procedures=procedures, progress=progress)

    if args.format == "json":
        output.print_json([item.record(result) for result in results])
    else:
        columns = {"b": results[0].b} | ({} if rates else {"mu": results[0].mu})
        columns |= {each.procedure: each.rate if rates else each.coverage for each in results}
        if not rates and results[0].toys:
            columns |= {f"{each.procedure}_error": each.error for each in results}
        output.print_table(_rows(columns), args.format, results[0].subject(), item.notes)
    if args.plot:
        from countlab.plots.coverage import coverage_chart, false_discovery_chart

        (false_discovery_chart if rates else coverage_chart)(results).save(args.plot)


def _sensitivity(args: argparse.Namespace, plain: Item) -> None:
    [item] = units.applied(args, [plain])
    # In a unit too, the significance is that of the signal as it was given.
    nominal = plain.experiment.signal / item.experiment.signal if item.experiment.unit else 1.0
    experiment = sc.blinded(sc.adjust(item.experiment, signal_scale=nominal))
    goals = options.series("--z", args.z) if sc.is_exact(experiment) else []
    exposure = None if args.exposure is None else options.series("--exposure", args.exposure)
    how: dict[str, Any] = {"uncertainty": args.uncertainty, "exact": not args.asimov}
    with executors.progress_bar() as progress:
        first, *reports = stages(progress, 2, *[1] * len(goals))
        result = sc.sensitivity(experiment, exposure, cl=args.cl, progress=first, **how)
        reaches = [
            sc.discovery_reach(experiment, z, progress=report, **how)
            for z, report in zip(goals, reports, strict=True)
        ]

    kinds = ["asimov", "exact"][: 1 + (not args.asimov and sc.is_exact(experiment))]
    physical = _in_unit(result, kinds, nominal)
    if args.format == "json":
        reach = [each.to_dict() for each in reaches]
        in_unit = {"physical": physical} if physical else {}
        output.print_json(item.record(result) | {"reach": reach} | in_unit)
    elif args.format is None:
        in_words = [Rows.of(_rows({"exposure": result.exposure} | physical))] * bool(physical)
        print(result, *in_words, *reaches, *item.notes, sep="\n\n")
    else:
        names = ["exposure", "signal", "background"]
        names += [f"{name}_{kind}" for kind in kinds for name in ("z", "limit")]
        rows = _rows({name: getattr(result, name) for name in names} | physical)
        notes = filter(None, [*item.notes, result.note])
        output.print_table(rows, args.format, result.title(), notes)
    if args.plot:
        from countlab.plots.sensitivity import Scale, limit_chart, significance_chart

        scale = Scale(unit, nominal) if (unit := item.experiment.unit) else None
        draw = partial(limit_chart, scale=scale) if args.draw == "limit" else significance_chart
        draw(result).save(args.plot)


def _in_unit(result: sc.Sensitivity, kinds: list[str], nominal: float) -> dict[str, Any]:
    """The median limits as the physical quantity, if there is one, by their headings."""
    if (unit := result.experiment.unit) is None:
        return {}
    return {
        f"{unit.label}, {kind} limit": [
            unit.value(mu and nominal * float(mu)) for mu in getattr(result, f"limit_{kind}")
        ]
        for kind in kinds
    }


def _rows(columns: dict[str, Any]) -> list[dict[str, Cell]]:
    flat = (["" if x is None else x for x in np.ravel(each).tolist()] for each in columns.values())
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*flat, strict=True)]
