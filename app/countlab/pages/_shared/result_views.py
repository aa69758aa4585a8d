"""How the Limits and Analysis pages show limits and intervals, in events or in a physical unit."""

from typing import Any

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.limit_views import limit_cell, tile, units
from countlab.ui import Rows, md, number
from stats_core.numerics.ties import exceeds
from stats_core.report.numbers import Decimals, Measured, as_typed, level, limit_text
from stats_core.report.statements import depends_on_fit
from stats_core.report.tables import count


def amount(unit: sc.Unit, *mu: float) -> str:
    """A value of mu, or a range of them, as the physical quantity."""
    values = sorted(unit.value(each) or 0.0 for each in mu)
    return f"{' to '.join(map(number, values))} {unit.unit}".strip()


def bound(unit: sc.Unit, mu: float) -> str:
    return f"{'>' if unit.is_inverse else '<'} {amount(unit, mu)}"


def limit_tile(headline: sc.Headline) -> Markup:
    limit = headline.limit
    (value, error), (lhc, _) = (each.seen or each.median for each in (limit, limit.lhc))
    how = f"{level(limit.cl)}, {sc.RULES[limit.rule]}, {limit.method.name}"
    if value is None:
        return tile("Empty", md("Every signal is excluded: {{how}}", how=how))
    if unit := limit.experiment.unit:
        what = f"{'Median ' * limit.blind}{unit.quantity}".capitalize()
        replaced = bound(unit, lhc) if lhc else "an empty interval"
        detail = f"{what}; {number(value * limit.signal)} events at {how}"
        return tile(bound(unit, value), detail, replaced * exceeds(value, lhc))
    strength = md(r"$\mu$ < {{mu}} at ", mu=limit_text(value, error)) if limit.signal != 1 else ""
    detail = md("{{kind}}{{mu}}{{how}}", kind="Median, " * limit.blind, mu=strength, how=how)
    events = limit_text(value, error) if limit.signal == 1 else number(value * limit.signal)
    replaced = f"{number(lhc * limit.signal)} events" if lhc else "an empty interval"
    return tile(f"{events} events", detail, replaced * exceeds(value, lhc))


def interval_tile(interval: sc.Interval | None) -> Markup:
    if interval is None:
        return Markup()
    s, unit = interval.experiment.signal, interval.experiment.unit
    how = level(interval.cl) + ", power-constrained" * (interval.min_power is not None)
    events, lhc = (
        f"{number(each.lower * s)} to {number(each.upper * s)} events"
        for each in (interval, interval.lhc)
    )
    if unit:
        own, lhc = (_physical_range(unit, each) for each in (interval, interval.lhc))
        best = amount(unit, interval.best) if interval.best else "no signal"
        return tile(own, f"{events} at {how}; best fit {best}", lhc * interval.statistics_only)
    detail = md(
        (r"$\mu$ from {{lower}} to {{upper}} at " * (s != 1)) + "{{how}}; best fit {{best}}",
        lower=interval.lower,
        upper=limit_text(interval.upper, interval.error),
        how=how,
        best=interval.best,
    )
    return tile(events, detail, lhc * interval.statistics_only)


def _physical_range(unit: sc.Unit, interval: sc.Interval) -> str:
    if unit.is_inverse and not interval.lower:
        return bound(unit, interval.upper)
    return amount(unit, interval.lower, interval.upper)


def band_rows(limit: sc.ExpectedLimits) -> Rows:
    """The band of a limit, or of an interval's upper end."""
    names = [f"{k:+d}σ".replace("-", "−") if k else "Median" for k in sc.BAND_SIGMAS]
    scales = units(limit.experiment, md(r"Limit on $\mu$"))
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


def banded_rows(banded: sc.Headline) -> Rows:
    return band_rows(banded.limit)


def banded_note(banded: sc.Headline) -> str:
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


def interval_band_rows(interval_band: sc.ExpectedIntervals) -> Rows:
    return band_rows(interval_band)


def interval_band_note(interval_band: sc.ExpectedIntervals) -> str:
    band, unit = interval_band, interval_band.experiment.unit
    inverse = f" That is the lower end for the {unit.quantity}." if unit and unit.is_inverse else ""
    return f"{band.subject('that background alone would give')} ({band.expected_kind}).{inverse}"


def model_independent_rows(model_independent: sc.ModelIndependent) -> Rows:
    expected = r"$S^{95}_\mathrm{exp}$"
    headings = {
        "region": "Region",
        "sigma_vis": r"$\sigma_\mathrm{vis}$ [fb]",
        "s95": r"$S^{95}_\mathrm{obs}$",
        "s95_expected": expected,
        "cl_b": r"$\mathrm{CL}_b$",
        "p0": "$p_0$",
        "z": "$Z$",
        "s95_lhc": r"$S^{95}_\mathrm{obs}$, LHC",
    }
    records, rows = model_independent.records(), []
    header: list[Any] = []
    for name in records[0]:
        header.append(md(headings[name].replace("95", f"{100 * model_independent.cl:.6g}")))
        header += ["−1σ", "+1σ"] * (name == "s95_expected")
    for record, each in zip(records, model_independent.regions, strict=True):
        band = each.s95_expected
        ends = {"s95_expected": [band.median, band.low_68, band.high_68]}
        rows.append([x for name, cell in record.items() for x in ends.get(name, [cell])])
    return Rows(header, rows)


def model_independent_note(model_independent: sc.ModelIndependent) -> Markup:
    blind = all(each.s95 is None for each in model_independent.regions)
    visible = r"$\sigma_\mathrm{vis}$ is {{which}} $S$ over the luminosity of {{size}} fb⁻¹. "
    return md(
        "$S$ is the {{level}} limit on signal events, by CLs, in each region alone. "
        + visible * bool(model_independent.luminosity)
        + "{{rest}}",
        size=as_typed(model_independent.luminosity),
        level=level(model_independent.cl),
        which="the expected" if blind else "the observed",
        rest=md(r"$\mathrm{CL}_b$ is taken at the limit, and $p_0$ is at most 0.5.") * (not blind),
    )


def excess_rows(runs: dict[str, sc.Excess]) -> Rows:
    names = r"$n_\mathrm{on}$", r"$n_\mathrm{off}$", r"$\alpha$"
    rows = [
        [
            *(name, count(each.n_on), count(each.n_off), each.alpha),
            *(Measured(each.excess, each.error), Decimals(each.significance)),
        ]
        for name, each in runs.items()
    ]
    return Rows(["Run", *map(md, names), "Excess", "Li and Ma significance"], rows)
