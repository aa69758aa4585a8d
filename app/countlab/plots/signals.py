"""The figures of a grid of signal points: limits against a mass, and exclusion contours."""

from itertools import product
from typing import get_args

import numpy as np

import stats_core as sc
from countlab.plots.axis import MARGIN, Axis, cut, literal, with_gaps
from countlab.plots.chart import Chart
from countlab.plots.layers import Band, Layer, Line, Points, Shape
from countlab.plots.palette import (
    BACKGROUND,
    BAND_68,
    BAND_95,
    GOOD,
    MARGINAL,
    MUTED,
    PROFILE,
    SIGNAL,
)
from stats_core.report.numbers import level, raised
from stats_core.types import Floats

_REGION_COLOURS = (BACKGROUND, MARGINAL, GOOD, PROFILE, SIGNAL, MUTED)
_CROWDED = 500
"""With more points than this, their markers are small."""


def signals_chart(limits: sc.SignalLimits) -> Chart:
    """Contours for two coordinates, and otherwise the limits against the one.

    Parameters
    ----------
    limits
        From `signal_limits` or `best_regions`.
    """
    return contour_chart(limits) if len(limits.axes) == 2 else mass_chart(limits)


def mass_chart(limits: sc.SignalLimits) -> Chart:
    """The limit and its band against one coordinate, with the theory and the excluded range.

    Parameters
    ----------
    limits
        For points along one coordinate.
    """
    which, shaded = _headline(limits)
    ranges, [(name, places)] = limits.excluded_ranges(which), limits.axes.items()
    order, ones = places.argsort(), np.ones(len(places))
    label, theory, error = limits.theory or (r"$\mu$", ones, 0 * ones)

    def curve(which: str) -> Floats:
        return np.asarray(theory * with_gaps(limits.curve(which)))[order]

    x, seen, low = places[order], curve(which), curve("-2 sigma")
    # An infinite upper edge is no gap: it runs off the top.
    high_68, high_95 = ((theory * limits.curve(f"+{k} sigma"))[order] for k in (1, 2))
    every = with_gaps(np.concatenate([low, curve("expected"), high_68, high_95, seen, theory]))
    bottom, top = np.nanmin(every[every > 0]) / 2, np.nanmax(every) * 2
    edges = np.array([[*each, np.nan] for each in ranges]).ravel()
    layers: list[Layer] = [
        Band(edges, bottom, top, colour=MUTED, alpha=0.12, label=shaded),
        Band(x, low, high_95, colour=BAND_95, alpha=1, label="95% expected"),
        Band(x, curve("-1 sigma"), high_68, colour=BAND_68, alpha=0.85, label="68% expected"),
        Line(x, curve("expected"), dash="dashed", label="Median expected"),
        Band(x, (theory - error)[order], (theory + error)[order], colour=SIGNAL),
        Line(x, theory[order], colour=SIGNAL, label="Theory" if np.ptp(theory) else r"$\mu = 1$"),
    ]
    if not limits.blind:
        size = 6 if len(x) < _CROWDED / 10 else 1.5
        layers += [Line(x, seen, width=2.5, label="Observed"), Points(x, seen, size=size)]
    quantity = _label(label) if limits.theory else label
    return Chart(
        layers,
        x=Axis(_label(name), x[0], x[-1], log=limits.scales[name].log),
        y=Axis(f"Upper limit on {quantity}", bottom, top, log=True),
        title=_title("Upper limits", limits),
    )


def contour_chart(limits: sc.SignalLimits) -> Chart:
    """Where the observed and the expected limits on mu are 1, over the points that were tested.

    Parameters
    ----------
    limits
        For points in a plane of two coordinates.
    """
    band = _contour(limits, "-1 sigma", "+1 sigma")
    lines = [
        Line(*band, colour=GOOD, dash="dotted", label=r"Expected $\pm 1\sigma$"),
        Line(*_contour(limits, "expected"), dash="dashed", label="Expected"),
    ]
    if not limits.blind:
        lines.append(
            Line(*_contour(limits, "observed"), colour=SIGNAL, width=2.5, label="Observed")
        )
    (x, y), (which, shaded) = limits.axes.values(), _headline(limits)
    out, size = limits.curve(which) <= 1, 5 if len(x) < _CROWDED else 1.5
    points = [
        Points(x[out], y[out], colour=BACKGROUND, size=size, label=shaded),
        Points(x[~out], y[~out], colour=MUTED, size=size, hollow=True, label="Not excluded"),
    ]
    return _plane([*points, *lines], limits, "Exclusion")


def region_chart(limits: sc.SignalLimits) -> Chart:
    """Which region is the best for each point, with the edge of what is excluded.

    Parameters
    ----------
    limits
        From `best_regions`, for points in a plane of two coordinates.
    """
    which, _ = _headline(limits)
    edge = Line(*_contour(limits, which), label=f"{which.capitalize()} exclusion")
    (x, y), regions = limits.axes.values(), np.array([each.region for each in limits.points])
    marks = [*product((False, True), get_args(Shape), _REGION_COLOURS)]
    layers: list[Layer] = []
    for index, name in enumerate(sorted(set(regions.tolist()) - {""})):
        (hollow, shape, colour), own = marks[index % len(marks)], regions == name
        size = 9 if len(x) < _CROWDED else 3
        layers.append(
            Points(
                x[own],
                y[own],
                colour=colour,
                shape=shape,
                hollow=hollow,
                size=size,
                label=cut(name),
            )
        )
    return _plane([*layers, edge], limits, "Best expected region")


def _headline(limits: sc.SignalLimits) -> tuple[str, str]:
    """The curve that says what is excluded, and the label of that."""
    return ("expected", "Expected to be excluded") if limits.blind else ("observed", "Excluded")


def _contour(limits: sc.SignalLimits, *names: str) -> tuple[Floats, Floats]:
    gap = np.full((1, 2), np.nan)
    lines = [part for name in names for line in limits.contours(name) for part in (line, gap)]
    x, y = np.concatenate([gap, *lines]).T
    return x, y


def _plane(layers: list[Layer], limits: sc.SignalLimits, subject: str) -> Chart:
    across, up = (_axis(name, limits) for name in limits.axes)
    return Chart(layers, x=across, y=up, title=_title(subject, limits))


def _axis(name: str, limits: sc.SignalLimits) -> Axis:
    places = (scale := limits.scales[name]).along(limits.axes[name])
    ends = np.array([places.min(), places.max()]) + np.array([-MARGIN, MARGIN]) * np.ptp(places)
    low, high = scale.back(ends).tolist()
    return Axis(_label(name), low, high, log=scale.log)


def _label(heading: str) -> str:
    return literal(raised(heading))


def _title(subject: str, limits: sc.SignalLimits) -> str:
    asymptotic = all(each.method in ("", "asymptotic") for each in limits.points)
    return f"{subject} at {level(limits.cl)} ({limits.kind}{', asymptotic' * asymptotic})"
