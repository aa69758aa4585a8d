"""Lesson: the generalised Wilks theorem."""

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.lesson import (
    NOTHING,
    Prediction,
    Try,
    chance,
    contour_lines,
    figure,
    lesson,
    say,
    seed_parameter,
)
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Band, Line, Points, Rule, Steps
from countlab.ui import Background, Control, Grid, Group, State
from stats_core.lessons import wilks
from stats_core.lessons.wilks import Replications
from stats_core.types import Floats, Progress

GENERALISED, ORDINARY = palette.SIGNAL, palette.MUTED
STORIES = {
    "exponential": "Each value is θ plus an exponential wait, so θ cannot exceed the smallest "
    "value. The likelihood peaks at that cliff, and its contours are triangles.",
    "uniform": "Each value is uniform between 0 and θ, so θ cannot be below the largest value. The "
    "likelihood peaks at that cliff, and its contours are triangles in ln θ.",
    "cubic": "Each value is normal about θ³. The estimate has two humps and is far from normal, "
    "yet the contours are circles in θ³, and the ordinary theorem holds exactly.",
    "mixed": "An exponential coordinate has a cliff and adds 1 to the shape of the law. A normal "
    "one has a rounded top and adds ½.",
    "nuisance": "Each value is θ plus an exponential wait of unknown scale, which is profiled. "
    "That stretches λ by n/(n − 1), so only this example needs a large n.",
}


class WilksState(State):
    example: param.Selector[str] = param.Selector(
        objects={
            "Exponential": "exponential",
            "Uniform": "uniform",
            "Cubic normal": "cubic",
            "Mixed directions": "mixed",
            "Nuisance scale": "nuisance",
        },
        label="Example",
    )
    p = param.Integer(3, bounds=(1, 6), label="p, parameters tested")
    p1 = param.Integer(1, bounds=(0, 6), label="$p_1$, exponential ones")
    n = param.Integer(50, bounds=(2, 200), label="n, observations")
    replications = param.Integer(20_000, bounds=(1000, 20_000), step=1000, label="Replications")
    seed = seed_parameter()

    @param.depends("p", watch=True)
    def _keep_p1_within_p(self) -> None:
        self.p1 = min(self.p1, self.p)


def run(
    example: str, p: int, p1: int, n: int, replications: int, seed: int, progress: Progress
) -> Replications:
    return wilks.simulate(example, p, n, replications, p1=p1, rng=seed, progress=progress)


def script(example: str, p: int, p1: int, n: int, replications: int, seed: int) -> list[str]:
    return [f"study = wilks.simulate({example!r}, {p=}, {n=}, {replications=}, {p1=}, rng={seed})"]


def ratio_chart(study: Replications) -> Chart:
    edges = np.linspace(0, study.exact.quantile(0.998), 51)
    found = np.histogram(study.ratios, edges)[0] / (study.ratios.size * np.diff(edges))
    generalised, ordinary = study.generalised.density(edges), study.ordinary.density(edges)
    middles = (edges[1:] + edges[:-1]) / 2
    return Chart(
        x=Axis("λ, log likelihood ratio", low=0, high=edges[-1]),
        y=Axis("Density", low=0, high=1.05 * max(found.max(), ordinary.max())),
        title="The likelihood ratio when the hypothesis is true",
        layers=[
            Band(
                edges, 0, found, steps=True, colour=palette.BACKGROUND, alpha=0.4, label="Simulated"
            ),
            Line(middles, generalised, colour=GENERALISED, width=3, label="Generalised"),
            Line(middles, ordinary, colour=ORDINARY, dash="dashed", label="Ordinary Wilks"),
            Rule(x=study.threshold, dash="dotted", label="Nominal 5% cut"),
        ],
    )


def quantile_chart(study: Replications) -> Chart:
    generalised, found = study.quantiles(study.generalised)
    ordinary, _ = study.quantiles(study.ordinary)
    ends = np.array([0, 1.05 * generalised[-1]])
    return Chart(
        x=Axis("Quantile of the law", low=0, high=ends[1]),
        y=Axis("Quantile of simulated λ", low=0, high=1.1 * found[-1]),
        title="Q–Q plot",
        layers=[
            Line(ends, ends, colour=palette.MUTED, width=1),
            Points(generalised, found, colour=GENERALISED, label="Generalised"),
            Points(ordinary, found, colour=ORDINARY, shape="cross", size=8, label="Ordinary Wilks"),
        ],
    )


def contour_chart(study: Replications) -> Chart:
    best, truth = np.array(study.best)[:, None], np.array(study.truth)[:, None]
    return Chart(
        x=Axis(r"$\theta_1$"),
        y=Axis(r"$\theta_2$"),
        title="Contours of one data set, for p = 2",
        layers=[
            contour_lines(study.contours),
            Points(best[0], best[1], colour=GENERALISED, size=9, label="Best fit"),
            Points(truth[0], truth[1], shape="cross", size=10, label="Truth"),
        ],
    )


def estimate_chart(study: Replications) -> Chart:
    first, last = study.estimates[:, 0], study.estimates[:, -1]
    both = study.p < 2 * study.generalised.shape < 2 * study.p  # cliffs and rounded tops together
    return Chart(
        x=Axis("Best-fit θ"),
        y=Axis("Frequency, peak 1", low=0, high=1.08),
        title="The estimate over all replications",
        layers=[
            Steps(*_histogram(first), label="First coordinate"),
            Steps(
                *(_histogram(last) if both else (NOTHING, NOTHING)),
                colour=GENERALISED,
                label="Last coordinate",
            ),
        ],
    )


