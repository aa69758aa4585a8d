"""Where long work runs, and the bar that shows how far it is."""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

from stats_core.errors import whole
from stats_core.types import Progress

_QUIET_SECONDS = 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("long work (the results do not depend on these)")
    where = group.add_mutually_exclusive_group()
    where.add_argument("--jobs", type=int, default=1, metavar="N", help="use N local processes")
    where.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster")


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
    """A bar on standard error, if that is a terminal and the work turns out to be long."""
    start, bar = time.monotonic(), None

    def report(fraction: float) -> None:
        nonlocal bar
        if bar is None:
            if time.monotonic() - start < _QUIET_SECONDS or not sys.stderr.isatty():
                return
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar}| {remaining} left"
            bar = stack.enter_context(
                tqdm(total=1.0, initial=fraction, bar_format=layout, leave=False, miniters=0)
            )
        bar.update(min(max(fraction, bar.n), 1.0) - bar.n)

    with ExitStack() as stack:
        yield report
