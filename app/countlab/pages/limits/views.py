"""The Limits page's results as text and tables."""

import math
from typing import Any

import numpy as np
from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.background import DesignState
from countlab.pages.limits.work import Headline
from countlab.plots import coverage
from countlab.plots.palette import ASYMPTOTIC, BAYESIAN, DEFAULT, MARGINAL, PROFILE
from countlab.ui import Rows, copyable, link, md, number, table, tint
from stats_core.inference.guard import exceeds
from stats_core.inference.limits import BAND_SIGMAS, RULES, Rule
from stats_core.inference.scans import Scan
from stats_core.methods.base import Method
from stats_core.report.numbers import (
    EVIDENCE,
    level,
    limit_text,
    sigmas,
    significant,
)
from stats_core.report.statements import depends_on_fit
from stats_core.results import method_name
from stats_core.studies.limit_curves import LimitsByCount, LimitScan, PowerCurve
from stats_core.studies.method_comparison import (
    LIMIT_TOLERANCE,
    Z_TOLERANCE,
    Answer,
    MethodComparison,
)
from stats_core.studies.reliability import Reliability
from stats_core.types import Floats

COLOURS = {
    "default": DEFAULT,
    "profile": PROFILE,
    "lhc": PROFILE,
    "asymptotic": ASYMPTOTIC,
    "marginal": MARGINAL,
    "bayesian": BAYESIAN,
}


def tile(figure: str, detail: Markup, lhc: str = "") -> Markup:
    """A headline number with a line under it. A statistics-only one also has its `lhc` value."""
    guarded = [md("**Statistics only.** The LHC convention gives {{lhc}}.", lhc=lhc)] * bool(lhc)
    notes = (Markup('<p class="note">{}</p>').format(line) for line in (detail, *guarded))
    headline = Markup('<p style="font-size:1.6em;font-weight:650;line-height:1">{}</p>')
    return headline.format(figure) + Markup().join(notes)


def _headline_limit(limit: sc.ExpectedLimits) -> tuple[float | None, float]:
    if isinstance(limit, sc.UpperLimit):
        return limit.observed, limit.error
    return limit.expected[2], limit.expected_error[2]


def limit_tile(headline: Headline) -> Markup:
    limit = headline.limit
    (value, error), (lhc, _) = _headline_limit(limit), _headline_limit(limit.lhc)
    how = f"{level(limit.cl)}, {RULES[limit.rule]}, {limit.method.name}"
    if value is None:
        return tile("Empty", md("Every signal is excluded: {{how}}", how=how))
    detail = md(
        r"{{kind}}$\mu$ < {{mu}} at {{how}}",
        kind="" if isinstance(limit, sc.UpperLimit) else "Median ",
        mu=limit_text(value, error),
        how=how,
    )
    replaced = f"{number(lhc * limit.signal)} events" if lhc else "an empty interval"
    return tile(f"{number(value * limit.signal)} events", detail, replaced * exceeds(value, lhc))


def significance_tile(headline: Headline) -> Markup:
    if (found := headline.discovery) is None:
        return Markup()
    lhc = f"{_z(found.lhc)} σ" if found.lhc.z else f"p = {number(found.lhc.p0)}"
    lhc *= found.statistics_only
    if found.p0 == 0:
        return tile(f"{_z(found)} σ", md("{{note}}", note=found.note), lhc)
    p0 = f"{'<' if found.is_bound else '='} {number(found.p0)}"
    detail = md("$p_0$ {{p}}, {{how}}", p=p0, how=found.method.name)
    return tile(f"{_z(found)} σ" if found.z else "No excess", detail, lhc)


def _z(found: sc.Significance) -> str:
    return ("> " if found.is_bound else "") + sigmas(found.z, 2)


def interval_tile(interval: sc.Interval | None, s: float) -> Markup:
    if interval is None:
        return Markup()
    detail = md(
        r"$\mu$ from {{lower}} to {{upper}} at {{level}}; best fit {{best}}",
        lower=interval.lower,
        upper=limit_text(interval.upper, interval.error),
        level=level(interval.cl),
        best=interval.best,
    )
    own, lhc = (
        f"{number(each.lower * s)} to {number(each.upper * s)} events"
        for each in (interval, interval.lhc)
    )
    return tile(own, detail, lhc * interval.statistics_only)


def provisional(rough: sc.UpperLimit, headline: Headline | None = None) -> Markup:
    if headline is not None:
        return Markup()
    return md(
        "**Provisional:** the asymptotic limit is {{events}} events. Toys are running.",
        events=limit_text(rough.observed and rough.observed * rough.signal),
    )


