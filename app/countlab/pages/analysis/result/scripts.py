"""The Python that reproduces each figure of the Result tab."""

from countlab.pages._shared.method import argument
from countlab.pages._shared.scripts import script
from countlab.pages.analysis.result.channel_views import COMBINATION
from countlab.pages.analysis.result.channel_work import Region
from countlab.pages.analysis.work import Reading
from countlab.plots.analysis import limits_chart, yields_chart
from countlab.plots.limits import scan_chart
from stats_core.io.summary import stack


def yields(opening: str) -> str:
    return script(opening, chart=yields_chart, of="stack(analysis)", uses=[stack])


def scan(setup: str, reading: Reading, rule: str, cl: float, method: str) -> str:
    return script(
        setup,
        f"limit = {limit_call('experiment', reading, rule, cl, method)}",
        chart=scan_chart,
        of="sc.limit_scan(limit)",
    )


def regions(
    opening: str, reading: Reading, compared: list[Region], rule: str, cl: float, method: str
) -> str:
    whole = f"experiments.append(({COMBINATION!r}, analysis.experiment))"
    limit = limit_call("each", reading, rule, cl, method)
    refused = [each.name for each in compared if each.refusal]
    kept = f" if name not in {refused!r}" if refused else ""
    return script(
        opening,
        "regions = analysis.regions",
        f"experiments = [(name, analysis.experiment_of(regions[name])) for name in regions{kept}]",
        *[whole] * reading.combined,
        f"limits = [(name, {limit}) for name, each in experiments]",
        chart=limits_chart,
        of=f"limits, in_events={reading.analysis.in_events}",
    )


def limit_call(name: str, reading: Reading, rule: str, cl: float, method: str) -> str:
    find = "upper_limit" if reading.analysis.has_data else "expected_limits"
    return f"sc.{find}({name}, {rule!r}, {cl!r}{argument(method)})"
