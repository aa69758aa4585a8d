"""Each channel's own limit and significance, as a figure and a table."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import limit_views
from countlab.pages.analysis.changes import channel_names
from countlab.pages.analysis.result.channel_work import Region
from countlab.pages.analysis.work import Reading, observed
from countlab.plots import analysis as charts
from countlab.plots.chart import Chart
from countlab.ui import Rows, md
from stats_core.io.analysis import listed
from stats_core.numerics.ties import exceeds

COMBINATION = "Combined"
_MAX_REMARKS = 3


def come_unasked(reading: Reading) -> bool:
    """They are the whole result if rows are not combined. A histogram's bins are seldom wanted."""
    is_binned = len(reading.yields.channels) > len(channel_names(reading.analysis))
    return reading.is_small and not is_binned


def compared(
    reading: Reading,
    quick_regions: list[Region],
    regions: list[Region] | None = None,
    quick: sc.Headline | None = None,
    banded: sc.Headline | None = None,
) -> list[Region]:
    """Each channel's best result so far, and then the combination's."""
    whole = [Region(COMBINATION, banded or quick, provisional=not banded)]
    return (regions or quick_regions) + (whole if reading.combined and (banded or quick) else [])


def region_rows(reading: Reading, compared: list[Region]) -> Rows:
    # The combination goes on top, because a long table scrolls.
    ordered = sorted(compared, key=lambda each: each.name != COMBINATION)
    return _limit_rows(ordered, with_mu=not reading.analysis.in_events)


def region_note(compared: list[Region]) -> str:
    refused = defaultdict(list)
    for each in compared:
        if each.refusal:
            refused[each.refusal].append(each.name)
    remarks = [f"{listed(names)}: {why}" for why, names in refused.items()][:_MAX_REMARKS]
    if any(any(_replaced(each.result, in_events=True)) for each in compared):
        remarks.insert(0, "A result with an LHC-convention value in its row is statistics-only.")
    kinds = {each.result.limit.expected_kind for each in compared if each.result}
    return " ".join([*(f"Expected limits are {kind} medians." for kind in kinds), *remarks])


def region_figure(reading: Reading, compared: list[Region]) -> Chart:
    found = [(each.name, each.result.limit) for each in compared if each.result]
    chart = charts.limits_chart(found, in_events=reading.analysis.in_events)
    unfinished = any(each.provisional for each in compared)
    return replace(chart, title=chart.title + ", provisional" * unfinished)


def region_figure_note(compared: list[Region]) -> Markup:
    waiting = [each.name for each in compared if each.provisional]
    if not waiting:
        return Markup()
    return md("**Provisional:** asymptotic for {{names}}.", names=listed(waiting))


def region_numbers(reading: Reading, compared: list[Region]) -> Rows:
    """An empty cell is an empty interval."""
    unit = "in events" if reading.analysis.in_events else "on μ"
    names = ["observed", *(f"expected {k:+d} sigma" if k else "median" for k in sc.BAND_SIGMAS)]
    header = [f"{name} limit {unit}" for name in (*names, "LHC-convention observed")]
    rows = []
    for name, result, _, provisional in compared:
        if result:
            limit = result.limit
            how = limit.method.label + ", provisional" * provisional
            rows.append([name, observed(limit), *limit.expected, observed(limit.lhc), how])
    return Rows(["channel", *header, "method"], rows)


def _limit_rows(regions: list[Region], *, with_mu: bool) -> Rows:
    header: list[Any] = ["Channel", md("$Z$"), md("$p_0$")]
    for name in ("Limit", "Expected"):
        header += [md(r"{{name}}, $\mu$", name=name)] * with_mu + [f"{name}, events"]
    rows = []
    for name, result, _, is_provisional in regions:
        if result is None:
            rows.append([name, *[""] * (len(header) - 1), "no limit"])
            continue
        limit, cells = result.limit, limit_views.significance_cells(result.discovery)
        scales = [1.0] * with_mu + [limit.signal]
        for mu in (observed(limit), limit.median.value):
            cells += [limit_views.limit_cell(mu, scale) for scale in scales]
        rows.append([name, *cells, limit.method.name + ", provisional" * is_provisional])
    header.append("How")
    replaced = [_replaced(each.result, in_events=not with_mu) for each in regions]
    unit = r" $\mu$" if with_mu else ""
    names = ["LHC $Z$", f"LHC limit{unit}", f"LHC expected{unit}"]
    for name, column in zip(names, zip(*replaced, strict=True), strict=False):
        if any(column):
            header.append(md(name))
            for row, cell in zip(rows, column, strict=True):
                row.append(cell)
    return Rows(header, rows)


def _replaced(result: sc.Headline | None, *, in_events: bool) -> list[float | str]:
    """The LHC convention's Z, limit and median, each only if the guard has replaced it."""
    if result is None:
        return [""] * 3
    (limit, found), lhc = result, result.limit.lhc
    scale = limit.signal if in_events else 1.0
    pairs = (observed(limit), observed(lhc)), (limit.median.value, lhc.median.value)
    return [
        found.lhc.z if found and found.statistics_only and found.lhc.z else "",
        *(limit_views.limit_cell(old, scale) if exceeds(new, old) else "" for new, old in pairs),
    ]
