"""Lesson: the class as an ensemble. In a room, each experiment is a student's."""

import re
from typing import Any

import numpy as np
import param
from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.lesson import (
    MARGINAL,
    PROFILE,
    Prediction,
    Try,
    chance,
    lesson,
    say,
    seed_parameter,
)
from countlab.pages._shared.scripts import call, script
from countlab.plots import palette
from countlab.plots.chart import Axis, Chart
from countlab.plots.layers import Bars, Points, Rule, Steps
from countlab.ui import (
    Background,
    Control,
    Figure,
    Fold,
    Grid,
    Inline,
    Rows,
    State,
    Table,
    Text,
    When,
    tint,
)
from stats_core.report.numbers import percent
from stats_core.types import Progress

MAX_STUDENTS = 500
MAX_NAME = 20
MAX_ROUNDS = 20
_METHODS: dict[sc.Procedure, Markup] = {"marginal": MARGINAL, "profile": PROFILE}


class EnsembleState(State):
    students = param.Integer(60, bounds=(0, MAX_STUDENTS), label="Students")
    s = param.Number(10, bounds=(1, 30), step=0.5, label="s, true signal")
    b = param.Number(1, bounds=(0.1, 30), step=0.1, label="b, true background")
    tau = param.Number(0.2, bounds=(0.1, 5), label=r"$\tau$, control / signal exposure")
    rule: Any = param.Selector(objects={"CLs": "cls", "Plain": "plain"}, label="Limit")
    cl = param.Number(0.95, bounds=(0.6, 0.99), step=0.01, label="Confidence level")
    named = param.Boolean(True, label="Show nicknames")
    seed = seed_parameter()
    names = param.String("", doc="In a room, the students' nicknames: one line for each.")
    rounds = param.String("", doc='In a room, each earlier round as "seed:students".')

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)  # type: ignore[no-untyped-call]
        self.param.watch(self._end_the_round, "seed")

    def _end_the_round(self, seed: Any) -> None:
        """A room sets the new seed before it empties the names."""
        if students := self.names.count("\n"):
            self.rounds = " ".join([*self.rounds.split(), f"{seed.old}:{students}"][-MAX_ROUNDS:])


def class_settings(names: list[str], seed: int) -> dict[str, str]:
    """Return the values that make this page show a room's students."""
    return {"students": str(len(names)), "names": "\n".join([*names, ""]), "seed": str(seed)}


def truth(s: float, b: float, tau: float, rule: str, cl: float, seed: int) -> dict[str, Any]:
    """Every experiment that a class can run is drawn, so that one more appears at once."""
    return {"s": s, "b": b, "tau": tau, "rule": rule, "cl": cl, "size": MAX_STUDENTS, "rng": seed}


def run(truth: dict[str, Any], progress: Progress | None) -> sc.OnOffEnsemble:
    return sc.on_off_ensemble(**truth, progress=progress)


def _misses(ensemble: sc.OnOffEnsemble, students: int) -> list[int]:
    return [int((~ensemble.limits[name].covered[:students]).sum()) for name in _METHODS]


def earlier(truth: dict[str, Any], rounds: str) -> list[list[int]]:
    """The students and the misses of each earlier round, under today's truth."""
    found = []
    for seed, size in re.findall(r"(\d{1,10}):(\d{1,3})", rounds)[-MAX_ROUNDS:]:
        ensemble = run(truth | {"rng": int(seed)}, None)
        found.append([int(size), *_misses(ensemble, int(size))])
    return found


def tally(ensemble: sc.OnOffEnsemble, students: int, earlier: list[list[int]]) -> Markup:
    rounds = earlier + [[students, *_misses(ensemble, students)]] * bool(students)
    runs, marginal, profile = np.reshape(rounds, (-1, 3)).sum(axis=0).tolist()
    return say(
        "Over {{rounds}}, the {{marginal}} limit missed in **{{m}}** of {{runs}} experiments, "
        "and the {{profile}} limit in **{{p}}**.",
        rounds="one round" if len(rounds) == 1 else f"{len(rounds)} rounds",
        runs=runs,
        m=marginal,
        p=profile,
    )


