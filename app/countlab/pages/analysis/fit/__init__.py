"""The Fit tab: the best mu, the yields before and after the fit, and the nuisance parameters."""

from countlab.pages.analysis.fit import scripts, views, work
from countlab.pages.analysis.fit.state import FitState
from countlab.pages.analysis.tab import Tab
from countlab.plots.fits import correlation_chart, profile_chart
from countlab.ui import Background, Choice, Control, Figure, Fold, Grid, Inline, Table, Text, When

_JOBS = work.fitted_data, work.fit, work.best_mu, work.impacts, work.goodness, work.predicted

TAB = Tab(
    settings=FitState,
    private=("fit_channel",),
    results={
        "fit_setup": Inline(scripts.fit_setup),
        **{job.__name__: Background(job, shared=True) for job in _JOBS},
    },
    content=[
        Text(views.without_data, style="warning"),
        When(lambda reading: reading.regions, Grid(Control("fit_mu"), columns=3)),
        Grid(
            When(
                work.floats,
                Figure(
                    "fit-profile",
                    "Likelihood of the signal",
                    lambda best_mu: profile_chart(best_mu),
                    python=scripts.profile,
                    height=260,
                ),
            ),
            Grid(
                When(
                    work.floats,
                    Table(
                        "fit-mu",
                        "Best fit and its errors",
                        lambda best_mu: best_mu.table(),
                        below=views.interval_note,
                    ),
                ),
                When(
                    lambda subject: subject.experiment.has_data,
                    Table(
                        "fit-goodness",
                        "Goodness of fit",
                        lambda goodness: goodness.table(),
                        below=views.goodness_note,
                    ),
                ),
                columns=1,
            ),
        ),
        Grid(
            Control("fit_stage"),
            Control("fit_rows"),
            Choice("fit_channel", views.channels, when=views.binned),
            columns=3,
        ),
        Figure(
            "fit-prediction",
            "Data against prediction",
            views.prediction_figure,
            python=scripts.prediction,
            numbers=lambda predicted: predicted.table("bin"),
            below=views.prediction_note,
        ),
        Table("fit-yields", "Yields", lambda predicted, fit_rows: predicted.table(fit_rows)),
        When(
            lambda fit: fit.parameters,
            Text(views.pager),
            Grid(
                Figure(
                    "fit-pulls",
                    "Pulls and constraints",
                    views.pulls_figure,
                    python=scripts.pulls,
                    numbers=views.parameter_rows,
                    below=views.pulls_note,
                ),
                When(
                    work.floats,
                    Figure(
                        "fit-ranking",
                        "Ranking by the impact on the signal",
                        views.ranking_figure,
                        python=scripts.ranking,
                        numbers=views.impact_rows,
                        below=views.ranking_note,
                    ),
                ),
            ),
            When(
                lambda fit: len(fit.parameters) + bool(fit.mu_error) > 1,
                Figure(
                    "fit-correlations",
                    "Correlations",
                    lambda fit: correlation_chart(fit),
                    python=scripts.correlations,
                    numbers=lambda fit: fit.correlation_table(views.MOST_DOWNLOADED),
                    below=views.correlation_note,
                ),
            ),
            Fold(
                "Every parameter in a table",
                Table("fit-parameters", "Values, pulls and constraints", views.parameter_rows),
                When(work.floats, Table("fit-impacts", "Impacts", views.impact_rows)),
            ),
        ),
    ],
)
