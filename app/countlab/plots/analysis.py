"""The figures of an analysis with several channels: its yields, tests and limits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

import stats_core as sc
from countlab.plots.axis import literal
from countlab.plots.chart import Axis, Chart
from countlab.plots.distributions import distribution_chart, symbol_at_any_mu
from countlab.plots.layers import Bars, Points, Segments
from countlab.plots.palette import BAND_68, BAND_95, PROFILE, SIGNAL
from countlab.plots.predictions import LOG_RATIO, dot_size, events_axis, observed, stacked
from countlab.plots.strength import limit_axis
from stats_core.io.summary import Stack
from stats_core.report.numbers import level


def yields_chart(stack: Stack) -> Chart:
    """The nominal processes stacked in each channel, under the observed counts."""
    layers = stacked(stack.backgrounds)
    total = background = sum(stack.backgrounds.values(), np.zeros(len(stack.n)))
    if stack.signal is not None and stack.signal.any():
        x, total = np.arange(len(total)) + 1, background + stack.signal
        label = r"Signal, $\mu = 1$"
        layers.append(Bars(x, total, base=background, colour=SIGNAL, label=label, alpha=0.8))
    return Chart(
        [*layers, *observed(stack.n)],
        x=Axis.columns(stack.channels),
        y=events_axis(total, total, stack.n),
        title="Yields and observations",
    )


def limits_chart(
    limits: Sequence[tuple[str, sc.ExpectedLimits]], *, in_events: bool = False
) -> Chart:
    """Each named limit with its expected bands, side by side."""
    x = np.arange(len(limits)) + 1.0
    values = np.array(
        [[*_observed(limit), *limit.expected] for _, limit in limits],
        dtype=float,
    ).reshape(-1, 7)
    if in_events:
        label = "Upper limit, in events"
        values *= np.array([[limit.signal] for _, limit in limits])
    else:
        unit = common_unit(limit for _, limit in limits)
        label, scale = limit_axis(unit, values[np.isfinite(values)].max(initial=0))
        values /= scale
    seen, lhc = values.T[:2]
    low_95, low_68, median, high_68, high_95 = band = np.nan_to_num(values.T[2:], posinf=np.inf)
    replaced = np.isfinite(lhc)
    log = bool(low_95.size and 0 < LOG_RATIO * low_95.min() < band[np.isfinite(band)].max())
    return Chart(
        [
            Bars(x, high_95, base=low_95, colour=BAND_95, label="95% expected"),
            Bars(x, high_68, base=low_68, colour=BAND_68, label="68% expected"),
            Segments(x - 0.4, median, x + 0.4, median, dash="dashed", label="Median expected"),
            Points(x, seen, size=dot_size(len(x)), label="Observed"),
            Points(
                x[replaced], lhc[replaced], colour=PROFILE, shape="cross", label="LHC convention"
            ),
        ],
        x=Axis.columns([name for name, _ in limits]),
        y=Axis(label, log=True) if log else Axis(label, 0),
        title=" and ".join(dict.fromkeys(_kind(limit) for _, limit in limits)),
    )


def common_unit(limits: Iterable[sc.ExpectedLimits]) -> sc.Unit | None:
    units = {limit.experiment.unit for limit in limits}
    return units.pop() if len(units) == 1 else None


def _observed(limit: sc.ExpectedLimits) -> tuple[float | None, float | None]:
    """The observed limit, and beside a statistics-only one the value that it replaces."""
    if not (limit.seen and limit.lhc.seen):
        return None, None
    return limit.seen.value, limit.lhc.seen.value if limit.statistics_only else None


def _kind(limit: sc.ExpectedLimits) -> str:
    return (
        f"Upper limits at {level(limit.cl)} ({sc.RULES[limit.rule]}, {limit.expected_kind} bands)"
    )


def tested_chart(test: sc.Significance | sc.HypothesisTest, spectrum: sc.Spectrum) -> Chart:
    """The distributions behind a test of any mu, with the observed value."""
    log = isinstance(test, sc.Significance) or bool(spectrum.toys.at_zero.any())
    title = "Significance test" if isinstance(test, sc.Significance) else "Test of a signal"
    if test.statistic != "q0":
        name = literal(unit.of_mu) if (unit := test.experiment.unit) else r"$\mu$"
        title += f" ({name} = {test.mu:g})"
    chart = distribution_chart(spectrum, test.statistic, test.q, log=log, title=title)
    return replace(chart, x=replace(chart.x, label=symbol_at_any_mu(test.statistic)))
