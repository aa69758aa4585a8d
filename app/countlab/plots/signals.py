"""The figures of a grid of signal points: limits against a mass, and exclusion contours."""

import numpy as np

import stats_core as sc
from countlab.plots.axis import Axis, literal
from countlab.plots.chart import Chart
from countlab.plots.layers import Band, Layer, Line, Points
from countlab.plots.palette import BACKGROUND, BAND_68, BAND_95, MUTED, SIGNAL
from stats_core.report.numbers import level
from stats_core.types import Floats


def signals_chart(limits: sc.SignalLimits) -> Chart:
    """Contours for two coordinates, and otherwise the limits against the one."""
    return contour_chart(limits) if len(limits.coordinates) == 2 else mass_chart(limits)


def mass_chart(limits: sc.SignalLimits) -> Chart:
    """The limit and its band against one coordinate, with the theory and the excluded range."""
    which = "expected" if limits.blind else "observed"
    ranges, [(name, places)] = limits.excluded_ranges(which), limits.coordinates.items()
    order, ones = places.argsort(), np.ones(len(places))
    label, theory, error = limits.theory or (r"$\mu$", ones, 0 * ones)

    def curve(which: str) -> Floats:
        values = (theory * limits.curve(which))[order]
        return np.where(np.isfinite(values), values, np.nan)

    x, seen = places[order], curve(which)
    low, high = curve("-2 sigma"), curve("+2 sigma")
    every = np.concatenate([low, high, seen, theory])
    bottom, top = np.nanmin(every[every > 0]) / 2, np.nanmax(every) * 2
    edges = np.array([[*each, np.nan] for each in ranges]).ravel()
    shaded = "Expected to be excluded" if limits.blind else "Excluded"
    layers: list[Layer] = [
        Band(edges, bottom, top, colour=MUTED, alpha=0.12, label=shaded),
        Band(x, low, high, colour=BAND_95, alpha=1, label="95% expected"),
        Band(
            x,
            curve("-1 sigma"),
            curve("+1 sigma"),
            colour=BAND_68,
            alpha=0.85,
            label="68% expected",
        ),
        Line(x, curve("expected"), dash="dashed", label="Median expected"),
        Band(x, (theory - error)[order], (theory + error)[order], colour=SIGNAL),
        Line(x, theory[order], colour=SIGNAL, label="Theory" if limits.theory else r"$\mu = 1$"),
    ]
    if not limits.blind:
        layers += [Line(x, seen, width=2.5, label="Observed"), Points(x, seen)]
    return Chart(
        layers,
        x=Axis(literal(name), x[0], x[-1]),
        y=Axis(
            f"Upper limit on {literal(label) if limits.theory else label}", bottom, top, log=True
        ),
        title=f"Upper limits at {level(limits.cl)} (CLs)",
    )


def contour_chart(limits: sc.SignalLimits) -> Chart:
    """Where the observed and the expected limits on mu are 1, over the points that were tested."""

    def contour(*names: str) -> tuple[Floats, Floats]:
        gap = np.full((1, 2), np.nan)
        lines = [part for name in names for line in limits.contours(name) for part in (line, gap)]
        x, y = np.concatenate([gap, *lines]).T
        return x, y

    layers: list[Layer] = [
        Line(
            *contour("-1 sigma", "+1 sigma"),
            colour=BAND_68,
            dash="dotted",
            label=r"Expected $\pm 1\sigma$",
        ),
        Line(*contour("expected"), dash="dashed", label="Expected"),
    ]
    (across, x), (up, y) = limits.coordinates.items()
    out = limits.curve("expected" if limits.blind else "observed") <= 1
    size, shaded = (
        (5 if len(x) < 500 else 1.5),
        "Expected to be excluded" if limits.blind else "Excluded",
    )
    points = [
        Points(x[out], y[out], colour=BACKGROUND, size=size, label=shaded),
        Points(x[~out], y[~out], colour=MUTED, size=size, hollow=True, label="Not excluded"),
    ]
    if not limits.blind:
        layers.append(Line(*contour("observed"), colour=SIGNAL, width=2.5, label="Observed"))
    return Chart(
        [*points, *layers],
        x=Axis(literal(across)),
        y=Axis(literal(up)),
        title=f"Exclusion at {level(limits.cl)} (CLs)",
    )
