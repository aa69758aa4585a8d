"""Lesson: the Neyman–Scott problem."""

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.lesson import (
    Prediction,
    Try,
    both_curves,
    chance,
    contour_lines,
    figure,
    lesson,
    say,
    seed_parameter,
)
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Line, Points, Rule
from countlab.ui import Control, Grid, Inline, Rows, State, Table
from stats_core.lessons import neyman_scott
from stats_core.lessons.neyman_scott import NoiseFit

MOST = 10_000


class NeymanScottState(State):
    sources = param.Integer(50, bounds=(1, MOST), label="N, sources")
    repeats = param.Integer(2, bounds=(2, 20), label="k, repeats of each")
    sigma = param.Number(1, bounds=(0.1, 5), step=0.1, label="σ, true noise level")
    seed = seed_parameter(2)  # a typical sample: that of seed 1 scatters 15% less than σ


def measure(sources: int, repeats: int, sigma: float, seed: int) -> NoiseFit:
    return neyman_scott.simulate(sources, repeats, sigma, rng=seed)


def measure_all(repeats: int, sigma: float, seed: int) -> NoiseFit:
    return measure(MOST, repeats, sigma, seed)


def script(sources: int, repeats: int, sigma: float, seed: int) -> list[str]:
    return [
        f"{sigma = }",
        f"fit = neyman_scott.simulate({sources=}, {repeats=}, sigma=sigma, rng={seed})",
        f"long_run = neyman_scott.simulate({MOST}, {repeats=}, sigma=sigma, rng={seed})",
    ]


def curves_chart(fit: NoiseFit, sigma: float) -> Chart:
    low = min(0.4 * sigma, 0.8 * fit.profile.interval[0])
    high = max(1.4 * sigma, min(1.2 * fit.marginal.interval[1], 4 * fit.marginal.estimate))
    return Chart(
        x=Axis("σ, noise level", low=low, high=high),
        y=Axis("Likelihood, peak 1", low=0, high=1.08),
        title="All the sources pooled",
        layers=[
            *both_curves(fit.profile.curve, fit.marginal.curve),
            Rule(x=sigma, dash="dotted", label="True σ"),
        ],
    )


def running_chart(fit: NoiseFit, long_run: NoiseFit, sigma: float) -> Chart:
    steps, profile, marginal = long_run.steps, long_run.profile, long_run.marginal
    return Chart(
        x=Axis("Sources so far", low=0.9, high=1.2 * MOST, log=True),
        y=Axis("Estimate of σ", low=0, high=1.1 * max(sigma, marginal.running.max())),
        title="The estimates as sources are added",
        layers=[
            Rule(y=sigma * marginal.limit_ratio, colour=palette.MARGINAL, width=1, dash="dotted"),
            Rule(y=sigma * profile.limit_ratio, colour=palette.PROFILE, width=1, dash="dotted"),
            Line(steps, marginal.running, colour=palette.MARGINAL, width=3, label="Marginal"),
            Line(steps, profile.running, colour=palette.PROFILE, dash="dashed", label="Profile"),
            Points(fit.steps[-1], fit.marginal.estimate, colour=palette.MARGINAL, size=10),
            Points(fit.steps[-1], fit.profile.estimate, colour=palette.PROFILE, size=10),
        ],
    )


def source_chart(fit: NoiseFit) -> Chart:
    row = fit.data[0]
    # For a pair, the outer contour runs on to 15 times the best σ and would dwarf the others.
    high = min(1.05 * fit.contours[-1].x.max(), 6 * row.std())
    ridge = np.array([0, high]), np.full(2, row.mean())
    return Chart(
        x=Axis("σ, noise level", low=0, high=high),
        y=Axis("μ, this source's brightness"),
        title="The joint likelihood of one source",
        layers=[
            contour_lines(fit.contours),
            Line(*ridge, colour=palette.PROFILE, label="Best μ at each σ"),
        ],
    )


def scores(fit: NoiseFit) -> Rows:
    both = fit.profile, fit.marginal
    return Rows(
        ["Quantity", "Profile", "Marginal"],
        [
            ["Estimate of σ from these data", *(each.estimate for each in both)],
            ["Nominal 95% interval, from", *(each.interval[0] for each in both)],
            ["Nominal 95% interval, to", *(each.interval[1] for each in both)],
            ["How often such intervals hold σ", *(chance(each.coverage) for each in both)],
            ["Mean estimate / σ at this N", *(each.mean_ratio for each in both)],
            ["Estimate / σ as N → ∞", *(each.limit_ratio for each in both)],
        ],
    )


