"""The Limits page: what a visitor's own counts exclude, or discover."""

from collections.abc import Callable

import stats_core as sc
from countlab.pages._shared import limit_views, limit_work, result_views, units
from countlab.pages.limits import state, views, work
from countlab.pages.limits.scripts import drawing
from countlab.plots import limits as charts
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
    Presets,
    Table,
    Text,
    When,
    md,
)

PRESETS = {
    "12 over 9.1 ± 2.2": {},
    "Nothing seen": {"n": 0, "background": "0.8 ± 0.3"},
    "A deficit": {"n": 10, "s": 10, "model": "on_off", "m": 20, "tau": 1},
    "Near 5σ": {"n": 13, "s": 10, "model": "on_off", "m": 6, "tau": 5},
}
_CONVENTIONS = ("cl", "rule", "min_power", "method", *units.UNIT_SETTINGS)


def _uses(field: str) -> Callable[[str], bool]:
    return lambda model: field in state.FIELDS[model]


_METHODS = md(
    r"""
The count is $n \sim \mathrm{Poisson}(\mu s + b)$, and a limit is the highest $\mu$ that is not
excluded at $\alpha = 1 - \mathrm{CL}$.

- **Profile** uses $-2 \ln \left[ L(\mu, \hat{\hat b}) / L(\hat\mu, \hat b) \right]$, as the LHC
  experiments do. **Exact** sums its distribution over every outcome, **toys** sample it, and
  **asymptotic** is the large-sample formula that pyhf and Combine use by default.
- **The default** is the profile result, with a guard. In a rare search even a tiny uncertainty
  can act like half an event, so the default also computes the **statistics-only** result, with
  the background and the signal taken as known, and reports the weaker of the two.
- **Marginal** averages the Poisson probability of the count over a prior for $b$.
- **Bayesian** is the quantile of the posterior, with a flat prior on $\mu \ge 0$.
- **Plain** excludes $\mu$ if $p_\mu < \alpha$, and **CLs** if $p_\mu / \mathrm{CL}_b < \alpha$.
  **PCL** is plain, but excludes no $\mu$ against which the power is below $M_\mathrm{min}$.
- **Feldman-Cousins** gives a two-sided interval or an upper limit, as the data require.
  Choosing between it and CLs after seeing the data spoils the coverage of both.
"""
)

_BLIND = md(
    "No result, link or download depends on $n$. Settle the background and the rule here, then "
    "unblind."
)


def _needs_toys(experiment: sc.Experiment) -> bool:
    return bool(work.without_exact_answers(experiment))


def _band_is_slow(experiment: sc.Experiment, blind: bool) -> bool:
    return _needs_toys(experiment) and not blind


_SCAN = Figure(
    "scan",
    "Scan with its expected band",
    lambda scan: charts.scan_chart(scan),
    python=drawing(charts.scan_chart, "sc.limit_scan(limit)"),
    below=limit_views.scan_note,
    numbers=limit_views.scan_rows,
    height=330,
)
_POWER = Figure(
    "power",
    "Power and the PCL floor",
    lambda power: charts.power_chart(power),
    python=drawing(charts.power_chart, "sc.power_curve(limit)"),
    below=views.power_note,
    height=260,
)
_BY_COUNT = Figure(
    "limits-against-n",
    "Three limits against $n$",
    lambda by_count: charts.limits_by_count_chart(by_count),
    python=drawing(charts.limits_by_count_chart, "sc.limits_by_count(limit)"),
    below=views.count_note,
    height=260,
)
_LIKELIHOODS = Figure(
    "likelihoods",
    "Profile and marginal likelihoods",
    lambda likelihoods: charts.likelihood_chart(likelihoods),
    python=drawing(charts.likelihood_chart, "sc.likelihood_curves(experiment)"),
    below=views.likelihood_note,
    height=260,
)
_SIDE_BY_SIDE = Table(
    "methods",
    "Methods side by side",
    limit_views.method_rows,
    below=limit_views.method_notes,
)

CONTENT = [
    When(
        lambda blind: not blind,
        When(_needs_toys, Text(views.provisional, style="warning")),
        Grid(
            Card("Limit", Text(result_views.limit_tile)),
            Card("Significance", Text(limit_views.significance_tile)),
            Card("Feldman-Cousins interval", Text(result_views.interval_tile)),
            columns=3,
        ),
        Text(views.limit_note, style="note"),
        Text(views.excess_note),
    ),
    When(
        lambda blind: blind,
        Grid(Card("Expected limit", Text(result_views.limit_tile)), Card("Blind", Text(_BLIND))),
    ),
    Card(
        "For your paper",
        When(_band_is_slow, Text(limit_views.early_sentence)),
        When(
            lambda experiment, blind: not _band_is_slow(experiment, blind),
            Text(limit_views.sentence),
        ),
    ),
    Grid(Grid(_SIDE_BY_SIDE, Card("Which to quote", Text(limit_views.verdict)), columns=1), _SCAN),
    Grid(
        Table("band", "Expected limits", result_views.banded_rows, below=views.band_note),
        Card("How far to trust it", Text(views.trust_summary)),
    ),
    Grid(_POWER, _BY_COUNT, _LIKELIHOODS, columns=3),
    Fold(
        "The Feldman-Cousins interval: its sentence and its band",
        Text(limit_views.interval_sentence),
        Table(
            "interval-band",
            "Expected upper ends",
            result_views.interval_band_rows,
            below=views.interval_band_note,
        ),
    ),
    Fold(
        "Model-independent limits",
        Table(
            "model-independent",
            "Limits for any signal",
            result_views.model_independent_rows,
            below=result_views.model_independent_note,
        ),
    ),
    Fold("What the methods are", Text(_METHODS)),
]

PAGE = Page(
    path="/limits",
    title="Limits",
    question="What do my counts exclude, or discover?",
    group="Tools",
    order=2,
    state=state.LimitsState,
    results={
        "inputs": Inline(state.inputs),
        "unit": Inline(units.unit),
        "experiment": Inline(state.experiment),
        **{
            job.__name__: Background(job, shared=True)
            for job in (
                work.rough,
                work.headline,
                limit_work.banded,
                work.interval,
                work.interval_band,
                limit_work.methods,
                limit_work.scan,
                work.model_independent,
                work.power,
                work.by_count,
                work.likelihoods,
                work.trust,
            )
        },
    },
    controls=[
        Presets(PRESETS, keeps=_CONVENTIONS),
        Control("n", when=lambda blind: not blind),
        "blind",
        Group(
            "Background",
            "model",
            *(
                Control(name, log=name in ("tau", "alpha"), when=_uses(name))
                for name in state.BACKGROUND_FIELDS
            ),
            When(_uses("background"), Text(views.reading, style="note")),
        ),
        Group(
            "Signal",
            "quantity",
            When(
                lambda quantity: not units.is_physical(quantity),
                Control("s", log=True),
                Control("sigma_s_rel"),
            ),
            When(
                units.is_physical,
                *units.EXPOSURE_CONTROLS,
                units.NAME_CONTROL,
                Text(views.unit_note, style="note"),
            ),
        ),
        Group(
            "Level, rule and method",
            Control("cl", slider=False),
            "rule",
            Control("min_power", slider=False),
            "method",
            folded=True,
        ),
    ],
    content=CONTENT,
)
