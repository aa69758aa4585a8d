"""Which method does the work, where it runs, and the bar that shows how far it is."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

import stats_core as sc
from stats_core.errors import whole
from stats_core.progress import time_left
from stats_core.types import Progress

_QUIET_SECONDS = 0.5
_LOG_SECONDS = 60


def add_method_arguments(
    group: "argparse._ArgumentGroup",
    purpose: str = "default: exact where possible, and asymptotic only where that is accurate",
) -> None:
    group.add_argument("--method", choices=["exact", "toys", "asymptotic"], help=purpose)
    group.add_argument(
        "--toys",
        type=float,
        metavar="N",
        help="toys for each hypothesis (default: enough for 1%% on a limit)",
    )
    group.add_argument("--seed", type=int, default=0, help="seed of any random numbers (default 0)")


def method(args: argparse.Namespace, executor: Executor | None = None) -> sc.Method:
    if args.toys is not None and args.method not in (None, "toys"):
        raise sc.InputError("toys", f"--toys cannot go with --method {args.method}. Drop one.")
    if args.method == "toys" or args.toys is not None:
        return sc.Toys(args.toys, rng=args.seed, executor=executor)
    if args.method:
        return sc.Exact() if args.method == "exact" else sc.Asymptotic()
    return sc.Auto(args.seed, executor=executor)


def add_arguments(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("long work (the results do not depend on these)")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, default=1, metavar="N", help="use N local processes")
    where.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster")
    return group


def executor(args: argparse.Namespace) -> AbstractContextManager[Executor | None]:
    if args.scheduler:
        from countlab.cli.cluster import Cluster

        return Cluster(args.scheduler)
    if whole("--jobs", args.jobs, "It is a number of processes.", low=1) == 1:
        return nullcontext()
    from countlab.cli.processes import Processes

    return Processes(min(args.jobs, os.cpu_count() or 1))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress on standard error once the work is long: a bar, or in a log a line now and then."""
    start = logged = time.monotonic()
    bar = None

    def report(fraction: float) -> None:
        nonlocal bar, logged
        now, fraction = time.monotonic(), min(fraction, 1.0)
        if not sys.stderr.isatty():
            if now - logged >= _LOG_SECONDS:
                logged, left = now, time_left(now - start, fraction)
                print(f"{fraction:.0%} done{', ' * bool(left)}{left}", file=sys.stderr, flush=True)
        elif now - start >= _QUIET_SECONDS:
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {desc}"
            if bar is None:
                bar = stack.enter_context(
                    tqdm(total=1, initial=fraction, bar_format=layout, leave=False, miniters=0)
                )
            bar.set_description_str(time_left(now - start, fraction), refresh=False)
            bar.update(max(fraction - bar.n, 0))

    with ExitStack() as stack:
        yield report
