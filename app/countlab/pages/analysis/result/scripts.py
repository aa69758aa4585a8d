"""The Python that reproduces each figure of the Result tab."""

from typing import Any

from countlab.pages._shared.method import argument
from countlab.pages._shared.scripts import call, script
from countlab.pages.analysis.result.channel_views import COMBINATION, in_events
from countlab.pages.analysis.result.channel_work import Region, region_unit
from countlab.pages.analysis.work import Reading
from countlab.plots.analysis import limits_chart, yields_chart
from countlab.plots.limits import scan_chart
from stats_core.io.summary import stack


def yields(opening: str) -> str:
    return script(opening, chart=yields_chart, of="stack(analysis)", uses=[stack])


def scan(setup: str, reading: Reading, rule: str, cl: float, method: str) -> str:
    return script(
        setup,
        f"limit = {_limit_call('experiment', reading, rule, cl, method)}",
        chart=scan_chart,
        of="sc.limit_scan(limit)",
    )


def regions(
    setup: str,
    reading: Reading,
    compared: list[Region],
    unit: dict[str, Any],
    rule: str,
    cl: float,
    method: str,
) -> str:
    refused = [each.name for each in compared if each.refusal]
    kept = f" if name not in {refused!r}" if refused else ""
    limit = _limit_call("each", reading, rule, cl, method)
    return script(
        setup,
        "regions = analysis.regions",
        f"experiments = [(name, analysis.experiment_of(regions[name])) for name in regions{kept}]",
        *_regions_in_units(reading, unit),
        *[f"experiments.append(({COMBINATION!r}, experiment))"] * reading.combined,
        f"limits = [(name, {limit}) for name, each in experiments]",
        chart=limits_chart,
        of=f"limits, in_events={in_events(reading, compared)}",
    )


def _regions_in_units(reading: Reading, unit: dict[str, Any]) -> list[str]:
    keywords, shared = dict(region_unit(reading, unit, signal=1)), []
    if reading.combined and "exposure" in keywords:
        shared = [f"exposure={keywords.pop('exposure')!r} * each.signal"]
    scaled = call("sc.in_units", "each", *shared, **keywords)
    return [f"experiments = [(name, {scaled}) for name, each in experiments]"] * bool(keywords)


def _limit_call(name: str, reading: Reading, rule: str, cl: float, method: str) -> str:
    find = "upper_limit" if reading.analysis.has_data else "expected_limits"
    return f"sc.{find}({name}, {rule!r}, {cl!r}{argument(method)})"
