"""Lesson: source magnitudes."""

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.lesson import Prediction, Try, figure, lesson, say, seed_parameter
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import ErrorBars, Layer, Line, Points, Rule, Shape, Steps
from countlab.ui import Background, Control, Grid, Group, Inline, Rows, State, Table
from stats_core.lessons import magnitudes
from stats_core.lessons.magnitudes import Population, Surveys
from stats_core.types import Progress

SMALL = 100
STYLES: dict[str, tuple[str, str, Shape]] = {
    "bayes": ("Bayes", palette.MARGINAL, "circle"),
    "profile": ("Profile", palette.PROFILE, "cross"),
    "plug_in": ("Plug-in", palette.MUTED, "triangle"),
}


class MagnitudesState(State):
    size = param.Integer(1000, bounds=(30, 10_000), label="N, sources found")
    n0 = param.Integer(11, bounds=(11, 400), label="$n_0$, photons needed")
    surveys = param.Integer(100, bounds=(10, 200), step=10, label="Surveys")
    plug_in = param.Boolean(False, label="Show the plug-in fit too")
    alpha = param.Number(0.75, bounds=(0.4, 1), step=0.05, label="α, slope")
    alpha_prime = param.Number(-0.05, bounds=(-0.1, 0), step=0.01, label="α′, change of slope")
    m0 = param.Number(26, bounds=(24, 27), step=0.1, label="$m_0$, survey depth")
    seed = seed_parameter()


def run(population: Population, size: int, surveys: int, seed: int, progress: Progress) -> Surveys:
    return magnitudes.simulate(population, size, surveys, rng=seed, progress=progress)


def script(population: Population, size: int, surveys: int, seed: int, plug_in: bool) -> list[str]:
    return [
        f"population = magnitudes.{population!r}",
        f"study = magnitudes.simulate(population, {size=}, {surveys=}, rng={seed})",
        f"{plug_in = }",
    ]


def _methods(plug_in: bool) -> list[str]:
    return [method for method in STYLES if plug_in or method != "plug_in"]


def _shown(method: str, plug_in: bool) -> slice:
    """All of a method's points, or none. Keeping its empty layers spares rebuilding the plot."""
    return slice(None if method in _methods(plug_in) else 0)


def _scatter_chart(study: Surveys, size: int, plug_in: bool) -> Chart:
    # Both scatter plots get the same axes, so that the shrinking of the clouds can be seen.
    truth = study.population.truth
    clouds = [study.fits[n][method].values for n in (SMALL, study.size) for method in STYLES]
    points = np.vstack([truth, *clouds])
    margin = np.ptp(points, axis=0) / 20
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    layers: list[Layer] = [
        Rule(x=truth[0], width=1, dash="dotted", label="Truth"),
        Rule(y=truth[1], width=1, dash="dotted"),
    ]
    for method, (label, colour, shape) in STYLES.items():
        x, y = study.fits[size][method].values[_shown(method, plug_in)].T
        layers.append(Points(x, y, shape=shape, hollow=True, size=7, colour=colour, label=label))
    fits = [study.fits[size][method] for method in _methods(plug_in)]
    x, y = np.vstack([fit.values[fit.on_bound] for fit in fits]).T
    layers.append(Points(x, y, shape="square", hollow=True, size=11, width=0.6, label="On a bound"))
    return Chart(
        x=Axis("α", low=low[0], high=high[0]),
        y=Axis("α′", low=low[1], high=high[1]),
        title=f"Surveys of {size:,} sources",
        layers=layers,
    )


def small_chart(study: Surveys, plug_in: bool) -> Chart:
    return _scatter_chart(study, SMALL, plug_in)


def chosen_chart(study: Surveys, plug_in: bool) -> Chart:
    return _scatter_chart(study, study.size, plug_in)