def histogram_chart(ensemble: sc.OnOffEnsemble, students: int) -> Chart:
    edges, counts = ensemble.edges, ensemble.histogram(students)
    expected = max(students, 1) * ensemble.probabilities
    centres, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    return Chart(
        [
            Bars(centres, counts, 0.9 * width, colour=palette.BACKGROUND, label="The class"),
            Steps(edges, expected, colour=palette.INK, label="Exact"),
        ],
        x=Axis("$q_0$, evidence for a signal", low=edges[0], high=edges[-1]),
        y=Axis("Students", low=0, high=1.15 * max(counts.max(), expected.max(), 4)),
        title="The statistic of each experiment",
    )


def limits_chart(ensemble: sc.OnOffEnsemble, students: int) -> Chart:
    number = np.arange(1.0, students + 1)
    marginal, profile = (ensemble.s * ensemble.limits[name].limits for name in _METHODS)
    missed = np.concatenate([~ensemble.limits[name].covered[:students] for name in _METHODS])
    every = np.tile(number, 2), np.append(marginal[:students], profile[:students])
    top = 1.05 * max(marginal[: max(students, 30)].max(), profile[: max(students, 30)].max())
    top = max(top, 1.3 * ensemble.s)
    return Chart(
        [
            Rule(y=ensemble.s, colour=palette.INK, width=1.8, label="True signal"),
            Points(number, marginal[:students], colour=palette.MARGINAL, label="Marginal"),
            Points(
                number, profile[:students], colour=palette.PROFILE, shape="diamond", label="Profile"
            ),
            Points(
                *(part[missed] for part in every),
                colour=palette.BAD,
                size=14,
                hollow=True,
                label="Missed",
            ),
        ],
        x=Axis("Student", low=0.5, high=1.02 * max(students, 10) + 0.5),
        y=Axis("Upper limit, events", low=-0.04 * top, high=top),
        title="Each student's upper limits",
    )


def _figure(name: str, title: str, chart: Any) -> Figure:
    def python(truth: dict[str, Any], students: int) -> str:
        line = "ensemble = " + call("sc.on_off_ensemble", **truth)
        return script(line, chart=chart, of=f"ensemble, {students}")

    return Figure(name, title, chart, python=python, height=230)


def people(students: int, names: str, named: bool) -> list[str]:
    """Each student's number, with any nickname."""
    given = dict(enumerate(names.split("\n") if named else []))
    return [f"#{i + 1} {given.get(i, '')[:MAX_NAME]}".strip() for i in range(students)]


def headline(ensemble: sc.OnOffEnsemble, students: int) -> Markup:
    if not students:
        return say("No experiment has been run yet.")
    marginal, profile = _misses(ensemble, students)
    return say(
        "Of {{students}}, **{{m}}** missed the truth with the {{marginal}} limit, and **{{p}}** "
        "with the {{profile}}. In the long run {{m_rate}} and {{p_rate}} do.",
        students="1 student" if students == 1 else f"{students} students",
        m=marginal,
        p=profile,
        m_rate=chance(1 - ensemble.coverage["marginal"]),
        p_rate=chance(1 - ensemble.coverage["profile"]),
    )


def who_missed(ensemble: sc.OnOffEnsemble, people: list[str]) -> Markup:
    lines = []
    for name, word in _METHODS.items():
        missed = np.flatnonzero(~ensemble.limits[name].covered[: len(people)])
        # bdi keeps a right-to-left nickname from reordering its neighbours.
        listed = Markup(", ").join(Markup("<bdi>{}</bdi>").format(people[i]) for i in missed)
        lines.append(Markup("<p>Missed by {}: {}</p>").format(word, listed or "nobody"))
    return Markup("").join(lines)


def own_results(ensemble: sc.OnOffEnsemble) -> Markup:
    """What each student's phone shows. All are in the page, unseen, and a phone picks its own."""

    def verdict(name: sc.Procedure, index: int) -> Markup:
        run = ensemble.limits[name]
        limit = ensemble.s * float(run.limits[index])
        return say(
            "Your {{method}} limit {{value}}, so it **{{verdict}}** the true signal of {{s}}.",
            method=_METHODS[name],
            value=f"is {limit:.2f} events" if limit else "is empty",
            verdict="covers" if run.covered[index] else tint("✗ misses", palette.BAD),
            s=f"{ensemble.s:g}",
        )

    one = Markup(
        '<template data-experiment="{0}"><p><strong>You are #{0}.</strong> You counted n = {1:g}, '
        "and m = {2:g} in the control region, which gives q₀ = {3:.2f}.</p><p>{4}</p><p>{5}</p>"
        "</template>"
    )
    return Markup("").join(
        one.format(i + 1, *outcome, verdict("marginal", i), verdict("profile", i))
        for i, outcome in enumerate(zip(ensemble.n, ensemble.m, ensemble.q, strict=True))
    )


