"""The Result tab: the limit and the significance, what was read, and each channel on its own."""

from countlab.pages._shared.result_views import banded_note, banded_rows
from countlab.pages.analysis import understood
from countlab.pages.analysis.result import (
    channel_views,
    channel_work,
    coverage,
    outlook,
    paper_tables,
    scripts,
    views,
)
from countlab.pages.analysis.tab import Tab
from countlab.pages.analysis.work import has_signal
from countlab.plots.analysis import yields_chart
from countlab.ui import Background, Card, Figure, Fold, Grid, Inline, Table, Text, When

_JOBS = (
    views.doubt,
    channel_work.quick_regions,
    channel_work.regions,
    outlook.outlook,
    coverage.coverage,
    *paper_tables.JOBS,
)


class ResultState(coverage.CoverageState, outlook.OutlookState, paper_tables.PaperState):
    pass


_HEADLINE = [
    Text(views.provisional, style="warning"),
    Grid(
        Card("Profile limit", Text(views.profile_tile)),
        Card(
            "Marginal limit",
            When(lambda reading: reading.is_small, Text(views.marginal_tile)),
            When(
                lambda reading: not reading.is_small,
                Text(views.MARGINAL_ELSEWHERE, style="note"),
            ),
        ),
        Card("Significance", Text(views.significance_tile)),
        columns=3,
    ),
    Text(views.remarks, style="note"),
    Text(views.sentence),
    When(lambda method: method == "asymptotic", Text(lambda doubt: doubt, style="warning")),
]

TAB = Tab(
    settings=ResultState,
    results={
        "coverage_mu": Inline(coverage.coverage_mu),
        "compared": Inline(channel_views.compared),
        **{job.__name__: Background(job, shared=True) for job in _JOBS},
        **outlook.RESULTS,
        "given_luminosity": Inline(paper_tables.given_luminosity),
    },
    content=[
        Text(understood.no_signal, style="warning"),
        When(has_signal, *_HEADLINE),
        paper_tables.RUNS,
        Grid(
            Figure(
                "yields",
                "Yields against observations",
                lambda reading: yields_chart(reading.yields),
                python=scripts.yields,
                numbers=understood.yield_numbers,
            ),
            When(
                has_signal,
                Figure(
                    "scan",
                    "Scan with its expected band",
                    views.scan_figure,
                    python=scripts.scan,
                    below=views.scan_note,
                    numbers=views.scan_rows,
                ),
            ),
        ),
        When(
            has_signal,
            Fold(
                "The expected band in a table",
                Table("band", "Expected limits", banded_rows, below=banded_note),
            ),
        ),
        When(
            lambda reading: len(reading.regions) > 1,
            Fold(
                "Each channel on its own",
                Figure(
                    "channel-limits",
                    "Limits by channel",
                    channel_views.region_figure,
                    python=scripts.regions,
                    numbers=channel_views.region_numbers,
                    below=channel_views.region_figure_note,
                ),
                Table(
                    "regions",
                    "Results by channel",
                    channel_views.region_rows,
                    below=channel_views.region_note,
                ),
                opens=channel_views.come_unasked,
            ),
        ),
        *paper_tables.FOLDS,
        When(has_signal, outlook.FOLD, coverage.FOLD),
        Fold(
            "The events and parameters that were read",
            Table("channels", "Events in each channel", understood.yield_rows),
            When(
                lambda reading: reading.parameters,
                Table("nuisances", "Nuisance parameters", understood.parameter_rows),
            ),
        ),
    ],
)