def headline(fit: NoiseFit, sigma: float) -> Markup:
    return say(
        "The true σ is {{sigma}}. With ever more sources the {{marginal}} estimate tends to "
        "**{{m}}**, but the {{profile}} estimate tends to **{{p}}**.",
        sigma=f"{sigma:g}",
        m=f"{sigma * fit.marginal.limit_ratio:.3f}",
        p=f"{sigma * fit.profile.limit_ratio:.3f}",
    )


def notice(fit: NoiseFit, repeats: int) -> Markup:
    return say(
        "- A source's best μ is the mean of its own {{k}} measurements, so it sits closer to them "
        "than the true μ does. The {{profile}} takes that close fit for low noise.\n"
        "- One source's contours fan out: a larger σ leaves more room for μ. The {{marginal}} "
        "counts that room, once for every source.\n"
        "- Each new source brings a new unknown, so the error never fades. Here the profile's "
        "nominal 95% interval holds the truth **{{p}}** of the time, and the marginal's **{{m}}**.",
        k=repeats,
        p=chance(fit.profile.coverage),
        m=chance(fit.marginal.coverage),
    )


MATHS = r"""
Each of $N$ sources gives $k$ values $x_{ij}$, normal about $\mu_i$ with standard deviation
$\sigma$. Let $S = \sum_{ij} (x_{ij} - \bar x_i)^2$. Then $S/\sigma^2$ follows $\chi^2$ with
$\nu = N(k - 1)$ degrees of freedom. With flat priors on the $\mu_i$,

$$L_p \propto \sigma^{-Nk} e^{-S/2\sigma^2}, \qquad L_m \propto \sigma^{-\nu} e^{-S/2\sigma^2} .$$

The peaks are at $\sqrt{S/Nk}$ and $\sqrt{S/\nu}$. They tend to $\sigma\sqrt{(k - 1)/k}$ and to
$\sigma$. The curves differ by one volume factor for each source:

$$L_m / L_p = \left(\sigma \sqrt{2\pi/k}\right)^N .$$

Each interval holds the values of $\sigma$ for which $\ln L$ is within 1.92 of its peak. Its
coverage comes exactly from the $\chi^2$ law. The cure need not be Bayesian: the likelihood of $S$
alone is the same curve as $L_m$.
"""

PAGE = lesson(
    path="/neyman-scott",
    title="Neyman–Scott",
    question="Does more data always lead to the right answer?",
    order=4,
    state=NeymanScottState,
    results={"fit": Inline(measure), "long_run": Inline(measure_all)},
    controls=[Control("sources", log=True), "repeats", "sigma", Control("seed", slider=False)],
    setting="Your instrument adds noise of unknown size σ. You have no calibration source, so you "
    "measure each of N real sources k times and pool their scatter. Every source has its own "
    "unknown brightness μ: one nuisance parameter apiece.",
    prediction=Prediction(
        "Go from 50 sources to 500. Will the profile's 95% interval hold the true σ more often?",
        {"More often": "more", "Less often": "less"},
        right="less",
        because="The interval shrinks around the wrong value. Raise N and watch it happen.",
    ),
    headlines=[headline],
    figures=[
        Grid(
            figure("pooled", "All the sources pooled", curves_chart, script),
            figure("running", "As sources are added (dots: your N)", running_chart, script),
            figure("source", "One source alone", source_chart, script),
            Table("scores", "How each method does", scores),
        )
    ],
    notice=notice,
    tries=[
        Try("Measure 10,000 pairs", "The profile is now very sure of itself.", {"sources": 10_000}),
        Try(
            "Spend the same 100 measurements on five sources",
            "Which matters: the amount of data, or the data for each unknown?",
            {"sources": 5, "repeats": 20},
        ),
        Try(
            "Measure 1,000 sources 20 times each",
            "The bias is small. Is it small beside the interval?",
            {"sources": 1000, "repeats": 20},
        ),
    ],
    maths=MATHS,
    sources=["The problem is named for Neyman and Scott, who posed it in 1948."],
)
