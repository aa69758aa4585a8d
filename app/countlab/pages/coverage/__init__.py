"""The Coverage page: how often each procedure is right, and where it fails."""

from collections.abc import Callable
from functools import partial

import stats_core as sc
from countlab.pages._shared.background import constraint, constraint_controls
from countlab.pages.coverage import views, work
from countlab.pages.coverage.state import MAX_REPEATS, CoverageState
from countlab.plots import coverage as charts
from countlab.plots.chart import Chart
from countlab.ui import (
    Background,
    Button,
    Control,
    Figure,
    Fold,
    Grid,
    Group,
    Inline,
    Page,
    Presets,
    Table,
    Tabs,
    Text,
)

PRESETS: dict[str, work.Keywords] = {
    "Weak control region": {},
    "Strong control region": {"tau": 5, "signal": 2.5},
    "Known background": {"model": "known", "signal": 5, "b": 3, "rule": "plain"},
    "Rare search": {
        "model": "log_normal",
        "signal": 4.2,
        "b": 0.15,
        "b_max": 5,
        "threshold": "3sigma",
    },
    "Faint signal, plain limit": {"tau": 1, "signal": 1, "b": 10, "rule": "plain"},
}

CURVES = [
    Text(views.summary, style="lead"),
    Grid(
        Figure(
            "coverage-against-b",
            "Coverage against the background",
            lambda by_background, b: charts.coverage_chart(by_background, b),
            python=work.by_background_script,
            below=views.background_note,
            height=240,
        ),
        Figure(
            "false-discoveries",
            "False discoveries",
            lambda discoveries, b: charts.false_discovery_chart(discoveries, b),
            python=work.discoveries_script,
            below=views.discovery_note,
            height=240,
        ),
        Figure(
            "coverage-against-signal",
            "Coverage against the signal",
            lambda by_signal, signal: charts.coverage_chart(by_signal, signal),
            python=work.by_signal_script,
            below=views.signal_note,
            height=240,
        ),
        Table("worst-cases", "Your case, and the worst", views.worst_rows, below=views.worst_note),
    ),
]


def _maps(name: str, chart: Callable[..., Chart], note: Callable[..., str]) -> list[Figure]:
    def draw(index: int) -> Callable[..., Chart]:
        return lambda maps, here: chart(maps[index], here)

    return [
        Figure(
            f"{name}-map-{procedure}",
            f"{procedure.capitalize()}: {name}",
            draw(index),
            python=work.map_script(chart, procedure),
            below=partial(note, index),
            height=200,
        )
        for index, procedure in enumerate(sc.PROCEDURES)
    ]


MAP = [
    Text(views.map_summary, style="lead"),
    Grid(
        *_maps("coverage", charts.coverage_map_chart, views.lowest_coverage),
        *_maps("discoveries", charts.false_discovery_map_chart, views.most_discoveries),
    ),
]

REPEAT = [
    Text(views.repeat_summary, style="lead"),
    Figure(
        "repeats",
        "Each experiment's upper limit",
        lambda chosen, repeats: charts.repeats_chart(chosen, repeats),
        python=work.repeats_script,
        below=views.latest_note,
        numbers=views.repeat_rows,
        height=270,
    ),
    Figure(
        "tally",
        "The share that covered",
        lambda runs, at_truth, repeats: charts.tally_chart(runs, at_truth, repeats),
        python=work.tally_script,
        below=views.tally_note,
        height=200,
    ),
]


def _run(more: int) -> Button:
    return Button(f"Run {more} more", lambda repeats: {"repeats": min(repeats + more, MAX_REPEATS)})


PAGE = Page(
    path="/coverage",
    title="Coverage",
    question="Which method can I trust here?",
    group="Tools",
    order=3,
    state=CoverageState,
    results={
        **{
            each.__name__: Inline(each)
            for each in (constraint, *work.RANGES, *work.ARGUMENTS, views.chosen)
        },
        **{job.__name__: Background(job, shared=True) for job in work.JOBS},
    },
    controls=[
        Group(
            "Repeat",
            _run(1),
            _run(10),
            Button("Start again", lambda seed: {"repeats": 1, "seed": (seed + 1) % 10**9}),
            "repeats",
            "procedure",
            when=lambda tab: tab == "repeat",
        ),
        Presets(PRESETS),
        Group("The truth", "signal", Control("b", log=True)),
        constraint_controls(),
        Group("The analysis", "rule", Control("threshold", when=lambda tab: tab != "repeat")),
        Group(
            "More",
            Control("cl", slider=False),
            Control("min_power", slider=False, when=lambda rule: rule == "pcl"),
            Control("b_max", log=True, when=lambda tab: tab != "repeat"),
            Control("seed", slider=False, when=lambda tab: tab == "repeat"),
            folded=True,
        ),
    ],
    content=[
        Tabs("tab", {"curves": CURVES, "map": MAP, "repeat": REPEAT}),
        Fold("What is counted", Text(views.DEFINITIONS)),
    ],
)
