"""Lesson: the volume factor."""

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.lesson import (
    NOTHING,
    Prediction,
    Try,
    both_curves,
    contour_lines,
    figure,
    lesson,
    say,
)
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Band, Line, Rule
from countlab.ui import Control, Grid, Group, Inline, Presets, State, number
from stats_core.lessons import volume
from stats_core.lessons.volume import Banana, Comparison, Normal, OnOff, Slice, Surface


class VolumeState(State):
    model: param.Selector[str] = param.Selector(
        objects={"On/off": "on_off", "Normal": "normal", "Banana": "banana"}, label="Model"
    )
    n = param.Integer(9, bounds=(0, 200), label="n, counts on source")
    m = param.Integer(3, bounds=(0, 200), label="m, counts off source")
    t_on = param.Number(1, bounds=(0.1, 10), step=0.1, label="T, time on source")
    t_off = param.Number(1, bounds=(0.1, 10), step=0.1, label="U, time off source")
    s = param.Number(5, bounds=(0, 4000), softbounds=(0, 25), step=0.1, label="s, where to slice")
    sigma_s = param.Number(1, bounds=(0.2, 3), step=0.05, label=r"$\sigma_s$, width along s")
    sigma_b = param.Number(1, bounds=(0.2, 3), step=0.05, label=r"$\sigma_b$, width along b")
    rho = param.Number(0.8, bounds=(-0.99, 0.99), step=0.01, label="ρ, correlation")
    c = param.Number(1, bounds=(0, 2), step=0.05, label="c, bend")
    g = param.Number(0.5, bounds=(-1, 1), step=0.05, label="g, one-sided flare")
    h = param.Number(0.3, bounds=(-1, 0.6), step=0.05, label="h, two-sided flare")
    at = param.Number(1, bounds=(-12, 12), softbounds=(-4, 4), step=0.05, label="s, where to slice")


def make_surface(
    model: str,
    n: int,
    m: int,
    t_on: float,
    t_off: float,
    sigma_s: float,
    sigma_b: float,
    rho: float,
    c: float,
    g: float,
    h: float,
) -> Surface:
    if model == "on_off":
        return OnOff(n, m, t_on, t_off)
    return Normal(sigma_s, sigma_b, rho) if model == "normal" else Banana(c, g, h)


def make_slice(result: Comparison, s: float, at: float) -> Slice:
    axis = _s_axis(result)
    wanted = s if isinstance(result.surface, OnOff) else at
    return volume.slice_at(result.surface, np.clip(wanted, axis.low, axis.high))


def script(surface: Surface, cut: Slice) -> list[str]:
    return [
        f"surface = volume.{surface!r}",
        "result = volume.compare(surface)",
        f"cut = volume.slice_at(surface, s={cut.s!r})",
    ]


def _s_axis(result: Comparison) -> Axis:
    ends = [*result.profile.span(6), *result.marginal.span(6)]
    return Axis("s, signal", low=min(ends), high=max(ends))


def _marker(result: Comparison, cut: Slice) -> Rule:
    return Rule(x=cut.s, drags="s" if isinstance(result.surface, OnOff) else "at")


def joint_chart(result: Comparison, cut: Slice) -> Chart:
    b = result.contours[-1].y
    low, high = b.min() - np.ptp(b) / 20, b.max() + np.ptp(b) / 20
    ridge = Line(result.profile.x, result.ridge, colour=palette.PROFILE, label="Best b at each s")
    return Chart(
        x=_s_axis(result),
        y=Axis("b, background", low=low, high=high),
        title="The joint likelihood",
        layers=[contour_lines(result.contours), ridge, _marker(result, cut)],
    )


def slice_chart(cut: Slice) -> Chart:
    x = y = NOTHING
    if cut.width is not None:
        x = cut.best_b + cut.width * np.array([-0.5, -0.5, 0.5, 0.5])
        y = np.array([0.0, 1, 1, 0])
    area = Band(
        cut.curve.x, 0, cut.curve.scaled, colour=palette.MARGINAL, alpha=0.45, label="Area: $L_m$"
    )
    return Chart(
        x=Axis("b, background"),
        y=Axis("$L / L_p$", low=0, high=1.08),
        title=f"The slice at s = {cut.s:.3g}",
        layers=[area, Line(x, y, colour=palette.PROFILE, label="Box: $L_p$ × δb")],
    )


