"""The first page: marginalising beside profiling, as in G. Cowan's note on the two."""

from functools import partial

from countlab.pages.compare import views, words
from countlab.pages.compare.state import PRESETS, CompareState
from countlab.pages.compare.work import LIKELIHOOD_RATIOS, ONE_SIDED, Panel, all_limits
from countlab.ui import (
    Background,
    Control,
    Figure,
    Fold,
    Grid,
    Group,
    Page,
    Presets,
    Table,
    Tabs,
    Text,
    When,
)

# Two rows of plots share what the rest of the page leaves of the window.
PLOT_HEIGHT = "clamp(165px, 50vh - 280px, 340px)"


def _likelihood_ratio_figure(panel: Panel) -> Figure:
    return Figure(
        panel.name,
        panel.title,
        panel.chart,
        python=panel.python,
        below=[
            panel.given(views.tail_table),
            panel.given(views.limits_row),
        ],
        height=PLOT_HEIGHT,
        legend=False,
    )


def _one_sided_figure(panel: Panel) -> Figure:
    below = panel.given(views.tail_table)
    return Figure(
        panel.name, panel.title, panel.chart, python=panel.python, below=below, legend=False
    )


def _table(panel: Panel, **fixed: object) -> Table:
    rows = partial(panel.given(views.every_number), **fixed)
    return Table(f"{panel.name}-numbers", panel.title, rows)


def _on_first_tab(tab: str) -> bool:
    return tab == "ratio"


def _on_second_tab(tab: str) -> bool:
    return tab == "one_sided"


_FIRST_TAB = [
    Text(partial(words.key, one_sided=False)),
    Grid(*map(_likelihood_ratio_figure, LIKELIHOOD_RATIOS)),
    Fold("The formulas", Text(words.FORMULAS), Text(LIKELIHOOD_RATIOS[0].given(words.worked_cls))),
    Fold("The numbers, to download", Grid(*map(_table, LIKELIHOOD_RATIOS))),
]
_SECOND_TAB = [
    Text(partial(words.key, one_sided=True)),
    Grid(*map(_one_sided_figure, ONE_SIDED)),
    Fold("The formulas", Text(words.ONE_SIDED_FORMULAS)),
    Fold("The numbers, to download", Grid(*(_table(panel, limits={}) for panel in ONE_SIDED))),
]

PAGE = Page(
    path="/",
    title="Compare",
    question="How do marginalising and profiling an uncertain background differ?",
    group="Tools",
    order=1,
    state=CompareState,
    results={"limits": Background(all_limits, shared=True)},
    controls=[
        Presets(PRESETS),
        "s",
        "b",
        Control("constraint", when=_on_second_tab),
        Control("tau", when=lambda tab, constraint: tab == "ratio" or constraint == "on_off"),
        Control("sigma_rel", when=lambda tab, constraint: tab == "ratio" or constraint != "on_off"),
        Control("q", when=_on_first_tab),
        Group("", "q0", "q1", when=_on_second_tab),
        Group(
            "More settings",
            "cl",
            "min_power",
            Control("toys", log=True),
            Control("seed", slider=False),
            Control("log", when=_on_first_tab),
            Control("log_one_sided", when=_on_second_tab),
            folded=True,
        ),
        When(_on_first_tab, Text(words.onward_links, style="note")),
    ],
    content=[
        # On a projector the speaker says this, and the four plots need its room.
        When(lambda tab, present: _on_first_tab(tab) and not present, Text(words.first_sentence)),
        When(_on_second_tab, Text(words.SECOND_SENTENCE)),
        Tabs("tab", {"ratio": _FIRST_TAB, "one_sided": _SECOND_TAB}),
    ],
)
