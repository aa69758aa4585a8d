"""`countlab marginal`: the parameters that make the marginal and the profile limit differ."""

import argparse
from dataclasses import replace

import stats_core as sc
from countlab.cli import executors, inputs, output, plot_option
from countlab.cli.failures import Failures
from stats_core.io.analysis import located
from stats_core.report.numbers import Measured
from stats_core.report.tables import Cell

_LISTED = 15
_MEANING = (
    "A parameter's shift is how far the limit moves when it alone is marginalised. Both limits "
    "use the Bayesian rule, so the profile one is not the CLs limit."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    group = parser.add_argument_group("the question")
    group.add_argument("--cl", type=inputs.share, default=0.95, help="(default 0.95)")
    group.add_argument("--blind", action="store_true", help="use the expected counts as data")
    group.add_argument("--seed", type=int, default=0, help="seed of the chains (default 0)")
    group = output.add_arguments(parser)
    group.add_argument(
        "--all", action="store_true", help="list every parameter, with its best fit and posterior"
    )
    plot_option.add_argument(group)
    group.add_argument(
        "--parameter",
        metavar="NAME",
        help="with --plot, draw the two curves of this parameter, or of mu, and not the ranking",
    )


def run(args: argparse.Namespace) -> int:
    failures, results = Failures(), []
    items = inputs.items(args, blind=args.blind, attempt=failures.skipping)
    if args.plot:
        plot_option.check_path(args.plot)
    if args.plot and len(items) > 1:
        raise sc.InputError("plot", "--plot draws one analysis. Give one file, or one --point.")
    if args.parameter and not args.plot:
        raise sc.InputError("parameter", "--parameter says what to draw, so add --plot FILE.")
    for item in items:
        with (
            failures.skipping(),
            located(item.name or "the counts"),
            executors.progress_bar() as progress,
        ):
            experiment = item.experiment
            if args.blind:
                experiment = replace(sc.blinded(experiment), has_data=False)
            found = sc.marginal_against_profile(
                experiment, args.cl, rng=args.seed, progress=progress
            )
            results.append((item, found))
    if results and args.format == "json":
        records = [item.record(found) for item, found in results]
        output.print_json(records[0] if len(items) == 1 >= len(args.files) else records)
    elif results:
        _print(results, args)
    if results and args.plot:
        _draw(results[0][1], args)
    return failures.status


def _print(
    results: list[tuple[inputs.Item, sc.MarginalAgainstProfile]], args: argparse.Namespace
) -> None:
    rows, notes = list[dict[str, Cell]](), list[str]()
    for item, found in results:
        name = item.name * (len(results) > 1)
        account: list[dict[str, Cell]] = [
            {"parameter": label, "shift_percent": Measured(100 * shift, 100 * error)}
            for label, shift, error in found.account(_LISTED)
        ]
        own = (args.all and found.records()) or account
        rows += [({"analysis": name} if name else {}) | row for row in own]
        notes += [f"{name}: {found.summary()}" if name else found.summary(), found.note]
        notes += item.notes
    output.print_table(rows, args.format, results[0][1].title(), filter(None, [*notes, _MEANING]))


def _draw(found: sc.MarginalAgainstProfile, args: argparse.Namespace) -> None:
    from countlab.plots.marginal import densities_chart, ranking_chart

    name = args.parameter
    if name is None:
        ranking_chart(found).save(args.plot)
    else:
        is_mu = name == "mu" and name not in found.parameters
        densities_chart(found, None if is_mu else name).save(args.plot)
