"""`countlab model-independent` and `countlab excess`: tables with a row for each region."""

import argparse
from dataclasses import replace

import stats_core as sc
from countlab.cli import executors, inputs, output
from stats_core.io.analysis import located
from stats_core.report.tables import Cell, count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    if parser.get_default("command") == "model-independent":
        group = parser.add_argument_group("the question")
        group.add_argument("--luminosity", type=float, metavar="L", help="in 1/fb, for sigma_vis")
        inputs.add_level(group)
        group.add_argument("--blind", action="store_true", help="pre-fit expected limits only")
        executors.add_method_arguments(group)
    output.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    blind = getattr(args, "blind", False)
    items = inputs.items(args, rows=bool(args.files), blind=blind)
    several = len({(item.labels.get("file"), item.labels.get("point")) for item in items}) > 1
    regions = {
        item.name if several else item.labels.get("region", "counts"): item for item in items
    }
    notes = [note for item in items for note in item.notes]
    if args.command == "excess":
        rows = [_excess(name, item) for name, item in regions.items()]
        if args.format == "json":
            output.print_json([row | {"reading": list(dict.fromkeys(notes))} for row in rows])
        else:
            output.print_table(rows, args.format, "Excess, and Li and Ma's significance", notes)
        return 0
    method = executors.method(args)
    experiments = {name: item.experiment for name, item in regions.items()}
    if blind:
        experiments = {name: replace(each, has_data=False) for name, each in experiments.items()}
    with executors.progress_bar() as progress:
        table = sc.model_independent(
            experiments, args.luminosity, args.cl, method, progress=progress
        )
    if args.format == "json":
        output.print_json(table.to_dict() | {"reading": list(dict.fromkeys(notes))})
    else:
        output.print_table(table.records(), args.format, table.title(), notes)
    return 0


def _excess(name: str, item: inputs.Item) -> dict[str, Cell]:
    with located(name):
        found = sc.excess(item.experiment)
    row: dict[str, Cell] = {"region": name, "n_on": count(found.n_on), "n_off": count(found.n_off)}
    return row | {key: getattr(found, key) for key in ("alpha", "excess", "error", "significance")}