def every_experiment(ensemble: sc.OnOffEnsemble, people: list[str]) -> Rows:
    limits = [ensemble.s * ensemble.limits[name].limits for name in _METHODS]
    columns = ensemble.n.astype(int), ensemble.m.astype(int), ensemble.q, *limits
    return Rows(
        ["Student", "n", "m", "q0", "Marginal limit, events", "Profile limit, events"],
        [[who, *(column[i].item() for column in columns)] for i, who in enumerate(people)],
    )


def notice(ensemble: sc.OnOffEnsemble, students: int, cl: float) -> Markup:
    if not students:
        return say("Run the experiments first.")
    return say(
        "- Everybody did the analysis correctly, and nobody can tell from their own data whether "
        "their limit missed. The level of {{cl}} is a promise about the whole class.\n"
        "- The promise is a miss at most {{alpha}} of the time. The {{profile}} limit misses "
        "**{{p}}** of the time, and the {{marginal}} limit **{{m}}**.\n"
        "- When the control region counts nothing, the marginal's prior has a mean background of "
        "1/τ. If the truth is far below that, too much is subtracted and the limit is too low.",
        cl=percent(cl),
        alpha=percent(1 - cl),
        p=chance(1 - ensemble.coverage["profile"]),
        m=chance(1 - ensemble.coverage["marginal"]),
    )


MATHS = r"""
Each student draws $n \sim \mathrm{Poisson}(s + b)$ and $m \sim \mathrm{Poisson}(\tau b)$. Their
statistic compares no signal with the one that fits best, with $b$ profiled under each:

$$q_0 = -2 \ln \frac{\max_b L(0, b)}{\max_{s \ge 0,\, b} L(s, b)} .$$

The exact curve is the sum of $P(n)\,P(m)$ over every pair in a bin, times the number of students.
The two end bins also hold what lies beyond them. The long-run rates are the same sum, over the
pairs whose limit lies below $s$. Among $N$ students the number of misses is binomial, so at a
rate of 5% a class of 60 sees $3 \pm 1.7$.
"""

PAGE = lesson(
    path="/ensemble",
    title="The class as an ensemble",
    question="Whose limit misses the truth?",
    order=7,
    state=EnsembleState,
    private=["names", "rounds"],
    results={
        "truth": Inline(truth),
        "ensemble": Background(run, shared=True),
        "earlier": Background(earlier),
        "people": Inline(people),
    },
    controls=[
        "students",
        "s",
        "b",
        Control("tau", log=True),
        "rule",
        "cl",
        Control("named", when=lambda names: bool(names.strip())),
        Control("seed", slider=False),
    ],
    setting="Every student runs the same experiment once: they count n events where there is "
    "signal and background, and m where there is background alone. Each then sets an upper limit "
    "on the signal, by both methods. In a room they do so on their own phones, and otherwise the "
    "students are simulated.",
    prediction=Prediction(
        "Measure the background far better, with τ = 5. In a very large class, how many of the "
        "95% limits will then miss the truth?",
        {"Almost none": "few", "About 1 in 20": "same"},
        right="same",
        because="Better data make the limits tighter, and not safer. The level sets how often "
        "they miss: here 3.9% of the time for the marginal, and 4.7% for the profile.",
    ),
    headlines=[headline],
    figures=[
        Grid(
            _figure("statistics", "Everybody's $q_0$", histogram_chart),
            _figure("limits", "Everybody's limits", limits_chart),
        ),
        When(lambda rounds: bool(rounds), Text(tally, style="lead")),
        When(lambda students: students > 0, Text(who_missed)),
        When(lambda names: bool(names), Text(own_results)),
    ],
    notice=notice,
    tries=[
        Try("Strengthen the control region", "Do both methods keep the promise now?", {"tau": 5}),
        Try("Ask for 68% only", "Many more of the class should now miss.", {"cl": 0.68}),
    ],
    maths=MATHS,
    small_print=[Fold("Every experiment", Table("experiments", "The results", every_experiment))],
    sources=["The model is the on/off experiment of G. Cowan's note, as on the Compare page."],
    from_slides=False,
)
