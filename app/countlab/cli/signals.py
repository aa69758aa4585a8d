"""`countlab signals`: one background, and many signal points."""

import argparse
from pathlib import Path
from typing import Any

import stats_core as sc
from countlab.cli import executors, options, output, plot_option
from countlab.cli.failures import STOPPED, Failures, orderly_termination
from stats_core.report.numbers import name_and_unit
from stats_core.report.tables import Cell

_NOTHING_YET = (
    "countlab: The command was stopped before any point had its limit. Toys can take minutes: "
    "--method asymptotic is quick, and --resume FILE keeps the work that is done."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_file_arguments(parser)
    group = parser.add_argument_group("the signal points, if not a patch set or one file for each")
    group.add_argument("--signals", metavar="FILE", help="a table of points, by bins")
    group.add_argument("--masses", metavar="SERIES", help=f"a datacard's $MASS: {options.SERIES}")
    group.add_argument("--theory", metavar="FILE", help="cross sections against the coordinate")
    group = parser.add_argument_group("the question")
    options.add_level(group)
    group.add_argument(
        "--rule",
        choices=("cls", "pcl", "interval"),
        default="cls",
        type=str.lower,
        help="CLs (the default), power-constrained, or the upper end of a Feldman-Cousins interval",
    )
    group.add_argument(
        "--min-power",
        type=options.share,
        metavar="M",
        help=f"the power constraint: {sc.MIN_POWER:.4f} for pcl, and none for an interval",
    )
    group.add_argument("--blind", action="store_true", help="pre-fit expected limits only")
    group.add_argument(
        "--best-region", action="store_true", help="use each point's best expected region alone"
    )
    group.add_argument(
        "--global",
        dest="global_toys",
        type=float,
        metavar="TOYS",
        help="add the global significance of the largest excess, from this many toys",
    )
    executors.add_method_arguments(group)
    options.add_adjustments(parser)
    group = output.add_arguments(parser)
    plot_option.add_argument(group)
    group.add_argument(
        "--hepdata", metavar="FILE", help="also save a HEPData submission, as .tar.gz"
    )
    executors.add_arguments(parser).add_argument(
        "--resume", metavar="FILE", help="keep finished points in this file, and skip those in it"
    )


def run(args: argparse.Namespace) -> int:
    masses = options.series("--masses", args.masses) if args.masses else ()
    given = {"signals": args.signals, "masses": masses, "theory": args.theory}
    grid = sc.read_signals(args.files, **given, **options.of_readers(args))
    grid = grid.adjusted(**options.adjustments(args))
    _check(args, grid)
    failures, method, excess = Failures(), executors.method(args), None
    blind = args.blind or not grid.first.has_data
    with orderly_termination(), executors.executor(args) as executor:
        found: dict[int, Any] = {}
        try:
            with executors.progress_bar() as progress:
                how: dict[str, Any] = {"blind": blind, "progress": progress}
                how |= {"executor": executor, "resume": args.resume}
                if args.best_region:
                    limits = sc.best_regions(grid, args.cl, method, **how)
                else:
                    how |= {"rule": args.rule, "min_power": args.min_power}
                    limits = sc.signal_limits(grid, args.cl, method, found=found, **how)
        except (KeyboardInterrupt, SystemExit):
            stopped = dict.fromkeys(range(len(grid.names)) if found else (), STOPPED)
            so_far = sc.SignalLimits.of(grid, stopped | found, args.cl, blind=blind)
            _print(args, so_far, None, failures)
            if not found:
                output.print_notes([_NOTHING_YET])
            raise
        try:
            if args.global_toys and not limits.failures:
                with executors.progress_bar() as progress:
                    how = {"rng": args.seed, "executor": executor, "progress": progress}
                    excess = sc.global_significance(
                        grid, args.global_toys, method, by_region=args.best_region, **how
                    )
        finally:
            _print(args, limits, excess, failures)
    if args.plot and limits.points:
        from countlab.plots.signals import signals_chart

        signals_chart(limits).save(args.plot)
    if args.hepdata and limits.failures:
        output.print_notes([f"countlab: {args.hepdata} is not written, as some points failed."])
    elif args.hepdata:
        sc.write_hepdata(limits, args.hepdata, grid.first)
    return failures.status


def _check(args: argparse.Namespace, grid: sc.SignalGrid) -> None:
    """Refuse before the work what would fail after it."""
    if list(grid.names) == [""]:
        raise sc.InputError(
            "signals",
            "There is only one signal. Give a patch set (--patch), a table of signal points "
            "(--signals), masses (--masses), or one file for each point.",
        )
    if args.best_region and (args.rule != "cls" or args.min_power):
        raise sc.InputError("rule", "--best-region gives CLs limits. Drop it, or the rule.")
    if not (args.best_region or args.rows_are) and grid.may_overlap:
        raise sc.InputError(
            "rows_are",
            "A table does not say whether its regions share events. If they may, use "
            "--best-region. If they do not, combine them with --rows-are regions.",
        )
    if args.blind and args.global_toys:
        raise sc.InputError("global", "--global needs the observed counts. Drop it, or --blind.")
    if args.plot:
        plot_option.check_path(args.plot)
        if len(grid.axes) not in (1, 2):
            raise sc.InputError(
                "plot",
                f"--plot needs one or two coordinates that vary, not {len(grid.axes)}. "
                "Name the files like mass_100.txt, or give the points columns of coordinates.",
            )
    if args.hepdata:
        sc.hepdata_library()
        if not (args.hepdata.endswith((".tar.gz", ".tgz")) and Path(args.hepdata).parent.is_dir()):
            raise sc.InputError("hepdata", "--hepdata must name a .tar.gz in a folder that exists.")


def _print(
    args: argparse.Namespace,
    limits: sc.SignalLimits,
    excess: sc.GlobalSignificance | None,
    failures: Failures,
) -> None:
    if limits.points and args.format == "json":
        output.print_json(limits.to_dict() | ({"global": excess.to_dict()} if excess else {}))
    elif limits.points:
        notes = [*limits.remarks(), *(str(excess).splitlines() if excess else ())]
        records = _narrowed(limits, args.format, notes)
        output.print_table(records, args.format, limits.title(), notes)
    for name, error in limits.failures.items():
        failures.add(name, error)
    failures.report()
    if any(getattr(error, "field", "") == "columns" for error in limits.failures.values()):
        output.print_notes(["countlab: If that is a table of signal points, give it as --signals."])


def _narrowed(
    limits: sc.SignalLimits, format: str | None, notes: list[str]
) -> list[dict[str, Cell]]:
    """The records without what a reader can do without. CSV keeps all."""
    records, idle = limits.records(), set[str]()
    places = set(zip(*limits.coordinates.values(), strict=True))
    words = [name_and_unit(name)[0] for name in limits.coordinates]
    repeats = all(f"{word} " in str(each["point"]) for each in records for word in words)
    if format != "csv" and len(places) == len(records) and (repeats or format == "latex"):
        idle.add("point")
    if format == "latex":
        idle |= {"s", "r", "cls"}
        if len(methods := {each["method"] for each in records}) == 1:
            idle.add("method")
            notes.append(f"The method is {methods.pop()}.")
    return [{name: cell for name, cell in each.items() if name not in idle} for each in records]
