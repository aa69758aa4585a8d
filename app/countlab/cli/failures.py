"""What a command could not do: named on standard error, and counted in its exit status."""

import signal
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

import stats_core as sc
from countlab.cli.output import print_notes
from stats_core.studies.batch import reason

STOPPED = BrokenExecutor("The command was stopped first.")


class Failures:
    """The parts of a batch that have no answer. `status` is the command's exit status."""

    def __init__(self) -> None:
        self.status = 0
        self._names: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, name: str, error: Exception) -> None:
        """Keep a failure for `report`, so that a cause which many share takes one line."""
        self.status = max(self.status, 2 if isinstance(error, sc.InputError) else 1)
        self._names[reason(error).removeprefix(f"{name}: ")].append(name)

    def report(self) -> None:
        print_notes(f"countlab: {'; '.join(names)}: {why}" for why, names in self._names.items())
        self._names.clear()

    @contextmanager
    def skipping(self) -> Iterator[None]:
        """Go on after bad input, whose message names its place. It is shown at once."""
        try:
            yield
        except sc.InputError as error:
            print_notes([f"countlab: {error}"])
            self.status = 2


@contextmanager
def orderly_termination() -> Iterator[None]:
    """Let SIGTERM, as from a batch system, unwind as Ctrl-C does, so that nothing is lost."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
