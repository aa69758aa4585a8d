"""Lesson: Basu's urn."""

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.lesson import (
    Prediction,
    Try,
    chance,
    figure,
    lesson,
    say,
    seed_parameter,
)
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Band, Bars, Labels, Line, Rule, Stems
from countlab.ui import Button, Control, Grid, Group, Inline, State, number
from stats_core.lessons import basu
from stats_core.lessons.basu import OTHER, Ball, Record, Urn

COLOURS = {"red": palette.BAD, "green": palette.GOOD}
MOST_DRAWN = 10**6


class BasuState(State):
    balls = param.Integer(1000, bounds=(10, 10_000), label="N, balls in the urn")
    minority = param.Integer(20, bounds=(1, 4999), label="K, rare balls")
    draws = param.Integer(10_000, bounds=(1, 100_000), label="Number of draws")
    theta: param.Selector[str] = param.Selector(
        objects={"Red": "red", "Green": "green"}, label="θ, the common colour"
    )
    phi = param.Integer(7, bounds=(1, 9999), label="φ, the rare number")
    drawn = param.Integer(0, bounds=(0, MOST_DRAWN), label="Balls drawn by hand")
    seed = seed_parameter()

    @param.depends("balls", watch=True)
    def _keep_the_minority_small(self) -> None:
        self.minority = min(self.minority, (self.balls - 1) // 2)

    @param.depends("balls", "minority", watch=True)
    def _keep_phi_among_the_numbers(self) -> None:
        if 2 * self.minority < self.balls:
            self.phi = min(self.phi, self.balls - self.minority)


def draw_ball(urn: Urn, drawn: int, seed: int) -> Ball:
    if drawn == 0:
        return Ball(urn.theta, min(42, urn.majority))
    return urn.draw(np.random.default_rng([seed, drawn]))


def long_run(urn: Urn, draws: int, seed: int) -> Record:
    return basu.simulate(urn, draws, rng=seed)


def script(urn: Urn, ball: Ball, draws: int, seed: int) -> list[str]:
    return [
        f"urn = basu.{urn!r}",
        f"ball = basu.{ball!r}",
        f"record = basu.simulate(urn, {draws=}, rng={seed})",
    ]


def joint_chart(urn: Urn, ball: Ball) -> Chart:
    same, other = ball.colour, OTHER[ball.colour]
    joint = urn.joint(ball)
    ends, spike = np.array([0.5, urn.majority + 0.5]), joint[other][[ball.number - 1]]
    at = np.array([ball.number])
    return Chart(
        x=Axis("φ, the rare balls' number", low=-0.02 * urn.majority, high=1.02 * ends[1]),
        y=Axis("Likelihood", low=0, high=1.1 * spike[0]),
        title=f"The joint likelihood of a {same} ball numbered {ball.number}",
        layers=[
            Band(ends, 0, joint[same][:2], colour=COLOURS[same], alpha=0.7, label=f"Mostly {same}"),
            Bars(at, spike, span=1, colour=COLOURS[other], alpha=0.7),
            Stems(at, spike, colour=COLOURS[other], width=3, label=f"Mostly {other}"),
        ],
    )


def bars_chart(urn: Urn, ball: Ball) -> Chart:
    values = np.array([urn.support.profile, urn.support.marginal])
    heights = values / values.max(axis=1, keepdims=True)
    x = np.array([[0, 1], [2.5, 3.5]])
    ticks = dict(zip(x.ravel().tolist(), 2 * [ball.colour, OTHER[ball.colour]], strict=True))
    return Chart(
        x=Axis("θ, the common colour", low=-0.7, high=4.2, ticks=ticks),
        y=Axis("Likelihood, scaled to peak 1", low=0, high=1.18),
        title="What each method makes of the ball",
        layers=[
            Bars(x[0], heights[0], colour=palette.PROFILE, label="Profile"),
            Bars(x[1], heights[1], colour=palette.MARGINAL, label="Marginal"),
            Labels(x.ravel(), heights.ravel(), [number(value) for value in values.flat]),
        ],
    )


def running_chart(record: Record) -> Chart:
    steps, running, exact = record.steps, record.running, record.urn.success
    return Chart(
        x=Axis("Draws", low=1, high=max(record.draws, 10), log=True),
        y=Axis("Fraction guessed right", low=-0.05, high=1.05),
        title="Success in the long run",
        layers=[
            Rule(y=exact.marginal, colour=palette.MARGINAL, width=1, dash="dotted"),
            Rule(y=exact.profile, colour=palette.PROFILE, width=1, dash="dotted"),
            Line(steps, running.marginal, colour=palette.MARGINAL, width=3, label="Marginal"),
            Line(steps, running.profile, colour=palette.PROFILE, dash="dashed", label="Profile"),
            Line(steps, running.colour_only, dash="dotted", width=1.5, label="By colour alone"),
        ],
    )


def headline(urn: Urn) -> Markup:
    return say(
        "The {{profile}} names the right colour **{{p}}** of the time. "
        "The {{marginal}} does so **{{m}}** of the time.",
        p=chance(urn.success.profile),
        m=chance(urn.success.marginal),
    )


def drawn_ball(ball: Ball) -> Markup:
    return say(
        "You drew a **{{colour}}** ball numbered **{{n}}**.", colour=ball.colour, n=ball.number
    )


def verdicts(urn: Urn, ball: Ball) -> Markup:
    return say(
        "The {{profile}} {{guess}}, and the {{marginal}} says **{{same}}**. Each pair of bars has "
        "its own scale.",
        guess=say("says **{{other}}**", other=OTHER[ball.colour])
        if urn.minority > 1
        else "is torn",
        same=ball.colour,
    )


def notice(urn: Urn, ball: Ball, record: Record) -> Markup:
    verdict = (
        "The spike is no taller than the shelf, so the {{profile}} tosses a coin."
        if urn.minority == 1
        else "The {{profile}} sees only that the spike is {{k}} times taller, and says {{other}}. "
        "It picked φ to match the ball, and pays nothing for the coincidence."
    )
    return say(
        '- "Mostly {{same}}" gives this ball a probability of {{shelf}}, whatever φ is. '
        '"Mostly {{other}}" gives it {{spike}}, but only if φ happens to be {{n}}.\n'
        f"- {verdict}\n"
        "- The {{marginal}} averages over all {{majority}} values of φ, and says {{same}}. So "
        "would someone who never read the number.\n"
        "- In this run of {{draws}}, the profile scored {{p}} and the marginal {{m}}. The dotted "
        "level lines are the exact rates.",
        same=ball.colour,
        other=OTHER[ball.colour],
        n=ball.number,
        k=urn.minority,
        majority=urn.majority,
        shelf=number(urn.support.profile.same),
        spike=number(urn.support.profile.other),
        draws=f"{record.draws:,}",
        p=f"{record.success.profile:.2%}",
        m=f"{record.success.marginal:.2%}",
    )


MATHS = r"""
Of $N$ balls, $M = N - K$ have colour $\theta$ and the numbers $1, \ldots, M$. The other $K$ all
bear the number $\varphi$. A ball of colour $x$ and number $n$ has the likelihood

$$L(\theta = x, \varphi) = \frac{1}{N},$$

$$L(\theta \ne x, \varphi) = \frac{K}{N} \text{ if } \varphi = n, \text{ else } 0 .$$

Maximising over $\varphi$ sets $1/N$ against $K/N$. For $K$ above 1 the profile always bets against
the colour that it saw, and wins only when it drew a rare ball: $K/N$ of the time.

Averaging over $\varphi$ with a flat prior sets $1/N$ against $K/(NM)$. With even prior odds on the
colours,

$$P(\theta = x \mid x, n) = \frac{M}{N},$$

which is also how often the marginal's guess is right. Each ball is put back, and each guess uses
that one ball alone.
"""

PAGE = lesson(
    path="/basu",
    title="Basu's urn",
    question="Can the best-fitting explanation be wrong nearly every time?",
    order=3,
    state=BasuState,
    results={"urn": Inline(Urn), "ball": Inline(draw_ball), "record": Inline(long_run)},
    controls=[
        Button("Draw one", lambda drawn: {"drawn": drawn % MOST_DRAWN + 1}),
        Control("balls", log=True),
        Control("minority", log=True, up_to=lambda balls: (balls - 1) // 2),
        Control("draws", log=True),
        Group("The hidden truth", "theta", Control("phi", slider=False)),
        Group("More", Control("seed", slider=False), folded=True),
    ],
    setting="An urn holds red and green balls. Most have one colour, θ, and are numbered 1, 2, 3 "
    "and so on. The few others all bear the same unknown number φ. You draw one ball and read its "
    "colour and number. Which colour is the common one?",
    prediction=Prediction(
        "Make the rare colour rarer: 2 balls in 1000. How does the profile do?",
        {"Better": "better", "Worse": "worse"},
        right="worse",
        because="It still bets that you drew a rare ball, and that is now true 0.2% of the time.",
    ),
    headlines=[headline],
    figures=[
        Grid(
            figure(
                "joint", "One spike against a long shelf", joint_chart, script, below=drawn_ball
            ),
            figure("verdicts", "Two verdicts on that ball", bars_chart, script, below=verdicts),
        ),
        figure("running", "Guessing again and again", running_chart, script),
    ],
    notice=notice,
    tries=[
        Try(
            "Use ten balls",
            "Now you can see both areas. Press *Draw one* until a rare ball turns up. Could you "
            "have told?",
            {"balls": 10, "minority": 3},
        ),
        Try("Leave one rare ball", "Why does the profile jump to 50%?", {"minority": 1}),
        Try("Make the colours nearly even", "Does either method know much?", {"minority": 499}),
    ],
    maths=MATHS,
    sources=["D. Basu, J. Am. Stat. Assoc. 72, 355 (1977), for the urn."],
)
