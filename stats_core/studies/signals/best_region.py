"""Each signal point tested in the one region that is expected to constrain it best.

That is the way to use regions that overlap, or whose correlations are not published. A region's
limit in events, S95, is found once for all the points whose signals are equally uncertain.
"""

import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from stats_core.errors import InputError
from stats_core.inference.limits import UpperLimit, expected_limits, upper_limit
from stats_core.inference.scans import observed_cls
from stats_core.io.summary import blinded
from stats_core.methods.base import Method
from stats_core.models.base import Experiment
from stats_core.models.general import to_experiment
from stats_core.progress import OpenEnded, stages
from stats_core.report.tables import LimitBand
from stats_core.studies.signals.grid import SignalGrid, check_grid, with_signal_error
from stats_core.studies.signals.regions import PointRegions, Region, regions_of
from stats_core.studies.signals.results import PointLimit, SignalLimits, unexcluded
from stats_core.studies.signals.runner import Runner
from stats_core.types import Floats, Indices, Progress

_NODES = 40
"""With more different signals than this in a region, its CLs is interpolated between as many."""
_LEAST_CLS = 1e-300
_HEADROOM = 1.1
"""An uncertainty on the signal lowers no expected limit by more than this factor."""

_Answers = dict[int, list[Any] | Exception]
"""By the number of a region."""


def best_regions(
    grid: SignalGrid,
    cl: float = 0.95,
    method: Method | None = None,
    *,
    blind: bool = False,
    executor: Executor | None = None,
    resume: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> SignalLimits:
    """For each point, the limit in its best region, with r = s / S95 and the CLs of mu = 1.

    The region is chosen by its pre-fit expected limit, and so without regard to the counts.

    Parameters
    ----------
    grid
        From `read_signals`.
    cl, method
        As for `upper_limit`.
    blind
        Gives the expected limits alone, as do files without an observation.
    executor, resume, progress
        As for `signal_limits`. What is shared out and kept is the limit of each region.
    """
    check_grid(grid)
    runner, blind = Runner(cl, method, executor, resume), blind or not grid.first.has_data
    reading, choosing, testing = stages(progress, not grid.events, 3, 2 * (not blind))
    points = regions_of(grid.blinded() if blind else grid, reading)
    columns, bands = _choose(points, runner, choosing)
    rows = np.arange(len(columns))
    events, best = points.events[rows, columns], points.own[rows, columns]
    users = {k: np.flatnonzero((best == k) & (events > 0)) for k in set(best[events > 0].tolist())}
    tasks = {k: (points.regions[k], events[users[k]].tolist()) for k in sorted(users)}
    tests = {} if blind else _ask(runner, _test, tasks, points, testing)
    found: dict[int, PointLimit | Exception] = {
        index: unexcluded(name, blind=blind) for index, name in enumerate(grid.names)
    }
    for k, (region, signals) in tasks.items():
        band, test = bands[k], tests.get(k)
        if isinstance(band, Exception) or isinstance(test, Exception):
            failure = next(each for each in (band, test) if isinstance(each, Exception))
            found |= dict.fromkeys(users[k].tolist(), failure)
            continue
        label, observed, lhc, levels = test or [
            band[0],
            math.nan,
            math.nan,
            [math.nan] * len(signals),
        ]
        limits = (np.array([observed, lhc, *band[1]], dtype=float) / np.c_[signals]).tolist()
        for index, s, (own, plain, *expected), level in zip(
            users[k].tolist(), signals, limits, levels, strict=True
        ):
            found[index] = PointLimit(
                grid.names[index],
                s,
                own,
                LimitBand(*expected),
                plain,
                label,
                "",
                region.name,
                level,
            )
    result = SignalLimits.of(grid, found | points.failures, cl, blind=blind)
    return replace(result, notes=(*result.notes, "The expected limits are pre-fit."))


def _choose(points: PointRegions, runner: Runner, progress: Progress) -> tuple[Indices, _Answers]:
    """The column of each point's best region, and the bands that it took to know them.

    The limit without the signal's uncertainty, which points share, says what a region can give at
    best. So a point's own limit is needed only in the few regions that might win.
    """
    bands: _Answers = {}
    medians, reports = np.full(len(points.regions), np.nan), OpenEnded(progress)
    used, rows = points.events > 0, np.arange(len(points.events))
    columns, wanted = 0 * rows, points.bare[used]
    while len(new := np.unique(wanted[np.isnan(medians[wanted])])):
        tasks = {k: points.regions[k] for k in new.tolist()}
        bands |= _ask(runner, _band, tasks, points, reports.stage(0.7))
        for k in tasks:  # a region that fails might have been the best, so it wins and says why
            medians[k] = 1e-200 if isinstance(band := bands[k], Exception) else band[1][2]
        known = medians[points.own]
        limits = np.where(np.isnan(known), medians[points.bare] / _HEADROOM, known)
        columns = np.where(used, points.events / limits, 0).argmax(axis=1)
        wanted = points.own[rows, columns][used[rows, columns]]
    progress(1)
    return columns, bands


def _ask(
    runner: Runner,
    ask: Callable[..., list[Any]],
    tasks: Mapping[int, Any],
    points: PointRegions,
    progress: Progress,
) -> _Answers:
    found: _Answers = {}
    numbers = list(tasks)
    with closing(runner.answers(ask, tasks.values(), len(tasks), progress)) as answers:
        for index, answer in answers:
            found[k := numbers[index]] = answer
            if isinstance(answer, InputError):
                where = f"region {points.regions[k].name!r}"
                found[k] = InputError(answer.field, f"{where}: {answer.message}")
    return found


def _experiment(region: Region) -> Experiment:
    return to_experiment(with_signal_error(region.model, region.error))


def _band(region: Region, cl: float, method: Method, progress: Progress | None = None) -> list[Any]:
    band = expected_limits(blinded(_experiment(region)), cl=cl, method=method, progress=progress)
    return [band.method.label, band.expected]


def _test(
    task: tuple[Region, list[float]], cl: float, method: Method, progress: Progress | None = None
) -> list[Any]:
    """The observed S95, with and without the guard, and the CLs of each number of events."""
    region, signals = task
    limit = upper_limit(_experiment(region), cl=cl, method=method, progress=progress)
    levels = _cls(limit, np.array(signals)).tolist()
    return [limit.method.label, limit.observed or 0.0, limit.lhc.observed or 0.0, levels]


def _cls(result: UpperLimit, s: Floats) -> Floats:
    limit, alpha = result.observed or 0.0, 1 - result.cl
    nodes = np.unique(s)
    if nodes.size > _NODES:
        low, high = nodes[[0, -1]]
        nodes = np.unique([*np.linspace(low**0.5, high**0.5, _NODES)[1:-1] ** 2, limit, low, high])
    found = observed_cls(result, nodes)
    if np.isin(s, nodes).all():
        return np.interp(s, nodes, found)
    from scipy.interpolate import PchipInterpolator

    # Through the limit itself, so that CLs is below alpha just where r is above 1.
    logs = np.log(np.maximum(np.where(nodes == limit, alpha, found), _LEAST_CLS))
    return np.exp(PchipInterpolator(nodes, logs)(s))