def _histogram(values: Floats) -> tuple[Floats, Floats]:
    low, high = np.quantile(values, [0.001, 0.999])
    edges = np.linspace(low, high, 41)
    counts = np.histogram(values, edges)[0]
    return edges, counts / counts.max()


def headline(study: Replications) -> Markup:
    return say(
        "A nominal 5% test from the ordinary theorem really rejects a true hypothesis **{{rate}}** "
        "of the time. With the generalised theorem it is {{mended}}.",
        rate=chance(study.rejection_rate),
        mended=chance(study.generalised_rejection_rate),
    )


def notice(study: Replications) -> Markup:
    return say(
        "- {{story}}\n"
        "- How many degrees of freedom does 2λ have? The ordinary theorem says {{p}}. The shape of "
        "the contours says {{freedom}}.\n"
        "- The simulated λ has mean {{mean}} (exactly, {{exact}}), and {{rate}} of the {{size}} "
        "replications fall beyond the cut.\n"
        "- A law fits if its Q–Q points lie on the diagonal. The largest gap in cumulative "
        "probability is {{generalised}} for the generalised law and {{ordinary}} for the ordinary.",
        story=STORIES[study.example],
        p=study.p,
        freedom=f"{2 * study.generalised.shape:g}",
        mean=f"{study.ratios.mean():.3f}",
        exact=f"{study.exact.mean:.3f}",
        rate=chance(study.simulated_rejection_rate),
        size=f"{study.ratios.size:,}",
        generalised=f"{study.distance(study.generalised):.3f}",
        ordinary=f"{study.distance(study.ordinary):.3f}",
    )


MATHS = r"""
Let $\lambda = \ln L(\hat\theta) - \ln L(\theta_0)$, where $\theta_0$ is the truth. Suppose that the
contours of $L$ are scaled copies of one shape, and that the volume inside them grows as
$\lambda^{rp}$ for $p$ parameters. Then in large samples

$$\lambda \sim \text{Gamma}(rp), \qquad 2\lambda \sim \chi^2_{2rp} .$$

A rounded top has $r = 1/2$, which is the ordinary theorem. A slope that ends in a cliff has $r =
1$. Each example has $n$ observations of $p$ independent coordinates, whose shares of $\lambda$ add
up.

- **Exponential**, $\theta + \text{Exp}(1)$: the share is $n(\min x - \theta_0)$, and $r = 1$.
- **Uniform** from 0 to $\theta$: the share is $n \ln(\theta_0 / \max x)$, and $r = 1$.
- **Cubic normal**, with mean $\theta^3$: the share is $n(\bar x - \theta_0^3)^2/2$, and $r = 1/2$.
  At $\theta_0 = 0$ the estimate converges only as $n^{-1/6}$.
- **Mixed**: $p_1$ exponential coordinates and the rest normal, so $rp = p_1 + (p - p_1)/2$.
- **Nuisance scale**, $\theta + \tau\,\text{Exp}(1)$: the share is
  $n \ln[(\bar x - \theta_0)/(\bar x - \min x)]$, and $\lambda$ is exactly $n/(n - 1)$ times a
  $\text{Gamma}(p)$ variable.

The first four laws are exact at every $n$.
"""

PAGE = lesson(
    path="/wilks",
    title="Beyond Wilks",
    question="When is a likelihood ratio not the χ² that you expect?",
    order=6,
    state=WilksState,
    results={"study": Background(run)},
    controls=[
        "example",
        "p",
        Control("p1", when=lambda example: example == "mixed"),
        Control("n", log=True),
        Group("More", "replications", Control("seed", slider=False), folded=True),
    ],
    setting="Wilks's theorem turns a log likelihood ratio λ into a p-value: 2λ follows χ², with "
    "one degree of freedom for each parameter. It assumes a smooth, rounded peak. A generalised "
    "theorem reads the right law from the shape of the contours.",
    prediction=Prediction(
        "In the exponential example, will more observations bring the ordinary test back to 5%?",
        {"They will": "yes", "They will not": "no"},
        right="no",
        because="The contours shrink but stay triangles, so the law is the same at every n.",
    ),
    headlines=[headline],
    figures=[
        Grid(
            figure("ratio", "λ when the hypothesis is true", ratio_chart, script),
            figure("contours", "Contours of one data set, for p = 2", contour_chart, script),
            figure("quantiles", "Which law fits? A Q–Q plot", quantile_chart, script),
            figure("estimate", "The estimate over all replications", estimate_chart, script),
        )
    ],
    notice=notice,
    tries=[
        Try(
            "Take the cubic normal",
            "The estimate is nothing like normal. Does the ordinary test mind?",
            {"example": "cubic"},
        ),
        Try(
            "Mix the directions",
            "Raise $p_1$ from 0. What does each cliff add?",
            {"example": "mixed", "p1": 0},
        ),
        Try(
            "Profile a scale with five observations",
            "Now both laws fail. How large must n be for one to recover?",
            {"example": "nuisance", "n": 5},
        ),
    ],
    maths=MATHS,
    sources=[
        "The theorem is as the slides below summarise it. The five models are our own instances of "
        "the examples that they list."
    ],
)
