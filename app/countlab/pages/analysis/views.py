"""The Analysis page's results as text, tables and charts."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import limit_views
from countlab.pages.analysis.work import DrawnTest, Reading, Region, Subject, observed
from countlab.plots import analysis as charts
from countlab.plots.chart import Axis, Chart
from countlab.plots.distributions import HYPOTHESES
from countlab.plots.layers import Band, Line, Points
from countlab.plots.limits import scan_chart
from countlab.plots.palette import MUTED
from countlab.ui import Rows, legend, md, number
from stats_core.io.analysis import listed
from stats_core.numerics.ties import exceeds
from stats_core.report.numbers import level, limit_text
from stats_core.report.tables import count

COMBINATION = "Combined"

KEY = legend(
    [
        *(Band([], 0, 0, colour=colour, label=name, alpha=0.8) for name, colour in HYPOTHESES),
        Line([], [], label="Observed; the tails beyond it are shaded"),
        Points([], [], colour=MUTED, label="Toys, where the curve is exact"),
        Line([], [], colour=MUTED, label="Asymptotic", dash="dashed"),
        Points([], [], colour=MUTED, label="Mass at zero", shape="diamond"),
    ]
)

_FORMATS = {"datacard": "Combine datacard", "workspace": "pyhf workspace", "table": "yield table"}
_MAX_PROCESS_COLUMNS = 4
_MAX_REMARKS = 3
_WAITING = "This is not calculated yet."


def _many(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def understood(reading: Reading, filename: str) -> Markup:
    return md(
        "We read {{name}} as a **{{format}}** with {{channels}}, {{backgrounds}} "
        "and {{parameters}}.",
        name=filename[:200].replace(" / ", ", ") or "the text",
        format=_FORMATS[reading.analysis.format],
        channels=_many(len(reading.yields.channels), "channel"),
        backgrounds=_many(len(reading.yields.backgrounds), "background"),
        parameters=_many(len(reading.parameters), "nuisance parameter"),
    )


def point_menu(reading: Reading) -> Markup:
    """The first point has the empty value, which is the state's until the visitor chooses."""
    options = Markup().join(
        Markup('<option value="{}"{}>{}</option>').format(
            name * bool(index), " selected" * (name == reading.analysis.point), name
        )
        for index, name in enumerate(reading.points)
    )
    return Markup(
        '<div class="control menu" data-control="point" data-kind="menu"><label for="point">'
        'Signal point, of {}</label><select id="point">{}</select><p class="error"></p></div>'
    ).format(len(reading.points), options)


def notes(reading: Reading) -> str:
    return " ".join(reading.analysis.notes)


def yield_rows(reading: Reading) -> Rows:
    yields = reading.yields
    columns = [("Data", [count(n) for n in yields.n.tolist()])]
    if yields.signal is not None:
        columns.append(("Signal", yields.signal.tolist()))
    totals = sum(yields.backgrounds.values(), start=0 * yields.n)
    itemised = 1 < len(yields.backgrounds) <= _MAX_PROCESS_COLUMNS
    columns.append(("Bkg." if itemised else "Background", totals.tolist()))
    if itemised:
        columns += [(name, events.tolist()) for name, events in yields.backgrounds.items()]
    header, cells = zip(*columns, strict=True)
    return Rows(["Channel", *header], list(zip(yields.channels, *cells, strict=True)))


def parameter_rows(reading: Reading) -> Rows:
    return Rows(["Parameter", "Constraint", "Effect", "On", "Channels"], reading.parameters)


def scope(subject: Subject, reading: Reading) -> Markup:
    if subject.region is None:
        return Markup()
    why = "Without a signal column" if reading.analysis.in_events else "With so many of them"
    why = "Since they may hold the same events," if reading.analysis.repeats else why
    return md(
        "{{why}} the rows are not combined. The details here are for **{{name}}**, "
        "and every row has its limit further down.",
        why=why,
        name=subject.region,
    )


def provisional(quick: sc.Headline, headline: sc.Headline | None = None) -> Markup:
    if headline:
        return Markup()
    return md(
        "**Provisional.** These numbers are asymptotic, which misleads at low counts. "
        "The final ones are not calculated yet."
    )


def profile_tile(
    reading: Reading,
    quick: sc.Headline,
    headline: sc.Headline | None = None,
    banded: sc.Headline | None = None,
) -> Markup:
    limit = (banded or headline or quick).limit
    how = limit.method.name if headline else "asymptotic, provisional"
    # Asking for a band that is not there yet would compute it on the event loop.
    expected = "not calculated yet" if headline and not banded else limit_text(limit.median.value)
    if banded and exceeds(limit.median.value, limit.lhc.median.value):
        expected += f" (statistics only; LHC convention {limit_text(limit.lhc.median.value)})"
    lhc = _amount(reading, observed(limit.lhc)) * (limit.statistics_only and not limit.blind)
    value = limit.median.value if limit.blind else observed(limit)
    return _limit_tile(reading, limit, value, expected, how, lhc)


