"""Data against prediction: stacked processes under the observed counts, and their ratio."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

import stats_core as sc
from countlab.plots.axis import cut
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Band, Bars, ErrorBars, Layer, Line, Points, Rule, Segments, Steps
from countlab.plots.palette import MUTED, PROCESSES, SIGNAL
from stats_core.errors import choice
from stats_core.io.summary import count_interval
from stats_core.types import Floats

LOG_RATIO = 30
"""With more than this between the highest and the lowest value, an axis is logarithmic."""
_ROOMY = 40
"""The places that have room for a full dot each, and for lines between them."""
_RATIO_REACH = (0.02, 3.0)
"""The least and the most that the ratio's axis reaches beyond 1."""


def prediction_chart(
    yields: sc.Yields, channel: str | None = None, *, by: str = "bin", log: bool | None = None
) -> Chart:
    """The stacked processes with their error band, the counts, and the ratio of the two.

    Parameters
    ----------
    yields
        From `stats_core.yields`.
    channel
        The name of the one channel to show. By default all stand side by side.
    by
        Whether each column is a "bin", or the sum of a "channel".
    log
        Whether the events are on a log scale. By default they are if their range is wide.
    """
    events, part, x, dividers = _columns(yields, channel, choice("by", by, ("bin", "channel")))
    n, total, error = events.observed[part], events.total.value[part], events.total.error[part]
    edges, backgrounds = np.arange(len(n) + 1) + 0.5, events.backgrounds.items()
    layers = stacked({name: each.value[part] for name, each in backgrounds}, span=1)
    at, background = edges[1:] - 0.5, events.background.value[part]
    highest = total + np.nan_to_num(error, posinf=0)
    if yields.mu:
        label = rf"Signal, $\mu$ = {yields.mu:.3g}"
        layers.append(Bars(at, total, 1, background, colour=SIGNAL, label=label, alpha=0.8))
    elif (signal := events.unit_signal[part]).any():
        label, highest = r"With signal, $\mu$ = 1", np.maximum(highest, background + signal)
        outline = Steps(edges, background + signal).outline()
        layers.append(Line(*outline, colour=SIGNAL, dash="dashed", label=label))
    layers += [_band(total, error), *dividers, *observed(n)]
    title = yields.title().replace("mu =", r"$\mu$ =") + (f": {cut(channel)}" if channel else "")
    return Chart(
        layers, x, events_axis(total, highest, n, log), title, _ratio(n, total, error, dividers)
    )


def stacked(backgrounds: Mapping[str, Floats], span: float = 0.8) -> list[Layer]:
    """Bars at 1, 2, ... with the first process on top. If there are many, minor ones are merged."""
    whole = np.maximum(sum(map(np.abs, backgrounds.values())), 1e-300)
    # By share and not by size, since control regions would outweigh the signal regions.
    ranked = sorted(backgrounds, key=lambda name: -(np.abs(backgrounds[name]) / whole).sum())
    minor = set(ranked[len(PROCESSES) - 1 :] if len(ranked) > len(PROCESSES) else ())
    # Colours go by name, so that a process keeps its own before and after a fit.
    colours = dict(zip(sorted(backgrounds.keys() - minor), PROCESSES, strict=False))
    major = (name for name in backgrounds if name in colours)
    parts = [(cut(name, 30), colours[name], backgrounds[name]) for name in major]
    if minor:
        rest = np.sum([backgrounds[name] for name in ranked if name in minor], axis=0)
        parts.append(("Other backgrounds", PROCESSES[-1], rest))
    layers: list[Layer] = []
    # Negative events lower the foot of the stack, so that it still ends at the total.
    top = sum(events.clip(max=0) for _, _, events in parts)
    for label, colour, events in reversed(parts):  # a log scale shows small ones at the bottom
        base, top = top, top + events.clip(0)
        if events.any():
            at = np.arange(len(top)) + 1
            layers.append(Bars(at, top, span, base, colour=colour, label=label))
    return layers


