"""The page's jobs. Visitors share those of the examples only: see `AnalysisState.shareable`."""

import time
from dataclasses import replace
from typing import NamedTuple

import stats_core as sc
from countlab.pages._shared.method import DEFAULT, named
from countlab.pages.analysis.state import Source
from stats_core.io import Analysis, points
from stats_core.io.summary import ParameterSummary, Stack, parameter_summaries, stack
from stats_core.models.general import to_experiment
from stats_core.progress import stages
from stats_core.types import Progress

TOY_SECONDS = 150
"""How long single channels may take to get their toys: half of what the server gives a job."""
OUT_OF_TIME = "Needs more toys than this page has time for. Run: countlab limit FILE --rows"
MAX_COMBINED_ROWS = 200
MAX_TOYS_DRAWN = 10_000
_DRAWING_BUDGET = 200_000


class Reading(NamedTuple):
    """What the file was understood to hold."""

    analysis: Analysis
    yields: Stack
    parameters: list[ParameterSummary]
    regions: list[str]
    combined: bool
    """Whether the detailed results are for all channels together, or else for one row."""
    points: list[str]
    """The names of the file's signal points, if it has any."""


class Subject(NamedTuple):
    """What the detailed results are for."""

    experiment: sc.Experiment
    region: str | None


class Region(NamedTuple):
    name: str
    result: sc.Headline | None
    refusal: str = ""
    provisional: bool = False


class DrawnTest(NamedTuple):
    test: sc.HypothesisTest
    spectrum: sc.Spectrum
    toys: int


def reading(source: Source, point: str) -> Reading:
    readers = points(source.data, **source.options)
    analysis = readers[point if point in readers else next(iter(readers))]()
    rows, apart = len(analysis.parts), analysis.in_events or analysis.repeats
    return Reading(
        analysis,
        stack(analysis),
        [each for part in analysis.parts for each in parameter_summaries(part)],
        list(analysis.regions),
        combined=rows == 1 or analysis.stacked or (rows <= MAX_COMBINED_ROWS and not apart),
        points=[name for name in readers if name],
    )


def subject(reading: Reading, row: int) -> Subject:
    if reading.combined or not reading.regions:
        return Subject(reading.analysis.experiment, None)
    if row > len(reading.regions):
        raise sc.InputError("row", f"row must be at most {len(reading.regions)}, got {row}.")
    name = reading.regions[row - 1]
    return Subject(to_experiment(reading.analysis.regions[name]), name)


def _headline(
    experiment: sc.Experiment,
    rule: sc.Rule,
    cl: float,
    method: str,
    progress: Progress,
    *,
    band: bool = True,
) -> sc.Headline:
    blind = not experiment.has_data
    return sc.find_headline(
        experiment, rule, cl, method=named(method), blind=blind, band=band, progress=progress
    )


def quick(subject: Subject, rule: sc.Rule, cl: float, progress: Progress) -> sc.Headline:
    return _headline(subject.experiment, rule, cl, "asymptotic", progress)


def quick_scan(quick: sc.Headline, progress: Progress) -> sc.LimitScan:
    return sc.limit_scan(quick.limit, progress=progress)


def headline(subject: Subject, quick: sc.Headline, method: str, progress: Progress) -> sc.Headline:
    """It waits for `quick`, so that slow toys never keep a worker from the provisional answer."""
    if method == "asymptotic":
        return quick
    limit = quick.limit
    return _headline(subject.experiment, limit.rule, limit.cl, method, progress, band=False)


def quick_regions(
    reading: Reading, rule: sc.Rule, cl: float, method: str, progress: Progress
) -> list[Region]:
    """Each region's final result, or a provisional one if the final one needs toys."""
    regions = reading.analysis.regions
    found = []
    for name, report in zip(regions, stages(progress, *[1] * len(regions)), strict=True):
        try:
            experiment = replace(to_experiment(regions[name]), has_data=reading.analysis.has_data)
            slow = (named(method) or sc.default_method(experiment)).sampled
            result = _headline(experiment, rule, cl, "asymptotic" if slow else method, report)
            found.append(Region(name, result, provisional=slow))
        except sc.InputError as error:
            found.append(Region(name, None, error.message))
    return found


def regions(quick_regions: list[Region], method: str, progress: Progress) -> list[Region]:
    """Toys in place of each provisional result. One that time does not reach is withdrawn."""
    found, deadline = list(quick_regions), time.monotonic() + TOY_SECONDS
    waiting = {
        i: each.result.limit for i, each in enumerate(found) if each.provisional and each.result
    }
    reports = stages(progress, *[1] * len(waiting))
    for (index, limit), report in zip(waiting.items(), reports, strict=True):
        result, refusal = None, OUT_OF_TIME
        experiment = replace(limit.experiment, has_data=not limit.blind)
        with_band = sc.toy_seconds(experiment, named("toys")) * (1 + len(sc.BAND_SIGMAS))
        if time.monotonic() + with_band < deadline:
            try:
                result, refusal = _headline(experiment, limit.rule, limit.cl, method, report), ""
            except sc.InputError as error:
                refusal = error.message
        found[index] = Region(found[index].name, result, refusal)
    return found


def observed(limit: sc.ExpectedLimits) -> float | None:
    return limit.seen.value if limit.seen else None


def mu(quick: sc.Headline, headline: sc.Headline, tested: str) -> float:
    """The signal strength of the distributions."""
    near = observed(headline.limit) or quick.limit.median.value
    return float(f"{near:.2g}") if near and tested == "limit" else 1.0


def drawn_by(statistic: str, method: str) -> str:
    """A marginal statistic has no asymptotic law, so it keeps the default."""
    return DEFAULT if (statistic, method) == ("qm_prime", "asymptotic") else method


def drawing(
    statistic: str, subject: Subject, reading: Reading, mu: float, method: str, progress: Progress
) -> DrawnTest | str:
    """A statistic's distributions, or why it has none."""
    experiment = subject.experiment
    size = 1 if subject.region else len(reading.yields.channels) + len(reading.parameters)
    toys = min(max(_DRAWING_BUDGET // size, 500), MAX_TOYS_DRAWN)
    try:
        test = sc.hypotest(
            experiment, mu, statistic, named(drawn_by(statistic, method)), progress=progress
        )
        drawn = sc.spectrum(test.experiment, statistic, mu=mu, toys=toys, ensemble="fitted")
        return DrawnTest(test, drawn, toys)
    except sc.InputError as error:
        return error.message