def sentence(banded: Headline, interval: sc.Interval | None = None) -> Markup:
    return _sentence(banded, interval, expected=True)


def early_sentence(
    headline: Headline, banded: Headline | None = None, interval: sc.Interval | None = None
) -> Markup:
    """The sentence where the band is slow: the observed result does not wait for it."""
    if banded:
        return sentence(banded, interval)
    return _sentence(headline, interval, expected=False) + Markup(
        '<p class="note">The expected limit is added when its calculation finishes.</p>'
    )


def _sentence(found: Headline, interval: sc.Interval | None, *, expected: bool) -> Markup:
    excess = found.discovery is not None and found.discovery.z >= EVIDENCE
    return copyable(sc.statement(*found, interval if excess else None, expected=expected))


def method_rows(methods: MethodComparison) -> Rows:
    seen = methods.answers[0].observed is not None
    header = ["Method", *([md("$Z$"), md("$p_0$")] if seen else [])]
    header += [md(r"$\mu_\mathrm{up}$"), "Events", *([md(r"$\mu_\mathrm{exp}$")] if seen else [])]
    return Rows(header, [_method_row(each, methods.signal, seen) for each in methods.answers])


def _method_row(answer: Answer, signal: float, seen: bool) -> list[Any]:
    cells: list[Any] = [tint(answer.label, COLOURS[answer.procedure])]
    if found := answer.significance:
        bound = found.is_bound
        cells += [_z(found), f"< {number(found.p0)}"] if bound else [found.z, found.p0]
    elif seen:
        cells += ["", ""]
    main = answer.observed if seen else answer.expected
    columns = [(main, 1.0), (main, signal), *([(answer.expected, 1.0)] if seen else [])]
    return cells + [_cell(limit.value, scale) if limit else "" for limit, scale in columns]


def _cell(value: float | None, scale: float) -> float | str:
    return "empty" if value is None else value * scale


def method_notes(methods: MethodComparison) -> str:
    profile, notes = methods.answers[0], [f"{level(methods.cl)}, {methods.rule}."]
    if profile.observed:
        notes.append("The last column is the median expected limit.")
    else:
        notes.append("These are the median expected limits.")
    errors = [
        limit.error / limit.value
        for answer in methods.answers
        for limit in (answer.observed, answer.expected)
        if limit and limit.value
    ]
    if (worst := max(errors, default=0)) > 1e-3:
        notes.append(f"Sampling leaves errors of up to {worst:.1%}.")
    notes += [f"{each.label}: {each.refusal}" for each in methods.answers if each.refusal]
    return " ".join(notes)


def verdict(methods: MethodComparison) -> Markup:
    items = Markup().join(
        Markup("<li>{} {} {}</li>").format(
            tint(f"{each.name}.", COLOURS[each.procedure]), each.size, each.cause
        )
        for each in methods.disagreements
    )
    agreed = f"The limits agree within {LIMIT_TOLERANCE:.0%}"
    if methods.answers[0].significance:
        agreed += f", and the significances within {Z_TOLERANCE:g}"
    detail = Markup("<ul>{}</ul>").format(items) if items else Markup("<p>{}.</p>").format(agreed)
    return Markup("<p><strong>{}</strong></p>{}").format(methods.advice, detail)


def trust_summary(trust: Reliability | str, rule: str) -> Markup:
    if isinstance(trust, str):
        return md("{{why}} See also {{page}}.", why=trust, page=link("Coverage", "/coverage"))
    design = {key: value for key, value in trust.inputs.items() if key in DesignState.param}
    b_max = math.ceil(1.5 * trust.b[1] + 1)
    onward = link("Coverage", "/coverage", **design, cl=trust.cl, rule=rule, b_max=b_max)
    rows = [
        [
            tint(coverage.NAMES[name], COLOURS[name]),
            f"{covered:.2%}",
            f"{number(100 * trust.false_evidence[name])}%",
        ]
        for name, covered in trust.coverage.items()
    ]
    promise = ["Promised", f"{trust.cl:.2%}", f"{number(100 * trust.alpha)}%"]
    header = ["Method", "Limit covers the truth", "False 3σ excess"]
    return table(Rows(header, [promise, *rows])) + md(
        r'<p class="note">The worst cases on a grid of true b from {{b}} and '
        "μ from {{mu}}, summed over every outcome. The {{page}} page has the curves.</p>",
        b=" to ".join(map(number, trust.b)),
        mu=" to ".join(map(number, trust.mu)),
        page=onward,
    )


