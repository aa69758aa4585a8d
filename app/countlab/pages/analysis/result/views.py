"""The limit, the significance and the scan, each provisional until its final value comes."""

from functools import partial

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import limit_views, result_views
from countlab.pages.analysis.work import Loaded, Reading, Subject, observed
from countlab.plots.chart import Chart
from countlab.plots.limits import scan_chart
from countlab.ui import Rows, md, number, setter
from stats_core.numerics.ties import exceeds
from stats_core.progress import duration
from stats_core.report.numbers import level, limit_text

MARGINAL_ELSEWHERE = md(
    "For a model of this size it may take minutes. It is on the tab {{tab}}.",
    tab=setter("Marginal against profile", "tab", "marginal"),
)


def provisional(
    quick: sc.Headline,
    toy_time: float = 0.0,
    quick_scan: sc.LimitScan | None = None,
    headline: sc.Headline | None = None,
) -> Markup:
    """Jobs start in the order of the first arguments to name them, so the toys come last here."""
    if headline:
        return Markup()
    slow = md(
        "They take toys: about {{time}} for the observed limit, and several times that for its "
        "band. To do without, {{choose}}.",
        time=duration(toy_time),
        choose=setter("choose the asymptotic method", "method", "asymptotic"),
    )
    return md(
        "**Provisional.** These numbers are asymptotic, which misleads at low counts. "
        "The final ones are not calculated yet. {{slow}}",
        slow=slow if toy_time else "",
    )


def profile_tile(
    reading: Reading,
    quick: sc.Headline,
    headline: sc.Headline | None = None,
    banded: sc.Headline | None = None,
) -> Markup:
    limit = (banded or headline or quick).limit
    how = limit.method.name if headline else "asymptotic, provisional"
    say = partial(_expected, limit)
    # Asking for a band that is not there yet would compute it on the event loop.
    expected = "not calculated yet" if headline and not banded else say(limit.median.value)
    if banded and exceeds(limit.median.value, limit.lhc.median.value):
        expected += f" (statistics only; LHC convention {say(limit.lhc.median.value)})"
    lhc = _amount(reading, limit, observed(limit.lhc)) * (limit.statistics_only and not limit.blind)
    value = limit.median.value if limit.blind else observed(limit)
    return _limit_tile(reading, limit, value, expected, how, lhc)


def marginal_tile(reading: Reading, quick: sc.Headline, methods: sc.MethodComparison) -> Markup:
    [found] = (each for each in methods.answers if each.procedure == "marginal")
    if not found.expected:
        return limit_views.tile("None", found.refusal)
    expected = _expected(quick.limit, found.expected.value)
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
    """The limit `like` gives the level, the rule and the unit."""
    figure = "Expected " * like.blind + (_amount(reading, like, value) if value else "Empty")
    detail = f"{level(like.cl)}, {sc.RULES[like.rule]}, {how}; expected"
    detail += ", as no count of a signal region is used" if like.blind else f" {expected}"
    if unit := like.experiment.unit:
        detail = f"{unit.quantity.capitalize()} at {detail}"
    return limit_views.tile(figure, detail, lhc)


def _amount(reading: Reading, like: sc.ExpectedLimits, mu: float | None) -> str:
    if mu is None:
        return "an empty interval"
    if unit := like.experiment.unit:
        return result_views.bound(unit, mu)
    return f"{number(mu)} events" if reading.analysis.in_events else f"μ < {number(mu)}"


def _expected(like: sc.ExpectedLimits, mu: float | None) -> str:
    unit = like.experiment.unit
    return result_views.amount(unit, mu) if unit and mu else limit_text(mu)


def significance_tile(quick: sc.Headline, headline: sc.Headline | None = None) -> Markup:
    if quick.discovery is None:
        return limit_views.tile("None", "It needs the counts of the signal regions.")
    return limit_views.significance_tile(headline or quick)


def remarks(quick: sc.Headline, headline: sc.Headline | None = None) -> str:
    """What the results say of themselves, beyond their tiles."""
    limit, found = headline or quick
    notes = dict.fromkeys([limit.own_note, found.own_note if found and found.p0 else ""])
    option, switch = "with default_bounds (--default-bounds)", 'under "How the files are read"'
    return " ".join(notes).strip().replace(option, switch)


def sentence(
    loaded: Loaded,
    quick: sc.Headline,
    headline: sc.Headline | None = None,
    banded: sc.Headline | None = None,
) -> str:
    opening = f"We test the signal point {loaded.point}. " * bool(loaded.point)
    return limit_views.early_sentence(headline, banded, opening=opening) if headline else ""


def doubt(subject: Subject) -> Markup:
    """For a visitor who chose the asymptotic method."""
    if sc.default_method(subject.experiment).approximate:
        return Markup()
    return md(
        "**The asymptotic formulas may mislead here.** For a result to quote, {{choose}}.",
        choose=setter("choose the default method", "method", "default"),
    )


def scan_figure(quick_scan: sc.LimitScan, scan: sc.LimitScan | None = None) -> Chart:
    return scan_chart(scan or quick_scan)


def scan_rows(quick_scan: sc.LimitScan, scan: sc.LimitScan | None = None) -> Rows:
    return limit_views.scan_rows(scan or quick_scan)


def scan_note(quick_scan: sc.LimitScan, scan: sc.LimitScan | None = None) -> Markup:
    return limit_views.scan_note(scan) if scan else md("**Provisional:** the asymptotic scan.")