def marginal_tile(
    reading: Reading, quick: sc.Headline, methods: sc.MethodComparison | None = None
) -> Markup:
    if not methods:
        return limit_views.tile("…", "Not calculated yet.")
    [found] = (each for each in methods.answers if each.procedure == "marginal")
    if not found.expected:
        return limit_views.tile("None", found.refusal)
    expected = limit_text(found.expected.value)
    return _limit_tile(
        reading, quick.limit, (found.observed or found.expected).value, expected, found.method
    )


def _limit_tile(
    reading: Reading,
    like: sc.ExpectedLimits,
    value: float | None,
    expected: str,
    how: str,
    lhc: str = "",
) -> Markup:
    figure = _amount(reading, value) if value else "Empty"
    detail = f"{level(like.cl)}, {sc.RULES[like.rule]}, {how}; expected"
    detail += ", since the file has no observation" if like.blind else f" {expected}"
    return limit_views.tile(figure, detail, lhc)


def _amount(reading: Reading, limit: float | None) -> str:
    if limit is None:
        return "an empty interval"
    return f"{number(limit)} events" if reading.analysis.in_events else f"μ < {number(limit)}"


def significance_tile(quick: sc.Headline, headline: sc.Headline | None = None) -> Markup:
    return limit_views.significance_tile(headline or quick)


def sentence(
    quick: sc.Headline, headline: sc.Headline | None = None, banded: sc.Headline | None = None
) -> str:
    return limit_views.early_sentence(headline, banded) if headline else ""


def method_rows(quick: sc.Headline, methods: sc.MethodComparison | None = None) -> Rows:
    if methods:
        return limit_views.method_rows(methods)
    return _limit_rows("Method", [Region("Profile", quick, provisional=True)])


def method_notes(quick: sc.Headline, methods: sc.MethodComparison | None = None) -> str:
    return (
        limit_views.method_notes(methods)
        if methods
        else "The other methods are not calculated yet."
    )


def verdict(quick: sc.Headline, methods: sc.MethodComparison | None = None) -> str:
    return limit_views.verdict(methods) if methods else _WAITING


def scan_figure(quick_scan: sc.LimitScan, scan: sc.LimitScan | None = None) -> Chart:
    return scan_chart(scan or quick_scan)


def scan_rows(quick_scan: sc.LimitScan, scan: sc.LimitScan | None = None) -> Rows:
    return limit_views.scan_rows(scan or quick_scan)


def scan_note(quick_scan: sc.LimitScan, scan: sc.LimitScan | None = None) -> Markup:
    return limit_views.scan_note(scan) if scan else md("**Provisional:** the asymptotic scan.")


def distribution(drawing: DrawnTest | str) -> Chart:
    if isinstance(drawing, str):
        return Chart([], x=Axis(), y=Axis())
    return charts.tested_chart(drawing.test, drawing.spectrum)


def distribution_note(drawing: DrawnTest | str) -> str:
    if isinstance(drawing, str):
        return drawing
    test = drawing.test
    guarded = md("The default reports statistics-only values: {{tails}}.", tails=_tails(test))
    return md(
        r"At $\mu$ = {{mu}}: {{tails}} ({{how}}). {{guarded}} {{note}}",
        mu=f"{test.mu:g}",
        tails=_tails(test.lhc),
        how=test.method.label,
        guarded=guarded if test.statistics_only else "",
        note=drawing.spectrum.note,
    )


def _tails(test: sc.HypothesisTest) -> Markup:
    values = {name: limit_views.equation(value) for name, value in test.tails().items()}
    return md(r"$p_\mu$ {{p_mu}}, $\mathrm{CL}_b$ {{cl_b}} and $\mathrm{CL}_s$ {{cls}}", **values)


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
    return _limit_rows("Channel", ordered, with_mu=not reading.analysis.in_events)


def region_note(compared: list[Region]) -> str:
    refused = defaultdict(list)
    for each in compared:
        if each.refusal:
            refused[each.refusal].append(each.name)
    remarks = [f"{listed(names)}: {why}" for why, names in refused.items()][:_MAX_REMARKS]
    if any(any(_replaced(each.result, in_events=True)) for each in compared):
        remarks.insert(0, "A result with an LHC-convention value in its row is statistics-only.")
    return " ".join(["Expected limits are post-fit medians.", *remarks])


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


def _limit_rows(heading: str, regions: list[Region], *, with_mu: bool = True) -> Rows:
    header: list[Any] = [heading, md("$Z$"), md("$p_0$")]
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