def observed(n: Floats, scale: Floats | None = None) -> list[Layer]:
    """The counts at 1, 2, ... that are not NaN, with their Poisson intervals, over `scale`."""
    values = np.array([n, *count_interval(n)])
    if scale is not None:
        values = values / np.where(scale > 0, scale, np.nan)
    at = np.flatnonzero(~np.isnan(values[0]))
    size = dot_size(len(n))
    width = 0.2 * size
    return [
        Points(at + 1, values[0, at], size=size, width=width, label="Observed"),
        ErrorBars(at + 1, *values[1:, at], width=width, label="Observed"),
    ]


def dot_size(places: int) -> int:
    return 7 if places <= _ROOMY else 3


def events_axis(total: Floats, highest: Floats, n: Floats, log: bool | None = None) -> Axis:
    """An axis that holds a prediction, which reaches `highest`, and the counts."""
    top = max(highest.max(), np.nan_to_num(count_interval(n)[1]).max()) or 1.0
    positive = np.concatenate([total[total > 0], n[n > 0]])
    lowest = max(positive.min(initial=top), 1e-7 * top)
    if log is None:
        log = bool(highest.max() > LOG_RATIO * lowest)
    return Axis("Events", lowest / 10, 2 * top, log=True) if log else Axis("Events", 0, 1.08 * top)


def _columns(
    yields: sc.Yields, channel: str | None, by: str
) -> tuple[sc.Prediction, slice, Axis, list[Layer]]:
    """What the columns hold, which of them are shown, their axis, and lines between channels."""
    names = yields.channels.names
    events, sizes = (
        (yields.bins, yields.sizes) if by == "bin" else (yields.channels, [1] * len(names))
    )
    ends = np.cumsum([0, *sizes])
    if channel is not None:
        index = names.index(choice("channel", channel, names))
        part = slice(ends[index], ends[index + 1])
        x = Axis.columns(events.names[part], by.capitalize())
        if sizes[index] > 1:
            step = -(-sizes[index] // 15)
            x = replace(x, label="Bin", ticks={i + 1: str(i) for i in range(0, sizes[index], step)})
        return events, part, x, []
    if len(names) == 1 < sizes[0]:
        return _columns(yields, names[0], by)
    ticks = dict(zip(((ends[:-1] + ends[1:] + 1) / 2).tolist(), map(cut, names), strict=True))
    divided = ends[1:-1] if len(names) < min(ends[-1], _ROOMY) else ()
    lines: list[Layer] = [Rule(x=at + 0.5, colour=MUTED, width=1, dash="dotted") for at in divided]
    return (
        events,
        slice(None),
        replace(Axis.columns(events.names, by.capitalize()), ticks=ticks),
        lines,
    )


def _band(centre: Floats, error: Floats) -> Band:
    edges, low, high = np.arange(len(centre) + 1) + 0.5, centre - error, centre + error
    return Band(edges, low, high, steps=True, hatched=True, alpha=0.7, label="Uncertainty")


def _ratio(n: Floats, total: Floats, error: Floats, dividers: list[Layer]) -> Chart:
    """The counts over the prediction. A count beyond the axis is an arrow at its edge."""
    divisor = np.where(total > 0, total, np.nan)
    ratio, relative = n / divisor, error / divisor
    spread = np.concatenate([np.abs(ratio - 1), relative, 1 / np.sqrt(divisor.clip(4))])
    reach = float(np.clip(1.25 * spread[np.isfinite(spread)].max(initial=0), *_RATIO_REACH))
    beyond = np.flatnonzero((ratio > 1 + reach) | (n > 0) & (total <= 0)) + 1
    layers = [
        _band(1 + 0 * divisor, relative),
        Rule(y=1, colour=MUTED, width=1),
        *dividers,
        *observed(n, total),
        Segments(beyond, 1 + 0.6 * reach, beyond, 1 + reach, arrows=True, width=1.3),
    ]
    return Chart(layers, y=Axis("Data / pred.", max(1 - reach, 0), 1 + reach))
