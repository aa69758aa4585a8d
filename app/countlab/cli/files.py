"""`countlab show` and `countlab convert`."""

import argparse

import stats_core as sc
from countlab.cli import inputs, options, output
from countlab.cli.failures import Failures
from stats_core.io import Analysis, to_text
from stats_core.io.saving import would_replace
from stats_core.io.summary import channel_yields, parameter_summaries
from stats_core.models.general import to_description
from stats_core.report.tables import Rows, count, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    if parser.get_default("command") == "convert":
        parser.add_argument(
            "--to",
            required=True,
            metavar="OUTPUT",
            help="a new file: a workspace if it ends in .json, else a datacard. "
            "The words datacard and workspace print one instead",
        )
        parser.add_argument("--force", action="store_true", help="replace an existing file")


def run(args: argparse.Namespace) -> int:
    failures = Failures()
    if args.command == "convert":
        _convert(args)
    elif not args.files:
        raise sc.InputError("file", "Give a datacard, a workspace or a yield table to show.")
    elif found := inputs.analyses(args, failures.skipping):
        print("\n\n".join(_shown(*pair) for pair in found))
    return failures.status


def _convert(args: argparse.Namespace) -> None:
    if len(args.files) > 1:
        raise sc.InputError("file", "Give one file to convert, and the new one after --to.")
    if args.files:
        (_, analysis), *others = inputs.analyses(args)
        if others:
            raise sc.InputError("point", "A file holds one signal point. Choose it with --point.")
        if not analysis.has_data:
            raise sc.InputError("file", "There is no observation, and the new file would need one.")
        source, notes = analysis.description, analysis.notes
    else:
        item = inputs.typed(args, needs_n=True)
        source, notes = to_description(item.experiment), item.notes
    if args.to in ("datacard", "workspace"):
        print(to_text(source, args.to), end="")
    elif would_replace(args.to) and not args.force:
        raise sc.InputError("file", f"{args.to} exists. Choose another name, or add --force.")
    else:
        sc.write(source, args.to)
    output.print_notes(notes)


def _shown(path: str, analysis: Analysis) -> str:
    channels = [
        {"channel": name, **({"n": count(n)} if analysis.has_data else {})}
        | ({} if analysis.in_events else {"s": s})
        | {"b": b}
        for part in analysis.parts
        for name, (n, s, b) in channel_yields(part).items()
    ]
    parameters = [each._asdict() for part in analysis.parts for each in parameter_summaries(part)]
    blocks = [
        printable(f"{', '.join(inputs.labels_of(path, analysis).values())}: a {analysis.format}"),
        *(Rows.of(rows).text() for rows in (channels, parameters) if rows),
        "\n".join(map(printable, analysis.notes)),
    ]
    return "\n\n".join(filter(None, blocks))
