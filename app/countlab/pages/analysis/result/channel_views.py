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


def in_events(reading: Reading, compared: list[Region]) -> bool:
    """Whether the limits are compared as events, and not as mu or in a physical unit."""
    return reading.analysis.in_events and _unit(compared) is None


def _unit(compared: list[Region]) -> sc.Unit | None:
    return charts.common_unit(each.result.limit for each in compared if each.result)


def region_rows(reading: Reading, compared: list[Region]) -> Rows:
    # The combination goes on top, because a long table scrolls.
    ordered = sorted(compared, key=lambda each: each.name != COMBINATION)
    return _limit_rows(ordered, with_mu=not in_events(reading, compared))


def region_note(compared: list[Region]) -> str:
    refused = defaultdict(list)
    for each in compared:
        if each.refusal:
            refused[each.refusal].append(each.name)
    remarks = [f"{listed(names)}: {why}" for why, names in refused.items()][:_MAX_REMARKS]
    if any(any(_replaced(each.result, 1.0)) for each in compared):
        remarks.insert(0, "A result with an LHC-convention value in its row is statistics-only.")
    kinds = {each.result.limit.expected_kind for each in compared if each.result}
    return " ".join([*(f"Expected limits are {kind} medians." for kind in kinds), *remarks])


def region_figure(reading: Reading, compared: list[Region]) -> Chart:
    found = [(each.name, each.result.limit) for each in compared if each.result]
    chart = charts.limits_chart(found, in_events=in_events(reading, compared))
    unfinished = any(each.provisional for each in compared)
    return replace(chart, title=chart.title + ", provisional" * unfinished)


def region_figure_note(compared: list[Region]) -> Markup:
    waiting = [each.name for each in compared if each.provisional]
    if not waiting:
        return Markup()
    return md("**Provisional:** asymptotic for {{names}}.", names=listed(waiting))


def region_numbers(reading: Reading, compared: list[Region]) -> Rows:
    """An empty cell is an empty interval."""
    as_events, unit = in_events(reading, compared), _unit(compared)
    of = "in events" if as_events else f"on {unit.of_mu if unit else 'μ'}"
    names = ["observed", *(f"expected {k:+d} sigma" if k else "median" for k in sc.BAND_SIGMAS)]
    header = [f"{name} limit {of}" for name in (*names, "LHC-convention observed")]
    rows = []
    for name, result, _, provisional in compared:
        if result:
            limit = result.limit
            how = limit.method.label + ", provisional" * provisional
            values = observed(limit), *limit.expected, observed(limit.lhc)
            scale = limit.signal if as_events else 1.0
            rows.append([name, *(mu and mu * scale for mu in values), how])
    return Rows(["channel", *header, "method"], rows)


def _limit_rows(regions: list[Region], *, with_mu: bool) -> Rows:
    unit = _unit(regions)
    symbol = unit.label if unit else md(r"$\mu$")
    header: list[Any] = ["Channel", md("$Z$"), md("$p_0$")]
    for name in ("Limit", "Expected"):
        header += [md("{{name}}, {{of}}", name=name, of=symbol)] * with_mu + [f"{name}, events"]
    rows, replaced = [], []
    for name, result, _, is_provisional in regions:
        if result is None:
            rows.append([name, *[""] * (len(header) - 1), "no limit"])
            replaced.append(_replaced(None, 1.0))
            continue
        limit, cells = result.limit, limit_views.significance_cells(result.discovery)
        scales: list[float | sc.Unit] = [unit or 1.0, limit.signal] if with_mu else [limit.signal]
        for mu in (observed(limit), limit.median.value):
            cells += [limit_views.limit_cell(mu, scale) for scale in scales]
        rows.append([name, *cells, limit.method.name + ", provisional" * is_provisional])
        replaced.append(_replaced(result, scales[0]))
    header.append("How")
    names = ["LHC $Z$", "LHC limit {{of}}", "LHC expected {{of}}"]
    for name, column in zip(names, zip(*replaced, strict=True), strict=False):
        if any(column):
            header.append(md(name, of=symbol * with_mu))
            for row, cell in zip(rows, column, strict=True):
                row.append(cell)
    return Rows(header, rows)


def _replaced(result: sc.Headline | None, scale: float | sc.Unit) -> list[float | str]:
    """The LHC convention's Z, limit and median, each only if the guard has replaced it."""
    if result is None:
        return [""] * 3
    (limit, found), lhc = result, result.limit.lhc
    pairs = (observed(limit), observed(lhc)), (limit.median.value, lhc.median.value)
    return [
        found.lhc.z if found and found.statistics_only and found.lhc.z else "",
        *(limit_views.limit_cell(old, scale) if exceeds(new, old) else "" for new, old in pairs),
    ]
