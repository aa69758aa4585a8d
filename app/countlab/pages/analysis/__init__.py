"""The Analysis page: marginal against profile for a visitor's own file."""

from functools import partial
from typing import Any

from countlab.pages._shared import limit_work
from countlab.pages.analysis import numbers, preview, scripts, state, views, work
from countlab.plots.analysis import yields_chart
from countlab.ui import (
    Background,
    Card,
    Control,
    Figure,
    Fold,
    Grid,
    Group,
    Inline,
    Page,
    Table,
    Text,
    Upload,
    When,
    md,
)
from stats_core.io import MAX_BYTES

FORMATS = md(
    """
- **Combine datacards**, of counts or of shapes. Choose a card together with its ROOT or CSV files.
- **pyhf workspaces**, alone or together with a patch or a patch set, or as HEPData's .tar.gz.
- **Yield tables** as CSV, xlsx, LaTeX, a HEPData download, or text pasted from a spreadsheet or
  a PDF, with a header like `region,n,s,b,sigma_b`. Without `s`, limits are in events. Choose a
  covariance matrix together with its table.

The files may have 50 MB, 5,000 bins and 2,000 nuisance parameters. Whatever cannot be modelled is
refused with its name and line. A link to this page holds its settings, and never your file.
"""
)


def _distribution(name: str, title: str, statistic: str) -> Figure:
    own: dict[str, Any] = {"drawing": Background(partial(work.drawing, statistic), shared=True)}
    return Figure(
        name,
        title,
        partial(views.distribution, **own),
        python=partial(scripts.distribution, **own),
        below=partial(views.distribution_note, **own),
        legend=False,
    )


PAGE = Page(
    path="/analysis",
    title="Analysis",
    question="What does my datacard, workspace or table exclude, or discover?",
    group="Tools",
    order=5,
    state=state.AnalysisState,
    private=state.PRIVATE,
    results={
        **{
            step.__name__: Inline(step)
            for step in (state.source, work.mu, views.compared, scripts.opening)
        },
        **{
            job.__name__: Background(job, shared=True)
            for job in (
                preview.columns_read,
                work.reading,
                work.subject,
                work.quick,
                work.quick_scan,
                work.quick_regions,
                work.headline,
                work.regions,
                limit_work.banded,
                limit_work.methods,
                limit_work.scan,
            )
        },
    },
    controls=[
        "example",
        Upload("content", label="Or upload your files", name_to="filename", max_bytes=MAX_BYTES),
        When(lambda reading=None: reading and len(reading.points) > 1, Text(views.point_menu)),
        Control("text", rows=12, placeholder="region,n,s,b,sigma_b"),
        When(
            state.has_source,
            Control(
                "constraint",
                when=lambda reading=None: not reading or reading.analysis.format == "table",
            ),
            Control("row", slider=False, when=lambda reading: not reading.combined),
        ),
        "method",
        Group("More", Control("cl", slider=False), "rule", "tested", folded=True),
        Group(
            "How the files are read",
            *("controls", "mass", "signal", "member", "measurement", "default_bounds"),
            *("rows_are", "sheet"),
            folded=True,
        ),
    ],
    content=[
        When(
            lambda content, text: not state.has_source(content, text),
            Card("Upload a file or paste one, to see marginal against profile", Text(FORMATS)),
        ),
        When(
            state.has_source,
            When(
                lambda columns_read: columns_read,
                Card(
                    "How the table is read", Text(preview.menus), Text(preview.advice, style="note")
                ),
            ),
            Text(views.understood, style="lead"),
            Text(views.notes, style="note"),
            Text(views.scope),
            Text(views.provisional, style="warning"),
            Grid(
                Card("Profile limit", Text(views.profile_tile)),
                Card("Marginal limit", Text(views.marginal_tile)),
                Card("Significance", Text(views.significance_tile)),
                columns=3,
            ),
            Grid(
                Figure(
                    "yields",
                    "Yields against observations",
                    lambda reading: yields_chart(reading.yields),
                    python=scripts.yields,
                    numbers=numbers.yields,
                ),
                Grid(
                    Table("channels", "Events in each channel", views.yield_rows),
                    When(
                        lambda reading: reading.parameters,
                        Table("nuisances", "Nuisance parameters", views.parameter_rows),
                    ),
                    columns=1,
                ),
            ),
            Text(views.KEY),
            Grid(
                _distribution("marginal", "Marginal: the distribution of $q'_m$", "qm_prime"),
                _distribution("profile", r"Profile: the distribution of $\tilde{q}_\mu$", "qtilde"),
            ),
            Table(
                "methods", "Marginal against profile", views.method_rows, below=views.method_notes
            ),
            Grid(
                Figure(
                    "scan",
                    "Scan with its expected band",
                    views.scan_figure,
                    python=scripts.scan,
                    below=views.scan_note,
                    numbers=views.scan_rows,
                ),
                Card("Which to quote", Text(views.verdict), Text(views.sentence)),
            ),
            When(
                lambda reading: len(reading.regions) > 1,
                Figure(
                    "channel-limits",
                    "Limits by channel",
                    views.region_figure,
                    python=scripts.regions,
                    numbers=numbers.limits,
                    below=views.region_figure_note,
                ),
                Table("regions", "Results by channel", views.region_rows, below=views.region_note),
            ),
            Fold("What can be read", Text(FORMATS)),
        ),
    ],
)
