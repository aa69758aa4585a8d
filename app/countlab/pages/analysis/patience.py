"""Ends a job as soon as its progress shows that it will not finish in the time that a job gets."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import stats_core as sc
from countlab import jobs
from stats_core.progress import duration
from stats_core.types import Progress

_TRIAL_SECONDS = 15
"""The progress of a younger job says too little."""
_HOPELESS, _LATEST = 1.5, 0.9
"""A job ends when it is headed for the first of these times its limit, or has used the second."""


class TooSlowError(sc.InputError):
    """The work would take too long for a page."""


class _Stop(BaseException):
    """It passes through code that keeps an `Exception` as the failure of one part of the work."""


@contextmanager
def patiently(progress: Progress, advice: str) -> Iterator[Progress]:
    """Give a report to use in place of `progress`. `advice` says what to do instead."""
    start, limit = time.process_time(), jobs.time_limit()

    def report(fraction: float) -> None:
        progress(fraction)
        spent = time.process_time() - start
        if spent > _LATEST * limit or (
            spent > _TRIAL_SECONDS and spent > fraction * _HOPELESS * limit
        ):
            raise _Stop(f"about {duration(spent / fraction)}" if fraction else "minutes or hours")

    try:
        yield report
    except _Stop as stop:
        message = f"That would take {stop}, which is too long for this page. {advice}"
        raise TooSlowError("", message) from None
