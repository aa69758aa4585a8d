"""Slow results in threads. Worker processes would run a user's unguarded script over again."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from typing import Any

from stats_core.types import Progress


async def in_thread(call: Callable[..., Any], on_progress: Progress, share: bool) -> Any:
    """Stand in for `jobs.run`. Once cancelled, the work ends at its next progress report."""
    loop, abandoned = asyncio.get_running_loop(), threading.Event()

    def deliver(fraction: float) -> None:
        if not abandoned.is_set():
            on_progress(fraction)

    def report(fraction: float) -> None:
        if abandoned.is_set():
            raise asyncio.CancelledError
        loop.call_soon_threadsafe(deliver, fraction)

    keywords = {"progress": report} if "progress" in inspect.signature(call).parameters else {}
    try:
        return await asyncio.to_thread(call, **keywords)
    finally:
        abandoned.set()
