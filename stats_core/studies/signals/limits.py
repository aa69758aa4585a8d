"""The limit of each signal point, with all its regions combined."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import Any

from stats_core.errors import InputError
from stats_core.inference.limits import ExpectedLimits
from stats_core.io import Analysis
from stats_core.methods.base import Method
from stats_core.models.general import Description
from stats_core.models.general.controls import has_signal
from stats_core.report.tables import LimitBand
from stats_core.studies.signals.background import SignalPoint, signal_points
from stats_core.studies.signals.coordinates import coordinates_in
from stats_core.studies.signals.criterion import Criterion, GridRule, point_limit
from stats_core.studies.signals.grid import SignalGrid, check_grid
from stats_core.studies.signals.results import PointLimit, SignalLimits, unexcluded
from stats_core.studies.signals.runner import Runner
from stats_core.types import Progress


def signal_limits(
    grid: SignalGrid,
    cl: float = 0.95,
    method: Method | None = None,
    *,
    rule: GridRule = "cls",
    min_power: float | None = None,
    blind: bool = False,
    executor: Executor | None = None,
    resume: str | os.PathLike[str] | None = None,
    found: dict[int, PointLimit | Exception] | None = None,
    progress: Progress | None = None,
) -> SignalLimits:
    """The upper limit and its band for each point. One that fails is listed in `.failures`.

    Parameters
    ----------
    grid
        From `read_signals`.
    cl, method
        As for `upper_limit`.
    rule, min_power
        "cls" or "pcl", as for `upper_limit`; or "interval", for the upper end of `interval`.
    blind
        Gives pre-fit expected limits alone, as do files without an observation.
    executor
        Shares the points out.
    resume
        A file to which each point is added as it finishes. Points that it holds are not repeated.
    found
        A dict that is filled as points finish, for a caller that may be interrupted.
    progress
        Called with the fraction of the work done.
    """
    check_grid(grid)
    runner, found = Runner(cl, method, executor, resume), {} if found is None else found
    blind = blind or not grid.first.has_data
    criterion = Criterion(rule, min_power, blind)
    grid = grid.blinded() if blind else grid
    refuse_overlaps(grid)

    def described(load: Callable[[], Analysis]) -> Description | InputError:
        try:
            analysis = load()
            if not (blind or analysis.has_data):
                raise InputError("n", "There is no observation, though the first point has one.")
            return analysis.description
        except InputError as error:
            return error

    points = signal_points(map(described, grid.loaders))
    tasks = (each if isinstance(each, InputError) else (each, criterion) for each in points)
    with closing(runner.answers(_limit, tasks, len(grid.names), progress)) as answers:
        for index, answer in answers:
            name = grid.names[index]
            found[index] = answer if isinstance(answer, Exception) else _named(name, answer)
    limits = SignalLimits.of(grid, found, cl, blind=blind)
    note = "The regions are combined, as if they shared no events and no uncertainty."
    return replace(limits, notes=(*limits.notes, note)) if grid.may_overlap else limits


def refuse_overlaps(grid: SignalGrid) -> None:
    if grid.first.repeats:
        raise InputError(
            "rows_are",
            "The regions seem to overlap, so combining them may count events twice. Use the best "
            "region (--best-region), or say that they are separate (--rows-are regions).",
        )


def _limit(
    task: tuple[SignalPoint, Criterion], cl: float, method: Method, progress: Progress | None = None
) -> list[Any]:
    point, criterion = task
    if not any(map(has_signal, point.description.channels)):
        return list(unexcluded("", blind=criterion.blind))
    return list(criterion.limit(point.experiment(), cl, method, progress))


def _named(name: str, fields: list[Any]) -> PointLimit:
    limit = PointLimit(*fields)
    return limit._replace(name=name, expected=LimitBand(*limit.expected))


def limits_by_name(limits: Mapping[str, ExpectedLimits]) -> SignalLimits:
    """Limits that are found already, at the coordinates that their names hold.

    Parameters
    ----------
    limits
        What `upper_limit` or `expected_limits` gave, under names such as "mass_300".
    """
    names, first = list(limits), next(iter(limits.values()))
    points = tuple(map(point_limit, names, limits.values()))
    return SignalLimits(points, coordinates_in(names), first.cl, first.blind)
