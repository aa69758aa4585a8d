"""The Compare page's numbers: briefly under each plot, and in full to download."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from markupsafe import Markup, escape

import stats_core as sc
from countlab.plots.palette import BACKGROUND, BAD, SIGNAL
from countlab.ui import Rows, link, md, number, setter, table, tint
from stats_core.inference.comparison import (
    Estimate,
    MarkerLimits,
    MarkerReading,
    Power,
    is_excluded,
)
from stats_core.report.numbers import Bound, concise

RULES = {"plain": md("Plain"), "cls": md("CL<sub>s</sub>"), "pcl": md("PCL")}
HEADINGS = {
    "p0": tint(md("p<sub>0</sub>"), BACKGROUND),
    "z": md("Z"),
    "p_mu": tint(md("p<sub>1</sub>"), SIGNAL),
    "cl_b": md("CL<sub>b</sub>"),
    "cls": RULES["cls"],
    "power": md("Power"),
}
_METHODS = ("exact", "toys", "asymptotic")
_COLUMNS = {"q0": ("p0", "z", "p_mu", "power"), "qmu": ("p_mu", "cl_b", "cls", "power")}
_VERDICTS = {True: tint("yes", BAD), False: "no", None: "–"}


def _headings(statistic: str) -> dict[str, Markup]:
    return HEADINGS | {"p_mu": tint("Signal's tail", SIGNAL)} if statistic == "q0" else HEADINGS


def _by_method(reading: MarkerReading, power: Power, column: str) -> list[Any]:
    """Return a quantity's estimate by each method, or None where the method has none."""
    if column == "power":
        return [getattr(power, method) for method in _METHODS]
    return [getattr(getattr(reading, method), column, None) for method in _METHODS]


def brief(estimate: Estimate | None, column: str) -> str:
    if estimate is None:
        return "–"
    if estimate.is_bound:
        return number(Bound(">" if column == "z" else "<", estimate.value), 2)
    return concise(estimate.value, estimate.error)


def _tally(heading: str, values: Mapping[Any, object]) -> Markup:
    """Return a line with one value for each rule."""
    cells = (f"<span><i>{RULES[rule]}</i> {escape(each)}</span> " for rule, each in values.items())
    return Markup(f'<div class="tally"><span>{escape(heading)}</span> {"".join(cells)}</div>')


def tail_table(
    statistic: str,
    distribution: sc.Spectrum,
    reading: MarkerReading,
    power: Power,
    cl: float,
    min_power: float,
) -> Markup:
    columns = _COLUMNS.get(statistic, tuple(HEADINGS))
    headings = _headings(statistic)
    cells = [[brief(each, name) for each in _by_method(reading, power, name)] for name in columns]
    rows = list(zip(map(str.capitalize, _METHODS), *cells, strict=True))
    html = table(Rows(["", *(headings[column] for column in columns)], rows), "compact methods")
    if note := " ".join(filter(None, (distribution.note, reading.note))):
        html = Markup("<p>{}</p>").format(note) + html
    if statistic == "q0":
        return html
    verdicts = is_excluded(reading.exact, power.exact, cl, min_power)
    return html + _tally("μ = 1 excluded?", {r: _VERDICTS[said] for r, said in verdicts.items()})


def limits_link(
    text: str, experiment: sc.Experiment, n: int | None, cl: float, min_power: float
) -> Markup:
    """Without a count, the Limits page asks for one."""
    inputs = {**experiment.inputs, "n": "" if n is None else n, "cl": cl, "min_power": min_power}
    return link(text, "/limits", **inputs)


def limits_row(
    name: str,
    experiment: sc.Experiment,
    limits: Mapping[str, MarkerLimits],
    cl: float,
    min_power: float,
) -> Markup:
    found = limits[name]
    onward = partial(limits_link, experiment=experiment, n=found.n, cl=cl, min_power=min_power)
    if found.n is None:
        step = onward("Give a count in Limits")
        if found.nearest is not None:
            step = setter(f"Move q to {found.nearest:g}", "q", found.nearest)
        return md("No limits. {{why}} {{step}}.", why=found.note, step=step)
    heading = md("Limit on μ, {{n}}", n=onward(f"n = {found.n}"))
    values = {rule: getattr(found, rule) for rule in RULES}
    return _tally(
        heading, {r: tint("empty", BAD) if v is None else number(v) for r, v in values.items()}
    )


def every_number(
    name: str,
    statistic: str,
    reading: MarkerReading,
    power: Power,
    limits: Mapping[str, MarkerLimits],
) -> Rows:
    """Return a panel's numbers in full. A bound stands where no toy fell in the tail."""
    rows: list[list[Any]] = []
    for column, heading in _headings(statistic).items():
        exact, toys, asymptotic = _by_method(reading, power, column)
        if exact:
            error = toys and ("95% bound" if toys.is_bound else toys.error)
            values = [exact.value, toys and toys.value, error, asymptotic and asymptotic.value]
            rows.append([heading, *values])
    if name in limits:
        rows.append(["n at the marker", limits[name].n, None, None, None])
        for rule, text in RULES.items():
            rows.append([text + " limit on μ", getattr(limits[name], rule), None, None, None])
    return Rows(["Quantity", "Exact", "Toys", "Toys' error", "Asymptotic"], rows)
