"""The limit as a physical quantity. On the rest of the page, mu stays that of the file."""

from typing import Any

import param
from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import limit_views, result_views, units
from countlab.pages._shared.scripts import call, script
from countlab.pages.analysis.result.scripts import limit_call
from countlab.pages.analysis.work import Reading, Subject, find_headline
from countlab.plots.chart import Chart
from countlab.plots.limits import scan_chart
from countlab.ui import (
    Background,
    Card,
    Control,
    Figure,
    Grid,
    Group,
    Inline,
    Rows,
    Table,
    Text,
    When,
    md,
)
from countlab.ui.reactive import Recipe
from stats_core.types import Progress


class PhysicalState(units.UnitState):
    given_by: param.Selector[str] = param.Selector(
        objects={"Exposure": "exposure", "Value at μ = 1": "reference"}, label="Given by"
    )
    reference = param.Number(
        1,
        bounds=(1e-50, 1e50),
        label="Value at μ = 1",
        doc="The value for which the file gives its signal, such as the theory's cross-section.",
    )


def unit(
    quantity: str, given_by: str, exposure: float, efficiency: str, reference: float, unit_name: str
) -> dict[str, Any]:
    if given_by == "exposure" or not units.is_physical(quantity):
        return units.unit(quantity, exposure, efficiency, unit_name)
    return {"quantity": quantity, "reference": reference, **units.unit_named(quantity, unit_name)}


def physical(subject: Subject, unit: dict[str, Any]) -> sc.Experiment:
    return units.in_unit(subject.experiment, unit)


def physical_setup(setup: str, unit: dict[str, Any]) -> str:
    return f"{setup}\nexperiment = {call('sc.in_units', 'experiment', **unit)}" if unit else setup


def physical_quick(
    physical: sc.Experiment, rule: sc.Rule, cl: float, progress: Progress
) -> sc.LimitScan:
    limit, _ = find_headline(physical, rule, cl, "asymptotic", progress)
    return sc.limit_scan(limit)


def physical_limit(
    physical: sc.Experiment, physical_quick: sc.LimitScan, method: str, progress: Progress
) -> sc.Headline:
    limit = physical_quick.limit
    return find_headline(physical, limit.rule, limit.cl, method, progress)


def physical_scan(physical_limit: sc.Headline, progress: Progress) -> sc.LimitScan:
    return sc.limit_scan(physical_limit.limit, progress=progress)


def _tile(physical_quick: sc.LimitScan, physical_limit: sc.Headline | None = None) -> Markup:
    if physical_limit:
        return result_views.limit_tile(physical_limit)
    waiting = md('<p class="note">Provisional: the final limit is not calculated yet.</p>')
    return result_views.limit_tile(sc.Headline(physical_quick.limit, None)) + waiting


def _chart(physical_quick: sc.LimitScan, physical_scan: sc.LimitScan | None = None) -> Chart:
    return scan_chart(physical_scan or physical_quick)


def _numbers(physical_quick: sc.LimitScan, physical_scan: sc.LimitScan | None = None) -> Rows:
    return limit_views.scan_rows(physical_scan or physical_quick)


def _note(physical_scan: sc.LimitScan | None = None) -> Markup:
    return Markup() if physical_scan else md("**Provisional:** the asymptotic scan.")


def _python(physical_setup: str, reading: Reading, rule: str, cl: float, method: str) -> str:
    limit = f"limit = {limit_call('experiment', reading, rule, cl, method)}"
    return script(physical_setup, limit, chart=scan_chart, of="sc.limit_scan(limit)")


RESULTS: dict[str, Recipe] = {
    "unit": Inline(unit),
    "physical_setup": Inline(physical_setup),
    **{
        job.__name__: Background(job, shared=True)
        for job in (physical, physical_quick, physical_limit, physical_scan)
    },
}

CONTROLS = Group(
    "Physical units",
    "quantity",
    When(
        units.is_physical,
        Control("given_by"),
        When(lambda given_by: given_by == "exposure", *units.EXPOSURE_CONTROLS),
        Control("reference", slider=False, when=lambda given_by: given_by == "reference"),
        units.NAME_CONTROL,
    ),
)

CONTENT = When(
    units.is_physical,
    Grid(
        Grid(
            Card(
                "In physical units",
                Text(_tile),
                Text(lambda physical_limit: limit_views.sentence(physical_limit)),
            ),
            Table(
                "physical-band",
                "Expected limits",
                lambda physical_limit: result_views.band_rows(physical_limit.limit),
            ),
            columns=1,
        ),
        Figure(
            "physical-scan",
            "Scan in physical units",
            _chart,
            python=_python,
            numbers=_numbers,
            below=_note,
            height=400,
        ),
    ),
)
