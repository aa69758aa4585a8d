"""The Signals tab's jobs. Each reads the points itself, as they are too large to pass around."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import stats_core as sc
from countlab.pages._shared.method import named
from countlab.pages.analysis.changes import Changes
from countlab.pages.analysis.patience import TooSlowError, patiently
from countlab.pages.analysis.source import Source
from countlab.pages.analysis.work import Loaded, Reading
from countlab.plots.chart import Chart
from countlab.ui import names_in
from stats_core.types import Progress

Drawing: TypeAlias = Callable[[sc.SignalLimits], Chart]
STUDIES: dict[str, Callable[..., sc.SignalLimits]] = {
    "combined": sc.signal_limits,
    "best": sc.best_regions,
}


class Asked(NamedTuple):
    """The keywords of `read_signals` and of `SignalGrid.adjusted`."""

    data: bytes | dict[str, bytes]
    reading: dict[str, Any]
    adjusting: dict[str, object]

    def grid(self) -> sc.SignalGrid:
        return sc.read_signals(self.data, **self.reading).adjusted(**self.adjusting)


class Shown(NamedTuple):
    limits: sc.SignalLimits
    provisional: str
    """If these are asymptotic limits in place of the ones asked for, why that is."""


def using(use: str, loaded: Loaded) -> str:
    """The key of `STUDIES`. Combining regions that overlap would count their events twice."""
    if use != "auto":
        return use
    return "best" if loaded.may_overlap else "combined"


def grid_asked(source: Source, loaded: Loaded, changes: Changes) -> Asked:
    controls = {} if (names := names_in(changes.controls)) is None else {"controls": names}
    reading = {**source.points, **source.options, **controls}
    return Asked(source.data, reading, changes.within(loaded.analysis).keywords)


def _limits(
    asked: Asked, using: str, cl: float, method: str, blind: bool, advice: str, progress: Progress
) -> sc.SignalLimits:
    with patiently(progress, advice) as report:
        limits = STUDIES[using](asked.grid(), cl, named(method), blind=blind, progress=report)
    if not limits.points:
        raise next(iter(limits.failures.values()))
    return limits


def grid_quick(
    grid_asked: Asked, using: str, cl: float, blind: bool, progress: Progress
) -> sc.SignalLimits:
    advice = "Use the best region, or run" if using == "combined" else "Run"
    return _limits(
        grid_asked, using, cl, "asymptotic", blind, f"{advice} countlab signals.", progress
    )


def grid_limits(
    grid_asked: Asked, grid_quick: sc.SignalLimits, using: str, method: str, progress: Progress
) -> sc.SignalLimits | str:
    """The limits by the method that was chosen, or why the page cannot give them."""
    if method == "asymptotic":
        return grid_quick
    advice = "Run countlab signals for them, or choose the asymptotic method."
    try:
        return _limits(grid_asked, using, grid_quick.cl, method, grid_quick.blind, advice, progress)
    except TooSlowError as error:
        return error.message


def drawn(chart: Drawing, grid_shown: Shown) -> Chart:
    """Contours take too long to be found where the page draws."""
    return chart(grid_shown.limits)


def global_excess(
    grid_asked: Asked, using: str, global_toys: int, method: str, progress: Progress
) -> sc.GlobalSignificance:
    with patiently(progress, "Take fewer toys, or run countlab signals --global.") as report:
        return sc.global_significance(
            grid_asked.grid(),
            global_toys,
            named(method),
            by_region=using == "best",
            progress=report,
        )


def submission(grid_limits: sc.SignalLimits | str, reading: Reading) -> tuple[str, bytes]:
    """It never holds provisional limits."""
    if isinstance(grid_limits, str):
        raise sc.InputError("download", f"The final limits are missing. {grid_limits}")
    return "submission.tar.gz", sc.hepdata_archive(grid_limits, reading.analysis)