def _bias_chart(study: Surveys, plug_in: bool, index: int) -> Chart:
    name, truth = ("α", "α′")[index], study.population.truth[index]
    layers: list[Layer] = [Rule(y=0, width=1)]
    for shift, (method, (label, colour, shape)) in enumerate(STYLES.items()):
        sizes = np.array(list(study.fits)) * 1.07**shift  # apart, so that the bars do not overlap
        bias = np.array([fits[method].mean[index] for fits in study.fits.values()]) - truth
        std = np.array([fits[method].std[index] for fits in study.fits.values()])
        sizes, bias, std = (each[_shown(method, plug_in)] for each in (sizes, bias, std))
        limit = study.limits[method][index] - truth if sizes.size else np.nan
        layers += [
            Rule(y=limit, colour=colour, width=1, dash="dotted"),
            ErrorBars(sizes, bias - std, bias + std, colour=colour),
            Points(sizes, bias, shape=shape, size=8, colour=colour, label=label),
        ]
    return Chart(
        x=Axis("N, sources in a survey", low=20, high=16_000, log=True),
        y=Axis(f"Estimate − true {name}"),
        title=f"Bias and scatter of {name}",
        layers=layers,
    )


def slope_chart(study: Surveys, plug_in: bool) -> Chart:
    return _bias_chart(study, plug_in, 0)


def bend_chart(study: Surveys, plug_in: bool) -> Chart:
    return _bias_chart(study, plug_in, 1)


def bias_rows(study: Surveys, plug_in: bool) -> Rows:
    """The numbers of both bias plots, whose points are drawn a little off their true N."""
    truth = study.population.truth
    return Rows(
        ["method", "N", "bias of α", "bias of α′", "scatter of α", "scatter of α′"],
        [
            [STYLES[method][0], size, *(fits[method].mean - truth), *fits[method].std]
            for method in _methods(plug_in)
            for size, fits in study.fits.items()
        ],
    )


def population_chart(study: Surveys) -> Chart:
    population = study.population
    m = population.grid[::4]
    everything = study.size * population.density(m)
    detected = everything * population.efficiency(m)
    # Bins end between whole counts, or the discrete counts would alias into a ragged histogram.
    counts = np.unique(np.round(population.n0 * np.geomspace(1, 1600, 33))) - 0.5
    edges = population.measured(counts)[::-1]
    found = np.histogram(study.measured, edges)[0] / np.diff(edges)
    return Chart(
        x=Axis("Magnitude (fainter →)", low=population.m0 - 4, high=population.m0 + 1.5),
        y=Axis("Sources per magnitude", low=0, high=1.4 * max(detected.max(), found.max())),
        title="The population and one survey",
        layers=[
            Line(m, everything, colour=palette.MUTED, dash="dashed", label="All, Σ"),
            Line(m, detected, colour=palette.SIGNAL, label="Detected, ηΣ"),
            Steps(np.append(edges, edges[-1] + 2), np.append(found, 0), label="As measured"),
        ],
    )


def estimates(study: Surveys, plug_in: bool) -> Rows:
    rows: list[list[float | str]] = [["Truth", *study.population.truth.tolist(), ""]]
    for method in _methods(plug_in):
        label = STYLES[method][0]
        for size in sorted({SMALL, study.size}):
            fits = study.fits[size][method]
            bound = f"{fits.on_bound.sum()} of {fits.on_bound.size}"
            rows.append([f"{label}, N = {size:,}", *fits.mean.tolist(), bound])
        limit = study.limits[method]
        rows.append([f"{label}, N → ∞", *limit.round(4).tolist(), _bound_note(study, method)])
    return Rows(["Mean over surveys", "α", "α′", "Fits on a bound"], rows)


def _bound_note(study: Surveys, method: str) -> str:
    return "on a bound" if magnitudes.on_bound(study.limits[method]) else ""


def headline(study: Surveys) -> Markup:
    def pair(alpha: float, alpha_prime: float) -> str:
        return f"α = {alpha:.3f}, α′ = {alpha_prime:z.3f}".replace("-", "−")

    return say(
        "As N goes to infinity, Bayes (the {{marginal}}) finds the truth: **{{bayes}}**. The "
        "{{profile}} settles on **{{limit}}**{{note}}.",
        bayes=pair(*study.limits["bayes"]),
        limit=pair(*study.limits["profile"]),
        note=", where a bound of the search stops it" if _bound_note(study, "profile") else "",
    )


