"""How the Limits and Analysis pages show a limit, its scan and the other methods."""

from typing import Any

import numpy as np
from markupsafe import Markup

import stats_core as sc
from countlab.plots.palette import PROCEDURE_COLOURS
from countlab.ui import Rows, copyable, md, number, tint
from stats_core.report.numbers import EVIDENCE, Bound, level, sampling_note, sigmas


def tile(figure: str, detail: str, lhc: str = "") -> Markup:
    """A headline number with a line under it. A statistics-only one also has its `lhc` value."""
    guarded = [md("**Statistics only.** The LHC convention gives {{lhc}}.", lhc=lhc)] * bool(lhc)
    note = Markup('<p class="note" style="text-wrap:pretty">{}</p>')
    notes = (note.format(line) for line in (detail, *guarded))
    headline = Markup('<p style="font-size:1.6em;font-weight:650;line-height:1">{}</p>')
    return headline.format(figure) + Markup().join(notes)


def significance_tile(headline: sc.Headline) -> Markup:
    if (found := headline.discovery) is None:
        return Markup()
    lhc = _in_sigmas(found.lhc) if found.lhc.z else f"p = {number(found.lhc.p0)}"
    detail = md("$p_0$ {{p}}, {{how}}", p=equation(found.tails()["p0"]), how=found.method.name)
    if found.deficit:
        below = f"About {found.deficit:.1f}σ below the background, so check that first."
        return tile("A deficit", below)
    figure = _in_sigmas(found) if found.z else "No excess"
    return tile(figure, detail if found.p0 else found.note, lhc * found.statistics_only)


def _in_sigmas(found: sc.Significance) -> str:
    return f"{'> ' * found.is_bound}{sigmas(found.z, 2)} σ"


def equation(value: float | Bound) -> str:
    """What follows a symbol: "= 0.123" or "< 0.123"."""
    return number(value) if isinstance(value, Bound) else f"= {number(value)}"


def significance_cells(found: sc.Significance | None) -> list[Any]:
    return [found.tails()[name] for name in ("z", "p0")] if found else ["", ""]


def sentence(banded: sc.Headline, interval: sc.Interval | None = None) -> Markup:
    return early_sentence(banded, banded, interval)


def early_sentence(
    headline: sc.Headline,
    banded: sc.Headline | None = None,
    interval: sc.Interval | None = None,
    opening: str = "",
) -> Markup:
    """The sentence where the band is slow: the observed result does not wait for it."""
    found = banded or headline
    excess = found.discovery is not None and found.discovery.z >= EVIDENCE
    said = sc.statement(*found, interval if excess else None, expected=banded is not None)
    waiting = Markup('<p class="note">The expected limit is not calculated yet.</p>')
    return copyable(opening + said) + waiting * (banded is None)


def interval_sentence(interval_band: sc.ExpectedIntervals, interval: sc.Interval | None) -> Markup:
    return copyable(sc.statement(interval or interval_band))


def units(experiment: sc.Experiment, strength: Markup) -> dict[str, float | sc.Unit]:
    """The headings of a limit's columns, with their scales. With s = 1, mu is the events."""
    signal, unit = experiment.signal, experiment.unit
    if unit:
        return {unit.label: unit, "Events": signal}
    return {"Events": signal} if signal == 1 else {strength: 1.0, "Events": signal}


def method_rows(methods: sc.MethodComparison) -> Rows:
    seen = methods.answers[0].observed is not None
    scales, unit = units(methods.experiment, md(r"$\mu_\mathrm{up}$")), methods.experiment.unit
    expected: str = "Expected" if methods.signal == 1 else md(r"$\mu_\mathrm{exp}$")
    if unit:
        expected = "Expected" + f" [{unit.unit}]" * bool(unit.unit)
    rows = []
    for answer in methods.answers:
        main = answer.observed if seen else answer.expected
        columns = [(main, scale) for scale in scales.values()]
        columns += [(answer.expected, unit or 1.0)] * seen
        name = tint(answer.label, PROCEDURE_COLOURS[answer.procedure])
        limits = [limit_cell(limit.value, scale) if limit else "" for limit, scale in columns]
        rows.append([name, *significance_cells(answer.significance) * seen, *limits])
    return Rows(["Method", *[md("$Z$"), md("$p_0$")] * seen, *scales, *[expected] * seen], rows)


