"""Each signal point tested in the one region that is expected to constrain it best.

That is the way to use regions that overlap, or whose correlations are not published. A region's
limit in events, S95, does not depend on the signal, so it is found once for all the points.
"""

import math
from dataclasses import replace

import numpy as np

from stats_core.errors import InputError
from stats_core.inference import checks
from stats_core.inference.limits import UpperLimit, expected_limits, upper_limit
from stats_core.inference.scans import observed_cls
from stats_core.io.additions import with_signal, without_signal
from stats_core.io.analysis import located
from stats_core.io.summary import blinded, channel_yields
from stats_core.methods.base import Method
from stats_core.models.general import Description, to_experiment
from stats_core.progress import stages
from stats_core.report.tables import LimitBand
from stats_core.studies.signals.grid import Events, SignalGrid
from stats_core.studies.signals.results import PointLimit, SignalLimits, unexcluded
from stats_core.types import Floats, Progress

_NODES = 40
"""With more different signals than this in a region, its CLs is interpolated between as many."""
_LEAST_CLS = 1e-300


def best_regions(
    grid: SignalGrid,
    cl: float = 0.95,
    method: Method | None = None,
    *,
    blind: bool = False,
    progress: Progress | None = None,
) -> SignalLimits:
    """For each point, the limit in its best region, with r = s / S95 and the CLs of mu = 1.

    The region is chosen by its pre-fit expected limit, and so without regard to the counts.

    Parameters
    ----------
    grid
        From `read_signals`. Its signals must be events with no uncertainty.
    cl, method
        As for `upper_limit`.
    blind
        Gives the expected limits alone.
    """
    checks.alpha_of(cl)
    events = events_of(grid)
    regions = {
        name: replace(to_experiment(each), has_data=events.background.has_data)
        for name, each in unit_regions(events).items()
    }
    bands, reports = [], stages(progress, *[1] * (2 * len(regions)))
    for (name, experiment), report in zip(regions.items(), reports, strict=False):
        with located(f"region {name!r}"):
            bands.append(
                expected_limits(blinded(experiment), cl=cl, method=method, progress=report)
            )
    table = events.table[:, [events.bins.index(name) for name in regions]]
    best = (table / [each.expected[2] for each in bands]).argmax(axis=1)
    found = {k: unexcluded(name, blind=blind) for k, name in enumerate(grid.names)}
    for column, (name, experiment) in enumerate(regions.items()):
        chosen = np.flatnonzero((best == column) & (table[:, column] > 0))
        s, band = table[chosen, column], bands[column]
        observed, lhc, cls, label = math.nan, math.nan, s * math.nan, band.method.label
        if chosen.size and not blind:
            with located(f"region {name!r}"):
                limit = upper_limit(experiment, cl=cl, method=method)
                observed, lhc = limit.observed or 0.0, limit.lhc.observed or 0.0
                cls, label = _cls(limit, s), limit.method.label
        limits = np.array([observed, lhc, *band.expected], dtype=float) / s[:, None]
        rows = zip(chosen.tolist(), s.tolist(), limits.tolist(), cls.tolist(), strict=True)
        for k, signal, (own, plain, *expected), level in rows:
            found[k] = PointLimit(
                grid.names[k], signal, own, LimitBand(*expected), plain, label, "", name, level
            )
        reports[len(regions) + column](1)
    notes = (*(grid.notes or events.background.notes), "The expected limits are pre-fit.")
    return SignalLimits.of(replace(grid, notes=notes), found, cl, blind=blind)


def events_of(grid: SignalGrid) -> Events:
    """The grid as one background and a table of events, which a set of files may be too."""
    if grid.events:
        return grid.events
    background, rows = without_signal(grid.loaders[0]()), []
    for name, load in zip(grid.names, grid.loaders, strict=True):
        analysis = replace(load(), repeats=False)
        processes = (p for channel in analysis.description.channels for p in channel.processes)
        if any(each.modifiers for each in processes if each.signal):
            why = f"The signal of {name!r} has an uncertainty"
        elif without_signal(analysis).description != background.description:
            why = f"{name!r} has another background than the first point"
        else:
            rows.append([each.s for each in channel_yields(analysis.description).values()])
            continue
        raise InputError("signals", f"{why}, so one S95 for each region cannot serve. Use --rows.")
    return Events(background, list(background.description.bin_names), np.array(rows))


def unit_regions(events: Events) -> dict[str, Description]:
    """Each bin that some point has signal in, with one signal event and its control regions."""
    used = [name for name, column in zip(events.bins, events.table.T, strict=True) if column.any()]
    if not used:
        raise InputError("signals", "No point has any signal.")
    whole = with_signal(events.background, dict.fromkeys(used, 1.0))
    whole = replace(whole, parts=(whole.description.by_bin(),))
    names = [name for name in whole.description.bin_names if name not in used]
    regions = whole.with_controls(names).regions
    return {name: regions[name] for name in used}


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
