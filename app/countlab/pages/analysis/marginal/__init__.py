"""The tab that sets marginal against profile."""

from functools import partial
from typing import Any

import param

import stats_core as sc
from countlab.pages._shared import limit_views
from countlab.pages.analysis import understood
from countlab.pages.analysis.marginal import distributions, volume
from countlab.pages.analysis.tab import Tab
from countlab.pages.analysis.work import has_signal
from countlab.ui import (
    Background,
    Card,
    Choice,
    Figure,
    Fold,
    Grid,
    Inline,
    State,
    Table,
    Text,
    When,
)


class _Settings(State):
    nuisance = param.String(label="Nuisance parameter to show, in order of rank")


def _has_parameters(volumes: sc.MarginalAgainstProfile | None = None) -> bool:
    return bool(volumes and volumes.parameters)


def _distribution(name: str, title: str, statistic: str) -> Figure:
    job = Background(partial(distributions.drawing, statistic), shared=True)
    own: dict[str, Any] = {"drawing": job}
    return Figure(
        name,
        title,
        partial(distributions.distribution, **own),
        python=partial(distributions.distribution_script, **own),
        below=partial(distributions.distribution_note, **own),
        legend=False,
    )


_CONTENT = [
    Card("Why the two limits differ", Text(volume.summary), Text(volume.MEANING, style="note")),
    Figure(
        "volume-ranking",
        "The parameters that make them differ",
        volume.ranking,
        python=volume.ranking_script,
        numbers=volume.ranking_numbers,
        below=lambda: volume.RANKING_NOTE,
    ),
    Choice("nuisance", volume.choices, when=_has_parameters),
    Grid(
        When(
            _has_parameters,
            Figure(
                "nuisance-posterior",
                "That parameter: posterior beside profile",
                volume.parameter,
                python=volume.parameter_script,
                below=volume.parameter_note,
            ),
        ),
        Figure(
            "mu-posterior",
            "The signal strength: posterior beside profile",
            volume.strength,
            python=volume.strength_script,
            below=volume.strength_note,
        ),
    ),
    When(
        _has_parameters,
        Fold(
            "Every shift and posterior in a table",
            Table("volumes", "Shifts and posteriors", volume.parameter_rows),
        ),
    ),
    Table(
        "methods",
        "The result by each method",
        limit_views.method_rows,
        below=limit_views.method_notes,
    ),
    Card("Which to quote", Text(limit_views.verdict)),
    When(
        lambda reading: reading.analysis.has_data,
        Text(distributions.KEY),
        Grid(
            _distribution("marginal", "Marginal: the distribution of $q'_m$", "qm_prime"),
            _distribution("profile", r"Profile: the distribution of $\tilde{q}_\mu$", "qtilde"),
        ),
    ),
]

TAB = Tab(
    results={"mu": Inline(distributions.mu), "volumes": Background(volume.volumes, shared=True)},
    settings=_Settings,
    private=["nuisance"],
    controls=["tested"],
    content=[Text(understood.no_signal, style="warning"), When(has_signal, *_CONTENT)],
)
