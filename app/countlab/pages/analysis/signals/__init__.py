"""The Signals tab: every signal point at once."""

from functools import partial
from typing import Any

import param

from countlab.pages.analysis.signals import scripts, views, work
from countlab.pages.analysis.tab import Tab
from countlab.plots.signals import contour_chart, mass_chart, region_chart
from countlab.ui import (
    Background,
    Card,
    Control,
    Download,
    Figure,
    Fold,
    Grid,
    Group,
    Inline,
    State,
    Table,
    Text,
    When,
    md,
    setter,
)

_HOW = md(
    """
This file has one signal. To test many, such as a range of masses, give one of these:

- **A patch set**, with its background-only workspace.
- **A file for each point**, chosen together, with names like `mass_300.txt` and `mass_400.txt`.
- **A datacard with \\$MASS**, and several masses under "How the files are read".
- **A table of signal points**, pasted under "Signal points", or uploaded. It has a row for each
  point: its masses, and then its events under the name of each region.

Or look at an example: {{scan}} or {{plane}}.
""",
    scan=setter("a mass scan", "example", "scan"),
    plane=setter("a plane of two masses", "example", "plane"),
)

INPUTS = Group(
    "Signal points",
    Control("signals", rows=4, placeholder="mass,SR1,SR2\n300,25,2.1"),
    Control("theory", rows=3, placeholder="mass,xsec [fb],error\n300,390,40"),
    when=lambda tab, signals, theory: tab == "signals" or signals or theory,
)
"""They change what every tab reads, so they stay in sight while they hold anything."""


class SignalsState(State):
    global_toys = param.Integer(2000, bounds=(100, 1_000_000), label="Number of toys")


def _figure(name: str, title: str, chart: work.Drawing) -> Figure:
    own: dict[str, Any] = {"drawn": Background(partial(work.drawn, chart), shared=True)}
    return Figure(
        name,
        title,
        partial(views.chart, **own),
        python=partial(scripts.figure, chart),
        numbers=views.numbers,
        height=380,
    )


_JOBS = work.grid_quick, work.grid_limits, work.global_excess
_CONTOURS = "Exclusion contours", contour_chart

TAB = Tab(
    settings=SignalsState,
    results={
        "using": Inline(work.using),
        "grid_asked": Inline(work.grid_asked),
        "grid_shown": Inline(views.grid_shown),
        **{job.__name__: Background(job, shared=True) for job in _JOBS},
    },
    help=[When(lambda loaded: len(loaded.points) < 2, Card("Many signals", Text(_HOW)))],
    content=[
        When(
            lambda loaded: len(loaded.points) > 1,
            Grid(Control("use"), Text(views.use_note, style="note")),
            Text(views.provisional, style="warning"),
            Card("What is excluded", Text(views.verdict), Text(views.failures, style="warning")),
            When(
                lambda loaded: loaded.axes == 1,
                _figure("mass-limits", "Limit against mass", mass_chart),
            ),
            When(
                lambda loaded, using: loaded.axes == 2 and using == "combined",
                _figure("contours", *_CONTOURS),
            ),
            When(
                lambda loaded, using: loaded.axes == 2 and using == "best",
                Grid(
                    _figure("best-contours", *_CONTOURS),
                    _figure("best-regions", "The best expected region", region_chart),
                ),
            ),
            Text(views.figure_note, style="note"),
            Text(views.unit_note, style="note"),
            Table("points", "The limit of each point", views.point_rows, below=views.table_note),
            When(
                lambda loaded: len(loaded.points) > views.MAX_ROWS,
                Download("Download every point as CSV", views.every_point),
            ),
            When(
                lambda reading: reading.analysis.has_data,
                Fold(
                    "Global significance of the largest excess",
                    Control("global_toys", slider=False),
                    Table("global", "Local and global", views.global_rows, below=views.global_note),
                ),
            ),
            Download("Download a HEPData submission", work.submission),
        ),
    ],
)
