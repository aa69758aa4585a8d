"""The limits of all the signal points, as text and tables."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared.units import is_physical
from countlab.pages.analysis.signals.work import Shown
from countlab.pages.analysis.work import Loaded
from countlab.plots.chart import Chart
from countlab.ui import Rows, md, number
from countlab.ui.tables import as_csv
from stats_core.io.analysis import listed
from stats_core.report.numbers import Bound, Decimals, Measured, bounded, level
from stats_core.report.tables import count
from stats_core.studies.batch import reason

MAX_ROWS = 500
_MAX_REMARKS = 3
_TINY = 1e-10
_USES = {
    "combined": "All regions are fitted together, which needs them to share no events.",
    "best": "Each point is tested in the one region that is expected to be the most sensitive to "
    "it. That is how regions that overlap, or may do, are used.",
}


def use_note(using: str) -> str:
    return _USES[using]


def grid_shown(grid_quick: sc.SignalLimits, grid_limits: sc.SignalLimits | str = "") -> Shown:
    if not isinstance(grid_limits, str):
        return Shown(grid_limits, "")
    final = f"The final ones are missing. {grid_limits}"
    return Shown(grid_quick, final if grid_limits else "The final ones are not calculated yet.")


def provisional(grid_shown: Shown) -> Markup:
    text = "**Provisional.** These limits are asymptotic, which misleads at low counts. {{why}}"
    return md(text, why=grid_shown.provisional) if grid_shown.provisional else Markup()


def verdict(grid_shown: Shown) -> Markup:
    limits = grid_shown.limits
    first, *others = limits.verdicts()
    methods = dict.fromkeys(each.method.partition(" ")[0] for each in limits.points if each.method)
    how = f"{len(limits.points):,} points at {level(limits.cl)}, by CLs ({', '.join(methods)})."
    text = Markup('<p><strong>{}</strong> {}</p><p class="note">{}</p>')
    return text.format(first, " ".join(others), how)


def failures(grid_shown: Shown) -> str:
    names: dict[str, list[str]] = {}
    for name, error in grid_shown.limits.failures.items():
        names.setdefault(reason(error), []).append(name)
    said = [f"No limit for {listed(each)}: {why}" for why, each in names.items()]
    more = [f"In all, {len(grid_shown.limits.failures):,} points have none."]
    return " ".join(said[:_MAX_REMARKS] + more * (len(said) > _MAX_REMARKS))


def chart(drawn: Chart) -> Chart:
    return drawn


def figure_note(loaded: Loaded) -> str:
    if loaded.axes in (1, 2):
        return "Limits are interpolated between the points, and nothing is claimed beyond them."
    return (
        f"A figure needs one or two coordinates, such as masses, and these points have "
        f"{loaded.axes or 'none'}. Files give theirs by names like mass_300.txt."
    )


def unit_note(grid_shown: Shown, quantity: str) -> str:
    """One efficiency, or one value at mu = 1, does not hold for all the points."""
    if grid_shown.limits.theory or not is_physical(quantity):
        return ""
    return 'These limits are on μ. For physical units, give a "Theory curve" with each value.'


def _rows(limits: sc.SignalLimits, *, whole: bool) -> Rows:
    """Unless the table is to be `whole`, it has only what a reader needs."""
    keys = [np.arange(len(limits.points)), *[*limits.coordinates.values()][::-1]]
    order = np.lexsort(keys)[: None if whole else MAX_ROWS]
    points = [limits.points[index] for index in order]

    def column(name: str) -> list[Any]:
        return [getattr(each, name) for each in points]

    places = {name: [*map(count, at[order].tolist())] for name, at in limits.coordinates.items()}
    columns: list[tuple[Any, Sequence[Any]]] = [("Point", column("name"))] * (whole or not places)
    columns += places.items()
    columns += [("Best region", column("region"))] * limits.by_region
    columns.append(("Events", column("signal")))
    if not limits.blind:
        columns.append((md(r"Limit on $\mu$"), column("observed")))
    for k, ends in zip(sc.BAND_SIGMAS, zip(*column("expected"), strict=True), strict=True):
        if whole or abs(k) < 2:
            columns.append((f"{k:+d}σ".replace("-", "−") if k else "Expected", ends))
    which = "expected" if limits.blind else "observed"
    if theory := limits.theory:
        columns.append(
            (f"Limit on {theory.label}", (theory.values * limits.curve(which))[order].tolist())
        )
        columns += [(f"Theory: {theory.label}", theory.values[order].tolist())] * whole
    if not limits.blind:
        if limits.by_region:
            levels = [x if whole or x > _TINY else Bound("<", _TINY) for x in column("cls")]
            columns.append((md("$r$"), [1 / each for each in column("observed")]))
            columns.append((md(r"$\mathrm{CL}_s$"), levels))
        if any(each.observed > each.lhc for each in points):
            columns.append((md(r"LHC limit on $\mu$"), column("lhc")))
        columns.append(("Excluded", ["yes" if each else "no" for each in column("excluded")]))
    columns += [("Method", column("method"))] * whole
    header, cells = zip(*columns, strict=True)
    return Rows(header, list(zip(*cells, strict=True)))


def point_rows(grid_shown: Shown) -> Rows:
    return _rows(grid_shown.limits, whole=False)


def numbers(grid_shown: Shown) -> Rows:
    return _rows(grid_shown.limits, whole=True)


def every_point(grid_shown: Shown, using: str) -> tuple[str, bytes]:
    return "points.csv", as_csv(numbers(grid_shown), {"cl": grid_shown.limits.cl, "use": using})


def table_note(grid_shown: Shown) -> Markup:
    limits = grid_shown.limits
    said = [f"These are the first {MAX_ROWS} points."] * (len(limits.points) > MAX_ROWS)
    kind = "pre-fit" if limits.blind or limits.by_region else "post-fit"
    said.append(f"A point is excluded if its limit on μ is at most 1. Expected limits are {kind}.")
    if limits.by_region and not limits.blind:
        said.append("r is the events over their upper limit, and CLs is that of μ = 1.")
    if any(each.observed > each.lhc for each in limits.points):
        said.append("A limit above the LHC convention's is the statistics-only one.")
    return md("{{text}}", text=" ".join([*said, *limits.point_notes()[:_MAX_REMARKS]]))


def global_rows(global_excess: sc.GlobalSignificance) -> Rows:
    found = global_excess
    p0 = Bound("<", found.p0) if found.is_bound else Measured(found.p0, found.p0_error)
    z = bounded(">", Decimals(found.z), found.is_bound)
    local = [f"Local, at {found.point}", found.local_p0, Decimals(found.local_z)]
    return Rows(["Excess", md("$p_0$"), md("$Z$")], [local, ["Global", p0, z]])


def global_note(global_excess: sc.GlobalSignificance, using: str) -> str:
    searched = "region" if using == "best" else "signal point"
    trials = global_excess.p0 / global_excess.local_p0 if global_excess.local_p0 else math.inf
    factor = f" Searching them all makes it {number(trials, 2)} times as likely."
    return (
        f"The global p-value is the share of {global_excess.toys:,} background-only toys with so "
        f"large an excess at any {searched}.{factor * (not global_excess.is_bound)}"
    )
