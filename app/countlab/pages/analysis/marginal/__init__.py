"""The tab that sets marginal against profile."""

from functools import partial
from typing import Any

from countlab.pages._shared import limit_views
from countlab.pages.analysis.marginal import views, work
from countlab.pages.analysis.tab import Tab
from countlab.ui import Background, Card, Figure, Grid, Inline, Table, Text


def _distribution(name: str, title: str, statistic: str) -> Figure:
    own: dict[str, Any] = {"drawing": Background(partial(work.drawing, statistic), shared=True)}
    return Figure(
        name,
        title,
        partial(views.distribution, **own),
        python=partial(views.distribution_script, **own),
        below=partial(views.distribution_note, **own),
        legend=False,
    )


TAB = Tab(
    results={"mu": Inline(work.mu)},
    controls=["tested"],
    content=[
        Table(
            "methods",
            "Marginal against profile",
            limit_views.method_rows,
            below=limit_views.method_notes,
        ),
        Card("Which to quote", Text(limit_views.verdict)),
        Text(views.KEY),
        Grid(
            _distribution("marginal", "Marginal: the distribution of $q'_m$", "qm_prime"),
            _distribution("profile", r"Profile: the distribution of $\tilde{q}_\mu$", "qtilde"),
        ),
    ],
)
