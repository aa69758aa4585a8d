"""`countlab significance`, `test`, `limit` and `interval`, for one experiment or many."""

import argparse
import math
import sys
import time
from contextlib import closing, nullcontext, suppress
from functools import partial

import stats_core as sc
from countlab.cli import executors, inputs, options, output, plot_option, units
from countlab.cli.answers import Answer, answer
from countlab.cli.failures import STOPPED, Failures, orderly_termination
from countlab.cli.reports import print_answers
from stats_core import statistics
from stats_core.io.analysis import located
from stats_core.progress import duration
from stats_core.studies.batch import outcomes
from stats_core.types import Progress

_LONG = 3.0
"""The seconds of toys that are worth a provisional answer."""
_LATE = 2.0
"""The seconds after which their progress says better than any forecast how long they take."""
_SEARCHES = {"limit": 6.0, "interval": 2.0, "test": 0.6, "significance": 0.6}
"""The toys of each command, in units of those of one limit."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    command = parser.get_default("command")
    parser.set_defaults(rule=None, blind=False, compare=False)
    options.add_arguments(parser)
    options.add_adjustments(parser)
    group = parser.add_argument_group("the question")
    if command == "limit":
        group.add_argument(
            "--rule",
            choices=[*sc.RULES, "bayesian"],
            default="cls",
            type=str.lower,
            help="CLs (the default), plain, power-constrained, or Bayesian with a flat prior",
        )
        group.add_argument(
            "--min-power",
            type=options.share,
            default=sc.MIN_POWER,
            metavar="M",
            help="the least power at which pcl excludes (default %(default).4f)",
        )
        group.add_argument(
            "--blind", action="store_true", help="pre-fit expected limits only; n is not used"
        )
        group.add_argument(
            "--compare",
            action="store_true",
            help="add the other methods' results, why they differ, and a sentence for a paper",
        )
    if command == "interval":
        group.add_argument(
            "--min-power",
            type=options.share,
            metavar="M",
            help="keep the upper end above its expected value at this quantile, such as 0.1587",
        )
        group.add_argument("--band", action="store_true", help="add the expected upper ends")
        group.add_argument(
            "--blind", action="store_true", help="only those, pre-fit; n is not used"
        )
    if command in ("limit", "interval"):
        units.add_arguments(parser)
        options.add_level(group, 0.95 if command == "limit" else 0.9)
    else:
        group.add_argument(
            "--mu", type=float, default=1.0, help="signal strength of the hypothesis (default 1)"
        )
    if command != "interval":
        discovery = command == "significance"
        group.add_argument(
            "--statistic",
            choices=statistics.names("discovery" if discovery else "exclusion"),
            default="q0" if discovery else "qtilde",
            help="qm_prime and qm marginalise; the others profile (default %(default)s)",
        )
        group.add_argument(
            "--ensemble",
            choices=sc.ENSEMBLES,
            default="fitted",
            help="nuisance parameters fitted to the data (the default), or nominal (pre-fit)",
        )
    group.add_argument(
        "--rows", action="store_true", help="each region alone, with limits in events"
    )
    executors.add_method_arguments(group)
    plot_option.add_argument(output.add_arguments(parser))
    executors.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    _check(args)
    failures = Failures()
    items = inputs.items(args, rows=args.rows, blind=args.blind, attempt=failures.skipping)
    if not items:
        return failures.status
    if args.command in ("limit", "interval"):
        items = units.applied(args, items)
    by_region = any("region" in item.labels for item in items)
    single = inputs.is_one(args, items)
    args.blind |= args.rule in sc.RULES and not any(item.source.has_data for item in items)
    if by_region and not all("region" in item.labels for item in items):
        raise sc.InputError("rows", "A table without s has only one row per region. Add --rows.")
    if args.compare and not (single and args.format in (None, "json")):
        raise sc.InputError("compare", "--compare takes one input, and prints text or --json.")
    if args.plot:
        plot_option.check_question(args, single=single)
    with orderly_termination():
        if single:
            _answer_one(args, items[0])
        else:
            _answer_many(args, items, failures, by_region=by_region)
    return failures.status


def _answer_one(args: argparse.Namespace, item: inputs.Item) -> None:
    is_previewed, start = _preview(args, item, _LONG), math.inf

    def report(fraction: float) -> None:
        """How many toys a model needs shows only as they run, so the forecast may be too short."""
        nonlocal is_previewed, start
        start = min(start, time.monotonic())  # workers take a while to start
        elapsed = time.monotonic() - start
        if not is_previewed and elapsed > _LATE and fraction < elapsed / (elapsed + _LONG):
            is_previewed = True
            _preview(args, item, None)
        progress(fraction)

    with executors.executor(args) as executor:
        with (
            executors.progress_bar() as progress,
            located(item.name) if item.name else nullcontext(),
        ):
            found = answer(args, executors.method(args, executor), item.experiment, report)
        print_answers(args, [item], [found], single=True, by_region=False)
        if args.plot:
            with executors.progress_bar() as progress:
                plot_option.chart_of(found.result, args.seed, progress).save(args.plot)


def _preview(args: argparse.Namespace, item: inputs.Item, above: float | None) -> bool:
    """Give the asymptotic answer, where no script will read it. Return whether it was given.

    That is done if toys should take `above` so many seconds, or for None if there are any.
    """
    if args.rule == "bayesian":
        return False
    searches = _SEARCHES[args.command]
    with suppress(sc.InputError):  # the answer itself says what is wrong, if anything is
        experiment = sc.blinded(item.experiment) if args.blind else item.experiment
        least = (above or 0.0) / searches
        if seconds := searches * sc.toy_seconds(experiment, executors.method(args), least):
            sharing = "" if args.jobs > 1 or args.scheduler else "--jobs shares them out, and "
            forecast = f"about {duration(seconds)} on one core"
            if above is None:  # and the bar holds the line
                forecast = "longer than usual"
                print(end="\n" * sys.stderr.isatty(), file=sys.stderr)
            alone = argparse.Namespace(**vars(args) | {"compare": False})
            print(
                "Provisional, until the toys are done:",
                answer(alone, sc.Asymptotic(), item.experiment).result,
                f"The toys take {forecast}. {sharing}--method asymptotic skips them.",
                sep="\n",
                file=sys.stderr,
                flush=True,
            )
            return True
    return False


def _answer_many(
    args: argparse.Namespace, items: list[inputs.Item], failures: Failures, *, by_region: bool
) -> None:
    """Print what has finished, however the work ends."""
    ask = partial(_built_and_answered, args, executors.method(args), with_significance=by_region)
    found: dict[int, Answer | Exception] = {}
    try:
        with (
            executors.executor(args) as executor,
            executors.progress_bar() as progress,
            closing(outcomes(ask, items, executor, progress, len(items))) as finished,
        ):
            found.update(finished)
    finally:
        answered, answers = [], []
        for index, item in enumerate(items if found else ()):
            outcome = found.get(index, STOPPED)
            if isinstance(outcome, Exception):
                failures.add(item.name, outcome)
            else:
                answered.append(item)
                answers.append(outcome)
        if answers:
            print_answers(args, answered, answers, single=False, by_region=by_region)
        failures.report()
    if args.plot and answers:
        plot_option.chart_of_many(answered, answers).save(args.plot)


def _built_and_answered(
    args: argparse.Namespace,
    method: sc.Method,
    item: inputs.Item,
    progress: Progress | None = None,
    *,
    with_significance: bool,
) -> Answer:
    """Building a large model takes a while, so that too is done by the workers."""
    return answer(args, method, item.experiment, progress, with_significance=with_significance)


def _check(args: argparse.Namespace) -> None:
    executors.method(args)
    if args.rule not in (None, "pcl") and args.min_power != sc.MIN_POWER:
        raise sc.InputError("min_power", "--min-power is for --rule pcl. Add that, or drop it.")
    frequentist = {
        "--blind": args.blind,
        "--compare": args.compare,
        "--method": args.method,
        "--toys": args.toys is not None,
        "--statistic": args.rule and args.statistic != "qtilde",
        "--ensemble": args.rule and args.ensemble != "fitted",
    }
    if args.rule == "bayesian" and (given := [flag for flag, on in frequentist.items() if on]):
        raise sc.InputError("rule", f"{given[0]} does not apply to a Bayesian limit. Drop it.")
