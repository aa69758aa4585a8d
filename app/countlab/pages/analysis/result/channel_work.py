"""The jobs that find a limit for each channel on its own."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import stats_core as sc
from countlab.pages._shared.method import named
from countlab.pages._shared.units import in_unit
from countlab.pages.analysis.work import Reading, find_headline
from stats_core.progress import in_turn, stages
from stats_core.types import Progress

TOY_SECONDS = 150
"""How long single channels may take to get their toys: half of what the server gives a job."""
OUT_OF_TIME = "Needs more toys than this page has time for. Run: countlab limit FILE --rows"


class Region(NamedTuple):
    name: str
    result: sc.Headline | None
    refusal: str = ""
    provisional: bool = False


def region_unit(reading: Reading, unit: dict[str, Any], signal: float) -> dict[str, Any]:
    """The keywords of `in_units` for a region with that `signal`.

    The efficiency is that of the combination, so a region has its share of the exposure. What
    share a single run has is not known, and so it has no unit.
    """
    if reading.analysis.stacked:
        return {}
    if reading.whole is None or "exposure" not in unit:
        return unit
    return unit | {"exposure": unit["exposure"] * signal / reading.whole.signal}


def quick_regions(
    reading: Reading,
    unit: dict[str, Any],
    rule: sc.Rule,
    cl: float,
    method: str,
    progress: Progress,
) -> list[Region]:
    """Each region's final result, or a provisional one if the final one needs toys."""
    regions = reading.analysis.regions
    found = []
    for name, report in in_turn(regions, progress):
        try:
            experiment = reading.analysis.experiment_of(regions[name])
            experiment = in_unit(experiment, region_unit(reading, unit, experiment.signal))
            slow = (named(method) or sc.default_method(experiment)).sampled
            result = find_headline(experiment, rule, cl, "asymptotic" if slow else method, report)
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
                result = find_headline(experiment, limit.rule, limit.cl, method, report)
                refusal = ""
            except sc.InputError as error:
                refusal = error.message
        found[index] = Region(found[index].name, result, refusal)
    return found