def notice(study: Surveys) -> Markup:
    truth, fits = study.population.alpha, study.fits[study.size]
    return say(
        "- Each mark is one whole survey. Larger surveys make both clouds shrink, but only the "
        "circles are sure to close in on the truth.\n"
        "- At N = {{size}}, α is off on average by {{b}} for Bayes, with a scatter of {{b_std}}. "
        "For the {{profile}} it is off by {{p}}, with a scatter of {{p_std}}.\n"
        "- A source at the threshold has a flux error of {{error}}, and errors blur the "
        "population. Bayes allows for every magnitude that a source might have. The profile keeps "
        "only one.\n"
        "- Bayes is biased too in small surveys, but that bias fades.",
        size=f"{study.size:,}",
        b=f"{fits['bayes'].mean[0] - truth:z.3f}",
        b_std=f"{fits['bayes'].std[0]:.3f}",
        p=f"{fits['profile'].mean[0] - truth:z.3f}",
        p_std=f"{fits['profile'].std[0]:.3f}",
        error=f"{study.population.n0**-0.5:.0%}",
    )


MATHS = r"""
Sources follow $\Sigma(m) \propto 10^{\alpha(m - 23) + \alpha'(m - 23)^2}$, from $m_0 - 8$ to
$m_0 + 4$. One of magnitude $m$ gives a Poisson count $n$ with mean $n_0 10^{-0.4(m - m_0)}$. It is
detected if $n \ge n_0$, which has probability $\eta(m)$. With $Z = \int \eta \Sigma\, dm$, each
method maximises a sum over the $N$ detections:

$$\sum_i \ln f_i - N \ln Z .$$

- **Bayes:** $f_i = \int P(n_i \mid m)\, \Sigma(m)\, dm$.
- **Profile:** $f_i = \max_m P(n_i \mid m)\, \Sigma(m)$.
- **Plug-in:** $f_i = \Sigma(\hat m_i)$.

The plug-in fit takes each measured magnitude $\hat m_i$ as exact. The Bayes estimate is the
posterior mode for a flat prior on $(\alpha, \alpha')$.

The search keeps to $0 \le \alpha \le 3$ and $-0.6 \le \alpha' \le 0.1$. It needs those bounds,
because the profile grows without limit as the population narrows to a spike. For $N \to \infty$,
each count is weighted by its exact probability.
"""

PAGE = lesson(
    path="/magnitudes",
    title="Source magnitudes",
    question="Do measurement errors average out in a large survey?",
    order=5,
    state=MagnitudesState,
    results={"population": Inline(Population), "study": Background(run, shared=True)},
    controls=[
        Control("size", log=True),
        Control("n0", log=True),
        "surveys",
        "plug_in",
        Group("The population", "alpha", "alpha_prime", "m0"),
        Group("More", Control("seed", slider=False), folded=True),
    ],
    setting="A telescope counts photons and keeps every source that gives enough of them. You want "
    "to know how fast sources multiply towards the faint end: a slope α, and its change α′. Each "
    "source's true magnitude is a nuisance parameter.",
    prediction=Prediction(
        "You can have ten times the sources, or ten times the photons from each. Which helps the "
        "profile's bias?",
        {"Sources": "sources", "Photons": "photons"},
        right="photons",
        because="More sources bring more unknowns. More photons pin each one down. Try $n_0$ = "
        "110.",
    ),
    headlines=[headline],
    figures=[
        Grid(
            figure("small", f"Surveys of {SMALL} sources", small_chart, script),
            figure("chosen", "Surveys of N sources", chosen_chart, script),
            figure(
                "slope",
                "Bias and scatter of α (dotted: N → ∞)",
                slope_chart,
                script,
                numbers=bias_rows,
            ),
            figure(
                "bend",
                "Bias and scatter of α′ (dotted: N → ∞)",
                bend_chart,
                script,
                numbers=bias_rows,
            ),
            figure("population", "The population and one survey", population_chart, script),
            Table("estimates", "The estimates", estimates),
        )
    ],
    notice=notice,
    tries=[
        Try("Survey 10,000 sources", "Does any cross reach the truth?", {"size": 10_000}),
        Try("Collect more photons", "Errors are now 10% at most. What is left?", {"n0": 100}),
        Try(
            "Ignore the errors",
            "Is the plug-in fit much worse than the profile?",
            {"plug_in": True},
        ),
    ],
    maths=MATHS,
    sources=["T. Loredo, arXiv:astro-ph/0409387 (2004), for the problem. The instrument is ours."],
)
