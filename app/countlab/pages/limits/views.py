"""The Limits page's results as text and tables."""

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.background import DesignState
from countlab.pages._shared.limit_views import drawn_with, limit_cell, tile, units
from countlab.plots.palette import PROCEDURE_COLOURS
from countlab.ui import Rows, link, md, number, table, tint
from stats_core.numerics.ties import exceeds
from stats_core.report.numbers import level, limit_text, significant
from stats_core.report.statements import depends_on_fit


def limit_tile(headline: sc.Headline) -> Markup:
    limit = headline.limit
    (value, error), (lhc, _) = (each.seen or each.median for each in (limit, limit.lhc))
    how = f"{level(limit.cl)}, {sc.RULES[limit.rule]}, {limit.method.name}"
    if value is None:
        return tile("Empty", md("Every signal is excluded: {{how}}", how=how))
    if unit := limit.experiment.unit:
        amounts = (f"{number(unit.value(mu or 0))} {unit.unit}".strip() for mu in (value, lhc))
        own, other = (f"{'>' if unit.is_inverse else '<'} {each}" for each in amounts)
        detail = f"{'Median, ' * limit.blind}{unit.quantity}; {number(value * limit.signal)} events"
        return tile(own, f"{detail[0].upper()}{detail[1:]} at {how}", other * exceeds(value, lhc))
    strength = md(r"$\mu$ < {{mu}} at ", mu=limit_text(value, error)) if limit.signal != 1 else ""
    detail = md("{{kind}}{{mu}}{{how}}", kind="Median, " * limit.blind, mu=strength, how=how)
    events = limit_text(value, error) if limit.signal == 1 else number(value * limit.signal)
    replaced = f"{number(lhc * limit.signal)} events" if lhc else "an empty interval"
    return tile(f"{events} events", detail, replaced * exceeds(value, lhc))


def interval_tile(interval: sc.Interval | None) -> Markup:
    if interval is None:
        return Markup()
    s = interval.experiment.signal
    detail = md(
        (r"$\mu$ from {{lower}} to {{upper}} at " * (s != 1))
        + "{{level}}{{pc}}; best fit {{best}}",
        pc=", power-constrained" * (interval.min_power is not None),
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


def provisional(rough: sc.UpperLimit, headline: sc.Headline | None = None) -> Markup:
    if headline is not None:
        return Markup()
    return md(
        "**Provisional:** the asymptotic limit is {{events}} events. The final one needs toys.",
        events=limit_text(rough.observed and rough.observed * rough.signal),
    )


def coverage_link(limit: sc.ExpectedLimits) -> Markup:
    """To the same design. Where limits are in events, the true signal is the expected limit."""
    inputs = dict(limit.inputs)
    if "m" in inputs:
        inputs["b"] = float(f"{inputs['m'] / inputs['tau']:.12g}")
    if isinstance(sides := inputs.get("sigma_rel"), tuple):
        inputs["sigma_rel"] = max(sides)
    design = {key: value for key, value in inputs.items() if key in DesignState.param}
    signal = limit.signal
    if signal == 1 or limit.experiment.unit:
        signal = float(f"{(limit.median.value or 0) * signal or 1:.2g}")
    settings = {"cl": limit.cl, "rule": limit.rule, "min_power": limit.min_power}
    return link("Coverage", "/coverage", **design, signal=signal, **settings)


def trust_summary(trust: sc.Reliability | str, banded: sc.Headline) -> Markup:
    onward = coverage_link(banded.limit)
    if isinstance(trust, str):
        return md("{{why}} See also {{page}}.", why=trust, page=onward)
    rows = [
        [
            tint(name.capitalize(), PROCEDURE_COLOURS[name]),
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


def unit_note(experiment: sc.Experiment) -> str:
    return f"On this page, μ stands for: {experiment.unit.of_mu}." if experiment.unit else ""


def excess_note(experiment: sc.Experiment, model: str) -> str:
    if model != "off_alpha":
        return ""
    found = sc.excess(experiment)
    excess = f"{number(found.excess)} ± {number(found.error)} events"
    return f"The excess is {excess}, or {found.significance:+.2f}σ by Li and Ma's formula."


def interval_band_rows(interval_band: sc.ExpectedIntervals) -> Rows:
    return _band_rows(interval_band)


def interval_band_note(interval_band: sc.ExpectedIntervals) -> str:
    return f"{interval_band.subject('without signal')}. It is power-constrained under the rule PCL."


def band_rows(banded: sc.Headline) -> Rows:
    return _band_rows(banded.limit)


def _band_rows(limit: sc.ExpectedLimits) -> Rows:
    names = [f"{k:+d}σ".replace("-", "−") if k else "Median" for k in sc.BAND_SIGMAS]
    unit = limit.experiment.unit
    scales = units(limit.signal, md("{{mu}}", mu=unit.of_mu) if unit else md(r"Limit on $\mu$"))
    rows = [
        [name, *(limit_cell(mu, scale) for scale in scales.values())]
        for name, mu in zip(names, limit.expected, strict=True)
    ]
    header = ["Without signal", *scales]
    if any(limit.expected_statistics_only):
        header.append("Events, LHC convention")
        for row, mu in zip(rows, limit.lhc.expected, strict=True):
            row.append(limit_cell(mu, limit.signal))
    return Rows(header, rows)


def band_note(banded: sc.Headline) -> str:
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


def power_note(power: sc.PowerCurve, experiment: sc.Experiment) -> Markup:
    s, opening = experiment.signal, "The chance of excluding a signal that is not there. "
    if power.floor is None:
        return md(opening + "It is never below the minimum, so PCL has no floor.")
    amount = "{{events}} events" if s == 1 else r"$\mu$ = {{mu}} ({{events}} events)"
    return md(
        opening + "PCL excludes nothing below " + amount + ".{{how}}",
        mu=power.floor,
        events=power.floor * s,
        how=drawn_with(power.method),
    )


def count_note(by_count: sc.LimitsByCount) -> Markup:
    return md(
        "What other counts would give. After a low count the plain limit collapses, while "
        r"$\mathrm{CL}_s$ and PCL hold.{{how}}",
        how=drawn_with(by_count.method),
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
        case {"sigma_rel": (up, down)}:
            return md(
                "Read as Combine's asymmetric lnN {{down}}/{{up}}, whatever the shape. Limits take "
                "toys and some seconds.",
                down=significant(1 - down, 4),
                up=significant(1 + up, 4),
            )
        case {"sigma_rel": fraction}:
            return md("Read as Combine's lnN {{kappa}}.", kappa=significant(1 + fraction, 4))
        case {"sigma_b": _}:
            return md("Read as a Gaussian, with the background kept at 0 or above.")
    return md("Read as known exactly.")
