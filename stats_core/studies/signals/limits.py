"""The limit of each signal point, with all its regions combined."""

import hashlib
import math
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.inference.limits import ExpectedLimits
from stats_core.io import Analysis
from stats_core.methods import auto
from stats_core.methods.base import Method
from stats_core.models.general.controls import has_signal
from stats_core.report.tables import LimitBand
from stats_core.studies.batch import outcomes
from stats_core.studies.headline import find_headline
from stats_core.studies.signals.grid import SignalGrid, coordinates_in
from stats_core.studies.signals.journal import Journal
from stats_core.studies.signals.results import PointLimit, SignalLimits, unexcluded
from stats_core.types import Progress


def signal_limits(
    grid: SignalGrid,
    cl: float = 0.95,
    method: Method | None = None,
    *,
    blind: bool = False,
    executor: Executor | None = None,
    resume: str | os.PathLike[str] | None = None,
    found: dict[int, PointLimit | Exception] | None = None,
    progress: Progress | None = None,
) -> SignalLimits:
    """The CLs limit and its band for each point. One that fails is listed in `.failures`.

    Parameters
    ----------
    grid
        From `read_signals`.
    cl, method
        As for `upper_limit`.
    blind
        Gives pre-fit expected limits alone.
    executor
        Shares the points out.
    resume
        A file to which each point is added as it finishes. Points that it holds are not repeated.
    found
        A dict that is filled as points finish, for a caller that may be interrupted.
    """
    from importlib.metadata import version  # slow to import

    checks.alpha_of(cl)
    settings = repr([version("countlab"), cl, auto.checked(method).describe(), blind])
    journal, found = resume and Journal(resume), {} if found is None else found
    sent: list[tuple[int, str]] = []
    notes = dict.fromkeys(grid.notes)

    def tasks() -> Iterator[Analysis]:
        """Each is loaded while the workers are at the ones before."""
        for index, load in enumerate(grid.loaders):
            try:
                analysis = load()
                model = repr(analysis.description) if journal else ""
            except InputError as error:
                found[index] = error
                continue
            if not notes:  # how the first point was read stands for all
                notes.update(dict.fromkeys(analysis.notes))
            key = hashlib.sha256(f"{settings}{analysis.has_data}{model}".encode()).hexdigest()
            if journal and key in journal.finished:
                found[index] = journal.finished[key]._replace(name=grid.names[index])
            else:
                sent.append((index, key))
                yield analysis

    ask = partial(_limit, cl=cl, method=method, blind=blind)
    with closing(outcomes(ask, tasks(), executor, progress, len(grid.names))) as finished:
        for task, outcome in finished:
            index, key = sent[task]
            found[index] = outcome
            if isinstance(outcome, PointLimit):
                found[index] = outcome._replace(name=grid.names[index])
                if journal:
                    journal.add(key, outcome)
    return SignalLimits.of(replace(grid, notes=tuple(notes)), found, cl, blind=blind)


def _limit(
    analysis: Analysis,
    *,
    cl: float,
    method: Method | None,
    blind: bool,
    progress: Progress | None = None,
) -> PointLimit:
    if not any(map(has_signal, analysis.description.channels)):
        return unexcluded("", blind=blind)
    limit = find_headline(
        analysis.experiment, cl=cl, method=method, blind=blind, discovery=False, progress=progress
    ).limit
    return _point_limit(limit)


def limits_by_name(limits: Mapping[str, ExpectedLimits]) -> SignalLimits:
    """Limits that are found already, at the coordinates that their names hold."""
    names, first = list(limits), next(iter(limits.values()))
    found = {k: _point_limit(limits[name])._replace(name=name) for k, name in enumerate(names)}
    grid = SignalGrid(names, coordinates_in(names), ())
    return SignalLimits.of(grid, found, first.cl, blind=first.blind)


def _point_limit(limit: ExpectedLimits) -> PointLimit:
    observed, lhc = (
        each.seen.value or 0.0 if each.seen else math.nan for each in (limit, limit.lhc)
    )
    note = limit.own_note
    return PointLimit(
        "", limit.signal, observed, LimitBand(*limit.expected), lhc, limit.method.label, note
    )
