"""A test statistic's distribution under both hypotheses, with the observed value's tails."""

from collections.abc import Iterator

import numpy as np

import stats_core as sc
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Band, Layer, Line, Points, Rule, Shape, Stems, Steps
from countlab.plots.palette import BACKGROUND, SIGNAL
from stats_core.numerics import ties
from stats_core.types import Floats

SYMBOLS = {
    "qm_prime": "$q'_m$",
    "qm": "$q_m$",
    "qp": "$q_p$",
    "q0": "$q_0$",
    "qmu": "$q_1$",
    "qtilde": r"$\tilde{q}_1$",
}
HYPOTHESES = (("Background only", BACKGROUND), ("Signal + background", SIGNAL))
LOG_FLOOR = 1e-5

_TWO_SIDED = ("qm_prime", "qm", "qp")
# Stems of the two hypotheses stand at the same places, so the thin one goes on the thick one.
_STEM_WIDTHS = (3.6, 1.6)


def symbol_at_any_mu(statistic: str) -> str:
    return SYMBOLS[statistic].replace("_1", r"_\mu")


def distribution_chart(
    spectrum: sc.Spectrum,
    statistic: str,
    observed: float | None = None,
    *,
    log: bool = False,
    title: str = "",
    drags: str = "",
) -> Chart:
    """Draw the spectrum of a test of mu = 1. Dragging the marker sets the parameter `drags`."""
    cut, one_sided = np.nan if observed is None else observed, statistic not in _TWO_SIDED
    layers = [
        *_layers(spectrum, 0, (cut, np.inf) if one_sided else (-np.inf, cut), one_sided),
        Rule(x=observed, drags=drags, label="Observed"),
        *_layers(spectrum, 1, (cut, np.inf), one_sided),
    ]
    every = [m for m in (spectrum.exact, spectrum.toys, spectrum.asymptotic) if m is not None]
    peak = max(max(m.each.max(initial=LOG_FLOOR), m.at_zero.max()) for m in every)
    height = "Probability" if spectrum.discrete else "Probability per bin"
    return Chart(
        layers,
        x=_across(spectrum, statistic, observed),
        y=Axis(height, LOG_FLOOR, 3 * peak, log=True) if log else Axis(height, 0, 1.08 * peak),
        title=title,
    )


def _across(spectrum: sc.Spectrum, statistic: str, observed: float | None) -> Axis:
    """Leave room on both sides, so that nothing at q = 0 hides behind the frame."""
    extra = [observed] if statistic in _TWO_SIDED else [observed, 0]
    low, high = Axis().fitted(np.append(spectrum.q, np.array(extra, float)), margin=0).ends
    room = 0.025 * (high - low)
    return Axis(SYMBOLS[statistic], low - room, high + room)


def _layers(
    spectrum: sc.Spectrum, row: int, tail: tuple[float, float], one_sided: bool
) -> Iterator[Layer]:
    name, colour = HYPOTHESES[row]
    q, best = spectrum.q, (spectrum.exact or spectrum.toys).each[row]
    outline = f"{name}, {'exact' if spectrum.exact else 'toys'}"
    shaded = f"{name}, tail"
    if spectrum.discrete:
        places, width = q, _STEM_WIDTHS[row]
        inside = (ties.highest_tie(q) >= tail[0]) & (ties.lowest_tie(q) <= tail[1])
        yield Stems(q, best, colour=colour, label=outline, width=width, alpha=0.38)
        yield Stems(q[inside], best[inside], colour=colour, label=shaded, width=width)
    else:
        places = (q[1:] + q[:-1]) / 2
        yield Band(*_cut(q, best, tail), steps=True, colour=colour, label=shaded, alpha=0.35)
        yield Steps(q, best, colour=colour, label=outline, width=1.5)
    if spectrum.asymptotic:
        curve, text = spectrum.asymptotic.each[row], f"{name}, asymptotic"
        yield Line(places, curve, colour=colour, label=text, dash="dashed", width=1.3)
    if spectrum.exact:
        toys, text = spectrum.toys.each[row], f"{name}, toys"
        seen = toys > 0
        shape: Shape = "square" if row else "circle"
        yield Points(places[seen], toys[seen], colour=colour, label=text, size=2.5, shape=shape)
    if one_sided:
        mass, text = (spectrum.exact or spectrum.toys).at_zero[row], f"{name}, mass at zero"
        yield Points(0, mass, colour=colour, label=text, shape="diamond", size=13)


def _cut(edges: Floats, heights: Floats, tail: tuple[float, float]) -> tuple[Floats, float, Floats]:
    """Return the bins within a tail, with the one that holds its end cut there."""
    inside = np.flatnonzero((edges[1:] > tail[0]) & (edges[:-1] < tail[1]))
    return np.clip(edges[np.append(inside, inside[-1:] + 1)], *tail), 0.0, heights[inside]