def width_chart(result: Comparison, cut: Slice) -> Chart:
    axis = _s_axis(result)
    s = width = NOTHING
    if result.approximation is not None and result.width is not None:
        s, width = result.approximation.x, result.width
        shown = np.clip(s, axis.low, axis.high) == s
        s, width = s[shown], width[shown]
    flared = isinstance(result.surface, Banana)
    low, high = (width.min(), width.max()) if width.size else (1, 1)
    return Chart(
        x=axis,
        y=Axis("δb", low=low / 2 if flared else 0, high=high * (2 if flared else 1.2), log=flared),
        title="The volume factor",
        layers=[Line(s, width, colour=palette.INK), _marker(result, cut)],
    )


def curves_chart(result: Comparison) -> Chart:
    s = product = fixed_s = fixed = NOTHING
    if (curve := result.approximation) is not None:
        # A curve that is cut short may lack its own peak.
        top = (result.marginal if result.touches_boundary else curve).log.max()
        s, product = curve.x, np.exp(curve.log - top)
    if isinstance(result.surface, Normal):
        curve = result.surface.fixed_b()
        fixed_s, fixed = curve.x, curve.scaled
    return Chart(
        x=_s_axis(result),
        y=Axis("Likelihood, peak 1", low=0, high=1.08),
        title="Profile and marginal likelihoods",
        layers=[
            *both_curves(result.profile, result.marginal),
            Line(s, product, colour=palette.INK, dash="dotted", width=1.3, label="$L_p$ × δb"),
            Line(fixed_s, fixed, colour=palette.MUTED, label="b fixed at 0"),
            Rule(x=result.marginal.area_limit, colour=palette.MARGINAL, width=1),
            Rule(x=result.profile.area_limit, colour=palette.PROFILE, width=1, dash="dashed"),
        ],
    )


def headline(result: Comparison) -> Markup:
    return say(
        "95% of the area lies below s = **{{p}}** for the {{profile}} and below s = **{{m}}** for "
        "the {{marginal}}. The profile keeps the height of each slice; the marginal keeps its "
        "area.",
        p=f"{result.profile.area_limit:.2f}",
        m=f"{result.marginal.area_limit:.2f}",
    )


def notice(result: Comparison, cut: Slice) -> Markup:
    box = "" if cut.width is None else " The box has width δb = {{width}} and area {{box}}."
    if result.touches_boundary:
        special = (
            "With no counts off the source, the best b reaches 0. From there on the slice has no "
            "rounded top to measure, so δb and the approximation are hidden."
        )
    elif isinstance(result.surface, Banana) and result.surface.g == result.surface.h == 0:
        special = "The ridge may bend, but δb is constant, so the two curves are one."
    elif isinstance(result.surface, Normal):
        special = (
            "δb is constant, so the two curves are one. Fixing b at 0 ignores the correlation, "
            "and gives a standard deviation of {{fixed}}."
        )
    else:
        special = "Compared with the profile, the marginal gains wherever δb is larger."
    return say(
        "- At s = {{s}} the best b is {{b}}. The slice has height {{height}} and area {{area}}."
        f"{box}\n- {special}\n"
        "- The {{profile}} peaks at {{p}} with standard deviation {{p_std}}; the {{marginal}} at "
        "{{m}} with {{m_std}}. Either one can be the wider.\n"
        "- The thin lines mark the 95% area limits. The marginal's is a credible limit, for a flat "
        "prior on s. The profile's only describes a curve.",
        s=number(cut.s),
        b=number(cut.best_b),
        height=number(cut.height),
        width=number(cut.width),
        box=number(cut.width and cut.width * cut.height),
        area=number(cut.area),
        fixed=number(result.surface.fixed_b().std) if isinstance(result.surface, Normal) else "",
        p=f"{result.profile.peak:z.2f}",
        m=f"{result.marginal.peak:z.2f}",
        p_std=f"{result.profile.std:.2f}",
        m_std=f"{result.marginal.std:.2f}",
    )


