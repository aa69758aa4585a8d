"""The figures of an analysis with several channels: its yields, tests and limits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import stats_core as sc
from countlab.plots.axis import literal
from countlab.plots.chart import Axis, Chart
from countlab.plots.distributions import distribution_chart
from countlab.plots.layers import Bars, ErrorBars, Layer, Points, Segments
from countlab.plots.palette import BACKGROUND, BAND_68, BAND_95, PROFILE, SIGNAL
from stats_core.io.summary import Stack
from stats_core.report.numbers import level

_STACK_COLOURS = (BACKGROUND, "#92dadd", "#964a8b", "#b9ac70", "#9c9ca1")
_LOG_RATIO = 30
_ROOMY = 40
"""The places that have room for a full dot each."""


def yields_chart(stack: Stack) -> Chart:
    """The nominal processes stacked in each channel, under the observed counts."""
    x = np.arange(len(stack.channels)) + 1.0
    processes = [(literal(name), events) for name, events in stack.backgrounds.items()]
    if len(processes) > len(_STACK_COLOURS):
        *processes, _ = processes[: len(_STACK_COLOURS)]
        rest = list(stack.backgrounds.values())[len(processes) :]
        processes.append(("Other backgrounds", np.sum(rest, axis=0)))
    layers: list[Layer] = []
    top = np.zeros_like(x)
    # The smallest goes at the bottom, where a log scale shows it.
    for (name, events), colour in reversed(list(zip(processes, _STACK_COLOURS, strict=False))):
        base, top = top, top + events
        layers.append(Bars(x, top, base=base, colour=colour, label=name, alpha=0.8))
    if stack.signal is not None:
        base, top = top, top + stack.signal
        layers.append(Bars(x, top, base=base, colour=SIGNAL, label=r"Signal, $\mu = 1$", alpha=0.7))
    layers += [
        Points(x, stack.n, size=_dot_size(len(x)), label="Observed"),
        ErrorBars(x, *stack.interval, label="Observed"),
    ]
    highest, lowest = np.nanmax([top, stack.interval[1]]), top[top > 0].min(initial=np.inf)
    log = bool(top.max() > _LOG_RATIO * lowest)
    y = Axis("Events", lowest / 10, 2 * highest, log=True) if log else Axis("Events", 0)
    return Chart(layers, x=Axis.columns(stack.channels), y=y, title="Yields and observations")


def _dot_size(places: int) -> int:
    return 8 if places <= _ROOMY else 3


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
        values *= np.array([[limit.signal] for _, limit in limits])
    observed, lhc = values.T[:2]
    low_95, low_68, median, high_68, high_95 = np.nan_to_num(values.T[2:])
    replaced = np.isfinite(lhc)
    label = "Upper limit, in events" if in_events else r"Upper limit on $\mu$"
    log = bool(low_95.size and 0 < _LOG_RATIO * low_95.min() < high_95.max())
    return Chart(
        [
            Bars(x, high_95, base=low_95, colour=BAND_95, label="95% expected"),
            Bars(x, high_68, base=low_68, colour=BAND_68, label="68% expected"),
            Segments(x - 0.4, median, x + 0.4, median, dash="dashed", label="Median expected"),
            Points(x, observed, size=_dot_size(len(x)), label="Observed"),
            Points(
                x[replaced], lhc[replaced], colour=PROFILE, shape="cross", label="LHC convention"
            ),
        ],
        x=Axis.columns([name for name, _ in limits]),
        y=Axis(label, log=True) if log else Axis(label, 0),
        title=" and ".join(dict.fromkeys(_kind(limit) for _, limit in limits)),
    )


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
        title += rf" ($\mu$ = {test.mu:g})"
    chart = distribution_chart(spectrum, test.statistic, test.q, log=log, title=title)
    return replace(chart, x=replace(chart.x, label=chart.x.label.replace("_1", r"_\mu")))
