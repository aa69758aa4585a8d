"""The Limits page's results as text and tables."""

from typing import Any

from markupsafe import Markup

import stats_core as sc
from countlab.pages._shared import result_views
from countlab.pages._shared.background import DesignState
from countlab.pages._shared.limit_views import drawn_with
from countlab.plots.palette import PROCEDURE_COLOURS
from countlab.ui import Rows, copyable, link, md, number, table, tint
from stats_core.report.numbers import limit_text, significant


def provisional(rough: sc.UpperLimit, headline: sc.Headline | None = None) -> Markup:
    if headline is not None:
        return Markup()
    limit = f"{limit_text(rough.observed and rough.observed * rough.signal)} events"
    if (unit := rough.experiment.unit) and rough.observed:
        limit = f"{result_views.amount(unit, rough.observed)} ({limit})"
    return md("**Provisional:** the asymptotic limit is {{x}}. The final one needs toys.", x=limit)


def limit_note(headline: sc.Headline) -> str:
    return headline.limit.own_note


def _design(limit: sc.ExpectedLimits) -> dict[str, Any]:
    """The same background, as the pages that study a design take it."""
    inputs = dict(limit.inputs)
    if "m" in inputs:
        inputs["b"] = float(f"{inputs['m'] / inputs['tau']:.12g}")
    if isinstance(sides := inputs.get("sigma_rel"), tuple):
        inputs["sigma_rel"] = max(sides)
    design = {key: value for key, value in inputs.items() if key in DesignState.param}
    return design | {"cl": limit.cl}


def _signal(limit: sc.ExpectedLimits) -> float:
    """Where the visitor gave no signal, the expected limit stands in for it."""
    if limit.signal != 1 and not limit.experiment.unit:
        return limit.signal
    return float(f"{(limit.median.value or 0) * limit.signal or 1:.2g}")


def _sensitivity_link(banded: sc.Headline, unit: dict[str, Any]) -> Markup:
    settings = {"unit_name" if name == "unit" else name: value for name, value in unit.items()}
    settings.pop("efficiency_error", None)
    design = _design(banded.limit) | {"s": _signal(banded.limit)} | settings
    page = link("Sensitivity", "/sensitivity", **design)
    return md("The {{page}} page projects them to more exposure.", page=page)


def band_note(banded: sc.Headline, unit: dict[str, Any]) -> Markup:
    return Markup(" ").join([result_views.banded_note(banded), _sensitivity_link(banded, unit)])


def trust_summary(trust: sc.Reliability | str, banded: sc.Headline) -> Markup:
    limit = banded.limit
    settings = {"signal": _signal(limit), "rule": limit.rule, "min_power": limit.min_power}
    onward = link("Coverage", "/coverage", **_design(limit), **settings)
    if isinstance(trust, str):
        return md("{{why}} See also {{page}}.", why=trust, page=onward)
    rows = [
        [
            tint(name.capitalize(), PROCEDURE_COLOURS[name]),
            f"{covered:.2%}",
            f"{number(100 * trust.false_evidence[name])}%",
        ]
        for name, covered in trust.coverage.items()
    ]
    promise = ["Promised", f"{trust.cl:.2%}", f"{number(100 * trust.alpha)}%"]
    header = ["Method", "Limit covers the truth", "False 3σ excess"]
    return table(Rows(header, [promise, *rows])) + md(
        r'<p class="note">The worst cases on a grid of true backgrounds ({{b}} events) and '
        "signals ({{s}}), summed over every outcome. The {{page}} page has the curves.</p>",
        b=" to ".join(dict.fromkeys(map(number, trust.b))),
        s=" to ".join(number(mu * limit.signal) for mu in trust.mu),
        page=onward,
    )


def unit_note(experiment: sc.Experiment) -> str:
    if not (unit := experiment.unit):
        return ""
    return f"In the figures and the scripts, μ stands for {unit.of_mu}."


def excess_note(experiment: sc.Experiment, model: str) -> str:
    if model not in ("on_off", "off_alpha"):
        return ""
    said = sc.excess(experiment).sentence()
    return copyable(said) if model == "off_alpha" else said


def interval_band_note(interval_band: sc.ExpectedIntervals) -> str:
    constrain = " The rule PCL power-constrains it." * (interval_band.rule != "pcl")
    return result_views.interval_band_note(interval_band) + constrain


def power_note(power: sc.PowerCurve, experiment: sc.Experiment) -> Markup:
    s, opening = experiment.signal, "The chance of excluding a signal that is not there. "
    if power.floor is None:
        return md(opening + "It is never below the minimum, so PCL has no floor.")
    amount = "{{events}} events" if s == 1 else r"$\mu$ = {{mu}} ({{events}} events)"
    unit = experiment.unit
    side = "above" if unit and unit.is_inverse else "below"
    return md(
        f"{opening}PCL excludes nothing {side} {'{{physical}}' if unit else amount}." + "{{how}}",
        physical=unit and result_views.amount(unit, power.floor),
        mu=power.floor,
        events=power.floor * s,
        how=drawn_with(power.method),
    )


def count_note(by_count: sc.LimitsByCount) -> Markup:
    return md(
        "What other counts would give. After a low count the plain limit collapses, while "
        r"$\mathrm{CL}_s$ and PCL hold.{{how}}",
        how=drawn_with(by_count.method),
    )


def likelihood_note(blind: bool) -> str:
    text = "Profiling fits the uncertain parameters at each μ; marginalising averages over them."
    return text + " Drawn for a count equal to the nominal background." * blind


def reading(experiment: sc.Experiment) -> Markup:
    """How b ± error was understood."""
    match experiment.inputs:
        case {"m": m, "tau": tau}:
            return md(
                r"Read as a continuous control measurement, with pyhf's $m$ = {{m}} and "
                r"$\tau$ = {{tau}}.",
                m=significant(m),
                tau=significant(tau),
            )
        case {"sigma_rel": (up, down)}:
            return md(
                "Read as Combine's asymmetric lnN {{down}}/{{up}}, whatever the shape. Limits take "
                "toys and some seconds.",
                down=significant(1 - down, 4),
                up=significant(1 + up, 4),
            )
        case {"sigma_rel": fraction}:
            return md("Read as Combine's lnN {{kappa}}.", kappa=significant(1 + fraction, 4))
        case {"sigma_b": _}:
            return md("Read as a Gaussian, with the background kept at 0 or above.")
    return md("Read as known exactly.")
