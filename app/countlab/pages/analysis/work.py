"""The jobs that all tabs build on. Visitors share those of the examples only."""

from typing import Any, NamedTuple

import numpy as np

import stats_core as sc
from countlab.pages._shared.method import named
from countlab.pages._shared.units import in_unit
from countlab.pages.analysis import changes
from countlab.pages.analysis.changes import Changes
from countlab.pages.analysis.source import Source
from stats_core.io import Analysis
from stats_core.io.summary import ParameterSummary, Stack, parameter_summaries, stack
from stats_core.types import Progress

MAX_COMBINED_ROWS = 200
_FEW_SECONDS = 3
_SMALL = 40


class Loaded(NamedTuple):
    """The file as it is, with all its counts. Only names may go from here to the screen."""

    analysis: Analysis
    point: str
    """Its name, if it is one of several signal points."""
    points: list[str]
    axes: int
    """How many coordinates the signal points have."""
    may_overlap: bool
    """Whether nothing says that their regions share no events."""
    channels: list[str]
    controls: tuple[str, ...]
    safe_controls: tuple[str, ...]
    floating: list[str]


class Reading(NamedTuple):
    """What the file was understood to hold, as the controls have changed it."""

    analysis: Analysis
    yields: Stack
    parameters: list[ParameterSummary]
    regions: list[str]
    whole: sc.Experiment | None
    """All channels together. If they are not combined, the detailed results are for one row."""

    @property
    def combined(self) -> bool:
        return self.whole is not None

    @property
    def has_signal(self) -> bool:
        return self.yields.signal is None or bool(self.yields.signal.any())

    @property
    def is_small(self) -> bool:
        """Whether the lesser results are quick enough to come without being asked for."""
        return not self.combined or max(len(self.yields.channels), len(self.parameters)) <= _SMALL


class Subject(NamedTuple):
    """What the detailed results are for."""

    experiment: sc.Experiment
    """In the physical unit, if one is chosen."""
    plain: sc.Experiment
    """Without it, so that mu = 1 is the file's signal."""
    region: str | None


def loaded(source: Source, point: str) -> Loaded:
    grid = sc.read_signals(source.data, **source.points, **source.options)
    order = np.lexsort([np.arange(len(grid.names)), *[*grid.coordinates.values()][::-1]])
    names = [grid.names[index] for index in order]
    point = point if point in names else names[0]
    analysis = grid.load(point)
    return Loaded(
        analysis,
        point * (len(names) > 1),
        [name for name in names if name],
        len(grid.axes),
        len(names) > 1 and not source.options.get("rows_are") and grid.may_overlap,
        changes.channel_names(analysis),
        analysis.evident_controls,
        analysis.safe_controls,
        changes.floating_names(analysis),
    )


def identity(loaded: Loaded, filename: str) -> tuple[str, list[str]]:
    """What tells another analysis from an edit of the last one that could be read."""
    return filename, loaded.channels[:1]


def prepared(loaded: Loaded, controls: str, blind: bool) -> Analysis:
    return changes.prepared(loaded.analysis, controls, blind)


def needs_no_preparing(loaded: Loaded, controls: str, blind: bool) -> bool:
    return not (controls or blind)


def reading(loaded: Loaded, prepared: Analysis, changes: Changes) -> Reading:
    analysis = changes.adjust(prepared)
    _ = analysis.evident_controls  # found here, and not where the page names them
    rows, regions = len(analysis.parts), list(analysis.regions)
    apart = (analysis.in_events and rows > 1) or (analysis.repeats and len(regions) > 1)
    combined = analysis.stacked or not regions or (rows <= MAX_COMBINED_ROWS and not apart)
    return Reading(
        analysis,
        stack(analysis),
        [each for part in analysis.parts for each in parameter_summaries(part)],
        regions,
        analysis.experiment if combined else None,
    )


def has_signal(reading: Reading) -> bool:
    return reading.has_signal


def subject(reading: Reading, row: int, unit: dict[str, Any]) -> Subject:
    plain, name = reading.whole, None
    if plain is None:
        if row > len(reading.regions):
            raise sc.InputError("row", f"row must be at most {len(reading.regions)}, got {row}.")
        name = reading.regions[row - 1]
        plain = reading.analysis.experiment_of(reading.analysis.regions[name])
    return Subject(in_unit(plain, unit) if reading.has_signal else plain, plain, name)


def is_the_whole(reading: Reading, row: int, unit: dict[str, Any]) -> bool:
    return reading.combined and not unit


def find_headline(
    experiment: sc.Experiment,
    rule: sc.Rule,
    cl: float,
    method: str,
    progress: Progress | None,
    *,
    band: bool = True,
) -> sc.Headline:
    blind = not experiment.has_data
    return sc.find_headline(
        experiment, rule, cl, method=named(method), blind=blind, band=band, progress=progress
    )


def quick(subject: Subject, rule: sc.Rule, cl: float, progress: Progress) -> sc.Headline:
    return find_headline(subject.experiment, rule, cl, "asymptotic", progress)


def quick_scan(quick: sc.Headline, progress: Progress) -> sc.LimitScan:
    return sc.limit_scan(quick.limit, progress=progress)


def is_asymptotic(method: str, **_: object) -> bool:
    """Then the quick results are the final ones, and those below need no job."""
    return method == "asymptotic"


def toy_time(subject: Subject, quick: sc.Headline, method: str) -> float:
    """The seconds that `headline` will take, if they are more than a few. It waits for `quick`."""
    if is_asymptotic(method):
        return 0.0
    return sc.toy_seconds(subject.experiment, named(method), above=_FEW_SECONDS)


def headline(
    subject: Subject, quick: sc.Headline, method: str, progress: Progress | None = None
) -> sc.Headline:
    """It waits for `quick`, so that slow toys never keep a worker from the provisional answer."""
    if is_asymptotic(method):
        return quick
    limit = quick.limit
    return find_headline(subject.experiment, limit.rule, limit.cl, method, progress, band=False)


def banded(headline: sc.Headline, method: str, progress: Progress | None = None) -> sc.Headline:
    headline.limit.compute_expected(progress)
    return headline


def scan(
    banded: sc.Headline, quick_scan: sc.LimitScan, method: str, progress: Progress | None = None
) -> sc.LimitScan:
    return quick_scan if is_asymptotic(method) else sc.limit_scan(banded.limit, progress=progress)


def observed(limit: sc.ExpectedLimits) -> float | None:
    return limit.seen.value if limit.seen else None