MATHS = r"""
The profile takes the best $b$ at each $s$. The marginal integrates over $b$, here with a flat
prior:

$$L_p(s) = L(s, \hat b_s), \qquad L_m(s) = \int L(s, b)\, db .$$

Treat the slice as a normal curve with curvature $H = -\partial^2 \ln L / \partial b^2$ at its top.
Then

$$L_m(s) \approx L_p(s)\, \delta b_s, \qquad \delta b_s = \sqrt{2\pi / H} .$$

**On/off counts.** $n$ is Poisson with mean $(s + b)T$, and $m$ with mean $bU$. With $A = T + U$ and
$q = n + m - As$,

$$\hat b_s = \frac{q + \sqrt{q^2 + 4Ams}}{2A},$$

$$H = \frac{n}{(s + \hat b_s)^2} + \frac{m}{\hat b_s^2} .$$

The marginal is an exact sum over how many of the $n$ counts are signal.

**Normal.** $\hat b_s = \rho \sigma_b s / \sigma_s$ and $\delta b = \sigma_b \sqrt{2\pi(1 -
\rho^2)}$. Both curves are $\exp(-s^2 / 2\sigma_s^2)$.

**Banana.** $\ln L = -s^2/2 - (b - cs^2)^2 / 2w^2$, with $w = 0.5 \exp(gs + hs^2/2)$. The profile is
a standard normal curve. The marginal is normal with mean $g/(1 - h)$ and variance $1/(1 - h)$. The
bend $c$ appears in neither.

The contours lie 0.5, 2 and 4.5 below the peak of $\ln L$.
"""

BEND_ONLY = {"model": "banana", "g": 0, "h": 0}

PAGE = lesson(
    path="/volume",
    title="The volume factor",
    question="What does the marginal likelihood know that the profile does not?",
    order=1,
    state=VolumeState,
    results={
        "surface": Inline(make_surface),
        "result": Inline(volume.compare),
        "cut": Inline(make_slice),
    },
    controls=[
        Presets({"Bend only": BEND_ONLY, "Flare": {"model": "banana"}, "No off counts": {"m": 0}}),
        "model",
        Group("", "s", "n", "m", "t_on", "t_off", when=lambda model: model == "on_off"),
        Control("at", when=lambda model: model != "on_off"),
        Group("", "rho", "sigma_s", "sigma_b", when=lambda model: model == "normal"),
        Group("", "c", "g", "h", when=lambda model: model == "banana"),
    ],
    setting="You want a signal s, but the data also depend on a background b. Slice the likelihood "
    "at one s. To **profile** is to report the top of that slice. To **marginalise** is to report "
    "its area, which is about its height times its width δb.",
    prediction=Prediction(
        "Bend the ridge into a banana, keeping its width along b. Do the two curves part?",
        {"They part": "part", "They agree": "agree"},
        right="agree",
        because="Both follow the ridge wherever it goes. Only a change of width parts them. "
        "Choose *Bend only* to see it.",
    ),
    headlines=[headline],
    figures=[
        Grid(
            figure("joint", "The joint likelihood: drag the marker", joint_chart, script),
            figure("curves", "Profile and marginal", curves_chart, script),
            figure("slice", "The slice at the marker", slice_chart, script),
            figure("width", "Its width δb: the volume factor", width_chart, script),
        )
    ],
    notice=notice,
    tries=[
        Try(
            "Take a normal likelihood", "Can any correlation part the curves?", {"model": "normal"}
        ),
        Try(
            "Bend the ridge", "Move c, then g, then h. Which of them move the marginal?", BEND_ONLY
        ),
        Try(
            "Watch the background only briefly",
            "Then lengthen U and raise m with it. What happens to the gap once b is well known?",
            {"m": 1, "t_off": 0.3},
        ),
    ],
    maths=MATHS,
    sources=[],
)
