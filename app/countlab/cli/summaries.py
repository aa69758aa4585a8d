"""`countlab model-independent` and `countlab excess`: tables with a row for each region."""

import argparse
from dataclasses import replace

import stats_core as sc
from countlab.cli import executors, inputs, options, output
from stats_core.io.analysis import located
from stats_core.report.tables import Cell, count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    if parser.get_default("command") == "model-independent":
        group = parser.add_argument_group("the question")
        group.add_argument("--luminosity", type=float, metavar="L", help="in 1/fb, for sigma_vis")
        options.add_level(group)
        group.add_argument("--blind", action="store_true", help="pre-fit expected limits only")
        executors.add_method_arguments(group)
    output.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    items = inputs.items(args, rows=bool(args.files), blind=getattr(args, "blind", False))
    several = len({(item.labels.get("file"), item.labels.get("point")) for item in items}) > 1
    regions = {
        item.name if several else item.labels.get("region", "counts"): item.experiment
        for item in items
    }
    notes = list(dict.fromkeys(note for item in items for note in item.notes))
    (_excess if args.command == "excess" else _model_independent)(args, regions, notes)
    return 0


def _model_independent(
    args: argparse.Namespace, regions: dict[str, sc.Experiment], notes: list[str]
) -> None:
    if args.blind:
        regions = {name: replace(each, has_data=False) for name, each in regions.items()}
    method = executors.method(args)
    with executors.progress_bar() as progress:
        table = sc.model_independent(regions, args.luminosity, args.cl, method, progress=progress)
    if args.format == "json":
        output.print_json(table.to_dict() | {"reading": notes})
    else:
        output.print_table(table.records(), args.format, table.title(), notes)


def _excess(args: argparse.Namespace, regions: dict[str, sc.Experiment], notes: list[str]) -> None:
    rows: list[dict[str, Cell]] = []
    for name, experiment in regions.items():
        with located(name):
            found = sc.excess(experiment)
        values = {key: getattr(found, key) for key in ("alpha", "excess", "error", "significance")}
        rows.append(
            {"region": name, "n_on": count(found.n_on), "n_off": count(found.n_off)} | values
        )
    if args.format == "json":
        output.print_json([row | {"reading": notes} for row in rows])
    else:
        notes = notes + [found.sentence()] * (len(rows) == 1)
        output.print_table(rows, args.format, "Excess, and Li and Ma's significance", notes)