def limit_cell(value: float | None, scale: float | sc.Unit = 1.0) -> float | str:
    if value is None:
        return "empty"
    return (scale.value(value) or 0.0) if isinstance(scale, sc.Unit) else value * scale


def method_notes(methods: sc.MethodComparison) -> str:
    medians = "The last column is the median expected limit."
    if not methods.answers[0].observed:
        medians = "These are the median expected limits."
    if (unit := methods.experiment.unit) and unit.is_inverse:
        medians = f"Limits on the {unit.quantity} are lower limits. {medians}"
    limits = [x for each in methods.answers for x in (each.observed, each.expected) if x]
    notes = [f"{level(methods.cl)}, {methods.rule}.", medians, *sampling_note(limits)]
    notes += [f"{each.label}: {each.refusal}" for each in methods.answers if each.refusal]
    return " ".join(notes)


def verdict(methods: sc.MethodComparison) -> Markup:
    items = Markup().join(
        Markup("<li>{} {} {}</li>").format(
            tint(f"{each.name}.", PROCEDURE_COLOURS[each.procedure]), each.size, each.cause
        )
        for each in methods.disagreements
    )
    agreed = f"The limits agree within {sc.LIMIT_TOLERANCE:.0%}"
    if methods.answers[0].significance:
        expected = f"the expected ones within {sc.MethodComparison.expected_tolerance:.0%}"
        agreed += f", {expected}, and the significances within {sc.Z_TOLERANCE:g}"
    detail = Markup("<ul>{}</ul>").format(items) if items else Markup("<p>{}.</p>").format(agreed)
    return Markup("<p><strong>{}</strong></p>{}").format(methods.advice, detail)


def drawn_with(method: sc.Method) -> str:
    if method.approximate:
        return " Drawn with the asymptotic formulas."
    return f" Drawn with {method.label}." if method.sampled else ""


def scan_rows(scan: sc.LimitScan) -> Rows:
    """One row for each mu, as a data archive wants a scan."""
    name = "CLs" if scan.limit.rule == "cls" else "p_mu"
    labels = [
        "observed",
        *(f"expected {k:+d} sigma" if k else "expected median" for k in sc.BAND_SIGMAS),
    ]
    unit = scan.limit.experiment.unit
    columns = {
        unit.of_mu if unit else "mu": scan.scan.mu,
        "events": scan.scan.mu * scan.limit.signal,
    }
    for lhc in (False, True) if scan.scan.statistics_only else (False,):
        observed, band = scan.curves(lhc=lhc)
        for label, curve in zip(labels, [observed, *band], strict=True):
            if curve is not None:
                columns[f"{name} {label}{', LHC convention' * lhc}"] = curve
    return Rows(list(columns), np.column_stack(list(columns.values())).tolist())


def scan_note(scan: sc.LimitScan) -> Markup:
    flat = scan.scan.expected_p_mu[-1, 1] > 1 - 1e-9
    return md(
        r"A signal is excluded where the curve is below $\alpha$. Without signal, 68% and 95% of "
        "experiments would lie in the bands.{{guard}}{{step}}{{pcl}}{{how}}",
        guard=" Each curve follows the statistics-only one where that is higher."
        * scan.scan.statistics_only,
        step=" A curve stays at 1 up to its best-fit μ, since the test is one-sided." * bool(flat),
        pcl=" PCL also keeps every signal below its floor." * (scan.limit.rule == "pcl"),
        how=drawn_with(scan.scan.method),
    )
