"""Ends a job as soon as its progress shows that it will not finish in the time that a job gets."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import stats_core as sc
from countlab.jobs.scheduler import MAX_SECONDS
from stats_core.progress import duration
from stats_core.types import Progress

_TRIAL_SECONDS = 15
"""The progress of a younger job says too little."""
_HOPELESS, _LATEST = 1.5 * MAX_SECONDS, 0.9 * MAX_SECONDS


class TooSlowError(sc.InputError):
    """The work would take too long for a page."""


class _Stop(BaseException):
    """It passes through code that keeps an `Exception` as the failure of one part of the work."""


@contextmanager
def patiently(progress: Progress, advice: str) -> Iterator[Progress]:
    """Give a report to use in place of `progress`. `advice` says what to do instead."""
    start = time.monotonic()

    def report(fraction: float) -> None:
        progress(fraction)
        spent = time.monotonic() - start
        if spent > _LATEST or spent > max(_TRIAL_SECONDS, fraction * _HOPELESS):
            raise _Stop(f"about {duration(spent / fraction)}" if fraction else "minutes or hours")

    try:
        yield report
    except _Stop as stop:
        message = f"That would take {stop}, which is too long for this page. {advice}"
        raise TooSlowError("", message) from None
