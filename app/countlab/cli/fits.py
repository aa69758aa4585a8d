"""`countlab fit`: parts of the fit report as tables and figures, or all of it as files."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import stats_core as sc
from countlab.cli import executors, inputs, options, output, plot_option
from countlab.cli.failures import Failures
from countlab.cli.fit_report import FitReport, Part
from stats_core.io.analysis import located
from stats_core.report.tables import Rows

_PARTS = {
    "parameters": "mu and each parameter with its pull",
    "interval": "the best mu with its statistical and systematic errors",
    "yields": "the predicted events with their errors, beside the data",
    "impacts": "the parameters, ranked by how far each moves mu",
    "correlations": "the correlation matrix",
}
_OF_YIELDS = ("stage", "by", "channel")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    group = parser.add_argument_group("the fit")
    strength = group.add_mutually_exclusive_group()
    strength.add_argument("--mu", type=float, help="hold mu here; 0 is the background-only fit")
    strength.add_argument("--negative", action="store_true", help="let the best mu be below zero")
    group.add_argument(
        "--blind",
        action="store_true",
        help="use no count outside the control regions, and fit the data expected for mu = 1",
    )
    group = parser.add_argument_group("what to show: any of these (default: the parameters)")
    for name, text in _PARTS.items():
        group.add_argument(f"--{name}", dest="parts", action="append_const", const=name, help=text)
    group.add_argument(
        "--stage",
        choices=["postfit", "prefit", "controls"],
        help="of the yields; controls is a background-only fit of the control regions alone",
    )
    group.add_argument(
        "--by", choices=["process", "channel", "bin"], help="the rows of the yields' table"
    )
    group.add_argument("--goodness", action="store_true", help="add the goodness of fit")
    executors.add_method_arguments(
        group, "of the goodness of fit: toys or asymptotic (default: toys where counts are low)"
    )
    group = output.add_arguments(parser)
    plot_option.add_argument(group)
    group.add_argument("--channel", metavar="NAME", help="draw the yields of this channel alone")
    group.add_argument(
        "--page", type=int, default=1, help="draw the next 30 parameters with 2, and so on"
    )
    group.add_argument(
        "--save", metavar="FOLDER", help="also write every table (LaTeX, CSV) and figure there"
    )
    group.add_argument(
        "--figures", choices=["pdf", "svg", "png"], default="pdf", help="their format (default pdf)"
    )


def run(args: argparse.Namespace) -> int:
    names = _parts(args)
    _check(args, names)
    failures, shown = Failures(), list[tuple[FitReport, list[Part]]]()
    items = inputs.items(args, blind=args.blind, attempt=failures.skipping)
    if (args.plot or args.save) and len(items) > 1:
        raise sc.InputError(
            "plot", f"--plot and --save take one fit, not {len(items)}. Give one file or --point."
        )
    for item in items:
        with failures.skipping(), located(item.name or "the fit"):
            report = FitReport(item, args)
            shown.append((report, [report.part(name) for name in names]))
    if not shown:
        return failures.status
    if args.format == "json":
        output.print_records(
            [report.record(names) for report, _ in shown], inputs.is_one(args, items)
        )
    else:
        for index, name in enumerate(names):
            print(end="\n" * bool(index))
            _print([(report, parts[index]) for report, parts in shown], name, args.format)
    report, parts = shown[0]
    if args.plot:
        parts[0].chart().save(args.plot)
    if args.save:
        output.print_notes(report.save(Path(args.save)))
    return failures.status


def _parts(args: argparse.Namespace) -> list[str]:
    """Those to show, in the order in which they were asked for. An option of the yields asks."""
    names = list(args.parts or ())
    if any(getattr(args, name) for name in _OF_YIELDS):
        names.append("yields")
    return list(dict.fromkeys(names)) or ["parameters"]


def _check(args: argparse.Namespace, names: list[str]) -> None:
    """Refuse before the work what would fail after it."""
    if args.mu is not None and (about_best := {"impacts", "interval"} & set(names)):
        raise sc.InputError("mu", f"--{min(about_best)} is about the best mu, so drop --mu.")
    if len(names) > 1 and (args.plot or args.format == "csv"):
        raise sc.InputError(
            "parts",
            f"{'--plot' if args.plot else '--csv'} holds one part, not --{' and --'.join(names)}. "
            "Ask for each in turn, or write them all with --save FOLDER.",
        )
    if args.plot:
        plot_option.check_path(args.plot)
    if args.save and not Path(args.save).absolute().parent.is_dir():
        raise sc.InputError("save", f"{args.save}: The folder around it does not exist.")


def _print(shown: Sequence[tuple[FitReport, Part]], name: str, format: str | None) -> None:
    """Several fits share one table, if they have the same columns."""
    if len(shown) == 1:
        report, part = shown[0]
        output.print_rows(part.table, format, part.title, [*part.notes, *report.notes])
    elif len({tuple(part.table.header) for _, part in shown}) == 1:
        rows = [[report.item.name, *row] for report, part in shown for row in part.table.rows]
        notes = [f"{report.item.name}: {note}" for report, part in shown for note in part.notes]
        notes += [note for report, _ in shown for note in report.notes]
        title = f"For each fit, {_PARTS[name]}"
        output.print_rows(Rows(["Fit", *shown[0][1].table.header], rows), format, title, notes)
    else:
        for report, part in shown:
            title = f"{report.item.name}: {part.title}"
            output.print_rows(part.table, format, title, [*part.notes, *report.notes])
            print()
