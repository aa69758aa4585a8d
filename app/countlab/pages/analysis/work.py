"""The page's jobs. Visitors share those of the examples only: see `AnalysisState.shareable`."""

import time
from typing import NamedTuple

import stats_core as sc
from countlab.pages.analysis.state import Source
from stats_core.io import Analysis
from stats_core.io.summary import ParameterSummary, Stack, parameter_summaries, stack
from stats_core.models.general import MAX_CHANNELS, to_experiment
from stats_core.progress import stages
from stats_core.types import Progress

TOY_SECONDS = 150
"""How long single channels may take to get their toys: half of what the server gives a job."""
OUT_OF_TIME = "Needs more toys than this page has time for. Run: countlab limit FILE --rows"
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


def reading(source: Source) -> Reading:
    analysis = sc.load(source.data, **source.options)
    rows = len(analysis.parts)
    return Reading(
        analysis,
        stack(analysis),
        [each for part in analysis.parts for each in parameter_summaries(part)],
        list(analysis.regions),
        combined=rows == 1 or (rows <= MAX_CHANNELS and not analysis.in_events),
    )


def subject(reading: Reading, row: int) -> Subject:
    if reading.combined or not reading.regions:
        return Subject(reading.analysis.experiment, None)
    if row > len(reading.regions):
        raise sc.InputError("row", f"row must be at most {len(reading.regions)}, got {row}.")
    name = reading.regions[row - 1]
    return Subject(to_experiment(reading.analysis.regions[name]), name)


def quick(subject: Subject, rule: sc.Rule, cl: float, progress: Progress) -> sc.Headline:
    return sc.find_headline(subject.experiment, rule, cl, method=sc.Asymptotic(), progress=progress)


def quick_scan(quick: sc.Headline, progress: Progress) -> sc.LimitScan:
    return sc.limit_scan(quick.limit, progress=progress)


def headline(subject: Subject, rule: sc.Rule, cl: float, progress: Progress) -> sc.Headline:
    return sc.find_headline(subject.experiment, rule, cl, band=False, progress=progress)


def quick_regions(reading: Reading, rule: sc.Rule, cl: float, progress: Progress) -> list[Region]:
    """Each region's final result, or a provisional one if the final one needs toys."""
    regions = reading.analysis.regions
    found = []
    for name, report in zip(regions, stages(progress, *[1] * len(regions)), strict=True):
        try:
            experiment = to_experiment(regions[name])
            chosen = sc.default_method(experiment)
            method = sc.Asymptotic() if chosen.sampled else None
            result = sc.find_headline(experiment, rule, cl, method=method, progress=report)
            found.append(Region(name, result, provisional=chosen.sampled))
        except sc.InputError as error:
            found.append(Region(name, None, error.message))
    return found


def regions(quick_regions: list[Region], progress: Progress) -> list[Region]:
    """Toys in place of each provisional result. One that time does not reach is withdrawn."""
    found, deadline = list(quick_regions), time.monotonic() + TOY_SECONDS
    waiting = {
        i: each.result.limit for i, each in enumerate(found) if each.provisional and each.result
    }
    reports = stages(progress, *[1] * len(waiting))
    for (index, limit), report in zip(waiting.items(), reports, strict=True):
        result, refusal = None, OUT_OF_TIME
        if time.monotonic() < deadline:
            try:
                result = sc.find_headline(limit.experiment, limit.rule, limit.cl, progress=report)
                refusal = ""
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


def drawing(
    statistic: str, subject: Subject, reading: Reading, mu: float, progress: Progress
) -> DrawnTest | str:
    """A statistic's distributions, or why it has none."""
    experiment = subject.experiment
    size = 1 if subject.region else len(reading.yields.channels) + len(reading.parameters)
    toys = min(max(_DRAWING_BUDGET // size, 500), MAX_TOYS_DRAWN)
    try:
        test = sc.hypotest(experiment, mu, statistic, progress=progress)
        drawn = sc.spectrum(test.experiment, statistic, mu=mu, toys=toys, ensemble="fitted")
        return DrawnTest(test, drawn, toys)
    except sc.InputError as error:
        return error.message
