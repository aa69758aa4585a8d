"""The one shape that every lesson has. A lesson's page file fills it in."""

import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import param
from markupsafe import Markup

from countlab.pages._shared.scripts import script
from countlab.plots import palette
from countlab.plots.chart import Chart, Line
from countlab.ui import (
    Card,
    Control,
    Figure,
    Fold,
    Grid,
    Page,
    State,
    Text,
    When,
    link,
    md,
    number,
    tint,
)
from stats_core.lessons.likelihood_curves import Contour, Curve

PROFILE = tint("profile", palette.PROFILE)
MARGINAL = tint("marginal", palette.MARGINAL)
NOTHING = np.empty(0)
SLIDES = (
    "T. Loredo, slides on marginalising and profiling for the Banff Discovery Workshop "
    "(July 2010), from which this example comes. The words and code here are our own."
)


@dataclass(frozen=True)
class Prediction:
    """A question that the opening view leaves open, and the reason for the right answer."""

    question: str
    answers: Mapping[str, str]
    """Each answer's label, and its value in the URL."""
    right: str
    because: str

    @property
    def reason(self) -> Markup:
        return md(self.because)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lesson(Page):
    """A page with a question, which a room turns into a poll."""

    prediction: Prediction


@dataclass(frozen=True)
class Try:
    """Something to try. `action` becomes a link that sets the controls to `scene`."""

    action: str
    then: str
    scene: Mapping[str, Any] = field(default_factory=dict)


def lesson(
    *,
    path: str,
    title: str,
    question: str,
    order: int,
    state: type[State],
    results: Mapping[str, Any],
    controls: Sequence[Any],
    setting: str,
    prediction: Prediction,
    headlines: Sequence[Callable[..., Markup]],
    figures: Sequence[Any],
    notice: Callable[..., Markup],
    tries: Sequence[Try],
    maths: str,
    sources: Sequence[str],
    small_print: Sequence[Any] = (),
    private: Sequence[str] = (),
    from_slides: bool = True,
) -> Lesson:
    """Lay a lesson out. Its strings are Markdown with maths between dollar signs."""
    guess: Any = param.Selector(
        objects={"Not yet": "none", **prediction.answers}, label="Your guess"
    )

    def verdict(guess: str) -> Markup:
        if guess == "none":
            return Markup()
        return md(("**Yes.** " if guess == prediction.right else "**No.** ") + prediction.because)

    def opening(box: type[Card]) -> Grid:
        return Grid(
            box("The setting", Text(md(setting))),
            box("Predict", Text(md(prediction.question)), Control("guess"), Text(verdict)),
        )

    links = {f"try{i}": link(each.action, path, **each.scene) for i, each in enumerate(tries)}
    steps = "\n".join(f"1. {{{{try{i}}}}}. {each.then}" for i, each in enumerate(tries))
    credits = [*sources, SLIDES] if from_slides else sources
    # A guess brings up the answer, so it stays out of what is handed to others.
    own = {"guess": guess, "personal": (*state.personal, "guess")}
    return Lesson(
        prediction=prediction,
        path=path,
        title=title,
        question=question,
        group="Lessons",
        order=order,
        state=type(state.__name__, (state,), own),
        private=private,
        results=results,
        controls=controls,
        content=[
            When(lambda present: not present, opening(Card)),
            # Unfolded, these would push the figures off a projector's screen.
            When(lambda present: present, opening(Fold)),
            *(Text(headline, style="lead") for headline in headlines),
            *figures,
            Grid(
                Card("What to notice", Text(notice)),
                Card("Things to try", Text(md(steps, **links))),
            ),
            *small_print,
            Fold("The maths", Text(md(maths))),
            Card("Sources", Text(md("\n".join(f"- {each}" for each in credits)))),
        ],
    )


def figure(
    name: str,
    title: str,
    draw: Callable[..., Chart],
    lines: Callable[..., list[str]],
    **options: Any,
) -> Figure:
    """A figure whose Python is `lines`, which must define the arguments of `draw`.

    They may use the module of `stats_core.lessons` that is named like the page.
    """
    module = importlib.import_module(f"stats_core.lessons.{draw.__module__.split('.')[2]}")
    arguments = ", ".join(inspect.signature(draw).parameters)

    @functools.wraps(lines)
    def python(**values: Any) -> str:
        return script(*lines(**values), chart=draw, of=arguments, uses=[module])

    return Figure(name, title, draw, python=python, height=270, **options)


def say(template: str, **values: Any) -> Markup:
    """`md`, with the words profile and marginal available in their colours."""
    return md(template, profile=PROFILE, marginal=MARGINAL, **values)


def chance(probability: float) -> str:
    """A probability in prose, to three digits."""
    return f"{number(100 * probability)}%" if probability >= 1e-5 else "under 0.001%"


def seed_parameter(default: int = 1) -> Any:
    """The seed of a lesson's simulation."""
    return param.Integer(default, bounds=(0, 10**9), label="Seed", doc="Change it for fresh luck.")


def both_curves(profile: Curve, marginal: Curve) -> list[Line]:
    """The two likelihoods at peak 1. The dashes keep both in sight when they coincide."""
    return [
        Line(marginal.x, marginal.scaled, colour=palette.MARGINAL, label="Marginal", width=3.5),
        Line(profile.x, profile.scaled, colour=palette.PROFILE, label="Profile", dash="dashed"),
    ]


def contour_lines(contours: Iterable[Contour]) -> Line:
    """All the contours as one broken line."""
    x, y = np.hstack([[np.append(c.x, np.nan), np.append(c.y, np.nan)] for c in contours])
    return Line(x, y, colour=palette.INK, width=1.2)
