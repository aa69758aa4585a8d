"""Heavy work, run in other processes so that it never stalls a visitor.

limit = await jobs.run(sc.upper_limit, experiment, rule="pcl", on_progress=show)
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from countlab.jobs.errors import BusyError, JobError
from countlab.jobs.scheduler import Pool, default_lanes
from countlab.jobs.worker import preload_in_workers, time_limit
from stats_core.types import Progress

__all__ = [
    "BusyError",
    "JobError",
    "default_lanes",
    "pool",
    "preload_in_workers",
    "run",
    "time_limit",
]

Result = TypeVar("Result")

_REPLY_SECONDS = 0.002
"""A job waits for its request's reply to leave. A worker that wakes first holds that up by 5 ms."""

pool = Pool(default_lanes())
"""The pool of this server process."""


async def run(
    function: Callable[..., Result],
    /,
    *args: Any,
    on_progress: Progress | None = None,
    share: bool = False,
    **kwargs: Any,
) -> Result:
    """Return `function(*args, **kwargs)`, computed in a worker process.

    The function, its arguments and its result must pickle, and it must be safe to run twice.
    If it has a `progress` parameter, its reports reach `on_progress`, on the event loop.
    Its errors are raised here, and `JobError` if it meets one of the server's bounds.

    The work is charged to the current tab, and ends when the awaiting task is cancelled. With
    `share`, equal calls are computed once for all visitors and remembered; never share a call that
    holds an upload.
    """
    call = partial(function, *args, **kwargs)
    await asyncio.sleep(_REPLY_SECONDS)
    return cast(Result, await pool.run(call, _current_tab(), on_progress, share))


def _current_tab() -> str | None:
    import panel as pn  # not at the top: workers import this package, and do without Panel

    document = pn.state.curdoc
    context = document and document.session_context
    return str(context.id) if context else None