def band_rows(banded: Headline) -> Rows:
    limit = banded.limit
    names = [f"{k:+d}σ".replace("-", "−") if k else "Median" for k in BAND_SIGMAS]
    rows = [
        [name, _cell(mu, 1.0), _cell(mu, limit.signal)]
        for name, mu in zip(names, limit.expected, strict=True)
    ]
    header = ["Without signal", md(r"Limit on $\mu$"), "Events"]
    if any(limit.expected_statistics_only):
        header.append("Events, LHC convention")
        for row, mu in zip(rows, limit.lhc.expected, strict=True):
            row.append(_cell(mu, limit.signal))
    return Rows(header, rows)


def band_note(banded: Headline) -> str:
    guarded = " A limit above the LHC convention's is the statistics-only one."
    return _band_kind(banded.limit) + guarded * any(banded.limit.expected_statistics_only)


def _band_kind(limit: sc.ExpectedLimits) -> str:
    if not depends_on_fit(limit):
        return "The limits that background alone would give."
    if limit.expected_kind == "pre-fit":
        return "Pre-fit: the limits that the nominal background alone would give."
    return (
        "Post-fit: the background is fitted to your data, so this band moves with n, unlike the "
        "marginal median. Blind mode gives the pre-fit band."
    )


def _drawn(method: Method) -> str:
    if isinstance(method, sc.Asymptotic):
        return " Drawn with the asymptotic formulas, which give the same limits here."
    return f" Drawn with {method_name(method)}." if isinstance(method, sc.Toys) else ""


def scan_rows(scan: LimitScan) -> Rows:
    """One row for each mu, as a data archive wants a scan."""
    mu, rule = scan.scan.mu, scan.limit.rule
    columns = {"mu": mu, "events": mu * scan.limit.signal, **_scan_columns(scan.scan, rule)}
    if scan.scan.statistics_only:
        lhc = _scan_columns(scan.scan.lhc, rule)
        columns |= {f"{name}, LHC convention": column for name, column in lhc.items()}
    return Rows(list(columns), np.column_stack(list(columns.values())).tolist())


def _scan_columns(curves: Scan, rule: Rule) -> dict[str, Floats]:
    name, observed, band = "CLs", curves.cls, curves.expected_cls
    if rule != "cls":
        name, observed, band = "p_mu", curves.p_mu, curves.expected_p_mu
    columns = {} if observed is None else {f"{name} observed": observed}
    for k, row in zip(BAND_SIGMAS, band, strict=True):
        columns[f"{name} expected {f'{k:+d} sigma' if k else 'median'}"] = row
    return columns


def scan_note(scan: LimitScan) -> Markup:
    flat = scan.scan.expected_p_mu[-1, 1] > 1 - 1e-9
    return md(
        r"A signal is excluded where the curve is below $\alpha$. Without signal, 68% and 95% of "
        "experiments would lie in the bands.{{guard}}{{step}}{{pcl}}{{how}}",
        guard=" Each curve follows the statistics-only one where that is higher."
        * scan.scan.statistics_only,
        step=" A curve stays at 1 up to its best-fit μ, since the test is one-sided." * bool(flat),
        pcl=" PCL also keeps every signal below its floor." * (scan.limit.rule == "pcl"),
        how=_drawn(scan.scan.method),
    )


def power_note(power: PowerCurve, s: float) -> Markup:
    opening = "The chance of excluding a signal that is not there. "
    if power.floor is None:
        return md(opening + "It is never below the minimum, so PCL has no floor.")
    return md(
        opening + r"PCL excludes nothing below $\mu$ = {{mu}} ({{events}} events).{{how}}",
        mu=power.floor,
        events=power.floor * s,
        how=_drawn(power.method),
    )


def count_note(by_count: LimitsByCount) -> Markup:
    return md(
        "What other counts would give. After a low count the plain limit collapses, while "
        r"$\mathrm{CL}_s$ and PCL hold.{{how}}",
        how=_drawn(by_count.method),
    )


def likelihood_note(blind: bool) -> str:
    text = "Profiling fits the uncertain parameters at each μ; marginalising averages over them."
    return text + " Drawn for a count equal to the nominal background." * blind


def reading(experiment: sc.Experiment) -> Markup:
    """How b ± error was understood."""
    match experiment.inputs:
        case {"m": m, "tau": tau}:
            return md(
                r"Read as a continuous control measurement, with pyhf's $m$ = {{m}} and "
                r"$\tau$ = {{tau}}.",
                m=significant(m),
                tau=significant(tau),
            )
        case {"sigma_rel": fraction}:
            return md("Read as Combine's lnN {{kappa}}.", kappa=significant(1 + fraction, 4))
        case {"sigma_b": _}:
            return md("Read as a Gaussian, with the background kept at 0 or above.")
    return md("Read as known exactly.")
