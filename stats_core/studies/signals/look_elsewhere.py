"""The chance that background alone gives so large an excess at any of the signal points.

Every point is tested on the same toys, which keeps the correlation between points. They are drawn
in each point's own model, perhaps in another process, and then put in an order that depends only on
the bin or parameter. So a count that is high for one point is high for all. Bins of one name that
differ in their count or background, as windows around each mass do, are taken as independent.
"""

import hashlib
import math
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from stats_core.errors import InputError, whole
from stats_core.inference.hypotests import significance, z_of
from stats_core.io.analysis import located
from stats_core.io.summary import channel_yields
from stats_core.methods.base import Method, none_seen_bound
from stats_core.methods.toys import Toys
from stats_core.models.base import Data, Model
from stats_core.models.general import Description, to_experiment
from stats_core.models.general.controls import has_signal
from stats_core.models.general.likelihood import Likelihood
from stats_core.numerics import ties
from stats_core.progress import in_turn
from stats_core.report.numbers import bounded, with_error
from stats_core.results import Result
from stats_core.statistics import STATISTICS
from stats_core.studies.batch import outcomes
from stats_core.studies.signals.grid import SignalGrid, check_grid
from stats_core.studies.signals.limits import refuse_overlaps
from stats_core.studies.signals.regions import regions_of
from stats_core.types import Floats, Progress, Seed

MAX_TOYS = 1_000_000
_MAX_VALUES = 50_000_000
"""Toys times bins and parameters, all of which are in memory at once."""
_CHUNKS = 8
"""How many of the fit's batches go between two reports of progress."""


@dataclass(frozen=True, eq=False, repr=False)
class GlobalSignificance(Result):
    """The largest excess among the points, before and after allowing for the search over them.

    Attributes
    ----------
    point
        Where the largest excess lies.
    local_p0, local_z
        Its p-value and significance, had only that point been tested.
    p0, p0_error, z
        The global p-value, its sampling error, and the global significance.
    is_bound
        Whether no toy had so large an excess, so that `p0` is a 95% upper bound.
    toys, seed
        How many toys were drawn, and from which seed.
    """

    point: str
    local_p0: float
    local_z: float
    p0: float
    p0_error: float
    z: float
    is_bound: bool
    toys: int
    seed: int

    def title(self) -> str:
        return (
            f"Global significance of the largest excess (q0; {self.toys:,} toys, seed {self.seed})"
        )

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("at", self.point),
            ("local p0", with_error(self.local_p0)),
            ("local Z", with_error(self.local_z)),
            ("global p0", with_error(bounded("<", self.p0, self.is_bound), self.p0_error)),
            ("global Z", with_error(bounded(">", self.z, self.is_bound))),
        ]


def global_significance(
    grid: SignalGrid,
    toys: int = 10_000,
    method: Method | None = None,
    *,
    by_region: bool = False,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> GlobalSignificance:
    """The share of background-only toys whose largest q0 over the points reaches the observed one.

    Parameters
    ----------
    grid
        From `read_signals`.
    toys
        How many are drawn. Each is fitted at every point.
    method
        For the local significance. The global p0 is never below the local one.
    by_region
        Searches the single regions, as `best_regions` uses them, and not the points.
    rng, executor
        The seed of the toys, and what shares the points out.
    progress
        Called with the fraction of the work done.
    """
    check_grid(grid)
    size = whole("toys", toys, "It is the number of toys.", low=100, high=MAX_TOYS)
    seed, models = Toys(rng=rng).rng, _models(grid, by_region=by_region)
    names, largest = [name for name, _ in models], np.zeros(size)
    observed = np.zeros(len(names))
    ask = partial(_excesses, size=size, seed=seed)
    tasks = [model for _, model in models]
    with closing(outcomes(ask, tasks, executor, progress, len(names))) as finished:
        for index, outcome in finished:
            with located(names[index]):
                if isinstance(outcome, Exception):
                    raise outcome
            observed[index], largest = outcome[0], np.maximum(largest, outcome[1:])
    point, model = models[int(observed.argmax())]
    local = significance(to_experiment(model), method=method)
    beyond = int((largest >= ties.lowest_tie(observed.max(keepdims=True))).sum())
    p0 = max((beyond + 1) / (size + 1) if beyond else none_seen_bound(size), local.p0)
    error = math.sqrt(p0 * (1 - p0) / size) if beyond else 0.0
    return GlobalSignificance(
        point, local.p0, local.z, p0, error, z_of(math.log(p0)), not beyond, size, seed
    )


def _models(grid: SignalGrid, *, by_region: bool) -> list[tuple[str, Description]]:
    if not grid.first.has_data:
        raise InputError("n", "There is no observation, and so no excess.")
    if by_region:  # in one region, mu absorbs the signal's uncertainty
        points = regions_of(grid)
        for failure in points.failures.values():
            raise failure
        return [points.regions[k][:2] for k in np.unique(points.bare[points.events > 0])]
    refuse_overlaps(grid)
    models = zip(grid.names, (load().description for load in grid.loaders), strict=True)
    if not (found := [each for each in models if any(map(has_signal, each[1].channels))]):
        raise InputError("signals", "No point has any signal.")
    return found


def _excesses(
    description: Description, *, size: int, seed: int, progress: Progress | None = None
) -> Floats:
    """q0 of the observed data, and then of each toy."""
    model, zero = Likelihood(description, rotate=False), np.zeros(1)
    parameters = [f"{each.name} {each.measured!r}" for each in model.terms.parameters]
    bins = [f"bin {name} {n!r} {b:.6g}" for name, (n, _, b) in channel_yields(description).items()]
    most = _MAX_VALUES // (len(description.bin_names) + len(parameters))
    whole("toys", size, "More do not fit in memory for this model.", high=most)
    null = model.fit(model.observed, zero).nuisance[0]
    drawn = model.sample(0.0, null, size, np.random.default_rng(seed))
    n, aux = _in_common_order(drawn.n, bins, seed), _in_common_order(drawn.aux, parameters, seed)
    step = model.space.chunk * _CHUNKS
    batches = [
        model.observed,
        *(Data(n[k : k + step], aux[k : k + step]) for k in range(0, size, step)),
    ]
    found = []
    for batch, report in in_turn(batches, progress):
        found.append(STATISTICS["q0"](cast(Model, model), batch, zero))
        report(1)
    return np.concatenate(found)


def _in_common_order(values: Floats, names: list[str], seed: int) -> Floats:
    ordered = np.sort(values, axis=0)
    for column, name in enumerate(names):
        own = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
        ordered[:, column] = np.random.default_rng([seed, own]).permutation(ordered[:, column])
    return ordered
